"""R's `summary` of an aov: a table of variance for each stratum and each response."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.design.design import Design
from linreg.errors import listed
from linreg.fitting.experiments.responses import MultivariateFit, response_names, single_stratum
from linreg.fitting.experiments.strata import GRAND_MEAN, StratifiedFit
from linreg.fitting.linear import LinearFit
from linreg.inference.distributions import f_tail, ratio
from linreg.report.grid import label, left
from linreg.report.printout import Part, TableInParts
from linreg.report.table import Table
from linreg.solve.strata.stratum import Division, Stratum

COLUMNS = ["Df", "Sum Sq", "Mean Sq", "F value", "Pr(>F)"]
TITLES = {"stratum": "Error: {}", "response": " Response {} :"}
MOST_TABLES = 20
UNBALANCED = (
    "The design is unbalanced, so these tests depend on the order of the terms:\n"
    "each is tested after those above it."
)


class VarianceTables(TableInParts):
    """One table at full precision, which prints as R's table for each stratum or response."""

    _metadata = [*Table._metadata, "_room"]  # noqa: RUF012
    _room = 0  # R leaves room for the label of the intercept, though it does not show that row

    @classmethod
    def showing(cls, table: pd.DataFrame, notes: Iterable[str], digits: int, room: int) -> Self:
        tables = cls(table)
        tables.__dict__.update(footer="\n".join(filter(None, notes)), _digits=digits, _room=room)
        return tables

    def _parts(self) -> Iterable[Part]:
        outer = self.index.names[:-1]
        groups = self.groupby(outer, sort=False) if outer else [((), self)]
        for number, (keys, rows) in enumerate(groups):
            if number == MOST_TABLES and "response" in outer:
                yield from ["", f"[{len(groups) - number:,} tables left out]"]
                break
            rows = rows.droplevel(outer) if outer else rows
            if rows.index[-1] != "Residuals":  # with no residuals there are no tests
                rows = rows.dropna(axis="columns", how="all")
            labels = [left(label(term), self._room) for term in rows.index]
            heading = "\n".join(
                TITLES[n].format(label(k)) for n, k in zip(outer, keys, strict=True)
            )
            footer = "" if outer else self.footer
            yield from [""] * bool(number)
            yield Table.of(
                rows.set_axis(labels),
                heading=heading,
                footer=footer,
                style="anova",
                digits=self._digits,
            )
        if outer and self.footer:
            yield from ["", self.footer]


def aov_table(fit: LinearFit) -> VarianceTables:
    terms, values = variance_rows(division_of(fit), fit.design)
    if fit.is_constant:
        values[:, :, -2:] = np.nan
    notes = [missing_note(fit), *fit.notes]
    if depends_on_order(single_stratum(fit, fit.triangle), fit.design):
        notes.append(f"{UNBALANCED} Anova() does not depend on it.")
    table = Table.of(values[0], terms, COLUMNS)
    return VarianceTables.showing(table, notes, 4, len(GRAND_MEAN) * fit.design.intercept)


def response_tables(fit: MultivariateFit) -> VarianceTables:
    first = fit.first
    table = _by_response(fit.division, first.design, fit.responses)
    is_unbalanced = depends_on_order(single_stratum(first, first.triangle), first.design)
    notes = [missing_note(first), *fit.notes, UNBALANCED * is_unbalanced]
    return VarianceTables.showing(table, notes, 5, len(GRAND_MEAN) * first.design.intercept)


def strata_tables(fit: StratifiedFit) -> VarianceTables:
    design, responses = fit.first.design, response_names(fit.first.data)
    tables = {
        name: _by_response(stratum.sequential, design, responses)
        for name, stratum in tested_strata(fit).items()
    }
    table = pd.concat(tables, names=["stratum"])
    if len(responses) > 1:
        return VarianceTables.showing(table, strata_notes(fit), 5, 0)
    return VarianceTables.showing(table.droplevel("response"), strata_notes(fit), 4, 0)


