"""How coarsely a variable was stored. In float32, `total = a + b` holds to only seven digits."""

import numpy as np

from linreg.arrays import Array
from linreg.sources.columns import Column

SINGLE_NOISE = 2 * float(np.finfo(np.float32).eps)
SAMPLE_ROWS = 1000

# Powers are left out: a cubic in a stored value is exact, however that value was rounded.
RESCALINGS = frozenset({"scale", "center", "standardize", "log", "log2", "log10", "np.log"})


def stored_rounding(column: Array) -> float:
    """Relative to the values; zero for doubles. Whole numbers are exact in any storage."""
    if column.dtype.char not in "ef":
        return 0.0
    sample = column[:SAMPLE_ROWS]
    return 0.0 if len(sample) and (np.trunc(sample) == sample).all() else SINGLE_NOISE


def inherited_rounding(result: Column, source: Column | None) -> float:
    """A rescaling keeps the ratio of the rounding to the spread."""
    if not (isinstance(result, np.ndarray) and isinstance(source, np.ndarray)):
        return 0.0
    if not (stored := stored_rounding(source)):
        return 0.0
    before, after = _relative_spread(source), _relative_spread(result)
    # A power of two, so that chunks of the same data tend to agree.
    return stored * float(2 ** np.ceil(np.log2(after / before))) if before and after else stored


def _relative_spread(column: Array) -> float:
    values = column[np.isfinite(column)].astype(float)
    return values.std() / np.hypot(values.std(), values.mean()) if values.any() else 0.0
