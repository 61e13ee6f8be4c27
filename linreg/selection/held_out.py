"""Train without a fold, and get at the rows that were held out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.design.chunk_reading import Reading
from linreg.design.evaluate import Evaluator
from linreg.design.factors import EvenBreaks
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.specification import Specification
from linreg.errors import LinregError
from linreg.formula.syntax import Call, walk
from linreg.selection.folds import Folds
from linreg.solve.triangle import Triangle
from linreg.sources.memory import Memory
from linreg.sources.source import merged

# What these learn changes the columns, but not the space that they span with an intercept.
_AFFINE = ("poly", "scale", "center", "standardize")
_ABOUT_LEVELS = ("factor", "ordered", "relevel", "C", "interaction", "as.numeric")


def must_relearn(data: ModelData, columns_matter: bool = False) -> bool:
    """Would a transform that learned from other rows give other predictions?"""
    design, formula = data.design, data.spec.formula
    terms = set(map(frozenset, design.plain_terms)) | ({frozenset()} if design.intercept else set())
    learners = {text for (text, _), learned in data.learned.items() if learned is not True}
    for label, root in (data.spec.variables | data.spec.scope.derived).items():
        for node in walk(root):
            if (
                isinstance(node, Call)
                and node.text in learners
                and node.function not in _ABOUT_LEVELS
            ):
                affine = node is root and label in formula.predictors and node.function in _AFFINE
                spanned = all(term - {label} in terms for term in terms)
                if columns_matter or not (affine and spanned):
                    return True
    return False


def fold_triangles(folds: Folds) -> Iterator[tuple[Floats, int, Floats, int]]:
    """For each fold: the triangle and the count of the other rows, and of its own unweighted."""

    def by_fold(matrix: ModelMatrix, codes: Integers) -> dict[int, Any]:
        order = np.argsort(codes.astype(np.min_scalar_type(codes.max(initial=0))), kind="stable")
        parts = np.split(order, np.bincount(codes).cumsum()[:-1])
        return {
            fold: triangles_of(ModelMatrix(matrix.design, matrix.frame[rows]))
            for fold, rows in enumerate(parts)
            if len(rows)
        }

    found = folds.reduce(by_fold)
    weighted, plain, counts = zip(*(found[fold] for fold in range(len(folds.labels))), strict=True)
    before = [None, *accumulate(weighted, merged)]
    after = [*reversed(list(accumulate(reversed(weighted), merged))), None]
    for fold, own in enumerate(plain):
        if (others := merged(before[fold], after[fold + 1])) is None:
            raise LinregError("All the rows that have weight are in one fold. Give other folds.")
        own_factor = np.zeros_like(others.factor) if own is None else own.factor
        yield others.factor, sum(counts) - counts[fold], own_factor, counts[fold]


def held_out_data(trained: ModelData, spec: Specification) -> ModelData:
    """The rows of `spec`, seen through what was learned in training."""
    learned = {
        key: replace(value, is_open=True) if isinstance(value, EvenBreaks) else value
        for key, value in trained.learned.items()
    }
    data = replace(trained, spec=spec, learned=learned, held=None)
    if isinstance(spec.source, Memory):
        evaluator = Evaluator(spec.source.chunk(spec.columns), spec.scope, learned)
        return replace(data, held=Reading(spec, evaluator).frame(data.design))
    return data


@contextmanager
def naming_fold(label: Any) -> Iterator[None]:
    try:
        yield
    except LinregError as error:
        raise LinregError(
            f"With fold {label} held out: {error} Cross-validation must predict every row from "
            "the other folds, so merge rare levels or drop that term."
        ) from None


def triangles_of(part: ModelMatrix) -> tuple[Triangle | None, Triangle | None, int]:
    """One to train on, one to score on in which each row counts once, and the number of rows."""
    target, weights = part.frame.target, part.frame.weights
    weighted = part.triangle(target, weights=weights)
    if weights is None:
        return weighted, weighted, len(target)
    return weighted, part.triangle(target, weights=np.sign(weights)), np.count_nonzero(weights)
