"""The components on pls's scale: the weights that give their scores, and their loadings."""

from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, norms
from linreg.solve.triangle import Triangle, triangular


class ColumnSpreads(NamedTuple):
    """What scores and loadings need of X, beside the projection."""

    means: Floats
    units: Floats  # the standard deviations if the columns were scaled, and otherwise 1
    products: Floats  # of the centred X with the scores of length 1

    @classmethod
    def of(
        cls, triangle: Triangle, projection: Floats, scaled: bool, n_rows: int
    ) -> "ColumnSpreads":
        x, units = triangle.rows[1:, 1:-1], np.ones(len(projection))
        if scaled:
            spreads = norms(x, axis=0) / abs(triangle.rows[0, 0]) * np.sqrt(n_rows / (n_rows - 1))
            units = np.where(projection.any(axis=1), spreads, units)
        return cls(triangle.means[1:-1], units, x.T @ (x @ projection))

    def weights_and_loadings(self, projection: Floats, principal: bool) -> tuple[Floats, Floats]:
        """The weights turn [1, X] into scores.

        In pls, each component's weights have length 1 once the earlier ones are taken out of them.
        """
        lengths = np.abs(triangular(projection * self.units[:, None]).diagonal())
        weights, loadings = projection / lengths, self.products / self.units[:, None] * lengths
        if principal:  # the decomposition's signs would depend on the order of the rows
            largest = np.abs(loadings).round(8).argmax(axis=0)
            signs = np.sign(loadings[largest, np.arange(len(lengths))])
            weights, loadings = weights * signs, loadings * signs
        return np.vstack([-self.means @ weights, weights]), loadings
