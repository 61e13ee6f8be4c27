"""The distributions that a generalized linear model can assume."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from linreg.arrays import EPSILON, Floats, Mask
from linreg.design.frame import Frame, ResponseReader
from linreg.errors import LinregError, one_of
from linreg.fitting.generalized import densities, tails
from linreg.fitting.generalized.densities import prior_weights as prior_weights
from linreg.fitting.generalized.links import LINKS, LOG_OF_MEASUREMENT, Link, power_link
from linreg.sources.columns import Column, Matrix

MIN_WEIGHT = 1e-100  # so that no row drops out of a solve
MAX_UNIT_DEVIANCE = 1e100  # past it, the sums of squares could overflow


@dataclass(frozen=True, eq=False)
class Family:
    """`family_of(name, link.name, **parameters)` builds it again from plain data."""

    name: str
    links: tuple[str, ...]  # the first is the default
    convex_links: tuple[str, ...]  # under which the deviance is convex in the coefficients
    variance: Callable[[Floats], Any]
    unit_deviance: Callable[[Floats, Floats], Floats]
    # Each row's share of the log-likelihood, given the mean and the dispersion that maximizes it.
    loglik: Callable[[Frame, Floats, float], Floats] | None
    in_logs: Callable[[Floats, tails.Logs], tails.Terms] | None = None
    start: Callable[[Floats, Any], Floats] = lambda y, weights: y
    bounds: tuple[float, float] = (0.0, np.inf)  # the mean lies strictly between them
    reaches_bounds: bool = False  # the response may lie on them
    estimates_dispersion: bool = True
    canonical_link: str | None = None
    n_parameters: int = 0  # that the likelihood is maximized over, besides the coefficients
    parameters: Mapping[str, Any] = field(default_factory=dict)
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
        return 0.0 if self.link.name == "log" or self.link.is_root else self.bounds[0]

    @property
    def has_one_minimum(self) -> bool:
        """The deviance is convex in the coefficients."""
        return self.link.name in self.convex_links

    @property
    def is_canonical(self) -> bool:
        """The mean's slope in the predictor is its variance, and it never leaves its range."""
        return self.link.name == self.canonical_link

    @property
    def has_tails(self) -> bool:
        """Rows that are far out are worked out in logarithms."""
        suits = self.link.name == "log" or (self.is_binomial and self.link.logs is not None)
        return suits and self.in_logs is not None

    @property
    def allows_any_predictor(self) -> bool:
        return self.has_tails and not (self.is_binomial and self.link.name == "log")

    @property
    def estimates_theta(self) -> bool:
        """As `glm_nb` does. A theta that is given has no standard error."""
        return "theta_se" in self.parameters

    @property
    def title(self) -> str:
        """As R's printouts name it."""
        theta = self.parameters.get("theta")
        return self.name if theta is None else f"Negative Binomial({round(theta, 4):.15g})"

    @property
    def arguments(self) -> list[str]:
        """Those of its parameters that a user chooses, as R writes them."""
        given = {} if self.estimates_theta else self.parameters
        return [f'{k} = "{v}"' if isinstance(v, str) else f"{v:.15g}" for k, v in given.items()]

    def deviances(self, y: Floats, eta: Floats, mu: Floats) -> Floats:
        """Each row's, at a prior weight of 1."""
        units = self.unit_deviance(y, mu)
        if found := self.far_rows(y, eta):
            far, terms = found
            units[far] = np.where(terms.deviance < MAX_UNIT_DEVIANCE, terms.deviance, np.inf)
        return units

    def scores(self, y: Floats, eta: Floats, mu: Floats) -> Floats:
        """Minus half the slopes of the `deviances` in the predictor."""
        scores = y - mu
        if not self.is_canonical:
            scores *= self.link.slope(eta, mu) / self.variance(mu)
        if found := self.far_rows(y, eta):
            far, terms = found
            scores[far] = terms.score
        return scores

    def linearized(self, y: Floats, eta: Floats, mu: Floats) -> tuple[Floats, Floats]:
        """The working residuals and weights, whose products are the `scores`."""
        slope = self.link.slope(eta, mu)
        residuals = (y - mu) / slope
        weights = slope if self.is_canonical else slope * slope / self.variance(mu)
        if found := self.far_rows(y, eta):
            far, (_, score, weight) = found
            # A row that pulls with almost no weight has a residual that would swamp the solve.
            weight = np.maximum(weight, EPSILON * np.minimum(np.abs(score), 1))
            weights = weights.copy()  # it may be the mean itself
            weights[far] = np.maximum(weight, MIN_WEIGHT)
            side = np.sign(y[far] - mu[far])  # R's residual, where both score and weight underflow
            residuals[far] = np.where(weight > MIN_WEIGHT, score / weights[far], side)
        return residuals, weights

    def far_rows(self, y: Floats, eta: Floats) -> tuple[Mask, tails.Terms] | None:
        """Those outside the link's plain range, if there are any."""
        low, high = self.link.plain_range
        if not (self.has_tails and eta.size) or low <= eta.min() <= eta.max() <= high:
            return None
        assert self.in_logs and self.link.logs
        far = (eta < low) | (eta > high)
        with np.errstate(all="ignore"):
            return far, self.in_logs(np.broadcast_to(y, eta.shape)[far], self.link.logs(eta[far]))

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(family_of, **self.parameters), (self.name, self.link.name)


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


