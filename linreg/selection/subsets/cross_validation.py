"""Cross-validate a subset search."""

from dataclasses import replace
from typing import Any

import numpy as np

from linreg.progress import tracked
from linreg.selection.subsets.search import Rules, Search, searched
from linreg.selection.validation.cross_validation import CrossValidation, pooled
from linreg.selection.validation.folds import folds_of
from linreg.selection.validation.held_out import (
    Split,
    must_relearn,
    splits_by_relearning,
    splits_in_one_pass,
)


def cross_validate_search(whole: Search, folds: Any, seed: int) -> CrossValidation:
    """The search is redone without each fold, so that the choice too is tested."""
    dealt, sizes = folds_of(whole.data, folds, seed), whole.sizes.unique()
    relearn = must_relearn(whole.data, depends_on_scale=True)
    splits = (splits_by_relearning if relearn else splits_in_one_pass)(whole.data, dealt)
    totals, counts = [], []
    for split in tracked(splits, "Folds", len(dealt.labels)):
        errors = _errors_by_size(split, replace(whole.rules, nbest=1))
        totals.append([errors.get(size, np.nan) for size in sizes])
        counts.append(split.n_held_out)
    return pooled(np.array(totals), np.array(counts), dealt.index, sizes)


def _errors_by_size(split: Split, rules: Rules) -> dict[int, float]:
    found, errors = searched(split.data, split.training, rules), {}
    for row, size in enumerate(found.size.tolist()):
        coefficients = np.zeros(len(split.data.design.assign))
        coefficients[found.columns(row)] = found.solution(row).coefficients
        errors[size] = split.squared_error(coefficients)
    return errors
