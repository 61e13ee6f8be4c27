"""What the plot of a table of means, contrasts or slopes shows."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from linreg.errors import LinregError, true_or_false
from linreg.expressions.values import positions_in
from linreg.inference.means.estimated import KeyedEstimates
from linreg.inference.means.grid import ReferenceGrid
from linreg.inference.means.marginal_means import MarginalMeans
from linreg.inference.means.scales import transform_scale
from linreg.plots.drawing.figures import figure
from linreg.plots.drawing.intervals import Intervals, interval_panels
from linreg.plots.drawing.means import mean_panels
from linreg.plots.pictures.request import PlotRequest


def plot_table(estimated: KeyedEstimates, table: pd.DataFrame, ax: Axes | None) -> Figure:
    return figure(interval_panels(replace(_shown(estimated), table=table)), ax)


def plot_means(
    means: MarginalMeans,
    estimated: KeyedEstimates,
    table: pd.DataFrame,
    letters: str | None,
    points: bool | None,
    ax: Axes | None,
) -> Figure:
    """`table` has a row for each of the `means`, as the user left it."""
    shown, rows = replace(_shown(estimated), table=table.reset_index(drop=True)), None
    if absent := {*shown.keys, *shown.by, "estimate", "lower", "upper"} - {*table}:
        raise LinregError(f"The plot needs the column {min(absent)!r}. Keep it in the table.")
    if points is not None and true_or_false("points", points):
        rows = _raw_points(means)
    elif points is None and letters:
        with suppress(LinregError):
            rows = _raw_points(means)
        # Noughts and ones show nothing, and nor do rows that are not in the table's own units.
        is_as_given = np.allclose(
            table["estimate"], means.as_asked(means.linear()).estimate, 0.05, equal_nan=True
        )
        if rows is not None and (rows["y"].nunique() <= 2 or not is_as_given):
            rows = None
    if rows is None and not letters:
        return figure(interval_panels(shown), ax)
    return figure(mean_panels(shown, letters, rows), ax)


def _raw_points(means: MarginalMeans) -> pd.DataFrame:
    """The fitted rows that belong to a mean: its position, and their response on its scale."""
    if means.origin is None:
        raise LinregError("Points go with means, and not with contrasts, slopes or classes.")
    if (grid := means.origin.grid) is None:
        raise LinregError("A pickled table has no rows to draw. Ask the fit for it again.")
    request = PlotRequest(grid.fit, [], [], means.level)
    own, y = np.zeros(len(request.matrix.frame), dtype=int), _responses(request, means.type)
    sizes = {key: len(grid.predictors[key]) for key in means.cells.positions}
    is_shown = np.ones(len(y), dtype=bool)
    for key in grid.used:  # `at` may leave out some levels of a factor that is averaged over
        if key in sizes or (grid.predictors[key].chosen and grid.is_factor(key)):
            is_shown &= _positions(request, grid, key) >= 0
    for key, size in sizes.items():
        own = own * size + _positions(request, grid, key)
    own = pd.Index(means.cells.numbered(sizes)).get_indexer(own)
    return pd.DataFrame({"mean": own, "y": y})[is_shown & (own >= 0)]


def _responses(request: PlotRequest, type: str) -> np.ndarray:
    fit, frame = request.fit, request.matrix.frame
    if frame.y.ndim > 1 or frame.offset is not None:
        raise LinregError(
            "With an offset or censoring, the responses cannot be compared with their means. "
            "Leave out points=."
        )
    if type != "response" and fit.family.link.name != "identity":
        raise LinregError("Points lie on the response's scale. Ask emmeans for type='response'.")
    scale = transform_scale(fit) if type == "response" else None
    return np.asarray(frame.y if scale is None else scale.inverse(frame.y))


def _positions(request: PlotRequest, grid: ReferenceGrid, key: str) -> np.ndarray:
    """Each row's place among the values that the grid gives to a predictor, or -1."""
    predictor, factors = grid.predictors[key], grid.fit.design.factors
    if not predictor.has_levels:
        raise LinregError(f"Points go with the means of factors, and {predictor.name} is none.")
    if key in factors:
        codes, levels = request.matrix.frame.values[key], factors[key].levels
    else:
        codes, levels = pd.factorize(request.column(key))
    return np.asarray(positions_in(predictor.values, list(levels))[codes])


def plot_terms(terms: dict[str, KeyedEstimates], ax: Axes | None) -> Figure:
    shown = [replace(_shown(estimated), title=term) for term, estimated in terms.items()]
    return figure([panel for each in shown for panel in interval_panels(each)], ax)


def _shown(estimated: KeyedEstimates) -> Intervals:
    table, count = estimated.frame(), estimated.keys.shape[1]
    split = count - len(estimated.by)
    return Intervals(
        table,
        keys=table.columns[:split].tolist(),
        by=table.columns[split:count].tolist(),
        quantity=estimated.quantity,
        level=estimated.level,
        null=estimated.null,
        adjusted=bool(estimated.adjustment),
    )
