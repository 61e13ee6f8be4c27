"""Link functions. As in R, means and slopes are kept a rounding error away from their limits.

A fit does not rest on those clamps: outside `plain_range` it works with the link's `logs`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy  # which loads scipy.special only when it is used

from linreg.arrays import EPSILON, Floats
from linreg.fitting.generalized import tails


@dataclass(frozen=True, eq=False)
class Link:
    name: str
    of_mean: Callable[[Any], Any]
    inverse: Callable[[Floats], Floats]  # NaN where the predictor is not allowed
    slope: Callable[[Floats, Floats], Floats]  # of the mean in the predictor, given both
    is_root: bool = False  # the mean falls to zero with the predictor, which must be positive
    logs: Callable[[Floats], tails.Logs] | None = None  # if the predictor may be any number
    plain_range: tuple[float, float] = (-np.inf, np.inf)  # where the mean has digits enough

    @property
    def ends(self) -> bool:
        """A mean of zero has a finite predictor."""
        return self.is_root or self.name == "identity"

    def band(self, eta: Floats, margin: Floats) -> tuple[Floats, Floats]:
        """The least and the greatest mean for a predictor within `margin` of `eta`."""
        low, high = eta - margin, eta + margin
        if self.is_root:
            return np.where(low > 0, self.inverse(low), 0 * self.inverse(eta)), self.inverse(high)
        if self.name not in ("inverse", "1/mu^2"):
            return self.inverse(low), self.inverse(high)
        # The mean falls as the predictor rises, and has a pole at zero.
        least = np.where((eta < 0) & (high >= 0), -np.inf, self.inverse(high))
        return least, np.where((eta > 0) & (low <= 0), np.inf, self.inverse(low))


def _normal_probability(eta: Floats) -> Floats:
    limit = -scipy.special.ndtri(EPSILON)
    return scipy.special.ndtr(eta.clip(-limit, limit))


def _logistic(eta: Floats) -> Floats:
    odds = np.exp(eta)
    if eta.size and not -30 <= eta.min() <= eta.max() <= 30:
        odds[eta < -30], odds[eta > 30] = EPSILON, 1 / EPSILON
    return np.divide(odds, 1 + odds, out=odds)


def _probability(mean: Floats) -> Floats:
    return mean.clip(EPSILON, 1 - EPSILON)


def _positive(eta: Floats) -> Floats:
    return np.where(eta > 0, eta, np.nan)


LINKS = {
    link.name: link
    for link in (
        Link("identity", lambda mu: mu, lambda eta: eta, lambda eta, mu: np.ones_like(eta)),
        Link(
            "log",
            np.log,
            lambda eta: np.exp(eta).clip(EPSILON, np.inf),
            lambda eta, mu: mu,
            logs=tails.log,
            plain_range=(-36, 100),
        ),
        Link("sqrt", np.sqrt, lambda eta: _positive(eta) ** 2, lambda eta, mu: 2 * eta, True),
        Link("inverse", lambda mu: 1 / mu, lambda eta: 1 / eta, lambda eta, mu: -mu * mu),
        Link(
            "1/mu^2",
            lambda mu: mu**-2.0,
            lambda eta: _positive(eta) ** -0.5,
            lambda eta, mu: -(mu**3) / 2,
        ),
        Link(
            "logit",
            lambda mu: scipy.special.logit(mu),
            _logistic,
            lambda eta, mu: mu * (1 - mu),
            logs=tails.logit,
            plain_range=(-30, 16),
        ),
        Link(
            "probit",
            lambda mu: scipy.special.ndtri(mu),
            _normal_probability,
            lambda eta, mu: np.maximum(np.exp(-eta * eta / 2) / np.sqrt(2 * np.pi), EPSILON),
            logs=tails.probit,
            plain_range=(-8, 5.2),
        ),
        Link(
            "cauchit",
            lambda mu: np.tan(np.pi * (mu - 0.5)),
            lambda eta: _probability(np.arctan2(1, -eta) / np.pi),
            lambda eta, mu: np.maximum(1 / (np.pi * (1 + eta * eta)), EPSILON),
            logs=tails.cauchit,
            plain_range=(-1e6, 1e6),
        ),
        Link(
            "cloglog",
            lambda mu: np.log(-np.log1p(-mu)),
            lambda eta: _probability(-np.expm1(-np.exp(eta))),
            lambda eta, mu: np.maximum(np.exp(eta - np.exp(eta)), EPSILON),
            logs=tails.cloglog,
            plain_range=(-36, 2.75),
        ),
    )
}


def power_link(power: float) -> Link:
    """R's `power`. Its name holds every digit, so that the name alone gives the link again."""
    return Link(
        f"power({power!r})",
        lambda mu: mu**power,
        lambda eta: _positive(eta) ** (1 / power),
        lambda eta, mu: mu / (power * eta),
        is_root=True,
    )


# A measurement may be in units that make it smaller than R's floor for a mean, which suits counts.
LOG_OF_MEASUREMENT = replace(
    LINKS["log"], inverse=lambda eta: np.maximum(np.exp(eta), 1e-100), plain_range=(-100, 100)
)
