"""Each row's leverage h, and 1 - h, by which every leave-one-out result is divided.

Near 1, the subtraction cannot tell a wild value from a row that alone decides a coefficient. But
h (1 - h) is also the sum of squares of the row's other entries in the hat matrix, and that sum
keeps its digits.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from linreg.arrays import EPSILON, Floats, Integers, norms
from linreg.design.matrix import ModelMatrix

NEARLY_FULL = 1e-8  # of 1 - h
ROUNDING = 1000 * EPSILON  # of an entry of the hat matrix, if the columns are not collinear


class Leverage(NamedTuple):
    hat: Floats
    room: Floats  # 1 - hat; exactly 0 in a row that alone decides a coefficient


def leverage(matrix: ModelMatrix, inverse: Floats, weights: Floats | None) -> Leverage:
    """`inverse` is that of the triangle, with a row of zeros for each aliased column."""
    hat = matrix.squared_lengths(inverse)
    if weights is not None:
        hat *= weights
    room = 1 - hat
    if len(close := np.flatnonzero(room < NEARLY_FULL)):
        noise = ROUNDING * _collinearity(inverse)
        summed = _pull_on_others(matrix, inverse, weights, close, noise**2)
        # A chunk has only some of the other rows, so the subtraction stands where it is clear.
        room[close] = np.where(room[close] - summed > noise, room[close], summed)
        hat[close] = 1 - room[close]
    return Leverage(hat, room)


def _pull_on_others(
    matrix: ModelMatrix, inverse: Floats, weights: Floats | None, rows: Integers, floor: float
) -> Floats:
    """For each of `rows`, the squares of its entries in the other rows, summed; 0 below `floor`."""
    others = np.ones(len(matrix.frame)) if weights is None else weights.copy()
    own = ModelMatrix(matrix.design, matrix.frame[rows]).times(inverse)
    moves = inverse @ own.T * np.sqrt(others[rows])
    others[rows] = 0.0

    def sums(directions: Floats) -> Floats:
        total = np.zeros(directions.shape[1])
        for part, block in matrix.products(directions):
            total += others[part] @ np.square(block)
        return np.where(total > floor, total, 0.0)

    # One blend of them all clears many levels of one row each at once.
    blend = moves @ np.sqrt(np.linspace(1, 2, len(rows)))[:, None]
    return sums(moves) if sums(blend).any() else np.zeros(len(rows))


def _collinearity(inverse: Floats) -> float:
    """The most by which a column's length exceeds what the other columns leave of it."""
    square = inverse[inverse.any(axis=1)]
    return float((norms(lapack.dtrtri(square)[0], axis=0) * norms(square, axis=1)).max())
