"""Disclosure control: keep out of a file the values of a column that may identify rows.

In `y ~ I(patient == "p17")` the fit knows every patient, though its model has only two levels.
"""

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from linreg.design.model_data import ModelData
from linreg.design.typical import Typical
from linreg.design.withheld import disguised, stand_ins
from linreg.errors import LinregError
from linreg.expressions.evaluate import Evaluator, Learned
from linreg.expressions.scope import usage_in
from linreg.expressions.values import same_values
from linreg.formula.syntax import Name, Node, walk
from linreg.sources.columns import Coded
from linreg.sources.source import Chunk

MAX_VALUES = 12  # of a column, beyond those that are levels of the model
MAX_QUANTILES = 100  # a longer list that was learned is one of levels, and not of quantiles


def withheld_lists(data: ModelData) -> list[str]:
    """The caller's lists that prediction does not need, such as `cases` in `id %in% cases`."""
    scope = data.spec.scope
    needed = scope.only(_predicting(data)).constants
    return [k for k, value in scope.constants.items() if type(value) is tuple and k not in needed]


def needed_learning(data: ModelData, expressions: tuple[Node, ...]) -> Learned:
    """What the model's variables learned. What only picks or weights rows keeps no levels."""
    spec, predicting = data.spec, _predicting(data)
    variables = (*predicting, *filter(None, [spec.formula.response]))
    modelled = spec.scope.expanded(variables)
    # A factor that stands by itself has its levels in the design.
    nested = {node.text for root in modelled if root.children for node in walk(root)}
    used = {node.text for root in spec.scope.expanded(expressions) for node in walk(root)}
    learned = {
        key: item
        for key, item in data.learned.items()
        if key[0] in nested or (key[0] in used and not _has_levels(item))
    }
    for name in usage_in(modelled).names.values():
        like = learned.get((name.text, 0))
        if not isinstance(like, Coded) or like.kind == "logical":
            continue
        if like.kind in ("text", "integer"):
            learned[name.text, 0] = replace(like, levels=())
        elif name.key not in spec.scope.columns_of(predicting) or _identifies(
            data, name.key, len(like.levels)
        ):
            bare = replace(like, levels=(), kind="factor")
            if _is_same_without_levels(data, variables, name, bare):
                learned[name.text, 0] = bare
    names = stand_ins(spec, data.learned) if any(map(_may_name_levels, learned.values())) else {}
    return {key: disguised(item, names.get(key)) for key, item in learned.items()}


def disclosed_typical(data: ModelData) -> dict[str, Typical] | None:
    """None if a reference grid would need all the values of such a column.

    The ends of a range are the values of two rows, so they are rounded.
    """
    typical = data.description.typical
    sizes = {name: len(column.values) for name, column in typical.items()}
    if any(_identifies(data, *each) for each in sizes.items()):
        return None
    return {
        name: replace(column, least=column.rough_range[0], most=column.rough_range[1])
        for name, column in typical.items()
    }


def _predicting(data: ModelData) -> tuple[Node, ...]:
    """The expressions that are computed on new rows."""
    parts = data.spec.formula.parts
    if parts := tuple(part for part in parts if part.groupings or part in data.design.parts):
        data = data.needing(parts)
    return data.schema.specification(data.spec.source).expressions


def _may_name_levels(item: Any) -> bool:
    return isinstance(item, tuple) or _has_levels(item)


def _has_levels(item: Any) -> bool:
    if isinstance(item, Coded):
        return item.kind in ("factor", "ordered")
    if isinstance(item, tuple | list):
        return len(item) > MAX_QUANTILES or any(isinstance(part, str | tuple) for part in item)
    return False


def _identifies(data: ModelData, column: str, n_values: int) -> bool:
    """Has the column many values, and more than the model shows as levels anyway?"""
    if n_values <= max(2, min(MAX_VALUES, data.tally.complete // 2)):
        return False
    spec = data.spec
    return n_values > prod(
        len(factor.levels)
        for label, factor in data.design.factors.items()
        if column in spec.scope.columns_of((spec.variables[label],))
    )


def _is_same_without_levels(
    data: ModelData, variables: tuple[Node, ...], name: Name, bare: Coded
) -> bool:
    """Do the variables come out the same without the levels, which as.numeric(g) would not?"""
    spec = data.spec
    variables = tuple(node for node in variables if name.key in spec.scope.columns_of((node,)))

    def agree(chunk: Chunk) -> bool:
        column = chunk.columns[name.key]
        assert isinstance(column, Coded)
        chunk = chunk[np.flatnonzero(column.codes > 0)]  # so that every position would change
        full, short = (
            Evaluator(chunk, spec.scope, data.learned | change)
            for change in ({}, {(name.text, 0): bare})
        )
        return all(same_values(full.value(v), short.value(v)).all() for v in variables)

    try:
        return spec.source.first(spec.scope.columns_of(variables), agree)
    except LinregError:
        return False
