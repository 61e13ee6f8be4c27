"""Factor the effects' precision H = I + A'WA, whose weights W change at every step.

A row meets K effects: those of its level of each grouping. Rows that share all their levels form a
cell, and everything here is held by cell, with the cells on the last axis. A'WA is the sum of
K x K blocks, a right-hand side is the sum of K-vectors, and a solution comes back as the K effects
that each cell meets.

A grouping that is nested in all the others is eliminated level by level, and its levels become the
cells of the rest. When none is, the largest is eliminated and the others are one dense matrix.
With H = [[D, B], [B', E]] and U = D^-1 B, the rest is the Schur complement S = E - B'U.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from linreg.arrays import Floats, Integers
from linreg.kinds.mixed.blocks import Membership, inverse_root, mirrored, times
from linreg.kinds.mixed.pairs import EntryPairs

MIN_DENSITY = 0.03  # of B, below which sparse products are quicker
MAX_PAIRED_DENSITY = 0.1  # and below which listed pairs of entries are
MAX_BLOCK = 2**22  # values of a dense product with a sparse B


def product(a: Floats, b: Floats) -> Floats:
    return np.einsum("abg,bcg->acg", a, b)


def turned(a: Floats) -> Floats:
    return a.transpose(1, 0, 2)


class Stage:
    """How the first of some groupings is eliminated. They are in the order of `in_order`."""

    def __init__(self, codes: Sequence[Integers], widths: Sequence[int]) -> None:
        self.levels, self.width = Membership(codes[0]), widths[0]
        outer = [found for c in codes[1:] if (found := self.levels.parents(c)) is not None]
        self.rest = Stage(outer, widths[1:]) if 0 < len(outer) == len(codes) - 1 else None
        self.crossing = None
        if len(outer) < len(codes) - 1:
            self.crossing = Crossing(self.levels, codes[1:], widths[1:])

    @property
    def n_dense(self) -> int:
        """The effects that are left to the dense matrix."""
        if self.rest is not None:
            return self.rest.n_dense
        return 0 if self.crossing is None else self.crossing.size

    def factor(self, blocks: Floats) -> "NestedFactor | CrossedFactor":
        """Its `log_det` is NaN unless H is positive definite."""
        if self.crossing is None:
            return NestedFactor(self, blocks)
        return CrossedFactor(self, self.crossing, blocks)


def in_order(codes: Sequence[Integers], widths: Sequence[int]) -> list[int]:
    """The groupings that are nested in all later ones, then the rest by their number of effects."""
    left, order = sorted(range(len(codes)), key=lambda i: -codes[i].max()), []
    while len(left) > 1:
        levels = Membership(codes[left[0]])
        if any(levels.parents(codes[i]) is None for i in left[1:]):
            break
        order.append(left.pop(0))
    return order + sorted(left, key=lambda i: -(codes[i].max() + 1) * widths[i])


class NestedFactor:
    def __init__(self, stage: Stage, blocks: Floats) -> None:
        self.levels, self.k = stage.levels, stage.width
        k, sums = self.k, self.levels.total(blocks)
        self.roots, self.own, self.log_det = _with_prior(sums[:k, :k])
        self.rest: NestedFactor | CrossedFactor | None = None
        if stage.rest is not None:
            self.U = product(self.own, sums[:k, k:])
            self.rest = stage.rest.factor(sums[k:, k:] - product(sums[k:, :k], self.U))
            self.log_det += self.rest.log_det

    def solve(self, right: Floats) -> Floats:
        k, sums = self.k, self.levels.total(right)
        own = times(self.own, sums[:k])
        if self.rest is None:
            return self.levels.each(own)
        return self._back(own, self.rest.solve(sums[k:] - times(turned(self.U), sums[:k])))

    def _back(self, own: Floats | float, outer: Floats) -> Floats:
        return self.levels.each(np.concatenate([own - times(self.U, outer), outer]))

    def loadings(self) -> Iterator[Floats]:
        """The columns of a root of H^-1. Those of different levels never meet, so they are one."""
        if self.rest is None:
            yield from map(self.levels.each, self.roots)
            return
        yield from (self._back(own, 0 * self.U[0]) for own in self.roots)
        yield from (self._back(0.0, outer) for outer in self.rest.loadings())

    @cached_property
    def inverse(self) -> Floats:
        """The K x K block of H^-1 that each cell meets."""
        if self.rest is None:
            return self.levels.each(self.own)
        between = -product(self.U, self.rest.inverse)
        own = self.own - product(between, turned(self.U))
        return self.levels.each(_joined(own, between, self.rest.inverse))

    def trace_halves(self, change: Floats) -> list[tuple[Floats, Floats]]:
        """tr(H^-1 F H^-1 G) is the sum of the products of F's left halves with G's right ones."""
        k, sums = self.k, self.levels.total(change)
        own = product(self.own, sums[:k, :k])
        if self.rest is None:
            return [(own, turned(own))]
        N = sums[:k, k:] - product(sums[:k, :k], self.U)
        of_rest = sums[k:, k:] - product(sums[k:, :k], self.U) - product(turned(self.U), N)
        between = product(self.own, N), 2 * product(N, self.rest.inverse)
        return [(own, turned(own)), between, *self.rest.trace_halves(of_rest)]


class Crossing:
    """Where each cell's values lie in B and E. B is held as the entries that can be nonzero."""

    def __init__(
        self, levels: Membership, codes: Sequence[Integers], widths: Sequence[int]
    ) -> None:
        places, self.size = [], 0
        for each, width in zip(codes, widths, strict=True):
            places += [self.size + each * width + i for i in range(width)]
            self.size += (int(each.max()) + 1) * width
        self.places = np.array(places, np.intp)
        self.squares = self.places[:, None] * self.size + self.places
        self.flat, entries = np.unique(levels.codes * self.size + self.places, return_inverse=True)
        self.entries = entries.reshape(self.places.shape)
        self.owners, self.columns = Membership(self.flat // self.size), self.flat % self.size
        density = len(self.flat) / len(levels) / self.size
        self.is_dense, self.pairs = density > MIN_DENSITY, None
        if density < MAX_PAIRED_DENSITY:
            self.pairs = EntryPairs.of(self.owners.counts, self.columns, self.size)

    def split(self, blocks: Floats, k: int) -> tuple[Floats, Floats]:
        """Add up the cells' blocks into B and E."""
        B: Any = np.array([np.bincount(self.entries.ravel(), b.ravel()) for b in blocks[:k, k:]])
        E: Any = np.bincount(self.squares.ravel(), blocks[k:, k:].ravel(), self.size**2)
        return B, E.reshape(self.size, self.size)

    def matrix(self, entries: Floats) -> Floats:
        """For one effect of each level."""
        shape = len(self.owners), self.size
        if not self.is_dense:
            bounds = np.append(self.owners.starts, len(entries))
            return sparse.csr_array((entries, self.columns, bounds), shape)
        dense = np.zeros(shape)
        dense.ravel()[self.flat] = entries
        return dense

    def gram(self, a: Floats, b: Floats) -> Floats:
        """a'b, for two matrices that have their entries where B has."""
        if self.pairs is not None:
            parts = (x @ self.pairs.with_values(y) for x, y in zip(a, b, strict=True))
            return reduce(np.add, parts).reshape(self.size, self.size)
        total = sum(self.matrix(x).T @ self.matrix(y) for x, y in zip(a, b, strict=True))
        return total if self.is_dense else total.toarray()  # type: ignore[union-attr, return-value]

    def sampled(self, a: Floats, square: Floats) -> Floats:
        """The entries of a @ square where B has its own. The square is symmetric."""
        if self.pairs is not None:
            return np.array([self.pairs.with_values(row) @ square.ravel() for row in a])
        found, step = np.empty_like(a), max(MAX_BLOCK // self.size, 1)
        for row, matrix in zip(found, map(self.matrix, a), strict=True):
            for first in range(0, len(self.owners), step):
                part = slice(*self.flat.searchsorted(np.array([first, first + step]) * self.size))
                block = matrix[first : first + step] @ square
                row[part] = block.take(self.flat[part] - first * self.size)
        return found


class CrossedFactor:
    """It has the methods of a `NestedFactor`."""

    def __init__(self, stage: Stage, crossing: Crossing, blocks: Floats) -> None:
        self.levels, self.k, self.crossing = stage.levels, stage.width, crossing
        sums = self.levels.total(blocks[: self.k, : self.k])
        self.roots, self.own, self.log_det = _with_prior(sums)
        B, S = crossing.split(blocks, self.k)
        self.U = self._by_owner(self.own, B)
        S -= crossing.gram(B, self.U)
        S.flat[:: len(S) + 1] += 1
        self.root, failed = lapack.dpotrf(S.T, lower=True, overwrite_a=True)
        self.log_det += np.nan if failed else 2 * np.log(self.root.diagonal()).sum()

    def _by_owner(self, blocks: Floats, entries: Floats) -> Floats:
        return times(self.crossing.owners.each(blocks), entries)

    def solve(self, right: Floats) -> Floats:
        crossing, own = self.crossing, self.levels.total(right[: self.k])
        outer = np.bincount(crossing.places.ravel(), right[self.k :].ravel())
        outer -= np.bincount(crossing.columns, (self.U * crossing.owners.each(own)).sum(axis=0))
        return self._back(times(self.own, own), lapack.dpotrs(self.root, outer, lower=True)[0])

    def _back(self, own: Floats | float, outer: Floats) -> Floats:
        own = own - self.crossing.owners.total(self.U * outer[self.crossing.columns])
        return np.concatenate([self.levels.each(own), outer[self.crossing.places]])

    def loadings(self) -> Iterator[Floats]:
        yield from (self._back(own, np.zeros(len(self.root))) for own in self.roots)
        yield from (self._back(0.0, outer) for outer in lapack.dtrtri(self.root, lower=True)[0])

    @cached_property
    def _rest_inverse(self) -> Floats:
        return mirrored(lapack.dpotri(self.root, lower=True)[0].T)

    @cached_property
    def inverse(self) -> Floats:
        crossing = self.crossing
        between = -crossing.sampled(self.U, self._rest_inverse)
        own = self.levels.each(self.own - crossing.owners.total(between[:, None] * self.U))
        outer = self._rest_inverse.take(crossing.squares)
        return _joined(own, between.take(crossing.entries, axis=1), outer)

    def trace_halves(self, change: Floats) -> list[tuple[Floats, Floats]]:
        crossing, D = self.crossing, self.levels.total(change[: self.k, : self.k])
        B, E = crossing.split(change, self.k)
        N = B - self._by_owner(D, self.U)
        lost = crossing.gram(self.U, (N + B) / 2)
        own, outer = product(self.own, D), self._rest_inverse @ (E - lost - lost.T)
        between = self._by_owner(self.own, N), 2 * crossing.sampled(N, self._rest_inverse)
        return [(own, turned(own)), between, (outer, outer.T)]


def _with_prior(blocks: Floats) -> tuple[Floats, Floats, float]:
    """The columns of a root of each (I + block)^-1, those inverses, and minus their log det."""
    roots, log_det = inverse_root(blocks, least=-np.inf)  # the observed information can be negative
    return roots, product(turned(roots), roots), log_det


def _joined(own: Floats, between: Floats, outer: Floats) -> Floats:
    return np.vstack([np.hstack([own, between]), np.hstack([turned(between), outer])])
