"""Check the errors: are they independent, normal, and spread as the model assumes?"""

from dataclasses import replace
from functools import partial

import numpy as np

from linreg.arrays import Floats, norms
from linreg.design.matrix import ModelMatrix
from linreg.diagnostics.autocorrelation import durbin_watson
from linreg.diagnostics.checks.findings import (
    ALPHA,
    Finding,
    advising,
    call,
    handled,
    judged,
    p_text,
)
from linreg.diagnostics.dispersion import dispersion_test
from linreg.diagnostics.spread_and_shape import (
    MAX_SHAPIRO_ROWS,
    breusch_pagan,
    shapiro_test,
    variance_trend,
)
from linreg.errors import LinregError
from linreg.fitting.fit import Fit
from linreg.fitting.generalized.fit import GeneralizedFit
from linreg.inference.covariance.clusters import cluster_totals
from linreg.inference.covariance.sandwich import Heteroscedastic, clusterings
from linreg.inference.distributions import chi_squared_tail, f_tail
from linreg.solve.least_squares import column_noise

MIN_CORRELATION = 0.1
MIN_VARIATION = 0.2
TAILS_ALPHA = 0.05  # long tails alone set off the score test, but not its studentized form
MIN_SKEWNESS, MIN_KURTOSIS = 0.5, 1.0
MIN_DISPERSION = 1.2  # standard errors are then a tenth too small


def correlation(fit: Fit, name: str) -> Finding:
    try:
        test = durbin_watson(fit, "two.sided")
    except LinregError as refusal:
        return Finding("correlated errors", "not checked", str(refusal))
    size = 1 - test.statistic / 2
    evidence = (
        f"Durbin-Watson = {test.statistic:.3g}, {p_text(test.p_value)}. "
        f"Neighbouring residuals have a correlation of about {size:z.2f}."
    )
    lacks = f"a correlation of {MIN_CORRELATION}" if abs(size) < MIN_CORRELATION else ""
    found = judged("correlated errors", test.statistic, test.p_value, evidence, lacks=lacks)
    if fit.sandwich is not None and not isinstance(fit.sandwich.recipe, Heteroscedastic):
        return handled(found, f"The covariance is {fit.sandwich.description}.")
    harm = "If the rows are in order of time or place, the standard errors are wrong."
    return advising(found, harm, call(name, "robust", "HAC"))


def variance(fit: Fit, name: str) -> Finding:
    check = "non-constant variance"
    columns = fit.triangle[:, 1:-1]
    if (norms(columns[1:], axis=0) <= column_noise(columns)).all():  # none of them varies
        return Finding(check, "not checked", "There is no predictor for the variance to move with.")
    found = _variance_by_terms(fit, check)
    if found.verdict == "ok":
        found = _variance_by_mean(fit, check) or found
    if found.verdict != "problem":
        return found
    if fit.sandwich is not None:
        allowed = "The robust covariance allows for that, though prediction intervals do not."
        if clusterings(fit):
            allowed += " The p-value takes the rows as independent, so it may be too small."
        return handled(found, allowed)
    return replace(found, next_step=call(name, "robust", "HC3"))


def _variance_by_terms(fit: Fit, check: str) -> Finding:
    test, variation, term = breusch_pagan(fit)
    evidence = f"Breusch-Pagan = {test.statistic:.4g} on {test.df} df, {p_text(test.p_value)}."
    if test.p_value < ALPHA:
        evidence += f" The variance moves by about {variation:.0%}, most of all with {term}."
    lacks = f"{MIN_VARIATION:.0%}" if variation < MIN_VARIATION else ""
    return judged(check, test.statistic, test.p_value, evidence, lacks=lacks, terms=(term,))


def _variance_by_mean(fit: Fit, check: str) -> Finding | None:
    """With one degree of freedom, this sees what Breusch-Pagan spreads over all the terms."""
    test, slope, studentized = variance_trend(fit)
    if test.p_value >= ALPHA or studentized >= TAILS_ALPHA or abs(slope) < MIN_VARIATION:
        return None
    evidence = (
        f"Score test = {test.statistic:.4g} on 1 df, {p_text(test.p_value)}. "
        f"The variance {'grows' if slope > 0 else 'falls'} with the fitted mean."
    )
    if slope > 0:
        evidence += " A root or log of the response, or a glm, may suit it."
    return Finding(check, "problem", evidence, test.statistic, test.p_value)


