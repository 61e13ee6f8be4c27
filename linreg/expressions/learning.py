"""What a transform needs to know about a column, in forms that merge across chunks.

To centre x, a function asks for the mean of the training rows:

    mean = learn(lambda: Moments.of(x), lambda moments: moments.mean)

In memory it is answered at once, and the answer is kept in `learned` under ("mean(x)", 0) for new
rows. One chunk of many cannot answer. It leaves its `Moments` in `unfinished`, and the expression
has no value until a pass has added those of all the chunks.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import compress, count, pairwise
from typing import Any, Protocol, TypeVar

import numpy as np

from linreg.arrays import Array, Floats
from linreg.errors import LinregError, listed
from linreg.expressions.values import Value, numbers
from linreg.labels import sorted_levels
from linreg.sources.columns import Coded
from linreg.sources.source import merged

FIRST_ROWS = 4096
MAX_DISTINCT = 1_000_000

Summary = TypeVar("Summary")
Conclusion = TypeVar("Conclusion")


class Learn(Protocol):
    """Summarise the training rows, and conclude something that is reused for all later rows.

    `conclude` may travel between machines, so it must not refer to a column.
    """

    def __call__(
        self, summarise: Callable[[], Summary], conclude: Callable[[Summary], Conclusion]
    ) -> Conclusion: ...


Learned = dict[tuple[str, int], Any]  # by a call's label and step


@dataclass(frozen=True, eq=False)
class RunningSummary:
    """What the chunks so far have shown, and what to conclude when all are in."""

    summary: Any
    conclude: Callable[[Any], Any]

    def __add__(self, other: "RunningSummary") -> "RunningSummary":
        return RunningSummary(merged(self.summary, other.summary), self.conclude)


RunningSummaries = dict[tuple[str, int], RunningSummary]


class Unlearned(Exception):
    """A value that must wait for a pass over all the chunks."""


class TransformState:
    """With the `whole` training data at hand, it adds to `learned`; otherwise to `unfinished`."""

    def __init__(self, learned: Learned, whole: bool) -> None:
        self.learned, self.whole = learned, whole
        self.unfinished: RunningSummaries = {}

    def for_call(self, label: str, first: int = 0) -> Learn:
        """A call may learn several things, which are numbered in the order in which it asks."""
        steps = count(first)

        def learn(summarise: Callable[[], Any], conclude: Callable[[Any], Any]) -> Any:
            key = label, next(steps)
            if key not in self.learned:
                if not self.whole:
                    self.unfinished[key] = RunningSummary(summarise(), conclude)
                    raise Unlearned
                self.learned[key] = conclude(summarise())
            return self.learned[key]

        return learn


def non_missing(value: Value) -> Floats:
    """The numbers to learn from."""
    values = np.ravel(numbers(value))
    if np.isfinite(values).all():
        return values
    if np.isinf(values).any():
        raise LinregError("its argument contains inf. Remove those rows, or make them NaN.")
    return values[~np.isnan(values)]


@dataclass(frozen=True)
class Moments:
    """They merge by the pairwise formula of Chan, Golub and LeVeque (1983)."""

    n: int = 0
    mean: float = np.nan
    squares: float = np.nan  # about the mean
    least: float = np.nan
    most: float = np.nan

    @classmethod
    def of(cls, value: Value) -> "Moments":
        x = non_missing(value)
        if not len(x):
            return cls()
        least, most = x.min(), x.max()
        mean = x.mean() if least < most else least
        return cls(len(x), mean, np.square(x - mean).sum(), least, most)

    def __add__(self, other: "Moments") -> "Moments":
        if not (self.n and other.n):
            return self if self.n else other
        n, gap = self.n + other.n, other.mean - self.mean
        squares = self.squares + other.squares + gap * gap * self.n * other.n / n
        least, most = min(self.least, other.least), max(self.most, other.most)
        return Moments(n, self.mean + gap * other.n / n, squares, least, most)

    def variance(self, about: float | None = None, ddof: float = 1) -> float:
        if self.least < self.most and not np.finfo(float).tiny < self.squares < np.inf:
            raise LinregError("its variance is beyond the range of a double. Rescale the column.")
        gap = 0.0 if about is None else self.mean - about
        return np.divide(self.squares + self.n * gap * gap, self.n - ddof)


@dataclass(frozen=True, eq=False)
class Distribution:
    """Every distinct value with its count, which is what exact quantiles need."""

    values: Floats
    counts: Array

    @classmethod
    def of(cls, value: Value) -> "Distribution":
        return cls(*np.unique(non_missing(value), return_counts=True))

    def __add__(self, other: "Distribution") -> "Distribution":
        values, place = np.unique(np.append(self.values, other.values), return_inverse=True)
        if len(values) > MAX_DISTINCT:
            raise LinregError(
                f"Exact quantiles of over {MAX_DISTINCT:,} distinct values cannot be found chunk "
                "by chunk. Give the numbers yourself: for a spline, pass knots= in place of df=."
            )
        return Distribution(values, np.bincount(place, np.append(self.counts, other.counts)))

    def between(self, least: float, most: float) -> "Distribution":
        inside = (least <= self.values) & (self.values <= most)
        return Distribution(self.values[inside], self.counts[inside])

    def quantiles(self, probabilities: Any) -> Floats:
        """R's default, type 7 of Hyndman and Fan (1996), which interpolates linearly."""
        if not len(self.values):
            return np.full(np.shape(probabilities), np.nan)
        ends = self.counts.cumsum()
        rank = (ends[-1] - 1) * np.asarray(probabilities)
        below, above = self.values[np.searchsorted(ends, [np.floor(rank), np.ceil(rank)], "right")]
        return below + (above - below) * (rank % 1)


