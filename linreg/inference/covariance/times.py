"""The rows' order in time, and sums over rows that are neighbours in it.

The order is that of the index if it holds times, and otherwise that in which the rows stand.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.errors import LinregError

TIME_TYPES = ("datetime64", "datetime", "date", "period", "timedelta64", "timedelta")
TIME_NAME = re.compile("year|date|time|period|t", re.IGNORECASE)  # of an index of numbers
# These sort as text does: 2020-03, 2020-03-01 09:30, 2020Q1, 2020-W09 and 2020M03.
ISO_DATE = re.compile(
    r"[12]\d{3}(?:-[01]\d(?:-[0-3]\d(?:[ T]\d\d:[\d:.]+Z?)?)?|[- ]?(?:[Qq][1-4]|[MW]\d\d))"
)


@dataclass(frozen=True, eq=False)
class LaggedSum:
    """A sum over the pairs of rows that are at most `lag` apart, for some consecutive rows.

    Two of them add up to that of all their rows, since each keeps the rows at its ends.
    """

    of_pairs: Callable[[Floats], Floats]  # the sum, from an array of consecutive rows
    lag: int
    total: Floats
    head: Floats  # the first `lag` rows
    tail: Floats  # the last

    @classmethod
    def of(cls, of_pairs: Callable[[Floats], Floats], lag: int, rows: Floats) -> "LaggedSum":
        return cls(of_pairs, lag, of_pairs(rows), rows[:lag].copy(), _last(rows, lag).copy())

    def __add__(self, later: "LaggedSum") -> "LaggedSum":
        joint = np.vstack([self.tail, later.head])
        across = self.of_pairs(joint) - self.of_pairs(self.tail) - self.of_pairs(later.head)
        head = np.vstack([self.head, later.head])[: self.lag]
        tail = _last(np.vstack([self.tail, later.tail]), self.lag)
        return replace(self, total=self.total + later.total + across, head=head, tail=tail)


def _last(rows: Floats, count: int) -> Floats:
    return rows[max(len(rows) - count, 0) :]


def in_time_order(data: ModelData) -> ModelData:
    """Rows in memory are sorted, if each has a time of its own."""
    if data.held is None or (times := _times(data.held.rows.index)) is None:
        return data
    if times.is_monotonic_increasing or times.hasnans or not times.is_unique:
        return data
    return replace(data, held=data.held[times.argsort()])


def time_marks(matrix: ModelMatrix) -> list[pd.Index]:
    """The first and last times of a chunk that is in order, for `require_order`."""
    index = matrix.frame.rows.index
    if (times := _times(index)) is None or not len(times):
        return []
    if index.nlevels > 1 and not _is_sorted(times) and _is_stacked(index, times):
        return []
    require_order([times])
    return [times[[0, -1]]]


def require_order(marks: list[pd.Index]) -> None:
    if marks and not _is_sorted(marks[0].append(marks[1:])):
        raise LinregError(
            "Newey-West needs the rows in order of time, and the index is not in order. Its times "
            "repeat, are missing or come in chunks, so sort the data first, as with sort_index(). "
            "For a panel, use robust(cluster=). To take the rows as they stand, use reset_index()."
        )


def _times(index: pd.Index) -> pd.Index | None:
    levels = [index.get_level_values(i) for i in range(index.nlevels)]
    levels = [pd.Index(np.asarray(v), name=v.name) if v.dtype == "category" else v for v in levels]
    found = [level for level in levels if _holds_times(level)]
    return found[0] if len(found) == 1 else None


def _holds_times(index: pd.Index) -> bool:
    if index.dtype.kind in "iuf":
        return bool(TIME_NAME.fullmatch(str(index.name)))
    if (kind := infer_dtype(index)) == "string" and len(index):  # dates that were never parsed
        starts_well = ISO_DATE.fullmatch(str(index[0]))
        return bool(starts_well and index.str.fullmatch(ISO_DATE.pattern, na=True).all())
    return kind in TIME_TYPES


def _is_sorted(times: pd.Index) -> bool:
    """Neighbours are the same forwards and backwards."""
    return times.is_monotonic_increasing or times.is_monotonic_decreasing


def _is_stacked(index: pd.Index, times: pd.Index) -> bool:
    """Series one after another: time only goes back where a new one starts."""
    series = pd.factorize(index.droplevel(index.names.index(times.name)))[0]
    steps = np.diff(series)
    return bool((steps >= 0).all() and ((times[1:] >= times[:-1]) | (steps > 0)).all())
