"""The plots of residuals and influence, for the whole fit and for each predictor.

As in R, a glm shows its Pearson residuals, except in the Q-Q plot. A model that has no
leverages shows Pearson residuals throughout, standardized by their root mean square.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, norms
from linreg.fitting.fit import Fit
from linreg.fitting.generalized.families import prior_weights
from linreg.labels import ResidualStyle, told_apart
from linreg.plots.drawing import residuals as drawing
from linreg.plots.drawing.figures import Panel
from linreg.plots.pictures.request import PlotRequest


def against_fitted(request: PlotRequest) -> list[Panel]:
    return [_panel(request, drawing.residuals_against_fitted, _fitted(request), _raw(request))]


def against_order(request: PlotRequest) -> list[Panel]:
    return [_panel(request, drawing.residuals_against_order, _raw(request))]


def autocorrelation(request: PlotRequest) -> list[Panel]:
    return [partial(drawing.autocorrelation, residuals=_raw(request), level=request.level)]


def normal_qq(request: PlotRequest) -> list[Panel]:
    if not isinstance(request.fit, Fit):
        return [_panel(request, drawing.normal_qq, _standardized(request))]
    request.fit.require_residual_df("A Q-Q plot")
    return [_panel(request, drawing.normal_qq, request.labelled(request.rows.rstandard))]


def scale_location(request: PlotRequest) -> list[Panel]:
    return [_panel(request, drawing.scale_location, _fitted(request), _standardized(request))]


def against_leverage(request: PlotRequest) -> list[Panel]:
    standardized, leverage, rank = _standardized(request), request.rows.hatvalues, request.fit.rank
    factors, values = request.fit.design.factors, request.matrix.frame.values
    if factors and np.ptp(leverage) <= 1e-10 * leverage.mean():  # as in R, for a balanced design
        cells, codes = np.unique([values[label] for label in factors], axis=1, return_inverse=True)
        parts = (
            np.take(f.names(full=True), own) for f, own in zip(factors.values(), cells, strict=True)
        )
        names = told_apart(list(map(", ".join, zip(*parts, strict=True))))
        levels = pd.Series(pd.Categorical.from_codes(codes.ravel(), names), name=", ".join(factors))
        return [_panel(request, drawing.residuals_by_level, levels, standardized)]
    return [_panel(request, drawing.residuals_against_leverage, leverage, standardized, rank)]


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
    residuals = _raw(request)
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
    """Partial residuals (Larsen and McCleary 1972). A column's terms, as x and I(x^2), add up."""
    fit, rows = request.fit, request.rows
    uses = [
        {n for label in term for n in request.columns_in[label]} for term in fit.design.plain_terms
    ]
    additive = [n for n in request.predictors if all(len(use) == 1 for use in uses if n in use)]
    residuals = request.labelled(rows.values.residuals)

    def along(name: str) -> pd.Series:
        """A column that enters only as one number, such as log(x), is drawn along that."""
        label, *others = (label for label, names in request.columns_in.items() if name in names)
        values = rows.matrix.frame.values[label]
        if others or label in fit.design.factors or values.ndim > 1 or label.strip("`") == name:
            return request.column_as_modelled(name)
        return pd.Series(values, name=label)

    def panel(name: str) -> Panel:
        own = np.isin(fit.design.assign, [i for i, use in enumerate(uses) if name in use])
        component = rows.matrix.times(fit.solution.coefficients * own)
        centred = component - component.mean()
        return _panel(request, drawing.component_plus_residual, along(name), centred, residuals)

    columns = {k: own[0] for k, own in request.columns_in.items() if own and own[0] in additive}
    chosen = request.chosen(
        "predictor outside any interaction", dict.fromkeys([*additive, *columns]), additive
    )
    return [panel(columns.get(name, name)) for name in chosen]
