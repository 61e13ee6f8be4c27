"""Compact letters: two means share a letter exactly when they do not differ significantly."""

from string import ascii_letters

import numpy as np

from linreg.arrays import Mask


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
