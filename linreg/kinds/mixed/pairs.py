"""Products of sparse matrices whose values change at each step, but whose pattern does not.

A'B is a sum over the pairs of entries that share a row. Once those are listed, it is five to ten
times as fast as multiplying the matrices again.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy  # which loads scipy.sparse only when it is used

from linreg.arrays import Floats, Integers
from linreg.kinds.mixed.blocks import mirrored

MAX_PAIRS = 10**7


@dataclass(frozen=True, eq=False)
class EntryPairs:
    partners: Integers  # the second entry of each pair
    places: Integers  # of each pair in A'B, laid flat
    starts: Integers  # of each entry's pairs
    width: int

    @classmethod
    def of(
        cls, counts: Integers, columns: Integers, width: int, upper: bool = False
    ) -> "EntryPairs | None":
        """From each row's count of entries, and their columns; None if the pairs are too many.

        With `upper`, an entry is paired only with itself and with those after it.
        """
        ends, columns = counts.cumsum().repeat(counts), columns.astype(np.int32)
        firsts = np.arange(len(columns)) if upper else ends - counts.repeat(counts)
        lengths = ends - firsts
        starts = np.append(0, lengths.cumsum())
        if starts[-1] > MAX_PAIRS:
            return None
        partners = np.arange(starts[-1]) + (firsts - starts[:-1]).repeat(lengths)
        places = (columns * width).repeat(lengths) + columns.take(partners)
        return cls(partners, places, starts.astype(np.int32), width)

    def with_values(self, b: Floats) -> Any:
        """Given B's entries: a @ this is A'B laid flat, and this @ M is B M' at those entries."""
        shape = len(b), self.width**2
        return scipy.sparse.csr_array((b.take(self.partners), self.places, self.starts), shape)


@dataclass(frozen=True, eq=False)
class OuterProducts:
    """Of each column b of a sparse B with itself."""

    products: Any  # a row for each column: the upper triangle of b b'
    squares: Any  # and its diagonal

    @classmethod
    def of(cls, matrix: Any) -> "OuterProducts | None":
        """Of a matrix in compressed columns; None if they would take too much memory."""
        matrix.sort_indices()
        (size, width), counts = matrix.shape, np.diff(matrix.indptr)
        if (pairs := EntryPairs.of(counts, matrix.indices, size, upper=True)) is None:
            return None
        values = matrix.data.repeat(np.diff(pairs.starts)) * matrix.data.take(pairs.partners)
        entries = values, pairs.places, pairs.starts[matrix.indptr]
        return cls(scipy.sparse.csr_array(entries, (width, size * size)), matrix.T.power(2))

    def gram(self, weights: Floats) -> Floats:
        """B diag(weights) B'."""
        return mirrored((weights @ self.products).reshape(self.squares.shape[1], -1))

    def forms(self, symmetric: Floats) -> Floats:
        """b'M b for each column b."""
        return 2 * (self.products @ symmetric.ravel()) - self.squares @ symmetric.diagonal()
