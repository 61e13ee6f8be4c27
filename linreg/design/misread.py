"""Recognise a frame that pandas misread, and say which `read_csv` option would mend it."""

import re
import unicodedata
from collections.abc import Sequence

import pandas as pd

from linreg.errors import LinregError, listed, suggestion, warn
from linreg.sources.memory import Memory
from linreg.sources.source import Source

MOST_NUMBERS_AS_LEVELS = 30

_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_DECORATED = {
    "has thousands marks; read the file with thousands=',' (or decimal=',' for decimal commas)": (
        r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"
    ),
    "has a decimal comma; read the file with decimal=','": r"[-+]?\d*,\d+([eE][-+]?\d+)?",
    "has thousands marks; read the file with thousands= and decimal=": (
        r"[-+]?\d{1,3}([.,'\u2019\s]\d{2,3})+([.,]\d*)?"
    ),
    "has a currency sign, a percent sign or the like; strip it, then use pd.to_numeric": (
        r"""[-+(=\u2212'"\s]*(R?[$€£¥₹]\s*)?-?\d[\d.,\s]*[$€£¥₹%)"-]?"""
    ),
}
_DATE = r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4})([ T]\d.*)?"
_MISSING_MARKS = {"?", ".", ""}
_SEPARATORS = (";", "\t", "|", ",", " ")


def refuse_misread_text(name: str, levels: Sequence[str], used: Sequence[str] = ()) -> None:
    """Text that is about to become a factor must not be numbers, dates or untidy labels.

    A stray "?" turns numbers into text even if its row is not among those `used`.
    """
    used = used or levels
    if problem := as_numbers_problem(levels) or as_numbers_problem(used) or _label_problem(used):
        raise LinregError(
            f"{name} is text, {problem}. To take each value as a level, write factor({name})."
        )


def as_numbers_problem(levels: Sequence[str]) -> str:
    """Why text that is mostly numbers was not read as numbers, or "" if it is no such text."""
    sample = [level for level in levels[:: len(levels) // 1000 + 1] if level.strip()]
    n_numbers = sum(bool(_is_number(level) or _decoration(level)) for level in sample)
    if 2 * n_numbers <= len(sample) - len(_MISSING_MARKS.intersection(sample)):
        return ""
    odd = [level for level in levels if not _is_number(level)]
    if odd and all(re.fullmatch(_DATE, level) for level in odd[:50]):
        return ""
    if decorated := [(level, how) for level in odd[:1000] if (how := _decoration(level))]:
        level, how = min(decorated, key=lambda pair: "decimal comma;" not in pair[1])
        return f"but mostly numbers: {level!r} {how}"
    if odd:
        return (
            f"but mostly numbers: {odd[0]!r} is not one. If it marks a missing value, "
            f"read the file with na_values={odd[:3]}; if its row is not data, use skiprows="
        )
    if len(levels) > MOST_NUMBERS_AS_LEVELS:
        return (
            f"but holds {len(levels):,} distinct numbers such as {levels[0]!r}; use pd.to_numeric"
        )
    return ""


def unknown_name(name: str, source: Source, others: Sequence[str] = ()) -> LinregError:
    hint = hint_for_absent(name, source, others)
    return LinregError(f"There is no column or variable named {name!r}.{hint}")


def hint_for_absent(name: str, source: Source, others: Sequence[str] = ()) -> str:
    hint = _header_problem(name, source) or suggestion(name, [*source.names, *others])
    if not hint and source.names:
        return f" The columns are {listed(map(repr, source.names))}."
    return hint


def refuse_swept_index(swept: Sequence[str]) -> None:
    for name in swept:
        if name.startswith("Unnamed: ") or not name:
            raise LinregError(
                f"The dot takes in the column {name!r}, which had no header in the file. If it "
                "holds row labels, read the file with index_col=0; if a title stands above the "
                "header, with skiprows=. Otherwise drop or rename it."
            )


def refuse_shifted_columns(table: pd.DataFrame) -> None:
    """When each row ends in a separator, pandas moves every value one column to the left."""
    index = table.index
    counted = isinstance(index, pd.RangeIndex) and index.start == 0
    if counted or index.name is not None or index.nlevels > 1 or table.empty:
        return
    last = table.iloc[:, -1]
    if last.dtype != float or last.notna().any() or str(last.name).startswith("Unnamed: "):
        return
    message = (
        f"The last column, {last.name!r}, is all missing and the index has no name. This happens "
        "when each row of a file ends in a separator, and it puts the values under the wrong "
        "headers: read the file with index_col=False. If the frame is right, drop that column."
    )
    picked_rows = index.dtype.kind == "i" and index.is_unique
    if not picked_rows or index.equals(pd.RangeIndex(1, len(index) + 1)):
        raise LinregError(message)
    warn(message)


def _is_number(text: str) -> bool:
    return re.fullmatch(_NUMBER, text.strip()) is not None


def _decoration(text: str) -> str:
    return next((how for how, form in _DECORATED.items() if re.fullmatch(form, text.strip())), "")


def _label_problem(levels: Sequence[str]) -> str:
    seen: dict[str, str] = {}
    for level in levels:
        tidy = unicodedata.normalize("NFKC", level).strip().casefold()
        if tidy in _MISSING_MARKS:
            return f"and {level!r} looks like a missing value; read it with na_values=[{level!r}]"
        if (twin := seen.setdefault(tidy.removesuffix("."), level)) != level:
            if twin.strip().endswith(".") != level.strip().endswith("."):
                return f"and {twin!r} and {level!r} differ by a full stop; use .str.rstrip('.')"
            if twin.strip().casefold() != level.strip().casefold():
                return f"and {twin!a} and {level!a} are one word; use .str.normalize('NFKC')"
            return (
                f"and {twin!r} and {level!r} differ only by spaces or letter case; "
                "tidy them with .str.strip().str.lower()"
            )
    if len(levels) > MOST_NUMBERS_AS_LEVELS and all(re.fullmatch(_DATE, v) for v in levels[:50]):
        return f"but holds dates such as {levels[0]!r}; read the file with parse_dates="
    return ""


def _header_problem(name: str, source: Source) -> str:
    for column in source.names:
        if column.strip(" \t\xa0\ufeff\"'#").removeprefix("ï»¿") == name:
            return (
                f" The header has {column!r}: read the file with skipinitialspace=True, "
                "or tidy the names with df.columns = df.columns.str.strip()."
            )
    for column in source.names:
        for separator in _SEPARATORS if len(source.names) <= 2 else _SEPARATORS[:3]:
            if name in (part.strip(" \"'") for part in column.split(separator)):
                option = r"r'\s+'" if separator == " " else repr(separator)
                return f" The header was read as one name, {column!r}: read it with sep={option}."
    if isinstance(source, Memory) and isinstance(source.table, pd.DataFrame):
        if name in source.table.index.names:
            return " It is in the index: make it a column with reset_index()."
        if source.table.columns.nlevels > 1:
            return " The header has several levels: give each column one name."
        for number, row in enumerate(source.table.iloc[:10, :200].itertuples(name=None)):
            cells = [*row[0], *row[1:]] if isinstance(row[0], tuple) else row
            words = (w for c in cells if isinstance(c, str) for w in re.split("[;\t|,]", c))
            if name in map(str.strip, words):
                return (
                    f" It stands in row {number} of the data, so a title was taken for the "
                    f"header: read the file with header={number + 1}, or with skiprows=."
                )
    if 2 * sum(map(_is_number, source.names)) > len(source.names):
        return " The names are numbers: if the file has no header, read it with names=[...]."
    return ""
