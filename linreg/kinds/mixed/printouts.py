"""lme4's printouts and tables: the fit, its summary, its variances and its groups' effects."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from linreg.inference.coefficients import coefficient_table
from linreg.inference.summary import Summary, remarks
from linreg.kinds.mixed.fit import MixedFit
from linreg.kinds.mixed.terms import group_labels
from linreg.labels import abbreviated
from linreg.report.grid import Grid, aligned, label
from linreg.report.layouts import missingness, quartiles
from linreg.report.numbers import format_column
from linreg.report.printout import Exportable, Part
from linreg.report.table import Table, Vector

MAX_CORRELATIONS_SHOWN = 12  # coefficients, as in lme4


class VarCorr(Table):
    """A row for each variance and covariance, which prints as R's `VarCorr` does."""

    _metadata = [*Table._metadata, "_with_variances"]  # noqa: RUF012
    _with_variances = False

    def _grid(self, cut: bool = False) -> Grid:
        digits, alone = self._digits or 5, self["var2"].isna()
        rows, pairs = self[alone], self[~alone]
        columns = [
            ("Groups", rows["grp"].mask(rows["grp"].duplicated(), "").map(label).tolist()),
            ("Name", rows["var1"].fillna("").map(label).tolist()),
            *[("Variance", format_column(rows["vcov"], digits))] * self._with_variances,
            ("Std.Dev.", format_column(rows["sdcor"], digits)),
        ]
        before = [
            pairs.loc[(pairs["grp"] == grp) & (pairs["var2"] == name), "sdcor"].tolist()
            for grp, name in zip(rows["grp"], rows["var1"], strict=True)
        ]
        for j in range(max(map(len, before))):
            cells = [f"{own[j]:.{digits - 2}f}" if j < len(own) else "" for own in before]
            cells = aligned([cell.replace("nan", "NaN") for cell in cells], "right")
            columns.append(("" if j else "Corr", cells))
        flush = [aligned([name, *cells], "left") for name, cells in columns]
        names, bodies = [own[0] for own in flush], [own[1:] for own in flush]
        return Grid([""] * len(rows), names, bodies, footer=self.footer)


def variance_table(fit: MixedFit, digits: int = 5, with_variances: bool = False) -> VarCorr:
    rows: list[tuple[str, str | None, str | None, float, float]] = []
    for grp, own in zip(fit.term_names, fit.effects, strict=True):
        names, covariance, correlations = own.term.names, own.covariance, own.correlations
        rows += [(grp, n, None, sd * sd, sd) for n, sd in zip(names, own.deviations, strict=True)]
        rows += [
            (grp, names[i], names[j], covariance[i, j], correlations[i, j]) for i, j in own.pairs
        ]
    if fit.has_residual_variance:
        rows.append(("Residual", None, None, fit.residual_variance, fit.estimates.scale))
    table = VarCorr(rows, columns=["grp", "var1", "var2", "vcov", "sdcor"])
    table.__dict__.update(_digits=digits, _with_variances=with_variances)
    return table


class ByGrouping(Exportable, Mapping[str, Table]):
    """A table for each grouping, with a row for each of its groups."""

    def __init__(self, tables: dict[str, Table]) -> None:
        self._tables = tables

    def __getitem__(self, grouping: str) -> Table:
        return self._tables[grouping]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def _parts(self) -> list[Part]:
        parts: list[Part] = []
        for grouping, table in self.items():
            parts += [f"${label(grouping)}", table, ""]
        return parts[:-1]


def effect_tables(fit: MixedFit) -> ByGrouping:
    tables = {}
    for grouping in fit.group_counts:
        effects = [own for own in fit.effects if own.term.grouping == grouping]
        names = [name for own in effects for name in own.term.names]
        modes = np.hstack([own.modes for own in effects])
        tables[grouping] = Table.of(modes, group_labels(fit.design, grouping), names, style="frame")
    return ByGrouping(tables)


