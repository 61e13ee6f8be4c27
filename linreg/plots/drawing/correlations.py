"""The predictors' correlation matrix."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes

from linreg.errors import LinregError
from linreg.plots.drawing.figures import make_room
from linreg.plots.drawing.scales import name_ticks
from linreg.plots.drawing.style import frame


def correlation_matrix(ax: Axes, correlations: pd.DataFrame) -> None:
    """A shaded cell for each pair, with its number where that fits. NaN is grey."""
    count = len(correlations)
    if not count:
        raise LinregError("There are no predictors to correlate. Add a term to the formula.")
    frame(ax, "Correlation of the predictors")
    side = float(np.interp(count, [5, 15, 50, 100], [4.4, 7, 9, 12.5]))
    inches = min(make_room(ax, side + 1, side))
    values = np.ma.masked_invalid(correlations.to_numpy(dtype=float))
    colors = colormaps["RdBu_r"].with_extremes(bad="#BBBBBB")
    image = ax.imshow(values, cmap=colors, vmin=-1, vmax=1, aspect="auto", interpolation="nearest")
    ticks = [-1, -0.5, 0, 0.5, 1]
    bar = ax.figure.colorbar(
        image, ax=ax, ticks=ticks, shrink=0.6, aspect=25, fraction=0.04, pad=0.02
    )
    bar.ax.tick_params(labelsize=9, length=0)
    bar.ax.spines[:].set_visible(False)
    ax.spines[:].set_visible(False)
    ax.grid(False)
    ax.tick_params(length=0)
    name_ticks(ax.xaxis, correlations.columns)
    name_ticks(ax.yaxis, correlations.index)

    size = min(72 * inches / count / 3.4, 10)
    if size < 6:
        return
    for row, column in np.argwhere(~np.ma.getmaskarray(values)):
        value = values[row, column]
        color = "white" if abs(value) > 0.6 else "black"
        text = f"{value:z.2f}"
        ax.text(column, row, text, ha="center", va="center", size=size, c=color, in_layout=False)
