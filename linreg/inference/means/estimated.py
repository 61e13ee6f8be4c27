"""Estimates with their keys, intervals and tests: the one shape of table that explains a fit."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.fitting.estimates import Estimates
from linreg.inference.combinations import Combined, combine
from linreg.inference.means.scales import Scale
from linreg.threads import one_thread

COLUMNS = ("estimate", "SE", "df", "lower", "upper", "statistic", "p_value")
NOT_ESTIMABLE = "NaN: not estimable, as it rests on an empty cell or on an undefined term."
BLOCK_NUMBERS = 2**20


@dataclass(frozen=True, eq=False)
class KeyedEstimates:
    keys: pd.DataFrame  # a row for each estimate
    estimate: Floats
    errors: Floats
    df: Floats
    lower: Floats
    upper: Floats
    statistic: Floats
    p_value: Floats
    level: float
    quantity: str  # what is estimated, for the axis of a plot
    null: float | None  # 0, or 1 for ratios; None for means, which print without their tests
    by: tuple[str, ...]  # the last keys, which divide the rows into groups
    notes: tuple[str, ...]
    adjustment: str = ""  # the note on simultaneous tests and intervals, if they are such

    @classmethod
    def of(
        cls,
        keys: pd.DataFrame,
        found: Combined,
        *,
        quantity: str,
        level: float = 0.95,
        null: float | None = 0.0,
        by: Sequence[str] = (),
        notes: Iterable[str] = (),
    ) -> "KeyedEstimates":
        """With unadjusted intervals and tests."""
        df = np.full(len(keys), found.df, dtype=float)
        lower, upper = found.intervals(level).T
        columns = (found.values, found.errors, df, lower, upper, *found.statistics())
        lost = NOT_ESTIMABLE if np.isnan(found.values).any() else ""
        notes = tuple(filter(None, [*notes, lost]))
        return cls(keys, *columns, level, quantity, null, (*by,), notes)

    def __getitem__(self, rows: Integers) -> "KeyedEstimates":
        arrays: dict[str, Any] = {
            k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)
        }
        return replace(self, keys=self.keys.iloc[rows].reset_index(drop=True), **arrays)

    def noting(self, *notes: str) -> "KeyedEstimates":
        return replace(self, notes=(*self.notes, *notes))

    def on_scale(self, scale: Scale) -> "KeyedEstimates":
        """The estimates and bounds are transformed, and the tests stay as they are."""
        with np.errstate(all="ignore"):
            lower, upper = scale.band(self.estimate, (self.upper - self.lower) / 2)
            errors = self.errors * np.abs(scale.slope(self.estimate))
            estimate = scale.inverse(self.estimate)
        return replace(self, estimate=estimate, errors=errors, lower=lower, upper=upper)

    def frame(self) -> pd.DataFrame:
        """A key that has the name of one of the other columns gets an underscore."""
        df = np.where(np.isnan(self.estimate), np.nan, self.df)
        values = (self.estimate, self.errors, df, self.lower, self.upper)
        keys = {f"{name}_" if name in COLUMNS else name: key for name, key in self.keys.items()}
        columns = dict(zip(COLUMNS, (*values, self.statistic, self.p_value), strict=True))
        return pd.DataFrame(keys | columns)


def combined(estimates: Estimates, rows: Callable[[slice], Floats], count: int) -> Combined:
    """L b + offset, for rows of [L, offset] that are made a block at a time."""
    values, errors, df = np.full((3, count), np.nan)
    step = max(BLOCK_NUMBERS // (len(estimates.coefficients) + 1), 1)
    for first in range(0, count, step):
        block = rows(slice(first, first + step))
        known = np.flatnonzero(np.isfinite(block).all(axis=1))
        places = first + known
        with one_thread(*block.shape):
            values[places], errors[places], df[places] = combine(estimates, block[known, :-1])
        values[places] += block[known, -1]
    return Combined(values, errors, df)
