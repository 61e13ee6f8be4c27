"""Results that are shown as a run of text, tables and vectors."""

from collections.abc import Iterable
from functools import cached_property
from inspect import getmembers
from typing import Any, Self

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


class Detached(Exportable):
    """A summary that reads its fit on demand, and leaves the fit behind when it is pickled.

    Each figure of a subclass is a `cached_property`. A pickle holds those, and the printout.
    """

    _printed: list[Part] | None = None

    def _layout(self, detached: bool) -> Iterable[Part]:
        """What to show. If `detached`, it must give no row away."""
        raise NotImplementedError

    def _parts(self) -> Iterable[Part]:
        return self._layout(detached=False) if self._printed is None else self._printed

    def __getstate__(self) -> dict[str, Any]:
        figures = getmembers(type(self), lambda member: isinstance(member, cached_property))
        printed = self._printed or list(self._layout(detached=True))
        return {name: getattr(self, name) for name, _ in figures} | {"_printed": printed}

    def __deepcopy__(self, memo: Any = None) -> Self:
        """A copy stays in the process, so it keeps the fit, which never changes."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self))
        return copy

    __copy__ = __deepcopy__


class TableInParts(Printout, Table):
    """A DataFrame that is shown, and exported, as the several `_parts` that it lists."""

    def _exported(self, markup: Markup, buf: Destination, options: Any) -> str | None:
        return exported(self._parts(), markup, buf, options, self)
