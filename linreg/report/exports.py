"""pandas' export keywords, applied to results in R's format. Each changes only what it names."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Protocol, Self

import pandas as pd

from linreg.errors import LinregError, UnknownKeywordError, listed, nearest_or_all
from linreg.report.grid import Grid, label
from linreg.report.markup import Authored, Destination, Markup, Sheet, deliver
from linreg.report.styles import column_cells

COLUMN_KEYWORDS = ("columns", "header", "formatters")  # which name the columns of one table
CELL_KEYWORDS = (*COLUMN_KEYWORDS, "index", "float_format", "na_rep", "decimal", "floatfmt")
_TABULATE_SPELLINGS = {"headers": "header", "showindex": "index", "missingval": "na_rep"}
_DEFAULTS = {"header": (True, "keys"), "index": (True, "always", "default"), "escape": (True,)}


class Tabular(Protocol):
    def _cells(self, options: Mapping[str, Any], cut: bool = False) -> tuple[Grid, pd.DataFrame]:
        """The formatted cells, and the values that they show."""


@dataclass(frozen=True)
class Selection:
    """Which columns are shown, under what names, and which are in a format of the user's."""

    options: Mapping[str, Any]
    aliases: Mapping[Any, str]
    formatters: Mapping[Any, Any]
    corner: str = ""

    @classmethod
    def of(cls, table: Tabular | None, options: Mapping[str, Any]) -> Self:
        """Lists are matched to the columns of `table`, so that they hold in each of its parts."""
        if table is None or options.keys().isdisjoint([*COLUMN_KEYWORDS, "floatfmt"]):
            return cls(options, {}, {})
        grid, values = table._cells(options)
        everything, names = list(values), [values.columns[j] for j in _printed(grid, values)]
        if "columns" in options:
            names = everything = list(options["columns"])
            for name in names:
                if name not in values:
                    known = nearest_or_all(label(name), list(map(label, values)))
                    raise LinregError(f"The table has no column {name!r}.{known}")

        def by_name(keyword: str, given: Any) -> dict[Any, Any]:
            if isinstance(given, Mapping):
                return dict(given)
            if len(given) not in (len(names), len(everything)):
                raise LinregError(f"{keyword} needs an entry for each of {listed(names)}.")
            return dict(zip(names if len(given) == len(names) else everything, given, strict=True))

        header, corner = options.get("header", False), ""
        header = {} if isinstance(header, bool) else header
        if isinstance(header, list | tuple) and len(header) == len(everything) + 1:
            corner, *header = header
        formatters = by_name("formatters", options.get("formatters", {}))
        if not isinstance(specs := options.get("floatfmt", ""), str):
            specs = specs[grid.labels is not None and options.get("index", True) :]
            floats = [(n, s) for n, s in zip(names, specs, strict=False) if _is_float(values[n])]
            formatters |= {name: f"{{:{spec}}}" for name, spec in floats}
        return cls(options, by_name("header", header), formatters, corner)

    def sheet(self, grid: Grid, values: pd.DataFrame) -> Sheet:
        if self.options.keys().isdisjoint(CELL_KEYWORDS):
            return Sheet(grid.header, grid.rows, grid.alignment, grid.heading, grid.notes)
        printed = _printed(grid, values)
        sides = grid.alignment[grid.labels is not None :]
        ready = dict(zip(printed, zip(grid.names, grid.columns, sides, strict=False), strict=True))
        wanted = self.options.get("columns")
        chosen = printed if wanted is None else _positions(values, wanted)
        columns: list[tuple[str, list[str], str]] = []
        if grid.labels is not None and self.options.get("index", True):
            columns.append((Authored(label(self.corner)), grid.labels, "left"))
        for j in chosen:
            column, key = values.iloc[:, j], values.columns[j]
            name, cells, side = ready.get(j) or (label(key), column_cells(column, 4), "right")
            name = Authored(label(self.aliases[key])) if key in self.aliases else name
            columns.append((name, self._reformatted(cells, column), side))
            if grid.stars and j == printed[-1]:
                columns.append(("", grid.stars, "left"))
        names, body, alignment = map(list, zip(*columns, strict=True)) if columns else ([], [], [])
        has_stars = bool(grid.stars) and printed[-1] in chosen
        notes = grid.notes[bool(grid.stars) and not has_stars :]  # the legend is the first
        header = None if self.options.get("header") is False else names
        return Sheet(header, list(zip(*body, strict=True)), alignment, grid.heading, notes)

    def _reformatted(self, cells: list[str], column: pd.Series) -> list[str]:
        options, how = self.options, self.formatters.get(column.name)
        if how is None and _is_float(column):
            spec = options.get("floatfmt")
            how = f"{{:{spec}}}" if isinstance(spec, str) else options.get("float_format")
        if how is not None:
            write = _formatter(how)
            pairs = zip(cells, column, strict=True)
            cells = [cell if pd.isna(x) else Authored(label(write(x))) for cell, x in pairs]
        if "decimal" in options and _is_float(column):
            cells = [Authored(cell.replace(".", options["decimal"])) for cell in cells]
        if "na_rep" in options:
            pairs = zip(cells, column.isna(), strict=True)
            cells = [Authored(options["na_rep"]) if missing else cell for cell, missing in pairs]
        return cells


