"""Cross-validated prediction error.

The rule is to refit the model without each fold, and to predict that fold. Least squares has two
shortcuts that give the same numbers. Leave-one-out residuals are e / (1 - leverage). And squared
error needs only a triangle for each fold, which one pass over the rows gives.
"""

import inspect
from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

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
from linreg.random_stream import RandomStream
from linreg.report.escaping import EscapingFrame, EscapingSeries
from linreg.report.numbers import format_number
from linreg.report.printout import Exportable, Part
from linreg.report.table import Table
from linreg.selection.validation.dealing import Seed
from linreg.selection.validation.folds import Folds, folds_of, is_leave_one_out

if TYPE_CHECKING:
    from linreg.selection.validation.held_out import Split

Cost = Callable[[Floats, Floats], Any]
Score = tuple[Any, int, Any]  # a fit's total cost in a fold, the rows there, its cost in all rows

_COST_WANTED = (
    "cost must be a function of the responses and their predictions that gives a number for each "
    "row, or their mean, such as lambda y, p: abs(y - p)"
)


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Exportable):
    """The mean cost over all held-out rows, its standard error, and the mean in each fold.

    From `regsubsets`, `pcr` and `plsr`, each has an entry for each size.

    >>> round(lm("mpg ~ horsepower", Auto).cv("loo").error, 2)
    24.23
    """

    error: Any
    se: Any
    by_fold: Any
    # The cost of each fold's fit on all the rows, less that of the full fit. It is a function
    # because it can take longer than the error itself.
    _excess: Callable[[], Any] | None = None
    _refits: bool = False  # whether that function fits each fold again

    @cached_property
    def adjusted(self) -> Any:
        """The error, corrected for training on fewer rows than the fit has: cv.glm's `delta[2]`.

        >>> round(lm("mpg ~ horsepower", Auto).cv("loo").adjusted, 5)
        24.23114
        """
        if self._excess is None:
            raise LinregError(
                "adjusted needs the rows, which a pickle leaves out. Ask for it before pickling."
                if self._refits
                else "adjusted needs folds that hold each row out once. Use error."
            )
        return self.error - self._excess()

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the figures, and not the rows that they come from."""
        if self._excess is not None and not self._refits:
            _ = self.adjusted
        return vars(self) | {"_excess": None}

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


def pooled_by_size(scores: Iterable[Score], folds: Folds, sizes: pd.Index, full: Any) -> Any:
    """`full` gives each size's squared error in the fit to all the rows."""
    found = zip(*tracked(scores, "Folds", len(folds.labels)), strict=True)
    totals, counts, on_all_rows = map(np.array, found)
    result = pooled(totals, counts, folds.index, sizes)
    return _adjustable(result, folds, counts, lambda: on_all_rows, full)


def cross_validate(fit: Predictive, folds: Any, seed: Seed, cost: Cost | None) -> CrossValidation:
    """By the quickest way that gives what refitting without each fold would."""
    from linreg.selection.validation.held_out import must_relearn

    check_cost(cost)
    linear, fixed_columns = fit.as_linear(), not must_relearn(fit.data, fit.depends_on_scale)
    if is_leave_one_out(folds) and isinstance(seed, RandomStream):
        seed.sample(fit.data.tally.complete)  # cv.glm shuffles the rows even then
    if is_leave_one_out(folds) and fixed_columns:
        predict = _by_leverage(linear) if linear else fit.left_out_predictor()
        if predict is not None:
            result = _leave_one_out(fit.data, predict, cost)
            if linear and cost is None and "weights" not in fit.data.spec.options:
                return replace(result, _excess=partial(_excess_by_leverage, linear))
            excess = partial(_excess_by_refitting, linear or fit, cost)
            return replace(result, _excess=excess, _refits=True)
    dealt = folds_of(fit.data, folds, seed)
    if linear and fixed_columns and cost is None:
        return _by_triangles(linear, dealt)
    return _by_refitting(linear or fit, dealt, cost)


def _adjustable(
    result: CrossValidation,
    folds: Folds,
    counts: Floats,
    on_all_rows: Callable[[], Any],
    full: Callable[[], Any],
    refits: bool = False,
) -> CrossValidation:
    """Given the total cost over all the rows, of each fold's fit and of the full fit."""
    if folds.pairs is not None:
        return result

    def excess() -> Any:
        with np.errstate(all="ignore"):  # a cost may be infinite
            found = (np.average(on_all_rows(), axis=0, weights=counts) - full()) / counts.sum()
        return found if np.ndim(found) else float(found)

    return replace(result, _excess=excess, _refits=refits)


