"""One fit's column: each estimate with its stars and its statistic, and the figures at the foot."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import isnan, nan
from typing import Any

import numpy as np

from linreg.errors import LinregError, fraction, one_of, whole_number
from linreg.fitting.fitted import Fitted
from linreg.inference.combinations import combine
from linreg.inference.distributions import is_normal
from linreg.report.paper import Centred, Number, number_text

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


@dataclass(frozen=True)
class Layout:
    statistic: str | None
    cutoffs: tuple[float, ...]  # a p-value earns a star for each that it is below
    digits: int
    level: float

    @classmethod
    def of(cls, statistic: Any, stars: Any, digits: Any, level: Any) -> "Layout":
        if statistic is not None:
            statistic = one_of("statistic", statistic, ("se", "t", "z", "p", "ci"))
        if (digits := whole_number("digits", digits, least=0)) > MAX_DIGITS:
            raise LinregError(f"digits can be at most {MAX_DIGITS}; got {digits}.")
        given = (
            STARS * bool(stars)
            if stars is None or isinstance(stars, bool | np.bool_)
            else np.ravel(stars).tolist()
        )
        cutoffs = sorted({fraction("Each p-value in stars", p) for p in given}, reverse=True)
        return cls(statistic, tuple(cutoffs), digits, fraction("level", level))

    def legend(self, fits: list[Fitted]) -> Iterator[str]:
        letters = " or ".join(sorted({"z" if is_normal(fit.estimates.df) else "t" for fit in fits}))
        ratios = f"{letters} statistics in parentheses."
        if self.statistic is not None:
            yield {
                "se": "Standard errors in parentheses.",
                "p": "p-values in parentheses.",
                "ci": f"{100 * self.level:g}% Wald confidence intervals in brackets.",
            }.get(self.statistic, ratios)
        if self.cutoffs:
            yield ", ".join(f"{'*' * n} p < {p:g}" for n, p in enumerate(self.cutoffs, 1))

    def cells(self, fit: Fitted, rate: float | None) -> list[tuple[str, str]]:
        """Each estimate b, or with a rate exp(rate b), and what stands under it."""
        combined = combine(fit.estimates)
        values, errors, ratios, p_values = combined.values, combined.errors, *combined.statistics()
        bounds = combined.intervals(self.level)
        if rate is not None:
            with np.errstate(over="ignore", invalid="ignore"):
                values, bounds = np.exp(rate * values), np.sort(np.exp(rate * bounds))
                errors = abs(rate) * values * errors  # by the delta method
        under = {"se": errors, "p": p_values, "ci": bounds}.get(self.statistic or "", ratios)
        return [
            (ALIASED, "") if isnan(value) else (self._starred(value, p), self._under(beneath))
            for value, p, beneath in zip(values, p_values, under, strict=True)
        ]

    def figures(self, fit: Fitted) -> dict[str, str]:
        """Those of `FIGURES` that this fit has."""
        explained = fit.figures
        shares = {"r2": "r.squared", "adj_r2": "adj.r.squared"}
        cells = {k: f"{explained[v]:.{self.digits}f}" for k, v in shares.items() if v in explained}
        if "sigma" in explained:
            cells["sigma"] = number_text(explained["sigma"], self.digits)
        sums = {
            "deviance": explained.get("deviance", nan),
            "loglik": fit.loglik,
            "aic": fit.aic,
            "bic": fit.bic,
        }
        cells |= {k: number_text(v, min(self.digits, 1)) for k, v in sums.items() if not isnan(v)}
        numbers = {key: Centred(text) for key, text in cells.items() if text != "nan"}
        covariance = "classical" if fit.sandwich is None else fit.sandwich.description
        return {"n": Centred(fit.nobs), **numbers, "covariance": covariance}

    def figure(self, value: float | bool | str) -> str:
        """One of a fit's own."""
        if isinstance(value, bool | str):
            return value if isinstance(value, str) else "Yes" if value else "No"
        return Centred(value if isinstance(value, int) else number_text(value, self.digits))

    def _starred(self, value: float, p: float) -> Number:
        return Number(number_text(value, self.digits) + "*" * sum(p < c for c in self.cutoffs))

    def _under(self, statistic: Any) -> str:
        if self.statistic == "ci":
            return Centred("[{}, {}]".format(*(number_text(end, self.digits) for end in statistic)))
        if self.statistic == "se" or isnan(statistic):
            return Number(f"({number_text(statistic, self.digits)})")
        decimals = max(self.digits, 2)
        if self.statistic == "p" and statistic < 10.0**-decimals:
            return Number(f"(<{10.0**-decimals:.{decimals}f})")
        return Number(f"({statistic:.{decimals}f})")
