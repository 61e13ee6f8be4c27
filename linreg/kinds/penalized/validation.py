"""Cross-validate a path as cv.glmnet does.

Unless the user gave the lambdas, each fold follows its own and is interpolated at the full fit's.
Rows and folds count by their weights.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.matrix import PIECE_ROWS
from linreg.design.model_data import ModelData
from linreg.fitting.generalized.families import Family
from linreg.fitting.predictive import Predictive, Predictor
from linreg.kinds.penalized.fit import PathFit, WrittenRows, needs_rows, predicted, problem_of
from linreg.kinds.penalized.solve.gaussian import Gaussian
from linreg.kinds.penalized.solve.path import path_of
from linreg.kinds.penalized.solve.problem import Problem
from linreg.selection.validation.costs import Cost, Measure, Sums
from linreg.selection.validation.cross_validation import validate
from linreg.selection.validation.dealing import Seed, as_cv_glmnet
from linreg.selection.validation.folds import Folds, folds_of
from linreg.selection.validation.held_out import Partition
from linreg.selection.validation.learners import Learner, Trained
from linreg.selection.validation.result import CrossValidation
from linreg.threads import one_thread

LEAST_ROWS_IN_FOLD = 3  # on average
LEAST_PROBABILITY = 1e-5  # so that one confident mistake cannot decide the curve


@dataclass(frozen=True, eq=False)
class TunedPath(Predictive):
    """A path as `compare` sees it: one model, which chooses lambda from its own training rows."""

    data: ModelData
    fit: PathFit

    @property
    def family(self) -> Family:
        return self.fit.settings.family

    @property
    def description(self) -> str:
        lambdas, alpha = self.fit.path.lambdas, self.fit.settings.penalty.alpha
        kind = {0.0: "ridge", 1.0: "lasso"}.get(alpha, f"alpha = {alpha:g}")
        chosen = f"= {lambdas[0]:.4g}" if len(lambdas) == 1 else "chosen within each fold"
        return f"{self.data.spec.formula.text} ({kind}, lambda {chosen})"

    def refit(self, data: ModelData) -> "TunedPath":
        settings = self.fit.settings
        problem = problem_of(data, settings)
        return TunedPath(data, PathFit(data, settings, problem, path_of(problem, settings.lambdas)))

    def predictor(self) -> Predictor:
        fit, best = self.fit, 0
        if len(fit.path.lambdas) > 1:
            count, measure = min(10, self.data.tally.complete), glmnet_measure(fit, None)
            best = cross_validate_path(fit, count, 0, measure).error.argmin()
        return partial(predicted, fit.path.coefficients[[best]], self.family, True)


class PathLearner(Learner):
    def __init__(self, fit: PathFit) -> None:
        self.fit, self.data, self.family = fit, fit.data, fit.settings.family
        self.candidates = pd.Index(fit.path.lambdas, name="lambda")

    def folds(self, folds: Any, seed: Seed) -> Folds:
        return folds_of(self.data, folds, seed, as_cv_glmnet)

    def has_small_folds(self, folds: Folds) -> bool:
        n_rows = self.data.tally.weighted
        return folds.pairs is None and n_rows < LEAST_ROWS_IN_FOLD * len(folds.labels)

    def trained(self, partition: Partition, fold: int) -> Trained:
        settings, folds = self.fit.settings, partition.folds
        if partition.relearns:
            data = partition.training(fold)
            return Trained(data, self._means(self._solved(problem_of(data, settings))))
        if self._takes_rows(folds):
            rows = self._written
            coefficients = self._solved(rows[folds.rows(fold, False)].problem(settings))
            score = partial(self._score, coefficients, rows[folds.rows(fold, True)])
            return Trained(self.data, self._means(coefficients), score)
        triangles = partition.triangles(fold)
        n_rows = triangles.data.tally.weighted
        problem = Gaussian.of_triangle(triangles.training, n_rows, settings.penalty)
        return replace(Trained.linear(triangles, self._solved(problem).T), all_rows=None)

    def predictor(self) -> Predictor:
        return self._means(self.fit.path.coefficients)

    def _takes_rows(self, folds: Folds) -> bool:
        if self.data.held is None:
            return False
        return self.has_small_folds(folds) or self.data.reduce(partial(needs_rows, self.family))

    @cached_property
    def _written(self) -> WrittenRows:
        return self.data.reduce(WrittenRows.of)

    def _solved(self, problem: Problem) -> Floats:
        return path_of(problem, self.fit.settings.lambdas).interpolated(self.fit.path.lambdas)

    def _means(self, coefficients: Floats) -> Predictor:
        return partial(predicted, coefficients, self.family, False)

    @np.errstate(all="ignore")  # a mean may overflow
    def _score(self, coefficients: Floats, rows: WrittenRows, measure: Measure) -> Sums:
        if len(rows.table) > PIECE_ROWS:  # each row has a value for every lambda
            halves = np.array_split(np.arange(len(rows.table)), 2)
            return sum((self._score(coefficients, rows[half], measure) for half in halves), Sums())
        eta = rows.table[:, :-1] @ coefficients[:, 1:].T + coefficients[:, 0]
        eta = eta if rows.offset is None else eta + rows.offset[:, None]
        return measure.sums(rows.table[:, -1], self.family.link.inverse(eta), rows.weights)


def cross_validate_path(fit: PathFit, folds: Any, seed: Seed, measure: Measure) -> CrossValidation:
    with one_thread(fit.problem.x.size):
        return validate(PathLearner(fit), folds, seed, measure)


def glmnet_measure(fit: PathFit, cost: Cost | None) -> Measure:
    """For a binomial path, glmnet adds up the errors of both classes, and bounds the deviance."""
    family = fit.settings.family
    measure = Measure.of("deviance" if cost is None else cost, family)
    weighted = "weights" in fit.data.spec.options or family.is_binomial  # whose trials are weights
    measure, loss = replace(measure, weighted=weighted, is_additive=True), measure.loss
    if family.is_binomial and measure.name in ("mse", "mae"):
        return replace(measure, loss=lambda y, p: 2 * loss(y, p))
    if family.is_binomial and measure.name == "deviance":
        bounds = LEAST_PROBABILITY, 1 - LEAST_PROBABILITY
        return replace(measure, loss=lambda y, p: loss(y, p.clip(*bounds)))
    return measure
