"""Results that are shown as a run of text, tables and vectors."""

from collections.abc import Iterable
from typing import Any

from linreg.habits import BriefErrors
from linreg.report.exports import exported, written
from linreg.report.markup import HTML, LATEX, MARKDOWN, Destination, Markup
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
        return written(self._parts(), HTML, cut=True)


class Exportable(Printout):
    """A printout that can also be put into a document, with keywords such as `caption`."""

    __slots__ = ()

    def to_markdown(self, buf: Destination = None, **options: Any) -> str | None:
        """The whole printout as Markdown, returned or written to the path or file `buf`."""
        return exported(self._parts(), MARKDOWN, buf, options)

    def to_latex(self, buf: Destination = None, **options: Any) -> str | None:
        """The whole printout as LaTeX, returned or written to the path or file `buf`."""
        return exported(self._parts(), LATEX, buf, options)

    def to_html(self, buf: Destination = None, **options: Any) -> str | None:
        """The whole printout as HTML, returned or written to the path or file `buf`."""
        return exported(self._parts(), HTML, buf, options)


class TableInParts(Printout, Table):
    """A DataFrame that is shown, and exported, as the several `_parts` that it lists."""

    def _exported(self, markup: Markup, buf: Destination, options: Any) -> str | None:
        return exported(self._parts(), markup, buf, options, self)
