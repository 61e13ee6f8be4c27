"""What `print` and `summary` show of a fit."""

from collections.abc import Iterable
from functools import cached_property
from math import floor, log10
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from linreg.design.design import Design
from linreg.design.units import unit_notes
from linreg.design.variables import Factor
from linreg.errors import listed
from linreg.fitting.fit import Fit
from linreg.fitting.fitted import Fitted
from linreg.fitting.linear import LinearFit
from linreg.fitting.residuals import residuals_of
from linreg.formula.syntax import wrapped
from linreg.habits import Hinting
from linreg.inference.coefficients import coefficient_table, covariance_note
from linreg.inference.combinations import combine
from linreg.inference.distributions import f_tail, ratio
from linreg.labels import level_label
from linreg.report import layouts
from linreg.report.layouts import DIGITS, brief, general, missingness
from linreg.report.numbers import format_column, format_number, format_p_value
from linreg.report.printout import Detached, Part
from linreg.report.table import Table

if TYPE_CHECKING:
    from linreg.fitting.generalized.fit import GeneralizedFit  # noqa: F401 (in a base class)

SomeFit = TypeVar("SomeFit", bound=Fitted)


class FStatistic(NamedTuple):
    value: float
    numdf: float
    dendf: float


class Summary(Detached, Hinting, Generic[SomeFit]):
    """The call, the coefficients and the measures of fit. A kind may lay them out as R does."""

    _HINTS = dict.fromkeys(["coef", "params", "pvalues", "tables"], "its .coefficients")

    def __init__(self, fit: SomeFit) -> None:
        self._fit = fit

    @cached_property
    def coefficients(self) -> Table:
        """Estimate, standard error, t or z, and p of each coefficient that is not aliased."""
        return coefficient_table(self._fit)

    def _layout(self, detached: bool) -> Iterable[Part]:
        fit = self._fit
        yield from ["Call:", call_text(fit), "", *self._coefficient_parts(), ""]
        yield ",  ".join(f"{name}: {format_number(x, 6)}" for name, x in fit.statistics.items())
        yield from missingness(fit.data.tally.n_missing)
        yield from remarks(fit)

    def _coefficient_parts(self) -> list[Part]:
        return layouts.coefficient_parts(combine(self._fit.estimates).tests(), self._fit.names)


class LinearSummary(Summary[LinearFit]):
    """R's `summary` of a linear model.

    >>> from linreg import lm, load_data
    >>> summary = lm("medv ~ lstat", load_data("Boston")).summary()
    >>> round(summary.sigma, 3), round(summary.fstatistic.value, 1)
    (6.216, 601.6)
    """

    _HINTS = Summary._HINTS | dict.fromkeys(["r_sq", "rsquared"], "its .r_squared")

    @cached_property
    def sigma(self) -> float:
        """The residual standard error."""
        return self._fit.scale

    @cached_property
    def r_squared(self) -> float:
        """The share of variation explained: about the mean, or about zero with no intercept."""
        return self._fit.r_squared

    @cached_property
    def adj_r_squared(self) -> float:
        """R-squared with a charge for each coefficient."""
        return self._fit.adj_r_squared

    @cached_property
    def fstatistic(self) -> FStatistic:
        """The test that all slopes are zero: its `value`, `numdf` and `dendf`."""
        fit = self._fit
        numdf = fit.rank - fit.design.intercept
        if fit.sandwich is not None:
            from linreg.inference.wald import wald_for_terms

            statistic = wald_for_terms(fit, range(len(fit.design.terms)))[0]
        else:
            with np.errstate(all="ignore"):
                statistic = np.square(fit.solution.effects[fit.rank - numdf :] / fit.scale).sum()
        value = np.nan if fit.is_constant else float(ratio(statistic, numdf))
        return FStatistic(value, numdf, fit.test_df)

    @cached_property
    def p_value(self) -> float:
        """Of the F statistic."""
        return float(f_tail(*self.fstatistic))

    def _layout(self, detached: bool) -> Iterable[Part]:
        fit, df, (f, numdf, dendf) = self._fit, self._fit.df_residual, self.fstatistic
        residuals, weighted = disclosed_residuals(fit) if detached else shown_residuals(fit)
        yield from ["Call:", call_text(fit), ""]
        yield "Weighted Residuals:" if weighted else "Residuals:"
        yield from [layouts.residual_part(residuals, df), "", *self._coefficient_parts(), ""]
        yield f"Residual standard error: {brief(self.sigma)} on {df:.0f} degrees of freedom"
        yield from missingness(fit.data.tally.n_missing if fit.rank else 0)
        if numdf:
            yield (
                f"Multiple R-squared:  {general(self.r_squared)},"
                f"\tAdjusted R-squared:  {general(self.adj_r_squared)} "
            )
            yield (
                f"F-statistic: {general(f)} on {format_number(numdf)} and "
                f"{format_number(dendf)} DF,  p-value: {format_p_value(self.p_value, DIGITS)}"
            )
            if not fit.design.intercept:
                yield "R-squared is uncentred because the model has no intercept."
        yield from remarks(fit)


