"""The marginal means and average effects of multinom and polr, which are of probabilities.

A probability p depends on several linear predictors x'b_k. With p_k for its derivative in the k-th,
and d for the derivative of the row x in one column of the data, the gradients in b_k are:

    probability   p                    p_k x
    slope         sum of p_k d'b_k     p_k d + (the slope of p_k) x
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from math import prod

import numpy as np
from scipy import sparse

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.design.typical import Typical
from linreg.fitting.estimates import linear_predictor
from linreg.inference.effects.counterfactual import Counterfactuals
from linreg.inference.means.estimated import BLOCK_NUMBERS
from linreg.inference.means.grid import AveragedRows, GridCells, GridPredictor, ReferenceGrid
from linreg.sources.columns import Column

STEP = 1e-5  # of a central difference in the linear predictors


def mean_probabilities(
    grid: ReferenceGrid, keys: Sequence[str], weighting: Sequence[GridCells], name: str
) -> tuple[ReferenceGrid, AveragedRows]:
    """The grid with the classes as the predictor `name`, and the tangent plane of each mean.

    As with emmeans' mode = "prob", the probabilities are averaged, so every cell is visited.
    """
    link, coefficients = grid.fit.class_link, grid.fit.column_estimates.coefficients
    assert link is not None
    cells, sizes = grid.crossed(weighting), grid.sizes(keys)
    each_cell = grid.averaged(grid.used, list(map(grid.even, grid.used)))
    groups, n_groups = cells.numbered(sizes), prod(sizes.values())
    totals = np.bincount(groups, cells.weights, n_groups)
    shares = sparse.csc_array(
        (cells.weights / totals[groups], (groups, np.arange(len(groups)))), (n_groups, len(groups))
    )
    planes = np.zeros((n_groups, len(link.classes), len(coefficients) + 1))
    step = max(BLOCK_NUMBERS // len(coefficients), 1)
    for part in (slice(first, first + step) for first in range(0, len(groups), step)):
        rows = each_cell.rows(cells[part])
        x, offset = rows[:, :-1], rows[:, -1]
        eta = coefficients.reshape(-1, x.shape[1]) @ x.T + offset
        for position, (probability, partials) in enumerate(link.by_class(eta)):
            gradient = np.hstack([each[:, None] * x for each in partials])
            intercept = probability - gradient @ coefficients
            planes[:, position] += shares[:, part] @ np.c_[gradient, intercept]
    planes[totals == 0] = np.nan
    piece = (slice(None), sizes | {name: len(link.classes)}, planes.reshape(-1, planes.shape[-1]))
    classes = GridPredictor(name, Typical(values=link.classes, is_factor=True))
    grid = replace(grid, predictors=grid.predictors | {name: classes})
    return grid, AveragedRows([piece], planes.shape[-1], first=0, intercept=0.0)


class ClassCounterfactuals(Counterfactuals):
    """Each result has an axis for the classes, after that for the groups."""

    def predictions(self, setting: dict[str, Column]) -> Floats:
        link = self.rule.class_link
        assert link is not None
        matrix, undefined = self._with(setting)
        eta = np.where(undefined, np.nan, self._linear_predictors(matrix))
        tables = [
            np.column_stack([self.total(probability), *self._each_sums(matrix, partials)])
            for probability, partials in link.by_class(eta)
        ]
        return np.stack(tables, axis=1)

    def slopes(self, name: str, ends: Column) -> Floats:
        link, eta = self.rule.class_link, self._eta
        assert link is not None
        of_offset, terms = self._derivatives(name, ends)
        eta_slope = np.tile(of_offset, (len(eta), 1))
        for columns, moved in terms:
            eta_slope += moved.times(self._coefficients[:, columns].T).T
        largest = np.abs(eta_slope).max(axis=0)
        step, tables = STEP / np.where(largest > 0, largest, 1.0), []
        sides = (link.by_class(eta + side * step * eta_slope) for side in (-1, 0, 1))
        for (_, down), (_, partials), (_, up) in zip(*sides, strict=True):
            gradients = self._each_sums(self.matrix, (up - down) / (2 * step))
            for columns, moved in terms:
                gradients[..., columns] += self._each_sums(moved, partials)
            slope = np.einsum("ki,ki->i", partials, eta_slope)
            tables.append(np.column_stack([self.total(slope), *gradients]))
        return np.stack(tables, axis=1)

    def _each_sums(self, matrix: ModelMatrix, factors: Floats) -> Floats:
        """For each row of `factors`. With one group, they share a pass over the matrix."""
        if self.n_groups > 1:
            return np.array([self._sums(matrix, each) for each in factors])
        parts = [(factors[:, rows] * self.weights[rows]) @ x for rows, x in matrix.blocks()]
        return np.sum(parts, axis=0)[:, None, matrix.design.first :]

    @cached_property
    def _eta(self) -> Floats:
        return self._linear_predictors(self.matrix)

    @property
    def _coefficients(self) -> Floats:
        """A row for each linear predictor."""
        return self.rule.estimates.coefficients.reshape(-1, len(self.matrix.design.names))

    def _linear_predictors(self, matrix: ModelMatrix) -> Floats:
        return np.array([linear_predictor(matrix, own) for own in self._coefficients])
