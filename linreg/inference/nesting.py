"""Whether two fits can be compared, and whether one lies inside the other.

Nesting is by column space, whatever the terms are called. If the small model's columns are not
all inside the large one's, neither is a random combination of them, so one regression settles it.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from linreg.arrays import Floats, norms
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.errors import LinregError
from linreg.fitting.fit import Fit
from linreg.fitting.generalized import GeneralizedFit
from linreg.inference.wald import in_kept_columns, wald_within
from linreg.solve.least_squares import column_noise
from linreg.solve.triangle import Triangle, triangular

OUTSIDE_SHARE = 1e-7

COMMON_ROWS = (
    "To put them on common rows, fit each to data.dropna(subset=[...]) with every column that any "
    "of them uses, and with the same subset=."
)


def require_same_rows(models: Sequence[ModelData]) -> list[bool]:
    """Refuse other rows or another response. Say which have the weights of the one before."""
    same_weights = []
    for number, (first, other) in enumerate(pairwise(models), 1):
        pair = f"Models {number} and {number + 1}"
        a, b = first.tally.weighted, other.tally.weighted
        if a == b:
            a, b = first.tally.complete, other.tally.complete
        if a != b:
            raise LinregError(
                f"{pair} were fitted to different rows: {a:,} and {b:,}. {COMMON_ROWS}"
            )
        labels, responses, weights = first.reduce_beside(other, _differences)
        if first.held is None or other.held is None:  # each read its own source when it was fitted
            responses += not np.isclose(
                first.tally.total_response, other.tally.total_response, 1e-9
            )
        names = [str(data.spec.formula.response) for data in (first, other)]
        if responses and labels and names[0] == names[1]:
            raise LinregError(
                f"{pair} were fitted to different rows, though {a:,} each. {COMMON_ROWS}"
            )
        if responses:
            raise LinregError(
                f"{pair} have different responses ({names[0]} and {names[1]}, whose values "
                "differ), so they cannot be compared. Use one response and the same rows."
            )
        same_weights.append(not weights)
    return same_weights


def kind_of(fit: Fit) -> str:
    if isinstance(fit, GeneralizedFit):
        return f"glm with the {fit.family.name} family and {fit.family.link.name} link"
    return "lm"


def is_nested(small: Fit, large: Fit) -> bool:
    if kind_of(small) != kind_of(large) or small.rank > large.rank:
        return False
    mixture = (
        np.random.default_rng(0).uniform(1, 2, (small.rank, 1))
        * (-1) ** np.arange(small.rank)[:, None]
    )
    combination = small.solution.padded(small.solution.inverse @ mixture)
    triangle = _beside(small, large, combination)
    kept = triangle[:, large.design.first + large.solution.kept]
    outside = norms(triangular(np.hstack([kept, triangle[:, -2:]]))[large.rank :, -2:], axis=0)
    noise = column_noise(small.triangle, small.design.precision)[small.design.first : -1]
    share = OUTSIDE_SHARE + float(noise @ np.abs(combination[:, 0])) / max(small.rank, 1) ** 0.5
    spread = norms(triangle[int(large.design.intercept) :, -2:], axis=0)
    return bool((outside <= share * spread + 1e-12 * norms(triangle[:, -2:], axis=0)).all())


def wald_between(small: Fit, large: Fit) -> float:
    """For the hypothesis that the small model suffices, by the large one's covariance."""
    triangle = _beside(small, large, small.solution.padded(small.solution.inverse))
    coordinates = in_kept_columns(large, triangle[:, -small.rank - 1 :], triangle)
    return wald_within(large, large.root, coordinates[:, :-1], coordinates[:, -1])


def _beside(small: Fit, large: Fit, combinations: Floats) -> Floats:
    """The triangle of the large model, combinations of the small one, and the gap in offsets."""

    def triangle(mine: ModelMatrix, theirs: ModelMatrix) -> Triangle | None:
        offsets = [0.0 if m.frame.offset is None else m.frame.offset for m in (mine, theirs)]
        gap = np.broadcast_to(offsets[0] - offsets[1], len(mine.frame))
        return theirs.triangle(*mine.times(combinations).T, gap, weights=theirs.frame.weights)

    result = small.data.reduce_beside(large.data, triangle)
    assert result is not None
    return result.factor


def _differences(first: ModelMatrix, second: ModelMatrix) -> tuple[int, int, int]:
    """Whether the labels, the responses and the weights differ."""
    a, b = first.frame, second.frame
    labels = not a.rows.index.equals(b.rows.index)
    if len(a) != len(b):
        return 1, 1, 0
    weights = [1.0 if frame.weights is None else frame.weights for frame in (a, b)]
    return labels, not _equal(a.y, b.y), not _equal(*weights)


def _equal(a: Floats | float, b: Floats | float) -> bool:
    return bool(np.all(a == b)) or np.allclose(a, b, rtol=1e-12, atol=0)
