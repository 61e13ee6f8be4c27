"""What a pickle keeps of a source."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import cloudpickle

from linreg.errors import LinregError
from linreg.sources.absent import Absent
from linreg.sources.memory import Memory
from linreg.sources.passes import checksums_of
from linreg.sources.source import Chunk, Source
from linreg.sources.stream import Pass, Stream


def kept(source: Source, names: Sequence[str], keep: Callable[[Chunk], Chunk]) -> Source:
    """A source of what `keep` leaves of the named columns, unless it only says where rows are."""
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
