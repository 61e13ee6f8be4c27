"""`plot("terms")` of an additive model: each term with its band, a rug and partial residuals."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.inference.combinations import combine
from linreg.inference.effects.terms import centred
from linreg.kinds.smooths.automatic.fit import GamFit
from linreg.kinds.smooths.automatic.smooths import Smooth
from linreg.kinds.smooths.fit import AdditiveFit
from linreg.plots.drawing.effects import Effect, effect_panels
from linreg.plots.drawing.figures import Panel
from linreg.plots.drawing.points import scatter
from linreg.plots.drawing.scales import is_factor, numbers
from linreg.plots.drawing.style import ACCENT, DARK, note, percent
from linreg.plots.pictures import effects
from linreg.plots.pictures.curves import GRID_POINTS
from linreg.plots.pictures.request import PlotRequest
from linreg.sources.columns import Times

MAX_RUG_MARKS = 1000


def terms(request: PlotRequest, residuals: bool | None = None) -> list[Panel]:
    """As in mgcv, chosen smooths come first, with a panel for each level of a `by`."""
    fit: AdditiveFit = request.fit
    errors, labels = _working_residuals(request, residuals), fit.design.labels
    # Each can be asked for by its label, or by any column in it.
    choices, plain = [], set(range(len(labels)))
    for j, smooth in enumerate(fit.smooths if isinstance(fit, GamFit) else ()):
        plain.discard(term := fit.assign[smooth.columns.start])
        names = {request.fit.labels[j], f"s({smooth.x})", labels[term], *_columns_in(request, term)}
        choices.append((names, partial(_smooth_panels, request, j)))
    for term in sorted(plain):
        names = {labels[term], *_columns_in(request, term)}
        choices.append((names, partial(_term_panels, request, term)))
    known = sorted({name for names, _ in choices for name in names})
    wanted = set(request.chosen("term", known, known))
    return [panel for names, panels in choices if names & wanted for panel in panels(errors)]


def _columns_in(request: PlotRequest, term: int) -> set[str]:
    parts = request.fit.design.plain_terms[term]
    return {name for part in parts for name in request.columns_in[part]}


def _working_residuals(request: PlotRequest, wanted: bool | None) -> Floats | None:
    """Scaled to one variance, as in mgcv. Those of small counts would dwarf the curves."""
    fit: AdditiveFit = request.fit
    if fit.data.held is None:  # it was loaded with no rows
        return None
    if wanted is None:
        wanted = not np.isin(request.matrix.frame.y, fit.family.bounds).any()
    values = fit.row_values()(request.matrix)
    mean_root = np.sqrt(1.0 if values.weights is None else values.weights).mean()
    return values.weighted_residuals / mean_root if wanted else None


def _term_panels(request: PlotRequest, term: int, errors: Floats | None) -> list[Panel]:
    """The usual ones, with the rows under them if they show one number."""
    fit, design, names = request.fit, request.fit.design, _columns_in(request, term)
    panels = effects.terms(replace(request, terms=[design.labels[term]]))
    if fit.data.held is None or len(names) != 1:
        return panels
    if is_factor(x := request.column_as_modelled(*names)):
        return panels
    columns = ModelMatrix(replace(design.only([term]), intercept=True), request.matrix.frame)
    values = columns.times(centred(fit, term).coefficients)
    return [partial(_with_rows, panel, numbers(x), values, errors) for panel in panels]


def _smooth_panels(request: PlotRequest, j: int, errors: Floats | None) -> list[Panel]:
    fit: GamFit = request.fit
    smooth, curves = fit.smooths[j], fit.smooths[j].basis.splines
    estimates = fit.estimates.mapped(lambda b: b[smooth.columns])

    def panels(points: pd.Series, columns: Floats) -> list[Panel]:
        found = combine(estimates, columns)
        effect = Effect(
            points.to_frame(smooth.x.text),
            np.c_[found.values, found.intervals(request.level)].T,
            is_curve=curves is not None,
            title=f"{fit.labels[j]}, edf {fit.tests[j, 0]:.2f}",
            quantity=f"Partial for s({smooth.x})",
            remarks=[f"{percent(request.level)} confidence"],
            zero=True,
        )
        return effect_panels(effect)

    if curves is None:
        return panels(pd.Series(smooth.basis.levels), np.eye(smooth.basis.width))
    grid = np.linspace(curves.knots[0], curves.knots[-1], GRID_POINTS)
    if fit.data.held is None:
        return panels(_typed(fit, smooth, grid), curves(grid))
    x, by = smooth.on_rows(fit.data)
    x, own = x[by != 0], by != 0
    if not curves.is_cyclic:
        grid = np.linspace(x.min(), x.max(), GRID_POINTS)
    (panel,) = panels(_typed(fit, smooth, grid), curves(grid))
    # A curve that is multiplied by a number is not on the scale of the residuals.
    errors = errors[own] if errors is not None and (by[own] == 1).all() else None
    values = curves(x) @ estimates.coefficients
    return [partial(_with_rows, panel, numbers(_typed(fit, smooth, x)), values, errors)]


def _typed(fit: GamFit, smooth: Smooth, x: Floats) -> pd.Series:
    """Dates are smoothed as numbers, and shown as dates."""
    like = fit.data.learned.get((smooth.x.text, 0))
    return pd.Series(like.at(x).values if isinstance(like, Times) else x)


def _with_rows(panel: Panel, x: Floats, values: Floats, errors: Floats | None, ax: Axes) -> None:
    """The term's `values` plus the `errors` are the partial residuals."""
    panel(ax)
    if errors is not None:
        for band in ax.collections:
            band.set(zorder=2.5, alpha=0.35, facecolor=ACCENT)
        ax.lines[-1].set_color(ACCENT)
        scatter(ax, x, values + errors)
        note(ax, "points are partial residuals")
    place = (x - x.min()) / (np.ptp(x) or 1)
    marks = x[np.unique(np.round(place * MAX_RUG_MARKS), return_index=True)[1]]
    ax.vlines(marks, 0, 0.025, color=DARK, linewidth=0.5, transform=ax.get_xaxis_transform())
