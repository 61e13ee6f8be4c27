"""R's operators inside a call such as `I()`. A missing value stays missing.

Arithmetic is in doubles, except where they would misrepresent an operand: very long integers are
subtracted and compared exactly, and a decimal that meets a float32 column is rounded like it.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from linreg.errors import LinregError, listed
from linreg.expressions.conform import refuse_unseen
from linreg.expressions.functions.dates import comparable, scaled, shifted
from linreg.expressions.times import refuse_dates_as_text, times_of
from linreg.expressions.values import (
    Value,
    aligned,
    coded,
    constants,
    is_categorical,
    is_column,
    numbers,
    positions_in,
    shaped_like,
)
from linreg.labels import english_order, level_label
from linreg.sources.columns import LONG, Coded, Matrix, Times, logical

MAX_SEQUENCE = 1_000_000

_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
    "%%": np.mod,
    "%/%": np.floor_divide,
}
_COMPARISONS: dict[str, Callable[..., Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def unary(symbol: str, operand: Value) -> Value:
    if symbol == "!":
        return binary("==", operand, 0.0)
    return binary("*", operand, -1.0 if symbol == "-" else 1.0)


def binary(symbol: str, left: Value, right: Value) -> Value:
    if symbol in ("+", "-") and _has_times(left, right):
        return shifted(symbol, left, right)
    if symbol == "-" and (gap := _exact_difference(left, right)) is not None:
        return gap
    if symbol in _ARITHMETIC:
        result = shaped_like(_ARITHMETIC[symbol](*aligned(left, right)), (left, right))
        is_multiple = symbol == "*" or (symbol == "/" and is_number(right))
        return scaled(result, left, right) if is_multiple else result
    if symbol in _COMPARISONS:
        return _compare(symbol, left, right)
    if symbol == "%in%":
        return _is_in(left, constants(right))
    if symbol == ":":
        return sequence(left, right)
    a, b = aligned(left, right)
    settled = (a == 0) | (b == 0) if symbol == "&" else (abs(a) > 0) | (abs(b) > 0)
    unknown = ~settled & (np.isnan(a) | np.isnan(b))  # FALSE & NA is FALSE; TRUE | NA is TRUE
    return _truth(settled == (symbol == "|"), unknown, (left, right))


def is_number(value: Value) -> bool:
    return isinstance(value, int | float)


def sequence(
    start: Value, to: Value, by: float | None = None, length_out: float | None = None
) -> Value:
    """R's `seq`."""
    if not (is_number(start) and is_number(to)):
        raise LinregError("a sequence runs between two numbers. For a product of columns, use *.")
    step = by if by is not None else 1.0 if to >= start else -1.0
    length = length_out if length_out is not None else np.divide(to - start, step) + 1 + 1e-10
    if not 1 <= length <= MAX_SEQUENCE:
        raise LinregError(f"a sequence must have 1 to {MAX_SEQUENCE:,} values.")
    if length_out is not None:
        return tuple(np.linspace(start, to, int(length)).tolist())
    return tuple((start + step * np.arange(int(length))).tolist())


def _truth(truth: Any, unknown: Any, operands: tuple[Value, Value]) -> Value:
    """A logical column or constant, which is NA where it is `unknown`."""
    if np.ndim(truth) == 2 and truth.shape[1] == 1:
        truth, unknown = truth[:, 0], unknown[:, 0]
    if np.ndim(truth) == 1 and any(map(is_column, operands)):
        return logical(truth, unknown)
    return shaped_like(np.where(unknown, np.nan, truth) if np.any(unknown) else truth, operands)


def _compare(symbol: str, left: Value, right: Value) -> Value:
    if _has_times(left, right):
        a, b = comparable(left, right)
    elif any(is_categorical(side) or isinstance(side, str) for side in (left, right)):
        a, b = _ranks(left, right, ordering=symbol not in ("==", "!="))
    else:
        a, b = _comparable_numbers(left, right)
    return _truth(_COMPARISONS[symbol](a, b), np.isnan(a) | np.isnan(b), (left, right))


def _has_times(*sides: Value) -> bool:
    return any(times_of(side) is not None for side in sides)


def _comparable_numbers(left: Value, right: Value) -> list[Any]:
    a, b = aligned(left, right)
    _refuse_rounded_constant(left, right)
    _refuse_rounded_constant(right, left)
    if (gap := _exact_difference(left, right)) is not None:
        return [gap, 0.0]
    return [
        a if is_column(left) else as_stored(a, right),
        b if is_column(right) else as_stored(b, left),
    ]


def _ranks(left: Value, right: Value, ordering: bool) -> list[Any]:
    """Numbers that compare as the two sides' labels do."""
    if any(isinstance(side, tuple) for side in (left, right)):
        raise LinregError("to compare with several values, use %in%.")
    sides = [coded(side) if is_column(side) else side for side in (left, right)]
    levels = [side.levels if isinstance(side, Coded) else (side,) for side in sides]
    if not any(isinstance(side, Coded) and side.kind == "ordered" for side in sides):
        refuse_dates_as_text(levels, ordering)
    scale = _order(sides, levels) if ordering else levels[0]
    ranks = [positions_in(scale, own).astype(float) for own in levels]
    return [
        side.spread(rank, np.nan) if isinstance(side, Coded) else rank[0]
        for side, rank in zip(sides, ranks, strict=True)
    ]


def _order(sides: list[Value], levels: list[tuple[Any, ...]]) -> tuple[Any, ...]:
    """The labels of both sides from least to greatest: an ordered factor's, or the alphabet's."""
    everything = (*levels[0], *levels[1])
    for side in sides:
        if isinstance(side, Coded) and side.kind == "ordered":
            refuse_unseen(side)
            if (positions_in(side.levels, everything) < 0).any():
                raise LinregError(f"both sides must be among the levels {listed(side.levels)}.")
            return side.levels
    if any(is_categorical(side) and side.kind == "factor" for side in sides):
        raise LinregError("a factor with no order can be compared only by ==, != or %in%.")
    for side, other in (sides, sides[::-1]):
        if is_number(other):
            numbers(side, "what is compared with a number")
    return tuple(sorted(set(map(level_label, everything)), key=english_order))


def _is_in(left: Value, members: tuple[Any, ...]) -> Value:
    """Never missing, as in R."""
    if not is_column(left):
        return shaped_like(np.squeeze(positions_in(members, constants(left)) >= 0), ())
    if isinstance(left, Times) or (is_categorical(left) and _has_times(*members)):
        found = np.zeros(len(left), dtype=bool)
        for member in members:
            found |= np.equal(*comparable(left, member))
        return logical(found)
    if has_long_integers(left):
        for member in members:
            _refuse_rounded_constant(left, member)
    elif isinstance(left, np.ndarray) and all(map(is_number, members)):
        return logical(np.isin(left, as_stored(members, left)))
    column = coded(left)
    return logical(column.spread(positions_in(members, column.levels) >= 0, False))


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


def _exact_difference(left: Value, right: Value) -> Any:
    """Taken in Python's integers, and only then rounded. None if doubles do as well."""
    sides = left, right
    if not any(map(has_long_integers, sides)) or any(isinstance(s, Matrix | tuple) for s in sides):
        return None
    for side in sides:
        numbers(side)  # which refuses text
    return (_as_objects(left) - _as_objects(right)).astype(float)


def _refuse_rounded_constant(column: Value, constant: Value) -> None:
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
