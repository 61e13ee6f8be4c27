"""What is typical of each data column that a model predicts from, on the fitted rows.

In `mpg ~ log(wt) + am + factor(cyl)`, `wt` has a mean and a range, `am` also has its two values,
and `cyl` is a factor with the values 4, 6 and 8.
"""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Array, Floats
from linreg.design.design import Design
from linreg.design.frame import Rows
from linreg.design.specification import Specification
from linreg.design.variables import Factor, Variable
from linreg.errors import LinregError
from linreg.expressions.evaluate import Evaluator, Learned
from linreg.expressions.learning import FIRST_ROWS, Levels, Moments
from linreg.expressions.values import coded, numbers
from linreg.formula.syntax import Name, Node, walk
from linreg.sources.columns import Coded, Column, Matrix, Times
from linreg.sources.converting import from_vector
from linreg.sources.source import Chunk, merged

_OFFSET_MEAN = "(mean offset)"  # among the summaries, that of the offset= argument


@dataclass(frozen=True)
class Typical:
    """Times have times for their mean and range, and a matrix has a tuple with one per column."""

    mean: Any = None  # these three are None for categories
    least: Any = None
    most: Any = None
    values: tuple[Any, ...] = ()  # a factor's levels in the model's order, or a number's only two
    counts: tuple[int, ...] = ()  # the rows that have each of the values
    is_factor: bool = False  # the model sees it only as levels
    rough_range: tuple[Any, Any] = (None, None)  # for a saved file: no row's own value

    @property
    def value(self) -> Any:
        """The commonest of the values, or else the mean."""
        return self.values[int(np.argmax(self.counts))] if self.values else self.mean


class Description(NamedTuple):
    typical: dict[str, Typical]  # by data column
    mean_offset: float | None  # of the offset= argument
    column_means: Floats | None  # of the model matrix; see `ModelData.column_means`


def lumped(spec: Specification) -> dict[str, Node]:
    """The columns that the predictors see only through one `lump`, and so have just its levels."""
    roots = spec.scope.expanded(tuple(spec.formula.predictors.values()))
    nodes = [node for root in roots for node in walk(root)]
    uses = Counter(node.text for node in nodes)
    found: dict[str, Node] = {}
    for call in (node for node in nodes if spec.scope.levels_made_by(node) == "pooled"):
        x = spec.scope.first_argument(call)
        x = spec.scope.first_argument(x) if spec.scope.levels_made_by(x) == "kept" else x
        if isinstance(x, Name) and uses[x.text] == uses[call.text]:
            found[x.key] = call
    return found


def rounded_inward(least: Any, most: Any) -> tuple[Any, Any]:
    """The ends of a range, to an eighth of its width or better. Doing it again changes nothing."""
    with np.errstate(all="ignore"):
        unit = np.ldexp(1.0, np.frexp(most - least)[1] - 4)
        low, high = np.ceil(least / unit) * unit, np.floor(most / unit) * unit
        return np.where(low < high, low, least), np.where(low < high, high, most)


@dataclass(frozen=True, eq=False)
class ColumnSummary:
    """The moments and distinct values of one column, over the chunks so far."""

    like: Column  # with no rows
    moments: tuple[Moments, ...]  # of each column of numbers in it
    levels: Levels | None  # None once there are more than `max_values`
    counts: dict[Any, int]
    max_values: float

    @classmethod
    def of(cls, column: Column, max_values: float) -> "ColumnSummary":
        like = column[np.arange(0)]
        moments: tuple[Moments, ...] = ()
        if isinstance(column, Coded) and column.kind != "integer":
            max_values = np.inf
        else:
            moments = tuple(Moments.of(x[np.isfinite(x)]) for x in np.atleast_2d(numbers(column).T))
        summary = cls(like, moments, None, {}, max_values)
        if isinstance(column, Matrix):
            return summary
        # The first few rows often show too many values already, which spares counting the rest.
        for rows in (column[:20], column[:FIRST_ROWS], column):
            distinct = coded(rows)
            counts = np.bincount(distinct.codes[distinct.codes >= 0]).tolist()
            if np.count_nonzero(counts) > max_values:
                return summary
        by_value = dict(zip(distinct.levels, counts, strict=False))
        return replace(summary, levels=Levels.of(distinct), counts=by_value)

    def __add__(self, other: "ColumnSummary") -> "ColumnSummary":
        both = replace(self, moments=merged(self.moments, other.moments), levels=None, counts={})
        if self.levels is None or other.levels is None:
            return both
        if len((levels := self.levels + other.levels).occurring) > self.max_values:
            return both
        return replace(both, levels=levels, counts=merged(self.counts, other.counts))

    def in_own_type(self, figures: Array) -> Any:
        if isinstance(self.like, Times):
            return self.like.at(figures).values[0]
        if isinstance(self.like, Matrix):
            return tuple(figures.tolist())
        return figures.item() if figures.size else None


