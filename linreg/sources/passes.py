"""What every chunked source does on a pass: name the chunk that fails, and notice changed rows."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd

from linreg.errors import LinregError
from linreg.sources.columns import Coded, Column
from linreg.sources.source import Chunk

Checksums = dict[str | None, int]  # by column; under None, the number of rows


@contextmanager
def naming_chunk(number: int) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = error if isinstance(error, LinregError) else f"{type(error).__name__}: {error}"
        raise LinregError(f"In chunk {number} (counting from 0): {cause}") from error


def checksums(chunk: Chunk) -> Checksums:
    """Sums that do not depend on the order of the rows, or on where the chunks are cut."""
    return {None: len(chunk)} | {name: _checksum(c) for name, c in chunk.columns.items()}


def require_same_rows(earlier: Checksums, found: Checksums) -> None:
    """Compare a pass with the `earlier` ones, and add its new columns to them."""
    for name, total in found.items():
        if (earlier.setdefault(name, total) - total) % 2**64:
            change = f"other values of {name}" if name else f"{total:,} rows, not {earlier[None]:,}"
            raise LinregError(
                f"The data changed between passes: a later pass gave {change}. The source must "
                "give the same rows every time, so start a fresh iterator and seed any sampling."
            )


def _checksum(column: Column) -> int:
    if isinstance(column, Coded):
        hashes = pd.util.hash_array(np.array([str(level) for level in column.levels], dtype=object))
        return int(column.spread(hashes, np.uint64(0)).sum())
    if isinstance(column, pd.DatetimeIndex):
        return int(column.dropna().as_unit("us").asi8.sum())
    values = np.asarray(column, dtype=float)
    bits = values.view(np.uint64)
    mixed = bits ^ (bits >> np.uint64(32))  # round numbers differ only in their high bits
    return int(mixed.sum(where=values == values))
