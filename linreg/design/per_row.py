"""Give values that were computed row by row the labels of the data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Array
from linreg.design.frame import Frame
from linreg.report.escaping import EscapingFrame, EscapingSeries

Layout = str | Sequence[str] | None  # a Series' name, or a DataFrame's columns


def labelled(
    values: Array,
    frame: Frame,
    layout: Layout,
    padded: bool,
    fill: float = np.nan,
    skip_unweighted: bool = False,
) -> pd.Series | pd.DataFrame:
    """With `padded`, a row that was dropped gets `fill`."""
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
