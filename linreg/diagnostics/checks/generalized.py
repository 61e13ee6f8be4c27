"""The checks that only a generalized linear model needs."""

from functools import partial

import numpy as np

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.diagnostics.checks.findings import (
    ALPHA,
    HANDLED,
    NOT_CHECKED,
    OK,
    PROBLEM,
    Finding,
    call,
    p_text,
)
from linreg.diagnostics.influence import Gauge, Influence
from linreg.errors import listed
from linreg.fitting.generalized.families import prior_weights
from linreg.fitting.generalized.fit import GeneralizedFit
from linreg.inference.distributions import chi_squared_tail

LEAST_DISPERSION = 1.2  # standard errors are then a tenth too small
LEAST_COUNT_VARIANCE = 0.1  # below it, one stray event would swamp the test


def dispersion(fit: GeneralizedFit, name: str) -> Finding:
    family, estimate = fit.family, fit.pearson_dispersion
    found = partial(Finding, "dispersion")
    if family.estimates_dispersion:
        return found(OK, f"The {family.name} family estimates it, at {estimate:.4g}.", estimate)
    gauge = Gauge.of(fit)

    def sums(matrix: ModelMatrix) -> Floats:
        """Pearson's statistic, with its mean and variance; and the rows that are not 0 or 1."""
        rows = Influence(gauge, matrix.counted())
        y, weights = rows.matrix.frame.y, prior_weights(rows.matrix.frame)
        count_variance = weights * family.variance(rows.values.mean)
        kurtosis = 1 / count_variance - family.is_binomial * 6 / weights
        room = 1 - rows.hatvalues
        parts = np.array([np.square(rows.pearson), room, room * (2 + kurtosis)])
        totals = parts[:, count_variance >= LEAST_COUNT_VARIANCE].sum(axis=1)
        return np.append(totals, np.count_nonzero(y * (1 - y)))

    pearson, mean, variance, n_graded = fit.data.reduce(sums)
    if not n_graded:
        return found(NOT_CHECKED, "A response of two values cannot show overdispersion.")
    if not (mean > 0 and variance > 0):
        return found(NOT_CHECKED, "The expected counts are too small to show overdispersion.")
    # Small counts give the statistic more variance than a chi-squared has, so scale one to match.
    p = float(chi_squared_tail(2 * mean * pearson / variance, 2 * mean * mean / variance))
    found = partial(found, statistic=estimate, p_value=p)
    evidence = f"Pearson's estimate is {estimate:.3g} where the family assumes 1, {p_text(p)}."
    if p >= ALPHA or estimate < LEAST_DISPERSION:
        return found(OK, evidence)
    if fit.sandwich is not None:
        return found(HANDLED, f"{evidence} The robust covariance allows for that.")
    link = {} if family.link.name == family.links[0] else {"link": family.link.name}
    step = call(name, "update", family=f"quasi{family.name}", **link)
    evidence += f" The standard errors should be about {estimate**0.5:.2f} times as large."
    return found(PROBLEM, evidence, next_step=step)


def separation(fit: GeneralizedFit, name: str) -> Finding:
    steps = fit.result.iterations
    found = partial(Finding, "separation", statistic=steps)
    if fit.separated:
        evidence = (
            f"Some rows are predicted perfectly by {listed(fit.separated)}, so the best estimates "
            "are infinite. Their z tests mean nothing, but likelihood-ratio tests hold."
        )
        return found(PROBLEM, evidence, terms=fit.separated, next_step=call(name, "drop1"))
    if not fit.result.converged:
        evidence = f"None was found, but the fit did not converge in {steps} iterations."
        return found(PROBLEM, evidence, next_step=call(name, "summary"))
    return found(OK, f"The estimates settled in {steps} iterations.")
