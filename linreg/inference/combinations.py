"""From a matrix L to the table of L b, with standard errors, tests and intervals.

>>> from linreg import lm, load_data
>>> estimates = lm("medv ~ lstat", load_data("Boston"))._fit.estimates
>>> at_10 = combine(estimates, np.array([[1.0, 10.0]]))
>>> at_10.values.round(2), at_10.errors.round(2), at_10.intervals(0.95).round(2)
(array([25.05]), array([0.29]), array([[24.47, 25.63]]))
"""

from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.fitting.estimates import Combinations, Estimates
from linreg.inference.distributions import critical_value, is_normal, ratio, two_sided


class Combined(NamedTuple):
    """Tests and intervals are worked out when asked for, as a million predictions need no test."""

    values: Floats
    errors: Floats
    df: float | Floats

    def statistics(self) -> tuple[Floats, Floats]:
        """Each value's t or z, and its p-value."""
        statistics = ratio(self.values, self.errors)
        return statistics, two_sided(statistics, self.df)

    def tests(self) -> dict[str, Floats]:
        """The columns of R's table of coefficients."""
        letter, (statistics, p_values) = "z" if is_normal(self.df) else "t", self.statistics()
        return {
            "Estimate": self.values,
            "Std. Error": self.errors,
            **({"df": self.df} if isinstance(self.df, np.ndarray) else {}),
            f"{letter} value": statistics,
            f"Pr(>|{letter}|)": p_values,
        }

    def intervals(self, level: float) -> Floats:
        """Wald's, with a column for each end."""
        margins = critical_value(level, self.df) * self.errors
        return np.column_stack([self.values - margins, self.values + margins])


def combine(estimates: Estimates, rows: Combinations | None = None) -> Combined:
    """L b for these rows of L, or with none the coefficients. What is not estimable is NaN."""
    values = estimates.coefficients if rows is None else estimates.linear_predictor(rows)
    errors, null_space = estimates.errors(rows), estimates.null_space
    if null_space is not None:
        if rows is None:  # as in R, a kept coefficient is reported, with the aliased ones at zero
            values = values.copy()
            values[null_space.aliased] = np.nan
        errors[np.isnan(values)] = np.nan
    return Combined(values, errors, estimates.df_of_each(rows))
