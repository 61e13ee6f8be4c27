"""Whether several models were fitted to the same rows and the same response."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.errors import LinregError
from linreg.fitting.generalized.families import prior_weights

COMMON_ROWS = (
    "To put them on common rows, fit each to data.dropna(subset=[...]) with every column that any "
    "of them uses, and with the same subset=."
)


def require_same_rows(models: Sequence[ModelData]) -> list[bool]:
    """Refuse other rows or another response. Say which have the weights of the one before."""
    return [
        _require_same(first, second, f"Models {number} and {number + 1}")
        for number, (first, second) in enumerate(pairwise(models), 1)
    ]


def in_order_of(pattern: ModelData, data: ModelData) -> ModelData:
    """`data` with its rows in the pattern's order, if they are the same rows by their labels."""
    if pattern.held is None or data.held is None or len(pattern.held) != len(data.held):
        return data
    wanted, labels = pattern.held.rows.index, data.held.rows.index
    if labels.equals(wanted) or not (labels.is_unique and wanted.is_unique):
        return data
    order = labels.get_indexer(wanted)
    if (order < 0).any() or not _equal(data.held.y[order], pattern.held.y):
        return data
    return replace(data, held=data.held[order])


def _require_same(first: ModelData, second: ModelData, pair: str) -> bool:
    one, two = first.tally, second.tally
    for a, b in (one.weighted, two.weighted), (one.complete, two.complete):
        if a != b:
            raise LinregError(
                f"{pair} were fitted to different rows: {a:,} and {b:,}. {COMMON_ROWS}"
            )
    other_labels, other_responses, other_weights = first.reduce_beside(second, _differences)
    if first.held is None or second.held is None:  # each read its own source when it was fitted
        other_responses += not np.isclose(one.total_response, two.total_response, 1e-9, 0)
    if not other_responses:
        if other_labels and not other_weights:  # equal responses can hide a change of order
            other_weights = first.reduce_beside(in_order_of(first, second), _differences)[2]
        return not other_weights
    names = [str(data.spec.formula.response) for data in (first, second)]
    strata = {getattr(data.spec.response_reader, "strata", None) for data in (first, second)}
    if names[0] == names[1] and len(strata) > 1:
        raise LinregError(
            f"{pair} have different strata, so their likelihoods do not compare. To judge whether "
            "a factor needs strata(), fit it as a term and use cox_zph()."
        )
    if names[0] == names[1] and _are_shuffled(first, second):
        raise LinregError(
            f"{pair} have their rows in different orders. Fit them to the same frame."
        )
    if names[0] == names[1] and other_labels:
        raise LinregError(
            f"{pair} were fitted to different rows, though {one.complete:,} each. {COMMON_ROWS}"
        )
    raise LinregError(
        f"{pair} have different responses ({names[0]} and {names[1]}, whose values differ), so "
        "they cannot be compared. Use one response and the same rows."
    )


def _differences(first: ModelMatrix, second: ModelMatrix) -> tuple[int, int, int]:
    """Whether the labels, the responses and the weights differ."""
    a, b = first.frame, second.frame
    if len(a) != len(b):
        return 1, 1, 0
    same_labels = a.rows.index.equals(b.rows.index)
    return not same_labels, not _equal(a.y, b.y), not _equal(prior_weights(a), prior_weights(b))


def _are_shuffled(first: ModelData, second: ModelData) -> bool:
    a, b = first.held, second.held
    if a is None or b is None or not a.rows.index.isin(b.rows.index).all():
        return False
    return _equal(np.sort(a.y), np.sort(b.y))


def _equal(a: Floats | float, b: Floats | float) -> bool:
    return not np.count_nonzero(a != b) or np.allclose(a, b, rtol=1e-12, atol=0)
