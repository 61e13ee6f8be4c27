"""Each row's share of the deviance and of the log-likelihood, under each family."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy  # which loads scipy.special only when it is used

from linreg.arrays import EPSILON, Floats
from linreg.design.frame import Frame


def prior_weights(frame: Frame) -> Any:
    return 1.0 if frame.weights is None else frame.weights


def by_count(function: Callable[[Floats], Floats], y: Floats) -> Floats:
    """function(y). Many rows share few counts, so a costly function is computed once for each."""
    if (largest := y.max(initial=0)) < len(y) / 4 and ((whole := y.astype(np.intp)) == y).all():
        return function(np.arange(largest + 1))[whole]
    return function(y)


def _log_ratio(y: Floats, mu: Floats, excess: Floats) -> Floats:
    """y log(y / mu), which is 0 at y = 0. The `excess`, y - mu, keeps the digits of huge counts."""
    return y * np.log1p(np.maximum(excess / mu, EPSILON - 1))


def _stirling_remainder(k: Floats) -> Floats:
    """log(k!) - k log(k) + k, whose terms cancel when k is large."""
    rest = scipy.special.gammaln(k + 1) - scipy.special.xlogy(k, k) + k
    if (large := k > 1e4).any():
        rest[large] = np.log(2 * np.pi * k[large]) / 2 + 1 / (12 * k[large])
    return rest


def poisson_deviance(y: Floats, mu: Floats) -> Floats:
    excess = y - mu
    if y.max(initial=0) < 1e5:  # the plain logarithm is quicker, and has digits enough
        return 2 * (y * np.log((y / mu).clip(EPSILON, np.inf)) - excess)
    return 2 * (_log_ratio(y, mu, excess) - excess)


def binomial_deviance(y: Floats, mu: Floats) -> Floats:
    if not np.count_nonzero(y * (1 - y) != 0):  # one logarithm serves for zeros and ones
        chances = 1 - y - mu
        return -2 * np.log(np.abs(chances, out=chances), out=chances)
    return 2 * (_log_ratio(y, mu, y - mu) + _log_ratio(1 - y, 1 - mu, mu - y))


def negative_binomial_deviance(theta: float, y: Floats, mu: Floats) -> Floats:
    """Arranged so that neither huge counts nor a huge theta make its two terms cancel."""
    excess = y - mu
    own = _log_ratio(y, mu, excess * theta / (y + theta))
    return 2 * (own - theta * log_of_ratio(y + theta, mu + theta, excess))


def log_of_ratio(top: Floats, bottom: Floats, difference: Floats) -> Floats:
    """With all its digits, whether the ratio is near 1 or near 0."""
    gap = difference / bottom
    logs = np.log1p(np.maximum(gap, EPSILON - 1))
    if (small := gap < 1e-4 - 1).any():
        logs[small] = np.log((top / bottom)[small])
    return logs


def gamma_deviance(y: Floats, mu: Floats) -> Floats:
    """The quasi family allows a zero. Its infinite constant is left out, as in R."""
    return 2 * ((y - mu) / mu - np.log((y + (y == 0)) / mu))


def binomial_loglik(frame: Frame, mu: Floats, dispersion: float) -> Floats:
    """With no column of failures, the weights are the numbers of trials."""
    weights = prior_weights(frame)
    trials = weights if frame.trials is None else frame.trials
    n, k = np.round(trials), np.round(trials * frame.y)
    ways = (
        _stirling_remainder(n) - _stirling_remainder(k) - _stirling_remainder(n - k)
        if np.any(n > 1)
        else 0.0
    )
    return weights / trials * (ways - n * binomial_deviance(k / np.maximum(n, 1), mu) / 2)


def poisson_loglik(frame: Frame, mu: Floats, dispersion: float) -> Floats:
    y = frame.y
    density = -by_count(_stirling_remainder, y) - poisson_deviance(y, mu) / 2
    return prior_weights(frame) * np.where(np.abs(y - y.round()) > 1e-7, -np.inf, density)


def negative_binomial_loglik(theta: float, frame: Frame, mu: Floats, dispersion: float) -> Floats:
    def at_best_mean(y: Floats) -> Floats:
        ways = (
            _stirling_remainder(y + theta)
            - _stirling_remainder(np.array([theta]))
            - _stirling_remainder(y)
        )
        return ways - np.log1p(y / theta)

    shortfall = negative_binomial_deviance(theta, frame.y, mu) / 2
    return prior_weights(frame) * (by_count(at_best_mean, frame.y) - shortfall)


def gaussian_loglik(frame: Frame, mu: Floats, dispersion: float) -> Floats:
    precision = prior_weights(frame) / dispersion
    return (np.log(precision / (2 * np.pi)) - precision * (frame.y - mu) ** 2) / 2


def gamma_loglik(frame: Frame, mu: Floats, dispersion: float) -> Floats:
    shape, scaled = 1 / dispersion, frame.y / (mu * dispersion)
    return prior_weights(frame) * (
        shape * np.log(scaled) - scaled - np.log(frame.y) - scipy.special.gammaln(shape)
    )


def inverse_gaussian_loglik(frame: Frame, mu: Floats, dispersion: float) -> Floats:
    unit = (frame.y / mu - 1) ** 2 / (frame.y * dispersion) if dispersion else 1.0
    return -prior_weights(frame) * (np.log(2 * np.pi * dispersion * frame.y**3) + unit) / 2
