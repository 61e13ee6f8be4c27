"""Chunks that arrive one after another, from the user's function or a polars LazyFrame.

stream = from_function(lambda: pd.read_csv(path, chunksize=100_000))
n_rows = stream.reduce(["x"], len)  # one pass: len of each chunk, and the results added
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count
from typing import Any

import cloudpickle
import pandas as pd

from linreg.errors import LinregError
from linreg.progress import tracked
from linreg.sources.memory import Memory
from linreg.sources.passes import Chunked, audit, checksums_of, naming_chunk, unstable_order
from linreg.sources.source import Absent, Chunk, Result, Source, merged

POLARS_CHUNK_ROWS = 200_000
MAX_GATHERED_VALUES = 20_000_000
FUNCTION_FORM = "data=lambda: pd.read_csv(path, chunksize=100_000)"

Pass = Iterator[tuple[int, Memory]]  # the tables that have rows, and their places among all


class Stream(Chunked):
    """`tables(names)` starts a pass, and may leave out the columns that are not named.

    A pass that was started for a look at the first chunk is kept, and the next one resumes it.
    """

    def __init__(
        self, tables: Callable[[Sequence[str]], Iterable[Any]], names: list[str] | None = None
    ) -> None:
        super().__init__()
        self._tables = tables
        self._started: tuple[Sequence[str], Pass] | None = None
        self.names = names or self._peek(())[1].names
        self.index_names = [] if names else self._peek(())[1].index_names

    def first_table(self) -> Any:
        """As the user's reader gave it."""
        return self._peek(())[1].table

    def first(self, names: Sequence[str], work: Callable[[Chunk], Result]) -> Result:
        number, table = self._peek(names)
        with naming_chunk(number):
            return work(table.chunk(names, number))

    def reduce(self, names: Sequence[str], work: Callable[[Chunk], Result]) -> Result:
        total: Any = None
        for chunk in self._chunks(names):
            with naming_chunk(chunk.number):
                total = merged(total, work(chunk))
        return total

    def gather(self, names: Sequence[str], work: Callable[[Chunk], Any], like: Any) -> Any:
        pieces, size, is_first_pass = [], 0, self.checksums is None
        for chunk in self._chunks(names):
            with naming_chunk(chunk.number):
                pieces.append(work(chunk))
            if (size := size + pieces[-1].size) > MAX_GATHERED_VALUES:
                raise LinregError(
                    f"A result for every row would hold over {MAX_GATHERED_VALUES:,} values in "
                    "memory. Call predict on each chunk, or use Dask, where such results are lazy."
                )
        if is_first_pass:  # as for new rows; only a second pass can show that their order holds
            self.reduce(names, len)
        if self.reordered:
            raise unstable_order()
        return pd.concat([piece for piece in pieces if len(piece)] or pieces[:1])

    def _chunks(self, names: Sequence[str]) -> Iterator[Chunk]:
        """One whole pass, checked at its end against the earlier ones."""
        found = None
        for number, table in tracked(self._pass(names), "Chunks"):
            with naming_chunk(number):
                chunk = table.chunk(names, number)
            yield chunk
            with naming_chunk(number):  # after the work, whose own errors say more
                found = merged(found, audit(chunk))
        if found is None:
            raise self._no_rows()
        self._confirm(found[0])

    def _pass(self, names: Sequence[str]) -> Pass:
        started, self._started = self._started, None
        if started is not None and set(names) <= set(started[0]):
            return started[1]
        return _numbered(iter(self._tables(names)))

    def _peek(self, names: Sequence[str]) -> tuple[int, Memory]:
        rest = self._pass(names)
        if (first := next(rest, None)) is None:
            raise self._no_rows()
        self._started = [*names, *first[1].names], _resumed([first], rest)
        return first

    def _no_rows(self) -> LinregError:
        when = "on a later pass" if self.checksums else "at all"
        return LinregError(
            f"The data gave no rows {when}. A function must return a fresh iterator each time it "
            f"is called, as in {FUNCTION_FORM}."
        )

    def _state(self) -> dict[str, Any]:
        return vars(self) | {"_started": None}


def _numbered(tables: Iterator[Any]) -> Pass:
    """Empty tables are skipped, since their dtypes and even their columns mean nothing."""
    n_rows, end = 0, object()
    for number in count():
        with naming_chunk(number):
            if (table := next(tables, end)) is end:
                return
            table = Memory(table, start=n_rows, private=False)
        if len(table.index):
            n_rows += len(table.index)
            yield number, table


def _resumed(seen: list[tuple[int, Memory]], rest: Pass) -> Pass:
    yield seen.pop()  # itertools.chain would hold on to this table for the whole pass
    yield from rest


def from_function(function: Callable[[], Iterable[Any]]) -> Stream:
    def tables(names: Sequence[str]) -> Iterator[Any]:
        found = function()
        is_one_table = hasattr(found, "columns") or isinstance(found, Mapping)
        if is_one_table or isinstance(found, str) or not isinstance(found, Iterable):
            raise LinregError(
                f"The function must return an iterator of frames, as in {FUNCTION_FORM}; "
                f"it returned a {type(found).__name__}."
            )
        return map(_as_table, found)

    return Stream(tables)


def from_lazy_frame(frame: Any) -> Stream:
    import polars

    def tables(names: Sequence[str]) -> Iterator[Any]:
        # By position, since polars takes some names for patterns. With no column there are no rows.
        places = [known.index(name) for name in names] or [0]
        yield from frame.select(polars.nth(places)).collect_batches(chunk_size=POLARS_CHUNK_ROWS)

    known = frame.collect_schema().names()
    return Stream(tables, known)


def _as_table(chunk: Any) -> Any:
    """pyarrow's readers give batches, which are not quite tables."""
    if type(chunk).__name__ != "RecordBatch":
        return chunk
    import pyarrow  # type: ignore[import-untyped]

    return pyarrow.Table.from_batches([chunk])


def kept(source: Source, names: Sequence[str], keep: Callable[[Chunk], Chunk]) -> Source:
    """For a pickle: what `keep` leaves of the columns, unless the source only points to them."""
    if isinstance(source, Absent):
        return source
    if isinstance(source, Memory):
        has_rows = source.names or source.added
        return Memory.trimmed(source, source.first(names, keep)) if has_rows else source
    # A function, a query or a graph that closes over a frame takes at least a byte for each row.
    holds_rows = len(cloudpickle.dumps(source)) >= checksums_of(source, names).n_rows
    return _KeptChunks(source, names, keep) if holds_rows else source


class _KeptChunks(Stream):
    def __init__(
        self, source: Source, names: Sequence[str], keep: Callable[[Chunk], Chunk]
    ) -> None:
        super().__init__(lambda names: (), source.names)
        chunks: list[Chunk] = []
        # If the rows have changed or their file is gone, the pickled fit can still predict.
        with suppress(LinregError, OSError):
            chunks = source.reduce(names, lambda chunk: [keep(chunk)])
        # Like the row labels, a column that `keep` made can be read, but is no part of a dot.
        made = [name for chunk in chunks[:1] for name in chunk.columns if name not in names]
        self.index_names = [*source.index_names, *made]
        self._kept = [
            (chunk.number, Memory.trimmed(source, chunk)) for chunk in chunks if len(chunk)
        ]

    def _pass(self, names: Sequence[str]) -> Pass:
        return iter(self._kept)

    def _no_rows(self) -> LinregError:
        return LinregError(
            "The data could not be read when this fit was pickled. Pass data= to update first."
        )
