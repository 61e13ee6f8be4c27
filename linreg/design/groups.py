"""A grouping, such as `school:class`: the variables that name its groups, and those that occur.

Unlike a factor it has no model columns, so it may be of any type and have any number of levels.
Each chunk reports a `GroupingSeen`. These are added up, and the sum becomes `GroupingFactor`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import add
from typing import Any

import numpy as np

from linreg.arrays import Integers, crossed
from linreg.expressions.learning import Levels
from linreg.expressions.values import coded, positions_in
from linreg.formula.algebra import Term
from linreg.sources.columns import Coded, Column


@dataclass(frozen=True, eq=False)
class GroupingFactor:
    variables: Term
    levels: tuple[Any, ...]  # in order. With several variables, each is a tuple of their values

    def codes(self, columns: Mapping[str, Column]) -> Integers:
        """Each row's place among the levels, or -1 for a group that is not one of them."""
        own = _cells([coded(columns[label]) for label in self.variables])
        return positions_in(self.levels, own.levels)[own.codes]


@dataclass(frozen=True, eq=False)
class GroupingSeen:
    """A grouping as some of the rows show it."""

    variables: Term
    margins: tuple[Levels, ...]  # of each variable
    cells: frozenset[tuple[Any, ...]]  # the combinations that occur, if there are several variables

    @classmethod
    def of(cls, variables: Term, columns: Mapping[str, Column]) -> "GroupingSeen":
        factors = [coded(columns[label]) for label in variables]
        cells = _cells(factors).levels if len(factors) > 1 else ()
        return cls(variables, tuple(map(Levels.of, factors)), frozenset(cells))

    def __add__(self, other: "GroupingSeen") -> "GroupingSeen":
        margins = tuple(map(add, self.margins, other.margins))
        return GroupingSeen(self.variables, margins, self.cells | other.cells)

    def groups(self) -> GroupingFactor:
        """Combinations are ordered by their first variable, then by their second, and so on."""
        if len(self.margins) == 1:
            return GroupingFactor(self.variables, self.margins[0].in_use)
        cells = list(self.cells)
        by_variable = zip(self.margins, zip(*cells, strict=True), strict=True)
        ranks = [positions_in(levels.in_use, values) for levels, values in by_variable]
        return GroupingFactor(
            self.variables, tuple(cells[i] for i in np.lexsort(ranks[::-1]).tolist())
        )


def _cells(factors: Sequence[Coded]) -> Coded:
    if len(factors) == 1:
        return factors[0]
    codes, members = crossed((factor.codes for factor in factors), len(factors[0]))
    values = ([f.levels[code] for code in f.codes[members].tolist()] for f in factors)
    return Coded(codes, tuple(zip(*values, strict=True)), "factor")
