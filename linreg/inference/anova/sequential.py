"""R's `anova` of one fit: each term is tested after those before it."""

from itertools import pairwise

import numpy as np

from linreg.fitting.fit import Fit
from linreg.fitting.likelihood import LikelihoodFit
from linreg.inference.anova.tables import (
    deviance_test,
    response_line,
    score_after_refit,
    score_test,
    table_of_tests,
    wald_table,
)
from linreg.inference.distributions import ratio
from linreg.inference.wald import wald_for_terms
from linreg.report.table import Table


def variance_table(fit: Fit, test: str | None = None) -> Table:
    if fit.sandwich is not None:
        return _by_wald(fit)
    assign, n_terms = fit.design.assign[fit.solution.kept], len(fit.design.terms)
    with np.errstate(over="ignore"):
        squares = np.bincount(assign + 1, fit.solution.effects**2, n_terms + 1)[1:]
    df = np.bincount(assign + 1, minlength=n_terms + 1)[1:]
    shown = np.flatnonzero(df)  # R leaves out a term that is wholly aliased
    rows, squares, df = [fit.design.labels[i] for i in shown], squares[shown], df[shown]
    all_df, all_squares = [*df, fit.df_residual], [*squares, fit.deviance]
    columns = {"Df": all_df, "Sum Sq": all_squares, "Mean Sq": ratio(all_squares, all_df)}
    columns |= deviance_test(fit, squares, df, test, "F value")
    heading = f"Analysis of Variance Table\n\n{response_line(fit)}"
    return table_of_tests(fit, columns, [*rows, "Residuals"], heading)


def deviance_table(fit: LikelihoodFit, test: str | None) -> Table:
    if fit.sandwich is not None:
        return _by_wald(fit)
    # A glm's null deviance is at hand, and its null model has one coefficient at most.
    models = [(fit.null_deviance, int(fit.design.intercept))] if isinstance(fit, Fit) else []
    sizes = range(len(models), len(fit.design.terms))
    models += fit.deviances([fit.design.only(range(-1, size)) for size in sizes])
    if len(models) == len(fit.design.terms):
        models.append((fit.deviance, fit.rank))
    deviances, ranks = np.array(models).T
    df = np.diff(ranks, prepend=np.nan)
    drops = np.where(df == 0, 0.0, -np.diff(deviances, prepend=np.nan)).clip(0)
    left = fit.df_residual + fit.rank - ranks
    columns = {"Df": df, "Deviance": drops, "Resid. Df": left, "Resid. Dev": deviances}
    if test == "Rao":
        nested = [fit.data.only(range(-1, i)) for i in range(len(df))]
        scores = [score_after_refit(fit, small, large) for small, large in pairwise(nested)]
        columns |= score_test(fit, [np.nan, *scores], df)
    else:
        columns |= deviance_test(fit, drops, df, test)
    family = fit.family
    model = f"{family.title}, link: {family.link.name}" if isinstance(fit, Fit) else fit.function
    heading = (
        f"Analysis of Deviance Table\n\nModel: {model}\n\n"
        f"{response_line(fit)}\n\nTerms added sequentially (first to last)\n\n"
    )
    return table_of_tests(fit, columns, ["NULL", *fit.design.labels], heading)


def _by_wald(fit: LikelihoodFit) -> Table:
    """Each term's statistic is that of it and all later terms, less that of the later ones."""
    end = len(fit.design.terms)
    tails = np.array([wald_for_terms(fit, range(i, end)) for i in range(end + 1)])
    statistics, df = -np.diff(tails, axis=0).T
    return wald_table(
        fit, statistics, df, fit.design.labels, "Wald tests, terms added sequentially"
    )
