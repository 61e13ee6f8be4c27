"""The rows' scores w e x, in coordinates in which (X'WX)^-1 is the identity, and their sums."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from linreg.arrays import Floats, Integers
from linreg.design.matrix import ModelMatrix
from linreg.fitting.fit import Fit, RowValues

FAINT = 1e-4  # of the usual eigenvalue of a meat, which is 1 / n_rows


@dataclass(frozen=True, eq=False)
class Scores:
    """What a worker needs of a fit. Scores are in a `unit` in which their squares are safe."""

    row_values: Callable[[ModelMatrix], RowValues]
    inverse: Floats
    kept: Integers  # its rows that are not zero, which form a triangle
    unit: float

    @classmethod
    def of(cls, fit: Fit) -> "Scores":
        solution, unit = fit.solution, fit.solution.residual_norm or 1
        return cls(fit.row_values(), solution.padded_inverse, solution.kept, unit)

    def whitened(self, rows: Floats) -> Floats:
        """`rows @ inverse`, in half the time."""
        triangle = self.inverse
        if len(self.kept) < len(triangle):
            rows, triangle = rows[:, self.kept], triangle[self.kept]
        return blas.dtrmm(1.0, triangle.T, rows.T, lower=True).T if rows.size else rows

    def multipliers(self, values: RowValues) -> Floats:
        """The w e by which each row of X is multiplied."""
        residuals = values.residuals / self.unit
        return residuals if values.weights is None else values.weights * residuals

    def of_errors(self, matrix: ModelMatrix) -> list[Floats]:
        return [self.multipliers(self.row_values(matrix))]


@dataclass(frozen=True, eq=False)
class Stretch:
    """Consecutive rows: their Newey-West meat, and the scores at each end that neighbours reach."""

    meat: Floats
    head: Floats
    tail: Floats
    lag: int

    @classmethod
    def of(cls, scores: Floats, lag: int) -> "Stretch":
        """Rows k apart share lag + 1 - k windows of lag + 1 rows, which gives Bartlett's weight."""
        running = np.pad(scores, ((lag + 1, lag), (0, 0))).cumsum(axis=0)
        windows = running[lag + 1 :] - running[: -lag - 1]
        return cls(windows.T @ windows / (lag + 1), scores[:lag], _last(scores, lag), lag)

    def __add__(self, later: "Stretch") -> "Stretch":
        gaps = np.arange(len(self.tail), 0, -1)[:, None] + np.arange(len(later.head))
        bartlett = (1 - gaps / (self.lag + 1)).clip(0)
        across = self.tail.T @ bartlett @ later.head
        head = np.vstack([self.head, later.head])[: self.lag]
        tail = _last(np.vstack([self.tail, later.tail]), self.lag)
        return Stretch(self.meat + later.meat + across + across.T, head, tail, self.lag)


def exceeds(meat: Floats, least: float) -> bool:
    """Whether every eigenvalue is above `least`. Only the upper half is read."""
    shifted = meat.copy(order="F")
    np.fill_diagonal(shifted, meat.diagonal() - least)
    return not lapack.dpotrf(shifted, overwrite_a=True, clean=False)[1]


def _last(rows: Floats, count: int) -> Floats:
    return rows[max(len(rows) - count, 0) :]
