"""Predictions, with their standard errors and intervals."""

from typing import Any

import numpy as np

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.errors import LinregError, one_of, warn
from linreg.fitting.fit import Fit
from linreg.fitting.generalized import GeneralizedFit
from linreg.fitting.linear import linear_predictor
from linreg.fitting.links import LINKS
from linreg.inference.distributions import critical_value, ratio
from linreg.inference.estimable import Estimable


def predictions(
    fit: Fit,
    newdata: Any,
    *,
    interval: str | None = None,
    level: float = 0.95,
    se_fit: bool = False,
    weights: Any = None,
    scale: str = "link",
) -> Any:
    interval = one_of("interval", interval or "none", ("none", "confidence", "prediction"))
    on_response = one_of("type", scale, ("link", "response")) == "response"
    link = fit.family.link if isinstance(fit, GeneralizedFit) and on_response else LINKS["identity"]
    if interval == "prediction":
        _check_prediction_interval(fit, newdata, weights)
    columns = ["fit", *["lwr", "upr"] * (interval != "none"), *["se_fit"] * bool(se_fit)]
    coefficients, multiplier = fit.solution.coefficients, critical_value(level, fit.test_df)
    root, sigma = (fit.solution.padded(fit.root), fit.scale) if len(columns) > 1 else (None, 0.0)
    estimable = Estimable.of(fit) if len(fit.aliased) else None
    equal_weights = 1.0 / weights if isinstance(weights, int | float) else None

    def predict(matrix: ModelMatrix) -> Floats:
        eta = linear_predictor(matrix, coefficients)
        if estimable is not None and not (determined := estimable.rows_of(matrix)).all():
            eta[~determined] = np.nan
            warn(
                f"{(~determined).sum():,} prediction(s) are not estimable from this rank-deficient "
                "fit, and are NaN."
            )
        with np.errstate(all="ignore"):
            results = [link.inverse(eta)]
            if root is None:
                return results[0]
            variance = matrix.squared_lengths(root) + 0 * eta
            if interval != "none":
                row_weights = 1.0 if matrix.frame.weights is None else matrix.frame.weights
                noise = (
                    sigma * sigma * (equal_weights or ratio(1, row_weights))
                    if interval == "prediction"
                    else 0
                )
                margin = multiplier * np.sqrt(variance + noise)
                ends = link.inverse(eta - margin), link.inverse(eta + margin)
                results += (
                    ends if link.name not in ("inverse", "1/mu^2") else _falling(ends, eta, margin)
                )
            if se_fit:
                results.append(np.sqrt(variance) * np.abs(link.slope(eta, results[0])))
        return np.array(results).T

    layout = columns if len(columns) > 1 else None
    if newdata is None:
        return fit.data.per_row(predict, layout)
    return fit.data.per_new_row(newdata, predict, layout, None if equal_weights else weights)


def _falling(ends: tuple[Floats, Floats], eta: Floats, margin: Floats) -> tuple[Floats, Floats]:
    """Under a falling link the ends change places, and one is infinite past the pole at zero."""
    crosses = np.abs(eta) <= margin
    return np.where(crosses & (eta < 0), -np.inf, ends[1]), np.where(
        crosses & (eta > 0), np.inf, ends[0]
    )


def _check_prediction_interval(fit: Fit, newdata: Any, weights: Any) -> None:
    if isinstance(fit, GeneralizedFit):
        raise LinregError(
            "A glm has no prediction interval, because a new response is not the mean plus normal "
            "noise. Use interval='confidence' for the mean."
        )
    if isinstance(weights, int | float):
        if not weights > 0:
            raise LinregError(f"weights must be positive; got {weights!r}.")
    elif newdata is None and weights is not None:
        raise LinregError(
            "The fitted rows have their own weights. To give others, pass newdata too."
        )
    elif newdata is not None and weights is None and "weights" in fit.spec.options:
        warn("The fit is weighted, and the new rows were given weight 1. Pass weights= for theirs.")
