"""Numbers as R writes them.

R formats a column as a whole. Each value asks for the fewest digits that show it to `digits`
significant figures; the column takes the largest request, in fixed notation unless scientific
notation is narrower. To three digits, 1.5 and 0.01234 become 1.5000 and 0.0123.
"""

import math
from collections.abc import Iterable

import numpy as np

from linreg.arrays import EPSILON

SIGNIFICANCE = {"***": 0.001, "**": 0.01, "*": 0.05, ".": 0.1}
LEGEND = "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"


def format_number(x: float, digits: int = 7, *, nan: str = "NA") -> str:
    """R's `format(x, digits=)` of one number.

    >>> format_number(1 / 3, 4), format_number(100000), format_number(123456.7, 3)
    ('0.3333', '1e+05', '123457')
    """
    return format_column([x], digits, nan=nan)[0]


def format_column(values: Iterable[float], digits: int = 7, *, nan: str = "NA") -> list[str]:
    """R's `format(values, digits=)`: one notation, one number of decimals and one width.

    >>> format_column([1.5, -0.01234, float("nan")], 3)
    [' 1.5000', '-0.0123', '     NA']
    """
    listed = values.tolist() if isinstance(values, np.ndarray) else values
    numbers = [float(x) + 0.0 for x in listed]  # adding zero turns -0.0 into 0.0
    finite = list(filter(math.isfinite, numbers))
    notation, width = _notation(finite, digits)
    cells = [notation % x for x in numbers]
    if len(finite) < len(numbers):
        words = {"nan": nan, "inf": "Inf", "-inf": "-Inf"}
        cells = [words.get(cell, cell) for cell in cells]
    width = max([width, *map(len, cells)])
    return [cell.rjust(width) for cell in cells]


def _notation(numbers: list[float], digits: int) -> tuple[str, int]:
    """The format that these finite numbers share, and its width, which none of them may fill."""
    figures, whole_digits, decimals, exponent_width, sign = 1, 0, 0, 4, 0
    scientific = f"%#.{digits - 1}e"
    for x in numbers:
        mantissa, _, power = (scientific % abs(x)).partition("e")
        needed, exponent = len(mantissa.rstrip("0")) - 1, int(power)
        # 99999 rounds to 1e+05, but fixed notation still writes it with five digits.
        falls_short = exponent > digits and abs(x) + 0.5 < 10**exponent
        before_point = (x < 0) + (exponent + 1 - falls_short if exponent > 0 else 1)
        if needed > figures:
            figures = needed
        if needed - exponent - 1 > decimals:
            decimals = needed - exponent - 1
        if before_point > whole_digits:
            whole_digits = before_point
        if len(power) > 3:
            exponent_width = 5
        if x < 0:
            sign = 1
    fixed_width = whole_digits + (decimals > 0) + decimals
    scientific_width = sign + figures + (figures > 1) + exponent_width
    if fixed_width <= scientific_width:
        return f"%.{decimals}f", fixed_width
    return f"%.{figures - 1}e", scientific_width


def format_p_value(p: float, digits: int = 4) -> str:
    """R's `format.pval` of one p-value.

    >>> format_p_value(0.012345678), format_p_value(1e-20)
    ('0.01235', '< 2.2e-16')
    """
    return format_p_values([p], digits)[0]


def format_p_values(values: Iterable[float], digits: int = 4, *, nan: str = "NA") -> list[str]:
    """R's `format.pval`: the values from 0.0001 up are one column, the smaller ones another."""
    p_values = [float(p) for p in values]
    boundary = -4 if digits > 1 else -3
    columns: dict[bool, list[float]] = {}
    for p in p_values:
        if p >= EPSILON:
            columns.setdefault(math.log10(p) < boundary, []).append(p)
    written: dict[float, str] = {}
    for column in columns.values():
        written.update(zip(column, format_column(column, digits), strict=True))
    bound = _below_epsilon(digits, max(map(len, written.values()), default=0))
    return [bound if p < EPSILON else written.get(p, nan) for p in p_values]


def _below_epsilon(digits: int, width: int) -> str:
    """'< 2.2e-16', shortened where the other p-values, if any, fill only `width`."""
    figures = max(1, digits - 2)
    if 0 < width < figures + 6:
        figures = max(1, width - 7)
    space = "" if figures == 1 and width <= 6 else " "
    return f"<{space}{format_number(EPSILON, figures)}"


def stars(p: float) -> str:
    """The significance code of a p-value."""
    for code, level in SIGNIFICANCE.items():
        if p <= level:
            return code
    return ""


def rounded(x: float, decimals: int) -> float:
    """R's `round`: the nearer neighbour as doubles measure it, and the even one on a tie."""
    size = abs(x)
    if not 0 < size < math.inf or decimals > 308 or decimals + math.log10(size) > 15:
        return x
    scale = 10.0**decimals
    steps = math.floor(size * scale)
    below, above = steps / scale, (steps + 1) / scale
    fall, rise = size - below, above - size
    goes_down = fall < rise or (fall == rise and steps % 2 == 0)
    return math.copysign(below if goes_down else above, x)


def significant(x: float, digits: int) -> float:
    """R's `signif`."""
    if not math.isfinite(x) or abs(x) < 1e-300:
        return x
    shift = digits - 1 - math.floor(math.log10(abs(x)))
    scale = 10.0 ** abs(shift)
    return round(x * scale) / scale if shift > 0 else round(x / scale) * scale


def zap_small(values: Iterable[float], digits: int) -> list[float]:
    """R's `zapsmall`: keep only the decimals that matter beside the largest value."""
    numbers = [float(x) for x in values]
    largest = max((abs(x) for x in numbers if not math.isnan(x)), default=0)
    decimals = max(0, digits - math.log10(largest)) if largest else digits
    return [rounded(x, math.floor(decimals + 0.5)) for x in numbers]
