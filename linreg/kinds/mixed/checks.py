"""`diagnose` of a mixed model. Above all: does a fixed effect lack the random slope that it needs?

Without one its test rejects far too often (Barr and others 2013). A term that may be lacking is
tested by refitting with it, so the advice is a model that has been fitted.
"""

from collections.abc import Iterator
from contextlib import suppress
from math import nan
from typing import Any

import numpy as np
from scipy import stats

from linreg.arrays import Floats, crossed, norms
from linreg.design.matrix import ModelMatrix
from linreg.diagnostics.checks import errors
from linreg.diagnostics.checks.findings import Diagnosis, Finding, advising, call, judged, p_text
from linreg.diagnostics.checks.terms import MIN_SHARE
from linreg.diagnostics.curvature import plain_predictors
from linreg.errors import LinregError, held_warnings, listed
from linreg.expressions.caller import NOBODY
from linreg.fitting.generalized.families import prior_weights
from linreg.inference.distributions import chi_squared_tail
from linreg.kinds.mixed.fit import MIN_GROUPS, MixedFit
from linreg.kinds.mixed.terms import group_labels, replacing
from linreg.progress import tracked

MAX_SLOPE_COLUMNS = 4
MAX_SQUARES = 3  # that are each tested by a refit
MIN_ROWS_PER_SQUARE = 10  # to rank them all by one fit
MIN_WIDENING = 1.1  # of a standard error, for a random slope to matter
MIN_SIGMA_RATIO = 1.5


def diagnosis(fit: MixedFit, name: str) -> Diagnosis:
    matrix = fit.data.in_memory("diagnose()").counted()
    findings = [_variances(fit, name), _slopes(fit, matrix, name), _curvature(fit, name)]
    if fit.has_residual_variance:
        residuals = fit.scaled_residuals(matrix)
        findings += [_spread(fit, matrix, residuals, name), _shape(residuals, name)]
    else:
        findings.append(_dispersion(fit, matrix, name))
    return Diagnosis(fit.description, [*findings, _outlying_groups(fit, name)])


def _variances(fit: MixedFit, name: str) -> Finding:
    faults = list(fit.notes)
    if few := [grouping for grouping, count in fit.group_counts.items() if count < MIN_GROUPS]:
        faults.append(
            f"With under {MIN_GROUPS} groups, the variance of {listed(few)} is barely known. "
            "A fixed effect may serve better."
        )
    if not faults:
        return Finding("variances", "ok", "The search converged, and none is at a bound.")
    return Finding("variances", "problem", " ".join(faults), next_step=call(name, "ranova"))


def _best_change(
    fit: MixedFit, changes: dict[str, str], n_passed_over: int = 0
) -> tuple[str, Any, float, float, str]:
    """Of some larger models, the one with the least p-value: its key, fit, statistic, p and words.

    The fit is None if there is none. The p-value is adjusted for their number, by Bonferroni.
    """
    tests = []
    for key, change in tracked(changes.items(), "Refitting", len(changes)):
        with suppress(LinregError), held_warnings():
            larger = fit.refit(fit.spec.updated(change, {}, NOBODY))
            if (df := larger.n_parameters - fit.n_parameters) > 0 and larger.nobs == fit.nobs:
                statistic = max(fit.criterion - larger.criterion, 0.0)
                tests.append((key, larger, statistic, float(chi_squared_tail(statistic, df)), df))
    if not tests:
        return "", None, nan, nan, ""
    key, larger, statistic, p, df = min(tests, key=lambda test: (test[3], -test[2]))
    count = len(tests) + n_passed_over
    p, adjusted = min(p * count, 1.0), f" (Bonferroni, for {count} tests)" * (count > 1)
    words = f"Chi-squared = {statistic:.4g} on {df} df for {key}, {p_text(p)}{adjusted}."
    return key, larger, statistic, p, words


def _slopes(fit: MixedFit, matrix: ModelMatrix, name: str) -> Finding:
    changes = dict(_missing_slopes(fit, matrix))
    key, larger, statistic, p, words = _best_change(fit, changes)
    if larger is None:
        return Finding("random slopes", "ok", "No predictor lacks one that could be fitted.")
    widening = np.nanmax(larger.estimates.errors() / fit.estimates.errors())
    lacks = f"errors {MIN_WIDENING} times as large" if widening < MIN_WIDENING else ""
    found = judged("random slopes", statistic, p, words, lacks=lacks)
    harm = f"With it, a standard error is {widening:.2f} times as large."
    return advising(found, harm, call(name, "update", changes[key]))


