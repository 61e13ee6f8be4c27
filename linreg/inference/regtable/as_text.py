"""A paper's table for a terminal, and as Markdown."""

from collections.abc import Callable
from math import ceil
from textwrap import wrap

from linreg.inference.regtable.paper import RAW, Centred, Number, Padded, PaperTable, spans, written
from linreg.report.grid import aligned, width
from linreg.report.markup import MARKDOWN, markdown_escaped

NOTES_WIDTH = 72  # unless the table is wider
GAP = 2


def as_text(table: PaperTable) -> str:
    widths = list(map(ceil, table.widths(_width, GAP)))
    total = sum(widths) + GAP * (len(widths) - 1)

    def line(label: str, cells: list[str], room: list[int]) -> str:
        centred = (aligned([c], "center", w)[0] for c, w in zip(cells, room, strict=True))
        return (" " * GAP).join([*aligned([label], "left", widths[0]), *centred]).rstrip()

    lines = ["=" * total]
    for head in table.heads:
        reach = [sum(widths[own]) + GAP * (len(widths[own]) - 1) for _, own in spans(head)]
        lines.append(line("", [written(text) for text, _ in head], reach))
        if head is not table.heads[-1]:
            lines.append(line("", ["-" * w for w in reach], reach))
    for section in table.padded(_width):
        rows = ([_spaced(cell, str) for cell in row] for row in section)
        lines += ["-" * total, *(line(label, cells, widths[1:]) for label, *cells in rows)]
    notes = (line for note in table.notes for line in wrap(written(note), max(total, NOTES_WIDTH)))
    return "\n".join([*filter(None, [written(table.title)]), *lines, "=" * total, *notes])


def as_markdown(table: PaperTable) -> str:
    """Markdown has one line of header and no rules, so the headings of a column are joined."""
    heads = ([text for text, count in head for _ in range(count)] for head in table.heads)
    rows = [["", *(written(" ".join(own), markdown_escaped) for own in zip(*heads, strict=True))]]
    rows += ([_spaced(c, markdown_escaped) for c in row] for s in table.padded(_width) for row in s)
    names, *others = zip(*rows, strict=True)
    columns = [aligned(names, "left"), *(aligned(column, "center") for column in others)]
    lines = [f"| {' | '.join(row)} |" for row in zip(*columns, strict=True)]
    first, *rules = (":" + "-" * width(column[0]) + ":" for column in columns)
    lines.insert(1, f"|{'|'.join([first[:-1] + '-', *rules])}|")
    notes = "  \n".join(map(_paragraph, table.notes))
    return "\n\n".join(filter(None, [_paragraph(table.title), "\n".join(lines), notes]))


def _paragraph(text: str) -> str:
    """Plain text must not start a heading or a list either."""
    return MARKDOWN.text(text) if RAW.search(text) is None else written(text, markdown_escaped)


def _width(cell: str) -> int:
    return width(written(cell))


def _spaced(padded: Padded, escape: Callable[[str], str]) -> str:
    before, cell, after = padded
    # No star of a number can open emphasis.
    text = cell if isinstance(cell, Number | Centred) else written(cell, escape)
    return " " * int(before) + text + " " * int(after)
