"""car's `Anova`. Type II tests a term after all that do not contain it; Type III after all.

See Fox and Weisberg (2019, chapter 5).
"""

from collections.abc import Sequence

import numpy as np

from linreg.arrays import Floats
from linreg.errors import LinregError, one_of
from linreg.fitting.fit import Fit
from linreg.fitting.likelihood import Criterion, LikelihoodFit
from linreg.fitting.residuals import residuals_of
from linreg.inference.anova.tables import f_test, response_line, table_of_tests, wald_table
from linreg.inference.anova.wald_tests import containing, sum_coded, type_numeral
from linreg.inference.distributions import chi_squared_tail, ratio
from linreg.inference.wald import wald_for_terms
from linreg.report.table import Table


def marginal_table(fit: LikelihoodFit, kind: int | str, test: str | None = None) -> Table:
    numeral, test = type_numeral(kind), _chosen_test(fit, test)
    if isinstance(fit, Fit) and (fit.estimates_dispersion or test == "F"):
        fit.require_residual_df("Anova")
    if not fit.design.terms and test in fit.conventions.tests_of_intercept:
        numeral = "III"  # as in car, which then tests the intercept
    if numeral == "III":
        rises, df = type_3_rises(fit, by_wald=test == "Wald")
    else:
        set_aside = dict(enumerate(containing(fit.design.plain_terms)))
        rises, df = _rises(fit, set_aside, by_wald=test == "Wald")
    rows = ["(Intercept)"] * (len(df) - len(fit.design.terms)) + fit.design.labels
    title = f"Analysis of Deviance Table (Type {numeral} tests)"
    if fit.sandwich is not None:
        return wald_table(fit, rises, df, rows, title)
    about = response_line(fit)
    if test == "Wald":
        columns = {"Df": df, "Chisq": rises, "Pr(>Chisq)": chi_squared_tail(rises, df)}
    elif test == "LR":
        scaled = ratio(rises, fit.dispersion)
        columns = {"LR Chisq": scaled, "Df": df, "Pr(>Chisq)": chi_squared_tail(scaled, df)}
    else:
        if isinstance(fit, Fit) and fit.conventions.f_by_pearson:
            pearson = residuals_of(fit, "pearson")
            error = fit.data.reduce(lambda matrix: np.square(pearson(matrix.counted())).sum())
            about += "\nError estimate based on Pearson residuals\n"
        else:
            title, error = f"Anova Table (Type {numeral} tests)", fit.deviance
        dispersion, rows = ratio(error, fit.df_residual), [*rows, "Residuals"]
        columns = {"Sum Sq": [*rises, error], "Df": [*df, fit.df_residual]}
        columns |= f_test(rises, df, dispersion, fit.df_residual, "F value")
    return table_of_tests(fit, columns, rows, f"{title}\n\n{about}")


def type_3_rises(fit: LikelihoodFit, by_wald: bool) -> tuple[Floats, Floats]:
    """Recoding the factors takes the rows, so a saved lm has those of its usual test with it."""
    known, is_usual = fit.data.remembered, by_wald == (fit.sandwich is not None)
    if known is not None and known.type_3 is not None and is_usual:
        return known.type_3[0].copy(), known.type_3[1].copy()
    test = "Wald" if by_wald else "LR"
    with_intercept = fit.design.intercept and test in fit.conventions.tests_of_intercept
    terms = fit.all_terms[0 if with_intercept else 1 :]
    return _rises(sum_coded(fit), dict.fromkeys(terms, frozenset[int]()), by_wald)


def _chosen_test(fit: LikelihoodFit, test: str | None) -> str:
    usual = "Wald" if fit.sandwich is not None else fit.conventions.marginal_test
    if test is None:
        return usual
    chosen = one_of("test", test, ("LR", "Wald", "F"))
    if fit.sandwich is None:
        return chosen
    if chosen == "LR" or (chosen == "F" and fit.test_df == np.inf):
        raise LinregError("A robust fit has Wald tests. Leave test= out.")
    return usual


def costs_of_dropping(
    fit: LikelihoodFit, sets: Sequence[frozenset[int]], criterion: Criterion | None = None
) -> list[tuple[float, int]]:
    """For each set of terms: the rise in deviance, or a robust fit's Wald statistic; and the df."""
    if fit.sandwich is not None:
        return [wald_for_terms(fit, dropped) for dropped in sets]
    if isinstance(fit, Fit) and fit.is_least_squares:  # for least squares, the two are the same
        return [wald_for_terms(fit, dropped, fit.unscaled_estimates) for dropped in sets]
    found = fit.deviances([fit.without(dropped) for dropped in sets], criterion)
    return [
        (max(deviance - fit.deviance, 0.0) if rank < fit.rank else 0.0, fit.rank - rank)
        for deviance, rank in found
    ]


def _rises(
    fit: LikelihoodFit, set_aside: dict[int, frozenset[int]], by_wald: bool
) -> tuple[Floats, Floats]:
    """What dropping each term costs once some others are set aside, and on how many df."""
    pairs = [(others | {term}, others) for term, others in set_aside.items()]
    sets = list(dict.fromkeys(dropped for pair in pairs for dropped in pair if dropped))
    costs = [wald_for_terms(fit, s) for s in sets] if by_wald else costs_of_dropping(fit, sets)
    cost = {frozenset[int](): (0.0, 0)} | dict(zip(sets, costs, strict=True))
    with np.errstate(invalid="ignore"):  # both costs may be infinite
        changes = [np.subtract(cost[more], cost[fewer]) for more, fewer in pairs]
    rises, df = np.reshape(changes, (-1, 2)).T
    return np.where(df > 0, rises.clip(0), np.nan), df
