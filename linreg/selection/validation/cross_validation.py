"""Cross-validated prediction error, for every kind of model.

A `Learner` predicts each fold from the other rows. Everything else is done here, once: the cost of
those predictions, which rows have none, and the error and its standard error over the folds.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.errors import LinregError
from linreg.fitting.predictive import Predictive, Predictor
from linreg.progress import tracked
from linreg.random_stream import RandomStream
from linreg.report.escaping import EscapingFrame, EscapingSeries
from linreg.selection.validation.costs import Cost, Measure, Sums
from linreg.selection.validation.dealing import Seed
from linreg.selection.validation.folds import Folds, is_leave_one_out
from linreg.selection.validation.held_out import Partition, has_known_levels, must_relearn
from linreg.selection.validation.learners import Learner, Trained, learner_of
from linreg.selection.validation.result import CrossValidation, Skipped

Key = TypeVar("Key")

_NO_ROWS: Integers = np.empty(0, int)
_NOTHING_SCORED = (
    "No held-out row can be predicted from the other folds. If each fold is a level of a factor, "
    "take that factor out of the formula: its effect at a new level cannot be estimated."
)


def cross_validate(fit: Predictive, folds: Any, seed: Seed, cost: Cost | None) -> CrossValidation:
    measure = Measure.of(cost, fit.family)
    _draw_as_cv_glm(fit, folds, seed)
    return validate(learner_of(fit), folds, seed, measure)._announced()


def on_common_rows(
    fits: Mapping[Key, Predictive], folds: Any, seed: Seed, measure: Measure
) -> tuple[dict[Key, CrossValidation], dict[Key, LinregError]]:
    """The results on the rows that all of them can predict; and why any fit has none.

    The folds must be the same on each use, as those of `drawn_once` are.
    """
    results: dict[Key, CrossValidation] = {}
    refusals: dict[Key, LinregError] = {}

    def run(key: Key, skip: Skipped) -> None:
        try:
            results[key] = validate(learner_of(fits[key]), folds, seed, measure, skip)
        except LinregError as refusal:
            results.pop(key, None)
            refusals[key] = refusal

    skip: Skipped = {}
    for key in tracked(fits, "Models", len(fits)):
        _draw_as_cv_glm(fits[key], folds, seed)
        run(key, {})
        for fold, rows in results[key]._skipped.items() if key in results else ():
            skip[fold] = np.union1d(skip.get(fold, _NO_ROWS), rows)
    for key, result in list(results.items()):
        if _count(result._skipped) < _count(skip):
            run(key, skip)
    return results, refusals


def validate(
    learner: Learner, folds: Any, seed: Seed, measure: Measure, skip: Skipped | None = None
) -> CrossValidation:
    """The rows in `skip` are trained on, but not scored."""
    data, skip = learner.data, skip or {}
    relearns = must_relearn(data, learner.depends_on_scale)
    if is_leave_one_out(folds) and not relearns and (predict := learner.left_out_predictor()):
        return _leave_one_out(learner, predict, measure, skip)
    return _fold_by_fold(
        learner, Partition(data, learner.folds(folds, seed), relearns), measure, skip
    )


def _fold_by_fold(
    learner: Learner, partition: Partition, measure: Measure, skip: Skipped
) -> CrossValidation:
    folds, n_rows = partition.folds, learner.data.tally.weighted
    count = len(folds.labels)
    skipped: Skipped = {}
    is_small = learner.has_small_folds(folds)
    by_row = is_small or np.isclose(_effective_folds(folds, {}), 1)
    scores: list[Sums] = []
    known_totals: dict[int, Any] = {}  # of a fold's fit in all the rows, where a shortcut gives it
    for fold in tracked(range(count), "Folds", count):
        with _naming_fold(folds.labels[fold]):
            trained = learner.trained(partition, fold)
            sums = None if by_row or fold in skip else trained.shortcut(measure)
            if sums is None:
                test = partition.seen_by(trained.data, fold, held_out=True)
                sums, unscored = _score(trained.predict, test, measure, skip.get(fold, _NO_ROWS))
                skipped |= {fold: unscored} if len(unscored) else {}
            elif trained.all_rows is not None:
                known_totals[fold] = trained.all_rows()
        scores.append(sums)
    if not (used := [fold for fold in range(count) if scores[fold].weight]):
        raise LinregError(_NOTHING_SCORED)
    weights = np.array([scores[fold].weight for fold in used])
    means = np.array([scores[fold].total / scores[fold].weight for fold in used])
    effective = len(used) if folds.pairs is None else _effective_folds(folds, skipped)
    error, se = _pooled(means, weights, effective)
    if by_row:
        n_scored = n_rows - _count(skipped) if is_small else len(folds.rows(0, held_out=True))
        se = _se_by_row(sum(scores, Sums()), n_scored, otherwise=se)
    result = _labelled(error, se, means, folds.index[used], learner.candidates)
    result = replace(result, unscored=_distinct(folds, skipped), _skipped=skipped)
    if folds.pairs is not None:
        return result
    # The triangles are not kept for as long as the result is.
    excess = partial(_excess, learner, replace(partition), measure, used, weights, skipped)
    refits = len(known_totals) < len(used)
    return replace(result, _excess=partial(excess, known_totals), _refits=refits)


def _leave_one_out(
    learner: Learner, predict: Predictor, measure: Measure, skip: Skipped
) -> CrossValidation:
    """Each row is a fold, and all are predicted at once."""
    matrix = learner.data.in_memory("Leave-one-out, which gives a result for each row,")
    frame, predicted = matrix.frame, predict(matrix)
    counted = np.ones(len(frame), bool) if frame.weights is None else frame.weights > 0
    scored = counted & ~np.isnan(predicted)
    scored[list(skip)] = False
    if not scored.any():
        raise LinregError(_NOTHING_SCORED)
    skipped = {row: np.zeros(1, int) for row in np.flatnonzero(counted & ~scored).tolist()}
    costs = measure.by_row(frame.y[scored], predicted[scored])
    error, se = _pooled(costs, np.ones(len(costs)), len(costs))

    def by_refitting() -> Any:
        partition = Partition(learner.data, learner.folds("loo", 0), relearns=False)
        refitted = _fold_by_fold(learner, partition, measure, skip)
        return refitted.error - refitted.adjusted

    excess = None if skip else learner.left_out_excess(measure)
    return replace(
        _labelled(error, se, costs, frame.rows.index[scored], None),
        unscored=len(skipped),
        _skipped=skipped,
        _excess=excess or by_refitting,
        _refits=excess is None,
    )


def _score(
    predict: Predictor, data: ModelData, measure: Measure, skip: Integers = _NO_ROWS
) -> tuple[Sums, Integers]:
    """The cost of the rows that have a prediction, and the positions of the others."""
    starts: dict[int, int] = {}
    if len(skip):
        starts = _starts(
            data.reduce(lambda m: {m.frame.rows.chunk_number: len(m.frame.rows.labels)})
        )
    sums, sizes, unscored = data.reduce(partial(_score_chunk, predict, measure, skip, starts))
    return sums, np.concatenate([start + unscored[at] for at, start in _starts(sizes).items()])


def _score_chunk(
    predict: Predictor,
    measure: Measure,
    skip: Integers,
    starts: dict[int, int],
    matrix: ModelMatrix,
) -> tuple[Sums, dict[int, int], dict[int, Integers]]:
    frame, rows = matrix.frame, matrix.frame.rows
    positions = np.arange(len(rows.labels))  # a transform may have made some of them missing
    complete = positions if rows.complete is None else positions[rows.complete]
    counted = np.ones(len(frame), bool) if frame.weights is None else frame.weights > 0
    is_skipped = np.isin(complete + starts.get(rows.chunk_number, 0), skip)
    if not (wanted := counted & has_known_levels(matrix) & ~is_skipped).all():
        matrix = ModelMatrix(matrix.design, frame[wanted])
    sums = Sums()
    predictable: list[Any] = [np.empty(0, bool)]
    for piece in matrix.pieces() if measure.is_additive or not wanted.any() else [matrix]:
        predicted, weights = predict(piece), piece.frame.weights
        predictable.append(~np.isnan(predicted).reshape(len(predicted), -1).all(axis=1))
        if not predictable[-1].all():
            weights = predictable[-1] * (1.0 if weights is None else weights)
        sums += measure.sums(piece.frame.y, predicted, weights)
    is_unscored = np.ones(len(positions), bool)
    is_unscored[complete[~counted]] = False
    is_unscored[complete[wanted][np.concatenate(predictable)]] = False
    return sums, {rows.chunk_number: len(positions)}, {rows.chunk_number: positions[is_unscored]}


def _starts(sizes: dict[int, int]) -> dict[int, int]:
    chunks = sorted(sizes)
    return dict(zip(chunks, accumulate(map(sizes.__getitem__, chunks), initial=0), strict=False))


@np.errstate(all="ignore")  # a cost may be infinite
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
    tests = [np.delete(test, skipped.get(j, _NO_ROWS)) for j, (_, test) in enumerate(folds.pairs)]
    times = np.bincount(np.concatenate(tests))
    return float(np.count_nonzero(list(map(len, tests))) * (times.sum() / (times @ times)))


@np.errstate(all="ignore")
def _se_by_row(sums: Sums, n_rows: int, otherwise: Any) -> Any:
    variance = np.maximum(sums.squares / sums.weight - (sums.total / sums.weight) ** 2, 0)
    return np.where(np.isnan(variance), otherwise, np.sqrt(variance / (n_rows - 1)))


def _labelled(
    error: Any, se: Any, means: Floats, folds: pd.Index, candidates: pd.Index | None
) -> CrossValidation:
    if candidates is None:
        return CrossValidation(float(error), float(se), EscapingSeries(means, folds))
    error, se = (EscapingSeries(values, candidates) for values in (error, se))
    return CrossValidation(error, se, EscapingFrame(means, folds, candidates))


def _excess(
    learner: Learner,
    partition: Partition,
    measure: Measure,
    used: list[int],
    weights: Floats,
    skipped: Skipped,
    known_totals: dict[int, Any],
) -> Any:
    """By how much the folds' fits cost more than the full fit, in all the rows they can predict."""
    full = Trained(learner.data, learner.predictor())
    full_total = _score(full.predict, full.data, measure)[0].total

    def total(trained: Trained, fold: int) -> Any:
        inside, outside = (partition.seen_by(trained.data, fold, each) for each in (True, False))
        held_out, _ = _score(trained.predict, inside, measure, skipped.get(fold, _NO_ROWS))
        return (held_out + _score(trained.predict, outside, measure)[0]).total

    def rise(fold: int) -> Any:
        if fold in known_totals:
            return known_totals[fold] - full_total
        own = total(learner.trained(partition, fold), fold)
        return own - (total(full, fold) if fold in skipped else full_total)

    with np.errstate(all="ignore"):  # a cost may be infinite
        rises = list(map(rise, tracked(used, "Folds", len(used))))
        found = np.average(rises, axis=0, weights=weights) / weights.sum()
    return found if np.ndim(found) else float(found)


def _count(skipped: Skipped) -> int:
    return sum(map(len, skipped.values()))


def _distinct(folds: Folds, skipped: Skipped) -> int:
    """A row that several splits cannot predict counts once."""
    if folds.pairs is None:
        return _count(skipped)
    return len({row for fold, at in skipped.items() for row in folds.pairs[fold][1][at].tolist()})


def _draw_as_cv_glm(fit: Predictive, folds: Any, seed: Seed) -> None:
    """cv.glm shuffles the rows even to leave them out one by one, which moves R's stream on."""
    if is_leave_one_out(folds) and isinstance(seed, RandomStream):
        seed.sample(fit.data.tally.complete)


@contextmanager
def _naming_fold(label: Any) -> Iterator[None]:
    try:
        yield
    except LinregError as error:
        raise LinregError(f"With fold {label} held out: {error}") from None