def coefficient_tables(fit: MixedFit) -> ByGrouping:
    """As in lme4, a random effect with no fixed one comes first."""
    fixed = pd.Series(fit.coefficients, fit.names)
    random = dict.fromkeys(name for term in fit.terms for name in term.names)
    names = pd.Index([*(name for name in random if name not in fixed), *fixed.index])
    tables = {}
    for grouping, effects in effect_tables(fit).items():
        placed = effects.to_numpy() @ np.equal.outer(effects.columns.tolist(), names.tolist())
        values = placed + fixed.reindex(names, fill_value=0.0).to_numpy()
        tables[grouping] = Table.of(values, effects.index, names, style="frame")
    return ByGrouping(tables)


def printout(fit: MixedFit) -> Iterator[Part]:
    yield from (*fit.title(), *_call(fit), _criteria(fit, decimals=4))
    yield from _random_parts(fit, with_variances=False)
    if len(fit.names):
        yield "Fixed Effects:"
        yield Vector.of(fit.coefficients, fit.names, digits=4, gap=2, whole=True)
    else:
        yield "No fixed effect coefficients"
    yield from remarks(fit)


class MixedSummary(Summary[MixedFit]):
    """R's `summary` of a mixed model.

    >>> from linreg import lmer, load_data
    >>> summary = lmer("mpg ~ weight + (1 | year)", load_data("Auto")).summary()
    >>> list(summary.coefficients)
    ['Estimate', 'Std. Error', 'df', 't value', 'Pr(>|t|)']
    """

    def __init__(self, fit: MixedFit, ddf: str | None = None) -> None:
        self._fit, self._ddf = fit, ddf

    @cached_property
    def var_corr(self) -> VarCorr:
        """The variances and correlations of the random effects."""
        return variance_table(self._fit)

    def _layout(self, detached: bool) -> Iterable[Part]:
        fit = self._fit
        yield from (*fit.title(self._ddf), *_call(fit), "", _criteria(fit, decimals=1), "")
        if fit.data.held is not None:
            residuals = quartiles(fit.scaled_residuals(fit.data.in_memory("").counted()))
            yield "Scaled residuals: "
            yield from (Vector.of(residuals, ["Min", "1Q", "Median", "3Q", "Max"], digits=4), "")
        yield from _random_parts(fit, with_variances=True)
        if fit.rank:
            table = coefficient_table(fit)
            yield from ("", "Fixed effects:")
            yield Table.of(table.values, *table.axes, style="coefficients")
        if 1 < fit.rank <= MAX_CORRELATIONS_SHOWN:
            yield from ("", "Correlation of Fixed Effects:", _correlations(fit))
        yield from remarks(fit)


def _call(fit: MixedFit) -> Iterator[str]:
    yield f"Formula: {fit.spec.formula.written}"
    for name in filter(fit.spec.shown.__contains__, ("data", "weights", "offset", "subset")):
        yield f"{name.capitalize():>7}: {fit.spec.shown[name]}"


def _criteria(fit: MixedFit, decimals: int) -> Part:
    if fit.REML:
        shown = format_column([round(fit.criterion, decimals)])[0]
        return f"REML criterion at convergence: {shown}"
    figures = [round(value, decimals) for value in (fit.aic, fit.bic, fit.loglik, fit.criterion)]
    cells = [*format_column(figures), str(fit.df_residual)]
    names = ["AIC", "BIC", "logLik", "-2*log(L)", "df.resid"]
    padded = [f"{text} " for text in aligned(names + cells, "right")]
    return f"{''.join(padded[:5])}\n{''.join(padded[5:])}"


def _random_parts(fit: MixedFit, with_variances: bool) -> Iterator[Part]:
    groups = "; ".join(f"{grouping}, {count}" for grouping, count in fit.group_counts.items())
    yield from ("Random effects:", variance_table(fit, 4, with_variances))
    yield f"Number of obs: {fit.nobs}, groups:  {groups}"
    yield from missingness(fit.data.tally.n_missing)


def _correlations(fit: MixedFit) -> Table:
    kept = np.delete(np.arange(len(fit.names)), fit.aliased)
    unit = fit.estimates.root[kept] / fit.estimates.errors()[kept, None]
    values, names = unit @ unit.T, fit.names[kept].tolist()
    cells = [
        [f"{values[i, j].round(3) + 0.0:6.3f}" if j < i else "" for j in range(len(kept) - 1)]
        for i in range(1, len(kept))
    ]
    columns = [name.ljust(6) for name in abbreviated(names, 6)]
    return Table.of(cells, abbreviated(names, 11)[1:], columns[:-1])
