"""Small matrices, one for each of many groups.

The groups are always the last axis, so NumPy's loops run along them. That is several times as fast
as its batched routines. Blocks are (k, k, groups), and a stack of vectors is (..., k, groups).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy  # which loads scipy.sparse only when it is used

from linreg.arrays import Floats, Integers

DEPENDENT = 1e-24  # the share of a column's sum of squares in a group that is only rounding


def times(blocks: Floats, vectors: Floats) -> Floats:
    if blocks.shape[1] == 1:
        return blocks[:, 0] * vectors
    return np.einsum("abg,...bg->...ag", blocks, vectors)


def inner(left: Floats, right: Floats) -> Floats:
    """The blocks of inner products between two stacks."""
    return np.einsum("akg,bkg->abg", left, right)


def inverse_root(gram: Floats) -> tuple[Floats, float]:
    """The inverse of the lower Cholesky factor of I + gram, and the sum of log det (I + gram)."""
    k = len(gram)
    identity = np.eye(k)[:, :, None]
    work = np.empty((k, 2 * k, gram.shape[2]))
    work[:, :k], work[:, k:] = gram + identity, identity
    log_det = 0.0
    for j in range(k):
        pivots = np.maximum(work[j, j], 1.0)  # which only rounding takes below 1
        log_det += np.log(pivots).sum()
        work[j, j:] /= np.sqrt(pivots)
        if j + 1 < k:
            work[j + 1 :, j + 1 :] -= work[j, j + 1 : k, None] * work[j, j + 1 :]
    return work[:, k:], log_det


def times_rows(blocks: Floats, rows: Any) -> Any:
    """`times` for a matrix, dense or sparse, in which each row is a vector laid flat."""
    k, _, n_groups = blocks.shape
    if isinstance(rows, np.ndarray):
        return times(blocks, rows.reshape(len(rows), k, n_groups)).reshape(rows.shape)
    places = np.arange(k * n_groups, dtype=rows.indices.dtype).reshape(k, 1, n_groups)
    to, source = np.broadcast_arrays(places, places.swapaxes(0, 1))
    return rows @ scipy.sparse.csc_array((blocks.ravel(), (source.ravel(), to.ravel())))


def outer_groups(inner: Integers, outer: Integers, n_inner: int) -> Integers | None:
    """The outer group of each inner one, given the rows' codes. None if they are not nested."""
    found = np.zeros(n_inner, np.intp)
    found[inner] = outer
    return found if np.array_equal(found[inner], outer) else None


@dataclass(frozen=True, eq=False)
class Runs:
    """Items sorted by their groups, so that a group's sum is that of one run."""

    codes: Integers  # each item's group, before sorting
    order: Integers | None  # None if they are sorted already
    counts: Integers
    starts: Integers  # of the groups that have any

    @classmethod
    def of(cls, codes: Integers, n_groups: int) -> "Runs":
        counts, order = np.bincount(codes, minlength=n_groups), None
        if (codes[1:] < codes[:-1]).any():  # NumPy sorts the narrowest integers by radix
            order = codes.astype(np.min_scalar_type(n_groups)).argsort(kind="stable")
        return cls(codes, order, counts, (counts.cumsum() - counts)[counts > 0])

    def sorted(self, values: Any) -> Any:
        return values if self.order is None else values.take(self.order, axis=-1)

    def gathered(self, columns: Sequence[Floats]) -> Floats:
        """A sorted copy. One column at a time, the random reads stay in the cache."""
        if self.order is None:
            return np.array(columns)
        result = np.empty((len(columns), len(self.order)))
        for column, row in zip(columns, result, strict=True):
            column.take(self.order, out=row, mode="clip")
        return result

    def sums(self, in_order: Floats) -> Floats:
        sums = np.add.reduceat(in_order, self.starts, axis=-1)
        if len(self.starts) == len(self.counts):
            return sums
        padded = np.zeros((*in_order.shape[:-1], len(self.counts)))
        padded[..., self.counts > 0] = sums
        return padded

    def orthogonalize(self, columns: Floats, k: int) -> Floats:
        """Modified Gram-Schmidt within each group, on a sorted stack, which is written over.

        Its first k vectors become an orthonormal basis, and the others their residuals. The result
        is the stack of all their coordinates in that basis.
        """
        coordinates = np.zeros((len(columns), k, len(self.counts)))
        for j, unit in enumerate(columns[:k]):
            sums = self.sums(np.einsum("wdn,dn->wn", columns[j:], unit))
            is_new = sums[0] > DEPENDENT * np.square(coordinates[j, :j]).sum(axis=0)
            scales = is_new / np.sqrt(np.where(is_new, sums[0], 1.0))
            coordinates[j:, j] = sums * scales
            unit *= scales.repeat(self.counts)
            for column, along in zip(columns[j + 1 :], coordinates[j + 1 :, j], strict=True):
                column -= along.repeat(self.counts) * unit
        return coordinates
