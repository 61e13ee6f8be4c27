"""Penalized least squares, from a triangle or from rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas

from linreg.arrays import Floats
from linreg.kinds.penalized.solve.early_stop import CoordinateDescent
from linreg.kinds.penalized.solve.problem import PathPoint, PathProblem, Solver
from linreg.kinds.penalized.solve.scaling import Penalty, Scaling, centred, spreads


@dataclass(frozen=True, eq=False)
class Gaussian(PathProblem):
    y: Floats  # scaled to length 1
    centre: float  # of y, on that scale

    @classmethod
    def of_triangle(cls, factor: Floats, n_rows: int, penalty: Penalty) -> "Gaussian":
        """From the triangle of the weighted [1, X, y]."""
        rows = factor[:, 1:] / factor[0, 0]
        deviations = rows[1:] if len(rows) > 1 else 0 * rows
        return cls._of(rows[0], np.asfortranarray(deviations), n_rows, penalty)

    @classmethod
    def of_rows(cls, rows: Floats, weights: Floats | None, penalty: Penalty) -> "Gaussian":
        """From [X, y], where a triangle would be larger than the rows. They are overwritten."""
        shares = np.full(len(rows), 1 / len(rows)) if weights is None else weights / weights.sum()
        return cls._of(*centred(np.asfortranarray(rows), shares), len(rows), penalty)

    @classmethod
    def _of(cls, means: Floats, rows: Floats, n_rows: int, penalty: Penalty) -> "Gaussian":
        scaling = Scaling.of(means[:-1], rows[:, :-1], penalty)
        centre = means[-1] * penalty.intercept
        if not penalty.intercept:
            rows = np.asfortranarray(np.vstack([means, rows]))
        unit = float(spreads(np.array([centre]), rows[:, -1:])[0])
        rows *= np.append(scaling.multipliers, 1 / unit if unit else 0.0)
        unit = unit or 1.0
        return cls(rows[:, :-1], penalty, scaling, n_rows, unit, rows[:, -1], centre / unit)

    @cached_property
    def null(self) -> PathPoint:
        return PathPoint(self.centre, np.zeros(self.x.shape[1]), self.y, blas.ddot(self.y, self.y))

    def has_levelled(self, explained: list[float]) -> bool:
        return explained[-1] - explained[-2] < 1e-5 * explained[-1]

    def solutions(self, lambdas: Floats) -> Iterator[PathPoint]:
        if (thresh := self.penalty.thresh) is None:
            return super().solutions(lambdas)
        factors = np.ones(self.x.shape[1]) if self.factors is None else self.factors
        descent = CoordinateDescent(self.x, self.y, factors, self.penalty.alpha, thresh)
        return (self._point(self.x, slopes) for slopes in descent.path(lambdas))

    def solver(self, x: Floats) -> Solver:
        quadratic, alpha = self.quadratic(x, self.factors_of(x)), self.penalty.alpha
        moments = blas.dgemv(1.0, x, self.y, trans=1)

        def solve(intercept: float, start: Floats, value: float) -> PathPoint:
            descent = moments - quadratic.times(start)
            return self._point(
                x, quadratic.minimum(start, descent, alpha * value, value - alpha * value)
            )

        return solve

    def _ridge(self, lambdas: Floats) -> Iterator[PathPoint]:
        left, singular, right = self._axes
        fitted = self.y @ left * singular**2 / (singular**2 + lambdas[:, None])
        for slopes, residuals in zip(
            fitted / singular @ right, self.y - fitted @ left.T, strict=True
        ):
            yield PathPoint(self.centre, slopes, residuals, blas.ddot(residuals, residuals))

    def _point(self, x: Floats, slopes: Floats) -> PathPoint:
        residuals = blas.dgemv(-1.0, x, slopes, 1.0, self.y)
        return PathPoint(self.centre, slopes, residuals, blas.ddot(residuals, residuals))
