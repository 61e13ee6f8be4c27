"""A table for a paper: three rules, numbers aligned on their decimal points, and notes beneath.

A column is centred, and each number in it is padded with what the others have and it lacks. Beside
`-10.651***`, the error `(0.36)` lacks a minus and a digit on the left, and a digit and three stars
on the right. So the alignment needs no LaTeX package and no style sheet.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from math import floor, isfinite, log10
from operator import or_
from textwrap import wrap

from linreg.report.grid import aligned, label, width
from linreg.report.latex import latex_authored, latex_escaped
from linreg.report.markup import MARKDOWN, NO_MATH, Authored, html_escaped, markdown_escaped

MIN_FIXED, MAX_FIXED = 1e-4, 1e9
MAX_FIGURES = 7  # a large number gives up its decimals for them
NOTES_WIDTH = 72  # in a terminal, unless the table is wider

_FONT = "font-family: 'Times New Roman', 'Liberation Serif', serif; font-size: 11pt"
_CELL = f"font-weight: normal; white-space: nowrap; {_FONT}"
_POINTS = {"0": 5.5, ".": 2.75, "*": 5.5, "e": 4.9, "+": 6.2}  # the widths in that font
_NARROW = 3.66  # of a bracket or a minus
_MARGIN = 8


class Number(str):
    """A cell that is aligned on its decimal point. It may have parentheses or stars."""


class Centred(str):
    """An interval, or a figure at the foot. Cells of neither class are the user's text."""


Row = list[str]
Padded = tuple[str, str, str]  # what is lacking on the left, the cell, and the same on the right


@dataclass(frozen=True)
class PaperTable:
    sections: list[list[Row]]  # parted by rules; the first is the header
    title: str
    notes: list[str]

    def text(self) -> str:
        sections = self._laid_out(_spaced, str)
        lines = [["  ".join(row).rstrip() for row in rows] for rows in sections]
        total = sum(map(width, sections[0][0])) + 2 * (len(sections[0][0]) - 1)
        body = f"\n{'-' * total}\n".join(map("\n".join, lines))
        notes = (line for note in self.notes for line in wrap(label(note), max(total, NOTES_WIDTH)))
        return "\n".join(
            [*filter(None, [label(self.title)]), "=" * total, body, "=" * total, *notes]
        )

    def markdown(self) -> str:
        """Markdown has one line of header and no rules, so the other sections run on."""
        header, *rows = (row for rows in self._laid_out(_spaced, markdown_escaped) for row in rows)
        rule = [":" + "-" * width(cell) + ":" for cell in header]
        lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
        lines.insert(1, f"|{'|'.join([rule[0][:-1] + '-', *rule[1:]])}|")
        notes = MARKDOWN.text("\n".join(self.notes))
        return "\n\n".join(filter(None, [MARKDOWN.text(self.title), "\n".join(lines), notes]))

    def latex(self, reference: str = "") -> str:
        sections = self._laid_out(_with_phantoms, latex_escaped)
        body = "\\midrule\n".join("".join(f"{' & '.join(r)} \\\\\n" for r in s) for s in sections)
        notes = " \\\\\n".join(latex_escaped(label(note)) for note in self.notes)
        is_authored = isinstance(self.title, Authored)
        title = latex_authored(self.title) if is_authored else latex_escaped(label(self.title))
        lines = [
            r"\begin{table}[htbp]",
            r"\centering",
            self.title and rf"\caption{{{title}}}",
            reference and rf"\label{{{reference}}}",
            rf"\begin{{tabular}}{{l{'c' * (len(sections[0][0]) - 1)}}}",
            f"\\toprule\n{body}\\bottomrule",
            r"\end{tabular}",
            notes and f"\\par\\smallskip\n{{\\footnotesize\n{notes}\\par}}",
            r"\end{table}",
        ]
        return "\n".join(filter(None, lines))

    def html(self) -> str:
        """Word keeps only the styles that are on the cells themselves."""
        head, *others = self._padded()
        lines = [f'<table {NO_MATH} style="border-collapse: collapse; border: none; {_FONT}">']
        if self.title:
            style = f"caption-side: top; {_FONT}"
            lines.append(f'<caption style="{style}">{html_escaped(label(self.title))}</caption>')
        lines += ["<thead>", *_html_rows(head, "th", top=1.5, bottom=0.75), "</thead>", "<tbody>"]
        for rows in others:
            lines += _html_rows(rows, "td", bottom=1.5 if rows is others[-1] else 0.75)
        lines.append("</tbody>")
        if notes := "<br>".join(html_escaped(label(note)) for note in self.notes):
            style = "text-align: left; font-size: 9pt; border: none; max-width: 0; padding: 3pt 0"
            cell = f'<td colspan="{len(head[0])}" style="{style}">{notes}</td>'
            lines.append(f"<tfoot><tr>{cell}</tr></tfoot>")
        return "\n".join([*lines, "</table>"])

    def _padded(self) -> list[list[list[Padded]]]:
        rows = [row for section in self.sections for row in section]
        padded = iter(zip(*map(_padded_column, zip(*rows, strict=True)), strict=True))
        return [[list(next(padded)) for _ in section] for section in self.sections if section]

    def _laid_out(
        self, write: Callable[[Padded, Callable[[str], str]], str], escape: Callable[[str], str]
    ) -> list[list[Row]]:
        """Each cell as text of its column's width."""
        sections = [[[write(c, escape) for c in row] for row in rows] for rows in self._padded()]
        names, *columns = zip(*(row for rows in sections for row in rows), strict=True)
        centred = (aligned(column, "center") for column in columns)
        lines = zip(aligned(names, "left"), *centred, strict=True)
        return [[list(next(lines)) for _ in rows] for rows in sections]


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


