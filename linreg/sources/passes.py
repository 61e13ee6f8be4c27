"""What every chunked source does on a pass: name the chunk that fails, and notice changed rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd

from linreg.arrays import Array
from linreg.errors import LinregError, listed
from linreg.sources.columns import Coded, Column, Matrix
from linreg.sources.source import Chunk, Source

# Under None, the number of rows; under some columns' names, the sum of their rows' hashes.
Checksums = dict[tuple[str, ...] | None, int]

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # odd, so that multiplying loses no bits


@contextmanager
def naming_chunk(number: int) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = error if isinstance(error, LinregError) else f"{type(error).__name__}: {error}"
        raise LinregError(f"In chunk {number} (counting from 0): {cause}") from error


def checksums(chunk: Chunk) -> Checksums:
    """Of each column and of whole rows. They ignore the rows' order and where chunks are cut."""
    found: Checksums = {None: len(chunk)}
    rows = np.zeros(len(chunk), np.uint64)
    for name in sorted(chunk.columns):
        hashes = _hashes(chunk.columns[name])
        found[(name,)] = int(hashes.sum())
        rows *= _MULTIPLIER
        rows += hashes
    if len(chunk.columns) > 1:
        found[tuple(sorted(chunk.columns))] = int(_folded(rows * _MULTIPLIER).sum())
    return found


def checksums_of(source: Source, names: Sequence[str]) -> Checksums:
    """A source in chunks has them from its earlier passes."""
    return getattr(source, "checksums", None) or source.reduce(names, checksums)


def difference(earlier: Checksums, found: Checksums) -> str:
    """How the rows differ, or "" if they are the same in all the columns that both have."""
    for names, total in found.items():
        if (earlier.get(names, total) - total) % 2**64:
            if names is None:
                return f"{total:,} rows, not {earlier[None]:,}"
            return f"other values of {listed(names)}"
    return ""


def confirmed(earlier: Checksums, found: Checksums) -> Checksums:
    """The checksums of all the passes so far, if the latest agrees with the earlier ones."""
    if change := difference(earlier, found):
        raise LinregError(
            f"The data changed between passes: a later pass gave {change}. The source must "
            "give the same rows every time, so start a fresh iterator and seed any sampling."
        )
    return earlier | found


def _hashes(column: Column) -> Array:
    """A missing value has the hash 0, whatever the dtype that its chunk gave it."""
    if isinstance(column, Coded):
        by_level = pd.util.hash_array(np.array(list(map(str, column.levels)), dtype=object))
        return column.spread(by_level, np.uint64(0))
    if isinstance(column, pd.DatetimeIndex):
        column = np.where(column.isna(), np.nan, column.as_unit("us").asi8)
    values = column.values.sum(axis=1) if isinstance(column, Matrix) else np.asarray(column, float)
    hashes = _folded(values.view(np.uint64))
    hashes += _MULTIPLIER  # so that zero is not taken for missing
    hashes[np.isnan(values)] = 0
    return hashes


def _folded(bits: Array) -> Array:
    """Round numbers differ only in their high bits, which a sum would lose by overflow."""
    folded = bits >> np.uint64(32)
    folded ^= bits
    return folded
