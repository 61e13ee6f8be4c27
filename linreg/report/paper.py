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
from itertools import count
from math import floor, isfinite, log10
from operator import or_
from textwrap import wrap

from linreg.report.grid import aligned, label, width
from linreg.report.latex import latex_authored, latex_escaped
from linreg.report.markup import MARKDOWN, NO_MATH, Authored, html_escaped, markdown_escaped
from linreg.report.page_width import PAGE, SIZES, Column, fitted, points

MIN_FIXED, MAX_FIXED = 1e-4, 1e9
MAX_FIGURES = 7  # a large number gives up its decimals for them
NOTES_WIDTH = 72  # in a terminal, unless the table is wider

_FONT = "font-family: 'Times New Roman', 'Liberation Serif', serif; font-size: 11pt"
_CELL = f"font-weight: normal; white-space: nowrap; {_FONT}"
_POINTS = {"0": 5.5, ".": 2.75, "*": 5.5, "e": 4.9, "+": 6.2}  # the widths in that font
_NARROW = 3.66  # of a bracket or a minus
_MARGIN = 8
_MARK = "\ue000"  # around markup; Unicode keeps it for private use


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
    reference: str = ""  # LaTeX's label
    has_markup: bool = False  # whether some of the text has been through `as_markup`

    def text(self) -> str:
        plain = self._escaping(str)
        sections = self._laid_out(_spaced, plain)
        lines = [["  ".join(row).rstrip() for row in rows] for rows in sections]
        total = sum(map(width, sections[0][0])) + 2 * (len(sections[0][0]) - 1)
        body = f"\n{'-' * total}\n".join(map("\n".join, lines))
        notes = (line for note in self.notes for line in wrap(plain(note), max(total, NOTES_WIDTH)))
        return "\n".join(
            [*filter(None, [plain(self.title)]), "=" * total, body, "=" * total, *notes]
        )

    def markdown(self) -> str:
        """Markdown has one line of header and no rules, so the other sections run on."""
        sections = self._laid_out(_spaced, self._escaping(markdown_escaped))
        header, *rows = (row for rows in sections for row in rows)
        rule = [":" + "-" * width(cell) + ":" for cell in header]
        lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
        lines.insert(1, f"|{'|'.join([rule[0][:-1] + '-', *rule[1:]])}|")
        prose = self._escaping(MARKDOWN.text)
        notes = "  \n".join(map(prose, self.notes))
        return "\n\n".join(filter(None, [prose(self.title), "\n".join(lines), notes]))

    def latex(self, reference: str = "") -> str:
        escape, padded = self._escaping(latex_escaped), self._padded()
        if fitted(_columns(padded))[0] is SIZES[-1]:  # there is no room to align the points
            padded = [[[("", cell, "") for _, cell, _ in row] for row in rows] for rows in padded]
        size, widths = fitted(_columns(padded))

        def write(padded: Padded, column: int) -> str:
            text, width = _with_phantoms(padded, escape), widths[column]
            if _points(padded)[1] * size.scale <= width + 0.01:
                return text
            side = r"\centering" if column else r"\raggedright"
            return rf"\parbox[b]{{{width:.0f}pt}}{{{side} {text}\strut}}"

        sections = [
            "".join(" & ".join(map(write, row, count())) + " \\\\\n" for row in rows)
            for rows in padded
        ]
        body, notes = "\\midrule\n".join(sections), " \\\\\n".join(map(escape, self.notes))
        total = min(max(sum(widths) + 2 * size.gap * (len(widths) - 1), PAGE / 1.5), PAGE)
        title = (
            latex_authored(self.title) if isinstance(self.title, Authored) else escape(self.title)
        )
        lines = [
            r"\begin{table}[htbp]",
            r"\centering",
            self.title and rf"\caption{{{title}}}",
            reference and rf"\label{{{reference}}}",
            size.command and rf"{size.command}\setlength{{\tabcolsep}}{{{size.gap}pt}}",
            rf"\begin{{tabular}}{{@{{}}l{'c' * (len(widths) - 1)}@{{}}}}",
            f"\\toprule\n{body}\\bottomrule",
            r"\end{tabular}",
            notes and rf"\par\smallskip\parbox{{{total:.0f}pt}}{{\footnotesize\raggedright",
            notes and f"{notes}\\par}}",
            r"\end{table}",
        ]
        return "\n".join(filter(None, lines))

    def html(self) -> str:
        """Word keeps only the styles that are on the cells themselves."""
        (head, *others), escape = self._padded(), self._escaping(html_escaped)
        lines = [f'<table {NO_MATH} style="border-collapse: collapse; border: none; {_FONT}">']
        if self.title:
            style = f"caption-side: top; {_FONT}"
            lines.append(f'<caption style="{style}">{escape(self.title)}</caption>')
        lines += [
            "<thead>",
            *_html_rows(head, "th", escape, top=1.5, bottom=0.75),
            "</thead>",
            "<tbody>",
        ]
        for rows in others:
            lines += _html_rows(rows, "td", escape, bottom=1.5 if rows is others[-1] else 0.75)
        lines.append("</tbody>")
        if notes := "<br>".join(escape(note) for note in self.notes):
            style = "text-align: left; font-size: 9pt; border: none; max-width: 0; padding: 3pt 0"
            cell = f'<td colspan="{len(head[0])}" style="{style}">{notes}</td>'
            lines.append(f"<tfoot><tr>{cell}</tr></tfoot>")
        return "\n".join([*lines, "</table>"])

    def _escaping(self, escape: Callable[[str], str]) -> Callable[[str], str]:
        def escaped(text: str) -> str:
            pieces = text.split(_MARK) if self.has_markup else [text]
            return "".join(p if i % 2 else escape(label(p)) for i, p in enumerate(pieces))

        return escaped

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


