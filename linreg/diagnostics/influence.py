"""What each row does to a fit, from its residual e and its leverage h alone.

Had the row been left out, its residual would have been e / (1 - h), so nothing is refitted.
For a glm the same algebra gives one step of the refit, which is what R reports.
The measures are those of Belsley, Kuh and Welsch (1980), Cook (1977) and Pregibon (1981).

A row with e = 2 and h = 0.2 would have missed by 2.5. If sigma is 1, its `rstandard` is
2 / sqrt(0.8) = 2.24, and with two coefficients its Cook's distance is 2.5² * 0.2 / 2 = 0.625.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import EPSILON, Floats, Integers, norms
from linreg.design.matrix import ModelMatrix
from linreg.errors import LinregError, fraction, whole_number
from linreg.fitting.fit import Fit, RowValues
from linreg.fitting.leverage import Leverage
from linreg.fitting.residuals import residuals_of
from linreg.inference.distributions import ratio, two_sided
from linreg.report.grid import Grid
from linreg.report.numbers import significant
from linreg.report.table import Table


@dataclass(frozen=True, eq=False)
class Influence:
    """The measures of one chunk's rows. A row of leverage 1 has NaN where they divide by zero."""

    matrix: ModelMatrix
    row_values: Callable[[ModelMatrix], RowValues]
    deviance_residuals: Callable[[ModelMatrix], Floats]
    pearson_residuals: Callable[[ModelMatrix], Floats]
    leverage_of: Callable[[ModelMatrix, Floats | None], Leverage]
    inverse: Floats  # of the triangle, with a row of zeros for each aliased column
    kept: Integers
    residual_norm: float
    df_residual: int
    scale: float
    estimates_dispersion: bool
    is_exact: bool  # the algebra gives the whole refit, and the kinds of residual are all one

    @cached_property
    def values(self) -> RowValues:
        return self.row_values(self.matrix)

    @cached_property
    def residuals(self) -> Floats:
        """Of the deviance."""
        return self.pearson if self.is_exact else self.deviance_residuals(self.matrix)

    @cached_property
    def pearson(self) -> Floats:
        if self.is_exact:
            return self.values.weighted_residuals
        return self.pearson_residuals(self.matrix)

    @cached_property
    def leverage(self) -> Leverage:
        return self.leverage_of(self.matrix, self.values.weights)

    @property
    def hatvalues(self) -> Floats:
        return self.leverage.hat

    @cached_property
    def one_minus_hat(self) -> Floats:
        """The share of an error's variance that its residual keeps."""
        return np.where(self.leverage.one_minus_hat > 0, self.leverage.one_minus_hat, np.nan)

    @cached_property
    def sigma(self) -> Floats:
        """The residual standard error without the row."""
        own_share = np.square(ratio(self.residuals, self.residual_norm)) / self.one_minus_hat
        left = 1 - np.fmax(own_share, 0)  # a row of leverage 1 takes nothing with it
        if self.is_exact:  # the other rows may fit exactly
            left = np.maximum(left, EPSILON)
        with np.errstate(invalid="ignore"):
            df = self.df_residual - 1 if self.df_residual > 1 else np.nan
            return self.residual_norm * np.sqrt(left / df)

    def standardized(self, residuals: Floats) -> Floats:
        return ratio(residuals, self.scale * np.sqrt(self.one_minus_hat))

    @cached_property
    def rstandard(self) -> Floats:
        return self.standardized(self.residuals)

    @cached_property
    def rstudent(self) -> Floats:
        if self.is_exact:
            return ratio(self.residuals, self.sigma * np.sqrt(self.one_minus_hat))
        # Williams's (1987) approximation to the fall in deviance when the row is left out.
        odds = self.hatvalues / self.one_minus_hat
        fall = np.square(self.residuals) + np.square(self.pearson) * odds
        signed = np.sign(self.residuals) * np.sqrt(fall)
        return ratio(signed, self.sigma) if self.estimates_dispersion else signed

    @cached_property
    def cooks_distance(self) -> Floats:
        squares = np.square(ratio(self.pearson, self.scale * self.one_minus_hat))
        return ratio(squares * self.hatvalues, len(self.kept))

    @property
    def dffits(self) -> Floats:
        return ratio(self.residuals * np.sqrt(self.hatvalues), self.sigma * self.one_minus_hat)

    @property
    def covratio(self) -> Floats:
        """The determinant of the covariance without the row, over that with it."""
        variances = np.square(ratio(self.sigma, self.residual_norm)) * self.df_residual
        return variances ** len(self.kept) / self.one_minus_hat

    @property
    def dfbeta(self) -> Floats:
        return self._moves(self.inverse[self.kept].T, self.one_minus_hat)

    @property
    def dfbetas(self) -> Floats:
        own = self.inverse[self.kept]
        return self._moves(own.T / norms(own, axis=1), self.sigma * self.one_minus_hat)

    def _moves(self, directions: Floats, divisor: Floats) -> Floats:
        """Leaving a row out moves the estimates by (X'WX)^-1 x sqrt(w) e / (1 - h)."""
        weights = self.values.weights
        pull = np.where(self.one_minus_hat > 0, ratio(self.residuals, divisor), 0.0)
        moves = self.matrix.times(self.inverse @ directions)
        moves *= (pull if weights is None else pull * np.sqrt(weights))[:, None]
        return moves


