"""What a kind of model supplies to be cross-validated: how to predict a fold from the other rows.

Any `Predictive` is refitted without each fold. A kind writes its own `Learner` only to be quicker,
or to predict a column for each of several candidates, such as lambdas or sizes.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, times
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.fitting.fit import solved
from linreg.fitting.linear import LinearFit
from linreg.fitting.predictive import Predictive, Predictor, linear_means
from linreg.selection.validation.costs import Measure, Sums
from linreg.selection.validation.dealing import Seed
from linreg.selection.validation.folds import Folds, folds_of
from linreg.selection.validation.held_out import FoldTriangles, Partition
from linreg.solve.triangle import Triangle


@dataclass(frozen=True, eq=False)
class Trained:
    """A model that was fitted without a fold."""

    data: ModelData  # for its design, and what its transforms learned
    predict: Predictor
    # Where there is a quicker way than `predict`: the held-out cost, or None for another measure.
    shortcut: Callable[[Measure], Sums | None] = lambda measure: None
    all_rows: Callable[[], Any] | None = None  # and then the total cost in all the rows

    @classmethod
    def linear(cls, triangles: FoldTriangles, coefficients: Floats) -> "Trained":
        """The coefficients are those of [1, X], with a column for each candidate."""
        data, predict = triangles.data, partial(linear_means, coefficients)
        if triangles.held_out is None or triangles.all_rows is None:
            return cls(data, predict)
        total = _squared_errors(triangles.held_out, coefficients)
        sums = Sums(triangles.n_held_out, total, np.nan * total)
        all_rows = partial(_squared_errors, triangles.all_rows, coefficients)
        return cls(data, predict, lambda measure: sums if measure.is_plain else None, all_rows)


class Learner(ABC):
    data: ModelData
    candidates: pd.Index | None = None  # the labels of the predicted columns, if there are several
    depends_on_scale = True  # as in `Predictive`

    @abstractmethod
    def trained(self, partition: Partition, fold: int) -> Trained: ...

    @abstractmethod
    def predictor(self) -> Predictor:
        """That of the fit to all the rows."""

    def folds(self, folds: Any, seed: Seed) -> Folds:
        """A kind may deal the rows as its own R package does, or keep its groups whole."""
        return folds_of(self.data, folds, seed)

    def has_small_folds(self, folds: Folds) -> bool:
        """If so, the standard error comes from the costs of the single rows."""
        return False

    def left_out_predictor(self) -> Predictor | None:
        """Predicts each fitted row from all the others, if that needs no refitting."""
        return None

    def left_out_excess(self, measure: Measure) -> Callable[[], float] | None:
        """What `adjusted` takes from the leave-one-out error, if that needs no refitting."""
        return None


class Refitting(Learner):
    def __init__(self, fit: Predictive) -> None:
        self.fit, self.data, self.depends_on_scale = fit, fit.data, fit.depends_on_scale

    def trained(self, partition: Partition, fold: int) -> Trained:
        fit = self.fit.retrained(partition.training(fold))
        return Trained(fit.data, fit.predictor())

    def predictor(self) -> Predictor:
        return self.fit.predictor()

    def left_out_predictor(self) -> Predictor | None:
        return self.fit.left_out_predictor()


class LeastSquares(Refitting):
    """A fold is solved from triangles, and a leave-one-out residual is e / (1 - leverage)."""

    fit: LinearFit

    def trained(self, partition: Partition, fold: int) -> Trained:
        if not partition.relearns:
            triangles = partition.triangles(fold)
            solution = solved(triangles.data, triangles.training, self.fit.tol)
            if solution.rank >= self.fit.rank:  # so every held-out row is estimable
                return Trained.linear(triangles, with_intercept(self.data, solution.coefficients))
        return super().trained(partition, fold)

    def left_out_predictor(self) -> Predictor:
        return lambda matrix: matrix.frame.y - self._left_out(matrix)[0]

    def left_out_excess(self, measure: Measure) -> Callable[[], float] | None:
        def excess() -> float:
            """Without a row, the sum of squares over all the rows rises by h e² / (1 - h)²."""
            residuals, hat = self._left_out(self.data.in_memory("Leave-one-out"))
            rises = (hat * np.square(residuals))[~np.isnan(residuals)]
            return float(rises.mean() / len(rises))

        return excess if measure.is_plain and "weights" not in self.data.spec.options else None

    def _left_out(self, matrix: ModelMatrix) -> tuple[Floats, Floats]:
        """The residuals and the leverages. A row of leverage 1 is not estimable from the others."""
        hat, room = self.fit.leverage(matrix, matrix.frame.weights)
        return self.fit.row_values()(matrix).residuals / np.where(room == 0, np.nan, room), hat


def learner_of(fit: Predictive) -> Learner:
    linear = fit.as_linear()
    return Refitting(fit) if linear is None else LeastSquares(linear)


def with_intercept(data: ModelData, coefficients: Floats) -> Floats:
    """A model's coefficients as those of [1, X]."""
    return coefficients if data.design.intercept else np.insert(coefficients, 0, 0.0, axis=0)


@np.errstate(over="ignore")
def _squared_errors(triangle: Triangle, coefficients: Floats) -> Any:
    last = np.ones((1, *coefficients.shape[1:]))
    return np.square(times(triangle.rows, np.concatenate([-coefficients, last]))).sum(axis=0)
