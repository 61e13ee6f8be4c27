"""Cheap steps to the best fit, for a model whose curvature is roughly known.

A step of IRLS spends most of its time on X'WX. If that is known from a sample of the rows or from
a neighbouring model, a step needs only the slope X'r, and BFGS mends the curvature on the way.
Many models can then share one pass: each is a column of coefficients, with zeros for the terms
that it lacks.

The deviance must be convex. A descent that goes badly is given up, and its caller falls back on
IRLS, so a poor guess costs time and nothing else.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from math import inf, sqrt

import numpy as np

from linreg.arrays import EPSILON, Floats, times
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.fitting.generalized.families import Family
from linreg.progress import tracked

MOST_PASSES = 20
MOST_HALVINGS = 3
ROUNDING = 100 * EPSILON  # of a deviance
SHARE_OF_CHANGE = 1e-8  # that a step may still promise, when a change in deviance is known


@dataclass(eq=False)
class Descent:
    """One model on its way down. It is changed by each pass."""

    coefficients: Floats  # where the next pass looks
    root: Floats  # of the guess at (X'WX)^-1, with rows of zeros for coefficients that are held
    deviance: float = inf  # the least that was seen
    promised: float = inf  # by the step from there to `coefficients`
    shrinking: float = 1.0  # that promise, as a share of the one before
    passes: int = 0
    halvings: int = 0
    finished: bool = False
    _slope: Floats | None = None  # where the deviance was least, in the root's coordinates
    _share: float = 1.0  # of the whole step, that is being tried

    @property
    def estimate(self) -> float:
        return self.deviance - self.promised

    @property
    def step(self) -> Floats:
        """The whole of the one that is being tried."""
        assert self._slope is not None
        return times(self.root, self._slope)

    def knows_change_from(self, deviance: float) -> bool:
        change = abs(self.estimate - deviance)
        return self.promised <= SHARE_OF_CHANGE * change + ROUNDING * abs(deviance)

    def advance(self, deviance: float, gradient: Floats) -> bool:
        """Take in a pass. False if the step has to be cut back, or the start was out of range."""
        self.passes += 1
        has_fallen = deviance - ROUNDING * abs(deviance) <= self.deviance
        if not (has_fallen and np.isfinite(gradient).all()):
            self._halve()
            return False
        slope = times(self.root.T, gradient)
        if self._slope is not None:
            slope = self._mend_root(self._share * self._slope, self._slope - slope, slope)
        promised = float(slope @ slope)
        self.shrinking = min(promised / self.promised, 1.0) if 0 < self.promised < inf else 1.0
        self.deviance, self.promised, self._slope, self._share = deviance, promised, slope, 1.0
        self.coefficients = self.coefficients + self.step
        return True

    def _halve(self) -> None:
        if self._slope is None:
            self.halvings = MOST_HALVINGS
        else:
            self._share /= 2
            self.coefficients = self.coefficients - self._share * self.step
        self.halvings += 1

    def _mend_root(self, step: Floats, change: Floats, slope: Floats) -> Floats:
        """BFGS's update, in the form that keeps a root; and the slope in the new coordinates."""
        if not (bend := step @ change) > 0:
            return slope
        mend = step / sqrt(bend) / sqrt(step @ step) - change / bend
        self.root = self.root + np.outer(times(self.root, step), mend)
        return slope + mend * (step @ slope)


def descend_together(
    data: ModelData,
    family: Family,
    descents: Sequence[Descent],
    is_finished: Callable[[Descent], bool],
    beaten: Callable[[], Iterable[bool]] | None = None,
    most: int = MOST_PASSES,
    blind: bool = False,
) -> None:
    """Each goes on until it `is_finished`, is among the `beaten`, or is given up.

    A `blind` descent saves the logarithms of the deviance, and takes it to be 0.
    """
    for _ in tracked(range(most), "Iterations"):
        if not (going := [d for d in descents if not d.finished and d.halvings <= MOST_HALVINGS]):
            return
        points = np.column_stack([descent.coefficients for descent in going])
        deviances, gradients = data.reduce(partial(_deviances_and_gradients, family, points, blind))
        with np.errstate(all="ignore"):
            fell = list(map(Descent.advance, going, deviances.tolist(), gradients.T))
        for descent, has_fallen in zip(going, fell, strict=True):
            descent.finished = has_fallen and descent.promised < inf and is_finished(descent)
        for descent in compress(descents, beaten() if beaten else ()):
            descent.finished = True


@np.errstate(all="ignore")
def _deviances_and_gradients(
    family: Family, points: Floats, blind: bool, matrix: ModelMatrix
) -> tuple[Floats, Floats]:
    """At each column of coefficients: the deviance, and minus half its gradient."""
    matrix = matrix.counted()
    frame, deviances, (low, high) = matrix.frame, np.zeros(points.shape[1]), family.bounds

    def scores(rows: slice, products: Floats) -> Floats:
        eta, y = products.T, frame.y[rows]  # a row for each model
        if frame.offset is not None:
            eta += frame.offset[rows]
        mu = family.link.inverse(eta)
        found = family.scores(y, eta, mu)
        if not family.allows_any_predictor:
            deviances[~((mu.min(axis=1) > low) & (mu.max(axis=1) < high))] = inf
        if frame.weights is not None:
            found *= frame.weights[rows]
        if not blind:
            units = family.deviances(y, eta, mu)
            deviances[:] += (units if frame.weights is None else units * frame.weights[rows]).sum(1)
        return found.T

    return deviances, matrix.there_and_back(points, scores)
