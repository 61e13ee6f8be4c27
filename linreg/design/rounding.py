"""How coarsely a variable was stored. In float32, `total = a + b` holds to only seven digits.

The rank rule needs this to tell an exact dependency among columns from a real, small difference.
A rounding is a relative error, and zero stands for that of any double.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.linalg import blas

from linreg.arrays import Array, last_digit
from linreg.expressions.values import numbers
from linreg.formula.syntax import Call, Name, Node
from linreg.solve.least_squares import ARITHMETIC_NOISE, STORAGE_NOISE
from linreg.sources.columns import Coded, Column, Matrix

# Half precision has no digits to spare for a margin.
NOISE_BY_TYPE = {"e": 2.0**-11, "f": 2.0**-22}
SAMPLE_ROWS = 1000
MAX_WRITTEN_ROUNDING = 2e-6  # over a column's spread; R sees no dependency through more


def stored_rounding(column: Array) -> float:
    noise = NOISE_BY_TYPE.get(column.dtype.char, 0.0)
    return 0.0 if not noise or (_is_exact(_sample(column)) and _is_exact(column)) else noise


def are_stored_columns(node: Node, value: Any) -> bool:
    """A matrix of the user's, or cbind(a, b): each of its columns has a rounding of its own."""
    parts = node.children if isinstance(node, Call) and node.function == "cbind" else [node]
    return len(getattr(value, "suffixes", ())) > 1 and all(isinstance(p, Name) for p in parts)


def matrix_rounding(matrix: Matrix) -> float:
    """A matrix is held in doubles, so only its values show that it was float32.

    One rounding stands for all of its columns, so the finest counts.
    """
    sample = _sample(matrix.values)
    sample = sample[np.isfinite(sample)]
    with np.errstate(over="ignore"):
        narrow = sample.astype(np.float32)
    if (narrow != sample).any():
        return 0.0
    # Halves and quarters are exact in any precision, so only values that use the last bits tell.
    return stored_rounding(narrow[narrow.view(np.uint32) & 7 > 0])


def inherited_rounding(result: Column, sources: Iterable[Column]) -> float:
    """A transform roughly keeps the ratio of the rounding to the spread.

    So centring a column with a large mean makes its rounding large beside what is left. Of
    several sources the finest counts, since one that is almost constant may add no spread at all.
    """
    if isinstance(result, Coded):
        return 0.0
    ratio = min(map(_rounding_over_spread, sources), default=0.0)
    if ratio <= ARITHMETIC_NOISE:
        return 0.0
    return ratio * _greatest_relative_spread(result)


def written_rounding(result: Array, sources: Iterable[Column]) -> float:
    """The rounding that comes from the number of decimals with which `sources` were written."""
    ratio = min(map(_last_digit_over_spread, sources), default=0.0)
    return ratio * _greatest_relative_spread(result)


def _last_digit_over_spread(source: Column) -> float:
    """Whole numbers are exact, and so are short decimals, such as the year 2011.25."""
    if not isinstance(source, np.ndarray):
        return 0.0
    sample = numbers(_sample(source))
    sample = sample[np.isfinite(sample)]
    if _is_exact(sample) or not (spread := _relative_spread(sample)):
        return 0.0
    ratio = last_digit(sample) / 2 / (spread * blas.dnrm2(sample) / len(sample) ** 0.5)
    return ratio if ratio < MAX_WRITTEN_ROUNDING else 0.0


def _rounding_over_spread(source: Column) -> float:
    if isinstance(source, Coded | Matrix):
        return 0.0
    sample = numbers(_sample(source))
    stored = stored_rounding(source) if isinstance(source, np.ndarray) else 0.0
    if not stored and _is_exact(sample):
        return 0.0
    return (stored or STORAGE_NOISE) / (_relative_spread(sample) or 1.0)


def _greatest_relative_spread(column: Column) -> float:
    return max(map(_relative_spread, np.atleast_2d(numbers(_sample(column)).T)))


def _sample(column: Any) -> Any:
    return column[:: len(column) // SAMPLE_ROWS + 1]


def _is_exact(values: Array) -> bool:
    """Whole numbers are stored exactly, as far as the type can count."""
    too_large = np.abs(values) > 2.0 ** (np.finfo(values.dtype).nmant + 1)
    return not (too_large | (np.floor(values) < values)).any()


@np.errstate(all="ignore")
def _relative_spread(values: Array) -> float:
    values = values[np.isfinite(values)]
    return blas.dnrm2(values - values.mean()) / blas.dnrm2(values) if values.any() else 0.0
