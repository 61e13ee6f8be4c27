"""The distributions that a generalized linear model can assume."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import gammaln, xlogy

from linreg.arrays import EPSILON, Floats, Mask
from linreg.design.frame import Frame, ResponseReader
from linreg.errors import LinregError, one_of
from linreg.fitting.generalized.links import LINKS, LOG_OF_MEASUREMENT, Link
from linreg.sources.columns import Column, Matrix

_ALSO_CONVEX = {("Gamma", "log"), ("inverse.gaussian", "inverse")}


@dataclass(frozen=True, eq=False)
class Family:
    name: str
    links: tuple[str, ...]  # the first is the default
    variance: Callable[[Floats], Any]
    unit_deviance: Callable[[Floats, Floats], Floats]
    # Each row's share of the log-likelihood, given the mean and the dispersion that maximizes it.
    loglik: Callable[[Frame, Floats, float], Floats] | None
    start: Callable[[Floats, Any], Floats] = lambda y, weights: y
    bounds: tuple[float, float] = (0.0, np.inf)  # the mean lies strictly between them
    reaches_bounds: bool = False  # the response may lie on them
    estimates_dispersion: bool = True
    link: Link = LINKS["identity"]
    response_reader: ResponseReader = field(default_factory=ResponseReader)

    @property
    def is_binomial(self) -> bool:
        return self.bounds[1] == 1

    @property
    def is_linear(self) -> bool:
        """The fit is that of `lm`."""
        return (self.name, self.link.name) == ("gaussian", "identity")

    @property
    def least_mean(self) -> float:
        """The link may allow less than the family does."""
        return 0.0 if self.link.name in ("log", "sqrt") else self.bounds[0]

    @property
    def has_one_minimum(self) -> bool:
        """The deviance is convex in the coefficients."""
        if self.reaches_bounds:
            return self.link.name != "cauchit"
        return self.link.name == self.links[0] or (self.name, self.link.name) in _ALSO_CONVEX

    def __reduce__(self) -> tuple[Any, ...]:
        return family_of, (self.name, self.link.name)


class BinomialReader(ResponseReader):
    """cbind(successes, failures) becomes a proportion, weighted by the number of trials.

    A factor needs nothing: the codes of its two levels are 0 and 1, so the second is the event.
    """

    def read(self, frame: Frame, label: str) -> Frame:
        if frame.y.shape[1:] != (2,):
            return frame
        if (frame.y < 0).any():
            raise LinregError(
                f"{label} is taken as successes and failures, which cannot be negative; got "
                f"{frame.y.min():g}. To model several responses, fit them one at a time."
            )
        trials = frame.y.sum(axis=1)
        proportions = frame.y[:, 0] / np.where(trials, trials, 1)
        return replace(frame.weighted(trials), y=proportions, trials=trials)

    def observed(self, response: Column | None) -> Mask | None:
        """A row with no successes and no failures is no observation."""
        if isinstance(response, Matrix) and response.values.shape[1] == 2:
            return np.count_nonzero(response.values, axis=1) > 0
        return None


def prior_weights(frame: Frame) -> Any:
    return 1.0 if frame.weights is None else frame.weights


def _log_ratio(y: Floats, mu: Floats, excess: Floats) -> Floats:
    """y log(y / mu), which is 0 at y = 0. The `excess`, y - mu, keeps the digits of huge counts."""
    return y * np.log1p(np.maximum(excess / mu, EPSILON - 1))


def _stirling_rest(k: Floats) -> Floats:
    """log(k!) - k log(k) + k, whose terms cancel when k is large."""
    rest = gammaln(k + 1) - xlogy(k, k) + k
    if (large := k > 1e4).any():
        rest[large] = np.log(2 * np.pi * k[large]) / 2 + 1 / (12 * k[large])
    return rest


def _poisson_deviance(y: Floats, mu: Floats) -> Floats:
    excess = y - mu
    if y.max(initial=0) < 1e5:  # the plain logarithm is quicker, and has digits enough
        return 2 * (y * np.log(np.maximum(y / mu, EPSILON)) - excess)
    return 2 * (_log_ratio(y, mu, excess) - excess)


def _binomial_deviance(y: Floats, mu: Floats) -> Floats:
    if not (y * (1 - y)).any():  # one logarithm serves for zeros and ones
        return -2 * np.log(np.abs(1 - y - mu))
    return 2 * (_log_ratio(y, mu, y - mu) + _log_ratio(1 - y, 1 - mu, mu - y))


def _binomial_loglik(frame: Frame, mu: Floats, dispersion: float) -> Floats:
    """With no column of failures, the weights are the numbers of trials."""
    weights = prior_weights(frame)
    trials = weights if frame.trials is None else frame.trials
    n, k = np.round(trials), np.round(trials * frame.y)
    ways = _stirling_rest(n) - _stirling_rest(k) - _stirling_rest(n - k) if np.any(n > 1) else 0.0
    return weights / trials * (ways - n * _binomial_deviance(k / np.maximum(n, 1), mu) / 2)


def _poisson_loglik(frame: Frame, mu: Floats, dispersion: float) -> Floats:
    y = frame.y
    density = -_stirling_rest(y) - _poisson_deviance(y, mu) / 2
    return prior_weights(frame) * np.where(np.abs(y - y.round()) > 1e-7, -np.inf, density)


def _gaussian_loglik(frame: Frame, mu: Floats, dispersion: float) -> Floats:
    precision = prior_weights(frame) / dispersion
    return (np.log(precision / (2 * np.pi)) - precision * (frame.y - mu) ** 2) / 2


def _gamma_loglik(frame: Frame, mu: Floats, dispersion: float) -> Floats:
    shape, scaled = 1 / dispersion, frame.y / (mu * dispersion)
    return prior_weights(frame) * (
        shape * np.log(scaled) - scaled - np.log(frame.y) - gammaln(shape)
    )


def _inverse_gaussian_loglik(frame: Frame, mu: Floats, dispersion: float) -> Floats:
    return -prior_weights(frame) * (np.log(2 * np.pi * dispersion * frame.y**3) + 1) / 2


_BINOMIAL = Family(
    "binomial",
    ("logit", "probit", "cloglog", "cauchit", "log", "identity"),
    variance=lambda mu: mu * (1 - mu),
    unit_deviance=_binomial_deviance,
    loglik=_binomial_loglik,
    start=lambda y, weights: (weights * y + 0.5) / (weights + 1),
    response_reader=BinomialReader(),
    bounds=(0.0, 1.0),
    reaches_bounds=True,
    estimates_dispersion=False,
)
_POISSON = Family(
    "poisson",
    ("log", "identity", "sqrt"),
    variance=lambda mu: mu,
    unit_deviance=_poisson_deviance,
    loglik=_poisson_loglik,
    start=lambda y, weights: y + 0.1,
    reaches_bounds=True,
    estimates_dispersion=False,
)
FAMILIES = {
    family.name: family
    for family in (
        Family(
            "gaussian",
            ("identity", "log", "inverse", "sqrt"),
            variance=lambda mu: 1.0,
            unit_deviance=lambda y, mu: (y - mu) ** 2,
            loglik=_gaussian_loglik,
            bounds=(-np.inf, np.inf),
        ),
        _BINOMIAL,
        _POISSON,
        Family(
            "Gamma",
            ("inverse", "identity", "log", "sqrt"),
            variance=lambda mu: mu * mu,
            unit_deviance=lambda y, mu: 2 * ((y - mu) / mu - np.log(y / mu)),
            loglik=_gamma_loglik,
        ),
        Family(
            "inverse.gaussian",
            ("1/mu^2", "inverse", "identity", "log"),
            variance=lambda mu: mu**3,
            unit_deviance=lambda y, mu: (y - mu) ** 2 / (y * mu * mu),
            loglik=_inverse_gaussian_loglik,
        ),
        replace(_BINOMIAL, name="quasibinomial", loglik=None, estimates_dispersion=True),
        replace(_POISSON, name="quasipoisson", loglik=None, estimates_dispersion=True),
    )
}


GAUSSIAN = FAMILIES["gaussian"]


def family_of(name: str, link: str | None = None) -> Family:
    spelt = name.replace("_", ".").removesuffix("()") if isinstance(name, str) else name
    family = FAMILIES[one_of("family", spelt, FAMILIES)]
    chosen = one_of(f"For the {family.name} family, link", link or family.links[0], family.links)
    if chosen == "log" and not family.reaches_bounds:
        return replace(family, link=LOG_OF_MEASUREMENT)
    return replace(family, link=LINKS[chosen])
