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
from linreg.inference.coefficients import coefficient_table, confidence_intervals, covariance_note
from linreg.report.table import Table

LAST_IN_GLANCE = ("logLik", "AIC", "BIC", "deviance", "df.residual", "nobs")


def tidy(
    fit: Fitted, conf_int: bool, level: float, exponentiate: bool, adjust: str | None
) -> Table:
    tests = coefficient_table(fit, with_aliased=True).to_numpy().T
    intervals, options = partial(confidence_intervals, fit), (conf_int, level, exponentiate, adjust)
    return tidied({"term": fit.names}, tests, intervals, *options, [covariance_note(fit)])


def tidied(
    keys: dict[str, pd.Index],
    tests: Iterable[Floats],
    intervals: Callable[[float], Any],
    conf_int: bool,
    level: float,
    exponentiate: bool,
    adjust: str | None,
    notes: Iterable[str],
) -> Table:
    level, notes = fraction("level", level), list(notes)
    columns = dict(zip(["estimate", "std.error", "statistic", "p.value"], tests, strict=True))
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
    if exponentiate:
        with np.errstate(over="ignore"):
            for name in columns.keys() & {"estimate", "conf.low", "conf.high"}:
                columns[name] = np.exp(columns[name])
    table = pd.DataFrame({**keys, **columns})
    return Table.of(table, footer="\n".join(filter(None, notes)), style="frame")


def glance(fit: Fitted, own: dict[str, float]) -> Table:
    figures = own | fit.statistics
    for name in filter(figures.__contains__, LAST_IN_GLANCE):
        figures[name] = figures.pop(name)
    return Table.of(pd.DataFrame([figures]), footer=covariance_note(fit), style="frame")
