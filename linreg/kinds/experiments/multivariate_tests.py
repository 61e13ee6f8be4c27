"""Tests of several responses together: R's `anova` and `summary.manova`, and car's `Anova`.

H and E are the sums of squares and products of a hypothesis and of the residuals. Each test is a
function of the eigenvalues of H E^-1. With q degrees of freedom and p responses there are
min(p, q) of them, and when there is one, all four tests are the same and exact.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import cast

import numpy as np
import pandas as pd
from scipy.linalg import eigvalsh, solve_triangular, svdvals

from linreg.arrays import Floats
from linreg.errors import LinregError, listed, one_of
from linreg.fitting.linear import LinearFit
from linreg.inference.anova.nested_fits import comparison_table
from linreg.inference.anova.wald_tests import NUMERALS, containing
from linreg.inference.distributions import f_tail
from linreg.kinds.experiments.responses_fit import (
    MultivariateFit,
    fit_least_squares,
    response_names,
)
from linreg.kinds.experiments.strata_fit import GRAND_MEAN, StratifiedFit
from linreg.kinds.experiments.stratum import Stratum
from linreg.kinds.experiments.variance_tables import (
    UNBALANCED,
    VarianceTables,
    depends_on_order,
    index_of,
    strata_notes,
    tested_strata,
)
from linreg.report.table import Table
from linreg.solve.least_squares import least_squares

APPROXIMATION = ["approx F", "num Df", "den Df", "Pr(>F)"]
# Each test gives its statistic, the ratio of explained to unexplained that it implies, and two df.
Parts = tuple[float, float, float, float]


def sequential_tests(fit: MultivariateFit, test: str, intercept: bool, heading: str = "") -> Table:
    stratum = _testable(fit)
    table = _sequential(stratum, fit.first, test, intercept)
    footer = UNBALANCED * (not heading and depends_on_order(fit.decomposition, fit.first.design))
    return Table.of(table, heading=heading, footer=footer, style="anova")


def strata_tests(fit: StratifiedFit, test: str) -> Table:
    tables = {}
    for name, stratum in tested_strata(fit).items():
        if stratum.sequential.by_term() and (df := stratum.sequential.df_residual):
            _require_df(fit.first, df, f"the stratum {name}")
            _require_independent(stratum, fit.first)
        tables[name] = _sequential(stratum, fit.first, test, intercept=False)
    table = pd.concat(tables)
    index = index_of(table.index, ["stratum", "term"])
    return VarianceTables.showing(table.to_numpy(), index, table.columns, strata_notes(fit), 5)


def marginal_tests(fit: MultivariateFit, kind: int | str, test: str) -> Table:
    """Type II tests a term after all that do not contain it; Type III after all."""
    test, first = one_of("test", test, TESTS), fit.first
    numeral = NUMERALS[one_of("type", str(kind), NUMERALS)]
    design, terms = first.design, first.all_terms
    if numeral == "III" or not design.terms:  # with no terms, car tests the intercept
        numeral = "III"
        first.require_full_rank("A Type III test")
        if design.factors:  # in this coding the tests depend on no baseline
            data = first.data.with_design(design.sum_coded())
            fit = cast(MultivariateFit, fit_least_squares(data, first.tol))
        set_aside = dict.fromkeys(terms[design.first :], frozenset[int]())
    else:
        set_aside = dict(enumerate(containing(design.plain_terms)))
    stratum = _testable(fit)
    effects = {
        term: stratum.effects_after(term, [other for other in terms if other not in others])
        for term, others in set_aside.items()
    }
    table = _tests(effects, stratum, first, test).rename(columns={test: "test stat"})
    heading = f"Type {numeral} MANOVA Tests: {test} test statistic"
    return Table.of(table, heading=heading, style="anova")


def nested_tests(fits: Sequence[MultivariateFit], test: str) -> Table:
    """Each fit against the one before, with the residuals of the largest."""
    test, count = one_of("test", test, TESTS), len(fits[0].responses)
    if any(len(fit.responses) != count for fit in fits):
        raise LinregError("The models have different responses. Fit them with the same ones.")
    heading = comparison_table([fit.first for fit in fits]).heading  # which checks the nesting
    decompositions = [_testable(fit).sequential for fit in fits]
    largest = min(decompositions, key=lambda decomposition: decomposition.df_residual)
    tests = [[np.nan] * 6]
    for before, after in pairwise(decompositions):
        a, b = (
            _whitened(decomposition.residual, largest.residual) for decomposition in (before, after)
        )
        df = after.df_residual - before.df_residual
        roots = eigvalsh(np.sign(df) * (b.T @ b - a.T @ a)).clip(0)[::-1]
        tests.append([df, *multivariate_test(test, roots, count, abs(df), largest.df_residual)])
    table = pd.DataFrame(tests, range(1, len(fits) + 1), ["Df", test, *APPROXIMATION])
    table.insert(
        0, "Res.Df", residual_df := [decomposition.df_residual for decomposition in decompositions]
    )
    # The generalized variance is the geometric mean of the covariance's eigenvalues.
    logarithms = [
        np.log(np.abs(decomposition.residual.diagonal())).mean() for decomposition in decompositions
    ]
    table.insert(2, "Gen.var.", np.exp(2 * np.array(logarithms)) / residual_df)
    return Table.of(table, heading=heading, style="anova")


def _sequential(stratum: Stratum, fit: LinearFit, test: str, intercept: bool) -> pd.DataFrame:
    decomposition = stratum.sequential
    table = _tests(decomposition.by_term(intercept), stratum, fit, one_of("test", test, TESTS))
    if decomposition.df_residual:
        table.loc["Residuals", "Df"] = decomposition.df_residual
    return table


def _tests(effects: dict[int, Floats], stratum: Stratum, fit: LinearFit, test: str) -> pd.DataFrame:
    residual, df = stratum.sequential.residual, stratum.sequential.df_residual
    rows = []
    for part in effects.values():
        roots = svdvals(_whitened(part, residual)) ** 2 if len(part) and df else np.empty(0)
        rows.append([len(part), *multivariate_test(test, roots, len(residual), len(part), df)])
    labels = [fit.design.labels[term] if term >= 0 else GRAND_MEAN for term in effects]
    return pd.DataFrame(rows, labels, ["Df", test, *APPROXIMATION], dtype=float)


def _whitened(rows: Floats, residual: Floats) -> Floats:
    """In the coordinates in which the residuals' cross-products are the identity."""
    return solve_triangular(residual, rows.T, trans="T").T


