"""What mgcv prints of an additive model."""

import textwrap
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd

from linreg.formula.syntax import wrapped
from linreg.inference.coefficients import coefficient_table, footer
from linreg.inference.summary import Summary, remarks
from linreg.kinds.smooths.automatic.criteria import estimates_scale
from linreg.kinds.smooths.automatic.fit import GamFit
from linreg.report import styles
from linreg.report.grid import Grid
from linreg.report.numbers import format_column, format_number, format_p_values
from linreg.report.printout import Part, TableInParts
from linreg.report.table import Table

SMOOTH_HEADING = "Approximate significance of smooth terms:"


class GamSummary(Summary[GamFit]):
    """mgcv's `summary` of an additive model.

    >>> round(gam("mpg ~ s(weight)", Auto).summary().deviance_explained, 2)
    0.72
    """

    @cached_property
    def coefficients(self) -> Table:
        """Estimate, standard error, t or z, and p of each parametric coefficient."""
        fit = self._fit
        table = coefficient_table(fit).iloc[: fit.n_parametric - len(fit.aliased)]
        return Table.of(table, footer=footer(fit))

    @cached_property
    def smooths(self) -> Table:
        """The edf and the test of each smooth."""
        return smooth_table(self._fit)

    @cached_property
    def adj_r_squared(self) -> float:
        """The share of the response's variance that is explained, with a charge for the edf."""
        return self._fit.adj_r_squared

    @cached_property
    def deviance_explained(self) -> float:
        """As a share of the null deviance."""
        fit = self._fit
        return 1 - fit.deviance / fit.null_deviance if fit.null_deviance else np.nan

    @cached_property
    def dispersion(self) -> float:
        """mgcv's scale estimate; 1 for the binomial and Poisson families."""
        return self._fit.dispersion

    def _layout(self, detached: bool) -> Iterable[Part]:
        fit = self._fit
        yield from heading(fit)
        if fit.n_parametric:
            table = coefficient_table(fit, with_aliased=True).iloc[: fit.n_parametric]
            yield from ("", "Parametric coefficients:", Table.of(table, style="coefficients"))
        yield ""
        if fit.smooths:
            yield from (SMOOTH_HEADING, Table.of(self.smooths, style="coefficients"))
        name = "-REML" if fit.method == "REML" else fit.criterion_name
        yield from [
            "",
            f"R-sq.(adj) =  {self.adj_r_squared:5.3g}   "
            f"Deviance explained = {100 * self.deviance_explained:4.3g}%",
            f"{name} = {fit.criterion:6.5g}  Scale est. = {self.dispersion:<8.5g}  n = {fit.nobs}",
            *remarks(fit),
        ]


class GamTerms(TableInParts):
    """A test of each term: first the parametric ones, whose edf are their df, then the smooths.

    >>> gam("mpg ~ s(weight) + year", Auto).anova().index.tolist()
    ['year', 's(weight)']
    """

    _metadata = [*Table._metadata, "n_parametric"]  # noqa: RUF012
    n_parametric: int

    def _parts(self) -> Iterable[Part]:
        yield self.heading
        parametric = self.iloc[: self.n_parametric, 1:].rename(columns={"Ref.df": "df"})
        parts = {"Parametric Terms:": parametric, SMOOTH_HEADING: self.iloc[self.n_parametric :]}
        for title, table in parts.items():
            if len(table):
                yield from ("", title, Table.of(table, style=_without_stars))
        yield from filter(None, [self.footer])


def _without_stars(table: pd.DataFrame) -> Grid:
    cells = table.iloc[:, :-1].assign(**{"p-value": format_p_values(table["p-value"], 3)})
    return styles.coefficients(cells)


def smooth_table(fit: GamFit) -> Table:
    edf, rank, statistic, p = fit.tests.T
    name = "F" if estimates_scale(fit.family) else "Chi.sq"
    with np.errstate(all="ignore"):
        values = np.array([edf, rank, statistic / rank if name == "F" else statistic, p]).T
    return Table.of(values, fit.labels, ["edf", "Ref.df", name, "p-value"])


def heading(fit: GamFit) -> list[str]:
    family = f"Family: {fit.family.title}", f"Link function: {fit.family.link.name}"
    return [*family, "", "Formula:", wrapped(fit.spec.formula.text)]


def gam_printout(fit: GamFit) -> list[Part]:
    total = format_number(round(fit.edf, 2))
    freedom = [f"Total model degrees of freedom {total}"]
    if fit.smooths:
        each = " ".join(format_column(fit.tests[:, 0].round(4), 3))
        lines = textwrap.fill(each, 35)
        freedom = ["", "Estimated degrees of freedom:", f"{lines}  total = {total}"]
    score = f"{fit.criterion_name} score: {format_number(fit.criterion)}"
    return [*heading(fit), *freedom, "", score, *remarks(fit)]
