"""Show how values move with x: a smoother along numbers, boxes across a factor's levels."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from linreg.arrays import Floats
from linreg.plots.drawing.points import jitter, scatter
from linreg.plots.drawing.scales import factor, horizontal, is_factor, name_ticks
from linreg.plots.drawing.smoother import lowess
from linreg.plots.drawing.style import TREND, varied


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