def as_markup(text: str) -> str:
    """Text that no export escapes, even as a part of some other text."""
    return f"{_MARK}{text}{_MARK}" if text else ""


def _columns(sections: list[list[list[Padded]]]) -> list[Column]:
    rows = [list(map(_points, row)) for section in sections for row in section]
    return [Column(*map(max, zip(*cells, strict=True))) for cells in zip(*rows, strict=True)]


def _points(padded: Padded) -> tuple[float, float]:
    """A cell's width in LaTeX: if it is wrapped at every space, and if it is not."""
    text = "".join(padded).replace(_MARK, "")
    is_number = isinstance(padded[1], Number | Centred)
    return max(map(points, [text] if is_number else text.split(" "))), points(text)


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
            return "", cell, ""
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
    signs = re.sub(r"(?<=[^(])[-+]|<", r"{\g<0>}", number.replace("*", ""))  # none is an operator
    signs = signs.replace(" (", r"\ (")
    stars = "*" * number.count("*")
    return "$" + re.sub("[a-zA-Z]+", r"\\mathrm{\g<0>}", signs) + (stars and f"^{{{stars}}}") + "$"


def _html_rows(
    rows: list[list[Padded]],
    tag: str,
    escape: Callable[[str], str],
    top: float = 0,
    bottom: float = 0,
) -> Iterator[str]:
    for row in rows:
        rules = {"top": top * (row is rows[0]), "bottom": bottom * (row is rows[-1])}
        borders = "".join(f"border-{side}: {w}pt solid; " for side, w in rules.items() if w)
        cells: list[str] = []
        for before, cell, after in row:
            padding = f"1pt {_padding_points(after):g}pt 1pt {_padding_points(before):g}pt"
            side = "center" if cells else "left"
            style = f"border: none; {borders}padding: {padding}; text-align: {side}; {_CELL}"
            cells.append(f'<{tag} style="{style}">{escape(cell)}</{tag}>')
        yield f'<tr style="background: none">{"".join(cells)}</tr>'


def _padding_points(lacking: str) -> float:
    return round(_MARGIN + sum(_POINTS.get(character, _NARROW) for character in lacking), 1)
