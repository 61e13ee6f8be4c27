"""The variables of the code that called linreg."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import FrameType
from typing import Any

import pandas as pd

_LIBRARIES = (f"{Path(__file__).parents[1]}{os.sep}", f"{Path(pd.__file__).parent}{os.sep}")


class Caller:
    """Locals, then those of enclosing functions, then globals. Never Python's builtins."""

    def __init__(self, namespaces: list[Mapping[str, Any]] | None = None) -> None:
        self.namespaces = list(_namespaces()) if namespaces is None else namespaces

    def get(self, name: str) -> Any:
        found = (space[name] for space in self.namespaces if name in space)
        return None if name.startswith("__") else next(found, None)

    def only(self, names: Iterable[str]) -> "Caller":
        return Caller([{name: self.get(name) for name in names}])

    @property
    def names(self) -> list[str]:
        return [name for space in self.namespaces for name in space if not name.startswith("_")]

    def name_of(self, value: object, default: str) -> str:
        """What the user calls a value, for the printed call."""
        for space in self.namespaces:
            for name, other in tuple(space.items()):
                if other is value and name.isidentifier() and name[0] != "_":
                    return name
        return default


NOBODY = Caller([])


def _namespaces() -> Iterator[Mapping[str, Any]]:
    frame: FrameType = sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(_LIBRARIES):
        frame = frame.f_back
    yield frame.f_locals
    # A comprehension or a lambda holds only those outer variables that its own code names.
    while frame.f_back and any(frame.f_code is code for code in frame.f_back.f_code.co_consts):
        frame = frame.f_back
        yield frame.f_locals
    yield frame.f_globals
