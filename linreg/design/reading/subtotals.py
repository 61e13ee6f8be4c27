"""Find subtotals. They close their groups, or head them, which is the same read from the end."""

from math import prod, sqrt

import numpy as np

from linreg.arrays import Array, Floats, Mask
from linreg.design.frame import Rows
from linreg.design.rounding import last_digit
from linreg.errors import listed

MOST_GAP = 0.01  # between a sum of rounded figures and their rounded total, as a share of it
MOST_CHANCE = 1e-5  # that a row of data would match so well
MOST_BETWEEN = 3  # rows between groups, such as totals of subtotals
ROWS_SEARCHED, COLUMNS_SEARCHED = 1024, 4
FROM_TOP, FROM_BOTTOM = slice(ROWS_SEARCHED), slice(None, -ROWS_SEARCHED - 1, -1)


@np.errstate(all="ignore")
def subtotals_problem(columns: dict[str, Array], rows: Rows, end: slice, whole: bool) -> str:
    """Or "". Incomplete rows count in the sums. A chunk that is not `whole` may cut a group."""
    if rows.selected is not None:
        return ""
    values = np.array([c[end] for c in list(columns.values())[:COLUMNS_SEARCHED]], dtype=float)
    if not rows.are_all:
        values[np.isnan(values)] = 0
    n_rows = values.shape[1]
    left_over = MOST_BETWEEN if whole and n_rows < ROWS_SEARCHED else n_rows // 2
    # A group of one row is followed by itself, which shows nothing.
    start = 2 * np.array_equal(values[:, :1], values[:, 1:2])
    for column in values[_close_groups(values[:, start:]).any(axis=1)]:
        if not (groups := _groups(column)) or n_rows - groups[-1].stop > left_over:
            continue
        chances = {
            name: chance
            for name, other in zip(columns, values, strict=False)
            if (chance := _chance_of_groups(other, groups)) < 1
        }
        found = [group.stop - 1 for group in groups]
        if rows.complete is not None:
            found = [row for row in found if rows.complete[end][row]]
        if found and prod(chances.values()) < MOST_CHANCE / 10:  # the groups were sought
            return (
                f"The rows {listed(rows.labels[end][found].tolist())} are subtotals: each is the "
                f"total of the rows beside it in {listed(chances)}. Leave out every row of totals. "
                "If they are observations, pass subset='TRUE'."
            )
    return ""


def _close_groups(values: Floats) -> Mask:
    """Along the last axis: is a value the sum of all those before it, and well above each?"""
    sizes = np.abs(values)
    closes = np.abs(values.cumsum(axis=-1) - 2 * values) < MOST_GAP * sizes
    if closes.any():
        largest = np.maximum.accumulate(sizes, axis=-1)
        closes[..., 1:] &= sizes[..., 1:] > (1 + 2 * MOST_GAP) * largest[..., :-1]
    return closes


def _groups(column: Floats) -> list[slice]:
    """Runs of rows that end in their sum."""
    groups: list[slice] = []
    start = stop = 0
    while start <= stop + MOST_BETWEEN:
        if (closes := _close_groups(column[start:])).any():
            groups.append(slice(start, stop := start + int(closes.argmax()) + 1))
        start = max(stop, start + 1)
    return groups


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
