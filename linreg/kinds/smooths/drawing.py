"""`plot("terms")` of an additive model: each term with its band, a rug and partial residuals."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.inference.effects.terms import centred
from linreg.kinds.smooths.working import WorkingValues
from linreg.plots.drawing.figures import Panel
from linreg.plots.drawing.points import scatter
from linreg.plots.drawing.scales import is_factor, numbers
from linreg.plots.drawing.style import DARK, note
from linreg.plots.pictures import effects
from linreg.plots.pictures.request import PlotRequest

MAX_RUG_MARKS = 1000


@dataclass(frozen=True, eq=False)
class TermRows:
    x: Floats
    partial_residuals: Floats | None

    def under(self, panel: Panel) -> Panel:
        return partial(self._draw, panel)

    def _draw(self, panel: Panel, ax: Axes) -> None:
        panel(ax)
        if self.partial_residuals is not None:
            for band in ax.collections:
                band.set(zorder=2.5, alpha=0.3)
            scatter(ax, self.x, self.partial_residuals)
            note(ax, "points are partial residuals")
        place = (self.x - self.x.min()) / (np.ptp(self.x) or 1)
        marks = self.x[np.unique(np.round(place * MAX_RUG_MARKS), return_index=True)[1]]
        ax.vlines(marks, 0, 0.025, color=DARK, linewidth=0.5, transform=ax.get_xaxis_transform())


def working_residuals(request: PlotRequest, wanted: bool | None) -> Floats | None:
    """Scaled to one variance, as in mgcv. Unasked, a response of two values shows none."""
    fit, frame = request.fit, request.matrix.frame
    if wanted is None:
        wanted = not (fit.family.is_binomial and np.isin(frame.y, (0, 1)).all())
    if not wanted:
        return None
    values = WorkingValues(fit.point_estimates)(request.matrix)
    return (
        values.weighted_residuals
        / np.sqrt(1.0 if values.weights is None else values.weights).mean()
    )


def terms(request: PlotRequest, residuals: bool | None = None) -> list[Panel]:
    """The usual panels, with the rows under those that show one number. A file has no rows."""
    fit, design, panels = request.fit, request.fit.design, []
    has_rows = fit.data.held is not None
    errors = working_residuals(request, residuals) if has_rows else None
    for term, label in enumerate(design.labels):
        names = {name for part in design.plain_terms[term] for name in request.columns_in[part]}
        if request.terms and {label, *names}.isdisjoint(request.terms):
            continue
        own = effects.terms(replace(request, terms=[label]))
        if has_rows and len(names) == 1 and not is_factor(x := request.column_as_modelled(*names)):
            columns = ModelMatrix(
                replace(design.only([term]), intercept=True), request.matrix.frame
            )
            values = columns.times(centred(fit, term).coefficients)
            own = [rows_of(x, values, errors).under(panel) for panel in own]
        panels += own
    return panels or effects.terms(request)  # which says what is wrong with the names


def rows_of(x: pd.Series, values: Floats, errors: Floats | None) -> TermRows:
    return TermRows(numbers(x), None if errors is None else values + errors)
