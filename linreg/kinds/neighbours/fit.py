"""K-nearest-neighbour regression (Stone 1977). Every row that ties with the k-th nearest counts.

Rows with the same predictors are pooled into one point, so that ties cost no time. The points
are searched in a k-d tree (Friedman, Bentley and Finkel 1977).
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import EPSILON, Floats, Integers, Mask
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import Specification
from linreg.errors import LinregError
from linreg.fitting.linear import require_numeric
from linreg.fitting.predictive import Predictive, Predictor
from linreg.progress import progress
from linreg.sources.memory import Memory

QUERIED_VALUES = 2**20
QUERIED_ROWS = 2**14


@dataclass(frozen=True, eq=False)
class NeighbourFit(Predictive):
    function = "knnreg"

    data: ModelData
    k: int
    scaled: bool
    units: Floats  # what each column is divided by
    points: Floats
    counts: Integers  # of the rows at each point
    sums: Floats  # of their responses

    @property
    def description(self) -> str:
        return f"{self.data.spec.formula.text} (KNN, k = {self.k})"

    def refit(self, data: ModelData) -> "NeighbourFit":
        return _fitted(data, self.k, self.scaled)

    def predictor(self) -> Predictor:
        return partial(self._predict, False)

    def left_out_predictor(self) -> Predictor | None:
        if self.scaled:  # each row that is left out changes the scales
            return None
        if self.k == len(self.data.held or ()):
            raise LinregError(f"With one row left out, fewer than k = {self.k} remain. Lower k.")
        return partial(self._predict, True)

    @cached_property
    def _tree(self) -> Any:
        return _tree_of(self.points)

    def _predict(self, without_own_row: bool, matrix: ModelMatrix) -> Floats:
        frame = matrix.frame
        sums, counts = self._totals(_coordinates(matrix) / self.units, self.k + without_own_row)
        means = (sums - frame.target) / (counts - 1) if without_own_row else sums / counts
        return means if frame.offset is None else means + frame.offset

    def _totals(self, queries: Floats, k: int) -> tuple[Floats, Floats]:
        """Of the neighbours' responses and rows. A query with many ties asks for more points."""
        sums, counts = np.empty((2, len(queries)))
        pending, n_points = _tree_order(queries), k + 1
        with progress("Neighbours", len(queries)) as advance:
            while len(pending):
                n_points, unsettled = min(n_points, len(self.points)), []
                step = min(QUERIED_VALUES // n_points + 1, QUERIED_ROWS)
                for rows in np.split(pending, range(step, len(pending), step)):
                    sums[rows], counts[rows], settled = self._nearest(queries[rows], k, n_points)
                    unsettled.append(rows[~settled])
                    advance(settled.sum())
                pending, n_points = np.concatenate(unsettled), 4 * n_points
        return sums, counts

    def _nearest(self, queries: Floats, k: int, n_points: int) -> tuple[Floats, Integers, Mask]:
        """Over the `n_points` nearest points; a row is settled if no further point could tie."""
        workers = -1 if len(queries) > 1000 else 1
        distances, points = self._tree.query(queries, range(1, n_points + 1), workers=workers)
        if np.isinf(distances).any():
            raise LinregError("The distances between rows overflow. Rescale the predictors.")
        kth = (self.counts[points].cumsum(axis=1) >= k).argmax(axis=1)
        radius = distances[np.arange(len(queries)), kth]
        rounding = 8 * EPSILON * (radius + np.abs(queries).sum(axis=1))  # 0.3 - 0.2 is not 0.1
        inside = distances <= (radius + rounding)[:, None]
        settled = ~inside[:, -1] | (n_points == len(self.points))
        sums, counts = ((each[points] * inside).sum(axis=1) for each in (self.sums, self.counts))
        return sums, counts, settled


def fit_neighbours(spec: Specification, k: int, scaled: bool) -> NeighbourFit:
    if not isinstance(spec.source, Memory):
        raise LinregError("knnreg keeps every row, so it needs a table in memory. Pass a sample.")
    data, _ = read(spec, lambda matrix: None)
    return _fitted(data, k, scaled)


def _fitted(data: ModelData, k: int, scaled: bool) -> NeighbourFit:
    matrix = data.in_memory("knnreg")
    require_numeric(data.design.response, "For a class, write the response as I(y == 'level').")
    if not data.design.terms:
        raise LinregError("knnreg needs at least one predictor to measure distance by.")
    if k > len(matrix.frame):
        raise LinregError(f"k can be at most the number of rows, {len(matrix.frame):,}; got {k:,}.")
    coordinates = _coordinates(matrix)
    units = _spreads(coordinates) if scaled else np.ones(coordinates.shape[1])
    table = pd.DataFrame(coordinates, copy=False)
    point = table.groupby(list(table), sort=False).ngroup().to_numpy()
    points = np.empty((point.max() + 1, len(units)))
    points[point] = coordinates / units
    sums = np.bincount(point, matrix.frame.target).astype(float, copy=False)
    order = _tree_order(points)
    return NeighbourFit(
        data, k, scaled, units, points[order], np.bincount(point)[order], sums[order]
    )


def _tree_of(points: Floats, leaf_size: int = 16) -> Any:
    from scipy.spatial import KDTree

    return KDTree(points, leaf_size, balanced_tree=False)


def _tree_order(points: Floats) -> Integers:
    """An order in which points that are near come together, so that a search stays in the cache."""
    if len(points) < QUERIED_ROWS:
        return np.arange(len(points))
    return _tree_of(points, leaf_size=1024).indices


def _spreads(coordinates: Floats) -> Floats:
    """The standard deviations, and 1 for a constant column."""
    ranges = np.ptp(coordinates, axis=0)
    ranges[ranges == 0] = np.nan
    return np.nan_to_num((coordinates / ranges).std(axis=0) * ranges, nan=1.0)  # cannot overflow


def _coordinates(matrix: ModelMatrix) -> Floats:
    return matrix.whole()[:, int(matrix.design.intercept) :]
