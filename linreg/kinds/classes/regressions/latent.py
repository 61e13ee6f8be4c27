"""The distribution of the latent error, which the link of an ordinal model names."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy  # which loads scipy.special and scipy.stats only when they are used

from linreg.arrays import Floats, Integers

REACH = 300.0  # beyond it a tail is as good as empty, and its square does not yet underflow
MIN_PLAIN = 1e-100  # a smaller probability is taken in logarithms

Tails = tuple[Floats, Floats, Floats]  # the probabilities below and above a point, and the density


def between(lower: Tails, upper: Tails) -> Tails:
    """The probability, in a form that keeps its digits in both tails, and the two densities."""
    (below, above, at_lower), (under, over, at_upper) = lower, upper
    return under * above - below * over, at_lower, at_upper


class RowTerms(NamedTuple):
    """Each row's log-probability, and its derivatives in the two ends of the row's class."""

    logs: Floats
    down: Floats  # minus the slope in the lower end
    up: Floats  # the slope in the upper end
    # With changes dl and du in the ends, the information is a dl² + b du² + c (du - dl)².
    curvatures: Callable[[], tuple[Floats, Floats, Floats]]  # a, b and c


@dataclass(frozen=True)
class Latent:
    scipy_name: str
    tails: Callable[[Floats], Tails]
    decay: Callable[[Floats], Floats]  # minus the slope of the log density
    quantile: Callable[[Floats], Floats]

    def at(self, x: Floats) -> Tails:
        return self.tails(x.clip(-REACH, REACH))

    @np.errstate(all="ignore")
    def of_rows(self, ends: Floats, y: Integers, eta: Floats) -> RowTerms:
        """Class k lies between `ends[k]` and `ends[k + 1]`."""
        lower, upper = ends.take(y) - eta, ends[1:].take(y) - eta
        p, down, up = between(self.at(lower), self.at(upper))
        logs = np.log(p)
        down /= p
        up /= p
        if (far := p < MIN_PLAIN).any():
            law, both = getattr(scipy.stats, self.scipy_name), np.array([lower[far], upper[far]])
            less, more = np.where(both[0] > 0, law.logsf(both[::-1]), law.logcdf(both))
            logs[far] = more + np.log(-np.expm1(less - more))
            ratios = np.exp(law.logpdf(both) - logs[far])
            down[far], up[far] = np.where(np.isinf(both), 0.0, ratios)

        def curvatures() -> tuple[Floats, Floats, Floats]:
            at_lower, at_upper = (self.decay(end.clip(-REACH, REACH)) for end in (lower, upper))
            return down * (down - up - at_lower), up * (up - down + at_upper), down * up

        return RowTerms(logs, down, up, curvatures)


class Logistic(Latent):
    """Here F(u) - F(l) = F(u) (1 - F(l)) (1 - exp(l - u)), whose last factor is the class's own."""

    @np.errstate(all="ignore")
    def of_rows(self, ends: Floats, y: Integers, eta: Floats) -> RowTerms:
        if not np.abs(eta).max(initial=np.abs(ends[1:-1]).max()) < REACH:
            return super().of_rows(ends, y, eta)
        odds = np.exp(eta)
        below, above = np.exp(ends).take(y) / odds, np.exp(-ends[1:]).take(y) * odds  # as odds
        own = (1 / np.expm1(ends[1:] - ends[:-1])).take(y)
        lower, upper, across = 1 + below, 1 + above, 1 + own  # the inverses of the three factors
        below /= lower
        above /= upper

        def curvatures() -> tuple[Floats, Floats, Floats]:
            return below / lower, above / upper, own * across

        return RowTerms(-np.log(lower * upper * across), below + own, above + own, curvatures)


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
    "logit": Logistic(
        "logistic", _logistic, lambda x: np.tanh(x / 2), lambda p: np.log(p / (1 - p))
    ),
    "probit": Latent("norm", _normal, lambda x: x, lambda p: scipy.special.ndtri(p)),
    "cloglog": Latent("gumbel_l", _least_extreme, np.expm1, lambda p: np.log(-np.log1p(-p))),
    "loglog": Latent(
        "gumbel_r", _greatest_extreme, lambda x: -np.expm1(-x), lambda p: -np.log(-np.log(p))
    ),
}
