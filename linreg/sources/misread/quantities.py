"""Text that stands for numbers, dates or durations, and the call that converts it.

Each `*_problem` looks at the distinct values of a column. It gives the end of a sentence that
begins "x is text, ", or "" if its rule does not apply.
"""

import re
from collections.abc import Sequence

from linreg.errors import listed

MAX_UNITS = 4  # in one column; more are the words of labels
MISSING_MARKS = {"?", ".", ""}

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_THOUSANDS = r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"
_DECIMAL_COMMA = "has a decimal comma; read the file with decimal=','"
_PUNCTUATED = {
    "has thousands marks; read the file with thousands=',' (or decimal=',' for decimal commas)": (
        _THOUSANDS
    ),
    _DECIMAL_COMMA: r"[-+]?\d*,\d+([eE][-+]?\d+)?",
    "has thousands marks; read the file with thousands= and decimal=": (
        r"[-+]?\d{1,3}([.,'\u2019\s]\d{2,3})+([.,]\d*)?"
    ),
}
_DECORATED = _PUNCTUATED | {
    "has a currency sign, a percent sign or the like; strip it, then use pd.to_numeric": (
        r"""[-+(=\u2212'"\s]*(R?[$€£¥₹]\s*)?-?\d[\d.,\s]*[$€£¥₹%)"-]?"""
    ),
}
_MEASURE = re.compile(
    r"(?P<sign>R?[$€£¥₹]|Rs\.?|USD|EUR|GBP|CHF|INR)?\s*(?P<number>[-+]?\.?\d[\d.,]*)"
    r"(?P<unit>\s*(?:(?:[^\W\d_]|[°%$€£¥₹])(?:[^\W\d_]|/\d*|[.°]|(?<=[mt])[23]| (?=\D)){0,11}"
    r"|[+'\"]|/(?:5|10|100)))?"
)
_FEET = r"(\d)'\s*(\d+)"
_NOT_A_MEASURE = r"\d+(st|nd|rd|th|[^\W\dKkMBmgshdyLlxVW])"  # as in 21st, or class 12A
_MULTIPLES = {"K": "e3", "k": "e3", "M": "e6", "B": "e9", "bn": "e9"}

MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY, _GAP, _TIME = r"\d\d?(?:st|nd|rd|th)?", r"[-/.,\s]*", r"(?:,?[ T]\d.*)?"
_YEAR_LAST = r"(\d\d?)[-/.](\d\d?)[-/.]\d{2,4}" + _TIME
_YEAR_FIRST = r"\d{4}[-/.]\d\d?[-/.]\d\d?" + _TIME
_SHORT_MONTH = r"(?i)(?=[a-z]{3}[- ])" + MONTH + r"([- ])\d\d"
_NAMED_MONTH = (
    rf"(?i)(?:[a-z]{{3,9}},? )?(?:(?:{_DAY}{_GAP})?{MONTH}{_GAP}(?:{_DAY}{_GAP})?\d{{2,4}}"
    rf"|\d{{4}}{_GAP}{MONTH}(?:{_GAP}{_DAY})?){_TIME}"
)
_YEAR = r"(?:1[6-9]|20)\d\d"
_MONTH_NUMBER = r"(?:0?[1-9]|1[0-2])"
_IN_WORDS = rf"{MONTH}[- ]{_YEAR}|{_YEAR}[- ]{MONTH}"
_PERIODS = {
    "quarters": (rf"{_YEAR}(?:[-/: ]?Q|:0?)[1-4]|Q[1-4][-/ ]?{_YEAR}", "Q"),
    "months": (rf"{_YEAR}(?:[-/:]|-?M){_MONTH_NUMBER}|{_MONTH_NUMBER}[-/]{_YEAR}|{_IN_WORDS}", "M"),
}
_CLOCK = r"(?i)\d\d?:\d\d(:\d\d)? ?[ap]m"
_DURATION = r"(\d+ days?,? )?\d+:\d\d:\d\d(\.\d+)?|\d+ ?(h|hr) ?\d+ ?(m|min)( ?\d+ ?s)?"
_SHORT_DURATION = r"\d+:\d\d(\.\d+)?"


def is_number(text: str) -> bool:
    return re.fullmatch(NUMBER, text.strip()) is not None


def is_punctuated(text: str) -> bool:
    """A number that only a reader's option keeps from being one."""
    return any(re.fullmatch(form, text.strip()) for form in _PUNCTUATED.values())


