"""R's `summary` of an aov: a table of variance for each stratum and each response."""

from collections.abc import Iterable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.design.design import Design
from linreg.errors import LinregError, listed
from linreg.fitting.linear import LinearFit
from linreg.inference.distributions import f_tail, ratio
from linreg.kinds.experiments.responses_fit import MultivariateFit, response_names
from linreg.kinds.experiments.strata_fit import GRAND_MEAN, StratifiedFit
from linreg.kinds.experiments.stratum import Decomposition, Stratum
from linreg.report.grid import aligned, label
from linreg.report.layouts import missing_note
from linreg.report.printout import Part, TableInParts
from linreg.report.table import Table

COLUMNS = ["Df", "Sum Sq", "Mean Sq", "F value", "Pr(>F)"]
SPHERICITY = ["W", "p_value", "GG", "p_GG", "HF", "p_HF"]
TITLES = {"stratum": "Error: {}", "response": " Response {} :"}
MAX_TABLES = 20
OVERLAP = 1e-7  # less than this is rounding
UNBALANCED = (
    "The design is unbalanced, so these tests depend on the order of the terms:\n"
    "each is tested after those above it."
)


class VarianceTables(TableInParts):
    """One table at full precision, which prints as R's table for each stratum or response."""

    _metadata = [*Table._metadata, "_label_width"]  # noqa: RUF012
    _label_width = (
        0  # R leaves room for the label of the intercept, though it does not show that row
    )

    @classmethod
    def showing(
        cls,
        values: Floats,
        index: Any,
        columns: Any,
        notes: list[str],
        digits: int,
        label_width: int = 0,
    ) -> Table:
        tables = cls.of(
            values, index, columns, footer="\n".join(filter(None, notes)), digits=digits
        )
        tables.__dict__["_label_width"] = label_width
        return tables

    def _parts(self) -> Iterable[Part]:
        outer = self.index.names[:-1]
        groups = self.groupby(outer, sort=False) if outer else [((), self)]
        titles: list[str] = []
        for number, (keys, rows) in enumerate(groups):
            if number == MAX_TABLES and "response" in outer:
                yield from ["", f"[{len(groups) - number:,} tables left out]"]
                break
            rows = rows.droplevel(outer) if outer else rows
            if rows.index[-1] != "Residuals":  # with no residuals there are no tests
                rows = rows.dropna(axis="columns", how="all")
            labels = aligned([label(term) for term in rows.index], "left", self._label_width)
            before = titles[:-1]
            titles = [TITLES[name].format(label(k)) for name, k in zip(outer, keys, strict=True)]
            heading = "\n".join(title for title in titles if title not in before)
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


def aov_table(fit: LinearFit) -> Table:
    decomposition, design = decomposition_of(fit), fit.design
    terms, values = variance_rows(decomposition, design)
    if fit.is_constant:
        values[:, -2:] = np.nan
    notes = [missing_note(fit.data.tally.n_missing), *fit.notes]
    if depends_on_order(decomposition, design):
        notes.append(f"{UNBALANCED} Anova() does not depend on it.")
    return VarianceTables.showing(values, terms, COLUMNS, notes, 4, _label_width(design))


def response_tables(fit: MultivariateFit) -> Table:
    design = fit.first.design
    terms, values = variance_rows(fit.decomposition, design)
    index = index_of(product(fit.responses, terms), ["response", "term"])
    notes = [
        missing_note(fit.first.data.tally.n_missing),
        *fit.notes,
        UNBALANCED * depends_on_order(fit.decomposition, design),
    ]
    return VarianceTables.showing(values, index, COLUMNS, notes, 5, _label_width(design))


def strata_tables(fit: StratifiedFit) -> Table:
    responses, parts = response_names(fit.first.data), []
    keys: list[tuple[str, ...]] = []
    by_response = [responses] * (len(responses) > 1)
    for name, stratum in tested_strata(fit).items():
        terms, values = variance_rows(stratum.sequential, fit.first.design)
        keys += product([name], *by_response, terms)
        parts.append(values)
    index = index_of(keys, ["stratum", *["response"] * len(by_response), "term"])
    digits, notes = 5 if by_response else 4, [*_corrected_tests(fit), *strata_notes(fit)]
    return VarianceTables.showing(np.vstack(parts), index, COLUMNS, notes, digits)


