"""Names for the kinds of NumPy array that pass between the layers, and a little arithmetic."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

EPSILON = float(np.finfo(float).eps)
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


def least(values: Array) -> Any:
    """`values.min()`, in a third of the time if they are few. NaN if any is."""
    values = values.ravel("K")
    return values[values.argmin()]


def greatest(values: Array) -> Any:
    values = values.ravel("K")
    return values[values.argmax()]


def power_of_two(size: Floats) -> Floats:
    """The next above `size`. Dividing by it rounds nothing."""
    return np.ldexp(1.0, np.frexp(size)[1])
