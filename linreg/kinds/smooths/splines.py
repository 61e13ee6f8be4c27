"""Every spline here is cubic between its knots, so it is held as its values and slopes there."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from linreg.arrays import Floats, Integers

BLOCK_ROWS = 8192  # whose temporaries stay in the cache
N_CELLS = 2**15


@dataclass(frozen=True, eq=False)
class Splines:
    """Several functions of x. Beyond the knots they are straight, or start again if cyclic."""

    knots: Floats
    table: Floats  # for each knot a row of values and then one of slopes; a column for each
    is_cyclic: bool = False

    @classmethod
    def of(
        cls, knots: Floats, values: Floats, slopes: Floats, is_cyclic: bool = False
    ) -> "Splines":
        return cls(knots, np.stack([values, slopes], axis=1).reshape(2 * len(knots), -1), is_cyclic)

    def __call__(self, x: Floats) -> Floats:
        return self.hermite_weights(x) @ self.table

    def combined(self, combinations: Floats) -> "Splines":
        return replace(self, table=self.table @ combinations)

    def hermite_weights(self, x: Floats) -> csr_array:
        """What each x takes of the value and the slope at the knots on either side of it."""
        weights, rows = np.empty((len(x), 4)), np.empty((len(x), 4), np.int32)
        find = self._finder() if len(x) > BLOCK_ROWS else self.knots[1:-1].searchsorted
        first, last, gaps = self.knots[0], self.knots[-1], np.diff(self.knots)
        for start in range(0, len(x), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            own = first + (x[block] - first) % (last - first) if self.is_cyclic else x[block]
            inside = np.fmin(np.fmax(own, first), last)
            left = find(inside)
            since, beyond = inside - self.knots.take(left), own - inside
            t = since / gaps.take(left)
            rest = 1 - t
            weights[block, 2] = rise = t * t * (1 + 2 * rest)
            weights[block, 0] = 1 - rise
            since *= rest
            weights[block, 1], weights[block, 3] = rest * (beyond + since), t * (beyond - since)
            left = 2 * left.astype(np.int32)
            for j in range(4):
                rows[block, j] = left + j
        starts = np.arange(0, rows.size + 1, 4, dtype=np.int32)
        return csr_array((weights.ravel(), rows.ravel(), starts), (len(x), len(self.table)))

    def _finder(self) -> Callable[[Floats], Integers]:
        """A table of even cells gives most rows their interval, with no binary search."""
        first, ends = self.knots[0], self.knots[1:]
        scale = N_CELLS / (ends[-1] - first)
        counts = np.bincount(((ends - first) * scale).astype(np.intp))
        before = (counts.cumsum() - counts).astype(np.int32)

        def find(x: Floats) -> Integers:
            left = before.take(((x - first) * scale).astype(np.intp))
            later = np.flatnonzero(x > ends.take(left))
            left[later] = ends.searchsorted(x[later])
            return left

        return find
