"""What an expression can evaluate to, and how one kind becomes another.

A value is a column, or a constant: a number, a boolean, text, a time, None, or a tuple of those.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from numbers import Number
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers, Mask
from linreg.errors import LinregError
from linreg.expressions.times import on_one_clock, reference_times
from linreg.labels import level_label
from linreg.sources.columns import LONG, Coded, Column, Matrix, Times, TimeScalar, logical
from linreg.sources.misread.quantities import as_numbers_problem

Value = Any
Function = Callable[..., Value]
LevelsMade = Literal["", "kept", "pooled", "columns"]
Marked = TypeVar("Marked", bound=Function)


class ArgumentError(LinregError):
    """A function cannot use the text or factor that it was given. Only its caller has the name."""

    complaint: str  # the message without its subject

    @classmethod
    def of(cls, complaint: str) -> "ArgumentError":
        error = cls(f"its argument {complaint}")
        error.complaint = complaint
        return error


def makes_levels(how: LevelsMade) -> Callable[[Marked], Marked]:
    """Mark a function that takes the values of its first argument as levels.

    They are "kept" by `factor`, "pooled" by `lump`, and made into "columns" by fixest's `i`.
    """

    def marked(function: Marked) -> Marked:
        vars(function)["levels_made"] = how
        return function

    return marked


def is_column(value: Value) -> bool:
    return isinstance(value, np.ndarray | Coded | Matrix | Times)


def row_count(values: Iterable[Value]) -> int | None:
    """None if they are all constants."""
    return next((len(value) for value in values if is_column(value)), None)


def is_categorical(value: Value) -> bool:
    """Text or a factor. Logicals, and a column with no values at all, also count as numbers."""
    return (
        isinstance(value, Coded) and value.kind not in ("logical", "integer") and bool(value.levels)
    )


def numbers(value: Value, what: str = "") -> Any:
    """A float64 scalar, vector or matrix. A refusal calls the value `what`, if that is given."""
    if isinstance(value, Matrix):
        return value.values
    if isinstance(value, Times):
        return value.counts
    if isinstance(value, TimeScalar):
        return value.times.counts[0]
    if is_categorical(value):
        problem = as_numbers_problem(list(map(str, value.levels)))
        remark = f", {problem}" if problem else f" such as {value.levels[0]!r}"
        kind = "text" if value.kind == "text" else "a factor with levels"
        complaint = f"must be numeric. It is {kind}{remark}."
        raise LinregError(f"{what} {complaint}") if what else ArgumentError.of(complaint)
    if isinstance(value, Coded):
        return value.spread(np.array(value.levels, dtype=float), np.nan)
    if isinstance(value, tuple) and any(isinstance(item, TimeScalar) for item in value):
        return np.array([numbers(item, what) for item in on_one_clock(value)])
    items = value if isinstance(value, tuple) else (value,)
    if not all(isinstance(item, Number | np.generic | np.ndarray) for item in items):
        raise LinregError(f"{what or 'its argument'} must be numeric; got {value!r}.")
    return np.asarray(value, dtype=float)[()]


def vector(value: Value) -> Floats:
    """One number for each row."""
    result = numbers(value)
    if result.ndim == 2 and result.shape[1] == 1:
        return result[:, 0]
    if result.ndim != 1 or not is_column(value):
        raise LinregError("its argument must be one column of numbers.")
    return result


def shaped_like(result: Any, arguments: Iterable[Value]) -> Value:
    """A NumPy result as a column or a constant, according to what it was computed from."""
    columns = [argument for argument in arguments if is_column(argument)]
    if not columns:
        return tuple(result.tolist()) if np.ndim(result) else np.asarray(result).item()
    if result.ndim == 2:
        widest = max((c for c in columns if isinstance(c, Matrix)), key=lambda m: len(m.suffixes))
        return Matrix(result.astype(float, copy=False), widest.suffixes)
    return logical(result) if result.dtype == bool else _as_narrow(result, columns)


def _as_narrow(result: Any, columns: Sequence[Value]) -> Any:
    """`abs(x)` or `-x` of float32 stays float32, so that its 0.3 still meets a threshold of 0.3."""
    if not any(isinstance(column, np.ndarray) and column.dtype.char == "f" for column in columns):
        return result
    for rows in (result[:20], result):
        with np.errstate(over="ignore"):
            narrow = rows.astype(np.float32)
        if not np.array_equal(narrow, rows, equal_nan=True):
            return result
    return narrow


def as_times_like(result: Value, arguments: Sequence[Value]) -> Value:
    """Numbers as the times that they count, if they were picked from among times."""
    if (like := reference_times(arguments)) is None or isinstance(result, Coded | Matrix):
        return result
    if isinstance(result, tuple):
        return tuple(as_times_like(item, arguments) for item in result)
    if like.are_periods and (np.mod(result, 1) > 0).any():
        return result  # no period lies between two others
    times = like.at(np.atleast_1d(result))
    return times if is_column(result) else TimeScalar(times)


def counted_like(parameter: Value, column: Value) -> Value:
    """Dates given as knots or breaks, as numbers in the unit of the column."""
    if isinstance(parameter, tuple):
        return tuple(counted_like(item, column) for item in parameter)
    if isinstance(parameter, TimeScalar):
        return float(numbers(on_one_clock((column, parameter))[1]))
    return parameter


def aligned(*arguments: Value, any_widths: bool = False) -> list[Any]:
    """The arguments as numbers that broadcast row by row. R's recycling is refused."""
    arrays = [numbers(argument) for argument in on_one_clock(arguments)]
    n_rows = row_count(arguments)
    for argument in arguments:
        if isinstance(argument, tuple) and n_rows is not None:
            raise LinregError(f"a vector of {len(argument)} values meets {n_rows} rows of data.")
    widths = {array.shape[-1] for array in arrays if array.ndim == (1 if n_rows is None else 2)}
    if len(widths - {1}) > 1 and not any_widths:
        what = "vectors of {} values" if n_rows is None else "matrices of {} columns"
        raise LinregError(what.format(" and ".join(map(str, sorted(widths)))) + " do not match.")
    if any(array.ndim == 2 for array in arrays):
        return [array[:, None] if array.ndim == 1 else array for array in arrays]
    return arrays


