"""A table whose cells are already text, and its layout for a terminal."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from linreg.report.numbers import LEGEND

LINE_WIDTH = 80
ELLIPSIS = "..."
_PADDING_BEFORE = {"left": 0, "center": 0.5, "right": 1}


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
    flush_left: Sequence[str] = ()  # the names of columns that are not set flush right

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
        return labels + ["left" if n in self.flush_left else "right" for n in self.names] + stars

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
    return list(map(label, axis.tolist()))


def width(text: str) -> int:
    """The terminal cells that the text fills: two for a Chinese character, none for an accent."""
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return int(wcswidth(text))


def aligned(cells: Sequence[str], side: str, least: int = 0) -> list[str]:
    """The cells at one width, of at least `least`. `side` is "left", "right" or "center"."""
    widths = list(map(width, cells))
    common, share = max([least, *widths]), _PADDING_BEFORE[side]
    return [
        (" " * int(share * (common - filled)) + cell).ljust(len(cell) + common - filled)
        for cell, filled in zip(cells, widths, strict=True)
    ]


def table_text(grid: Grid) -> str:
    """The heading, the aligned columns and the notes."""
    columns = map(aligned, zip(grid.header, *grid.rows, strict=True), grid.alignment)
    lines = [" ".join(row) for row in zip(*columns, strict=True)]
    heading = [grid.heading] if grid.heading else []
    return "\n".join(heading + lines + ["---"] * bool(grid.stars) + grid.notes)


def vector_text(names: list[str], cells: list[str], gap: int) -> str:
    """Names above their values, all equally wide, on as many pairs of lines as it takes."""
    texts = [text + " " * gap for text in aligned(names + cells, "right")]
    rows = texts[: len(names)], texts[len(names) :]
    per_line = max(1, LINE_WIDTH // width(texts[0]))
    starts = range(0, len(names), per_line)
    return "\n".join("".join(row[i : i + per_line]) for i in starts for row in rows)
