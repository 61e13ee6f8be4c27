"""The splines of one variable that `s` offers, each with the penalty on its curvature.

All are cubic between their knots, so each is held as its values and slopes there.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from math import copysign, sqrt
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array

from linreg.arrays import Floats, Integers
from linreg.random_stream import set_seed

BLOCK_ROWS = 8192  # whose temporaries stay in the cache
N_CELLS = 2**15
MAX_THIN_PLATE_KNOTS = 2000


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
    table = np.stack([values, np.vstack([slopes, last_slope])], axis=1).reshape(-1, size)
    return Splines(knots, table, is_cyclic), kinks.T @ second


def thin_plate_splines(knots: Floats, centre: float, size: int) -> tuple[Splines, Floats]:
    """The leading eigenvectors of the kernel |x - knot|^3, then 1 and x (Wood 2003)."""
    span = knots[-1] - knots[0]
    kernel = CubicKernel.at((knots - centre) / span)
    eigenvalues, vectors = kernel.leading_eigenvectors(size)
    # The kernel's coefficients must be orthogonal to a line. mgcv reflects from the last column.
    on_one, on_x = kernel.powers[:2] @ vectors[::-1].T
    first = orthogonal_to(on_one)
    free = (first @ orthogonal_to(on_x @ first))[::-1, ::-1]
    table, penalty = np.empty((len(knots), 2, size)), np.zeros((size, size))
    values, slopes = kernel.values_and_slopes(free.T @ vectors)
    table[:, 0, :-2], table[:, 1, :-2] = values.T, slopes.T / span
    table[:, 0, -2:], table[:, 1, -2:] = kernel.powers[:2].T, (0, 1 / span)
    penalty[:-2, :-2] = free.T * eigenvalues @ free
    return Splines(knots, table.reshape(-1, size)), penalty


def orthogonal_to(vector: Floats) -> Floats:
    """The other columns of Householder's reflection."""
    mirror = vector.copy()
    mirror[0] += copysign(sqrt(vector @ vector), vector[0])
    return (np.eye(len(vector)) - mirror[:, None] * (2 / (mirror @ mirror) * mirror))[:, 1:]


def spread_knots(distinct: Floats, count: int) -> Floats:
    """With as many of the distinct values between each pair."""
    return np.interp(np.linspace(0, len(distinct) - 1, count), np.arange(len(distinct)), distinct)


def thin_plate_knots(distinct: Floats) -> Floats:
    return distinct if len(distinct) <= MAX_THIN_PLATE_KNOTS else distinct[_picks(len(distinct))]


@lru_cache(maxsize=8)
def _picks(count: int) -> Integers:
    """The sample that mgcv draws."""
    return np.sort(set_seed(1).sample(count, MAX_THIN_PLATE_KNOTS))


class CubicKernel(NamedTuple):
    """|u - u'|^3 is a cubic on each side of a knot, so its products are four running sums."""

    powers: Floats  # of u, from 0 to 3
    binomial: Floats  # what multiplies each power of u' in (u - u')^3

    @classmethod
    def at(cls, u: Floats) -> "CubicKernel":
        powers = np.array([np.ones(len(u)), u, u * u, u * u * u])
        return cls(powers, powers[::-1] * [[1], [-3], [3], [-1]])

    def values_and_slopes(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """At the knots, with a row for each row of coefficients."""
        sums = (self.powers * coefficients[:, None]).cumsum(axis=2)
        sums -= sums[:, :, -1:] / 2  # half of the sum to the left, less half of that to the right
        slopes = np.einsum("ijk,jk->ik", sums[:, :3], self.powers[2::-1] * [[6], [-12], [6]])
        return np.einsum("ijk,jk->ik", sums, 2 * self.binomial), slopes

    def leading_eigenvectors(self, count: int) -> tuple[Floats, Floats]:
        """As rows: those of the eigenvalues that are largest in size, from the highest down."""
        u, steps = self.powers[1], 3 * count // 2 + 5
        if len(u) <= 2 * steps:
            values, vectors = np.linalg.eigh(np.abs(u[:, None] - u) ** 3)
            vectors = vectors.T
        else:
            values, vectors = self._lanczos(steps)
        chosen = np.sort(np.abs(values).argsort()[-count:])[::-1]
        return values[chosen], vectors[chosen]

    def _lanczos(self, steps: int) -> tuple[Floats, Floats]:
        powers, binomial = self
        twice, size = 2 * binomial, powers.shape[1]
        basis, diagonal, beside = np.empty((steps, size)), np.empty(steps), np.empty(steps)
        vector = np.sin(np.arange(1.0, size + 1) ** 2)  # any that has no pattern
        for j in range(steps):
            beside[j] = length = sqrt(vector.dot(vector))
            sums = (powers * np.divide(vector, length, basis[j])).cumsum(axis=1)
            vector = np.einsum("ij,ij->j", twice, sums)
            vector -= sums[:, -1].dot(binomial)
            known = basis[: j + 1]
            along = known.dot(vector)
            diagonal[j] = along[j]
            vector -= along.dot(known)
            vector -= known.dot(vector).dot(known)  # once more, for what rounding has left
        values, vectors, _ = lapack.dstev(diagonal, beside[1:])
        return values, vectors.T @ basis
