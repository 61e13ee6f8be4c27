"""Iteratively reweighted least squares, with R's starting values, stopping rule and step-halving.

One pass over the rows gives the deviance at the present coefficients, and the triangle from which
the next ones are solved.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.errors import LinregError
from linreg.fitting.families import Family, prior_weights
from linreg.fitting.fit import RowValues, solved
from linreg.fitting.linear import linear_predictor
from linreg.progress import tracked
from linreg.solve.least_squares import Solution
from linreg.solve.triangle import Triangle

MAX_ITERATIONS = 25
TOLERANCE = 1e-8

Step = tuple[float, Triangle | None]  # the deviance, and the triangle for the next solve


@dataclass(frozen=True, eq=False)
class Iterated:
    coefficients: Floats
    previous: Floats | None  # where the last solve took its weights; None for the starting values
    triangle: Floats
    solution: Solution
    deviance: float
    iterations: int
    converged: bool
    halved: bool  # the last step had to be cut short to stay inside the family's range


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


def working_values(family: Family, eta: Floats, mu: Floats, matrix: ModelMatrix) -> RowValues:
    slope = family.link.slope(eta, mu)
    weights = slope * slope / family.variance(mu)
    if matrix.frame.weights is not None:
        weights *= matrix.frame.weights
    return RowValues(eta, mu, (matrix.frame.y - mu) / slope, weights)


def deviance_at(family: Family, mu: Floats, matrix: ModelMatrix) -> float:
    """Infinite if a mean is outside the family's range."""
    if len(mu) and not family.bounds[0] < mu.min() <= mu.max() < family.bounds[1]:
        return np.inf
    units, weights = family.unit_deviance(matrix.frame.y, mu), matrix.frame.weights
    return float((units if weights is None else units * weights).sum())


def step_at(
    family: Family, coefficients: Floats | None, matrix: ModelMatrix, before: float = np.nan
) -> Step:
    """No triangle is made if the deviance has settled since `before`."""
    with np.errstate(all="ignore"):
        eta, mu = means_at(family, coefficients, matrix)
        deviance = deviance_at(family, mu, matrix)
        if not deviance < np.inf or _settled(before, deviance):
            return deviance, None
        working = working_values(family, eta, mu, matrix)
        response = np.add(eta, working.residuals, out=working.residuals)
        if matrix.frame.offset is not None:
            response -= matrix.frame.offset
        return deviance, matrix.triangle(response, weights=working.weights)


def iterate(
    data: ModelData,
    family: Family,
    tol: float,
    *,
    start: Floats | None = None,
    first: Step | None = None,
    fixed: tuple[int, float] | None = None,
    most: int = MAX_ITERATIONS,
) -> Iterated:
    """`first` is the step at `start`, if already taken. `fixed` holds a coefficient at a value."""
    deviance, triangle = first or data.reduce(partial(step_at, family, start))
    if triangle is None:
        raise _no_valid_start(family)
    previous = start
    for iteration in tracked(range(1, most + 1), "Iterations"):
        assert triangle is not None
        factor, before = triangle.factor, deviance
        solution, coefficients = _solve(data, factor, tol, fixed)
        whole_before = before if data.held is not None else np.nan  # a chunk has only its share
        for halvings in range(2 * MAX_ITERATIONS):  # noqa: B007
            deviance, triangle = data.reduce(
                partial(step_at, family, coefficients, before=whole_before)
            )
            if deviance < np.inf:
                break
            if fixed is not None and previous is None:
                raise _no_valid_start(family)
            coefficients = (
                coefficients + (_flat(data, family) if previous is None else previous)
            ) / 2
        else:
            raise _no_valid_start(family)
        if (converged := _settled(before, deviance)) or iteration == most:
            break
        previous = coefficients
    return Iterated(
        coefficients, previous, factor, solution, deviance, iteration, converged, halvings > 0
    )


def mean_response(data: ModelData) -> float:
    def sums(matrix: ModelMatrix) -> Floats:
        weights = np.broadcast_to(prior_weights(matrix.frame), len(matrix.frame))
        return np.array([(weights * matrix.frame.y).sum(), weights.sum()])

    return float(np.divide(*data.reduce(sums)))


def _settled(before: float, deviance: float) -> bool:
    return abs(deviance - before) < TOLERANCE * (abs(deviance) + 0.1)


def _solve(
    data: ModelData, triangle: Floats, tol: float, fixed: tuple[int, float] | None
) -> tuple[Solution, Floats]:
    if fixed is None:
        solution = solved(data, triangle, tol)
        return solution, solution.coefficients
    (j, value), rest = fixed, triangle.copy()
    rest[:, -1] -= value * rest[:, data.design.first + j]
    solution = solved(data, rest, tol, np.delete(np.arange(len(data.design.assign)), j))
    return solution, np.insert(solution.coefficients, j, value)


def _flat(data: ModelData, family: Family) -> Floats:
    """Coefficients that give every row the mean, to fall back on where R asks for a start."""
    if not data.design.intercept:
        raise _no_valid_start(family)
    return np.where(data.design.assign < 0, family.link.of_mean(mean_response(data)), 0.0)


def _no_valid_start(family: Family) -> LinregError:
    return LinregError(
        f"No coefficients were found that keep the means of the {family.name} family in range "
        f"under the {family.link.name} link. Check the response's range, or try another link."
    )
