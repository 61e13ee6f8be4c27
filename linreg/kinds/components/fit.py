"""Fit and cross-validate a regression on principal or on partial least squares components."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import prod
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import Specification
from linreg.errors import LinregError
from linreg.fitting.linear import require_numeric
from linreg.fitting.losses import SQUARED_ERROR, Loss
from linreg.fitting.predictive import Predictive, Predictor, linear_means
from linreg.kinds.components import solve as solver
from linreg.kinds.components.loadings import ColumnSpreads
from linreg.random_stream import RandomStream, Seed
from linreg.selection.validation.cross_validation import validate
from linreg.selection.validation.folds import as_pls
from linreg.selection.validation.held_out import FoldTriangles, Partition
from linreg.selection.validation.learners import Learner, Trained
from linreg.selection.validation.result import CrossValidation
from linreg.solve.triangle import Triangle
from linreg.threads import MAX_SQUARE_WIDTH, one_thread

METHODS: dict[str, solver.Method] = {"pcr": solver.by_variance, "plsr": solver.by_covariance}


@dataclass(frozen=True, eq=False)
class ComponentFit(Predictive):
    data: ModelData
    function: str  # a key of METHODS
    scaled: bool
    solution: solver.Components
    rss: Floats  # for 0 components and up
    columns: ColumnSpreads | None  # which a file may lack

    @property
    def ncomp(self) -> int:
        return len(self.solution.x_explained)

    @property
    def description(self) -> str:
        scaled = ", scaled" * self.scaled
        return f"{self.data.spec.formula.text} ({self.function}, ncomp = {self.ncomp}{scaled})"

    def refit(self, data: ModelData) -> "ComponentFit":
        return fit_components(data, self.function, self.scaled, self.ncomp)

    def predictor(self, ncomp: int = -1) -> Predictor:
        return partial(linear_means, self.solution.coefficients[:, ncomp])

    def weights_and_loadings(self) -> tuple[Floats, Floats]:
        columns = self.columns or self.refit(self.data).columns
        assert columns is not None  # a fit from rows has them
        return columns.weights_and_loadings(self.solution.projection, self.function == "pcr")

    def solved_on(self, factor: Floats) -> Floats:
        """The coefficients that other rows give, for as many components as this fit has."""
        found = solver.components(factor, METHODS[self.function], self.scaled, self.ncomp)
        return found.up_to(self.ncomp)


def fit_components(
    spec: Specification | ModelData, function: str, scaled: bool, most: int | None
) -> ComponentFit:
    """With `most` components, or as many as there are if that is fewer."""
    data, found = read(spec, _triangle)
    assert found is not None  # there are rows
    with few_threads(data):
        solution = solver.components(found.rows, METHODS[function], scaled, most)
        if not solution.rank:
            raise LinregError(f"{function} needs a predictor that varies in the rows used.")
        columns = ColumnSpreads.of(found, solution.projection, scaled, int(data.tally.weighted))
        rss = squared_errors(found.rows, solution.coefficients)
    return ComponentFit(data, function, scaled, solution, rss, columns)


def few_threads(data: ModelData) -> AbstractContextManager[None]:
    """Threads slow a decomposition down, unless both of its sides are long."""
    sides = data.tally.complete, data.design.width
    return one_thread(prod(sides) if min(sides) <= MAX_SQUARE_WIDTH else 0)


def _triangle(matrix: ModelMatrix) -> Triangle | None:
    require_numeric(matrix.design.response, "For a class, write the response as I(y == 'level').")
    return matrix.triangle(matrix.frame.target, weights=matrix.frame.weights)


def squared_errors(factor: Floats, coefficients: Floats) -> Floats:
    """Over the rows that `factor` stands for, for each column of coefficients."""
    with np.errstate(over="ignore"):
        return np.square(factor[:, -1:] - factor[:, :-1] @ coefficients).sum(axis=0)


class WideFolds:
    """With more columns than rows, a fold's triangle is no smaller than its rows, so they serve."""

    def __init__(self, data: ModelData) -> None:
        self.data, self.matrix = data, data.in_memory("A wide model")
        weights = self.matrix.frame.weights
        self.weights = np.ones(len(self.matrix.frame)) if weights is None else weights

    def factors(self, partition: Partition, fold: int) -> FoldTriangles:
        training, held_out = (
            rows[self.weights[rows] > 0]
            for rows in (partition.folds.rows(fold, side) for side in (False, True))
        )
        if partition.relearns or not len(training):
            return partition.triangles(fold)
        factor = solver.factor_of(self._table[training], self.weights[training])
        own, every = Triangle(self._table[held_out]), Triangle(self._table[self.weights > 0])
        return FoldTriangles(self.data, factor, own, len(held_out), every)

    @cached_property
    def _table(self) -> Floats:
        """[1, X, y], written out once."""
        blocks = self.matrix.blocks(self.matrix.frame.target)
        return np.vstack([block.copy() for _, block in blocks])


def cross_validate_components(
    fit: ComponentFit, folds: Any, seed: Seed, loss: Loss
) -> CrossValidation:
    """For each number of components. Centring and scaling are redone without each fold."""
    is_plain = loss is SQUARED_ERROR and "weights" not in fit.data.spec.options
    as_in_r = isinstance(folds, Real) and isinstance(seed, RandomStream) and is_plain
    whole, data = fit.solution.coefficients, fit.data
    is_wide = data.held is not None and len(data.held) < data.design.width
    factors = WideFolds(data).factors if is_wide else Partition.triangles

    def train(partition: Partition, fold: int) -> Trained:
        triangles = factors(partition, fold)
        coefficients = fit.solved_on(triangles.training)
        if as_in_r:
            coefficients[0, 0] = whole[0, 0]
        return Trained.linear(triangles, coefficients)

    counts = pd.RangeIndex(fit.ncomp + 1, name="ncomp")
    learner = Learner(fit.data, train, lambda: partial(linear_means, whole), counts, as_pls)
    with few_threads(fit.data):
        result = validate(learner, folds, seed, loss)
    if as_in_r:  # with no components, pls gives the leave-one-out error whatever the folds
        n_rows = fit.data.tally.complete
        for figures in (result.error, result.se, result.by_fold):
            figures[0] *= (n_rows / (n_rows - 1)) ** 2
    # The printout has the adjusted error, so a pickle computes it whatever that takes.
    return replace(result, _refits=False)._announced()
