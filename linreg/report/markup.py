"""Grids and text as HTML, Markdown and LaTeX.

tabulate lays the tables out. The escaping is done here, for headings and cells alike, so that
whatever a user called a column or a level stays text.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import IO, Any, NamedTuple

import pandas as pd

from linreg.report.grid import label
from linreg.report.latex import latex_authored, latex_escaped

Destination = str | PathLike[str] | IO[str] | None

# MathJax leaves alone what has one of these classes; the first is for version 2, the second for 3.
_NO_MATH_CLASSES = "tex2jax_ignore mathjax_ignore"
NO_MATH = f'class="{_NO_MATH_CLASSES}"'
CAPTION_STYLE = 'style="caption-side: top; text-align: left; white-space: pre"'


MARKDOWN_LAYOUTS = ("pipe", "github")

Options = Mapping[str, Any]

_TABULATE = "tablefmt colalign stralign numalign intfmt disable_numparse maxcolwidths rowalign"
_TABULATE += " maxheadercolwidths colglobalalign headersalign headersglobalalign"
_PANDAS_HTML = "col_space justify max_rows max_cols show_dimensions notebook render_links"
_HTML = "classes table_id border bold_rows"
_LATEX = "label position column_format longtable bold_rows"
# Labels are on one level and an axis shows no name, so these have nothing to change.
_LEVELS = "sparsify index_names multicolumn multicolumn_format multirow"


class Authored(str):
    """Text that was written for this export, such as a header. In LaTeX it may hold commands."""


class Sheet(NamedTuple):
    """The cells of a table as they are exported, row by row."""

    header: list[str] | None
    rows: Sequence[Sequence[str]]
    alignment: list[str]
    heading: str
    notes: list[str]

    def escaped(self, escape: Callable[[str], str], options: Options, bold: str = "%s") -> "Sheet":
        """`bold` is the markup for the rows' labels under `bold_rows`."""
        escape = escape if options.get("escape", True) else str
        first = bold if options.get("bold_rows") and self.alignment[:1] == ["left"] else "%s"
        rows = [[escape(type(cell)(cell.strip())) for cell in row] for row in self.rows]
        rows = [[first % row[0], *row[1:]] for row in rows if row]
        return self._replace(header=self.header and list(map(escape, self.header)), rows=rows)


class Markup(NamedTuple):
    """How one language writes a table, a run of text and a caption, and the keywords it adds."""

    table: Callable[[Sheet, Options], str]
    text: Callable[[str], str]
    captioned: Callable[[str, Options], str]
    keywords: list[str]


def deliver(text: str, buf: Destination, mode: str = "w", encoding: str = "utf-8") -> str | None:
    """As pandas does: return the text, or write it to the path or open file that was given."""
    if buf is None:
        return text
    if isinstance(buf, str | PathLike):
        with Path(buf).expanduser().open(mode, encoding=encoding) as file:
            file.write(text + "\n")
    else:
        buf.write(text + "\n")
    return None


def _tabulated(sheet: Sheet, **layout: Any) -> str:
    from tabulate import tabulate

    layout = {"colalign": sheet.alignment if sheet.rows else None} | layout
    return str(tabulate(sheet.rows, sheet.header or (), **layout | {"disable_numparse": True}))


def _among(options: Options, keywords: str) -> dict[str, Any]:
    return {name: options[name] for name in keywords.split() if name in options}


def _paragraphs(text: str) -> list[list[str]]:
    """The lines of each paragraph, without the spaces that align them in a terminal."""
    lines = "\n".join(label(line.expandtabs()).strip() for line in text.split("\n"))
    return [block.split("\n") for block in re.split(r"\n{2,}", lines.strip()) if block]


def _between_texts(sheet: Sheet, table: str, text: Callable[[str], str]) -> str:
    return "\n\n".join(filter(None, [text(sheet.heading), table, text("\n".join(sheet.notes))]))


def without_mathematics(page: str) -> str:
    """A dollar sign in an element of its own cannot pair with another to enclose mathematics."""
    return page.replace("$", "<span>$</span>")


def html_escaped(text: str) -> str:
    import html

    return without_mathematics(html.escape(text, quote=False))


def html_prose(text: str, style: str = "margin: 0.4em 0") -> str:
    """Lines that wrap at the width of the page."""
    style = f"white-space: pre-wrap; word-break: normal; overflow-wrap: anywhere; {style}"
    return f'<pre {NO_MATH} style="{style}">{html_escaped(text.strip())}</pre>' if text else ""


def _html_text(text: str) -> str:
    text = text.strip("\n")
    # A notebook would break a long line in the middle of a word.
    return f'<pre {NO_MATH} style="word-break: normal">{html_escaped(text)}</pre>' if text else ""


def _html_table(sheet: Sheet, options: Options) -> str:
    if layout := _among(options, _PANDAS_HTML):
        cells = pd.DataFrame([[c.strip() for c in row] for row in sheet.rows], columns=sheet.header)
        layout |= {"header": bool(sheet.header), "escape": options.get("escape", True)}
        table = re.sub("<table[^>]*>", "<table>", cells.to_html(index=False, **layout), count=1)
    else:
        table = _tabulated(sheet.escaped(html_escaped, options, "<b>%s</b>"), tablefmt="unsafehtml")
        # Notebooks align cells to the right unless told otherwise.
        table = re.sub(r"<(t[dh])>", r'<\1 style="text-align: left;">', table)
    opening = f"<table {_html_attributes(options)}>"
    if heading := sheet.heading.strip():
        opening += f"\n<caption {CAPTION_STYLE}>{html_escaped(heading)}</caption>"
    table = table.replace("<table>", opening, 1)
    return "\n".join(filter(None, [table, _html_text("\n".join(sheet.notes))]))


