"""Decide whether text that is about to become a factor holds labels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

from linreg.errors import LinregError
from linreg.sources.misread.quantities import (
    MISSING_MARKS,
    MOST_NUMBERS_AS_LEVELS,
    NUMBER,
    bare_numbers_problem,
    column_called,
    is_number,
    is_punctuated,
    times_problem,
    units_problem,
)

MOST_LABELS = 12  # that look like numbers, such as 10 mg or 4+
_PRINTED_GAPS = {"nan", "NaN", "<NA>", "NaT"}  # what astype(str) makes of a missing value
_GAP_AMONG_NUMBERS = (
    r"(?i)[\W_]*|#.*|n\W?[ad]\W?|nan|nat|<na>|null|missing|unknown|not (available|applicable)"
)


def refuse_misread_text(
    name: str,
    levels: Sequence[str],
    used: Sequence[str] = (),
    recurring: Collection[str] | None = None,
) -> None:
    """Text that is about to become a factor must not be numbers, dates or untidy labels.

    A stray "?" turns numbers into text even if its row is not among those `used`. The levels
    that are `recurring` stand in more than one row; by default, all do.
    """
    used = used or levels
    lone = [] if recurring is None else [level for level in used if level not in recurring]
    if problem := _quantity_problem(name, levels, used, lone) or _label_problem(name, used):
        raise LinregError(
            f"{name} is text, {problem}. To take each value as a level, write factor({name})."
        )


def _quantity_problem(
    name: str, levels: Sequence[str], used: Sequence[str], lone: list[str]
) -> str:
    scattered = 2 * len(lone) > len(used) > 3
    if (scattered or len(used) > MOST_NUMBERS_AS_LEVELS) and (problem := times_problem(used, name)):
        return problem
    if (scattered or len(used) > MOST_LABELS) and (problem := units_problem(used, name)):
        return problem
    problem = bare_numbers_problem(levels) or bare_numbers_problem(used)
    return "" if problem and _are_labels(levels, used, lone) else problem


def _are_labels(levels: Sequence[str], used: Sequence[str], lone: list[str]) -> bool:
    """A few values that recur, such as 1, 2, 3 and 4+. A rare one must look like the others."""
    odd = [level.strip() for level in levels if not is_number(level)]
    if len(levels) > MOST_LABELS or 2 * len(lone) >= len(used) or all(map(is_punctuated, odd)):
        return False
    shapes = Counter(map(_shape, levels))
    rare = {*lone, *levels} - (set(used) - set(lone))
    return all(shapes[_shape(level)] > 1 for level in rare) and not any(
        re.fullmatch(_GAP_AMONG_NUMBERS, level) for level in odd
    )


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
        if (twin := seen.setdefault(_tidied(level).removesuffix("."), level)) != level:
            if twin.strip().endswith(".") != level.strip().endswith("."):
                return f"and {twin!r} and {level!r} differ by a full stop; use .str.rstrip('.')"
            if twin.strip().casefold() != level.strip().casefold():
                return f"and {twin!a} and {level!a} are one word; use .str.normalize('NFKC')"
            return (
                f"and {twin!r} and {level!r} differ only by spaces or letter case; "
                "tidy them with .str.strip().str.lower()"
            )
    return ""


def _tidied(level: str) -> str:
    return unicodedata.normalize("NFKC", level).strip().casefold()
