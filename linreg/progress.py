"""A progress bar for long work, shown only where a person is watching."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from io import TextIOBase
from time import monotonic
from typing import ClassVar, TypeVar

Item = TypeVar("Item")

PATIENCE_SECONDS = 2.0


@contextmanager
def progress(label: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Give a function to call with each amount of work done."""
    shell = sys.modules["IPython"].get_ipython() if "ipykernel" in sys.modules else None
    in_notebook = hasattr(shell, "kernel")
    watched = in_notebook or (sys.stderr is not None and sys.stderr.isatty())
    due, done, bar = monotonic() + PATIENCE_SECONDS, 0.0, None

    def advance(amount: float) -> None:
        nonlocal done, bar
        done += amount
        if bar is not None:
            bar.update(amount)
        elif watched and monotonic() > due:
            from tqdm import tqdm  # quick work never pays for the import

            # In a notebook a bar within another has its own output, and must move no cursor.
            where = {"file": _NotebookLine(), "position": 0} if in_notebook else {}
            bar = tqdm(desc=label, total=total, initial=done, leave=False, **where)

    try:
        yield advance
    finally:
        if bar is not None:
            bar.close()


class _NotebookLine(TextIOBase):
    """One output that is rewritten in place. On stderr, a bar would leave an empty red box."""

    encoding = "utf-8"  # or tqdm would draw with digits
    _BLANK: ClassVar = {"text/html": "", "text/plain": ""}  # plain text alone would keep a line

    def __init__(self) -> None:
        display = import_module("IPython.display").display
        self.output = display(self._BLANK, raw=True, display_id=True)

    def write(self, text: str) -> int:
        self.output.update({"text/plain": text.strip()} if text.strip() else self._BLANK, raw=True)
        return len(text)


def tracked(items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """The items, counted on a progress bar."""
    with progress(label, total) as advance:
        for item in items:
            yield item
            advance(1)
