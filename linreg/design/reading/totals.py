"""Rows that are the sum of other rows, whatever their labels.

A grand total stands first or last. Subtotals close their groups, or head them, which is the same
when the rows are read from the end. Either is refused only if chance could hardly explain it.
"""

from functools import partial
from math import prod, sqrt

import numpy as np

from linreg.arrays import Floats, Mask
from linreg.design.reading.stray_numbers import STRETCH_ROWS, NumericSample, Stretch
from linreg.design.rounding import last_digit
from linreg.errors import LinregError, listed
from linreg.sources.source import Chunk, Source

MOST_GAP = 0.01  # between a sum of rounded figures and their rounded total, as a share of it
MOST_CHANCE = 1e-5  # that a row of data would match so well
LEAST_PARTS = 3
MOST_BETWEEN = 3  # rows between groups, such as totals of subtotals
ENDS = {0: ("first", "1:"), -1: ("last", ":-1")}


def refuse_totals(sample: NumericSample, source: Source, n_rows: int) -> None:
    for stretch in (sample.head, sample.tail):
        _refuse_subtotals(stretch, sample.names)
    _refuse_grand_total(sample, source, n_rows)


@np.errstate(all="ignore")
def _refuse_subtotals(stretch: Stretch, names: tuple[str, ...]) -> None:
    values = np.where(np.isnan(stretch.values), 0, stretch.values)
    # A group of one row is followed by itself, which shows nothing.
    start = 2 * np.array_equal(values[:, :1], values[:, 1:2])
    for column in values[_close_groups(values[:, start:]).any(axis=1)]:
        if not (groups := _groups(column)):
            continue
        chances = {
            name: chance
            for name, other in zip(names, values, strict=False)
            if (chance := _chance_of_groups(other, groups)) < 1
        }
        rows = [group.stop - 1 for group in groups if stretch.used[group.stop - 1]]
        if rows and prod(chances.values()) < MOST_CHANCE / 10:  # the groups were sought
            raise LinregError(
                f"The rows {listed(stretch.labels[rows].tolist())} are subtotals: each is the "
                f"total of the rows beside it in {listed(chances)}. Leave out every row of totals. "
                "If they are observations, pass subset='TRUE'."
            )


def _close_groups(values: Floats) -> Mask:
    """Along the last axis: is a value the sum of all those before it, and well above each?"""
    sizes = np.abs(values)
    closes = np.abs(values.cumsum(axis=-1) - 2 * values) < MOST_GAP * sizes
    if closes.any():
        largest = np.maximum.accumulate(sizes, axis=-1)
        closes[..., 1:] &= sizes[..., 1:] > (1 + 2 * MOST_GAP) * largest[..., :-1]
    return closes


def _groups(column: Floats) -> list[slice]:
    """Runs of rows that end in their sum. There are none unless they go on to the end."""
    groups: list[slice] = []
    start = stop = 0
    while start <= stop + MOST_BETWEEN:
        if (closes := _close_groups(column[start:])).any():
            groups.append(slice(start, stop := start + int(closes.argmax()) + 1))
        start = max(stop, start + 1)
    left_over = STRETCH_ROWS // 2 if len(column) == STRETCH_ROWS else MOST_BETWEEN
    return groups if len(column) - stop <= left_over else []


def _chance_of_groups(column: Floats, groups: list[slice]) -> float:
    """A series such as 1, 2, 3, 6 counts once, at however many scales, and once is too few."""
    runs = [run for group in groups if (run := column[group])[-1] and np.count_nonzero(run) > 2]
    distinct = {tuple((run / run[-1]).round(6)): run for run in runs}.values()
    largest = np.abs(np.concatenate([column[group][:-1] for group in groups])).max()
    rounding, chances = last_digit(column), []
    for run in distinct:
        total, gap = abs(run[-1]), abs(run.sum() - 2 * run[-1])
        nearness = 3 * max(gap, rounding, total * 1e-12) / total
        matches = gap <= max(rounding * sqrt(len(run)), total * 2.0**-20)
        chances.append(nearness * min(1, largest / total) ** 4 if matches else 1)
    unlikely = [chance for chance in chances if chance < 1]
    return prod(unlikely) if len(unlikely) > max(1, len(runs) / 2) else 1.0


def _refuse_grand_total(sample: NumericSample, source: Source, n_rows: int) -> None:
    """`n_rows` also counts the incomplete rows, such as a footnote under the total."""
    values, sums = sample.values, sample.sums
    if values.shape[1] <= LEAST_PARTS:
        return
    if sums is None:
        sizes = np.abs(values)
        if not (sizes[:, [0, -1]].max(axis=1) > 3 * np.fmax.reduce(sizes[:, 1:-1], 1)).any():
            return
        sums = source.reduce(sample.names, partial(_sums, sample.names))
    wholes = sums.tolist()
    for end, (which, others) in ENDS.items():
        gaps = {
            j: gap
            for j, total in enumerate(values[:, end].tolist())
            if (gap := abs(wholes[j] - 2 * total)) < MOST_GAP * abs(total)
        }
        if not gaps:
            continue
        chances = {
            sample.names[j]: chance
            for j, gap in gaps.items()
            if (chance := len(values) * _chance(values[j], end, gap, sample.n_rows)) < 1
        }
        if np.prod(list(chances.values())) < MOST_CHANCE:
            label = sample.ends[end]
            label = label.item() if isinstance(label, np.generic) else label
            call = f"df[{others}]" if sample.n_rows == n_rows else f"df.drop(index=[{label!r}])"
            raise LinregError(
                f"The {which} row, {label}, is the total of the others in {listed(chances)}. Leave "
                f"it out, as with {call}. If it is an observation, pass subset='TRUE'."
            )


@np.errstate(all="ignore")
def _chance(values: Floats, end: int, gap: float, n_rows: int) -> float:
    """Roughly, that a value of this column would come so near the sum of the others."""
    values = values[np.isfinite(values)]
    total, parts = abs(values[end]), np.delete(values, end)
    if np.count_nonzero(parts) < LEAST_PARTS:
        return 1.0
    largest = np.abs(parts).max()
    rounding = max(last_digit(values), total * 1e-12)
    stored = total * 2.0**-20 if (values.astype(np.float32) == values).all() else 0.0
    if gap > max(rounding * sqrt(n_rows), stored) or _doubles(values):
        return 1.0
    nearness = max(gap, rounding) / max(total, largest * sqrt(n_rows))
    if total <= largest:
        return 10 * nearness
    if largest > 5 * np.median(np.abs(parts)):  # a list of cities may well begin with a giant
        return nearness * largest / total
    return nearness * (largest / total) ** 4 / n_rows


def _doubles(values: Floats) -> bool:
    """In a series of doses such as 1, 2, 4, 8, each is about the sum of those before it."""
    top = np.sort(np.abs(values))[-4:]
    return bool(np.allclose(top[1:], 2 * top[:-1], rtol=MOST_GAP, atol=0))


def _sums(names: tuple[str, ...], chunk: Chunk) -> Floats:
    columns = (chunk.columns[name] for name in names)
    return np.array(
        [np.nansum(c, dtype=float) if isinstance(c, np.ndarray) else 0 for c in columns]
    )