def _padded_column(cells: Sequence[str]) -> list[Padded]:
    halves = {cell: _halves(cell) for cell in cells if isinstance(cell, Number)}
    sides = [reduce(or_, side) for side in zip(*halves.values(), strict=True)]

    def padded(cell: str) -> Padded:
        if not isinstance(cell, Number):
            return "", cell if isinstance(cell, Centred) else label(cell), ""
        before, after = (
            "".join(sorted((most - own).elements()))
            for most, own in zip(sides, halves[cell], strict=True)
        )
        return before, cell, after

    return list(map(padded, cells))


def _halves(number: str) -> list[Counter[str]]:
    """The characters before the decimal point, and those from it on. All digits are as wide."""
    shape = re.sub(r"\d", "0", number)
    point = len(re.split(r"[.e*)]", shape)[0])
    return [Counter(shape[:point]), Counter(shape[point:])]


def _spaced(padded: Padded, escape: Callable[[str], str]) -> str:
    before, cell, after = padded
    text = cell if isinstance(cell, Number | Centred) else escape(cell)  # no star can open emphasis
    return " " * len(before) + text + " " * len(after)


def _with_phantoms(padded: Padded, escape: Callable[[str], str]) -> str:
    before, cell, after = padded
    if not isinstance(cell, Number | Centred):
        return escape(cell)
    before, after = (side and rf"\phantom{{{_mathematics(side)}}}" for side in (before, after))
    return before + _mathematics(cell) + after


def _mathematics(number: str) -> str:
    signs = re.sub(r"(?<=[^(])[-+]", r"{\g<0>}", number.replace("*", ""))  # none is an operator
    stars = "*" * number.count("*")
    return "$" + re.sub("[a-zA-Z]+", r"\\mathrm{\g<0>}", signs) + (stars and f"^{{{stars}}}") + "$"


def _html_rows(
    rows: list[list[Padded]], tag: str, top: float = 0, bottom: float = 0
) -> Iterator[str]:
    for row in rows:
        rules = {"top": top * (row is rows[0]), "bottom": bottom * (row is rows[-1])}
        borders = "".join(f"border-{side}: {w}pt solid; " for side, w in rules.items() if w)
        cells: list[str] = []
        for before, cell, after in row:
            padding = f"1pt {_padding_points(after):g}pt 1pt {_padding_points(before):g}pt"
            side = "center" if cells else "left"
            style = f"border: none; {borders}padding: {padding}; text-align: {side}; {_CELL}"
            cells.append(f'<{tag} style="{style}">{html_escaped(cell)}</{tag}>')
        yield f'<tr style="background: none">{"".join(cells)}</tr>'


def _padding_points(lacking: str) -> float:
    return round(_MARGIN + sum(_POINTS.get(character, _NARROW) for character in lacking), 1)