@dataclass(frozen=True, eq=False)
class Describer:
    """Makes each chunk's summaries, and a `Description` of their sum. It can go to a worker."""

    spec: Specification  # of the predictors and offsets alone
    design: Design
    learned: Learned

    def summaries(self, chunk: Chunk, rows: Rows) -> dict[str, ColumnSummary]:
        if not len(rows.index):  # such a chunk's dtypes mean nothing
            return {}
        evaluator = Evaluator(chunk, self.spec.scope, self.learned)
        names = {**self.spec.scope.looked_up_in(self.spec.expressions), **lumped(self.spec)}
        found = {
            name: ColumnSummary.of(rows.of(evaluator.value(names[name])), self._max_values(name))
            for name in self.spec.columns
        }
        if (offset := self.spec.options.get("offset")) is not None:
            found[_OFFSET_MEAN] = ColumnSummary.of(rows.of(numbers(evaluator.column(offset))), 0)
        return found

    def description(self, summaries: dict[str, ColumnSummary], means: Floats | None) -> Description:
        offset = summaries.pop(_OFFSET_MEAN, None)
        typical = {name: self._typical(name, seen) for name, seen in summaries.items()}
        return Description(typical, offset.moments[0].mean if offset else None, means)

    def _typical(self, name: str, seen: ColumnSummary) -> Typical:
        figures = np.array([(m.mean, m.least, m.most) for m in seen.moments]).reshape(-1, 3)
        mean, least, most = map(seen.in_own_type, figures.T)
        values = self._in_model_order(name, seen.levels.in_use) if seen.levels else ()
        only_in_factors = self._factors_of(name) == self._variables_of[name]
        is_factor = not seen.moments or (bool(values) and only_in_factors)
        low, high = map(seen.in_own_type, rounded_inward(*figures.T[1:]))
        counts = tuple(seen.counts[value] for value in values)
        if self._inside_factor.get(name) == "columns":  # they are numbers, but only at the levels
            return Typical(values=values, counts=counts, is_factor=True)
        return Typical(mean, least, most, values, counts, is_factor, (low, high))

    @cached_property
    def _variables_of(self) -> dict[str, list[Variable | None]]:
        """For each data column, the variables that read it. None stands for an offset."""
        readers = defaultdict(list)
        for label, node in self.spec.variables.items():
            for name in self.spec.scope.columns_of((node,)):
                readers[name].append(self.design.variables.get(label))
        return readers

    def _factors_of(self, name: str) -> list[Factor]:
        return [variable for variable in self._variables_of[name] if isinstance(variable, Factor)]

    @cached_property
    def _inside_factor(self) -> dict[str, str]:
        """The columns that a call such as factor() takes as levels, and what it makes of them."""
        scope = self.spec.scope
        return {
            x.key: made
            for root in scope.expanded(self.spec.expressions)
            for call in walk(root)
            if (made := scope.levels_made_by(call)) in ("kept", "columns")
            and isinstance(x := scope.first_argument(call), Name)
        }

    def _max_values(self, name: str) -> float:
        """A number keeps its values if the model may have a level for each of them."""
        sizes = [len(factor.levels) for factor in self._factors_of(name)]
        return np.inf if name in self._inside_factor else max([2, *sizes])

    def _in_model_order(self, name: str, values: tuple[Any, ...]) -> tuple[Any, ...]:
        """The order that factor() or relevel() gave them, if one did."""
        for factor in self._factors_of(name):
            node, scope = self.spec.variables[factor.label], self.spec.scope
            if len(factor.levels) == len(values) and scope.columns_of((node,)) == [name]:
                chunk = Chunk({name: from_vector(list(values), name)}, pd.RangeIndex(len(values)))
                with suppress(LinregError):  # a user's function may work only on the fitted rows
                    codes = factor.array(Evaluator(chunk, scope, self.learned).value(node))
                    return tuple(values[i] for i in np.argsort(codes, kind="stable"))
        return values