GAUSSIAN = Family(
    "gaussian",
    ("identity", "log", "inverse", "sqrt"),
    convex_links=("identity",),
    variance=lambda mu: 1.0,
    unit_deviance=lambda y, mu: (y - mu) ** 2,
    loglik=densities.gaussian_loglik,
    bounds=(-np.inf, np.inf),
    n_parameters=1,
)
_BINOMIAL = Family(
    "binomial",
    ("logit", "probit", "cloglog", "cauchit", "log", "identity"),
    convex_links=("logit", "probit", "cloglog", "log", "identity"),
    variance=lambda mu: mu * (1 - mu),
    unit_deviance=densities.binomial_deviance,
    loglik=densities.binomial_loglik,
    in_logs=tails.binomial,
    start=lambda y, weights: (weights * y + 0.5) / (weights + 1),
    response_reader=BinomialReader(),
    canonical_link="logit",
    bounds=(0.0, 1.0),
    reaches_bounds=True,
    estimates_dispersion=False,
)
_POISSON = Family(
    "poisson",
    ("log", "identity", "sqrt"),
    convex_links=("log", "identity", "sqrt"),
    variance=lambda mu: mu,
    unit_deviance=densities.poisson_deviance,
    loglik=densities.poisson_loglik,
    in_logs=tails.poisson,
    start=lambda y, weights: y + 0.1,
    canonical_link="log",
    reaches_bounds=True,
    estimates_dispersion=False,
)
_GAMMA = Family(
    "Gamma",
    ("inverse", "identity", "log", "sqrt"),
    convex_links=("inverse", "log"),
    variance=lambda mu: mu * mu,
    unit_deviance=densities.gamma_deviance,
    loglik=densities.gamma_loglik,
    in_logs=tails.gamma,
    n_parameters=1,
)
_INVERSE_GAUSSIAN = Family(
    "inverse.gaussian",
    ("1/mu^2", "inverse", "identity", "log"),
    convex_links=("1/mu^2", "inverse"),
    variance=lambda mu: mu**3,
    unit_deviance=lambda y, mu: (y - mu) ** 2 / (y * mu * mu),
    loglik=densities.inverse_gaussian_loglik,
    in_logs=tails.inverse_gaussian,
    n_parameters=1,
)


def _without_likelihood(family: Family, name: str) -> Family:
    return replace(family, name=name, loglik=None, estimates_dispersion=True, n_parameters=0)


def _off_zero(y: Floats, weights: Any) -> Floats:
    return y + 0.1 * (y == 0)


