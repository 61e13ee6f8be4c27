"""The few kinds of column that a model sees, whatever the library and dtype they came in."""

from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from numbers import Number
from typing import Any, Literal, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_scalar

from linreg.arrays import Array, Floats, Integers
from linreg.errors import LinregError

Kind = Literal["logical", "text", "factor", "ordered"]


@dataclass(frozen=True, eq=False)
class Coded:
    """Categories, as positions in `levels`; -1 is missing."""

    codes: Integers
    levels: tuple[Any, ...]
    kind: Kind
    declared: bool = False  # the levels are in the user's order; otherwise they await sorting
    contrast: Any = None

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Coded":
        return replace(self, codes=self.codes[rows])

    def spread(self, by_level: Any, missing: Any) -> Array:
        """For each row, what `by_level` has for its level."""
        return np.append(by_level, missing)[self.codes]


@dataclass(frozen=True, eq=False)
class Matrix:
    """Several numeric columns that count as one variable, such as a spline basis."""

    values: Floats
    suffixes: tuple[str, ...]

    @classmethod
    def numbered(cls, values: Floats) -> "Matrix":
        return cls(values, tuple(str(j + 1) for j in range(values.shape[1])))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> "Matrix":
        return Matrix(self.values[rows], self.suffixes)


Column: TypeAlias = Array | Coded | Matrix | pd.DatetimeIndex


def logical(truth: Any, missing: Any = False) -> Coded:
    codes = np.asarray(truth, dtype=np.int8)
    if np.any(missing):
        codes = np.where(missing, np.int8(-1), codes)
    return Coded(codes, (False, True), "logical", declared=True)


def from_pandas(values: Any, name: str) -> Column:
    """From a Series, or from the array inside one."""
    dtype = values.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiu":
        return np.asarray(values)
    if isinstance(dtype, pd.CategoricalDtype):
        kind: Kind = "ordered" if dtype.ordered else "factor"
        codes = getattr(values, "array", values).codes
        return Coded(codes, tuple(dtype.categories.tolist()), kind, declared=True)
    series = pd.Series(values, dtype=dtype, copy=False)
    if isinstance(dtype, pd.SparseDtype):
        return from_pandas(series.sparse.to_dense(), name)
    if str(dtype).startswith("dictionary"):
        return from_pandas(series.array.__arrow_array__().to_pandas(), name)
    match infer_dtype(series, skipna=True):
        case "string":
            return _factorized(series)
        case "integer" if not series.hasnans and dtype.kind in "iu":
            return series.to_numpy(dtype.kind + "8")
        case "floating" | "integer" | "mixed-integer-float" | "decimal" | "empty":
            storage = np.float32 if dtype.kind == "f" and dtype.itemsize == 4 else float
            return _as_numbers(series, storage, name)
        case "boolean":
            return logical(series.to_numpy(bool, na_value=False), series.isna().to_numpy())
        case "datetime64" | "datetime" | "date":
            return pd.DatetimeIndex(pd.to_datetime(series, utc=dtype.kind == "O"))
        case "timedelta64" | "timedelta":
            return pd.TimedeltaIndex(series).total_seconds().to_numpy()
        case "period" | "interval":
            return from_pandas(series.astype("category"), name)
        case _ if series.isna().all():
            return np.full(len(series), np.nan)
        case "mixed" | "mixed-integer" | "unknown-array" if all(map(is_scalar, series)):
            return _from_mixed(series, name)
    raise LinregError(
        f"{name} holds values such as {series.dropna().iloc[0]!r}. "
        "Convert it to real numbers, text, booleans, categories or datetimes."
    )


def from_narwhals(series: nw.Series[Any], name: str) -> Column:
    dtype = series.dtype
    if dtype.is_float():
        return series.to_numpy()
    if dtype == nw.Struct:
        raise LinregError(f"{name} is a struct. Give each of its fields a column.")
    if dtype in (nw.Int128, nw.UInt128):  # NumPy has none so wide
        return series.cast(nw.Float64).to_numpy()
    if dtype not in (nw.String, nw.Categorical, nw.Enum):
        converted = pd.Series(series.to_numpy(), copy=False)
        if zone := getattr(dtype, "time_zone", None):
            converted = converted.dt.tz_localize("UTC").dt.tz_convert(zone)
        return from_pandas(converted, name)
    if series.implementation.is_pyarrow():
        return from_pandas(series.to_native().to_pandas(), name)
    text = series.cast(nw.String)
    levels = getattr(dtype, "categories", None) or text.drop_nulls().unique().to_list()
    if not levels:
        return Coded(np.full(len(series), -1), (), "text")
    positions = text.replace_strict(list(levels), list(range(len(levels))), return_dtype=nw.Int32)
    kind: Kind = "text" if dtype == nw.String else "factor"
    return Coded(positions.fill_null(-1).to_numpy(), tuple(levels), kind, dtype == nw.Enum)


def from_vector(values: Any, name: str) -> Column:
    """A private copy of a list, an array, a Series, or a table of numbers."""
    series = nw.from_native(values, series_only=True, pass_through=True)
    if isinstance(series, nw.Series) and not isinstance(values, pd.Series):
        return deepcopy(from_narwhals(series, name))  # it may be a view of the user's array
    try:
        if isinstance(values, pd.DataFrame):
            return Matrix(values.to_numpy(float, copy=True), tuple(map(str, values.columns)))
        if np.ndim(values) == 2:
            return Matrix.numbered(np.array(values, dtype=float))
        copied = pd.Series(values, copy=True)
    except (TypeError, ValueError) as error:
        raise LinregError(f"{name} must be one column, or a matrix of numbers: {error}") from None
    return from_pandas(copied, name)


def _as_numbers(series: pd.Series, storage: type, name: str) -> Floats:
    try:
        return series.to_numpy(storage, na_value=np.nan)
    except OverflowError:
        raise LinregError(f"{name} holds a number too large for a double. Rescale it.") from None


def _from_mixed(series: pd.Series, name: str) -> Column:
    """Numbers of several types are numbers, even if some are text, as spreadsheets leave them."""
    if any(isinstance(value, Number) for value in series):
        with suppress(TypeError, ValueError):
            return _as_numbers(series, float, name)
    return _factorized(series.map(str, na_action="ignore"))


def _factorized(series: pd.Series) -> Coded:
    codes, levels = pd.factorize(series)
    return Coded(codes, tuple(levels.tolist()), "text")