def constants(value: Value) -> tuple[Any, ...]:
    """A parameter such as `knots`, as a tuple."""
    if isinstance(value, Coded):
        return tuple(value.levels[code] for code in value.codes if code >= 0)
    if isinstance(value, Times):
        return tuple(TimeScalar(value[[row]]) for row in range(len(value)))
    if isinstance(value, np.ndarray) and value.dtype.kind in "iu":
        return tuple(v if abs(v) >= LONG else float(v) for v in value.ravel().tolist())
    if is_column(value):
        return tuple(numbers(value).ravel().tolist())
    return value if isinstance(value, tuple) else (value,)


def coded(value: Value) -> Coded:
    """Each distinct value as a level."""
    if isinstance(value, Coded):
        return replace(value, kind="factor") if value.kind == "integer" else value
    if not is_column(value):
        raise LinregError(f"its argument must be a column; got {value!r}.")
    if isinstance(value, Times):
        value = value.values
    codes, levels = pd.factorize(vector(value) if isinstance(value, Matrix) else value)
    if levels.dtype == np.float32:
        levels = levels.astype(str).astype(float)
    distinct = Coded(codes, tuple(levels.tolist()), "factor")
    if levels.dtype.kind != "f":
        return distinct
    return relabelled(distinct, list(map(_as_level, distinct.levels)))


def as_text(value: Value) -> Coded:
    column = coded(value)
    labels = list(map(level_label, column.levels))
    return replace(relabelled(column, labels), kind="text", declared=False)


def relabelled(column: Coded, labels: Sequence[Any]) -> Coded:
    """One new label for each level. Levels that get the same label become one."""
    levels = tuple(dict.fromkeys(labels))
    if len(levels) == len(labels):
        return replace(column, levels=levels)
    return replace(column, codes=column.spread(positions_in(levels, labels), -1), levels=levels)


def positions_in(levels: Sequence[Any], wanted: Sequence[Any]) -> Integers:
    """Where each wanted level stands, or -1. As in R, the number 4 matches the text "4"."""
    if isinstance(levels, tuple) and isinstance(wanted, tuple) and levels == wanted:
        return np.arange(len(levels))
    place = {level: i for i, level in enumerate(levels)}
    found = [place.get(level, -1) for level in wanted]
    if -1 in found:
        place = {_spelling(level): i for i, level in enumerate(levels)}
        found = [
            place.get(_spelling(w), -1) if i < 0 else i for i, w in zip(found, wanted, strict=True)
        ]
    return np.array(found, dtype=np.intp)


def codes_among(levels: Sequence[Any], value: Value) -> Integers:
    """Where each row's value stands among the levels, or -1."""
    column = coded(value)
    return column.spread(positions_in(levels, column.levels), -1)


def indicator_columns(levels: Sequence[Any], value: Value) -> Floats:
    """One for each level. A row of another level has zeros, and a missing one NaN."""
    column = coded(value)
    values = (np.arange(len(levels))[:, None] == codes_among(levels, column)).T.astype(float)
    values[column.codes < 0] = np.nan
    return values


def outside_levels(levels: Sequence[Any], value: Value) -> Mask:
    """The rows that have a value, and one that is not among the levels."""
    column = coded(value)
    return column.spread(positions_in(levels, column.levels) < 0, False)


def missing_in(column: Column) -> Mask:
    if isinstance(column, Coded):
        return column.codes < 0
    values = numbers(column)
    return np.isnan(values) if values.ndim == 1 else np.isnan(values).any(axis=1)


def same_values(left: Value, right: Value) -> Mask:
    """For each row: do two columns have the same label, or the same number up to rounding?"""
    if is_categorical(left) or is_categorical(right):
        one, other = coded(left), coded(right)
        places = positions_in(other.levels, one.levels)
        return one.spread(np.where(places < 0, -2, places), -1) == other.codes
    a, b = (numbers(side).reshape(len(side), -1) for side in on_one_clock((left, right)))
    if a.shape != b.shape:
        return np.zeros(len(a), dtype=bool)
    close = a == b
    if not close.all():
        close = np.isclose(a, b, rtol=1e-9, atol=0, equal_nan=True)
    return close.all(axis=1)


def _as_level(number: float) -> float:
    """R tells levels apart by 15 digits. An identifier of 16 must keep them all."""
    rounded = float(f"{number:.15g}")
    is_identifier = rounded != number and abs(number) >= LONG and number.is_integer()
    return int(number) if is_identifier else rounded


def _spelling(level: Any) -> str:
    return level_label(int(level) if isinstance(level, float) and level.is_integer() else level)
