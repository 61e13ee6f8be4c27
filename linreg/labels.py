"""How R spells a value as a label, how it sorts labels, and how it labels its plots."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime, time
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

# These functions only make a factor of their first argument, so a label may leave them out.
ONLY_CODING = ("factor", "as.factor", "ordered", "as.ordered", "relevel", "C", "lump")
# In an English locale these come before the digits and the letters, in this order.
_PUNCTUATION = "\t\n _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
_PUNCTUATION_FIRST = {ord(mark): rank for rank, mark in enumerate(_PUNCTUATION)}
_PLAIN_LETTERS = str.maketrans({"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d"})


class ResidualStyle(NamedTuple):
    """The axis labels of the plots of residuals, and their smoother. The defaults are lm's."""

    fitted: str = "Fitted values"
    residuals: str = "Residuals"
    weighted_residuals: str = "Weighted residuals"
    standardized: str = "Standardized residuals"
    qq: str = "Standardized residuals"
    response: str = ""  # if not the formula's own
    robust: bool = True  # discount outliers. In a glm, the rare outcomes would all count as such


def number_label(number: float, digits: int = 15) -> str:
    """The shorter of the fixed and the scientific spelling; fixed wins a tie."""
    if not math.isfinite(number):
        return "NaN" if math.isnan(number) else "Inf" if number > 0 else "-Inf"
    rounded = float(f"{number:.{digits}g}") + 0.0  # adding zero removes the sign of -0
    rounded = rounded if math.isfinite(rounded) else number
    scientific = np.format_float_scientific(rounded, trim="-")
    return min(np.format_float_positional(rounded, trim="-"), scientific, key=len)


def level_label(value: object) -> str:
    """The label of a factor level."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, Integral):  # only a double is ever written 1e+05
        return str(int(value))
    if isinstance(value, np.float32):
        return number_label(float(str(value)))  # 0.1, not 0.100000001490116
    if isinstance(value, Real):
        return number_label(float(value))
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value)


def english_order(label: str) -> tuple[str, str, str]:
    """A sort key: letters first, then accents, then case, with `a` before `A`."""
    letters = accented = label.casefold()
    if not label.isascii():
        accented = unicodedata.normalize("NFKD", letters)
        letters = "".join(c for c in accented if not unicodedata.combining(c))
        letters = letters.translate(_PLAIN_LETTERS)
    return letters.translate(_PUNCTUATION_FIRST), accented, label.swapcase()


def told_apart(names: list[str], fuller: Callable[[], list[str]] | None = None) -> list[str]:
    """Names that clash take their `fuller` spelling, and then a number, as in R's make.unique."""
    if len(taken := set(names)) == len(names):
        return names
    counts = Counter(names)
    if fuller is not None:
        pairs = zip(names, fuller(), strict=True)
        return told_apart([full if counts[name] > 1 else name for name, full in pairs])
    distinct: list[str] = []
    numbers: dict[str, int] = {}
    for name in names:
        numbered = name
        while name in numbers and numbered in taken:
            numbers[name] += 1
            numbered = f"{name}.{numbers[name]}"
        numbers.setdefault(name, 0)
        taken.add(numbered)
        distinct.append(numbered)
    return distinct


def sorted_levels(levels: Iterable[Any]) -> tuple[Any, ...]:
    levels = tuple(levels)
    if any(isinstance(level, str) for level in levels):
        return tuple(sorted(levels, key=lambda level: english_order(level_label(level))))
    return tuple(sorted(levels))


def matching(pattern: str, names: Iterable[str]) -> list[str]:
    """Those that hold the text as it stands, or a match of it as a regular expression."""
    try:
        search = re.compile(f"{pattern}|{re.escape(pattern)}").search
    except re.error:
        search = re.compile(re.escape(pattern)).search
    return list(filter(search, names))


def abbreviated(names: list[str], least: int = 4) -> list[str]:
    """As R's `abbreviate`: the `least` characters, and more for names that would clash."""
    short = [_shortened(name, least) for name in names]
    for length in range(least + 1, max(map(len, names), default=0) + 1):
        counts = Counter(short)
        pairs = zip(names, short, strict=True)
        short = [_shortened(name, length) if counts[old] > 1 else old for name, old in pairs]
    return told_apart(short)


def _shortened(name: str, length: int) -> str:
    """Letters go from the end: small vowels, small consonants, the rest. Initials stay."""
    if len(name) <= length:
        return name
    for kind in (r"[aeiou](?!\S)", "[aeiou]", r"[a-z](?!\S)", "[a-z]", r"\S"):
        spare = re.compile(rf"(?<=\S){kind}")
        for i in reversed(range(len(name))):
            if len(name) - name.count(" ") > length and spare.match(name, i):
                name = name[:i] + name[i + 1 :]
    return name.replace(" ", "")
