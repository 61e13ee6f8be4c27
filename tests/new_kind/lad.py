"""A kind of model, defined outside the package: least absolute deviations (median regression)."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linprog

from linreg.design.model_data import ModelData
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import specify
from linreg.fitting.estimates import Estimates
from linreg.fitting.likelihood import LikelihoodFit
from linreg.kind_table import KINDS
from linreg.models.likelihood import LikelihoodModel

RESAMPLES = 40


@dataclass(frozen=True, eq=False, kw_only=True)
class LadFit(LikelihoodFit):
    function = "lad"

    data: ModelData
    estimates: Estimates
    mean_deviation: float
    notes: tuple[str, ...] = ()

    def refit(self, data, start=None):
        return fit_lad(data)

    @property
    def figures(self):
        return {"MAE": self.mean_deviation}

    @property
    def loglik(self):
        """Under Laplace errors, whose scale is the mean absolute deviation."""
        return -self.nobs * (np.log(2 * self.mean_deviation) + 1)

    @property
    def n_parameters(self):
        return self.rank + 1

    def written(self):
        return {"mean_deviation": self.mean_deviation}

    @classmethod
    def read(cls, fields, **common):
        return cls(mean_deviation=fields["mean_deviation"], **common)


class LadModel(LikelihoodModel[LadFit]):
    _RECORD = LadFit


KINDS["lad"] = f"{__name__}:LadModel"


def lad(formula, data, **options):
    return LadModel(fit_lad(specify(formula, data, **options)))


def fit_lad(data):
    data, _ = read(data, lambda matrix: None)
    matrix = data.in_memory("lad")
    X, y = matrix.whole(), matrix.frame.target
    weights = np.ones(len(y)) if matrix.frame.weights is None else matrix.frame.weights
    coefficients = median_regression(X, y, weights)
    # Rubin's (1981) Bayesian bootstrap, in which no level can vanish from a resample.
    draws = np.random.default_rng(0).exponential(size=(RESAMPLES, len(y)))
    replicates = np.array([median_regression(X, y, weights * draw) for draw in draws])
    root = (replicates - replicates.mean(axis=0)).T / np.sqrt(RESAMPLES - 1)
    estimates = Estimates(coefficients=coefficients, root=root, df=len(y) - len(coefficients))
    deviation = np.average(np.abs(y - X @ coefficients), weights=weights)
    return LadFit(data=data, estimates=estimates, mean_deviation=float(deviation))


def median_regression(X, y, weights):
    """The multipliers of the dual linear program (Koenker 2005, section 6.2)."""
    bounds = np.column_stack([-weights, weights])
    return -linprog(-y, A_eq=X.T, b_eq=np.zeros(X.shape[1]), bounds=bounds).eqlin.marginals
