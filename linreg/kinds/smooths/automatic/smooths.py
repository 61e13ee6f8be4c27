"""A formula's `s` terms, as columns of the model matrix.

A basis is placed on the fitted rows, which are known only when all the variables have been read.
So the first reading of `s(x)` just leaves its `SmoothArguments` in `learned`. `with_bases` puts a
`SmoothBasis` in their place, through which every later row is read.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeGuard

import numpy as np
from scipy.linalg import lapack

from linreg.arrays import EPSILON, Floats
from linreg.design.design import Design
from linreg.design.model_data import ModelData
from linreg.design.variables import Factor
from linreg.errors import LinregError, warn
from linreg.expressions.contrasts import Contrast
from linreg.expressions.evaluate import Evaluator
from linreg.expressions.learning import Levels
from linreg.expressions.values import (
    Value,
    coded,
    indicator_columns,
    missing_in,
    outside_levels,
    vector,
)
from linreg.formula.syntax import NULL, Call, Node
from linreg.kinds.smooths.automatic import bases
from linreg.kinds.smooths.fit import with_columns
from linreg.kinds.smooths.splines import Splines
from linreg.labels import level_label
from linreg.sources.columns import Coded, Matrix

FEW_ROWS = 8192
MAX_COEFFICIENTS = 5000
MAX_VALUES = 2**30  # in the columns of one term
MIN_K = {"tp": 3, "cr": 3, "cc": 4}


@dataclass(frozen=True, eq=False)
class SmoothArguments:
    x: Value
    by: Value
    k: int
    bs: str
    fx: bool

    def placeholder(self) -> Floats:
        """It is missing where an argument is."""
        if self.by is None and isinstance(self.x, np.ndarray):
            return self.x
        x, by = (
            np.where(missing_in(column), np.nan, 0.0)
            if isinstance(column, Coded)
            else vector(column)
            for column in (self.x, self.x if self.by is None else self.by)
        )
        return x + by


@dataclass(frozen=True, eq=False)
class SmoothBasis:
    """The columns of one `s` term. With a factor as `by`, they are repeated for its levels."""

    splines: Splines | None  # None for the indicators of `levels`
    # In the coefficients natural^-1 b, the first `n_free` have no penalty, and the penalty on the
    # others is their sum of squares. For indicators it is the identity, and is left empty.
    natural: Floats
    n_free: int
    k: int
    levels: tuple[Any, ...] = ()
    by_levels: tuple[Any, ...] = ()
    has_baseline: bool = False  # the first level of an ordered `by` has no smooth

    @property
    def width(self) -> int:
        return len(self.levels) or len(self.natural)

    @property
    def smoothed_levels(self) -> tuple[Any, ...]:
        return self.by_levels[self.has_baseline :] or (None,)

    @property
    def suffixes(self) -> tuple[str, ...]:
        levels = (
            "" if level is None else f":{level_label(level)}" for level in self.smoothed_levels
        )
        return tuple(f"{level}.{j + 1}" for level in levels for j in range(self.width))

    def columns(self, x: Value, by: Value) -> Matrix:
        if self.splines is None:
            values = indicator_columns(self.levels, x)
        else:
            values = self.splines(vector(x))
        return SmoothColumns(self.times(values, by), self.suffixes, self, x, by)

    def times(self, values: Floats, by: Value) -> Floats:
        if self.by_levels:
            members = indicator_columns(self.by_levels, by)[:, self.has_baseline :]
            return np.hstack([values * member[:, None] for member in members.T])
        return values if by is None else values * vector(by)[:, None]

    def learned(self) -> tuple[dict[str, Floats], tuple[Any, ...]]:
        """In the forms that a file can hold."""
        arrays, curves = {"natural": self.natural}, self.splines
        arrays |= {} if curves is None else {"knots": curves.knots, "table": curves.table}
        is_cyclic = curves is not None and curves.is_cyclic
        facts = is_cyclic, self.n_free, self.k, self.levels, self.by_levels, self.has_baseline
        return arrays, facts

    @classmethod
    def of(cls, arrays: dict[str, Floats], facts: tuple[Any, ...]) -> "SmoothBasis":
        is_cyclic, n_free, k, *levels = facts
        curves = Splines(arrays["knots"], arrays["table"], is_cyclic) if "knots" in arrays else None
        return cls(curves, arrays["natural"], int(n_free), int(k), *levels)


@dataclass(frozen=True, eq=False)
class SmoothColumns(Matrix):
    """They are zero at a level that the fit never saw, which matters only in a row that is used."""

    basis: SmoothBasis
    x: Value
    by: Value

    def __getitem__(self, rows: Any) -> "SmoothColumns":
        by = None if self.by is None else self.by[rows]
        return replace(self, values=self.values[rows], x=self.x[rows], by=by)

    def check_levels(self, label: str) -> None:
        if self.basis.by_levels:  # this refuses a new one
            Factor(f"The by of {label}", self.basis.by_levels, Contrast("treatment")).array(self.by)
        if self.basis.levels and (count := outside_levels(self.basis.levels, self.x).sum()):
            warn(f"{count:,} row(s) are of groups that the fit never saw, whose effect is 0.")


@dataclass(frozen=True, eq=False)
class Smooth:
    """What has one smoothing parameter: an `s` term, or one level of its `by`."""

    call: Call
    basis: SmoothBasis
    level: Any
    columns: slice  # among the coefficients

    @property
    def x(self) -> Node:
        return variable_of(self.call)

    @property
    def by(self) -> Node | None:
        return argument_of(self.call, "by")

    @property
    def label(self) -> str:
        """mgcv's."""
        level = "" if self.level is None else level_label(self.level)
        return f"s({self.x}):{self.by}{level}" if self.by else f"s({self.x})"

    def on_rows(self, data: ModelData) -> tuple[Floats, Floats]:
        """Its variable, and what the curve is multiplied by, in the rows that have weight."""
        spec, frame = data.spec, data.in_memory("This").frame
        evaluator = Evaluator(
            spec.source.first(spec.columns, lambda c: c), spec.scope, data.learned
        )
        x, by = vector(evaluator.column(self.x)), self.by and evaluator.column(self.by)
        if self.level is not None:
            by = indicator_columns((self.level,), by)[:, 0]
        by = frame.rows.of(np.ones(len(x)) if by is None else vector(by))
        counted = slice(None) if frame.weights is None else frame.weights > 0
        return frame.rows.of(x)[counted], by[counted]


