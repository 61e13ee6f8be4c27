"""The random numbers that R draws after `set.seed`, with its default kinds of generator.

Uniform numbers come from the Mersenne Twister (Matsumoto and Nishimura, 1998), normal ones by
inversion, and whole numbers by rejection. Each call uses up exactly as much of the stream as R's
does, so that the calls after it agree too.
"""

from collections.abc import Callable
from math import isqrt, ulp
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import scipy  # which loads scipy.special only when it is used
from numpy.lib.stride_tricks import sliding_window_view

from linreg.arrays import Floats, Integers
from linreg.errors import LinregError, true_or_false, whole_number
from linreg.habits import BriefErrors

MAX_SEED = 2**31 - 1
MAX_POPULATION = 4_500_000_000_000_000
MAX_URN = 10**7  # past it, R takes up to half of a population by passing over repeats
MAX_WITHOUT_ALIASES = 200  # with more likely values than this, R uses Walker's alias method


def set_seed(seed: int) -> "RandomStream":
    """A stream of the numbers that R draws after `set.seed(seed)`. There is no global state.

    >>> r = set_seed(1)
    >>> r.sample(392, 5) + 1
    array([324, 167, 129, 299, 270])
    """
    return RandomStream(seed)


class RandomStream(BriefErrors):
    """R's `sample`, `runif` and `rnorm`. Each call advances the stream.

    >>> set_seed(1).rnorm(3).round(4)
    array([-0.6265,  0.1836, -0.8356])
    """

    def __init__(self, seed: int) -> None:
        self.seed = whole_number("seed", seed, -MAX_SEED)
        if self.seed > MAX_SEED:
            raise LinregError(f"seed can be at most {MAX_SEED}, as in R; got {seed!r}.")
        word, words = self.seed, []
        for _ in range(51 + 624):  # a congruential generator warms up, then fills the state
            word = (69069 * word + 1) % 2**32
            words.append(word)
        self._twister = np.random.MT19937(0)
        key = np.array(words[51:], dtype=np.uint32)
        self._twister.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": 624}}

    def __repr__(self) -> str:
        return f"<R's random stream from set.seed({self.seed})>"

    def runif(self, n: int, min: Any = 0.0, max: Any = 1.0) -> Floats:
        """`n` uniform numbers. Each bound is one number, or one for each draw.

        >>> set_seed(1).runif(2, 0, 10).round(3)
        array([2.655, 3.721])
        """
        low, high = _parameters(n, min=min, max=max)
        if (high < low).any():
            raise LinregError("min cannot be above max.")
        return _location_scale(self._uniform, low, high - low)

    def rnorm(self, n: int, mean: Any = 0.0, sd: Any = 1.0) -> Floats:
        """`n` normal numbers. `mean` and `sd` are one number each, or one for each draw.

        >>> set_seed(1).rnorm(2, mean=50, sd=0.1).round(3)
        array([49.937, 50.018])
        """
        centre, spread = _parameters(n, mean=mean, sd=sd)
        if (spread < 0).any():
            raise LinregError("sd cannot be negative.")
        return _location_scale(self._normal, centre, spread)

    def sample(
        self, x: Any, size: float | None = None, replace: bool = False, prob: Any = None
    ) -> Any:
        """`size` of the values of `x`, or by default all of them in a random order.

        For a whole number n, the values are the positions from 0 to n - 1, so that `subset=`
        and `.iloc` pick the rows that R picks.

        >>> set_seed(1).sample(["heads", "tails"], 3, replace=True).tolist()
        ['heads', 'tails', 'heads']
        """
        if isinstance(x, Real):
            return self._positions(whole_number("x", x, 0), size, replace, prob)
        values = x if isinstance(x, pd.Series | pd.Index | pd.Categorical) else np.asarray(x)
        if values.ndim != 1:
            raise LinregError(
                "x must be a whole number or one sequence of values. "
                "For rows of a table, use data.iloc[r.sample(len(data), size)]."
            )
        return values.take(self._positions(len(values), size, replace, prob))

    def _positions(self, n: int, size: float | None, replace: bool, prob: Any) -> Integers:
        if isinstance(size, float) and 1 <= size < np.inf:
            size = int(size)  # R rounds down, as in the book's sample(263, 263 / 2)
        size = n if size is None else whole_number("size", size, 0)
        replace = true_or_false("replace", replace)
        if n > MAX_POPULATION:
            raise LinregError(f"x can be at most {MAX_POPULATION:.1e}, as in R; got {n}.")
        if size and not n:
            raise LinregError("x has no values to draw from.")
        probs = None if prob is None else _probabilities(prob, n)
        available = n if probs is None else np.count_nonzero(probs)
        if size > available and not replace:
            raise LinregError(
                f"Cannot draw {size:,} different values when only {available:,} can be drawn. "
                "Lower size, or pass replace=True."
            )
        if probs is not None:
            if replace and np.count_nonzero(n * probs > 0.1) > MAX_WITHOUT_ALIASES:
                return self._by_aliases(probs, size)
            return (_weighted if replace else _weighted_distinct)(probs, self._uniform(size))
        if replace:
            return self._below(n, size)
        if n > MAX_URN and size <= n / 2:
            return self._without_repeats(n, size)
        return self._from_urn(n, size)

    def _uniform(self, count: int) -> Floats:
        return _fractions(self._twister.random_raw(count))

    def _normal(self, count: int) -> Floats:
        """One uniform number is too coarse for the tails, so a second gives the lower bits."""
        coarse, fine = self._uniform(2 * count).reshape(count, 2).T
        return scipy.special.ndtri((np.floor(coarse * 2**27) + fine) / 2**27)

    def _candidates(self, n: int, count: int) -> Integers:
        return _joined(self._twister.random_raw((count, _words_for(n))), n)

    def _below(self, n: int, size: int) -> Integers:
        """Only as many candidates as are still needed are drawn, so none is left over."""
        drawn: list[Integers] = [np.empty(0, np.int64)]
        while size:
            candidates = self._candidates(n, size)
            drawn.append(candidates[candidates < n])
            size -= len(drawn[-1])
        return np.concatenate(drawn)

    def _without_repeats(self, n: int, size: int) -> Integers:
        drawn: dict[int, None] = {}
        while len(drawn) < size:
            drawn.update(dict.fromkeys(self._below(n, size - len(drawn)).tolist()))
        return np.fromiter(drawn, np.int64, size)

    def _from_urn(self, n: int, size: int) -> Integers:
        """A partial Fisher-Yates shuffle: each value drawn swaps with the last one in the urn."""
        values, left = np.arange(n, dtype=np.int64), n
        urn = values.data  # single items are quicker to reach through the buffer
        while needed := size - (n - left):
            with_same_bits = left - (1 << (left - 1).bit_length()) // 2
            for place in self._candidates(left, min(needed, with_same_bits)).tolist():
                if place < left:
                    left -= 1
                    urn[place], urn[left] = urn[left], urn[place]
        return values[left:][::-1].copy()

    def _by_aliases(self, probs: Floats, size: int) -> Integers:
        """Each draw takes a cell by rejection, then a uniform number to pick it or its alias."""
        n, width = len(probs), _words_for(len(probs))
        cutoffs, aliases = _alias_table(probs)
        drawn, words = [np.empty(0, np.int64)], np.empty(0, np.uint64)
        while size:
            words = np.append(words, self._twister.random_raw(size * (width + 1) - len(words)))
            cells = _joined(sliding_window_view(words[:-1], width), n)
            accepted, place, starts = (cells < n).tolist(), 0, []
            while place < len(accepted):
                if accepted[place]:
                    starts.append(place)
                place += width + accepted[place]
            cells, uniform = cells[starts], _fractions(words[width:][starts])
            drawn.append(np.where(uniform < cutoffs[cells], cells, aliases[cells]))
            words, size = words[place:], size - len(starts)
        return np.concatenate(drawn)


