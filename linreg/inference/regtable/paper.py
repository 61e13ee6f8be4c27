"""A table for a paper, in no format yet: its cells, and how its numbers are aligned.

A column is centred, and each number in it is padded to the reach of the widest on either side of
the decimal point. So the alignment needs no LaTeX package and no style sheet.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import floor, isfinite, log10

from linreg.report.grid import label

MIN_FIXED, MAX_FIXED = 1e-4, 1e9
MAX_FIGURES = 7  # a large number gives up its decimals for them
# Raw text is marked within a cell, so that a level beside it is still escaped. The marks are
# lone surrogates, which no valid text holds, so a level cannot pass for raw text.
RAW = re.compile("\ud800([^\ud801]*)\ud801")


class Number(str):
    """A cell that is aligned on its decimal point. It may have parentheses or stars."""


class Centred(str):
    """An interval, or a figure at the foot. Cells of neither class are text."""


Row = list[str]
Head = list[tuple[str, int]]  # each heading, and how many columns it stands over
Padded = tuple[float, str, float]  # the space on the left, the cell, and the space on the right
Measure = Callable[[str], float]


@dataclass(frozen=True)
class PaperTable:
    heads: list[Head]  # the last has a heading for every column of numbers
    sections: list[list[Row]]  # parted by rules; a row starts with its label
    title: str
    notes: list[str]
    label: str

    def padded(self, measure: Measure) -> list[list[list[Padded]]]:
        rows = [row for section in self.sections for row in section]
        columns = (_padded(column, measure) for column in zip(*rows, strict=True))
        padded = zip(*columns, strict=True)
        return [[list(next(padded)) for _ in section] for section in self.sections if section]

    def widths(self, measure: Measure, gap: float) -> list[float]:
        """Of each column. A heading that is wider than its columns widens them all."""
        widths = [0.0] * (1 + len(self.heads[-1]))
        for row in (row for section in self.padded(measure) for row in section):
            widths = [max(w, a + measure(c) + b) for w, (a, c, b) in zip(widths, row, strict=True)]
        for head in reversed(self.heads):
            for text, own in spans(head):
                lack = measure(text) - sum(widths[own]) - gap * (len(widths[own]) - 1)
                widths[own] = [w + max(lack, 0) / len(widths[own]) for w in widths[own]]
        return widths


def spans(head: Head) -> Iterator[tuple[str, slice]]:
    start = 1
    for text, count in head:
        yield text, slice(start, start := start + count)


def raw(text: str) -> str:
    return f"\ud800{text}\ud801" if text else ""


def written(text: str, escape: Callable[[str], str] = str) -> str:
    """On one line, and escaped except where it is raw."""
    if text.isprintable():  # which the marks of raw text are not
        return escape(text)
    pieces = enumerate(RAW.split(text))
    return "".join(re.sub(r"\s", " ", p) if i % 2 else escape(label(p)) for i, p in pieces)


def number_text(x: float, digits: int) -> str:
    """With `digits` decimals, unless they would leave fewer than two significant digits."""
    if not isfinite(x) or x == 0:
        return f"{x + 0.0:.{digits}f}".replace("nan", "NA").replace("inf", "Inf")
    figures, power = max(digits, 2), floor(log10(abs(x)))
    if not MIN_FIXED <= abs(x) < MAX_FIXED:
        return f"{x:.{figures - 1}e}"
    if digits + power + 1 < 2:
        return f"{x:.{figures - 1 - power}f}"
    return f"{x:.{min(digits, max(max(MAX_FIGURES, figures + 1) - power - 1, 0))}f}"


def _padded(cells: Sequence[str], measure: Measure) -> list[Padded]:
    points = {c: len(re.split(r"[.e*)]", c)[0]) for c in cells if isinstance(c, Number)}
    reach = {c: (measure(Number(c[:i])), measure(Number(c[i:]))) for c, i in points.items()}
    left, right = map(max, zip((0, 0), *reach.values(), strict=True))
    return [
        (left - reach[c][0], c, right - reach[c][1]) if isinstance(c, Number) else (0, c, 0)
        for c in cells
    ]
