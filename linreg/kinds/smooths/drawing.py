"""`plot("terms")` of an additive model: each term with its band, a rug and partial residuals."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.inference.effects.terms import centred
from linreg.kinds.smooths.fit import AdditiveFit
from linreg.plots.drawing.figures import Panel
from linreg.plots.drawing.points import scatter
from linreg.plots.drawing.scales import is_factor, numbers
from linreg.plots.drawing.style import ACCENT, DARK, note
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
                band.set(zorder=2.5, alpha=0.35, facecolor=ACCENT)
            ax.lines[-1].set_color(ACCENT)
            scatter(ax, self.x, self.partial_residuals)
            note(ax, "points are partial residuals")
        place = (self.x - self.x.min()) / (np.ptp(self.x) or 1)
        marks = self.x[np.unique(np.round(place * MAX_RUG_MARKS), return_index=True)[1]]
        ax.vlines(marks, 0, 0.025, color=DARK, linewidth=0.5, transform=ax.get_xaxis_transform())


def working_residuals(request: PlotRequest, wanted: bool | None) -> Floats | None:
    """Scaled to one variance, as in mgcv. Unasked, a response of two values shows none."""
    fit: AdditiveFit = request.fit
    if fit.data.held is None:  # it was loaded with no rows
        return None
    if wanted is None:
        wanted = not (fit.family.is_binomial and np.isin(request.matrix.frame.y, (0, 1)).all())
    values = fit.row_values()(request.matrix)
    mean_root = np.sqrt(1.0 if values.weights is None else values.weights).mean()
    return values.weighted_residuals / mean_root if wanted else None


def terms(request: PlotRequest, residuals: bool | None = None) -> list[Panel]:
    errors, labels = working_residuals(request, residuals), request.fit.design.labels
    chosen = is_chosen(request, [names_of(request, term) for term in range(len(labels))])
    return [
        panel
        for term in np.flatnonzero(chosen).tolist()
        for panel in panels_of(request, term, errors)
    ]


def names_of(request: PlotRequest, term: int) -> set[str]:
    """A term goes by its label, or by any column in it."""
    design = request.fit.design
    columns = (name for part in design.plain_terms[term] for name in request.columns_in[part])
    return {design.labels[term], *columns}


def is_chosen(request: PlotRequest, names: list[set[str]]) -> list[bool]:
    known = sorted(set().union(*names))
    wanted = request.chosen("term", known, known)
    return [not own.isdisjoint(wanted) for own in names]


def panels_of(request: PlotRequest, term: int, errors: Floats | None) -> list[Panel]:
    """The usual ones, with the rows under them if they show one number."""
    fit, design = request.fit, request.fit.design
    panels = effects.terms(replace(request, terms=[design.labels[term]]))
    names = {name for part in design.plain_terms[term] for name in request.columns_in[part]}
    if (
        fit.data.held is None
        or len(names) != 1
        or is_factor(x := request.column_as_modelled(*names))
    ):
        return panels
    columns = ModelMatrix(replace(design.only([term]), intercept=True), request.matrix.frame)
    rows = rows_of(x, columns.times(centred(fit, term).coefficients), errors)
    return list(map(rows.under, panels))


def rows_of(x: pd.Series, values: Floats, errors: Floats | None) -> TermRows:
    return TermRows(numbers(x), None if errors is None else values + errors)
