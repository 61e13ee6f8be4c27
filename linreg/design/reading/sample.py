"""Some rows of the numeric columns, in which to look for numbers that are not observations."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from linreg.arrays import Array, Floats
from linreg.design.frame import Rows

MOST_ROWS = 2048
EXTREMES = 16


@dataclass(frozen=True, eq=False)
class NumericSample:
    names: tuple[str, ...]
    values: Floats  # a row for each name, which starts and ends as the rows used do. NaN is a gap
    ends: tuple[Any, Any]  # the labels of the first and last rows used
    n_rows: int
    sums: Floats | None  # over all rows, used or not; None if that would have cost a pass

    @classmethod
    def of(
        cls, columns: dict[str, Array], rows: Rows, squares: dict[str, float]
    ) -> "NumericSample":
        """`squares` has the mean squares that are already known, by which to notice far values."""
        n_rows, index = len(next(iter(columns.values()))), rows.index
        all_used = rows.selected is None and rows.complete is None
        if n_rows <= MOST_ROWS:
            values = np.array(list(columns.values()), dtype=float)
            with np.errstate(all="ignore"):
                sums = values.sum(axis=1) if all_used else np.nansum(values, axis=1)
            values = values if all_used else values[:, rows.positions(n_rows)]
        else:
            evenly = np.linspace(0, len(index) - 1, min(len(index), MOST_ROWS // 2)).astype(np.intp)
            picks = evenly if all_used else rows.positions(n_rows)[evenly]
            values, sums = np.array([c[picks] for c in columns.values()], dtype=float), None
            for name, sample in zip(columns, values, strict=True):
                if name in squares and _misses_something(sample, squares[name]):
                    far = _far_values(rows.of(columns[name]))
                    sample[1 : len(far) + 1] = far
        return cls(tuple(columns), values, (index[0], index[-1]), len(index), sums)

    def __add__(self, other: "NumericSample") -> "NumericSample":
        if self.names != other.names:  # a column that is text in some chunks
            return self
        values = np.hstack([self.values, other.values])
        sums = None if self.sums is None or other.sums is None else self.sums + other.sums
        ends = self.ends[0], other.ends[1]
        return NumericSample(self.names, values, ends, self.n_rows + other.n_rows, sums).outlined()

    def outlined(self) -> "NumericSample":
        """What a chunk hands back: its ends, and each column's extremes, none more than twice."""
        if self.values.shape[1] <= 2 * EXTREMES + 2:
            return self
        inner = np.sort(self.values[:, 1:-1])
        inner[:, 2:][inner[:, 2:] == inner[:, :-2]] = np.nan
        inner.sort()
        low, high = inner[:, :EXTREMES], -np.sort(-inner[:, EXTREMES:])[:, :EXTREMES]
        return replace(self, values=np.hstack([self.values[:, :1], low, high, self.values[:, -1:]]))


@np.errstate(all="ignore")
def _misses_something(sample: Floats, mean_square: float) -> bool:
    squares = sample * sample
    error = squares.std() / len(sample) ** 0.5
    return len(sample) > EXTREMES and abs(mean_square - squares.mean()) > 4 * error


def _far_values(column: Array) -> list[float]:
    """The least and the greatest, each twice if it is repeated."""
    ends = column.min(), column.max()
    return [end for end in ends for _ in range(min(int(np.count_nonzero(column == end)), 2))]
