"""What every chunked source does on a pass: name the chunk that fails, and notice changed rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import cloudpickle

from linreg.errors import LinregError
from linreg.sources.checksums import Checksums, checksums, difference
from linreg.sources.contents import Contents, contents
from linreg.sources.source import Chunk, Source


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
