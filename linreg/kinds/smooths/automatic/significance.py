"""Tests that a smooth is zero, which allow for its penalty."""

from collections import Counter
from math import log
from typing import NamedTuple

import numpy as np

from linreg.arrays import EPSILON, Floats

CONTOUR_STEP = 0.125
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
    factor = np.linalg.qr(columns, mode="r")
    axes, spreads, _ = np.linalg.svd(factor @ root, full_matrices=False)
    axes *= np.where(axes[0] < 0, -1, 1)
    rank = min(max(rank, 1.0), np.count_nonzero(spreads > spreads[0] * EPSILON**0.45))
    if not rank:
        return SmoothTest(0.0, np.nan, np.nan)
    whole, part = int(rank), rank % 1
    z = (factor @ coefficients @ axes / spreads)[: whole + (part > 0)]
    if not part:
        return SmoothTest(rank, z @ z, mixture_tail(z @ z, np.ones(whole), df))
    # The sign of an eigenvector is arbitrary, so there are two statistics, and a mean tail.
    crossed = np.sqrt(2 * part * (1 - part)) * z[-2] * z[-1]
    statistics = z[:-1] @ z[:-1] + part * z[-1] ** 2 + np.array([crossed, -crossed])
    larger = (1 + part + np.sqrt(1 - part**2)) / 2
    weights = np.r_[np.ones(whole - 1), larger, 1 + part - larger]
    p_value = sum(mixture_tail(statistic, weights, df) for statistic in statistics) / 2
    return SmoothTest(rank, statistics[0], p_value)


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
    return SmoothTest(len(weights), statistic, mixture_tail(statistic, weights, df))


def mixture_tail(q: float, weights: Floats, df: float) -> float:
    """P(sum of weights * chi-squared(1) > q * chi-squared(df) / df), accurate far into the tail.

    The moment generating function is inverted along a hyperbola through the saddle point, on
    which the trapezoid rule converges geometrically (Weideman and Trefethen 2007).
    """
    if not (len(weights) and 0 < q < np.inf):
        return np.nan if np.isnan(q) or not len(weights) else float(q <= 0)
    counted = Counter((weights / weights.max()).tolist())
    q, weights, counts = q / weights.max(), np.array([*counted]), np.array([*counted.values()])

    def log_integrand(t: Floats) -> Floats:
        own = -q * t if df == np.inf else -df / 2 * np.log(1 + 2 * q / df * t)
        return own - np.log(1 - 2 * t[:, None] * weights) @ counts / 2 - np.log(t)

    saddle = float(CANDIDATES[log_integrand(CANDIDATES).argmin()])
    curvature = 2 * np.square(weights / (1 - 2 * saddle * weights)) @ counts + saddle**-2
    width = (curvature + 2 / df / (1 / q + 2 * saddle / df) ** 2) ** -0.5
    reach = log(200 / min(q * width, 1.0)) + 50 / (counts.sum() + df)  # past it, nothing is left
    steps = np.arange(CONTOUR_STEP / 2, min(reach, 60), CONTOUR_STEP)
    sinh, cosh = np.sinh(steps), np.cosh(steps)
    path = saddle + width * (1j * sinh + (cosh - 1) / 2)
    total = (np.exp(log_integrand(path)) @ (1j * cosh + sinh / 2)).imag
    return min(max(float(total * width * CONTOUR_STEP / np.pi), 0.0), 1.0)