def argument_of(call: Call, name: str) -> Node | None:
    found = dict(zip(call.keywords, call.children, strict=True)).get(name)
    return None if found == NULL else found


def variable_of(call: Call) -> Node:
    unnamed = call.children[call.keywords.index(None)] if None in call.keywords else NULL
    return argument_of(call, "x") or unnamed


def smooths_of(data: ModelData) -> list[Smooth]:
    found, design, nodes = [], data.design, data.spec.formula.predictors
    for label, place in zip(design.labels, design.places, strict=True):
        if is_smooth(call := nodes.get(label)):
            basis = SmoothBasis.of(data.learned[label, 0], data.learned[label, 1])
            for i, level in enumerate(basis.smoothed_levels):
                start = place.start - design.first + i * basis.width
                found.append(Smooth(call, basis, level, slice(start, start + basis.width)))
    return found


def parametric_width(design: Design, smooths: Sequence[Smooth]) -> int:
    return smooths[0].columns.start if smooths else len(design.assign)


def is_smooth(node: Any) -> TypeGuard[Call]:
    return isinstance(node, Call) and node.function.rpartition("::")[2] == "s"


def with_bases(data: ModelData, knots: Mapping[str, Floats]) -> ModelData:
    """With the smooths' columns, which stand after the others as they do in mgcv."""
    frame, columns = data.in_memory("gam").frame, {}
    learned: dict[tuple[str, int], Any] = {}
    calls = {k: node for k, node in data.spec.formula.predictors.items() if is_smooth(node)}
    for label, call in calls.items():
        if not isinstance(given := data.learned[label, 0], SmoothArguments):
            continue
        x, by = frame.rows.of(given.x), None if given.by is None else frame.rows.of(given.by)
        try:
            basis, columns[label] = _basis(
                replace(given, x=x, by=by), knots.get(variable_of(call).text)
            )
        except LinregError as error:
            raise LinregError(f"In {label}: {error}") from None
        learned[label, 0], learned[label, 1] = basis.learned()
    data = with_columns(data, columns, learned)
    terms = tuple(sorted(data.design.terms, key=lambda term: term[0][0] in calls))
    return replace(data, design=replace(data.design, terms=terms))


def _basis(given: SmoothArguments, knots: Floats | None) -> tuple[SmoothBasis, Matrix]:
    """With its columns on these rows."""
    by = given.by
    by_levels = Levels.of(by).in_use if isinstance(by, Coded) and by.kind != "integer" else ()
    levels = Levels.of(coded(given.x)).in_use if given.bs == "re" else ()
    _require_room(len(given.x), (len(levels) or given.k) * max(len(by_levels), 1))
    if levels:
        basis = SmoothBasis(None, np.empty(0), len(levels) * given.fx, len(levels), levels)
        values = indicator_columns(levels, given.x)
    else:
        # A smooth that is multiplied by a number has a level of its own, apart from the intercept.
        is_centred = by is None or bool(by_levels) or not np.ptp(vector(by))
        basis, values = _spline_basis(vector(given.x), given, knots, is_centred)
    is_ordered = len(by_levels) > 1 and by.kind == "ordered"
    basis = replace(basis, by_levels=by_levels, has_baseline=is_ordered)
    return basis, Matrix(basis.times(values, by), basis.suffixes)


