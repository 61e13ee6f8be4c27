"""How well a model of two classes tells them apart: the confusion matrix and the ROC curve."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.errors import LinregError
from linreg.fitting.fit import Fit
from linreg.fitting.generalized.families import prior_weights
from linreg.labels import level_label

Outcomes = Callable[[Floats, Floats], Any]  # of the linear predictor, and the two classes' counts


def confusion_counts(fit: Fit, newdata: Any, threshold: Any) -> tuple[pd.DataFrame, list[str]]:
    """Predicted class by true class, and notes. The event is predicted above the threshold."""
    size = abs(float(threshold)) if isinstance(threshold, Real) else np.nan
    if not (size <= 1 or size == np.inf):  # an ROC curve ends at infinite thresholds
        raise LinregError(f"threshold must be a probability, such as 0.5; got {threshold!r}.")
    estimates = fit.point_estimates

    def count(eta: Floats, counts: Floats) -> Floats:
        above = estimates.means(eta) > threshold
        return np.array([counts @ ~above, counts @ above])

    table, notes = _over_rows(fit, newdata, count)
    whole = np.allclose(table, table.round(), rtol=1e-12, atol=1e-9)
    classes = pd.Index(_classes(fit))
    table = table.round().astype(int) if whole else table
    return pd.DataFrame(table, classes.rename("Predicted"), classes.rename("Truth")), notes


def roc_curve(fit: Fit, newdata: Any) -> tuple[pd.DataFrame, float, list[str]]:
    """A row for each threshold that classifies differently, the area under the curve, and notes."""
    parts, notes = _over_rows(fit, newdata, lambda eta, counts: [np.vstack([eta, counts])])
    rows = np.hstack(parts)
    rows = rows[:, np.argsort(rows[0])]
    # Equal rows can get predictors that differ by rounding, and they must stay tied.
    gaps = np.diff(rows[0], prepend=-np.inf) > 1e-13 * np.abs(rows[0]).max()
    others, events = np.add.reduceat(rows[1:], np.flatnonzero(gaps), axis=1)
    if not (others.any() and events.any()):
        only = _classes(fit)[int(events.any())]
        raise LinregError(f"An ROC curve needs rows of both classes, and all of these are {only}.")
    means = fit.point_estimates.means(rows[0, gaps])
    below, missed = (np.r_[0, counts.cumsum()] for counts in (others, events))
    curve = {
        "threshold": np.r_[-np.inf, (means[1:] + means[:-1]) / 2, np.inf],
        "sensitivity": 1 - missed / missed[-1],
        "specificity": below / below[-1],
    }
    area = events @ (below[:-1] + others / 2) / (below[-1] * missed[-1])
    return pd.DataFrame(curve), float(area), notes


def _classes(fit: Fit) -> list[str]:
    response: Any = fit.design.response
    usual = ("failure", "success") if len(getattr(response, "suffixes", "")) > 1 else (0, 1)
    return list(map(level_label, getattr(response, "levels", usual)))


def _over_rows(fit: Fit, newdata: Any, work: Outcomes) -> tuple[Any, list[str]]:
    """A binomial row counts once for each of its trials."""
    data = fit.data if newdata is None else fit.data.on_new_rows(newdata, with_response=True)
    estimates, label = fit.point_estimates, fit.spec.formula.response
    is_binomial = fit.family.is_binomial

    def visit(matrix: ModelMatrix) -> Any:
        n_rows, matrix = len(matrix.frame.rows.labels), matrix.counted()
        frame, eta = matrix.frame, estimates.linear_predictor(matrix)
        has_trials = is_binomial and frame.weights is not None
        if not ((frame.y >= 0) & (frame.y <= 1) if has_trials else frame.y**2 == frame.y).all():
            raise LinregError(
                f"This needs a response of two classes, and {label} has values other than 0 and 1. "
                "Use family='binomial', with cbind(successes, failures) for counts."
            )
        counts = np.array([1 - frame.y, frame.y]) * (prior_weights(frame) if has_trials else 1)
        known = ~np.isnan(eta)
        return work(eta[known], counts[:, known]), known.sum(), n_rows, int(has_trials)

    result, n_used, n_rows, has_trials = data.reduce(visit)
    if not n_used:
        raise LinregError("newdata has no row with both a response and a prediction.")
    notes = [f"The event is {label} = {_classes(fit)[1]}."]
    if newdata is None:
        notes.append("These are the fitted rows, which flatter the model; pass newdata for a test.")
    elif n_used < n_rows:
        notes.append(f"{n_rows - n_used:,} row(s) with no response or prediction are left out.")
    return result, notes + ["Each row counts by its weight, or trials."] * bool(has_trials)
