"""`plot("terms")` for mgcv's smooths, which has a panel for each level of a `by`."""

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.inference.combinations import combine
from linreg.kinds.smooths import drawing
from linreg.kinds.smooths.automatic.fit import GamFit
from linreg.kinds.smooths.automatic.smooths import Smooth
from linreg.plots.drawing.effects import Effect, effect_panels
from linreg.plots.drawing.figures import Panel
from linreg.plots.drawing.style import percent
from linreg.plots.pictures.curves import GRID_POINTS
from linreg.plots.pictures.request import PlotRequest
from linreg.sources.times import Times


def terms(request: PlotRequest, residuals: bool | None) -> list[Panel]:
    fit: GamFit = request.fit
    names = [
        {label, f"s({smooth.x})"} | drawing.names_of(request, fit.assign[smooth.columns.start])
        for label, smooth in zip(fit.labels, fit.smooths, strict=True)
    ]
    names += [drawing.names_of(request, term) for term in range(fit.n_parametric_terms)]
    errors, count = drawing.working_residuals(request, residuals), len(fit.smooths)
    panels = []
    for j in np.flatnonzero(drawing.is_chosen(request, names)).tolist():
        panels += (
            [_panel(request, j, errors)]
            if j < count
            else drawing.panels_of(request, j - count, errors)
        )
    return panels


def _panel(request: PlotRequest, j: int, errors: Floats | None) -> Panel:
    fit: GamFit = request.fit
    smooth, curves = fit.smooths[j], fit.smooths[j].basis.splines
    estimates, rows = fit.estimates.mapped(lambda b: b[smooth.columns]), None
    columns: Floats
    if curves is None:
        points, columns = pd.Series(smooth.basis.levels), np.eye(smooth.basis.width)
    else:
        ends = curves.knots[[0, -1]]
        if fit.data.held is not None:
            x, by = smooth.on_rows(fit.data)
            own = by != 0
            x, ends = x[own], ends if curves.is_cyclic else np.array([x[own].min(), x[own].max()])
            # A curve that is multiplied by a number is not on the scale of the residuals.
            shown = errors[own] if errors is not None and (by[own] == 1).all() else None
            rows = drawing.rows_of(
                _typed(fit, smooth, x), curves(x) @ estimates.coefficients, shown
            )
        grid = np.linspace(ends[0], ends[1], GRID_POINTS)
        points, columns = _typed(fit, smooth, grid), curves(grid)
    found = combine(estimates, columns)
    (panel,) = effect_panels(
        Effect(
            points.to_frame(smooth.x.text),
            np.c_[found.values, found.intervals(request.level)].T,
            is_curve=curves is not None,
            title=f"{fit.labels[j]}, edf {fit.tests[j, 0]:.2f}",
            quantity=f"Partial for s({smooth.x})",
            remarks=[f"{percent(request.level)} confidence"],
            zero=True,
        )
    )
    return panel if rows is None else rows.under(panel)


def _typed(fit: GamFit, smooth: Smooth, x: Floats) -> pd.Series:
    """Dates are smoothed as numbers, and shown as dates."""
    like = fit.data.learned.get((smooth.x.text, 0))
    return pd.Series(like.at(x).values if isinstance(like, Times) else x)
