"""The reference grid: every combination of the predictors' values, and averages over some of them.

The grid is never written out. A term's columns of X depend on that term's predictors alone, so
each term is averaged over its own small grid. For y ~ a * b + c + d and the means of a:

    a:b   is averaged over b, for each level of a
    c     is averaged over c, once

and a row of L is put together from those pieces when it is asked for.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Array, Floats, Integers, Mask, crossed
from linreg.design.frame import Frame, Rows
from linreg.design.matrix import ModelMatrix
from linreg.design.typical import Typical
from linreg.design.variables import Factor, Variable
from linreg.errors import LinregError, listed, nearest_or_all
from linreg.expressions.evaluate import Evaluator
from linreg.expressions.scope import is_vector
from linreg.expressions.values import codes_among, numbers, positions_in
from linreg.fitting.fitted import Fitted
from linreg.formula.syntax import Name, Node
from linreg.inference.derivatives import variable_derivative
from linreg.labels import level_label
from linreg.sources.columns import Column, Matrix
from linreg.sources.converting import from_pandas
from linreg.sources.source import Chunk

MAX_GRID_ROWS = 1_000_000
OFFSET = "(offset)"  # the label of the offset= argument


@dataclass(frozen=True, eq=False)
class GridPredictor:
    name: str
    typical: Typical
    chosen: tuple[Any, ...] = ()  # by `at`

    @property
    def values(self) -> tuple[Any, ...]:
        return self.chosen or self.typical.values or (self.typical.mean,)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def has_levels(self) -> bool:
        """Whether the fitted rows can be counted by these values."""
        return set(self.values) <= set(self.typical.values)

    @cached_property
    def column(self) -> Column:
        if isinstance(self.typical.mean, tuple):
            return Matrix.numbered(np.array(self.values))
        return from_pandas(pd.Series(self.values), self.name)

    @cached_property
    def shown(self) -> pd.Index:
        """The values as the keys of a table. A factor's keep their order."""
        values = pd.Index(self.values, tupleize_cols=False)
        is_factor = self.typical.is_factor and values.dtype != bool
        return pd.CategoricalIndex(values, values) if is_factor else values

    @property
    def ends(self) -> Column:
        """The least and the greatest of its fitted values."""
        return replace(self, chosen=(self.typical.least, self.typical.most)).column

    def at(self, wanted: Any, only_levels: bool) -> "GridPredictor":
        wanted = list(wanted) if is_vector(wanted) else [wanted]
        if not wanted or not all(isinstance(value, Hashable) for value in wanted):
            raise LinregError(f"at must give {self.name} a value or a list of values.")
        wanted = list(dict.fromkeys(wanted))
        levels = self.typical.values
        if (places := positions_in(levels, wanted)).min() >= 0:
            return replace(self, chosen=tuple(levels[place] for place in places))
        if only_levels:
            raise LinregError(
                f"{self.name} has no level {wanted[places.argmin()]!r}. "
                f"Its levels are {listed(map(level_label, levels), 20)}."
            )
        return replace(self, chosen=tuple(map(self._like_mean, wanted)))

    def _like_mean(self, value: Any) -> Any:
        mean, converted = self.typical.mean, np.nan
        with suppress(TypeError, ValueError):
            if isinstance(mean, float):
                converted = float(value)
            elif not isinstance(value, Real):  # a bare number does not say its unit of time
                converted = pd.array([value], dtype=pd.Series([mean]).dtype)[0]
        if pd.isna(converted) or converted in (np.inf, -np.inf):
            raise LinregError(f"at must give {self.name} values like {mean}; got {value!r}.")
        return converted


@dataclass(frozen=True, eq=False)
class GridCells:
    """Combinations of some predictors' values, by position, each with a weight."""

    positions: dict[str, Integers]
    weights: Array

    def __getitem__(self, chosen: Any) -> "GridCells":
        positions = {key: places[chosen] for key, places in self.positions.items()}
        return GridCells(positions, self.weights[chosen])

    def __add__(self, other: "GridCells") -> "GridCells":
        both = {key: np.append(mine, other.positions[key]) for key, mine in self.positions.items()}
        return GridCells(both, np.append(self.weights, other.weights)).margin(both)

    def numbered(self, sizes: dict[str, int]) -> Integers:
        """A number for each cell's combination of some predictors, which have so many values."""
        result = np.zeros(len(self.weights), dtype=int)
        for key, size in sizes.items():
            result = result * size + self.positions[key]
        return result

    def margin(self, keys: Iterable[str]) -> "GridCells":
        """Each combination of these predictors once, with its total weight."""
        kept = {key: self.positions[key] for key in keys if key in self.positions}
        groups, members = crossed(kept.values(), len(self.weights))
        totals = np.bincount(groups, self.weights)
        return GridCells({key: places[members] for key, places in kept.items()}, totals)


