"""Harrell's concordance: how often the one who has the event first had the higher risk."""

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.kinds.survival.risk_sets import RiskSets, ranked

ROUNDING = 1e-13  # linear predictors that differ by less are tied


def concordance(sets: RiskSets, eta: Floats, weights: Floats) -> tuple[float, Floats]:
    """Also each row's influence on it, whose squares add up to its variance.

    An event is compared with each row at risk then that does not have its own event then too.
    """
    first, end = sets.first[sets.cells], (sets.end - sets.is_event)[sets.cells]
    # A row's run of times is those before its end, less those before its first. So an event is
    # compared with whatever has a later edge than its own.
    late = np.flatnonzero(first)
    rows, edges = np.r_[np.arange(len(eta)), late], np.r_[end, first[late]]
    ranks = ranked(eta, ROUNDING)[0][rows]
    order = np.argsort(ranks * (len(sets) + 1) + edges)
    rows, edges, ranks, signs = rows[order], edges[order], ranks[order], 1 - 2 * (order >= len(eta))
    is_event, lasting = sets.is_event[sets.cells][rows] & (signs > 0), weights[rows] * signs
    failing = is_event * lasting

    def by_row(outlived: Floats, outliving: Floats) -> Floats:
        return np.bincount(rows, signs * outlived + is_event * outliving).astype(float)

    earlier = _running(np.bincount(edges, failing))[edges]
    later = lasting.sum() - _running(np.bincount(edges, lasting))[edges + 1]
    earlier_not_above, later_below = _preceding(edges, failing, lasting)
    earlier_tied, later_tied = _tied(ranks, edges, failing, lasting)
    pairs = by_row(earlier, later)
    agreeing = by_row(earlier - earlier_not_above + earlier_tied / 2, later_below + later_tied / 2)
    if not (total := weights @ pairs) > ROUNDING * failing.sum() * weights.sum():
        return np.nan, np.full(len(eta), np.nan)
    share = weights @ agreeing / total
    return float(share), 2 * weights * (agreeing - share * pairs) / total


def _preceding(edges: Integers, failing: Floats, lasting: Floats) -> tuple[Floats, Floats]:
    """Over the items before each: `failing` summed at earlier edges, and `lasting` at later ones.

    The items are split by each bit of their edges in turn, as in a wavelet matrix (Claude and
    Navarro 2012), in n log n steps. An empty item of each edge leads, to show where its sums start.
    """
    span = int(edges.max()) + 1
    failing, lasting = np.pad(failing, (span, 0)), np.pad(lasting, (span, 0))
    keys, items = np.r_[np.arange(span), edges].astype(np.int32), np.arange(len(failing))
    earlier, later = np.zeros((2, len(items)))
    for bit in reversed(range(span.bit_length())):
        is_late = keys & (1 << bit) > 0
        early, late = np.flatnonzero(~is_late), np.flatnonzero(is_late)
        firsts, seconds = items[early], items[late]
        np.add.at(earlier, seconds, _running(failing[firsts])[late - np.arange(len(late))])
        np.add.at(later, firsts, _running(lasting[seconds])[early - np.arange(len(early))])
        keys, items = np.r_[keys[early], keys[late]], np.r_[firsts, seconds]
    return earlier[span:] - earlier[edges], later[span:] - later[edges]


def _tied(ranks: Integers, edges: Integers, failing: Floats, lasting: Floats) -> Floats:
    """The same two sums over the items of the same rank, which are in order of their edges."""
    is_new = np.diff(ranks, prepend=-1) > 0
    if is_new.all():
        return np.zeros((2, len(ranks)))
    (start, end), (own, next) = _runs(is_new), _runs(is_new | (np.diff(edges, prepend=-1) > 0))
    failed, lasted = _running(failing), _running(lasting)
    return np.array([failed[own] - failed[start], lasted[end] - lasted[next]])


def _runs(is_new: Mask) -> tuple[Integers, Integers]:
    """Where each item's run starts, and where the next one does."""
    starts, run = np.r_[np.flatnonzero(is_new), len(is_new)], is_new.cumsum()
    return starts[run - 1], starts[run]


def _running(values: Floats | Integers) -> Floats:
    return np.r_[0, values.cumsum()]
