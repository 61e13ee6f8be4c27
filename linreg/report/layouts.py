"""The printouts of fits and tests, part by part, in R's layout."""

import math
import textwrap

import numpy as np
import pandas as pd

from linreg.arrays import column_at
from linreg.report.numbers import (
    format_column,
    format_number,
    format_p_value,
    significant,
    zap_small,
)
from linreg.report.printout import Part
from linreg.report.table import Table, Vector

DIGITS = 4
MAX_DF_TO_LIST_RESIDUALS = 5


def lm_parts(*, call: str, coefficients: pd.Series) -> list[Part]:
    """R's `print` of an lm."""
    return ["Call:", call, "", *_estimates(coefficients)]


def summary_parts(
    *, call: str, coefficients: pd.DataFrame, figures: dict[str, float], n_missing: int
) -> list[Part]:
    """For a kind of model that has no layout of its own."""
    line = ",  ".join(f"{name}: {format_number(value, 6)}" for name, value in figures.items())
    return ["Call:", call, "", *coefficient_parts(coefficients), "", line, *missingness(n_missing)]


def lm_summary_parts(
    *,
    call: str,
    residuals: pd.Series | None,
    weighted: bool,
    coefficients: pd.DataFrame,
    sigma: float,
    df_residual: int,
    n_missing: int,
    r_squared: float,
    adj_r_squared: float,
    fstatistic: tuple[float, float, float] | None,
    p_value: float,
    centred: bool = True,
) -> list[Part]:
    """R's `summary` of an lm. `residuals` are already weighted, or None for a streamed fit.

    Unless R-squared is `centred`, a line after R's last says so.
    """
    estimated = _n_aliased(coefficients) < len(coefficients)
    parts: list[Part] = [
        "Call:",
        call,
        "",
        "Weighted Residuals:" if weighted else "Residuals:",
        _residuals(residuals, df_residual),
        "",
        *coefficient_parts(coefficients),
        "",
        f"Residual standard error: {_brief(sigma)} on {df_residual:.0f} degrees of freedom",
        *missingness(n_missing if estimated else 0),
    ]
    if fstatistic is not None:
        value, numdf, dendf = fstatistic
        parts += [
            f"Multiple R-squared:  {_general(r_squared)},"
            f"\tAdjusted R-squared:  {_general(adj_r_squared)} ",
            f"F-statistic: {_general(value)} on {format_number(numdf)} and "
            f"{format_number(dendf)} DF,  p-value: {format_p_value(p_value, DIGITS)}",
        ]
        if not centred:
            parts.append("R-squared is uncentred because the model has no intercept.")
    return parts


def glm_parts(
    *,
    call: str,
    coefficients: pd.Series,
    df_null: int,
    df_residual: int,
    n_missing: int,
    null_deviance: float,
    deviance: float,
    aic: float,
) -> list[Part]:
    """R's `print` of a glm."""
    return [
        f"Call:  {call}",
        "",
        *_estimates(coefficients),
        *[""] * (2 if coefficients.empty else 1),
        f"Degrees of Freedom: {df_null:.0f} Total (i.e. Null);  {df_residual:.0f} Residual",
        *missingness(n_missing),
        f"Null Deviance:\t    {_brief(null_deviance)} ",
        f"Residual Deviance: {_brief(deviance)} \tAIC: {_brief(aic, nan='NA')}",
    ]


def glm_summary_parts(
    *,
    call: str,
    coefficients: pd.DataFrame,
    family: str,
    dispersion: float,
    null_deviance: float,
    df_null: int,
    deviance: float,
    df_residual: int,
    n_missing: int,
    aic: float,
    iterations: int,
) -> list[Part]:
    """R's `summary` of a glm."""
    null, residual = format_column([null_deviance, deviance], DIGITS + 1, nan="NaN")
    room = len(f"{max(df_null, df_residual):.0f}")
    taken = format_number(dispersion, nan="NaN")
    return [
        "Call:",
        call,
        "",
        *coefficient_parts(coefficients),
        "",
        f"(Dispersion parameter for {family} family taken to be {taken})",
        "",
        f"    Null deviance: {null}  on {df_null:{room}.0f}  degrees of freedom",
        f"Residual deviance: {residual}  on {df_residual:{room}.0f}  degrees of freedom",
        *missingness(n_missing),
        f"AIC: {format_number(aic, DIGITS + 1)}",
        "",
        f"Number of Fisher Scoring iterations: {iterations}",
    ]


