"""The responses' conditional likelihood, and its derivatives in each row's linear predictor."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.fitting.generalized.families import Family
from linreg.fitting.generalized.tails import Logs

# Past these the arithmetic overflows, and the mean has long since reached its bound.
MIN_LOGIT, MAX_LOG_HAZARD = -700.0, 30.0
# The first two derivatives of the logarithm of the mean's slope in the predictor.
_BENDS: dict[str, Callable[[Floats], tuple[Any, Any]]] = {
    "probit": lambda eta: (-eta, -1.0),
    "cloglog": lambda eta: (-np.expm1(eta), -np.exp(eta)),
    "cauchit": lambda eta: (-2 * eta / (1 + eta**2), 2 * (eta**2 - 1) / (1 + eta**2) ** 2),
    "log": lambda eta: (1.0, 0.0),
    "sqrt": lambda eta: (1 / eta, -1 / eta**2),
    "identity": lambda eta: (0.0, 0.0),
}


class RowLikelihoods(NamedTuple):
    """Under the canonical link, `observed` and `expected` are one array. The rest is on demand."""

    loss: Callable[[], Floats]  # minus the log-likelihood, up to a constant
    score: Floats
    observed: Floats  # information
    expected: Floats
    # The first derivative of `observed`, and the first and second of `expected`.
    slopes: Callable[[], tuple[Floats, Floats, Floats]]


@dataclass(frozen=True, eq=False)
class Responses:
    family: Family
    y: Floats  # counts, or proportions
    weights: Floats | None  # which include the numbers of trials

    def at(self, eta: Floats) -> RowLikelihoods:
        """The loss is not finite in a row whose mean is out of range."""
        if not self.family.is_canonical:
            return self._under_any_link(eta)
        return self._logistic(eta) if self.family.is_binomial else self._log_linear(eta)

    @cached_property
    def is_binary(self) -> bool:
        return self.family.is_binomial and not (self.y * (1 - self.y)).any()

    @cached_property
    def _failures(self) -> Floats:
        return 1 - self.y

    @cached_property
    def _log_y(self) -> Floats:
        return np.log(self.y + (self.y == 0))

    def _weighted(self, values: Floats) -> Floats:
        return values if self.weights is None else values * self.weights

    def _logistic(self, eta: Floats) -> RowLikelihoods:
        eta = np.maximum(eta, MIN_LOGIT)
        odds_against = np.exp(-eta)
        mu = 1 / (odds_against + 1)
        complement = np.multiply(odds_against, mu, out=odds_against)  # 1 - mu would lose digits
        variance = mu * complement
        weight = self._weighted(variance)

        def slopes() -> tuple[Floats, Floats, Floats]:
            first = weight * (complement - mu)
            return first, first, weight * (1 - 6 * variance)

        def loss() -> Floats:
            return self._weighted(self._failures * eta - np.log(mu))

        return RowLikelihoods(loss, self._weighted(self.y - mu), weight, weight, slopes)

    def _log_linear(self, eta: Floats) -> RowLikelihoods:
        mu = np.exp(eta)
        score, weight = self._weighted(self.y - mu), self._weighted(mu)

        def loss() -> Floats:
            return self._weighted(self.y * (self._log_y - eta)) - score

        return RowLikelihoods(loss, score, weight, weight, lambda: (weight, weight, weight))

    def _under_any_link(self, eta: Floats) -> RowLikelihoods:
        """The score is y * up - rest * down, and the expected information is up * down."""
        y, link, is_binomial = self.y, self.family.link, self.family.is_binomial
        if link.name == "cloglog":
            eta = np.minimum(eta, MAX_LOG_HAZARD)
        if link.logs is None:
            mu = link.inverse(eta)
            logs = Logs(np.log(mu), np.log1p(-mu * is_binomial), np.log(link.slope(eta, mu)))
        else:
            logs = link.logs(eta)
        if is_binomial:
            rest: Any = self._failures
            loss: Floats = -y * logs.mean - rest * logs.complement
            down = np.exp(logs.slope - logs.complement)
        else:
            rest = 1.0
            loss = y * (self._log_y - logs.mean) - y + np.exp(logs.mean)
            down = np.exp(logs.slope)
        up = np.exp(logs.slope - logs.mean)
        bend, bend_slope = _BENDS[link.name](eta)
        up_rate, down_rate = bend - up, bend + is_binomial * down
        up_1, down_1 = up * up_rate, down * down_rate

        def slopes() -> tuple[Floats, Floats, Floats]:
            up_2 = up_1 * up_rate + up * (bend_slope - up_1)
            down_2 = down_1 * down_rate + down * (bend_slope + is_binomial * down_1)
            return (
                self._weighted(rest * down_2 - y * up_2),
                self._weighted(up_1 * down + up * down_1),
                self._weighted(up_2 * down + 2 * up_1 * down_1 + up * down_2),
            )

        terms = y * up - rest * down, rest * down_1 - y * up_1, up * down
        score, observed, expected = map(self._weighted, terms)
        return RowLikelihoods(lambda: self._weighted(loss), score, observed, expected, slopes)
