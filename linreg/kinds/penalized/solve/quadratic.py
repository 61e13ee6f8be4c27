"""Minimize a quadratic plus the elastic net's penalty, l1 |b|_1 + l2 |b|^2 / 2.

Once the sign of each coefficient is known, the minimum solves a linear system in those that are
not zero. So the search is over signs, and from a good start it takes one or two systems.
"""

from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from linreg.arrays import Floats, Integers
from linreg.errors import LinregError
from linreg.kinds.penalized.solve.cholesky import Cholesky
from linreg.solve.least_squares import svd

DAMPING = 1e-13  # of the diagonal, so that dependent columns give a long step and not a failure
SLACK = 1e-11  # a gradient that passes l1 by this share of it is taken to be rounding
MIN_RIDGE = 1e-8  # Woodbury's identity loses digits in proportion to 1 / l2
MAX_EXCHANGES = 8
MAX_COLUMNS_PER_ROW = 2  # with more, x'x is never made


class Quadratic:
    """A quadratic whose Hessian is x'x."""

    def __init__(self, x: Floats) -> None:
        self.x, self.is_wide = x, x.shape[1] > MAX_COLUMNS_PER_ROW * len(x)
        self._factored: tuple[bytes, float | None] = b"", None  # the active columns, and l2
        self._factor: Cholesky
        self._sum, self._summed = None, np.zeros(x.shape[1], dtype=bool)

    def times(self, step: Floats) -> Floats:
        if self.is_wide:
            return blas.dgemv(1.0, self.x, blas.dgemv(1.0, self.x, step), trans=1)
        return blas.dsymv(1.0, self._gram, step, lower=True)

    def minimum(self, start: Floats, descent: Floats, l1: float | Floats, l2: float) -> Floats:
        """`descent` is minus the quadratic's gradient at `start`.

        All the wrong signs are changed at once, as in the block principal pivoting of Júdice and
        Pires (1994). That is quick, but can cycle.
        """
        if not (l1.any() if isinstance(l1, np.ndarray) else l1):
            return start + self._solved(np.arange(len(start)), descent - l2 * start, l2)
        b, now, limit = start.copy(), descent, l1 * (1 + SLACK)
        signs = np.sign(start)
        if not self._can_update(l2):  # then a guess at the entering columns may save a new factor
            signs = np.sign(np.where(start, start, descent * (np.abs(descent) > limit)))
        for _ in range(MAX_EXCHANGES):
            active = signs.nonzero()[0]
            if len(active) > len(self.x) and not l2:
                break
            b[active] += self._solved(active, (now - l1 * signs - l2 * b)[active], l2)
            now = descent - self.times(b - start)
            leaving = (b * signs < 0).nonzero()[0]
            outside = np.abs(now)
            outside[active] = 0.0
            entering = (outside > limit).nonzero()[0]
            if not len(leaving) and not len(entering):
                return b
            signs[entering] = np.sign(now[entering])
            if len(leaving):
                b[leaving] = signs[leaving] = 0.0
                now = descent - self.times(b - start)
        return self._by_descent(start, descent, l1, l2)

    def _by_descent(self, start: Floats, descent: Floats, l1: float | Floats, l2: float) -> Floats:
        """Lawson and Hanson's (1974) active-set method. Every step descends, so it cannot cycle."""
        b, now, signs, seen = start.copy(), descent, np.sign(start), set()
        for _ in range(100 * len(b) + 100):
            active = signs.nonzero()[0]
            step = self._solved(active, (now - l1 * signs - l2 * b)[active], l2)
            crossing = ((b[active] + step) * signs[active] < 0).nonzero()[0]
            shares = -b[active[crossing]] / step[crossing]
            share = shares.min(initial=1.0)
            b[active] += share * step
            leaving = active[crossing[shares <= share]]
            b[leaving] = signs[leaving] = 0.0
            now = descent - self.times(b - start)
            if len(leaving):
                continue
            outside = np.where(signs, 0.0, np.abs(now) - l1 * (1 + SLACK))
            entering = outside.argmax()
            if outside[entering] <= 0 or signs.tobytes() in seen:
                return b  # signs that do come twice differ from the best only by rounding
            seen.add(signs.tobytes())
            signs[entering] = np.sign(now[entering])
        raise LinregError("The path did not converge. Give larger lambdas, or a smaller alpha.")

    @cached_property
    def _gram(self) -> Floats:
        return (self.x.T @ self.x).T

    def _products(self, column: int) -> Floats:
        if self.is_wide:
            return blas.dgemv(1.0, self.x, self.x[:, column], trans=1)
        return self._gram[:, column]

    def _can_update(self, l2: float) -> bool:
        return l2 == self._factored[1] == 0

    def _solved(self, active: Integers, right: Floats, l2: float) -> Floats:
        """(x'x + l2 I)^-1 right, among the active columns."""
        if not len(active):
            return right
        if l2 <= MIN_RIDGE and len(active) > MAX_COLUMNS_PER_ROW * len(self.x):
            return _solved_on_axes(self.x[:, active], right, l2)
        # With more active columns than rows, Woodbury's identity gives a smaller system.
        by_rows = self.is_wide and l2 > MIN_RIDGE and len(active) > len(self.x)
        if (key := (active.tobytes(), l2)) != self._factored:
            if not (self._can_update(l2) and self._factor.moved_to(active, self._products)):
                self._factor = self._new_factor(active, l2, by_rows)
            self._factored = key
        if not by_rows:
            return self._factor.solved(active, right)
        padded = np.zeros(self.x.shape[1])
        padded[active] = right
        by_row = self._factor.solved(np.arange(len(self.x)), blas.dgemv(1.0, self.x, padded))
        return (right - blas.dgemv(1.0, self.x, by_row, trans=1)[active]) / l2

    def _new_factor(self, active: Integers, l2: float, by_rows: bool) -> Cholesky:
        for damping in (DAMPING, DAMPING**0.5):
            if by_rows:
                system = self._gram_of_rows(active)
            elif self.is_wide:
                system = blas.dsyrk(1.0, self.x[:, active], trans=1, lower=True)
            else:
                system = self._gram.T.take(active, axis=0).take(active, axis=1).T
            diagonal = system.T.reshape(-1)[:: len(system) + 1]
            diagonal += l2 if by_rows else damping * diagonal + (l2 or 1e-300)
            root, failed = lapack.dpotrf(system, lower=True, overwrite_a=True)
            if not failed:
                return Cholesky(
                    root.T, np.arange(len(root)) if by_rows else active, self.x.shape[1]
                )
        raise LinregError("The columns differ too much in size. Pass standardize=True.")

    def _gram_of_rows(self, active: Integers) -> Floats:
        """x x' over the active columns, from its value for the last such set."""
        wanted = np.zeros(self.x.shape[1], dtype=bool)
        wanted[active] = True
        for sign, changed in (1.0, wanted & ~self._summed), (-1.0, self._summed & ~wanted):
            if changed.any():
                self._sum = blas.dsyrk(sign, self.x[:, changed], 1.0, self._sum, lower=True)
        self._summed = wanted
        return np.array(self._sum, order="F")


def _solved_on_axes(x: Floats, right: Floats, l2: float) -> Floats:
    """(x'x + l2 I)^-1 right, where x'x is too large to make and l2 is too small for Woodbury.

    If l2 is lost in rounding, there is no step in the directions that no row has.
    """
    _, singular, axes = svd(x)
    negligible = DAMPING * singular[0] ** 2
    squares, axes = singular[kept := singular**2 > negligible] ** 2, axes[kept]
    along = axes @ right
    step = along / (squares + l2) @ axes
    return step + (right - along @ axes) / l2 if l2 > negligible else step
