"""What the rest of the package knows about data: chunks, and three ways to visit them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, Protocol, TypeVar

import pandas as pd

from linreg.arrays import Integers
from linreg.errors import LinregError
from linreg.sources.columns import Column

Result = TypeVar("Result")
WAY_OUT = "A saved fit holds no rows: give them back with load(path, data=)."
PICKLED = "A pickled estimator holds no rows: call its fit(X, y) again."


@dataclass(frozen=True, eq=False)
class Chunk:
    """Some rows of the columns that were asked for."""

    columns: dict[str, Column]
    index: pd.Index
    number: int = 0

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rows: Any) -> "Chunk":
        columns = {name: column[rows] for name, column in self.columns.items()}
        return Chunk(columns, self.index[rows], self.number)


class Source(Protocol):
    """Rows that can be read any number of times. A table in memory is a single chunk."""

    names: list[str]

    @property
    def index_names(self) -> Sequence[str]:
        """The levels of the row labels. They can be read as columns, but a dot leaves them out."""

    def first(self, names: Sequence[str], work: Callable[[Chunk], Result]) -> Result:
        """`work` done on the first chunk."""

    def reduce(self, names: Sequence[str], work: Callable[[Chunk], Result]) -> Result:
        """`work` done on every chunk, and the results `merged` in order."""

    def gather(self, names: Sequence[str], work: Callable[[Chunk], Any], like: Any) -> Any:
        """Every chunk's Series or DataFrame, end to end. `like` is an empty one."""


def readable(source: Source) -> set[str]:
    """The names that stand for something in the data."""
    return {*source.names, *source.index_names}


def unreadable(names: Iterable[str], source: Source) -> list[str]:
    known = readable(source)
    return [name for name in names if name not in known]


def merged(left: Any, right: Any) -> Any:
    """The sum of two chunks' results, item by item in a tuple or dict. None counts as nothing."""
    if left is None or right is None:
        return right if left is None else left
    if isinstance(left, tuple):
        return tuple(map(merged, left, right))
    if isinstance(left, dict):
        return {key: merged(left.get(key), right.get(key)) for key in left | right}
    return left + right


@dataclass
class Picked:
    """Some of the rows of a source in chunks."""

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


@dataclass
class Absent:
    """The source of a loaded fit. It has no rows, and says how to get them."""

    names: list[str]
    index_names: Sequence[str] = ()
    way_out: str = WAY_OUT

    def refuse(self, *work: Any) -> NoReturn:
        raise LinregError(f"This needs the rows that the model was fitted to. {self.way_out}")

    first = reduce = gather = refuse


def require_rows(source: object) -> None:
    """For code that would otherwise take a source that is not in memory for one in chunks."""
    if isinstance(source, Absent):
        source.refuse()