class GeneralizedSummary(Summary["GeneralizedFit"]):
    """R's `summary` of a generalized linear model.

    >>> from linreg import glm, load_data
    >>> summary = glm("default ~ balance", load_data("Default"), family="binomial").summary()
    >>> round(summary.deviance, 1), summary.iterations
    (1596.5, 8)
    """

    @cached_property
    def dispersion(self) -> float:
        """1 for the binomial and Poisson families; otherwise Pearson's estimate."""
        return self._fit.dispersion

    @cached_property
    def deviance(self) -> float:
        """The residual deviance."""
        return self._fit.deviance

    @cached_property
    def null_deviance(self) -> float:
        """The deviance with the intercept and the offset alone."""
        return self._fit.null_deviance

    @cached_property
    def aic(self) -> float:
        """Akaike's criterion; NaN for a quasi family."""
        return self._fit.aic

    @cached_property
    def iterations(self) -> int:
        """The number of Fisher scoring iterations."""
        return self._fit.result.iterations

    def _layout(self, detached: bool) -> Iterable[Part]:
        fit, df_null, df = self._fit, df_null_of(self._fit), self._fit.df_residual
        null, residual = format_column([self.null_deviance, self.deviance], DIGITS + 1, nan="NaN")
        width = len(f"{max(df_null, df):.0f}")
        dispersion = format_number(self.dispersion, nan="NaN")
        yield from ["Call:", glm_call(fit), "", *self._coefficient_parts(), ""]
        yield f"(Dispersion parameter for {fit.family.title} family taken to be {dispersion})"
        yield ""
        yield f"    Null deviance: {null}  on {df_null:{width}.0f}  degrees of freedom"
        yield f"Residual deviance: {residual}  on {df:{width}.0f}  degrees of freedom"
        yield from missingness(fit.data.tally.n_missing)
        yield from [f"AIC: {format_number(self.aic, DIGITS + 1)}", ""]
        yield f"Number of Fisher Scoring iterations: {self.iterations}"
        if fit.family.estimates_theta:
            yield from _theta_parts(**fit.family.parameters, loglik=fit.loglik)
        yield from remarks(fit)


def _theta_parts(*, theta: float, theta_se: float, loglik: float) -> list[Part]:
    """What MASS adds to the summary of a negative binomial fit."""
    decimals = max(2 - floor(log10(theta_se)), 0) if theta_se > 0 else 0
    shown = f"{theta:.{decimals}f}".replace("inf", "Inf")
    return [
        "",
        "",
        f"              Theta:  {shown}",
        f"          Std. Err.:  {theta_se:.{decimals}f}".replace("nan", "NaN"),
        "",
        f" 2 x log-likelihood:  {2 * loglik:.3f}",
    ]


