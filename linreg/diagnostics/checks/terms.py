"""Check the terms: are they straight, do they overlap, and do they separate the outcomes?"""

from dataclasses import replace
from functools import partial

import numpy as np

from linreg.diagnostics.checks.findings import ALPHA, NOTABLE, Finding, call, p_text, why_ok
from linreg.diagnostics.collinearity import generalized_inflation
from linreg.diagnostics.curvature import (
    AddedColumnsTest,
    plain_predictors,
    robust_test,
    tests_of_powers,
)
from linreg.errors import LinregError, listed
from linreg.expressions.scope import usage_in
from linreg.fitting.fit import Fit, solved
from linreg.fitting.generalized.fit import GeneralizedFit

MIN_SHARE = 0.01  # of the residual sum of squares, for a curve to matter
MAX_INFLATION = 10


def non_linearity(fit: Fit, name: str) -> Finding:
    found = partial(Finding, "non-linearity")
    if fit.doubts or fit.is_perfect:
        return found("not checked", "The estimates have not settled, or leave nothing to explain.")
    tried = tests_of_powers(fit, plain_predictors(fit))
    if not tried:
        return found("not checked", "The model has no predictor that could bend.")
    results = {label: (test.statistic, test.p_value) for label, test in tried.items()}
    # Unequal or dependent errors can pass for a curve, so a sandwich must bear out a small p-value.
    small = [k for k in tried if tried[k].p_value * len(tried) < NOTABLE]
    robust = {k: _by_sandwich(fit, k, tried[k]) for k in small if fit.sandwich is not None}
    # A sandwich rejects too often in small samples, so it may not raise an alarm on its own.
    for label, (_, p) in list(robust.items()):
        if tried[label].p_value * len(tried) >= ALPHA and p < tried[label].p_value:
            del robust[label]
    results |= robust
    p_values = {k: min(p * len(tried), 1.0) for k, (_, p) in results.items() if not np.isnan(p)}
    alarms = [k for k, p in p_values.items() if p < ALPHA and tried[k].share >= MIN_SHARE]
    # A predictor says where the curve is. The fitted values only say that there is one.
    named = sorted(filter(None, alarms), key=lambda label: -tried[label].share)
    worst = (named or alarms or [max(tried, key=lambda k: tried[k].statistic)])[0]
    if worst not in p_values:
        return found("not checked", "The robust covariance rests on too little to test a curve.")
    f, p = results[worst][0], p_values[worst]
    addition = f"the square of {worst}" if worst else "adding powers of the fitted values"
    adjusted = f" (Bonferroni, for {len(tried)} tests)" * (len(tried) > 1)
    evidence = (
        f"{'Robust ' * (worst in robust)}F = {f:.4g} for {addition}, {p_text(p)}{adjusted}. "
        f"It would cut {fit.conventions.pearson_name} by {tried[worst].share:.1%}."
    )
    if not alarms:
        return found("ok", evidence + why_ok(p, f"a cut of {MIN_SHARE:.0%}"), f, p)
    if worst:
        step = call(name, "update", f"~ . + I({worst}^2)")
    else:
        remedy, without_rows = fit.conventions.remedy_for_curve
        evidence += f" Look for a missing interaction, or {remedy}."
        step = call(name, *without_rows if fit.data.held is None else ("plot", "residuals"))
    return found("problem", evidence, f, p, terms=tuple(named), next_step=step)


def _by_sandwich(fit: Fit, label: str | None, test: AddedColumnsTest) -> tuple[float, float]:
    """F and its p-value; NaN if there can be no test."""
    try:
        robust = robust_test(fit, label, test)
    except LinregError:
        return np.nan, np.nan
    return robust.correction * robust.statistic, robust.p_value


def separation(fit: GeneralizedFit, name: str) -> Finding:
    steps = fit.result.iterations
    found = partial(Finding, "separation", statistic=steps)
    if fit.separated:
        evidence = (
            f"Some rows are predicted perfectly by {listed(fit.separated)}, so the best estimates "
            "are infinite. Their z tests mean nothing, but likelihood-ratio tests hold."
        )
        return found("problem", evidence, terms=fit.separated, next_step=call(name, "drop1"))
    if not fit.result.converged:
        evidence = f"None was found, but the fit did not converge in {steps} iterations."
        return found("problem", evidence, next_step=call(name, "summary"))
    return found("ok", f"The estimates settled in {steps} iteration{'s' * (steps != 1)}.")


def collinearity(fit: Fit, name: str) -> Finding:
    found, labels = partial(Finding, "collinearity"), fit.design.labels
    if len(fit.aliased):
        return _aliasing(fit, name)
    if len(labels) < 2:
        return found("not checked", "It takes two terms to overlap.")
    relatives = _relatives(fit)
    inflation, df = generalized_inflation(_centred(fit), relatives)
    inflation **= 1 / np.maximum(df, 1)  # for each column, so that all terms share one scale
    order = np.lexsort((-np.arange(len(labels)), -inflation.round(6)))  # the later of two equals
    worst, largest = labels[order[0]], float(inflation.max())
    terms = tuple(labels[i] for i in order if inflation[i] > MAX_INFLATION)
    aside = " Terms made of the same variable are not set against each other." * any(relatives)
    if not terms:
        return found("ok", f"The largest VIF is {largest:.3g}, for {worst}.{aside}", largest)
    each = listed(f"{inflation[i]:.4g} for {labels[i]}" for i in order[: len(terms)])
    evidence = f"The VIF is {each}: these terms carry much the same information.{aside}"
    # Only the user knows which term is the treatment, so none is picked to be dropped.
    evidence += (
        " That widens their intervals but biases nothing. Keep any term whose effect you want,"
        " and its confounders; overlap among the other terms does it no harm."
    )
    return found("problem", evidence, largest, terms=terms, next_step=call(name, "confint"))


def _aliasing(fit: Fit, name: str) -> Finding:
    design = fit.design
    owners = np.unique(design.assign[fit.aliased])
    evidence = (
        f"Aliased with earlier columns, so not estimated: {listed(design.names[fit.aliased])}. "
        "These data cannot tell their effects from those of the earlier terms, whose coefficients "
        "now hold both. Which of them stays depends on your question."
    )
    step = call(name, "coef")
    terms = tuple(design.labels[i] for i in owners)
    return Finding("collinearity", "problem", evidence, np.inf, terms=terms, next_step=step)


def _relatives(fit: Fit) -> list[list[int]]:
    """For each term, the others that use its variables. That x and x^2 overlap does no harm."""
    nodes, scope = fit.spec.formula.predictors, fit.spec.scope
    names = [
        usage_in(scope.expanded(tuple(nodes[label] for label in term))).as_data
        - scope.constants.keys()
        for term in fit.design.plain_terms
    ]
    return [
        [j for j, theirs in enumerate(names) if j != i and own & theirs]
        for i, own in enumerate(names)
    ]


def _centred(fit: Fit) -> Fit:
    """With an intercept, or all columns with large means would seem to overlap."""
    if fit.design.intercept:
        return fit
    data = fit.data.with_design(replace(fit.design, intercept=True))
    return replace(fit, data=data, solution=solved(data, fit.triangle, fit.tol))