Seed = int | RandomStream  # what `seed=` takes


def _fractions(words: Integers) -> Floats:
    """Strictly between 0 and 1."""
    return np.maximum(words / 2**32, 0.5 / (2**32 - 1))


def _words_for(n: int) -> int:
    return (n - 1).bit_length() // 16 + 1


def _joined(words: Integers, n: int) -> Integers:
    """For each row, a number below the first power of two that reaches n: 16 bits from a word."""
    joined = words[:, 0] >> 16
    for word in words.T[1:]:
        joined = joined << 16 | word >> 16
    return (joined & (2 ** (n - 1).bit_length() - 1)).astype(np.int64)


def _numbers(argument: str, given: Any) -> Floats:
    values = np.asarray(given)
    if values.dtype.kind not in "biuf" or values.ndim > 1 or not np.isfinite(values).all():
        raise LinregError(f"{argument} must be finite numbers, with none missing.")
    return values.astype(float)


def _parameters(n: int, **given: Any) -> list[Floats]:
    """Each parameter for each of n draws. A short one is recycled, as in R."""
    n, parameters = whole_number("n", n, 0), []
    for argument, value in given.items():
        values = _numbers(argument, value)
        if n and not values.size:
            raise LinregError(f"{argument} has no values.")
        parameters.append(np.full(n, values) if values.size == 1 else np.resize(values, n))
    return parameters


