"""Choose the loss that `cost=` asks for, and add it up over held-out rows."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.errors import LinregError, one_of
from linreg.fitting.losses import Cost, Loss
from linreg.fitting.predictive import Predictive, Predictor
from linreg.selection.validation.held_out import has_known_levels

NO_ROWS: Integers = np.empty(0, int)
_COST_WANTED = (
    "cost must be a name such as 'mae', or a function of the responses and their predictions that "
    "gives a number for each row or their mean, such as lambda y, p: abs(y - p)"
)


@dataclass(frozen=True, eq=False)
class Scored:
    """Sums over some scored rows. With several candidates, a cost has an entry for each."""

    weight: float = 0.0
    total: Any = 0.0
    squares: Any = 0.0  # NaN if the single rows' costs are not known

    @classmethod
    @np.errstate(all="ignore")  # a cost may be infinite
    def of(cls, loss: Loss, y: Floats, predicted: Floats, weights: Floats | None) -> "Scored":
        if weights is not None and not weights.all():
            y, predicted, weights = (each[weights > 0] for each in (y, predicted, weights))
        if not len(y):
            return cls()
        weights = weights if loss.weighted and weights is not None else np.ones(len(y))
        weight, costs = float(weights.sum()), np.atleast_1d(loss.of(y, predicted))
        if len(costs) < len(y):
            return cls(weight, weight * costs[0], np.nan * costs[0])
        total = np.einsum("i,i...", weights, costs)
        return cls(weight, total, np.einsum("i,i...,i...", weights, costs, costs))

    @np.errstate(all="ignore")
    def __add__(self, other: "Scored") -> "Scored":
        total, squares = self.total + other.total, self.squares + other.squares
        return Scored(self.weight + other.weight, total, squares)


def chosen_loss(cost: Cost | None, losses: Mapping[str, Loss], of_classes: bool = False) -> Loss:
    """By default, the first of a model's `losses`."""
    if cost is None:
        return next(iter(losses.values()))
    if isinstance(cost, str):
        return losses[one_of("For this model, cost", cost, losses)]
    if not takes_two(cost):
        raise LinregError(f"{_COST_WANTED}; got {cost!r}.")
    call = _on_classes if of_classes else _on_each_candidate
    return Loss("Cost", partial(call, cost), needs_whole_fold=True)  # it may be a median


def loss_of(fit: Predictive, cost: Cost | None) -> Loss:
    loss = chosen_loss(cost, fit.losses, fit.predicts_classes)
    return replace(loss, weighted=True) if fit.weights_count_cases else loss


def takes_two(function: Any) -> bool:
    """Whether it can be called with two arguments."""
    with suppress(TypeError, ValueError):
        return isinstance(function, np.ufunc) or bool(inspect.signature(function).bind(1, 2))
    return False


def _on_classes(cost: Callable[..., Any], y: Floats, probabilities: Floats) -> Floats:
    """Of two classes it is given the probability of the second, as it is by a binomial fit."""
    return _checked(cost, *(a[:, 1] if a.shape[1:] == (2,) else a for a in (y, probabilities)))


def _on_each_candidate(cost: Callable[..., Any], y: Floats, means: Floats) -> Floats:
    if means.ndim == 1:
        return _checked(cost, y, means)
    reached = ~np.isnan(means).all(axis=0)
    found = [_checked(cost, y, column) for column in means.T[reached]]
    costs = np.full((len(found[0]), means.shape[1]), np.nan)
    costs[:, reached] = np.transpose(found)
    return costs


def _checked(cost: Callable[..., Any], y: Floats, predicted: Floats) -> Floats:
    given = cost(y.copy(), predicted.copy())  # it may write over them
    costs = np.asarray(given)
    if costs.dtype.kind not in "biuf" or costs.size not in (1, len(y)):
        raise LinregError(f"{_COST_WANTED}. For {len(y):,} rows it gave {given!r:.60}.")
    return costs.ravel().astype(float)


def score(
    predict: Predictor, data: ModelData, loss: Loss, skip: Integers = NO_ROWS
) -> tuple[Scored, Integers]:
    """The cost of the rows that have a prediction, and the positions of the others."""
    starts: dict[int, int] = {}
    if len(skip):
        starts = _starts(data.reduce(_size_of_chunk))
    scored, sizes, unscored = data.reduce(partial(_score_chunk, predict, loss, skip, starts))
    return scored, np.concatenate([start + unscored[at] for at, start in _starts(sizes).items()])


def has_prediction(predicted: Floats) -> Any:
    return ~np.isnan(predicted).reshape(len(predicted), -1).all(axis=1)


def _score_chunk(
    predict: Predictor, loss: Loss, skip: Integers, starts: dict[int, int], matrix: ModelMatrix
) -> tuple[Scored, dict[int, int], dict[int, Integers]]:
    frame, rows, sizes = matrix.frame, matrix.frame.rows, _size_of_chunk(matrix)
    positions = np.arange(len(rows.labels))  # a transform may have made some of them missing
    complete = positions if rows.complete is None else positions[rows.complete]
    counted = np.ones(len(frame), bool) if frame.weights is None else frame.weights > 0
    is_skipped = np.isin(complete + starts.get(rows.chunk_number, 0), skip)
    if not (wanted := counted & has_known_levels(matrix) & ~is_skipped).all():
        matrix = ModelMatrix(matrix.design, frame[wanted])
    scored, predictable = Scored(), [np.empty(0, bool)]
    for piece in [matrix] if loss.needs_whole_fold and wanted.any() else matrix.pieces():
        predicted, weights = predict(piece), piece.frame.weights
        predictable.append(has_prediction(predicted))
        if not predictable[-1].all():
            weights = predictable[-1] * (1.0 if weights is None else weights)
        scored += Scored.of(loss, piece.frame.y, predicted, weights)
    is_unscored = np.ones(len(positions), bool)
    is_unscored[complete[~counted]] = False
    is_unscored[complete[wanted][np.concatenate(predictable)]] = False
    return scored, sizes, {rows.chunk_number: positions[is_unscored]}


def _size_of_chunk(matrix: ModelMatrix) -> dict[int, int]:
    return {matrix.frame.rows.chunk_number: len(matrix.frame.rows.labels)}


def _starts(sizes: dict[int, int]) -> dict[int, int]:
    chunks = sorted(sizes)
    return dict(zip(chunks, accumulate(map(sizes.__getitem__, chunks), initial=0), strict=False))
