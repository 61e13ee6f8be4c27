"""A table in memory, as a source of one chunk. A column is converted when it is asked for."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import copy, deepcopy
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Integers, column_at
from linreg.errors import LinregError, suggestion
from linreg.sources.columns import Column, Matrix
from linreg.sources.converting import (
    as_pandas,
    from_foreign,
    from_pandas,
    from_vector,
    is_foreign,
    risks_rounding,
)
from linreg.sources.source import Chunk, Result, Source, readable, unreadable

_COPIES_ON_WRITE = int(pd.__version__.split(".")[0]) >= 3
_HINTS: dict[Any, str] = {
    str | PathLike: " Read a file first, with pd.read_csv(path).",
    pd.Series: " For one row, write df.iloc[[0]]; for one column, df[['x']].",
    list | np.ndarray: " Name its columns, with pd.DataFrame(values, columns=[...]).",
}


class Memory:
    """A pandas, polars or pyarrow table, a dict of columns, or a list of dicts."""

    def __init__(self, data: Any, *, start: int = 0, private: bool = True) -> None:
        """A `private` table is safe from the user's later edits. Rows count from `start`."""
        if isinstance(data, list | tuple) and data and all(isinstance(r, Mapping) for r in data):
            names = dict.fromkeys(name for record in data for name in record)
            data = {name: [record.get(name) for record in data] for name in names}
        table, matrices = _split(data) if isinstance(data, Mapping) else (data, {})
        if isinstance(table, pd.DataFrame):
            is_shared = private and table is data  # a frame that is made of a dict is a copy
            self.table = _copy_of(table) if is_shared else table
            self.index = self.table.index
            keys, levels = table.columns.tolist(), self.index.names
        else:
            from linreg.sources.foreign import stored_index

            self.table = _wrapped(table)
            self.index = pd.RangeIndex.from_range(range(start, start + len(self.table)))
            keys, levels = self.table.columns, stored_index(self.table)
        self.names = list(map(str, keys))
        self._places = {name: place for place, name in enumerate(self.names)}
        if not isinstance(table, pd.DataFrame):
            self.names = [name for name in self.names if name not in levels]
        self.names += matrices
        self.index_names = [level for level in levels if isinstance(level, str)]
        self.added: dict[str, Column] = matrices
        self._rows: Integers | None = None
        self._private = private
        self.is_trimmed = False
        self._copies: dict[str, Column] = {}

    def picked(self, rows: Integers) -> "Memory":
        """Some rows of the same table."""
        fewer = self.with_columns(
            {k: column[rows] for k, column in self.added.items()}, self.index[rows]
        )
        fewer._rows = rows if self._rows is None else self._rows[rows]
        return fewer

    def with_columns(self, columns: dict[str, Column], index: pd.Index) -> "Memory":
        """The same table with more columns, which `names` does not list."""
        wider = copy(self)
        wider.added, wider.index = self.added | columns, index
        return wider

    @classmethod
    def trimmed(cls, source: Source, chunk: Chunk) -> "Memory":
        """For a pickle: a chunk's columns alone. The other names stay, to hide any variables."""
        table = cls({}).with_columns(chunk.columns, chunk.index)
        table.names, table.index_names, table.is_trimmed = source.names, [*source.index_names], True
        return table

    def restored(self, whole: Source) -> "Memory | None":
        """If this was trimmed from `whole`, that table with the vectors which were added to it."""
        if not (self.is_trimmed and isinstance(whole, Memory) and whole.index.equals(self.index)):
            return None
        known = readable(self)
        own = [name for name in self.added if name in known]
        if unreadable(own, whole):
            return None
        from linreg.sources.checksums import checksums, difference

        places = {"(row)": np.arange(len(self.index))}  # checksums alone ignore the order
        sums = (Chunk(side.chunk(own).columns | places, self.index) for side in (self, whole))
        if difference(*map(checksums, sums)):
            return None
        vectors = {name: self.added[name] for name in unreadable(self.added, whole)}
        return whole.with_columns(vectors, self.index)

    def column(self, name: str) -> Column:
        if name in self.added:
            return self.added[name]
        if name not in self._places:
            if name in self.names:
                raise LinregError(
                    "This fit came from a pickle, which holds only the columns that the model "
                    f"uses, and not {name!r}. Give it the data first, with fit.update(data=df)."
                )
            if self.index_names.count(name) == 1:
                return from_vector(self.index.get_level_values(name), name)
            if name in self.index_names:
                raise LinregError(f"Two levels of the index are named {name!r}. Rename one.")
            raise LinregError(f"There is no column named {name!r}.{suggestion(name, self.names)}")
        if len(self._places) < len(self.names) and self.names.count(name) > 1:
            raise LinregError(
                f"The column name {name!r} is duplicated in the data. Rename or drop one of them."
            )
        if isinstance(self.table, pd.DataFrame):
            column = from_pandas(column_at(self.table, self._places[name]), name)
        else:
            column = self._foreign(name)
        return column if self._rows is None else column[self._rows]

    def _foreign(self, name: str) -> Column:
        from linreg.sources.foreign import foreign_column

        if name not in self._copies:  # the table may be a view of arrays that the user edits
            column = from_foreign(foreign_column(self.table, name), name)
            if self._private:
                column = column.copy() if isinstance(column, np.ndarray) else deepcopy(column)
            self._copies[name] = column
        return self._copies[name]

    def chunk(self, names: Sequence[str], number: int = 0) -> Chunk:
        return Chunk({name: self.column(name) for name in names}, self.index, number)

    def first(self, names: Sequence[str], work: Callable[[Chunk], Result]) -> Result:
        return work(self.chunk(names))

    reduce = first

    def gather(self, names: Sequence[str], work: Callable[[Chunk], Any], like: Any) -> Any:
        return self.first(names, work)

    def to_pandas(self) -> pd.DataFrame:
        """A copy of the whole table."""
        if isinstance(self.table, pd.DataFrame):
            return _copy_of(self.table)
        from linreg.sources.foreign import native_columns

        columns = native_columns(self.table)
        return pd.DataFrame({k: _for_pandas(v, k) for k, v in columns.items()}, self.index)


