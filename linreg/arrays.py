"""Names for the kinds of NumPy array that pass between the layers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

EPSILON = float(np.finfo(float).eps)


def norms(matrix: Floats, axis: int) -> Floats:
    """Euclidean lengths along an axis, safe where the squares would overflow or vanish."""
    return np.hypot.reduce(matrix, axis=axis, initial=0.0)
