"""The splines of one variable that `s` offers, each with the penalty on its curvature.

All are cubic between their knots, so each is held as its values and slopes there.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.linalg import eigh_tridiagonal, qr
from scipy.sparse import csr_array

from linreg.arrays import Floats, Integers
from linreg.random_stream import set_seed

BLOCK_ROWS = 8192  # whose temporaries stay in the cache
N_CELLS = 2**15
MAX_THIN_PLATE_KNOTS = 2000
MAX_DENSE_KERNEL = 60  # knots; with more, Lanczos's method is quicker


@dataclass(frozen=True, eq=False)
class Splines:
    """Several functions of x. Beyond the knots they are straight, or start again if cyclic."""

    knots: Floats
    table: Floats  # for each knot a row of values and then one of slopes; a column for each
    is_cyclic: bool = False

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


def cubic_splines(knots: Floats, is_cyclic: bool) -> tuple[Splines, Floats]:
    """With the values at the knots for coefficients (Wood 2017, sections 5.3.1 and 5.3.2)."""
    gaps, size = np.diff(knots)[:, None], len(knots) - is_cyclic
    values = np.eye(size)[np.arange(len(knots)) % size]
    chords = np.diff(values, axis=0) / gaps
    # The second derivatives are those that make the slope continuous at each knot.
    bends = values if is_cyclic else values[:, 1:-1]
    before, after = bends[:-1], bends[1:]
    overlap = (
        before.T @ (gaps * (2 * before + after)) + after.T @ (gaps * (before + 2 * after))
    ) / 6
    kinks = (before - after).T @ chords
    second = np.linalg.solve(overlap, kinks)
    slopes = chords - gaps * ((2 * before + after) @ second) / 6
    last_slope = chords[-1] + gaps[-1] * ((before[-1] + 2 * after[-1]) @ second) / 6
    table = _interleaved(values, np.vstack([slopes, last_slope]))
    return Splines(knots, table, is_cyclic), kinks.T @ second


def thin_plate_splines(knots: Floats, centre: float, size: int) -> tuple[Splines, Floats]:
    """The leading eigenvectors of the kernel |x - knot|^3, then 1 and x (Wood 2003)."""
    span = knots[-1] - knots[0]
    u = (knots - centre) / span
    eigenvalues, vectors = _leading_eigenvectors(u, size)
    # The kernel's coefficients must be orthogonal to a line. mgcv reflects from the last column.
    line = np.column_stack([np.ones(len(u)), u])
    free = qr((vectors.T @ line)[::-1], check_finite=False)[0][::-1, :1:-1]
    powers = np.vander(u, 4, increasing=True).T.copy()
    sums = (powers[:, :, None] * (vectors @ free)).cumsum(axis=1)
    s0, s1, s2, s3 = 2 * sums - sums[:, -1:]  # over the knots to the left, less those to the right
    x = u[:, None]
    values = np.hstack([((s0 * x - 3 * s1) * x + 3 * s2) * x - s3, line])
    slopes = np.hstack([3 * ((s0 * x - 2 * s1) * x + s2), np.broadcast_to([0, 1], line.shape)])
    penalty = np.zeros((size, size))
    penalty[:-2, :-2] = free.T * eigenvalues @ free
    return Splines(knots, _interleaved(values, slopes / span)), penalty


def spread_knots(distinct: Floats, count: int) -> Floats:
    """With as many of the distinct values between each pair."""
    return np.interp(np.linspace(0, len(distinct) - 1, count), np.arange(len(distinct)), distinct)


def thin_plate_knots(distinct: Floats) -> Floats:
    return distinct if len(distinct) <= MAX_THIN_PLATE_KNOTS else distinct[_picks(len(distinct))]


@lru_cache(maxsize=8)
def _picks(count: int) -> Integers:
    """The sample that mgcv draws."""
    return np.sort(set_seed(1).sample(count, MAX_THIN_PLATE_KNOTS))


def _leading_eigenvectors(u: Floats, count: int) -> tuple[Floats, Floats]:
    """Those of the eigenvalues that are largest in size, from the highest down."""
    steps = 3 * count // 2 + 6
    if len(u) <= max(MAX_DENSE_KERNEL, 2 * steps):
        values, vectors = np.linalg.eigh(np.abs(u[:, None] - u) ** 3)
    else:
        values, vectors = _lanczos(u, steps)
    chosen = np.sort(np.argsort(-np.abs(values))[:count])[::-1]
    return values[chosen], vectors[:, chosen]


def _lanczos(u: Floats, steps: int) -> tuple[Floats, Floats]:
    """The kernel is a cubic on each side of a knot, so its product is four running sums."""
    powers = np.vander(u, 4, increasing=True).T.copy()
    binomial = powers[::-1] * np.array([[1], [-3], [3], [-1]])
    twice = 2 * binomial
    basis, diagonal, beside = np.empty((steps, len(u))), np.empty(steps), np.empty(steps)
    vector = np.sin(np.arange(1.0, len(u) + 1) ** 2)  # any that has no pattern
    for j in range(steps):
        beside[j] = np.sqrt(vector @ vector)
        basis[j] = vector / beside[j]
        sums = (powers * basis[j]).cumsum(axis=1)
        vector = np.einsum("ij,ij->j", twice, sums) - sums[:, -1] @ binomial
        known = basis[: j + 1]
        along = known @ vector
        diagonal[j] = along[j]
        vector -= along @ known
        vector -= (known @ vector) @ known  # once more, for what rounding has left
    values, vectors = eigh_tridiagonal(diagonal, beside[1:], check_finite=False)
    return values, basis.T @ vectors


def _interleaved(values: Floats, slopes: Floats) -> Floats:
    return np.stack([values, slopes], axis=1).reshape(2 * len(values), -1)
