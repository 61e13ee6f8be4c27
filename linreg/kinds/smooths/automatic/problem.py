"""The penalized fit at given smoothing parameters, in coordinates where the penalty is diagonal.

The first columns have no penalty, and are orthonormal. The others are orthogonal to those, and a
smooth's penalty is its lambda times the sum of squares of its own coefficients.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.linalg import lapack

from linreg.arrays import EPSILON, Floats, Integers, central_difference
from linreg.design.design import Design
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.fitting.generalized.families import Family, prior_weights
from linreg.fitting.generalized.working import (
    constant_start,
    deviance_at,
    out_of_range,
    working_values,
)
from linreg.fitting.newton import TOLERANCE, Derivatives, newton
from linreg.kinds.smooths.automatic.smooths import Smooth, parametric_width
from linreg.solve.least_squares import column_noise, least_squares
from linreg.solve.triangle import triangular

SMOOTH_NOISE = 1e-8  # a smooth's straight line is known to no more digits than this
SEPARATION_RIDGE = 1e-9  # keeps finite the coefficients that separation would send to infinity


@dataclass(frozen=True, eq=False)
class Coordinates:
    to_model: Floats  # the model's coefficients are this times those here
    owners: Integers  # the smooth of each column here; -1 for a parametric one
    n_free: int
    log_volume: float  # what the log determinant of X'WX + S has lost by the change

    @cached_property
    def blocks(self) -> list[slice]:
        """The coefficients that each smoothing parameter penalizes."""
        _, starts = np.unique(self.owners[self.n_free :], return_index=True)
        return [slice(*ends) for ends in pairwise([*starts + self.n_free, len(self.owners)])]

    @cached_property
    def membership(self) -> Floats:
        """The same as a matrix of indicators, with a column for each smoothing parameter."""
        members = np.zeros((len(self.owners), len(self.blocks)))
        for j, block in enumerate(self.blocks):
            members[block, j] = 1.0
        return members

    @classmethod
    def of(cls, design: Design, triangle: Floats, smooths: Sequence[Smooth]) -> "Coordinates":
        """Of unpenalized columns that repeat earlier ones, as in x + s(x), the later go."""
        n_parametric = parametric_width(design, smooths)
        natural = np.eye(len(design.assign))
        owners, is_free = np.full(len(natural), -1), np.ones(len(natural), bool)
        for j, smooth in enumerate(smooths):
            owners[smooth.columns] = j
            if smooth.basis.splines:
                natural[smooth.columns, smooth.columns] = smooth.basis.natural
            is_free[smooth.columns][smooth.basis.n_free :] = False
        columns = triangle[:, design.first : -1] @ natural
        noise = column_noise(triangle, design.precision)[design.first : -1]
        noise[n_parametric:] = SMOOTH_NOISE * np.linalg.norm(columns[:, n_parametric:], axis=0)
        found = least_squares(np.c_[columns[:, is_free], triangle[:, -1]], noise[is_free])
        kept = np.flatnonzero(is_free)[found.kept]
        free = natural[:, kept] @ found.inverse
        overlap = (columns[:, kept] @ found.inverse).T @ columns[:, ~is_free]
        return cls(
            np.hstack([free, natural[:, ~is_free] - free @ overlap]),
            np.r_[owners[kept], owners[~is_free]],
            len(kept),
            2 * float(np.log(np.abs(found.factor.diagonal()[:-1])).sum()),
        )


@dataclass(frozen=True, eq=False)
class Posterior:
    """The coefficients' covariance at a dispersion of 1, which is the inverse of X'WX + S."""

    root: Floats  # the inverse is root @ root.T
    inverse: Floats
    log_determinant: float  # of X'WX + S

    @classmethod
    def of(cls, information: Floats, lambdas: Floats) -> "Posterior":
        factor, has_failed = lapack.dpotrf(information + np.diag(lambdas))
        if has_failed or not np.isfinite(log_determinant := 2 * np.log(factor.diagonal()).sum()):
            raise np.linalg.LinAlgError
        root = lapack.dtrtri(factor)[0]
        return cls(root, root @ root.T, log_determinant)


@dataclass(frozen=True, eq=False)
class PenalizedSolution:
    lambdas: Floats  # for each coefficient
    coefficients: Floats
    deviance: float
    information: Floats  # X'WX, with Fisher's weights
    expected: Posterior  # with those
    observed: Posterior  # with Newton's, which are the same under a canonical link

    @cached_property
    def edf(self) -> Floats:
        """Of each coefficient: the diagonal of F = (X'WX + S)^-1 X'WX."""
        return 1 - self.lambdas * self.expected.inverse.diagonal()

    @property
    def reference_df(self) -> Floats:
        """The diagonal of 2F - FF, which allows for the bias of smoothing."""
        return 1 - self.lambdas * (self.expected.inverse**2 @ self.lambdas)


@dataclass(frozen=True, eq=False)
class LinearProblem:
    """The deviance is |y - X b|^2 + rest. A triangle can stand for the rows."""

    X: Floats
    y: Floats
    rest: float

    @cached_property
    def information(self) -> Floats:
        return self.X.T @ self.X

    def solve(self, lambdas: Floats, start: Floats | None = None) -> PenalizedSolution:
        posterior = Posterior.of(self.information, lambdas)
        coefficients = posterior.inverse @ (self.y @ self.X)
        residuals = self.y - self.X @ coefficients
        deviance = float(residuals @ residuals) + self.rest
        return PenalizedSolution(
            lambdas, coefficients, deviance, self.information, posterior, posterior
        )

    def trace_gradient(self, at: PenalizedSolution, form: Floats, is_observed: bool) -> Floats:
        return np.zeros(len(form))

    def linearized(self, at: PenalizedSolution) -> "LinearProblem":
        return self


@dataclass(frozen=True, eq=False)
class GeneralizedProblem:
    X: Floats
    rows: ModelMatrix
    family: Family
    start: Floats  # which keeps the means in their range

    @cached_property
    def information(self) -> Floats:
        """At the start."""
        return self._products(self.fisher_weights(self.predictor(self.start)))

    def solve(self, lambdas: Floats, start: Floats | None = None) -> PenalizedSolution:
        lambdas = np.maximum(lambdas, self.ridge * (lambdas == 0))

        def derivatives(b: Floats) -> Derivatives:
            eta = self.predictor(b)
            if not np.isfinite(deviance := self._deviance(eta)):
                return -np.inf, b, 0.0
            information = self._products(self._newton_weights(eta)) + np.diag(lambdas)
            score = self._scores(eta) @ self.X - lambdas * b
            return -(deviance + lambdas @ b**2) / 2, score, information

        if start is None or not np.isfinite(self._deviance(self.predictor(start))):
            start = self.start
        found = newton(derivatives, start, tolerance=TOLERANCE * self._unit)
        eta = self.predictor(found.coefficients)
        if not (found.converged and np.isfinite(deviance := self._deviance(eta))):
            raise np.linalg.LinAlgError
        information = self._products(self.fisher_weights(eta))
        observed = expected = Posterior.of(information, lambdas)
        if not self.family.is_canonical:
            observed = Posterior.of(self._products(self._newton_weights(eta)), lambdas)
        return PenalizedSolution(
            lambdas, found.coefficients, deviance, information, expected, observed
        )

    def trace_gradient(self, at: PenalizedSolution, form: Floats, is_observed: bool) -> Floats:
        """The gradient of trace(form X'WX) in the coefficients, on which the weights depend."""
        weights = self._newton_weights if is_observed else self.fisher_weights
        slopes = self._slope(weights, self.predictor(at.coefficients))
        return (slopes * np.einsum("ij,ij->i", self.X @ form, self.X)) @ self.X

    def linearized(self, at: PenalizedSolution) -> LinearProblem:
        """The working model of IRLS, which has the same solution and deviance there."""
        eta = self.predictor(at.coefficients)
        residuals, weights = self._working(eta)
        rows = np.c_[self.X, self.X @ at.coefficients + residuals] * np.sqrt(weights)[:, None]
        factor = triangular(rows)
        return LinearProblem(
            factor[:, :-1], factor[:, -1], at.deviance - float(weights @ residuals**2)
        )

    def predictor(self, coefficients: Floats) -> Floats:
        offset = self.rows.frame.offset
        return self.X @ coefficients + (0.0 if offset is None else offset)

    def fisher_weights(self, eta: Floats) -> Floats:
        return self._working(eta)[1]

    @cached_property
    def ridge(self) -> float:
        """For the unpenalized coefficients, whose information is the identity at unit weights."""
        least = min(self.information.diagonal()[0], 1.0)
        return SEPARATION_RIDGE * least * self.family.reaches_bounds

    @cached_property
    def _unit(self) -> float:
        """The size of the deviance, to which its rounding is proportional."""
        return max(self._deviance(self.predictor(self.start)), EPSILON**2)

    def _deviance(self, eta: Floats) -> float:
        return deviance_at(self.family, eta, self.family.link.inverse(eta), self.rows)

    def _working(self, eta: Floats) -> tuple[Floats, Any]:
        values = working_values(self.family, eta, self.family.link.inverse(eta), self.rows)
        return values.residuals, values.weights

    def _scores(self, eta: Floats) -> Floats:
        scores = self.family.scores(self.rows.frame.y, eta, self.family.link.inverse(eta))
        return scores * prior_weights(self.rows.frame)

    def _newton_weights(self, eta: Floats) -> Floats:
        if self.family.is_canonical:
            return self.fisher_weights(eta)
        return -self._slope(self._scores, eta)

    def _slope(self, function: Callable[[Floats], Floats], eta: Floats) -> Floats:
        """By a central difference, whose step keeps the mean inside its range."""
        family, step = self.family, np.full(len(eta), 1e-4)
        if family.link.logs is None:
            step *= np.abs(eta)
        if family.is_binomial and not family.allows_any_predictor:
            step = np.minimum(step, 1e-4 * np.abs(eta - family.link.of_mean(1.0)))
        return central_difference(function, eta, step)

    def _products(self, weights: Floats) -> Floats:
        return self.X.T * weights @ self.X


SmoothingProblem = LinearProblem | GeneralizedProblem


def smoothing_problem(
    data: ModelData, triangle: Floats, coordinates: Coordinates, family: Family
) -> SmoothingProblem:
    columns, y = triangle[:, data.design.first : -1], triangle[:, -1]
    X = columns @ coordinates.to_model
    if family.is_linear:  # a little is left over, so that a perfect fit has a logarithm
        return LinearProblem(X, y, rest=EPSILON**2 * float(y @ y) + 1e-300)
    if (constant := constant_start(data, family)) is None:
        raise out_of_range(family)
    start = np.linalg.lstsq(X, columns @ constant, rcond=None)[0]
    rows = data.in_memory("gam").counted()
    return GeneralizedProblem(rows.times(coordinates.to_model), rows, family, start)
