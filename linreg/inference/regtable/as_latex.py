"""A paper's table as LaTeX that needs only booktabs.

It is fitted to a page of the article class by closer columns, broken labels and smaller type.
Lengths are in ems of Computer Modern, which is as wide as the fonts that journals use, or wider.
"""

import re
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from linreg.inference.regtable.paper import (
    RAW,
    Centred,
    Head,
    Number,
    Padded,
    PaperTable,
    Row,
    spans,
    written,
)
from linreg.report.grid import width
from linreg.report.latex import latex_authored, latex_escaped
from linreg.report.markup import Authored

_STARS = re.compile(r"((?:\{\*\})+) p \\textless\{\} (0\.\d+)")  # their key, once it is escaped
# The page's width in ems and its height in lines: the least that 10, 11 and 12 points give.
SIZES = {
    "": (32.4, 37),
    r"\small": (35.5, 40),
    r"\footnotesize": (38.2, 45),
    r"\scriptsize": (42, 57),
}
WIDE_GAP, MIN_GAP = 1.4, 0.5
# The most for a row's label and for any other text, before it is broken into lines.
LIMITS = ((99, 99), (16, 8), (12, 6), (9, 5), (7.5, 5))
LAST_LIMITS = (6, 4)

_WIDTHS = {" ": 0.333, "il.,:;![]|'": 0.278, "fj-": 0.32, "()rstI": 0.39, "cez": 0.444, "_²": 0.43}
_WIDTHS |= {"bdhnpu": 0.556, "kqvxy": 0.528, "w": 0.722, "m%M": 0.85, "W": 1.03, "<>=+&×": 0.778}  # noqa: RUF001
_IN_TEXT = {character: em for characters, em in _WIDTHS.items() for character in characters}
_IN_NUMBERS = _IN_TEXT | {"-": 0.778, "*": 0.49, " ": 0.25}


# What raw LaTeX does not print. A command without braces, such as \beta, counts as one letter.
_UNPRINTED = re.compile(r"\\[a-zA-Z]+(?={)|[${}^_]|(?<=\\\w)\w+")
# Raw text, a word, or a piece of a name that is too long for one.
_WORDS = re.compile(
    r"(?:\ud800[^\ud801]*\ud801|[^ \ud800]{1,13}(?![^ \ud800])"
    r"|[^ \ud800]{1,12}[-_.(:/|]|[^ \ud800]{1,24}) *"
)


class Broken(str):
    """Text whose line breaks are the page's."""


class Setting(NamedTuple):
    size: str
    gap: float  # between columns
    width: float


def fitted(table: PaperTable, longtable: bool) -> tuple[PaperTable, Setting]:
    """In the largest type that fits, and else in the smallest."""
    *_, smallest = SIZES
    trials = [(size, limits) for size in SIZES for limits in LIMITS] + [(smallest, LAST_LIMITS)]
    n_gaps = len(table.heads[-1])
    tables = {limits: _narrowed(table, *limits) for limits in (*LIMITS, LAST_LIMITS)}
    filled = {limits: sum(own.widths(ems, MIN_GAP)) for limits, own in tables.items()}
    for size, limits in trials:
        page_width, page_height = SIZES[size]
        gap = min((page_width - filled[limits]) / n_gaps, WIDE_GAP)
        is_short = longtable or size == smallest or _height(tables[limits]) <= page_height
        if gap >= MIN_GAP and is_short:
            break
    gap = round(max(gap, MIN_GAP / 2), 2)
    return tables[limits], Setting(size, gap, sum(tables[limits].widths(ems, gap)) + gap * n_gaps)


def ems(cell: str) -> float:
    if isinstance(cell, Broken):
        return max(map(ems, cell.split("\n")))
    known = _IN_NUMBERS if isinstance(cell, Number | Centred) else _IN_TEXT
    seen = RAW.sub(lambda found: _UNPRINTED.sub("", found[1]), cell)
    if known is _IN_NUMBERS:
        seen = seen.replace("e-", "ef")  # an exponent has a hyphen, which is as wide as an f
    return sum(known.get(c) or (0.74 if c.isupper() else 0.5 * width(c)) for c in written(seen))


def _height(table: PaperTable) -> float:
    """In lines, with those of the caption and the rules."""
    rows = [[text for text, _ in head] for head in table.heads]
    rows += (row for section in table.sections for row in section)
    notes = sum(map(ems, table.notes)) / 25
    return 5 + notes + sum(1 + max(cell.count("\n") for cell in row) for row in rows)


def _narrowed(table: PaperTable, label_limit: float, limit: float) -> PaperTable:
    def narrowed(rows: list[Row]) -> list[Row]:
        rows = [[_broken(label_limit, r[0]), *map(partial(_broken, limit), r[1:])] for r in rows]
        for row, below in pairwise(rows):
            if isinstance(row[0], Broken) and not below[0]:  # it runs on beside the error
                row[0], rest = row[0].split("\n", 1)
                below[0] = Broken(rest) if "\n" in rest else rest
        return rows

    heads = [[(_broken(limit * n, text), n) for text, n in head] for head in table.heads]
    return replace(table, heads=heads, sections=list(map(narrowed, table.sections)))


