"""Predictions, with their standard errors and intervals."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.errors import LinregError, fraction, one_of, warn
from linreg.fitting.estimates import Estimates, PointEstimates
from linreg.fitting.fitted import Fitted
from linreg.fitting.generalized.families import prior_weights
from linreg.fitting.generalized.links import LINKS
from linreg.inference.combinations import combine
from linreg.inference.distributions import critical_value

BLOCK_ROWS = 2**14  # longer temporaries would each be fresh memory, which is slow to touch


def predictions(
    fit: Fitted,
    newdata: Any,
    *,
    interval: str | None = None,
    level: float = 0.95,
    se_fit: bool = False,
    weights: Any = None,
    scale: str = "link",
    back_transform: bool | str = False,
) -> Any:
    interval = one_of("interval", interval or "none", ("none", "confidence", "prediction"))
    scale = one_of("type", scale, ("link", "response", "terms"))
    if scale == "terms":
        from linreg.inference.effects.terms import term_predictions

        if back_transform:
            raise LinregError("Terms add up only on the model's scale. Leave out back_transform.")
        return term_predictions(fit, newdata, interval, fraction("level", level), bool(se_fit))
    on_response = scale == "response" or bool(back_transform)
    if interval == "prediction":
        check_prediction_interval(fit, newdata, weights)
    common_weight = None
    if isinstance(weights, Real):
        common_weight, weights = float(weights), None
    fraction("level", level)
    predict: PredictedMeans | MeansWithErrors
    if se_fit or interval != "none":
        predict = MeansWithErrors(
            fit.column_estimates, on_response, interval, level, bool(se_fit), common_weight
        )
    else:
        predict = PredictedMeans(fit.point_estimates, on_response)
    if back_transform:
        from linreg.inference.effects.back_transform import back_transformed

        predict = back_transformed(fit, predict, back_transform)
    return fit.data.predicted(newdata, predict, predict.layout, weights)


@dataclass(frozen=True, eq=False)
class PredictedMeans:
    """A function from a chunk to its predictions, small enough to send to a worker."""

    estimates: PointEstimates
    on_response: bool = False
    layout = None

    def __call__(self, matrix: ModelMatrix) -> Floats:
        eta = self.estimates.linear_predictor(matrix)
        warn_if_not_estimable(self.estimates, eta)
        return self.estimates.means(eta) if self.on_response else eta


@dataclass(frozen=True, eq=False)
class MeansWithErrors:
    """The same, with columns for an interval or a standard error."""

    estimates: Estimates
    on_response: bool = False
    interval: str = "confidence"
    level: float = 0.95
    se_fit: bool = False
    common_weight: float | None = None  # of the new responses, in place of the chunk's own

    @property
    def layout(self) -> list[str]:
        return ["fit", *["lwr", "upr"] * (self.interval != "none"), *["se_fit"] * self.se_fit]

    def __call__(self, matrix: ModelMatrix) -> Floats:
        estimates, table = self.estimates, np.empty((len(self.layout), len(matrix.frame)))
        weights = np.broadcast_to(self.common_weight or prior_weights(matrix.frame), table.shape[1])
        with np.errstate(all="ignore"):
            eta, errors, df = combine(estimates, matrix)
            multipliers = np.broadcast_to(critical_value(self.level, df), len(eta))
            for start in range(0, len(eta), BLOCK_ROWS):
                rows = slice(start, start + BLOCK_ROWS)
                margins = multipliers[rows] * self._interval_errors(errors[rows], weights[rows])
                table[:, rows] = self._columns(eta[rows], errors[rows], margins)
        table[:, np.isnan(table[0])] = np.nan
        warn_if_not_estimable(estimates, eta)
        if estimates.identified is not None and (lost := (np.isnan(errors) & ~np.isnan(eta)).sum()):
            warn(
                f"The robust covariance cannot see the variance of {lost:,} prediction(s), "
                "so their errors and intervals are NaN. The fit's summary says why."
            )
        return table.T

    def _columns(self, eta: Floats, errors: Floats, margins: Floats) -> list[Floats]:
        link = self.estimates.family.link if self.on_response else LINKS["identity"]
        mean = link.inverse(eta)
        columns = [mean]
        if self.interval != "none":
            columns += link.band(eta, margins)
        if self.se_fit:
            columns.append(errors * np.abs(link.slope(eta, mean)))
        return columns

    def _interval_errors(self, errors: Floats, weights: Floats) -> Floats:
        """A new response varies about its mean too, with the variance sigma^2 / weight."""
        sigma = self.estimates.scale
        if self.interval != "prediction" or not sigma:
            return errors
        variances = (errors / sigma) ** 2 + 1 / weights
        return sigma * variances**0.5


def warn_if_not_estimable(estimates: PointEstimates, eta: Floats) -> None:
    if estimates.null_space is not None and (lost := np.isnan(eta).sum()):
        warn(f"{lost:,} prediction(s) are not estimable from this rank-deficient fit, and are NaN.")


def check_prediction_interval(fit: Fitted, newdata: Any, weights: Any) -> None:
    if not fit.has_prediction_intervals:
        raise LinregError(
            f"A fit from {fit.function}() has no prediction interval, because a new response is "
            "not the mean plus normal noise. Use interval='confidence' for the mean."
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
