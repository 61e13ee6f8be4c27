"""Tail areas and quantiles. Infinite degrees of freedom give the normal and chi-squared limits."""

from typing import Any

import numpy as np
import scipy  # which loads scipy.special only when it is used

from linreg.errors import fraction


def two_sided(t: Any, df: float) -> Any:
    return 2 * (
        scipy.special.ndtr(-np.abs(t)) if df == np.inf else scipy.special.stdtr(df, -np.abs(t))
    )


def f_tail(f: Any, numdf: Any, dendf: Any) -> Any:
    return np.where(numdf > 0, scipy.special.fdtrc(numdf, dendf, np.maximum(f, 0)), np.nan)[()]


def chi_squared_tail(x: Any, df: Any) -> Any:
    return np.where(df > 0, scipy.special.chdtrc(df, np.maximum(x, 0)), np.nan)[()]


def critical_value(level: float, df: float) -> float:
    tail = (1 - fraction("level", level)) / 2
    return -float(scipy.special.ndtri(tail) if df == np.inf else scipy.special.stdtrit(df, tail))


def ratio(numerator: Any, denominator: Any) -> Any:
    """A quotient that may be NaN or infinite, as in a degenerate fit."""
    with np.errstate(all="ignore"):
        return np.divide(numerator, denominator)


def interval_names(level: float) -> list[str]:
    tail = 50 * (1 - level)
    return [f"{round(percent, 10):g} %" for percent in (tail, 100 - tail)]
