"""The functions that make and rearrange factors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from linreg.arrays import Floats
from linreg.design.contrasts import Contrast, contrast_from
from linreg.design.misread import refuse_misread_text
from linreg.design.summaries import Learn, Levels, Moments
from linreg.design.values import (
    Value,
    coded,
    constants,
    is_categorical,
    is_column,
    numbers,
    positions_in,
    relabelled,
    shaped_like,
    vector,
)
from linreg.errors import LinregError, listed, whole_number
from linreg.labels import level_label
from linreg.sources.columns import Coded, Kind

MAX_INTERVALS = 10_000


@dataclass(frozen=True, eq=False)
class EvenBreaks:
    edges: Floats
    is_open: bool = False  # in cross-validation, a held-out extreme joins the nearest interval


def factor(
    learn: Learn, x: Value, levels: Value = None, labels: Value = None, ordered: Value = None
) -> Coded:
    column = coded(x)
    in_order = column.kind == "ordered" if ordered is None else ordered
    if levels is not None:  # other values become missing, as in R
        wanted = tuple(dict.fromkeys(constants(levels)))
        codes = column.spread(positions_in(wanted, column.levels), -1)
        column = Coded(codes, wanted, "factor", declared=True)
    elif labels is not None or (in_order and not column.declared):
        column = _settled(learn, column, in_use=True, closed=True)
    if labels is not None:
        if len(constants(labels)) != len(column.levels):
            raise LinregError(f"it needs one label for each of the levels {listed(column.levels)}.")
        column = relabelled(column, constants(labels))
    return replace(column, kind="ordered" if in_order else "factor")


def ordered(learn: Learn, x: Value, levels: Value = None, labels: Value = None) -> Coded:
    return factor(learn, x, levels, labels, ordered=True)


def with_contrast(learn: Learn, x: Value, contr: Value = None, levels: Value = None) -> Coded:
    """R's and patsy's `C`."""
    contrast = None if contr is None else contrast_from(contr)
    return replace(factor(learn, x, levels), contrast=contrast)


def treatment(reference: Value = None) -> Contrast:
    """patsy's `Treatment`."""
    return Contrast("treatment", reference=reference)


def relevel(learn: Learn, x: Value, ref: Value) -> Coded:
    column = _settled(learn, coded(x))
    if column.kind == "text":
        refuse_misread_text("its argument", column.levels)
    by_position = isinstance(ref, int | float) and not isinstance(ref, bool)  # R counts from 1
    first = whole_number("ref", ref) - 1 if by_position else positions_in(column.levels, [ref])[0]
    if not 0 <= first < len(column.levels):
        raise LinregError(
            f"ref must be a level in quotes, or its position from 1; got {ref!r}. "
            f"The levels are {listed(map(level_label, column.levels))}."
        )
    return factor(learn, column, levels=(column.levels[first], *column.levels))


def as_numeric(learn: Learn, x: Value) -> Value:
    """Text is read as numbers; a factor gives the positions of its levels, as in R."""
    if not is_categorical(x):
        return vector(x) if is_column(x) else shaped_like(numbers(x), ())
    if x.kind == "text":
        return x.spread([_number_or_nan(level) for level in x.levels], np.nan)
    column = _settled(learn, x, closed=True)
    return column.spread(np.arange(1.0, len(column.levels) + 1), np.nan)


def as_character(x: Value) -> Coded:
    column = coded(x)
    labels = list(map(level_label, column.levels))
    return replace(relabelled(column, labels), kind="text", declared=False)


def interaction(learn: Learn, *factors: Value, sep: str = ".", drop: bool = False) -> Coded:
    """A level for each combination, the first factor varying fastest."""
    result, *others = (_settled(learn, coded(x)) for x in factors)
    for other in others:
        if len(result.levels) * len(other.levels) > MAX_INTERVALS**1.5:
            raise LinregError("the factors have too many combinations of levels.")
        codes = other.codes.astype(np.intp) * len(result.levels) + result.codes
        codes[(result.codes < 0) | (other.codes < 0)] = -1
        labels = [
            level_label(a) + sep + level_label(b) for b in other.levels for a in result.levels
        ]
        result = relabelled(Coded(codes, (), "factor", declared=True), labels)
    return result


