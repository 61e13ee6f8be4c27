"""Iteratively reweighted least squares (Nelder and Wedderburn 1972), or Fisher scoring.

One pass over the rows gives the deviance at the present coefficients, and the triangle from which
the next ones are solved. A step's `promised` fall is the squared Newton decrement: the fall in
deviance that it would give if the deviance were quadratic.

`iterate` first takes R's steps, with R's starting values and stopping rule, and keeps them wherever
they reach the best fit. But they can oscillate, or stop where the deviance is flat but not least.
`restarted` then fits again by `descend`, which halves each step until the deviance falls (Marschner
2011), and takes Newton's steps where the expected information can be far from the observed.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, islice
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from linreg.arrays import EPSILON, Floats, Integers, times
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.errors import LinregError
from linreg.fitting.fit import solved
from linreg.fitting.generalized.families import Family
from linreg.fitting.generalized.working import (
    constant_start,
    deviance_at,
    deviance_of,
    largest_move,
    means_at,
    out_of_range,
    working_triangle,
)
from linreg.progress import tracked
from linreg.solve.least_squares import Solution
from linreg.solve.triangle import Triangle

MAX_HALVINGS = 60
MAX_ITERATIONS = 25  # R's
MAX_DOWNHILL_ITERATIONS = 200
MAX_STEPS_ON_PLATEAU = 30
TOLERANCE = 1e-8  # R's epsilon
TOLERANCE_IN_SMALL_UNITS = 1e-6
SUFFICIENT_FALL = 0.5  # Armijo's condition, as a share of the promised fall
STALLED = 1e-4  # a last step that promised this share of the deviance did not end at a minimum
MATERIAL_FALL = 1e-6  # as a share of the deviance
STILL = 1e-3  # a move in the predictor that changes a standard error by about half this share

Step = tuple[float, Triangle | None]  # the deviance, and the triangle for the next solve


@dataclass(frozen=True)
class Control:
    """What a user may say of the iterations. `tol` is that of the rank."""

    tol: float = 0.0
    epsilon: float = TOLERANCE
    maxit: int = MAX_ITERATIONS

    @property
    def is_usual(self) -> bool:
        """With another `epsilon` or a lower `maxit`, a fit takes R's steps at any size."""
        return self.maxit >= MAX_ITERATIONS and self.epsilon == TOLERANCE

    @property
    def cuts_short(self) -> bool:
        """With a low `maxit` or a loose `epsilon`, the fit ends where R's steps do, unrepaired."""
        return self.maxit < MAX_ITERATIONS or self.epsilon > MATERIAL_FALL


class Pinned(NamedTuple):
    """One coefficient held at a value, while the `free` ones are estimated and the rest are 0."""

    position: int
    value: float
    free: Integers


@dataclass(frozen=True, eq=False)
class Iterated:
    """The state after one step."""

    coefficients: Floats
    previous: Floats | None  # where the last solve took its weights; None for the starting values
    triangle: Floats
    solution: Solution
    deviance: float
    iterations: int
    converged: bool
    halved: bool  # the last step had to be cut short to stay inside the family's range
    promised: float  # the fall in deviance that the whole of the last step should have given

    @property
    def stalled(self) -> bool:
        """The deviance no longer falls, though its slope says that it should."""
        return self.converged and self.promised > STALLED * (abs(self.deviance) + TOLERANCE)


