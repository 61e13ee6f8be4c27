"""How to predict a fold from the other rows.

Any `Predictive` is refitted without each fold. A kind makes its own `Learner` only to be quicker,
or to predict a column for each of several candidates, such as lambdas or sizes.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, times
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.fitting.fit import solved
from linreg.fitting.likelihood import warm_refit
from linreg.fitting.linear import LinearFit, as_linear
from linreg.fitting.losses import SQUARED_ERROR, Loss
from linreg.fitting.predictive import Predictive, Predictor, linear_means
from linreg.selection.validation.folds import Dealing, as_cv_glm
from linreg.selection.validation.held_out import FoldTriangles, Partition
from linreg.selection.validation.scoring import Scored
from linreg.solve.triangle import Triangle


@dataclass(frozen=True, eq=False)
class Trained:
    """A model that was fitted without a fold."""

    data: ModelData  # for its design, and what its transforms learned
    predict: Predictor
    # Where there is a quicker way than `predict`: the held-out cost, or None for another loss.
    shortcut: Callable[[Loss], Scored | None] = lambda loss: None
    all_rows: Callable[[], Any] | None = None  # and then the total cost in all the rows

    @classmethod
    def linear(cls, triangles: FoldTriangles, coefficients: Floats) -> "Trained":
        """The coefficients are those of [1, X], with a column for each candidate."""
        data, predict = triangles.data, partial(linear_means, coefficients)
        if triangles.held_out is None or triangles.all_rows is None:
            return cls(data, predict)
        total = _squared_errors(triangles.held_out, coefficients)
        scored = Scored(triangles.n_held_out, total, np.nan * total)
        all_rows = partial(_squared_errors, triangles.all_rows, coefficients)
        return cls(data, predict, lambda loss: scored if loss is SQUARED_ERROR else None, all_rows)


@dataclass(frozen=True, eq=False)
class Learner:
    data: ModelData
    train: Callable[[Partition, int], Trained]  # without the fold of that number
    predictor: Callable[[], Predictor]  # that of the fit to all the rows
    candidates: pd.Index | None = None  # the labels of the predicted columns, if there are several
    dealing: Dealing = as_cv_glm
    depends_on_scale: bool = True  # as in `Predictive`
    # With fewer rows to a fold, the standard error comes from the costs of the single rows.
    least_fold_size: int = 0
    # Leave-one-out with no refitting: the predictions, and the correction to the squared error.
    left_out_predictor: Callable[[], Predictor | None] = lambda: None
    left_out_bias: Callable[[], float] | None = None


def learner_of(fit: Predictive) -> Learner:
    """Least squares is solved from triangles, and needs no refitting to leave one row out."""
    linear = as_linear(fit)
    fit = linear or fit
    refitting = Learner(
        fit.data,
        partial(_refitted, fit),
        fit.predictor,
        depends_on_scale=fit.depends_on_scale,
        left_out_predictor=fit.left_out_predictor,
    )
    if linear is None:
        return refitting
    return replace(
        refitting,
        train=partial(_solved_from_triangles, linear),
        left_out_predictor=lambda: lambda matrix: matrix.frame.y - _press(linear, matrix)[0],
        left_out_bias=None if "weights" in fit.spec.options else partial(_left_out_bias, linear),
    )


def _refitted(fit: Predictive, partition: Partition, fold: int) -> Trained:
    refit = warm_refit(fit, partition.training(fold))
    return Trained(refit.data, refit.predictor())


def _solved_from_triangles(fit: LinearFit, partition: Partition, fold: int) -> Trained:
    if not partition.relearns:
        triangles = partition.triangles(fold)
        solution = solved(triangles.data, triangles.training, fit.tol)
        if solution.rank >= fit.rank:  # so every held-out row is estimable
            return Trained.linear(triangles, fit.design.with_intercept(solution.coefficients))
    return _refitted(fit, partition, fold)


def _press(fit: LinearFit, matrix: ModelMatrix) -> tuple[Floats, Floats]:
    """Allen's (1974) residuals e / (1 - h), and the leverages h. None exists where h is 1."""
    hat, one_minus_hat = fit.leverage(matrix, matrix.frame.weights)
    residuals = fit.row_values()(matrix).residuals
    return residuals / np.where(one_minus_hat == 0, np.nan, one_minus_hat), hat


def _left_out_bias(fit: LinearFit) -> float:
    """Without a row, the sum of squares over all the rows rises by h e² / (1 - h)²."""
    residuals, hat = _press(fit, fit.data.in_memory("Leave-one-out"))
    rises = (hat * np.square(residuals))[~np.isnan(residuals)]
    return float(rises.mean() / len(rises))


@np.errstate(over="ignore")
def _squared_errors(triangle: Triangle, coefficients: Floats) -> Any:
    last = np.ones((1, *coefficients.shape[1:]))
    return np.square(times(triangle.rows, np.concatenate([-coefficients, last]))).sum(axis=0)
