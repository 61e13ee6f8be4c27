"""Tell whether two passes read the same rows, without keeping any."""

import numpy as np
import pandas as pd

from linreg.arrays import Array
from linreg.errors import listed
from linreg.sources.columns import Coded, Column, Matrix
from linreg.sources.source import Chunk

# Under None, the number of rows; under some columns' names, the sum of their rows' hashes.
Checksums = dict[tuple[str, ...] | None, int]

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # odd, so that multiplying loses no bits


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


def difference(earlier: Checksums, found: Checksums) -> str:
    """How the rows differ, or "" if they are the same in all the columns that both have."""
    for names, total in found.items():
        if (earlier.get(names, total) - total) % 2**64:
            if names is None:
                return f"{total:,} rows, not {earlier[None]:,}"
            return f"other values of {listed(names)}"
    return ""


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
