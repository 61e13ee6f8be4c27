"""Profile likelihood: how the deviance rises as one coefficient is moved and the rest refitted.

The profile's `height` is the likelihood root: the root of the rise in scaled deviance (Venables and
Ripley 2002, section 8.4). It is nearly linear in the distance moved, so a secant search finds where
it reaches the cutoff in two or three fits.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, norms
from linreg.design.model_data import ModelData
from linreg.errors import LinregError
from linreg.fitting.bfgs import Evaluate, descend_together, holding
from linreg.fitting.generalized.families import Family
from linreg.fitting.generalized.iterations import Control, Iterated, Pinned, descend
from linreg.fitting.generalized.working import evaluator

MAX_STEPS = 40
CLOSE_ENOUGH = 1e-3  # in height; one more secant step follows
GROWTH = 3  # of the distance in one step, at most
MAX_STRIDES = 100  # under separation, a profile that is still low this many strides out is flat

# The best fit whose j-th coefficient is as in a guess: its height, and its coefficients.
BestWith = Callable[[int, Floats], tuple[float, Floats] | None]


class _ProfilePoint(NamedTuple):
    distance: float
    height: float
    coefficients: Floats


def profile_bound(
    best_with: BestWith,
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
    inner = last = _ProfilePoint(0.0, 0.0, best)
    outer = np.inf
    for _ in range(MAX_STEPS):
        found = best_with(j, inner.coefficients + (distance - inner.distance) * trace)
        if found is None:
            distance = (inner.distance + distance) / 2
            continue
        point = _ProfilePoint(distance, *found)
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


def _crossing(first: _ProfilePoint, second: _ProfilePoint, cutoff: float) -> float:
    """The distance at which the line through two points rises to the cutoff."""
    run, rise = second.distance - first.distance, second.height - first.height
    return second.distance + (cutoff - second.height) * run / rise if run * rise > 0 else np.inf


def _next_distance(crossing: float, inner: float, outer: float) -> float:
    if outer == np.inf:
        return min(crossing, GROWTH * inner)
    return crossing if inner < crossing < outer else (inner + outer) / 2


def by_bfgs(
    evaluate: Evaluate, root: Floats, least: float, j: int, guess: Floats
) -> tuple[float, Floats] | None:
    """The deviance and coefficients with the j-th held, guided by the `root` at the `least`."""
    descent = holding(guess, root, np.array([j]), guess[j])
    descend_together(evaluate, [descent], lambda d: d.knows_change_from(least))
    return (descent.estimate, descent.coefficients) if descent.finished else None


@dataclass(frozen=True, eq=False)
class Profiled:
    """What a profile needs of a glm."""

    data: ModelData
    family: Family
    control: Control
    result: Iterated
    scale: float  # the root of the dispersion
    separated: bool
    can_guide: bool

    def best_with(self, j: int, guess: Floats) -> tuple[float, Floats] | None:
        evaluate, root = evaluator(self.data, self.family), self.result.solution.padded_inverse
        quick = self.can_guide and by_bfgs(evaluate, root, self.result.deviance, j, guess)
        if (found := quick or self._by_irls(j, guess)) is None:
            return None
        deviance, coefficients = found
        return max(deviance - self.result.deviance, 0) ** 0.5 / self.scale, coefficients

    def _by_irls(self, j: int, guess: Floats) -> tuple[float, Floats] | None:
        kept, best = self.result.solution.kept, self.result.coefficients
        pinned, found = Pinned(j, guess[j], kept[kept != j]), []
        starts = [guess, None]  # None stands for R's starting values
        if self.separated and guess[j] * best[j] > 0:
            starts.append(best * (guess[j] / best[j]))  # it separates as the estimates do
        for start in starts:
            try:
                result = descend(self.data, self.family, self.control, start, pinned)
            except LinregError:  # the means left the family's range
                continue
            if result.halved and not (self.result.halved or self.separated):
                continue  # it stuck at the edge of the range, short of the best fit there
            found.append((result.deviance, result.coefficients))
            if result.converged and not self.separated:  # under separation, a start can mislead
                break
        return min(found, key=lambda pair: pair[0], default=None)
