"""Compact letters: two means share a letter exactly when they do not differ significantly.

The letters are cliques that cover the graph of pairs that do not differ (Piepho 2004).
"""

from string import ascii_letters
from typing import Any

import numpy as np

from linreg.arrays import Integers, Mask
from linreg.errors import listed
from linreg.inference.means.comparisons import compared
from linreg.inference.means.marginal_means import MarginalMeans


def lettered(
    means: MarginalMeans, adjust: Any, reverse: bool
) -> tuple[Integers, list[str], list[str]]:
    """The order that sorts each group, the letters in that order, and notes on them."""
    shown = means.as_asked(means.linear())
    pairs, _ = compared(means, "pairwise", adjust)
    order, letters, first = [], [], 0
    for group in means.groups:
        upper = np.triu_indices(len(group), 1)
        differ = np.zeros((len(group), len(group)), dtype=bool)
        differ[upper] = pairs.p_value[first : first + len(upper[0])] < 1 - means.level
        first += len(upper[0])
        ranks = np.argsort((-1 if reverse else 1) * shown.estimate[group], kind="stable")
        known = ranks[~np.isnan(shown.errors[group][ranks])]  # the others cannot be compared
        own = compact_letters((differ | differ.T)[np.ix_(known, known)])
        by_mean = dict(zip(known, own, strict=True))
        order.append(group[ranks])
        letters += [by_mean.get(mean, "") for mean in ranks]
    notes = [pairs.adjustment] if pairs.adjustment else []
    within = f" within {listed(means.by)}" if means.by else ""
    notes.append(
        f"Means that share a letter{within} were not shown to differ at alpha = "
        f"{1 - means.level:.6g}, which does not show that they are equal."
    )
    return np.concatenate(order), letters, notes


def compact_letters(differ: Mask) -> list[str]:
    """The letters of each mean, given which pairs differ. The first mean has "a".

    >>> compact_letters(np.array([[0, 0, 1], [0, 0, 0], [1, 0, 0]], dtype=bool))
    ['a', 'ab', 'b']
    """
    groups = sorted(_groups(differ), key=sorted)
    return [
        "".join(_letter(j) for j, group in enumerate(groups) if mean in group)
        for mean in range(len(differ))
    ]


def _groups(differ: Mask) -> list[frozenset[int]]:
    """A group grows from a pair that shares no letter yet, by every mean that fits in.

    Means are tried in order, so sorted means with equal errors get the usual overlapping runs.
    """
    alike, groups = ~differ, []
    unshared = alike.copy()
    for mean in range(len(differ)):
        while unshared[mean].any():
            members, fitting = [], alike[mean] & alike[unshared[mean].argmax()]
            # Those that still lack a letter in common with this mean have the first claim.
            for other in np.argsort(~unshared[mean], kind="stable").tolist():
                if fitting[other]:
                    members.append(other)
                    fitting &= alike[other]
            unshared[np.ix_(members, members)] = False
            groups.append(frozenset(members))
    return groups


def _letter(position: int) -> str:
    """After z and Z come a1, b1 and so on."""
    lap, place = divmod(position, len(ascii_letters))
    return f"{ascii_letters[place]}{lap or ''}"
