"""The working residuals and weights of an additive model, which follow from its estimates."""

from collections.abc import Callable
from dataclasses import dataclass

from linreg.design.matrix import ModelMatrix
from linreg.fitting.estimates import PointEstimates
from linreg.fitting.fit import RowValues
from linreg.fitting.generalized.families import Family, prior_weights


@dataclass(frozen=True, eq=False)
class WorkingValues:
    estimates: PointEstimates

    @property
    def family(self) -> Family:
        return self.estimates.family

    def row_values(self) -> Callable[[ModelMatrix], RowValues]:
        return self

    def __call__(self, matrix: ModelMatrix) -> RowValues:
        eta, frame = self.estimates.linear_predictor(matrix), matrix.frame
        residuals, weights = self.family.linearized(frame.y, eta, mu := self.estimates.means(eta))
        return RowValues(eta, mu, residuals, weights * prior_weights(frame))
