"""Tests that a smooth is zero, which allow for its penalty."""

from collections import Counter
from math import log
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

from linreg.arrays import EPSILON, Floats
from linreg.solve.stairs import trapezoid

CONTOUR_STEP = 0.125
_STEPS = np.arange(CONTOUR_STEP / 2, 60, CONTOUR_STEP)
CONTOUR = 1j * np.sinh(_STEPS) + (np.cosh(_STEPS) - 1) / 2
SPEEDS = 1j * np.cosh(_STEPS) + np.sinh(_STEPS) / 2
CANDIDATES = 0.5 / (1 + np.exp(np.arange(-12.0, 12.0, 0.25)))  # between the poles at 0 and 1/2


class SmoothTest(NamedTuple):
    reference_df: float
    chi_squared: float
    p_value: float


def curve_test(
    columns: Floats, coefficients: Floats, root: Floats, rank: float, df: float
) -> SmoothTest:
    """A Wald test of the fitted values, on a pseudo-inverse of fractional rank (Wood 2013a).

    `columns` has the cross-products of the smooth's weighted columns, and the covariance of its
    coefficients is root @ root.T. `df` is the residual's, or infinite if the dispersion is known.
    """
    factor = trapezoid(columns)
    axes, spreads, _ = np.linalg.svd(factor @ root, full_matrices=False)
    axes *= np.where(axes[0] < 0, -1, 1)
    rank = min(max(rank, 1.0), int((spreads > spreads[0] * EPSILON**0.45).sum()))
    if not rank:
        return SmoothTest(0.0, np.nan, np.nan)
    whole, part = int(rank), rank % 1
    z = (factor @ coefficients @ axes / spreads)[: whole + (part > 0)]
    if not part:
        tail = chdtrc(whole, z @ z) if df == np.inf else fdtrc(whole, df, z @ z / whole)
        return SmoothTest(rank, z @ z, tail)
    # The sign of an eigenvector is arbitrary, so there are two statistics, and a mean tail.
    crossed = np.sqrt(2 * part * (1 - part)) * z[-2] * z[-1]
    statistics = z[:-1] @ z[:-1] + part * z[-1] ** 2 + np.array([crossed, -crossed])
    larger = (1 + part + np.sqrt(1 - part**2)) / 2
    weights = np.array([1.0] * (whole - 1) + [larger, 1 + part - larger])
    return SmoothTest(rank, statistics[0], mixture_tails(statistics, weights, df).sum() / 2)


def variance_test(
    precision: Floats, coefficients: Floats, covariance: Floats, df: float
) -> SmoothTest:
    """Of a term that its penalty can shrink to nothing, such as a random effect (Wood 2013b).

    `covariance` is that of the coefficients under the hypothesis.
    """
    factor = np.linalg.cholesky(precision)
    weights = np.linalg.eigvalsh(factor.T @ covariance @ factor)
    weights = weights[weights > weights[-1] * EPSILON**0.8]
    statistic = np.square(coefficients @ factor).sum()
    return SmoothTest(len(weights), statistic, mixture_tails(np.array([statistic]), weights, df)[0])


def mixture_tails(statistics: Floats, weights: Floats, df: float) -> Floats:
    """P(sum of weights * chi-squared(1) > q * chi-squared(df) / df), accurate far into the tail.

    The moment generating function is inverted along a hyperbola through the saddle point, on
    which the trapezoid rule converges geometrically (Weideman and Trefethen 2007).
    """
    if not len(weights):
        return statistics * np.nan
    q = statistics[:, None].clip(1e-20, 1e100) / weights.max()
    # The function is the product of (1 - 2 w t)^(-count / 2) over the distinct weights w.
    counts = Counter((weights / weights.max()).tolist())
    doubled, halves = 2 * np.array([*counts]), np.array([*counts.values()]) / 2

    def log_integrand(t: Floats) -> Floats:
        own = -q * t if df == np.inf else -df / 2 * np.log(1 + 2 / df * q * t)
        return own - np.log(1 - t[..., None] * doubled).dot(halves) - np.log(t)

    saddle = CANDIDATES[log_integrand(CANDIDATES).argmin(axis=1), None]
    curvature = np.square(doubled / (1 - saddle * doubled)).dot(halves[:, None]) + saddle**-2
    width = (curvature + 2 / df / (1 / q + 2 / df * saddle) ** 2) ** -0.5
    reach = log(200 / min(1.0, (q * width).min())) + 50 / (len(weights) + df)  # the rest is nothing
    count = int(reach / CONTOUR_STEP)
    totals = np.exp(log_integrand(saddle + width * CONTOUR[:count])).dot(SPEEDS[:count]).imag
    return (totals * width[:, 0] * CONTOUR_STEP / np.pi).clip(0, 1)
