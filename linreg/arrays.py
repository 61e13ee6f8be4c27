"""Names for the kinds of NumPy array that pass between the layers, and a little arithmetic."""

from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.linalg import blas

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

EPSILON = float(np.finfo(float).eps)
CACHED_ROWS = 2**16
SMALLEST_SQUARE = 1e-250  # a sum of squares below this may have lost terms to underflow


def norms(matrix: Floats, axis: int) -> Floats:
    """Euclidean lengths along an axis, safe where the squares would overflow or vanish."""
    if matrix.size < 1000 or matrix.ndim != 2:
        return np.hypot.reduce(matrix, axis=axis, initial=0.0)
    lines = matrix if axis else matrix.T
    squares = np.einsum("ij,ij->i", lines, lines)
    lengths, unsafe = np.sqrt(squares), ~((squares > SMALLEST_SQUARE) & (squares < np.inf))
    lengths[unsafe] = np.hypot.reduce(lines[unsafe], axis=1, initial=0.0)  # twenty times as slow
    return lengths


def times(matrix: Floats, right: Floats) -> Floats:
    """By SciPy's BLAS, which the solver uses: NumPy's has other threads, and the two compete."""
    if not (matrix.size and right.size):
        return np.zeros((len(matrix), *right.shape[1:]))
    turned = not matrix.flags.f_contiguous
    matrix = matrix.T if turned else matrix
    if right.ndim == 1:
        return blas.dgemv(1.0, matrix, right, trans=turned)
    return blas.dgemm(1.0, matrix, right, trans_a=turned)


def power_of_two(size: Floats) -> Floats:
    """The next above `size`. Dividing by it rounds nothing."""
    return np.ldexp(1.0, np.frexp(size)[1])


def last_digit(values: Array) -> float:
    """The unit to which finite values were written, by decimals or by significant digits."""
    some = values[:: len(values) // 50 + 1].tolist()
    written = [Decimal(f"{value:.14g}").normalize() for value in some if value]
    if not written:
        return 1.0
    digits = max(len(number.as_tuple().digits) for number in written)
    return min(10.0 ** (max(number.adjusted() for number in written) + 1 - digits), 1.0)


def range_of(column: Array) -> Array:
    """The least and the greatest, in one pass over memory. NaN if any value is."""
    blocks = (column[first : first + CACHED_ROWS] for first in range(0, len(column), CACHED_ROWS))
    ends = np.array([(block.min(), block.max()) for block in blocks])
    return np.array([ends.min(), ends.max()])


def column_at(table: pd.DataFrame, place: int) -> Any:
    """A column's array, which must not be written to.

    This is the one private name of pandas in use. Making a Series of each column instead would
    more than double the time of a small fit, so that is only the fallback.
    """
    try:
        return table._get_column_array(place)
    except (AttributeError, TypeError):
        return table.iloc[:, place]


def crossed(codes: Iterable[Integers], n_rows: int) -> tuple[Integers, Integers]:
    """Each row's cell in the crossing of some factors, and one row of each cell.

    Only the cells that occur are numbered, in the order in which they first do. The code -1 of a
    missing value is a level like any other. With no factors, all the rows are in one cell.

    >>> crossed([np.array([0, 0, 1, 0]), np.array([5, 7, 5, 5])], 4)
    (array([0, 1, 2, 0]), array([3, 1, 2]))
    """
    cells, count = np.zeros(n_rows, np.int64), 1
    for factor in codes:
        width = int(factor.max(initial=0)) + 2
        if count * width >= 2**63:  # numbering the cells afresh keeps them from overflowing
            cells, count = pd.factorize(cells)[0], n_rows
        cells *= width
        cells += factor
        count *= width
    cells, distinct = pd.factorize(cells)
    members = np.empty(len(distinct), np.intp)
    members[cells] = np.arange(n_rows)
    return cells, members


def central_difference(function: Callable[[Any], Any], x: Any, step: Any) -> Any:
    """The slope of a smooth function at a number, or at each of an array of them."""
    above, below = x + step, x - step
    return (function(above) - function(below)) / (above - below)
