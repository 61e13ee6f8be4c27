"""Columns that belong to the levels of factors, held without being written out.

In `y ~ g * x + h`, a row has three values that are not zero: a 1 and its x under its level of g,
and a 1 under its level of h. So the terms' columns are Z @ coding, where Z has a column for each
level and part, and `coding` holds the contrasts. Both are sparse.

    g  h  x          1 by g     x by g     1 by h
    a  u  3         1  .  .    3  .  .     1  .
    c  v  5    Z =  .  .  1    .  .  5     .  1
    b  u  4         .  1  .    .  4  .     1  .
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy  # which loads scipy.sparse only when it is used

from linreg.arrays import EPSILON, Floats, Integers, power_of_two

SUMMED_ROWS = 2**15  # a long running sum loses digits


class Grouping(NamedTuple):
    codes: Integers
    n_levels: int
    slopes: tuple[Floats, ...] = ()  # the parts after the constant, each with a value for each row


class Part(NamedTuple):
    """One value in each row of Z."""

    codes: Integers
    values: Floats | None  # None for the constant
    columns: slice
    grouping: int

    @property
    def n_levels(self) -> int:
        return self.columns.stop - self.columns.start

    def among(self, rows: slice) -> Part:
        values = None if self.values is None else self.values[rows]
        return self._replace(codes=self.codes[rows], values=values)

    def across(self, codes: Integers, count: int, *factors: Floats | None) -> Floats:
        """The cross-tabulation with other codes, of the values times some factors."""
        cells = codes.astype(np.intp) * self.n_levels + self.codes
        return summed(cells, count * self.n_levels, self.values, *factors).reshape(
            count, self.n_levels
        )


@dataclass(frozen=True, eq=False)
class SparseLevels:
    groupings: tuple[Grouping, ...]  # the one with the most columns is first
    coding: scipy.sparse.csr_array  # a row for each column of Z, and a column for each of [1, X]

    @cached_property
    def parts(self) -> list[Part]:
        found = [(i, g, v) for i, g in enumerate(self.groupings) for v in (None, *g.slopes)]
        starts = itertools.accumulate((grouping.n_levels for _, grouping, _ in found), initial=0)
        return [
            Part(grouping.codes, values, slice(start, start + grouping.n_levels), i)
            for (i, grouping, values), start in zip(found, starts, strict=False)
        ]

    @property
    def n_rows(self) -> int:
        return len(self.groupings[0].codes)

    def rows(self, rows: slice) -> scipy.sparse.csr_array:
        """Of Z."""
        shape = (len(self.groupings[0].codes[rows]), len(self.parts))
        values, columns = np.empty(shape), np.empty(shape, np.int32)
        for j, part in enumerate(self.parts):
            values[:, j] = 1.0 if part.values is None else part.values[rows]
            np.add(part.codes[rows], part.columns.start, out=columns[:, j], dtype=np.int32)
        starts = np.arange(0, values.size + 1, shape[1], dtype=np.int32)
        return scipy.sparse.csr_array(
            (values.ravel(), columns.ravel(), starts), (shape[0], self.width)
        )

    def add_to(self, block: Floats, rows: slice, table: Floats) -> Floats:
        """Add Z[rows] @ table to the block. Both are quickest in Fortran order."""
        for part in self.parts:
            places = np.add(part.codes[rows], part.columns.start, dtype=np.intp)
            own = table.T.take(places, axis=-1)
            if part.values is not None:
                own *= part.values[rows]
            block += own.T
        return block

    def sums(self, block: Floats, rows: slice) -> Floats:
        """Z[rows].T @ block."""
        total = np.empty((self.width, block.shape[1]), order="F")
        for part in self.parts:
            codes, values = part.codes[rows].astype(np.intp), part.among(rows).values
            for j, column in enumerate(block.T):
                total[part.columns, j] = np.bincount(codes, product(column, values), part.n_levels)
        return total

    @property
    def width(self) -> int:
        """Of Z."""
        return self.parts[-1].columns.stop

    def pairs(self) -> Iterator[tuple[Part, Part]]:
        """Each part with itself, and with each later one."""
        return itertools.combinations_with_replacement(self.parts, 2)

    def sums_by(self, groups: Integers, n_groups: int, weights: Floats) -> Floats:
        """The weighted sums of the rows of Z @ coding within groups."""
        tables = [part.across(groups, n_groups, weights) for part in self.parts]
        return np.hstack(tables) @ self.coding

    def lagged(self, lag: int, scales: Floats) -> Floats:
        """The summed products of each row of scales * Z with the row `lag` places later."""
        total, early, late = np.empty((self.width, self.width)), slice(-lag), slice(lag, None)
        both = scales[early] * scales[late]
        for a, b in itertools.product(self.parts, repeat=2):
            first, second = a.among(early), b.among(late)
            total[a.columns, b.columns] = second.across(first.codes, a.n_levels, both, first.values)
        return total

    def scaled(self) -> SparseLevels:
        """The same columns, from a Z that has no value above 1."""
        if len(self.parts) == len(self.groupings):
            return self
        sizes = [
            [power_of_two(max(v.max(initial=0), -v.min(initial=0))) for v in grouping.slopes]
            for grouping in self.groupings
        ]
        groupings = tuple(
            g._replace(slopes=tuple(v / size for v, size in zip(g.slopes, own, strict=True)))
            for g, own in zip(self.groupings, sizes, strict=True)
        )
        by_part = np.concatenate([[1.0, *own] for own in sizes])
        by_column = np.repeat(by_part, [part.n_levels for part in self.parts])
        return SparseLevels(groupings, (self.coding * by_column[:, None]).tocsr())

    def orthogonal(self, weights: Floats | None) -> tuple[SparseLevels, Floats]:
        """The same columns, from a Z whose parts are orthogonal within each level.

        Also the weighted sum of squares of each column of that Z. This is Gram and Schmidt's
        method, in all the levels at once. It centres a year, so that its slopes lose no digits.
        """
        levels, squares = self.scaled(), np.zeros(self.width)
        taken = []  # what each part lost to each earlier one
        for j, part in enumerate(levels.parts):
            codes, values, count = part.codes, part.values, part.n_levels
            squares[part.columns] = summed(codes, count, weights, values, values)
            if values is None:
                continue
            earlier = [other for other in levels.parts[:j] if other.grouping == part.grouping]
            for other in 2 * earlier:  # the second round clears the rounding of the first
                lengths = squares[other.columns]
                slopes = summed(codes, count, weights, values, other.values)
                slopes /= np.where(lengths > 0, lengths, np.inf)
                values -= product(slopes.take(codes), other.values)
                taken.append((slopes, *(np.r_[p.columns] for p in (other, part))))
            left = summed(codes, count, weights, values, values)
            if (rounding := left < (2 * EPSILON) ** 2 * squares[part.columns]).any():
                values[rounding[codes]] = left[rounding] = 0.0
            squares[part.columns] = left
        if not taken:
            return levels, squares
        slopes, rows, columns = map(np.concatenate, zip(*taken, strict=True))
        moves = scipy.sparse.coo_array((slopes, (rows, columns)), (self.width, self.width))
        return replace(levels, coding=levels.coding + moves @ levels.coding), squares


def summed(codes: Integers, count: int, *factors: Floats | None) -> Floats:
    """The sum of the factors' product under each code. None stands for ones."""
    total, step = np.zeros(count), max(SUMMED_ROWS, 2 * count)
    for start in range(0, len(codes), step):
        rows = slice(start, start + step)
        given = [factor[rows] for factor in factors if factor is not None]
        total += np.bincount(codes[rows], product(*given) if given else None, count)
    return total


def product(first: Floats, *others: Floats | None) -> Floats:
    for other in others:
        first = first if other is None else first * other
    return first
