"""The data under the fitted curve: one predictor moves, and the others stay at typical values."""

import re
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from linreg.errors import LinregError, held_warnings, listed, warn
from linreg.inference.prediction import predictions
from linreg.plots.drawing import curves as drawing
from linreg.plots.drawing.figures import Panel
from linreg.plots.drawing.scales import is_factor, numbers
from linreg.plots.drawing.style import note, shortened
from linreg.plots.pictures.request import PlotRequest, named

GRID_POINTS = 200
MAX_DEFAULT_LINES, MAX_LINES = 10, 100
MAX_NUMBERS = 5  # a numeric by= with more values than this is drawn at its QUANTILES
QUANTILES = (0.1, 0.5, 0.9)


def fitted_curves(request: PlotRequest) -> list[Panel]:
    request.fit.data.in_memory("This plot")  # refuse chunks before a pass is made over them
    names, typical, column = request.predictors, request.typical, request.column_as_modelled
    by = [named(name, "predictor", names) for name in request.by]
    numbers_first = sorted(names, key=lambda name: (name in by, typical[name].is_factor))
    factors = [name for name in names if typical[name].is_factor]
    few_levels = [name for name in factors if len(typical[name].values) <= MAX_DEFAULT_LINES]
    panels = []
    with held_warnings() as messages:
        for name in request.chosen("predictor", names, numbers_first[:1]):
            others = [n for n in by or few_levels if n != name]
            panels.append(_panel(request, column(name), list(map(column, others[: len(by) or 1]))))
    _warn_once_of_each(messages)
    return panels


def _warn_once_of_each(messages: list[str]) -> None:
    """Each band of each curve is predicted apart, and would say the same but for its count."""
    first: dict[str, str] = {}
    for message in messages:
        first.setdefault(re.sub(r"[\d,]+", "", message), message)
    for message in first.values():
        warn(message)


def _panel(request: PlotRequest, x: pd.Series, by: list[pd.Series]) -> Panel:
    is_fine = [not is_factor(column) and column.nunique() > MAX_NUMBERS for column in by]
    by = [_nearest_quantile(c) if fine else c for c, fine in zip(by, is_fine, strict=True)]
    names, groups = [str(column.name) for column in by], None
    held = [name for name in request.typical if name not in (x.name, *names)]
    at = {name: _held_value(request, name) for name in held}
    cells: Any = x.groupby(by, observed=True) if by else [((), x)]
    if len(cells) > MAX_LINES:
        raise LinregError(
            f"by={listed(map(repr, names))} has {len(cells):,} values, and a plot holds at most "
            f"{MAX_LINES} lines. Name a factor."
        )
    curves = []
    for levels, own in cells:
        label = shortened(levels, 999) if len(by) > 1 else next(iter(levels), None)
        values = at | dict(zip(names, levels, strict=True))
        curves.append(_curve(request, x if any(is_fine) else own, values, label))
    if len(by) > 1:
        labels = pd.Categorical.from_codes(cells.ngroup(), [curve.group for curve in curves])
        groups = pd.Series(labels, name=", ".join(names))
    elif by:
        (groups,) = by
    y = pd.Series(request.matrix.frame.y, name=str(request.fit.spec.formula.response))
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
        marks = rounded_for_legend(marks)
    nearest = np.abs(numbers(column)[:, None] - numbers(marks)).argmin(axis=1)
    return pd.Series(marks.array[nearest], name=column.name)


def rounded_for_legend(marks: pd.Series) -> pd.Series:
    """With no more digits than a legend needs to tell them apart."""
    digits = 3 + int(np.log10(marks.abs().max() / marks.diff().min()).clip(0))
    return marks.map(lambda mark: float(f"{mark:.{digits}g}"))


def _held_value(request: PlotRequest, name: str) -> Any:
    """Not the mean: a value that occurs suits any term, even factor(round(x))."""
    tally, typical = request.fit.data.tally, request.typical[name]
    if typical.values and tally.weighted == tally.complete:  # it counts rows of zero weight too
        return typical.value
    column = request.column(name)
    return column.mode().iloc[0] if is_factor(column) else column.quantile(0.5, "lower")


def _curve(
    request: PlotRequest, x: pd.Series, at: dict[str, Any], group: object = None
) -> drawing.Curve:
    fit, points = request.fit, points_along(x)
    new = pd.DataFrame({str(x.name): points, **at})

    def band(interval: str) -> pd.DataFrame:
        """NaN where a term is not defined, which leaves a gap in the curve."""
        return predictions(fit, new, interval=interval, level=request.level, scale="response")

    means, prediction = band("confidence"), None
    # How far a new response may fall depends on its weight, and in a glm on its family.
    is_wanted = request.interval == "prediction" and "weights" not in fit.spec.options
    if fit.has_prediction_intervals and is_wanted:
        rows = band("prediction")
        prediction = rows["lwr"], rows["upr"]
    return drawing.Curve(points, means["fit"], (means["lwr"], means["upr"]), prediction, group)


def points_along(x: pd.Series) -> pd.Series:
    """Over the range that these rows cover."""
    if is_factor(x):
        return pd.Series(np.asarray(x.dropna().drop_duplicates().sort_values()))
    if isinstance(x.dtype, pd.PeriodDtype):
        return x.drop_duplicates().sort_values(ignore_index=True)
    if x.dtype.kind == "m":
        return pd.Series(pd.timedelta_range(x.min(), x.max(), GRID_POINTS))
    if x.dtype.kind == "M":
        return pd.Series(pd.date_range(x.min(), x.max(), GRID_POINTS))
    return pd.Series(np.linspace(float(x.min()), float(x.max()), GRID_POINTS))
