"""What the smoothing parameters minimize, and its derivatives in rho = log(lambda) (Wood 2011).

Each is on the scale of a deviance. With the deviance D, the edf tau and the penalty P:

    GCV    n log(n D / (n - tau)^2)                 where the dispersion is estimated
    UBRE   D + 2 tau                                where it is 1
    REML   (D + P) / phi + log|X'WX + S| - log|S|   and terms in the dispersion phi alone

With S_j for one smooth's part of S, the code has these, each with a column for each j:

    own     the diagonal of S_j
    pulls   S_j b
    moves   db / d rho_j, which is -(X'WX + S)^-1 S_j b

The gradients are exact. The Hessians leave out that a glm's weights move with the coefficients.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy  # which loads scipy.special only when it is used

from linreg.arrays import Floats
from linreg.design.frame import Frame
from linreg.fitting.generalized.families import Family, prior_weights
from linreg.kinds.smooths.automatic.problem import Coordinates, PenalizedSolution, SmoothingProblem

GAMMA_STEPS = 8  # of Newton's method for the dispersion, from a start within a factor of 2


def estimates_scale(family: Family) -> bool:
    """mgcv takes a negative binomial's to be 1, where glm estimates it."""
    return family.estimates_dispersion and "theta" not in family.parameters


def coefficient_derivatives(
    at: PenalizedSolution, coordinates: Coordinates
) -> tuple[Floats, Floats]:
    """The `pulls` and the `moves`."""
    pulls = coordinates.membership * (at.lambdas * at.coefficients)[:, None]
    return pulls, -at.observed.inverse @ pulls


@dataclass(frozen=True, eq=False)
class PredictionError:
    coordinates: Coordinates
    frame: Frame
    family: Family

    @property
    def name(self) -> str:
        return "GCV" if estimates_scale(self.family) else "UBRE"

    def value(self, rho: Floats, deviance: Any, edf: Any, penalty: Any, log_det: Any) -> Any:
        n = len(self.frame)
        if self.name == "UBRE":
            return deviance + 2 * edf
        return n * np.log(n * deviance / (n - edf) ** 2)

    def reported(self, value: float) -> float:
        mean = value / len(self.frame)
        return mean - 1 if self.name == "UBRE" else np.exp(mean)

    def derivatives(
        self, problem: SmoothingProblem, at: PenalizedSolution
    ) -> tuple[Floats, Floats]:
        _, moves = coefficient_derivatives(at, self.coordinates)
        own, inverse = self.coordinates.membership * at.lambdas[:, None], at.expected.inverse
        pull = at.lambdas * at.coefficients
        d_deviance = -2 * pull @ moves
        crossed = (own * (inverse @ pull)[:, None]).T @ moves
        dd_deviance = 2 * (moves.T @ at.information @ moves + crossed + crossed.T)
        dd_deviance += np.diag(d_deviance)
        shrunk = inverse * at.lambdas @ inverse
        spread = inverse - shrunk
        d_edf = -spread.diagonal() @ own
        dd_edf = np.diag(d_edf) + 2 * own.T @ (inverse * spread) @ own
        d_edf += problem.trace_gradient(at, shrunk, is_observed=False) @ moves
        if self.name == "UBRE":
            return d_deviance + 2 * d_edf, dd_deviance + 2 * dd_edf
        n, left = len(self.frame), len(self.frame) - at.edf.sum()
        of_deviance, of_edf = d_deviance / at.deviance, d_edf / left
        hessian = dd_deviance / at.deviance - np.outer(of_deviance, of_deviance)
        hessian += 2 * (dd_edf / left + np.outer(of_edf, of_edf))
        return n * (of_deviance + 2 * of_edf), n * hessian


@dataclass(frozen=True, eq=False)
class RestrictedLikelihood:
    coordinates: Coordinates
    frame: Frame
    family: Family
    name = "REML"

    def value(self, rho: Floats, deviance: Any, edf: Any, penalty: Any, log_det: Any) -> Any:
        phi, coordinates = self.dispersion(deviance + penalty), self.coordinates
        volumes = log_det + coordinates.log_volume - rho @ self._ranks
        spread = self._saturated(phi) + coordinates.n_free * np.log(2 * np.pi * phi) / 2
        return (deviance + penalty) / phi + volumes - 2 * spread

    def reported(self, value: float) -> float:
        return value / 2

    def derivatives(
        self, problem: SmoothingProblem, at: PenalizedSolution
    ) -> tuple[Floats, Floats]:
        pulls, moves = coefficient_derivatives(at, self.coordinates)
        own, inverse = self.coordinates.membership * at.lambdas[:, None], at.observed.inverse
        total = at.deviance + at.lambdas @ at.coefficients**2
        phi = self.dispersion(total)
        penalties = at.coefficients @ pulls / phi
        rises = penalties + inverse.diagonal() @ own
        hessian = np.diag(rises) + 2 * pulls.T @ moves / phi - own.T @ inverse**2 @ own
        if estimates_scale(self.family):
            hessian -= np.outer(penalties, penalties) * phi / total
        by_weights = problem.trace_gradient(at, inverse, is_observed=True) @ moves
        return rises - self._ranks + by_weights, hessian

    def dispersion(self, total: Any) -> Any:
        """The one that is best for a penalized deviance."""
        if not estimates_scale(self.family):
            return 1.0
        n_free = self.coordinates.n_free
        phi = total / (len(self.frame) - n_free)
        for _ in range(GAMMA_STEPS if self.family.name == "Gamma" else 0):
            weights, counts = self._weights
            shape = weights / phi[..., None]
            gap = np.log(shape) - scipy.special.digamma(shape)
            excess = 2 * gap @ (weights * counts) - n_free * phi - total
            slope = 2 * (shape * (shape * scipy.special.zeta(2, shape) - 1)) @ counts - n_free
            phi = phi - excess / slope
        return phi

    def _saturated(self, phi: Any) -> Any:
        """The log-likelihood of means that equal the responses."""
        if self.family.name != "Gamma":
            return self._saturated_at_one - len(self.frame) * np.log(phi) / 2
        weights, counts = self._weights
        shape = weights / phi[..., None]
        each = shape * np.log(shape) - shape - scipy.special.gammaln(shape)
        return each @ counts - np.log(self.frame.y).sum()

    @cached_property
    def _saturated_at_one(self) -> float:
        frame, family = self.frame, self.family
        log_weights = np.sum(np.log(prior_weights(frame)))
        if family.loglik is None:
            return log_weights / 2
        if estimates_scale(family):
            log_variances = np.sum(np.log(family.variance(frame.y))) - log_weights
            return -(len(frame) * np.log(2 * np.pi) + log_variances) / 2
        means = frame.y.clip(1e-300, family.bounds[1] - 1e-16)
        return family.loglik(frame, means, 1.0).sum()

    @cached_property
    def _weights(self) -> Any:
        weights = np.broadcast_to(prior_weights(self.frame), len(self.frame))
        return np.unique(weights, return_counts=True)

    @cached_property
    def _ranks(self) -> Floats:
        return self.coordinates.membership.sum(axis=0)


SmoothnessCriterion = PredictionError | RestrictedLikelihood
