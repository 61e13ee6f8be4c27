"""Cross-validated prediction error."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.errors import LinregError, listed
from linreg.fitting.fit import Fit, solved
from linreg.fitting.generalized import GeneralizedFit
from linreg.fitting.linear import LinearFit, linear_predictor
from linreg.fitting.neighbours import NeighbourFit
from linreg.inference.estimable import Estimable
from linreg.inference.sandwich import leverages
from linreg.progress import tracked
from linreg.report.numbers import format_number
from linreg.report.printout import Exportable, Part
from linreg.report.table import Table
from linreg.selection.folds import Folds, folds_of, is_leave_one_out
from linreg.selection.held_out import fold_triangles, held_out_data, must_relearn, naming_fold

Cost = Callable[[Floats, Floats], Any]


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
        title = f"Cross-validation with {len(self.by_fold):,} folds"
        if isinstance(self.error, pd.Series):
            return [title, Table.of({"error": self.error, "se": self.se}, digits=5)]
        return [
            title,
            f"error: {format_number(self.error, 5)}, standard error: {format_number(self.se, 4)}",
        ]


def pooled(
    totals: Floats, counts: Floats, labels: Any, sizes: pd.Index | None = None
) -> CrossValidation:
    """From the summed cost in each fold; with `sizes`, a column of them for each size."""
    used = counts > 0
    totals, shares = totals[used], counts[used] / counts.sum()
    means = (totals.T / counts[used]).T
    folds = (
        pd.Index(labels, name="fold", tupleize_cols=False) if isinstance(labels, list) else labels
    )[used]
    error = shares @ means
    se = np.sqrt(shares @ (means - error) ** 2 / max(len(shares) - 1, 1))
    if sizes is None:
        return CrossValidation(float(error), float(se), pd.Series(means, folds))
    return CrossValidation(
        pd.Series(error, sizes), pd.Series(se, sizes), pd.DataFrame(means, folds, sizes)
    )


def cross_validate(
    fit: Fit | NeighbourFit, folds: Any, seed: int, cost: Cost | None
) -> CrossValidation:
    if cost is not None and not callable(cost):
        raise LinregError("cost must be a function of the responses and their predictions.")
    if isinstance(fit, GeneralizedFit) and fit.family.is_linear:
        fit = LinearFit(data=fit.data, triangle=fit.triangle, solution=fit.solution, tol=fit.tol)
    fixed_columns = not must_relearn(fit.data, columns_matter=isinstance(fit, NeighbourFit))
    if is_leave_one_out(folds) and fixed_columns and (predict := _without_own_row(fit)) is not None:
        return _leave_one_out(fit.data, predict, cost)
    dealt = folds_of(fit.data, folds, seed)
    if isinstance(fit, LinearFit) and fixed_columns and cost is None:
        scores = list(_by_triangles(fit, dealt))
    else:
        every = tracked(range(len(dealt.labels)), "Folds", len(dealt.labels))
        scores = [_by_refitting(fit, dealt, fold, cost) for fold in every]
    totals, counts = np.array(scores, dtype=float).T
    return pooled(totals, counts, dealt.labels)


def _by_triangles(fit: LinearFit, folds: Folds) -> Iterable[tuple[float, int]]:
    """One pass over the rows serves for all the folds."""
    for label, (training, n_training, own, count) in zip(
        folds.labels, fold_triangles(folds), strict=True
    ):
        data = replace(fit.data, tally=replace(fit.data.tally, weighted=n_training))
        solution = solved(data, training, fit.tol)
        if solution.rank < fit.rank:
            lost = fit.design.names[np.setdiff1d(fit.solution.kept, solution.kept)]
            with naming_fold(label):
                raise LinregError(f"{listed(lost)} cannot be estimated.")
        residuals = own[:, fit.design.first :] @ np.append(-solution.coefficients, 1.0)
        yield residuals @ residuals, count


def _by_refitting(
    fit: Fit | NeighbourFit, folds: Folds, fold: int, cost: Cost | None
) -> tuple[float, int]:
    with naming_fold(folds.labels[fold]):
        trained = fit.refitted(folds.part(fit.data.spec, fold, held_out=False))
        predict = trained.predictor() if isinstance(trained, NeighbourFit) else _predictor(trained)
        test = held_out_data(trained.data, folds.part(fit.data.spec, fold, held_out=True))

        def score(matrix: ModelMatrix) -> tuple[float, int]:
            frame = matrix.frame
            if frame.rows.missing:
                raise LinregError(f"{listed(frame.rows.missing)} is missing in a held-out row.")
            rows = slice(None) if frame.weights is None else frame.weights > 0
            return _summed(cost, frame.y[rows].copy(), predict(matrix)[rows])

        return test.reduce(score)


def _predictor(fit: Fit) -> Callable[[ModelMatrix], Floats]:
    coefficients, aliased = fit.solution.coefficients, listed(fit.design.names[fit.aliased])
    inverse = fit.family.link.inverse if isinstance(fit, GeneralizedFit) else np.asarray
    estimable = Estimable.of(fit) if aliased else None

    def predict(matrix: ModelMatrix) -> Floats:
        if estimable is not None and not estimable.rows_of(matrix).all():
            raise LinregError(f"{aliased} cannot be estimated.")
        with np.errstate(all="ignore"):
            return inverse(linear_predictor(matrix, coefficients))

    return predict


def _without_own_row(fit: Fit | NeighbourFit) -> Callable[[ModelMatrix], Floats] | None:
    """Each row's prediction from all the others, where that needs no refitting."""
    if isinstance(fit, NeighbourFit):
        return None if fit.scaled else fit.predictor(without_own_row=True)
    if not isinstance(fit, LinearFit):
        return None
    row_values, inverse = fit.row_values(), fit.solution.padded(fit.solution.inverse)

    def predict(matrix: ModelMatrix) -> Floats:
        room = 1 - leverages(matrix, inverse, matrix.frame.weights)
        if not room.all():
            with naming_fold(matrix.frame.rows.index[room.argmin()]):
                raise LinregError("That row has leverage 1: it alone decides a coefficient.")
        return matrix.frame.y - row_values(matrix).residuals / room

    return predict


def _leave_one_out(
    data: ModelData, predict: Callable[[ModelMatrix], Floats], cost: Cost | None
) -> CrossValidation:
    matrix = data.in_memory("Leave-one-out, which gives a result for each row,")
    y, predicted = matrix.frame.y, predict(matrix)
    if cost is None or np.shape(costs := cost(y.copy(), predicted)) != y.shape:
        single = (_summed(cost, y[i : i + 1], predicted[i : i + 1])[0] for i in range(len(y)))
        costs = (y - predicted) ** 2 if cost is None else list(single)
    counts = np.ones(len(y)) if matrix.frame.weights is None else np.sign(matrix.frame.weights)
    return pooled(np.asarray(costs, dtype=float), counts, matrix.frame.rows.index)


def _summed(cost: Cost | None, y: Floats, predicted: Floats) -> tuple[float, int]:
    """A cost may give a value for each row, or their mean."""
    if not len(y):
        return 0.0, 0
    return float(np.mean((y - predicted) ** 2 if cost is None else cost(y, predicted))) * len(
        y
    ), len(y)