@dataclass(frozen=True, eq=False)
class ReferenceGrid:
    """`predictors` is keyed by column, or by a variable's label where that is set directly."""

    fit: Fitted
    predictors: dict[str, GridPredictor]

    @classmethod
    def of(cls, fit: Fitted, at: Any = None, named: Sequence[str] = ()) -> "ReferenceGrid":
        """`at` gives values to some columns. `named` may have a factor's label, for its levels."""
        if not isinstance(at := {} if at is None else at, Mapping):
            raise LinregError(f"at must be a dict such as {{'age': [30, 60]}}; got {at!r}.")
        (typical, mean_offset, _), reads = fit.data.description, cls(fit, {}).reads
        predictors = {name: GridPredictor(name, column) for name, column in typical.items()}
        if "offset" in fit.spec.options and at.keys().isdisjoint(reads[OFFSET]):
            predictors[OFFSET] = GridPredictor(OFFSET, Typical(mean_offset))
        readers = Counter(name for names in reads.values() for name in names)
        for label, factor in fit.design.factors.items():
            names = reads[label]
            if label in typical or any(readers[name] > 1 or name in at for name in names):
                continue
            levels = Typical(values=factor.levels, is_factor=True)
            if label in (*named, *at):
                predictors[label] = GridPredictor(label, levels)
            elif len(names) == 1 and not typical[names[0]].values and _has_levels(factor):
                predictors[label] = GridPredictor(names[0], levels)  # the intervals of cut(x, 3)
        grid, chosen = cls(fit, predictors), {}
        for name, wanted in at.items():
            key = grid.key(name)
            chosen[key] = predictors[key].at(wanted, only_levels=grid.is_factor(key))
        return cls(fit, predictors | chosen)

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """The model's variables and offsets, by label."""
        formula, offset = self.fit.spec.formula, self.fit.data.schema.offset
        offsets = {node.text: node for node in formula.offsets}
        return formula.predictors | offsets | ({} if offset is None else {OFFSET: offset})

    @cached_property
    def reads(self) -> dict[str, list[str]]:
        """The predictors that each variable and offset depends on."""
        return {
            label: [label] if label in self.predictors else self.fit.spec.scope.columns_of((node,))
            for label, node in self.nodes.items()
        }

    @cached_property
    def used(self) -> list[str]:
        return self.keys_of(self.reads)

    @property
    def offsets(self) -> list[str]:
        return [label for label in self.reads if label not in self.fit.design.variables]

    def keys_of(self, labels: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(key for label in labels for key in self.reads[label]))

    def key(self, name: Any) -> str:
        """Of the predictor that the user means."""
        keys = {self.predictors[key].name: key for key in self.used}
        if name in keys:
            return keys[name]
        if len(self.reads.get(name, ())) == 1:
            return self.reads[name][0]
        hint = nearest_or_all(str(name), [k for k in keys if k != OFFSET])
        raise LinregError(f"The model has no predictor named {name!r}.{hint}")

    def is_factor(self, key: str) -> bool:
        """Whether the model knows the predictor only at the values that it had."""
        made = [f for label, f in self.fit.design.factors.items() if key in self.reads[label]]
        typical = self.predictors[key].typical
        return typical.mean is None or (bool(typical.values) and any(map(_has_levels, made)))

    def sizes(self, keys: Iterable[str]) -> dict[str, int]:
        return {key: len(self.predictors[key]) for key in keys}

    def even(self, key: str) -> GridCells:
        count = len(self.predictors[key])
        return GridCells({key: np.arange(count)}, np.ones(count))

    def crossed(self, parts: Sequence[GridCells]) -> GridCells:
        """Every combination, with the first part varying fastest."""
        sizes = [len(part.weights) for part in parts]
        if (count := prod(sizes)) > MAX_GRID_ROWS:
            names = (self.predictors[key].name for part in parts for key in part.positions)
            raise LinregError(
                f"The grid of {listed(names)} has {count:,} cells, and the limit is "
                f"{MAX_GRID_ROWS:,}. Name fewer predictors, or give them fewer values with at=."
            )
        positions: dict[str, Integers] = {}
        weights = np.ones(count)
        for i, part in enumerate(parts):
            picks = np.arange(count) // prod(sizes[:i]) % sizes[i]
            positions |= {key: places[picks] for key, places in part.positions.items()}
            weights *= part.weights[picks]
        return GridCells(positions, weights)

    def table(self, cells: GridCells, keys: Sequence[str]) -> pd.DataFrame:
        """The cells' values, under the user's names."""
        shown = {p.name: p.shown[cells.positions[k]] for k in keys for p in [self.predictors[k]]}
        return pd.DataFrame(shown, index=pd.RangeIndex(len(cells.weights)))

    def averaged(
        self, keys: Sequence[str], weighting: Sequence[GridCells], slope_in: str | None = None
    ) -> "AveragedRows":
        """For each combination of `keys`, the mean row of X and the offset, or its derivative.

        The parts of `weighting` are independent, and each predictor is in one of them.
        """
        design, pieces = self.fit.design, []
        part_of = {key: part for part in weighting for key in part.positions}
        terms = [(term, i) for i, term in enumerate(design.plain_terms)]
        for labels, term in [*terms, *(((label,), None) for label in self.offsets)]:
            needed = self.keys_of(labels)
            if slope_in is not None and slope_in not in needed:
                continue
            parts = dict.fromkeys(part_of[key] for key in needed)
            cells = self.crossed([part.margin(dict.fromkeys([*needed, *keys])) for part in parts])
            own = self.sizes(key for key in keys if key in cells.positions)
            groups = cells.numbered(own)
            totals = np.bincount(groups, cells.weights, prod(own.values()))
            shares = cells.weights / totals[groups]
            columns = {key: self.predictors[key].column[cells.positions[key]] for key in needed}
            addends = self._addends(labels, columns, slope_in)
            if not addends:
                continue
            means = sum(self._sums(each, term, groups, len(totals), shares) for each in addends)
            place = slice(-1, None) if term is None else design.places[term]
            pieces.append((place, own, np.where(totals[:, None] > 0, means, np.nan)))
        return AveragedRows(pieces, design.width, design.first, float(slope_in is None))

    def _is_set(self, label: str) -> bool:
        """Whether the grid sets a variable itself, and not the columns that it is made from."""
        return label in self.predictors and self.nodes[label] != Name(label)

    def _addends(
        self, labels: Sequence[str], columns: dict[str, Column], slope_in: str | None
    ) -> list[dict[str, Any]]:
        """The values of a term's variables, whose product the term is.

        For a slope, by the product rule, each variable in turn gives way to its derivative.
        """
        index = pd.RangeIndex(max(map(len, columns.values()), default=1))
        evaluator = Evaluator(Chunk(columns, index), self.fit.spec.scope, self.fit.data.learned)
        values = {
            label: columns[label] if self._is_set(label) else evaluator.column(self.nodes[label])
            for label in labels
        }
        if slope_in is None:
            return [values]
        ends, addends = self.predictors[slope_in].ends, []
        for label in labels:
            if slope_in in self.reads[label] and label not in self.fit.design.factors:
                node = Name(label) if self._is_set(label) else self.nodes[label]
                derivative = variable_derivative(evaluator, node, slope_in, ends)
                addends.append(values | {label: derivative})
        return addends

    def _sums(
        self,
        values: dict[str, Any],
        term: int | None,
        groups: Integers,
        n_groups: int,
        weights: Floats,
    ) -> Array:
        """The weighted sums of a term's columns, or an offset. NaN where a cell has no value."""
        if term is None:
            (offset,) = values.values()
            return np.bincount(groups, weights * numbers(offset), n_groups)[:, None]
        index = pd.RangeIndex(len(groups))
        design = self.fit.design.only([term])
        arrays = {
            label: array_and_unseen(design.variables[label], column)
            for label, column in values.items()
        }
        frame = Frame(
            {k: a for k, (a, _) in arrays.items()}, np.zeros(len(index)), None, None, Rows(index)
        )
        with np.errstate(invalid="ignore"):
            sums = ModelMatrix(design, frame).sums_by(groups, n_groups, weights)
        sums[groups[np.any([unseen for _, unseen in arrays.values()], axis=0)]] = np.nan
        return sums


@dataclass(frozen=True, eq=False)
class AveragedRows:
    """Rows of [X, offset], kept as each term's piece for the predictors that it depends on."""

    pieces: list[tuple[slice, dict[str, int], Floats]]
    width: int
    first: int
    intercept: float

    def rows(self, cells: GridCells) -> Floats:
        rows = np.zeros((len(cells.weights), self.width))
        rows[:, 0] = self.intercept
        for place, sizes, piece in self.pieces:
            rows[:, place] += piece[cells.numbered(sizes)]
        return rows[:, self.first :]


def array_and_unseen(variable: Variable, column: Any) -> tuple[Array, Mask]:
    """A variable's values, and the cells in which it has a level that the fit never saw."""
    if not isinstance(variable, Factor):
        values = column if isinstance(column, np.ndarray) else variable.array(column)
        return values, np.zeros(len(column), dtype=bool)
    codes = codes_among(variable.levels, column)
    return np.maximum(codes, 0), codes < 0


def _has_levels(factor: Factor) -> bool:
    """A comparison such as I(x > 3) leaves x a covariate, as it does in emmeans."""
    return factor.levels != (False, True)
