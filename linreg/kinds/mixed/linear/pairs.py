"""B diag(w) B' for one sparse B and many w, as crossed random intercepts need at each step.

The products of each column's entries with each other are listed once. A weighted sum of them is
then ten times as fast as multiplying the sparse matrices again.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy  # which loads scipy.sparse only when it is used

from linreg.arrays import Floats
from linreg.kinds.mixed.blocks import mirrored

MAX_PAIRS = 10**7


@dataclass(frozen=True, eq=False)
class EntryPairs:
    products: Any  # a row for each column b of B: the upper triangle of b b'
    squares: Any  # and its diagonal

    @classmethod
    def of(cls, matrix: Any) -> "EntryPairs | None":
        """Of a matrix in compressed columns; None if they would take too much memory."""
        matrix.sort_indices()
        (size, width), counts = matrix.shape, np.diff(matrix.indptr).astype(np.int64)
        starts = np.r_[0, np.cumsum(counts * (counts + 1) // 2)]
        if starts[-1] > MAX_PAIRS:
            return None
        # Each entry is paired with itself, and with those after it in its column.
        later = matrix.indptr[1:].repeat(counts) - np.arange(matrix.nnz)
        firsts = later.cumsum() - later
        others = np.arange(starts[-1]) - (firsts - np.arange(matrix.nnz)).repeat(later)
        values = matrix.data.repeat(later) * matrix.data[others]
        places = (matrix.indices * size).repeat(later) + matrix.indices[others]
        entries = values, places, starts.astype(places.dtype)
        return cls(scipy.sparse.csr_array(entries, (width, size * size)), matrix.T.power(2))

    def gram(self, weights: Floats) -> Floats:
        return mirrored((weights @ self.products).reshape(self.squares.shape[1], -1))

    def forms(self, symmetric: Floats) -> Floats:
        """b'M b for each column b."""
        return 2 * (self.products @ symmetric.ravel()) - self.squares @ symmetric.diagonal()
