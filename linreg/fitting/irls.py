"""Iteratively reweighted least squares, with R's starting values, stopping rule and step-halving.

One pass over the rows gives the deviance at the present coefficients, and the triangle from which
the next ones are solved.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.errors import LinregError
from linreg.fitting.families import Family, prior_weights
from linreg.fitting.fit import solved
from linreg.fitting.working import deviance_at, means_at, working_triangle
from linreg.progress import tracked
from linreg.solve.least_squares import Solution
from linreg.solve.triangle import Triangle

MAX_ITERATIONS = 25
MAX_HALVINGS = 60
TOLERANCE = 1e-8
TOLERANCE_IN_SMALL_UNITS = 1e-6
OVERSHOOT = 0.01  # ending this share above the best deviance seen means that the steps went astray

Step = tuple[float, Triangle | None]  # the deviance, and the triangle for the next solve


class Pinned(NamedTuple):
    """One coefficient held at a value, while the `free` ones are estimated and the rest are 0."""

    position: int
    value: float
    free: Integers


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


def iterate(
    data: ModelData,
    family: Family,
    tol: float,
    *,
    start: Floats | None = None,
    first: Step | None = None,
    pinned: Pinned | None = None,
    downhill: bool = False,
) -> Iterated:
    """The last of the `iterations`: the first that converged, or the last that R allows."""
    run = iterations(data, family, tol, start=start, first=first, pinned=pinned, downhill=downhill)
    least = np.inf
    for result in tracked(islice(run, MAX_ITERATIONS), "Iterations"):
        least = min(least, result.deviance)
        if result.converged:
            break
    if not downhill and result.deviance - least > OVERSHOOT * (least + 0.1):
        # R stops here, and may call it convergence, since means at their limits no longer move.
        return iterate(data, family, tol, start=start, pinned=pinned, downhill=True)
    return result


def iterations(
    data: ModelData,
    family: Family,
    tol: float,
    *,
    start: Floats | None = None,
    first: Step | None = None,
    pinned: Pinned | None = None,
    downhill: bool = False,
) -> Iterator[Iterated]:
    """Fisher scoring, without end. `first` is the step at `start`, if it is already taken.

    A step is halved until the means are in range, and with `downhill` until the deviance falls.
    """
    previous, (deviance, triangle) = start, first or (np.nan, None)
    for number in count(1):
        if triangle is None:
            deviance, triangle = data.reduce(partial(step_at, family, previous))
        if triangle is None or not deviance < np.inf:
            raise _out_of_range(family)
        factor, before, halved = triangle.factor, deviance, False
        solution, coefficients = _solve(data, factor, tol, pinned)
        whole_before = before if data.held is not None else np.nan  # a chunk has only its share
        must_fall = downhill and previous is not None
        for _ in range(MAX_HALVINGS):
            step = partial(step_at, family, coefficients, before=whole_before)
            deviance, triangle = data.reduce(step)
            if not deviance < np.inf:
                halved = True
            elif not must_fall or deviance < before or _settled(before, deviance):
                break
            safe = _mean_only(data, family, pinned) if previous is None else previous
            coefficients = (coefficients + safe) / 2
        else:
            raise _out_of_range(family)
        done = _settled(before, deviance) and not _still_moving(family, before, deviance, number)
        yield Iterated(coefficients, previous, factor, solution, deviance, number, done, halved)
        previous = coefficients


def step_at(
    family: Family, coefficients: Floats | None, matrix: ModelMatrix, before: float = np.nan
) -> Step:
    """No triangle is made if the deviance has settled since `before`."""
    with np.errstate(all="ignore"):
        eta, mu = means_at(family, coefficients, matrix)
        deviance = deviance_at(family, mu, matrix)
        if not deviance < np.inf or _settled(before, deviance):
            return deviance, None
        return deviance, working_triangle(family, eta, mu, matrix)


def mean_response(data: ModelData) -> float:
    def sums(matrix: ModelMatrix) -> Floats:
        weights = np.broadcast_to(prior_weights(matrix.frame), len(matrix.frame))
        return np.array([(weights * matrix.frame.y).sum(), weights.sum()])

    return float(np.divide(*data.reduce(sums)))


def _settled(before: float, deviance: float) -> bool:
    """R's stopping rule."""
    return abs(deviance - before) < TOLERANCE * (abs(deviance) + 0.1)


def _still_moving(family: Family, before: float, deviance: float, number: int) -> bool:
    """In small units, R's 0.1 hides a change in the deviance."""
    if family.reaches_bounds or family.is_linear:
        return False
    fall = abs(before - deviance) if number == 1 else before - deviance
    return fall > TOLERANCE_IN_SMALL_UNITS * abs(deviance)


def _solve(
    data: ModelData, triangle: Floats, tol: float, pinned: Pinned | None
) -> tuple[Solution, Floats]:
    """The solution for the free coefficients, and the values of all."""
    if pinned is None:
        solution = solved(data, triangle, tol)
        return solution, solution.coefficients
    rest = triangle.copy()
    rest[:, -1] -= pinned.value * rest[:, data.design.first + pinned.position]
    solution = solved(data, rest, tol, pinned.free)
    coefficients = np.zeros(len(data.design.assign))
    coefficients[pinned.free], coefficients[pinned.position] = solution.coefficients, pinned.value
    return solution, coefficients


def _mean_only(data: ModelData, family: Family, pinned: Pinned | None) -> Floats:
    """Coefficients that give every row the mean, to fall back on where R asks for a start."""
    if pinned is not None or not data.design.intercept:
        raise _out_of_range(family)
    with np.errstate(all="ignore"):
        level = family.link.of_mean(np.float64(mean_response(data)))
    return np.where(data.design.assign < 0, level, 0.0)


def _out_of_range(family: Family) -> LinregError:
    return LinregError(
        f"No coefficients were found that keep the means of the {family.name} family in range "
        f"under the {family.link.name} link. Check the response's range, or try another link."
    )
