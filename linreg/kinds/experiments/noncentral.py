"""Confidence limits for the noncentrality of an F statistic."""

import numpy as np
from scipy import special

LARGEST_EXACT = 1e6  # past this the series is slow, and the approximation is good to eight digits


def noncentrality(f: float, numdf: float, dendf: float, below: float) -> float:
    """The noncentrality at which F falls below `f` with probability `below`, or else 0."""
    from scipy.optimize import brentq

    if not np.isfinite(f):
        return f

    def excess(candidate: float) -> float:
        return _distribution(f, numdf, dendf, candidate) - below

    if excess(0.0) <= 0:
        return 0.0
    low, high = 0.0, max(f * numdf, 1.0)
    while excess(high) > 0:
        low, high = high, 2 * high
    return float(brentq(excess, low, high, rtol=1e-12))


def _distribution(f: float, numdf: float, dendf: float, shift: float) -> float:
    if shift > LARGEST_EXACT:  # Patnaik's central F, whose numerator has the same two moments
        mean = numdf + shift
        return float(special.fdtr(mean * (mean / (mean + shift)), dendf, f * numdf / mean))
    probability = special.ncfdtr(numdf, dendf, shift, f)
    return float(f * numdf > shift if np.isnan(probability) else probability)  # NaN far in a tail
