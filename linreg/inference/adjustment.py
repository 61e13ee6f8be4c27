"""Adjust p-values for the number of tests, by the methods of R's `p.adjust`."""

from collections.abc import Callable

import numpy as np

from linreg.arrays import Floats
from linreg.errors import one_of


def p_adjust(p_values: Floats, method: str) -> Floats:
    """NaN stays NaN, and does not count as a test.

    >>> p_adjust(np.array([0.04, np.nan, 0.01]), "holm")
    array([0.04,  nan, 0.02])
    """
    adjust = ADJUSTMENTS[one_of("adjust", method, ADJUSTMENTS)]
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(adjust(p_values[order]), 1)
    return adjusted


def _ranks(p: Floats) -> Floats:
    return np.arange(1.0, len(p) + 1)


def _step_up(bounds: Floats) -> Floats:
    """A hypothesis is rejected if any with a larger p-value is."""
    return np.minimum.accumulate(bounds[::-1])[::-1]


def _benjamini_hochberg(p: Floats) -> Floats:
    return _step_up(len(p) / _ranks(p) * p)


def _hommel(p: Floats) -> Floats:
    """The largest Simes p-value among the sets of hypotheses that include each one.

    Of the sets of one size, the worst joins it to the others with the largest p-values.
    """
    adjusted = p.copy()
    for size in range(2, len(p) + 1):
        of_others = (p[1 - size :] / np.arange(2, size + 1)).min()
        of_own = np.minimum(p, p[-size])  # for one of the largest, the set is just the largest
        np.maximum(adjusted, size * np.minimum(of_own, of_others), out=adjusted)
    return adjusted


# Each takes the p-values in rising order.
ADJUSTMENTS: dict[str, Callable[[Floats], Floats]] = {
    "holm": lambda p: np.maximum.accumulate(_ranks(p)[::-1] * p),
    "hochberg": lambda p: _step_up(_ranks(p)[::-1] * p),
    "hommel": _hommel,
    "bonferroni": lambda p: len(p) * p,
    "BH": _benjamini_hochberg,
    "BY": lambda p: (1 / _ranks(p)).sum() * _benjamini_hochberg(p),
    "fdr": _benjamini_hochberg,
    "none": lambda p: p,
}
