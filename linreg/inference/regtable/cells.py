"""One fit's column: each estimate with its stars and its statistic, and the figures at the foot."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from math import isnan, nan
from typing import Any, NamedTuple

import numpy as np

from linreg.errors import LinregError, fraction, one_of, true_or_false, whole_number
from linreg.fitting.fitted import Fitted
from linreg.inference.coefficients import confidence_intervals
from linreg.inference.combinations import combine
from linreg.inference.distributions import is_normal
from linreg.inference.regtable.paper import Centred, Number, number_text, raw

ALIASED = "aliased"
MAX_DIGITS = 15
STARS = (0.05, 0.01, 0.001)  # as in R's summary
FIGURES = {
    "n": "n",
    "r2": "R²",
    "adj_r2": "Adj. R²",
    "sigma": "Sigma",
    "deviance": "Deviance",
    "loglik": "Log-likelihood",
    "aic": "AIC",
    "bic": "BIC",
    "covariance": "Covariance",
}


class Cell(NamedTuple):
    estimate: str  # with its stars, or in a wide table with its interval
    beneath: str  # in a wide table, beside
    p_value: str


@dataclass(frozen=True)
class Layout:
    statistic: str | None
    cutoffs: tuple[float, ...]  # a p-value earns a star for each that it is below
    digits: int
    level: float
    is_wide: bool
    intervals: str  # "wald" or "profile"
    escape: bool

    @classmethod
    def of(
        cls,
        layout: Any,
        statistic: Any,
        stars: Any,
        digits: Any,
        level: Any,
        intervals: Any,
        escape: Any,
    ) -> "Layout":
        is_wide = one_of("layout", layout, ("tall", "wide")) == "wide"
        intervals = one_of("intervals", intervals, ("wald", "profile"))
        if statistic == "auto":
            statistic = "ci" if is_wide or intervals == "profile" else "se"
        stars = not is_wide if stars is None else stars
        digits = (2 if is_wide else 3) if digits is None else digits
        if statistic is not None:
            statistic = one_of("statistic", statistic, ("se", "t", "z", "p", "ci"))
        if (digits := whole_number("digits", digits, least=0)) > MAX_DIGITS:
            raise LinregError(f"digits can be at most {MAX_DIGITS}; got {digits}.")
        if isinstance(stars, bool | np.bool_):
            stars = STARS if stars else ()
        given = np.ravel(stars).tolist()
        cutoffs = sorted({fraction("Each p-value in stars", p) for p in given}, reverse=True)
        level, escape = fraction("level", level), true_or_false("escape", escape)
        return cls(statistic, tuple(cutoffs), digits, level, is_wide, intervals, escape)

    @property
    def beside(self) -> str | None:
        """The statistic that has a column of its own in a wide table, next to the p-value's."""
        return self.statistic if self.statistic in ("se", "t", "z") else None

    def authored(self, text: object) -> str:
        """What the user wrote for this table, as opposed to the names in the data."""
        return str(text) if self.escape else raw(str(text))

    def legend(self, fits: list[Fitted], covariance: list[str]) -> Iterator[str]:
        is_profiled = self.intervals == "profile" and any(fit.profile() for fit in fits)
        method = "profile-likelihood" if is_profiled else "Wald"
        intervals = f"{100 * self.level:g}% {method} confidence intervals"
        if self.is_wide:
            yield intervals + "; Wald p-values" * is_profiled + "."
        elif self.statistic is not None:
            yield {
                "se": "Standard errors in parentheses.",
                "p": "p-values in parentheses.",
                "ci": f"{intervals} in brackets.",
            }.get(self.statistic, f"{letters(fits)} statistics in parentheses.")
        if covariance and (self.is_wide or self.statistic or self.cutoffs):
            yield f"Covariance: {', '.join(covariance)}."

    def key_to_stars(self) -> str:
        return ", ".join(f"{'*' * n} p < {p:g}" for n, p in enumerate(self.cutoffs, 1))

    def cells(self, fit: Fitted, rate: float | None) -> list[Cell]:
        """Of each estimate b, or with a rate exp(rate b)."""
        combined = combine(fit.estimates)
        values, errors, ratios, p_values = combined.values, combined.errors, *combined.statistics()
        bounds = combined.intervals(self.level)
        if self.intervals == "profile" and (self.is_wide or self.statistic == "ci"):
            bounds = confidence_intervals(fit, self.level).to_numpy()
        if rate is not None:
            with np.errstate(over="ignore", invalid="ignore"):
                values, bounds = np.exp(rate * values), np.sort(np.exp(rate * bounds))
                errors = abs(rate) * values * errors  # by the delta method
        under = {"se": errors, "p": p_values}.get(self.statistic or "", ratios)
        return list(map(self._cell, values, under, bounds, p_values))

    def figures(self, fit: Fitted, beside: list[Fitted]) -> dict[str, str]:
        """Those of `FIGURES` that this fit has."""
        explained = fit.figures
        shares = {"r2": "r.squared", "adj_r2": "adj.r.squared"}
        cells = {k: f"{explained[v]:.{self.digits}f}" for k, v in shares.items() if v in explained}
        if "sigma" in explained:
            cells["sigma"] = number_text(explained["sigma"], self.digits)
        sums = {"deviance": explained.get("deviance", nan)}
        with suppress(LinregError):  # REML fits may need a refit, which takes their rows
            own = fit.comparable_with(beside)
            sums |= {"loglik": own.loglik, "aic": own.aic, "bic": own.bic}
        cells |= {k: number_text(v, min(self.digits, 1)) for k, v in sums.items() if not isnan(v)}
        numbers = {key: Centred(text) for key, text in cells.items() if text != "nan"}
        covariance = "classical" if fit.sandwich is None else fit.sandwich.description
        return {"n": Centred(fit.nobs), **numbers, "covariance": covariance}

    def figure(self, value: float | bool | str) -> str:
        """One of a fit's own."""
        if isinstance(value, bool | str):
            return value if isinstance(value, str) else "Yes" if value else "No"
        return Centred(value if isinstance(value, int) else number_text(value, self.digits))

    def _cell(self, value: float, statistic: float, bounds: Any, p: float) -> Cell:
        if isnan(value):
            return Cell(ALIASED, "", "")
        estimate = number_text(value, self.digits) + "*" * sum(p < c for c in self.cutoffs)
        ends = ", ".join(number_text(bound, self.digits) for bound in bounds)
        text, kind = self._statistic(statistic), Centred if isnan(statistic) else Number
        if self.is_wide:
            return Cell(Centred(f"{estimate} ({ends})"), kind(text), Number(_p_text(p, 3)))
        under = Centred(f"[{ends}]") if self.statistic == "ci" else kind(f"({text})")
        return Cell(Number(estimate), under, "")

    def _statistic(self, value: float) -> str:
        if self.statistic == "se" or isnan(value):
            return number_text(value, self.digits)
        decimals = max(self.digits, 2)
        return _p_text(value, decimals) if self.statistic == "p" else f"{value:.{decimals}f}"


def letters(fits: list[Fitted]) -> str:
    return " or ".join(sorted({"z" if is_normal(fit.estimates.df) else "t" for fit in fits}))


def _p_text(p: float, decimals: int) -> str:
    least = 10.0**-decimals
    return f"<{least:.{decimals}f}" if p < least else f"{p:.{decimals}f}".replace("nan", "NA")
