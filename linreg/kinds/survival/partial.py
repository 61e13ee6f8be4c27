"""Cox's (1972) partial likelihood, its derivatives and its residuals.

Under Efron's (1977) rule, the k-th of d tied events meets a risk set from which the share
f = k / d of each of them has left. Under Breslow's, f is 0. With S the sums of risk * [1, x] over
the rows at risk, and D those over the tied events, that event meets S - f D. So all that is needed
of a time is S, D and five sums over f. See Therneau and Grambsch (2000), chapters 3 and 4.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.design.matrix import ModelMatrix
from linreg.fitting.newton import Derivatives
from linreg.kinds.survival.risk_sets import SAFE_LOG, Risks, RiskSets, sums_by
from linreg.kinds.survival.terms import STRATUM
from linreg.threads import one_thread

BLOCK_ROWS = 4096  # a weighted copy of so many stays in the cache


@dataclass(frozen=True, eq=False)
class PartialLikelihood:
    sets: RiskSets
    X: Floats  # a column of ones, then the others less their stratum's means
    means: Floats  # of each stratum, with 0 for the ones
    offset: Floats
    weights: Floats
    ties: str

    @classmethod
    def of(cls, matrix: ModelMatrix, ties: str) -> "PartialLikelihood":
        frame, X = matrix.frame, np.empty((len(matrix.frame), matrix.design.width - 1))
        weights = np.ones(len(X)) if frame.weights is None else frame.weights
        for rows, block in matrix.blocks():
            X[rows] = block
        strata = frame.y[:, STRATUM].astype(np.intp)
        sums = sums_by(strata, strata.max() + 1, weights, X)
        means = sums / np.where(sums[:, :1] > 0, sums[:, :1], 1)
        means[:, 0] = 0
        X -= means[strata] if len(means) > 1 else means
        offset = np.zeros(len(X)) if frame.offset is None else frame.offset - frame.offset.mean()
        return cls(RiskSets.of(frame.y, frame.weights), X, means, offset, weights, ties)

    @classmethod
    def of_predictions(cls, y: Floats, predicted: Floats, ties: str) -> "PartialLikelihood":
        ones = np.ones((len(y), 1))
        return cls(
            RiskSets.of(y), ones, 0 * ones[:1], predicted - predicted.mean(), ones[:, 0], ties
        )

    @cached_property
    def event_weights(self) -> Floats:
        """Their sum at each time."""
        sets = self.sets
        return np.bincount(sets.event_times, self.weights[sets.events], len(sets)).astype(float)

    @cached_property
    def steps(self) -> tuple[Integers, Floats, Floats]:
        """How many denominators each time has; then, for each of those in turn, f and a weight."""
        counts = np.bincount(self.sets.event_times, minlength=len(self.sets))
        counts = counts if self.ties == "efron" else np.ones_like(counts)
        within = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
        return counts, within / counts.repeat(counts), (self.event_weights / counts).repeat(counts)

    @cached_property
    def observed(self) -> Floats:
        """Each row's weight if it has the event, and else 0."""
        return self.weights * self.sets.is_event[self.sets.cells]

    def log_risks(self, coefficients: Floats) -> Floats:
        """A row of no weight is not let dwarf the others."""
        eta = self.X @ np.r_[0.0, coefficients] + self.offset
        return np.minimum(eta, SAFE_LOG, out=eta, where=self.weights == 0)

    def at(self, coefficients: Floats, with_means: bool = True) -> "Hazards":
        """The log-likelihood and the score need no means of x, which take most of the time."""
        eta = self.log_risks(coefficients)
        risks = self.sets.under(eta)
        at_risk, tied = risks.sums(self.weights, self.X if with_means else self.X[:, :1])
        total = at_risk[:, 0]
        counts, f, weights = self.steps
        left = 1 - f * (tied[:, 0] / total).repeat(counts)
        log_total = np.log(total) + risks.log_units
        loglik = self.observed @ eta - self.event_weights @ log_total - weights @ np.log(left)
        linear, starts = weights / left, np.cumsum(counts, dtype=int) - counts
        quadratic = linear / left
        terms = (linear, linear * f, quadratic, quadratic * f, quadratic * f * f)
        sums = np.array([np.add.reduceat(term, starts) for term in terms])
        S, D = (each[:, 1:] / total[:, None] for each in (at_risk, tied))
        return Hazards(self, float(loglik), risks, total, S, D, sums[:2], sums[2:])


@dataclass(frozen=True, eq=False)
class Hazards:
    """The risk sets under given coefficients. S and D are in units of the `total` risk.

    Each array has an entry for each time, and `linear[0] / total` is the baseline hazard.
    """

    likelihood: PartialLikelihood
    loglik: float
    risks: Risks
    total: Floats
    S: Floats
    D: Floats
    # With w the mean weight of a time's events, and l the share of its risk that is left at f:
    linear: Floats  # row k has the sum of w f^k / l, for k up to 1
    quadratic: Floats  # and here of w f^k / l^2, for k up to 2

    def derivatives(self) -> Derivatives:
        return self.loglik, self.score(), self.information()

    def score(self) -> Floats:
        likelihood = self.likelihood
        return ((likelihood.observed - likelihood.weights * self.expected) @ likelihood.X)[1:]

    @cached_property
    def expected(self) -> Floats:
        """Each row's cumulative hazard."""
        return self.risks.accumulated(*self.linear / self.total)

    def information(self, by_time: Floats | None = None) -> Floats:
        """The sum of the risk sets' covariances of x, each times `by_time`."""
        X, S, D = self.likelihood.X, self.S, self.D
        expected, quadratic = self.expected, self.quadratic
        if by_time is not None:
            expected = self.risks.accumulated(*by_time * self.linear / self.total)
            quadratic = by_time * quadratic
        expected = (self.likelihood.weights * expected)[:, None]
        blocks = (slice(first, first + BLOCK_ROWS) for first in range(0, len(X), BLOCK_ROWS))
        products = np.zeros((X.shape[1], X.shape[1]))
        with one_thread(*X.shape):
            for rows in blocks:
                products += X[rows].T @ (X[rows] * expected[rows])
            mixed = S.T * quadratic[1] @ D
            of_means = S.T * quadratic[0] @ S - mixed - mixed.T + D.T * quadratic[2] @ D
        return products[1:, 1:] - of_means

    def mean_hazards(self, power: int = 0) -> Floats:
        """At each time, the sum of f^power times the hazard times the mean of x."""
        plain, shifted = self.quadratic[power : power + 2, :, None] / self.total[:, None]
        return plain * self.S - shifted * self.D

    def schoenfeld(self) -> Floats:
        """For each event, its x less the mean of those at risk."""
        likelihood, (plain, shifted) = self.likelihood, self.linear[:, :, None]
        means = (plain * self.S - shifted * self.D) / likelihood.event_weights[:, None]
        return likelihood.X[likelihood.sets.events, 1:] - means[likelihood.sets.event_times]

    def scores(self) -> Floats:
        """Each row's part in the score, before its weight."""
        scores = self.risks.accumulated(self.mean_hazards(), self.mean_hazards(1))
        scores -= self.likelihood.X[:, 1:] * self.expected[:, None]
        scores[self.likelihood.sets.events] += self.schoenfeld()
        return scores
