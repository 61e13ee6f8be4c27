"""Cp, AIC, BIC and adjusted R-squared of subsets, in leaps' forms and in the textbook's."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas

from linreg.arrays import Floats
from linreg.inference.distributions import ratio
from linreg.selection.subsets import Search


@dataclass(frozen=True, eq=False)
class Criteria:
    search: Search

    @property
    def n(self) -> int:
        return self.search.data.tally.weighted

    @cached_property
    def variance(self) -> float:
        """From the model with every predictor; NaN if it has no residual degrees of freedom."""
        df = self.n - self.search.full.rank
        return self.search.full.rss / df if df else np.nan

    @property
    def caveat(self) -> str:
        return (
            "The full model has no residual degrees of freedom, so the criteria that need its "
            "variance are NaN. Use cv() to choose a size."
        ) * bool(np.isnan(self.variance))

    @cached_property
    def unexplained(self) -> Floats:
        centred = int(self.search.data.design.intercept)
        return ratio(self.search.rss, blas.dnrm2(self.search.triangle[centred:, -1]) ** 2)

    @property
    def rsq(self) -> Floats:
        return 1 - self.unexplained

    @property
    def adjr2(self) -> Floats:
        df = np.where(self.n > self.search.ranks, self.n - self.search.ranks, np.nan)
        return 1 - self.unexplained * (self.n - self.search.data.design.intercept) / df

    @property
    def cp(self) -> Floats:
        return ratio(self.search.rss, self.variance) - self.n + 2 * self.search.ranks

    @property
    def bic(self) -> Floats:
        return self.n * self._log(self.unexplained) + np.log(self.n) * self.search.ranks

    @property
    def aic(self) -> Floats:
        return self.likelihood(2)

    def textbook(self, charge: float) -> Floats:
        n_predictors = self.search.ranks - self.search.data.design.intercept
        return (self.search.rss + charge * n_predictors * self.variance) / self.n

    def likelihood(self, charge: float) -> Floats:
        """What R's AIC or BIC gives for the fitted subset."""
        misfit = self.n * (self._log(2 * np.pi * self.search.rss / self.n) + 1)
        return misfit - self.search.data.tally.log_weights + charge * (self.search.ranks + 1)

    def _log(self, rss: Floats) -> Floats:
        """NaN for a subset that uses up the rows, and so fits them whatever they are."""
        with np.errstate(divide="ignore"):
            return np.log(np.where(self.n > self.search.ranks, rss, np.nan))
