"""A regression, with the verbs that need residuals and a triangle."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import nan
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, TypeVar

import pandas as pd

from linreg.choices import Alternative, Covariance, TestName
from linreg.design.unseen import Unseen, tolerates
from linreg.errors import fraction, one_of
from linreg.expressions.caller import Caller
from linreg.fitting.fit import Fit
from linreg.fitting.residuals import residuals_of
from linreg.habits import hinting
from linreg.models.likelihood import LikelihoodModel
from linreg.report.table import Table, Vector

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from linreg.diagnostics.checks.findings import Diagnosis
    from linreg.diagnostics.results import HypothesisTest
    from linreg.models.boxcox import BoxCox
    from linreg.models.classification import Confusion, Roc

SomeFit = TypeVar("SomeFit", bound=Fit, covariant=True)


class Regression(LikelihoodModel[SomeFit]):
    """What `lm` and `glm` give."""

    __slots__ = ()
    _ARGUMENTS: ClassVar[tuple[str, ...]] = ("tol",)
    # What `LinearModel` and `GeneralizedModel` each do in their own way, besides printing.
    _diagnosis: Callable[[str], "Diagnosis"]

    @property
    def rank(self) -> int:
        """The number of coefficients that are not aliased."""
        return int(self._fit.rank)

    @property
    def df_residual(self) -> int:
        """`nobs` minus `rank`."""
        return int(self._fit.df_residual)

    @property
    def deviance(self) -> float:
        """The residual deviance; for lm, the residual sum of squares."""
        return float(self._fit.deviance)

    @property
    def null_deviance(self) -> float:
        """The deviance with the intercept and the offset alone."""
        return float(self._fit.null_deviance)

    @property
    def sigma(self) -> float:
        """The residual standard error; for a glm, the root of the dispersion."""
        return float(self._fit.scale)

    def residuals(self, type: str | None = None) -> pd.Series:
        """Of `type` "response" (lm's default), "deviance" (glm's), "pearson" or "working".

        >>> lm("medv ~ lstat", Boston).residuals().head(2)
        0   -5.822595
        1   -4.270390
        dtype: float64
        """
        return self._data.per_row(residuals_of(self._fit, type or self._fit.conventions.residuals))

    def _changed(self, changes: dict[str, Any]) -> Fit:
        return replace(self._fit, tol=tolerance(changes.pop("tol", self._fit.tol)))

    @hinting(cov_type="robust('HC3'), robust('HAC') or robust(cluster=)")
    def robust(
        self, type: Covariance | None = None, *, cluster: Any = None, lag: int | None = None
    ) -> Self:
        """The same fit with a sandwich covariance, which every test and interval then uses.

        `type` is "HC0" to "HC3" (the default) for unequal variances, or "HAC" with a `lag` for
        errors that are correlated in time. `cluster`, a column's name or a label for each row,
        allows any correlation within clusters: "a + b" or a list clusters two ways, and "a:b" by
        the combinations. An error that the sandwich cannot see is NaN.

        >>> lm("medv ~ lstat", Boston).robust("HC3").confint()
                       2.5 %     97.5 %
        (Intercept) 33.06350 36.0441800
        lstat       -1.04844 -0.8516583
        Robust covariance: HC3
        """
        from linreg.inference.covariance.sandwich import robust

        return self.__class__(robust(self._fit, type, cluster, lag))

    # Tests

    def Anova(self, type: int | str = 2, *, test: TestName | None = None) -> Table:
        """car's table. Type 2 tests a term after all that do not contain it; type 3 after all.

        Type 3 is always tested under sum-to-zero coding, so it does not depend on a baseline.
        `test` is "F" (lm's default), "LR" (glm's) or "Wald".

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
        from linreg.inference.anova.types_2_and_3 import marginal_table

        return marginal_table(self._fit, type, test)

    # Classes

    def confusion(self, newdata: Any = None, *, threshold: float = 0.5) -> "Confusion":
        """Predicted class by true class, with `accuracy`, `sensitivity` and `specificity`.

        The event is predicted where its probability is above `threshold`.

        >>> glm("default ~ balance + student", Default, family="binomial").confusion()
                      Truly No Truly Yes
        Predicted No      9628       228
        Predicted Yes       39       105
        ...
        """
        from linreg.models.classification import Confusion

        return Confusion.of_fit(self._fit, newdata, threshold)

    def roc(self, newdata: Any = None) -> "Roc":
        """Sensitivity and specificity at every threshold, with `auc` and `plot()`.

        >>> round(glm("default ~ balance + student", Default, family="binomial").roc().auc, 3)
        0.95
        """
        from linreg.models.classification import Roc

        return Roc.of_fit(self._fit, newdata)

    # Checks of the assumptions

    def diagnose(self) -> "Diagnosis":
        """Check for the textbook's six problems and for normality, and say what to do next.

        A glm is checked for dispersion, separation, influence and collinearity.

        >>> fit = lm("mpg ~ horsepower", Auto)
        >>> fit.diagnose()["non-linearity"]
        Non-linearity: PROBLEM
          F = 101.6 for the square of horsepower, p < 2.2e-16 (Bonferroni, for 2 tests). It would
          cut the RSS by 20.7%.
          Next: fit.update("~ . + I(horsepower^2)")
        """
        return self._diagnosis(Caller().name_of(self, "fit"))

    def vif(self) -> Vector | Table:
        """Variance inflation factors; car's table of GVIFs if a term has several columns.

        >>> lm("Balance ~ Age + Limit + Rating", Credit).vif()
               Age      Limit     Rating
          1.011385 160.592880 160.668301
        """
        from linreg.diagnostics.collinearity import variance_inflation

        return variance_inflation(self._fit)

    def alias(self) -> Table:
        """Each aliased column as a sum of multiples of the others. It has no rows at full rank.

        >>> lm("medv ~ lstat + age + I(lstat - 2 * age)", Boston).alias()
        Model :
        ...
                           (Intercept) lstat age
        I(lstat - 2 * age)           0     1  -2
        """
        from linreg.diagnostics.collinearity import aliases

        return aliases(self._fit)

    def bptest(self, varformula: str | None = None) -> "HypothesisTest":
        """The studentized Breusch-Pagan test: does the errors' variance move with the predictors?

        A weighted fit is tested on its weighted residuals, so this asks if the weights are right.
        `varformula`, such as "~ x + I(x^2)", names other terms for the variance to move with.

        >>> lm("medv ~ lstat", Boston).bptest()
            studentized Breusch-Pagan test
        <BLANKLINE>
        data:  medv ~ lstat
        BP = 15.497, df = 1, p-value = 8.262e-05
        """
        from linreg.diagnostics.spread_and_shape import breusch_pagan
        from linreg.diagnostics.variance_formula import variance_test

        if varformula is not None:
            return variance_test(self._fit, varformula, studentize=True)
        return breusch_pagan(self._fit).test

    def ncv_test(self, var_formula: str | None = None) -> "HypothesisTest":
        """car's score test: does the errors' variance move with the fitted values?

        `var_formula`, such as "~ x + z", names terms for it to move with instead.

        >>> round(lm("mpg ~ horsepower", Auto).ncv_test().statistic, 2)
        10.06
        """
        from linreg.diagnostics.spread_and_shape import ncv_test
        from linreg.diagnostics.variance_formula import variance_test

        if var_formula is not None:
            return variance_test(self._fit, var_formula, studentize=False)
        return ncv_test(self._fit)

    def bgtest(self, order: int = 1, *, type: Literal["Chisq", "F"] = "Chisq") -> "HypothesisTest":
        """The Breusch-Godfrey test: is each error correlated with any of the `order` before it?

        Unlike `dwtest`, it holds when a predictor is a lag of the response. `type` may be "F".

        >>> round(lm("Sales ~ Price", Carseats).bgtest(order=2).p_value, 3)
        0.584
        """
        from linreg.diagnostics.autocorrelation import breusch_godfrey

        return breusch_godfrey(self._fit, order, type)

    def dwtest(self, alternative: Alternative = "greater") -> "HypothesisTest":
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
        from linreg.diagnostics.autocorrelation import durbin_watson

        return durbin_watson(self._fit, alternative)

    def shapiro_test(self) -> "HypothesisTest":
        """The Shapiro-Wilk test that the weighted residuals are normal, for up to 5,000 rows.

        >>> round(lm("medv ~ lstat", Boston).shapiro_test().statistic, 4)
        0.8786
        """
        from linreg.diagnostics.spread_and_shape import shapiro_test

        return shapiro_test(self._fit)

    def reset_test(self) -> "HypothesisTest":
        """Ramsey's test for non-linearity: add the square and the cube of the fitted values.

        >>> lm("mpg ~ horsepower", Auto).reset_test()
            RESET test
        <BLANKLINE>
        data:  mpg ~ horsepower
        RESET = 51.187, df1 = 2, df2 = 388, p-value < 2.2e-16
        """
        from linreg.diagnostics.curvature import reset_test

        return reset_test(self._fit)

    def boxcox(self, lambdas: Sequence[float] | None = None, *, level: float = 0.95) -> "BoxCox":
        """Which power of a positive response fits best? By default, `lambdas` run from -2 to 2.

        >>> lm("medv ~ lstat + rm", Boston).boxcox()
        Box-Cox profile of medv ~ lstat + rm
        Best lambda: 0.1787, 95% interval 0.0568 to 0.3025
        """
        from linreg.diagnostics.boxcox import boxcox
        from linreg.models.boxcox import BoxCox

        return BoxCox(boxcox(self._fit, lambdas, level))

    # What each row does to the fit

    def _influence(self, measure: str, least_df: int, fill: float = nan) -> Any:
        from linreg.diagnostics.influence import influence_measure

        return influence_measure(self._fit, measure, least_df, fill)

    def hatvalues(self) -> pd.Series:
        """Each row's leverage. As in all the influence measures, rows of zero weight are left out.

        >>> leverage = lm("medv ~ lstat", Boston).hatvalues()
        >>> int(leverage.idxmax()), round(float(leverage.max()), 4)
        (374, 0.0269)
        """
        return self._influence("hatvalues", least_df=0, fill=0.0)

    def rstandard(self) -> pd.Series:
        """Each residual over its standard error. For a glm, the deviance residual.

        >>> lm("medv ~ lstat", Boston).rstandard().head(2).round(3).tolist()
        [-0.939, -0.688]
        """
        return self._influence("rstandard", least_df=1)

    def rstudent(self) -> pd.Series:
        """Each residual over its standard error in the fit without that row.

        >>> lm("medv ~ lstat", Boston).rstudent().nlargest(2).round(3).to_dict()
        {371: 4.005, 372: 3.901}
        """
        return self._influence("rstudent", least_df=2)

    def cooks_distance(self) -> pd.Series:
        """How far leaving out each row would move the coefficients, taken together.

        >>> lm("medv ~ lstat", Boston).cooks_distance().nlargest(1).round(3).to_dict()
        {374: 0.086}
        """
        return self._influence("cooks_distance", least_df=1)

    def dffits(self) -> pd.Series:
        """How far each row moves its own fitted value, in standard errors.

        >>> lm("medv ~ lstat", Boston).dffits().nlargest(1).round(3).to_dict()
        {374: 0.417}
        """
        return self._influence("dffits", least_df=2)

    def dfbetas(self) -> pd.DataFrame:
        """How far each row moves each coefficient that is not aliased, in standard errors.

        >>> lm("medv ~ lstat", Boston).dfbetas().loc[[374]].round(3)
             (Intercept)  lstat
        374       -0.294  0.402
        """
        return self._influence("dfbetas", least_df=2, fill=0.0)

    def dfbeta(self) -> pd.DataFrame:
        """The same in the coefficients' own units: each estimate minus that without the row.

        >>> lm("medv ~ lstat", Boston).dfbeta().loc[[374]].round(3)
             (Intercept)  lstat
        374       -0.165  0.015
        """
        return self._influence("dfbeta", least_df=1, fill=0.0)

    def covratio(self) -> pd.Series:
        """The factor by which leaving out each row would change the determinant of `vcov`.

        >>> int(lm("medv ~ lstat", Boston).covratio().idxmin())
        371
        """
        return self._influence("covratio", least_df=2)

    def influence_measures(self) -> Table:
        """`dfbetas`, `dffits`, `covratio`, Cook's distance and leverage, under R's short names.

        The column `inf` is True for a row that passes R's cutoff for any of them.

        >>> table = lm("medv ~ lstat", Boston).influence_measures()
        >>> list(table), int(table["inf"].sum())
        (['dfb.1_', 'dfb.lstt', 'dffit', 'cov.r', 'cook.d', 'hat', 'inf'], 52)
        """
        from linreg.diagnostics.influence_table import influence_table

        return influence_table(self._fit)

    def outlier_test(self, cutoff: float = 0.05, n_max: int = 10) -> Table:
        """Up to `n_max` rows whose Bonferroni p is within `cutoff`; if none is, the most extreme.

        >>> lm("medv ~ lstat", Boston).outlier_test()
            rstudent unadjusted p-value Bonferroni p
        371 4.004703         7.1466e-05     0.036162
        """
        from linreg.diagnostics.influence import outlier_test

        return outlier_test(self._fit, cutoff, n_max)

    # The rows with their measures, and plots

    def augment(
        self,
        newdata: Any = None,
        *,
        type_predict: Literal["link", "response"] = "link",
        unseen: Unseen = "error",
    ) -> pd.DataFrame:
        """The model's variables, with each row's fitted value, residual and influence.

        For a glm, `.resid` is the deviance residual, and `.fitted` the linear predictor, or with
        `type_predict="response"` the mean.
        `newdata` keeps all its columns, and gains `.fitted` and, if it has the response, `.resid`.
        `unseen` is as in `predict`.

        >>> lm("medv ~ lstat", Boston).augment().head(2).round(3)
           medv  lstat  .fitted  .resid   .hat  .sigma  .cooksd  .std.resid
        0  24.0   4.98   29.823  -5.823  0.004   6.216    0.002      -0.939
        1  21.6   9.14   25.870  -4.270  0.002   6.219    0.001      -0.688
        """
        from linreg.diagnostics.augment import augment, augment_new

        as_means = one_of("type_predict", type_predict, ("link", "response")) == "response"
        is_tolerant = tolerates(unseen)
        if newdata is None:
            return augment(self._fit, as_means)
        return augment_new(self._fit, newdata, as_means, is_tolerant)

    def plot(
        self,
        which: str | int | Sequence[str | int] = (1, 2, 3, 5),
        terms: str | Sequence[str] | None = None,
        *,
        by: str | Sequence[str] | None = None,
        level: float = 0.95,
        exponentiate: bool = False,
        interval: Literal["prediction", "confidence"] = "prediction",
        ax: "Axes | None" = None,
    ) -> "Figure":
        """A matplotlib Figure: R's four panels, or those in `which`. `ax` takes a single panel.

        R's plots, also by their numbers 1 to 5:
            "residuals", "qq", "scale-location", "cooks", "leverage"
        More of the residuals:
            "order", "acf", "studentized", "influence"
        For each column of the data named in `terms`:
            "predictor" (residuals against it), "component" (component plus residual),
            "fit" (the data, the curve and its bands, with a line for each level of `by`, which
            may be a list; `interval="confidence"` leaves the prediction band out)
        For each term, or those in `terms`:
            "effects" (predicted means with bands; "a:b" or `by` gives a line for each level),
            "terms" (its centred part of the linear predictor, as R's `termplot`)
        For the coefficients named in `terms`:
            "added-variable", "coefficients", "ellipse" (of two), "correlation" (of their columns)
        With `exponentiate`, "coefficients" is a forest plot of ratios, such as odds ratios.

        >>> fit = lm("Sales ~ Price + ShelveLoc", Carseats)
        >>> [ax.get_title() for ax in fit.plot().axes]
        ['Residuals vs fitted', 'Normal Q-Q', 'Scale-location', 'Residuals vs leverage']
        >>> fit.plot("fit", "Price", by="ShelveLoc").axes[0].get_xlabel()
        'Price'
        """
        from linreg.plots.pictures import OF_REGRESSIONS, picture  # which imports matplotlib

        return picture(
            OF_REGRESSIONS, self._fit, which, terms, by, level, ax, exponentiate, interval
        )


def tolerance(tol: float | None) -> float:
    is_default = tol is None or (isinstance(tol, Real) and tol == 0)
    return 0.0 if is_default else fraction("tol", tol)
