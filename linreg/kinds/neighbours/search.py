"""The nearest rows to each of many queries. Every row that ties with the k-th nearest counts.

Rows with the same predictors are pooled into one point, so that ties cost no time. In a few
dimensions the points are searched in a k-d tree (Friedman, Bentley and Finkel 1977). In many, a
tree would visit most of them, and one matrix product with them all is quicker.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import EPSILON, Floats, Integers, Mask
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.errors import LinregError
from linreg.progress import progress

QUERIED_VALUES = 2**20
QUERIED_ROWS = 2**14
SCANNED_VALUES = 2**23
MAX_TREE_DIMENSIONS = 8  # or more, if the points are many
BUNDLE = 32  # points of which a scan first looks only at the nearest


class NearestPoints(NamedTuple):
    rows: Integers  # among the queries
    points: Integers  # a row for each, from the nearest on
    distances: Floats
    inside: Mask  # which of the points are neighbours


@dataclass(frozen=True, eq=False)
class Points:
    coordinates: Floats
    counts: Integers  # of the rows at each

    def neighbourhoods(self, queries: Floats, k: int, ties: float = 0) -> Iterator[NearestPoints]:
        """`ties` is the share by which a squared distance may exceed the k-th, and still count."""
        pending, n_points = _tree_order(queries), k + 1
        with progress("Neighbours", len(queries)) as advance:
            while len(pending):  # a query with many ties asks again, for more points
                n_points, unsettled = min(n_points, len(self.counts)), []
                step = min(QUERIED_VALUES // n_points + 1, QUERIED_ROWS)
                for rows in np.split(pending, range(step, len(pending), step)):
                    some = queries[rows]
                    distances, points = self._nearest(some, n_points)
                    if not np.isfinite(distances).all():
                        raise LinregError(
                            "The distances between rows overflow. Rescale the predictors."
                        )
                    kth = (self.counts[points].cumsum(axis=1) >= k).argmax(axis=1)
                    radius = distances[np.arange(len(rows)), kth] * np.sqrt(1 + ties)
                    radius += 8 * EPSILON * (radius + np.abs(some).sum(axis=1))  # 0.3 - 0.2 != 0.1
                    inside = distances <= radius[:, None]
                    done = ~inside[:, -1] | (n_points == len(self.counts))
                    yield NearestPoints(rows[done], points[done], distances[done], inside[done])
                    unsettled.append(rows[~done])
                    advance(done.sum())
                pending, n_points = np.concatenate(unsettled), 4 * n_points

    def _nearest(self, queries: Floats, n_points: int) -> tuple[Floats, Integers]:
        size, width = self.coordinates.shape
        if width > max(MAX_TREE_DIMENSIONS, np.log2(size) - 6) and n_points < size // BUNDLE:
            step = SCANNED_VALUES // size + 1
            found = [
                self._scanned(some, n_points)
                for some in np.split(queries, range(step, len(queries), step))
            ]
            return np.vstack([each[0] for each in found]), np.vstack([each[1] for each in found])
        workers = -1 if len(queries) > 1000 else 1
        return self._tree.query(queries, range(1, n_points + 1), workers=workers)

    @np.errstate(all="ignore")  # what overflows here is measured exactly
    def _scanned(self, queries: Floats, n_points: int) -> tuple[Floats, Integers]:
        """Single precision rules out nearly every point. The others are measured exactly."""
        centre, unit, right = self._rough
        left = np.c_[(queries - centre) / unit, np.ones(len(queries))].astype(np.float32)
        rough = (left @ right).reshape(len(queries), BUNDLE, -1)  # |q - p|^2 - |q|^2
        least = rough.min(axis=1)
        bound = np.partition(least, n_points - 1, axis=1)[:, n_points - 1]
        # A point p that matters has |p| <= |q| + |q - p|, which limits the rounding.
        sizes = 10 * np.square(left[:, :-1]).sum(axis=1) + 2 * np.abs(bound)
        bound = bound + (len(right) + 2) * np.finfo(np.float32).eps * sizes + 1e-30
        rows, bundles = np.nonzero(~(least > bound[:, None]))
        pairs, members = np.nonzero(~(rough[rows, :, bundles] > bound[rows, None]))
        rows, points = rows[pairs], members * least.shape[1] + bundles[pairs]
        rows, points = rows[points < len(self.counts)], points[points < len(self.counts)]
        distances, step = np.empty(len(rows)), QUERIED_VALUES // len(right) + 1
        for part in (slice(first, first + step) for first in range(0, len(rows), step)):
            gaps = queries[rows[part]] - self.coordinates[points[part]]
            distances[part] = np.sqrt(np.einsum("ij,ij->i", gaps, gaps))
        starts = rows.searchsorted(np.arange(len(queries)))
        nearest = np.lexsort((distances, rows))[starts[:, None] + np.arange(n_points)]
        return distances[nearest], points[nearest]

    @cached_property
    def _rough(self) -> tuple[Floats, float, Any]:
        """A centre, a unit, and a column (-2p, |p|^2) for each point, padded to whole bundles."""
        size, width = self.coordinates.shape
        centre = np.median(self.coordinates[:: size // 1000 + 1], axis=0)
        points = self.coordinates - centre
        points /= (unit := np.abs(points).max())
        right = np.zeros((width + 1, size + -size % BUNDLE), np.float32)
        right[:-1, :size], right[-1, size:] = -2 * points.T, np.finfo(np.float32).max
        right[-1, :size] = np.einsum("ij,ij->i", points, points)
        return centre, unit, right

    @cached_property
    def _tree(self) -> Any:
        return _tree_of(self.coordinates)


def pooled(coordinates: Floats) -> tuple[Points, Integers]:
    """The distinct points, and the one at which each row lies."""
    point = np.arange(len(coordinates))
    if not pd.Index(coordinates[:, 0]).is_unique:
        table = pd.DataFrame(coordinates, copy=False)
        point = table.groupby(list(table), sort=False).ngroup().to_numpy()
    distinct = np.empty((point.max() + 1, coordinates.shape[1]))
    distinct[point] = coordinates
    order = _tree_order(distinct)
    point = order.argsort()[point]
    return Points(distinct[order], np.bincount(point)), point


def training_rows(data: ModelData, k: int, function: str) -> ModelMatrix:
    matrix = data.in_memory(function)
    if not data.design.terms:
        raise LinregError(f"{function} needs at least one predictor to measure distance by.")
    if k > len(matrix.frame):
        raise LinregError(f"k can be at most the number of rows, {len(matrix.frame):,}; got {k:,}.")
    return matrix


def require_spare_row(data: ModelData, k: int) -> None:
    if k == len(data.held or ()):
        raise LinregError(f"With one row left out, fewer than k = {k} remain. Lower k.")


def coordinates_of(matrix: ModelMatrix) -> Floats:
    return matrix.whole()[:, int(matrix.design.intercept) :]


def _tree_of(points: Floats, leaf_size: int = 16) -> Any:
    from scipy.spatial import KDTree

    return KDTree(points, leaf_size, balanced_tree=False)


def _tree_order(points: Floats) -> Integers:
    """An order in which points that are near come together, so that a search stays in the cache."""
    if len(points) < QUERIED_ROWS:
        return np.arange(len(points))
    return _tree_of(points, leaf_size=1024).indices
