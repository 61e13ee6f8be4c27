"""Whether one fit lies inside another.

Nesting is by column space, whatever the terms are called. If the small model's columns are not
all inside the large one's, neither is a random combination of them, so one regression settles it.
The gap between the two offsets must lie inside too.
"""

import numpy as np
from scipy.linalg import solve_triangular

from linreg.arrays import Floats, norms
from linreg.design.matrix import ModelMatrix
from linreg.fitting.fit import Fit
from linreg.inference.anova.same_rows import in_order_of
from linreg.inference.wald import wald
from linreg.solve.least_squares import STORAGE_NOISE, column_noise, least_squares
from linreg.solve.triangle import Triangle, triangular

OUTSIDE_SHARE = 1e-7  # R's tolerance for a column that depends on others


def is_nested(small: Fit, large: Fit) -> bool:
    if small.kind != large.kind or small.rank > large.rank:
        return False
    combination, rounding = _random_combination(small)
    triangle = _beside(small, large, combination[:, None])
    return _is_inside(large, triangle, -2, rounding) and _is_inside(large, triangle, -1, 0.0)


def wald_between(small: Fit, large: Fit) -> float:
    """For the hypothesis that the small model suffices, by the large one's covariance."""
    triangle = _beside(small, large, small.solution.padded_inverse)
    rank, kept = large.rank, large.design.first + large.solution.kept
    # Write the small model's columns, and last the gap in offsets, in the large one's columns.
    both = triangular(np.hstack([triangle[:, kept], triangle[:, -small.rank - 1 :]]))[:rank]
    coordinates = solve_triangular(both[:, :rank], both[:, rank:])
    span, shift = coordinates[:, :-1], coordinates[:, -1]
    # The restrictions are the directions at right angles to that span, whatever the units.
    factor = large.solution.factor[:-1, :-1]
    rows = np.linalg.qr(factor @ span, mode="complete").Q[:, small.rank :].T @ factor
    return wald(large.estimates, large.solution.padded(rows.T).T, rows @ shift)


def _random_combination(fit: Fit) -> tuple[Floats, float]:
    """Coefficients that mix every direction of the fit alike, and the rounding in the mixture."""
    # A glm's working weights can all but hide some rows, so the user's weights are taken.
    triangle, kept = fit.prior_triangle, fit.design.first + fit.solution.kept
    inverse = fit.solution.inverse
    if triangle is not fit.triangle:
        inverse = least_squares(triangle[:, [*kept, -1]], np.zeros(fit.rank)).inverse
    mixture = inverse @ np.random.default_rng(0).uniform(1, 2, fit.rank)
    rounding = column_noise(triangle, fit.design.precision)[kept] @ np.abs(mixture)
    return fit.solution.padded(mixture), float(rounding)


def _is_inside(large: Fit, triangle: Floats, column: int, rounding: float) -> bool:
    """Whether rounding accounts for all that the large model leaves of one of the last columns."""
    kept = large.design.first + large.solution.kept
    regression = least_squares(triangle[:, [*kept, column]], np.zeros(large.rank))
    noise = column_noise(triangle[:, :-1], large.design.precision)[kept]
    rounding += float(noise @ np.abs(regression.coefficients))
    spread = float(norms(triangle[1:, column], axis=0))
    return regression.residual_norm <= OUTSIDE_SHARE * spread + rounding


def _beside(small: Fit, large: Fit, combinations: Floats) -> Floats:
    """The triangle of the large model, combinations of the small one, and the gap in offsets."""

    def triangle(mine: ModelMatrix, theirs: ModelMatrix) -> Triangle | None:
        extras = [*mine.times(combinations).T, _offset_gap(mine, theirs)]
        return theirs.triangle(*extras, weights=theirs.frame.weights)

    whole = in_order_of(large.data, small.data).reduce_beside(large.data, triangle)
    assert whole is not None  # some row of a fit has weight
    return whole.factor


def _offset_gap(first: ModelMatrix, second: ModelMatrix) -> Floats:
    """Zero where the offsets differ by rounding alone, as log(a*b) and log(a) + log(b) do."""
    none = np.zeros(len(first.frame))
    a, b = (none if m.frame.offset is None else m.frame.offset for m in (first, second))
    gap = a - b
    return none if np.abs(gap).max(initial=0) <= STORAGE_NOISE * np.abs(a).max(initial=0) else gap
