"""The rows that stand out most, and car's Bonferroni test for them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.diagnostics.influence import influence_of
from linreg.diagnostics.results import require_errors
from linreg.errors import LinregError, fraction, whole_number
from linreg.fitting.fit import Fit
from linreg.inference.distributions import two_sided
from linreg.report.grid import Grid
from linreg.report.numbers import significant
from linreg.report.table import Table


@dataclass(frozen=True, eq=False)
class Largest:
    """The values of greatest size, largest first, and how many were not NaN. Chunks add up."""

    values: pd.Series
    count: int
    most: int

    @classmethod
    def of(cls, values: Floats, index: pd.Index, most: int) -> "Largest":
        sizes = pd.Series(np.abs(values)).dropna()
        rows = sizes.nlargest(most).index.to_numpy()
        return cls(pd.Series(values[rows], index[rows]), len(sizes), most)

    def __add__(self, other: "Largest") -> "Largest":
        if not (self.count and other.count):
            return self if self.count else other
        both = pd.concat([self.values, other.values])
        leading = Largest.of(both.to_numpy(), both.index, self.most).values
        return Largest(leading, self.count + other.count, self.most)


class OutlierTable(Table):
    """car prints the p-values to five digits, and the residuals to seven."""

    def _grid(self, cut: bool = False) -> Grid:
        shown = {
            name: self[name].map(lambda p: significant(p, 5))
            for name in self.columns.intersection(["unadjusted p-value", "Bonferroni p"])
        }
        return Table.of(self.assign(**shown), heading=self.heading)._grid(cut)


def outlier_test(fit: Fit, cutoff: float, n_max: int) -> Table:
    cutoff, most = fraction("cutoff", cutoff), whole_number("n_max", n_max)
    require_errors(fit, "The outlier test", least_df=2)
    influence = influence_of(fit)

    def extremes(matrix: ModelMatrix) -> Largest:
        rows = influence(matrix.counted())
        return Largest.of(rows.rstudent, rows.matrix.frame.rows.index, most)

    table = bonferroni_table(fit, fit.data.reduce(extremes))
    if (outlying := table["Bonferroni p"].to_numpy() <= cutoff).any():
        return OutlierTable.of(table[outlying])
    heading = f"No Studentized residuals with Bonferroni p < {cutoff:g}\nLargest |rstudent|:"
    return OutlierTable.of(table.iloc[:1], heading=heading)


def bonferroni_table(fit: Fit, studentized: Largest) -> pd.DataFrame:
    if not studentized.count:
        raise LinregError("No row has a studentized residual. Use more rows or fewer terms.")
    t = studentized.values.to_numpy()
    p = two_sided(t, fit.reference_df(fit.df_residual - 1))
    adjusted = np.minimum(studentized.count * p, 1)
    columns = {"rstudent": t, "unadjusted p-value": p, "Bonferroni p": adjusted}
    return pd.DataFrame(columns, studentized.values.index)
