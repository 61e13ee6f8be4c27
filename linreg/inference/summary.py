"""What `print` and `summary` show of a fit."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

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
from linreg.inference.distributions import f_tail, ratio
from linreg.labels import level_label
from linreg.report import layouts as summaries
from linreg.report.detached import Detached
from linreg.report.numbers import format_column, zap_small
from linreg.report.printout import Part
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
        yield from summaries.summary_parts(
            call=call_text(fit),
            coefficients=coefficient_table(fit, with_aliased=True),
            figures=fit.statistics,
            n_missing=fit.data.tally.n_missing,
        )
        yield from remarks(fit)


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
        fit, fstatistic = self._fit, self.fstatistic
        residuals, weighted = disclosed_residuals(fit) if detached else shown_residuals(fit)
        yield from summaries.lm_summary_parts(
            call=call_text(fit),
            residuals=residuals,
            weighted=weighted,
            coefficients=coefficient_table(fit, with_aliased=True),
            sigma=self.sigma,
            df_residual=fit.df_residual,
            n_missing=fit.data.tally.n_missing,
            r_squared=self.r_squared,
            adj_r_squared=self.adj_r_squared,
            fstatistic=fstatistic if fstatistic.numdf else None,
            p_value=float(f_tail(*fstatistic)),
            centred=fit.design.intercept,
        )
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
        fit = self._fit
        yield from summaries.glm_summary_parts(
            coefficients=coefficient_table(fit, with_aliased=True),
            family=fit.family.title,
            dispersion=self.dispersion,
            iterations=self.iterations,
            **_glm_facts(fit),
        )
        if fit.family.estimates_theta:
            yield from summaries.theta_parts(**fit.family.parameters, loglik=fit.loglik)
        yield from remarks(fit)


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
    if residuals is None or 0 < fit.df_residual <= summaries.MAX_DF_TO_LIST_RESIDUALS:
        return None, False
    if not fit.df_residual:
        return pd.Series(np.zeros(len(residuals))), weighted
    quartiles = zap_small(np.quantile(residuals, [0, 0.25, 0.5, 0.75, 1]), summaries.DIGITS + 1)
    return pd.Series(list(map(float, format_column(quartiles, summaries.DIGITS)))), weighted


def printout(fit: Fitted) -> list[Part]:
    coefficients = pd.Series(fit.coefficients, fit.names, copy=False)
    return [*summaries.lm_parts(call=call_text(fit), coefficients=coefficients), *remarks(fit)]


def glm_printout(fit: Fit) -> list[Part]:
    coefficients = pd.Series(fit.coefficients, fit.names, copy=False)
    return [*summaries.glm_parts(coefficients=coefficients, **_glm_facts(fit)), *remarks(fit)]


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


def _glm_facts(fit: Fit) -> dict[str, Any]:
    family = fit.family
    link = {} if family.link.name == family.links[0] else {"link": f'"{family.link.name}"'}
    given = ", ".join([*family.arguments, *(f"link = {name}" for name in link.values())])
    own = {"family": f"{family.name}({given})" if given else family.name}
    return {
        "call": call_text(fit, **link if family.estimates_theta else own),
        "df_null": fit.nobs - fit.design.intercept,
        "df_residual": fit.df_residual,
        "n_missing": fit.data.tally.n_missing,
        "null_deviance": fit.null_deviance,
        "deviance": fit.deviance,
        "aic": fit.aic,
    }
