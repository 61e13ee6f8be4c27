"""The data under the fitted curve: one predictor moves, and the others stay at typical values."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from linreg.errors import LinregError, listed
from linreg.inference.prediction import predictions
from linreg.plots import drawing
from linreg.plots.drawing import Curve, Panel
from linreg.plots.drawing.scales import is_factor, numbers
from linreg.plots.drawing.style import note
from linreg.plots.pictures.request import PlotRequest, named

GRID_POINTS = 200
MOST_LINES_UNASKED, MOST_LINES = 10, 100
MOST_NUMBERS, QUANTILES = 5, (0.1, 0.5, 0.9)  # a by of more values is shown at these


def fitted_curves(request: PlotRequest) -> list[Panel]:
    shown = {name: request.column_as_modelled(name) for name in request.predictors}
    by = None if request.by is None else named(request.by, "predictor", shown)
    numbers_first = sorted(shown, key=lambda name: (name == by, is_factor(shown[name])))
    few_levels = [n for n, c in shown.items() if is_factor(c) and c.nunique() <= MOST_LINES_UNASKED]
    panels = []
    for name in request.chosen("predictor", shown, numbers_first[:1]):
        groups = next((shown[n] for n in ([by] if by else few_levels) if n != name), None)
        panels.append(_panel(request, shown[name], groups))
    return panels


def _panel(request: PlotRequest, x: pd.Series, groups: pd.Series | None) -> Panel:
    at_quantiles = groups is not None and not is_factor(groups) and groups.nunique() > MOST_NUMBERS
    if groups is not None and at_quantiles:
        groups = _nearest_quantile(groups)
    if groups is not None and (count := groups.nunique()) > MOST_LINES:
        raise LinregError(
            f"by={groups.name!r} has {count:,} values, and a plot holds at most {MOST_LINES} "
            "lines. Name a factor."
        )
    moving = {x.name, None if groups is None else groups.name}
    held = {n: _typical(request.column(n)) for n in request.needed_to_predict if n not in moving}
    if groups is None:
        curves = [_curve(request, x, held)]
    else:
        curves = [
            _curve(request, x if at_quantiles else own, held | {str(groups.name): level}, level)
            for level, own in x.groupby(groups, observed=True)
        ]
    y = pd.Series(request.rows.matrix.frame.y, name=str(request.fit.spec.formula.response))
    draw = drawing.fitted_means if is_factor(x) else drawing.fitted_curves

    def panel(ax: Axes) -> None:
        draw(ax, x, y, curves, groups, level=request.level)
        if held:
            note(ax, f"at typical {listed(held, 3)}")

    return panel


def _nearest_quantile(column: pd.Series) -> pd.Series:
    """Each row takes the colour of the line that is nearest to it."""
    marks = column.quantile(QUANTILES, interpolation="nearest").drop_duplicates()
    if len(marks) == 1:  # nearly all rows have one value
        marks = column.quantile([0, 0.5, 1], interpolation="nearest").drop_duplicates()
    if marks.dtype.kind == "f":
        marks = _short(marks)
    nearest = np.abs(numbers(column)[:, None] - numbers(marks)).argmin(axis=1)
    return pd.Series(marks.array[nearest], name=column.name)


def _short(marks: pd.Series) -> pd.Series:
    """With no more digits than a legend needs to tell them apart."""
    digits = 3 + int(np.log10(marks.abs().max() / marks.diff().min()).clip(0))
    return marks.map(lambda mark: float(f"{mark:.{digits}g}"))


def _curve(
    request: PlotRequest, x: pd.Series, held: dict[str, object], group: object = None
) -> Curve:
    """Over the range that these rows cover."""
    if is_factor(x):
        grid = pd.Series(np.asarray(x.dropna().drop_duplicates().sort_values()))
    elif isinstance(x.dtype, pd.PeriodDtype):
        grid = x.drop_duplicates().sort_values(ignore_index=True)
    elif x.dtype.kind == "m":
        grid = pd.Series(pd.timedelta_range(x.min(), x.max(), GRID_POINTS))
    elif x.dtype.kind == "M":
        grid = pd.Series(pd.date_range(x.min(), x.max(), GRID_POINTS))
    else:
        grid = pd.Series(np.linspace(float(x.min()), float(x.max()), GRID_POINTS))
    fit, new = request.fit, pd.DataFrame({x.name: grid, **held})

    def band(interval: str) -> pd.DataFrame:
        return predictions(fit, new, interval=interval, level=request.level, scale="response")

    means = band("confidence")
    # How far a new response may fall depends on its weight, and in a glm on its family.
    has_band = fit.has_normal_errors and "weights" not in fit.spec.options
    rows = band("prediction") if has_band else None
    prediction = None if rows is None else (rows["lwr"], rows["upr"])
    return Curve(grid, means["fit"], (means["lwr"], means["upr"]), prediction, group)


def _typical(column: pd.Series) -> object:
    """The commonest level, or the median. It is a value that occurs, as factor(x) needs."""
    if is_factor(column):
        return column.mode().iloc[0]
    return column.quantile(0.5, interpolation="lower")
