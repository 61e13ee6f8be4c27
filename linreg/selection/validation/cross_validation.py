"""Cross-validated prediction error.

The rule is to refit the model without each fold, and to predict that fold. Least squares has two
shortcuts that give the same numbers. Leave-one-out residuals are e / (1 - leverage). And squared
error needs only a triangle for each fold, which one pass over the rows gives.
"""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.errors import LinregError, listed
from linreg.fitting.fit import solved
from linreg.fitting.leverage import leverage
from linreg.fitting.linear import LinearFit
from linreg.fitting.predictive import Predictive, Predictor
from linreg.progress import tracked
from linreg.report.escaping import EscapingFrame, EscapingSeries
from linreg.report.numbers import format_number
from linreg.report.printout import Exportable, Part
from linreg.report.table import Table
from linreg.selection.validation.folds import Folds, folds_of, is_leave_one_out
from linreg.selection.validation.held_out import (
    held_out_data,
    must_relearn,
    naming_fold,
    splits_in_one_pass,
)

Cost = Callable[[Floats, Floats], Any]

_COST_WANTED = (
    "cost must be a function of the responses and their predictions that gives a number for each "
    "row, or their mean, such as lambda y, p: abs(y - p)"
)


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Exportable):
    """The mean cost over all held-out rows, its standard error, and the mean in each fold.

    From `regsubsets`, each has an entry for each size.

    >>> round(lm("mpg ~ horsepower", Auto).cv("loo").error, 2)
    24.23
    """

    error: Any
    se: Any
    by_fold: Any

    def _parts(self) -> Iterable[Part]:
        yield f"Cross-validation with {len(self.by_fold):,} folds"
        if not isinstance(self.error, pd.Series):
            error, se = format_number(self.error, 5), format_number(self.se, 4)
            yield f"error: {error}, standard error: {se}"
            return
        yield Table.of({"error": self.error, "se": self.se}, digits=5)
        if self.error.isna().any():
            yield "A size is NA if, with some fold held out, the rows cannot estimate that many."


def pooled(
    totals: Floats, counts: Floats, folds: pd.Index, sizes: pd.Index | None = None
) -> CrossValidation:
    """From the summed cost in each fold; with `sizes`, a column of them for each size."""
    used = counts > 0
    means, shares = (totals[used].T / counts[used]).T, counts[used] / counts.sum()
    with np.errstate(all="ignore"):  # a cost may be infinite
        error = np.einsum("i,i...", shares, means)
        se = np.sqrt(np.einsum("i,i...", shares, (means - error) ** 2) / max(len(shares) - 1, 1))
    if sizes is None:
        return CrossValidation(float(error), float(se), EscapingSeries(means, folds[used]))
    by_fold = EscapingFrame(means, folds[used], sizes)
    return CrossValidation(EscapingSeries(error, sizes), EscapingSeries(se, sizes), by_fold)


def cross_validate(fit: Predictive, folds: Any, seed: int, cost: Cost | None) -> CrossValidation:
    """By the quickest way that gives what refitting without each fold would."""
    check_cost(cost)
    linear, fixed_columns = fit.as_linear(), not must_relearn(fit.data, fit.depends_on_scale)
    if is_leave_one_out(folds) and fixed_columns:
        predict = _by_leverage(linear) if linear else fit.left_out_predictor()
        if predict is not None:
            return _leave_one_out(fit.data, predict, cost)
    dealt = folds_of(fit.data, folds, seed)
    if linear and fixed_columns and cost is None:
        scores = _by_triangles(linear, dealt)
    else:
        fit = linear or fit
        scores = (_by_refitting(fit, dealt, fold, cost) for fold in range(len(dealt.labels)))
    totals, counts = np.array(list(tracked(scores, "Folds", len(dealt.labels))), dtype=float).T
    return pooled(totals, counts, dealt.index)


def _by_triangles(fit: LinearFit, folds: Folds) -> Iterable[tuple[float, int]]:
    for label, split in zip(folds.labels, splits_in_one_pass(fit.data, folds), strict=True):
        solution = solved(split.data, split.training, fit.tol)
        if solution.rank < fit.rank:
            lost = fit.design.names[np.setdiff1d(fit.solution.kept, solution.kept)]
            with naming_fold(label):
                raise LinregError(f"{listed(lost)} cannot be estimated.")
        yield split.squared_error(solution.coefficients), split.n_held_out


def _by_refitting(fit: Predictive, folds: Folds, fold: int, cost: Cost | None) -> tuple[float, int]:
    label = folds.labels[fold]
    with naming_fold(label):
        trained = fit.refitted(folds.part(fit.data.spec, fold, held_out=False))
        test = held_out_data(trained.data, folds.part(fit.data.spec, fold, held_out=True))
    predict = trained.predictor()

    def score(matrix: ModelMatrix) -> tuple[float, int]:
        frame = matrix.frame
        with naming_fold(label):
            if frame.rows.missing:
                raise LinregError(f"{listed(frame.rows.missing)} is missing in a held-out row.")
            predicted = predict(matrix)
        rows = slice(None) if frame.weights is None else frame.weights > 0
        return _total_cost(cost, frame.y[rows], predicted[rows]), len(predicted[rows])

    return test.reduce(score)


def _by_leverage(fit: LinearFit) -> Predictor:
    """Each row's prediction from all the others."""
    row_values, inverse = fit.row_values(), fit.solution.padded_inverse

    def predict(matrix: ModelMatrix) -> Floats:
        room = leverage(matrix, inverse, matrix.frame.weights).room
        if not room.all():
            with naming_fold(matrix.frame.rows.index[room.argmin()]):
                raise LinregError("That row has leverage 1: it alone decides a coefficient.")
        return matrix.frame.y - row_values(matrix).residuals / room

    return predict


def _leave_one_out(data: ModelData, predict: Predictor, cost: Cost | None) -> CrossValidation:
    matrix = data.in_memory("Leave-one-out, which gives a result for each row,")
    frame = matrix.frame
    counts = np.ones(len(frame)) if frame.weights is None else np.sign(frame.weights)
    return pooled(_cost_by_row(cost, frame.y, predict(matrix)), counts, frame.rows.index)


def check_cost(cost: Any) -> None:
    try:
        if cost is not None and not isinstance(cost, np.ufunc):
            inspect.signature(cost).bind("y", "predicted")
    except (TypeError, ValueError):
        raise LinregError(f"{_COST_WANTED}; got {cost!r}.") from None


def _total_cost(cost: Cost | None, y: Floats, predicted: Floats) -> float:
    return float(_costs(cost, y, predicted).mean()) * len(y) if len(y) else 0.0


def _cost_by_row(cost: Cost | None, y: Floats, predicted: Floats) -> Floats:
    """A function that gives a mean is called on one row at a time."""
    if (costs := _costs(cost, y, predicted)).shape == y.shape:
        return costs
    return np.array([_total_cost(cost, y[[i]], predicted[[i]]) for i in range(len(y))])


def _costs(cost: Cost | None, y: Floats, predicted: Floats) -> Floats:
    if cost is None:
        with np.errstate(over="ignore"):
            return np.square(y - predicted)
    given = cost(y.copy(), predicted.copy())  # it may write over them
    costs = np.asarray(given)
    if costs.dtype.kind not in "biuf" or costs.size not in (1, len(y)):
        raise LinregError(f"{_COST_WANTED}. For {len(y):,} rows it gave {given!r:.60}.")
    return costs.ravel().astype(float)
