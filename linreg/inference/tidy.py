"""broom's tables with a row for each coefficient, and with one for the whole fit."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.errors import fraction, one_of
from linreg.fitting.fitted import Fitted
from linreg.inference.adjustment import ADJUSTMENTS, p_adjust
from linreg.inference.coefficients import confidence_intervals, covariance_note
from linreg.inference.combinations import Combined, combine
from linreg.report.table import Table

LAST_IN_GLANCE = ("logLik", "AIC", "BIC", "deviance", "df.residual", "nobs")


def tidy(
    fit: Fitted, conf_int: bool, level: float, exponentiate: bool, adjust: str | None
) -> Table:
    rate = (ratio_rate(fit) or 1.0) if exponentiate else None
    intervals, notes = partial(confidence_intervals, fit), [covariance_note(fit)]
    return tidied(fit.keys, combine(fit.estimates), intervals, conf_int, level, rate, adjust, notes)


def ratio_rate(fit: Fitted) -> float | None:
    """The r for which exp(r b) is a ratio: 1 for a logit or log(y), and log 10 for log10(y)."""
    if (link := fit.family.link.name) in ("logit", "cloglog"):
        return 1.0
    from linreg.inference.means.scales import growth_rate, logarithm_rate, response_scale

    scale = response_scale(fit)
    if scale is not None and scale.ratios is not None:
        rate = growth_rate(scale.ratios.inverse)
    elif link == "identity":
        rate = logarithm_rate(fit)
    else:
        rate = 1.0 if link == "log" else None
    return rate and round(rate, 14)


def ratio_name(fit: Fitted) -> str:
    if fit.ratio_name or not ratio_rate(fit):
        return fit.ratio_name or "Exponentiated estimate"
    if fit.family.link.name == "log" and fit.family.is_binomial:
        return "Risk ratio"
    return {"logit": "Odds ratio", "cloglog": "Hazard ratio"}.get(fit.family.link.name, "Ratio")


def tidied(
    keys: dict[str, pd.Index],
    combined: Combined,
    intervals: Callable[[float], Any],
    conf_int: bool,
    level: float,
    rate: Floats | float | None,
    adjust: str | None,
    notes: Iterable[str],
) -> Table:
    """With a `rate`, each estimate b and its interval are given as exp(rate b)."""
    level, notes = fraction("level", level), list(notes)
    statistics, p_values = combined.statistics()
    columns = {"estimate": combined.values, "std.error": combined.errors, "statistic": statistics}
    if isinstance(combined.df, np.ndarray):
        columns["df"] = combined.df
    columns["p.value"] = p_values
    if adjust is not None:
        columns["adj.p.value"] = p_adjust(columns["p.value"], one_of("adjust", adjust, ADJUSTMENTS))
        count = np.count_nonzero(~np.isnan(columns["p.value"]))
        # The other methods have no intervals of their own, and Bonferroni's hold for them all.
        if conf_int and count > 1 and adjust.casefold() != "none":
            notes.append(
                f"The {100 * level:g}% intervals hold for all {count} at once (Bonferroni)."
            )
            level = 1 - (1 - level) / count
    if conf_int:
        columns["conf.low"], columns["conf.high"] = np.asarray(intervals(level)).T
    if rate is not None:
        with np.errstate(over="ignore"):
            for name in columns.keys() & {"estimate", "conf.low", "conf.high"}:
                columns[name] = np.exp(rate * columns[name])
        if conf_int:
            ends = columns["conf.low"], columns["conf.high"]
            columns["conf.low"], columns["conf.high"] = np.where(rate > 0, ends, ends[::-1])
    table = pd.DataFrame({**keys, **columns})
    return Table.of(table, footer="\n".join(filter(None, notes)), style="frame")


def glance(fit: Fitted, own: dict[str, float]) -> Table:
    figures = own | fit.statistics
    for name in filter(figures.__contains__, LAST_IN_GLANCE):
        figures[name] = figures.pop(name)
    return Table.of(pd.DataFrame([figures]), footer=covariance_note(fit), style="frame")
