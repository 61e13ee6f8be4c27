"""The error of fitted models on other rows, with the losses that cross-validation uses."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.design.frame import Frame
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.unseen import on_seen_rows
from linreg.errors import LinregError, held_warnings, warn
from linreg.fitting.losses import Cost, Loss
from linreg.fitting.predictive import Predictive, Predictor
from linreg.formula.parser import parse_expression
from linreg.inference.effects.back_transform import back_transformed
from linreg.selection.validation.scoring import Scored, has_prediction, loss_of
from linreg.sources.source import Chunk


class Scorer(NamedTuple):
    read: Callable[[Chunk], ModelMatrix]
    predict: Predictor
    undo: Callable[[Floats], Floats]  # puts the responses on the scale of the predictions
    loss: Loss


class PredictedRows(NamedTuple):
    positions: Integers  # in the chunk
    frame: Frame
    predictions: Floats


def error_on(newdata: Any, fit: Predictive, cost: Cost | None, back_transform: bool | str) -> float:
    errors, note = errors_on(newdata, {"": fit}, {"": loss_of(fit, cost)}, back_transform)
    if note:
        warn(note)
    return errors[""]


def errors_on(
    newdata: Any,
    fits: Mapping[str, Predictive],
    losses: Mapping[str, Loss],
    back_transform: bool | str = False,
) -> tuple[dict[str, float], str]:
    """Each fit's mean cost in the rows that all of them can predict, and a note of the others."""
    if newdata is None:
        raise LinregError("score needs other rows, as in score(test). With none, use cv().")
    scorers, columns = {}, []
    for name, fit in fits.items():
        data, predict = fit.for_new_rows()
        data = data.on_new_rows(newdata, with_response=True)
        if not losses[name].weighted and "weights" in data.spec.options:
            data = _without_missing_weights(data)
        undoes = back_transform and not fit.predicts_classes
        undone: Any = back_transformed(fit, predict, back_transform) if undoes else predict
        undo = np.asarray if undone is predict else undone.scale.inverse
        scorers[name] = Scorer(data.reader(), undone, undo, losses[name])
        columns += data.spec.columns
    work = partial(_score_chunk, scorers)
    scores, n_left_out = data.spec.source.reduce(list(dict.fromkeys(columns)), work)
    causes = "have a missing value or an unseen level, or cannot be predicted"
    if not all(scored.weight for scored in scores.values()):
        raise LinregError(f"No row of newdata can be scored: all {causes}.")
    note = f"The error leaves out {n_left_out:,} new row(s) that {causes}." * bool(n_left_out)
    return {name: float(s.total / s.weight) for name, s in scores.items()}, note


def _without_missing_weights(data: ModelData) -> ModelData:
    """Each row counts once unless its weight is 0, so a row needs none."""
    weights = data.spec.options["weights"].text
    known = parse_expression(f"ifelse(is.na({weights}), 1, {weights})")
    return replace(data, spec=replace(data.spec, options=data.spec.options | {"weights": known}))


def _score_chunk(scorers: dict[str, Scorer], chunk: Chunk) -> tuple[dict[str, Scored], int]:
    found = {name: _predicted(own.read, own.predict, chunk) for name, own in scorers.items()}
    common = reduce(np.intersect1d, (own.positions for own in found.values()))
    scores, responses = {}, []
    for name, (positions, frame, predictions) in found.items():
        used = frame[rows := np.isin(positions, common)]
        responses.append(y := scorers[name].undo(used.y))
        if len(y) and not (y.shape == responses[0].shape and np.allclose(y, responses[0], 1e-6)):
            raise LinregError(
                f"{next(iter(found))} and {name} have different responses in newdata, so their "
                "errors cannot be compared. Use one response, with the same levels or strata."
            )
        scores[name] = Scored.of(scorers[name].loss, y, predictions[rows], used.weights)
    return scores, len(chunk) - len(common)


def _predicted(
    read: Callable[[Chunk], ModelMatrix], predict: Predictor, chunk: Chunk
) -> PredictedRows:
    def attempt(rows: Chunk) -> tuple[Frame, Floats]:
        matrix = read(rows)
        return matrix.frame, predict(matrix) if len(matrix.frame) else np.empty(0)

    with held_warnings():  # the rows with no prediction are counted in one note
        (frame, predictions), kept = on_seen_rows(attempt, chunk)
    usable = has_prediction(predictions) if len(frame) else np.zeros(0, bool)
    return PredictedRows(frame.rows.of(kept)[usable], frame[usable], predictions[usable])
