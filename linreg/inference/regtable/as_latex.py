"""A paper's table as LaTeX that needs only booktabs, set so that it fits the page."""

import re

from linreg.inference.regtable.page import Broken, Setting, ems, fitted
from linreg.inference.regtable.paper import (
    Centred,
    Head,
    Number,
    Padded,
    PaperTable,
    spans,
    written,
)
from linreg.report.latex import latex_authored, latex_escaped
from linreg.report.markup import Authored

_STARS = re.compile(r"((?:\{\*\})+) p \\textless\{\} (0\.\d+)")  # their key, once it is escaped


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
