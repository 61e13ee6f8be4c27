"""How well a model tells classes apart: the confusion matrix and, for two, the ROC curve.

It serves a regression on a response of 0 and 1, and any fit that `predicts_classes`. The classes
are named by the levels of `design.response`.
"""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.errors import LinregError
from linreg.fitting.generalized.families import prior_weights
from linreg.fitting.predictive import Predictive
from linreg.labels import level_label

# Of a chunk's predictions, and its counts with a row for each true class. A classifier predicts a
# column of probabilities for each class. A regression gives its linear predictor, which still
# tells rows apart where the probability rounds to 1.
Outcomes = Callable[[Floats, Floats], Any]


def confusion_counts(
    fit: Predictive, newdata: Any, threshold: Any
) -> tuple[pd.DataFrame, list[str]]:
    """Predicted class by true class, and notes.

    The second of two classes is predicted above the threshold. With none, the likeliest class is.
    """
    if threshold is not None or not fit.predicts_classes:
        _require_two_classes(fit, "A threshold")
        size = abs(float(threshold)) if isinstance(threshold, Real) else np.nan
        if not (size <= 1 or size == np.inf):  # an ROC curve ends at infinite thresholds
            raise LinregError(f"threshold must be a probability, such as 0.5; got {threshold!r}.")
    to_probability = _inverse_link(fit)

    def count(predicted: Floats, counts: Floats) -> Floats:
        if threshold is None:
            chosen = predicted.argmax(axis=1)
        else:
            chosen = to_probability(_of_event(predicted)) > threshold
        return np.array([counts @ (chosen == code) for code in range(len(counts))])

    table, notes = _over_rows(fit, newdata, count)
    whole = np.allclose(table, table.round(), rtol=1e-12, atol=1e-9)
    classes = pd.Index(_classes(fit))
    table = table.round().astype(int) if whole else table
    return pd.DataFrame(table, classes.rename("Predicted"), classes.rename("Truth")), notes


def roc_curve(fit: Predictive, newdata: Any) -> tuple[pd.DataFrame, float, list[str]]:
    """A row for each threshold that classifies differently, the area under the curve, and notes."""
    _require_two_classes(fit, "An ROC curve")
    parts, notes = _over_rows(fit, newdata, lambda p, counts: [np.vstack([_of_event(p), counts])])
    rows = np.hstack(parts)
    rows = rows[:, np.argsort(rows[0])]
    # Equal rows can get predictors that differ by rounding, and they must stay tied.
    gaps = np.diff(rows[0], prepend=-np.inf) > 1e-13 * np.abs(rows[0]).max()
    others, events = np.add.reduceat(rows[1:], np.flatnonzero(gaps), axis=1)
    if not (others.any() and events.any()):
        only = _classes(fit)[int(events.any())]
        raise LinregError(f"An ROC curve needs rows of both classes, and all of these are {only}.")
    means = _inverse_link(fit)(rows[0, gaps])
    below, missed = (np.r_[0, counts.cumsum()] for counts in (others, events))
    curve = {
        "threshold": np.r_[-np.inf, (means[1:] + means[:-1]) / 2, np.inf],
        "sensitivity": 1 - missed / missed[-1],
        "specificity": below / below[-1],
    }
    area = events @ (below[:-1] + others / 2) / (below[-1] * missed[-1])
    return pd.DataFrame(curve), float(area), notes


def _require_two_classes(fit: Predictive, purpose: str) -> None:
    if fit.predicts_classes and (count := len(_classes(fit))) != 2:
        raise LinregError(
            f"{purpose} needs two classes, and {fit.spec.formula.response} has {count}. "
            "confusion() with no threshold takes any number."
        )


def _of_event(predicted: Floats) -> Floats:
    return predicted if predicted.ndim == 1 else predicted[:, 1]


def _inverse_link(fit: Any) -> Callable[[Floats], Floats]:
    return np.asarray if fit.predicts_classes else fit.point_estimates.means


def _classes(fit: Predictive) -> list[str]:
    response: Any = fit.design.response
    if link := getattr(fit, "class_link", None):
        return list(map(level_label, link.classes))
    usual = ("failure", "success") if len(getattr(response, "suffixes", "")) > 1 else (0, 1)
    return list(map(level_label, getattr(response, "levels", usual)))


def _over_rows(fit: Any, newdata: Any, work: Outcomes) -> tuple[Any, list[str]]:
    """A row of a binomial fit or a classifier counts once for each of its trials."""
    data = fit.data if newdata is None else fit.for_new_rows()[0].on_new_rows(newdata, True)
    classes, label, is_classifier = _classes(fit), fit.spec.formula.response, fit.predicts_classes
    predict = fit.predictor() if is_classifier else fit.link_predictor()
    weights_are_trials = is_classifier or fit.family.is_binomial

    def visit(matrix: ModelMatrix) -> Any:
        n_rows, matrix = len(matrix.frame.rows.labels), matrix.counted()
        y, predicted = matrix.frame.y, predict(matrix)
        has_trials = weights_are_trials and matrix.frame.weights is not None
        if is_classifier:
            shares = y.T if y.ndim > 1 else np.equal.outer(np.arange(len(classes)), y)
        elif ((y >= 0) & (y <= 1) if has_trials else y**2 == y).all():
            shares = np.array([1 - y, y])
        else:
            raise LinregError(
                f"This needs a response of two classes, and {label} has values other than 0 and 1. "
                "Use family='binomial', with cbind(successes, failures) for counts."
            )
        counts = shares * (prior_weights(matrix.frame) if has_trials else 1.0)
        known = ~np.isnan(_of_event(predicted))
        return work(predicted[known], counts[:, known]), known.sum(), n_rows, int(has_trials)

    result, n_used, n_rows, has_trials = data.reduce(visit)
    if not n_used:
        raise LinregError("newdata has no row with both a response and a prediction.")
    notes = [f"The event is {label} = {classes[1]}."] if len(classes) == 2 else []
    if newdata is None:
        notes.append("These are the fitted rows, which flatter the model; pass newdata for a test.")
    elif n_used < n_rows:
        notes.append(f"{n_rows - n_used:,} row(s) with no response or prediction are left out.")
    return result, notes + ["Each row counts by its weight, or trials."] * bool(has_trials)
