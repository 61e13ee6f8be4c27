"""Text that stands for numbers, dates or durations, and the call that converts it.

There is one rule: if most of a column's distinct values have a form, it holds that quantity.
Each `*_problem` gives the end of a sentence that begins "x is text, ", or "" if no form fits.
"""

import re
from collections.abc import Sequence
from itertools import product

from linreg.errors import listed

MAX_UNITS = 4  # in one column; more are the words of labels
MISSING_MARKS = {"?", ".", ""}

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_THOUSANDS = r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"
_DECIMAL_COMMA = r"[-+]?\d*,\d+([eE][-+]?\d+)?"
_GROUPED = r"[-+]?\d{1,3}([.,'\u2019\s]\d{2,3})+([.,]\d*)?"
PUNCTUATED = f"{_DECIMAL_COMMA}|{_THOUSANDS}|{_GROUPED}"  # an option of the reader would mend these
# Each form of a number, and its cure. The first that any value has is named.
_NUMBERS = {
    rf"(?!{_THOUSANDS}$){_DECIMAL_COMMA}": "a decimal comma; read the file with decimal=','",
    _THOUSANDS: "thousands marks; read the file with thousands=',' (or else decimal=',')",
    _GROUPED: "thousands marks; read the file with thousands= and decimal=",
    r"""[-+(=\u2212'"\s]*(R?[$€£¥₹]\s*)?-?\d[\d.,\s]*[$€£¥₹%)"-]?""": (
        "a currency sign, a percent sign or the like; strip it, then use pd.to_numeric"
    ),
}
_DECORATED = "|".join(_NUMBERS)
_MEASURE = (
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
_YEAR, _MONTH_NUMBER = r"(?:1[6-9]|20)\d\d", r"(?:0?[1-9]|1[0-2])"
_YEAR_LAST = r"(\d\d?)[-/.](\d\d?)[-/.]\d{2,4}" + _TIME
_NAMED_MONTH = (
    rf"(?:[a-z]{{3,9}},? )?(?:(?:{_DAY}{_GAP})?{MONTH}{_GAP}(?:{_DAY}{_GAP})?\d{{2,4}}"
    rf"|\d{{4}}{_GAP}{MONTH}(?:{_GAP}{_DAY})?){_TIME}"
)
_DURATION = r"(\d+ days?,? )?\d+:\d\d:\d\d(\.\d+)?|\d+ ?(h|hr) ?\d+ ?(m|min)( ?\d+ ?s)?"
_SHORT_DURATION = r"\d+:\d\d(\.\d+)?"

# Each form of a period, its frequency, and the replacement after which pandas reads it.
_PERIODS = {
    rf"{_YEAR}Q[1-4]": ("Q", ""),
    rf"{_YEAR}(?:[-/: ]?Q|:0?)[1-4]": ("Q", r"r'\D+0?', 'Q'"),
    rf"Q[1-4][-/ ]?{_YEAR}": ("Q", r"r'\D(\d)\D*(.+)', r'\2Q\1'"),
    rf"{_YEAR}-{_MONTH_NUMBER}|{MONTH}[- ]{_YEAR}|{_YEAR}[- ]{MONTH}": ("M", ""),
    rf"{_YEAR}(?:[-/:]|-?M){_MONTH_NUMBER}|{_MONTH_NUMBER}[-/]{_YEAR}": ("M", r"r'\D+', '-'"),
}
# Each form of a date or a time of day, and the call for the column {x}.
_DATES = {
    r"\d{4}[-/.]\d\d?[-/.]\d\d?" + _TIME: "pd.to_datetime({x}), or read it with parse_dates=",
    _YEAR_LAST: "pd.to_datetime({x}, {order}), or read it with parse_dates= and {order}{doubt}",
    rf"(?=...-){MONTH}-\d\d": "pd.to_datetime({x}, format='%b-%y'), with %d if those are days",
    rf"(?=... ){MONTH} \d\d": "pd.to_datetime({x}, format='%b %y'), with %d if those are days",
    rf"{_NAMED_MONTH}|\d\d?:\d\d(:\d\d)? ?[ap]m": "pd.to_datetime({x}, format='mixed')",
}


def is_number(text: str) -> bool:
    return re.fullmatch(NUMBER, text.strip()) is not None


def are_numbers(levels: Sequence[str]) -> bool:
    """Are most of the levels plain numbers?"""
    return bool(_most(NUMBER, _sample(levels)))


def column_called(name: str) -> str:
    """How the user would write the column in Python."""
    plain = re.fullmatch(r"`(.*)`|([\w.]+)", name)
    return f"df[{plain[1] or plain[2]!r}]" if plain else "column"


def as_numbers_problem(levels: Sequence[str], name: str = "") -> str:
    """Why text that is mostly numbers or times was not read as such, or "" for other text."""
    rules = (periods_problem, units_problem, times_problem, bare_numbers_problem)
    return next(filter(None, (rule(levels, name) for rule in rules)), "")


def lost_numbers_problem(levels: Sequence[str]) -> str:
    """The same, except that a mark such as "?" among plain numbers is no problem."""
    decorated = [v for v in levels if not is_number(v) and re.fullmatch(_DECORATED, v.strip())]
    return units_problem(levels, "") or times_problem(levels, "") or bare_numbers_problem(decorated)


def bare_numbers_problem(levels: Sequence[str], name: str = "") -> str:
    """Numbers with no unit, which a stray mark or their punctuation has made into text."""
    if not _most(f"{NUMBER}|{_DECORATED}", _sample(levels)) or times_problem(levels, name):
        return ""
    odd = [level for level in levels if not is_number(level)]
    for (form, cure), level in product(_NUMBERS.items(), odd[:1000]):
        if re.fullmatch(form, level.strip()):
            return f"but mostly numbers: {level!r} has {cure}"
    if odd:
        return (
            f"but mostly numbers: {odd[0]!r} is not one. If it marks a missing value, "
            f"read the file with na_values={odd[:3]}; if its row is not data, use skiprows="
        )
    what = f"{len(levels):,} distinct numbers"
    return _advice(what, levels[0], f"pd.to_numeric({column_called(name)})")


def periods_problem(levels: Sequence[str], name: str) -> str:
    """Here all must fit, since seasons such as 2010-11, 2011-12 and 2012-13 look like months."""
    sample = [text for text in _sample(levels) if text not in MISSING_MARKS]
    if not sample or not all(re.fullmatch("|".join(_PERIODS), v, re.IGNORECASE) for v in sample):
        return ""
    usual = max(_PERIODS, key=lambda form: len(_most(f"(?i){form}", sample)))
    frequency, replacement = _PERIODS[usual]
    text = f"{column_called(name)}.astype('string')"
    text += f".str.replace({replacement}, regex=True)" if replacement else ""
    call = f"pd.PeriodIndex({text}.fillna('NaT'), freq={frequency!r})"
    return _advice("months" if frequency == "M" else "quarters", sample[0], call)


def times_problem(levels: Sequence[str], name: str) -> str:
    """Dates, times of day or durations."""
    sample, x = _sample(levels), column_called(name)
    for form, call in _DATES.items():
        if found := _most(f"(?i){form}", sample):
            dated = found if form == _YEAR_LAST else ()
            day_first, month_first = (any(int(date[i]) > 12 for date in dated) for i in (1, 2))
            order = f"dayfirst={day_first or not month_first}"
            doubt = " (False, if the month comes first)" if day_first == month_first else ""
            call = call.format(x=x, order=order, doubt=doubt)
            return _advice("dates or times", found[0][0], call)
    if not (found := _most(f"{_DURATION}|{_SHORT_DURATION}", sample)):
        return ""
    short = [re.fullmatch(_SHORT_DURATION, time[0]) for time in found]
    call = f"pd.to_timedelta({x})"
    if all(short):
        call = f"pd.to_timedelta({x} + ':00'), or with '0:' + {x} if they are m:ss"
    elif any(short):  # a time under an hour was written without its hours
        call = rf"pd.to_timedelta({x}.replace(r'^(?=\d+:[\d.]+$)', '0:', regex=True))"
    return _advice("times", found[0][0], call)


def units_problem(levels: Sequence[str], name: str) -> str:
    """Numbers with a unit, a currency or a multiple, such as 1248 CC, $12 or 66.3K."""
    sample, x = _sample(levels), column_called(name)
    if heights := _most(f"{_FEET}.*", sample):
        call = f'{x}.str.extract(r"{_FEET}").astype(float).dot([12, 1])'
        return _advice("feet and inches", heights[0][0], call)
    measures = _most(_MEASURE, sample)
    marked = [found for found in measures if found["sign"] or found["unit"]]
    signs = sorted({found["sign"] for found in marked if found["sign"]})
    units = sorted({found["unit"].strip() for found in marked if found["unit"]})
    are_whole = not any("." in found["number"] for found in marked)
    if (
        not (2 * len(marked) > len(measures) or (marked and set(units) <= set(_MULTIPLES)))
        or len(units) > min(MAX_UNITS, len({found["number"] for found in measures}))
        or (are_whole and any(re.fullmatch(_NOT_A_MEASURE, found[0]) for found in marked))
        or any(re.fullmatch(MONTH, unit.lower()) for unit in units)
    ):
        return ""
    kinds = {None if unit in _MULTIPLES else unit.lower().removesuffix("s") for unit in units}
    if len(signs) > 1 or len(kinds) > 1:
        return (
            f"but holds numbers in several units ({listed([*signs, *units])}). Split them with "
            rf"{x}.str.extract(r'(\D*?)([-\d.,]+)\s*(.*)'), use pd.to_numeric, and bring "
            "them to one unit"
        )
    # In 300 K the K may be kelvins. Beside another multiple, a currency or a bare number it is not.
    is_lone = len(units) == 1 and not signs and all(m["unit"] for m in measures)
    multiples = {} if is_lone and marked[0]["unit"][0].isspace() else _MULTIPLES
    changes = {re.escape(sign): "" for sign in signs}
    if commas := [found["number"] for found in measures if "," in found["number"]]:
        are_thousands = all(re.fullmatch(_THOUSANDS, number) for number in commas)
        changes |= {",": ""} if are_thousands else {r"\.(?=\d{3})": "", ",": "."}
    for unit in sorted(units, key=len, reverse=True):
        changes[rf"\s*{re.escape(unit)}"] = multiples.get(unit, "")
    call = f"pd.to_numeric({x}.replace({changes}, regex=True)"
    strays = [text for text in sample if not re.fullmatch(_MEASURE, text)]
    call += f", errors='coerce'), which makes {strays[0]!r} missing" if strays else ")"
    return _advice("numbers with a unit or suffix,", marked[0][0], call)


def _advice(what: str, example: str, call: str) -> str:
    return f"but holds {what} such as {example!r}; convert it with {call}"


def _sample(levels: Sequence[str]) -> list[str]:
    return [text for level in levels[:: len(levels) // 1000 + 1] if (text := level.strip())]


def _most(form: str, sample: list[str]) -> list[re.Match[str]]:
    """The texts that have this form, if they are most of the sample."""
    matching = re.compile(form).fullmatch
    if not any(map(matching, sample[:: len(sample) // 30 + 1])):  # a glance clears most labels
        return []
    found = list(filter(None, map(matching, sample)))
    return found if 2 * len(found) > len(sample) - len(MISSING_MARKS.intersection(sample)) else []
