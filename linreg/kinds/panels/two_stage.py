"""Two-stage least squares on a triangle. With the predictors as instruments, it is one stage.

Any regression among the columns of [1, X, Z, y] has the same answer on their triangle as on the
rows. So here a column is a short vector, and both stages are a few small products.
The estimator is that of Theil (1953) and Basmann (1957).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from linreg.arrays import Floats, Integers, norms
from linreg.errors import LinregError, listed
from linreg.fitting.estimates import NullSpace
from linreg.inference.covariance.scores import BLOCK_ROWS
from linreg.kinds.panels.columns import JointColumns
from linreg.solve.least_squares import Solution, least_squares, null_space
from linreg.solve.triangle import triangular


@dataclass(frozen=True, eq=False)
class Equation:
    """A fitted equation. Its residuals and instruments are combinations of the joint columns."""

    coefficients: Floats
    bread_root: Floats
    residual: Floats
    instruments: Floats  # for each coefficient, its column as the first stage predicts it
    residual_norm: float

    def scores(self, rows: Floats, weights: Floats | None) -> Floats:
        scores = np.empty((len(self.coefficients), rows.shape[1]))
        for first in range(0, rows.shape[1], BLOCK_ROWS):
            block = rows[:, (part := slice(first, first + BLOCK_ROWS))]
            residuals = (self.residual @ block) * (1.0 if weights is None else weights[part])
            np.multiply(self.instruments.T @ block, residuals, out=scores[:, part])
        return scores.T


@dataclass(frozen=True, eq=False)
class Stages:
    columns: JointColumns
    factor: Floats  # the triangle
    noise: Floats  # of each column
    max_rank: int

    @cached_property
    def predictors(self) -> Integers:
        return self.columns.places(self.columns.model)

    @cached_property
    def ordinary(self) -> Solution:
        """Least squares, which decides the predictors that are aliased."""
        return self._regression(self.predictors)

    @property
    def kept(self) -> Integers:
        return self.predictors[self.ordinary.kept]

    @cached_property
    def instruments(self) -> Integers:
        """The first stage's columns that are not aliased."""
        places = self.columns.places(self.columns.instruments)
        if np.array_equal(places, self.predictors):
            return self.kept
        return places[self._regression(places).kept]

    @cached_property
    def first_stage(self) -> Floats:
        """For each kept predictor, the combination of the joint columns that predicts it."""
        count, own = len(self.instruments), np.eye(len(self.factor))[:, self.kept]
        if (outside := ~np.isin(self.kept, self.instruments)).any():
            factor = triangular(self.factor[:, [*self.instruments, *self.kept[outside]]])[:count]
            own[:, outside] = 0.0
            if count:
                own[np.ix_(self.instruments, outside)] = solve_triangular(
                    *np.hsplit(factor, [count])
                )
        return own

    @cached_property
    def endogenous(self) -> Integers:
        """The kept predictors that the instruments do not span, however they are written."""
        left = norms(self.factor[:, self.kept] - self.factor @ self.first_stage, axis=0)
        return self.kept[left > self.noise[self.kept] + self.noise @ np.abs(self.first_stage)]

    @property
    def exogenous(self) -> Integers:
        return np.setdiff1d(self.kept, self.endogenous)

    @cached_property
    def equation(self) -> Equation:
        solution = ordinary = self.ordinary
        if self.columns.instruments is not self.columns.model:
            self._require_instruments()
        if len(self.endogenous):
            predicted = np.c_[self.factor @ self.first_stage, self.factor[:, -1]]
            solution = least_squares(predicted, self.noise[self.kept])
            if solution.rank < len(self.kept):
                raise LinregError(
                    f"The instruments do not move {self.named(self.endogenous)} apart from the "
                    "other predictors, so the model is not identified. Use other instruments."
                )
        coefficients = solution.coefficients[solution.kept]
        residual = np.eye(len(self.factor))[-1]
        residual[self.kept] = -coefficients
        return Equation(
            ordinary.padded(coefficients),
            ordinary.padded(solution.inverse),
            residual,
            ordinary.padded(self.first_stage.T).T,
            float(norms(self.factor @ residual, axis=0)),
        )

    @cached_property
    def null_space(self) -> NullSpace | None:
        ordinary, places = self.ordinary, self.predictors
        if ordinary.rank == len(places):
            return None
        relations = null_space(self.factor[:, places], ordinary)
        slack = self.noise[places] @ np.abs(relations)
        # What the effects leave of an absorbed column is rounding, and is related to nothing.
        relations[np.abs(relations) * norms(self.factor[:, places], axis=0)[:, None] <= slack] = 0
        aliased = np.setdiff1d(np.arange(len(places)), ordinary.kept)
        relations[aliased, np.arange(len(aliased))] = 1.0
        return NullSpace(aliased, relations, slack, ordinary.padded_inverse)

    def vanishes(self, places: Integers) -> Integers:
        """Those of some columns of which nothing is left."""
        return places[norms(self.factor[:, places], axis=0) <= self.noise[places]]

    def auxiliary(self, predictors: Floats, response: Floats) -> Equation:
        """Least squares among combinations of the joint columns, less those that are aliased."""
        matrix = self.factor @ np.c_[predictors, response]
        solution = least_squares(matrix, self.noise @ np.abs(predictors))
        used, coefficients = predictors[:, solution.kept], solution.coefficients[solution.kept]
        residual = response - used @ coefficients
        return Equation(coefficients, solution.inverse, residual, used, solution.residual_norm)

    def named(self, places: Integers) -> str:
        return listed(self.columns.design.names[places])

    def _regression(self, places: Integers) -> Solution:
        matrix = self.factor[:, [*places, -1]]
        return least_squares(matrix, self.noise[places], max_rank=self.max_rank)

    def _require_instruments(self) -> None:
        """A factor may have some columns to spare, but each instrument must add something."""
        design, model = self.columns.design, self.columns.model
        for term in self.columns.excluded:
            places, label = np.array(design.places_of([term])), ":".join(dict(term))
            if model.groups and len(self.vanishes(places)) == len(places):
                raise LinregError(
                    f"The instrument {label} is absorbed: it does not vary within the effects. "
                    "Drop it, or absorb fewer factors."
                )
            if not np.isin(places, self.instruments).any():
                raise LinregError(
                    f"The instrument {label} is constant, or a combination of the exogenous "
                    "predictors and the instruments before it. Drop it."
                )
        if (count := len(self.instruments) - len(self.exogenous)) < len(self.endogenous):
            where = ""
            if any(part.role == "instruments" for part in model.parts):
                where = " A predictor that is exogenous goes on both sides of the bar."
            raise LinregError(
                f"There are {len(self.endogenous)} endogenous predictor(s), "
                f"{self.named(self.endogenous)}, and only {count} instrument(s) outside the model. "
                f"Each needs one of its own.{where}"
            )
