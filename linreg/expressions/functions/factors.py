"""The functions that make and rearrange factors, and choose their contrasts."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial, reduce
from itertools import compress
from operator import attrgetter

import numpy as np

from linreg.arrays import Floats
from linreg.errors import LinregError, listed, whole_number
from linreg.expressions.conform import on_levels, refuse_unseen
from linreg.expressions.contrasts import Contrast, contrast_from, treatment
from linreg.expressions.learning import Learn, Levels
from linreg.expressions.values import (
    ArgumentError,
    Value,
    coded,
    codes_among,
    constants,
    is_column,
    makes_levels,
    positions_in,
    relabelled,
    row_count,
)
from linreg.labels import level_label, told_apart
from linreg.sources.columns import Coded
from linreg.sources.misread.labels import text_problem
from linreg.sources.misread.quantities import are_numbers, is_number

MAX_COMBINATIONS = 250_000
OTHER = "Other"


@makes_levels("kept")
def factor(
    learn: Learn,
    x: Value,
    levels: Value = None,
    labels: Value = None,
    exclude: Value = np.nan,
    ordered: bool | None = None,
) -> Coded:
    """As in R, a value that is excluded or is not among the `levels` becomes missing."""
    column = coded(x)
    if exclude is None:
        raise LinregError("a missing value cannot be a level. Fill it in first, with fillna().")
    if levels is not None:
        column = replace(_keeping(column, constants(levels)), declared=True, unseen=())
    if exclude is not np.nan:
        unwanted = positions_in(constants(exclude), column.levels) >= 0
        column = _keeping(column, compress(column.levels, ~unwanted))
    in_order = column.kind == "ordered" if ordered is None else ordered
    if levels is None and (labels is not None or (in_order and not column.declared)):
        column = on_training_levels(learn, column, in_use=True, closed=True)
    if labels is not None:
        column = relabelled(column, _one_for_each(constants(labels), column.levels))
    if ordered is not None:  # an order that was asked for gets .L even with two levels
        column = replace(column, contrast=Contrast("poly") if ordered else None)
    return replace(column, kind="ordered" if in_order else "factor", explicit=True)


@makes_levels("kept")
def ordered(learn: Learn, x: Value, levels: Value = None, labels: Value = None) -> Coded:
    return factor(learn, x, levels, labels, ordered=True)


def drop_levels(learn: Learn, x: Value) -> Coded:
    return on_training_levels(learn, factor(learn, x), in_use=True)


def relevel(learn: Learn, x: Value, ref: Value) -> Coded:
    if is_column(ref):
        raise LinregError("ref must be one value, not a column.")
    column = on_training_levels(learn, coded(x))
    if column.kind == "text" and (problem := text_problem(column.levels)):
        raise ArgumentError.of(f"is text, {problem}. For levels, wrap it in factor() first.")
    by_position = isinstance(ref, int | float) and not isinstance(ref, bool)  # R counts from 1
    first = whole_number("ref", ref) - 1 if by_position else positions_in(column.levels, [ref])[0]
    if not 0 <= first < len(column.levels):
        raise LinregError(
            f"ref must be a level in quotes, or its position from 1; got {ref!r}. "
            f"The levels are {listed(map(level_label, column.levels))}."
        )
    return factor(learn, _keeping(column, (column.levels[first], *column.levels)))


@makes_levels("pooled")
def lump(learn: Learn, x: Value, min: Value = 10) -> Coded:
    """Levels with fewer than `min` fitted rows, and levels never seen, are one last level."""
    column, least = coded(x), whole_number("min", min)
    common = learn(lambda: _counted(column), partial(_common_levels, least))
    places = positions_in(common, column.levels)
    codes = column.spread(np.where(places < 0, len(common), places), -1)
    return Coded(codes, (*common, OTHER), "factor", declared=True, explicit=True)


def _counted(column: Coded) -> tuple[Levels, dict[Value, int]]:
    counts = np.bincount(column.codes[column.codes >= 0], minlength=len(column.levels))
    return Levels.of(column), dict(zip(column.levels, counts.tolist(), strict=True))


def _common_levels(least: int, seen: tuple[Levels, dict[Value, int]]) -> tuple[str, ...]:
    levels, counts = seen
    labels = (level_label(level) for level in levels.in_use if counts[level] >= least)
    if not (common := tuple(label for label in labels if label != OTHER)):
        raise LinregError(f"no level has {least:,} rows, so all would be {OTHER}. Lower min.")
    return common


def interaction(learn: Learn, x: Value, *more: Value, sep: str = ".", drop: bool = False) -> Coded:
    """A level for each combination, the first factor varying fastest."""
    factors = [on_training_levels(learn, coded(column)) for column in (x, *more)]
    return reduce(partial(_crossed, sep, distinct=True), factors)


def paste(x: Value, *more: Value, sep: str = " ") -> Value:
    """A missing value stays missing; R would write it as the text NA."""
    n_rows = row_count((x, *more))
    if n_rows is None:
        raise LinregError("it needs a column.")
    parts = [
        coded(part) if is_column(part) else Coded(np.zeros(n_rows, int), (part,), "text")
        for part in (x, *more)
    ]
    return replace(reduce(partial(_crossed, sep), parts), kind="factor", declared=False)


def by_level(x: Value, recode: Callable[[Value], Floats]) -> Floats:
    """One column of a factor's coding. No formula's text can call this."""
    return recode(x)


def level_positions(learn: Learn, column: Coded, ambiguous: bool = False) -> Floats:
    """R's codes, from 1. Where the values may be meant instead, the two must agree."""
    conclude = _unless_numbers if ambiguous else attrgetter("in_order")
    known = learn(lambda: Levels.of(column), conclude)
    return _closed_to(column, known).spread(np.arange(1.0, len(known) + 1), np.nan)


