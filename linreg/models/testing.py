"""The methods that test terms and hypotheses."""

from collections.abc import Sequence
from typing import Any

from linreg.expressions.caller import Caller
from linreg.inference.anova.named_test import named_test
from linreg.inference.anova.nested_fits import comparison_table
from linreg.inference.anova.sequential import sequential_table
from linreg.inference.anova.single_terms import add_one, drop_one
from linreg.inference.anova.types_2_and_3 import marginal_table
from linreg.inference.hypothesis import hypothesis_table
from linreg.models.regression import Regression, SomeFit, fits_of
from linreg.report.hints import hinting
from linreg.report.table import Table

_CARS_TESTS = "fit.drop1(test=) to choose the test, or fit.robust().Anova() for Wald tests"


class Testing(Regression[SomeFit]):
    __slots__ = ()

    def anova(self, *others: Any, test: str | None = None) -> Table:
        """Test each term after those before it; or, given other fits, each against the last.

        The fits must be nested, and share their rows and response. `test` is "F" or "Chisq" (also
        "LRT"); by default, F where the dispersion is estimated.

        >>> small = lm("medv ~ lstat", Boston)
        >>> small.anova(small.update("~ . + age"))
        Analysis of Variance Table
        <BLANKLINE>
        Model 1: medv ~ lstat
        Model 2: medv ~ lstat + age
          Res.Df   RSS Df Sum of Sq     F   Pr(>F)
        1    504 19472
        2    503 19168  1    304.25 7.984 0.004907 **
        ...
        """
        fits = fits_of([self, *others])
        test = named_test(test, fits)
        return comparison_table(fits, test) if others else sequential_table(self._fit, test)

    @hinting(typ="type=", test=_CARS_TESTS, test_statistic=_CARS_TESTS)
    def Anova(self, type: int | str = 2) -> Table:
        """car's table. Type 2 tests a term after all that do not contain it; type 3 after all.

        Type 3 is always tested under sum-to-zero coding, so it does not depend on a baseline.

        >>> lm("Sales ~ Price + ShelveLoc", Carseats).Anova()
        Anova Table (Type II tests)
        <BLANKLINE>
        Response: Sales
                  Sum Sq  Df F value    Pr(>F)
        Price      717.1   1  195.08 < 2.2e-16 ***
        ShelveLoc 1096.6   2  149.16 < 2.2e-16 ***
        Residuals 1455.6 396
        ...
        """
        return marginal_table(self._fit, type)

    def drop1(
        self, scope: str | Sequence[str] | None = None, *, k: float = 2, test: str | None = None
    ) -> Table:
        """Test dropping each term in `scope`; by default, each that no interaction contains.

        `k` is AIC's charge for a coefficient. `test` is "F" (lm's default) or "Chisq" (glm's).

        >>> lm("medv ~ lstat + age", Boston).drop1()
        Single term deletions
        ...
               Df Sum of Sq   RSS  AIC F value    Pr(>F)
        <none>              19168 1845
        lstat   1   17478.4 36647 2171 458.659 < 2.2e-16 ***
        age     1     304.3 19472 1851   7.984  0.004907 **
        ...
        """
        return drop_one(self._fit, scope, k, named_test(test, [self._fit]))

    def add1(self, scope: str | Sequence[str], *, k: float = 2, test: str | None = None) -> Table:
        """Test adding each term in `scope` whose lower-order terms are already in the model.

        `k` and `test` are as in `drop1`.

        >>> lm("medv ~ lstat", Boston).add1("~ . + age + rm")["F value"].round(1).tolist()
        [nan, 8.0, 131.4]
        """
        return add_one(self._fit, scope, k, named_test(test, [self._fit]), Caller())

    def linear_hypothesis(self, hypothesis: Any, rhs: Any = None) -> Table:
        """Test equations in the coefficients jointly; or that a matrix times them equals `rhs`.

        A DataFrame, Series or dict of multipliers is matched to the coefficients by name, and those
        that it leaves out get zero. A labelled `rhs` is matched to its rows.

        >>> fit = lm("medv ~ lstat + age + rm", Boston)
        >>> test = fit.linear_hypothesis(["age = 0", "rm = -5*lstat"])
        >>> round(float(test.loc[2, "F"]), 2)
        5.19
        """
        return hypothesis_table(self._fit, hypothesis, rhs)
