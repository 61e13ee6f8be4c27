"""The data under the fitted curve: one predictor moves, and the others stay at typical values."""

from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from linreg.errors import LinregError, held_warnings, listed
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


class Sketch(NamedTuple):
    """A panel before its curves are predicted."""

    x: pd.Series
    groups: pd.Series | None
    lines: list[tuple[object, pd.DataFrame]]  # each one's label, and its rows with x first
    held: list[str]


def fitted_curves(request: PlotRequest) -> list[Panel]:
    request.fit.data.in_memory("This plot")  # refuse chunks before a pass is made over them
    names, typical, column = request.predictors, request.typical, request.column_as_modelled
    by = [named(name, "predictor", names) for name in request.by]
    numbers_first = sorted(names, key=lambda name: (name in by, typical[name].is_factor))
    factors = [name for name in names if typical[name].is_factor]
    few_levels = [name for name in factors if len(typical[name].values) <= MAX_DEFAULT_LINES]
    sketches = []
    for name in request.chosen("predictor", names, numbers_first[:1]):
        others = [n for n in by or few_levels if n != name]
        sketches.append(_sketch(request, column(name), list(map(column, others[: len(by) or 1]))))
    curves = iter(_curves(request, [line for sketch in sketches for line in sketch.lines]))
    return [partial(_panel, request, each, [*islice(curves, len(each.lines))]) for each in sketches]


def _sketch(request: PlotRequest, x: pd.Series, by: list[pd.Series]) -> Sketch:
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
    lines = []
    for levels, own in cells:
        label = shortened(levels, 999) if len(by) > 1 else next(iter(levels), None)
        points = {str(x.name): points_along(x if any(is_fine) else own)}
        lines.append((label, pd.DataFrame(points | at | dict(zip(names, levels, strict=True)))))
    if len(by) > 1:
        labels = pd.Categorical.from_codes(cells.ngroup(), [label for label, _ in lines])
        groups = pd.Series(labels, name=", ".join(names))
    elif by:
        (groups,) = by
    return Sketch(x, groups, lines, held)


def _panel(request: PlotRequest, sketch: Sketch, curves: list[drawing.Curve], ax: Axes) -> None:
    y = pd.Series(request.matrix.frame.y, name=str(request.fit.spec.formula.response))
    draw = drawing.fitted_means if is_factor(sketch.x) else drawing.fitted_curves
    draw(ax, sketch.x, y, curves, sketch.groups, level=request.level)
    if sketch.held:
        note(ax, f"at typical {listed(sketch.held, 3)}")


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


def _curves(request: PlotRequest, lines: list[tuple[object, pd.DataFrame]]) -> list[drawing.Curve]:
    """All are predicted at once, so that a warning comes once."""
    fit, new = request.fit, pd.concat([rows for _, rows in lines], ignore_index=True)
    ends = np.cumsum([len(rows) for _, rows in lines])[:-1]

    def bands(interval: str) -> list[Any]:
        """NaN where a term is not defined, which leaves a gap in the curve."""
        found = predictions(fit, new, interval=interval, level=request.level, scale="response")
        return np.split(found[["fit", "lwr", "upr"]].to_numpy().T, ends, axis=1)

    means, wider = bands("confidence"), [None] * len(lines)
    # How far a new response may fall depends on its weight, and in a glm on its family.
    is_wanted = request.interval == "prediction" and "weights" not in fit.spec.options
    if fit.has_prediction_intervals and is_wanted:
        with held_warnings():  # they have just been given for the same rows
            wider = [band[1:] for band in bands("prediction")]
    return [
        drawing.Curve(rows.iloc[:, 0], mean[0], mean[1:], band, label)
        for (label, rows), mean, band in zip(lines, means, wider, strict=True)
    ]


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