def _by_triangles(fit: LinearFit, folds: Folds) -> CrossValidation:
    from linreg.selection.validation.held_out import naming_fold, splits_in_one_pass

    scores, splits = [], splits_in_one_pass(fit.data, folds)
    for label, split in zip(tracked(folds.labels, "Folds", len(folds.labels)), splits, strict=True):
        solution = solved(split.data, split.training, fit.tol)
        if solution.rank < fit.rank:
            lost = fit.design.names[np.setdiff1d(fit.solution.kept, solution.kept)]
            with naming_fold(label):
                raise LinregError(f"{listed(lost)} cannot be estimated.")
        scores.append(score_of(split, solution.coefficients))
    totals, counts, on_all_rows = np.array(scores).T
    full = partial(split.squared_error, fit.solution.coefficients, all_rows=True)
    return _adjustable(pooled(totals, counts, folds.index), folds, counts, on_all_rows.copy, full)


def score_of(split: "Split", coefficients: Floats) -> Score:
    error = partial(split.squared_error, coefficients)
    return error(), split.n_held_out, error(all_rows=True)


def _by_refitting(fit: Predictive, folds: Folds, cost: Cost | None) -> CrossValidation:
    from linreg.selection.validation.held_out import held_out_data, naming_fold

    def scores(held_out: bool) -> Floats:
        """For each fold's fit, the total cost and the count of the rows in it or outside it."""
        found = np.zeros((len(folds.labels), 2))
        for fold, label in enumerate(tracked(folds.labels, "Folds", len(folds.labels))):
            with naming_fold(label):
                trained = fit.retrained(folds.part(fit.data.spec, fold, held_out=False))
                test = held_out_data(trained.data, folds.part(fit.data.spec, fold, held_out=True))
            score = partial(_score, trained.predictor(), cost, label, held_out)
            found[fold] = (test if held_out else trained.data).reduce(score)
        return found.T

    totals, counts = scores(held_out=True)
    return _adjustable(
        pooled(totals, counts, folds.index),
        folds,
        counts,
        lambda: totals + scores(held_out=False)[0],
        lambda: fit.data.reduce(partial(_score, fit.predictor(), cost, None, False))[0],
        refits=True,
    )


def _score(
    predict: Predictor, cost: Cost | None, label: Any, held_out: bool, matrix: ModelMatrix
) -> tuple[float, int]:
    from linreg.selection.validation.held_out import naming_fold

    frame = matrix.frame
    with naming_fold(label) if held_out else nullcontext():
        if frame.rows.missing and held_out:
            raise LinregError(f"{listed(frame.rows.missing)} is missing in a held-out row.")
        predicted = predict(matrix)
    rows = slice(None) if frame.weights is None else frame.weights > 0
    return total_cost(cost, frame.y[rows], predicted[rows]), len(predicted[rows])


def _excess_by_refitting(fit: Predictive, cost: Cost | None) -> float:
    refitted = _by_refitting(fit, folds_of(fit.data, "loo", 0), cost)
    return refitted.error - refitted.adjusted


def _excess_by_leverage(linear: LinearFit) -> float:
    """Without a row, the sum of squares over all the rows rises by h e² / (1 - h)²."""
    matrix = linear.data.in_memory("Leave-one-out")
    room = leverage(matrix, linear.solution.padded_inverse, None).room
    rises = (1 - room) * np.square(linear.row_values()(matrix).residuals / room)
    return float(rises.mean() / len(rises))


def _by_leverage(fit: LinearFit) -> Predictor:
    """Each row's prediction from all the others."""
    from linreg.selection.validation.held_out import naming_fold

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
    if cost is not None and not takes_two(cost):
        raise LinregError(f"{_COST_WANTED}; got {cost!r}.")


def takes_two(function: Any) -> bool:
    """Whether it can be called with two arguments."""
    with suppress(TypeError, ValueError):
        return isinstance(function, np.ufunc) or bool(inspect.signature(function).bind(1, 2))
    return False


def total_cost(cost: Cost | None, y: Floats, predicted: Floats) -> float:
    return float(costs_of(cost, y, predicted).mean()) * len(y) if len(y) else 0.0


def _cost_by_row(cost: Cost | None, y: Floats, predicted: Floats) -> Floats:
    """A function that gives a mean is called on one row at a time."""
    if (costs := costs_of(cost, y, predicted)).shape == y.shape:
        return costs
    return np.array([total_cost(cost, y[[i]], predicted[[i]]) for i in range(len(y))])


def costs_of(cost: Cost | None, y: Floats, predicted: Floats) -> Floats:
    if cost is None:
        with np.errstate(over="ignore"):
            return np.square(y - predicted)
    given = cost(y.copy(), predicted.copy())  # it may write over them
    costs = np.asarray(given)
    if costs.dtype.kind not in "biuf" or costs.size not in (1, len(y)):
        raise LinregError(f"{_COST_WANTED}. For {len(y):,} rows it gave {given!r:.60}.")
    return costs.ravel().astype(float)
