"""The largest of several |t| statistics that share one estimate of sigma.

With Z normal and S the ratio of that estimate to sigma,

    P(max |t| > c) = the mean over S of P(max |Z| > c S).

So each family of tests needs only its normal tail, and only at the fixed `HEIGHTS`. A spline
fills in between them, and one quadrature over S serves every statistic at once.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from linreg.arrays import Floats
from linreg.inference.distributions import critical_value

HEIGHTS = np.linspace(0, 7, 141)
BLOCK_NUMBERS = 100_000


@dataclass(frozen=True, eq=False)
class LargestT:
    normal_tails: Floats  # P(max |Z| > height), at each of the HEIGHTS
    count: int  # of statistics
    df: float

    def tail(self, t: Floats) -> Floats:
        blocks = len(t) * len(self._log_ratios) // BLOCK_NUMBERS + 1
        return np.concatenate([self._tail(part) for part in np.array_split(np.abs(t), blocks)])

    def critical_value(self, level: float) -> float:
        """It lies between that of one test and Bonferroni's."""
        from scipy.optimize import brentq

        low = 0.99 * critical_value(level, self.df)
        high = 1.01 * critical_value(1 - (1 - level) / self.count, self.df)
        return brentq(lambda t: self._tail(np.array([t]))[0] - (1 - level), low, high, xtol=1e-10)

    def _tail(self, t: Floats) -> Floats:
        t = np.minimum(t, 1e150)[:, None]
        if self.df == np.inf:
            return self._normal_tail(t[:, 0])
        # A large t mostly comes of a small S. The nodes follow it, so tiny tails keep their digits.
        log_ratios = self._log_ratios - np.log1p(t * t / self.df) / 2
        terms = self._density(log_ratios) * self._normal_tail(t * np.exp(log_ratios))
        return np.minimum(terms.sum(axis=1) / self._density(self._log_ratios).sum(), 1.0)

    def _normal_tail(self, z: Floats) -> Floats:
        multiple = np.exp(self._log_multiple(np.minimum(z, HEIGHTS[-1])))
        return np.minimum(2 * special.ndtr(-z) * multiple, 1.0)

    def _density(self, log_ratios: Floats) -> Floats:
        """That of log S, but for a constant."""
        return np.exp(self.df * (log_ratios - np.expm1(2 * log_ratios) / 2))

    @cached_property
    def _log_multiple(self) -> Any:
        """The tail as a multiple of one test's is smooth, and levels off at the count."""
        from scipy.interpolate import CubicSpline

        multiples = self.normal_tails / (2 * special.ndtr(-HEIGHTS))
        return CubicSpline(HEIGHTS, np.log(np.clip(multiples, 1, self.count)))

    @cached_property
    def _log_ratios(self) -> Floats:
        """Even steps in log S, on which the trapezoid rule converges geometrically."""
        if self.df == np.inf:
            return np.zeros(1)
        spread = (2 * self.df) ** -0.5
        return np.arange(-25 / self.df - 9 * spread, np.log1p(12 * spread), min(spread / 2, 0.04))


def range_tails(means: float) -> Floats:
    """The normal tails for all pairs of independent means of equal variance, as Tukey has them.

    Given that the largest mean is z, the range is wide unless all the others are near z.
    """
    step, ranges = 0.125, np.sqrt(2) * HEIGHTS[:, None]
    z = np.arange(-7, 11, step)
    below = special.ndtr(z)
    largest = means * np.exp(-z * z / 2) / np.sqrt(2 * np.pi) * below ** (means - 1)
    wide = -np.expm1(special.xlog1py(means - 1, -np.minimum(special.ndtr(z - ranges) / below, 1)))
    return step * wide @ largest
