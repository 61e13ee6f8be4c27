"""The methods that check a fit's assumptions."""

from collections.abc import Sequence

from linreg.diagnostics.boxcox import BoxCox, boxcox
from linreg.diagnostics.collinearity import variance_inflation
from linreg.diagnostics.curvature import reset_test
from linreg.diagnostics.diagnose import diagnose
from linreg.diagnostics.distribution import breusch_pagan, shapiro_test
from linreg.diagnostics.findings import Diagnosis
from linreg.diagnostics.results import HypothesisTest
from linreg.diagnostics.serial import durbin_watson
from linreg.expressions.caller import Caller
from linreg.models.influence import Influencing
from linreg.models.plotting import Plotting
from linreg.models.regression import SomeFit
from linreg.models.tidying import Tidying
from linreg.report.table import Table
from linreg.report.vector import Vector


class Checking(Influencing[SomeFit], Plotting[SomeFit], Tidying[SomeFit]):
    __slots__ = ()

    def diagnose(self) -> Diagnosis:
        """Check for the textbook's six problems and for normality, and say what to do next.

        A glm is checked for dispersion, separation, influence and collinearity.

        >>> fit = lm("mpg ~ horsepower", Auto)
        >>> fit.diagnose()["non-linearity"]
        Non-linearity: PROBLEM
          F = 101.6 for the square of horsepower, p < 2.2e-16. It would cut the RSS by 20.7%.
          Next: fit.update("~ . + I(horsepower^2)")
        """
        return diagnose(self._fit, Caller().name_of(self, "fit"))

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
        return breusch_pagan(self._fit).test

    def dwtest(self, alternative: str = "greater") -> HypothesisTest:
        """The Durbin-Watson test: is each error correlated with that of the row before?

        `alternative` is "greater", "less" or "two.sided", and speaks of the correlation.
        The p-value is exact below 100 rows, and a normal approximation from there on.

        >>> lm("Sales ~ Price", Carseats).dwtest()
            Durbin-Watson test
        <BLANKLINE>
        data:  Sales ~ Price
        DW = 1.8922, p-value = 0.1403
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
        RESET = 51.187, df1 = 2, df2 = 388, p-value < 2.2e-16
        """
        return reset_test(self._fit)

    def boxcox(self, lambdas: Sequence[float] | None = None, *, level: float = 0.95) -> BoxCox:
        """Which power of a positive response fits best? By default, `lambdas` run from -2 to 2.

        >>> lm("medv ~ lstat + rm", Boston).boxcox()
        Box-Cox profile of medv ~ lstat + rm
        Best lambda: 0.1787, 95% interval 0.0568 to 0.3025
        """
        return boxcox(self._fit, lambdas, level)
