"""A glm's values on the rows at given coefficients, and coefficients to start from."""

from dataclasses import replace
from functools import partial

import numpy as np

from linreg.arrays import Floats, central_difference
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.errors import LinregError
from linreg.fitting.bfgs import Evaluate
from linreg.fitting.estimates import linear_predictor
from linreg.fitting.fit import RowValues, solved
from linreg.fitting.generalized.families import Family, prior_weights
from linreg.solve.triangle import Triangle

DIFFERENCE_STEP = 1e-4  # in the predictor
MIN_CURVATURE = 1e-10  # as a share of the expected information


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


def deviance_at(family: Family, eta: Floats, mu: Floats, matrix: ModelMatrix) -> float:
    """Infinite if a mean is outside the family's range."""
    low, high = family.bounds
    if len(mu) and not (family.allows_any_predictor or low < mu.min() <= mu.max() < high):
        return np.inf
    units, weights = family.deviances(matrix.frame.y, eta, mu), matrix.frame.weights
    return float((units if weights is None else units * weights).sum())


def working_values(
    family: Family, eta: Floats, mu: Floats, matrix: ModelMatrix, observed: bool = False
) -> RowValues:
    """The residuals and weights of the model linearized about these means.

    The weights are the expected information, as in R, or the `observed`, as in Newton's method.
    """
    residuals, weights = family.linearized(matrix.frame.y, eta, mu)
    if observed:
        curvature = np.fmax(_curvature(family, matrix.frame.y, eta), MIN_CURVATURE * weights)
        residuals, weights = residuals * (weights / curvature), curvature
    if matrix.frame.weights is not None:
        weights = weights * matrix.frame.weights
    return RowValues(eta, mu, residuals, weights)


def _curvature(family: Family, y: Floats, eta: Floats) -> Floats:
    """By a central difference of the scores. It only steers, so a few digits are enough."""
    return -central_difference(
        lambda at: family.scores(y, at, family.link.inverse(at)), eta, DIFFERENCE_STEP
    )


def working_triangle(
    family: Family, eta: Floats, mu: Floats, matrix: ModelMatrix, observed: bool = False
) -> Triangle | None:
    """Of the weighted regression that gives the next coefficients."""
    working = working_values(family, eta, mu, matrix, observed)
    response = np.add(eta, working.residuals, out=working.residuals)
    if matrix.frame.offset is not None:
        response -= matrix.frame.offset
    return matrix.triangle(response, weights=working.weights)


def evaluator(data: ModelData, family: Family, with_deviances: bool = True) -> Evaluate:
    """For BFGS. The deviances cost a logarithm in each row; left out, they are all 0."""
    return lambda points: data.reduce(
        partial(_deviances_and_scores, family, points, with_deviances)
    )


@np.errstate(all="ignore")
def _deviances_and_scores(
    family: Family, points: Floats, with_deviances: bool, matrix: ModelMatrix
) -> tuple[Floats, Floats]:
    matrix = matrix.counted()
    frame, deviances, (low, high) = matrix.frame, np.zeros(points.shape[1]), family.bounds

    def scores(rows: slice, products: Floats) -> Floats:
        eta, y = products.T, frame.y[rows]  # a row for each model
        if frame.offset is not None:
            eta += frame.offset[rows]
        mu = family.link.inverse(eta)
        found = family.scores(y, eta, mu)
        if not family.allows_any_predictor:
            deviances[~((mu.min(axis=1) > low) & (mu.max(axis=1) < high))] = np.inf
        if frame.weights is not None:
            found *= frame.weights[rows]
        if with_deviances:
            units = family.deviances(y, eta, mu)
            deviances[:] += (units if frame.weights is None else units * frame.weights[rows]).sum(1)
        return found.T

    return deviances, matrix.gradient_at(points, scores)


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


def constant_start(data: ModelData, family: Family) -> Floats | None:
    """Coefficients that give all rows one predictor, plus the offset. None if out of range."""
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
            return deviance_at(family, *means_at(family, coefficients, matrix), matrix)

    return data.reduce(of_chunk)


def loglik_of(data: ModelData, family: Family, coefficients: Floats, dispersion: float) -> float:
    if (of_rows := family.loglik) is None:
        return np.nan

    def of_chunk(matrix: ModelMatrix) -> float:
        matrix = matrix.counted()
        with np.errstate(all="ignore"):
            frame, (eta, mu) = matrix.frame, means_at(family, coefficients, matrix)
            if not (found := family.far_rows(frame.y, eta)):
                return float(of_rows(frame, mu, dispersion).sum())
            # A far row is scored at an ordinary mean, and then charged the rest of its deviance.
            far, terms = found
            mu[far] = family.start(frame.y[far], 1.0)
            rest = np.zeros(len(mu))
            rest[far] = terms.deviance - family.unit_deviance(frame.y[far], mu[far])
            scale = 1.0 if family.reaches_bounds else dispersion
            rest *= prior_weights(frame) / (2 * scale)
            return float((of_rows(frame, mu, dispersion) - rest).sum())

    return data.reduce(of_chunk)


def largest_move(data: ModelData, family: Family, before: Floats, after: Floats) -> float:
    """Of any row's predictor. Where that has the response's units, as a share of its size."""

    def of_chunk(matrix: ModelMatrix) -> list[float]:
        matrix = matrix.counted()
        sizes = linear_predictor(matrix, before) if family.link.logs is None else None
        largest = [0.0]
        for rows, moves in matrix.products(after - before):
            if sizes is not None:
                with np.errstate(all="ignore"):
                    moves = np.nan_to_num(moves / sizes[rows])
            largest.append(float(np.abs(moves).max()))
        return largest

    return float(np.max(data.reduce(of_chunk)))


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
