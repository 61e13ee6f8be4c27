"""Maximize a kind's own log-likelihood by Newton's method, in memory or in chunks.

A kind supplies one function of the coefficients and a chunk. For logistic regression it would be:

    def derivatives(b, with_information, matrix):
        X, y, w = matrix.whole(), matrix.frame.y, prior_weights(matrix.frame)
        eta = X @ b
        p = expit(eta)
        information = X.T * (w * p * (1 - p)) @ X if with_information else 0.0
        return np.sum(w * (y * eta - np.logaddexp(0, eta))), X.T @ (w * (y - p)), information

    found = maximize(data, derivatives, start=np.zeros(p), has_classes=True)

It must apply the frame's weights, and give a log-likelihood of -inf where the coefficients are not
allowed, as when thresholds are out of order. It may be sent to Dask's workers. For speed it can
use `matrix.gradient_at` and `matrix.blocks`, which never write all of X. The information is
inverted as it stands, so columns that are far from zero should be centred first.

`maximize` treats a large fit as `glm` does: Newton's method on a sample of the rows, then BFGS on
all of them, which needs only scores, and last an exact Newton step, whose information gives the
covariance. `newton` is the plain loop with step-halving. It also serves a likelihood that is not a
sum over rows, such as Cox's.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import sqrt
from typing import Any

import numpy as np

from linreg.arrays import EPSILON, Floats, Integers
from linreg.design.design import Design
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.fitting.bfgs import Descent, Evaluate, descend_together, holding, nearby_deviances
from linreg.fitting.leverage import has_extreme_row
from linreg.fitting.likelihood import Criterion, LikelihoodFit
from linreg.fitting.sample import MAX_UNSAMPLED_ROWS, sample_of
from linreg.fitting.scored import ScoredFit
from linreg.threads import one_thread

# The log-likelihood, the score and the information, which may be 0 if it was not asked for.
Derivatives = tuple[float, Floats, Any]
OfChunk = Callable[[Floats, bool, ModelMatrix], Derivatives]
# The matrix that turns a sample's `root` into that of all the rows, if a kind knows a better one
# than the root of the sample's share.
Rescaling = Callable[[ModelData], Floats]

MAX_EVALUATIONS = 200
# Each is a promised fall in the deviance, so its root is a distance in standard errors.
TOLERANCE = 1e-12
TOLERANCE_OF_LARGE = 1e-7
TOLERANCE_OF_SAMPLE = 1e-4  # far below its own error, but only so does separation show
LINEAR = 0.1  # near a finite maximum, each promise is a far smaller share of the one before


@dataclass(frozen=True, eq=False)
class Maximum:
    coefficients: Floats
    loglik: float
    root: Floats  # of the inverse information, with rows of zeros for coefficients that are held
    iterations: int
    converged: bool
    # The last step, if the likelihood was still creeping up along it, as under separation.
    diverging: Floats | None
    is_singular: bool  # the information is not positive definite, so `root` means nothing


class NewtonFit(LikelihoodFit, ScoredFit):
    """A fit at a `Maximum`. A model without some terms is found from it by BFGS, with no refit."""

    @abstractmethod
    def evaluator(self) -> Evaluate:
        """The deviance and the score on the fitted rows, at any coefficients."""

    @cached_property
    def can_guide(self) -> bool:
        """Its estimates are finite and unique, and their covariance describes the likelihood."""
        is_sound = not self.notes and not len(self.aliased)
        return is_sound and not has_extreme_row(self.data, self.column_estimates.root)

    def deviances(
        self, designs: Sequence[Design], criterion: Criterion | None = None
    ) -> list[tuple[float, int]]:
        own, best, refitted = self.design, self.estimates.coefficients, super().deviances
        are_within = (d.intercept == own.intercept and {*d.terms} <= {*own.terms} for d in designs)
        if not (self.can_guide and all(are_within)):
            return refitted(designs)

        def model(design: Design) -> tuple[Descent, int]:
            held = self.positions_of(i for i, t in enumerate(own.terms) if t not in design.terms)
            return holding(best, self.bread_root, held, 0.0), self.rank - len(held)

        with one_thread(self.nobs, len(best)):
            fitted = self.deviance, self.rank
            found = nearby_deviances(self.evaluator(), map(model, designs), fitted, criterion)
            return [known or refitted([d])[0] for known, d in zip(found, designs, strict=True)]


def maximize(
    data: ModelData,
    of_chunk: OfChunk,
    start: Floats,
    has_classes: bool = False,
    rescaling: Rescaling | None = None,
) -> Maximum:
    """With `has_classes`, the sample seeks out rare ones."""
    unit = data.tally.total_weight / data.tally.weighted  # the deviance grows with the weights
    derivatives = partial(_summed, data, of_chunk)
    with one_thread(data.tally.weighted, len(start)):
        if descent := _from_sample(data, of_chunk, start, has_classes, rescaling):
            found = newton(derivatives, descent.coefficients, TOLERANCE_OF_LARGE * unit)
            if found.converged and found.diverging is None:
                return replace(found, iterations=descent.passes + found.iterations)
        return newton(derivatives, start, TOLERANCE * unit)


def newton(
    derivatives: Callable[[Floats], Derivatives],
    start: Floats,
    tolerance: float = TOLERANCE,
    free: Integers | None = None,
) -> Maximum:
    """Only the `free` coefficients move. The likelihood at the `start` must be finite."""
    free = np.arange(len(start)) if free is None else free
    descent, is_singular = Descent(start, np.zeros((len(start), len(free)))), True
    while descent.passes < MAX_EVALUATIONS and not descent.promised <= tolerance:
        with np.errstate(all="ignore"):
            loglik, score, information = derivatives(descent.coefficients)
        root, has_failed = descent.root, True
        if is_finite := np.isfinite(loglik) and np.isfinite(information).all():
            root, has_failed = _inverse_root(information, free)
        elif not descent.passes:
            raise ValueError("The log-likelihood or its information is not finite at the start.")
        if descent.advance(-2 * loglik if is_finite else np.nan, score, root):
            is_singular = has_failed
    steps = descent.passes - descent.halvings
    converged = descent.promised <= tolerance
    is_creeping = steps > 1 and descent.shrinking > LINEAR
    return Maximum(
        coefficients=descent.coefficients,
        loglik=-descent.estimate / 2,
        root=descent.root,
        iterations=steps,
        converged=converged,
        diverging=descent.step if converged and is_creeping else None,
        is_singular=is_singular,
    )


def _inverse_root(information: Floats, free: Integers) -> tuple[Floats, bool]:
    """Also whether an eigenvalue had to be made positive, so that the step leads uphill."""
    own = information[np.ix_(free, free)]
    scales = np.sqrt(np.abs(own.diagonal()))
    scales[scales == 0] = 1.0
    values, vectors = np.linalg.eigh(own / scales / scales[:, None])
    least = len(free) * EPSILON * values.max(initial=1.0)
    root = np.zeros((len(information), len(free)))
    root[free] = vectors / scales[:, None] / np.sqrt(np.abs(values).clip(least))
    return root, bool((values < least).any())


def _from_sample(
    data: ModelData,
    of_chunk: OfChunk,
    start: Floats,
    has_classes: bool,
    rescaling: Rescaling | None,
) -> Descent | None:
    """BFGS on all the rows, from the sample's maximum. None if the sample is no guide."""
    if data.tally.weighted <= MAX_UNSAMPLED_ROWS:
        return None
    if (sampled := data.reduce(partial(_sample, has_classes)).of(data)) is None:
        return None
    (sample, share), unit = sampled, data.tally.total_weight / data.tally.weighted
    guide = newton(partial(_summed, sample, of_chunk), start, TOLERANCE_OF_SAMPLE * unit)
    if not guide.converged or guide.is_singular or guide.diverging is not None:
        return None

    def is_close(descent: Descent) -> bool:
        """If the promises go on shrinking so, the exact step that follows will be the last."""
        return descent.promised * descent.shrinking <= TOLERANCE_OF_LARGE * unit

    root = rescaling(sample) @ guide.root if rescaling else sqrt(share) * guide.root
    descent = Descent(guide.coefficients, root)
    descend_together(evaluator(data, of_chunk), [descent], is_close)
    return descent if descent.finished else None


def evaluator(data: ModelData, of_chunk: OfChunk) -> Evaluate:
    """All the points share one reading of each chunk."""

    @np.errstate(all="ignore")
    def at(points: Floats, matrix: ModelMatrix) -> tuple[Floats, Floats]:
        counted = matrix.counted()
        logliks, scores, _ = zip(*(of_chunk(b, False, counted) for b in points.T), strict=True)
        return -2 * np.array(logliks), np.column_stack(scores)

    return lambda points: data.reduce(partial(at, points))


def _summed(data: ModelData, of_chunk: OfChunk, coefficients: Floats) -> Derivatives:
    return data.reduce(lambda matrix: of_chunk(coefficients, True, matrix.counted()))


def _sample(has_classes: bool, matrix: ModelMatrix) -> Any:
    matrix = matrix.counted()
    return sample_of(matrix, matrix.frame.y.astype(np.intp) if has_classes else None)
