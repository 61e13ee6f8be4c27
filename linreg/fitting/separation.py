"""Detect separation: a direction in which the likelihood rises for ever.

Along it, the predictor goes up only in rows whose response is at its upper bound, and down only
in rows at the lower bound. Where there is such a direction, the iterations end up walking along
it, so their last step is the one to test.
"""

from functools import partial

import numpy as np

from linreg.arrays import Floats, norms
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.fitting.families import Family
from linreg.fitting.irls import Iterated, iterate

LEAST_MOVE = 0.01  # of the predictor in one step; a logit moves by 1 under separation
TOLERATED_SHARE = 0.01  # of the largest move, for a move the wrong way
CONFIRMING_STEPS = 4


def separating_terms(data: ModelData, family: Family, result: Iterated, first: Floats) -> list[str]:
    """`first` is the triangle at the starting values, which gives the columns' spreads."""
    if not family.reaches_bounds or family.link.name in ("identity", "sqrt") or result.halved:
        return []
    direction = result.coefficients
    if result.converged or not _separates(data, family, direction):
        if result.previous is None or not _separates(data, family, direction - result.previous):
            return []
        end = result.coefficients
        for _ in range(CONFIRMING_STEPS):  # a finite optimum would now be reached
            start, end = end, iterate(data, family, 0.0, start=end, most=1).coefficients
        if not _separates(data, family, direction := end - start):
            return []
    design = data.design
    moves = np.abs(direction) * norms(first[int(design.intercept) :, design.first : -1], axis=0)
    by_term = np.bincount(design.assign + 1, moves, len(design.terms) + 1)[1:]
    largest = by_term.max(initial=0)
    if largest < 1e-6 * abs(first[0, 0]):
        return ["(Intercept)"]
    return [design.labels[i] for i in np.argsort(-by_term) if by_term[i] > largest / 5]


def _separates(data: ModelData, family: Family, direction: Floats) -> bool:
    largest, wrong = np.max(data.reduce(partial(_moves, family, direction)), axis=0)
    return largest > LEAST_MOVE and wrong < TOLERATED_SHARE * min(largest, 1.0)


def _moves(family: Family, direction: Floats, matrix: ModelMatrix) -> list[tuple[float, float]]:
    """The largest move of the predictor, and the largest that lowers a row's likelihood."""
    move, y = matrix.times(direction), matrix.frame.y
    size = (
        np.abs(move) if matrix.frame.weights is None else np.abs(move) * (matrix.frame.weights > 0)
    )
    wrong = np.where(move > 0, y < family.bounds[1], y > family.bounds[0])
    return [(size.max(initial=0), (size * wrong).max(initial=0))]