def is_decorated(text: str) -> bool:
    """A number but for its punctuation, or a currency or percent sign."""
    return bool(_decoration(text))


def column_called(name: str) -> str:
    """How the user would write the column in Python."""
    plain = re.fullmatch(r"`(.*)`|([\w.]+)", name)
    return f"df[{plain[1] or plain[2]!r}]" if plain else "column"


def are_numbers(levels: Sequence[str]) -> bool:
    """Are most of the levels plain numbers?"""
    sample = _sample(levels)
    return _are_most([text for text in sample if is_number(text)], sample)


def as_numbers_problem(levels: Sequence[str], name: str = "") -> str:
    """Why text that is mostly numbers or times was not read as such, or "" for other text."""
    rules = (periods_problem, units_problem, bare_numbers_problem, times_problem)
    return next(filter(None, (rule(levels, name) for rule in rules)), "")


def bare_numbers_problem(levels: Sequence[str], name: str = "") -> str:
    """Numbers with no unit, which a stray mark or their punctuation has made into text."""
    sample = _sample(levels)
    if not _are_most([text for text in sample if is_number(text) or _decoration(text)], sample):
        return ""
    odd = [level for level in levels if not is_number(level)]
    if odd and all(re.fullmatch(f"{_YEAR_FIRST}|{_YEAR_LAST}", level) for level in odd[:50]):
        return ""
    if decorated := [(level, how) for level in odd[:1000] if (how := _decoration(level))]:
        level, how = min(decorated, key=lambda pair: pair[1] != _DECIMAL_COMMA)
        return f"but mostly numbers: {level!r} {how}"
    if odd:
        return (
            f"but mostly numbers: {odd[0]!r} is not one. If it marks a missing value, "
            f"read the file with na_values={odd[:3]}; if its row is not data, use skiprows="
        )
    return (
        f"but holds {len(levels):,} distinct numbers such as {levels[0]!r}; convert it with "
        f"pd.to_numeric({column_called(name)})"
    )


def periods_problem(levels: Sequence[str], name: str) -> str:
    """Months or quarters with their year, such as 2020-01, Jan 2020 or Q1 2020."""
    sample = _sample(levels)
    for what, (form, unit) in _PERIODS.items():
        # Seasons such as 2010-11, 2011-12 and 2012-13 are not all months.
        found = [text for text in sample if re.fullmatch(form, text, re.IGNORECASE)]
        if found and MISSING_MARKS.union(found).issuperset(sample):
            first = found[0]
            year, part = (r"\1", r"\2") if re.match(_YEAR, first) else (r"\2", r"\1")
            column = f"{column_called(name)}.astype('string')"
            if not re.fullmatch(rf"{_YEAR}(-\d\d|Q\d)|(?i:{_IN_WORDS})", first):
                spelled = f"{year}{'-' if unit == 'M' else 'Q'}{part}"
                parts = r"(\d{4})\D*0?(\d+)" if year == r"\1" else r"\D*(\d+)\D*(\d{4})"
                column += f".str.replace(r'{parts}', r'{spelled}', regex=True)"
            call = f"pd.PeriodIndex({column}.fillna('NaT'), freq={unit!r})"
            return f"but holds {what} such as {first!r}; convert it with {call}"
    return ""


