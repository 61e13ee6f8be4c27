"""A first or last row that is the total of the others, whatever its label."""

from functools import partial
from math import sqrt

import numpy as np

from linreg.arrays import Floats
from linreg.design.reading.sample import NumericSample
from linreg.design.rounding import last_digit
from linreg.errors import LinregError, listed
from linreg.sources.source import Chunk, Source

MOST_GAP = 0.01  # between a sum of rounded figures and their rounded total, as a share of it
MOST_CHANCE = 1e-5  # that a row of data would match so well
LEAST_PARTS = 3
ENDS = {0: ("first", "1:"), -1: ("last", ":-1")}


def refuse_row_of_totals(sample: NumericSample, source: Source, n_rows: int) -> None:
    """`n_rows` also counts the incomplete rows, such as a footnote under the total."""
    values, sums = sample.values, sample.sums
    if values.shape[1] <= LEAST_PARTS:
        return
    if sums is None:
        sizes = np.abs(values)
        if not (sizes[:, [0, -1]].max(axis=1) > 3 * np.fmax.reduce(sizes[:, 1:-1], 1)).any():
            return
        sums = source.reduce(sample.names, partial(_sums, sample.names))
    for end, (which, others) in ENDS.items():
        gaps = {
            j: gap
            for j, (whole, total) in enumerate(
                zip(sums.tolist(), values[:, end].tolist(), strict=True)
            )
            if (gap := abs(whole - 2 * total)) < MOST_GAP * abs(total)
        }
        if not gaps:
            continue
        chances = {
            sample.names[j]: chance
            for j, gap in gaps.items()
            if (chance := len(values) * _chance(values[j], end, gap, sample.n_rows)) < 1
        }
        if np.prod(list(chances.values())) < MOST_CHANCE:
            label = _python(sample.ends[end])
            call = f"df[{others}]" if sample.n_rows == n_rows else f"df.drop(index=[{label!r}])"
            raise LinregError(
                f"The {which} row, {label}, is the total of the others in {listed(chances)}. Leave "
                f"it out, as with {call}. If it is an observation, pass subset='TRUE'."
            )


@np.errstate(all="ignore")
def _chance(values: Floats, end: int, gap: float, n_rows: int) -> float:
    """Roughly, that a value of this column would come so near the sum of the others."""
    values = values[np.isfinite(values)]
    total, parts = abs(values[end]), np.delete(values, end)
    if np.count_nonzero(parts) < LEAST_PARTS:
        return 1.0
    largest = np.abs(parts).max()
    rounding = max(last_digit(values), total * 1e-12)
    stored = total * 2.0**-20 if (values.astype(np.float32) == values).all() else 0.0
    if gap > max(rounding * sqrt(n_rows), stored) or _doubles(values):
        return 1.0
    nearness = max(gap, rounding) / max(total, largest * sqrt(n_rows))
    if total <= largest:
        return 10 * nearness
    if largest > 5 * np.median(np.abs(parts)):  # a list of cities may well begin with a giant
        return nearness * largest / total
    return nearness * (largest / total) ** 4 / n_rows


def _doubles(values: Floats) -> bool:
    """In a series of doses such as 1, 2, 4, 8, each is about the sum of those before it."""
    top = np.sort(np.abs(values))[-4:]
    return bool(np.allclose(top[1:], 2 * top[:-1], rtol=MOST_GAP, atol=0))


def _python(label: object) -> object:
    return label.item() if isinstance(label, np.generic) else label


def _sums(names: tuple[str, ...], chunk: Chunk) -> Floats:
    columns = (chunk.columns[name] for name in names)
    return np.array(
        [np.nansum(c, dtype=float) if isinstance(c, np.ndarray) else 0 for c in columns]
    )