def _broken(limit: float, cell: str) -> str:
    if isinstance(cell, Number | Centred) or ems(cell) <= limit:
        return cell
    lines = [""]
    text = cell if RAW.search(cell) else written(cell)
    for word in _WORDS.findall(text):
        if lines[-1] and ems(lines[-1] + word.rstrip()) > limit:
            lines.append("")
        lines[-1] += word
    return Broken("\n".join(map(str.strip, lines))) if lines[1:] else cell


def as_latex(table: PaperTable, longtable: bool) -> str:
    table, setting = fitted(table, longtable)
    head = "\\toprule\n" + "".join(_head(own, own is table.heads[-1]) for own in table.heads)
    sections = ("".join(map(_row, rows)) for rows in table.padded(ems))
    body = "\\midrule\n".join(sections) + "\\bottomrule" + _notes(table, setting)
    columns = f"{{@{{}}l{'c' * len(table.heads[-1])}@{{}}}}"
    style = setting.size + rf"\setlength{{\tabcolsep}}{{{setting.gap / 2:g}em}}"
    caption = _caption(table)
    if longtable:
        first = caption and f"{caption} \\\\\n{head}\\endfirsthead\n"
        lines = [
            rf"\begingroup{style}",
            rf"\begin{{longtable}}{columns}",
            rf"{first}{head}\endhead",
        ]
        return "\n".join([*lines, body, r"\end{longtable}", r"\endgroup"])
    lines = [
        r"\begin{table}[htbp]",
        r"\centering",
        caption and caption + r"\smallskip",
        style,
        rf"\begin{{tabular}}{columns}",
    ]
    return "\n".join(filter(None, [*lines, head + body, r"\end{tabular}", r"\end{table}"]))


def _caption(table: PaperTable) -> str:
    """A label refers to the table's number, which only a caption gives."""
    title = table.title
    title = latex_authored(title) if isinstance(title, Authored) else written(title, latex_escaped)
    label = table.label and rf"\label{{{table.label}}}"
    return rf"\caption{{{title}}}{label}" if title or label else ""


def _head(head: Head, is_last: bool) -> str:
    texts = ((_text(text, "b", "c"), count) for text, count in head)
    cells = (text if n == 1 else rf"\multicolumn{{{n}}}{{c}}{{{text}}}" for text, n in texts)
    rules = "".join(rf"\cmidrule(lr){{{own.start + 1}-{own.stop}}}" for _, own in spans(head))
    return " & ".join(["", *cells]) + " \\\\\n" + (r"\midrule" if is_last else rules) + "\n"


def _row(row: list[Padded]) -> str:
    cells = [_text(row[0][1], "t", "l")]
    for before, cell, after in row[1:]:
        left, right = (rf"\hspace{{{side:.2f}em}}" * (side > 0.005) for side in (before, after))
        is_number = isinstance(cell, Number | Centred)
        cells.append(left + _mathematics(cell) + right if is_number else _text(cell, "t", "c"))
    return " & ".join(cells) + " \\\\\n"


def _text(cell: str, anchor: str, side: str) -> str:
    """A cell that `fitted` broke into lines is a small table of its own."""
    if not isinstance(cell, Broken):
        return written(cell, latex_escaped)
    lines = r"\\".join(written(line, latex_escaped) for line in cell.split("\n"))
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{lines}\end{{tabular}}"


def _mathematics(number: str) -> str:
    signs = re.sub(r"(?<=[^(e])[-+]|<", r"{\g<0>}", number.replace("*", ""))  # none is an operator
    stars = "*" * number.count("*")
    upright = re.sub("e[-+]|[a-zA-Z]+", r"\\mbox{\g<0>}", signs).replace(" (", r"\ (")
    return "$" + upright + (stars and f"^{{{stars}}}") + "$"


def _notes(table: PaperTable, setting: Setting) -> str:
    if not table.notes:
        return ""
    # They run on as one paragraph, so the key to the stars needs a full stop.
    notes = (
        note + "." * (note.startswith("* p < ") and note[-1].isdigit()) for note in table.notes
    )
    text = "\n".join(written(note, latex_escaped) for note in notes)
    text = _STARS.sub(lambda found: f"$^{{{'*' * found[1].count('*')}}}p<{found[2]}$", text)
    size = r"\scriptsize" if setting.size == r"\scriptsize" else r"\footnotesize"
    # The width is an estimate, and a note that is wider than the table would stretch it.
    column = rf"@{{}}p{{{0.97 * setting.width:.1f}em}}@{{}}"
    cell = rf"\multicolumn{{{1 + len(table.heads[-1])}}}{{{column}}}"
    return f"\n\\addlinespace[2pt]\n{cell}{{{size}\\raggedright\n{text}\\par}}"