def _testable(fit: MultivariateFit) -> Stratum:
    _require_df(fit.first, fit.first.df_residual, "this fit")
    _require_independent(fit.stratum, fit.first)
    return fit.stratum


def _require_df(fit: LinearFit, df: int, owner: str) -> None:
    if df < len(names := response_names(fit.data)):
        raise LinregError(
            f"A multivariate test of {len(names):,} responses needs as many residual degrees of "
            f"freedom, and {owner} has {df:,}. Use fewer responses, or test each by itself with "
            "aov(...).summary()."
        )


def _require_independent(stratum: Stratum, fit: LinearFit) -> None:
    residual = stratum.sequential.residual
    kept = least_squares(np.pad(residual, (0, 1)), stratum.noise[-len(residual) :]).kept
    if len(kept) < len(residual):
        raise LinregError(
            "A multivariate test needs responses whose residuals are not collinear. Leave out "
            f"{listed(np.delete(response_names(fit.data), kept))}, which the other responses and "
            "the terms determine."
        )


def multivariate_test(name: str, roots: Floats, p: int, q: int, df: int) -> list[float]:
    """The statistic, F, its two df and its p-value. `roots` has the largest eigenvalue first."""
    if not (q and df):
        return [np.nan] * 5
    statistic, odds, numdf, dendf = TESTS[name](roots[: min(p, q)], p, q, df)
    f = odds * dendf / numdf if dendf > 0 else np.nan
    return [statistic, f, numdf, dendf, f_tail(f, numdf, dendf)]


def _pillai(roots: Floats, p: int, q: int, df: int) -> Parts:
    trace, s = np.sum(roots / (1 + roots)), len(roots)
    return trace, trace / np.sum(1 / (1 + roots)), p * q, s * (df - p + s)


def _wilks(roots: Floats, p: int, q: int, df: int) -> Parts:
    """Rao's (1951) approximation."""
    logarithm = np.log1p(roots).sum()
    power = np.sqrt(((p * q) ** 2 - 4) / (p**2 + q**2 - 5)) if p**2 + q**2 > 5 else 1.0
    dendf = (df - (p - q + 1) / 2) * power - p * q / 2 + 1
    return np.exp(-logarithm), np.expm1(logarithm / power), p * q, dendf


def _hotelling_lawley(roots: Floats, p: int, q: int, df: int) -> Parts:
    return roots.sum(), roots.mean(), p * q, len(roots) * (df - p - 1) + 2


def _roy(roots: Floats, p: int, q: int, df: int) -> Parts:
    """This F is an upper bound, so its p-value is a lower bound."""
    return roots[0], roots[0], max(p, q), df - max(p, q) + q


TESTS: dict[str, Callable[[Floats, int, int, int], Parts]] = {
    "Pillai": _pillai,
    "Wilks": _wilks,
    "Hotelling-Lawley": _hotelling_lawley,
    "Roy": _roy,
}
