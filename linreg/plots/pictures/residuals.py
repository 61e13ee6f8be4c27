"""The plots of residuals and influence, for the whole fit and for each predictor.

As in R, a glm shows its Pearson residuals, except in the Q-Q plot.
"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import norms
from linreg.plots.drawing import residuals as drawing
from linreg.plots.drawing.figures import Panel
from linreg.plots.pictures.request import PlotRequest


def against_fitted(request: PlotRequest) -> list[Panel]:
    return [partial(drawing.residuals_against_fitted, **_fitted(request), **_raw(request))]


def against_order(request: PlotRequest) -> list[Panel]:
    return [partial(drawing.residuals_against_order, **_raw(request))]


def autocorrelation(request: PlotRequest) -> list[Panel]:
    residuals = _raw(request)["residuals"]
    return [partial(drawing.autocorrelation, residuals=residuals, level=request.level)]


def normal_qq(request: PlotRequest) -> list[Panel]:
    request.fit.require_residual_df("A Q-Q plot")
    ylabel = request.fit.conventions.axes.qq
    standardized = request.labelled(request.rows.rstandard)
    return [partial(drawing.normal_qq, standardized=standardized, ylabel=ylabel)]


def scale_location(request: PlotRequest) -> list[Panel]:
    return [partial(drawing.scale_location, **_fitted(request), **_standardized(request))]


def against_leverage(request: PlotRequest) -> list[Panel]:
    options, leverage, rank = _standardized(request), request.rows.hatvalues, request.fit.rank
    return [partial(drawing.residuals_against_leverage, leverage=leverage, rank=rank, **options)]


def cooks_distance(request: PlotRequest) -> list[Panel]:
    request.fit.require_residual_df("Cook's distance")
    return [
        partial(drawing.cooks_distance, distances=request.labelled(request.rows.cooks_distance))
    ]


def studentized(request: PlotRequest) -> list[Panel]:
    values = _studentized(request)
    return [partial(drawing.studentized_residuals, studentized=values, **_fitted(request))]


def influence(request: PlotRequest) -> list[Panel]:
    values, rows = _studentized(request), request.rows
    return [lambda ax: drawing.influence_bubbles(ax, rows.hatvalues, values, rows.cooks_distance)]


def _raw(request: PlotRequest) -> dict[str, Any]:
    """The arguments that the panels of residuals share."""
    request.fit.require_residual_df("A plot of residuals")
    labels, weights = request.fit.conventions.axes, request.rows.values.weights
    return {
        "residuals": request.labelled(request.rows.pearson),
        "ylabel": labels.residuals if weights is None else labels.weighted_residuals,
        "robust": request.fit.conventions.robust_smoother,
    }


def _standardized(request: PlotRequest) -> dict[str, Any]:
    request.fit.require_residual_df("A plot of standardized residuals")
    return {
        "standardized": request.labelled(request.rows.standardized(request.rows.pearson)),
        "ylabel": request.fit.conventions.axes.standardized,
        "robust": request.fit.conventions.robust_smoother,
    }


def _studentized(request: PlotRequest) -> pd.Series:
    request.fit.require_residual_df("A plot of studentized residuals", 2)
    return request.labelled(request.rows.rstudent)


def _fitted(request: PlotRequest) -> dict[str, Any]:
    return {"fitted": request.rows.values.predictor, "xlabel": request.fit.conventions.axes.fitted}


def against_predictors(request: PlotRequest) -> list[Panel]:
    """A column that the model left out may be named too."""
    shared, known = _raw(request), [*request.predictors, *request.fit.spec.source.names]
    return [
        partial(
            drawing.residuals_against_predictor,
            predictor=request.column_as_modelled(name),
            **shared,
        )
        for name in request.chosen("column of the data", known, request.predictors)
    ]


def added_variables(request: PlotRequest) -> list[Panel]:
    """With V = (X'WX)^-1, the other columns leave X V[:, j] / V[j, j] of column j.

    Of the response they leave that times its coefficient, and the residuals.
    """
    fit, rows = request.fit, request.rows
    names, inverse = fit.design.names.tolist(), rows.inverse
    estimated = [names[j] for j in fit.solution.kept]
    slopes = estimated[fit.design.intercept :]
    ylabel = fit.conventions.axes.response or str(fit.spec.formula.response)
    root_weights = 1.0 if rows.values.weights is None else np.sqrt(rows.values.weights)

    def panel(name: str) -> Panel:
        j = names.index(name)
        length, slope = norms(inverse[j], axis=0), float(fit.coefficients[j])
        left = root_weights * rows.matrix.times(inverse @ (inverse[j] / length) / length)
        response = slope * left + rows.values.weighted_residuals
        series = request.labelled(left, name), request.labelled(response, ylabel)
        return lambda ax: drawing.added_variable(ax, *series, slope)

    return list(map(panel, request.chosen("coefficient that is estimated", estimated, slopes)))


def components(request: PlotRequest) -> list[Panel]:
    """A column's component sums all its terms, such as x and I(x^2), so it has one panel."""
    fit, rows = request.fit, request.rows
    uses = [
        {n for label in term for n in request.columns_in[label]} for term in fit.design.plain_terms
    ]
    additive = [n for n in request.predictors if all(len(use) == 1 for use in uses if n in use)]
    residuals = request.labelled(rows.values.residuals)

    def panel(name: str) -> Panel:
        own = np.isin(fit.design.assign, [i for i, use in enumerate(uses) if name in use])
        component = rows.matrix.times(fit.solution.coefficients * own)
        return partial(
            drawing.component_plus_residual,
            predictor=request.column_as_modelled(name),
            component=component - component.mean(),
            residuals=residuals,
            robust=fit.conventions.robust_smoother,
        )

    chosen = request.chosen("predictor outside any interaction", additive, additive)
    return list(map(panel, chosen))