def division_of(fit: LinearFit) -> Division:
    kept, factor = fit.solution.kept, fit.solution.factor
    parts = factor[:-1, :-1], factor[:-1, -1:], np.array([[fit.residual_norm]])
    return Division(kept, fit.design.assign[kept], *parts, fit.df_residual)


def tested_strata(fit: StratifiedFit) -> dict[str, Stratum]:
    return {name: stratum for name, stratum in fit.strata.items() if name != GRAND_MEAN}


@np.errstate(over="ignore")
def sums_of_squares(division: Division, design: Design) -> tuple[list[str], Integers, Floats]:
    """The rows of a table, their degrees of freedom, and a column of sums for each response."""
    rows = [(design.labels[t], len(effects), effects) for t, effects in division.by_term().items()]
    if division.df_residual:
        rows.append(("Residuals", division.df_residual, division.residual))
    squares = np.array([np.square(roots).sum(axis=0) for _, _, roots in rows])
    shape = len(rows), division.effects.shape[1]
    return [row[0] for row in rows], np.array([row[1] for row in rows]), squares.reshape(shape)


def variance_rows(division: Division, design: Design) -> tuple[list[str], Floats]:
    """The terms, and for each response the values of their table."""
    terms, df, squares = sums_of_squares(division, design)
    means = squares.T / df
    f = np.full_like(means, np.nan)
    if division.df_residual:
        f[:, :-1] = ratio(means[:, :-1], means[:, -1:])
    columns = df, squares.T, means, f, f_tail(f, df, division.df_residual)
    return terms, np.stack(np.broadcast_arrays(*columns), axis=-1)


def _by_response(division: Division, design: Design, responses: Sequence[Any]) -> pd.DataFrame:
    terms, values = variance_rows(division, design)
    index = in_order({"response": responses, "term": terms})
    return pd.DataFrame(values.reshape(-1, len(COLUMNS)), index, COLUMNS)


def in_order(levels: dict[str, Sequence[Any]]) -> pd.MultiIndex:
    """Every combination, with the levels in this order, so that pandas counts it as sorted."""
    places = [pd.factorize(pd.Index(values)) for values in levels.values()]
    codes = np.meshgrid(*(codes for codes, _ in places), indexing="ij")
    return pd.MultiIndex([kept for _, kept in places], [c.ravel() for c in codes], names=[*levels])


def depends_on_order(stratum: Stratum, design: Design) -> bool:
    """Whether a term explains another amount when it comes last among those of its degree."""
    degrees = [len(term) for term in design.plain_terms]
    if len(set(degrees)) == len(degrees):
        return False
    written = stratum.sequential.by_term()
    noise = stratum.noise[-1]
    for term, effects in written.items():
        peers = [other for other, degree in enumerate(degrees) if degree <= degrees[term]]
        if term != peers[-1]:
            last = stratum.effects_after(term, [-1, *peers])
            sizes = np.hypot.reduce(effects[:, -1]), np.hypot.reduce(last[:, -1], initial=0.0)
            if len(last) < len(effects) or not np.isclose(*sizes, rtol=1e-8, atol=noise):
                return True
    return False


def missing_note(fit: LinearFit) -> str:
    noun = "observation" if fit.n_missing == 1 else "observations"
    return f"{fit.n_missing} {noun} deleted due to missingness" if fit.n_missing else ""


def strata_notes(fit: StratifiedFit) -> list[str]:
    design, strata = fit.first.design, tested_strata(fit).values()
    notes = [missing_note(fit.first), *fit.notes]
    if fit.numbered:
        notes.append(f"In Error(), the numbers in {listed(fit.numbered)} are taken as labels.")
    if any(depends_on_order(stratum, design) for stratum in strata):
        notes.append(UNBALANCED)
    tested = [term for stratum in strata for term in stratum.sequential.by_term()]
    if split := [name for term, name in enumerate(design.labels) if tested.count(term) > 1]:
        notes.append(
            f"Tested in more than one stratum: {listed(split)}. That comes of a covariate,\n"
            "or of a design that is unbalanced, as when measures are missing."
        )
    return notes
