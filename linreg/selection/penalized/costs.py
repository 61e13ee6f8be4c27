"""What a held-out row costs at each lambda, by cv.glmnet's measures or the user's own."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from linreg.arrays import Floats
from linreg.design.matrix import PIECE_ROWS, ModelMatrix
from linreg.errors import LinregError, listed, one_of
from linreg.fitting.generalized.families import Family
from linreg.fitting.penalized import WrittenRows, linear_predictors
from linreg.selection.validation.cross_validation import Cost, check_cost, costs_of
from linreg.sources.source import merged

LEAST_PROBABILITY = 1e-5  # so that one confident mistake cannot decide the curve
_TITLES = {
    "mse": "Mean-Squared Error",
    "mae": "Mean Absolute Error",
    "class": "Misclassification Error",
}

# Over some rows: their weight, and the weighted sums of the cost and of its square, by lambda.
Sums = tuple[float, Floats, Floats]


@dataclass(frozen=True, eq=False)
class Measure:
    family: Family
    cost: str | Cost

    @classmethod
    def of(cls, family: Family, cost: Any) -> "Measure":
        if cost is None or isinstance(cost, str):
            names = ["deviance", "mse", "mae", *["class"] * family.is_binomial]
            name = one_of(f"For the {family.name} family, cost", cost or "deviance", names)
            return cls(family, "mse" if name == "deviance" and family.is_linear else name)
        check_cost(cost)
        return cls(family, cost)

    @property
    def title(self) -> str:
        if not isinstance(self.cost, str):
            return "Cost"
        return _TITLES.get(self.cost, f"{self.family.name.title()} Deviance")

    def of_matrix(self, coefficients: Floats, matrix: ModelMatrix) -> Sums:
        if missing := matrix.frame.rows.missing:
            raise LinregError(f"{listed(missing)} is missing in a held-out row.")
        sums = (
            self._sums(piece.frame.y, linear_predictors(coefficients, piece), piece.frame.weights)
            for piece in matrix.pieces()
        )
        nothing = np.zeros(len(coefficients))
        return reduce(merged, sums, (0.0, nothing, nothing))

    def of_rows(self, coefficients: Floats, rows: WrittenRows) -> Sums:
        if len(rows.table) > PIECE_ROWS:  # each row has a value for every lambda
            halves = np.array_split(np.arange(len(rows.table)), 2)
            return merged(*(self.of_rows(coefficients, rows[half]) for half in halves))
        eta = rows.table[:, :-1] @ coefficients[:, 1:].T + coefficients[:, 0]
        eta = eta if rows.offset is None else eta + rows.offset[:, None]
        return self._sums(rows.table[:, -1], eta, rows.weights)

    @np.errstate(all="ignore")  # a cost may be infinite
    def _sums(self, y: Floats, eta: Floats, weights: Floats | None) -> Sums:
        weights = np.ones(len(y)) if weights is None else weights
        y, eta, weights = (each[weights > 0] for each in (y, eta, weights))
        costs = self._costs(y[:, None], self.family.link.inverse(eta)) if len(y) else eta
        return float(weights.sum()), weights @ costs, weights @ costs**2

    def _costs(self, y: Floats, means: Floats) -> Floats:
        classes = 2 if self.family.is_binomial else 1  # glmnet adds up the errors of both
        if not isinstance(self.cost, str):
            found = [costs_of(self.cost, y[:, 0], column) for column in means.T]
            return np.broadcast_to(np.transpose(found), means.shape)
        if self.cost == "class":
            return np.where(means > 0.5, 1 - y, y)
        if self.cost != "deviance":
            return classes * np.abs(y - means) ** (2 if self.cost == "mse" else 1)
        if self.family.is_binomial:
            means = means.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        return self.family.unit_deviance(y, means)
