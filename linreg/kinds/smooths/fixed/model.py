"""What `gam` returns if its terms are given their smoothness."""

from os import PathLike
from typing import Any

import pandas as pd

from linreg.arrays import Floats
from linreg.choices import TestName
from linreg.errors import LinregError
from linreg.kinds.smooths.additive import AdditiveModel
from linreg.kinds.smooths.fixed.fit import BackfittedFit, smooths_in
from linreg.kinds.smooths.fixed.summary import (
    BackfittedSummary,
    deletion_table,
    nonparametric_anova,
    printout,
)
from linreg.kinds.smooths.scatter.model import KEEPS_ROWS
from linreg.models.base import Undefined
from linreg.report.printout import Part
from linreg.report.table import Table


class BackfittedModel(AdditiveModel):
    """An additive model with the book's terms. `coef` has the linear part of each.

    >>> gam("wage ~ s(year, 4) + s(age, 5) + education", Wage)
    Call:
    gam(formula = wage ~ s(year, 4) + s(age, 5) + education, data = Wage)
    <BLANKLINE>
    Degrees of Freedom: 2999 total; 2986 Residual
    Residual Deviance: 3689770
    """

    __slots__ = ()
    _RECORD = BackfittedFit
    diagnose = criterion = Undefined(
        "This gam's terms were given their smoothness, so it has no k to check and no criterion. "
        "To test a larger df, use anova() of both fits. To have it chosen, write s(x)."
    )

    def _parts(self) -> list[Part]:
        return printout(self._fit)

    def summary(self) -> BackfittedSummary:
        """That of R's package gam. It has `parametric_anova`, `anova` and `coefficients`.

        >>> gam("wage ~ s(age, 5)", Wage).summary().anova["Npar F"].round(1).tolist()
        [nan, 40.5]
        """
        return BackfittedSummary(self._fit)

    def anova(self, *others: Any, test: TestName | None = None) -> Table:
        """Test whether each smooth is more than a line; or, given nested fits, each with the last.

        Those may be from `lm` or `glm` too. `test` is "F" or "Chisq". The tests are approximate.

        >>> line = lm("wage ~ age", Wage)
        >>> anova(line, gam("wage ~ s(age, 5)", Wage))["Df"].tolist()
        [nan, 4.0]
        """
        return self._compared([self, *others], test) if others else nonparametric_anova(self._fit)

    def Anova(self, type: int | str = 2) -> Table:  # type: ignore[override]
        """Test each whole term, line and curve together, by refitting without it. Type 2 or 3.

        >>> gam("wage ~ s(age, 5) + education", Wage).Anova()["Df"].tolist()
        [5.0, 4.0]
        """
        return deletion_table(self._fit, type)

    def model_matrix(self) -> pd.DataFrame:
        """The linear columns, on the fitted rows.

        >>> gam("wage ~ s(age, 5)", Wage).model_matrix().columns.tolist()
        ['(Intercept)', 's(age, 5)']
        """
        return super().model_matrix().iloc[:, self._fit.linear]

    def knots(self) -> dict[str, Floats]:
        """Those of each smoothing spline, with its ends, and the interior ones of any other.

        >>> gam("wage ~ s(year, 4)", Wage).knots()
        {'s(year, 4)': array([2003., 2004., 2005., 2006., 2007., 2008., 2009.])}
        """
        terms = smooths_in(self._data).items()
        return super().knots() | {k: known["knots"].copy() for k, known in terms if "df" in known}

    def save(self, path: str | PathLike[str]) -> None:
        """Write it to a file with no rows and no code. A model with `lo` needs its rows.

        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as folder:
        ...     gam("wage ~ s(age, 5)", Wage).save(f"{folder}/fit.linreg")
        ...     load(f"{folder}/fit.linreg").df_residual
        2994.0
        """
        if any("span" in known for known in smooths_in(self._data).values()):
            raise LinregError(KEEPS_ROWS)
        super().save(path)
