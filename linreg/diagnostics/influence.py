"""What each row does to a fit, from its residual e and its leverage h alone.

Had the row been left out, its residual would have been e / (1 - h), so nothing is refitted.
For a glm the same algebra gives one step of the refit, which is what R reports.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from linreg.arrays import EPSILON, Floats, Integers, norms
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import Layout
from linreg.fitting.fit import Fit, RowValues
from linreg.fitting.generalized.fit import GeneralizedFit
from linreg.fitting.leverage import Leverage, leverage
from linreg.fitting.residuals import residuals_of
from linreg.inference.distributions import ratio


@dataclass(frozen=True, eq=False)
class Gauge:
    """As much of a fit as it takes to measure a chunk. It holds no rows, so it can travel."""

    row_values: Callable[[ModelMatrix], RowValues]
    # Both are None in a linear model, where each is the weighted residual.
    deviance_residuals: Callable[[ModelMatrix], Floats] | None
    pearson_residuals: Callable[[ModelMatrix], Floats] | None
    inverse: Floats
    kept: Integers
    residual_norm: float
    df_residual: int
    scale: float
    estimates_dispersion: bool

    @classmethod
    def of(cls, fit: Fit) -> "Gauge":
        generalized, solution = isinstance(fit, GeneralizedFit), fit.solution
        return cls(
            row_values=fit.row_values(),
            deviance_residuals=residuals_of(fit, "deviance") if generalized else None,
            pearson_residuals=residuals_of(fit, "pearson") if generalized else None,
            inverse=solution.padded_inverse,
            kept=solution.kept,
            residual_norm=max(fit.deviance, 0) ** 0.5 if generalized else solution.residual_norm,
            df_residual=fit.df_residual,
            scale=fit.scale,
            estimates_dispersion=fit.estimates_dispersion,
        )


@dataclass(frozen=True, eq=False)
class Influence:
    """The measures of one chunk's rows. A row of leverage 1 has NaN where they divide by zero."""

    gauge: Gauge
    matrix: ModelMatrix

    @cached_property
    def values(self) -> RowValues:
        return self.gauge.row_values(self.matrix)

    @cached_property
    def residuals(self) -> Floats:
        of_chunk = self.gauge.deviance_residuals
        return self.values.weighted_residuals if of_chunk is None else of_chunk(self.matrix)

    @cached_property
    def pearson(self) -> Floats:
        of_chunk = self.gauge.pearson_residuals
        return self.residuals if of_chunk is None else of_chunk(self.matrix)

    @cached_property
    def leverage(self) -> Leverage:
        return leverage(self.matrix, self.gauge.inverse, self.values.weights)

    @property
    def hatvalues(self) -> Floats:
        return self.leverage.hat

    @cached_property
    def room(self) -> Floats:
        """1 - h, the share of an error's variance that its residual keeps."""
        return np.where(self.leverage.room > 0, self.leverage.room, np.nan)

    @cached_property
    def sigma(self) -> Floats:
        """The residual standard error without the row."""
        gauge = self.gauge
        own_share = np.square(ratio(self.residuals, gauge.residual_norm)) / self.room
        left = 1 - np.fmax(own_share, 0)  # a row of leverage 1 takes nothing with it
        if gauge.deviance_residuals is None:  # the other rows may fit exactly
            left = np.maximum(left, EPSILON)
        with np.errstate(invalid="ignore"):
            df = gauge.df_residual - 1 if gauge.df_residual > 1 else np.nan
            return gauge.residual_norm * np.sqrt(left / df)

    def standardized(self, residuals: Floats) -> Floats:
        return ratio(residuals, self.gauge.scale * np.sqrt(self.room))

    @cached_property
    def rstandard(self) -> Floats:
        return self.standardized(self.residuals)

    @cached_property
    def rstudent(self) -> Floats:
        if self.gauge.deviance_residuals is None:
            return ratio(self.residuals, self.sigma * np.sqrt(self.room))
        # Williams's approximation to the fall in deviance when the row is left out.
        fall = np.square(self.residuals) + np.square(self.pearson) * self.hatvalues / self.room
        signed = np.sign(self.residuals) * np.sqrt(fall)
        return ratio(signed, self.sigma) if self.gauge.estimates_dispersion else signed

    @cached_property
    def cooks_distance(self) -> Floats:
        squares = np.square(ratio(self.pearson, self.gauge.scale * self.room))
        return ratio(squares * self.hatvalues, len(self.gauge.kept))

    @property
    def dffits(self) -> Floats:
        return ratio(self.residuals * np.sqrt(self.hatvalues), self.sigma * self.room)

    @property
    def dfbetas(self) -> Floats:
        """Leaving a row out moves the estimates by (X'WX)^-1 x sqrt(w) e / (1 - h)."""
        inverse, weights = self.gauge.inverse, self.values.weights
        own = inverse[self.gauge.kept]
        pull = np.where(self.room > 0, ratio(self.residuals, self.sigma * self.room), 0.0)
        moves = self.matrix.times(inverse @ (own.T / norms(own, axis=1)))
        moves *= (pull if weights is None else pull * np.sqrt(weights))[:, None]
        return moves


def influence_measure(
    fit: Fit, name: str, least_df: int, fill: float = np.nan, layout: Layout = None
) -> Any:
    """As in R, rows of zero weight are left out, and rows that were excluded get `fill`."""
    fit.require_residual_df(f"{name}()", least_df)
    gauge = Gauge.of(fit)
    return fit.data.per_row(
        lambda matrix: getattr(Influence(gauge, matrix), name),
        layout,
        fill=fill,
        skip_unweighted=True,
    )
