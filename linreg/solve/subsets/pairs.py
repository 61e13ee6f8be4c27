"""Finish a branch that has room for two more candidates by trying every pair at once.

Eliminating a pair's columns from their cross-products with y leaves the RSS in the corner.
Cross-products lose digits on columns that are nearly dependent, so the diagonal is first lowered
by more than rounding could have raised it. The corner is then a lower bound, and a close one
except for those columns. Any pair that it cannot dismiss is fitted properly.
"""

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.solve.subsets.leaders import Leaders

ROUNDING = 1e-13  # of a correlation
MAX_PADDING = 2  # every candidate is padded with blank columns to the width of the widest
CHUNK_NUMBERS = 100_000
_TINY = 1e-300  # makes 0 / 0 come out as 0 for a blank column


def suits_pairs(owner: Integers) -> bool:
    widths = np.bincount(owner)
    return bool(widths.max() * np.count_nonzero(widths) <= MAX_PADDING * len(owner))


def try_pairs(
    leaders: Leaders, factors: Floats, owner: Integers, noise: Floats, kept: Mask
) -> None:
    """Propose each branch's `kept` candidates with none, one or two of the undecided ones."""
    products = _cross_products(factors, noise)
    candidates, slots = _slots(owner)
    added = np.zeros((len(slots), len(kept)), dtype=bool)
    added[np.arange(len(candidates)), candidates] = True
    each, real, size = np.arange(len(slots)), added.any(axis=1).astype(int), kept.sum(axis=0)

    chunks = products.size * 2 // CHUNK_NUMBERS + 1
    for firsts in np.array_split(each, min(chunks, len(each))):
        i, j = np.nonzero(firsts[:, None] < each)
        i += firsts[0]
        columns = np.vstack([slots[i].T, slots[j].T, np.full(len(i), len(owner))])
        bounds = np.maximum(_corners(products, columns), np.square(factors[-1, -1]))
        sizes = (real[i] + real[j])[:, None] + size
        pair, branch = np.nonzero(bounds < leaders.to_beat.take(sizes, mode="clip"))
        leaders.propose(kept.T[branch] | added[i[pair]] | added[j[pair]], bounds[pair, branch])


def _cross_products(factors: Floats, noise: Floats) -> Floats:
    """Those of [X y blank], with the diagonal lowered. An aliased column counts as blank."""
    width = len(factors)
    columns = np.zeros((factors.shape[2], width, width + 1))
    columns[..., :-1] = factors.transpose(2, 0, 1)
    blank = np.einsum("nij,nij->nj", columns, columns) <= np.append(noise * noise, [0, 0])
    columns *= ~blank[:, None]
    products = np.ascontiguousarray((columns.transpose(0, 2, 1) @ columns).transpose(1, 2, 0))
    each = np.arange(width + 1)
    products[each, each] *= 1 - ROUNDING
    return products


def _slots(owner: Integers) -> tuple[Integers, Integers]:
    """The candidates, and a row of column positions for each. Two blank rows stand for none."""
    candidates, starts, widths = np.unique(owner, return_index=True, return_counts=True)
    offsets = np.arange(widths.max())
    slots = np.full((len(candidates) + 2, len(offsets)), len(owner) + 1)
    slots[:-2] = np.where(offsets < widths[:, None], starts[:, None] + offsets, slots[:-2])
    return candidates, slots


def _corners(products: Floats, columns: Integers) -> Floats:
    """By pair and branch, what is left of y's square. It is 0 if the elimination breaks down."""
    flat = products.reshape(-1, products.shape[2])
    # Symmetry makes do with the upper half: row k starts at its diagonal.
    rows = [
        flat.take(first * len(products) + columns[k:], axis=0) for k, first in enumerate(columns)
    ]
    with np.errstate(all="ignore"):
        while len(rows) > 1:
            pivot, *rows = rows
            slopes = pivot[1:] / np.where(pivot[0] < 0, np.nan, pivot[0] + _TINY)
            for k, row in enumerate(rows):
                row -= slopes[k] * pivot[k + 1 :]
    return np.fmax(rows[0][0], 0.0)
