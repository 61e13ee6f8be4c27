"""A generalized linear model's values on one chunk of rows, at given coefficients."""

from dataclasses import replace

import numpy as np

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.fitting.estimates import linear_predictor
from linreg.fitting.fit import RowValues
from linreg.fitting.generalized.families import Family, prior_weights
from linreg.solve.triangle import Triangle


def means_at(
    family: Family, coefficients: Floats | None, matrix: ModelMatrix
) -> tuple[Floats, Floats]:
    """The linear predictor and the mean; with no coefficients, R's starting values."""
    frame = matrix.frame
    if coefficients is None:
        eta = family.link.of_mean(family.start(frame.y, prior_weights(frame)))
    else:
        eta = linear_predictor(matrix, coefficients)
    return eta, family.link.inverse(eta)


def deviance_at(family: Family, mu: Floats, matrix: ModelMatrix) -> float:
    """Infinite if a mean is outside the family's range."""
    if len(mu) and not family.bounds[0] < mu.min() <= mu.max() < family.bounds[1]:
        return np.inf
    units, weights = family.unit_deviance(matrix.frame.y, mu), matrix.frame.weights
    return float((units if weights is None else units * weights).sum())


def working_values(family: Family, eta: Floats, mu: Floats, matrix: ModelMatrix) -> RowValues:
    """The residuals and weights of the model linearized about these means."""
    slope = family.link.slope(eta, mu)
    weights = slope * slope / family.variance(mu)
    if matrix.frame.weights is not None:
        weights *= matrix.frame.weights
    return RowValues(eta, mu, (matrix.frame.y - mu) / slope, weights)


def working_triangle(
    family: Family, eta: Floats, mu: Floats, matrix: ModelMatrix
) -> Triangle | None:
    """Of the weighted regression that gives the next coefficients."""
    working = working_values(family, eta, mu, matrix)
    response = np.add(eta, working.residuals, out=working.residuals)
    if matrix.frame.offset is not None:
        response -= matrix.frame.offset
    return matrix.triangle(response, weights=working.weights)


def final_values(
    family: Family, coefficients: Floats, previous: Floats | None, matrix: ModelMatrix
) -> RowValues:
    """As in R, the weights are those of the last solve, one step behind the estimates."""
    with np.errstate(all="ignore"):
        now = working_values(family, *means_at(family, coefficients, matrix), matrix)
        before = working_values(family, *means_at(family, previous, matrix), matrix)
    weights = before.weights
    if weights is not None and matrix.frame.weights is not None:
        weights[matrix.frame.weights == 0] = 0.0  # their means may be out of range
    return replace(now, weights=weights)
