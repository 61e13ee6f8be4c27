"""Show how values move with x: boxes across a factor's levels, and a smoother along numbers.

The smoother is lowess (Cleveland 1979), made fast for millions of rows. The rows are sorted and
cut into narrow bins, and each local line is fitted from the bins' sums. The only approximation is
that the rows of a bin share one distance weight; small data has a bin for each value of x.
"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from linreg.arrays import Floats, Integers
from linreg.plots.drawing.points import complete, jitter, scatter
from linreg.plots.drawing.scales import factor, horizontal, is_factor, name_ticks
from linreg.plots.drawing.style import TREND, varied

_SPAN = 2 / 3
_ROBUST_PASSES = 3
_BINS, _KNOTS = 500, 60
_ROUNDING = 1e-11


def scatter_with_trend(ax: Axes, x: pd.Series, y: Floats, robust: bool = True) -> Floats:
    """Draw the rows and their trend, and return where along the axis each row went."""
    if is_factor(x):
        codes, levels = factor(x)
        positions: Floats = codes + jitter(len(codes), 0.45)
        _boxes(ax, codes, y)
        name_ticks(ax.xaxis, levels)
    else:
        positions = horizontal(ax, x)
        ax.plot(*lowess(positions, y, robust), **TREND)
    scatter(ax, positions, y)
    return positions


def _boxes(ax: Axes, codes: Floats, y: Floats) -> None:
    """Each level's quartiles and median. The points themselves stand in for whiskers."""
    by_level = pd.Series(y).groupby(codes)
    median = by_level.median()
    lower, upper = by_level.quantile(0.25), by_level.quantile(0.75)
    left, right = median.index - 0.3, median.index + 0.3
    thin = varied(TREND, linewidth=0.9)
    ax.hlines(median, left, right, **TREND)
    ax.hlines(np.append(lower, upper), np.tile(left, 2), np.tile(right, 2), **thin)
    ax.vlines(np.append(left, right), np.tile(lower, 2), np.tile(upper, 2), **thin)


def lowess(x: Floats, y: Floats, robust: bool = True) -> tuple[Floats, Floats]:
    """Points along the smooth, with R's defaults. There are none if x cannot support one."""
    rows = complete(x, y)
    rows = rows[np.argsort(x[rows])]
    x, y = x[rows], y[rows]
    if len(x) < 4 or x[-1] - x[0] <= _ROUNDING * np.abs(x).max():
        return np.empty(0), np.empty(0)

    unit = (x - x[len(x) // 2]) / (x[-1] - x[0])  # centred, so that sums of squares keep digits
    starts, knots = _cuts(unit, _BINS), _cuts(unit, _KNOTS)
    middles = (starts + np.append(starts[1:], len(x))) // 2
    kernel = _tricube(unit[middles], unit[knots], _radii(unit, unit[knots]))

    smooth = _local_lines(unit, y, np.ones(len(x)), starts, kernel, unit[knots])
    for _ in range(_ROBUST_PASSES if robust else 0):
        deviations = np.abs(y - np.interp(unit, unit[knots], smooth))
        limit = 6 * np.median(deviations)
        if limit <= _ROUNDING * deviations.max():
            break
        weights = (1 - np.minimum(deviations / limit, 1) ** 2) ** 2
        refitted = _local_lines(unit, y, weights, starts, kernel, unit[knots])
        smooth = np.where(np.isnan(refitted), smooth, refitted)
    return x[knots], smooth


def _cuts(x: Floats, count: int) -> Integers:
    """Where runs of sorted x begin: spaced by rank and by value, and never splitting ties."""
    by_rank = x[np.linspace(0, len(x) - 1, count).astype(int)]
    values = np.concatenate([by_rank, np.linspace(x[0], x[-1], count)])
    cuts = np.union1d(np.searchsorted(x, values), np.searchsorted(x, by_rank, side="right"))
    return cuts[cuts < len(x)]


def _radii(x: Floats, centres: Floats) -> Floats:
    """How far around each centre one must go to take in the span's share of the rows."""
    size = int(_SPAN * len(x))
    lefts, rights = x[: len(x) - size + 1], x[size - 1 :]
    # The nearest rows are the window whose midpoint comes just before or just after the centre.
    after = np.searchsorted((lefts + rights) / 2, centres)
    windows = np.clip([after - 1, after], 0, len(lefts) - 1)
    return np.maximum(centres - lefts[windows], rights[windows] - centres).min(axis=0)


def _tricube(x: Floats, centres: Floats, radii: Floats) -> Floats:
    distances = np.abs(x - centres[:, None]) / np.maximum(radii, _ROUNDING)[:, None]
    return (1 - np.minimum(distances, 1) ** 3) ** 3


def _local_lines(
    x: Floats, y: Floats, weights: Floats, starts: Integers, kernel: Floats, centres: Floats
) -> Floats:
    """The height of each centre's weighted line; NaN where nothing near has any weight."""
    weighted_x = weights * x
    terms = (weights, weighted_x, weights * y, weighted_x * x, weighted_x * y)
    total, *sums = (kernel @ np.add.reduceat(term, starts) for term in terms)
    mean_x, mean_y, mean_xx, mean_xy = np.array(sums) / np.where(total > 0, total, np.nan)
    variance = mean_xx - mean_x**2
    tied = variance <= _ROUNDING * (mean_xx + _ROUNDING)
    slope = (mean_xy - mean_x * mean_y) / np.where(tied, np.inf, variance)
    return mean_y + slope * (centres - mean_x)
