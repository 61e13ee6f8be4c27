"""Refuse rows that are the sum of other rows, whatever their labels, unless chance explains it."""

from functools import partial
from math import sqrt

import numpy as np

from linreg.arrays import Floats
from linreg.design.reading.stray_numbers import NumericSample
from linreg.design.reading.subtotals import MOST_CHANCE, MOST_GAP
from linreg.design.rounding import last_digit
from linreg.errors import LinregError, listed
from linreg.sources.source import Chunk, Source

LEAST_PARTS = 3
ENDS = {0: ("first", "1:"), -1: ("last", ":-1")}


def refuse_totals(sample: NumericSample, source: Source, n_rows: int) -> None:
    """`n_rows` also counts the incomplete rows, such as a footnote under the total."""
    if problem := sample.subtotals[0] or sample.subtotals[1]:
        raise LinregError(problem)
    values, sums = sample.values, sample.sums
    if values.shape[1] <= LEAST_PARTS:
        return
    if sums is None:
        sizes = np.abs(values)
        if not (sizes[:, [0, -1]].max(axis=1) > 3 * np.fmax.reduce(sizes[:, 1:-1], 1)).any():
            return
        sums = source.reduce(sample.names, partial(_sums, sample.names))
    wholes = sums.tolist()
    for end, (which, others) in ENDS.items():
        gaps = {
            j: gap
            for j, total in enumerate(values[:, end].tolist())
            if (gap := abs(wholes[j] - 2 * total)) < MOST_GAP * abs(total)
        }
        if not gaps:
            continue
        chances = {
            sample.names[j]: chance
            for j, gap in gaps.items()
            if (chance := len(values) * _chance(values[j], end, gap, sample.n_rows)) < 1
        }
        if np.prod(list(chances.values())) < MOST_CHANCE:
            label = sample.ends[end]
            label = label.item() if isinstance(label, np.generic) else label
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


def _sums(names: tuple[str, ...], chunk: Chunk) -> Floats:
    columns = (chunk.columns[name] for name in names)
    return np.array(
        [np.nansum(c, dtype=float) if isinstance(c, np.ndarray) else 0 for c in columns]
    )
