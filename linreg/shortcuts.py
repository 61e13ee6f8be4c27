"""Quick ways into and out of pandas' objects, which would otherwise take half of a small fit.

Each use of a private name is here, beside the public way that takes over if pandas drops it.
"""

from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
import pandas as pd

SomeFrame = TypeVar("SomeFrame", bound=pd.DataFrame)
SomeSeries = TypeVar("SomeSeries", bound=pd.Series)

_COPIES_ON_WRITE = int(pd.__version__.split(".")[0]) >= 3
_CHANGED = (AttributeError, TypeError)  # how a private name fails when it is gone or altered


def column_at(table: pd.DataFrame, place: int) -> Any:
    """A column's array, which must not be written to; or else its Series."""
    try:
        return table._get_column_array(place)
    except _CHANGED:
        return table.iloc[:, place]


def copy_of(table: pd.DataFrame) -> pd.DataFrame:
    """A frame that later edits of `table` do not reach. From pandas 3, it shares the values."""
    if _COPIES_ON_WRITE and type(table) is pd.DataFrame:
        with suppress(*_CHANGED):
            source = table._mgr
            blocks = tuple([block.copy(deep=False) for block in source.blocks])
            manager = type(source)(blocks, [axis.view() for axis in source.axes], False)
            manager._blknos, manager._blklocs = source.blknos.copy(), source.blklocs.copy()
            return table._from_mgr(manager, manager.axes).__finalize__(table)
    return table.copy(deep=not _COPIES_ON_WRITE)


def as_list(labels: Any) -> list[Any]:
    """The `tolist()` of an Index or an array. pandas takes text from Arrow by way of NumPy."""
    array = labels.values if type(labels) is pd.Index else labels
    if isinstance(array, pd.arrays.ArrowStringArray):
        text = array.__arrow_array__()
        if not text.null_count:
            return text.to_pylist()
    return labels.tolist()


def frame_of(kind: type[SomeFrame], values: Any, index: Any, columns: Any) -> SomeFrame:
    """`kind(values, index, columns, copy=False)`."""
    if _are_doubles(values) and values.shape == (_length(index), _length(columns)):
        with suppress(*_CHANGED):
            internals, place = pd.core.internals, slice(len(columns))
            block = internals.blocks.new_block_2d(
                values.T, pd._libs.internals.BlockPlacement(place)
            )
            manager = internals.BlockManager((block,), [columns, index], verify_integrity=False)
            return kind._from_mgr(manager, manager.axes)
    return kind(values, index, columns, copy=False)


def series_of(kind: type[SomeSeries], values: Any, index: Any, name: Any = None) -> SomeSeries:
    """`kind(values, index, name=name, copy=False)`."""
    if _are_doubles(values) and values.shape == (_length(index),):
        with suppress(*_CHANGED):
            manager = pd.core.internals.SingleBlockManager.from_array(values, index)
            series = kind._from_mgr(manager, manager.axes)
            object.__setattr__(series, "_name", name)
            return series
    return kind(values, index, name=name, copy=False)


def _are_doubles(values: Any) -> bool:
    """With an Index of the right length, pandas would find nothing in them to convert or refuse."""
    return type(values) is np.ndarray and values.dtype == float and values.size > 0


def _length(axis: Any) -> int | None:
    return len(axis) if isinstance(axis, pd.Index) else None
