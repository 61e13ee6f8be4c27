"""Cyclic coordinate descent, stopped where glmnet stops it, for the figures that the book prints.

See Friedman, Hastie and Tibshirani (2010, section 2). The response has length 1.
"""

from collections.abc import Iterable, Iterator
from math import copysign

import numpy as np
from scipy.linalg import blas

from linreg.arrays import Floats
from linreg.errors import LinregError

MAX_PASSES = 100_000  # for a whole path


class CoordinateDescent:
    def __init__(self, x: Floats, y: Floats, factors: Floats, alpha: float, thresh: float) -> None:
        self.columns, self.squares = list(x.T), np.square(x).sum(axis=0).tolist()
        self.factors, self.alpha, self.thresh = factors.tolist(), alpha, thresh
        self.residuals, self.slopes, self.passes = y.copy(), [0.0] * x.shape[1], 0
        self.active: dict[int, None] = {}  # in the order in which they entered

    def path(self, lambdas: Floats) -> Iterator[Floats]:
        """Passes over the active columns until they settle, then one over all, and so on."""
        usable, has_moved = np.flatnonzero(self.squares).tolist(), False
        for value in lambdas.tolist():
            while True:
                while has_moved and self._moves(list(self.active), value):
                    pass
                if not self._moves(usable, value):
                    break
                has_moved = True
            yield np.array(self.slopes)

    def _moves(self, columns: Iterable[int], value: float) -> bool:
        """One pass. Whether some step changed the fit by `thresh` or more."""
        self.passes, largest = self.passes + 1, 0.0
        if self.passes > MAX_PASSES:
            raise LinregError("The path did not settle to within thresh. Leave thresh out.")
        for j in columns:
            old, square, penalty = self.slopes[j], self.squares[j], value * self.factors[j]
            pull = blas.ddot(self.columns[j], self.residuals) + old * square
            excess = max(abs(pull) - self.alpha * penalty, 0.0)
            new = copysign(excess, pull) / (square + (1 - self.alpha) * penalty)
            if new != old:
                self.residuals = blas.daxpy(self.columns[j], self.residuals, a=old - new)
                self.slopes[j], self.active[j] = new, None
                largest = max(largest, square * (new - old) ** 2)
        return largest >= self.thresh
