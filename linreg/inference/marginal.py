"""car's `Anova`. Type II tests a term after all that do not contain it; Type III after all."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from linreg.arrays import Floats
from linreg.design.contrasts import Contrast
from linreg.errors import LinregError
from linreg.fitting.fit import Fit
from linreg.fitting.generalized import GeneralizedFit
from linreg.formula.formula import Term
from linreg.inference.distributions import chi_squared_tail, ratio
from linreg.inference.sandwich import as_robust_as
from linreg.inference.tables import f_test, response_line, table_of_tests, wald_test
from linreg.inference.wald import wald_for_dropping
from linreg.progress import tracked
from linreg.report.table import Table


def marginal_table(fit: Fit, kind: int | str) -> Table:
    if str(kind).upper() not in ("2", "3", "II", "III"):
        raise LinregError(
            f"type must be 2, 3, 'II' or 'III'; got {kind!r}. For Type I, use anova()."
        )
    fit.require_residual_df("Anova", int(fit.estimates_dispersion))
    by_ratio = isinstance(fit, GeneralizedFit) and fit.sandwich is None
    third = str(kind).upper() in ("3", "III") or not (fit.design.terms or by_ratio)
    if third and fit.design.factors:
        recoded = fit.data.with_design(fit.design.with_contrast(Contrast("sum")))
        fit.require_full_rank("A Type III test")
        fit = as_robust_as(fit.refitted(recoded), fit)
    if third:
        fit.require_full_rank("A Type III test")
    tested = list(range(-(third and fit.design.intercept and not by_ratio), len(fit.design.terms)))
    loss = cache(lambda dropped: np.array(cost_of_dropping(fit, dropped)))
    relatives = [frozenset() if third else found for found in containing(fit.design.plain_terms)]
    relatives.append(frozenset())  # of the intercept
    rises = [
        loss(relatives[i] | {i}) - loss(relatives[i]) for i in tracked(tested, "Terms", len(tested))
    ]
    rise, df = np.reshape(rises, (-1, 2)).T
    rise = np.where(df > 0, rise.clip(0), np.nan)
    rows = [[*fit.design.labels, "(Intercept)"][i] for i in tested]
    tests = f"(Type {'III' if third else 'II'} tests)"
    if fit.sandwich is not None:
        return wald_table(fit, rise, df, rows, f"Analysis of Deviance Table {tests}")
    if by_ratio:
        scaled = ratio(rise, fit.dispersion)
        columns = {"LR Chisq": scaled, "Df": df, "Pr(>Chisq)": chi_squared_tail(scaled, df)}
        return table_of_tests(
            fit, columns, rows, f"Analysis of Deviance Table {tests}\n\n{response_line(fit)}"
        )
    columns = {"Sum Sq": [*rise, fit.deviance], "Df": [*df, fit.df_residual]}
    columns |= f_test(rise, df, fit.dispersion, fit.df_residual, "F value")
    return table_of_tests(
        fit, columns, [*rows, "Residuals"], f"Anova Table {tests}\n\n{response_line(fit)}"
    )


def cost_of_dropping(fit: Fit, dropped: frozenset[int]) -> tuple[float, int]:
    """The rise in deviance, or for a robust fit the Wald statistic; and its degrees of freedom."""
    if not dropped:
        return 0.0, 0
    if fit.sandwich is not None:
        return wald_for_dropping(fit, fit.root, dropped)
    if not isinstance(fit, GeneralizedFit):  # for least squares, the two are the same
        return wald_for_dropping(fit, fit.solution.inverse, dropped)
    deviance, rank = fit.submodel(term for term in fit.all_terms if term not in dropped)
    return deviance - fit.deviance, fit.rank - rank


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


def wald_table(fit: Fit, statistics: Floats, df: Floats, rows: list[str], title: str) -> Table:
    residuals = fit.test_df < np.inf
    columns = {"Df": [*df, *[fit.test_df] * residuals]} | wald_test(fit, statistics, df)
    return table_of_tests(
        fit, columns, rows + ["Residuals"] * residuals, f"{title}\n\n{response_line(fit)}"
    )
