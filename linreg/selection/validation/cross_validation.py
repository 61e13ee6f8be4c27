"""Cross-validated prediction error (Stone 1974), for every kind of model.

A `Learner` predicts each fold from the other rows. Everything else is done here, once: the cost of
those predictions, which rows have none, and the error and its standard error over the folds.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.errors import LinregError
from linreg.fitting.losses import SQUARED_ERROR, Cost, Loss
from linreg.fitting.predictive import Predictive, Predictor
from linreg.progress import tracked
from linreg.random_stream import RandomStream, Seed
from linreg.report.escaping import EscapingFrame, EscapingSeries
from linreg.selection.validation.cases import by_case, deals_cases, groups_to_deal
from linreg.selection.validation.folds import (
    Folds,
    as_cv_glm,
    drawn_once,
    folds_of,
    is_leave_one_out,
    whole_groups,
)
from linreg.selection.validation.held_out import Partition, must_relearn
from linreg.selection.validation.learners import Learner, learner_of
from linreg.selection.validation.result import CrossValidation, Skipped
from linreg.selection.validation.scoring import NO_ROWS, Scored, has_prediction, loss_of, score

Key = TypeVar("Key")

_NOTHING_SCORED = (
    "No held-out row can be predicted from the other folds. If each fold is a level of a factor, "
    "take that factor out of the formula: its effect at a new level cannot be estimated."
)


def cross_validate(fit: Predictive, folds: Any, seed: Seed, cost: Cost | None) -> CrossValidation:
    if (groups := groups_to_deal([fit], folds)) is not None:
        folds = drawn_once(fit.data, folds, seed, groups=groups)
    fit = by_case(fit) if deals_cases(folds) and fit.is_tabulated else fit
    return validate(learner_of(fit), folds, seed, loss_of(fit, cost))._announced()


def on_common_rows(
    fits: Mapping[Key, Predictive], folds: Any, seed: Seed, losses: Mapping[Key, Loss]
) -> tuple[dict[Key, CrossValidation], dict[Key, LinregError]]:
    """The results on the rows that all of them can predict; and why any fit has none.

    The folds must be the same on each use, as those of `drawn_once` are.
    """
    results: dict[Key, CrossValidation] = {}
    refusals: dict[Key, LinregError] = {}

    def run(key: Key, skip: Skipped) -> None:
        try:
            results[key] = validate(learner_of(fits[key]), folds, seed, losses[key], skip)
        except LinregError as refusal:
            results.pop(key, None)
            refusals[key] = refusal

    skip: Skipped = {}
    for key in tracked(fits, "Models", len(fits)):
        run(key, {})
        for fold, rows in results[key]._skipped.items() if key in results else ():
            skip[fold] = np.union1d(skip.get(fold, NO_ROWS), rows)
    for key, result in list(results.items()):
        if _count(result._skipped) < _count(skip):
            run(key, skip)
    return results, refusals


def validate(
    learner: Learner, folds: Any, seed: Seed, loss: Loss, skip: Skipped | None = None
) -> CrossValidation:
    """The rows in `skip` are trained on, but do not count in `error` and `se`."""
    data, skip = learner.data, skip or {}
    relearns = must_relearn(data, learner.depends_on_scale)
    if is_leave_one_out(folds):
        if isinstance(seed, RandomStream) and learner.dealing is as_cv_glm:
            seed.sample(data.tally.complete)  # cv.glm shuffles even so, which moves the stream on
        if not relearns and (predict := learner.left_out_predictor()):
            return _leave_one_out(learner, predict, loss, skip)
    folds = drawn_once(data, folds, seed, learner.dealing)
    partition = Partition(data, folds_of(data, folds, seed), relearns)
    result, groups = _fold_by_fold(learner, partition, loss, skip), getattr(folds, "groups", None)
    return result if groups is None else replace(result, _held_out=whole_groups(groups))


def _fold_by_fold(
    learner: Learner, partition: Partition, loss: Loss, skip: Skipped
) -> CrossValidation:
    folds, n_rows = partition.folds, learner.data.tally.weighted
    count = len(folds.labels)
    skipped: Skipped = {}
    is_small = folds.pairs is None and n_rows < learner.least_fold_size * count
    by_row = is_small or np.isclose(_effective_folds(folds, {}), 1)
    scores: list[Scored] = []
    known_totals: dict[int, Any] = {}  # of a fold's fit in all the rows, where a shortcut gives it
    for fold in tracked(range(count), "Folds", count):
        try:
            trained = learner.train(partition, fold)
            scored = None if by_row or fold in skip else trained.shortcut(loss)
            if scored is None:
                test = partition.seen_by(trained.data, fold, held_out=True)
                scored, unscored = score(trained.predict, test, loss, skip.get(fold, NO_ROWS))
                skipped |= {fold: unscored} if len(unscored) else {}
            elif trained.all_rows is not None:
                known_totals[fold] = trained.all_rows()
        except LinregError as refusal:
            raise LinregError(f"With fold {folds.labels[fold]} held out: {refusal}") from None
        scores.append(scored)
    if not (used := [fold for fold in range(count) if scores[fold].weight]):
        raise LinregError(_NOTHING_SCORED)
    weights = np.array([scores[fold].weight for fold in used])
    means = np.array([scores[fold].total / scores[fold].weight for fold in used])
    effective = len(used) if folds.pairs is None else _effective_folds(folds, skipped)
    error, se = _pooled(means, weights, effective)
    if by_row:
        n_scored = n_rows - _count(skipped) if is_small else len(folds.rows(0, held_out=True))
        se = _se_by_row(sum(scores, Scored()), n_scored, otherwise=se)
    result = _labelled(error, se, means, folds.index[used], learner.candidates)
    result = replace(result, unscored=_count(skipped), _skipped=skipped)
    if folds.pairs is not None:  # a row that several splits cannot predict counts once
        rows = {row for fold, at in skipped.items() for row in folds.pairs[fold][1][at].tolist()}
        return replace(result, unscored=len(rows))
    # The triangles are not kept for as long as the result is.
    by_fold = dict(zip(used, weights, strict=True))
    bias = partial(_bias, learner, replace(partition), loss, by_fold, known_totals)
    return replace(result, _bias=bias, _refits=len(known_totals) < len(used))


def _leave_one_out(
    learner: Learner, predict: Predictor, loss: Loss, skip: Skipped
) -> CrossValidation:
    """Each row is a fold, and all are predicted at once."""
    matrix = learner.data.in_memory("Leave-one-out, which gives a result for each row,")
    frame, predicted = matrix.frame, predict(matrix)
    counted = np.ones(len(frame), bool) if frame.weights is None else frame.weights > 0
    scored = counted & has_prediction(predicted)
    scored[list(skip)] = False
    if not scored.any():
        raise LinregError(_NOTHING_SCORED)
    skipped = {row: np.zeros(1, int) for row in np.flatnonzero(counted & ~scored).tolist()}
    costs = _by_row(loss, frame.y[scored], predicted[scored])
    weights = frame.weights if loss.weighted and frame.weights is not None else np.ones(len(frame))
    error, se = _pooled(costs, weights[scored], len(costs))

    def by_refitting() -> Any:
        refitted = validate(replace(learner, left_out_predictor=lambda: None), "loo", 0, loss)
        return refitted.error - refitted.adjusted

    bias = learner.left_out_bias if loss is SQUARED_ERROR else None
    return replace(
        _labelled(error, se, costs, frame.rows.index[scored], None),
        unscored=len(skipped),
        _skipped=skipped,
        _bias=bias or by_refitting,
        _refits=bias is None,
    )


@np.errstate(all="ignore")  # a cost may be infinite
def _by_row(loss: Loss, y: Floats, predicted: Floats) -> Floats:
    """A function that gives a mean is called on one row at a time."""
    if np.size(costs := loss.of(y, predicted)) == len(y):
        return np.ravel(costs)
    return np.hstack([loss.of(y[[i]], predicted[[i]]) for i in range(len(y))])


@np.errstate(all="ignore")
def _pooled(means: Floats, weights: Floats, effective_folds: float) -> tuple[Any, Any]:
    """The error and its standard error, from the mean cost in each fold."""
    shares = weights / weights.sum()
    error = np.einsum("i,i...", shares, means)
    spread = np.einsum("i,i...", shares, (means - error) ** 2)
    return error, np.sqrt(
        spread / (np.nan if np.isclose(effective_folds, 1) else effective_folds - 1)
    )


def _effective_folds(folds: Folds, skipped: Skipped) -> float:
    """The number of disjoint folds that tell as much: K for any number of repeats of K folds.

    Let J splits score row i c_i times in all, and let the rows' costs be independent. The variance
    of the error is then the expected spread of the splits' means, over J sum(c) / sum(c²) - 1.
    With many random splits that is the term n_test / n_train of Nadeau and Bengio (2003).
    """
    if folds.pairs is None:
        return len(folds.labels)
    tests = [np.delete(test, skipped.get(j, NO_ROWS)) for j, (_, test) in enumerate(folds.pairs)]
    times = np.bincount(np.concatenate(tests))
    return float(np.count_nonzero(list(map(len, tests))) * (times.sum() / (times @ times)))


@np.errstate(all="ignore")
def _se_by_row(sums: Scored, n_rows: int, otherwise: Any) -> Any:
    variance = np.maximum(sums.squares / sums.weight - (sums.total / sums.weight) ** 2, 0)
    return np.where(np.isnan(variance), otherwise, np.sqrt(variance / (n_rows - 1)))


def _labelled(
    error: Any, se: Any, means: Floats, folds: pd.Index, candidates: pd.Index | None
) -> CrossValidation:
    if candidates is None:
        return CrossValidation(float(error), float(se), EscapingSeries(means, folds))
    error, se = (EscapingSeries(values, candidates) for values in (error, se))
    return CrossValidation(error, se, EscapingFrame(means, folds, candidates))


def _bias(
    learner: Learner,
    partition: Partition,
    loss: Loss,
    weights: dict[int, float],
    known_totals: dict[int, Any],
) -> Any:
    """By how much the folds' fits cost more than the full fit, in all the rows they can predict.

    This is the correction of Burman (1989), as in Davison and Hinkley (1997, section 6.4).
    """
    predict = learner.predictor()
    full = score(predict, learner.data, loss)[0]

    def rise(fold: int) -> Any:
        if fold in known_totals:
            return known_totals[fold] - full.total
        trained = learner.train(partition, fold)
        own, unscored = score(trained.predict, partition.all_seen_by(trained.data), loss)
        if not len(unscored):
            return own.total - full.total
        alike = score(predict, partition.all_seen_by(learner.data), loss, unscored)[0]
        return own.total - alike.total

    with np.errstate(all="ignore"):  # a cost may be infinite
        rises = list(map(rise, tracked(weights, "Folds", len(weights))))
        found = np.average(rises, axis=0, weights=[*weights.values()]) / sum(weights.values())
    return found if np.ndim(found) else float(found)


def _count(skipped: Skipped) -> int:
    return sum(map(len, skipped.values()))
