"""Test the spread and the shape of the errors. Weighted residuals should all be alike."""

from collections.abc import Iterable, Sequence
from math import sqrt
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats, norms
from linreg.design.matrix import ModelMatrix
from linreg.diagnostics.auxiliary import AuxiliaryRegression
from linreg.diagnostics.results import HypothesisTest, require_linear
from linreg.errors import LinregError, nearest_or_all, one_of
from linreg.fitting.fit import Fit
from linreg.inference.distributions import chi_squared_tail, f_tail
from linreg.report.printout import Part
from linreg.report.table import Table
from linreg.solve.least_squares import column_noise
from linreg.solve.triangle import Triangle

MAX_SHAPIRO_ROWS = 5_000  # Royston's (1995) p-value holds up to here


class BreuschPagan(NamedTuple):
    test: HypothesisTest
    variation: float  # the standard deviation of the fitted variances, over their mean
    term: str  # that which is most correlated with the squared residuals


def breusch_pagan(fit: Fit) -> BreuschPagan:
    """Koenker's (1981) form: n times the R-squared of the squared residuals on the predictors."""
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
    """Cook and Weisberg's (1983) score test for a variance that moves with the fitted values.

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


class LeveneTest(HypothesisTest):
    """It prints as car's table, and has `statistic`, `df` and `p_value`."""

    __slots__ = ()

    def _parts(self) -> Iterable[Part]:
        values = [[self._df[0], self.statistic, self.p_value], [self._df[1], np.nan, np.nan]]
        columns = ["Df", "F value", "Pr(>F)"]
        yield Table.of(values, ["group", ""], columns, heading=self._title, style="anova")


def levene_test(fit: Fit, by: str | Sequence[str] | None, center: str) -> LeveneTest:
    """An analysis of variance of each residual's distance from its cell's centre.

    Levene (1960) takes the mean as the centre, and Brown and Forsythe (1974) the median. With only
    factors in the model, this is car's test of the response within the cells.
    """
    center = one_of("center", center, ("median", "mean"))
    matrix = fit.data.in_memory("levene_test").counted()
    cells = [matrix.frame.values[label] for label in _factors(fit, by)]
    fit.require_errors("levene_test")
    residuals = pd.Series(fit.row_values()(matrix).weighted_residuals / fit.scale)
    distances = (residuals - residuals.groupby(cells).transform(center)).abs()
    groups = distances.groupby(cells)
    if groups.size().max() < 3:  # two values are always equally far from their centre
        raise LinregError(
            "levene_test needs cells of three rows or more, and none has so many. Name fewer "
            f"factors, as in levene_test(by={_factors(fit, by)[-1]!r})."
        )
    means, df = groups.transform("mean"), (groups.ngroups - 1, len(distances) - groups.ngroups)
    between, within = np.square(means - distances.mean()).sum(), np.square(distances - means).sum()
    with np.errstate(all="ignore"):
        f = between / df[0] / (within / df[1])
    title = f"Levene's Test for Homogeneity of Variance (center = {center})"
    return LeveneTest(fit, title, "F", f, f_tail(f, *df), df)


def _factors(fit: Fit, by: str | Sequence[str] | None) -> list[str]:
    known = list(fit.design.factors)
    wanted = known if by is None else list(by) if isinstance(by, list | tuple) else [str(by)]
    if not (known and wanted):
        raise LinregError(
            "levene_test compares the cells of the model's factors, and there are none. Write "
            "factor(x) for a column of numbered groups, or use bptest()."
        )
    for label in wanted:
        if label not in known:
            hint = nearest_or_all(str(label), known)
            raise LinregError(f"The model has no factor named {label!r}.{hint}")
    return wanted


def shapiro_test(fit: Fit) -> HypothesisTest:
    from scipy.stats import shapiro

    purpose = "The Shapiro-Wilk test"
    require_linear(fit, purpose, least_df=2)
    if not 3 <= fit.nobs <= MAX_SHAPIRO_ROWS:
        raise LinregError(
            f"{purpose} takes 3 to {MAX_SHAPIRO_ROWS:,} rows, and this fit has {fit.nobs:,}. "
            "Use plot('qq'), or diagnose() for the skewness and kurtosis."
        )
    row_values, scale = fit.row_values(), fit.scale
    chunks = fit.data.reduce(lambda m: [row_values(m.counted()).weighted_residuals / scale])
    if not np.ptp(residuals := np.concatenate(chunks)):
        raise LinregError(f"{purpose} needs residuals that differ. Give the model an intercept.")
    return HypothesisTest(fit, "Shapiro-Wilk normality test", "W", *shapiro(residuals))