def _html_attributes(options: Options) -> str:
    import html

    classes = options.get("classes", [])
    classes = " ".join([_NO_MATH_CLASSES, *([classes] if isinstance(classes, str) else classes)])
    given = {"class": classes, "id": options.get("table_id"), "border": options.get("border")}
    return " ".join(f'{key}="{html.escape(str(value))}"' for key, value in given.items() if value)


def _html_captioned(body: str, options: Options) -> str:
    if not (caption := options.get("caption")):
        return body
    caption = html_escaped(label(caption)) if options.get("escape", True) else caption
    return f"<figure>\n<figcaption>{caption}</figcaption>\n{body}\n</figure>"


def markdown_escaped(text: str) -> str:
    text = re.sub(r"[\\`*_\[\]|$~^@]", r"\\\g<0>", text).replace("&", "&amp;")
    text = re.sub(r":[\w\\+-]+(?=:)", r"\g<0>\\", text)  # the :b: of a:b:c would be an emoji
    return re.sub(r"<(?![ \d])", "&lt;", text)  # '< 2e-16' opens no tag and stays legible


def _markdown_line(line: str) -> str:
    """An escaped line that does not start a heading, a quotation, a list or a table."""
    return re.sub(r"^(\d+(?=[.)])|(?=[-+#>=:]))", r"\1\\", markdown_escaped(line))


def _markdown_text(text: str) -> str:
    return "\n\n".join("  \n".join(map(_markdown_line, lines)) for lines in _paragraphs(text))


def _markdown_table(sheet: Sheet, options: Options) -> str:
    layout = {"tablefmt": "pipe"} | _among(options, _TABULATE)
    if layout["tablefmt"] not in MARKDOWN_LAYOUTS:
        return _between_texts(sheet, _tabulated(sheet.escaped(str, options), **layout), str.strip)
    cells = sheet.escaped(markdown_escaped, options)
    # Markdown has no table without a header.
    cells = cells._replace(header=cells.header or [""] * len(cells.alignment))
    return _between_texts(sheet, _tabulated(cells, **layout), _markdown_text)


def _markdown_captioned(body: str, options: Options) -> str:
    write = _markdown_text if options.get("escape", True) else str
    return "\n\n".join(filter(None, [write(options.get("caption", "")), body]))


def _latex_text(text: str) -> str:
    paragraphs = (" \\\\\n".join(map(latex_escaped, lines)) for lines in _paragraphs(text))
    return "\n\n".join(rf"\noindent {paragraph}" for paragraph in paragraphs)


def _latex_cell(text: str) -> str:
    return latex_authored(text) if isinstance(text, Authored) else latex_escaped(text)


def _latex_table(sheet: Sheet, options: Options) -> str:
    table = _tabulated(sheet.escaped(_latex_cell, options, r"\textbf{%s}"), tablefmt="latex_raw")
    opening, *lines, closing = (table or "\\begin{tabular}{l}\n\\end{tabular}").split("\n")
    if "column_format" in options:
        columns = options["column_format"]
        if sheet.header and sheet.header[1:][-1:] == [""]:  # a format may leave out the stars
            columns += "l"
        opening = rf"\begin{{tabular}}{{{columns}}}"
    if options.get("longtable"):
        opening, closing = (line.replace("tabular", "longtable") for line in (opening, closing))
        if sheet.header:
            lines.insert(3, r"\endhead")
    return _between_texts(sheet, "\n".join([opening, *lines, closing]), _latex_text)


def _latex_captioned(body: str, options: Options) -> str:
    title = []
    if caption := options.get("caption"):
        write = latex_authored if options.get("escape", True) else str
        full, *short = map(write, [caption] if isinstance(caption, str) else caption)
        title.append(rf"\caption{''.join(f'[{{{text}}}]' for text in short)}{{{full}}}")
    if "label" in options:
        title.append(rf"\label{{{options['label']}}}")
    if options.get("longtable"):  # which cannot float, and has its caption as a first row
        first = r"(\\begin\{longtable\}.*\n)(?:((?:.*\n){3})(?=\\endhead))?"

        def titled(found: re.Match[str]) -> str:
            head = f"{found[2]}\\endfirsthead\n{found[2]}" if found[2] else ""
            return f"{found[1]}{''.join(title)} \\\\\n{head}"

        return re.sub(first, titled, body, count=1) if title else body
    if not title and "position" not in options:
        return body
    position = f"[{options['position']}]" if "position" in options else ""
    return "\n".join([rf"\begin{{table}}{position}", *title, body, r"\end{table}"])


HTML = Markup(_html_table, _html_text, _html_captioned, f"{_HTML} {_PANDAS_HTML} {_LEVELS}".split())
MARKDOWN = Markup(_markdown_table, _markdown_text, _markdown_captioned, _TABULATE.split())
LATEX = Markup(_latex_table, _latex_text, _latex_captioned, f"{_LATEX} {_LEVELS}".split())
