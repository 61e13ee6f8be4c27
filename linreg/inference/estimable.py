"""Which combinations of coefficients a rank-deficient fit can determine."""

from dataclasses import dataclass

import numpy as np

from linreg.arrays import Floats, Mask, norms
from linreg.design.matrix import ModelMatrix
from linreg.fitting.fit import Fit

MARGIN = 100


@dataclass(frozen=True, eq=False)
class Estimable:
    """A row is estimable if it obeys every linear relation that the training rows obey."""

    relations: Floats
    slack: Floats  # how closely a training row of full leverage obeys each
    inverse: Floats

    @classmethod
    def of(cls, fit: Fit) -> "Estimable":
        relations, slack = fit.relations
        return cls(relations, MARGIN * slack, fit.solution.padded_inverse)

    def rows_of(self, matrix: ModelMatrix) -> Mask:
        reach = np.sqrt(matrix.squared_lengths(self.inverse))
        obeyed = np.ones(len(matrix.frame), bool)
        for part, departures in matrix.products(self.relations):
            obeyed[part] = self._within(departures, reach[part])
        return obeyed

    def combinations(self, rows: Floats) -> Mask:
        return self._within(rows @ self.relations, norms(rows @ self.inverse, axis=1))

    def _within(self, departures: Floats, reach: Floats) -> Mask:
        return np.all(np.abs(departures) <= reach[:, None] * self.slack, axis=1)
