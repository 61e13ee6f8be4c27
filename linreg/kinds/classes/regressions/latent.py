"""The distribution of the latent error, which the link of an ordinal model names."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy  # which loads scipy.special and scipy.stats only when they are used

from linreg.arrays import Floats

REACH = 300.0  # beyond it a tail is as good as empty, and its square does not yet underflow
LEAST_PLAIN = 1e-100  # a smaller probability is taken in logarithms

Tails = tuple[Floats, Floats, Floats]  # the probabilities below and above a point, and the density


class Latent(NamedTuple):
    scipy_name: str
    tails: Callable[[Floats], Tails]
    decay: Callable[[Floats], Floats]  # minus the slope of the log density
    quantile: Callable[[Floats], Floats]

    def between(self, lower: Floats, upper: Floats) -> Tails:
        """The probability, in a form that keeps its digits in both tails, and the densities."""
        below, above, at_lower = self.tails(lower.clip(-REACH, REACH))
        under, over, at_upper = self.tails(upper.clip(-REACH, REACH))
        return under * above - below * over, at_lower, at_upper

    @np.errstate(all="ignore")
    def in_logs(self, lower: Floats, upper: Floats) -> Tails:
        """The same as a logarithm, and with the densities divided by the probability."""
        p, at_lower, at_upper = self.between(lower, upper)
        logs = np.log(p)
        at_lower /= p
        at_upper /= p
        if (far := p < LEAST_PLAIN).any():
            law, ends = getattr(scipy.stats, self.scipy_name), np.array([lower[far], upper[far]])
            less, more = np.where(ends[0] > 0, law.logsf(ends[::-1]), law.logcdf(ends))
            logs[far] = more + np.log(-np.expm1(less - more))
            ratios = np.exp(law.logpdf(ends) - logs[far])
            at_lower[far], at_upper[far] = np.where(np.isinf(ends), 0.0, ratios)
        return logs, at_lower, at_upper


def _logistic(x: Floats) -> Tails:
    odds = np.exp(x)
    above = 1 / (1 + odds)
    odds *= above
    return odds, above, odds * above


def _normal(x: Floats) -> Tails:
    tail = scipy.special.ndtr(-np.abs(x))
    below, above = np.where(x < 0, tail, 1 - tail), np.where(x < 0, 1 - tail, tail)
    return below, above, np.exp(-x * x / 2) / np.sqrt(2 * np.pi)


def _least_extreme(x: Floats) -> Tails:
    hazard = np.exp(x)
    above = np.exp(-hazard)
    return -np.expm1(-hazard), above, hazard * above


def _greatest_extreme(x: Floats) -> Tails:
    above, below, density = _least_extreme(-x)
    return below, above, density


LATENTS = {
    "logit": Latent("logistic", _logistic, lambda x: np.tanh(x / 2), lambda p: np.log(p / (1 - p))),
    "probit": Latent("norm", _normal, lambda x: x, lambda p: scipy.special.ndtri(p)),
    "cloglog": Latent("gumbel_l", _least_extreme, np.expm1, lambda p: np.log(-np.log1p(-p))),
    "loglog": Latent(
        "gumbel_r", _greatest_extreme, lambda x: -np.expm1(-x), lambda p: -np.log(-np.log(p))
    ),
}
