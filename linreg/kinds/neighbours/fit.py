"""K-nearest-neighbour regression (Stone 1977). Every row that ties with the k-th nearest counts."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import Specification
from linreg.errors import LinregError
from linreg.fitting.linear import require_numeric
from linreg.fitting.predictive import Predictive, Predictor
from linreg.kinds.neighbours.search import (
    Points,
    coordinates_of,
    pooled,
    require_spare_row,
    training_rows,
)
from linreg.sources.memory import Memory


@dataclass(frozen=True, eq=False)
class NeighbourFit(Predictive):
    function = "knnreg"

    data: ModelData
    k: int
    scaled: bool
    units: Floats  # what each column is divided by
    points: Points
    sums: Floats  # of the responses at each point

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
        require_spare_row(self.data, self.k)
        return partial(self._predict, True)

    def _predict(self, without_own_row: bool, matrix: ModelMatrix) -> Floats:
        frame, queries = matrix.frame, coordinates_of(matrix) / self.units
        sums, counts = np.empty((2, len(queries)))
        for near in self.points.neighbourhoods(queries, self.k + without_own_row):
            sums[near.rows] = (self.sums[near.points] * near.inside).sum(axis=1)
            counts[near.rows] = (self.points.counts[near.points] * near.inside).sum(axis=1)
        means = (sums - frame.target) / (counts - 1) if without_own_row else sums / counts
        return means if frame.offset is None else means + frame.offset


def fit_neighbours(spec: Specification, k: int, scaled: bool) -> NeighbourFit:
    if not isinstance(spec.source, Memory):
        raise LinregError("knnreg keeps every row, so it needs a table in memory. Pass a sample.")
    data, _ = read(spec, lambda matrix: None)
    return _fitted(data, k, scaled)


def _fitted(data: ModelData, k: int, scaled: bool) -> NeighbourFit:
    require_numeric(data.design.response, "For a class, use knn(), or write I(y == 'level').")
    matrix = training_rows(data, k, "knnreg")
    coordinates = coordinates_of(matrix)
    units = _spreads(coordinates) if scaled else np.ones(coordinates.shape[1])
    points, point = pooled(coordinates / units)
    sums = np.bincount(point, matrix.frame.target).astype(float, copy=False)
    return NeighbourFit(data, k, scaled, units, points, sums)


def _spreads(coordinates: Floats) -> Floats:
    """The standard deviations, and 1 for a constant column."""
    ranges = np.ptp(coordinates, axis=0)
    ranges[ranges == 0] = np.nan
    return np.nan_to_num((coordinates / ranges).std(axis=0) * ranges, nan=1.0)  # cannot overflow
