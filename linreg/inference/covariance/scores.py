"""The rows' scores, whitened: in coordinates in which the bread is the identity.

They are also divided by a `unit`, so that no square overflows and a meat's eigenvalues are near
1 / n. The covariance is then unit^2 * bread_root @ meat @ bread_root.T.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import blas, lapack, rq

from linreg.arrays import Floats, Integers
from linreg.design.matrix import ModelMatrix
from linreg.fitting.fit import Fit, RowValues
from linreg.fitting.scored import ScoredFit
from linreg.inference.covariance.groupings import Groups
from linreg.solve.triangle import triangular
from linreg.threads import one_thread

BLOCK_ROWS = 2**13  # which stay in the cache
NEARLY_SINGULAR = 1e-4  # an eigenvalue of a meat, as a share of the usual 1 / n
RANK_TOLERANCE = 1e-10  # the least squared length of a direction, where the largest are near 1

SandwichFit = Fit | ScoredFit


@dataclass(frozen=True, eq=False)
class Scores(ABC):
    """What a worker needs of a fit."""

    bread_root: Floats
    kept: Integers  # its rows that are not zero, which form an upper triangle
    unit: float

    @property
    def rank(self) -> int:
        return int(self.bread_root.shape[1])

    @abstractmethod
    def sums(self, matrix: ModelMatrix, groups: Groups) -> Floats:
        """A row for each cluster."""

    @abstractmethod
    def information(self, directions: Floats, matrix: ModelMatrix, groups: Groups) -> Floats:
        """Each cluster's share of the information, times each direction, side by side.

        These are the sums that it would have if the errors lay along that direction.
        """

    def step(self, totals: Floats) -> Floats:
        """The directions by which the estimates would move, to bring such totals to zero."""
        return totals

    def whitened(self, rows: Floats) -> Floats:
        """`rows @ bread_root`, in half the time."""
        triangle = self.bread_root
        if len(self.kept) < len(triangle):
            rows, triangle = rows[:, self.kept], triangle[self.kept]
        return blas.dtrmm(1.0, triangle.T, rows.T, lower=True).T if rows.size else rows


@dataclass(frozen=True, eq=False)
class RegressionScores(Scores):
    """Those of lm and glm are w e x, so the model matrix sums them without writing them out."""

    row_values: Callable[[ModelMatrix], RowValues]

    @classmethod
    def of(cls, fit: Fit) -> "RegressionScores":
        solution, unit = fit.solution, fit.solution.residual_norm or 1
        return cls(solution.padded_inverse, solution.kept, unit, fit.row_values())

    def multipliers(self, values: RowValues) -> Floats:
        """The w e by which each row of X is multiplied."""
        residuals = values.residuals / self.unit
        return residuals if values.weights is None else values.weights * residuals

    def sums(self, matrix: ModelMatrix, groups: Groups) -> Floats:
        return self._sums(self.multipliers(self.row_values(matrix)), matrix, groups)

    def information(self, directions: Floats, matrix: ModelMatrix, groups: Groups) -> Floats:
        errors = matrix.times(self.bread_root @ directions.T).T
        if (weights := self.row_values(matrix).weights) is not None:
            errors = errors * weights
        return np.hstack([self._sums(each, matrix, groups) for each in errors])

    def _sums(self, multipliers: Floats, matrix: ModelMatrix, groups: Groups) -> Floats:
        return self.whitened(matrix.sums_by(groups.codes, len(groups.labels), multipliers))


@dataclass(frozen=True, eq=False)
class GivenScores(Scores):
    """Those of another kind. Their outer products stand in for each row's information."""

    of_rows: Callable[[ModelMatrix], Floats]
    meat: Floats  # the sum of those products, which is HC0's
    is_tabulated: bool

    @classmethod
    def of(cls, fit: ScoredFit) -> "GivenScores":
        root, kept = fit.bread_root.copy(), np.flatnonzero(fit.bread_root.any(axis=1))
        root[kept] = rq(root[kept], mode="r")
        scores = cls(root, kept, 1.0, fit.scores(), np.empty(0), fit.is_tabulated)
        meat = fit.data.reduce(scores._products)
        unit = float(np.sqrt(fit.nobs * meat.trace() / len(kept))) or 1.0
        return replace(scores, unit=unit, meat=meat / unit**2)

    def sums(self, matrix: ModelMatrix, groups: Groups) -> Floats:
        return self.whitened(groups.sums(self.of_rows(matrix))) / self.unit

    def information(self, directions: Floats, matrix: ModelMatrix, groups: Groups) -> Floats:
        rows = self.whitened(self._factors(matrix)) / self._typical
        return np.hstack([groups.sums(rows * each[:, None]) for each in directions @ rows.T])

    def step(self, totals: Floats) -> Floats:
        information = self.meat * (self.unit / self._typical) ** 2
        return totals @ np.linalg.pinv(information, rcond=1e-13, hermitian=True)

    @property
    def _typical(self) -> float:
        """The unit in which the information's eigenvalues are near 1, as a regression's are."""
        return self.unit * float(np.sqrt(self.meat.trace() / len(self.meat))) or 1.0

    def _factors(self, matrix: ModelMatrix) -> Floats:
        """Of the outer products. Those of w cases add up to w s s', and not to (w s)(w s)'."""
        rows, counts = self.of_rows(matrix), matrix.frame.weights
        if counts is None or not self.is_tabulated:
            return rows
        return rows / np.sqrt(np.maximum(counts, 1))[:, None]

    def _products(self, matrix: ModelMatrix) -> Floats:
        rows = self._factors(matrix)
        parts = np.array_split(rows, len(rows) // BLOCK_ROWS + 1)
        blocks = (self.bread_root.T @ part.T for part in parts)
        with one_thread(*rows.shape):
            return np.asarray(sum(block @ block.T for block in blocks))


def scores_of(fit: SandwichFit) -> Scores:
    return RegressionScores.of(fit) if isinstance(fit, Fit) else GivenScores.of(fit)


def exceeds(meat: Floats, least: float) -> bool:
    """Whether every eigenvalue is above `least`. Only the upper half is read."""
    shifted = meat.copy(order="F")
    np.fill_diagonal(shifted, meat.diagonal() - least)
    return not lapack.dpotrf(shifted, overwrite_a=True, clean=False)[1]


def root_of(meat: Floats, rounding: float) -> Floats:
    """The triangle whose cross-product is the meat, less any eigenvalues up to `rounding`."""
    values, vectors = np.linalg.eigh(meat)
    return triangular((vectors * np.sqrt(values * (values > rounding))).T)
