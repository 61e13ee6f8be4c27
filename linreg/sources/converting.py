"""From the vectors of pandas, polars, Arrow and NumPy to our kinds of column, and back."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_scalar

from linreg.errors import LinregError
from linreg.labels import sorted_levels
from linreg.sources.columns import LONG, Coded, Column, Kind, Matrix, Times, logical

_CONVERT = "Convert it to real numbers, text, booleans, categories or datetimes."


def from_pandas(values: Any, name: str) -> Column:
    """From a Series, or from the array inside one."""
    dtype = values.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiu":
        return np.asarray(values)
    if isinstance(dtype, pd.CategoricalDtype):
        kind: Kind = "ordered" if dtype.ordered else "factor"
        codes = getattr(values, "array", values).codes
        return Coded(codes, tuple(dtype.categories.tolist()), kind, declared=True)
    if isinstance(dtype, pd.StringDtype):
        return _factorized(values)
    return _from_series(pd.Series(values, dtype=dtype, copy=False), name)


def from_foreign(values: Column | pd.Series, name: str) -> Column:
    """From what `foreign.py` gives: a finished column, or a Series that is still to be read."""
    return from_pandas(values, name) if isinstance(values, pd.Series) else values


def _from_series(series: pd.Series, name: str) -> Column:
    dtype = series.dtype
    if isinstance(dtype, pd.SparseDtype):
        return from_pandas(series.sparse.to_dense(), name)
    if str(dtype).startswith("dictionary"):
        return _from_dictionary(series.array.__arrow_array__())
    match infer_dtype(series, skipna=True):
        case "string":
            return _factorized(series)
        case "integer" if not series.hasnans and dtype.kind in "iu":
            return series.to_numpy(dtype.kind + "8")
        case "floating" | "integer" | "integer-na" | "mixed-integer-float" | "decimal" | "empty":
            return _from_numbers(series, name)
        case "boolean":
            return logical(series.to_numpy(bool, na_value=False), series.isna().to_numpy())
        case "datetime64" | "datetime" | "date":
            zoned = dtype.kind == "O" and any(getattr(v, "tzinfo", None) for v in series.dropna())
            return _times(lambda x: pd.DatetimeIndex(pd.to_datetime(x, utc=zoned)), series, name)
        case "timedelta64" | "timedelta":
            return _times(pd.TimedeltaIndex, series, name)
        case "period":
            return _times(pd.PeriodIndex, series, name)
        case "interval":
            return from_pandas(series.astype("category"), name)
        case _ if series.isna().all():
            return np.full(len(series), np.nan)
        case "mixed" | "mixed-integer" | "unknown-array" if all(map(is_scalar, series)):
            return _from_mixed(series, name)
    raise LinregError(f"{name} holds values such as {series.dropna().iloc[0]!r}. {_CONVERT}")


def from_vector(values: Any, name: str) -> Column:
    """A private copy of a list, an array, a Series, or a table of numbers."""
    if is_foreign(values):
        from linreg.sources.foreign import foreign_vector

        if not isinstance(read := foreign_vector(values, name), dict):
            return deepcopy(from_foreign(read, name))  # it may be a view of the user's array
        values = pd.DataFrame({key: as_pandas(from_foreign(v, key)) for key, v in read.items()})
    with _refusing_values(name):
        n_axes = np.ndim(values)
    if n_axes == 2:
        return _as_matrix(values, name)
    with _refusing_values(name):
        copied = pd.Series(values, copy=True)
    if copied.dtype == float and risks_rounding(values) and (copied.abs() >= LONG).any():
        copied = pd.Series(values.tolist() if np.ma.isMA(values) else values, dtype=object)
    return from_pandas(copied, name)


def is_foreign(values: Any) -> bool:
    """A polars or Arrow vector. NumPy would lose its nulls and the order of its categories."""
    return type(values).__module__.partition(".")[0] in ("polars", "pyarrow", "narwhals")


def risks_rounding(values: Any) -> bool:
    """Would pandas turn long integers in these into floats, if one were missing?"""
    if isinstance(values, list | tuple):
        return any(
            isinstance(value, int | np.integer) and abs(int(value)) >= LONG for value in values
        )
    return isinstance(values, np.ma.MaskedArray)


def as_pandas(column: Column) -> Any:
    """An array that pandas keeps as it is, and that `from_pandas` reads as this column."""
    if isinstance(column, Times):
        return column.values.array
    if not isinstance(column, Coded):
        return column
    if column.kind == "logical":
        return pd.arrays.BooleanArray(column.codes == 1, column.codes < 0)
    if column.kind in ("text", "integer"):
        return column.spread(np.array(column.levels, dtype=object), None)
    levels = pd.Categorical.from_codes(column.codes, column.levels, column.kind == "ordered")
    return levels if column.declared else levels.reorder_categories(sorted_levels(column.levels))


def _times(to_index: Callable[[pd.Series], pd.Index], series: pd.Series, name: str) -> Times:
    try:
        index = to_index(series)
    except ValueError as error:  # such as periods of two frequencies
        raise LinregError(f"{name} cannot be read as times: {error}. {_CONVERT}") from None
    return Times.of(index)


def _from_dictionary(chunks: Any) -> Coded:
    """Arrow may keep a null among the positions, or among the values that they point to."""
    encoded = [(chunk.dictionary.to_pylist(), chunk.indices) for chunk in chunks.chunks]
    levels = pd.Index([v for values, _ in encoded for v in values], dtype=object).dropna().unique()
    codes = [
        np.append(levels.get_indexer(values), -1)[at.cast("int64").fill_null(-1).to_numpy()]
        for values, at in encoded
    ]
    joined = np.concatenate([np.empty(0, int), *codes])
    if chunks.type.ordered:
        return Coded(joined, tuple(levels), "ordered", declared=True)
    # An encoder lists the values as they turn up, which is an order that nobody chose. Sorting or
    # slicing the rows hides that, but the encoders of Arrow and polars all write 32-bit positions.
    is_encoded = chunks.type.index_type.bit_width == 32 or np.array_equal(
        pd.unique(joined[joined >= 0]), range(len(levels))
    )
    return Coded(joined, tuple(levels), "factor", declared=not is_encoded)


@contextmanager
def _refusing_values(name: str) -> Iterator[None]:
    """Around calls of pandas and NumPy alone, so that no error of ours is blamed on the values."""
    try:
        yield
    except (TypeError, ValueError, OverflowError) as error:
        raise LinregError(f"{name} must be one column, or a matrix of numbers: {error}") from None


def _as_matrix(values: Any, name: str) -> Matrix:
    """A copy in doubles, with NaN for a masked or missing value."""
    is_frame = isinstance(values, pd.DataFrame)
    dtypes = set(values.dtypes.tolist()) if is_frame else [np.asarray(values).dtype]
    if any(dtype.kind in "cmM" for dtype in dtypes):
        raise LinregError(f"{name} must be a matrix of numbers: it holds times or complex numbers.")
    with _refusing_values(name):
        if is_frame:
            doubles = values.to_numpy(float, copy=True, na_value=np.nan)
        else:
            doubles = np.array(np.ma.filled(np.ma.asarray(values).astype(float), np.nan))
    suffixes = tuple(map(str, values.columns.tolist())) if is_frame else None
    return Matrix.numbered(doubles) if suffixes is None else Matrix(doubles, suffixes)


def _from_numbers(series: pd.Series, name: str) -> Column:
    """Whole numbers that a double would blur are kept as they are."""
    storage = np.float32 if series.dtype.kind == "f" and series.dtype.itemsize == 4 else float
    try:
        values = series.to_numpy(storage, na_value=np.nan)
    except OverflowError:
        raise LinregError(f"{name} holds a number too large for a double. Rescale it.") from None
    if series.dtype.kind != "f" and LONG <= np.fmax.reduce(np.abs(values), initial=0) < np.inf:
        exact = (v == int(v) and not isinstance(v, float) for v in series.dropna())
        if series.dtype.kind in "iu" or all(exact):
            codes, levels = pd.factorize(series)
            return Coded(codes, tuple(map(int, levels)), "integer")
    return values


def _from_mixed(series: pd.Series, name: str) -> Column:
    """Numbers of several types are numbers, even if some are text, as spreadsheets leave them."""
    if any(isinstance(value, Number) for value in series):
        with _refusing_values(name), suppress(TypeError, ValueError):
            return series.to_numpy(float, na_value=np.nan)
    return _factorized(series.map(str, na_action="ignore"))


def _factorized(text: Any) -> Coded:
    codes, levels = text.factorize()
    return Coded(codes, tuple(levels.tolist()), "text")
