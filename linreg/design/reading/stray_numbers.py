"""A sample of the numeric columns, and the codes for missing values, such as -999, in it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from math import isclose
from typing import Any

import numpy as np

from linreg.arrays import Array, Floats
from linreg.design.frame import Rows
from linreg.design.reading.subtotals import FROM_BOTTOM, FROM_TOP, subtotals_problem
from linreg.errors import listed, warn
from linreg.formula.syntax import Constant, Name, Node, walk
from linreg.sources.misread.quantities import column_called

MOST_ROWS = 2048
EXTREMES = 16
CACHED_ROWS = 2**16


@dataclass(frozen=True, eq=False)
class NumericSample:
    names: tuple[str, ...]
    values: Floats  # a row for each name, which starts and ends as the rows used do. NaN is a gap
    ends: tuple[Any, Any]  # the labels of the first and last rows used
    n_rows: int
    sums: Floats | None  # over all rows, used or not; None if that would have cost a pass
    subtotals: tuple[str, str]  # what was found from the top, and from the bottom

    @classmethod
    def of(
        cls,
        columns: dict[str, Array],
        rows: Rows,
        known: dict[str, tuple[Any, Array | None]],
        whole: bool,
    ) -> "NumericSample":
        """`known` spares work. It has some columns' values in the rows used, and their range."""
        n_rows, index = len(next(iter(columns.values()))), rows.index
        all_used = rows.are_all
        if n_rows <= MOST_ROWS:
            values = np.array(list(columns.values()), dtype=float)
            with np.errstate(all="ignore"):
                sums = values.sum(axis=1) if all_used else np.nansum(values, axis=1)
            values = values if all_used else values[:, rows.positions(n_rows)]
        else:
            evenly = np.linspace(0, len(index) - 1, min(len(index), MOST_ROWS // 2)).astype(np.intp)
            picks = evenly if all_used else rows.positions(n_rows)[evenly]
            values, sums = np.array([c[picks] for c in columns.values()], dtype=float), None
            for name, sample in zip(columns, values, strict=True):
                column, ends = known.get(name) or (rows.of(columns[name]), None)
                tails = _tails(column, sample, *(range_of(column) if ends is None else ends))
                if tails:
                    inner = sample[1:-1]
                    inner[np.isin(inner, tails)] = np.nan  # or one row would seem to be two
                    inner[: len(tails)] = tails
        top, bottom = (
            subtotals_problem(columns, rows, end, whole) for end in (FROM_TOP, FROM_BOTTOM)
        )
        return cls(tuple(columns), values, (index[0], index[-1]), len(index), sums, (top, bottom))

    def __add__(self, other: "NumericSample") -> "NumericSample":
        if self.names != other.names:  # a column that is text in some chunks
            return self
        values = np.hstack([self.values, other.values])
        sums = None if self.sums is None or other.sums is None else self.sums + other.sums
        ends = self.ends[0], other.ends[1]
        subtotals = self.subtotals[0], other.subtotals[1]
        n_rows = self.n_rows + other.n_rows
        return NumericSample(self.names, values, ends, n_rows, sums, subtotals).outlined()

    def outlined(self) -> "NumericSample":
        """What a chunk hands back: its ends, and each column's extremes, none more than twice."""
        if self.values.shape[1] <= 2 * EXTREMES + 2:
            return self
        inner = np.sort(self.values[:, 1:-1])
        inner[:, 2:][inner[:, 2:] == inner[:, :-2]] = np.nan
        inner.sort()
        low, high = inner[:, :EXTREMES], -np.sort(-inner[:, EXTREMES:])[:, :EXTREMES]
        return replace(self, values=np.hstack([self.values[:, :1], low, high, self.values[:, -1:]]))


def range_of(column: Array) -> Array:
    """The least and the greatest, in one pass over memory. NaN if any value is."""
    blocks = (column[first : first + CACHED_ROWS] for first in range(0, len(column), CACHED_ROWS))
    ends = np.array([(block.min(), block.max()) for block in blocks])
    return np.array([ends.min(), ends.max()])


def _tails(column: Array, sample: Floats, least: float, greatest: float) -> list[float]:
    """What the sample missed at an end that may be a code: the outermost values, and a repeat."""
    if len(sample) == len(column):
        return []
    inner, found = column[1:-1], []
    if _may_be_low_code(float(least)) and np.count_nonzero(sample == least) < 2:
        found += _outermost(np.sort(inner[inner <= sample.min()]))
    if float(greatest) in HIGH_CODES and np.count_nonzero(sample == greatest) < 2:
        found += _outermost(np.sort(inner[inner >= sample.max()])[::-1])
    return found


def _outermost(ordered: Array) -> list[float]:
    thirds = np.flatnonzero(ordered[2:] == ordered[:-2]) + 2
    return np.delete(ordered, thirds)[:EXTREMES].tolist()


_NINES = [10**n - less for n in range(2, 11) for less in (1, 2, 3)]
_REPEATS = [int(digit * n) for digit in "78" for n in range(2, 9)]
_DECIMALS = [float(f"{'9' * n}.{'9' * m}") for n in range(1, 7) for m in range(1, 5)]
_ROUND = [digit * 10**n for digit in range(1, 10) for n in range(7) if (digit, n) != (9, 0)]
_STORED = [float(np.float32(code)) for code in _DECIMALS]
# A positive round number is more often a dose or a cap.
HIGH_CODES = frozenset([*_NINES, *_REPEATS, *_DECIMALS, *_STORED, 32767, 65535, 2**31 - 1])
LOW_CODES = frozenset(-code for code in [*HIGH_CODES, *_ROUND, 9, 666, 6999, 32768, 2**31])
MOST_CODES = 5  # at one end of a column
LEAST_GAP = 8
LEAST_VALUES = 10  # distinct ones, for a column to be a measurement


def warn_of_codes(sample: NumericSample, expressions: Sequence[Node]) -> None:
    values = sample.values
    least, greatest = np.fmin.reduce(values, 1).tolist(), np.fmax.reduce(values, 1).tolist()
    for j, name in enumerate(sample.names):
        if greatest[j] in HIGH_CODES or (least[j] < 0 and _may_be_low_code(least[j])):
            codes, others = _codes_in(values[j])
            if codes and not any(_deals_with(node, name, codes[0]) for node in expressions):
                shown = [f"{code:.10g}" for code in codes]
                warn(
                    f"{name} has {listed(shown)} in several rows, far from its other values (about "
                    f"{others[0]:.4g} to {others[-1]:.4g}). If that is a code for a missing value, "
                    f"read the file with na_values={{{name!r}: [{', '.join(shown)}]}}, or use "
                    f"{column_called(name)}.mask(lambda x: x.isin([{', '.join(shown)}]))."
                )


def _deals_with(expression: Node, name: str, code: float) -> bool:
    """It has both the column and the code, as `I(x == -999)` does. The minus is an operator."""
    nodes = list(walk(expression))
    numbers = (n.value for n in nodes if isinstance(n, Constant) and isinstance(n.value, float))
    return any(isinstance(node, Name) and node.key == name for node in nodes) and any(
        isclose(abs(number), abs(code), rel_tol=2**-23) for number in numbers
    )


def _codes_in(values: Floats) -> tuple[list[float], list[float]]:
    """The codes, and the other distinct values in order."""
    ordered = np.sort(values[~np.isnan(values)])
    distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])].tolist()
    n_low = _run(distinct, LOW_CODES) or int(_may_be_low_code(distinct[0]))
    n_high = _run(distinct[::-1], HIGH_CODES)
    for low in range(n_low, -1, -1):
        for high in range(n_high, -1 if low else 0, -1):
            others = distinct[low : len(distinct) - high]
            below, above = distinct[:low], distinct[len(distinct) - high :]
            if (
                len(others) > 1
                and (not below or _is_far_below(below[-1], others))
                and (not above or _is_far_above(above[0], others))
                and np.isin(values, below + above).sum() > low + high
            ):
                return below + above, others
    return [], distinct


