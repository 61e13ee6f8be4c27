"""Tail areas and quantiles. Infinite degrees of freedom give the normal and chi-squared limits."""

from typing import Any

import numpy as np
import scipy  # which loads scipy.special only when it is used

from linreg.errors import fraction


def is_normal(df: Any) -> bool:
    """Whether a t on these degrees of freedom, one number or one for each estimate, is a z."""
    return np.isscalar(df) and df == np.inf


def two_sided(t: Any, df: Any) -> Any:
    below = -np.abs(t)
    return 2 * (scipy.special.ndtr(below) if is_normal(df) else scipy.special.stdtr(df, below))


def f_tail(f: Any, numdf: Any, dendf: Any) -> Any:
    return np.where(numdf > 0, scipy.special.fdtrc(numdf, dendf, np.maximum(f, 0)), np.nan)[()]


def chi_squared_tail(x: Any, df: Any) -> Any:
    return np.where(df > 0, scipy.special.chdtrc(df, np.maximum(x, 0)), np.nan)[()]


def critical_value(level: float, df: Any) -> Any:
    tail = (1 - fraction("level", level)) / 2
    return -(scipy.special.ndtri(tail) if is_normal(df) else scipy.special.stdtrit(df, tail))


def ratio(numerator: Any, denominator: Any) -> Any:
    """A quotient that may be NaN or infinite, as in a degenerate fit."""
    with np.errstate(all="ignore"):
        return np.divide(numerator, denominator)


def interval_names(level: float) -> list[str]:
    tail = 50 * (1 - level)
    return [f"{round(percent, 10):g} %" for percent in (tail, 100 - tail)]