def units_problem(levels: Sequence[str], name: str) -> str:
    """Numbers with a unit, a currency or a multiple, such as 1248 CC, $12 or 66.3K."""
    sample = _sample(levels)
    if _are_most(heights := [text for text in sample if re.match(_FEET, text)], sample):
        return (
            f"but holds feet and inches such as {heights[0]}; convert it with "
            f'{column_called(name)}.str.extract(r"{_FEET}").astype(float).dot([12, 1])'
        )
    measures = [found for text in sample if (found := _MEASURE.fullmatch(text))]
    marked = [found for found in measures if found["sign"] or found["unit"]]
    units = sorted({found["unit"].strip() for found in marked if found["unit"]})
    are_whole = not any("." in found["number"] for found in marked)
    if (
        not _are_most(measures, sample)
        or not (2 * len(marked) > len(measures) or (marked and set(units) <= set(_MULTIPLES)))
        or len(units) > MAX_UNITS
        or len({found["number"] for found in measures}) < len(units)
        or (are_whole and any(re.fullmatch(_NOT_A_MEASURE, found.string) for found in marked))
        or any(re.fullmatch(MONTH, unit.lower()) for unit in units)
    ):
        return ""
    column, example = column_called(name), marked[0].string
    signs = sorted({found["sign"] for found in marked if found["sign"]})
    kinds = {unit.lower().removesuffix("s") for unit in units if unit not in _MULTIPLES}
    if len(signs) > 1 or len(kinds) + bool(kinds and set(units) & set(_MULTIPLES)) > 1:
        return (
            f"but holds numbers in several units ({listed([*signs, *units])}). Split them with "
            rf"{column}.str.extract(r'(\D*?)([-\d.,]+)\s*(.*)'), use pd.to_numeric, and bring "
            "them to one unit"
        )
    # A lone K may be kelvins. Beside another multiple, a currency or a bare number it is not.
    scaled = not kinds and (len(units) > 1 or signs or len(marked) < len(measures))
    scaled = scaled or (not kinds and not (marked[0]["unit"] or " ")[0].isspace())
    changes = {re.escape(sign): "" for sign in signs}
    with_commas = [found["number"] for found in measures if "," in found["number"]]
    if all(re.fullmatch(_THOUSANDS, number) for number in with_commas):
        changes |= {",": ""} if with_commas else {}
    else:
        changes |= {r"\.(?=\d{3})": "", ",": "."}
    for unit in sorted(units, key=len, reverse=True):
        changes[rf"\s*{re.escape(unit)}"] = _MULTIPLES[unit] if scaled else ""
    written = ", ".join(f"{_raw(old)}: {new!r}" for old, new in changes.items())
    strays = [text for text in sample if not _MEASURE.fullmatch(text)]
    coerce, lost = (
        (", errors='coerce'", f", which makes {strays[0]!r} missing") if strays else ("", "")
    )
    return (
        f"but holds numbers with a unit or suffix, such as {example!r}; convert it with "
        f"pd.to_numeric({column}.replace({{{written}}}, regex=True){coerce}){lost}"
    )


def times_problem(levels: Sequence[str], name: str) -> str:
    """Dates, times of day or durations."""
    sample, column = _sample(levels), column_called(name)

    def matching(form: str) -> list[re.Match[str]]:
        found = [match for text in sample if (match := re.fullmatch(form, text))]
        return found if _are_most(found, sample) else []

    def advice(what: str, found: list[re.Match[str]], call: str) -> str:
        return f"but holds {what} such as {found[0].string!r}; convert it with {call}"

    if found := matching(_YEAR_FIRST):
        return advice("dates", found, f"pd.to_datetime({column}), or read it with parse_dates=")
    if found := matching(_YEAR_LAST):
        day_first, month_first = (any(int(match[i]) > 12 for match in found) for i in (1, 2))
        option = "dayfirst=False" if month_first and not day_first else "dayfirst=True"
        doubt = "" if day_first != month_first else " (False, if the month comes first)"
        call = f"pd.to_datetime({column}, {option}), or read it with parse_dates= and {option}"
        return advice("dates", found, call + doubt)
    if found := matching(_SHORT_MONTH):
        call = f"pd.to_datetime({column}, format='%b{found[0][1]}%y'), with %d if those are days"
        return advice("dates", found, call)
    if found := matching(_NAMED_MONTH) or matching(_CLOCK):
        return advice("dates or times", found, f"pd.to_datetime({column}, format='mixed')")
    if found := matching(f"{_DURATION}|{_SHORT_DURATION}"):
        short = [re.fullmatch(_SHORT_DURATION, match.string) for match in found]
        if all(short):
            call = f"pd.to_timedelta({column} + ':00'), or with '0:' + {column} if they are m:ss"
        elif any(short):  # a time under an hour was written without its hours
            call = rf"pd.to_timedelta({column}.replace(r'^(?=\d+:[\d.]+$)', '0:', regex=True))"
        else:
            call = f"pd.to_timedelta({column})"
        return advice("times", found, call)
    return ""


def _raw(pattern: str) -> str:
    return f'r"{pattern}"' if "'" in pattern else f"r'{pattern}'"


def _sample(levels: Sequence[str]) -> list[str]:
    return [text for level in levels[:: len(levels) // 1000 + 1] if (text := level.strip())]


def _are_most(some: Sequence[object], sample: list[str]) -> bool:
    return 2 * len(some) > len(sample) - len(MISSING_MARKS.intersection(sample))


def _decoration(text: str) -> str:
    return next((how for how, form in _DECORATED.items() if re.fullmatch(form, text.strip())), "")
