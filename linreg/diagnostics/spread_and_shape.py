"""Test the spread and the shape of the errors. Weighted residuals should all be alike."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, norms
from linreg.design.matrix import ModelMatrix
from linreg.diagnostics.auxiliary import AuxiliaryRegression
from linreg.diagnostics.results import HypothesisTest, require_linear
from linreg.errors import LinregError
from linreg.fitting.fit import Fit
from linreg.inference.distributions import chi_squared_tail
from linreg.solve.least_squares import column_noise
from linreg.solve.triangle import Triangle

MOST_SHAPIRO_ROWS = 5_000  # Royston's p-value holds up to here


class BreuschPagan(NamedTuple):
    test: HypothesisTest
    variation: float  # the standard deviation of the fitted variances, over their mean
    term: str  # that which is most correlated with the squared residuals


def breusch_pagan(fit: Fit) -> BreuschPagan:
    """Koenker's form: n times the R-squared of the squared residuals on the predictors."""
    require_linear(fit, "The Breusch-Pagan test", least_df=2)
    row_values, scale = fit.row_values(), fit.scale

    def squares(matrix: ModelMatrix) -> list[Floats]:
        return [np.square(row_values(matrix).weighted_residuals / scale)]

    # The variance has a constant part, even where the mean has no intercept.
    auxiliary = AuxiliaryRegression.of(fit, squares, weighted=False)
    columns = np.union1d([0], auxiliary.own)
    solution = auxiliary.regress_last_on(columns)
    if not (df := solution.rank - 1):
        raise LinregError("The Breusch-Pagan test needs a predictor, and this model has none.")
    level, explained = abs(solution.effects[0]), float(np.square(solution.effects[1:]).sum())
    total = explained + solution.rss
    all_alike = sqrt(total) < 1e-10 * level
    statistic = 0.0 if all_alike else fit.nobs * explained / total
    p_value = chi_squared_tail(statistic, df)
    test = HypothesisTest(fit, "studentized Breusch-Pagan test", "BP", statistic, p_value, (df,))
    centred = solution.factor[1:, 1:]
    closeness = np.abs(centred[:, -1] @ centred[:, :-1]) / norms(centred[:, :-1], axis=0)
    closest = columns[solution.kept[1 + closeness.argmax()]] - fit.design.first
    return BreuschPagan(
        test, sqrt(explained) / level, fit.design.labels[fit.design.assign[closest]]
    )


class VarianceTrend(NamedTuple):
    test: HypothesisTest
    slope: float  # of the variance over its mean, for one standard deviation of the fitted values
    studentized_p_value: float  # which does not rest on normal errors


def variance_trend(fit: Fit) -> VarianceTrend:
    """Cook and Weisberg's score test for a variance that moves with the fitted values.

    The statistic is half the sum of squares that those explain in the squared residuals, which
    are scaled to average 1.
    """
    require_linear(fit, "The score test of constant variance", least_df=2)
    row_values, n = fit.row_values(), fit.nobs
    scale = fit.solution.residual_norm / sqrt(n)

    def columns(matrix: ModelMatrix) -> list[Floats]:
        values = row_values(matrix)
        return [values.mean, np.square(values.weighted_residuals / scale)]

    # The model's own columns are not needed, so they are not written.
    def triangle(matrix: ModelMatrix) -> Triangle | None:
        matrix = matrix.counted()
        bare = ModelMatrix(matrix.design.only([-1]), matrix.frame)
        return bare.triangle(*columns(matrix), weights=None)

    factor = fit.data.triangle(triangle)
    varies = abs(factor[1, 1]) > column_noise(factor)[1]
    effect = float(factor[1, 2] * np.sign(factor[1, 1])) if varies else 0.0
    statistic, total = effect**2 / 2, float(np.square(factor[1:, 2]).sum())
    p_value = chi_squared_tail(statistic, 1)
    test = HypothesisTest(
        fit, "Non-constant variance score test", "Chisquare", statistic, p_value, (1,)
    )
    studentized = chi_squared_tail(n * effect**2 / total, 1) if effect else 1.0
    return VarianceTrend(test, effect / sqrt(n), float(studentized))


def ncv_test(fit: Fit) -> HypothesisTest:
    test = variance_trend(fit).test
    if fit.rank <= fit.design.intercept and not fit.has_offset:
        raise LinregError("The score test needs fitted values that vary. Add a predictor.")
    return test


def shapiro_test(fit: Fit) -> HypothesisTest:
    from scipy.stats import shapiro

    purpose = "The Shapiro-Wilk test"
    require_linear(fit, purpose, least_df=2)
    if not 3 <= fit.nobs <= MOST_SHAPIRO_ROWS:
        raise LinregError(
            f"{purpose} takes 3 to {MOST_SHAPIRO_ROWS:,} rows, and this fit has {fit.nobs:,}. "
            "Use plot('qq'), or diagnose() for the skewness and kurtosis."
        )
    row_values, scale = fit.row_values(), fit.scale
    chunks = fit.data.reduce(lambda m: [row_values(m.counted()).weighted_residuals / scale])
    if not np.ptp(residuals := np.concatenate(chunks)):
        raise LinregError(f"{purpose} needs residuals that differ. Give the model an intercept.")
    return HypothesisTest(fit, "Shapiro-Wilk normality test", "W", *shapiro(residuals))