def _copy_of(table: pd.DataFrame) -> pd.DataFrame:
    """A frame that later edits of `table` do not reach. From pandas 3, it shares the values."""
    return table.copy(deep=not _COPIES_ON_WRITE)


def _split(data: Mapping[Any, Any]) -> tuple[pd.DataFrame, dict[str, Column]]:
    """A dict's vectors as a frame, and its matrices, which a frame cannot hold."""
    vectors = {key: value for key, value in data.items() if len(getattr(value, "shape", ())) != 2}
    tables = {str(key): value for key, value in data.items() if key not in vectors}
    heights = {len(table) for table in tables.values()}
    only_scalars = all(map(pd.api.types.is_scalar, vectors.values()))
    index = pd.RangeIndex(max(heights, default=1)) if data and only_scalars else None
    if not any(isinstance(vector, pd.Series) for vector in vectors.values()):
        index = next((t.index for t in tables.values() if isinstance(t, pd.DataFrame)), index)
    frame, columns = None, {key: _for_pandas(v, str(key)) for key, v in vectors.items()}
    with suppress(TypeError, ValueError):
        frame = pd.DataFrame(columns, index=index)
    if frame is not None and heights <= {len(frame)}:
        return frame, {k: from_vector(_on_rows(t, frame.index, k), k) for k, t in tables.items()}
    shapes = {key: np.asarray(values, dtype=object).shape for key, values in data.items()}
    raise LinregError(
        f"Each column of a dict must be a vector of the same length; their shapes are {shapes}."
    )


def _on_rows(table: Any, index: pd.Index, name: str) -> Any:
    """A frame in a dict is matched to the rows by its labels, as a Series is."""
    if not isinstance(table, pd.DataFrame) or table.index.equals(index):
        return table
    if index.is_unique and table.index.is_unique and index.isin(table.index).all():
        return table.reindex(index)
    raise LinregError(
        f"The index of {name} does not match that of the other columns. To match the rows by "
        "position, pass it with .to_numpy()."
    )


def _for_pandas(values: Any, name: str) -> Any:
    """A vector in a form that loses nothing on its way into a frame."""
    if is_foreign(values) or risks_rounding(values):
        with suppress(LinregError):  # it is refused only if the model uses it
            if not isinstance(column := from_vector(values, name), Matrix):
                return as_pandas(column)
    return values


def _wrapped(table: Any) -> Any:
    from linreg.sources.foreign import foreign_table

    if (wrapped := foreign_table(table)) is not None:
        return wrapped
    hint = next((hint for kind, hint in _HINTS.items() if isinstance(table, kind)), "")
    raise LinregError(
        "Data must be a pandas, polars or pyarrow table or a dict of columns, such as "
        f"{{'x': [1, 2]}}; its type is {type(table).__name__}.{hint}"
    )
