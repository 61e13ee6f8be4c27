"""Find rows that are the sum of other rows, whatever their labels.

A total closes a group of rows, or heads it, which is the same read from the end. A grand total's
group is the whole table. Each match gets a rough probability of being a coincidence, and these are
multiplied over the groups and the columns.
"""

from collections.abc import Sequence
from math import prod, sqrt

import numpy as np

from linreg.arrays import Floats, Mask, last_digit

MAX_GAP = 0.01  # between a sum of rounded figures and their rounded total, as a share of it
MAX_CHANCE = 1e-5  # that rows of data would match so well
MAX_BETWEEN = 3  # rows between groups, such as totals of subtotals
MIN_PARTS = 3  # of a grand total
SINGLE_ROUNDING, DOUBLE_ROUNDING = 2.0**-20, 1e-12  # of a sum, by the precision of its floats


@np.errstate(all="ignore")
def grand_total_in(
    values: Floats, names: Sequence[str], sums: Floats, n_rows: int
) -> tuple[int, list[str]] | None:
    """Which row is the total, the first (0) or the last (-1), and the columns that show it.

    `values` has a row for each name, and may be a sample that keeps both ends. `sums` are of all.
    """
    ends = values[:, :: values.shape[1] - 1].T
    gaps = np.abs(sums - 2 * ends)
    is_near = gaps < MAX_GAP * np.abs(ends)
    for end in (0, -1) if is_near.any() else ():
        chances = {
            names[j]: len(names) * _chance_of_total(values[j], end, gaps[end, j], n_rows)
            for j in np.flatnonzero(is_near[end]).tolist()
        }
        if shown_by := _convincing(chances, MAX_CHANCE):
            return end, shown_by
    return None


@np.errstate(all="ignore")
def subtotals_in(
    values: Floats, names: list[str], left_over: int
) -> dict[int, tuple[list[int], list[str]]]:
    """For each reading that has subtotals: their positions, and the columns that show them.

    `values` has a row for each name, in each reading: from the top, and from the bottom. Up to
    `left_over` rows of data may follow the last subtotal.
    """
    found, searched = {}, values
    for side, own in enumerate(values):
        if own[:, :1].tolist() == own[:, 1:2].tolist():  # a group of one row shows nothing
            searched = searched.copy()
            searched[side, :, :2] = 0
    for side, j in zip(*np.nonzero(_closes_group(searched).any(axis=-1)), strict=True):
        groups = [] if side in found else _groups(values[side, j])
        if groups and values.shape[-1] - groups[-1].stop <= left_over:
            columns = zip(names, values[side], strict=True)
            chances = {name: _chance_of_groups(x, groups) for name, x in columns}
            if shown_by := _convincing(chances, MAX_CHANCE / 10):  # the groups were searched for
                found[side] = [group.stop - 1 for group in groups], shown_by
    return found


def _convincing(chances: dict[str, float], limit: float) -> list[str]:
    """A column that does not match counts for nothing: it may hold a mean, or a price."""
    matches = {name: chance for name, chance in chances.items() if chance < 1}
    return list(matches) if prod(matches.values()) < limit else []


def _chance_of_total(values: Floats, end: int, gap: float, n_rows: int) -> float:
    """That a value of this column would come within `gap` of the sum of the others."""
    values = values[np.isfinite(values)]
    total, parts = abs(values[end]), np.delete(values, end)
    if np.count_nonzero(parts) < MIN_PARTS or _is_doubling(values):
        return 1.0
    largest, unit = np.abs(parts).max(), max(last_digit(values), total * DOUBLE_ROUNDING)
    is_single = (values.astype(np.float32) == values).all()
    if gap > max(unit * sqrt(n_rows), total * SINGLE_ROUNDING * is_single):
        return 1.0
    nearness = max(gap, unit) / max(total, largest * sqrt(n_rows))
    if total <= largest:
        return 10 * nearness
    if largest > 5 * np.median(np.abs(parts)):  # heavy tails: a list of cities may have a giant
        return nearness * largest / total
    return nearness * (largest / total) ** 4 / n_rows


def _is_doubling(values: Floats) -> bool:
    """In a series of doses such as 1, 2, 4, 8, each is about the sum of those before it."""
    top = np.sort(np.abs(values))[-4:]
    return bool(np.allclose(top[1:], 2 * top[:-1], rtol=MAX_GAP, atol=0))


def _closes_group(values: Floats) -> Mask:
    """Along the last axis: is a value the sum of all those before it, and well above each?"""
    closes = np.abs(values.cumsum(axis=-1) / values - 2) < MAX_GAP
    closes[..., :2] = False  # a sum needs two parts
    if len(places := closes.ravel().nonzero()[0]):
        stop = (places % values.shape[-1]).max() + 1
        sizes = np.abs(values[..., :stop])
        largest = np.maximum.accumulate(sizes, axis=-1)
        closes[..., 1:stop] &= sizes[..., 1:] > (1 + 2 * MAX_GAP) * largest[..., :-1]
    return closes


def _groups(column: Floats) -> list[slice]:
    """Runs of rows that end in their sum."""
    groups: list[slice] = []
    start = stop = 0
    while start <= stop + MAX_BETWEEN:
        if (closes := _closes_group(column[start:])).any():
            groups.append(slice(start, stop := start + int(closes.argmax()) + 1))
        start = max(stop, start + 1)
    return groups


def _chance_of_groups(column: Floats, groups: list[slice]) -> float:
    """Most groups must match, and at least two. Multiples of 1, 2, 3, 6 count as one group."""
    runs = [run for group in groups if (run := column[group])[-1] and np.count_nonzero(run) > 2]
    distinct = {tuple((run / run[-1]).round(6)): run for run in runs}.values()
    largest = np.abs(np.concatenate([column[group][:-1] for group in groups])).max()
    unit, chances = last_digit(column), []
    for run in distinct:
        total, gap = abs(run[-1]), abs(run.sum() - 2 * run[-1])
        if gap <= max(unit * sqrt(len(run)), total * SINGLE_ROUNDING):
            nearness = 3 * max(gap, unit, total * DOUBLE_ROUNDING) / total
            chances.append(nearness * min(1, largest / total) ** 4)
    matches = [chance for chance in chances if chance < 1]
    return prod(matches) if len(matches) > max(1, len(runs) / 2) else 1.0