AS_PRINTED = Selection({}, {}, {})


def exported(
    parts: Iterable[str | Tabular],
    markup: Markup,
    buf: Destination,
    given: Mapping[str, Any],
    table: Tabular | None = None,
) -> str | None:
    """A whole export. If the parts show one `table`, keywords may name its columns."""
    options = _changes(given)
    file = {name: options.pop(name) for name in ("mode", "encoding") if name in options}
    known = [*CELL_KEYWORDS, "caption", "escape", *markup.keywords]
    for name in options:
        if name not in known:
            raise UnknownKeywordError(
                f"The export has no argument {name!r}.{nearest_or_all(name, known)}"
            )
        if table is None and name in COLUMN_KEYWORDS and options[name]:
            raise LinregError(f"{name}= is for one table, such as a summary's coefficients.")
    text = written(parts, markup, Selection.of(table, options))
    return deliver(markup.captioned(text, options), buf, **file)


def written(
    parts: Iterable[str | Tabular],
    markup: Markup,
    selection: Selection = AS_PRINTED,
    cut: bool = False,
) -> str:
    """Each table, and each run of lines between tables, in the language of `markup`."""
    options, blocks = selection.options, []
    for is_text, run in groupby(parts, lambda part: isinstance(part, str)):
        if is_text:
            blocks.append(markup.text("\n".join(map(str, run))))
        else:
            tables = (part._cells(options, cut) for part in run if not isinstance(part, str))
            blocks += (markup.table(selection.sheet(*table), options) for table in tables)
    return "\n\n".join(filter(None, blocks))


def _changes(given: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords that are not at their defaults, in pandas' spelling."""
    changes = {}
    for spelling, value in given.items():
        name = _TABULATE_SPELLINGS.get(spelling, spelling)
        if value is None or (isinstance(value, bool | str) and value in _DEFAULTS.get(name, ())):
            continue
        changes[name] = False if name == "index" and value == "never" else value
    return changes


def _printed(grid: Grid, values: pd.DataFrame) -> list[int]:
    """The position of each printed column. A table of means holds tests that it does not print."""
    every = range(values.shape[1])
    if len(grid.names) == len(every):
        return list(every)
    return [j for j in every if label(values.columns[j]) in grid.names]


def _positions(values: pd.DataFrame, names: Iterable[Any]) -> list[int]:
    return [j for name in names for j, column in enumerate(values) if column == name]


def _is_float(column: pd.Series) -> bool:
    return bool(column.dtype.kind == "f")


def _formatter(how: Any) -> Callable[[Any], Any]:
    if not isinstance(how, str):
        return how
    return how.format if "{" in how else how.__mod__
