"""Panels that show one term's part in a fit, with the other terms held fixed."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from linreg.plots.drawing.extremes import label_extremes
from linreg.plots.drawing.points import complete, scatter
from linreg.plots.drawing.scales import is_factor, numbers
from linreg.plots.drawing.style import LIMIT, TREND, frame, halo, note, varied
from linreg.plots.drawing.trends import scatter_with_trend

_LINE_POINTS = 400


def added_variable(ax: Axes, column: pd.Series, response: pd.Series, slope: float) -> None:
    """What the other columns leave of the response, against what they leave of one column.

    Both Series are named, and `slope` is the column's coefficient. As in car, the labels go to
    the two largest residuals and the two largest partial leverages.
    """
    frame(ax, "Added variable", f"{column.name} | others", f"{response.name} | others")
    x, y = numbers(column), numbers(response)
    scatter(ax, x, y)
    rows = complete(x, y)
    if len(rows) and np.isfinite(slope):
        ends = np.array([x[rows].min(), x[rows].max()])
        ax.plot(ends, slope * ends, **TREND)
        label_extremes(ax, x, y, response.index, np.abs(y - slope * x), np.abs(x), count=2)


def component_plus_residual(
    ax: Axes,
    predictor: pd.Series,
    component: ArrayLike,
    residuals: pd.Series,
    *,
    ylabel: str = "Component + residual",
    robust: bool = True,
) -> None:
    """Partial residuals against a named predictor; `component` is its term's share of the fit.

    The term has the right form when the smoother follows the dashed component.
    """
    frame(ax, "Component + residual", predictor.name, ylabel)
    part, errors = numbers(component), numbers(residuals)
    x = scatter_with_trend(ax, predictor, part + errors, robust)
    if not is_factor(predictor):
        rows = complete(x, part)
        rows = rows[np.argsort(x[rows])]
        if len(rows) > _LINE_POINTS:
            targets = np.linspace(x[rows[0]], x[rows[-1]], _LINE_POINTS)
            rows = rows[np.searchsorted(x[rows], targets)]
        ax.plot(
            x[rows],
            part[rows],
            **varied(LIMIT, color="black", linewidth=1.2),
            path_effects=halo(1.2),
        )
        note(ax, "dashed: the fitted term")
    label_extremes(ax, x, part + errors, residuals.index, np.abs(errors))
