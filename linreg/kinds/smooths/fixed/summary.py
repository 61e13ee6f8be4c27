"""The printouts and tables of R's package gam."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from linreg.arrays import Floats
from linreg.inference.anova.tables import f_test, response_line, table_of_tests
from linreg.inference.anova.wald_tests import containing, sum_coded, type_numeral
from linreg.inference.distributions import chi_squared_tail, ratio
from linreg.inference.summary import Summary, call_text, df_null_of, glm_call, remarks
from linreg.kinds.smooths.fixed.fit import BackfittedFit, smooths_in
from linreg.report.layouts import DIGITS, missingness
from linreg.report.numbers import format_number
from linreg.report.printout import Part
from linreg.report.table import Table, Vector


class BackfittedSummary(Summary[BackfittedFit]):
    """R's `summary` of a gam whose terms were given their smoothness.

    >>> gam("wage ~ s(age, 5)", Wage).summary().anova["Npar Df"].tolist()
    [nan, 4.0]
    """

    @cached_property
    def parametric_anova(self) -> Table:
        """The linear part of each term, after those before it."""
        fit, df = self._fit, self._fit.df_residual
        counts, squares = np.r_[fit.sequential, [[df, fit.pearson]]].T
        tests = f_test(np.r_[squares[:-1], np.nan], counts, fit.pearson / df, df, "F value")
        columns = {"Df": counts, "Sum Sq": squares, "Mean Sq": ratio(squares, counts)} | tests
        rows = np.array([*fit.design.labels, "Residuals"])[counts > 0].tolist()
        columns = {name: values[counts > 0] for name, values in columns.items()}
        return Table.of(columns, rows, heading="Anova for Parametric Effects", style="anova")

    @cached_property
    def anova(self) -> Table:
        """Whether each smooth term is more than its linear part."""
        return nonparametric_anova(self._fit)

    @cached_property
    def dispersion(self) -> float:
        """1 for the binomial and Poisson families; otherwise Pearson's estimate."""
        return self._fit.dispersion

    def _layout(self, detached: bool) -> Iterable[Part]:
        fit, names = self._fit, ["Min", "1Q", "Median", "3Q", "Max"]
        figures = fit.null_deviance, fit.deviance, fit.aic, fit.df_residual, fit.dispersion
        # R's four decimals, unless they would hide a figure in small units.
        null, residual, aic, df, dispersion = (
            format_number(x, 4) if abs(x) < 0.1 else format_number(round(x, 4)) for x in figures
        )
        yield from [f"Call: {_call(fit)}", "Deviance Residuals:"]
        yield from (Vector.of(fit.residual_quartiles, names, digits=DIGITS), "")
        yield f"(Dispersion Parameter for {fit.family.title} family taken to be {dispersion})"
        yield from ["", f"    Null Deviance: {null} on {df_null_of(fit)} degrees of freedom"]
        yield from [f"Residual Deviance: {residual} on {df} degrees of freedom", f"AIC: {aic}"]
        yield from [*missingness(fit.data.tally.n_missing), ""]
        yield from [f"Number of Local Scoring Iterations: {fit.iterations:.0f}", ""]
        yield from (self.parametric_anova, "", self.anova)
        yield from remarks(fit)


def nonparametric_anova(fit: BackfittedFit) -> Table:
    """Approximate score tests (Chambers and Hastie 1992, section 7.4.5)."""
    rows = ["(Intercept)"] * fit.design.intercept + fit.design.labels
    df, statistics = np.pad(fit.nonlinear, ((int(fit.design.intercept), 0), (0, 0))).T
    df = np.where(np.isin(rows, list(smooths_in(fit.data))), df, np.nan)
    statistics = np.where(df > 0, statistics, np.nan)
    tests = {"Npar Chisq": statistics, "P(Chi)": chi_squared_tail(statistics, df)}
    if fit.family.estimates_dispersion:
        f, p = f_test(statistics, df, fit.dispersion, fit.df_residual).values()
        tests = {"Npar F": f, "Pr(F)": p}
    heading = "Anova for Nonparametric Effects"
    return Table.of({"Npar Df": df} | tests, rows, heading=heading, style="anova")


def deletion_table(fit: BackfittedFit, kind: int | str) -> Table:
    """Type II sets aside the terms that contain the one that is tested, and Type III does not."""
    numeral, terms = type_numeral(kind), range(len(fit.design.terms))
    whole = sum_coded(fit) if numeral == "III" else fit

    def without(dropped: set[int]) -> Floats:
        kept = (term for term in (-1, *terms) if term not in dropped)
        found = whole.refit(whole.data.only(kept)) if dropped else whole
        return np.array([found.deviance, found.df_residual])

    aside = [set(each) if numeral == "II" else set() for each in containing(fit.design.plain_terms)]
    rises, df = np.array([without({t, *aside[t]}) - without(aside[t]) for t in terms]).T
    tests = {"Pr(>Chi)": chi_squared_tail(rises, df)}
    if fit.family.estimates_dispersion:
        tests = f_test(rises, df, fit.dispersion, fit.df_residual)
    heading = f"Analysis of Deviance Table (Type {numeral} tests)\n\n{response_line(fit)}"
    return table_of_tests(fit, {"Df": df, "Deviance": rises} | tests, fit.design.labels, heading)


def printout(fit: BackfittedFit) -> list[Part]:
    df, deviance = format_number(fit.df_residual), format_number(fit.deviance)
    return [
        *("Call:", _call(fit), ""),
        f"Degrees of Freedom: {df_null_of(fit)} total; {df} Residual",
        *missingness(fit.data.tally.n_missing),
        f"Residual Deviance: {deviance}",
        *remarks(fit),
    ]


def _call(fit: BackfittedFit) -> str:
    return call_text(fit) if fit.family.is_linear else glm_call(fit)
