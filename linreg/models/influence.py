"""The methods that measure what each row does to a fit."""

import pandas as pd

from linreg.diagnostics.influence import influence_measure
from linreg.diagnostics.outliers import outlier_test
from linreg.models.regression import Regression, SomeFit
from linreg.report.table import Table


class Influencing(Regression[SomeFit]):
    __slots__ = ()

    def hatvalues(self) -> pd.Series:
        """Each row's leverage. As in all the influence measures, rows of zero weight are left out.

        >>> leverage = lm("medv ~ lstat", Boston).hatvalues()
        >>> int(leverage.idxmax()), round(float(leverage.max()), 4)
        (374, 0.0269)
        """
        return influence_measure(self._fit, "hatvalues", least_df=0, fill=0.0)

    def rstandard(self) -> pd.Series:
        """Each residual over its standard error. For a glm, the deviance residual.

        >>> lm("medv ~ lstat", Boston).rstandard().head(2).round(3).tolist()
        [-0.939, -0.688]
        """
        return influence_measure(self._fit, "rstandard", least_df=1)

    def rstudent(self) -> pd.Series:
        """Each residual over its standard error in the fit without that row.

        >>> lm("medv ~ lstat", Boston).rstudent().nlargest(2).round(3).to_dict()
        {371: 4.005, 372: 3.901}
        """
        return influence_measure(self._fit, "rstudent", least_df=2)

    def cooks_distance(self) -> pd.Series:
        """How far leaving out each row would move the coefficients, taken together.

        >>> lm("medv ~ lstat", Boston).cooks_distance().nlargest(1).round(3).to_dict()
        {374: 0.086}
        """
        return influence_measure(self._fit, "cooks_distance", least_df=1)

    def dffits(self) -> pd.Series:
        """How far each row moves its own fitted value, in standard errors.

        >>> lm("medv ~ lstat", Boston).dffits().nlargest(1).round(3).to_dict()
        {374: 0.417}
        """
        return influence_measure(self._fit, "dffits", least_df=2)

    def dfbetas(self) -> pd.DataFrame:
        """How far each row moves each coefficient that is not aliased, in standard errors.

        >>> lm("medv ~ lstat", Boston).dfbetas().loc[[374]].round(3)
             (Intercept)  lstat
        374       -0.294  0.402
        """
        names = self._fit.design.names[self._fit.solution.kept]
        return influence_measure(self._fit, "dfbetas", least_df=2, fill=0.0, layout=names)

    def outlier_test(self, cutoff: float = 0.05, n_max: int = 10) -> Table:
        """Up to `n_max` rows whose Bonferroni p is within `cutoff`; if none is, the most extreme.

        >>> lm("medv ~ lstat", Boston).outlier_test()
            rstudent unadjusted p-value Bonferroni p
        371 4.004703         7.1466e-05     0.036162
        """
        return outlier_test(self._fit, cutoff, n_max)
