"""What the plot of a table of means, contrasts or slopes shows."""

from dataclasses import replace
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from linreg.errors import LinregError
from linreg.formula.syntax import Name
from linreg.inference.means.estimated import COLUMNS, KeyedEstimates
from linreg.inference.means.marginal_means import MarginalMeans
from linreg.plots.drawing.figures import figure
from linreg.plots.drawing.intervals import Intervals, interval_panels
from linreg.plots.pictures.request import PlotRequest

MAX_POINTS = 20_000


def plot_table(
    estimated: KeyedEstimates,
    table: pd.DataFrame,
    letters: str | None,
    points: pd.DataFrame | None,
    ax: Axes | None,
) -> Figure:
    shown = replace(_shown(estimated), table=table, letters=letters, points=points)
    return figure(interval_panels(shown), ax)


def raw_points(fit: Any, means: MarginalMeans) -> pd.DataFrame:
    """Each fitted row's keys, and its response on the scale of the means."""
    if fit is None:
        raise LinregError("A copy of this table has no rows to draw. Ask the fit for it again.")
    request, is_linear = PlotRequest(fit, [], [], means.level), fit.family.link.name == "identity"
    y, keys = request.matrix.frame.y, list(means.keys)
    on_its_scale = is_linear or (
        means.type == "response" and isinstance(fit.spec.formula.response, Name)
    )
    are_levels = all(key in request.typical and request.typical[key].is_factor for key in keys)
    if (
        means.type == "slope"
        or y.ndim > 1
        or fit.predicts_classes
        or not (on_its_scale and are_levels)
    ):
        raise LinregError(
            "Points go with the means of factors, on the scale of the response. For a glm, ask "
            "emmeans for type='response'."
        )
    if len(y) > MAX_POINTS:
        raise LinregError(f"More than {MAX_POINTS:,} points would hide the means. Leave them out.")
    if is_linear and means.scale is not None and means.type == "response":
        y = means.scale.inverse(y)
    columns = {f"{key}_" if key in COLUMNS else key: request.column(key) for key in keys}
    return pd.DataFrame(columns | {"estimate": y})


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
