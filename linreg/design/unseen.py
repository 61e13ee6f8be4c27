"""New rows with a level that the fitted rows did not have.

Whatever meets such a level raises an `UnseenLevelError` that says which rows have it. So the rows
can be named in the refusal, or set aside while the others are tried again.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from linreg.arrays import Integers
from linreg.errors import LinregError, UnseenLevelError, held_warnings, listed, one_of
from linreg.sources.source import Chunk, Result

Unseen = Literal["error", "nan"]


@dataclass(frozen=True, eq=False)
class Tolerated:
    """New rows, of which those with an unseen level are to get NaN."""

    rows: Any


def new_rows(newdata: Any, unseen: Unseen) -> Any:
    """What a `predict` hands on, for its arguments `newdata` and `unseen`."""
    return Tolerated(newdata) if tolerates(unseen) and newdata is not None else newdata


def tolerates(unseen: Unseen) -> bool:
    return one_of("unseen", unseen, ("error", "nan")) == "nan"


def on_seen_rows(work: Callable[[Chunk], Result], chunk: Chunk) -> tuple[Result, Integers]:
    """`work` done without the rows that have an unseen level, and the positions of the others."""
    kept = np.arange(len(chunk))
    while True:
        try:
            return work(chunk), kept
        except UnseenLevelError as error:
            others = np.delete(np.arange(len(chunk)), error.positions)
            chunk, kept = chunk[others], kept[others]


def for_each_row(work: Callable[[Chunk], Any], chunk: Chunk, is_tolerant: bool) -> Any:
    """The Series or DataFrame that `work` gives; NaN in such rows, if they are tolerated."""
    if not is_tolerant:
        return _refusing_unseen(work, chunk)
    found, kept = on_seen_rows(work, chunk)
    return found.set_axis(kept).reindex(range(len(chunk))).set_axis(chunk.index)


def _refusing_unseen(work: Callable[[Chunk], Result], chunk: Chunk) -> Result:
    try:
        return work(chunk)
    except UnseenLevelError as error:
        with held_warnings():  # other variables may have such levels too
            rows = chunk.index.delete(on_seen_rows(work, chunk)[1])
        raise LinregError(
            f"{error} {len(rows):,} row(s) have such a level: {listed(rows, 5)}. "
            f"Pass unseen='nan' to get NaN in those. {error.other_way}".strip()
        ) from None