def _missing_slopes(fit: MixedFit, matrix: ModelMatrix) -> Iterator[tuple[str, str]]:
    """Of the terms that vary within groups; an interaction waits for the slopes of its margins."""
    columns = matrix.whole()
    for grouping in fit.group_counts:
        same = [term for term in fit.terms if term.grouping == grouping]
        term = max(same, key=lambda term: term.part.model.intercept)
        cells, firsts = crossed([term.codes(matrix)], len(columns))
        varies = (columns != columns[firsts[cells]]).any(axis=0)
        present = {frozenset(slope) for other in same for slope in other.part.model.terms}
        for i, own in enumerate(map(frozenset, fit.design.plain_terms)):
            is_next = own not in present and all(own - {v} in {*present, frozenset()} for v in own)
            if is_next and 0 < varies[fit.assign == i].sum() <= MAX_SLOPE_COLUMNS:
                label = fit.design.labels[i]
                wider = f"({term.part.columns} + {label} | {grouping})"
                yield f"a slope of {label} by {grouping}", replacing(fit.spec.formula, term, wider)


def _curvature(fit: MixedFit, name: str) -> Finding:
    numeric = plain_predictors(fit)  # type: ignore[arg-type]
    by_likelihood, n_passed_over = fit.by_maximum_likelihood(), 0
    if MAX_SQUARES < len(numeric) < fit.df_residual / MIN_ROWS_PER_SQUARE:
        with suppress(LinregError), held_warnings():  # together, they may separate the outcomes
            ranked = _by_promise_of_square(by_likelihood, numeric)
            numeric, n_passed_over = ranked[:MAX_SQUARES], len(ranked[MAX_SQUARES:])
    changes = {f"the square of {x}": f"~ . + I({x}^2)" for x in numeric}
    key, larger, statistic, p, words = _best_change(by_likelihood, changes, n_passed_over)
    if larger is None:
        return Finding("non-linearity", "not checked", "No numeric predictor can take a square.")
    before, after = (f.data.in_memory("").times(f.estimates.coefficients) for f in (fit, larger))
    is_small = np.var(after - before) < MIN_SHARE * fit.variances[1:].sum()
    lacks = f"{MIN_SHARE:.0%} of the variance that is left" if is_small else ""
    step = call(name, "update", changes[key])
    return judged("non-linearity", statistic, p, words, lacks=lacks, next_step=step)


def _by_promise_of_square(fit: MixedFit, numeric: list[str]) -> list[str]:
    """Ranked by Wald's test of each square without the others, from one fit that has them all."""
    squares = {f"I({x}^2)": x for x in numeric if f"I({x}^2)" not in fit.design.labels}
    whole = fit.refit(fit.spec.updated(" + ".join(["~ .", *squares]), {}, NOBODY))
    labels = np.array([*whole.design.labels, ""])[whole.assign]
    new = np.setdiff1d(np.flatnonzero(np.isin(labels, list(squares))), whole.aliased)
    errors = whole.estimates.errors()[new]
    unit = whole.estimates.root[new] / errors[:, None]
    precision = np.linalg.pinv(np.nan_to_num(unit @ unit.T), hermitian=True)
    statistics = (precision @ (whole.coefficients[new] / errors)) ** 2 / precision.diagonal()
    return [squares[label] for label in labels[new][np.argsort(-statistics)]]


def _spread(fit: MixedFit, matrix: ModelMatrix, residuals: Floats, name: str) -> Finding:
    """Brown and Forsythe's test, between the thirds of the rows by their fitted means."""
    check, means = "non-constant variance", fit.predictor()(matrix)
    if len(means) < 12 or not np.ptp(means):
        return Finding(check, "not checked", "There are too few different fitted means.")
    thirds = np.array_split(residuals[means.argsort(kind="stable")], 3)
    (statistic, p), sizes = map(float, stats.levene(*thirds)), [third.std() for third in thirds]
    evidence = (
        f"Levene's F = {statistic:.3g}, {p_text(p)}. In the thirds of the rows by fitted mean, the "
        f"scaled residuals have standard deviations of {listed(f'{s:.2f}' for s in sizes)}."
    )
    lacks = f"a ratio of {MIN_SIGMA_RATIO}" if max(sizes) < MIN_SIGMA_RATIO * min(sizes) else ""
    found = judged(check, statistic, p, evidence, lacks=lacks)
    if sizes[-1] > sizes[0] and matrix.frame.y.min() > 0:
        return advising(found, "A log may suit the response.", call(name, "update", "log(.) ~ ."))
    return advising(found, "Weights may allow for that.", call(name, "plot", "scale-location"))


