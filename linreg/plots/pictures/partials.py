"""The plots with a panel for each predictor."""

from functools import partial

import numpy as np

from linreg.arrays import norms
from linreg.plots import drawing
from linreg.plots.drawing import Panel
from linreg.plots.pictures.residuals import raw_residuals
from linreg.plots.pictures.subject import Subject


def against_predictors(subject: Subject) -> list[Panel]:
    """A column that the model left out may be named too."""
    shared, known = raw_residuals(subject), [*subject.predictors, *subject.fit.spec.source.names]
    return [
        partial(drawing.residuals_against_predictor, predictor=subject.shown(name), **shared)
        for name in subject.chosen("column of the data", known, subject.predictors)
    ]


def added_variables(subject: Subject) -> list[Panel]:
    """With V = (X'WX)^-1, the other columns leave X V[:, j] / V[j, j] of column j.

    Of the response they leave that times its coefficient, and the residuals.
    """
    fit, rows = subject.fit, subject.rows
    names, inverse = fit.design.names.tolist(), rows.gauge.inverse
    estimated = [names[j] for j in fit.solution.kept]
    slopes = estimated[fit.design.intercept :]
    root_weights = 1.0 if rows.values.weights is None else np.sqrt(rows.values.weights)

    def panel(name: str) -> Panel:
        j = names.index(name)
        length, slope = norms(inverse[j], axis=0), float(fit.coefficients[j])
        left = root_weights * rows.matrix.times(inverse @ (inverse[j] / length) / length)
        response = slope * left + rows.values.weighted_residuals
        series = subject.labelled(left, name), subject.labelled(response, _response(subject))
        return lambda ax: drawing.added_variable(ax, *series, slope)

    return list(map(panel, subject.chosen("coefficient that is estimated", estimated, slopes)))


def components(subject: Subject) -> list[Panel]:
    """A column's component sums all its terms, such as x and I(x^2), so it has one panel."""
    fit, rows = subject.fit, subject.rows
    uses = [{n for label in term for n in subject.uses[label]} for term in fit.design.plain_terms]
    additive = [n for n in subject.predictors if all(len(use) == 1 for use in uses if n in use)]
    residuals = subject.labelled(rows.values.residuals)

    def panel(name: str) -> Panel:
        own = np.isin(fit.design.assign, [i for i, use in enumerate(uses) if name in use])
        component = rows.matrix.times(fit.solution.coefficients * own)
        return partial(
            drawing.component_plus_residual,
            predictor=subject.shown(name),
            component=component - component.mean(),
            residuals=residuals,
            robust=not subject.is_glm,
        )

    chosen = subject.chosen("predictor outside any interaction", additive, additive)
    return list(map(panel, chosen))


def _response(subject: Subject) -> str:
    return "Working response" if subject.is_glm else str(subject.fit.spec.formula.response)
