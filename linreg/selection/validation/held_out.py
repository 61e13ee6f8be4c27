"""The rows outside a fold and those inside it, as data or as triangles.

With three folds whose triangles are T1, T2 and T3, the fit without fold 2 is solved on T1 merged
with T3. Its coefficients b have the squared error |T2 (-b, 1)|² in fold 2. That fails where a
transform learns from the rows, as `ns(x, 3)` does its knots: each fold is then read afresh.

A factor keeps the levels that it has in all the rows. So a level that the training rows lack is a
column of zeros, by either route, and each kind of model treats it as it does any such column.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.design.design import Design
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.reading.one_chunk import EvaluatedChunk
from linreg.design.specification import Specification
from linreg.design.variables import Factor, Numeric, VariablesSeen
from linreg.errors import LinregError
from linreg.expressions.evaluate import Evaluator, Learned
from linreg.expressions.functions.intervals import EvenBreaks
from linreg.expressions.functions.own import TrainingSample
from linreg.expressions.values import codes_among
from linreg.formula.syntax import Call, Node, walk
from linreg.selection.validation.folds import Folds, on_rows_of
from linreg.solve.triangle import Triangle
from linreg.sources.columns import Column
from linreg.sources.memory import Memory
from linreg.sources.source import Chunk, merged

# What these learn changes the columns, but not the space that they span with an intercept.
_AFFINE = ("poly", "scale", "center", "standardize")
# These learn only a factor's levels.
_ABOUT_LEVELS = ("factor", "ordered", "relevel", "C", "interaction", "as.numeric", "i")
MAX_TRIANGLE_VALUES = 2**26
_NO_WEIGHT = "All the rows that have weight are in this fold. Give other folds."

# One to train on, one to score on in which each row counts once, and the number of rows.
Triangles = tuple[Triangle | None, Triangle | None, int]


class FoldTriangles(NamedTuple):
    """Of [1, X, y]. Those to score on count each row once, and need fixed columns."""

    data: ModelData  # only its design and its number of rows are those of the training rows
    training: Floats
    held_out: Triangle | None = None
    n_held_out: int = 0
    all_rows: Triangle | None = None


@dataclass(frozen=True, eq=False)
class Partition:
    """A model's rows, dealt into folds."""

    data: ModelData
    folds: Folds
    relearns: bool  # whether the transforms learn again from each fold's training rows

    def training(self, fold: int) -> ModelData:
        """The rows outside a fold, to fit a model to."""
        data, spec = self.data, self.folds.part(self.data.spec, fold, held_out=False)
        learned = {key: value for key, value in data.learned.items() if key[0] not in self._stale}
        if isinstance(spec.source, Memory):
            rows = _evaluated(spec, learned, spec.source.chunk(spec.columns), whole=True)
            design = self._design(rows.variables_seen) if self.relearns else data.design
            found = ModelData(spec, design, learned, rows.tally, rows.frame(design))
        elif self.relearns:
            from linreg.design.reading.many_chunks import learn_from_chunks

            learned, seen = learn_from_chunks(spec, lambda matrix: None, learned)
            assert seen.tally is not None  # the transforms have finished learning
            found = ModelData(spec, self._design(seen.variables), learned, seen.tally, None)
        else:
            found = evaluated_as(data, spec)
        if not found.tally.weighted:
            raise LinregError(_NO_WEIGHT)
        return found

    def seen_by(self, trained: ModelData, fold: int, held_out: bool) -> ModelData:
        """The rows inside a fold or outside it, through what was learned in training."""
        data = self.data
        if data.held is not None and not self.relearns:
            return replace(trained, held=data.held[self.folds.rows(fold, held_out)])
        learned = {
            key: replace(value, is_open=True) if isinstance(value, EvenBreaks) else value
            for key, value in trained.learned.items()
        }
        spec, design = self.folds.part(data.spec, fold, held_out), trained.design
        opened = {
            label: _OpenFactor(factor.label, factor.levels, factor.contrast)
            for label, factor in design.factors.items()
            if label in self._stale
        }
        design = replace(design, variables=design.variables | opened)
        found = replace(trained, spec=spec, design=design, learned=learned, held=None)
        if isinstance(spec.source, Memory):
            rows = _evaluated(spec, learned, spec.source.chunk(spec.columns))
            return replace(found, held=rows.frame(design))
        return found

    def all_seen_by(self, trained: ModelData) -> ModelData:
        return self.seen_by(trained, fold=-1, held_out=False)  # no row is in that fold

    def triangles(self, fold: int) -> FoldTriangles:
        data = self.data
        if self.relearns:
            training = self.training(fold)
            return FoldTriangles(training, training.reduce(_training_triangle).rows)
        if self._is_by_rows:
            (others, _, n_others), (_, own, count) = (
                self.seen_by(data, fold, held_out).reduce(_triangles_of)
                for held_out in (False, True)
            )
            all_rows = self._all_rows
        else:
            by_fold, before, after, all_rows = self._in_one_pass
            _, own, count = by_fold[fold]
            others, n_others = merged(before[fold], after[fold + 1]), data.tally.weighted - count
        if others is None:
            raise LinregError(_NO_WEIGHT)
        training = replace(data, tally=replace(data.tally, weighted=n_others))
        return FoldTriangles(training, others.rows, own, count, all_rows)

    @cached_property
    def _is_by_rows(self) -> bool:
        """For folds that overlap, and where a triangle for each fold would be too much to hold."""
        held, width, folds = self.data.held, self.data.design.width, self.folds
        if held is None:
            return False
        is_large = len(held) < width or len(folds.labels) * width**2 > MAX_TRIANGLE_VALUES
        return is_large or folds.pairs is not None

    @cached_property
    def _all_rows(self) -> Triangle | None:
        return self.data.reduce(_triangles_of)[1]

    @cached_property
    def _in_one_pass(self) -> tuple[dict[int, Triangles], list[Any], list[Any], Any]:
        """Each fold's triangles; those before it and from it on, merged; and that of all rows."""
        found = self.folds.reduce(_triangles_by_fold)
        weighted, plain, _ = zip(*(found[fold] for fold in sorted(found)), strict=True)
        before = [None, *accumulate(weighted, merged)]
        after = [*reversed(list(accumulate(reversed(weighted), merged))), None]
        return found, before, after, after[0] if plain == weighted else reduce(merged, plain)

    @cached_property
    def _stale(self) -> set[str]:
        """The expressions whose values depend on which rows they are trained on."""
        if not self.relearns:
            return set()
        spec, learners = self.data.spec, _learners(self.data)
        return {
            node.text
            for root in spec.scope.expanded(spec.expressions)
            for node in walk(root)
            if any(_learning_calls(part, learners) for part in spec.scope.expanded((node,)))
        }

    def _design(self, seen: VariablesSeen) -> Design:
        """The whole model's design, with the relearned variables as the training rows show them."""
        design, contrasts = self.data.design, self.data.spec.contrasts
        fresh = {
            label: found if isinstance(found, Numeric) else found.factor(contrasts.get(label))
            for label, found in seen.items()
            if label in self._stale and label in design.variables
        }
        for label, variable in fresh.items():
            if isinstance(variable, Factor) and len(variable.levels) < 2:
                raise LinregError(f"{label} has only one level in the other rows.")
        return replace(design, variables=design.variables | fresh)


