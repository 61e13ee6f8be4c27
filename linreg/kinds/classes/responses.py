"""Read a response as classes, be it text, a factor, true and false, or whole numbers."""

import re
from functools import partial
from typing import Any

import pandas as pd

from linreg.design.design import Design
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData, Work
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import Specification
from linreg.design.variables import Factor, Numeric
from linreg.errors import LinregError, held_warnings, listed
from linreg.expressions.caller import NOBODY
from linreg.expressions.contrasts import Contrast
from linreg.formula.syntax import Call, Name, Node, walk
from linreg.labels import ONLY_CODING, sorted_levels
from linreg.sources.columns import Coded
from linreg.sources.source import Chunk, Result


def read_classes(
    spec: Specification | ModelData, work: Work[Result], takes_counts: bool = False
) -> tuple[ModelData, Result]:
    """A response of numbers is read again as a factor, and `work` waits until then."""
    data, (is_whole, result) = read(spec, partial(_if_classes, work, takes_counts))
    if not is_whole or not isinstance(response := data.design.response, Numeric):
        return data, result
    if len(response.suffixes) > 1:
        raise LinregError(
            f"The response must be one column of classes, and {response.label} has several. For "
            "counts, use multinom(), or make a row for each class with pandas' melt() and pass "
            "them as weights=."
        )
    if not all(is_whole):
        raise LinregError(
            f"The response must be one column of classes, and {response.label} is a measurement. "
            "Use cut() to make classes of it, or factor() if each of its values is one."
        )
    with held_warnings():  # the first reading gave them
        return read(data.spec.updated("factor(.) ~ .", {}, NOBODY), work)


def _if_classes(
    work: Work[Result], takes_counts: bool, matrix: ModelMatrix
) -> tuple[list[bool], Any]:
    if isinstance(matrix.design.response, Factor) or (takes_counts and has_counts(matrix.design)):
        return [], work(matrix)
    return [bool((matrix.frame.y % 1 == 0).all())], None


def require_classes(data: ModelData, n_found: int, function: str) -> None:
    if not data.design.terms:
        raise LinregError(f"{function} needs at least one predictor to tell the classes apart.")
    if data.spec.formula.offsets:
        raise LinregError(f"{function} has no linear predictor for an offset. Drop it.")
    require_two_classes(data, n_found, function)


def require_two_classes(data: ModelData, n_found: int, function: str) -> None:
    if n_found < 2:
        raise LinregError(
            f"{function} needs rows of two or more classes, and {data.spec.formula.response} has "
            "only one in the rows used."
        )


def require_order(data: ModelData) -> None:
    """Text falls into the alphabet's order, and so does a category that pandas infers from it."""
    levels, written = classes_of(data.design).levels, data.spec.formula.response
    if len(levels) < 3 or written is None or not all(isinstance(level, str) for level in levels):
        return
    numbers = [float(found[0]) for level in levels if (found := re.match(r"-?\d+\.?\d*", level))]
    is_numbered = len(numbers) == len(levels) and numbers == sorted(set(numbers))
    is_alphabetical = levels in (sorted_levels(levels), tuple(sorted(levels)))
    if is_alphabetical and not is_numbered and not _order_was_given(data, written):
        name = response_name(data)
        raise LinregError(
            f"polr needs the order of the classes, and {name} has only the alphabet's: "
            f"{listed(map(repr, levels))}. List them from the lowest up, as in "
            f"ordered({name}, levels = c('low', 'middle', 'high')) ~ ..., or in "
            "pd.Categorical(values, levels, ordered=True). If they have no order, use multinom()."
        )


def _order_was_given(data: ModelData, written: Node) -> bool:
    """By a list of the levels, or by a column's type. `ordered(text)` gives none."""
    calls = [node for node in walk(written) if isinstance(node, Call)]
    coding = [call for call in calls if call.function in ("factor", "ordered", "as.ordered")]
    has_list = any({None, "levels", "labels"} & {*call.keywords[1:]} for call in coding)
    if has_list or any(call.function == "cut" for call in calls):
        return True
    if not coding and class_type(data.design).ordered:
        return True
    return data.spec.source.first(data.spec.scope.columns_of((written,)), _has_ordered_column)


def _has_ordered_column(chunk: Chunk) -> bool:
    columns = chunk.columns.values()
    return any(isinstance(c, Coded) and (c.kind == "ordered" or c.is_enum) for c in columns)


def response_name(data: ModelData) -> str:
    """Without what only makes a factor of it: `y`, for `ordered(y, levels = ...)`."""
    if has_counts(data.design):
        return "class"
    node = data.spec.formula.response
    while isinstance(node, Call) and node.function in ONLY_CODING:
        node = node.children[0]
    return node.key if isinstance(node, Name) else str(node)


def class_type(design: Design) -> pd.CategoricalDtype:
    """Ordered if the response was, since pandas compares only categories of one type."""
    response = classes_of(design)
    is_ordered = response.contrast.scheme == "poly" or isinstance(response.levels[0], pd.Interval)
    return pd.CategoricalDtype(pd.Index(response.levels), is_ordered)


def has_counts(design: Design) -> bool:
    """Whether the response has a column for each class, as `cbind(a, b, c)` does."""
    return isinstance(design.response, Numeric) and len(design.response.suffixes) > 1


def classes_of(design: Design) -> Factor:
    response = design.response
    if isinstance(response, Numeric):
        names = response.suffixes
        levels = [n if n and names.count(n) == 1 else str(j) for j, n in enumerate(names, 1)]
        return Factor(response.label, tuple(levels), Contrast("treatment"))
    assert response is not None
    return response


def class_names(design: Design) -> pd.Index:
    return pd.Index(classes_of(design).names(full=True), dtype=str)


def column_names(design: Design) -> pd.Index:
    return design.names[int(design.intercept) :]
