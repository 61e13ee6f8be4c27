"""Cross-validate a path as cv.glmnet does.

Unless the user gave the lambdas, each fold follows its own and is interpolated at the full fit's.
Rows and folds count by their weights.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.model_data import ModelData
from linreg.design.specification import Specification
from linreg.fitting.penalized import (
    PathFit,
    WrittenRows,
    fit_path,
    needs_rows,
    predicted,
)
from linreg.fitting.predictive import Predictive, Predictor
from linreg.progress import tracked
from linreg.report.escaping import EscapingSeries
from linreg.selection.penalized.costs import Measure, Sums
from linreg.selection.validation.cross_validation import CrossValidation, pooled
from linreg.selection.validation.dealing import Seed, as_cv_glmnet
from linreg.selection.validation.folds import Folds, folds_of
from linreg.selection.validation.held_out import (
    Split,
    held_out_data,
    must_relearn,
    naming_fold,
    splits_in_one_pass,
)
from linreg.solve.penalized.gaussian import Gaussian
from linreg.solve.penalized.path import Path, path_of
from linreg.threads import one_thread

LEAST_ROWS_IN_FOLD = 3  # with fewer on average, the standard error comes from single rows

# For each fold, the path without it, and a function from coefficients to their cost in it.
Trials = Iterator[tuple[Path, Callable[[Floats], Sums]]]


@dataclass(frozen=True, eq=False)
class TunedPath(Predictive):
    """A path as `compare` sees it: one model, which chooses lambda from its own training rows."""

    data: ModelData
    fit: PathFit

    @property
    def description(self) -> str:
        lambdas, alpha = self.fit.path.lambdas, self.fit.settings.penalty.alpha
        kind = {0.0: "ridge", 1.0: "lasso"}.get(alpha, f"alpha = {alpha:g}")
        chosen = f"= {lambdas[0]:.4g}" if len(lambdas) == 1 else "chosen within each fold"
        return f"{self.data.spec.formula.text} ({kind}, lambda {chosen})"

    def refitted(self, data: Specification) -> "TunedPath":
        fit = fit_path(data, self.fit.settings)
        return TunedPath(fit.data, fit)

    def predictor(self) -> Predictor:
        fit, best = self.fit, 0
        if len(fit.path.lambdas) > 1:
            count, measure = (
                min(10, self.data.tally.complete),
                Measure.of(fit.settings.family, None),
            )
            best = cross_validate_path(fit, count, 0, measure).error.argmin()
        return partial(predicted, fit.path.coefficients[[best]], fit.settings.family, True)


def cross_validate_path(fit: PathFit, folds: Any, seed: Seed, measure: Measure) -> CrossValidation:
    data, lambdas = fit.data, fit.path.lambdas
    dealt = folds_of(data, folds, seed, as_cv_glmnet)
    n_rows, count = data.tally.weighted, len(dealt.labels)
    by_row = n_rows < LEAST_ROWS_IN_FOLD * count and dealt.pairs is None
    if must_relearn(data, depends_on_scale=True):
        trials = _by_refitting(fit, dealt, measure)
    elif data.held is not None and (by_row or data.reduce(partial(needs_rows, measure.family))):
        trials = _by_rows(fit, dealt, measure)
    else:
        trials = _by_triangles(fit, dealt, measure, by_row)
    found = []
    with one_thread(fit.problem.x.size):
        for label in tracked(dealt.labels, "Folds", count):
            with naming_fold(label):
                path, score = next(trials)
                found.append(score(path.interpolated(lambdas)))
    weights, totals, squares = map(np.array, zip(*found, strict=True))
    result = pooled(totals, weights, dealt.index, pd.Index(lambdas, name="lambda"))
    if not by_row:
        return result
    variance = (squares.sum(axis=0) / weights.sum() - result.error**2).clip(lower=0)
    return replace(result, se=EscapingSeries(np.sqrt(variance / (n_rows - 1))))


def _by_rows(fit: PathFit, folds: Folds, measure: Measure) -> Trials:
    rows, settings = fit.data.reduce(WrittenRows.of), fit.settings
    for fold in range(len(folds.labels)):
        path = path_of(rows[folds.rows(fold, False)].problem(settings), settings.lambdas)
        yield path, partial(measure.of_rows, rows=rows[folds.rows(fold, True)])


def _by_triangles(fit: PathFit, folds: Folds, measure: Measure, by_row: bool) -> Trials:
    """Plain squared error needs no more than the held-out triangle."""
    data, settings = fit.data, fit.settings
    is_plain = measure.cost == "mse" and "weights" not in data.spec.options and not by_row
    for fold, split in enumerate(splits_in_one_pass(data, folds)):
        problem = Gaussian.of_triangle(split.training, split.data.tally.weighted, settings.penalty)
        score = partial(_squared_errors, split) if is_plain else _scorer(data, folds, fold, measure)
        yield path_of(problem, settings.lambdas), score


def _by_refitting(fit: PathFit, folds: Folds, measure: Measure) -> Trials:
    for fold in range(len(folds.labels)):
        trained = fit_path(folds.part(fit.data.spec, fold, held_out=False), fit.settings)
        yield trained.path, _scorer(replace(trained.data, spec=fit.data.spec), folds, fold, measure)


def _scorer(data: ModelData, folds: Folds, fold: int, measure: Measure) -> Callable[[Floats], Sums]:
    test = held_out_data(data, folds.part(data.spec, fold, held_out=True))
    return lambda coefficients: test.reduce(partial(measure.of_matrix, coefficients))


def _squared_errors(split: Split, coefficients: Floats) -> Sums:
    totals = np.array([split.squared_error(b) for b in coefficients[:, split.data.design.first :]])
    return split.n_held_out, totals, np.full(len(totals), np.nan)
