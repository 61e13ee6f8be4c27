"""Quasi-Newton steps to the least deviance, for a model whose information is roughly known.

A Newton step spends most of its time on the information matrix, which for a glm is X'WX. If that
is known from a sample of the rows or from a neighbouring model, a step needs only the score, and
the BFGS update corrects the matrix on the way (Nocedal and Wright 2006, section 6.1). Many models
can share one pass: each is a column of coefficients, with zeros for the terms that it lacks.

With score g and inverse information H, the step is H g. On a quadratic it would lower the deviance
by g'H g, the squared Newton decrement, which is called the `promised` fall here. Its root is the
length of the step in standard errors.

A descent that goes badly is given up, and its caller falls back on exact steps. So a poor guess
costs time and nothing else.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress, islice
from math import inf, sqrt

import numpy as np

from linreg.arrays import EPSILON, Floats, Integers, Mask, times
from linreg.fitting.likelihood import Criterion
from linreg.progress import tracked

MAX_PASSES = 20
MAX_HALVINGS = 3
ROUNDING = 100 * EPSILON  # of a deviance
SHARE_OF_CHANGE = 1e-8  # that a step may still promise, when a change in deviance is known
CAUTION = 100  # a model is beaten if it would lose even with this many times its promised fall
QUICKLY = 0.05  # provided that this promise is at most such a share of the one before
MAX_ROOT_VALUES = 2**24  # of the models that share their passes

# From coefficients with a column for each model, to the deviances and the scores, in one pass.
Evaluate = Callable[[Floats], tuple[Floats, Floats]]


@dataclass(eq=False)
class Descent:
    """One model on its way down. It is changed by each pass."""

    coefficients: Floats  # where the next pass looks
    root: Floats  # of the inverse information, with rows of zeros for coefficients that are held
    deviance: float = inf  # the least that was seen
    promised: float = inf  # by the step from there to `coefficients`
    shrinking: float = 1.0  # that promise, as a share of the one before
    passes: int = 0
    halvings: int = 0
    finished: bool = False
    _slope: Floats | None = None  # the score at the least deviance, in the root's coordinates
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
        change = min(abs(self.estimate - deviance), abs(deviance))  # a wild start proves nothing
        return self.promised <= SHARE_OF_CHANGE * change + ROUNDING * abs(deviance)

    def advance(self, deviance: float, score: Floats, root: Floats | None = None) -> bool:
        """Take in a pass. False if the step has to be cut back, or the start was out of range.

        Given the exact `root` at these coefficients, the next step is Newton's.
        """
        self.passes += 1
        has_fallen = -inf < deviance - ROUNDING * abs(deviance) <= self.deviance
        if not (has_fallen and np.isfinite(score).all()):
            self._halve()
            return False
        self.root = self.root if root is None else root
        slope = times(self.root.T, score)
        if root is None and self._slope is not None:
            slope = self._update_root(self._share * self._slope, self._slope - slope, slope)
        promised = float(slope @ slope)
        self.shrinking = min(promised / self.promised, 1.0) if 0 < self.promised < inf else 1.0
        self.deviance, self.promised, self._slope, self._share = deviance, promised, slope, 1.0
        self.coefficients = self.coefficients + self.step
        return True

    def _halve(self) -> None:
        if self._slope is None:
            self.halvings = MAX_HALVINGS
        else:
            self._share /= 2
            self.coefficients = self.coefficients - self._share * self.step
        self.halvings += 1

    def _update_root(self, step: Floats, change: Floats, slope: Floats) -> Floats:
        """BFGS in product form (Brodlie, Gourlay and Greenstadt 1973). It gives the new slope."""
        if not (curvature := step @ change) > 0:
            return slope
        update = step / sqrt(curvature) / sqrt(step @ step) - change / curvature
        self.root = self.root + np.outer(times(self.root, step), update)
        return slope + update * (step @ slope)


def holding(best: Floats, root: Floats, held: Integers, values: Floats | float) -> Descent:
    """With some coefficients held at `values`, from the normal approximation about `best`.

    It starts at the others' conditional mean, with their conditional covariance.
    """
    directions, factor = np.linalg.qr(root[held].T)
    along, move = root @ directions, np.linalg.solve(factor.T, values - best[held])
    start, rest = best + along @ move, root - along @ directions.T
    start[held], rest[held] = values, 0.0
    return Descent(start, rest, promised=float(move @ move))


def descend_together(
    evaluate: Evaluate,
    descents: Sequence[Descent],
    is_finished: Callable[[Descent], bool],
    beaten: Callable[[], Iterable[bool]] | None = None,
    max_passes: int = MAX_PASSES,
) -> None:
    """Each goes on until it `is_finished`, is among the `beaten`, or is given up."""
    for _ in tracked(range(max_passes), "Iterations"):
        if not (going := [d for d in descents if not d.finished and d.halvings <= MAX_HALVINGS]):
            return
        points = np.column_stack([descent.coefficients for descent in going])
        deviances, scores = evaluate(points)
        with np.errstate(all="ignore"):
            fell = list(map(Descent.advance, going, deviances.tolist(), scores.T))
        for descent, has_fallen in zip(going, fell, strict=True):
            descent.finished = has_fallen and descent.promised < inf and is_finished(descent)
        for descent in compress(descents, beaten() if beaten else ()):
            descent.finished = True


def nearby_deviances(
    evaluate: Evaluate,
    models: Iterator[tuple[Descent, int]],
    fit: tuple[float, int],
    criterion: Criterion | None,
) -> Iterator[tuple[float, int] | None]:
    """The deviance and rank of models near a `fit`, from a descent and a rank for each.

    None for one that is given up. With a `criterion`, one that cannot have the least is left rough.
    """
    for first in models:
        others = islice(models, MAX_ROOT_VALUES // (first[0].root.size + 1))
        descents, ranks = zip(first, *others, strict=True)
        beaten = criterion and partial(_beaten, fit, descents, ranks, criterion)
        descend_together(evaluate, descents, lambda d: d.knows_change_from(fit[0]), beaten)
        for descent, rank in zip(descents, ranks, strict=True):
            yield (descent.estimate, rank) if descent.finished else None


def _beaten(
    fit: tuple[float, int], descents: Sequence[Descent], ranks: Sequence[int], criterion: Criterion
) -> Mask:
    """Those that cannot have the lowest criterion, among them and the fit itself."""
    sizes = np.array([fit[1], *ranks])
    reached, promised = np.array([(fit[0], 0), *((d.deviance, d.promised) for d in descents)]).T
    # Steps that shrink slowly may be an extreme row's, which hides what the rest would gain.
    is_closing = np.array([d.deviance < inf and d.shrinking < QUICKLY for d in descents])
    with np.errstate(invalid="ignore"):  # one that is out of range has no figures
        hopes = criterion(reached - CAUTION * promised, sizes)
        return (hopes > criterion(reached, sizes).min())[1:] & is_closing
