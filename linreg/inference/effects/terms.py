"""Each term's part of the linear predictor, centred as R's `predict(type = "terms")` does."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.errors import LinregError
from linreg.fitting.estimates import Estimates
from linreg.fitting.fitted import Fitted
from linreg.inference.combinations import combine


def centred(fit: Fitted, term: int) -> Estimates:
    """One term as a model of its own, whose intercept makes its mean on the fitted rows zero."""
    if fit.class_link is not None:
        raise LinregError(
            "A model of classes has no single linear predictor to split into terms. "
            "For what each term does to the probabilities, use plot('effects') or emmeans()."
        )
    columns = fit.design.columns_of([term])
    centre = _centre(fit)[columns]
    return fit.column_estimates.mapped(
        lambda b: np.concatenate([-centre[None] @ b[columns], b[columns]])
    )


def term_predictions(fit: Fitted, newdata: Any, interval: str, level: float, se_fit: bool) -> Any:
    models = {label: (term, centred(fit, term)) for term, label in enumerate(fit.design.labels)}
    constant = _centre(fit) @ fit.column_estimates.coefficients
    return table_by_term(fit, models, constant, newdata, interval, level, se_fit)


def table_by_term(
    fit: Fitted,
    models: dict[str, tuple[int, Estimates]],
    constant: float,
    newdata: Any,
    interval: str,
    level: float,
    se_fit: bool,
) -> Any:
    """With an interval or errors, the columns have two levels, as in table["lwr"]["age"]."""
    if interval == "prediction":
        raise LinregError("A term has no prediction interval. Use interval='confidence'.")
    if not (labels := list(models)):
        raise LinregError("The model has no terms but the intercept.")
    parts = ["fit", *["lwr", "upr"] * (interval != "none"), *["se_fit"] * se_fit]

    def terms(matrix: ModelMatrix) -> Floats:
        frame = replace(matrix.frame, offset=None)
        table = np.empty((len(parts), len(models), len(frame)))
        for j, (term, estimates) in enumerate(models.values()):
            rows = ModelMatrix(replace(matrix.design.only([term]), intercept=True), frame)
            if len(parts) == 1:
                table[0, j] = estimates.linear_predictor(rows)
                continue
            found = combine(estimates, rows)
            bounds = found.intervals(level).T if "lwr" in parts else ()
            table[:, j] = [found.values, *bounds, *[found.errors] * se_fit]
        return table.reshape(len(parts) * len(models), len(frame)).T

    layout: Any = pd.MultiIndex.from_product([parts, labels]) if parts[1:] else labels
    table = fit.data.predicted(newdata, terms, layout)
    if isinstance(table, pd.DataFrame):
        table.attrs["constant"] = float(constant)
    return table


def _centre(fit: Fitted) -> Any:
    """As in R, a model with no intercept is not centred."""
    if fit.design.intercept:
        return fit.data.column_means
    return np.zeros(len(fit.design.names))
