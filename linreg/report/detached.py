"""A summary that reads its fit on demand, and leaves the fit behind when it is pickled."""

from collections.abc import Iterable
from functools import cached_property
from inspect import getmembers
from typing import Any, Self

from linreg.report.printout import Exportable, Part


class Detached(Exportable):
    """Each figure of a subclass is a `cached_property`. A pickle holds those, and the printout."""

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
