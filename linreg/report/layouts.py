"""The parts that the printouts of several kinds of fit and test share, in R's layout."""

import math
import textwrap

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from linreg.arrays import EPSILON, Floats
from linreg.report.numbers import (
    format_number,
    format_p_value,
    significant,
    zap_small,
)
from linreg.report.printout import Part
from linreg.report.table import Table, Vector

DIGITS = 4
MAX_DF_TO_LIST_RESIDUALS = 5
QUARTILES = pd.Index(["Min", "1Q", "Median", "3Q", "Max"], dtype=object)


def htest_parts(
    *,
    title: str,
    data_name: str,
    statistic_name: str,
    statistic: float,
    parameters: dict[str, float],
    p_value: float,
    alternative: str = "",
) -> list[Part]:
    """R's `print` of a hypothesis test."""
    figures = [
        f"{name} = {format_number(value, DIGITS + 1, nan='NaN')}"
        for name, value in [(statistic_name, statistic), *parameters.items()]
    ]
    p = format_p_value(p_value, DIGITS)
    figures.append(f"p-value {p}" if p_value < EPSILON else f"p-value = {p}")
    return [
        f"\t{title}",
        "",
        f"data:  {data_name}",
        textwrap.fill(", ".join(figures), width=71, break_on_hyphens=False),
        *([f"alternative hypothesis: {alternative}"] if alternative else []),
    ]


def estimate_parts(values: ArrayLike, names: pd.Index) -> list[Part]:
    if names.empty:
        return ["No coefficients"]
    return ["Coefficients:", Vector.of(values, names, digits=DIGITS, gap=2, whole=True)]


def coefficient_parts(columns: dict[str, Floats], names: pd.Index) -> list[Part]:
    if names.empty:
        return ["No Coefficients"]
    aliased = np.count_nonzero(np.isnan(columns["Estimate"]))
    remark = f" ({aliased} not defined because of singularities)" if aliased else ""
    table = Table.of(np.array(list(columns.values())).T, names, list(columns), style="coefficients")
    return [f"Coefficients:{remark}", table]


def residual_part(residuals: pd.Series | None, df_residual: int) -> Part:
    """They are already weighted, or None if the rows are in chunks."""
    if residuals is None:
        return "(quantiles left out, because the rows are not held in memory)"
    if df_residual == 0:
        return f"ALL {len(residuals)} residuals are 0: no residual degrees of freedom!"
    values = residuals.to_numpy(float)
    if df_residual <= MAX_DF_TO_LIST_RESIDUALS:
        return Vector.of(values, residuals.index, digits=DIGITS, whole=True)
    return Vector.of(np.array(quartiles(values)), QUARTILES, digits=DIGITS)


def quartiles(residuals: ArrayLike) -> list[float]:
    """R's default, type 7 of Hyndman and Fan (1996), which interpolates linearly."""
    ordered = np.sort(np.asarray(residuals))
    ranks = [(len(ordered) - 1) * quarter / 4 for quarter in range(5)]
    return zap_small(np.interp(ranks, np.arange(len(ordered)), ordered), DIGITS + 1)


def missing_note(n_missing: int) -> str:
    noun = "observation" if n_missing == 1 else "observations"
    return f"{n_missing} {noun} deleted due to missingness" if n_missing else ""


def missingness(n_missing: int) -> list[Part]:
    return [f"  ({missing_note(n_missing)})"] if n_missing else []


def brief(x: float, nan: str = "NaN") -> str:
    """Four significant digits, even of a large number: 123456 is written 123500."""
    return format_number(significant(x, DIGITS), nan=nan)


def general(x: float) -> str:
    """Four significant digits in C's %g notation, which R uses for R-squared and F."""
    return (f"{x:.{DIGITS}g}" if math.isfinite(x) else format_number(x, nan="NaN")).rjust(5)
