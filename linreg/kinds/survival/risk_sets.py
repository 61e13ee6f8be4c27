"""Who is at risk at each time of an event, and sums over those rows and times.

The event times are numbered stratum by stratum, so each row is at risk for one run of them. A run
is a few nodes of a binary tree over the times. Sums pass down or up that tree and are never
subtracted, so late entries and other strata cost no digits, however far apart their risks are.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from linreg.arrays import EPSILON, Floats, Integers, Mask
from linreg.kinds.survival.terms import NO_START, START, STATUS, STRATUM, TIME

SAFE_LOG = 150.0  # the squares of ratios of such risks do not overflow


def ranked(values: Floats, tolerance: float = EPSILON**0.5) -> tuple[Integers, Floats]:
    """Each value's place among the distinct ones, and those. Rounding does not break a tie."""
    codes, distinct = pd.factorize(values)
    order = np.argsort(distinct)
    distinct, places = distinct[order], np.empty(len(order), np.intp)
    spread = distinct[len(distinct) // 2] - distinct[0]  # which no extreme value can stretch
    is_new = np.diff(distinct, prepend=-np.inf) > tolerance * spread + 4 * EPSILON * abs(distinct)
    places[order] = is_new.cumsum() - 1
    return places[codes], distinct[is_new]


def ranked_times(y: Floats) -> tuple[Integers, Integers, Floats]:
    """The places of each row's start and stop, and the times. With no start, the place is -1."""
    if (y[:, START] == NO_START).all():
        return np.full(len(y), -1), *ranked(y[:, TIME])
    places, times = ranked(np.concatenate([y[:, START], y[:, TIME]]))
    start, stop = places.reshape(2, -1)
    return np.minimum(start, stop - 1), stop, times


def sums_by(groups: Integers, count: int, weights: Floats, values: Floats) -> Floats:
    """The weighted sums of the rows of `values` in each group."""
    shape = (count, len(groups))
    return sparse.csc_array((weights, groups, np.arange(len(groups) + 1)), shape) @ values


def score_test(score: Floats, variance: Floats, sizes: Floats) -> tuple[float, int]:
    """The statistic and its df, where the variance may be singular.

    Each variance is a difference of sums. `sizes` has the larger, by which rounding is judged.
    """
    scales = np.sqrt(np.where(sizes > 0, sizes, np.inf))
    values, vectors = np.linalg.eigh(variance / scales / scales[:, None])
    seen = values > 1e-10
    statistic = np.sum(np.square(score / scales @ vectors[:, seen]) / values[seen])
    return (float(statistic) if seen.any() else np.nan), int(seen.sum())


@dataclass(frozen=True, eq=False)
class RiskSets:
    """Rows with the same run and the same status make a cell."""

    times: Floats
    strata: Integers  # of each time
    cells: Integers  # of each row
    first: Integers  # each cell is at risk from this time,
    end: Integers  # up to but not including this one
    is_event: Mask  # whether the cell has its event at the last of them

    @classmethod
    def of(cls, y: Floats, weights: Floats | None = None) -> "RiskSets":
        start, stop, times = ranked_times(y)
        span, is_event = len(times) + 1, y[:, STATUS] > 0
        if weights is not None:
            is_event &= weights > 0
        origin = y[:, STRATUM].astype(np.int64) * span + 1
        (entry, entries), (exit, exits) = (pd.factorize(origin + each) for each in (start, stop))
        keys = np.sort(exits[np.bincount(exit, is_event) > 0])
        first = np.searchsorted(keys, entries, "right")[entry]
        end = np.searchsorted(keys, exits, "right")[exit]
        cells, distinct = pd.factorize((first * (len(keys) + 1) + end) * 2 + is_event)
        first, end = np.divmod(distinct // 2, len(keys) + 1)
        return cls(times[keys % span - 1], keys // span, cells, first, end, distinct % 2 == 1)

    def __len__(self) -> int:
        return len(self.times)

    @cached_property
    def events(self) -> Integers:
        """The rows that have one."""
        return np.flatnonzero(self.is_event[self.cells])

    @cached_property
    def event_times(self) -> Integers:
        """The number of each one's time."""
        return self.end[self.cells[self.events]] - 1

    def under(self, eta: Floats) -> "Risks":
        """Where exp(eta) could overflow, each cell and node counts in units of its largest risk."""
        size, runs, endings = self._leaves, self._runs, self._endings
        if np.abs(eta).max() <= SAFE_LOG:
            return Risks(self, np.exp(eta), runs, endings, np.zeros(2 * size))
        peaks, levels = np.full(len(self.end), eta.min()), np.full(2 * size, eta.min())
        np.maximum.at(peaks, self.cells, eta)
        np.maximum.at(levels, runs.indices, peaks.repeat(np.diff(runs.indptr)))
        for parents, children in _generations(size):
            levels[children] = np.maximum(levels[children], levels[parents].repeat(2))
        runs, endings = _in_units(runs, peaks, levels), _in_units(endings, peaks, levels[size:])
        return Risks(self, np.exp(eta - peaks[self.cells]), runs, endings, levels)

    @cached_property
    def _leaves(self) -> int:
        return 1 << max(len(self) - 1, 0).bit_length()

    @cached_property
    def _runs(self) -> sparse.csr_array:
        """The nodes that make up each cell's run. Node k has the children 2k and 2k + 1."""
        low, high, cells, nodes = self.first + self._leaves, self.end + self._leaves, [], []
        for _ in range(self._leaves.bit_length()):
            for edge, inside in ((low, 0), (high, -1)):
                cells.append(np.flatnonzero((low < high) & (edge & 1 == 1)))
                nodes.append(edge[cells[-1]] + inside)
            low, high = (low + 1) // 2, high // 2
        return self._marks(np.concatenate(cells), np.concatenate(nodes), 2 * self._leaves)

    @cached_property
    def _endings(self) -> sparse.csr_array:
        return self._marks(np.flatnonzero(self.is_event), self.end[self.is_event] - 1, len(self))

    def _marks(self, cells: Integers, columns: Integers, width: int) -> sparse.csr_array:
        return sparse.csr_array((np.ones(len(cells)), (cells, columns)), (len(self.end), width))


@dataclass(frozen=True, eq=False)
class Risks:
    """Sums in which each row counts by its risk. Those at a time are in the unit of its leaf."""

    sets: RiskSets
    of_rows: Floats  # in their cells' units
    runs: sparse.csr_array
    endings: sparse.csr_array
    levels: Floats  # the logarithm of each node's unit

    @property
    def log_units(self) -> Floats:
        return self.levels[self._times]

    def sums(self, weights: Floats, values: Floats) -> tuple[Floats, Floats]:
        """At each time, the weighted sums over the rows at risk, and over those with the event."""
        by_cell = sums_by(self.sets.cells, len(self.sets.end), weights * self.of_rows, values)
        tree = self.runs.T @ by_cell
        for parents, children in _generations(len(tree) // 2):
            tree[children] += self._converted(tree[parents].repeat(2, axis=0), parents, children)
        return tree[self._times], self.endings.T @ by_cell

    def accumulated(self, values: Floats, spared: Floats) -> Floats:
        """Each row's risk times the sum over its times at risk, less `spared` at its own event."""
        tree = np.zeros((len(self.levels), *values.shape[1:]))
        tree[self._times] = values
        for parents, children in reversed([*_generations(len(tree) // 2)]):
            below = self._converted(tree[children], parents, children)
            tree[parents] = below[::2] + below[1::2]
        by_cell = self.runs @ tree - self.endings @ spared
        return (by_cell[self.sets.cells].T * self.of_rows).T

    @property
    def _times(self) -> slice:
        return slice(len(self.levels) // 2, len(self.levels) // 2 + len(self.sets))

    def _converted(self, values: Floats, parents: slice, children: slice) -> Floats:
        gaps = self.levels[parents].repeat(2) - self.levels[children]
        return (values.T * np.exp(gaps)).T if gaps.any() else values


def _generations(leaves: int) -> Iterator[tuple[slice, slice]]:
    """From the root down, the nodes of each depth and their children."""
    for size in 2 ** np.arange(leaves.bit_length() - 1):
        yield slice(size, 2 * size), slice(2 * size, 4 * size)


def _in_units(marks: sparse.csr_array, peaks: Floats, levels: Floats) -> sparse.csr_array:
    gaps = peaks.repeat(np.diff(marks.indptr)) - levels[marks.indices]
    return sparse.csr_array((np.exp(gaps), marks.indices, marks.indptr), marks.shape)