def _run(values: list[float], codes: frozenset[float]) -> int:
    return len(list(takewhile(codes.__contains__, values[:MOST_CODES])))


def _may_be_low_code(value: float) -> bool:
    return value in LOW_CODES or (value < -LEAST_GAP and value.is_integer())


def _is_far_below(code: float, others: list[float]) -> bool:
    """The more a number looks like a code, the nearer it may stand."""
    gap, span = others[0] - code, others[-1] - others[0]
    is_measured, has_one_sign = len(others) >= LEAST_VALUES, others[0] >= 0
    if code not in LOW_CODES:
        return is_measured and gap > 4 * span
    if -code not in _ROUND:
        return gap >= LEAST_GAP and (gap > span or (is_measured and has_one_sign))
    if not is_measured:  # such as a design's -100, 0 and 50
        return gap >= LEAST_GAP and gap > 4 * span
    # -10 may be one more step down from 0, 10, 20.
    return gap >= LEAST_GAP and gap > (others[4] - others[0] if has_one_sign else span)


def _is_far_above(code: float, others: list[float]) -> bool:
    gap, span = code - others[-1], others[-1] - others[0]
    are_prices = len(others) > 2 and all(f"{value:g}".endswith("9") for value in others[-8:])
    far = span / 2 if len(others) >= LEAST_VALUES else span
    return gap >= LEAST_GAP and gap > far and not are_prices
