"""Harrell's concordance: how often the one who has the event first had the higher risk."""

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.kinds.survival.risk_sets import RiskSets, ranked

ROUNDING = 1e-13  # linear predictors that differ by less are tied


def concordance(sets: RiskSets, eta: Floats, weights: Floats) -> tuple[float, Floats]:
    """Also each row's influence on it, whose squares add up to its variance.

    An event is compared with each row at risk then that does not have its own event then too.
    """
    ranks, events, at = ranked(eta, ROUNDING)[0], sets.events, sets.event_times
    first, end = sets.first[sets.cells], (sets.end - sets.is_event)[sets.cells]
    # A row's run of times is those before its end, less those before its first.
    late = np.flatnonzero(first)
    rows = np.r_[np.arange(len(eta)), late]
    edges, signs = np.r_[end, first[late]], np.repeat([1.0, -1.0], [len(eta), len(late)])
    last = len(sets)
    outlived = signs * _earlier(at, ranks[events], weights[events], edges, ranks[rows])
    outliving = _earlier(last - edges, ranks[rows], signs * weights[rows], last - at, ranks[events])
    pairs, agreeing = np.bincount(rows, outlived[0]), -np.bincount(rows, outlived[1])
    pairs[events] += outliving[0]
    agreeing[events] += outliving[1]
    if not (total := weights @ pairs) > 0:
        return np.nan, np.full(len(eta), np.nan)
    somers = weights @ agreeing / total
    return float(somers + 1) / 2, weights * (agreeing - somers * pairs) / total


def _earlier(
    times: Integers, ranks: Integers, weights: Floats, before: Integers, own: Integers
) -> Floats:
    """For each query, the weight of the points that come `before` it; and among those, the weight
    of the ranks below its `own` less that of the ranks above.

    The points are put in order of rank, and then split by each bit of their times in turn, as in a
    wavelet matrix (Claude and Navarro 2012). That takes n log n steps.
    """
    span, order, asked = max(times.max(), before.max()) + 1, np.argsort(ranks), np.argsort(own)
    totals = np.r_[0, np.bincount(times, weights, span).cumsum()][before]
    lower = np.r_[0, np.bincount(ranks, minlength=own.max() + 1).cumsum()]
    # Each query has two cuts in that order, and each time has one more for where its part begins.
    cuts = np.r_[lower[own[asked]], lower[own[asked] + 1], np.zeros(span, int)]
    limits = np.r_[before[asked], before[asked], np.arange(span)]
    times, weights, found = times[order], weights[order], np.zeros(len(cuts))
    for bit in reversed(range(int(span).bit_length())):
        is_early, is_past = times & (1 << bit) == 0, limits & (1 << bit) > 0
        early = np.r_[0, is_early.cumsum()]
        found += is_past * np.r_[0, (weights * is_early).cumsum()][cuts]
        cuts = np.where(is_past, early[-1] + cuts - early[cuts], early[cuts])
        order = np.r_[np.flatnonzero(is_early), np.flatnonzero(~is_early)]
        times, weights = times[order], weights[order]
    balance = np.empty(len(own))
    balance[asked] = found[:-span].reshape(2, -1).sum(axis=0)
    return np.array([totals, balance - 2 * found[-span:][before] - totals])
