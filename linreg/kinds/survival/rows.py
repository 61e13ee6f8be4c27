"""What a Cox model says of each row: its relative risk, and its residuals."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.errors import LinregError, fraction, one_of
from linreg.inference.distributions import critical_value
from linreg.inference.prediction import predictions
from linreg.kinds.survival.fit import CoxFit
from linreg.kinds.survival.partial import Hazards
from linreg.kinds.survival.terms import STATUS
from linreg.report.escaping import EscapingFrame

RESIDUALS = ("martingale", "deviance", "schoenfeld", "scaledsch", "score", "dfbeta", "dfbetas")
SCALES = {"lp": "link", "risk": "response", "terms": "terms", "link": "link"}


def predicted(
    fit: CoxFit,
    newdata: Any,
    type: str,
    reference: str,
    interval: str | None,
    level: float,
    se_fit: bool,
) -> Any:
    if type == "expected" and newdata is None and not (interval or se_fit):
        return fit.data.per_row(lambda matrix: fit.hazards("predict").expected)
    if type in ("survival", "expected"):
        raise LinregError("For the survival of new rows, use fit.survfit(new).summary(times=).")
    scale = SCALES[one_of("type", type, SCALES)]
    reference = one_of("reference", reference, ("strata", "sample", "zero"))
    interval = one_of("interval", interval or "none", ("none", "confidence"))
    if reference == "strata" and fit.strata is not None and scale != "terms":
        return _within_strata(fit, newdata, scale, interval, fraction("level", level), se_fit)
    if reference == "zero":
        fit = replace(fit, centre=0 * fit.centre)
    return predictions(fit, newdata, interval=interval, level=level, se_fit=se_fit, scale=scale)


def _within_strata(
    fit: CoxFit, newdata: Any, scale: str, interval: str, level: float, se_fit: bool
) -> Any:
    """Against the mean of the row's own stratum, as in R."""
    b, has_errors = np.r_[0, fit.estimates.coefficients], se_fit or interval != "none"
    means = fit.hazards("A standard error within strata").likelihood.means if has_errors else None
    layout = ["fit", *["lwr", "upr"] * (interval != "none"), *["se_fit"] * bool(se_fit)]

    def of_rows(matrix: ModelMatrix) -> Floats:
        strata, offset = fit.strata_of(matrix), matrix.frame.offset
        eta = matrix.times(b) - fit.stratum_levels[strata] + (0 if offset is None else offset)
        back = np.exp if scale == "response" else np.positive
        if means is None:
            return back(eta)
        errors = fit.estimates.errors((matrix.whole() - means[strata])[:, 1:])
        margin = critical_value(level, np.inf) * errors
        columns = {"fit": back(eta), "lwr": back(eta - margin), "upr": back(eta + margin)}
        columns["se_fit"] = errors * (back(eta) if scale == "response" else 1)
        return np.column_stack([columns[name] for name in layout])

    return fit.for_new_rows()[0].predicted(newdata, of_rows, layout if has_errors else None)


def residuals_of(fit: CoxFit, type: str) -> Any:
    type, hazards = one_of("type", type, RESIDUALS), fit.hazards("residuals")
    if type in ("schoenfeld", "scaledsch"):
        sets = hazards.likelihood.sets
        values = hazards.schoenfeld() if type == "schoenfeld" else scaled_schoenfeld(fit, hazards)
        order = np.argsort(sets.event_times, kind="stable")
        times = pd.Index(sets.times[sets.event_times[order]], name="time")
        return EscapingFrame(values[order], times, fit.names)
    if type in ("martingale", "deviance"):
        status = fit.data.in_memory("residuals").frame.y[:, STATUS]
        values = status - hazards.expected
        if type == "deviance":
            squares = -2 * (values + xlogy(status, hazards.expected))
            values = np.sign(values) * np.sqrt(squares.clip(0))
        return fit.data.per_row(lambda matrix: values)
    values, root = hazards.scores(), fit.bread_root
    if type != "score":
        values = hazards.likelihood.weights[:, None] * values @ root @ root.T
    if type == "dfbetas":
        values /= replace(fit.estimates, root=root, identified=None).errors()
    return fit.data.per_row(lambda matrix: values, list(fit.names))


def scaled_schoenfeld(fit: CoxFit, hazards: Hazards) -> Floats:
    """Each is a rough estimate of the coefficients at its time (Grambsch and Therneau 1994)."""
    covariance = hazards.likelihood.event_weights.sum() * fit.bread_root @ fit.bread_root.T
    return hazards.schoenfeld() @ covariance + fit.coefficients
