"""Cross-validate a path as cv.glmnet does.

Unless the user gave the lambdas, each fold follows its own and is interpolated at the full fit's.
Rows and folds count by their weights.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.design.matrix import PIECE_ROWS
from linreg.design.model_data import ModelData
from linreg.fitting.generalized.families import Family
from linreg.fitting.losses import Cost, Loss, losses_of_means
from linreg.fitting.predictive import Predictive, Predictor
from linreg.kinds.penalized.fit import (
    PathFit,
    WrittenRows,
    needs_rows,
    predicted,
    problem_of,
    without_dropped,
)
from linreg.kinds.penalized.solve.gaussian import Gaussian
from linreg.kinds.penalized.solve.path import path_of
from linreg.kinds.penalized.solve.problem import PathProblem
from linreg.random_stream import Seed
from linreg.selection.validation.cross_validation import validate
from linreg.selection.validation.folds import Folds, as_cv_glmnet
from linreg.selection.validation.held_out import Partition
from linreg.selection.validation.learners import Learner, Trained
from linreg.selection.validation.result import CrossValidation
from linreg.selection.validation.scoring import Scored, chosen_loss
from linreg.threads import one_thread

MIN_ROWS_IN_FOLD = 3  # on average
MIN_PROBABILITY = 1e-5  # so that one confident mistake cannot decide the curve


@dataclass(frozen=True, eq=False)
class TunedPath(Predictive):
    """A path as `compare` sees it: one model, which chooses lambda from its own training rows."""

    function = "glmnet"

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
        return partial(predicted, self._best(), self.family, True)

    def for_new_rows(self) -> tuple[ModelData, Predictor]:
        data, coefficients = without_dropped(self.data, self._best())
        return data, partial(predicted, coefficients, self.family, True)

    def _best(self) -> Floats:
        fit, best = self.fit, 0
        if len(fit.path.lambdas) > 1:
            count, loss = min(10, self.data.tally.complete), glmnet_loss(fit, None)
            best = cross_validate_path(fit, count, 0, loss).error.argmin()
        return fit.path.coefficients[[best]]


class FoldPaths:
    """The paths without each fold, which share one written-out model matrix."""

    def __init__(self, fit: PathFit) -> None:
        self.fit, self.data, self.family = fit, fit.data, fit.settings.family
        self.buffer = np.empty(0)

    def train(self, partition: Partition, fold: int) -> Trained:
        settings, folds = self.fit.settings, partition.folds
        if partition.relearns:
            data = partition.training(fold)
            return Trained(data, self._means(self._solved(problem_of(data, settings))))
        if self._takes_rows(folds):
            coefficients = self._solved(self._training(folds.rows(fold, False)).problem(settings))
            score = partial(self._score, coefficients, self._written.at(folds.rows(fold, True)))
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
        n_rows = self.data.tally.weighted
        is_small = folds.pairs is None and n_rows < MIN_ROWS_IN_FOLD * len(folds.labels)
        return is_small or self.data.reduce(partial(needs_rows, self.family))

    @cached_property
    def _written(self) -> WrittenRows:
        return self.data.reduce(WrittenRows.of)

    def _training(self, rows: Integers) -> WrittenRows:
        """Each fold is written over the one before, since fresh memory is slow to touch."""
        if len(self.buffer) < (size := len(rows) * self._written.table.shape[1]):
            self.buffer = np.empty(size)
        return self._written.at(rows, self.buffer[:size].reshape(-1, len(rows)))

    def _solved(self, problem: PathProblem) -> Floats:
        return path_of(problem, self.fit.settings.lambdas).interpolated(self.fit.path.lambdas)

    def _means(self, coefficients: Floats) -> Predictor:
        return partial(predicted, coefficients, self.family, False)

    @np.errstate(all="ignore")  # a mean may overflow
    def _score(self, coefficients: Floats, rows: WrittenRows, loss: Loss) -> Scored:
        # Each row has a value for every lambda, so a large fold is scored in pieces.
        if len(rows.table) > PIECE_ROWS and not loss.needs_whole_fold:
            halves = map(rows.at, np.array_split(np.arange(len(rows.table)), 2))
            return sum((self._score(coefficients, half, loss) for half in halves), Scored())
        used = np.flatnonzero(coefficients[:, 1:].any(axis=0))  # few, in a wide lasso
        eta = rows.table[:, used] @ coefficients[:, used + 1].T + coefficients[:, 0]
        eta = eta if rows.offset is None else eta + rows.offset[:, None]
        return Scored.of(loss, rows.table[:, -1], self.family.link.inverse(eta), rows.weights)


def cross_validate_path(fit: PathFit, folds: Any, seed: Seed, loss: Loss) -> CrossValidation:
    paths, lambdas = FoldPaths(fit), pd.Index(fit.path.lambdas, name="lambda")
    learner = Learner(
        fit.data,
        paths.train,
        paths.predictor,
        lambdas,
        as_cv_glmnet,
        least_fold_size=MIN_ROWS_IN_FOLD,
    )
    with one_thread(fit.problem.x.size):
        result = validate(learner, folds, seed, loss)
    paths.buffer = np.empty(0)  # the result keeps the learner
    return result


def glmnet_loss(fit: PathFit, cost: Cost | None) -> Loss:
    """For a binomial path, glmnet adds up the errors of both classes, and bounds the deviance."""
    family = fit.settings.family
    cost = "deviance" if cost is None else cost
    loss = chosen_loss(cost, losses_of_means(family))
    if family.is_binomial or "weights" in fit.data.spec.options:  # trials are weights
        loss = replace(loss, weighted=True)
    if not isinstance(cost, str):
        return loss
    plain, bounds = loss.of, (MIN_PROBABILITY, 1 - MIN_PROBABILITY)
    if family.is_binomial and cost.casefold() in ("mse", "mae"):
        return replace(loss, of=lambda y, p: 2 * plain(y, p))
    if family.is_binomial and cost.casefold() == "deviance":
        return replace(loss, of=lambda y, p: plain(y, p.clip(*bounds)))
    return loss
