"""The data under a smoothing spline or a loess fit."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.spatial import KDTree

from linreg.errors import LinregError, listed
from linreg.plots.drawing.curves import Curve, fitted_curves
from linreg.plots.drawing.figures import figure
from linreg.plots.drawing.points import scatter
from linreg.plots.drawing.scales import horizontal, numbers
from linreg.plots.drawing.style import ACCENT, halo, set_titles
from linreg.plots.pictures.curves import points_along
from linreg.plots.pictures.request import PlotRequest

MAX_GAP = 0.1  # of the axes; further than this from every row, no contour is drawn


def data_and_smooth(model: Any, level: float, ax: Axes | None) -> Figure:
    request = PlotRequest(model._fit, [], [], level)
    columns = list(map(request.column, request.predictors))
    y = pd.Series(request.matrix.frame.y, name=str(request.fit.spec.formula.response))
    if len(columns) > 2:
        raise LinregError(
            f"A plot has room for two columns, and this smooth uses {listed(request.predictors)}. "
            "Compute the predictor as a column of the data first."
        )
    if len(columns) == 2:
        return figure([partial(_contours, model, columns[0], columns[1], y.name)], ax)
    grid = points_along(columns[0]).rename(columns[0].name).to_frame()
    if request.fit.function == "loess":
        found = model.predict(grid, interval="confidence", level=level)
        curve = Curve(grid.iloc[:, 0], found["fit"], (found["lwr"], found["upr"]))
    else:
        curve = Curve(grid.iloc[:, 0], model.predict(grid))
    return figure([partial(fitted_curves, x=columns[0], y=y, curves=[curve], level=level)], ax)


def _contours(model: Any, x: pd.Series, z: pd.Series, response: object, ax: Axes) -> None:
    across, up = (points_along(column).iloc[np.r_[:200:5, -1]] for column in (x, z))
    grid = pd.merge(up.rename(z.name), across.rename(x.name), how="cross")
    rows, places = (
        np.c_[numbers(a) / np.ptp(numbers(x)), numbers(b) / np.ptp(numbers(z))]
        for a, b in ((x, z), (grid[x.name], grid[z.name]))
    )
    is_near = KDTree(rows).query(places)[0] < MAX_GAP
    heights = model.predict(grid).where(is_near).to_numpy().reshape(len(up), len(across))
    set_titles(ax, f"Fitted {response}", x.name, z.name)
    scatter(ax, horizontal(ax, x), numbers(z))
    lines = ax.contour(numbers(across), numbers(up), heights, 10, colors=ACCENT, linewidths=1.2)
    ax.use_sticky_edges = False  # or the rows on the border would be cut in half
    ax.autoscale()
    for label in ax.clabel(lines, fontsize="small"):
        label.set_path_effects(halo(1))
