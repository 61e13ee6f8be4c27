"""Profile likelihood: how the deviance rises as one coefficient is moved and the rest refitted.

The profile's `height` is the likelihood root: the root of the rise in scaled deviance (Venables and
Ripley 2002, section 8.4). It is nearly linear in the distance moved, so a secant search finds where
it reaches the cutoff in two or three fits.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, norms
from linreg.design.model_data import ModelData
from linreg.errors import LinregError
from linreg.fitting.bfgs import Descent, descend_together
from linreg.fitting.generalized.families import Family
from linreg.fitting.generalized.iterations import Control, Iterated, Pinned, descend
from linreg.fitting.generalized.working import evaluator

MAX_STEPS = 40
CLOSE_ENOUGH = 1e-3  # in height; one more secant step follows
GROWTH = 3  # of the distance in one step, at most
MAX_STRIDES = 100  # under separation, a profile that is still low this many strides out is flat


class ProfilePoint(NamedTuple):
    distance: float
    height: float
    coefficients: Floats


class Profiled(NamedTuple):
    """What a profile needs of a fit."""

    data: ModelData
    family: Family
    control: Control
    result: Iterated
    scale: float  # the root of the dispersion
    separated: bool
    can_guide: bool


def profile_bound(fit: Profiled, j: int, side: int, cutoff: float) -> float:
    root, best = fit.scale * fit.result.solution.padded_inverse, fit.result.coefficients
    return followed(partial(_point, fit, j), best, root, fit.separated, j, side, cutoff)


def followed(
    best_near: Callable[[float, Floats], ProfilePoint | None],
    best: Floats,
    root: Floats,
    separated: bool,
    j: int,
    side: int,
    cutoff: float,
) -> float:
    """Coefficient j's lower (`side` -1) or upper (1) bound, in any model with a likelihood.

    It is infinite if the profile stays flat, and NaN if the means leave their range before it.
    """
    error = float(norms(root[j], axis=0))
    if not error > 0:
        return best[j] if error == 0 else np.nan
    trace = side * (root @ (root[j] / error)) / error  # how the others follow coefficient j
    distance, farthest = cutoff * error, np.inf
    if separated:  # the standard error is no guide
        stride = max(abs(best[j]), 1e-3 * error)
        distance, farthest = min(distance, stride / 2), MAX_STRIDES * stride
    inner = last = ProfilePoint(0.0, 0.0, best)
    outer = np.inf
    for _ in range(MAX_STEPS):
        point = best_near(distance, inner.coefficients + (distance - inner.distance) * trace)
        if point is None:
            distance = (inner.distance + distance) / 2
            continue
        crossing = _crossing(last, point, cutoff)
        if abs(point.height - cutoff) < CLOSE_ENOUGH and crossing < np.inf:
            return best[j] + side * crossing
        if point.height >= cutoff:
            outer = distance
        elif distance > farthest:
            return side * np.inf
        else:
            trace = (point.coefficients - inner.coefficients) / (distance - inner.distance)
            inner = point
        last, distance = point, _next_distance(crossing, inner.distance, outer)
        if not inner.distance < distance < outer:  # the bracket has closed on a jump
            break
    return np.nan


def _crossing(first: ProfilePoint, second: ProfilePoint, cutoff: float) -> float:
    """The distance at which the line through two points rises to the cutoff."""
    run, rise = second.distance - first.distance, second.height - first.height
    return second.distance + (cutoff - second.height) * run / rise if run * rise > 0 else np.inf


def _next_distance(crossing: float, inner: float, outer: float) -> float:
    if outer == np.inf:
        return min(crossing, GROWTH * inner)
    return crossing if inner < crossing < outer else (inner + outer) / 2


def _point(fit: Profiled, j: int, distance: float, guess: Floats) -> ProfilePoint | None:
    """The best fit with coefficient j as in `guess`; None if none is found."""
    if fit.can_guide:
        root = fit.result.solution.padded_inverse
        along = root[j] / norms(root[j], axis=0)
        descent = Descent(guess, root - np.outer(root @ along, along))
        descent.root[j] = 0.0
        descend_together(
            evaluator(fit.data, fit.family),
            [descent],
            lambda d: d.knows_change_from(fit.result.deviance),
        )
        if descent.finished:
            return ProfilePoint(distance, _height(fit, descent.estimate), descent.coefficients)
    kept = fit.result.solution.kept
    pinned, found = Pinned(j, guess[j], kept[kept != j]), []
    for start in _starts(fit, j, guess):
        try:
            result = descend(fit.data, fit.family, fit.control, start, pinned)
        except LinregError:  # the means left the family's range
            continue
        if result.halved and not (fit.result.halved or fit.separated):
            continue  # it stuck at the edge of the range, short of the best fit there
        found.append(result)
        if result.converged and not fit.separated:  # under separation, a start can mislead
            break
    if not found:
        return None
    result = min(found, key=lambda result: result.deviance)
    return ProfilePoint(distance, _height(fit, result.deviance), result.coefficients)


def _height(fit: Profiled, deviance: float) -> float:
    return max(deviance - fit.result.deviance, 0) ** 0.5 / fit.scale


def _starts(fit: Profiled, j: int, guess: Floats) -> list[Floats | None]:
    """None stands for R's starting values."""
    best = fit.result.coefficients
    if fit.separated and guess[j] * best[j] > 0:  # a multiple of the estimates separates as they do
        return [guess, None, best * (guess[j] / best[j])]
    return [guess, None]