def _require_room(n_rows: int, width: int) -> None:
    if width > MAX_COEFFICIENTS or n_rows * width > MAX_VALUES:
        raise LinregError(
            f"it would have {width:,} columns of {n_rows:,} rows, and the limits are "
            f"{MAX_COEFFICIENTS:,} columns and {MAX_VALUES:,} values. Lower k, or use fewer "
            "levels. For a random effect with many groups, use lmer() or glmer()."
        )


def _spline_basis(
    x: Floats, given: SmoothArguments, knots: Floats | None, is_centred: bool
) -> tuple[SmoothBasis, Floats]:
    ordered = np.sort(x)
    distinct = ordered[np.append(True, ordered[1:] > ordered[:-1])]
    curves, penalty = _splines(distinct, x.mean(), given, knots)
    table: Floats
    # The columns are rows @ table. If each x is a knot, they need no interpolation.
    if curves.knots is distinct and len(x) < FEW_ROWS:
        rows, table = curves.table[2 * distinct.searchsorted(x)], np.eye(len(penalty))
    else:
        rows, table = curves.hermite_weights(x), curves.table
    change: Floats = np.eye(len(penalty))
    if given.bs == "tp":  # mgcv's scale for the columns changes no curve, so a sample will do
        step = len(x) // FEW_ROWS
        sample = curves(ordered[step // 2 :: step]) if step else rows @ table
        change /= np.sqrt(np.einsum("ij,ij->j", sample, sample) / len(sample))
    if is_centred:
        change = change @ bases.orthogonal_to(np.ones(len(x)) @ rows @ table @ change)
    curves, n_free = curves.combined(change), 2 - curves.is_cyclic - is_centred
    natural: Floats
    if given.fx:
        natural, n_free = np.eye(change.shape[1]), change.shape[1]
    else:
        natural = _natural(change.T @ penalty @ change, n_free)
    return SmoothBasis(curves, natural, n_free, given.k), rows @ (table @ change)


def _natural(penalty: Floats, n_free: int) -> Floats:
    """The first `n_free` directions are a line or a constant, which have no curvature."""
    strengths, natural, _ = lapack.dsyevd(penalty, lower=True)
    if strengths[n_free] < 100 * EPSILON * strengths[-1]:
        warn(
            "A smooth's variable is so unevenly spread that rounding spoils its basis. "
            "Smooth a transform of it, as in s(log(x))."
        )
    natural[:, n_free:] /= np.sqrt(strengths[n_free:].clip(EPSILON * strengths[-1]))
    return natural


def _splines(
    distinct: Floats, mean: float, given: SmoothArguments, knots: Floats | None
) -> tuple[Splines, Floats]:
    k = given.k
    if len(distinct) < k:
        enough = len(distinct) >= MIN_K[given.bs]
        way_out = f"Write k = {len(distinct)} or less." if enough else "Enter it with no s()."
        raise LinregError(
            f"k is {k}, but the variable has only {len(distinct)} distinct value(s). {way_out}"
        )
    if given.bs == "tp":
        knots = bases.thin_plate_knots(distinct) if knots is None else knots
        if len(knots) < k:
            raise LinregError(f"k is {k}, but it has only {len(knots):,} knots. Lower k.")
        return bases.thin_plate_splines(knots, mean, k)
    is_cyclic = given.bs == "cc"
    return bases.cubic_splines(_cubic_knots(distinct, k, knots, is_cyclic), is_cyclic)


def _cubic_knots(distinct: Floats, k: int, given: Floats | None, is_cyclic: bool) -> Floats:
    """Two that are given are the ends of a cycle."""
    if given is not None and len(given) == k:
        return given
    if given is not None:
        if not (is_cyclic and len(given) == 2):
            ends = ", or the two ends of the cycle" if is_cyclic else ""
            raise LinregError(f"it needs k = {k} distinct knots{ends}; got {len(given)}.")
        if distinct[0] < given[0] or distinct[-1] > given[1]:
            raise LinregError("some values lie outside the cycle that knots gives. Widen it.")
        distinct = np.union1d(distinct, given)
    return bases.spread_knots(distinct, k)
