"""A progress bar for long work, shown only where a person is watching."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from io import TextIOBase
from time import monotonic
from typing import TypeVar

Item = TypeVar("Item")

PATIENCE_SECONDS = 2.0


@contextmanager
def progress(label: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Give a function to call with each amount of work done."""
    in_notebook = "ipykernel" in sys.modules
    watched = in_notebook or (sys.stderr is not None and sys.stderr.isatty())
    due, done, bar = monotonic() + PATIENCE_SECONDS, 0.0, None

    def advance(amount: float) -> None:
        nonlocal done, bar
        done += amount
        if bar is not None:
            bar.update(amount)
        elif watched and monotonic() > due:
            from tqdm import tqdm  # quick work never pays for the import

            file = _NotebookLine() if in_notebook else None
            bar = tqdm(desc=label, total=total, initial=done, leave=False, file=file)

    try:
        yield advance
    finally:
        if bar is not None:
            bar.close()


class _NotebookLine(TextIOBase):
    """One output that is rewritten in place. On stderr, a bar would leave an empty red box."""

    def __init__(self) -> None:
        self.output = import_module("IPython.display").display({}, raw=True, display_id=True)

    def write(self, text: str) -> int:
        if self.output is not None:  # there is none if ipykernel is imported but not running
            self.output.update({"text/plain": text.strip()} if text.strip() else {}, raw=True)
        return len(text)


def tracked(items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """The items, counted on a progress bar."""
    with progress(label, total) as advance:
        for item in items:
            yield item
            advance(1)