def shown_residuals(fit: Fit) -> tuple[pd.Series | None, bool]:
    """The residuals for a summary, unless the rows are in chunks; and whether the weights vary."""
    if (known := fit.data.remembered) is not None:
        return known.residuals, known.weights_vary
    if (held := fit.data.held) is None:
        return None, False
    residuals = pd.Series(
        fit.data.reduce(residuals_of(fit, "pearson")), held.rows.index, copy=False
    )
    return residuals, held.weights is not None and bool(np.ptp(held.weights))


def disclosed_residuals(fit: Fit) -> tuple[pd.Series | None, bool]:
    """The same for a file or a pickle: the quartiles as printed, and no list of residuals."""
    residuals, weighted = shown_residuals(fit)
    if residuals is None or 0 < fit.df_residual <= layouts.MAX_DF_TO_LIST_RESIDUALS:
        return None, False
    if not fit.df_residual:
        return pd.Series(np.zeros(len(residuals))), weighted
    printed = format_column(layouts.quartiles(residuals), DIGITS)
    return pd.Series(list(map(float, printed))), weighted


def printout(fit: Fitted) -> list[Part]:
    """R's `print` of an lm."""
    estimates = layouts.estimate_parts(fit.coefficients, fit.names)
    return ["Call:", call_text(fit), "", *estimates, *remarks(fit)]


def glm_printout(fit: Fit) -> list[Part]:
    return [
        f"Call:  {glm_call(fit)}",
        "",
        *layouts.estimate_parts(fit.coefficients, fit.names),
        *[""] * (1 if len(fit.names) else 2),
        f"Degrees of Freedom: {df_null_of(fit):.0f} Total (i.e. Null);  "
        f"{fit.df_residual:.0f} Residual",
        *missingness(fit.data.tally.n_missing),
        f"Null Deviance:\t    {brief(fit.null_deviance)} ",
        f"Residual Deviance: {brief(fit.deviance)} \tAIC: {brief(fit.aic, nan='NA')}",
        *remarks(fit),
    ]


def call_text(fit: Fitted, **own_arguments: str) -> str:
    arguments = {"formula": fit.spec.formula.written} | own_arguments | fit.spec.shown
    listing = ", ".join(f"{name} = {text}" for name, text in arguments.items())
    return wrapped(f"{fit.spec.called or fit.function}({listing})")


def remarks(fit: Fitted) -> list[str]:
    """What R's printout leaves unsaid."""
    lines, response = [covariance_note(fit), *fit.notes], fit.design.response
    if isinstance(response, Factor) and len(response.levels) == 2:
        other, event = map(level_label, response.levels)
        lines.insert(0, f"The event modelled is {response.label} = {event}, against {other}.")
    lines += unit_notes(fit.spec, fit.data.learned)
    lines += _trend_notes(fit.design)
    if len(fit.aliased):
        names = listed(fit.names[fit.aliased])
        lines.append(f"Not estimated, being constant or a combination of earlier columns: {names}.")
    return ["", *filter(None, lines)] if any(lines) else []


def _trend_notes(design: Design) -> list[str]:
    by_contrasts = {label for term in design.terms for label, full in term if not full}
    trends = [
        k for k, f in design.factors.items() if f.contrast.scheme == "poly" and k in by_contrasts
    ]
    if not trends:
        return []
    return [
        f".L, .Q, ... are the linear, quadratic, ... trends over the levels of {listed(trends)}.",
        f"To compare each level with the first, pass contrasts={{{trends[0]!r}: 'treatment'}}.",
    ]


def glm_call(fit: Fitted) -> str:
    family = fit.family
    link = {} if family.link.name == family.links[0] else {"link": f'"{family.link.name}"'}
    given = ", ".join([*family.arguments, *(f"link = {name}" for name in link.values())])
    own = {"family": f"{family.name}({given})" if given else family.name}
    return call_text(fit, **link if family.estimates_theta else own)


def df_null_of(fit: Fitted) -> int:
    return fit.nobs - fit.design.intercept
