"""Wald tests of whole terms and of hypotheses, which need only a fit's estimates."""

from collections.abc import Collection, Sequence
from typing import TypeVar

import numpy as np
from scipy.linalg import solve_triangular

from linreg.arrays import Floats
from linreg.errors import LinregError, one_of
from linreg.fitting.estimates import Estimates
from linreg.fitting.fitted import Fitted
from linreg.formula.formula import Term
from linreg.inference.anova.tables import Columns, response_line, table_of_tests
from linreg.inference.covariance.sandwich import as_robust_as
from linreg.inference.distributions import chi_squared_tail, f_tail, is_normal, ratio
from linreg.inference.wald import term_rows, wald
from linreg.report.table import Table
from linreg.solve.triangle import triangular

SomeFit = TypeVar("SomeFit", bound=Fitted)

NUMERALS = {"2": "II", "II": "II", "3": "III", "III": "III"}


def type_numeral(kind: int | str) -> str:
    if (numeral := NUMERALS.get(str(kind).upper())) is None:
        raise LinregError(
            f"type must be 2, 3, 'II' or 'III'; got {kind!r}. For Type I, use anova()."
        )
    return numeral


def marginal_wald_table(fit: Fitted, kind: int | str, test: str | None) -> Table:
    """car's `Anova`. By default, the tests are F tests if the coefficients have t tests."""
    numeral = type_numeral(kind)
    chosen = test and one_of("test", test, ("Wald", "Chisq", "F"))
    if chosen == "F" and is_normal(fit.estimates.df):
        raise LinregError("This fit has z tests, and so chi-squared tests. Leave test= out.")
    tested, hypotheses = marginal_hypotheses(fit, numeral)
    columns = wald_columns(tested.estimates, hypotheses, by_chi_squared=chosen == "Chisq")
    title = f"Analysis of Deviance Table (Type {numeral} Wald tests)"
    return table_of_tests(fit, columns, fit.design.labels, f"{title}\n\n{response_line(fit)}")


def marginal_hypotheses(fit: SomeFit, numeral: str) -> tuple[SomeFit, list[Floats]]:
    """The fit whose coefficients are tested, and for each term the L of its hypothesis L b = 0."""
    terms = fit.design.plain_terms
    if numeral == "III":
        fit = sum_coded(fit)
    relatives = containing(terms) if numeral == "II" else [frozenset()] * len(terms)
    return fit, [hypothesis_of(fit, term, others) for term, others in enumerate(relatives)]


def hypothesis_of(fit: Fitted, term: int, set_aside: Collection[int]) -> Floats:
    """That a term is not needed once those `set_aside` are gone (Fox and Weisberg 2019, 5.3).

    Of the restrictions that drop them all, these are uncorrelated with those that drop the others.
    """
    both = term_rows(fit, [term, *set_aside])
    if not len(others := term_rows(fit, set_aside)):
        return both
    root = fit.estimates.root
    whitened = solve_triangular(triangular((both @ root).T), both, trans="T")
    covariances = (whitened @ root) @ (others @ root).T
    return np.linalg.qr(covariances, mode="complete").Q[:, len(others) :].T @ whitened


def wald_columns(
    estimates: Estimates,
    hypotheses: Sequence[Floats],
    targets: Floats | float = 0.0,
    by_chi_squared: bool = False,
) -> Columns:
    """For each L, the test of L b = targets. It is NaN where L has no rows."""
    df = np.array([len(rows) for rows in hypotheses], float)
    statistics = np.array([wald(estimates, L, targets) if len(L) else np.nan for L in hypotheses])
    if by_chi_squared or is_normal(estimates.df):
        return {"Chisq": statistics, "Df": df, "Pr(>Chisq)": chi_squared_tail(statistics, df)}
    joint = [estimates.df_of_joint(L) if len(L) else (np.nan, np.nan) for L in hypotheses]
    df_residual, factors = np.reshape(joint, (-1, 2)).T
    f = factors * ratio(statistics, df)
    return {"F": f, "Df": df, "Df.res": df_residual, "Pr(>F)": f_tail(f, df, df_residual)}


def containing(terms: Sequence[Term]) -> list[frozenset[int]]:
    """For each term, the higher-order terms that contain it."""
    terms_with: dict[str, set[int]] = {}
    for i, term in enumerate(terms):
        for label in term:
            terms_with.setdefault(label, set()).add(i)
    return [
        frozenset(set.intersection(*map(terms_with.__getitem__, term)) - {i})
        for i, term in enumerate(terms)
    ]


def sum_coded(fit: SomeFit) -> SomeFit:
    """The same fit, in the coding under which a Type III test depends on no baseline."""
    fit.require_full_rank("A Type III test")
    if not fit.design.factors:
        return fit
    recoded = fit.refit(fit.data.with_design(fit.design.sum_coded()))
    recoded.require_full_rank("A Type III test")
    return as_robust_as(recoded, fit)
