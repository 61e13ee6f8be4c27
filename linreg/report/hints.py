"""For a name or a keyword from another library, an error that says what to write here."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import TYPE_CHECKING, Any, ClassVar, ParamSpec, TypeVar

from linreg.errors import LinregError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Hinting:
    """A mixin. `_HINTS` maps attributes that people look for to what they should write."""

    __slots__ = ()
    _HINTS: ClassVar[Mapping[str, str]] = {}

    if not TYPE_CHECKING:  # or a type checker would pass every misspelt attribute

        def __getattr__(self, name: str) -> Any:
            if name not in self._HINTS:
                return object.__getattribute__(self, name)  # for Python's own error
            message = f"A {type(self).__name__} has no {name!r}. Use {self._HINTS[name]}."
            raise AttributeError(message, name=name)


def hinting(
    **hints: str,
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """A decorator that refuses these keywords, each with what to write in its place."""

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        @wraps(function)
        def checked(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
            for name in options:
                if name in hints:
                    raise LinregError(f"{function.__name__}() has no {name}=. Use {hints[name]}.")
            return function(*arguments, **options)

        return checked

    return decorate
