"""The small triangular factor that stands for any number of rows.

For rows [1, X, y] with weights w, the triangle R has R'R = [1, X, y]' diag(w) [1, X, y].
Its first row is sqrt(sum w) times the means, and the rest is the factor of the centred columns.
Any regression among the columns has the same answer on R as on the rows, and two triangles
stacked stand for both sets of rows.

Rows arrive in blocks and are shifted near their means, so that a large mean costs no digits.
The fast way to R is the Cholesky factor of the summed cross-products. It loses digits in
proportion to the variance inflation, so past a limit the rows go through Householder instead.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from linreg.arrays import Floats, Integers

MAX_INFLATION = 1e3  # of a predictor, for cross-products to keep 13 digits
MAX_RESPONSE_INFLATION = 1e3  # 1 / (1 - R^2); past it, the residuals are summed directly
_SMALLEST_SQUARE = 1e-250

# Starts a pass over Fortran-ordered blocks of [1, X, y], which may be overwritten.
Blocks = Callable[[], Iterator[tuple[slice, Floats]]]


@dataclass(frozen=True, eq=False)
class Triangle:
    factor: Floats

    def __add__(self, other: "Triangle") -> "Triangle":
        """The triangle of both sets of rows."""
        if not self.factor[0, 0]:
            return other
        means = self.means
        both = stacked(_shifted(self.factor, means), _shifted(other.factor, means))
        return _unshifted(both, means)

    @property
    def means(self) -> Floats:
        return self.factor[0] / self.factor[0, 0]


@np.errstate(all="ignore")  # an overflow shows in the result
def triangle_of(
    blocks: Blocks, width: int, weights: Floats | None = None, singular: bool = False
) -> Triangle:
    """Cross-products are not tried if they are known to be `singular`."""
    rows = _Prepared(blocks, width, weights)
    factor = None if singular else _by_cross_products(rows)
    if factor is None:
        factor = np.zeros((width, width), order="F")
        for block in rows:
            factor = stacked(factor, block)
    return _unshifted(factor, rows.shift)


@np.errstate(all="ignore")
def grouped_triangle(
    blocks: Blocks, width: int, weights: Floats | None, groups: Integers, coding: Floats, at: int
) -> Triangle:
    """The triangle with the columns `coding[groups]` put in at position `at`, never writing them.

    Each row is its group's mean plus a deviation, and the two are orthogonal. The factor's
    columns have no deviation, so they take one row per group.
    """
    sums = np.zeros((width, len(coding)))
    rows = _Prepared(blocks, width, weights)
    for part, block in rows.shifted():
        if weights is not None:
            block *= weights[part, None]
        members = groups[part].astype(np.intp)
        sums += [np.bincount(members, column, len(coding)) for column in block.T]
    means = sums / np.where(sums[0] > 0, sums[0], 1)

    def deviations() -> Iterator[tuple[slice, Floats]]:
        for part, block in rows.shifted():
            block.T[1:] -= means[1:].take(groups[part], axis=1)
            yield part, block

    within = triangle_of(deviations, width, weights).factor[1:]
    between = np.sqrt(sums[0])[:, None] * np.hstack([means.T[:, :at], coding, means.T[:, at:]])
    gap = [at] * coding.shape[1]
    both = np.vstack([between, np.insert(within, gap, 0.0, axis=1)])
    return _unshifted(triangular(both), np.insert(rows.shift, gap, 0.0))


def stacked(factor: Floats, rows: Floats) -> Floats:
    """The factor of a triangle with more rows beneath it. Both may be overwritten."""
    panel = min(len(factor), 4 if len(factor) < 100 else 16)
    return lapack.dtpqrt(0, panel, factor, rows, overwrite_a=True, overwrite_b=True)[0]


def triangular(matrix: Floats) -> Floats:
    """The square upper-triangular factor of any matrix."""
    n_rows, width = matrix.shape
    factor = np.zeros((width, width), order="F")
    if n_rows and width:
        factor[:n_rows] = np.triu(lapack.dgeqrf(matrix, lwork=64 * width)[0][:width])
    return factor


class _Prepared:
    """The blocks, shifted by the first block's means and scaled by the root of the weights."""

    def __init__(self, blocks: Blocks, width: int, weights: Floats | None) -> None:
        self.blocks, self.weights, self.width = blocks, weights, width
        self.shift: Floats = np.zeros(width)
        self.settled = False

    def shifted(self) -> Iterator[tuple[slice, Floats]]:
        for part, block in self.blocks():
            if not self.settled:
                self._settle(block, None if self.weights is None else self.weights[part])
            block -= self.shift
            yield part, block

    def __iter__(self) -> Iterator[Floats]:
        for part, block in self.shifted():
            if self.weights is not None:
                block *= np.sqrt(self.weights[part])[:, None]
            yield block

    def _settle(self, block: Floats, weights: Floats | None) -> None:
        weights = np.ones(len(block)) if weights is None else weights
        if total := weights.sum():  # not dasum, whose last bit depends on the address
            self.shift = blas.dgemv(1 / total, block, weights, trans=1)
            self.shift[0], self.settled = 0.0, True


def _by_cross_products(rows: _Prepared) -> Floats | None:
    """The factor, or None where this way would lose digits."""
    products = np.zeros((rows.width, rows.width), order="F")
    total = 0.0
    for block in rows:
        products = blas.dsyrk(1.0, block, 1.0, products, trans=1, overwrite_c=True)
        total += blas.ddot(block[:, -1], block[:, -1])
    products[-1, -1] = total  # ddot keeps more partial sums, and so more digits for the RSS
    squares = products.diagonal()
    factor, failed_at = lapack.dpotrf(products)
    in_range = _SMALLEST_SQUARE < squares.min() <= squares.max() < np.inf
    if not in_range or 0 < failed_at < rows.width:  # a failure at the response is mended below
        return None
    inverse = lapack.dtrtri(factor[:-1, :-1])[0]
    inflation = np.einsum("ij,ij->i", inverse, inverse) * squares[:-1]
    if not inflation.max() <= MAX_INFLATION:
        return None
    if failed_at or factor[-1, -1] ** 2 * MAX_RESPONSE_INFLATION < squares[-1]:
        factor[:, -1] = _response_column(rows, factor[:-1, :-1], inverse, products[:-1, -1])
    return factor


def _response_column(rows: _Prepared, factor: Floats, inverse: Floats, moments: Floats) -> Floats:
    """The last column from the residuals of a first solution, which suffer no cancellation."""
    first = inverse @ (moments @ inverse)
    combination, gradient, rss = np.append(-first, 1.0), np.zeros(rows.width), 0.0
    for block in rows:
        residuals = blas.dgemv(1.0, block, combination)
        gradient += blas.dgemv(1.0, block, residuals, trans=1)
        rss += blas.ddot(residuals, residuals)
    correction = gradient[:-1] @ inverse
    return np.append(factor @ first + correction, np.sqrt((rss - correction @ correction).clip(0)))


def _shifted(factor: Floats, means: Floats) -> Floats:
    shifted = factor.copy(order="F")
    shifted[0, 1:] -= factor[0, 0] * means[1:]
    return shifted


def _unshifted(factor: Floats, shift: Floats) -> Triangle:
    """Adding a constant to a column adds a multiple of the first column, which has one entry."""
    factor[0, 1:] += factor[0, 0] * shift[1:]
    return Triangle(factor)
