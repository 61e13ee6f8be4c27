"""What every chunked source does on a pass: name the chunk that fails, and notice changed rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import cloudpickle

from linreg.errors import LinregError
from linreg.sources.checksums import Checksums, checksums, difference
from linreg.sources.contents import Contents, contents
from linreg.sources.memory import Memory
from linreg.sources.source import Chunk, Result, Source, readable

Columns = tuple[Source, Sequence[str]]
_WAY_OUT = "With data in chunks, fit both models to the same source, and pick rows with subset=."


class Chunked:
    """A source that remembers what its passes have read."""

    def __init__(self) -> None:
        self.checksums: Checksums | None = None

    def _confirm(self, found: Checksums) -> None:
        earlier = self.checksums or found
        if change := difference(earlier, found):
            raise LinregError(
                f"The data changed between passes: a later pass gave {change}. The source must "
                "give the same rows every time, so start a fresh iterator and seed any sampling."
            )
        self.checksums = earlier | found

    def __getstate__(self) -> bytes:
        return cloudpickle.dumps(self._state())  # it usually holds a lambda

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))

    def _state(self) -> dict[str, Any]:
        return vars(self)


@contextmanager
def naming_chunk(number: int) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = error if isinstance(error, LinregError) else f"{type(error).__name__}: {error}"
        raise LinregError(f"In chunk {number} (counting from 0): {cause}") from error


def audit(chunk: Chunk) -> tuple[Checksums, dict[str, Contents]]:
    """To be merged over a pass. The merging itself refuses contents that disagree."""
    return checksums(chunk), contents(chunk)


def checksums_of(source: Source, names: Sequence[str]) -> Checksums:
    """A source in chunks has them from its earlier passes."""
    known = source.checksums if isinstance(source, Chunked) else None
    return known or source.reduce(names, checksums)


def reduce_shared(first: Columns, second: Columns, work: Callable[[Chunk], Result]) -> Result:
    """Read the rows of two fits in one pass.

    Two sources cannot be walked in step, since their chunks may be cut differently or live on
    different machines. So one is read for both, and checksums show that the other has its rows.
    """
    names = list(dict.fromkeys([*first[1], *second[1]]))
    for (host, _), (guest, guest_names) in ((second, first), (first, second)):
        if set(names) <= {*readable(host), *(host.added if isinstance(host, Memory) else ())}:
            result = host.reduce(names, work)
            if change := difference(checksums_of(host, names), checksums_of(guest, guest_names)):
                raise LinregError(
                    f"The models were fitted to different rows: one has {change}. {_WAY_OUT}"
                )
            return result
    raise LinregError(f"Neither model's data have all the columns of the other. {_WAY_OUT}")
