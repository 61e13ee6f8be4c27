"""The small triangular factor that stands for any number of rows.

For rows [1, X, y] with weights w, the triangle R has R'R = [1, X, y]' diag(w) [1, X, y].
Its first row is sqrt(sum w) times the means, and the rest is the factor of the centred columns.
Any regression among the columns has the same answer on R as on the rows, and two triangles
stacked stand for both sets of rows.

Rows arrive in blocks and are shifted near their means, so that a large mean costs no digits.
The fast way to R is the Cholesky factor of the summed cross-products. It loses digits in
proportion to the variance inflation. If the first blocks show that to be high, every block is
divided by their factor, which leaves columns that are nearly uncorrelated. If the
inflation is still past a limit, the rows go through Householder instead. Stacking triangles is
the tall-and-skinny QR of Demmel and others (2012).
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from linreg.arrays import SMALLEST_SQUARE, Floats, Mask
from linreg.solve.stairs import by_stairs, stacked, trapezoid
from linreg.threads import MAX_BLOCK_COLUMNS, one_thread_on_square, side_by_side

MAX_INFLATION = 1e3  # of a predictor, for cross-products to keep 13 digits
MAX_RESPONSE_INFLATION = 1e3  # 1 / (1 - R^2); past it, the residuals are summed directly
MAX_PRECONDITIONED_INFLATION = 1e11  # past it, the first blocks' factor is mostly rounding
MANY_ROWS = 20_000
MIN_SHARED_COLUMNS = 64  # narrower blocks take as long to write as to multiply

# Starts a pass over Fortran-ordered blocks of [1, X, y], which may be overwritten.
Blocks = Callable[[], Iterator[tuple[slice, Floats]]]


@dataclass(frozen=True, eq=False)
class Triangle:
    rows: Floats  # fewer than the columns, if the data have fewer

    def __add__(self, other: "Triangle") -> "Triangle":
        """The triangle of both sets of rows."""
        if not self.rows[0, 0]:
            return other
        means = self.means
        mine, theirs = _shifted(self.rows, means), _shifted(other.rows, means)
        if len(mine) < len(means):
            return unshifted(trapezoid(np.vstack([mine, theirs])), means)
        return unshifted(stacked(mine, theirs, upper=True), means)

    @cached_property
    def factor(self) -> Floats:
        """The square form. Its rows of zeros take no memory until they are written to."""
        if len(self.rows) == (width := self.rows.shape[1]):
            return self.rows
        factor = np.zeros((width, width))
        factor[: len(self.rows)] = self.rows
        return factor

    @property
    def means(self) -> Floats:
        return self.rows[0] / self.rows[0, 0]


@np.errstate(all="ignore")  # an overflow shows in the result
def triangle_of(
    blocks: Blocks, width: int, weights: Floats | None = None, n_rows: float = np.inf
) -> Triangle:
    """`n_rows`, if it is known, helps to choose the quickest way."""
    rows = Prepared(blocks, width, weights)
    if n_rows < width:
        return unshifted(trapezoid(np.vstack(list(rows.scaled(fresh=True)))), rows.shift)
    factor = _by_cross_products(rows, n_rows) if width > 1 else None
    if factor is None:
        factor, rows.preconditioner = np.zeros((width, width), order="F"), None
        for block in rows.scaled():
            factor = stacked(factor, block)
    elif rows.preconditioner is not None:
        factor = blas.dtrmm(1.0, rows.preconditioner, factor, side=1)
    return unshifted(factor, rows.shift)


def triangular(matrix: Floats, full: Mask | None = None) -> Floats:
    """The square upper-triangular factor of any matrix. `full` affects only the speed."""
    n_rows, width = matrix.shape
    with one_thread_on_square(width):
        if (factor := by_stairs(matrix, full)) is None:
            factor = np.zeros((width, width), order="F")
            if n_rows and width:
                factor[:n_rows] = trapezoid(matrix)
    return factor


class Prepared:
    """The blocks, shifted by the first block's means and scaled by the root of the weights."""

    def __init__(self, blocks: Blocks, width: int, weights: Floats | None) -> None:
        self.blocks, self.weights, self.width = blocks, weights, width
        self.shift: Floats = np.zeros(width)
        self.settled = False
        self.preconditioner: Floats | None = None  # a triangle by which they are also divided

    def shifted(self, fresh: bool = False) -> Iterator[tuple[slice, Floats]]:
        for part, block in self.blocks():
            if not self.settled:
                self._settle(block, None if self.weights is None else self.weights[part])
            yield part, np.subtract(block, self.shift, out=None if fresh else block)

    def scaled(self, fresh: bool = False) -> Iterator[Floats]:
        """A `fresh` block is not written over by the next."""
        for part, block in self.shifted(fresh):
            if self.weights is not None:
                block *= np.sqrt(self.weights[part])[:, None]
            if self.preconditioner is not None:
                block = blas.dtrsm(1.0, self.preconditioner, block, side=1, overwrite_b=True)
            yield block

    def _settle(self, block: Floats, weights: Floats | None) -> None:
        # Not dasum, whose last bit depends on the address.
        if total := len(block) if weights is None else weights.sum():
            weights = np.ones(len(block)) if weights is None else weights
            self.shift = blas.dgemv(1 / total, block, weights, trans=1)
            self.shift[0], self.settled = 0.0, True