def _shape(residuals: Floats, name: str) -> Finding:
    skewness, kurtosis = stats.skew(residuals), stats.kurtosis(residuals)
    statistic, p = map(float, stats.jarque_bera(residuals))
    evidence = (
        f"Jarque-Bera = {statistic:.4g}, {p_text(p)}. "
        f"The skewness is {skewness:z.2f} and the excess kurtosis {kurtosis:z.2f}."
    )
    is_small = abs(skewness) < errors.MIN_SKEWNESS and abs(kurtosis) < errors.MIN_KURTOSIS
    needed = f"a skewness of {errors.MIN_SKEWNESS} or an excess kurtosis of {errors.MIN_KURTOSIS:g}"
    found = judged("non-normality", statistic, p, evidence, lacks=needed if is_small else "")
    return advising(found, "Prediction intervals suffer most.", call(name, "plot", "qq"))


def _dispersion(fit: MixedFit, matrix: ModelMatrix, name: str) -> Finding:
    """Pearson's statistic, on the degrees of freedom that the groups' effects leave."""
    if fit.family.is_binomial and np.max(prior_weights(matrix.frame)) <= 1:
        return Finding("dispersion", "not checked", "Single trials cannot show it.")
    if any(term.n_groups == fit.nobs for term in fit.terms):
        return Finding("dispersion", "handled", "Each row has an effect of its own.")
    used = 0.0
    for own, variances in zip(fit.effects, fit.conditional_variances(), strict=True):
        precision = np.linalg.pinv(own.covariance, hermitian=True)
        used += np.vdot(precision, (own.covariance - variances).sum(axis=0))
    df = max(fit.nobs - fit.rank - used, 1.0)
    estimate = float(norms(fit.scaled_residuals(matrix), axis=0) ** 2 / df)
    p = float(chi_squared_tail(estimate * df, df))
    evidence = f"Pearson's estimate is {estimate:.3g} where the family assumes 1; {p_text(p)}."
    lacks = f"a dispersion of {errors.MIN_DISPERSION}" if estimate < errors.MIN_DISPERSION else ""
    found = judged("dispersion", estimate, p, evidence, lacks=lacks)
    data = fit.spec.shown.get("data", "data")
    step = f'{name}.update("~ . + (1 | row)", data={data}.assign(row=range(len({data}))))'
    return advising(found, "The standard errors are too small. Give each row an effect.", step)


def _outlying_groups(fit: MixedFit, name: str) -> Finding:
    """Each mode is set against its own variance (Harvey and Koopman 1992), by Bonferroni."""
    check, scores = "outlying groups", []
    for own, variances in zip(fit.effects, fit.conditional_variances(), strict=True):
        spread = np.diagonal(own.covariance - variances, axis1=1, axis2=2)
        is_seen = spread > 1e-8 * own.deviations**2
        scores.append(np.abs(own.modes) * is_seen / np.sqrt(np.where(is_seen, spread, 1.0)))
    own, sizes = max(zip(fit.effects, scores, strict=True), key=lambda pair: pair[1].max())
    if not (z := float(sizes.max())):
        return Finding(check, "not checked", "The groups do not differ.")
    group, j = divmod(int(sizes.argmax()), own.term.width)
    p = min(float(chi_squared_tail(z * z, 1)) * sum(each.size for each in scores), 1.0)
    grouping = own.term.grouping
    evidence = (
        f"The farthest is {grouping} {group_labels(fit.design, grouping)[group]}, at {z:.2f} "
        f"standard deviations in {own.term.names[j]}; {p_text(p)} (Bonferroni)."
    )
    return judged(check, z, p, evidence, next_step=call(name, "plot", "ranef", grouping))
