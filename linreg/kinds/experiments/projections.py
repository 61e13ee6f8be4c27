"""Project columns on groups of rows, without a column for each group.

On one grouping, the projection is the group means. For several that cross, such as subjects and
items, the cross-products of the indicators are a sparse table of counts. The grouping with the
most groups is eliminated from it first, then the next. What is left of each falls apart into
blocks that share no rows, most often one for each subject, and blocks of one size are solved
together.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from linreg.arrays import Floats, Integers
from linreg.errors import LinregError
from linreg.solve.least_squares import STORAGE_NOISE
from linreg.solve.triangle import triangular

MAX_LINKED_GROUPS = 5_000  # a block of this size takes 200 MB
MIN_EIGENVALUE = 1e-10  # of the cross-products of columns of length 1

Sparse = Any  # SciPy's sparse arrays have no annotations


@dataclass(frozen=True, eq=False)
class ErrorTerm:
    """A mean for each group of rows, or with `slopes`, a slope on each of those columns."""

    codes: Integers  # from 0, with none unused
    slopes: Floats | None = None

    @cached_property
    def sizes(self) -> Integers:
        return np.bincount(self.codes)

    @property
    def n_groups(self) -> int:
        return len(self.sizes)

    @property
    def members(self) -> Integers:
        """One row of each group."""
        rows = np.empty(self.n_groups, np.intp)
        rows[self.codes] = np.arange(len(self.codes))
        return rows

    def centre(self, values: Floats) -> Floats:
        """Take the groups' means out of each column, in place, and give those means."""
        means = np.zeros((self.n_groups, values.shape[1]), order="F")
        for _ in range(2):  # the second round removes the rounding of the first
            if self.n_groups == 1:  # a plain mean is several times as quick
                means += (step := values.mean(axis=0))
                values -= step
            else:
                for column, own in zip(values.T, means.T, strict=True):
                    own += (step := np.bincount(self.codes, column) / self.sizes)
                    column -= step.take(self.codes)
        return means

    def fits_means_of(self, other: "ErrorTerm") -> bool:
        """Whether this has a mean for each group, and each lies within a group of the other."""
        around = other.codes[self.members]
        return self.slopes is None and np.array_equal(around[self.codes], other.codes)

    def columns(self, centred: bool) -> Sparse:
        """Of length 1. Slopes may be `centred` within groups, so that a date costs no digits."""
        n_rows = len(self.codes)
        members = sparse.csr_array((np.ones(n_rows), self.codes, np.arange(n_rows + 1)))
        if self.slopes is None:
            return members * self.sizes**-0.5
        slopes = np.ldexp(self.slopes, -np.frexp(np.abs(self.slopes).max(axis=0))[1])  # exact
        noise = STORAGE_NOISE * np.sqrt(members.T @ slopes**2)
        if centred:
            self.centre(slopes)
        lengths = np.sqrt(members.T @ slopes**2)
        slopes /= np.where(lengths > noise, lengths, np.inf)[self.codes]
        return sparse.hstack([members * slope[:, None] for slope in slopes.T])


class Projection:
    """On all that some groupings can fit together."""

    def __init__(self, groupings: Sequence[ErrorTerm]) -> None:
        parts = [
            grouping.columns(centred=any(other.fits_means_of(grouping) for other in groupings))
            for grouping in _finest(groupings)
        ]
        parts.sort(key=lambda part: -part.shape[1])
        self.columns = sparse.hstack(parts, format="csr")
        self.steps: list[tuple[Sparse, Sparse]] = []
        products = (self.columns.T @ self.columns).tocsr()
        for size in (part.shape[1] for part in parts):
            root = _inverse_root(products[:size, :size])
            link = (root.T @ products[:size, size:]).tocsr()
            products = products[size:, size:] - _cross_products(link)
            self.steps.append((root, link))
        self.rank: int = sum(root.shape[1] for root, _ in self.steps)

    def fitted(self, values: Floats) -> Floats:
        sums, effects = self.columns.T @ values, []
        for root, link in self.steps:
            effects.append(root.T @ sums[: root.shape[0]])
            sums = sums[root.shape[0] :] - link.T @ effects[-1]
        coefficients = np.empty((0, values.shape[1]))
        for root, link in reversed(self.steps):
            coefficients = np.vstack([root @ (effects.pop() - link @ coefficients), coefficients])
        return self.columns @ coefficients


def stratum_triangles(
    values: Floats, groupings: Sequence[ErrorTerm]
) -> Iterator[tuple[int, Floats]]:
    """The degrees of freedom and the triangle of what each grouping adds, and then of the rest.

    They end early if a grouping leaves nothing over.
    """
    rank, values = 0, values.copy(order="F")
    for n_groupings in range(1, len(groupings) + 1):
        so_far = groupings[:n_groupings]
        finest, *others = _finest(so_far)
        if finest.slopes is None and finest.n_groups == len(values):  # each row is a group
            yield len(values) - rank, triangular(values)
            return
        if others or finest.slopes is not None:
            projection = Projection(so_far)
            fitted, new_rank = projection.fitted(values), projection.rank
            fitted += projection.fitted(values - fitted)  # what the first round's rounding left
            values -= fitted
        else:  # nested groups need only the means of the smallest
            fitted = finest.centre(values) * np.sqrt(finest.sizes)[:, None]
            new_rank = finest.n_groups
        yield new_rank - rank, triangular(fitted)
        rank = new_rank
    yield len(values) - rank, triangular(values)


def _finest(groupings: Sequence[ErrorTerm]) -> list[ErrorTerm]:
    """Without those whose means follow from the means of another."""
    kept: list[ErrorTerm] = []
    for grouping in sorted(groupings, key=lambda grouping: -grouping.n_groups):
        if grouping.slopes is not None or not any(fine.fits_means_of(grouping) for fine in kept):
            kept.append(grouping)
    return kept


def _cross_products(matrix: Sparse) -> Sparse:
    """Where most groups meet, as when all subjects see all items, BLAS is far faster."""
    if 10 * matrix.nnz > matrix.shape[0] * matrix.shape[1]:
        dense = matrix.toarray()
        return sparse.csr_array(dense.T @ dense)
    return matrix.T @ matrix


def _inverse_root(products: Sparse) -> Sparse:
    """W with W' products W = I, and as many columns as `products` has rank."""
    blocks = connected_components(products, directed=False)[1]
    sizes, entries = np.bincount(blocks)[blocks], products.tocoo()
    if sizes.max() > MAX_LINKED_GROUPS:
        raise LinregError(
            f"Error() crosses two terms that both have {sizes.max():,} groups or more, and the "
            f"limit for the smaller is {MAX_LINKED_GROUPS:,}. Leave one out, or average over it."
        )
    roots, place = [], np.empty(len(blocks), np.intp)
    for size in np.unique(sizes):
        members = np.flatnonzero(sizes == size)
        members = members[np.argsort(blocks[members], kind="stable")]
        place[members] = np.arange(len(members))
        stack, here = np.zeros((len(members), size)), sizes[entries.row] == size
        stack[place[entries.row[here]], place[entries.col[here]] % size] = entries.data[here]
        values, vectors = np.linalg.eigh(stack.reshape(-1, size, size))
        block, which = np.nonzero(values > MIN_EIGENVALUE)
        scaled = vectors[block, :, which] / np.sqrt(values[block, which])[:, None]
        rows, starts = members.reshape(-1, size)[block], size * np.arange(len(block) + 1)
        shape = len(blocks), len(block)
        roots.append(sparse.csc_array((scaled.ravel(), rows.ravel(), starts), shape))
    return sparse.hstack(roots, format="csr")
