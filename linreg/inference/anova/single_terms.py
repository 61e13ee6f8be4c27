"""R's `drop1` and `add1`: the fit beside each model that is one term away."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real

import numpy as np

from linreg.arrays import Floats
from linreg.design.specification import Specification
from linreg.errors import LinregError, listed, warn
from linreg.expressions.caller import Caller
from linreg.fitting.fit import Fit
from linreg.fitting.likelihood import LikelihoodFit
from linreg.formula.formula import Term
from linreg.inference.anova.tables import (
    Columns,
    f_test,
    formula_text,
    rao_score,
    score_after_refit,
    table_of_tests,
    wald_test,
)
from linreg.inference.anova.types_2_and_3 import costs_of_dropping
from linreg.inference.anova.wald_tests import containing
from linreg.inference.covariance.sandwich import as_robust_as
from linreg.inference.distributions import chi_squared_tail, ratio
from linreg.inference.wald import wald_for_terms
from linreg.progress import tracked
from linreg.report.table import Table


def drop_one(
    fit: LikelihoodFit, scope: str | Sequence[str] | None, k: float, test: str | None
) -> Table:
    chosen = droppable(fit.design.plain_terms) if scope is None else _terms_in(scope, fit)
    costs = costs_of_dropping(fit, [frozenset([i]) for i in chosen])
    rises, df = np.array([(np.nan, np.nan), *costs]).T
    columns = _columns(fit, rises, df, k, test, adding=False)
    if test == "Rao":
        smaller = (fit.data.with_design(fit.without([i])) for i in chosen)
        columns |= _score_test(fit, [score_after_refit(fit, s, fit.data) for s in smaller], df)
    return _table(fit, columns, [fit.design.labels[i] for i in chosen], "deletions")


def add_one(
    fit: LikelihoodFit, scope: str | Sequence[str], k: float, test: str | None, caller: Caller
) -> Table:
    upper = widened(fit.spec, scope, caller)
    present = fit.design.plain_terms
    if not (candidates := addable(present, upper.formula.terms)):
        raise LinregError("The scope has no term that can be added. Write it as '~ . + x + z'.")
    formula = fit.spec.formula.with_terms([*present, *candidates])
    large = fit.refit(upper.with_formula(formula, tuple(fit.spec.variables.values())))
    place = {frozenset(term): i for i, term in enumerate(large.design.plain_terms)}
    old, new = ([place[frozenset(term)] for term in some] for some in (present, candidates))
    if large.nobs < fit.nobs:
        warn(
            f"The new terms have missing values, so all fits use the {large.nobs:,} complete rows."
        )
        fit = as_robust_as(fit.refit(large.data.only([-1, *old])), fit)
    models = [[-1, *old, i] for i in new]
    if fit.sandwich is None:
        drops, df = np.array([(np.nan,) * 2, *_gains(fit, large, models)]).T
        columns = _columns(fit, drops, df, k, test, adding=True)
        if test == "Rao":
            scores = [rao_score(fit, large.data.only(terms)) for terms in models]
            columns |= _score_test(fit, scores, df)
    else:
        gains = [_robust_gain(fit, large, terms) for terms in tracked(models, "Terms", len(new))]
        statistics, df, test_df = np.array([(np.nan,) * 3, *gains]).T
        columns = {"Df": df} | wald_test(fit, statistics, df, test_df)
    return _table(fit, columns, list(map(":".join, candidates)), "additions")


def _table(fit: LikelihoodFit, columns: Columns, terms: list[str], changes: str) -> Table:
    heading = f"Single term {changes}\n\nModel:\n{formula_text(fit)}"
    return table_of_tests(fit, columns, ["<none>", *terms], heading)


def droppable(terms: Sequence[Term]) -> list[int]:
    """A main effect stays while its interaction does."""
    return [i for i, relatives in enumerate(containing(terms)) if not relatives]


def addable(present: Sequence[Term], scope: Sequence[Term]) -> list[Term]:
    """An interaction waits for those of its parts that are in the scope."""
    known = set(map(frozenset, present))
    absent = [term for term in scope if frozenset(term) not in known]
    waiting = frozenset().union(*containing(absent))
    return [term for i, term in enumerate(absent) if i not in waiting]


def widened(spec: Specification, scope: str | Sequence[str], caller: Caller) -> Specification:
    """A term of a kind's own, such as strata(g), changes the likelihood and is no candidate."""
    upper = spec.updated(scope_text(scope), {}, caller)
    if {*upper.formula.parts} - {*spec.formula.parts}:
        raise LinregError(
            f"A scope can add only ordinary terms, and {scope!r} adds another sort, such as strata "
            "or a random term. Add that with update()."
        )
    return upper


