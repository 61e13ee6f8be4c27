"""The nearest rows to each of many queries. Every row that ties with the k-th nearest counts.

Rows with the same predictors are pooled into one point, so that ties cost no time. In a few
dimensions the points are searched in a k-d tree (Friedman, Bentley and Finkel 1977). In many, a
tree would visit most of them, and a scan of them all is quicker.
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
from linreg.kinds.neighbours.scan import Scan
from linreg.progress import progress

QUERIED_VALUES = 2**20
QUERIED_ROWS = 2**14
MANY_QUERIES = 1000
MAX_TREE_DIMENSIONS = 7  # with more columns, some points are probed
PROBES, FEW = 16, 5
MAX_TREE_SHARE = 1 / 100  # of the points near a probe, at which a tree is as slow as a scan
SCANNED_SHARE = 1 / 16  # of the points, that a scan may be asked for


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
        searched, places = self._seen_from(queries)
        pending, n_points = _tree_order(places), k + 1
        with progress("Neighbours", len(queries)) as advance:
            while len(pending):  # a query with many ties asks again, for more points
                n_points, unsettled = min(n_points, len(self.counts)), []
                step = min(QUERIED_VALUES // n_points + 1, QUERIED_ROWS)
                for rows in np.split(pending, range(step, len(pending), step)):
                    some = queries[rows]
                    distances, points = searched._nearest(places[rows], n_points)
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

    @np.errstate(over="ignore")
    def _seen_from(self, queries: Floats) -> tuple["Points", Floats]:
        """Points and queries that are as far apart, in fewer dimensions if that is possible.

        The columns in which all the queries agree, as on a plot's grid, merge into one height.
        """
        if len(queries) < MANY_QUERIES or (held := np.ptp(queries, axis=0) == 0).sum() < 2:
            return self, queries
        heights = np.linalg.norm(self.coordinates[:, held] - queries[0, held], axis=1)
        if not np.isfinite(heights).all():
            return self, queries
        points = Points(np.c_[self.coordinates[:, ~held], heights], self.counts)
        return points, np.c_[queries[:, ~held], np.zeros(len(queries))]

    def _nearest(self, queries: Floats, n_points: int) -> tuple[Floats, Integers]:
        if n_points < len(self.counts) * SCANNED_SHARE and self._fills_many_dimensions:
            return self._scan.nearest(queries, n_points)
        workers = -1 if len(queries) >= MANY_QUERIES else 1
        return self._tree.query(queries, range(1, n_points + 1), workers=workers)

    @cached_property
    def _fills_many_dimensions(self) -> bool:
        """Columns that are collinear, or small beside the others, cost a tree next to nothing.

        Its work goes with the number of points that are at most twice as far as the nearest few.
        """
        from scipy.spatial.distance import cdist

        size, width = self.coordinates.shape
        if width <= MAX_TREE_DIMENSIONS:
            return False
        distances = cdist(self.coordinates[:: size // PROBES + 1], self.coordinates)
        radii = np.partition(distances, FEW, axis=1)[:, [FEW]]
        return bool(np.mean(distances / 2 <= radii) > MAX_TREE_SHARE)

    @cached_property
    def _scan(self) -> Scan:
        return Scan.of(self.coordinates)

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