def normality(fit: Fit, name: str) -> Finding:
    row_values, scale = fit.row_values(), fit.scale

    def sums(matrix: ModelMatrix) -> tuple[Floats, int]:
        """Of the residuals' first four powers; and a count of what rules out a Box-Cox profile."""
        matrix = matrix.counted()
        z, frame = row_values(matrix).weighted_residuals / scale, matrix.frame
        squares = z * z
        powers = np.array([power.sum() for power in (z, squares, squares * z, squares**2)])
        return powers, int((frame.y <= 0).sum()) + (frame.offset is not None)

    totals, bars_boxcox = fit.data.reduce(sums)
    mean, second, third, fourth = totals / fit.nobs  # with no intercept, the mean is not zero
    if (spread := second - mean**2) < 1e-8:
        return Finding("non-normality", "not checked", "The residuals are all alike.")
    skewness = (third - 3 * mean * second + 2 * mean**3) / spread**1.5
    kurtosis = (fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4) / spread**2 - 3
    if clusterings(fit):
        title, (effects, df) = "Cluster-adjusted Jarque-Bera", _design_effects(fit)
        statistic = float(fit.nobs * np.sum([skewness**2 / 6, kurtosis**2 / 24] / effects))
        p = float(f_tail(statistic / 2, 2, df))
    elif fit.nobs <= MAX_SHAPIRO_ROWS:
        test = shapiro_test(fit)
        title, statistic, p = "Shapiro-Wilk", test.statistic, test.p_value
    else:
        title, statistic = "Jarque-Bera", float(fit.nobs * (skewness**2 / 6 + kurtosis**2 / 24))
        p = float(chi_squared_tail(statistic, 2))
    evidence = (
        f"{title} = {statistic:.4g}, {p_text(p)}. "
        f"The skewness is {skewness:z.2f} and the excess kurtosis {kurtosis:z.2f}."
    )
    skewed = abs(skewness) >= MIN_SKEWNESS
    needed = f"a skewness of {MIN_SKEWNESS} or an excess kurtosis of {MIN_KURTOSIS:g}"
    lacks = "" if skewed or abs(kurtosis) >= MIN_KURTOSIS else needed
    if skewed and not bars_boxcox:
        step = call(name, "boxcox")
    elif fit.data.held is None:
        step = call(name, "rstandard") + ".quantile([0.001, 0.025, 0.5, 0.975, 0.999])"
    else:
        step = call(name, "plot", "qq")
    found = judged("non-normality", statistic, p, evidence, lacks=lacks)
    return advising(found, "Prediction intervals suffer most.", step)


def _design_effects(fit: Fit) -> tuple[Floats, int]:
    """How much the clusters inflate the variances of the skewness and of the kurtosis; and df.

    As in Lomnicki (1961), each pair of rows adds the cube, or fourth power, of their correlation.
    """
    row_values, scale, effects, df = fit.row_values(), fit.scale, np.ones(2), fit.nobs

    def residuals(matrix: ModelMatrix) -> Floats:
        return row_values(matrix).weighted_residuals / scale

    for grouping in clusterings(fit):
        sizes, sums = cluster_totals(fit, grouping, residuals)
        pairs = max(sizes @ sizes - fit.nobs, 1)
        intraclass = np.clip((sums @ sums - fit.df_residual) / pairs, 0, 1)
        effects += pairs / fit.nobs * intraclass ** np.array([3, 4])
        df = min(df, int(np.count_nonzero(sizes)) - 1)
    return effects, df


def dispersion(fit: GeneralizedFit, name: str) -> Finding:
    family, estimate = fit.family, fit.pearson_dispersion
    found = partial(Finding, "dispersion")
    if family.estimates_dispersion:
        return found("ok", f"The {family.name} family estimates it, at {estimate:.4g}.", estimate)
    if family.estimates_theta:
        theta = family.parameters["theta"]
        return found("ok", f"Theta allows for it, at {theta:.4g}.", estimate)
    try:
        p = dispersion_test(fit, "greater").p_value
    except LinregError as refusal:
        return found("not checked", str(refusal))
    evidence = (
        f"Pearson's estimate is {estimate:.3g} where the family assumes 1; one-sided {p_text(p)}."
    )
    lacks = f"a dispersion of {MIN_DISPERSION}" if estimate < MIN_DISPERSION else ""
    finding = judged("dispersion", estimate, p, evidence, lacks=lacks)
    if fit.sandwich is not None:
        return handled(finding, "The robust covariance allows for that.")
    link = {} if family.link.name == family.links[0] else {"link": family.link.name}
    advice = f"The standard errors should be about {estimate**0.5:.2f} times as large."
    if not family.is_binomial:
        advice += " For a likelihood and AIC as well, fit the same formula by glm_nb()."
    return advising(finding, advice, call(name, "update", family=f"quasi{family.name}", **link))
