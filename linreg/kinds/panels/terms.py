"""The formulas of feols and ivreg: what stands after the bars, and fixest's `i()`.

    feols    y ~ w | firm + year | x ~ z      exogenous | absorbed | endogenous ~ instruments
    ivreg    y ~ x + w | z + w                predictors | every exogenous variable
             y ~ w | x | z                    exogenous | endogenous | instruments

However they are written, the endogenous predictors are ordinary terms of the model.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.design import MAX_COLUMNS, Design
from linreg.errors import LinregError, UnseenLevelError, listed
from linreg.expressions.learning import Learn, Levels
from linreg.expressions.values import (
    Value,
    coded,
    constants,
    indicator_columns,
    is_categorical,
    makes_levels,
    outside_levels,
    positions_in,
    vector,
)
from linreg.formula.algebra import Term
from linreg.formula.dialect import Dialect, FormulaPart
from linreg.formula.formula import Formula
from linreg.formula.parser import parse_expression
from linreg.formula.syntax import Call, Chain, Group, Node, names_in
from linreg.labels import level_label, told_apart
from linreg.sources.columns import Coded, Matrix


@dataclass(frozen=True)
class StagePart(FormulaPart):
    """The two sides of `x ~ z`."""

    @property
    def joins_model(self) -> bool:
        return self.role == "endogenous"

    @property
    def outside_dot(self) -> list[str]:
        return names_in(self.columns)


def part_of(formula: Formula, role: str) -> FormulaPart | None:
    return next((part for part in formula.parts if part.role == role), None)


def _feols_parts(sides: tuple[Node, ...]) -> Iterator[FormulaPart]:
    effects = sides[:-1] if _is_stage(sides[-1]) else sides
    if len(effects) > 1:
        raise LinregError(
            "feols takes the absorbed factors after one bar, and the instruments after the next, "
            "as in y ~ w | firm + year | x ~ z. Clusters go in cluster=."
        )
    for side in effects:
        # A part for each factor keeps their order and their names as they were written.
        is_sum = isinstance(side, Chain) and set(side.operators) == {"+"}
        for factor in side.children if is_sum else [side]:
            yield FormulaPart("absorbed", groups=_with_colons(factor), holds_constant=True)
    if _is_stage(sides[-1]):
        yield from map(StagePart, ("endogenous", "excluded"), sides[-1].children)


def _ivreg_parts(sides: tuple[Node, ...]) -> Iterator[FormulaPart]:
    if len(sides) > 2 or (len(sides) == 2 and _is_stage(sides[1])):
        raise LinregError(
            "ivreg takes y ~ x + w | z + w, or y ~ w | x | z. To absorb factors, use feols()."
        )
    sides = sides[0].children if _is_stage(sides[0]) else sides
    if len(sides) == 1:
        yield FormulaPart("instruments", sides[0])
    else:
        yield from map(StagePart, ("endogenous", "excluded"), sides)


def _is_stage(side: Node) -> bool:
    return isinstance(side, Chain) and side.operators == ("~",)


def _with_colons(node: Node) -> Node:
    """fixest's `firm^year` is R's `firm:year`."""
    if not isinstance(node, Chain | Group):
        return node
    children = list(map(_with_colons, node.children))
    if isinstance(node, Chain):
        return Chain(children, [operator.replace("^", ":") for operator in node.operators])
    return node.with_children(children)


def effect_name(variables: Term) -> str:
    return "^".join(variables)


@dataclass(frozen=True, eq=False)
class Indicators(Matrix):
    """They are zero at a level that the fit never saw, which matters only in a row that is used."""

    factors: tuple[tuple[Coded, tuple[str, ...]], ...]  # each with the labels that the fit saw

    def __getitem__(self, rows: Any) -> "Indicators":
        factors = tuple((column[rows], labels) for column, labels in self.factors)
        return Indicators(self.values[rows], self.suffixes, factors)

    def check_levels(self, label: str) -> None:
        for column, labels in self.factors:
            if (is_new := outside_levels(labels, column)).any():
                level = column.levels[column.codes[is_new.argmax()]]
                message = f"the fitted rows had no level {level!r}, only {listed(labels)}."
                raise UnseenLevelError.at(is_new, f"In {label}: {message}")


@makes_levels("columns")
def indicators(
    learn: Learn, factor_var: Value, var: Value = None, ref: Value = None, ref2: Value = None
) -> Value:
    """A column for each level but `ref`, times `var` or each of its levels but `ref2`."""
    if var is None and ref is None:  # R's rule says whether the first level gets a column
        return replace(coded(factor_var), kind="factor", explicit=True)
    column = coded(factor_var)
    values, suffixes, labels = _by_level(learn, column, ref, "ref")
    factors = [(column, labels)]
    if is_categorical(var):
        by_level, seconds, labels = _by_level(learn, var, ref2, "ref2")
        factors.append((var, labels))
        suffixes = tuple(map("::".join, product(suffixes, seconds)))
        values = (values[:, :, None] * by_level[:, None]).reshape(len(values), len(suffixes))
    elif ref2 is not None:
        raise LinregError("ref2 is a level of the second variable, which must then be a factor.")
    elif var is not None:
        values *= vector(var)[:, None]
    return Indicators(values, suffixes, tuple(factors))


def _by_level(
    learn: Learn, column: Coded, ref: Value, argument: str
) -> tuple[Floats, tuple[str, ...], tuple[str, ...]]:
    """A column for each level but `ref`, their labels, and those of all the levels."""
    labels = learn(lambda: Levels.of(column), lambda seen: tuple(map(level_label, seen.in_use)))
    if len(labels) > MAX_COLUMNS:
        raise LinregError(f"{len(labels):,} levels are too many for a column each. Absorb them.")
    left_out = positions_in(labels, () if ref is None else constants(ref))
    kept = np.setdiff1d(np.arange(len(labels)), left_out)
    if (left_out < 0).any() or not len(kept):
        raise LinregError(
            f"{argument} must be some but not all of the levels {listed(labels)}, "
            "which are those of the rows used."
        )
    return indicator_columns(labels, column)[:, kept], tuple(labels[code] for code in kept), labels


def indicated(label: str) -> list[Node]:
    """The one or two variables of a call to `i`. There are none in any other variable."""
    call = parse_expression(label) if "i(" in label else None
    if not (isinstance(call, Call) and call.function in ("i", "fixest::i")):
        return []
    pairs = sorted(zip(call.keywords, call.children, strict=True), key=lambda p: p[0] == "var")
    return [node for keyword, node in pairs if not (keyword or "").startswith("r")][:2]


class PanelDesign(Design):
    """The columns of `i()` have fixest's names, such as `period::3:treat`."""

    @classmethod
    def of(cls, design: Design) -> "PanelDesign":
        """Absorbed effects hold a constant, whatever the formula says."""
        fields = {name: getattr(design, name) for name in design.__dataclass_fields__}
        return replace(cls(**fields), intercept=design.intercept or bool(design.groups))

    @cached_property
    def _names(self) -> pd.Index:
        names = super()._names.tolist()
        for term, place in zip(self.terms, self.places, strict=True):
            if any(indicated(label) for label, _ in term):
                parts = [[_name(k, s) for s in self.suffixes(k, full)] for k, full in term]
                own = [":".join(each[::-1]) for each in product(*parts[::-1])]
                names[place.start - self.first : place.stop - self.first] = own
        return pd.Index(told_apart(names), dtype=str)


def _name(label: str, suffix: str) -> str:
    match indicated(label):
        case [factor]:
            return f"{factor}::{suffix}"
        case [factor, other]:
            level, joint, second = suffix.partition("::")
            return f"{factor}::{level}:{other}{joint}{second}"
    return label + suffix


FEOLS = Dialect(tail=_feols_parts, functions={"i": indicators})
IVREG = Dialect(tail=_ivreg_parts, functions={"i": indicators})
