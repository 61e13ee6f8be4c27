"""Estimate the negative binomial's theta, by which the variance is mu + mu^2 / theta.

Theta and the coefficients are nearly independent. So each is fitted in turn with the other held,
from the Poisson fit on, and a few rounds settle both (Lawless 1987). Counts that vary no more than
Poisson counts have their best theta at infinity, which is the Poisson fit itself.
"""

from dataclasses import replace
from functools import partial
from math import exp, inf, nan

import numpy as np
from scipy.special import digamma, zeta

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.fitting.generalized.densities import by_count, log_of_ratio, prior_weights
from linreg.fitting.generalized.families import Family, family_of
from linreg.fitting.generalized.guided import guided
from linreg.fitting.generalized.iterations import Control, Iterated, iterate
from linreg.fitting.generalized.working import deviance_of, loglik_of, means_at
from linreg.fitting.sample import MAX_UNSAMPLED_ROWS

MAX_ROUNDS = 100
MAX_STEP = 2.0  # in log theta
LAST_STEP = 1e-3  # Newton's method leaves an error of about its square
SETTLED = 1e-6  # a relative change in theta from one round to the next
TIGHT = 1e-12  # a relative change in the deviance
MIN_EXCESS = 1e-5  # of the variance over the mean, as a share of it
SERIES_FROM = 1e3


def with_theta(link: str, theta: float = inf, theta_se: float = nan) -> Family:
    """The family of `glm_nb`. Until theta is estimated, it is the Poisson."""
    return family_of("negative.binomial", link, theta=theta, theta_se=theta_se)


def alternate(
    data: ModelData, family: Family, control: Control, result: Iterated
) -> tuple[Family, Iterated]:
    """The best theta and coefficients, from the `result` under the family's present theta."""
    link, held = family.link.name, family.parameters["theta"]
    opening, rounds = (family, result), control.maxit if control.cuts_short else MAX_ROUNDS
    if not data.tally.total_response:  # counts that are all zero say nothing of theta
        return opening
    if not control.cuts_short:  # scoring closes in slowly under a link that is not canonical
        control = replace(control, epsilon=min(control.epsilon, TIGHT))
    guess, ceiling = _guess_and_ceiling(data, family, result.coefficients)
    theta = guess if held == inf else held
    for _ in range(rounds):
        theta, error = _best_theta(data, family, result.coefficients, theta, ceiling)
        family = with_theta(link, theta, error)
        if theta == inf:
            return family, result if held == inf else iterate(data, family, control)
        is_large = data.tally.weighted > MAX_UNSAMPLED_ROWS and family.has_one_minimum
        has_settled = abs(theta / held - 1) < max(SETTLED, control.epsilon) and result.converged
        if is_large and has_settled:  # so slight a change moves the deviance, but no coefficient
            result = replace(result, deviance=deviance_of(data, family, result.coefficients))
            break
        quick = guided(data, family, control, result) if is_large else None
        result = quick or iterate(data, family, control, start=result.coefficients)
        if has_settled:
            break
        held = theta
    else:
        return family, replace(result, converged=False)
    if opening[0].parameters["theta"] < inf:
        return family, result
    # The likelihood can have a second peak at infinity.
    return max(opening, (family, result), key=lambda f: loglik_of(data, f[0], f[1].coefficients, 1))


def _guess_and_ceiling(
    data: ModelData, family: Family, coefficients: Floats
) -> tuple[float, float]:
    """A theta that puts all the spread down to it, and one that adds nothing to the variance."""

    def sums(matrix: ModelMatrix) -> Floats:
        matrix = matrix.counted()
        mu, weights = means_at(family, coefficients, matrix)[1], prior_weights(matrix.frame)
        mu = np.minimum(mu, 1e100)  # so that its square is finite
        parts = mu * mu, mu, (matrix.frame.y - mu) ** 2 / (mu * mu + mu)
        return np.array([(weights * part).sum() for part in parts])

    squares, total, relative = data.reduce(sums)
    ceiling = squares / total / MIN_EXCESS
    with np.errstate(divide="ignore"):
        return float(min(data.tally.total_weight / relative, ceiling)), float(ceiling)


def _best_theta(
    data: ModelData, family: Family, coefficients: Floats, theta: float, ceiling: float
) -> tuple[float, float]:
    """Newton's method in log theta, kept inside a bracket; and the standard error."""
    low, high = 0.0, inf
    for _ in range(MAX_ROUNDS):
        score, information = data.reduce(partial(_derivatives, family, coefficients, theta))
        low, high = (theta, high) if score > 0 else (low, theta)
        if low >= ceiling:
            break
        curvature = max(theta * information - score, abs(score) / MAX_STEP)
        step = score / curvature if score else 0.0
        if abs(step) < LAST_STEP:
            return theta * exp(step), float(information**-0.5) if information > 0 else nan
        theta *= exp(step)
        if not low < theta < high:
            theta = (low * high) ** 0.5
    return inf, nan


@np.errstate(all="ignore")
def _derivatives(family: Family, coefficients: Floats, theta: float, matrix: ModelMatrix) -> Floats:
    """The log-likelihood's slope in theta, and minus its curvature."""
    matrix = matrix.counted()
    y, (eta, mu) = matrix.frame.y, means_at(family, coefficients, matrix)
    gap = (y - mu) / (theta + mu)
    log_ratio = log_of_ratio(theta + y, theta + mu, y - mu)
    if found := family.far_rows(y, eta):
        far = found[0]
        log_ratio[far] = np.log(theta + y[far]) - np.logaddexp(np.log(theta), eta[far])
        gap[far] = np.expm1(log_ratio[far])
    slope = (
        by_count(lambda k: _digamma_remainder(k + theta) - _digamma_remainder(theta), y)
        + log_ratio
        - gap
    )
    curvature = by_count(lambda k: _trigamma_remainder(theta) - _trigamma_remainder(k + theta), y)
    curvature -= gap * gap / (theta + y)
    return np.array([(prior_weights(matrix.frame) * part).sum() for part in (slope, curvature)])


def _digamma_remainder(x: Floats | float) -> Floats:
    """digamma(x) - log(x), whose terms cancel when x is large."""
    return np.where(x < SERIES_FROM, digamma(x) - np.log(x), -(1 + 1 / (6 * x)) / (2 * x))


def _trigamma_remainder(x: Floats | float) -> Floats:
    """The derivative of the same."""
    return np.where(x < SERIES_FROM, zeta(2, x) - 1 / x, (1 + 1 / (3 * x)) / (2 * x * x))
