"""The summary of a subset search: Cp, AIC, BIC and adjusted R², in leaps' forms and the book's.

The criteria are those of Mallows (1973), Akaike (1974) and Schwarz (1978).
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.linalg import blas

from linreg.arrays import Floats, Integers
from linreg.errors import LinregError, warn
from linreg.fitting.fit import solved
from linreg.fitting.linear import rounding_rss
from linreg.formula.syntax import wrapped
from linreg.inference.distributions import ratio
from linreg.kinds.subsets.search import Search
from linreg.report.escaping import EscapingSeries
from linreg.report.grid import Grid, aligned, label, labels_of
from linreg.report.printout import Detached, Part
from linreg.report.table import Table

TITLES = {"rss": "RSS", "rsq": "R²", "adjr2": "Adjusted R²", "cp": "Cp", "aic": "AIC", "bic": "BIC"}
LARGER_IS_BETTER = ("rsq", "adjr2")


@dataclass(frozen=True, eq=False)
class Criteria:
    search: Search

    @property
    def n(self) -> int:
        return self.search.data.tally.weighted

    @cached_property
    def rss(self) -> Floats:
        return np.maximum(self.search.rss, self._least_rss)

    @cached_property
    def variance(self) -> float:
        """From the model with every predictor; NaN if it has no residual degrees of freedom."""
        df = self.n - self.search.full.rank
        return max(self.search.full.rss, self._least_rss) / df if df else np.nan

    @property
    def caveat(self) -> str:
        if not np.isnan(self.variance):
            return ""
        return (
            "The full model has no residual degrees of freedom, so the criteria that need its "
            "variance are NaN. Use cv() to choose a size."
        )

    @cached_property
    def unexplained(self) -> Floats:
        """The share of the total sum of squares; NaN if the response is constant."""
        total = blas.dnrm2(self.search.triangle[int(self.search.data.design.intercept) :, -1])
        total *= total
        return self.rss / (total if total > self._least_rss else np.nan)

    @property
    def rsq(self) -> Floats:
        return 1 - self.unexplained

    @property
    def adjr2(self) -> Floats:
        return 1 - self.unexplained * (self.n - self.search.data.design.intercept) / self._df

    @property
    def cp(self) -> Floats:
        """In its variance, leaps charges no degrees of freedom for what is forced out."""
        search, variance = self.search, self.variance
        if search.forced_out.any() and not np.isnan(variance):
            allowed = solved(
                search.data, search.triangle, 0.0, search.columns_of(~search.forced_out)
            )
            variance *= (self.n - search.full.rank) / (self.n - allowed.rank)
        return ratio(self.rss, variance) - self.n + 2 * search.ranks

    @property
    def bic(self) -> Floats:
        return self.n * self._log(self.unexplained) + np.log(self.n) * self.search.ranks

    @property
    def aic(self) -> Floats:
        return self.likelihood(2)

    def textbook(self, k: float) -> Floats:
        n_predictors = self.search.ranks - self.search.data.design.intercept
        return (self.rss + k * n_predictors * self.variance) / self.n

    def likelihood(self, k: float) -> Floats:
        """What R's AIC or BIC gives for the fitted subset."""
        minus_2_loglik = self.n * (self._log(2 * np.pi * self.rss / self.n) + 1)
        return minus_2_loglik - self.search.data.tally.log_weights + k * (self.search.ranks + 1)

    def named(self, name: str) -> pd.Series:
        """One of the `TITLES`, by size."""
        values = self.search.rss if name == "rss" else getattr(self, name)
        return EscapingSeries(values.copy(), self.search.sizes, name=name)

    def best_size(self, name: str) -> int:
        values = self.named(name)
        if values.isna().all():
            reason = self.caveat or "The response is constant."
            raise LinregError(f"There is no {TITLES[name]}. {reason}")
        if self.caveat and self.search.size[-1] > self.n / 2:
            warn(f"With so few rows, {TITLES[name]} favours sizes that fit the noise. Use cv().")
        return int(values.idxmax() if name in LARGER_IS_BETTER else values.idxmin())

    def table(self) -> Table:
        columns = {
            "RSS": self.search.rss,
            "Adj. R2": self.adjr2,
            "Cp (textbook)": self.textbook(2),
            "BIC (textbook)": self.textbook(np.log(self.n)),
            "AIC (likelihood)": self.likelihood(2),
            "BIC (likelihood)": self.likelihood(np.log(self.n)),
        }
        key = "Textbook: Cp = (RSS + 2 d s^2)/n and BIC = (RSS + log(n) d s^2)/n, for d predictors."
        footer = f"{key}\n{self.caveat}".strip()
        return Table.of(pd.DataFrame(columns, self.search.sizes), footer=footer)

    @cached_property
    def _least_rss(self) -> float:
        return rounding_rss(self.search.triangle)

    @cached_property
    def _df(self) -> Floats:
        """NaN for a subset that uses up the rows, and so fits them whatever they are."""
        return np.where(self.n > self.search.ranks, self.n - self.search.ranks, np.nan)

    def _log(self, rss: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(np.where(np.isnan(self._df), np.nan, rss))


class SubsetsSummary(Detached):
    """The table of stars. Each figure is in leaps' definition, and indexed by size.

    >>> regsubsets("Salary ~ .", Hitters, nvmax=3).summary().rsq.round(3).tolist()
    [0.321, 0.425, 0.451]
    """

    def __init__(self, search: Search) -> None:
        self._search, self._criteria = search, Criteria(search)

    @cached_property
    def which(self) -> Table:
        """Whether each subset has each predictor."""
        search, order = self._search, self._order
        which, names = search.which[:, order], [search.candidates.names[j] for j in order]
        if search.data.design.intercept:
            which, names = np.insert(which, 0, True, axis=1), ["(Intercept)", *names]
        return Table.of(which, search.sizes, names)

    @cached_property
    def rss(self) -> pd.Series:
        """The residual sum of squares."""
        return self._criteria.named("rss")

    @cached_property
    def rsq(self) -> pd.Series:
        """R-squared."""
        return self._criteria.named("rsq")

    @cached_property
    def adjr2(self) -> pd.Series:
        """Adjusted R-squared."""
        return self._criteria.named("adjr2")

    @cached_property
    def cp(self) -> pd.Series:
        """Mallows' RSS / s² - n + 2p, with s² from the full model and p coefficients."""
        return self._criteria.named("cp")

    @cached_property
    def bic(self) -> pd.Series:
        """n log(RSS / TSS) + p log(n)."""
        return self._criteria.named("bic")

    @property
    def _order(self) -> Integers:
        """leaps lists what is forced in first, and what is forced out last."""
        return np.argsort(1 * self._search.forced_out - self._search.forced_in, kind="stable")

    def _layout(self, detached: bool) -> Iterable[Part]:
        search, order = self._search, self._order
        places = np.arange(len(search.size)) - np.searchsorted(search.size, search.size) + 1
        rows = [f"{size}  ( {place} )" for size, place in zip(search.size, places, strict=True)]
        yield from search_parts(search, order)
        stars = np.where(search.which[:, order], '"*"', '" "')
        yield Table.of(stars, rows, [search.candidates.names[j] for j in order], style=_flush_left)
        yield from filter(None, [self._criteria.caveat])


def search_parts(search: Search, order: Integers | slice = slice(None)) -> list[Part]:
    spec, rules = search.data.spec, search.rules
    forced = np.column_stack([search.forced_in, search.forced_out])
    return [
        "Subset selection object",
        wrapped(f"Call: {spec.call('regsubsets')}"),
        f"{len(search.candidates.names)} Variables "
        + " (and intercept)" * search.data.design.intercept,
        Table.of(
            forced[order], np.array(search.candidates.names)[order], ["Forced in", "Forced out"]
        ),
        f"{rules.nbest} subsets of each size up to {search.size[-1]}",
        f"Selection Algorithm: {rules.method}",
    ]


def _flush_left(table: pd.DataFrame) -> Grid:
    """A matrix of quoted text, which R sets flush left under its headers."""
    columns = [aligned([label(name), *column], "left") for name, column in table.items()]
    return Grid(labels_of(table.index), [c[0] for c in columns], [c[1:] for c in columns])