def sphericity_table(fit: StratifiedFit) -> Table:
    if not fit.sphericity:
        raise LinregError(
            "sphericity is for a factor of three or more levels within subjects, with a stratum of "
            "its own, as in Error(subject / (a * b)). Each subject needs each cell equally often. "
            "With two levels, sphericity always holds."
        )
    return Table.of(
        np.array([*fit.sphericity.values()]),
        list(fit.sphericity),
        SPHERICITY,
        heading="Mauchly's test of sphericity, and corrected F tests\n",
        footer="GG and HF are the epsilons of Greenhouse-Geisser and Huynh-Feldt.",
        digits=4,
    )


def _corrected_tests(fit: StratifiedFit) -> list[str]:
    lines = [
        f"  {label(term)}: p = {p_gg:.3g} (epsilon = {gg:.3f})"
        for term, (_, _, gg, p_gg, _, _) in fit.sphericity.items()
    ]
    return ["Greenhouse-Geisser tests, which do not assume sphericity:", *lines] if lines else []


def _label_width(design: Design) -> int:
    return len(GRAND_MEAN) * design.intercept


def decomposition_of(fit: LinearFit) -> Decomposition:
    kept, factor = fit.solution.kept, fit.solution.factor
    parts = factor[:-1, :-1], factor[:-1, -1:], np.array([[fit.residual_norm]])
    return Decomposition(kept, fit.design.assign[kept], *parts, fit.df_residual)


def tested_strata(fit: StratifiedFit) -> dict[str, Stratum]:
    return {name: stratum for name, stratum in fit.strata.items() if name != GRAND_MEAN}


@np.errstate(over="ignore")
def sums_of_squares(
    decomposition: Decomposition, design: Design
) -> tuple[list[str], Integers, Floats]:
    """The rows of a table, their degrees of freedom, and a column of sums for each response."""
    rows = [
        (design.labels[t], len(effects), effects) for t, effects in decomposition.by_term().items()
    ]
    if decomposition.df_residual:
        rows.append(("Residuals", decomposition.df_residual, decomposition.residual))
    squares = np.array([np.square(roots).sum(axis=0) for _, _, roots in rows])
    shape = len(rows), decomposition.effects.shape[1]
    return [row[0] for row in rows], np.array([row[1] for row in rows]), squares.reshape(shape)


def variance_rows(decomposition: Decomposition, design: Design) -> tuple[list[str], Floats]:
    """The terms, and the values of their table for one response after another."""
    terms, df, squares = sums_of_squares(decomposition, design)
    means = squares.T / df
    f = np.full_like(means, np.nan)
    if decomposition.df_residual:
        f[:, :-1] = ratio(means[:, :-1], means[:, -1:])
    columns = df, squares.T, means, f, f_tail(f, df, decomposition.df_residual)
    return terms, np.stack(np.broadcast_arrays(*columns), axis=-1).reshape(-1, len(COLUMNS))


def index_of(keys: Iterable[tuple[str, ...]], names: list[str]) -> pd.MultiIndex:
    """Each level is in the order of its labels' first rows, which pandas then counts as sorted."""
    levels: list[dict[str, int]] = [{} for _ in names]
    columns = zip(levels, zip(*keys, strict=True), strict=False)
    codes = [[level.setdefault(key, len(level)) for key in column] for level, column in columns]
    labels = list(map(list, levels))
    return pd.MultiIndex(labels, codes or [[]] * len(names), names=names, verify_integrity=False)


def depends_on_order(decomposition: Decomposition, design: Design) -> bool:
    """Whether two terms of one degree, which a formula may have in either order, overlap."""
    terms, factor = decomposition.terms, np.abs(decomposition.factor)
    degrees = np.array([*map(len, design.plain_terms), 0])[terms]
    are_peers = (degrees[:, None] == degrees) & (terms[:, None] != terms)
    return bool((are_peers & (factor > OVERLAP * factor.diagonal())).any())


def strata_notes(fit: StratifiedFit) -> list[str]:
    design, strata = fit.first.design, tested_strata(fit).values()
    notes = [missing_note(fit.first.data.tally.n_missing), *fit.notes, *fit.layout]
    if fit.numbered:
        notes.append(f"In Error(), the numbers in {listed(fit.numbered)} are taken as labels.")
    if any(depends_on_order(stratum.sequential, design) for stratum in strata):
        notes.append(UNBALANCED)
    tested = [term for stratum in strata for term in stratum.sequential.by_term()]
    if split := [name for term, name in enumerate(design.labels) if tested.count(term) > 1]:
        notes.append(
            f"Tested in more than one stratum: {listed(split)}. That comes of a covariate,\n"
            "or of a design that is unbalanced, as when measures are missing."
        )
    return notes
