"""Notice a column that holds one sort of value in some chunks, and another sort in others.

A reader that guesses each chunk's dtypes gives the code 007 as the number 7 in one chunk and as
text in the next. No later step could tell that they are one level, or one cluster.
"""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from linreg.errors import LinregError
from linreg.sources.columns import Coded, Column, Matrix
from linreg.sources.source import Chunk
from linreg.sources.times import Times

_SORTS = (
    (bool, "booleans"),
    (Real, "numbers"),
    (str, "text"),
    (pd.Timestamp, "datetimes"),
    (pd.Timedelta, "durations"),
)


@dataclass(frozen=True)
class Contents:
    name: str
    sort: str

    def __add__(self, other: "Contents") -> "Contents":
        if self.sort != other.sort:
            raise LinregError(
                f"{self.name} holds {self.sort} in some chunks and {other.sort} in others. "
                "Read it with one dtype=, and list its marks for missing values in na_values=."
            )
        return self


def contents(chunk: Chunk) -> dict[str, Contents]:
    """A column that is all missing agrees with any other."""
    examples = {name: _example(column) for name, column in chunk.columns.items() if len(column)}
    return {name: Contents(name, _sort(v)) for name, v in examples.items() if not pd.isna(v)}


def _example(column: Column) -> Any:
    """A value that is not missing, if there is one."""
    if isinstance(column, Coded):
        code = column.codes.max()
        return column.levels[code] if code >= 0 else None
    if isinstance(column, Times):
        return column.values.max()
    values = column.values.ravel() if isinstance(column, Matrix) else column
    return np.fmax.reduce(values) if np.isnan(values[0]) else values[0]


def _sort(value: Any) -> str:
    if isinstance(value, pd.Period):
        return f"periods ({value.freqstr})"
    return next((sort for kind, sort in _SORTS if isinstance(value, kind)), "other objects")