_BY_VARIANCE = {
    "constant": GAUSSIAN,
    "mu(1-mu)": replace(_BINOMIAL, start=lambda y, weights: y.clip(0.001, 0.999)),
    "mu": replace(_POISSON, start=_off_zero),
    "mu^2": replace(_GAMMA, start=_off_zero, reaches_bounds=True),
    "mu^3": _INVERSE_GAUSSIAN,
}


def _quasi(variance: str = "constant") -> Family:
    """The family that has this variance, with any link and no likelihood."""
    spelt = variance.replace(" ", "") if isinstance(variance, str) else variance
    variance = one_of("variance", spelt, _BY_VARIANCE)
    family = _without_likelihood(_BY_VARIANCE[variance], "quasi")
    return replace(family, links=tuple(LINKS), parameters={"variance": variance})


def _negative_binomial(theta: Any = None, theta_se: float | None = None) -> Family:
    """As in R, a theta that is given leaves the dispersion to be estimated."""
    if not isinstance(theta, Real) or isinstance(theta, bool) or not float(theta) > 0:
        raise LinregError(
            f"The negative binomial family needs a positive theta; got {theta!r}. Write "
            "family='negative.binomial(2)', or use glm_nb() to estimate theta."
        )
    size, is_given = float(theta), theta_se is None
    limit = replace(
        _POISSON,
        name="negative.binomial",
        estimates_dispersion=is_given,
        n_parameters=int(not is_given),
        parameters={"theta": size} | ({} if is_given else {"theta_se": theta_se}),
    )
    if size == np.inf:
        return limit
    return replace(
        limit,
        convex_links=("log",),
        canonical_link=None,
        variance=lambda mu: mu + mu * mu / size,
        unit_deviance=partial(densities.negative_binomial_deviance, size),
        loglik=partial(densities.negative_binomial_loglik, size),
        in_logs=partial(tails.negative_binomial, size),
        start=lambda y, weights: y + (y == 0) / 6,
    )


_PLAIN = {
    family.name: replace(family, link=LINKS[family.links[0]])
    for family in (
        GAUSSIAN,
        _BINOMIAL,
        _POISSON,
        _GAMMA,
        _INVERSE_GAUSSIAN,
        _without_likelihood(_BINOMIAL, "quasibinomial"),
        _without_likelihood(_POISSON, "quasipoisson"),
    )
}
_WITH_PARAMETERS: dict[str, Callable[..., Family]] = {
    "quasi": _quasi,
    "negative.binomial": _negative_binomial,
}


_POWERS_WITH_NAMES = {0.0: "log", 0.5: "sqrt", 1.0: "identity"}


def _power(text: str) -> float:
    from fractions import Fraction

    with suppress(ValueError, ZeroDivisionError):
        if (power := float(Fraction(text))) >= 0:
            return power
    raise LinregError(f"The link needs a positive power, as in power(1/3); got power({text}).")


def family_name(name: str) -> str:
    spelt = name.replace("_", ".") if isinstance(name, str) else name
    if spelt in ("multinomial", "ordinal", "cumulative"):
        raise LinregError(f"There is no {spelt} family. For classes, use multinom() or polr().")
    return one_of("family", spelt, [*_PLAIN, *_WITH_PARAMETERS])


def family_of(name: str, link: str | None = None, **parameters: Any) -> Family:
    name = family_name(name)
    family = _PLAIN[name] if name in _PLAIN else _WITH_PARAMETERS[name](**parameters)
    if name == "quasi" and (call := re.fullmatch(r"power\((.*)\)", str(link))):
        link = _POWERS_WITH_NAMES.get(power := _power(call[1]))
        if link is None:
            return replace(family, link=power_link(power))
    chosen = one_of(f"For the {name} family, link", link or family.links[0], family.links)
    if chosen == "log" and not family.reaches_bounds:
        return replace(family, link=LOG_OF_MEASUREMENT)
    return family if family.link is LINKS[chosen] else replace(family, link=LINKS[chosen])
