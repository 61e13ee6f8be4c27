"""Settle a branch that has room for few more candidates, from its cross-products.

Cross-products lose digits on columns that are nearly dependent, so the diagonal is first lowered
by more than rounding could have raised it. An RSS found from them is then a lower bound, and a
close one except for those columns. Any subset that it cannot dismiss is fitted properly.
"""

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.kinds.subsets.solve.incumbents import Incumbents

ROUNDING = 1e-13  # of a correlation
CHUNK_NUMBERS = 100_000


def cross_products(factors: Floats, noise: Floats) -> Floats:
    """Those of [X y blank], where X has unit length. An aliased column counts as blank."""
    columns = np.zeros((factors.shape[2], len(factors), len(factors) + 1))
    columns[..., :-1] = factors.transpose(2, 0, 1)
    lengths = np.sqrt(np.einsum("nij,nij->nj", columns, columns))[:, None]
    lengths[..., :-2][lengths[..., :-2] <= noise], lengths[..., -2:] = np.inf, 1.0
    columns *= 1 / lengths
    products = np.ascontiguousarray((columns.transpose(0, 2, 1) @ columns).transpose(1, 2, 0))
    products[np.diag_indices(len(products))] = 1 - ROUNDING
    products[-2, -2] = np.square(factors[:, -1]).sum(axis=0) * (1 - ROUNDING)
    return products


def may_improve(incumbents: Incumbents, products: Floats, owner: Integers, size: Integers) -> Mask:
    """The branches that may hold an incumbent, given that they have kept `size` candidates.

    Among k columns, each gains at most its gain alone over 1 less the sum of its k - 1 largest
    correlations (Gershgorin). If the columns are near orthogonal, that dismisses most branches.
    """
    counts = np.sort(np.bincount(owner))[::-1][: incumbents.nvmax - size.min()].cumsum()
    largest = np.sort(np.abs(products[:-2, :-2].T, order="C")).T[::-1][: counts.max(initial=0)]
    left = 2 - 4 * ROUNDING - largest.cumsum(axis=0)  # a column's own 1 is among them
    with np.errstate(all="ignore"):
        gains = np.where(left > 0, np.square(products[-2, :-2]) / left, np.inf)[counts - 1]
    most = [np.sort(each, axis=0)[-k:].sum(axis=0) for each, k in zip(gains, counts, strict=True)]
    bounds = products[-2, -2] - np.array([0 * size, *most])
    sizes = size + np.arange(len(bounds))[:, None]
    return (bounds < incumbents.to_beat.take(sizes, mode="clip")).any(axis=0)


def try_pairs(
    incumbents: Incumbents, products: Floats, owner: Integers, kept: Mask, rss: Floats
) -> None:
    """Propose each branch's `kept` candidates with none, one or two more; `rss` is with all."""
    candidates, starts, widths = np.unique(owner, return_index=True, return_counts=True)
    offsets = np.arange(widths.max())
    slots = np.full((len(starts) + 2, len(offsets)), len(owner) + 1)  # the last two stand for none
    slots[:-2] = np.where(offsets < widths[:, None], starts[:, None] + offsets, slots[:-2])
    added = np.append(candidates, [-1, -1])[:, None] == np.arange(len(kept))
    each, real, size = np.arange(len(slots)), added.sum(axis=1), kept.sum(axis=0)

    for firsts in np.array_split(each, min(products.size * 2 // CHUNK_NUMBERS + 1, len(each))):
        i, j = np.nonzero(firsts[:, None] < each)
        i += firsts[0]
        columns = np.vstack([slots[i].T, slots[j].T, np.full(len(i), len(owner))])
        bounds = np.fmax(_corners(products, columns), rss)
        sizes = (real[i] + real[j])[:, None] + size
        pair, branch = np.nonzero(bounds < incumbents.to_beat.take(sizes, mode="clip"))
        incumbents.propose(kept.T[branch] | added[i[pair]] | added[j[pair]], bounds[pair, branch])


def _corners(products: Floats, columns: Integers) -> Floats:
    """What is left of y's square once each pair is eliminated; NaN if that breaks down."""
    flat = products.reshape(-1, products.shape[2])
    # Symmetry makes do with the upper half: row k starts at its diagonal.
    rows = [flat.take(first * len(products) + columns[k:], 0) for k, first in enumerate(columns)]
    with np.errstate(all="ignore"):
        while len(rows) > 1:
            pivot, *rows = rows
            slopes = pivot[1:] / np.where(pivot[0] > 0, pivot[0], np.nan)
            for k, row in enumerate(rows):
                row -= slopes[k] * pivot[k + 1 :]
    return rows[0][0]
