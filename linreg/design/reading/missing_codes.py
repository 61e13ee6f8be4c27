"""A number such as -999 that a file has in place of a missing value."""

from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from linreg.arrays import Floats
from linreg.design.reading.sample import NumericSample
from linreg.errors import listed, warn
from linreg.formula.syntax import Node
from linreg.sources.misread.quantities import column_called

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
        if _may_be_low_code(least[j]) or greatest[j] in HIGH_CODES:
            codes, others = _codes_in(values[j])
            # A formula or subset that mentions the code has dealt with it.
            if codes and not any(f"{abs(codes[0]):.10g}" in node.text for node in expressions):
                shown = [f"{code:.10g}" for code in codes]
                warn(
                    f"{name} has {listed(shown)} in several rows, far from its other values (about "
                    f"{others[0]:.4g} to {others[-1]:.4g}). If that is a code for a missing value, "
                    f"read the file with na_values={{{name!r}: [{', '.join(shown)}]}}, or use "
                    f"{column_called(name)}.mask(lambda x: x.isin([{', '.join(shown)}]))."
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
