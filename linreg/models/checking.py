"""The methods that check a fit's assumptions."""

from linreg.diagnostics.collinearity import variance_inflation
from linreg.diagnostics.curvature import reset_test
from linreg.diagnostics.distribution import breusch_pagan, shapiro_test
from linreg.diagnostics.results import HypothesisTest
from linreg.diagnostics.serial import durbin_watson
from linreg.models.influence import Influencing
from linreg.models.regression import SomeFit
from linreg.report.table import Table
from linreg.report.vector import Vector


class Checking(Influencing[SomeFit]):
    __slots__ = ()

    def vif(self) -> Vector | Table:
        """Variance inflation factors; car's table of GVIFs if a term has several columns.

        >>> lm("Balance ~ Age + Limit + Rating", Credit).vif()
               Age      Limit     Rating
          1.011385 160.592880 160.668301
        """
        return variance_inflation(self._fit)

    def bptest(self) -> HypothesisTest:
        """The studentized Breusch-Pagan test: does the errors' variance move with the predictors?

        A weighted fit is tested on its weighted residuals, so this asks if the weights are right.

        >>> lm("medv ~ lstat", Boston).bptest()
            studentized Breusch-Pagan test
        <BLANKLINE>
        data:  medv ~ lstat
        BP = 15.497, df = 1, p-value = 8.262e-05
        """
        return breusch_pagan(self._fit)[0]

    def dwtest(self, alternative: str = "greater") -> HypothesisTest:
        """The Durbin-Watson test: is each error correlated with that of the row before?

        `alternative` is "greater", "less" or "two.sided", and speaks of the correlation.
        The p-value is exact below 100 rows, and a normal approximation from there on.

        >>> lm("Sales ~ Price", Carseats).dwtest()
            Durbin-Watson test
        <BLANKLINE>
        data:  Sales ~ Price
        DW = 1.8923, p-value = 0.1401
        alternative hypothesis: true autocorrelation is greater than 0
        """
        return durbin_watson(self._fit, alternative)

    def shapiro_test(self) -> HypothesisTest:
        """The Shapiro-Wilk test that the weighted residuals are normal, for up to 5,000 rows.

        >>> round(lm("medv ~ lstat", Boston).shapiro_test().statistic, 4)
        0.8786
        """
        return shapiro_test(self._fit)

    def reset_test(self) -> HypothesisTest:
        """Ramsey's test for non-linearity: add the square and the cube of the fitted values.

        >>> lm("mpg ~ horsepower", Auto).reset_test()
            RESET test
        <BLANKLINE>
        data:  mpg ~ horsepower
        RESET = 51.704, df1 = 2, df2 = 388, p-value < 2.2e-16
        """
        return reset_test(self._fit)
