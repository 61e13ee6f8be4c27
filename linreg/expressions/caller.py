"""The variables of the code that called linreg.

    def outer(degree):
        return by_group.apply(lambda rows: lm("y ~ poly(x, degree)", rows))

Python gives the lambda no `degree`, since only the formula's text names it. So the stack is
searched for the enclosing function. If that has returned, the name is refused, because a global of
the same name would be another variable.
"""

import functools
import gc
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from inspect import CO_NESTED, CO_OPTIMIZED
from pathlib import Path
from types import CodeType, FrameType, FunctionType
from typing import Any

import pandas as pd

from linreg.errors import LinregError

_LIBRARIES = (
    f"{Path(__file__).parents[1]}{os.sep}",
    f"{Path(pd.__file__).parent}{os.sep}",
    functools.__file__,  # a cached property stands between two of our own frames
)
_OUT_OF_REACH = object()


class Caller:
    """Locals, then those of enclosing functions, then globals. Never Python's builtins."""

    def __init__(self, namespaces: list[Mapping[str, Any]] | None = None) -> None:
        self.namespaces = list(_namespaces()) if namespaces is None else namespaces

    def get(self, name: str) -> Any:
        if (value := self._find(name)) is _OUT_OF_REACH:
            raise LinregError(
                f"{name} belongs to an enclosing function that has returned, or runs in another "
                "thread, and Python does not keep a variable that only a formula's text names. "
                f"Hand it to the inner function, as in lambda data, {name}={name}: ..."
            )
        return value

    def only(self, names: Iterable[str]) -> "Caller":
        return Caller([{name: self._find(name) for name in names}])

    def _find(self, name: str) -> Any:
        found = (space[name] for space in self.namespaces if name in space)
        return None if name.startswith("__") else next(found, None)

    @property
    def names(self) -> list[str]:
        known = (name for space in self.namespaces for name in space if not name.startswith("_"))
        return [name for name in known if self._find(name) is not _OUT_OF_REACH]

    def name_of(self, value: object, default: str) -> str:
        """What the user calls a value, for the printed call."""
        for space in self.namespaces:
            for name, known in list(space.items()):
                if known is value and name.isidentifier() and name[0] != "_":
                    return name
        return default


NOBODY = Caller([])


def _namespaces() -> Iterator[Mapping[str, Any]]:
    frame: FrameType = sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(_LIBRARIES):
        frame = frame.f_back
    yield frame.f_locals
    # A comprehension or a lambda holds only those outer variables that its own code names.
    code, outer = frame.f_code, frame.f_back
    while outer and code.co_flags & CO_NESTED:
        if (between := _between(outer.f_code, code)) is not None:
            yield dict.fromkeys(_variables_of(between), _OUT_OF_REACH)
            yield outer.f_locals
            code = outer.f_code
        outer = outer.f_back
    if code.co_flags & CO_NESTED:
        yield _ReturnedFunctions(code, frame.f_globals)
    elif outer and any(code is inner for inner in outer.f_code.co_consts):
        yield outer.f_locals  # a class body, or text given to exec
    yield frame.f_globals


class _ReturnedFunctions(dict[str, Any]):
    """The variables of the functions around some code, when none of them is on the stack."""

    def __init__(self, code: CodeType, module: Mapping[str, Any]) -> None:
        self.code, self.module = code, module

    def __contains__(self, name: object) -> bool:
        around = _variables_around(self.code, self.code.co_filename, self.code.co_qualname)
        return name in (self.module if around is None else around)  # unknown, it may hide any

    def __missing__(self, name: str) -> object:
        return _OUT_OF_REACH


@lru_cache(maxsize=256)
def _variables_around(code: CodeType, file: str, path: str) -> frozenset[str] | None:
    """None if the outermost function is gone. Code has no link to it, so it is searched for."""
    functions = (found.__code__ for found in gc.get_objects() if type(found) is FunctionType)
    for outer in functions:
        if outer.co_filename == file and not outer.co_flags & CO_NESTED:
            between = _between(outer, code) if path.startswith(outer.co_qualname) else None
            if between is not None:
                return frozenset(_variables_of([outer, *between]))
    return None


def _between(outer: CodeType, code: CodeType) -> list[CodeType] | None:
    """The code that lies in `outer` and around `code`. None if `outer` does not enclose it."""
    for inner in outer.co_consts if outer.co_filename == code.co_filename else ():
        if inner is code:
            return []
        leads_there = isinstance(inner, CodeType) and code.co_qualname.startswith(inner.co_qualname)
        if leads_there and (rest := _between(inner, code)) is not None:
            return [inner, *rest]
    return None


def _variables_of(codes: list[CodeType]) -> list[str]:
    functions = (code for code in codes if code.co_flags & CO_OPTIMIZED)
    return [name for code in functions for name in (*code.co_varnames, *code.co_cellvars)]
