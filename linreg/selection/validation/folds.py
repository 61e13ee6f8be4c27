"""Deal the fitted rows into folds.

`cv(10)` shuffles the rows into ten folds, and `cv("school")` makes a fold of each school. Either
way, `Folds.read` gives each row of a chunk its fold, so data in chunks need not be held.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.specification import Specification
from linreg.errors import LinregError, warn, whole_number
from linreg.expressions.learning import Levels
from linreg.expressions.values import coded, codes_among
from linreg.inference.covariance.groupings import groupings_text, occurring, reader_by
from linreg.random_stream import RandomStream, Seed
from linreg.sources.memory import Memory
from linreg.sources.source import Chunk, Picked, Result, Source

DECK_ROWS = 2**16

# The fold of each row, from 0, given the numbers of rows and of folds. It uses up as much of R's
# stream as the R function that it stands for.
Dealing = Callable[[RandomStream, int, int], Integers]
Pairs = list[tuple[Integers, Integers]]  # the positions to train on, and those to hold out


def as_cv_glm(stream: RandomStream, n_rows: int, count: int) -> Integers:
    """boot's cv.glm moves the count to the nearest that makes folds of about one size."""
    even = np.round(n_rows / np.arange(1, n_rows // 2 + 1))
    if (nearest := int(even[np.abs(even - count).argmin()])) != count:
        warn(f"As R's cv.glm does with {n_rows:,} rows, this uses {nearest} folds, not {count}.")
    return stream.sample(-(-n_rows // nearest) * nearest, n_rows) % nearest


def as_cv_glmnet(stream: RandomStream, n_rows: int, count: int) -> Integers:
    """`sample(rep(1:count, length = n_rows))`, which the book also writes for subset searches."""
    return stream.sample(n_rows) % count


def as_pls(stream: RandomStream, n_rows: int, count: int) -> Integers:
    """The shuffled rows are dealt like cards."""
    return np.argsort(stream.sample(n_rows)) % count


@dataclass(frozen=True, eq=False)
class Drawn:
    """Folds that were drawn once, so that several models can share them."""

    count: int
    codes: Integers  # the fold of each fitted row, or of each of the `groups`
    groups: Any = None
    # ShuffleSplit and TimeSeriesSplit do not hold each row out once, so a row has no one fold.
    pairs: Pairs | None = None


@dataclass(frozen=True, eq=False)
class Folds:
    labels: list[Any]
    source: Source
    columns: list[str]
    read: Callable[[Chunk], tuple[ModelMatrix, Integers]]  # a chunk's matrix, and each row's fold
    pairs: Pairs | None = None  # as in `Drawn`; they overrule `read`
    by_position: bool = False

    @property
    def index(self) -> pd.Index:
        return pd.Index(self.labels, name="fold", tupleize_cols=False)

    def reduce(self, work: Callable[[ModelMatrix, Integers], Result]) -> Result:
        if self.pairs is not None:
            raise LinregError("This needs folds that hold each row out once, such as KFold's.")
        read = self.read
        return self.source.reduce(self.columns, lambda chunk: work(*read(chunk)))

    def rows(self, fold: int, held_out: bool) -> Integers:
        """Of a table in memory: the positions, among the fitted rows, inside a fold or outside."""
        if self.pairs is not None:
            return self.pairs[fold][held_out]
        return self.reduce(lambda _, folds: np.flatnonzero((folds == fold) == held_out))

    def part(self, spec: Specification, fold: int, held_out: bool) -> Specification:
        """The same model on the rows inside a fold, or on those outside it."""
        if self.by_position and not isinstance(self.source, Memory):
            from linreg.sources.passes import require_one_order

            # Each pass would deal other folds, and a fit would be scored on its own rows.
            require_one_order(self.source, "This cross-validation, unless folds is a column,")
        read, listed = self.read, None if self.pairs is None else self.rows(fold, held_out)

        def pick(chunk: Chunk) -> Integers:
            matrix, folds = read(chunk)
            rows = (folds == fold) == held_out if listed is None else listed
            return matrix.frame.rows.positions(len(chunk))[rows]

        return picked(spec, self.source, self.columns, pick)


def picked(
    spec: Specification, source: Source, columns: list[str], pick: Callable[[Chunk], Integers]
) -> Specification:
    """The same model on the fitted rows that `pick` finds in each chunk of `source`."""
    if isinstance(spec.source, Memory):
        return on_rows_of(spec.source.picked(source.first(columns, pick)), spec)
    return on_rows_of(Picked(source, columns, pick), spec)


def on_rows_of(source: Source, spec: Specification) -> Specification:
    """For a source that holds some of the fitted rows, which have passed `subset` already."""
    options = {name: node for name, node in spec.options.items() if name != "subset"}
    return replace(spec, source=source, options=options)


def is_leave_one_out(folds: Any) -> bool:
    if isinstance(folds, str):
        return folds.lower() in ("loo", "loocv")
    return type(folds).__name__ == "LeaveOneOut"  # scikit-learn's, which would list n² positions


def drawn_once(
    data: ModelData, folds: Any, seed: Seed, dealing: Dealing = as_cv_glm, groups: Any = None
) -> Any:
    """`folds`, in a form that is the same on each use. A stream or a splitter moves on.

    Given `groups`, a variable or the `Grouping` of some clusters, a count deals those.
    """
    if hasattr(folds, "get_n_splits") and not is_leave_one_out(folds):
        return _drawn_by(folds, data.in_memory("A scikit-learn splitter").frame.y)
    if not isinstance(folds, Real) or (groups is None and not isinstance(seed, RandomStream)):
        return folds
    n_units = data.tally.complete if groups is None else len(_one_for_each(data, groups).labels)
    count = min(_count(data, folds), n_units)
    if isinstance(seed, RandomStream):  # cv.glm deals no groups, so they keep the count asked for
        codes = (dealing if groups is None else as_cv_glmnet)(seed, n_units, count)
    else:
        codes = _shuffled(n_units, count, whole_seed(seed), 0, n_units)
    used = np.bincount(codes) > 0  # cv.glm can leave a small fold empty
    return Drawn(int(used.sum()), (used.cumsum() - 1)[codes], groups)


def whole_groups(groups: Any) -> str:
    """What the folds of `drawn_once` hold out, in words."""
    name = groupings_text([groups]) if isinstance(groups, tuple) else groups
    return f"whole groups of {name}" if isinstance(name, str) and name else "whole groups"


def folds_of(data: ModelData, folds: Any, seed: Seed) -> Folds:
    """`folds` is what `drawn_once` gave: `Drawn`, a count, "loo", a column's name or labels."""
    if is_leave_one_out(folds):
        index = data.in_memory("Leave-one-out with refitting").frame.rows.index
        return replace(_labelled(data, np.arange(len(index))), labels=list(index))
    if isinstance(folds, Drawn):
        codes = folds.codes
        if folds.groups is not None:
            return _joined(_one_for_each(data, folds.groups), folds.count, codes)
        dealt = _by_position(data, folds.count, lambda start, stop: codes[start:stop])
        return replace(dealt, pairs=folds.pairs)
    if isinstance(folds, Real):
        count = _count(data, folds)
        shuffled = partial(_shuffled, data.tally.complete, count, whole_seed(seed))
        return _by_position(data, count, shuffled)
    if folds is None:
        raise LinregError("folds must be a count, 'loo', a column's name or a label for each row.")
    return _labelled(data, folds)


def whole_seed(seed: Seed) -> int:
    try:
        return whole_number("seed", seed, least=0)
    except LinregError as error:
        raise LinregError(f"{error} For R's random numbers, pass set_seed(1).") from None


def _drawn_by(splitter: Any, y: Floats) -> Drawn:
    """It splits the fitted rows, and is given their response to stratify by."""
    rows = np.arange(len(y))
    try:
        pairs = [(rows[train], rows[test]) for train, test in splitter.split(rows[:, None], y)]
    except (ValueError, TypeError, IndexError) as error:
        raise LinregError(
            f"{splitter!r:.80} cannot split the {len(y):,} fitted rows: {error} "
            "To keep groups together, give their column's name as folds."
        ) from None
    if not pairs or not all(len(train) and len(test) for train, test in pairs):
        raise LinregError("Each split needs rows to train on and rows to hold out.")
    held_out = [test for _, test in pairs]
    for parts in (held_out, *pairs):
        if (np.bincount(np.concatenate(parts), minlength=len(y)) != 1).any():
            return Drawn(len(pairs), rows[:0], pairs=pairs)
    folds = np.repeat(np.arange(len(pairs)), list(map(len, held_out)))
    return Drawn(len(pairs), folds[np.argsort(np.concatenate(held_out))])


def _count(data: ModelData, folds: Any) -> int:
    count, n_rows = whole_number("folds", folds, 2), data.tally.complete
    if count > n_rows:
        raise LinregError(f"folds can be at most the number of rows, {n_rows:,}; got {count:,}.")
    return count


def _labelled(data: ModelData, folds: Any) -> Folds:
    source, columns, read = data.reader_with("folds", folds)
    labels = source.reduce(columns, lambda chunk: Levels.of(coded(read(chunk)[1]))).in_use
    if len(labels) < 2:
        raise LinregError("The labels put every row in one fold. Give two or more folds.")

    def read_folds(chunk: Chunk) -> tuple[ModelMatrix, Integers]:
        matrix, column = read(chunk)
        return matrix, codes_among(labels, column)

    return _kept_in_memory(Folds(list(labels), source, columns, read_folds), data)


def _one_for_each(data: ModelData, groups: Any) -> Folds:
    """Clusters are numbered as they first occur, so their folds do not depend on their labels."""
    if not isinstance(groups, tuple):
        return _labelled(data, groups)
    source, columns, read = reader_by(data, groups)
    labels = pd.Index(list(source.reduce(columns, lambda chunk: occurring(*read(chunk)))))

    def read_folds(chunk: Chunk) -> tuple[ModelMatrix, Integers]:
        matrix, clusters = read(chunk)
        return matrix, labels.get_indexer(clusters.labels)[clusters.codes]

    return _kept_in_memory(Folds(list(labels), source, columns, read_folds), data)


def _joined(groups: Folds, count: int, fold_of_group: Integers) -> Folds:
    read = groups.read

    def read_folds(chunk: Chunk) -> tuple[ModelMatrix, Integers]:
        matrix, codes = read(chunk)
        return matrix, fold_of_group[codes]

    return replace(groups, labels=list(range(1, count + 1)), read=read_folds)


def _shuffled(n_rows: int, count: int, seed: int, start: int, stop: int) -> Integers:
    """The rows are shuffled a deck at a time, so a row's fold does not depend on the chunks."""

    def deck(first: int) -> Integers:
        order = np.random.default_rng([seed, first]).permutation(min(DECK_ROWS, n_rows - first))
        return (first + order) % count

    decks = map(deck, range(start - start % DECK_ROWS, stop, DECK_ROWS))
    return np.concatenate([*decks, np.empty(0, int)])[start % DECK_ROWS :][: stop - start]


def _by_position(data: ModelData, count: int, between: Callable[[int, int], Integers]) -> Folds:
    """`between` gives the folds of the fitted rows from one position up to another."""
    read = data.reader()
    sizes = data.reduce(lambda matrix: {matrix.frame.rows.chunk_number: len(matrix.frame)})
    starts = dict(zip(sizes, accumulate(sizes.values(), initial=0), strict=False))

    def read_folds(chunk: Chunk) -> tuple[ModelMatrix, Integers]:
        matrix = read(chunk)
        if (size := len(matrix.frame)) != sizes.get(chunk.number):
            raise LinregError("The chunks changed size between passes. Give folds as a column.")
        return matrix, between(starts[chunk.number], starts[chunk.number] + size)

    columns = data.spec.columns if data.held is None else []
    labels = list(range(1, count + 1))
    folds = Folds(labels, data.spec.source, columns, read_folds, by_position=True)
    return _kept_in_memory(folds, data)


def _kept_in_memory(folds: Folds, data: ModelData) -> Folds:
    """In memory, the folds are worked out once."""
    if data.held is None:
        return folds
    both = folds.source.first(folds.columns, folds.read)
    return replace(folds, columns=[], read=lambda chunk: both)
