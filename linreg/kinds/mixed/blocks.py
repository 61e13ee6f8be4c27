"""Small matrices, one for each of many groups.

The groups are always the last axis, so NumPy's loops run along them. That is several times as fast
as its batched routines. Blocks are (k, k, groups), and a stack of vectors is (..., k, groups).
"""

from functools import cached_property
from typing import Any

import numpy as np
import scipy  # which loads scipy.sparse only when it is used

from linreg.arrays import Array, Floats, Integers
from linreg.solve.stairs import stacked
from linreg.threads import one_thread, side_by_side

DEPENDENT = 1e-24  # the share of a column's sum of squares in a group that is only rounding
PIECE_VALUES = 2**16  # a piece of a large matrix stays in the cache
STRIP = 128  # rows of a square, whose transpose does too
MIN_UNSORTED_UNITS = 10_000  # fewer are soon sorted
MAX_RUNNING_SUM = 128  # terms, which NumPy's pairwise summation also adds in turn


def times(blocks: Floats, vectors: Floats) -> Floats:
    if blocks.shape[1] == 1:
        return blocks[:, 0] * vectors
    return np.einsum("abg,...bg->...ag", blocks, vectors)


def combined(matrix: Floats, vectors: Floats) -> Floats:
    """`times` for a matrix that all the groups share. NumPy's `@` is slow with one column."""
    return matrix * vectors if matrix.shape[-1] == 1 else matrix @ vectors


def inner(left: Floats, right: Floats) -> Floats:
    """The blocks of inner products between two stacks."""
    return np.einsum("akg,bkg->abg", left, right)


def upper_triangle(columns: Floats) -> Floats:
    """The square R of the QR of the matrix that has these rows as its columns."""
    width, n_rows = columns.shape
    step = max(PIECE_VALUES // width, 4 * width)
    triangle: Floats = np.zeros((width, width), order="F")
    with one_thread(n_rows, width):
        for first in range(0, n_rows, step):
            triangle = stacked(triangle, columns[:, first : first + step].T.copy(order="F"))
    return triangle


def mirrored(upper: Floats) -> Floats:
    """A large matrix with zeros below its diagonal, made symmetric in place, a strip at a time."""
    for start in range(0, len(upper), STRIP):
        strip = slice(start, end := start + STRIP)
        upper[end:, strip] = upper[strip, end:].T
        upper[strip, strip] += upper[strip, strip].T
    upper[np.diag_indices_from(upper)] /= 2
    return upper


def triangular_gram(upper: Floats) -> Floats:
    """upper @ upper.T, where `upper` has zeros below its diagonal. Threads share its strips."""
    result = np.empty((len(upper), len(upper)))

    def fill(start: int) -> None:
        strip = slice(start, end := start + STRIP)
        np.matmul(upper[strip, start:], upper[:end, start:].T, out=result[strip, :end])
        result[:start, strip] = result[strip, :start].T

    list(side_by_side(fill, range(0, len(upper), STRIP)))
    return result


def inverse_root(gram: Floats, least: float = 1.0) -> tuple[Floats, float]:
    """The inverse of the lower Cholesky factor of I + gram, and the sum of log det (I + gram).

    Only rounding takes a pivot below the `least`, which is 1 unless `gram` may be indefinite.
    """
    k = len(gram)
    identity = np.eye(k)[:, :, None]
    work = np.empty((k, 2 * k, gram.shape[2]))
    work[:, :k], work[:, k:] = gram + identity, identity
    log_det = 0.0
    for j in range(k):
        pivots = np.maximum(work[j, j], least)
        log_det += np.log(pivots).sum()
        work[j, j:] /= np.sqrt(pivots)
        if j + 1 < k:
            work[j + 1 :, j + 1 :] -= work[j, j + 1 : k, None] * work[j, j + 1 :]
    return work[:, k:], log_det


def times_rows(blocks: Floats, rows: Any) -> Any:
    """`times` for a matrix, dense or sparse, in which each row is a vector laid flat."""
    j, k, n_groups = blocks.shape
    if isinstance(rows, np.ndarray):
        return times(blocks, rows.reshape(len(rows), k, n_groups)).reshape(len(rows), -1)
    places = np.arange(k * n_groups, dtype=rows.indices.dtype).reshape(k, n_groups)
    to, source = np.broadcast_arrays(places[:j, None], places)
    return rows @ scipy.sparse.csc_array((blocks.ravel(), (source.ravel(), to.ravel())))


class Membership:
    """Of units, such as rows or smaller groups, in groups. The units are the last axis."""

    def __init__(self, codes: Integers, n_groups: int = 0) -> None:
        self.codes = codes.astype(np.intp, copy=False)  # or NumPy would do so at every use
        self.counts = np.bincount(self.codes, minlength=n_groups)
        self.is_sorted = not (codes[1:] < codes[:-1]).any()
        longest = self.counts.max()
        self.is_trivial = self.is_sorted and longest == 1 and len(self) == len(codes)
        is_long = len(codes) >= MIN_UNSORTED_UNITS
        self.is_scattered = is_long and longest <= MAX_RUNNING_SUM and not self.is_sorted

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def order(self) -> Integers:
        """NumPy sorts the narrowest integers by radix."""
        return self.codes.astype(np.min_scalar_type(len(self))).argsort(kind="stable")

    @cached_property
    def starts(self) -> Integers:
        """In that order, of the groups that have any units."""
        return (self.counts.cumsum() - self.counts)[self.counts > 0]

    def total(self, values: Floats) -> Array:
        """Each group's sum."""
        if self.is_trivial:
            return values
        if self.is_scattered:
            lines = values.reshape(-1, len(self.codes))
            sums = np.array([np.bincount(self.codes, line, len(self)) for line in lines])
            return sums.reshape(*values.shape[:-1], -1)
        in_order = values if self.is_sorted else values.take(self.order, axis=-1)
        sums = np.add.reduceat(in_order, self.starts, axis=-1)
        if len(self.starts) == len(self):
            return sums
        padded = np.zeros((*values.shape[:-1], len(self)))
        padded[..., self.counts > 0] = sums
        return padded

    def each(self, values: Array) -> Array:
        """Each unit's copy of its group's values."""
        if not self.is_sorted:
            return values.take(self.codes, axis=-1)
        return values if self.is_trivial else values.repeat(self.counts, axis=-1)

    def parents(self, codes: Integers) -> Integers | None:
        """Each group's code in another grouping of the units; None unless it is nested in that."""
        found = np.zeros(len(self), codes.dtype)
        found[self.codes] = codes
        return found if np.array_equal(self.each(found), codes) else None

    def orthogonalize(self, columns: Floats, k: int) -> Floats:
        """Modified Gram-Schmidt within each group, on a stack of vectors, which is written over.

        Its first k vectors become an orthonormal basis, and the others their residuals. The result
        is the stack of all their coordinates in that basis.
        """
        coordinates = np.zeros((len(columns), k, len(self)))
        step = max(PIECE_VALUES // columns[0].size, 1)
        for j, unit in enumerate(columns[:k]):
            squares = self.total(np.einsum("dn,dn->n", unit, unit))
            is_new = squares > DEPENDENT * np.square(coordinates[j, :j]).sum(axis=0)
            coordinates[j, j] = lengths = is_new * np.sqrt(squares)
            unit *= self.each(is_new / np.where(is_new, lengths, 1.0))
            for first in range(j + 1, len(columns), step):
                some = columns[first : first + step]
                along = self.total(np.einsum("wdn,dn->wn", some, unit))
                coordinates[first : first + step, j] = along
                some -= self.each(along)[:, None] * unit
        return coordinates
