"""The rows' scores w e x, in the coordinates in which the bread (X'WX)^-1 is the identity."""

from collections.abc import Callable
from dataclasses import dataclass

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.fitting.fit import Fit, RowValues


@dataclass(frozen=True, eq=False)
class Scores:
    """What a worker needs of a fit. Scores are in a `unit` in which their squares are safe."""

    row_values: Callable[[ModelMatrix], RowValues]
    inverse: Floats
    unit: float

    @classmethod
    def of(cls, fit: Fit) -> "Scores":
        solution = fit.solution
        return cls(fit.row_values(), solution.padded_inverse, solution.residual_norm or 1)

    def multipliers(self, values: RowValues) -> Floats:
        """The w e by which each row of X is multiplied."""
        residuals = values.residuals / self.unit
        return residuals if values.weights is None else values.weights * residuals

    def of_errors(self, matrix: ModelMatrix) -> list[Floats]:
        return [self.multipliers(self.row_values(matrix))]
