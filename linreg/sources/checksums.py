"""Tell whether two passes read the same rows, without keeping any.

Hashes see any change, but a mean that is computed in parallel differs in its last bits from run to
run. So floats whose hashes differ still count as the same if their sums, their squares and their
products with the neighbouring columns agree up to rounding.

These sums do not depend on the order of the rows. A change of order is found apart from them, by
each column's sum of position times value.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from linreg.arrays import Array
from linreg.errors import listed
from linreg.sources.columns import Coded, Column, Matrix, Times
from linreg.sources.source import Chunk, merged

ROUNDING = {4: 1e-5, 8: 1e-11}  # how far a computed float of so many bytes may vary, relatively
SUMMING = 1e-13  # the relative error of a sum here, which depends on the order of the rows
RUN = 512  # rows in one partial sum of products

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # odd, so that multiplying loses no bits
_MISSING = np.uint64(0xD1B54A32D192ED03)  # its hash, whatever the dtype that its chunk gave it


@dataclass(frozen=True)
class ColumnChecksum:
    """Sums over the rows of one column."""

    hashes: int
    missing: int
    values: float
    squares: float
    rounding: float  # the relative change that is allowed; zero unless it holds floats
    n_rows: int
    by_position: float  # the sum of each value times its position from 0

    def __add__(self, other: "ColumnChecksum") -> "ColumnChecksum":
        return ColumnChecksum(
            (self.hashes + other.hashes) % 2**64,
            self.missing + other.missing,
            self.values + other.values,
            self.squares + other.squares,
            max(self.rounding, other.rounding),
            self.n_rows + other.n_rows,
            self.by_position + other.by_position + self.n_rows * other.values,
        )


@dataclass(frozen=True)
class Checksums:
    """Of some columns on some rows. They do not depend on where the chunks are cut."""

    n_rows: int
    columns: dict[str, ColumnChecksum]
    rows: dict[tuple[str, ...], int]  # the sum of the hashes of whole rows of these columns
    products: dict[tuple[str, str], float]

    def __add__(self, other: "Checksums") -> "Checksums":
        """Of the rows of both."""
        return Checksums(*merged(tuple(vars(self).values()), tuple(vars(other).values())))

    def __or__(self, other: "Checksums") -> "Checksums":
        """Of the columns of both, as `other` last saw them."""
        seen = self.columns
        moved = {k for k, sums in other.columns.items() if seen.get(k, sums).hashes != sums.hashes}
        return Checksums(
            self.n_rows,
            self.columns | other.columns,
            {names: total for names, total in self.rows.items() if moved.isdisjoint(names)}
            | other.rows,
            self.products | other.products,
        )


def checksums(chunk: Chunk) -> Checksums:
    names, columns, numbers = tuple(sorted(chunk.columns)), {}, {}
    rows, hashes = np.zeros((2, len(chunk)), np.uint64)
    positions = np.arange(len(chunk), dtype=float)
    with np.errstate(all="ignore"):
        for name in names:
            values, rounding = _hash(chunk.columns[name], hashes)
            missing = 0
            if not np.isfinite(total := values.sum()):
                hashes[absent := np.isnan(values)] = _MISSING
                missing, values = int(absent.sum()), np.nan_to_num(values, posinf=1, neginf=-1)
                total = values.sum()
            rows += hashes
            rows *= _MULTIPLIER
            squares, by_position = _product(values, values), _product(positions, values)
            columns[name] = ColumnChecksum(
                int(hashes.sum()), missing, float(total), squares, rounding, len(chunk), by_position
            )
            numbers[name] = values
        products = {(a, b): _product(numbers[a], numbers[b]) for a, b in pairwise(names)}
    return Checksums(len(chunk), columns, {names: int(_folded(rows, hashes).sum())}, products)


def difference(earlier: Checksums, found: Checksums) -> str:
    """How the rows differ, or "" if they are the same in all the columns that both have."""
    if found.n_rows != earlier.n_rows:
        return f"{found.n_rows:,} rows, not {earlier.n_rows:,}"
    names = _changed_columns(earlier, found)
    return f"other values of {listed(names)}" if names else ""


def is_reordered(earlier: Checksums, found: Checksums) -> bool:
    """Given the same rows, did they come in another order?"""
    n = found.n_rows
    for name, new in found.columns.items():
        old = earlier.columns.get(name, new)
        rounding = 0.0 if old.hashes == new.hashes else new.rounding
        bound = n * (n * new.squares) ** 0.5  # of the sum, by the Cauchy-Schwarz inequality
        if abs(new.by_position - old.by_position) > (SUMMING + rounding / max(n, 1) ** 0.5) * bound:
            return True
    return False


def _changed_columns(earlier: Checksums, found: Checksums) -> tuple[str, ...]:
    """The first column with other values, or else some columns that are paired differently."""
    n, sums = found.n_rows, found.columns

    def agree(old: float, new: float, squares: float, *names: str) -> bool:
        """Independent rounding errors grow as sqrt(n). `squares` bounds the sum's square."""
        rounding = max(sums[name].rounding for name in names)
        return abs(new - old) <= (SUMMING + rounding / n**0.5) * squares**0.5

    rounded = set()
    for name, new in sums.items():
        if (old := earlier.columns.get(name, new)).hashes != new.hashes:
            if not (
                old.rounding
                and new.rounding
                and old.missing == new.missing
                and agree(old.values, new.values, n * new.squares, name)
                and agree(old.squares, new.squares, new.squares * new.squares, name)
                and np.isfinite(new.squares * new.squares)
            ):
                return (name,)
            rounded.add(name)
    for (a, b), product in found.products.items():
        before = earlier.products.get((a, b), product)
        if rounded and not agree(before, product, sums[a].squares * sums[b].squares, a, b):
            return a, b
    for names, total in found.rows.items():
        if (earlier.rows.get(names, total) - total) % 2**64 and rounded.isdisjoint(names):
            return names
    return ()


def _product(left: Array, right: Array) -> float:
    """Summed in short runs, so that the error does not grow with the chunk."""
    cut = len(left) % RUN
    runs = left[cut:].reshape(-1, 1, RUN) @ right[cut:].reshape(-1, RUN, 1)
    return float(runs.sum() + left[:cut] @ right[:cut])


def _hash(column: Column, hashes: Array) -> tuple[Array, float]:
    """Write each row's hash. Give a number for each row, and the rounding that those may carry."""
    if isinstance(column, Coded) and column.kind == "integer":
        return _hash(column.spread(np.array(column.levels, dtype=float), np.nan), hashes)[0], 0.0
    if isinstance(column, Coded):
        by_level = pd.util.hash_array(np.array(list(map(str, column.levels)), dtype=object))
        hashes[:] = column.spread(by_level, _MISSING)
        return hashes.view(np.int64) / 2.0**63, 0.0
    if isinstance(column, Times):  # in a unit that does not depend on where chunks are cut
        return _hash(replace(column, unit="seconds").counts, hashes)[0], 0.0
    given = column.values.sum(axis=1) if isinstance(column, Matrix) else column
    values = np.asarray(given, float)
    _folded(values.view(np.uint64), hashes)
    return values, ROUNDING.get(given.itemsize, 0.0) if given.dtype.kind == "f" else 0.0


def _folded(bits: Array, out: Array) -> Array:
    """Round numbers differ only in their high bits, which a sum would lose by overflow."""
    return np.bitwise_xor(np.right_shift(bits, np.uint64(32), out=out), bits, out=out)
