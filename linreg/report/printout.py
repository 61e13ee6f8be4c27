"""Results that are shown as a run of text, tables and vectors."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

from linreg.habits import BriefErrors
from linreg.report.markup import HTML, LATEX, MARKDOWN, Destination, Markup, deliver
from linreg.report.table import Table, Vector

Part = str | Table | Vector


class Printout(BriefErrors):
    """A mixin that gives a `repr` and notebook HTML to a class that lists its `_parts`."""

    __slots__ = ()

    def _parts(self) -> Iterable[Part]:
        """What to show, from the top down. An empty string is a blank line."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n".join(part if isinstance(part, str) else repr(part) for part in self._parts())

    def _repr_html_(self) -> str:
        return _written(self._parts(), HTML, cut=True)


class Exportable(Printout):
    """A printout that can also be put into a document."""

    __slots__ = ()

    def to_markdown(self, buf: Destination = None) -> str | None:
        """The whole printout as Markdown, returned or written to the path or file `buf`."""
        return deliver(_written(self._parts(), MARKDOWN), buf)

    def to_latex(self, buf: Destination = None) -> str | None:
        """The whole printout as LaTeX, returned or written to the path or file `buf`."""
        return deliver(_written(self._parts(), LATEX), buf)

    def to_html(self, buf: Destination = None) -> str | None:
        """The whole printout as HTML, returned or written to the path or file `buf`."""
        return deliver(_written(self._parts(), HTML), buf)


class TableInParts(Printout, Table):
    """A DataFrame that is shown, and exported, as the several `_parts` that it lists."""

    def _exported(self, markup: Markup, method: str, buf: Destination, options: Any) -> Any:
        if options:
            return super()._exported(markup, method, buf, options)
        return deliver(_written(self._parts(), markup), buf)


def _written(parts: Iterable[Part], markup: Markup, cut: bool = False) -> str:
    blocks = []
    for is_text, run in groupby(parts, lambda part: isinstance(part, str)):
        if is_text:
            blocks.append(markup.text("\n".join(map(str, run))))
        else:
            blocks += [markup.table(part._grid(cut)) for part in run if not isinstance(part, str)]
    return "\n\n".join(filter(None, blocks))