def iterations(
    data: ModelData,
    family: Family,
    control: Control,
    *,
    start: Floats | None = None,
    first: Step | None = None,
    pinned: Pinned | None = None,
    downhill: bool = False,
) -> Iterator[Iterated]:
    """Fisher scoring, without end. `first` is the step at `start`, if it is already taken.

    A step is halved until the means are in range, and with `downhill` until the deviance falls.
    """
    epsilon = control.epsilon
    step_to = partial(step_at, family, observed=downhill and _suits_newton(family))
    previous, (deviance, triangle) = start, first or data.reduce(partial(step_to, start))
    if start is None and not deviance < np.inf:  # some response has no link, as with log(0)
        previous, triangle = _fallback(data, family, pinned), None
    for number in count(1):
        if triangle is None:
            deviance, triangle = data.reduce(partial(step_to, previous))
        if triangle is None or not deviance < np.inf:
            raise out_of_range(family)
        factor, before, halved = triangle.factor, deviance, False
        solution, coefficients = _solve(data, factor, control.tol, pinned)
        promised = promised_fall(factor[:, data.design.first :], previous, coefficients)
        # With huge counts, rounding moves the deviance by more than the tolerance.
        arrived = previous is not None and promised <= 1e-3 * epsilon * before
        whole_before = before if data.held is not None else np.nan  # a chunk has only its share
        must_fall = downhill and previous is not None and not arrived
        safe, whole = previous, coefficients
        # The pass that judges a step also makes the next triangle, unless the fit ends there.
        for halvings in range(MAX_HALVINGS):
            step = partial(step_to, coefficients, before=whole_before, epsilon=epsilon)
            deviance, triangle = data.reduce(step)
            enough = before - deviance >= SUFFICIENT_FALL * promised / 2**halvings
            if not deviance < np.inf:
                halved = True
            elif not must_fall or enough or _settled(before, deviance, epsilon / 100):
                break
            safe = _fallback(data, family, pinned) if safe is None else safe
            coefficients = safe + (whole - safe) / 2 ** (halvings + 1)  # in the end, `safe` itself
        else:
            raise out_of_range(family)
        done = arrived or (
            _settled(before, deviance, epsilon / 100 if downhill else epsilon)
            and (control.cuts_short or not _still_moving(family, before, deviance, number))
        )
        yield Iterated(
            coefficients, previous, factor, solution, deviance, number, done, halved, promised
        )
        previous = coefficients


def _suits_newton(family: Family) -> bool:
    """The observed information is positive, and under a canonical link it is the expected."""
    return family.has_one_minimum and family.allows_any_predictor and not family.is_canonical


def step_at(
    family: Family,
    coefficients: Floats | None,
    matrix: ModelMatrix,
    before: float = np.nan,
    epsilon: float = TOLERANCE,
    observed: bool = False,
) -> Step:
    """No triangle is made if the deviance has settled since `before`."""
    matrix = matrix.counted()  # a row of no weight may have any mean
    with np.errstate(all="ignore"):
        eta, mu = means_at(family, coefficients, matrix)
        if coefficients is None and not family.reaches_bounds and not np.isfinite(eta).all():
            return np.inf, None
        deviance = deviance_at(family, eta, mu, matrix)
        if not deviance < np.inf or _settled(before, deviance, epsilon):
            return deviance, None
        observed = observed and coefficients is not None
        return deviance, working_triangle(family, eta, mu, matrix, observed)


def promised_fall(triangle: Floats, previous: Floats | None, coefficients: Floats) -> float:
    """The fall in the working sum of squares, from the triangle of [X, y]; 0 if it is rounding."""
    if previous is None:
        return 0.0
    move = blas.dnrm2(times(triangle[:, :-1], coefficients - previous))
    return move * move if move > 4 * EPSILON * blas.dnrm2(triangle[:, -1]) else 0.0


def _settled(before: float, deviance: float, tolerance: float) -> bool:
    """R's stopping rule."""
    return abs(deviance - before) < tolerance * (abs(deviance) + 0.1)


def _still_moving(family: Family, before: float, deviance: float, number: int) -> bool:
    """R's rule adds 0.1 to the deviance, which hides its changes if the units are small."""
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


def _fallback(data: ModelData, family: Family, pinned: Pinned | None) -> Floats:
    """Coefficients whose means are in range, towards which a first step can be halved."""
    if pinned is not None or (start := constant_start(data, family)) is None:
        raise out_of_range(family)
    return start


