"""Decide whether the levels of a column are labels, or quantities that were read as labels.

Labels are few and they recur, or they are identifiers. Other levels that can be converted to
numbers or times are quantities.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence, Set
from math import gcd
from typing import Any

from linreg.errors import LinregError, warn
from linreg.labels import level_label
from linreg.sources.misread.quantities import (
    MISSING_MARKS,
    NUMBER,
    PUNCTUATED,
    are_numbers,
    bare_numbers_problem,
    column_called,
    is_number,
    periods_problem,
    times_problem,
    units_problem,
)

MAX_LABELS = 12  # that look like quantities, such as 10 mg or 4+
MAX_IN_SERIES = 30  # such as the days of a trial, the hours of a day or the chromosomes
_PADDING = " \t\r\n\0\u200b\ufeff"  # the last three are invisible
_PRINTED_GAPS = {"nan", "NaN", "<NA>", "NaT"}  # what astype(str) makes of a missing value
_GAP_AMONG_NUMBERS = (
    r"(?i)[\W_]*|#.*|n\W?[adr]\W?|dk|nan|nat|<na>|null|missing|unknown|not (available|applicable)"
)
_CODE = r"[A-Z]{1,2}|(?i:pre-?k|kindergarten|[a-z]\d+)|\d+[a-d]"  # such as chromosome X or 207a
_UNITS = "id|subj|subject|patient|participant|school|district"
_NAME_OF_UNITS = rf"(?i:(?<![a-z])({_UNITS})(nr|no|id)?`?$)|[a-z]I[Dd]$"


def refuse_misread_text(
    name: str,
    levels: Sequence[str],
    used: Sequence[str] = (),
    recurring: Collection[str] | None = None,
) -> None:
    """Text that is about to become a factor must not be numbers, dates or untidy labels."""
    if problem := text_problem(levels, name, used, recurring):
        raise LinregError(
            f"{name} is text, {problem}. To take each value as a level, write factor({name})."
        )


def text_problem(
    levels: Sequence[str],
    name: str = "",
    used: Sequence[str] = (),
    recurring: Collection[str] | None = None,
) -> str:
    """Why these should not be the levels of a factor, or "".

    A stray "?" turns numbers into text even if its row is not among those `used`. The levels
    that are `recurring` stand in more than one row; by default, all do.
    """
    used = used or levels
    common = set(used if recurring is None else recurring).intersection(used)
    return _quantity_problem(name, levels, used, common) or _label_problem(name, used)


def warn_of_misread_categories(name: str, levels: Sequence[Any], recurring: Set[Any]) -> None:
    """Categories are mostly meant, but read_spss and read_stata make them unasked."""
    if len(levels) <= MAX_LABELS:
        return
    used, as_text = list(map(level_label, levels)), all(isinstance(v, str) for v in levels)
    problem = periods_problem(used, name)
    if are_numbers(used):
        problem = (
            f"but holds numbers such as {next(filter(is_number, used))}; convert it with "
            f"pd.to_numeric({column_called(name)}.astype(object), errors='coerce'), or read an "
            "SPSS or Stata file with convert_categoricals=False"
        )
    if problem and not _are_identifiers(name, used, set(map(level_label, recurring)), as_text):
        warn(
            f"{name} is a categorical with {len(used):,} levels, {problem}. If each value is "
            f"meant as a level, write factor({name})."
        )


def _quantity_problem(
    name: str, levels: Sequence[str], used: Sequence[str], recurring: set[str]
) -> str:
    scattered = len(used) > max(2 * len(recurring), 3)
    many, long = (scattered or len(used) > most for most in (MAX_LABELS, MAX_IN_SERIES))
    if long and (problem := times_problem(used, name)):
        return problem
    if many and (problem := periods_problem(used, name) or units_problem(used, name)):
        return problem
    problem = bare_numbers_problem(levels, name) or bare_numbers_problem(used, name)
    return "" if problem and _are_labels(name, levels, used, recurring) else problem


def _are_labels(name: str, levels: Sequence[str], used: Sequence[str], recurring: set[str]) -> bool:
    """Is text that is mostly numbers a set of labels, such as 1, 2, 3, 4+?

    Labels must recur, and a rare one must have the form of another, so that it is no stray note.
    """
    odd = [level.strip() for level in levels if not is_number(level)]
    recur = 2 * len(recurring) > len(used)
    if odd and (not recur or all(re.fullmatch(PUNCTUATED, level) for level in odd)):
        return False
    if len(levels) > MAX_LABELS:
        return len(levels) <= MAX_IN_SERIES and _are_identifiers(name, levels, recurring, recur)
    if not odd:
        return True
    shapes = Counter(map(_shape, levels))
    return all(shapes[_shape(level)] > 1 for level in levels if level not in recurring) and not any(
        re.fullmatch(_GAP_AMONG_NUMBERS, level) for level in odd
    )


def _are_identifiers(
    name: str, levels: Sequence[str], recurring: Collection[str], likely: bool
) -> bool:
    """Do these numbers name units, such as subjects, rather than measure them?

    They do if the column's name says so, if they are padded like 007, if they count off from 0 or
    1, or if they are long and all recur. Where other signs make identifiers `likely`, long ones
    that lie far apart need not recur.
    """
    if re.search(_NAME_OF_UNITS, name) or any(re.match(r"0\d", level) for level in levels):
        return all(is_number(level) or _is_code(level) for level in levels)
    whole = [level for level in levels if re.fullmatch(r"\d{1,99}", level)]
    if not whole or not all(map(_is_code, set(levels).difference(whole))):
        return False
    numbers = list(map(int, whole))
    density = len(numbers) / (max(numbers) - min(numbers) + 1)
    # A count or a measurement has tails, in which its values stand alone.
    has_tails = sum(level not in recurring for level in whole) > len(whole) / 20
    if min(numbers) <= 1 and density > 0.5:
        return min(numbers) == 1 or (density == 1 and not has_tails)
    is_long = max(numbers) >= 200 and gcd(*numbers) == 1  # a measure may be rounded to tens
    return is_long and (not has_tails or (likely and density < 0.5))


def _is_code(level: str) -> bool:
    return bool(re.fullmatch(_CODE, level)) and not re.fullmatch(_GAP_AMONG_NUMBERS, level)


def _shape(level: str) -> str:
    return re.sub(rf"[<>≤≥]?=?{NUMBER}\+?", "0", level.strip())


def _label_problem(name: str, levels: Sequence[str]) -> str:
    for level in levels:
        if level.strip() in _PRINTED_GAPS:
            return (
                f"and {level!r} looks like a missing value that was made into text; restore it "
                f"with {column_called(name)}.replace({level!r}, None)"
            )
        if _tidied(level) in MISSING_MARKS:
            return f"and {level!r} looks like a missing value; read it with na_values=[{level!r}]"
    if len({level.casefold() for level in levels}) == 1:  # case is all they have, as in AA, Aa, aa
        return ""
    seen: dict[str, str] = {}
    for level in levels:
        if (other := seen.setdefault(_tidied(level).removesuffix("."), level)) != level:
            return (
                f"and {other!r} and {level!r} look alike, but for spaces, letter case, Unicode "
                f"form or a full stop; tidy them with {column_called(name)}.str.normalize('NFKC')"
                f".str.strip({_PADDING!r}).str.rstrip('.').str.lower()"
            )
    return ""


def _tidied(level: str) -> str:
    return unicodedata.normalize("NFKC", level).strip(_PADDING).strip().casefold()