@dataclass(frozen=True)
class Levels:
    """The levels of a column, and which of them occur."""

    known: tuple[Any, ...]
    occurring: frozenset[Any]
    declared: bool
    steps: frozenset[tuple[Any, Any]] = frozenset()  # from an ordered level to the next
    recurring: frozenset[Any] = frozenset()  # those that occur more than once

    @classmethod
    def of(cls, column: Coded) -> "Levels":
        for codes in (column.codes[:FIRST_ROWS], column.codes):  # the first rows often settle it
            counts = np.bincount(np.add(codes, 1, dtype=np.intp), minlength=len(column.levels) + 1)
            found = counts[1:].tolist()
            if len(codes) == len(column) or min(found, default=2) > 1:
                break
        occurring = frozenset(compress(column.levels, found))
        recurring = frozenset(compress(column.levels, (counts[1:] > 1).tolist()))
        steps = pairwise(column.levels) if column.kind == "ordered" and column.declared else ()
        return cls(column.levels, occurring, column.declared, frozenset(steps), recurring)

    def __add__(self, other: "Levels") -> "Levels":
        """The order is that of a chunk which lists all the levels, if one does.

        If not, an order that is merely sorted is taken to be pandas' doing, and not the user's.
        """
        first, second = sorted((self, other), key=lambda levels: -len(levels.known))
        known, declared = tuple(dict.fromkeys(first.known + second.known)), first.declared
        if len(known) > len(first.known):  # neither chunk lists them all
            known = tuple(dict.fromkeys(self.known + other.known))
            listings = [side.known for side in (self, other) if side.declared]
            if len(listings) == 2 and all(own == _as_pandas_sorts(own) for own in listings):
                known = _as_pandas_sorts(known)
            else:
                declared = any(
                    own not in (sorted_levels(own), _as_pandas_sorts(own)) for own in listings
                )
        occurring, steps = self.occurring | other.occurring, self.steps | other.steps
        recurring = self.recurring | other.recurring | (self.occurring & other.occurring)
        return Levels(known, occurring, declared, steps, recurring)

    @property
    def in_order(self) -> tuple[Any, ...]:
        return self._ordered(self.known)

    @property
    def in_use(self) -> tuple[Any, ...]:
        if len(self.occurring) == len(self.known):
            return self.in_order
        return self._ordered(tuple(filter(self.occurring.__contains__, self.known)))

    def _ordered(self, levels: tuple[Any, ...]) -> tuple[Any, ...]:
        if self.steps:
            return tuple(filter(set(levels).__contains__, _ranked(self.known, self.steps)))
        return levels if self.declared else sorted_levels(levels)


def _as_pandas_sorts(levels: tuple[Any, ...]) -> tuple[Any, ...]:
    """The order in which pandas puts categories that it infers."""
    try:
        return tuple(sorted(levels))
    except TypeError:
        return tuple(sorted(levels, key=str))


def _ranked(levels: tuple[Any, ...], steps: frozenset[tuple[Any, Any]]) -> tuple[Any, ...]:
    """The order that all the chunks' ordered categories agree on."""
    place = {level: i for i, level in enumerate(_as_pandas_sorts(levels))}
    if all(place[lower] < place[higher] for lower, higher in steps):
        return tuple(place)
    sorter: TopologicalSorter[Any] = TopologicalSorter(dict.fromkeys(levels, ()))
    for lower, higher in steps:
        sorter.add(higher, lower)
    with suppress(CycleError):
        if steps.issuperset(pairwise(order := tuple(sorter.static_order()))):
            return order
    raise LinregError(
        f"The chunks do not settle the order of the levels {listed(levels)}. "
        "Give every chunk the same categories, or write ordered(x, levels=c(...))."
    )
