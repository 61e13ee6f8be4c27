"""The coefficients, intervals and predictions of several responses, all at once."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from linreg.arrays import Floats, norms
from linreg.design.matrix import ModelMatrix
from linreg.errors import LinregError
from linreg.fitting.estimates import PointEstimates
from linreg.inference.combinations import Combined
from linreg.inference.distributions import interval_names
from linreg.inference.prediction import warn_if_not_estimable
from linreg.kinds.experiments.responses_fit import MultivariateFit
from linreg.report.table import Table

MAX_COVARIED = 10_000  # coefficients, whose covariance matrix then takes 800 MB


def combined(fit: MultivariateFit) -> Combined:
    """All the coefficients of the first response, then of the second. NaN where aliased."""
    solution = fit.first.solution
    errors = np.outer(fit.scales, solution.padded(norms(solution.inverse, axis=1), np.nan))
    return Combined(fit.reported.T.ravel(), errors.ravel(), fit.first.df_residual)


def keys(fit: MultivariateFit) -> dict[str, pd.Index]:
    """The response and the coefficient in each row of `combined`."""
    responses, names = pd.Index(fit.responses), fit.first.design.names
    places = np.tile(np.arange(len(names)), len(responses))
    return {"response": responses.repeat(len(names)), "term": names.take(places)}


def intervals(fit: MultivariateFit, level: float) -> Table:
    return Table.of(combined(fit).intervals(level), _labels(fit), interval_names(level))


def covariance(fit: MultivariateFit) -> Table:
    if fit.coefficients.size > MAX_COVARIED:
        raise LinregError(
            f"The responses have {fit.coefficients.size:,} coefficients together, and vcov() takes "
            f"up to {MAX_COVARIED:,}. Use tidy() for the errors, or fit[name].vcov()."
        )
    residual, labels = fit.stratum.sequential.residual, _labels(fit)
    between = residual.T @ residual / (fit.first.df_residual or np.nan)
    return Table.of(np.kron(between, fit.first.unscaled_estimates.covariance()), labels, labels)


def _labels(fit: MultivariateFit) -> pd.Index:
    response, term = keys(fit).values()
    return response + ":" + term


@dataclass(frozen=True, eq=False)
class ResponseMeans:
    """A function from a chunk to its predictions, small enough to send to a worker."""

    estimates: PointEstimates  # of the first response, whose null space they all share
    coefficients: Floats

    def __call__(self, matrix: ModelMatrix) -> Floats:
        means = matrix.times(self.coefficients)
        if matrix.frame.offset is not None:
            means += matrix.frame.offset[:, None]
        if self.estimates.null_space is not None:
            means[~self.estimates.null_space.obeyed_by(matrix)] = np.nan
            warn_if_not_estimable(self.estimates, means[:, 0])
        return means

    def residuals(self, matrix: ModelMatrix) -> Floats:
        return matrix.frame.y.reshape(-1, self.coefficients.shape[1]) - self(matrix)
