"""What the training data showed each variable to be: numbers, or a factor with its levels.

Each chunk reports a `Numeric` or a `FactorSeen`. These are added up, and the sum of the latter
becomes a `Factor` with contrasts.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd
import scipy  # which loads scipy.sparse only when it is used

from linreg.arrays import Array, Floats
from linreg.design.rounding import Rounding
from linreg.errors import LinregError, UnseenLevelError, listed
from linreg.expressions.conform import unlike_training
from linreg.expressions.contrasts import Contrast
from linreg.expressions.learning import Levels
from linreg.expressions.values import coded, missing_in, numbers, positions_in
from linreg.labels import level_label
from linreg.sources.columns import Column, Kind, Matrix, Times
from linreg.sources.misread.quantities import as_numbers_problem


@dataclass(frozen=True)
class Numeric:
    label: str
    suffixes: tuple[str, ...] = ("",)
    rounding: Rounding = ()
    times: str = ""  # their sort, if it holds times

    def __add__(self, other: "Numeric | FactorSeen") -> "Numeric":
        if not isinstance(other, Numeric):
            raise other.mixed_with_numbers()
        # A chunk of whole numbers shows no rounding, and one of values near zero overstates it.
        pairs = zip_longest(self.rounding, other.rounding)
        return replace(self, rounding=tuple(min(filter(None, pair), default=0.0) for pair in pairs))

    def array(self, column: Column) -> Array:
        if isinstance(column, np.ndarray) and not self.times and len(self.suffixes) == 1:
            return column
        sort = column.sort if isinstance(column, Times) else ""
        if sort != self.times and not missing_in(column).all():
            raise unlike_training(self.label, self.times)
        if isinstance(column, Matrix):
            column.check_levels(self.label)
        values = numbers(column, self.label)
        if values.size != len(values) * len(self.suffixes):
            raise LinregError(
                f"{self.label} had {len(self.suffixes)} columns in the training data."
            )
        return values.ravel() if len(self.suffixes) == 1 else values


@dataclass(frozen=True)
class Factor:
    label: str
    levels: tuple[Any, ...]
    contrast: Contrast

    def array(self, column: Column) -> Array:
        """Positions among the training levels, or -1 where the value is missing."""
        column = coded(column)
        if column.levels == self.levels:
            return column.codes
        place = positions_in(self.levels, column.levels)
        codes = column.spread(np.where(place < 0, -2, place).astype(np.int16), np.int16(-1))
        if (place < 0).any() and (unseen := codes == -2).any():
            raise UnseenLevelError.at(
                unseen,
                f"{self.label} has the level {column.levels[column.codes[unseen.argmax()]]!r}, "
                f"which the fitted rows did not have. They had {listed(self.names(full=True))}.",
                self._way_to_take_new_levels,
            )
        return codes

    @property
    def _way_to_take_new_levels(self) -> str:
        if "lump(" in self.label:
            return "Or raise min: no fitted level was rare enough to stand for a new one."
        call = "lump() around the column" if "(" in self.label else f"lump({self.label})"
        return f"Or refit with {call}, which joins rare and new levels."

    def names(self, full: bool) -> tuple[str, ...]:
        if full:
            return tuple(map(level_label, self.levels))
        return self.contrast.suffixes(self.label, self.levels)

    def coding(self, full: bool) -> Floats:
        """A row for each level: its indicators if `full`, else its contrasts."""
        return np.eye(len(self.levels)) if full else self._contrasts

    def sum_coded(self) -> "Factor":
        """Fewer contrasts than the levels allow make a smaller model, so those are only centred."""
        if not 0 < len(self.contrast.column_names) < len(self.levels) - 1:
            return replace(self, contrast=Contrast("sum"))
        rows = np.array(self.contrast.rows)
        centred = tuple(map(tuple, (rows - rows.mean(axis=0)).tolist()))
        return replace(self, contrast=replace(self.contrast, rows=centred))

    def sparse_coding(self, full: bool) -> "scipy.sparse.csr_array":
        """The same, for a factor with many levels."""
        if not full and self.contrast.scheme not in ("treatment", "SAS"):
            return scipy.sparse.csr_array(self._contrasts)
        indicators = scipy.sparse.eye_array(len(self.levels), format="csr")
        dropped = [] if full else [self.contrast.baseline(self.label, self.levels)]
        return indicators[:, np.delete(np.arange(len(self.levels)), dropped)]

    @cached_property
    def _contrasts(self) -> Floats:
        return np.asfortranarray(self.contrast.matrix(self.label, self.levels))


Variable = Numeric | Factor


@dataclass(frozen=True)
class FactorSeen:
    """A factor as some of the rows show it."""

    label: str
    levels: Levels
    kind: Kind
    contrast: Contrast | None = None

    def __add__(self, other: "Numeric | FactorSeen") -> "FactorSeen":
        if not isinstance(other, FactorSeen):
            raise self.mixed_with_numbers()
        return replace(self, levels=self.levels + other.levels)

    def mixed_with_numbers(self) -> LinregError:
        labels = list(map(level_label, self.levels.in_use))
        problem = as_numbers_problem(labels) or f"such as {labels[0]!r}; read it with one dtype="
        return LinregError(
            f"{self.label} is numeric in some chunks. In others it is text, {problem}."
        )

    def factor(self, contrast: Contrast | None) -> Factor:
        levels = (False, True) if self.kind == "logical" else self.levels.in_use
        # pandas marks as ordered whatever comes from cut, qcut or a Stata file.
        graded = (
            self.kind == "ordered" and len(levels) > 2 and not isinstance(levels[0], pd.Interval)
        )
        usual = "poly" if graded else "treatment"
        given = contrast or self.contrast
        coding = given.settled(self.label, levels, usual) if given else Contrast(usual)
        return Factor(self.label, levels, coding)


VariablesSeen = dict[str, Numeric | FactorSeen]  # by the variable's label


def variable_seen(label: str, column: Column, rounding: Rounding) -> Numeric | FactorSeen:
    if isinstance(column, np.ndarray):
        return Numeric(label, rounding=rounding)
    if isinstance(column, Matrix):
        return Numeric(label, column.suffixes, rounding)
    if isinstance(column, Times):
        return Numeric(label, times=column.sort)
    if column.kind != "integer":
        return FactorSeen(label, Levels.of(column), column.kind, column.contrast)
    return Numeric(label)