def _unless_numbers(levels: Levels) -> tuple[Value, ...]:
    labels = list(map(level_label, levels.in_order))
    if are_numbers(labels) and any(
        is_number(label) and float(label) != position for position, label in enumerate(labels, 1)
    ):
        raise ArgumentError.of(
            f"is a categorical of numbers ({listed(labels)}), and R would give their "
            "positions 1, 2, ... For the values, wrap it in as.character() first; for the "
            "positions, use unclass() instead."
        )
    return levels.in_order


def on_training_levels(
    learn: Learn, column: Coded, in_use: bool = False, closed: bool = False
) -> Coded:
    """New levels go last, unless the column is `closed` to them."""
    known = learn(lambda: Levels.of(column), attrgetter("in_use" if in_use else "in_order"))
    return replace((_closed_to if closed else on_levels)(column, known), declared=True)


def _closed_to(column: Coded, known: tuple[Value, ...]) -> Coded:
    refuse_unseen(column := on_levels(column, known))
    return column


def _keeping(column: Coded, levels: Iterable[Value]) -> Coded:
    kept = tuple(dict.fromkeys(levels))
    return replace(column, codes=codes_among(kept, column), levels=kept)


def _one_for_each(labels: tuple[Value, ...], levels: tuple[Value, ...]) -> tuple[Value, ...]:
    if len(labels) == len(levels):
        return labels
    if len(labels) == 1:  # R numbers a lone label
        return tuple(f"{level_label(labels[0])}{i + 1}" for i in range(len(levels)))
    raise LinregError(f"it needs one label for each of the levels {listed(levels)}.")


def _crossed(sep: str, fast: Coded, slow: Coded, distinct: bool = False) -> Coded:
    """Unless they must be `distinct`, combinations that are spelled alike become one."""
    if len(fast.levels) * len(slow.levels) > MAX_COMBINATIONS:
        raise LinregError(f"the levels have more than {MAX_COMBINATIONS:,} combinations.")
    codes = slow.codes.astype(np.intp) * len(fast.levels) + fast.codes
    codes[(fast.codes < 0) | (slow.codes < 0)] = -1
    firsts, seconds = (list(map(level_label, side.levels)) for side in (fast, slow))
    pairs = [(first, second) for second in seconds for first in firsts]
    labels = list(map(sep.join, pairs))
    if distinct:  # 1 with 5.5, and 1.5 with 5, would both be 1.5.5
        labels = told_apart(labels, lambda: [f"({a}){sep}({b})" for a, b in pairs])
    return relabelled(Coded(codes, (), "factor", declared=True), labels)


@makes_levels("kept")
def with_contrast(
    learn: Learn,
    x: Value,
    contr: Value = None,
    how_many: Value = None,
    *,
    levels: Value = None,
    base: Value = None,
) -> Coded:
    """R's and patsy's `C`."""
    contrast = None if contr is None else contrast_from(contr)
    if base is not None and contrast in (None, Contrast("treatment")):
        contrast = treatment(base=base)
    if how_many is not None:
        contrast = replace(contrast or Contrast(""), how_many=whole_number("how.many", how_many))
    column = factor(learn, x, levels)
    return replace(column, contrast=contrast or column.contrast)


def treatment_by_level(reference: Value = None) -> Contrast:
    if is_column(reference):
        raise LinregError("the reference must be one level, in quotes, and not a column.")
    return Contrast("treatment", reference=reference)
