"""The nearest points in many dimensions, by a matrix product with all of them.

Single precision rules out nearly every point, and the others are measured exactly. The product is
made one tile at a time, which stays in the cache, and only the least of each bundle is kept.
"""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from linreg.arrays import Array, Floats, Integers
from linreg.threads import side_by_side

TILE = 1024  # points
MAX_BUNDLE = 64
MAX_QUERIES = 128  # that are scanned together
MAX_PAIRS = 2**24  # of those and the points, for at worst none is ruled out
GATHERED_VALUES = 2**17
SETS_PER_POINT = 8


@dataclass(frozen=True, eq=False)
class Scan:
    coordinates: Floats
    centre: Floats
    unit: float
    rough: Array  # a row (-2p, |p|^2) for each point, padded to whole tiles

    @classmethod
    def of(cls, coordinates: Floats) -> Self:
        size, width = coordinates.shape
        centre = np.median(coordinates[:: size // 1000 + 1], axis=0)
        with np.errstate(all="ignore"):
            points = coordinates - centre
            points /= (unit := np.abs(points).max())
        rough = np.zeros((size + -size % TILE, width + 1), np.float32)
        rough[:size, :-1], rough[size:, -1] = -2 * points, np.finfo(np.float32).max
        rough[:size, -1] = np.einsum("ij,ij->i", points, points)
        return cls(coordinates, centre, unit, rough)

    def nearest(self, queries: Floats, n_points: int) -> tuple[Floats, Integers]:
        """The distances and the points, with a row for each query, from the nearest on."""
        step = min(MAX_PAIRS // len(self.rough) + 1, MAX_QUERIES)
        parts = np.split(queries, range(step, len(queries), step))
        distances, points = zip(*side_by_side(partial(self._nearest, n_points), parts), strict=True)
        return np.vstack(distances), np.vstack(points)

    @np.errstate(all="ignore")  # what overflows in single precision is not ruled out
    def _nearest(self, n_points: int, queries: Floats) -> tuple[Floats, Integers]:
        rows, points = self._candidates(queries, n_points)
        distances, step = np.empty(len(rows)), GATHERED_VALUES // queries.shape[1] + 1
        for part in (slice(first, first + step) for first in range(0, len(rows), step)):
            gaps = queries[rows[part]] - self.coordinates[points[part]]
            distances[part] = np.sqrt(np.einsum("ij,ij->i", gaps, gaps))
        order = np.lexsort((distances, rows))
        starts = rows[order].searchsorted(np.arange(len(queries)))
        nearest = order[starts[:, None] + np.arange(n_points)]
        return distances[nearest], points[nearest]

    def _candidates(self, queries: Floats, n_points: int) -> tuple[Integers, Integers]:
        """Pairs of a query and a point that may be among its nearest."""
        size, width = len(self.coordinates), self.rough.shape[1]
        left = np.c_[(queries - self.centre) / self.unit, np.ones(len(queries))].astype(np.float32)
        # Larger bundles are fewer to rank, but those that rank first cost more to look into.
        bundle = 2 ** round(np.log2(np.clip(size / n_points / width, 1, MAX_BUNDLE**2)) / 2)
        least = self._least(left, bundle)
        bound = _bound_on(least, n_points)
        # A point p that matters has |p| <= |q| + |q - p|, which limits the rounding.
        sizes = 10 * np.square(left[:, :-1]).sum(axis=1) + 2 * np.abs(bound)
        bound = bound + (width + 2) * np.finfo(np.float32).eps * sizes + 1e-30
        bundles, rows = np.divmod(np.flatnonzero(~(least > bound)), len(queries))
        tiles, places = np.divmod(bundles, stride := TILE // bundle)
        members = (tiles * TILE + places)[:, None] + np.arange(0, TILE, stride)
        kept, step = members < size, GATHERED_VALUES // (bundle * width) + 1
        for part in (slice(first, first + step) for first in range(0, len(rows), step)):
            rough = self.rough.take(members[part], axis=0) @ left[rows[part], :, None]
            kept[part] &= ~(rough[..., 0] > bound[rows[part], None])
        return rows.repeat(kept.sum(axis=1)), members[kept]

    def _least(self, left: Array, bundle: int) -> Array:
        """Of |q - p|^2 - |q|^2, with a row for each bundle and a column for each query."""
        tiles, right = self.rough.reshape(-1, TILE, left.shape[1]), left.T.copy()
        product = np.empty((TILE, len(left)), np.float32)
        least = np.empty((len(tiles), product.size // bundle), np.float32)
        for tile, out in zip(tiles, least, strict=True):
            np.matmul(tile, right, out=product).reshape(bundle, -1).min(axis=0, out=out)
        return least.reshape(-1, len(left))


def _bound_on(values: Array, rank: int) -> Array:
    """For each column, a value that is a little above its `rank`-th least, or equal to it.

    Ranking is slow, so only the least of each set of rows is ranked.
    """
    n_sets = min(SETS_PER_POINT * rank, len(values))
    sets = values[: len(values) - len(values) % n_sets].reshape(-1, n_sets, values.shape[1])
    return np.partition(sets.min(axis=0), rank - 1, axis=0)[rank - 1]
