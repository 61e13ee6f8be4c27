"""R's `cut`."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.errors import LinregError, listed, whole_number
from linreg.expressions.contrasts import Contrast
from linreg.expressions.functions.operators import as_stored
from linreg.expressions.learning import Learn, Moments
from linreg.expressions.times import on_clock_of
from linreg.expressions.values import (
    Value,
    constants,
    counted_like,
    numbers,
    relabelled,
    vector,
)
from linreg.labels import level_label
from linreg.sources.columns import Coded, Kind, Times, TimeScalar

MAX_INTERVALS = 10_000
MAX_DIGITS = 17  # these tell any two doubles apart


@dataclass(frozen=True, eq=False)
class EvenBreaks:
    edges: Floats
    is_open: bool = False  # in cross-validation, a held-out extreme joins the nearest interval


def cut(
    learn: Learn,
    x: Value,
    breaks: Value,
    labels: Value = None,
    include_lowest: bool = False,
    right: bool | None = None,
    dig_lab: Value = 3,
    ordered_result: bool = False,
) -> Value:
    """With dates for breaks, an interval holds its first date and is named by it, as in R."""
    if isinstance(breaks, str):
        breaks = _calendar_breaks(learn, x, breaks)
    dated = (
        isinstance(x, Times)
        and x.sort != "durations"
        and any(isinstance(b, TimeScalar) for b in constants(breaks))
    )
    right = not dated if right is None else right
    values, edges = vector(x), np.sort(numbers(counted_like(constants(breaks), x), "breaks"))
    if dated and len(edges) == 1:
        raise LinregError("it needs two or more dates as breaks.")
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
    stored = as_stored(edges, x)
    codes = np.searchsorted(stored, values, "left" if right else "right") - 1
    if include_lowest:
        codes[values == stored[0 if right else -1]] = 0 if right else len(edges) - 2
    codes[codes == len(edges) - 1] = -1
    if labels is False:
        return np.where(codes < 0, np.nan, codes + 1.0)
    names = _interval_labels(edges, whole_number("dig.lab", dig_lab), right, include_lowest)
    if dated:
        names = list(map(level_label, x.at(edges[:-1]).values))
    if labels is not None and len(constants(labels)) != len(names):
        raise LinregError(f"it needs one label for each of the {len(names)} intervals.")
    kind: Kind = "ordered" if ordered_result else "factor"
    intervals = Coded(codes, tuple(names), kind, True, Contrast("poly") if ordered_result else None)
    return intervals if labels is None else relabelled(intervals, constants(labels))


def _calendar_breaks(learn: Learn, x: Value, step: str) -> tuple[TimeScalar, ...]:
    """Such as "month" or "2 weeks", from the start of the first date's. Weeks begin on Monday."""
    found = re.fullmatch(r"([1-9]\d* )?(day|week|month|quarter|year)s?", step)
    if not (found and isinstance(x, Times) and x.sort == "dates"):
        raise LinregError(
            "breaks are numbers; or for dates, 'day', 'week', 'month', 'quarter' or 'year', as in "
            "cut(date, '2 months')."
        )
    like, count, period = x[np.arange(0)], int(found[1] or 1), found[2][0].upper()

    def conclude(moments: Moments) -> EvenBreaks:
        ends = like.at(np.array([moments.least, moments.most])).values.tz_localize(None)
        first, last = ends.to_period(period)
        if not moments.n or (last - first).n // count >= MAX_INTERVALS:
            raise LinregError(f"it can make 1 to {MAX_INTERVALS:,} intervals.")
        starts = pd.period_range(first, last + count)[::count].start_time
        return EvenBreaks(on_clock_of(Times(starts, like.unit), like).counts)

    return constants(like.at(learn(lambda: Moments.of(x), conclude).edges))


def _even_edges(moments: Moments, count: int) -> Floats:
    """Equal intervals, whose ends R moves out by a thousandth of the range."""
    least, most = moments.least, moments.most
    margin = ((most - least) or abs(least) or 1.0) / 1000
    if least == most:
        return np.linspace(least - margin, most + margin, count + 1)
    return np.r_[least - margin, np.linspace(least, most, count + 1)[1:-1], most + margin]


def _interval_labels(edges: Floats, digits: int, right: bool, include_lowest: bool) -> list[str]:
    for shown in range(min(digits, MAX_DIGITS), MAX_DIGITS + 1):  # until the edges look distinct
        ends = [f"{edge + 0.0:.{shown}g}" for edge in edges]
        if len(set(ends)) == len(ends):
            break
    ends = [{"inf": " Inf", "-inf": "-Inf"}.get(end, end) for end in ends]
    labels = [f"({a},{b}]" if right else f"[{a},{b})" for a, b in pairwise(ends)]
    if include_lowest:
        end = 0 if right else -1
        labels[end] = f"[{labels[end][1:-1]}]"
    return labels
