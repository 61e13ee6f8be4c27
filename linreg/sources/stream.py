"""Chunks that arrive one after another: from the user's function, or from a polars LazyFrame."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, count
from typing import Any

import cloudpickle
import pandas as pd

from linreg.errors import LinregError
from linreg.progress import tracked
from linreg.sources.memory import Memory
from linreg.sources.passes import Checksums, checksums, naming_chunk, require_same_rows
from linreg.sources.source import Chunk, Result, merged

MAX_GATHERED_VALUES = 20_000_000
POLARS_CHUNK_ROWS = 200_000
FUNCTION_FORM = "data=lambda: pd.read_csv(path, chunksize=100_000)"

_END = object()


class Stream:
    """`tables(names)` starts a pass; it may leave out the columns that are not named."""

    def __init__(self, tables: Callable[[Sequence[str]], Iterable[Any]], names: list[str]) -> None:
        self._tables, self.names = tables, names
        self._checksums: Checksums = {}

    def first(self, names: Sequence[str], work: Callable[[Chunk], Result]) -> Result:
        return next(self._results(names, work))

    def reduce(self, names: Sequence[str], work: Callable[[Chunk], Result]) -> Result:
        total: Any = None
        for result in self._results(names, work):
            total = merged(total, result)
        return total

    def gather(self, names: Sequence[str], work: Callable[[Chunk], Any], like: Any) -> Any:
        pieces, size = [], 0
        for piece in self._results(names, work):
            pieces.append(piece)
            if (size := size + piece.size) > MAX_GATHERED_VALUES:
                raise LinregError(
                    f"A result for every row would hold over {MAX_GATHERED_VALUES:,} values in "
                    "memory. Call predict on each chunk, or use Dask, where such results are lazy."
                )
        return pd.concat([piece for piece in pieces if len(piece)] or [like])

    def _results(self, names: Sequence[str], work: Callable[[Chunk], Result]) -> Iterator[Result]:
        found: Checksums = {None: 0}
        tables = iter(self._tables(names))
        for number in tracked(count(), "Chunks"):
            with naming_chunk(number):
                if (table := next(tables, _END)) is _END:
                    break
                rows = Memory(table, start=found[None], private=False)
                chunk = rows.chunk(names, number) if len(rows.index) else _empty(names, number)
                found = merged(found, checksums(chunk))
                result = work(chunk)
            yield result
        require_same_rows(self._checksums, found)
        if number == 0:
            raise LinregError("The data have no rows.")

    def __getstate__(self) -> bytes:
        return cloudpickle.dumps(vars(self))  # the function is usually a lambda

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))


class _Restarted:
    """The user's function. The pass that was started to see the names is not wasted."""

    def __init__(self, function: Callable[[], Iterable[Any]]) -> None:
        self.function = function
        self.opening: list[Any] = []  # up to the first table that has rows
        self.rest: Iterator[Any] | None = self._start()
        for number in count():
            with naming_chunk(number):
                if (table := next(self.rest, _END)) is _END:
                    break
                rows = Memory(table, private=False)
            self.opening.append(table)
            if len(rows.index):
                self.names = rows.names
                return
        raise LinregError(f"The data have no rows. Give a fresh iterator, as in {FUNCTION_FORM}.")

    def __call__(self, names: Sequence[str]) -> Iterator[Any]:
        if self.rest is None:
            return self._start()
        return chain(self.opening, self._remainder(self.rest))

    def _remainder(self, rest: Iterator[Any]) -> Iterator[Any]:
        self.opening, self.rest = [], None
        yield from rest

    def _start(self) -> Iterator[Any]:
        try:
            tables = self.function()
        except Exception as error:
            raise LinregError(f"The function that gives the data failed: {error!r}") from error
        whole = hasattr(tables, "columns") or isinstance(tables, Mapping | str)
        if whole or not isinstance(tables, Iterable):
            raise LinregError(
                f"The function must return an iterator of frames, as in {FUNCTION_FORM}; "
                f"it returned a {type(tables).__name__}."
            )
        return iter(tables)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"opening": [], "rest": None}


def from_function(function: Callable[[], Iterable[Any]]) -> Stream:
    tables = _Restarted(function)
    return Stream(tables, tables.names)


def from_lazy_frame(frame: Any) -> Stream:
    import polars

    def tables(names: Sequence[str]) -> Iterable[Any]:
        wanted = [polars.nth(known.index(name)) for name in names] or [polars.first()]
        return frame.select(wanted).collect_batches(chunk_size=POLARS_CHUNK_ROWS)

    known = frame.collect_schema().names()
    return Stream(tables, known)


def _empty(names: Sequence[str], number: int) -> Chunk:
    """An empty table need not have any columns."""
    return Memory({name: [] for name in names}, private=False).chunk(names, number)
