"""Levene's test: an analysis of variance of each residual's distance from its cell's centre."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from linreg.diagnostics.results import HypothesisTest
from linreg.errors import LinregError, nearest_or_all, one_of
from linreg.fitting.fit import Fit
from linreg.inference.distributions import f_tail
from linreg.report.printout import Part
from linreg.report.table import Table


class LeveneTest(HypothesisTest):
    """It prints as car's table, and has `statistic`, `df` and `p_value`."""

    __slots__ = ()

    def _parts(self) -> Iterable[Part]:
        values = [[self._df[0], self.statistic, self.p_value], [self._df[1], np.nan, np.nan]]
        columns = ["Df", "F value", "Pr(>F)"]
        yield Table.of(values, ["group", ""], columns, heading=self._title, style="anova")


def levene_test(fit: Fit, by: str | Sequence[str] | None, center: str) -> LeveneTest:
    """With only factors in the model, this is car's test of the response within the cells."""
    center = one_of("center", center, ("median", "mean"))
    matrix = fit.data.in_memory("levene_test").counted()
    cells = [matrix.frame.values[label] for label in _factors(fit, by)]
    fit.require_errors("levene_test")
    residuals = pd.Series(fit.row_values()(matrix).weighted_residuals / fit.scale)
    distances = (residuals - residuals.groupby(cells).transform(center)).abs()
    groups = distances.groupby(cells)
    if groups.size().max() < 3:  # two values are always equally far from their centre
        raise LinregError(
            "levene_test needs cells of three rows or more, and none has so many. Name fewer "
            f"factors, as in levene_test(by={_factors(fit, by)[-1]!r})."
        )
    means, df = groups.transform("mean"), (groups.ngroups - 1, len(distances) - groups.ngroups)
    between, within = np.square(means - distances.mean()).sum(), np.square(distances - means).sum()
    with np.errstate(all="ignore"):
        f = between / df[0] / (within / df[1])
    title = f"Levene's Test for Homogeneity of Variance (center = {center})"
    return LeveneTest(fit, title, "F", f, f_tail(f, *df), df)


def _factors(fit: Fit, by: str | Sequence[str] | None) -> list[str]:
    known = list(fit.design.factors)
    wanted = known if by is None else list(by) if isinstance(by, list | tuple) else [str(by)]
    if not (known and wanted):
        raise LinregError(
            "levene_test compares the cells of the model's factors, and there are none. Write "
            "factor(x) for a column of numbered groups, or use bptest()."
        )
    for label in wanted:
        if label not in known:
            hint = nearest_or_all(str(label), known)
            raise LinregError(f"The model has no factor named {label!r}.{hint}")
    return wanted
