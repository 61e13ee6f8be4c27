"""Row and column labels as pandas Index objects, at the least cost."""

from functools import lru_cache
from typing import Any

import pandas as pd

MOST_LABELS_CACHED = 100


def axis(labels: Any) -> Any:
    """Labels for a new table or vector. Naming its axis later renames no other.

    An Index of a few names costs several times the table around it, and the same names come
    back fit after fit, so they are kept. Only text is: as keys, 1, 1.0 and True are one.
    """
    is_short = isinstance(labels, list | tuple) and len(labels) <= MOST_LABELS_CACHED
    if is_short and set(map(type, labels)) == {str}:
        labels = _index(tuple(labels))
    return labels.view() if isinstance(labels, pd.Index) else labels


@lru_cache(maxsize=256)
def _index(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)
