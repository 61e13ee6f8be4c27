"""A table whose cells are already text, and its layout for a terminal."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat

import pandas as pd

from linreg.report.numbers import LEGEND
from linreg.shortcuts import as_list

LINE_WIDTH = 80
ELLIPSIS = "..."


@dataclass(frozen=True)
class Grid:
    """What every output format is written from. `columns` holds the cells, column by column."""

    labels: list[str] | None
    names: list[str]
    columns: list[list[str]]
    stars: list[str] = field(default_factory=list)
    heading: str = ""
    footer: str = ""
    left_out: int = 0

    @property
    def header(self) -> list[str]:
        return [""] * (self.labels is not None) + self.names + [""] * bool(self.stars)

    @property
    def rows(self) -> list[tuple[str, ...]]:
        labels = [] if self.labels is None else [self.labels]
        return list(zip(*labels, *self.columns, *[self.stars] * bool(self.stars), strict=True))

    @property
    def alignment(self) -> list[str]:
        labels, stars = ["left"] * (self.labels is not None), ["left"] * bool(self.stars)
        return labels + ["right"] * len(self.names) + stars

    @property
    def notes(self) -> list[str]:
        """What goes under the table."""
        cut = f"[{self.left_out:,} rows left out]" if self.left_out else ""
        return [note for note in (LEGEND if self.stars else "", cut, self.footer) if note]

    def with_gap(self, left_out: int) -> "Grid":
        """This head and tail of a longer table, with a row of dots where the rest was."""

        def parted(cells: list[str]) -> list[str]:
            return [*cells[: len(cells) // 2], ELLIPSIS, *cells[len(cells) // 2 :]]

        labels, columns = parted(self.labels or []), [parted(cells) for cells in self.columns]
        return replace(self, labels=labels, columns=columns, left_out=left_out)


def label(value: object) -> str:
    """Any object as one line of text, with control characters spelled out as R spells them."""
    text = ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)
    if text.isprintable():
        return text
    hidden = ("Cc", "Cs", "Zl", "Zp")
    return "".join(repr(c)[1:-1] if unicodedata.category(c) in hidden else c for c in text)


def labels_of(axis: pd.Index) -> list[str]:
    return list(map(label, as_list(axis)))


def width(text: str) -> int:
    """The terminal cells that the text fills: two for a Chinese character, none for an accent."""
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return int(wcswidth(text))


def left(text: str, room: int) -> str:
    return text + " " * (room - width(text))


def right(text: str, room: int) -> str:
    return " " * (room - width(text)) + text


def table_text(grid: Grid) -> str:
    """The heading, the aligned columns and the notes."""
    columns = map(_aligned, zip(grid.header, *grid.rows, strict=True), grid.alignment)
    lines = [" ".join(row) for row in zip(*columns, strict=True)]
    heading = [grid.heading] if grid.heading else []
    return "\n".join(heading + lines + ["---"] * bool(grid.stars) + grid.notes)


def _aligned(cells: Sequence[str], side: str) -> list[str]:
    pad = str.ljust if side == "left" else str.rjust
    if "".join(cells).isascii():
        return list(map(pad, cells, repeat(max(map(len, cells)))))
    room = max(map(width, cells))
    return [pad(cell, len(cell) + room - width(cell)) for cell in cells]


def vector_text(names: list[str], cells: list[str], gap: int) -> str:
    """Names above their values, all equally wide, on as many pairs of lines as it takes."""
    room = max(map(width, names + cells))
    per_line = max(1, LINE_WIDTH // (room + gap))

    def line(texts: Iterable[str]) -> str:
        return "".join(right(text, room) + " " * gap for text in texts)

    starts = range(0, len(names), per_line)
    return "\n".join(line(row[i : i + per_line]) for i in starts for row in (names, cells))
