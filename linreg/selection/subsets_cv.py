"""Cross-validate a subset search."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.model_data import ModelData
from linreg.design.reading import read
from linreg.fitting.linear import triangle_of_target
from linreg.progress import tracked
from linreg.selection.cross_validation import CrossValidation, pooled
from linreg.selection.folds import Folds, folds_of
from linreg.selection.held_out import (
    fold_triangles,
    held_out_data,
    must_relearn,
    naming_fold,
    triangles_of,
)
from linreg.selection.subsets import Search, searched


def cross_validate_search(whole: Search, folds: Any, seed: int) -> CrossValidation:
    """The search is redone without each fold, so that the choice too is tested."""
    dealt, rules = folds_of(whole.data, folds, seed), replace(whole.rules, nbest=1)
    sizes = np.unique(whole.size)
    totals, counts = np.full((len(dealt.labels), len(sizes)), np.nan), np.zeros(len(dealt.labels))
    parts = tracked(_training_and_test(whole.data, dealt), "Folds", len(dealt.labels))
    for fold, (data, training, test, counts[fold]) in enumerate(parts):
        found = searched(data, training, rules)
        for row in np.flatnonzero(np.isin(found.size, sizes)):
            columns = data.design.first + found.columns(row)
            residuals = test[:, -1] - test[:, columns] @ found.solution(row).coefficients
            totals[fold, np.searchsorted(sizes, found.size[row])] = residuals @ residuals
    return pooled(totals, counts, dealt.labels, pd.Index(sizes, name="size"))


def _training_and_test(
    data: ModelData, folds: Folds
) -> Iterable[tuple[ModelData, Floats, Floats, int]]:
    if not must_relearn(data, columns_matter=True):
        for training, n_training, test, count in fold_triangles(folds):
            yield (
                replace(data, tally=replace(data.tally, weighted=n_training)),
                training,
                test,
                count,
            )
        return
    for fold, label in enumerate(folds.labels):
        with naming_fold(label):
            trained, triangle = read(
                folds.part(data.spec, fold, held_out=False), triangle_of_target
            )
            held_out = held_out_data(trained, folds.part(data.spec, fold, held_out=True))
            _, own, count = held_out.reduce(triangles_of)
        assert triangle is not None
        yield (
            trained,
            triangle.factor,
            np.zeros_like(triangle.factor) if own is None else own.factor,
            count,
        )
