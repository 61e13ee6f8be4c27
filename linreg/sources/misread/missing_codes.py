"""Find codes for missing values, such as -999.

A code is the least or greatest value of its column, looks like a code, stands in several rows, and
lies far from the other values.
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile

import numpy as np

from linreg.arrays import Array, Floats, Integers
from linreg.errors import listed
from linreg.sources.misread.quantities import column_called

_NINES = [10**n - less for n in range(2, 11) for less in (1, 2, 3)]
_REPEATS = [int(digit * n) for digit in "78" for n in range(2, 9)]
_DECIMALS = [float(f"{'9' * n}.{'9' * m}") for n in range(1, 7) for m in range(1, 5)]
_ROUND = [digit * 10**n for digit in range(1, 10) for n in range(7) if (digit, n) != (9, 0)]
_STORED = [float(np.float32(code)) for code in _DECIMALS]
# A round number is a code only if it is negative. A positive one is more often a dose or a cap.
HIGH_CODES = frozenset([*_NINES, *_REPEATS, *_DECIMALS, *_STORED, 32767, 65535, 2**31 - 1])
LOW_CODES = frozenset(-code for code in [*HIGH_CODES, *_ROUND, 9, 666, 6999, 32768, 2**31])
MAX_CODES = 5  # at one end of a column
MIN_GAP = 8  # between a code and the nearest other value
MIN_VALUES = 10  # distinct ones, for a column to be a measurement
SAMPLE_ROWS = 1024
EXTREMES = 16  # values that are kept at each end of a column


def codes_found(names: Sequence[str], values: Floats) -> Iterator[tuple[str, float, str]]:
    """The name, a code and a warning for each column with codes. `values` has a row for each."""
    least, greatest = np.fmin.reduce(values, 1).tolist(), np.fmax.reduce(values, 1).tolist()
    for j, name in enumerate(names):
        if greatest[j] in HIGH_CODES or _may_be_low_code(least[j]):
            codes, others = _codes_in(values[j])
            if shown := listed((f"{code:.10g}" for code in codes), 2 * MAX_CODES):
                message = (
                    f"{name} has {shown} in several rows, far from its other values (about "
                    f"{others[0]:.4g} to {others[-1]:.4g}). If that is a code for a missing value, "
                    f"read the file with na_values={{{name!r}: [{shown}]}}, or use "
                    f"{column_called(name)}.mask(lambda x: x.isin([{shown}]))."
                )
                yield name, codes[0], message


def sampled_rows(columns: list[tuple[Array, Array]]) -> Integers:
    """An even sample of long columns, each given with its range, and rows with codes it misses."""
    n_rows = len(columns[0][0])
    evenly = np.linspace(0, n_rows - 1, min(n_rows, SAMPLE_ROWS)).astype(np.intp)
    picks: list[Integers] = [evenly]
    for column, (least, greatest) in columns if n_rows > SAMPLE_ROWS else ():
        low, high = np.sort(column[evenly])[[1, -2]]
        if least < low and _may_be_low_code(float(least)):
            picks.append(_outermost(column, np.flatnonzero(column < low)))
        if greatest > high and float(greatest) in HIGH_CODES:
            picks.append(_outermost(column, np.flatnonzero(column > high)))
    return np.unique(np.concatenate(picks))


def _outermost(column: Array, rows: Integers) -> Integers:
    """Some of the rows of a tail: those at its ends, and an even sample."""
    rows = rows[np.argsort(column[rows])]
    return np.r_[rows[:EXTREMES], rows[:: len(rows) // SAMPLE_ROWS + 1], rows[-EXTREMES:]]


def ends_and_extremes(values: Floats) -> Floats:
    """Of each row of `values`: the first, the last, and the extremes, none more than twice."""
    if values.shape[1] <= 2 * EXTREMES + 2:
        return values
    inner = np.sort(values[:, 1:-1])
    inner[:, 2:][inner[:, 2:] == inner[:, :-2]] = np.nan
    inner.sort()
    low, high = inner[:, :EXTREMES], -np.sort(-inner[:, EXTREMES:])[:, :EXTREMES]
    return np.hstack([values[:, :1], low, high, values[:, -1:]])


def _codes_in(values: Floats) -> tuple[list[float], list[float]]:
    """The codes, and the other distinct values in order."""
    distinct = np.unique(values[~np.isnan(values)]).tolist()
    n_low = _leading(distinct, LOW_CODES) or int(_may_be_low_code(distinct[0]))
    n_high = _leading(distinct[::-1], HIGH_CODES)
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


def _leading(values: list[float], codes: frozenset[float]) -> int:
    return len(list(takewhile(codes.__contains__, values[:MAX_CODES])))


def _may_be_low_code(value: float) -> bool:
    return value in LOW_CODES or (value < -MIN_GAP and value.is_integer())


def _is_far_below(code: float, others: list[float]) -> bool:
    """The more a number looks like a code, the nearer it may stand."""
    gap, span = others[0] - code, others[-1] - others[0]
    is_measured, has_one_sign = len(others) >= MIN_VALUES, others[0] >= 0
    if code not in LOW_CODES:
        return is_measured and gap > 4 * span
    if -code not in _ROUND:
        return gap >= MIN_GAP and (gap > span or (is_measured and has_one_sign))
    if not is_measured:  # such as a design's -100, 0 and 50
        return gap >= MIN_GAP and gap > 4 * span
    # -10 may be one more step down from 0, 10, 20.
    return gap >= MIN_GAP and gap > (others[4] - others[0] if has_one_sign else span)


def _is_far_above(code: float, others: list[float]) -> bool:
    gap, span = code - others[-1], others[-1] - others[0]
    are_prices = len(others) > 2 and all(f"{value:g}".endswith("9") for value in others[-8:])
    far = span / 2 if len(others) >= MIN_VALUES else span
    return gap >= MIN_GAP and gap > far and not are_prices