def theta_parts(*, theta: float, theta_se: float, loglik: float) -> list[Part]:
    """What MASS adds to the summary of a negative binomial fit."""
    decimals = max(2 - math.floor(math.log10(theta_se)), 0) if theta_se > 0 else 0
    shown = f"{theta:.{decimals}f}".replace("inf", "Inf")
    return [
        "",
        "",
        f"              Theta:  {shown}",
        f"          Std. Err.:  {theta_se:.{decimals}f}".replace("nan", "NaN"),
        "",
        f" 2 x log-likelihood:  {2 * loglik:.3f}",
    ]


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
    figures.append(f"p-value {p}" if p.startswith("<") else f"p-value = {p}")
    return [
        f"\t{title}",
        "",
        f"data:  {data_name}",
        textwrap.fill(", ".join(figures), width=71, break_on_hyphens=False),
        *([f"alternative hypothesis: {alternative}"] if alternative else []),
    ]


def _estimates(coefficients: pd.Series) -> list[Part]:
    if coefficients.empty:
        return ["No coefficients"]
    values, names = coefficients.to_numpy(float), coefficients.index
    return ["Coefficients:", Vector.of(values, names, digits=DIGITS, gap=2, whole=True)]


def coefficient_parts(coefficients: pd.DataFrame) -> list[Part]:
    if not len(coefficients):
        return ["No Coefficients"]
    aliased = _n_aliased(coefficients)
    remark = f" ({aliased} not defined because of singularities)" if aliased else ""
    table = Table.of(coefficients.values, *coefficients.axes, style="coefficients")
    return [f"Coefficients:{remark}", table]


def _n_aliased(coefficients: pd.DataFrame) -> int:
    """The estimates are the first column."""
    return int(np.count_nonzero(np.isnan(column_at(coefficients, 0)))) if len(coefficients) else 0


def _residuals(residuals: pd.Series | None, df_residual: int) -> Part:
    if residuals is None:
        return "(quantiles left out, because the rows are not held in memory)"
    if df_residual == 0:
        return f"ALL {len(residuals)} residuals are 0: no residual degrees of freedom!"
    values = residuals.to_numpy(float)
    if df_residual <= MAX_DF_TO_LIST_RESIDUALS:
        return Vector.of(values, residuals.index, digits=DIGITS, whole=True)
    places = [(len(values) - 1) * k / 4 for k in range(5)]  # np.quantile takes five times as long
    between = np.interp(places, np.arange(len(values), dtype=float), np.sort(values))
    quartiles = zap_small(between.tolist(), DIGITS + 1)
    return Vector.of(np.array(quartiles), ["Min", "1Q", "Median", "3Q", "Max"], digits=DIGITS)


def missing_note(n_missing: int) -> str:
    noun = "observation" if n_missing == 1 else "observations"
    return f"{n_missing} {noun} deleted due to missingness" if n_missing else ""


def missingness(n_missing: int) -> list[Part]:
    return [f"  ({missing_note(n_missing)})"] if n_missing else []


def _brief(x: float, nan: str = "NaN") -> str:
    """Four significant digits, even of a large number: 123456 is written 123500."""
    return format_number(significant(x, DIGITS), nan=nan)


def _general(x: float) -> str:
    """Four significant digits in C's %g notation, which R uses for R-squared and F."""
    return (f"{x:.{DIGITS}g}" if math.isfinite(x) else format_number(x, nan="NaN")).rjust(5)