def iterate(
    data: ModelData,
    family: Family,
    control: Control,
    *,
    start: Floats | None = None,
    first: Step | None = None,
    patient: bool = True,
) -> Iterated:
    """R's steps, and a restart if they fail. Unless `patient`, reaching `maxit` is no failure."""
    steps = iterations(data, family, control, start=start, first=first)
    try:
        result, least = _follow(steps, control.maxit)
    except LinregError:
        return restarted(data, family, control, None)
    if control.cuts_short:
        return result
    if not family.has_one_minimum and (null := _null_start(data, family, control)) is not None:
        least = min(least, deviance_of(data, family, null))
    # Steps that oscillate can meet R's rule by chance, at two points of the same height.
    oscillates = result.promised > MATERIAL_FALL * (abs(result.deviance) + 0.1)
    unfinished = (result.stalled or oscillates) if result.converged else patient
    if unfinished or _is_lower(least, result.deviance):
        return restarted(data, family, control, result)
    return result


def restarted(
    data: ModelData, family: Family, control: Control, plain: Iterated | None
) -> Iterated:
    """The best of the descents from the null model, from R's start and from the `plain` result."""
    null = _null_start(data, family, control)
    starts = [*([] if null is None else [null]), None, *([plain.coefficients] if plain else [])]
    best = plain if plain and plain.converged else None
    for start in starts:
        with suppress(LinregError):  # the means cannot be kept in range from there
            result = descend(data, family, control, start)
            if best is None or _is_lower(result.deviance, best.deviance):
                best = result
        if best and best.converged and not best.stalled and family.has_one_minimum:
            break
    if best is None:
        raise out_of_range(family)
    return best


def descend(
    data: ModelData,
    family: Family,
    control: Control,
    start: Floats | None,
    pinned: Pinned | None = None,
) -> Iterated:
    """Downhill until the deviance has settled and the rows have stopped moving."""
    steps = iterations(data, family, control, start=start, pinned=pinned, downhill=True)
    result = _follow(steps, MAX_DOWNHILL_ITERATIONS)[0]
    if result.converged and family.allows_any_predictor:
        result = _until_still(data, family, steps, result)
    if pinned is not None or not _suits_newton(family):
        return result
    # As in R, the covariance is that of the expected information.
    triangle = data.reduce(partial(step_at, family, result.previous))[1]
    assert triangle is not None
    factor = triangle.factor
    return replace(result, triangle=factor, solution=solved(data, factor, control.tol))


def _until_still(
    data: ModelData, family: Family, steps: Iterator[Iterated], result: Iterated
) -> Iterated:
    """A row with an extreme predictor can hold the deviance on a plateau for many steps.

    Under separation the rows never stop, and the `result` stands.
    """
    step = result
    with suppress(LinregError):
        for _ in range(MAX_STEPS_ON_PLATEAU):
            if step.converged and moves_less_than(STILL, data, family, step):
                return step
            step = next(steps)
            if step.converged and is_clearly_lower(step.deviance, result.deviance):
                result = step
    return result


def moves_less_than(limit: float, data: ModelData, family: Family, step: Iterated) -> bool:
    start = step.previous
    return start is not None and largest_move(data, family, start, step.coefficients) < limit


def is_clearly_lower(deviance: float, other: float) -> bool:
    """By more than the last steps towards an infinite estimate can gain."""
    return other - deviance > MATERIAL_FALL * (abs(deviance) + 1)


def _follow(steps: Iterator[Iterated], maxit: int) -> tuple[Iterated, float]:
    """The first step that converged, or else the last; and the least deviance on the way."""
    least = np.inf
    for result in tracked(islice(steps, maxit), "Iterations"):
        least = min(least, result.deviance)
        if result.converged:
            break
    return result, least


def _is_lower(deviance: float, other: float) -> bool:
    """By a material share, also where the response is in units that make the deviance tiny."""
    return other - deviance > MATERIAL_FALL * abs(deviance) + 1e-9 * min(abs(other), 1.0)


def _null_start(data: ModelData, family: Family, control: Control) -> Floats | None:
    """The null model's coefficients, among zeros. No descent from there can end above it."""
    design = data.design
    if data.spec.has_offset and design.intercept and design.terms:
        with suppress(LinregError):
            null = iterate(data.with_design(design.only([-1])), family, control)
            return np.where(design.assign < 0, null.coefficients[0], 0.0)
    return constant_start(data, family)
