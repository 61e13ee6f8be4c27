"""Cross-validate each number of components. Centring and scaling are redone without each fold."""

from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import pandas as pd

from linreg.fitting.predictive import Predictor, linear_means
from linreg.kinds.components.fit import ComponentFit, few_threads
from linreg.random_stream import RandomStream
from linreg.selection.validation.costs import Measure
from linreg.selection.validation.cross_validation import validate
from linreg.selection.validation.dealing import Seed, as_pls
from linreg.selection.validation.folds import Folds, folds_of
from linreg.selection.validation.held_out import Partition
from linreg.selection.validation.learners import Learner, Trained
from linreg.selection.validation.result import CrossValidation


class ComponentLearner(Learner):
    def __init__(self, fit: ComponentFit, keeps_mean: bool) -> None:
        self.fit, self.data, self.keeps_mean = fit, fit.data, keeps_mean
        self.candidates = pd.RangeIndex(fit.ncomp + 1, name="ncomp")

    def folds(self, folds: Any, seed: Seed) -> Folds:
        return folds_of(self.data, folds, seed, as_pls)

    def trained(self, partition: Partition, fold: int) -> Trained:
        triangles = partition.triangles(fold)
        coefficients = self.fit.solved_on(triangles.training)
        if self.keeps_mean:
            coefficients[0, 0] = self.fit.solution.coefficients[0, 0]
        return Trained.linear(triangles, coefficients)

    def predictor(self) -> Predictor:
        return partial(linear_means, self.fit.solution.coefficients)


def cross_validate_components(
    fit: ComponentFit, folds: Any, seed: Seed, measure: Measure
) -> CrossValidation:
    is_plain = measure.is_plain and "weights" not in fit.data.spec.options
    as_in_r = isinstance(folds, Real) and isinstance(seed, RandomStream) and is_plain
    with few_threads(fit.data):
        result = validate(ComponentLearner(fit, keeps_mean=as_in_r), folds, seed, measure)
    if as_in_r:  # with no components, pls gives the leave-one-out error whatever the folds
        n_rows = fit.data.tally.complete
        for figures in (result.error, result.se, result.by_fold):
            figures[0] *= (n_rows / (n_rows - 1)) ** 2
    # The printout has the adjusted error, so a pickle computes it whatever that takes.
    return replace(result, _refits=False)._announced()
