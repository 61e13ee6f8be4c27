"""Operands that a double would misrepresent: very long integers, and decimals beside float32."""

from typing import Any

import numpy as np

from linreg.errors import LinregError
from linreg.expressions.values import Value, coded, is_column, numbers
from linreg.sources.columns import LONG, Coded


def as_stored(constant: Any, column: Value) -> Any:
    """A decimal as a float32 column would hold it, so that a stored 0.3 is at most 0.3."""
    if isinstance(column, np.ndarray) and column.dtype.char in "ef":
        stored = np.asarray(constant, column.dtype)
        return np.where(np.isfinite(stored), stored, constant).astype(float)[()]
    return constant


def has_long_integers(value: Value) -> bool:
    if isinstance(value, np.ndarray) and value.dtype.kind in "iu" and value.itemsize == 8:
        return bool(len(value)) and max(int(value.max()), -int(value.min())) >= LONG
    return isinstance(value, Coded) and value.kind == "integer"


def exact_difference(left: Value, right: Value) -> Any:
    """Taken in Python's integers, and only then rounded. None if doubles do as well."""
    sides = left, right
    if not any(map(has_long_integers, sides)) or any(
        np.ndim(numbers(s)) > is_column(s) for s in sides
    ):
        return None
    return (_as_objects(left) - _as_objects(right)).astype(float)


def refuse_rounded_constant(column: Value, constant: Value) -> None:
    """A formula's numbers are doubles, which above 2^53 stand for several integers each."""
    is_rounded = isinstance(constant, float) and abs(constant) >= 2**53
    if is_rounded and has_long_integers(column) and (numbers(column) == constant).any():
        raise LinregError(
            f"a number near {constant:.0f} has more digits than a double holds. Put it in quotes "
            "to match it, or in a Python variable."
        )


def _as_objects(value: Value) -> Any:
    if not is_column(value):
        return _whole(value)
    column = coded(value)
    return column.spread(np.array(list(map(_whole, column.levels)), dtype=object), np.nan)


def _whole(number: Any) -> Any:
    return int(number) if float(number).is_integer() else number