class _OpenFactor(Factor):
    """It codes as -1 a level that it lacks, such as an interval of `cut` that was empty."""

    def array(self, column: Column) -> Integers:
        return codes_among(self.levels, column)


def resampled(data: ModelData, rows: Integers) -> ModelData:
    """These of the fitted rows, which may repeat. Knots, scales and levels stay as they are."""
    source, frame = data.spec.source, data.in_memory("The bootstrap").frame
    assert isinstance(source, Memory)
    source = source.picked(frame.rows.positions(len(source.index))[rows])
    return evaluated_as(data, on_rows_of(source, data.spec))


def evaluated_as(data: ModelData, spec: Specification) -> ModelData:
    """The rows of `spec`, with the design of `data` and what its transforms learned."""
    read = partial(_evaluated, spec.without_source(), data.learned)
    if isinstance(spec.source, Memory):
        found = read(spec.source.chunk(spec.columns))
        return ModelData(spec, data.design, data.learned, found.tally, found.frame(data.design))
    tally = spec.source.reduce(spec.columns, lambda chunk: read(chunk).tally)
    return ModelData(spec, data.design, data.learned, tally, None)


def has_known_levels(matrix: ModelMatrix) -> Mask:
    known = np.ones(len(matrix.frame), bool)
    for label, factor in matrix.design.factors.items():
        if isinstance(factor, _OpenFactor):
            known &= matrix.frame.values[label] >= 0
    return known


def must_relearn(data: ModelData, depends_on_scale: bool) -> bool:
    """Would a transform that learned from other rows give other predictions?"""
    if not (learners := _learners(data)):
        return False
    for label, root in (data.spec.variables | data.spec.scope.derived).items():
        for call in _learning_calls(root, learners):
            same_span = call is root and call.function in _AFFINE and _has_margins(data, label)
            if depends_on_scale or not same_span:
                return True
    return False


def _learners(data: ModelData) -> set[str]:
    return {
        text
        for (text, _), learned in data.learned.items()
        if not (isinstance(learned, TrainingSample) and learned.row_wise)
    }


def _learning_calls(root: Node, learners: set[str]) -> list[Call]:
    """Those that learn more than a factor's levels."""
    calls = (node for node in walk(root) if isinstance(node, Call) and node.text in learners)
    return [call for call in calls if call.function not in _ABOUT_LEVELS]


def _has_margins(data: ModelData, label: str) -> bool:
    """Is this a predictor, each of whose terms is in the model without it as well?"""
    terms = set(map(frozenset, data.design.plain_terms))
    if data.design.intercept:
        terms.add(frozenset())
    return label in data.design.variables and all(term - {label} in terms for term in terms)


def _evaluated(
    spec: Specification, learned: Learned, chunk: Chunk, whole: bool = False
) -> EvaluatedChunk:
    return EvaluatedChunk(spec, Evaluator(chunk, spec.scope, learned, whole))


def _triangles_by_fold(matrix: ModelMatrix, codes: Integers) -> dict[int, Any]:
    small = codes.astype(np.min_scalar_type(codes.max(initial=0)))  # for NumPy's radix sort
    members = np.split(np.argsort(small, kind="stable"), np.bincount(codes).cumsum()[:-1])
    return {
        fold: _triangles_of(ModelMatrix(matrix.design, matrix.frame[rows]))
        for fold, rows in enumerate(members)
        if len(rows)
    }


def _training_triangle(part: ModelMatrix) -> Any:
    return part.triangle(part.frame.target, weights=part.frame.weights)


def _triangles_of(part: ModelMatrix) -> Triangles:
    weighted, weights = _training_triangle(part), part.frame.weights
    if weights is None:
        return weighted, weighted, len(part.frame)
    unweighted = part.triangle(part.frame.target, weights=np.sign(weights))
    return weighted, unweighted, int(np.count_nonzero(weights))
