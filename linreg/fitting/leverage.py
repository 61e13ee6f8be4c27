"""Each row's leverage h, and 1 - h, by which every leave-one-out result is divided.

Near 1, the subtraction cannot tell a wild value from a row that alone decides a coefficient. But
h (1 - h) is also the sum of squares of the row's other entries in the hat matrix, and that sum
keeps its digits.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from linreg.arrays import EPSILON, Floats, Mask, norms
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.solve.triangle import Triangle

Weights = Callable[[ModelMatrix], Floats | None]

NEARLY_ONE = 1 - 1e-8
ROUNDING = 1000 * EPSILON  # of an entry of the hat matrix, if the columns are not collinear
MAX_VARIANCE = 1e3  # of a row's log-odds or log-rate, under weights whose mean is 1


class Leverage(NamedTuple):
    hat: Floats
    one_minus_hat: Floats  # 1 - hat; exactly 0 in a row that alone decides a coefficient


def leverage(
    inverse: Floats, others: Triangle | None, matrix: ModelMatrix, weights: Floats | None
) -> Leverage:
    """`inverse` is that of the triangle, with a row of zeros for each aliased column.

    A chunk has only some of the other rows, so it needs `others` from `other_rows`.
    """
    hat = _hat(matrix, inverse, weights)
    if not (close := hat > NEARLY_ONE).any():
        return Leverage(hat, 1 - hat)
    one_minus_hat, others = 1 - hat, others or _triangle_of(matrix, weights, ~close)
    own = ModelMatrix(matrix.design, matrix.frame[close]).times(inverse)
    columns = inverse.T[:0] if others is None else others.rows[:, matrix.design.first : -1]
    squares = np.square(columns @ (inverse @ own.T)).sum(axis=0)
    squares *= 1.0 if weights is None else weights[close]
    one_minus_hat[close] = np.where(
        squares > (ROUNDING * _collinearity(inverse)) ** 2, squares, 0.0
    )
    hat[close] = 1 - one_minus_hat[close]
    return Leverage(hat, one_minus_hat)


def other_rows(data: ModelData, inverse: Floats, weights: Weights) -> Triangle | None:
    """The triangle of the rows whose leverage is not near 1, if data in chunks have any that is."""

    def close(matrix: ModelMatrix) -> Mask:
        return _hat(matrix, inverse, weights(matrix)) > NEARLY_ONE

    if data.held is not None or not data.reduce(lambda matrix: close(matrix).sum()):
        return None
    return data.reduce(lambda matrix: _triangle_of(matrix, weights(matrix), ~close(matrix)))


def has_extreme_row(data: ModelData, root: Floats) -> bool:
    """Whether a row's linear predictor is all but unknown. `root` is the covariance's.

    Such a row can pin a coefficient with a curvature that a small move takes away. The covariance
    then hides what a nearby model would gain by that move.
    """
    if not root.size:
        return False
    roots = root.reshape(-1, len(data.design.assign), root.shape[1])  # one for each predictor

    def largest(matrix: ModelMatrix) -> list[float]:
        return [matrix.counted().squared_lengths(own).max(initial=0) for own in roots]

    return max(data.reduce(largest)) * data.tally.total_weight / data.tally.weighted > MAX_VARIANCE


def _hat(matrix: ModelMatrix, inverse: Floats, weights: Floats | None) -> Floats:
    lengths = matrix.squared_lengths(inverse)
    return lengths if weights is None else lengths * weights


def _triangle_of(matrix: ModelMatrix, weights: Floats | None, rows: Mask) -> Triangle | None:
    some = ModelMatrix(matrix.design, matrix.frame[rows])
    return some.triangle(some.frame.y, weights=None if weights is None else weights[rows])


def _collinearity(inverse: Floats) -> float:
    """The most by which a column's length exceeds what the other columns leave of it."""
    square = inverse[inverse.any(axis=1)]
    return float((norms(lapack.dtrtri(square)[0], axis=0) * norms(square, axis=1)).max())
