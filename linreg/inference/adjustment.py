"""Adjust p-values for the number of tests, by the methods of R's `p.adjust`.

The familywise error rate is held by Holm (1979), Hochberg (1988) and Hommel (1988), and the false
discovery rate by Benjamini and Hochberg (1995) and Benjamini and Yekutieli (2001).
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.choices import Adjustment
from linreg.errors import LinregError, one_of
from linreg.habits import hinting
from linreg.report.escaping import EscapingFrame, EscapingSeries

_IN_STATSMODELS = {
    "fdr_bh": "BH",
    "fdr_by": "BY",
    "simes-hochberg": "hochberg",
    "bonf": "bonferroni",
}


@hinting(
    alpha="p_adjust(p, method) <= alpha for the decisions", n="p with ones added, up to n values"
)
def p_adjust(p: Any, method: Adjustment = "holm") -> Any:
    """P-values adjusted for their number. A Series or a DataFrame keeps its labels.

    `method` is "holm", "hochberg", "hommel", "bonferroni", "BH" (or "fdr"), "BY" or "none".
    statsmodels' "bonf", "fdr_bh", "fdr_by" and "simes-hochberg" work too.
    NaN stays NaN, and does not count as a test.

    >>> p_adjust([0.04, float("nan"), 0.01])
    array([0.04,  nan, 0.02])
    """
    adjust = ADJUSTMENTS[one_of("method", _IN_STATSMODELS.get(str(method), method), ADJUSTMENTS)]
    p = pd.Series(p) if isinstance(p, dict) else p
    values = _probabilities(p)
    order = np.argsort(values, axis=None)[: np.count_nonzero(~np.isnan(values))]
    adjusted = np.full(values.shape, np.nan)
    adjusted.flat[order] = np.minimum(adjust(values.flat[order]), 1)
    if isinstance(p, pd.DataFrame):
        return EscapingFrame(adjusted, p.index, p.columns)
    return EscapingSeries(adjusted, p.index, name=p.name) if isinstance(p, pd.Series) else adjusted


def _probabilities(p: Any) -> Floats:
    try:
        in_pandas = isinstance(p, pd.Series | pd.DataFrame)
        values = p.to_numpy(float, na_value=np.nan) if in_pandas else np.array(p, float, ndmin=1)
    except (TypeError, ValueError) as error:
        raise LinregError(f"p must hold numbers between 0 and 1: {error}.") from None
    if (outside := values[(values < 0) | (values > 1)]).size:
        raise LinregError(f"p-values lie between 0 and 1; got {outside[0]:g}.")
    return values


def _ranks(p: Floats) -> Floats:
    return np.arange(1.0, len(p) + 1)


def _step_up(bounds: Floats) -> Floats:
    """A hypothesis is rejected if any with a larger p-value is."""
    return np.minimum.accumulate(bounds[::-1])[::-1]


def _benjamini_hochberg(p: Floats) -> Floats:
    return _step_up(len(p) / _ranks(p) * p)


def _hommel(p: Floats) -> Floats:
    """The largest Simes p-value among the sets of hypotheses that include each one.

    Among the sets of one size, that is the one whose other members have the largest p-values.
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
