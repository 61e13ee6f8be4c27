"""Grids and text as HTML, Markdown and LaTeX.

tabulate lays the tables out. The escaping is done here, for headings and cells alike, so that
whatever a user called a column or a level stays text.
"""

import html
import re
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import IO, NamedTuple

from linreg.report.grid import Grid, label
from linreg.report.latex import latex_escaped

Destination = str | PathLike[str] | IO[str] | None

# MathJax leaves alone what has one of these classes; the first is for version 2, the second for 3.
NO_MATH = 'class="tex2jax_ignore mathjax_ignore"'
CAPTION_STYLE = 'style="caption-side: top; text-align: left; white-space: pre"'


class Markup(NamedTuple):
    """How one language writes a table and a run of text."""

    table: Callable[[Grid], str]
    text: Callable[[str], str]


def deliver(text: str, buf: Destination) -> str | None:
    """As pandas does: return the text, or write it to the path or open file that was given."""
    if buf is None:
        return text
    if isinstance(buf, str | PathLike):
        Path(buf).expanduser().write_text(text + "\n", encoding="utf-8")
    else:
        buf.write(text + "\n")
    return None


def _tabulated(grid: Grid, escape: Callable[[str], str], layout: str) -> str:
    from tabulate import tabulate

    header = [escape(name) for name in grid.header]
    rows = [[escape(cell.strip()) for cell in row] for row in grid.rows]
    alignment = grid.alignment if rows else None
    return str(tabulate(rows, header, layout, colalign=alignment, disable_numparse=True))


def _paragraphs(text: str) -> list[list[str]]:
    """The lines of each paragraph, without the spaces that align them in a terminal."""
    lines = "\n".join(label(line.expandtabs()).strip() for line in text.split("\n"))
    return [block.split("\n") for block in re.split(r"\n{2,}", lines.strip()) if block]


def _between_texts(grid: Grid, table: str, text: Callable[[str], str]) -> str:
    return "\n\n".join(filter(None, [text(grid.heading), table, text("\n".join(grid.notes))]))


def without_mathematics(page: str) -> str:
    """A dollar sign in an element of its own cannot pair with another to enclose mathematics."""
    return page.replace("$", "<span>$</span>")


def html_escaped(text: str) -> str:
    return without_mathematics(html.escape(text, quote=False))


def _html_text(text: str) -> str:
    text = text.strip("\n")
    return f"<pre {NO_MATH}>{html_escaped(text)}</pre>" if text else ""


def _html_table(grid: Grid) -> str:
    opening = f"<table {NO_MATH}>"
    if heading := grid.heading.strip():
        opening += f"\n<caption {CAPTION_STYLE}>{html_escaped(heading)}</caption>"
    table = _tabulated(grid, html_escaped, "unsafehtml").replace("<table>", opening, 1)
    # Notebooks align cells to the right unless told otherwise.
    table = re.sub(r"<(t[dh])>", r'<\1 style="text-align: left;">', table)
    return "\n".join(filter(None, [table, _html_text("\n".join(grid.notes))]))


def markdown_escaped(text: str) -> str:
    text = re.sub(r"[\\`*_\[\]|$~^@]", r"\\\g<0>", text).replace("&", "&amp;")
    return re.sub(r"<(?![ \d])", "&lt;", text)  # '< 2e-16' opens no tag and stays legible


def _markdown_line(line: str) -> str:
    """An escaped line that does not start a heading, a quotation, a list or a table."""
    return re.sub(r"^(\d+(?=[.)])|(?=[-+#>=:]))", r"\1\\", markdown_escaped(line))


def _markdown_text(text: str) -> str:
    return "\n\n".join("  \n".join(map(_markdown_line, lines)) for lines in _paragraphs(text))


def _markdown_table(grid: Grid) -> str:
    return _between_texts(grid, _tabulated(grid, markdown_escaped, "pipe"), _markdown_text)


def _latex_text(text: str) -> str:
    paragraphs = (" \\\\\n".join(map(latex_escaped, lines)) for lines in _paragraphs(text))
    return "\n\n".join(rf"\noindent {paragraph}" for paragraph in paragraphs)


def _latex_table(grid: Grid) -> str:
    return _between_texts(grid, _tabulated(grid, latex_escaped, "latex_raw"), _latex_text)


HTML = Markup(_html_table, _html_text)
MARKDOWN = Markup(_markdown_table, _markdown_text)
LATEX = Markup(_latex_table, _latex_text)
