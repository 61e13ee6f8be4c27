"""Take the folds of a scikit-learn splitter, or of anything else with its `split` method."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.errors import LinregError


@dataclass(frozen=True, eq=False)
class Drawn:
    """Folds that were drawn once, so that several models can share them.

    ShuffleSplit and TimeSeriesSplit do not hold each row out once and train on the rest. Their
    rows have no one fold, so each pair of training and held-out positions is listed.
    """

    count: int
    codes: Integers | None = None  # the fold of each fitted row
    pairs: list[tuple[Integers, Integers]] | None = None


def is_splitter(folds: Any) -> bool:
    return hasattr(folds, "split") and hasattr(folds, "get_n_splits")


def drawn_by(splitter: Any, y: Floats) -> Drawn:
    """It splits the fitted rows, and is given their response to stratify by."""
    n_rows = len(y)
    rows = np.arange(n_rows)
    try:
        pairs = [(rows[train], rows[test]) for train, test in splitter.split(rows[:, None], y)]
    except (ValueError, TypeError, IndexError) as error:
        raise LinregError(
            f"{splitter!r:.80} cannot split the {n_rows:,} fitted rows: {error} "
            "To keep groups together, give their column's name as folds."
        ) from None
    if not pairs or not all(len(train) and len(test) for train, test in pairs):
        raise LinregError("Each split needs rows to train on and rows to hold out.")
    if not all(_is_each_row_once(pair, rows) for pair in pairs):
        return Drawn(len(pairs), pairs=pairs)
    held_out = [test for _, test in pairs]
    if not _is_each_row_once(held_out, rows):
        return Drawn(len(pairs), pairs=pairs)
    folds = np.repeat(np.arange(len(pairs)), list(map(len, held_out)))
    return Drawn(len(pairs), codes=folds[np.argsort(np.concatenate(held_out))])


def _is_each_row_once(parts: Any, rows: Integers) -> bool:
    return bool((np.bincount(np.concatenate(parts), minlength=len(rows)) == 1).all())
