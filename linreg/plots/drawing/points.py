"""The scatter that every panel uses, for three rows or for millions.

Many rows are thinned on a grid whose cells are smaller than a marker. One real row is drawn for
each occupied cell, so every isolated point survives, and it is darker the more rows it stands for.
"""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from linreg.arrays import Floats, Integers
from linreg.plots.drawing.style import DARK, PALE, POINT, level_color, note

MOST_POINTS = 5_000
_CELLS = 160


def scatter(ax: Axes, x: Floats, y: Floats, groups: Floats | None = None) -> None:
    """Draw the rows that have no NaN. `groups` holds the position of each row's level."""
    rows = complete(x, y) if groups is None else complete(x, y, groups)
    total = len(rows)
    many = total > MOST_POINTS
    if many:
        kept, counts = _thin(x[rows], y[rows])
        rows = rows[kept]
        note(ax, "darker: more rows")

    if groups is None:
        pale, usual, dark = (np.array([to_rgb(color)]) for color in (PALE, POINT, DARK))
    else:
        levels = groups[rows].astype(int)
        full = np.array([to_rgb(level_color(i)) for i in range(levels.max(initial=0) + 1)])[levels]
        # All are paler than the lines of the same colours that go over them.
        pale, usual, dark = (1 - strength * (1 - full) for strength in (0.3, 0.7, 0.65))

    size = float(np.interp(total, [50, 500, MOST_POINTS], [24, 14, 9]))
    if many:
        depth = np.log(counts)[:, None] / np.log(max(counts.max(), 20))
        colors = pale + depth * (dark - pale)
        ax.scatter(x[rows], y[rows], s=size, c=colors, linewidths=0, rasterized=True)
    else:
        alpha = float(np.interp(total, [50, 500, MOST_POINTS], [0.85, 0.6, 0.35]))
        ax.scatter(x[rows], y[rows], s=size, c=usual, alpha=alpha, linewidths=0)


def complete(*columns: Floats) -> Integers:
    """The positions of the rows that are finite in every column."""
    return np.flatnonzero(np.logical_and.reduce([np.isfinite(column) for column in columns]))


def largest(values: Floats, count: int) -> Integers:
    """The positions of the `count` largest finite values, the largest first."""
    rows = complete(values)
    if len(rows) > count:
        rows = np.sort(rows[np.argpartition(-values[rows], count)[:count]])
    return rows[np.argsort(-values[rows], kind="stable")]


def jitter(count: int, width: float) -> Floats:
    """Offsets that spread tied points over `width`, the same ones every time."""
    return np.random.default_rng(0).uniform(-width / 2, width / 2, count)


def _thin(x: Floats, y: Floats) -> tuple[Integers, Integers]:
    """A row from each occupied cell and the count of that cell, the fullest cells last."""
    cells = _cell(x) * _CELLS + _cell(y)
    counts = np.bincount(cells, minlength=_CELLS**2)
    # A random row stands for its cell, or data sorted by group would show only the last group.
    random = np.random.default_rng(0)
    shuffled = random.permutation(len(cells))
    chosen = np.zeros(_CELLS**2, dtype=np.intp)
    chosen[cells[shuffled]] = shuffled
    rows = np.union1d(chosen[counts > 0], [x.argmin(), x.argmax(), y.argmin(), y.argmax()])
    rows = rows[np.argsort(counts[cells[rows]] + random.random(len(rows)))]
    return rows, counts[cells[rows]]


def _cell(values: Floats) -> Integers:
    share = (values - values.min()) / (np.ptp(values) or 1)
    return np.minimum(share * _CELLS, _CELLS - 1).astype(np.intp)
