"""`plot("terms")` for mgcv's smooths, which has a panel for each level of a `by`."""

from dataclasses import replace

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
from linreg.plots.pictures.request import PlotRequest, named
from linreg.sources.times import Times


def terms(request: PlotRequest, residuals: bool | None) -> list[Panel]:
    """A smooth goes by its label, its call or a column in it."""
    fit: GamFit = request.fit
    labels = fit.design.labels[: fit.n_parametric_terms]
    names = [
        {label, smooth.call.text, f"s({smooth.x.text})", *request.columns_in[smooth.call.text]}
        for label, smooth in zip(fit.labels, fit.smooths, strict=True)
    ]
    for label, term in zip(labels, fit.design.plain_terms, strict=False):
        names.append({label, *(name for part in term for name in request.columns_in[part])})
    known = sorted(set().union(*names))
    wanted = {named(term, "term", known) for term in request.terms} or {*known}
    chosen = [not wanted.isdisjoint(each) for each in names]
    errors = None if fit.data.held is None else drawing.working_residuals(request, residuals)
    panels = [_panel(request, j, errors) for j in range(len(fit.smooths)) if chosen[j]]
    others = [label for label, on in zip(labels, chosen[len(fit.smooths) :], strict=True) if on]
    if others or not panels:
        panels += drawing.terms(replace(request, terms=others), residuals)
    return panels


def _panel(request: PlotRequest, j: int, errors: Floats | None) -> Panel:
    fit: GamFit = request.fit
    smooth, curves = fit.smooths[j], fit.smooths[j].basis.splines
    estimates, rows = fit.estimates.mapped(lambda b: b[smooth.columns]), None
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
