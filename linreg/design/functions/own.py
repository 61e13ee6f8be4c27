"""Call a function of the user's own from a formula. It gets pandas Series."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from linreg.design.values import Value, constants, is_categorical, is_column, numbers, row_count
from linreg.errors import LinregError
from linreg.sources.columns import Coded, Matrix, from_vector

PROBED_ROWS = 7


def call_own(
    function: Callable[..., Any], positional: list[Value], named: dict[str, Value]
) -> Value:
    try:
        result = function(
            *map(_for_user, positional), **{k: _for_user(v) for k, v in named.items()}
        )
    except Exception as error:
        raise LinregError(f"your function raised {error!r}.") from error
    if isinstance(result, Real | np.bool_):
        return float(result)
    if not hasattr(result, "__len__") or isinstance(result, str):
        raise LinregError(f"your function must return a number or a column; got {result!r}.")
    if isinstance(result, pd.Series) and _is_reordering(result.index):
        result = result.sort_index()
    column = from_vector(result, "its result")
    n_rows = row_count((*positional, *named.values()))
    return column if len(column) == n_rows else constants(column)


def works_row_by_row(
    function: Callable[..., Any], positional: list[Value], named: dict[str, Value], result: Value
) -> bool:
    """Does it give a few rows the same values when it sees them without the others?"""
    n_rows = row_count((*positional, *named.values()))
    if not n_rows or not is_column(result):
        return not n_rows
    spread = np.unique(np.linspace(0, n_rows - 1, PROBED_ROWS).astype(int))
    for rows in (spread[:0:-1], spread[:1], spread[1::2]):
        some = [value[rows] if is_column(value) else value for value in positional]
        others = {k: value[rows] if is_column(value) else value for k, value in named.items()}
        try:
            if len(rows) and not _same(call_own(function, some, others), result[rows]):
                return False
        except LinregError:
            return False
    return True


def _is_reordering(index: pd.Index) -> bool:
    return index.sort_values().equals(pd.RangeIndex(len(index)))


def _same(left: Value, right: Value) -> bool:
    if is_categorical(left) or is_categorical(right):
        return constants(left) == constants(right)
    a, b = numbers(left), numbers(right)
    return a.shape == b.shape and np.allclose(a, b, rtol=1e-9, atol=0, equal_nan=True)


def _for_user(value: Value) -> Any:
    """Always a copy, which the function is free to change."""
    if isinstance(value, Matrix):
        return value.values.copy()
    if isinstance(value, Coded):
        if value.kind == "text":
            return pd.Series(value.spread(np.array(value.levels, dtype=object), None))
        if value.kind == "logical":
            return pd.Series(numbers(value)).astype("boolean" if (value.codes < 0).any() else bool)
        return pd.Series(
            pd.Categorical.from_codes(value.codes, value.levels, value.kind == "ordered"), copy=True
        )
    if is_column(value):
        return pd.Series(numbers(value) if isinstance(value, np.ndarray) else value, copy=True)
    if isinstance(value, tuple):
        return np.array(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value
