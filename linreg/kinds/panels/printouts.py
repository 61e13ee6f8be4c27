"""What `print` and `summary` show of a fit from feols or ivreg."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from linreg.errors import listed
from linreg.inference.distributions import f_tail, ratio
from linreg.inference.summary import FStatistic, Summary, call_text, remarks
from linreg.inference.wald import wald_for_terms
from linreg.kinds.panels.fit import TwoStageFit
from linreg.kinds.panels.instruments import diagnostics_table
from linreg.kinds.panels.singletons import SINGLETON
from linreg.kinds.panels.terms import effect_name
from linreg.report.layouts import DIGITS, brief, estimate_parts, general, missingness
from linreg.report.numbers import format_p_value
from linreg.report.printout import Part


class TwoStageSummary(Summary[TwoStageFit]):
    """The coefficients, the tests of any instruments, and the measures of fit."""

    @cached_property
    def sigma(self) -> float:
        """The residual standard error."""
        return self._fit.estimates.scale

    @cached_property
    def r_squared(self) -> float:
        """The share of variation explained, by the absorbed effects too."""
        return self._fit.figures["r.squared"]

    @cached_property
    def adj_r_squared(self) -> float:
        """R-squared with a charge for each coefficient and effect."""
        return self._fit.figures["adj.r.squared"]

    @cached_property
    def fstatistic(self) -> FStatistic:
        """Wald's test that all slopes are zero: its `value`, `numdf` and `dendf`."""
        fit = self._fit
        statistic, count = wald_for_terms(fit, range(len(fit.design.terms)))
        return FStatistic(float(ratio(statistic, count)), count, float(fit.estimates.df_of_each()))

    def _layout(self, detached: bool) -> Iterable[Part]:
        fit, test = self._fit, self.fstatistic
        yield from ["Call:", call_text(fit), "", *_model_lines(fit), ""]
        yield from [*self._coefficient_parts(), ""]
        if fit.endogenous:
            yield from ("Diagnostic tests:", diagnostics_table(fit), "")
        df = fit.df_residual
        yield f"Residual standard error: {brief(self.sigma)} on {df} degrees of freedom"
        yield from missingness(fit.data.tally.n_missing - fit.data.tally.missing.get(SINGLETON, 0))
        shares = {"Multiple": self.r_squared, "Adjusted": self.adj_r_squared}
        shares |= {"Within": fit.figures["within.r.squared"]} if fit.effects else {}
        yield ",  ".join(f"{name} R-squared: {general(share)}" for name, share in shares.items())
        if np.isfinite(test.value):
            yield (
                f"Wald test: {general(test.value)} on {test.numdf} and {test.dendf:.0f} DF,  "
                f"p-value: {format_p_value(float(f_tail(*test)), DIGITS)}"
            )
        yield from _remarks(fit)


def printout(fit: TwoStageFit) -> list[Part]:
    estimates = estimate_parts(fit.coefficients, fit.names)
    return ["Call:", call_text(fit), "", *_model_lines(fit), "", *estimates, *_remarks(fit)]


def _model_lines(fit: TwoStageFit) -> Iterator[str]:
    singletons = fit.data.tally.missing.get(SINGLETON)
    dropped = f", after dropping {singletons:,} singleton(s)" if singletons else ""
    yield f"Observations: {fit.nobs:,}{dropped}"
    if fit.effects is not None:
        sizes = [np.count_nonzero(~np.isnan(effects[0])) for effects in fit.effects.by_level]
        names = (effect_name(grouping.variables) for grouping in fit.design.groups.values())
        counts = ", ".join(f"{name} ({size:,})" for name, size in zip(names, sizes, strict=True))
        is_connected = fit.n_effects == sum(sizes) - len(sizes) + 1
        yield f"Absorbed: {counts}" + f"; {fit.n_effects:,} can be told apart" * (not is_connected)
    if fit.endogenous:
        yield f"Endogenous: {listed(fit.endogenous)}"
        yield f"Instruments: {listed(fit.instruments)}"


def _remarks(fit: TwoStageFit) -> list[str]:
    """A predictor that a note names as absorbed is not named again as aliased."""
    null = fit.estimates.null_space
    if fit.effects is not None and null is not None:
        null = replace(null, aliased=null.aliased[np.count_nonzero(null.relations, axis=0) > 1])
        fit = replace(fit, estimates=replace(fit.estimates, null_space=null))
    return remarks(fit)
