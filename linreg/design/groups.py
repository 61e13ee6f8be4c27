"""A grouping, such as `school:class`: the variables that name its groups, and those that occur.

Unlike a factor it has no model columns, so it may be of any type and have any number of levels.
Each chunk reports a `GroupingSeen`. These are added up, and the sum becomes `GroupingFactor`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from operator import add
from typing import Any

import numpy as np

from linreg.arrays import Integers, crossed, range_of
from linreg.errors import LinregError
from linreg.expressions.learning import Levels
from linreg.expressions.values import coded, positions_in
from linreg.formula.algebra import Term
from linreg.sources.columns import LONG, Coded, Column


@dataclass(frozen=True, eq=False)
class GroupingFactor:
    """Its groups are ordered by their first variable, then by their second, and so on."""

    variables: Term
    margins: tuple[tuple[Any, ...], ...]  # the levels of each variable
    cells: Integers  # a row for each variable, with each group's place among its levels

    def __len__(self) -> int:
        return self.cells.shape[1]

    @cached_property
    def levels(self) -> tuple[Any, ...]:
        """With several variables, each is a tuple of their values."""
        by_variable = zip(self.margins, self.cells.tolist(), strict=True)
        values = [[levels[code] for code in codes] for levels, codes in by_variable]
        return tuple(values[0] if len(values) == 1 else zip(*values, strict=True))

    def codes(self, columns: Mapping[str, Column]) -> Integers:
        """Each row's place among the levels, or -1 for a group that is not one of them."""
        by_variable = zip(self.margins, (coded(columns[k]) for k in self.variables), strict=True)
        places = [
            own.codes if levels == own.levels else positions_in(levels, own.levels)[own.codes]
            for levels, own in by_variable
        ]
        if len(places) == 1:
            return places[0]
        # Cells are numbered as they first occur, so the known ones go first and keep their places.
        both = np.hstack([self.cells, places])
        codes = crossed(both, both.shape[1])[0][len(self) :]
        return np.where(codes < len(self), codes, -1)


@dataclass(frozen=True, eq=False)
class GroupingSeen:
    """A grouping as some of the rows show it."""

    variables: Term
    margins: tuple[Levels, ...]
    cells: Integers  # as above, among the `known` levels and in no order

    @classmethod
    def of(cls, variables: Term, columns: Mapping[str, Column]) -> "GroupingSeen":
        factors = [coded(columns[label]) for label in variables]
        cells = _distinct([factor.codes.astype(np.intp, copy=False) for factor in factors])
        by_cell = (replace(f, codes=codes) for f, codes in zip(factors, cells, strict=True))
        return cls(variables, tuple(map(Levels.of, by_cell)), cells)

    def __add__(self, other: "GroupingSeen") -> "GroupingSeen":
        for label, mine, theirs in zip(self.variables, self.margins, other.margins, strict=True):
            if isinstance(mine.known[0], str) != isinstance(theirs.known[0], str):
                raise LinregError(
                    f"{label} is text in only some chunks, which would split its groups. "
                    "Read it with one dtype=."
                )
        margins = tuple(map(add, self.margins, other.margins))
        known = tuple(levels.known for levels in margins)
        cells = np.hstack([self._cells_among(known), other._cells_among(known)])
        return GroupingSeen(self.variables, margins, _distinct(cells))

    def groups(self) -> GroupingFactor:
        in_use = tuple(levels.in_use for levels in self.margins)
        cells = self._cells_among(in_use)
        return GroupingFactor(self.variables, in_use, cells[:, np.lexsort(cells[::-1])])

    def _cells_among(self, margins: tuple[tuple[Any, ...], ...]) -> Integers:
        by_variable = zip(margins, self.margins, self.cells, strict=True)
        return np.array([positions_in(new, old.known)[codes] for new, old, codes in by_variable])


def as_labels(column: Column) -> Coded:
    """Whole numbers in a narrow range, as identifiers are, need no hashing and come out sorted."""
    if not (isinstance(column, np.ndarray) and column.dtype in (np.int32, np.int64, float)):
        return coded(column)
    least, most = range_of(column).tolist() if len(column) else (0, 0)
    if not (most - least < 4 * len(column) and max(-least, most) < LONG):
        return coded(column)
    if column.dtype == float and (column != np.rint(column)).any():
        return coded(column)
    codes = np.subtract(column, least).astype(np.intp, copy=False)
    occurs = np.zeros(int(most - least) + 1, bool)
    occurs[codes] = True
    codes = codes if occurs.all() else (occurs.cumsum() - 1).take(codes)
    return Coded(codes, tuple((occurs.nonzero()[0] + least).tolist()), "factor", declared=True)


def _distinct(cells: Any) -> Integers:
    if len(cells) == 1:
        return np.bincount(cells[0]).nonzero()[0][None]
    return np.asarray(cells)[:, crossed(cells, len(cells[0]))[1]]
