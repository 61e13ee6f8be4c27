"""Deal the fitted rows into folds.

`cv(10)` shuffles the rows into ten folds, and `cv("school")` makes a fold of each school. Either
way, `Folds.read` gives each row of a chunk its fold, so data in chunks need not be held.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import accumulate
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Integers
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.specification import Specification
from linreg.errors import LinregError, whole_number
from linreg.expressions.learning import Levels
from linreg.expressions.values import coded, positions_in
from linreg.sources.memory import Memory
from linreg.sources.source import Chunk, Picked, Result, Source

DECK_ROWS = 2**16


@dataclass(frozen=True, eq=False)
class Folds:
    labels: list[Any]
    source: Source
    columns: list[str]
    read: Callable[[Chunk], tuple[ModelMatrix, Integers]]  # a chunk's matrix, and each row's fold

    @property
    def index(self) -> pd.Index:
        return pd.Index(self.labels, name="fold", tupleize_cols=False)

    def reduce(self, work: Callable[[ModelMatrix, Integers], Result]) -> Result:
        read = self.read
        return self.source.reduce(self.columns, lambda chunk: work(*read(chunk)))

    def part(self, spec: Specification, fold: int, held_out: bool) -> Specification:
        """The same model on the rows inside a fold, or on those outside it."""
        read = self.read

        def pick(chunk: Chunk) -> Integers:
            matrix, folds = read(chunk)
            return matrix.frame.rows.positions(len(chunk))[(folds == fold) == held_out]

        source: Source = Picked(self.source, self.columns, pick)
        if isinstance(spec.source, Memory):
            source = spec.source.picked(self.source.first(self.columns, pick))
        options = {name: node for name, node in spec.options.items() if name != "subset"}
        return replace(spec, source=source, options=options)


def is_leave_one_out(folds: Any) -> bool:
    return isinstance(folds, str) and folds.lower() in ("loo", "loocv")


def folds_of(data: ModelData, folds: Any, seed: int) -> Folds:
    """`folds` is a count, "loo", a column's name, or a label for each row."""
    if is_leave_one_out(folds):
        index = data.in_memory("Leave-one-out with refitting").frame.rows.index
        return replace(folds_of(data, np.arange(len(index)), seed), labels=list(index))
    if isinstance(folds, Real):
        return _shuffled(data, whole_number("folds", folds, 2), whole_number("seed", seed, 0))
    if folds is None:
        raise LinregError("folds must be a count, 'loo', a column's name or a label for each row.")
    return _labelled(data, folds)


def _labelled(data: ModelData, folds: Any) -> Folds:
    source, columns, read = data.reader_with("folds", folds)
    labels = source.reduce(columns, lambda chunk: Levels.of(coded(read(chunk)[1]))).in_use
    if len(labels) < 2:
        raise LinregError("The labels put every row in one fold. Give two or more folds.")

    def read_folds(chunk: Chunk) -> tuple[ModelMatrix, Integers]:
        matrix, column = read(chunk)
        groups = coded(column)
        return matrix, groups.spread(positions_in(labels, groups.levels), -1)

    return _kept_in_memory(Folds(list(labels), source, columns, read_folds), data)


def _shuffled(data: ModelData, count: int, seed: int) -> Folds:
    """The rows are shuffled a deck at a time, so a row's fold does not depend on the chunks."""
    n_rows, read = data.tally.complete, data.reader()
    if count > n_rows:
        raise LinregError(f"folds can be at most the number of rows, {n_rows:,}; got {count:,}.")
    sizes = data.reduce(lambda matrix: {matrix.frame.rows.chunk_number: len(matrix.frame)})
    starts = dict(zip(sizes, accumulate(sizes.values(), initial=0), strict=False))

    def deck(first: int) -> Integers:
        order = np.random.default_rng([seed, first]).permutation(min(DECK_ROWS, n_rows - first))
        return (first + order) % count

    def read_folds(chunk: Chunk) -> tuple[ModelMatrix, Integers]:
        matrix = read(chunk)
        if (size := len(matrix.frame)) != sizes.get(chunk.number):
            raise LinregError("The chunks changed size between passes. Give folds as a column.")
        start = starts[chunk.number]
        decks = map(deck, range(start - start % DECK_ROWS, start + size, DECK_ROWS))
        return matrix, np.concatenate([*decks, np.empty(0, int)])[start % DECK_ROWS :][:size]

    columns = data.spec.columns if data.held is None else []
    labels = list(range(1, count + 1))
    return _kept_in_memory(Folds(labels, data.spec.source, columns, read_folds), data)


def _kept_in_memory(folds: Folds, data: ModelData) -> Folds:
    """In memory, the folds are worked out once."""
    if data.held is None:
        return folds
    both = folds.source.first(folds.columns, folds.read)
    return replace(folds, columns=[], read=lambda chunk: both)
