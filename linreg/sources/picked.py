"""Some of the rows of a source in chunks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from linreg.arrays import Integers
from linreg.sources.source import Chunk, Result, Source


@dataclass
class Picked:
    whole: Source
    names: list[str]  # all are read, since `pick` needs them
    pick: Callable[[Chunk], Integers]
    index_names: Sequence[str] = ()

    def first(self, names: Sequence[str], work: Callable[[Chunk], Result]) -> Result:
        return self.whole.first(self.names, self._on_picked(work))

    def reduce(self, names: Sequence[str], work: Callable[[Chunk], Result]) -> Result:
        return self.whole.reduce(self.names, self._on_picked(work))

    def gather(self, names: Sequence[str], work: Callable[[Chunk], Any], like: Any) -> Any:
        return self.whole.gather(self.names, self._on_picked(work), like)

    def _on_picked(self, work: Callable[[Chunk], Result]) -> Callable[[Chunk], Result]:
        pick = self.pick
        return lambda chunk: work(chunk[pick(chunk)])
