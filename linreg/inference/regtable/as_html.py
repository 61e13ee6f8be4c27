"""A paper's table as HTML. Word keeps only the styles that are on the cells themselves."""

from html import escape

from linreg.inference.regtable.paper import Padded, PaperTable, written
from linreg.report.markup import NO_MATH, html_escaped

_FONT = "font-family: 'Times New Roman', 'Liberation Serif', serif; font-size: 11pt"
_CELL = f"font-weight: normal; white-space: nowrap; {_FONT}"
_POINTS = dict.fromkeys("0123456789*", 5.5) | {".": 2.75, "e": 4.9, "+": 6.2, "<": 6.2}
_NARROW = 3.66  # the width of a bracket or a minus in that font
_MARGIN = 8
_HEAVY, _LIGHT = "1.5pt solid", "0.75pt solid"


def as_html(table: PaperTable) -> str:
    name = table.label and f'id="{escape(table.label)}" '
    lines = [f'<table {name}{NO_MATH} style="border-collapse: collapse; border: none; {_FONT}">']
    if title := written(table.title, html_escaped):
        lines.append(f'<caption style="caption-side: top; {_FONT}">{title}</caption>')
    lines.append("<thead>")
    for head in table.heads:
        top = f"border-top: {_HEAVY}; " if head is table.heads[0] else ""
        ruled = f"{top}border-bottom: {_LIGHT}; "
        corner = _cell("th", (0, "", 0), ruled if head is table.heads[-1] else top)
        lines.append(_row([corner, *(_cell("th", (0, t, 0), ruled, span=n) for t, n in head)]))
    lines += ["</thead>", "<tbody>"]
    sections = table.padded(lambda cell: sum(_POINTS.get(c, _NARROW) for c in cell))
    for rows in sections:
        weight = _HEAVY if rows is sections[-1] else _LIGHT
        for row in rows:
            rule = f"border-bottom: {weight}; " if row is rows[-1] else ""
            cells = (_cell("td", cell, rule) for cell in row[1:])
            lines.append(_row([_cell("td", row[0], rule, "left"), *cells]))
    lines.append("</tbody>")
    if notes := "<br>".join(written(note, html_escaped) for note in table.notes):
        style = "text-align: left; font-size: 9pt; border: none; max-width: 0; padding: 3pt 0"
        cell = f'<td colspan="{1 + len(table.heads[-1])}" style="{style}">{notes}</td>'
        lines.append(f"<tfoot><tr>{cell}</tr></tfoot>")
    return "\n".join([*lines, "</table>"])


def _row(cells: list[str]) -> str:
    return f'<tr style="background: none">{"".join(cells)}</tr>'


def _cell(tag: str, padded: Padded, borders: str, side: str = "center", span: int = 1) -> str:
    before, text, after = padded
    padding = f"1pt {_MARGIN + after:.1f}pt 1pt {_MARGIN + before:.1f}pt"
    style = f"border: none; {borders}padding: {padding}; text-align: {side}; {_CELL}"
    spanning = f' colspan="{span}"' * (span > 1)
    return f'<{tag}{spanning} style="{style}">{written(text, html_escaped)}</{tag}>'