def influence_of(fit: Fit) -> Callable[[ModelMatrix], Influence]:
    """A function of a chunk. It holds none of the fit's rows, so it can be sent to a worker."""
    return partial(
        Influence,
        row_values=fit.row_values(),
        deviance_residuals=residuals_of(fit, "deviance"),
        pearson_residuals=residuals_of(fit, "pearson"),
        leverage_of=fit.leverage,
        inverse=fit.solution.padded_inverse,
        kept=fit.solution.kept,
        residual_norm=fit.residual_norm,
        df_residual=fit.df_residual,
        scale=fit.scale,
        estimates_dispersion=fit.estimates_dispersion,
        is_exact=fit.has_normal_errors,
    )


def influence_measure(fit: Fit, name: str, least_df: int, fill: float) -> Any:
    """As in R, rows of zero weight are left out, and rows that were excluded get `fill`."""
    fit.require_residual_df(f"{name}()", least_df)
    influence = influence_of(fit)
    layout = fit.design.names[fit.solution.kept] if name in ("dfbeta", "dfbetas") else None
    return fit.data.per_row(
        lambda matrix: getattr(influence(matrix), name), layout, fill=fill, skip_unweighted=True
    )


@dataclass(frozen=True, eq=False)
class Largest:
    """The values of greatest size, largest first, and how many were not NaN. Chunks add up."""

    values: pd.Series
    count: int
    most: int

    @classmethod
    def of(cls, values: Floats, index: pd.Index, most: int) -> "Largest":
        sizes = pd.Series(np.abs(values)).dropna()
        rows = sizes.nlargest(most).index.to_numpy()
        return cls(pd.Series(values[rows], index[rows]), len(sizes), most)

    def __add__(self, other: "Largest") -> "Largest":
        if not (self.count and other.count):
            return self if self.count else other
        both = pd.concat([self.values, other.values])
        leading = Largest.of(both.to_numpy(), both.index, self.most).values
        return Largest(leading, self.count + other.count, self.most)


class OutlierTable(Table):
    """car prints the p-values to five digits, and the residuals to seven."""

    def _grid(self, cut: bool = False) -> Grid:
        shown = {
            name: self[name].map(lambda p: significant(p, 5))
            for name in self.columns.intersection(["unadjusted p-value", "Bonferroni p"])
        }
        return Table.of(self.assign(**shown), heading=self.heading)._grid(cut)


def outlier_test(fit: Fit, cutoff: float, n_max: int) -> Table:
    cutoff, most = fraction("cutoff", cutoff), whole_number("n_max", n_max)
    fit.require_errors("The outlier test", least_df=2)
    influence = influence_of(fit)

    def extremes(matrix: ModelMatrix) -> Largest:
        rows = influence(matrix.counted())
        return Largest.of(rows.rstudent, rows.matrix.frame.rows.index, most)

    table = bonferroni_table(fit, fit.data.reduce(extremes))
    fit.data.require_one_order("Naming the outliers")
    if (outlying := table["Bonferroni p"].to_numpy() <= cutoff).any():
        return OutlierTable.of(table[outlying])
    heading = f"No Studentized residuals with Bonferroni p < {cutoff:g}\nLargest |rstudent|:"
    return OutlierTable.of(table.iloc[:1], heading=heading)


def bonferroni_table(fit: Fit, studentized: Largest) -> pd.DataFrame:
    if not studentized.count:
        raise LinregError("No row has a studentized residual. Use more rows or fewer terms.")
    t = studentized.values.to_numpy()
    p = two_sided(t, fit.conventions.reference_df(fit.df_residual - 1))
    adjusted = np.minimum(studentized.count * p, 1)
    columns = {"rstudent": t, "unadjusted p-value": p, "Bonferroni p": adjusted}
    return pd.DataFrame(columns, studentized.values.index)
