"""Estimates with their keys, intervals and tests: the one shape of table that explains a fit."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.fitting.fitted import Fitted
from linreg.inference.coefficients import footer
from linreg.inference.combinations import combine
from linreg.inference.distributions import critical_value, ratio, two_sided
from linreg.inference.means.scales import Scale

COLUMNS = ("estimate", "SE", "df", "lower", "upper", "statistic", "p_value")
ADJUSTED = "Adjustment: "  # starts the note on simultaneous tests and intervals
NOT_ESTIMABLE = "NaN: not estimable, as it rests on an empty cell or on an undefined term."
BLOCK_NUMBERS = 2**20


@dataclass(frozen=True, eq=False)
class KeyedEstimates:
    keys: pd.DataFrame  # a row for each estimate
    estimate: Floats
    errors: Floats
    df: float
    lower: Floats
    upper: Floats
    statistic: Floats
    p_value: Floats
    level: float
    quantity: str  # what is estimated, for the axis of a plot
    null: float | None  # 0, or 1 for ratios; None for means, which print without their tests
    by: tuple[str, ...]  # the last keys, which divide the rows into groups
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls,
        fit: Fitted,
        keys: pd.DataFrame,
        estimate: Floats,
        errors: Floats,
        *,
        quantity: str,
        level: float = 0.95,
        null: float | None = 0.0,
        by: Sequence[str] = (),
        notes: Iterable[str] = (),
    ) -> "KeyedEstimates":
        """With unadjusted intervals and tests, on the fit's degrees of freedom."""
        df, statistic = float(cast(float, fit.column_estimates.df)), ratio(estimate, errors)
        margins = critical_value(level, df) * errors
        values = (estimate, errors, df, estimate - margins, estimate + margins, statistic)
        lost = NOT_ESTIMABLE if np.isnan(estimate).any() else ""
        notes = tuple(filter(None, [footer(fit), *notes, lost]))
        return cls(keys, *values, two_sided(statistic, df), level, quantity, null, (*by,), notes)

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


def combined(fit: Fitted, rows: Callable[[slice], Floats], count: int) -> tuple[Floats, Floats]:
    """Estimates and standard errors of rows of [L, offset], which are made a block at a time."""
    results = np.empty((2, count))
    step = max(BLOCK_NUMBERS // fit.design.width, 1)
    for first in range(0, count, step):
        part = slice(first, first + step)
        block = rows(part)
        known: Any = np.isfinite(block).all(axis=1)
        values, errors, _ = combine(
            fit.column_estimates, np.where(known[:, None], block[:, :-1], 0.0)
        )
        results[:, part] = np.where(known, (values + block[:, -1], errors), np.nan)
    return results[0], results[1]
