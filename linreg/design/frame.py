"""The model frame: a chunk's variables, on the rows that are selected and complete."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Array, Floats, Integers, Mask
from linreg.errors import UnseenLevelError
from linreg.report.escaping import EscapingFrame, EscapingSeries
from linreg.sources.columns import Column
from linreg.sources.source import merged


@dataclass(frozen=True, eq=False)
class Rows:
    """Which rows of a chunk are used."""

    labels: pd.Index  # of the selected rows
    selected: Array | None = None  # a mask or positions; None for all
    missing: dict[str, Mask] = field(default_factory=dict)  # among the selected, by variable
    chunk_number: int = 0

    @cached_property
    def complete(self) -> Mask | None:
        return ~np.logical_or.reduce(list(self.missing.values())) if self.missing else None

    @cached_property
    def index(self) -> pd.Index:
        return self.labels[self.complete] if self.missing else self.labels

    @property
    def are_all(self) -> bool:
        return self.selected is None and not self.missing

    def positions(self, n_rows: int) -> Integers:
        """Of the rows used, in a chunk of `n_rows`."""
        return self.of(np.arange(n_rows))

    def placed(self, error: UnseenLevelError) -> UnseenLevelError:
        """An error about some of the rows used, with their positions among those selected."""
        if self.complete is not None:
            error.positions = np.flatnonzero(self.complete)[error.positions]
        return error

    def among_selected(self, column: Any) -> Any:
        return column if self.selected is None else column[self.selected]

    def of(self, column: Any) -> Any:
        """The values in the rows used."""
        column = self.among_selected(column)
        return column if self.complete is None else column[self.complete]


@dataclass(frozen=True, eq=False)
class Frame:
    values: dict[str, Array]  # numbers, or the codes of a factor or a grouping
    y: Floats
    weights: Floats | None
    offset: Floats | None
    rows: Rows
    trials: Floats | None = None  # for a response of successes and failures

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Any) -> "Frame":
        weights, offset, trials = (
            None if array is None else array[rows]
            for array in (self.weights, self.offset, self.trials)
        )
        values = {label: array[rows] for label, array in self.values.items()}
        return Frame(values, self.y[rows], weights, offset, Rows(self.rows.index[rows]), trials)

    def codes(self, grouping: str) -> Integers:
        """Each row's place among the levels of one of the design's `groups`."""
        return self.values[groups_key(grouping)]

    @property
    def target(self) -> Floats:
        """What is left for the columns of a linear model to explain."""
        return self.y if self.offset is None else self.y - self.offset

    def weighted(self, by: Floats) -> "Frame":
        return replace(self, weights=by if self.weights is None else by * self.weights)


def groups_key(grouping: str) -> str:
    """The same variable may be a predictor too, as in `year + (1 | year)`."""
    return f"(groups of {grouping})"


@dataclass(frozen=True)
class ResponseReader:
    """Takes a response as it stands: numbers, or a factor's codes. A family may have its own."""

    def read(self, frame: Frame, label: str) -> Frame:
        return frame

    def observed(self, response: Column | None) -> Mask | None:
        """The rows that count as observations; None for all."""
        return None


@dataclass(frozen=True)
class Tally:
    """Counts of rows, and sums over them."""

    selected: int
    complete: int
    weighted: int  # of the complete rows, those whose weight is not zero
    log_weights: float
    total_weight: float
    total_response: float  # the sum of |y|, which helps to tell two sources in chunks apart
    missing: dict[str, int]
    undefined: dict[str, int]  # values that a transform made missing, such as log(-1)

    @property
    def n_missing(self) -> int:
        return self.selected - self.complete

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*merged(tuple(vars(self).values()), tuple(vars(other).values())))


Layout = str | Sequence[str] | None  # a Series' name, or a DataFrame's columns


def labelled(
    values: Array,
    frame: Frame,
    layout: Layout,
    padded: bool,
    fill: float = np.nan,
    skip_unweighted: bool = False,
) -> pd.Series | pd.DataFrame:
    """The values with the data's labels. With `padded`, a row that was dropped gets `fill`."""
    rows, index = frame.rows, frame.rows.index
    shown = None
    if skip_unweighted and frame.weights is not None and not frame.weights.all():
        shown = frame.weights > 0
    if padded and rows.complete is not None:
        values, index = _padded(values, rows.complete, fill), rows.labels
        shown = None if shown is None else _padded(shown, rows.complete, True)
    if shown is not None:
        values, index = values[shown], index[shown]
    if values.ndim == 1:
        return EscapingSeries(values, index.view(), name=layout, copy=False)
    return EscapingFrame(values, index.view(), layout, copy=False)


def empty_result(layout: Layout, dtype: type = float) -> pd.Series | pd.DataFrame:
    if layout is None or isinstance(layout, str):
        return EscapingSeries(name=layout, dtype=dtype)
    return EscapingFrame(columns=layout, dtype=dtype)


def _padded(values: Array, where: Array, fill: Any) -> Array:
    whole = np.full((len(where), *values.shape[1:]), fill)
    whole[where] = values
    return whole
