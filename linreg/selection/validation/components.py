"""Cross-validate each number of components. Centring and scaling are redone without each fold."""

from functools import partial
from itertools import starmap
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.fitting.components import ComponentFit, few_threads, predicted, squared_errors
from linreg.random_stream import RandomStream
from linreg.selection.validation.cross_validation import (
    Cost,
    CrossValidation,
    Score,
    check_cost,
    pooled_by_size,
    total_cost,
)
from linreg.selection.validation.dealing import Seed, as_pls
from linreg.selection.validation.folds import folds_of
from linreg.selection.validation.held_out import (
    Split,
    held_out_data,
    must_relearn,
    splits_by_relearning,
    splits_in_one_pass,
)


def cross_validate_components(
    fit: ComponentFit, folds: Any, seed: Seed, cost: Cost | None
) -> CrossValidation:
    check_cost(cost)
    dealt, n_rows = folds_of(fit.data, folds, seed, as_pls), fit.data.tally.complete
    is_weighted = "weights" in fit.data.spec.options
    as_in_r = isinstance(folds, Real) and isinstance(seed, RandomStream) and not is_weighted

    def score(split: Split) -> Score:
        assert split.all_rows is not None
        coefficients, overall = fit.solved_on(split.training), split.all_rows.rows
        inside = overall[:0] if split.held_out is None else split.held_out.rows  # none has weight
        held_out, on_all_rows = (squared_errors(rows, coefficients) for rows in (inside, overall))
        if as_in_r:  # with no components, pls gives the leave-one-out error whatever the folds
            about_mean = squared_errors(inside[:, [0, -1]], fit.solution.coefficients[:1, :1])
            held_out[0], on_all_rows[0] = about_mean[0] * (n_rows / (n_rows - 1)) ** 2, fit.rss[0]
        return held_out, split.n_held_out, on_all_rows

    def score_by_rows(fold: int, split: Split) -> Score:
        costs = partial(_costs, fit.solved_on(split.training), cost)
        specs = dealt.part(fit.data.spec, fold, held_out=True), fit.data.spec
        (held_out, count), overall = (held_out_data(split.data, s).reduce(costs) for s in specs)
        return held_out, count, overall[0]

    relearn = must_relearn(fit.data, depends_on_scale=True)
    splits = (splits_by_relearning if relearn else splits_in_one_pass)(fit.data, dealt)
    scores = map(score, splits) if cost is None else starmap(score_by_rows, enumerate(splits))
    sizes, full = pd.RangeIndex(fit.ncomp + 1, name="ncomp"), fit.rss
    if is_weighted or cost is not None:  # each row counts once in the error, whatever its weight
        full, _ = fit.data.reduce(partial(_costs, fit.solution.coefficients, cost))
    with few_threads(fit.data):
        return pooled_by_size(scores, dealt, sizes, full.copy)


def _costs(coefficients: Floats, cost: Cost | None, matrix: ModelMatrix) -> tuple[Floats, int]:
    """The total cost for each column of coefficients, and the number of rows."""
    matrix = matrix.counted()
    totals = [total_cost(cost, matrix.frame.y, each) for each in predicted(coefficients, matrix).T]
    return np.array(totals), len(matrix.frame)