def _by_cross_products(rows: Prepared, n_rows: float) -> Floats | None:
    """The factor, or None where this way would lose digits."""
    is_heavy = MIN_SHARED_COLUMNS <= rows.width <= MAX_BLOCK_COLUMNS and n_rows >= MANY_ROWS
    blocks = rows.scaled(fresh=is_heavy)
    each = side_by_side(_products_in_thread, blocks) if is_heavy else map(_products, blocks)
    products = next(each)
    if rows.preconditioner is None and n_rows >= MANY_ROWS:
        first, products = products, products + next(each, 0.0)
        if (preconditioner := _preconditioner(first, products)) is not None:
            del each, blocks  # and with them the pass that was begun
            rows.preconditioner = preconditioner
            return _by_cross_products(rows, n_rows)
    for later in each:
        products += later
    factor, inverse, inflation = _cholesky(products)
    if not inflation <= MAX_INFLATION:
        return None
    if not factor[-1, -1] ** 2 * MAX_RESPONSE_INFLATION >= products[-1, -1]:
        factor[:, -1] = _response_column(rows, factor[:-1, :-1], inverse, products[:-1, -1])
    return factor


def _products(block: Floats) -> Floats:
    """At least the upper half. NumPy lets other threads run, but its BLAS competes with SciPy's."""
    is_wide = block.shape[1] > MAX_BLOCK_COLUMNS
    products = blas.dsyrk(1.0, block, trans=1) if is_wide else block.T @ block
    products[-1, -1] = block[:, -1] @ block[:, -1]  # more partial sums keep more digits of the RSS
    return products


_products_in_thread = np.errstate(all="ignore")(_products)  # each thread has its own error state


def _preconditioner(first: Floats, both: Floats) -> Floats | None:
    """The factor of two blocks, if it is collinear and later blocks are likely to be the same."""
    factor, _, inflation = _cholesky(both)
    if not MAX_INFLATION < inflation < MAX_PRECONDITIONED_INFLATION:
        return None
    # In sorted rows, such as those of a trend, the second block adds far more than the first.
    if not (factor.diagonal() < 2 * _cholesky(first)[0].diagonal())[:-1].all():
        return None
    factor[:-1, -1], factor[-1, -1] = 0.0, 1.0  # the response is left as it is
    return factor


def _cholesky(products: Floats) -> tuple[Floats, Floats, float]:
    """The factor, the inverse of its predictors' part, and their largest variance inflation."""
    squares = products.diagonal()
    factor, failed_at = lapack.dpotrf(products)
    in_range = squares.min() > SMALLEST_SQUARE and squares.max() < np.inf
    if not in_range or 0 < failed_at < len(factor):
        return factor, factor, np.inf
    if failed_at:  # at the response, of which nothing is left
        factor[-1, -1] = 0.0
    inverse = lapack.dtrtri(factor[:-1, :-1])[0]
    return factor, inverse, (np.square(inverse).sum(axis=1) * squares[:-1]).max()


def _response_column(rows: Prepared, factor: Floats, inverse: Floats, moments: Floats) -> Floats:
    """The last column from the residuals of a first solution, which suffer no cancellation."""
    first = inverse @ (moments @ inverse)
    combination, gradient, rss = np.append(-first, 1.0), np.zeros(rows.width), 0.0
    for block in rows.scaled():
        residuals = blas.dgemv(1.0, block, combination)
        gradient += blas.dgemv(1.0, block, residuals, trans=1)
        rss += blas.ddot(residuals, residuals)
    correction = gradient[:-1] @ inverse
    return np.append(factor @ first + correction, np.sqrt((rss - correction @ correction).clip(0)))


def _shifted(factor: Floats, means: Floats) -> Floats:
    shifted = factor.copy(order="F")
    shifted[0, 1:] -= factor[0, 0] * means[1:]
    return shifted


def unshifted(factor: Floats, shift: Floats) -> Triangle:
    """Adding a constant to a column adds a multiple of the first column, which has one entry."""
    factor[0, 1:] += factor[0, 0] * shift[1:]
    return Triangle(factor)
