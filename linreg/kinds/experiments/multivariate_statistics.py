"""The four multivariate tests, each with its usual approximation by an F distribution.

H and E are the sums of squares and products of a hypothesis and of the residuals. Each test is a
function of the eigenvalues of H E^-1. With q degrees of freedom and p responses there are
min(p, q) of them, and when there is one, all four tests are the same and exact.
"""

from collections.abc import Callable

import numpy as np

from linreg.arrays import Floats
from linreg.inference.distributions import f_tail

# Each test gives its statistic, the ratio of explained to unexplained that it implies, and two df.
Parts = tuple[float, float, float, float]


def multivariate_test(name: str, roots: Floats, p: int, q: int, df: int) -> list[float]:
    """The statistic, F, its two df and its p-value. `roots` has the largest eigenvalue first."""
    if not (q and df):
        return [np.nan] * 5
    statistic, odds, numdf, dendf = TESTS[name](roots[: min(p, q)], p, q, df)
    f = odds * dendf / numdf if dendf > 0 else np.nan
    return [statistic, f, numdf, dendf, f_tail(f, numdf, dendf)]


def _pillai(roots: Floats, p: int, q: int, df: int) -> Parts:
    trace, s = np.sum(roots / (1 + roots)), len(roots)
    return trace, trace / np.sum(1 / (1 + roots)), p * q, s * (df - p + s)


def _wilks(roots: Floats, p: int, q: int, df: int) -> Parts:
    """Rao's approximation."""
    logarithm = np.log1p(roots).sum()
    power = np.sqrt(((p * q) ** 2 - 4) / (p**2 + q**2 - 5)) if p**2 + q**2 > 5 else 1.0
    dendf = (df - (p - q + 1) / 2) * power - p * q / 2 + 1
    return np.exp(-logarithm), np.expm1(logarithm / power), p * q, dendf


def _hotelling_lawley(roots: Floats, p: int, q: int, df: int) -> Parts:
    return roots.sum(), roots.mean(), p * q, len(roots) * (df - p - 1) + 2


def _roy(roots: Floats, p: int, q: int, df: int) -> Parts:
    """This F is an upper bound, so its p-value is a lower bound."""
    return roots[0], roots[0], max(p, q), df - max(p, q) + q


TESTS: dict[str, Callable[[Floats, int, int, int], Parts]] = {
    "Pillai": _pillai,
    "Wilks": _wilks,
    "Hotelling-Lawley": _hotelling_lawley,
    "Roy": _roy,
}
