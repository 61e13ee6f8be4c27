"""The plots of residuals and influence, for the whole fit and for each predictor.

As in R, a glm shows its Pearson residuals, except in the Q-Q plot. A model that has no
leverages standardizes its residuals by their root mean square.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, norms
from linreg.fitting.fit import Fit
from linreg.fitting.generalized.families import prior_weights
from linreg.fitting.residuals import deviance_residuals
from linreg.formula.syntax import Name
from linreg.labels import ResidualStyle, told_apart
from linreg.plots.drawing import residuals as drawing
from linreg.plots.drawing.figures import Panel
from linreg.plots.pictures.request import PlotRequest

MAX_BOXES = 16
DRAWS, MAX_ROWS_TO_SIMULATE = 200, 20_000


def against_fitted(request: PlotRequest) -> list[Panel]:
    return [_panel(request, drawing.residuals_against_fitted, _fitted(request), _raw(request))]


def against_order(request: PlotRequest) -> list[Panel]:
    return [_panel(request, drawing.residuals_against_order, _raw(request))]


def autocorrelation(request: PlotRequest) -> list[Panel]:
    return [partial(drawing.autocorrelation, residuals=_raw(request), level=request.level)]


def normal_qq(request: PlotRequest) -> list[Panel]:
    fit, level = request.fit, request.level
    if isinstance(fit, Fit):
        fit.require_residual_df("A Q-Q plot")
        residuals = request.labelled(request.rows.rstandard)
    else:
        frame, eta = request.matrix.frame, fit.family.link.of_mean(_fitted(request))
        residuals = _over_root_mean_square(
            request.labelled(deviance_residuals(fit.family, frame, eta))
        )
    # The residuals of counts are far from normal, even under the true model.
    envelope = _simulated_envelope(request) if fit.family.reaches_bounds else "normal"
    return [_panel(request, partial(drawing.normal_qq, envelope=envelope, level=level), residuals)]


def _simulated_envelope(request: PlotRequest) -> Floats | None:
    """Of the sorted deviance residuals of counts drawn from the fit (Atkinson 1981, unrefitted)."""
    fit, family = request.fit, request.fit.family
    if not isinstance(fit, Fit) or family.name not in ("binomial", "poisson"):
        return None
    kept = np.isfinite(request.rows.rstandard)
    frame, eta = request.matrix.frame[kept], request.rows.values.predictor[kept]
    means, sizes = family.link.inverse(eta), np.broadcast_to(prior_weights(frame), len(eta))
    if not 1 < len(eta) <= MAX_ROWS_TO_SIMULATE or (family.is_binomial and (sizes % 1).any()):
        return None
    random = np.random.default_rng(0)

    def drawn() -> Floats:
        counts = (
            random.binomial(sizes.astype(int), means.clip(0, 1))
            if family.is_binomial
            else random.poisson((sizes * means).clip(0, 1e18))
        )
        return np.sort(deviance_residuals(family, replace(frame, y=counts / sizes), eta))

    tail = (1 - request.level) / 2
    return np.quantile([drawn() for _ in range(DRAWS)], [tail, 1 - tail], axis=0)


def scale_location(request: PlotRequest) -> list[Panel]:
    return [_panel(request, drawing.scale_location, _fitted(request), _standardized(request))]


def against_leverage(request: PlotRequest) -> list[Panel]:
    standardized, leverage, rank = _standardized(request), request.rows.hatvalues, request.fit.rank
    if request.fit.design.factors and np.ptp(leverage) <= 1e-10 * leverage.mean():  # as in R
        return [_panel(request, drawing.residuals_by_level, _cells(request), standardized)]
    return [_panel(request, drawing.residuals_against_leverage, leverage, standardized, rank)]


def _cells(request: PlotRequest) -> pd.Series:
    """Each row's levels of the first factor, and of as many more as leave a few full boxes."""
    factors, values = request.fit.design.factors, request.matrix.frame.values
    most, labels = min(MAX_BOXES, len(request.matrix.frame) // 3), list(factors)[:1]
    for label in list(factors)[1:]:
        if prod(len(factors[each].levels) for each in (*labels, label)) <= most:
            labels.append(label)
    cells, codes = np.unique([values[label] for label in labels], axis=1, return_inverse=True)
    parts = (
        np.take(factors[k].names(full=True), own) for k, own in zip(labels, cells, strict=True)
    )
    names = told_apart(list(map(", ".join, zip(*parts, strict=True))))
    return pd.Series(pd.Categorical.from_codes(codes.ravel(), names), name=", ".join(labels))


def cooks_distance(request: PlotRequest) -> list[Panel]:
    request.fit.require_residual_df("Cook's distance")
    return [
        partial(drawing.cooks_distance, distances=request.labelled(request.rows.cooks_distance))
    ]


def studentized(request: PlotRequest) -> list[Panel]:
    values, fitted = _studentized(request), request.rows.values.predictor
    return [_panel(request, drawing.studentized_residuals, fitted, values)]


def influence(request: PlotRequest) -> list[Panel]:
    values, rows = _studentized(request), request.rows
    return [lambda ax: drawing.influence_bubbles(ax, rows.hatvalues, values, rows.cooks_distance)]


def _panel(request: PlotRequest, draw: Callable[..., None], *values: Any) -> Panel:
    """In the style of this kind of fit."""
    fit = request.fit
    usual = ResidualStyle(robust=fit.family.name == "gaussian")
    style = fit.conventions.plots if isinstance(fit, Fit) else usual
    if request.matrix.frame.weights is not None:
        style = style._replace(residuals=style.weighted_residuals)
    return lambda ax: draw(ax, *values, style=style)


def _fitted(request: PlotRequest) -> Floats:
    if isinstance(request.fit, Fit):
        return request.rows.values.predictor
    return request.fit.fitted_values()(request.matrix)


def _raw(request: PlotRequest) -> pd.Series:
    if isinstance(request.fit, Fit):
        request.fit.require_residual_df("A plot of residuals")
        return request.labelled(request.rows.pearson)
    frame, means = request.matrix.frame, _fitted(request)
    variances = request.fit.family.variance(means) / prior_weights(frame)
    return request.labelled((frame.y - means) / np.sqrt(variances))


def _standardized(request: PlotRequest) -> pd.Series:
    if isinstance(request.fit, Fit):
        request.fit.require_residual_df("A plot of standardized residuals")
        return request.labelled(request.rows.standardized(request.rows.pearson))
    return _over_root_mean_square(_raw(request))


def _over_root_mean_square(residuals: pd.Series) -> pd.Series:
    return residuals / np.sqrt(np.mean(residuals**2))


def _studentized(request: PlotRequest) -> pd.Series:
    request.fit.require_residual_df("A plot of studentized residuals", 2)
    return request.labelled(request.rows.rstudent)


def against_predictors(request: PlotRequest) -> list[Panel]:
    """A column that the model left out may be named too."""
    residuals, known = _raw(request), [*request.predictors, *request.fit.spec.source.names]
    names = request.chosen("column of the data", known, request.predictors)
    columns = map(request.column_as_modelled, names)
    return [_panel(request, drawing.residuals_against_predictor, x, residuals) for x in columns]


def added_variables(request: PlotRequest) -> list[Panel]:
    """Partial regression plots, with no refit (Velleman and Welsch 1981).

    With V = (X'WX)^-1, the residual of column j on the others is X V[:, j] / V[j, j]. That of the
    response is this times the coefficient, plus the fit's own residuals.
    """
    fit, rows = request.fit, request.rows
    names, inverse = fit.design.names.tolist(), rows.inverse
    estimated = [names[j] for j in fit.solution.kept]
    slopes = estimated[fit.design.intercept :]
    ylabel = fit.conventions.plots.response or str(fit.spec.formula.response)
    root_weights = 1.0 if rows.values.weights is None else np.sqrt(rows.values.weights)

    def panel(name: str) -> Panel:
        j = names.index(name)
        length, slope = norms(inverse[j], axis=0), float(fit.coefficients[j])
        column = root_weights * rows.matrix.times(inverse @ (inverse[j] / length) / length)
        response = slope * column + rows.values.weighted_residuals
        series = request.labelled(column, name), request.labelled(response, ylabel)
        return lambda ax: drawing.added_variable(ax, *series, slope)

    return list(map(panel, request.chosen("coefficient that is estimated", estimated, slopes)))


def components(request: PlotRequest) -> list[Panel]:
    """Partial residuals (Larsen and McCleary 1972). A column's terms, as x and I(x^2), add up.

    What enters only as one number, such as log(x) or log(a / b), is drawn along that number.
    """
    fit, rows, columns_in = request.fit, request.rows, request.columns_in
    terms, values = fit.design.plain_terms, request.matrix.frame.values
    uses = [{name for label in term for name in columns_in[label]} for term in terms]
    additive = [n for n in request.predictors if all(len(use) == 1 for use in uses if n in use)]
    # Each name that may be asked for has the name of its axis, and its terms.
    known = {name: (name, [i for i, use in enumerate(uses) if name in use]) for name in additive}
    for i, ((label, *others), use) in enumerate(zip(terms, uses, strict=True)):
        is_number = label not in fit.design.factors and values[label].ndim == 1
        is_alone = not others and sum(bool(use & other) for other in uses) == 1
        if is_number and is_alone and not isinstance(fit.spec.variables[label], Name):
            known |= dict.fromkeys([label, *use], (label, [i]))
        elif len(use) == 1 and not others and use <= known.keys():
            known[label] = known[min(use)]
    residuals = request.labelled(rows.values.residuals)

    def panel(axis: str, own: list[int]) -> Panel:
        is_column = axis in request.predictors
        x = request.column_as_modelled(axis) if is_column else pd.Series(values[axis], name=axis)
        part = rows.matrix.times(fit.solution.coefficients * np.isin(fit.design.assign, own))
        return _panel(request, drawing.component_plus_residual, x, part - part.mean(), residuals)

    usual = [name for name in request.predictors if name in known]
    chosen = request.chosen("predictor outside any interaction", known, usual)
    return [panel(axis, own) for axis, own in dict(known[name] for name in chosen).items()]
