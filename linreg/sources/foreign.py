"""The tables and vectors of polars, Arrow and the like, read through narwhals.

A column comes out as one of our own kinds where that is direct, and otherwise as a pandas Series,
which `converting.from_foreign` then reads like any other.
"""

import sys
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from narwhals.exceptions import DuplicateError

from linreg.errors import LinregError
from linreg.sources.columns import LONG, Coded, Column, Kind


def foreign_table(table: Any) -> Any:
    """A copy that shares its columns; None if this is no table."""
    if (polars := sys.modules.get("polars")) and isinstance(table, polars.DataFrame):
        return table.clone()  # through narwhals, a small fit would take half as long again
    try:
        wrapped = nw.from_native(table, eager_only=True, pass_through=True)
    except DuplicateError as error:
        raise LinregError(f"A column name is duplicated: rename or drop it. {error}") from None
    return wrapped.clone() if isinstance(wrapped, nw.DataFrame) else None


def foreign_column(table: Any, name: str) -> Column | pd.Series:
    """Of a `foreign_table`. It may be a view of an array that the user edits."""
    series = table.get_column(name)
    if not isinstance(series, nw.Series):
        kind = type(series.dtype).__name__
        if kind == "Float64" or (kind == "Int64" and not series.null_count()):
            return series.to_numpy()
        series = nw.from_native(series, series_only=True)
    if series.dtype == nw.Categorical:
        described = _pandas_metadata(table).get("columns", ())
        if any(c["name"] == name and c["pandas_type"] == "categorical" for c in described):
            return series.to_native().to_pandas()  # with the order that was chosen in pandas
    return _unwrapped(series, name)


def stored_index(table: Any) -> list[str]:
    """The columns of a `foreign_table` that were the index of the frame it was written from."""
    listed = _pandas_metadata(table).get("index_columns", ())
    return [name for name in listed if name in table.columns]


def _pandas_metadata(table: Any) -> dict[str, Any]:
    if isinstance(table, nw.DataFrame) and table.implementation.is_pyarrow():
        return table.to_native().schema.pandas_metadata or {}
    return {}


def native_columns(table: Any) -> dict[str, Any]:
    """Of a `foreign_table`, as their own library holds them."""
    return {name: nw.to_native(table[name], pass_through=True) for name in table.columns}


def foreign_vector(values: Any, name: str) -> Column | pd.Series | dict[str, Column | pd.Series]:
    """A vector's values, or those of each column of a table."""
    if hasattr(values, "buffers"):  # narwhals takes only chunked arrays
        values = sys.modules["pyarrow"].chunked_array([values])
    series = nw.from_native(values, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        return _unwrapped(series, name)
    table = nw.from_native(values, eager_only=True, pass_through=True)
    if not isinstance(table, nw.DataFrame):
        raise LinregError(f"{name} must be a column of values; got a {type(values).__name__}.")
    return {key: _unwrapped(table[key], key) for key in table.columns}


def _unwrapped(series: nw.Series[Any], name: str) -> Column | pd.Series:
    dtype, is_arrow = series.dtype, series.implementation.is_pyarrow()
    if dtype.is_float():
        return series.to_numpy()
    if dtype in (nw.Struct, nw.Array):
        raise LinregError(f"{name} is a struct or an array. Give each of its fields a column.")
    if series.null_count() == len(series) and dtype in (nw.Unknown, nw.Object):
        return np.full(len(series), np.nan)
    if dtype in (nw.Int128, nw.UInt128) or (dtype.is_integer() and series.null_count()):
        # Arrow refuses a cast that rounds, and NumPy has no integers as long as polars'.
        rounded = (series if is_arrow else series.cast(nw.Float64)).to_numpy()
        if not (np.abs(rounded) >= LONG).any():
            return rounded
        return pd.Series(series.to_list(), dtype=object)
    if dtype not in (nw.String, nw.Categorical, nw.Enum):
        converted = pd.Series(series.to_numpy(), copy=False)
        if zone := getattr(dtype, "time_zone", None):
            converted = converted.dt.tz_localize("UTC").dt.tz_convert(zone)
        return converted
    if is_arrow:
        array = series.to_native()
        return array.to_pandas(types_mapper=None if dtype == nw.String else pd.ArrowDtype)
    text = series.cast(nw.String)
    levels = getattr(dtype, "categories", None) or text.drop_nulls().unique().to_list()
    if not levels:
        return Coded(np.full(len(series), -1), (), "text")
    positions = text.replace_strict(list(levels), list(range(len(levels))), return_dtype=nw.Int32)
    kind: Kind = "text" if dtype == nw.String else "factor"
    codes, is_enum = positions.fill_null(-1).to_numpy(), dtype == nw.Enum
    return Coded(codes, tuple(levels), kind, declared=is_enum, is_enum=is_enum)
