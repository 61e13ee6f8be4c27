"""Train without a fold, and get at the rows that were held out.

With three folds whose triangles are T1, T2 and T3, the fit without fold 2 is solved on T1 merged
with T3. Its coefficients b have the squared error |T2 (-b, 1)|² in fold 2. That fails where a
transform learns from the rows, as `ns(x, 3)` does its knots: each fold is then read afresh.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import blas

from linreg.arrays import Floats, Integers
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.reading.one_chunk import EvaluatedChunk
from linreg.design.specification import Specification
from linreg.errors import LinregError
from linreg.expressions.evaluate import Evaluator
from linreg.expressions.functions.intervals import EvenBreaks
from linreg.expressions.functions.own import TrainingSample
from linreg.fitting.linear import read_triangle
from linreg.formula.syntax import Call, walk
from linreg.selection.validation.folds import Folds
from linreg.solve.triangle import Triangle
from linreg.sources.memory import Memory
from linreg.sources.source import merged

# What these learn changes the columns, but not the space that they span with an intercept.
_AFFINE = ("poly", "scale", "center", "standardize")
# These learn only a factor's levels.
_ABOUT_LEVELS = ("factor", "ordered", "relevel", "C", "interaction", "as.numeric")

# One to train on, one to score on in which each row counts once, and the number of rows.
Triangles = tuple[Triangle | None, Triangle | None, int]


class Split(NamedTuple):
    """A linear model's triangles of [1, X, y] outside a fold and inside it."""

    data: ModelData  # only its design and its number of rows are those of the training rows
    training: Floats
    held_out: Triangle | None  # each row counts once, whatever its weight
    n_held_out: int
    all_rows: Triangle | None  # the same, of the training rows and the held-out ones together

    def squared_error(self, coefficients: Floats, all_rows: bool = False) -> float:
        if (triangle := self.all_rows if all_rows else self.held_out) is None:
            return 0.0
        columns = triangle.rows[:, self.data.design.first :]
        residuals = blas.dgemv(1.0, columns, np.append(-coefficients, 1.0))
        return blas.ddot(residuals, residuals)


def must_relearn(data: ModelData, depends_on_scale: bool) -> bool:
    """Would a transform that learned from other rows give other predictions?"""
    learners = {
        text
        for (text, _), learned in data.learned.items()
        if not (isinstance(learned, TrainingSample) and learned.row_wise)
    }
    for label, root in (data.spec.variables | data.spec.scope.derived).items():
        calls = [node for node in walk(root) if isinstance(node, Call) and node.text in learners]
        for call in calls:
            same_span = call is root and call.function in _AFFINE and _has_margins(data, label)
            if call.function not in _ABOUT_LEVELS and (depends_on_scale or not same_span):
                return True
    return False


def _has_margins(data: ModelData, label: str) -> bool:
    """Is this a predictor, each of whose terms is in the model without it as well?"""
    terms = set(map(frozenset, data.design.plain_terms))
    if data.design.intercept:
        terms.add(frozenset())
    return label in data.design.variables and all(term - {label} in terms for term in terms)


def splits_in_one_pass(data: ModelData, folds: Folds) -> Iterator[Split]:
    """Each fold's own triangle is made once. Those of the other folds merge to train on."""
    is_wide = data.held is not None and len(data.held) < data.design.width
    if is_wide or folds.pairs is not None:
        yield from _splits_by_rows(data, folds)
        return
    found = folds.reduce(_triangles_by_fold)
    weighted, plain, counts = zip(*(found[fold] for fold in range(len(folds.labels))), strict=True)
    before = [None, *accumulate(weighted, merged)]
    after = [*reversed(list(accumulate(reversed(weighted), merged))), None]
    all_rows = after[0] if plain == weighted else reduce(merged, plain)
    for fold, (own, count) in enumerate(zip(plain, counts, strict=True)):
        others = merged(before[fold], after[fold + 1])
        yield Split(*_training(data, others, data.tally.weighted - count), own, count, all_rows)


def _splits_by_rows(data: ModelData, folds: Folds) -> Iterator[Split]:
    """For folds that overlap; and for wide data, whose triangles are as large as their rows."""
    matrix = data.in_memory("Cross-validation on these folds")
    all_rows = _triangles_of(matrix)[1]
    for fold in range(len(folds.labels)):
        (others, _, n_others), (_, own, count) = (
            _triangles_of(ModelMatrix(data.design, matrix.frame[folds.rows(fold, held_out)]))
            for held_out in (False, True)
        )
        yield Split(*_training(data, others, n_others), own, count, all_rows)


def _training(data: ModelData, triangle: Triangle | None, n_rows: int) -> tuple[ModelData, Floats]:
    if triangle is None:
        raise LinregError("All the rows that have weight are in one fold. Give other folds.")
    return replace(data, tally=replace(data.tally, weighted=n_rows)), triangle.rows


def splits_by_relearning(data: ModelData, folds: Folds) -> Iterator[Split]:
    for fold, label in enumerate(folds.labels):
        with naming_fold(label):
            trained, others = read_triangle(folds.part(data.spec, fold, held_out=False))
            held_out = held_out_data(trained, folds.part(data.spec, fold, held_out=True))
            _, own, count = held_out.reduce(_triangles_of)
        all_rows = merged(unweighted_triangle(trained, others), own)
        yield Split(trained, others.rows, own, count, all_rows)


def unweighted_triangle(data: ModelData, weighted: Triangle) -> Triangle | None:
    return data.reduce(_triangles_of)[1] if "weights" in data.spec.options else weighted


def held_out_data(trained: ModelData, spec: Specification) -> ModelData:
    """The rows of `spec`, seen through what was learned in training."""
    learned = {
        key: replace(value, is_open=True) if isinstance(value, EvenBreaks) else value
        for key, value in trained.learned.items()
    }
    data = replace(trained, spec=spec, learned=learned, held=None)
    if isinstance(spec.source, Memory):
        evaluator = Evaluator(spec.source.chunk(spec.columns), spec.scope, learned)
        return replace(data, held=EvaluatedChunk(spec, evaluator).frame(data.design))
    return data


@contextmanager
def naming_fold(label: Any) -> Iterator[None]:
    try:
        yield
    except LinregError as error:
        raise LinregError(
            f"With fold {label} held out: {error} Cross-validation must predict every row from "
            "the other folds, so use more folds, a smaller model, or fewer rare levels."
        ) from None


def _triangles_by_fold(matrix: ModelMatrix, codes: Integers) -> dict[int, Any]:
    small = codes.astype(np.min_scalar_type(codes.max(initial=0)))  # for NumPy's radix sort
    members = np.split(np.argsort(small, kind="stable"), np.bincount(codes).cumsum()[:-1])
    return {
        fold: _triangles_of(ModelMatrix(matrix.design, matrix.frame[rows]))
        for fold, rows in enumerate(members)
        if len(rows)
    }


def _triangles_of(part: ModelMatrix) -> Triangles:
    target, weights = part.frame.target, part.frame.weights
    weighted = part.triangle(target, weights=weights)
    if weights is None:
        return weighted, weighted, len(target)
    unweighted = part.triangle(target, weights=np.sign(weights))
    return weighted, unweighted, int(np.count_nonzero(weights))
