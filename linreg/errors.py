"""The one error and the one warning that linreg raises."""

import difflib
import re
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral, Real
from typing import Any

import numpy as np

_held: ContextVar[list[str] | None] = ContextVar("held warnings", default=None)


class LinregError(ValueError):
    """Input that linreg refuses. The message names the cause and the way out.

    >>> from linreg import lm, load_data
    >>> lm("medv ~ lsat", load_data("Boston"))
    Traceback (most recent call last):
    linreg.errors.LinregError: There is no column or variable named 'lsat'. Did you mean 'lstat'?
    """


class UnavailableError(LinregError, AttributeError):
    """A verb or figure that this result does not have. `hasattr` answers False for it."""


class UnknownKeywordError(LinregError, TypeError):
    """A keyword that a function does not take."""


class UnseenLevelError(LinregError):
    """A level that the fitted rows did not have. See `design/unseen.py`."""

    positions: Any  # of the rows that have it
    other_way = ""  # than to give those rows NaN

    @classmethod
    def at(cls, is_unseen: Any, message: str, other_way: str = "") -> "UnseenLevelError":
        error = cls(message)
        error.positions, error.other_way = np.flatnonzero(is_unseen), other_way
        return error


class LinregWarning(UserWarning):
    """A result that needs care, such as a perfect fit. Filter it as any other warning.

    >>> import warnings
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("ignore", LinregWarning)
    """


def warn(message: str) -> None:
    """Issue a LinregWarning that points at the user's own line."""
    if (held := _held.get()) is not None:
        held.append(message)
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("linreg."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, LinregWarning, stacklevel=level)


@contextmanager
def held_warnings() -> Iterator[list[str]]:
    """Collect what this thread would `warn` of. Python's own filters are shared by all threads."""
    messages: list[str] = []
    token = _held.set(messages)
    try:
        yield messages
    finally:
        _held.reset(token)


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name of which this may be a slip, or nothing.

    Case and punctuation are free. A slip doubles or swaps letters, or changes one in four, and
    never changes a number. Four letters or more may also be the start of a longer name.
    """
    typed = _letters(name)
    by_letters = {_letters(other): other for other in known}
    for near in difflib.get_close_matches(typed, by_letters, n=10, cutoff=0.5):
        longer = max(len(typed), len(near))
        shared = difflib.SequenceMatcher(None, typed, near).get_matching_blocks()
        changed = longer - sum(block.size for block in shared)
        is_slip = 4 * changed <= longer or (changed == 1 and set(typed) == set(near))
        is_start = len(typed) >= 4 and near.startswith(typed)
        if is_start or (is_slip and re.findall(r"\d+", typed) == re.findall(r"\d+", near)):
            return f" Did you mean {by_letters[near]!r}?"
    return ""


def _letters(name: str) -> str:
    return re.sub(r"[\s._]", "", name.casefold())


def nearest_or_all(name: str, known: Collection[str]) -> str:
    return suggestion(name, known) or f" They are {listed(known)}."


def listed(names: Iterable[object], most: int = 8) -> str:
    """The first few names, separated by commas."""
    shown = [str(name) for name in names]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def one_of(argument: str, value: object, choices: Collection[str]) -> Any:
    """The choice that `value` spells, in any letter case."""
    for choice in choices:
        if isinstance(value, str) and value.casefold() == choice.casefold():
            return choice
    raise LinregError(f"{argument} must be one of {listed(map(repr, choices), 20)}; got {value!r}.")


def whole_number(argument: str, value: Any, least: int = 1) -> int:
    """`value` as an int, if it is a whole number of at least `least`."""
    whole = isinstance(value, Integral) or (isinstance(value, Real) and float(value).is_integer())
    if isinstance(value, bool) or not whole or value < least:
        raise LinregError(f"{argument} must be a whole number of at least {least}; got {value!r}.")
    return int(value)


def true_or_false(argument: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise LinregError(f"{argument} must be True or False; got {value!r:.60}.")
    return bool(value)


def fraction(argument: str, value: Any) -> float:
    """`value` as a float, if it lies strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise LinregError(f"{argument} must lie between 0 and 1; got {value!r}.")
    return float(value)