def scope_text(scope: str | Sequence[str]) -> str:
    if isinstance(scope, list | tuple):
        return "~ " + (" + ".join(map(str, scope)) or "1")
    if not isinstance(scope, str):
        raise LinregError(f"A scope is text, such as '~ . + x + z'; got {scope!r}.")
    return scope if "~" in scope else f"~ {scope}"


def criterion(fit: LikelihoodFit, deviances: Floats, ranks: Floats, k: float) -> Floats:
    """R's AIC for models near the fit. For a linear model it leaves out a constant."""
    if not isinstance(k, Real) or not 0 <= k < np.inf:
        raise LinregError(
            f"k must be a number of at least 0; got {k!r}. It is the charge for a coefficient: "
            "AIC has k=2, and BIC has k=np.log(fit.nobs)."
        )
    with np.errstate(invalid="ignore"):  # a perfect fit's likelihood is infinite
        return fit.minus_2_loglik(deviances) + fit.aic_constant + k * ranks


def _columns(
    fit: LikelihoodFit, changes: Floats, df: Floats, k: float, test: str | None, adding: bool
) -> Columns:
    """The first change, which is NaN, stands for the fit itself."""
    if fit.sandwich is not None:
        return {"Df": df} | wald_test(fit, changes, df)
    sign = 1 if adding else -1
    deviances = (fit.deviance - sign * np.append(0.0, changes[1:])).clip(min(fit.deviance_floor, 0))
    ranks = fit.rank + sign * np.nan_to_num(df)
    aic = criterion(fit, deviances, ranks, k)
    columns = {"Df": df} | fit.conventions.deviance_columns(deviances, changes)
    if fit.family.loglik is not None:
        columns["AIC"] = aic
    if test == "Rao":  # which needs more than the deviances
        return columns
    if (test or fit.conventions.usual_test) == "F":
        df_residual = fit.nobs - ranks if adding else fit.df_residual
        variance = ratio(deviances if adding else fit.deviance, df_residual)
        return columns | f_test(changes, df, variance, df_residual, "F value")
    doubled = fit.minus_2_loglik(deviances)
    with np.errstate(invalid="ignore"):
        statistics = np.where(np.isnan(df), np.nan, np.abs(doubled - doubled[0]))
    name = "scaled dev." if fit.estimates_dispersion else "LRT"
    columns |= fit.conventions.shown({name: statistics})
    return columns | {"Pr(>Chi)": chi_squared_tail(statistics, df)}


def _score_test(fit: LikelihoodFit, scores: list[float], df: Floats) -> Columns:
    scaled = ratio([np.nan, *scores], fit.dispersion)
    name = "scaled Rao sc." if fit.estimates_dispersion else "Rao score"
    return {name: scaled, "Pr(>Chi)": chi_squared_tail(scaled, df)}


def _terms_in(scope: str | Sequence[str], fit: LikelihoodFit) -> list[int]:
    """The positions of the scope's terms. a:b and b:a are one term."""
    terms = [set(term) for term in fit.design.plain_terms]
    wanted = fit.spec.formula.updated(scope_text(scope)).terms
    if strangers := [":".join(term) for term in wanted if set(term) not in terms]:
        raise LinregError(
            f"{listed(strangers)} is not a term of the model, which has "
            f"{listed(fit.design.labels) or 'none'}."
        )
    return sorted(terms.index(set(term)) for term in wanted)


def _gains(
    fit: LikelihoodFit, large: LikelihoodFit, models: list[list[int]]
) -> list[tuple[float, int]]:
    """What each set of the large model's terms adds to the fit, at the fit's own theta."""
    if fit.family.estimates_theta:
        assert isinstance(large, Fit)
        large = replace(large, family=fit.family)
    return [
        (max(fit.deviance - deviance, 0.0) if rank > fit.rank else 0.0, rank - fit.rank)
        for deviance, rank in large.deviances([large.design.only(terms) for terms in models])
    ]


def _robust_gain(
    fit: LikelihoodFit, large: LikelihoodFit, terms: list[int]
) -> tuple[float, int, float]:
    """The Wald statistic of the last term, its df, and the df of the model that tests it."""
    wider = as_robust_as(large.refit(large.data.only(terms)), fit)
    return *wald_for_terms(wider, [len(terms) - 2]), wider.test_df
