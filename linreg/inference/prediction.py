"""Predictions, with their standard errors and intervals."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.errors import LinregError, one_of, warn
from linreg.fitting.fit import Fit
from linreg.fitting.generalized.families import GAUSSIAN, Family, prior_weights
from linreg.fitting.generalized.fit import GeneralizedFit
from linreg.fitting.linear import linear_predictor
from linreg.inference.covariance.unseen import Sight
from linreg.inference.distributions import critical_value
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
    if interval == "prediction":
        _check_prediction_interval(fit, newdata, weights)
    common_weight = None
    if isinstance(weights, Real):
        common_weight, weights = float(weights), None
    multiplier = critical_value(level, fit.test_df)
    uncertainty = None
    if se_fit or interval != "none":
        unit = fit.scale if fit.scale > 0 else 1.0
        root = fit.solution.padded(fit.root) / unit
        noise = (fit.scale / unit) ** 2 if interval == "prediction" else 0.0
        uncertainty = _Uncertainty(unit, root, noise, common_weight, multiplier, Sight.of(fit))
    predict = _Predictor(
        fit.solution.coefficients,
        fit.family if isinstance(fit, GeneralizedFit) and on_response else GAUSSIAN,
        Estimable.of(fit) if len(fit.aliased) else None,
        uncertainty,
        with_interval=interval != "none",
        with_errors=bool(se_fit),
    )
    if newdata is None:
        return fit.data.per_row(predict, predict.layout)
    return fit.data.per_new_row(newdata, predict, predict.layout, weights)


@dataclass(frozen=True, eq=False)
class _Uncertainty:
    """Spreads are squared in units of sigma, so that no scale makes them overflow or vanish."""

    unit: float
    root: Floats  # of the coefficients' covariance
    noise: float  # the variance of a new response of weight 1; zero when the mean is predicted
    common_weight: float | None
    multiplier: float
    sight: Sight | None

    def errors_and_margins(self, matrix: ModelMatrix) -> tuple[Floats, Floats]:
        variance = total = matrix.squared_lengths(self.root)
        if self.sight is not None and (unseen := ~self.sight.rows_of(matrix)).any():
            variance[unseen] = np.nan
            warn(
                f"The robust covariance cannot see the variance of {unseen.sum():,} prediction(s), "
                "so their errors and intervals are NaN. The fit's summary says why."
            )
        if self.noise:
            total = variance + self.noise / (self.common_weight or prior_weights(matrix.frame))
        return self.unit * np.sqrt(variance), self.multiplier * self.unit * np.sqrt(total)


@dataclass(frozen=True, eq=False)
class _Predictor:
    """A function of a chunk, small enough to send to a worker."""

    coefficients: Floats
    family: Family  # its link takes the predictor to the scale that was asked for
    estimable: Estimable | None
    uncertainty: _Uncertainty | None
    with_interval: bool
    with_errors: bool

    @property
    def layout(self) -> list[str] | None:
        extras = ["lwr", "upr"] * self.with_interval + ["se_fit"] * self.with_errors
        return ["fit", *extras] if extras else None

    def __call__(self, matrix: ModelMatrix) -> Floats:
        eta, link = self._linear_predictor(matrix), self.family.link
        with np.errstate(all="ignore"):
            mean = link.inverse(eta)
            if self.uncertainty is None:
                return mean
            errors, margins = self.uncertainty.errors_and_margins(matrix)
            columns = [mean]
            if self.with_interval:
                columns += link.band(eta, margins)
            if self.with_errors:
                columns.append(errors * np.abs(link.slope(eta, mean)))
        table = np.array(columns).T
        table[np.isnan(mean)] = np.nan
        return table

    def _linear_predictor(self, matrix: ModelMatrix) -> Floats:
        eta = linear_predictor(matrix, self.coefficients)
        if self.estimable is not None and (lost := ~self.estimable.rows_of(matrix)).any():
            eta[lost] = np.nan
            warn(
                f"{lost.sum():,} prediction(s) are not estimable from this rank-deficient fit, "
                "and are NaN."
            )
        return eta


def _check_prediction_interval(fit: Fit, newdata: Any, weights: Any) -> None:
    if isinstance(fit, GeneralizedFit):
        raise LinregError(
            "A glm has no prediction interval, because a new response is not the mean plus normal "
            "noise. Use interval='confidence' for the mean."
        )
    if isinstance(weights, Real):
        if not float(weights) > 0:
            raise LinregError(f"weights must be positive; got {weights!r}.")
    elif newdata is None and weights is not None:
        raise LinregError(
            "The fitted rows have their own weights. To give others, pass newdata too."
        )
    elif newdata is not None and weights is None and "weights" in fit.spec.options:
        warn("The fit is weighted, and the new rows were given weight 1. Pass weights= for theirs.")
