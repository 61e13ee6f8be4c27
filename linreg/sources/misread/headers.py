"""Headers that pandas misread, or that a formula cannot spell."""

import re
from collections.abc import Sequence
from math import isnan

import numpy as np
import pandas as pd

from linreg.arrays import column_at
from linreg.errors import LinregError, listed, suggestion, warn
from linreg.sources.memory import Memory
from linreg.sources.misread.quantities import is_number
from linreg.sources.source import Source

_PADDING = " \t\xa0\ufeff\"'#"


def hint_for_absent(name: str, source: Source, others: Sequence[str] = ()) -> str:
    """Why the data seem to lack this name, or which name may have been meant."""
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
    if counted or index.name is not None or index.nlevels > 1 or 0 in table.shape:
        return
    last = column_at(table, table.shape[1] - 1)
    if last.dtype != float or not (isnan((last := np.asarray(last))[0]) and np.isnan(last).all()):
        return
    if str(name := table.columns[-1]).startswith("Unnamed: "):
        return
    message = (
        f"The last column, {name!r}, is all missing and the index has no name. This happens "
        "when each row of a file ends in a separator, and it puts the values under the wrong "
        "headers: read the file with index_col=False. If the frame is right, drop that column."
    )
    picked_rows = index.dtype.kind == "i" and index.is_unique
    if not picked_rows or index.equals(pd.RangeIndex(1, len(index) + 1)):
        raise LinregError(message)
    warn(message)


def _header_problem(name: str, source: Source) -> str:
    for column in source.names:
        if column.removeprefix("ï»¿").strip(_PADDING) == name:
            return f" The header has {column!r}: {_tidying(column, name)}."
    for column in source.names:
        for separator in _likely_separators(column, len(source.names)):
            if name in (part.strip(" \"'") for part in column.split(separator)):
                option = repr(separator) if separator else r"r'\s+'"
                return f" The header was read as one name, {column!r}: read it with sep={option}."
    if quoted := needing_backticks(name, source):
        return quoted
    if isinstance(source, Memory) and isinstance(source.table, pd.DataFrame):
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
    if 2 * sum(map(is_number, source.names)) > len(source.names):
        return " The names are numbers: if the file has no header, read it with names=[...]."
    return ""


def _tidying(column: str, name: str) -> str:
    if column.lstrip(" ") == name:
        return "read the file with skipinitialspace=True"
    if column.strip() == name:
        return "tidy the names with df.columns = df.columns.str.strip()"
    return f"rename it with df.rename(columns={{{column!r}: {name!r}}})"


def _likely_separators(column: str, n_columns: int) -> list[str | None]:
    """None is any space. Among several columns, a comma or a space is just part of a name."""
    by_spaces = n_columns == 1 or (n_columns == 2 and len(column.split()) > 3)
    return [";", "\t", "|", *[","] * (n_columns <= 2), *[None] * by_spaces]


def needing_backticks(name: str, source: Source) -> str:
    """A formula reads CO(GT) as a call and J-D as a difference, and then seeks `name` in vain."""
    part = re.compile(rf"(?<![\w.]){re.escape(name)}(?![\w.])")
    whole = [f"`{column}`" for column in source.names if column != name and part.search(column)]
    return f" To name a column, put backticks round it: {listed(whole, 4)}." if whole else ""
