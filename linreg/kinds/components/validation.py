"""Cross-validate each number of components. Centring and scaling are redone without each fold."""

from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import pandas as pd

from linreg.fitting.losses import SQUARED_ERROR, Loss
from linreg.fitting.predictive import linear_means
from linreg.kinds.components.fit import ComponentFit, few_threads
from linreg.random_stream import RandomStream, Seed
from linreg.selection.validation.cross_validation import validate
from linreg.selection.validation.folds import as_pls
from linreg.selection.validation.held_out import Partition
from linreg.selection.validation.learners import Learner, Trained
from linreg.selection.validation.result import CrossValidation


def cross_validate_components(
    fit: ComponentFit, folds: Any, seed: Seed, loss: Loss
) -> CrossValidation:
    is_plain = loss is SQUARED_ERROR and "weights" not in fit.data.spec.options
    as_in_r = isinstance(folds, Real) and isinstance(seed, RandomStream) and is_plain
    whole = fit.solution.coefficients

    def train(partition: Partition, fold: int) -> Trained:
        triangles = partition.triangles(fold)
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