def _location_scale(draw: Callable[[int], Floats], start: Floats, spread: Floats) -> Floats:
    """Where there is no spread, R draws nothing."""
    varies = spread > 0
    start[varies] += spread[varies] * draw(int(varies.sum()))
    return start


def _probabilities(prob: Any, n: int) -> Floats:
    weights = _numbers("prob", prob)
    if weights.shape != (n,):
        raise LinregError(f"prob needs a weight for each of {n:,} values; got {weights.size:,}.")
    if (weights < 0).any() or not weights.any():
        raise LinregError("prob cannot be negative, or 0 throughout.")
    return weights / weights.cumsum()[-1]  # summed in order, since the last bit can break a tie


def _weighted(probs: Floats, uniform: Floats) -> Integers:
    order = _largest_first(probs)
    return order[probs[order].cumsum()[:-1].searchsorted(uniform)]


def _weighted_distinct(probs: Floats, uniform: Floats) -> Integers:
    """A draw finds its block of values and then its place there, so it costs about sqrt(n)."""
    order, width = _largest_first(probs), isqrt(len(probs)) + 1
    blocks = np.pad(probs[order], (0, width * width - len(probs))).reshape(width, width)
    sums, total, drawn = blocks.sum(axis=1), 1.0, []
    for point in uniform.tolist():
        ends = sums.cumsum()
        if abs(total - ends[-1]) > 1e-3 * ends[-1]:
            total = ends[-1]  # R goes on subtracting, even once rounding has swamped what is left
        target = min(max(point * total, ulp(0.0)), ends[-1])  # above 0, to pass the values drawn
        block = ends.searchsorted(target)
        running = blocks[block].cumsum()
        place = running.searchsorted(min(target - (block and ends[block - 1]), running[-1]))
        drawn.append(block * width + place)
        total -= blocks[block, place]
        blocks[block, place] = 0.0
        sums[block] = blocks[block].sum()
    return order[np.array(drawn, dtype=np.int64)]


def _alias_table(probs: Floats) -> tuple[Floats, Integers]:
    """Walker's method (Ripley, 1987): each cell that is short of 1 / n is filled from a donor."""
    n, scaled = len(probs), len(probs) * probs
    short = np.flatnonzero(scaled < 1)
    queue = [*short.tolist(), *np.flatnonzero(scaled >= 1)[::-1].tolist()]
    cutoffs, aliases, donor = scaled.tolist(), list(range(n)), len(short)
    for turn, cell in enumerate(queue):
        if not turn < donor < n:
            break
        aliases[cell] = queue[donor]
        cutoffs[queue[donor]] += cutoffs[cell] - 1
        if cutoffs[queue[donor]] < 1:
            donor += 1
    return np.array(cutoffs), np.array(aliases)


def _largest_first(probs: Floats) -> Integers:
    """The order of a heapsort (Williams, 1964), which is the order that R leaves ties in."""
    if len(np.unique(probs)) == len(probs):
        return np.argsort(-probs)
    key, heap = probs.tolist(), list(range(len(probs)))

    def sink(place: int, end: int) -> None:
        while (child := 2 * place + 1) < end:
            if child + 1 < end and key[heap[child + 1]] < key[heap[child]]:
                child += 1
            if key[heap[place]] <= key[heap[child]]:
                return
            heap[place], heap[child], place = heap[child], heap[place], child

    for place in reversed(range(len(heap) // 2)):
        sink(place, len(heap))
    for end in reversed(range(1, len(heap))):
        heap[0], heap[end] = heap[end], heap[0]
        sink(0, end)
    return np.array(heap)
