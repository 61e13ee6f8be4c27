"""Cross-validate each number of components. Centring and scaling are redone without each fold."""

from numbers import Real
from typing import Any

import pandas as pd

from linreg.fitting.components import ComponentFit, few_threads, squared_errors
from linreg.random_stream import RandomStream
from linreg.selection.validation.cross_validation import CrossValidation, Score, pooled_by_size
from linreg.selection.validation.dealing import Seed, as_pls
from linreg.selection.validation.folds import folds_of
from linreg.selection.validation.held_out import (
    Split,
    must_relearn,
    splits_by_relearning,
    splits_in_one_pass,
)


def cross_validate_components(fit: ComponentFit, folds: Any, seed: Seed) -> CrossValidation:
    dealt, n_rows = folds_of(fit.data, folds, seed, as_pls), fit.data.tally.complete
    as_in_r = isinstance(folds, Real) and isinstance(seed, RandomStream)

    def score(split: Split) -> Score:
        assert split.held_out is not None and split.all_rows is not None  # there are no weights
        coefficients = fit.solved_on(split.training)
        inside, overall = split.held_out.rows, split.all_rows.rows
        held_out, on_all_rows = (squared_errors(rows, coefficients) for rows in (inside, overall))
        if as_in_r:  # with no components, pls gives the leave-one-out error whatever the folds
            about_mean = squared_errors(inside[:, [0, -1]], fit.solution.coefficients[:1, :1])
            held_out[0], on_all_rows[0] = about_mean[0] * (n_rows / (n_rows - 1)) ** 2, fit.rss[0]
        return held_out, split.n_held_out, on_all_rows

    relearn = must_relearn(fit.data, depends_on_scale=True)
    splits = (splits_by_relearning if relearn else splits_in_one_pass)(fit.data, dealt)
    sizes = pd.RangeIndex(fit.ncomp + 1, name="ncomp")
    with few_threads(fit.data):
        return pooled_by_size(map(score, splits), dealt, sizes, fit.rss.copy)
