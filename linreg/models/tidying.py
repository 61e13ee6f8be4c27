"""The methods that give a fit as plain tables, under broom's names."""

import pandas as pd

from linreg.diagnostics.tidying import augment, glance, tidy
from linreg.models.regression import Regression, SomeFit
from linreg.report.table import Table


class Tidying(Regression[SomeFit]):
    __slots__ = ()

    def tidy(
        self,
        conf_int: bool = False,
        level: float = 0.95,
        *,
        exponentiate: bool = False,
        adjust: str | None = None,
    ) -> Table:
        """A row for each coefficient, with the intervals of `confint` if `conf_int`.

        `exponentiate` turns the estimates and intervals into odds ratios or rate ratios.
        `adjust` is "holm", "bonferroni" or "BH", and adds `adj.p.value`, over all the rows.
        The intervals are then Bonferroni's, which hold for all the rows at once.

        >>> fit = glm("default ~ student", Default, family="binomial")
        >>> fit.tidy(conf_int=True, exponentiate=True).round(3)
                  term  estimate  std.error  statistic  p.value  conf.low  conf.high
        0  (Intercept)     0.030      0.071    -49.554      0.0     0.026      0.034
        1   studentYes     1.499      0.115      3.520      0.0     1.194      1.875
        """
        return tidy(self._fit, conf_int, level, exponentiate, adjust)

    def glance(self) -> Table:
        """The whole fit in one row.

        >>> lm("medv ~ lstat", Boston).glance()[["r.squared", "AIC", "nobs"]].round(3)
           r.squared       AIC  nobs
        0      0.544  3288.975   506
        """
        return glance(self._fit)

    def augment(self) -> pd.DataFrame:
        """The model's variables, with each row's fitted value, residual and influence.

        For a glm, `.fitted` is the linear predictor and `.resid` the deviance residual.

        >>> lm("medv ~ lstat", Boston).augment().head(2).round(3)
           medv  lstat  .fitted  .resid   .hat  .sigma  .cooksd  .std.resid
        0  24.0   4.98   29.823  -5.823  0.004   6.216    0.002      -0.939
        1  21.6   9.14   25.870  -4.270  0.002   6.219    0.001      -0.688
        """
        return augment(self._fit)
