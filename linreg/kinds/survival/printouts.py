"""R's `print`, `summary` and `anova` of a Cox model."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.inference.anova.sequential import deviance_table
from linreg.inference.anova.tables import response_line, table_of_tests
from linreg.inference.coefficients import footer
from linreg.inference.combinations import combine
from linreg.inference.distributions import chi_squared_tail
from linreg.inference.summary import Summary, call_text, remarks
from linreg.inference.wald import wald_for_terms
from linreg.kinds.survival.fit import CoxFit
from linreg.kinds.survival.terms import event_note
from linreg.report import styles
from linreg.report.grid import Grid
from linreg.report.layouts import missingness
from linreg.report.numbers import format_number, format_p_value, rounded
from linreg.report.printout import Part
from linreg.report.table import Table

ON_ONE_SCALE = ("coef", "exp(coef)", "se(coef)", "robust se")


class ChiSquared(NamedTuple):
    statistic: float
    df: int
    p_value: float

    @classmethod
    def of(cls, statistic: float, df: int) -> "ChiSquared":
        return cls(float(statistic), df, float(chi_squared_tail(statistic, df)))

    def text(self, digits: int = 1, gap: str = "   ") -> str:
        p = format_p_value(self.p_value, digits)
        return f"{_to(self.statistic, 2)}  on {self.df} df,{gap}p={p}"


class CoxSummary(Summary[CoxFit]):
    """R's `summary` of a Cox model."""

    @cached_property
    def coefficients(self) -> Table:
        """Each coefficient, its hazard ratio, its standard error and its z test."""
        fit = self._fit
        return Table.of(_coefficients(fit), fit.names, footer=footer(fit))

    @cached_property
    def conf_int(self) -> Table:
        """Each hazard ratio, its inverse and its 95% interval."""
        fit, names = self._fit, ["exp(coef)", "exp(-coef)", "lower .95", "upper .95"]
        logs = [fit.coefficients, -fit.coefficients, combine(fit.estimates).intervals(0.95)]
        with np.errstate(over="ignore"):
            return Table.of(np.exp(np.column_stack(logs)), fit.names, names, digits=4)

    @cached_property
    def logtest(self) -> ChiSquared:
        """The likelihood ratio test that every coefficient is zero."""
        return ChiSquared.of(max(2 * np.diff(self._fit.logliks)[0], 0), self._fit.rank)

    @cached_property
    def waldtest(self) -> ChiSquared:
        """Wald's test of the same."""
        return ChiSquared.of(*wald_for_terms(self._fit, range(len(self._fit.design.terms))))

    @cached_property
    def sctest(self) -> ChiSquared:
        """The score test of the same, which for one factor is the log-rank test."""
        return ChiSquared.of(self._fit.score_statistic, self._fit.rank)

    @cached_property
    def robscore(self) -> ChiSquared:
        """The score test under a robust covariance; NaN if the fit has none."""
        return ChiSquared.of(self._fit.overall.robust_score, self._fit.rank)

    @cached_property
    def concordance(self) -> float:
        """The share of comparable pairs in which the higher risk had the event first."""
        return self._fit.overall.concordance

    @cached_property
    def concordance_se(self) -> float:
        """Its standard error, by the infinitesimal jackknife."""
        return self._fit.overall.concordance_se

    def _layout(self, detached: bool) -> Iterable[Part]:
        fit, score = self._fit, self.sctest.text()
        if not fit.rank:
            return printout(fit)
        if fit.sandwich is not None:
            robust = self.robscore
            score += (
                f",   Robust = {_to(robust.statistic, 2)}  p={format_p_value(robust.p_value, 1)}"
            )
        return [
            *("Call:", _call(fit), ""),
            *_counts(fit, "  "),
            *("", Table.of(_coefficients(fit), fit.names, style=_cells), "", self.conf_int, ""),
            f"Concordance= {_to(self.concordance, 3)}  (se = {_to(self.concordance_se, 3)} )",
            f"Likelihood ratio test= {self.logtest.text()}",
            f"Wald test            = {self.waldtest.text()}",
            f"Score (logrank) test = {score}",
            *_remarks(fit),
        ]


def printout(fit: CoxFit) -> list[Part]:
    body: list[Part] = ["Null model", f"  log likelihood= {format_number(fit.loglik)}"]
    if len(fit.names):
        columns = _coefficients(fit)
        columns["p"] = columns.pop("Pr(>|z|)")
        test = f"Likelihood ratio test={CoxSummary(fit).logtest.text(4, ' ')}"
        body = [Table.of(columns, fit.names, style=_cells), "", test]
    return ["Call:", _call(fit), "", *body, *_counts(fit, ""), *_remarks(fit)]


def sequential_table(fit: CoxFit) -> Table:
    table = deviance_table(fit, None)
    if fit.sandwich is not None:
        return table
    columns = {"loglik": table["Resid. Dev"] / -2, "Chisq": table["Deviance"], "Df": table["Df"]}
    heading = (
        f"Analysis of Deviance Table\n\n{response_line(fit)}\n"
        "Terms added sequentially (first to last)\n"
    )
    return table_of_tests(fit, columns | {"Pr(>|Chi|)": table["Pr(>Chi)"]}, table.index, heading)


def _coefficients(fit: CoxFit) -> dict[str, np.ndarray]:
    b, errors, z, p = combine(fit.estimates).tests().values()
    plain = replace(fit.estimates, root=fit.bread_root, identified=None).errors()
    with np.errstate(over="ignore"):
        columns = {"coef": b, "exp(coef)": np.exp(b), "se(coef)": plain}
    return columns | ({"robust se": errors} if fit.sandwich else {}) | {"z": z, "Pr(>|z|)": p}


def _cells(table: pd.DataFrame) -> Grid:
    """R writes a coefficient, its hazard ratio and its errors in one format."""
    roles = dict.fromkeys(ON_ONE_SCALE, "Estimate") | {"p": "Pr(>|z|)"}
    grid = replace(styles.coefficients(table.rename(columns=roles)), names=list(table.columns))
    return replace(grid, stars=[]) if "p" in table else grid


def _call(fit: CoxFit) -> str:
    return call_text(fit, **({} if fit.ties == "efron" else {"ties": f'"{fit.ties}"'}))


def _counts(fit: CoxFit, indent: str) -> list[str]:
    missing = (f" {line}" for line in missingness(fit.data.tally.n_missing))
    return [f"{indent}n= {fit.nobs}, number of events= {fit.n_events}", *missing]


def _remarks(fit: CoxFit) -> list[str]:
    lines = ["", event_note(fit.data), *remarks(fit)[1:]]
    if fit.sandwich is not None:
        lines.append("The likelihood ratio and the plain score test do not use that covariance.")
    return lines


def _to(value: float, decimals: int) -> str:
    return format_number(rounded(value, decimals), 4)
