"""The few kinds of column that a model sees, whatever the library and dtype they came in."""

from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from linreg.arrays import Array, Floats, Integers
from linreg.sources.times import Times

# "integer" is numeric. It is for integers that no NumPy type holds: long ones with gaps, or longer.
Kind = Literal["logical", "integer", "text", "factor", "ordered"]
LONG = 10**15  # from here on, a double's 15 printed digits do not tell integers apart


@dataclass(frozen=True, eq=False)
class Coded:
    """Categories, as positions in `levels`; -1 is missing."""

    codes: Integers
    levels: tuple[Any, ...]
    kind: Kind
    declared: bool = False  # the levels are in the user's order; otherwise they await sorting
    contrast: Any = None
    explicit: bool = False  # the formula asked for a factor, so numbers among its levels are labels

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Coded":
        return replace(self, codes=self.codes[rows])

    def spread(self, by_level: Any, missing: Any) -> Array:
        """For each row, what `by_level` has for its level."""
        return np.append(by_level, missing)[self.codes]


@dataclass(frozen=True, eq=False)
class Matrix:
    """Several numeric columns that count as one variable, such as a spline basis."""

    values: Floats
    suffixes: tuple[str, ...]

    @classmethod
    def numbered(cls, values: Floats) -> "Matrix":
        return cls(values, tuple(str(j + 1) for j in range(values.shape[1])))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> "Matrix":
        return Matrix(self.values[rows], self.suffixes)


Column: TypeAlias = Array | Coded | Matrix | Times


def logical(truth: Any, missing: Any = False) -> Coded:
    codes = np.asarray(truth, dtype=np.int8)
    if np.any(missing):
        codes = np.where(missing, np.int8(-1), codes)
    return Coded(codes, (False, True), "logical", declared=True)
