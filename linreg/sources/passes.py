"""What every chunked source does on a pass: name the chunk that fails, and notice changed rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Real
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from linreg.errors import LinregError
from linreg.sources.checksums import Checksums, checksums, difference, is_reordered
from linreg.sources.columns import Coded, Column, Matrix, Times
from linreg.sources.memory import Memory
from linreg.sources.source import Chunk, Picked, Result, Source, readable

Columns = tuple[Source, Sequence[str]]
_WAY_OUT = "With data in chunks, fit both models to the same source, and pick rows with subset=."
_SORTS = (
    (bool, "booleans"),
    (Real, "numbers"),
    (str, "text"),
    (pd.Timestamp, "datetimes"),
    (pd.Timedelta, "durations"),
)


class Chunked:
    """A source that remembers what its passes have read."""

    def __init__(self) -> None:
        self.checksums: Checksums | None = None
        self.reordered = False  # whether any two passes gave the rows in different orders

    def _confirm(self, found: Checksums) -> None:
        earlier = self.checksums or found
        if change := difference(earlier, found):
            raise LinregError(
                f"The data changed between passes: a later pass gave {change}. The source must "
                "give the same rows every time, so start a fresh iterator and seed any sampling."
            )
        self.reordered |= is_reordered(earlier, found)
        self.checksums = earlier | found

    def __getstate__(self) -> bytes:
        return cloudpickle.dumps(self._state())  # it usually holds a lambda

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))

    def _state(self) -> dict[str, Any]:
        return vars(self)


@contextmanager
def naming_chunk(number: int) -> Iterator[None]:
    """A refusal names the chunk in its message. Any other error is passed on, with a note."""
    place = f"In chunk {number} (counting from 0)"
    try:
        yield
    except LinregError as error:
        raise LinregError(f"{place}: {error}") from error
    except Exception as error:
        error.add_note(f"{place}.")
        raise


def require_one_order(source: Source, purpose: str) -> None:
    """To be called after the passes of a result that goes by the positions of the rows."""
    while isinstance(source, Picked):
        source = source.whole
    if isinstance(source, Chunked) and source.reordered:
        raise unstable_order(purpose)


def unstable_order(purpose: str = "A result for each row") -> LinregError:
    return LinregError(
        f"{purpose} needs the rows in one order, and this source gives them in another order each "
        "time, as a join or a group_by may. Sort it by columns that identify the rows, or write it "
        "to a file and read that."
    )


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


@dataclass(frozen=True)
class Contents:
    """The sort of value that a column holds, which must be the same in every chunk.

    A reader that guesses each chunk's dtypes gives the code 007 as the number 7 in one chunk and as
    text in the next. No later step could tell that they are one level, or one cluster.
    """

    name: str
    sort: str

    def __add__(self, other: "Contents") -> "Contents":
        if self.sort != other.sort:
            raise LinregError(
                f"{self.name} holds {self.sort} in some chunks and {other.sort} in others. "
                "Read it with one dtype=, and list its marks for missing values in na_values=."
            )
        return self


def contents(chunk: Chunk) -> dict[str, Contents]:
    """A column that is all missing agrees with any other."""
    examples = {name: _example(column) for name, column in chunk.columns.items() if len(column)}
    return {name: Contents(name, _sort(v)) for name, v in examples.items() if not pd.isna(v)}


def _example(column: Column) -> Any:
    """A value that is not missing, if there is one."""
    if isinstance(column, Coded):
        code = column.codes.max()
        return column.levels[code] if code >= 0 else None
    if isinstance(column, Times):
        return column.values.max()
    values = column.values.ravel() if isinstance(column, Matrix) else column
    return np.fmax.reduce(values) if np.isnan(values[0]) else values[0]


def _sort(value: Any) -> str:
    if isinstance(value, pd.Period):
        return f"periods ({value.freqstr})"
    return next((sort for kind, sort in _SORTS if isinstance(value, kind)), "other objects")


def audit(chunk: Chunk) -> tuple[Checksums, dict[str, Contents]]:
    """What a pass checks of each chunk. Merging these refuses a column whose type changes."""
    return checksums(chunk), contents(chunk)
