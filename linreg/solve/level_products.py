"""Long rows of X @ right, described by a few numbers each.

With many levels, `right` may have a thousand columns. But the written columns of X move a row of
the product within a small subspace, and what lies outside it depends on the row's levels alone.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy  # which loads scipy.sparse only when it is used
from scipy.linalg import qr

from linreg.arrays import Floats, Integers, norms, times
from linreg.solve.levels import Part, SparseLevels, product
from linreg.solve.triangle import Blocks
from linreg.threads import one_thread_on_square

MAX_CANCELLATION = 1e4  # in a squared length
WRITTEN_ROWS = 512


@dataclass(frozen=True, eq=False)
class LevelProduct:
    """X @ right = coordinates @ basis.T + Z @ outside, and the two are at right angles."""

    blocks: Blocks  # of the written columns
    levels: SparseLevels
    basis: Floats
    by_column: Floats  # the coordinates of each written column
    by_level: Floats  # and of each column of Z
    outside: Floats

    @classmethod
    def of(
        cls, blocks: Blocks, places: Integers, levels: SparseLevels, right: Floats
    ) -> "LevelProduct":
        """`right` has a row for each column of [1, X], and the written ones stand at `places`."""
        written = right[places]
        levels, squares = levels.orthogonal(None)
        table = levels.coding @ right
        # All the levels share the error of their baseline, which would cancel if it were outside.
        with one_thread_on_square(len(right)):
            shared = [squares[part.columns] @ table[part.columns] for part in levels.parts]
            basis = qr(np.vstack([written, *shared]).T, mode="economic", check_finite=False)[0]
            by_level = times(table, basis)
            table -= times(basis, by_level.T).T
        return cls(blocks, levels, basis, written @ basis, by_level, table)

    def coordinates(self) -> Iterator[tuple[slice, Floats]]:
        for rows, block in self.blocks():
            yield rows, self.levels.add_to(times(block, self.by_column), rows, self.by_level)

    def squared_lengths(self) -> Floats:
        result = np.empty(self.levels.n_rows)
        for rows, block in self.coordinates():
            result[rows] = self._with_outside(rows, np.einsum("ij,ij->i", block, block))
        return result

    def products_of_sums(self, groups: Integers, weights: Floats) -> Floats | None:
        """S'S, where S has the weighted sum of each group's rows. None if the parts cancel."""
        n_rows = self.levels.n_rows
        summing = scipy.sparse.csc_array((weights, groups, np.arange(n_rows + 1))).tocsr()
        coordinates = np.empty((n_rows, self.basis.shape[1]))
        for rows, block in self.coordinates():
            coordinates[rows] = block
        inside, sparse = summing @ coordinates, summing @ self.levels.rows(slice(None))
        meetings = (sparse.T @ sparse).toarray()
        mixed = inside.T @ inside @ self.basis.T + 2 * (sparse.T @ inside).T @ self.outside
        lopsided = self.basis @ mixed + self.outside.T @ (meetings @ self.outside)
        reach = meetings.diagonal() @ np.square(self._lengths)
        return None if reach > MAX_CANCELLATION * lopsided.trace() else (lopsided + lopsided.T) / 2

    def _with_outside(self, rows: slice, inside: Floats) -> Floats:
        outside = np.zeros(len(inside))
        for a, b, table in self._products:
            a, b = a.among(rows), b.among(rows)
            same = a.grouping == b.grouping
            cells = a.codes if same else a.codes.astype(np.intp) * b.n_levels + b.codes
            outside += product(table.take(cells), a.values, b.values)
        if len(self.levels.parts) > 1:  # the parts may cancel, and then the row is written out
            some = self.levels.rows(rows)
            reach = np.square(abs(some) @ self._lengths)
            doubtful = np.flatnonzero(reach > MAX_CANCELLATION * (inside + outside))
            for start in range(0, len(doubtful), WRITTEN_ROWS):
                few = doubtful[start : start + WRITTEN_ROWS]
                outside[few] = np.square(some[few] @ self.outside).sum(axis=1)
        return inside + outside

    @cached_property
    def _lengths(self) -> Floats:
        return norms(self.outside, axis=1)

    @cached_property
    def _products(self) -> list[tuple[Part, Part, Floats]]:
        """What each pair of parts adds to a squared length, for each pair of levels that meet."""
        found = []
        for a, b in self.levels.pairs():
            first, second = self.outside[a.columns], self.outside[b.columns]
            same = a.grouping == b.grouping
            table = np.einsum("ij,ij->i", first, second) if same else times(second, first.T).T
            found.append((a, b, (1 if a is b else 2) * table.ravel()))
        return found
