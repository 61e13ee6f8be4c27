"""A glm's values on the rows at given coefficients, and coefficients to start from."""

from dataclasses import replace

import numpy as np

from linreg.arrays import Floats, greatest, least
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.errors import LinregError
from linreg.fitting.estimates import linear_predictor
from linreg.fitting.fit import RowValues, solved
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
    if len(mu) and not family.bounds[0] < least(mu) <= greatest(mu) < family.bounds[1]:
        return np.inf
    units, weights = family.unit_deviance(matrix.frame.y, mu), matrix.frame.weights
    return float((units if weights is None else units * weights).sum())


def working_values(family: Family, eta: Floats, mu: Floats, matrix: ModelMatrix) -> RowValues:
    """The residuals and weights of the model linearized about these means."""
    slope = family.link.slope(eta, mu)
    weights = slope if family.is_canonical else slope * slope / family.variance(mu)
    if matrix.frame.weights is not None:
        weights = weights * matrix.frame.weights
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


def level_start(data: ModelData, family: Family) -> Floats | None:
    """The best of a few that give all rows one predictor, but for the offset. None if none do."""
    mean, size = mean_response(data)
    with np.errstate(all="ignore"):
        level = family.link.of_mean(np.float64(mean))
        if not np.isfinite(level):  # a gaussian response may average zero or less
            level = family.link.of_mean(np.float64(size / 2))
    offsets = data.reduce(_offset_range)
    low, high = min(offsets), max(offsets)
    ones = _giving_ones(data)
    levels = {level - low, level - high, level - (low + high) / 2, 0.0}
    starts = [each * ones for each in sorted(filter(np.isfinite, levels))]
    deviances = np.nan_to_num(
        [deviance_of(data, family, s) for s in starts], nan=np.inf, posinf=np.inf
    )
    return starts[deviances.argmin()] if deviances.min() < np.inf else None


def deviance_of(data: ModelData, family: Family, coefficients: Floats) -> float:
    def of_chunk(matrix: ModelMatrix) -> float:
        matrix = matrix.counted()
        with np.errstate(all="ignore"):
            return deviance_at(family, means_at(family, coefficients, matrix)[1], matrix)

    return data.reduce(of_chunk)


def loglik_of(data: ModelData, family: Family, coefficients: Floats, dispersion: float) -> float:
    if (of_rows := family.loglik) is None:
        return np.nan

    def of_chunk(matrix: ModelMatrix) -> float:
        matrix = matrix.counted()
        with np.errstate(all="ignore"):
            mu = means_at(family, coefficients, matrix)[1]
            return float(of_rows(matrix.frame, mu, dispersion).sum())

    return data.reduce(of_chunk)


def mean_response(data: ModelData) -> tuple[float, float]:
    """The weighted mean of the response, and that of its size."""

    def sums(matrix: ModelMatrix) -> Floats:
        weights = np.broadcast_to(prior_weights(matrix.frame), len(matrix.frame))
        weighted = weights * matrix.frame.y
        return np.array([weighted.sum(), np.abs(weighted).sum(), weights.sum()])

    total, size, weight = data.reduce(sums)
    return float(total / weight), float(size / weight)


def out_of_range(family: Family) -> LinregError:
    return LinregError(
        f"No coefficients were found that keep the means of the {family.name} family in range "
        f"under the {family.link.name} link. Check the response's range, or try another link."
    )


def _offset_range(matrix: ModelMatrix) -> list[float]:
    frame = matrix.counted().frame
    if not len(frame):
        return []
    return [0.0] if frame.offset is None else [frame.offset.min(), frame.offset.max()]


def _giving_ones(data: ModelData) -> Floats:
    """The coefficients whose predictor is nearest to 1 in every row."""
    if data.design.intercept:
        return (data.design.assign < 0).astype(float)
    triangle = data.triangle(lambda m: m.triangle(np.ones(len(m.frame)), weights=m.frame.weights))
    return solved(data, triangle, 0.0).coefficients