def cut(
    learn: Learn,
    x: Value,
    breaks: Value,
    labels: Value = None,
    include_lowest: bool = False,
    right: bool = True,
    dig_lab: Value = 3,
    ordered_result: bool = False,
) -> Value:
    values, edges = vector(x), np.sort(numbers(constants(breaks), "breaks"))
    if len(edges) == 1:
        count = whole_number("the number of intervals", edges[0], least=2)
        if count > MAX_INTERVALS:
            raise LinregError(f"it can make at most {MAX_INTERVALS:,} intervals.")
        even = learn(lambda: Moments.of(values), lambda m: EvenBreaks(_even_edges(m, count)))
        edges = even.edges
        if even.is_open:
            values = values.clip(edges[:2].mean(), edges[-2:].mean())
    if not (np.diff(edges) > 0).all():
        raise LinregError(f"the breaks must be distinct; got {listed(edges)}.")
    codes = np.searchsorted(edges, values, "left" if right else "right") - 1
    if include_lowest:
        codes[values == edges[0 if right else -1]] = 0 if right else len(edges) - 2
    codes[codes == len(edges) - 1] = -1
    if labels is False:
        return np.where(codes < 0, np.nan, codes + 1.0)
    names = _interval_labels(edges, whole_number("dig.lab", dig_lab), right, include_lowest)
    if labels is not None and len(constants(labels)) != len(names):
        raise LinregError(f"it needs one label for each of the {len(names)} intervals.")
    kind: Kind = "ordered" if ordered_result else "factor"
    intervals = Coded(codes, tuple(names), kind, declared=True)
    return intervals if labels is None else relabelled(intervals, constants(labels))


def by_level(x: Value, recode: Callable[[Value], Floats]) -> Floats:
    """One column of a factor's coding. No formula's text can call this."""
    return recode(x)


def _settled(learn: Learn, column: Coded, in_use: bool = False, closed: bool = False) -> Coded:
    """The column on the levels of the training data. New levels go last, unless it is `closed`."""
    known = learn(lambda: Levels.of(column), lambda all: all.in_use if in_use else all.in_order)
    occurring = Levels.of(column).in_use
    new = [v for v, at in zip(occurring, positions_in(known, occurring), strict=True) if at < 0]
    if new and closed:
        raise LinregError(f"the level {new[0]!r} was not in the training data.")
    codes = column.spread(positions_in((*known, *new), column.levels), -1)
    return replace(column, codes=codes, levels=(*known, *new), declared=True)


def _number_or_nan(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan


def _even_edges(moments: Moments, count: int) -> Floats:
    """Equal intervals, whose ends R moves out by a thousandth of the range."""
    least, most = moments.least, moments.most
    margin = ((most - least) or abs(least) or 1.0) / 1000
    if least == most:
        return np.linspace(least - margin, most + margin, count + 1)
    return np.r_[least - margin, np.linspace(least, most, count + 1)[1:-1], most + margin]


def _interval_labels(edges: Floats, digits: int, right: bool, include_lowest: bool) -> list[str]:
    for shown in range(digits, max(digits, 17) + 1):  # until the edges look distinct
        ends = [f"{edge + 0.0:.{shown}g}" for edge in edges]
        if len(set(ends)) == len(ends):
            break
    ends = [{"inf": " Inf", "-inf": "-Inf"}.get(end, end) for end in ends]
    labels = [f"({a},{b}]" if right else f"[{a},{b})" for a, b in pairwise(ends)]
    if include_lowest:
        end = 0 if right else -1
        labels[end] = f"[{labels[end][1:-1]}]"
    return labels
