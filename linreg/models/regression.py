"""A fitted regression, with every verb. Each is a signature, a docstring and a call downward."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import pandas as pd

from linreg.design.specification import OPTIONS, Specification
from linreg.errors import LinregError, fraction, listed, warn
from linreg.expressions.caller import Caller
from linreg.fitting.fit import Fit
from linreg.fitting.residuals import residuals_of
from linreg.habits import Hinting, hinting
from linreg.inference.coefficients import confidence_intervals, covariance
from linreg.models.base import Model, fit_in
from linreg.report.table import Table, Vector

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from linreg.diagnostics.checks.findings import Diagnosis
    from linreg.diagnostics.results import HypothesisTest
    from linreg.models.boxcox import BoxCox
    from linreg.models.classification import Confusion, Roc
    from linreg.models.estimate_tables import EstimateTable, Means
    from linreg.selection.validation.costs import Cost
    from linreg.selection.validation.dealing import Seed
    from linreg.selection.validation.result import CrossValidation

SomeFit = TypeVar("SomeFit", bound=Fit, covariant=True)


class Regression(Model, Hinting, Generic[SomeFit]):
    """What `lm` and `glm` give. It is immutable, and later edits to the data do not reach it."""

    __slots__ = ()
    _fit: SomeFit
    # What `LinearModel` and `GeneralizedModel` each do in their own way, besides printing.
    _sequential_anova: Callable[[str | None], Table]
    _diagnosis: Callable[[str], "Diagnosis"]
    _own_figures: Callable[[], dict[str, float]]  # for `glance`

    @classmethod
    def _announced(cls, fit: Any) -> Self:
        """A new model, with a warning for each thing that is wrong with it."""
        for note in fit.notes:
            warn(note)
        return cls(fit)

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

    @property
    def loglik(self) -> float:
        """The maximized log-likelihood."""
        return float(self._fit.loglik)

    @property
    def aic(self) -> float:
        """Akaike's criterion. As in R, an estimated sigma counts as a parameter."""
        return float(self._fit.aic)

    @property
    def bic(self) -> float:
        """The Bayesian criterion. As in R, an estimated sigma counts as a parameter."""
        return float(self._fit.bic)

    # Estimates and predictions

    def coef(self) -> Vector:
        """The coefficients; NaN where aliased.

        >>> lm("medv ~ lstat", Boston).coef()
        (Intercept)       lstat
         34.5538409  -0.9500494
        """
        fit = self._fit
        return Vector.of(fit.coefficients, fit.design.names, footer="\n".join(fit.doubts))

    def vcov(self) -> Table:
        """The covariance matrix of the coefficients.

        >>> lm("medv ~ lstat", Boston).vcov()
                    (Intercept)        lstat
        (Intercept)  0.31654954 -0.018983106
        lstat       -0.01898311  0.001500278
        """
        return covariance(self._fit)

    @hinting(alpha="level=, which is 1 - alpha")
    def confint(
        self,
        *parm_or_level: str | Sequence[str] | float,
        level: float = 0.95,
        parm: str | Sequence[str] | None = None,
        method: str = "profile",
    ) -> Table:
        """Intervals for all coefficients, or those named in `parm`. A glm's are profile intervals.

        Both can go by position: `confint("x")`, `confint(0.9)`, `confint("x", 0.9)`.
        `method="wald"` gives the estimate plus or minus a multiple of its standard error.

        >>> lm("medv ~ lstat", Boston).confint()
                        2.5 %     97.5 %
        (Intercept) 33.448457 35.6592247
        lstat       -1.026148 -0.8739505
        """
        levels: Any = [value for value in parm_or_level if isinstance(value, Real)] or [level]
        names: Any = [value for value in parm_or_level if not isinstance(value, Real)] or [parm]
        if len(levels) + len(names) > 2:
            raise LinregError(
                "confint takes one level, and one name or a list: confint(['a', 'b'])."
            )
        return confidence_intervals(self._fit, levels[0], names[0], method)

    def fitted(self) -> pd.Series:
        """The fitted means, under the data's own row labels.

        >>> lm("medv ~ lstat", Boston).fitted().head(2)
        0    29.822595
        1    25.870390
        dtype: float64
        """
        row_values = self._fit.row_values()
        return self._data.per_row(lambda matrix: row_values(matrix).mean)

    def residuals(self, type: str | None = None) -> pd.Series:
        """Of `type` "response" (lm's default), "deviance" (glm's), "pearson" or "working".

        >>> lm("medv ~ lstat", Boston).residuals().head(2)
        0   -5.822595
        1   -4.270390
        dtype: float64
        """
        return self._data.per_row(residuals_of(self._fit, type or self._fit.conventions.residuals))

    @hinting(se="se_fit=True", alpha="level=, which is 1 - alpha", data="newdata=")
    def predict(
        self,
        newdata: Any = None,
        *,
        interval: str | None = None,
        level: float = 0.95,
        se_fit: bool = False,
        weights: Any = None,
        type: str = "link",
        back_transform: bool | str = False,
    ) -> Any:
        """One prediction for each row of `newdata`, or of the fitted rows; NaN where missing.

        `newdata` is a table or a dict of columns.
        `interval` is "confidence" for the mean, or "prediction" for a new response with the given
        `weights`. With it or `se_fit`, the result is a DataFrame. For a glm, `type="response"`
        gives means, such as probabilities, in place of the linear predictor. `type="terms"` gives
        each term's centred part of it.
        For a response such as log(y), `back_transform=True` gives the median of y, and "mean" its
        mean, by Duan's smearing.

        >>> lm("medv ~ lstat", Boston).predict({"lstat": [5, 10]}, interval="prediction")
                 fit        lwr        upr
        0  29.803594  17.565675  42.041513
        1  25.053347  12.827626  37.279068
        """
        from linreg.inference.prediction import predictions

        return predictions(
            self._fit,
            newdata,
            interval=interval,
            level=level,
            se_fit=se_fit,
            weights=weights,
            scale=type,
            back_transform=back_transform,
        )

    def update(self, formula: str | None = None, **changes: Any) -> Self:
        """Refit with a changed formula, where a dot is what was there, or with other arguments.

        A robust fit stays robust. An argument set to None is taken away.

        >>> lm("medv ~ lstat + age", Boston).update("log(.) ~ . - age", subset="chas == 1").formula
        'log(medv) ~ lstat'
        """
        fit = self._changed(changes)
        if unknown := changes.keys() - set(OPTIONS):
            raise LinregError(
                f"update cannot change {listed(unknown)}. It takes {listed(OPTIONS)} and tol, "
                "and for a glm, family, link, start, maxit and epsilon."
            )
        return self._refitted(fit.spec.updated(formula, changes, Caller()), fit)

    def _refitted(self, spec: Specification, like: Fit) -> Self:
        from linreg.inference.covariance.sandwich import as_robust_as

        return self._announced(as_robust_as(like.refitted(spec), like))

    def _changed(self, changes: dict[str, Any]) -> Fit:
        """The fit with those of the changes that are not about the data, which are taken out."""
        return replace(self._fit, tol=tolerance(changes.pop("tol", self._fit.tol)))

    @hinting(cov_type="robust('HC3'), robust('HAC') or robust(cluster=)")
    def robust(
        self, type: str | None = None, *, cluster: Any = None, lag: int | None = None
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

    def anova(self, *others: Any, test: str | None = None) -> Table:
        """Test each term after those before it; or, given other fits, each against the last.

        The fits must be nested, and share their rows and response. `test` is "F", "Chisq" (also
        "LRT") or, for a glm, "Rao"; by default, F where the dispersion is estimated.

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
        from linreg.inference.anova.nested_fits import comparison_table
        from linreg.inference.anova.tables import named_test

        fits = fits_of([self, *others])
        test = named_test(test, fits)
        return comparison_table(fits, test) if others else self._sequential_anova(test)

    @hinting(typ="type=", test_statistic="test=")
    def Anova(self, type: int | str = 2, *, test: str | None = None) -> Table:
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
        from linreg.inference.anova.single_terms import drop_one
        from linreg.inference.anova.tables import named_test

        return drop_one(self._fit, scope, k, named_test(test, [self._fit]))

    def add1(self, scope: str | Sequence[str], *, k: float = 2, test: str | None = None) -> Table:
        """Test adding each term in `scope` whose lower-order terms are already in the model.

        `k` and `test` are as in `drop1`.

        >>> lm("medv ~ lstat", Boston).add1("~ . + age + rm")["F value"].round(1).tolist()
        [nan, 8.0, 131.4]
        """
        from linreg.inference.anova.single_terms import add_one
        from linreg.inference.anova.tables import named_test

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
        from linreg.inference.hypothesis import hypothesis_table

        return hypothesis_table(self._fit, hypothesis, rhs)

    # Checks of the assumptions

    @hinting(infer="the table as it is, which holds both the intervals and the tests")
    def emmeans(
        self,
        specs: str | Sequence[str],
        *,
        by: str | Sequence[str] | None = None,
        at: Mapping[str, Any] | None = None,
        type: str = "link",
        weights: str = "equal",
        level: float = 0.95,
        adjust: str | None = None,
    ) -> "Means":
        """The predicted mean at each level of `specs`, averaged over the other factors.

        `specs` is a column's name, a list, "~ a * b | c", or "pairwise ~ a" to show pairs too.
        Covariates are held at their means, or at the values in `at`. `type="response"` undoes a
        link, or a transform such as log(y). `weights` for the average are "equal", "proportional",
        "outer", "cells" or "flat". The result has `pairs`, `contrast`, `letters` and `plot`.

        >>> lm("Sales ~ ShelveLoc + US + Price", Carseats).emmeans("ShelveLoc")
        ShelveLoc estimate    SE  df lower  upper
        Bad          5.287 0.192 395 4.910  5.664
        ...
        """
        from linreg.models.estimate_tables import means_table

        options = {"at": at, "type": type, "weights": weights, "level": level}
        return means_table(self._fit, specs, by, adjust, **options)

    def emtrends(
        self,
        specs: str | Sequence[str] = "~ 1",
        *,
        var: str,
        by: str | Sequence[str] | None = None,
        at: Mapping[str, Any] | None = None,
        weights: str = "equal",
        level: float = 0.95,
        adjust: str | None = None,
    ) -> "Means":
        """The slope of the linear predictor in `var`, at each level of `specs`; see `emmeans`.

        >>> slopes = lm("Sales ~ Price * US", Carseats).emtrends("US", var="Price")
        >>> slopes["estimate"].round(3).tolist()
        [-0.054, -0.055]
        """
        from linreg.models.estimate_tables import means_table

        options = {"at": at, "slope_in": var, "weights": weights, "level": level}
        return means_table(self._fit, specs, by, adjust, **options)

    @hinting(wts="weights=", conf_level="level=", vcov="fit.robust().avg_slopes()")
    def avg_slopes(
        self,
        variables: str | Sequence[str] | None = None,
        *,
        by: str | Sequence[str] | None = None,
        newdata: Any = None,
        weights: Any = None,
        level: float = 0.95,
    ) -> "EstimateTable":
        """How the mean response changes with each predictor, averaged over the rows.

        A number gets its slope, and a factor or a 0/1 column each level against the first. `by`
        averages within groups, and `newdata` over other rows. Each row counts once, unless
        `weights` is a column, or True for the fit's own.

        >>> glm("default ~ balance + student", Default, family="binomial").avg_slopes("student")
        term    contrast estimate      SE  df    lower    upper statistic p_value
        student Yes - No ...
        """
        from linreg.inference.effects.averages import average_slopes
        from linreg.models.estimate_tables import EstimateTable

        found = average_slopes(self._fit, variables, by, newdata, weights, level)
        return EstimateTable.showing(found)

    @hinting(wts="weights=", conf_level="level=", vcov="fit.robust().avg_predictions()")
    def avg_predictions(
        self,
        variables: str | Sequence[str] | Mapping[str, Any] | None = None,
        *,
        by: str | Sequence[str] | None = None,
        newdata: Any = None,
        weights: Any = None,
        level: float = 0.95,
    ) -> "EstimateTable":
        """The mean response, averaged over the rows with all of them set to each of `variables`.

        A dict gives the values. Otherwise a factor takes its levels, and a number its extremes,
        hinges and median. The other arguments are those of `avg_slopes`.

        >>> fit = glm("default ~ balance + student", Default, family="binomial")
        >>> fit.avg_predictions("student")["estimate"].round(3).tolist()
        [0.04, 0.025]
        """
        from linreg.inference.effects.averages import average_predictions
        from linreg.models.estimate_tables import EstimateTable

        found = average_predictions(self._fit, variables, by, newdata, weights, level)
        return EstimateTable.showing(found)

    def delta_method(
        self, expression: str | Sequence[str] | Mapping[str, str], *, level: float = 0.95
    ) -> "EstimateTable":
        """A function of the coefficients, with its standard error. A dict names several.

        >>> fit = lm("mpg ~ horsepower + I(horsepower^2)", Auto)
        >>> lowest = fit.delta_method("-horsepower / (2 * I(horsepower^2))")
        >>> lowest.loc[0, ["estimate", "SE"]].astype(float).round(1).tolist()
        [189.4, 6.8]
        """
        from linreg.inference.effects.delta import delta_method
        from linreg.models.estimate_tables import EstimateTable

        return EstimateTable.showing(delta_method(self._fit, expression, level))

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

    def diagnose(self) -> "Diagnosis":
        """Check for the textbook's six problems and for normality, and say what to do next.

        A glm is checked for dispersion, separation, influence and collinearity.

        >>> fit = lm("mpg ~ horsepower", Auto)
        >>> fit.diagnose()["non-linearity"]
        Non-linearity: PROBLEM
          F = 101.6 for the square of horsepower, p < 2.2e-16. It would cut the RSS by 20.7%.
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

    def bptest(self) -> "HypothesisTest":
        """The studentized Breusch-Pagan test: does the errors' variance move with the predictors?

        A weighted fit is tested on its weighted residuals, so this asks if the weights are right.

        >>> lm("medv ~ lstat", Boston).bptest()
            studentized Breusch-Pagan test
        <BLANKLINE>
        data:  medv ~ lstat
        BP = 15.497, df = 1, p-value = 8.262e-05
        """
        from linreg.diagnostics.spread_and_shape import breusch_pagan

        return breusch_pagan(self._fit).test

    def ncv_test(self) -> "HypothesisTest":
        """car's score test: does the errors' variance move with the fitted values?

        >>> round(lm("mpg ~ horsepower", Auto).ncv_test().statistic, 2)
        10.06
        """
        from linreg.diagnostics.spread_and_shape import ncv_test

        return ncv_test(self._fit)

    def bgtest(self, order: int = 1, *, type: str = "Chisq") -> "HypothesisTest":
        """The Breusch-Godfrey test: is each error correlated with any of the `order` before it?

        Unlike `dwtest`, it holds when a predictor is a lag of the response. `type` may be "F".

        >>> round(lm("Sales ~ Price", Carseats).bgtest(order=2).p_value, 3)
        0.584
        """
        from linreg.diagnostics.lagged_errors import breusch_godfrey

        return breusch_godfrey(self._fit, order, type)

    def dwtest(self, alternative: str = "greater") -> "HypothesisTest":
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

    def hatvalues(self) -> pd.Series:
        """Each row's leverage. As in all the influence measures, rows of zero weight are left out.

        >>> leverage = lm("medv ~ lstat", Boston).hatvalues()
        >>> int(leverage.idxmax()), round(float(leverage.max()), 4)
        (374, 0.0269)
        """
        from linreg.diagnostics.influence import influence_measure

        return influence_measure(self._fit, "hatvalues", least_df=0, fill=0.0)

    def rstandard(self) -> pd.Series:
        """Each residual over its standard error. For a glm, the deviance residual.

        >>> lm("medv ~ lstat", Boston).rstandard().head(2).round(3).tolist()
        [-0.939, -0.688]
        """
        from linreg.diagnostics.influence import influence_measure

        return influence_measure(self._fit, "rstandard", least_df=1)

    def rstudent(self) -> pd.Series:
        """Each residual over its standard error in the fit without that row.

        >>> lm("medv ~ lstat", Boston).rstudent().nlargest(2).round(3).to_dict()
        {371: 4.005, 372: 3.901}
        """
        from linreg.diagnostics.influence import influence_measure

        return influence_measure(self._fit, "rstudent", least_df=2)

    def cooks_distance(self) -> pd.Series:
        """How far leaving out each row would move the coefficients, taken together.

        >>> lm("medv ~ lstat", Boston).cooks_distance().nlargest(1).round(3).to_dict()
        {374: 0.086}
        """
        from linreg.diagnostics.influence import influence_measure

        return influence_measure(self._fit, "cooks_distance", least_df=1)

    def dffits(self) -> pd.Series:
        """How far each row moves its own fitted value, in standard errors.

        >>> lm("medv ~ lstat", Boston).dffits().nlargest(1).round(3).to_dict()
        {374: 0.417}
        """
        from linreg.diagnostics.influence import influence_measure

        return influence_measure(self._fit, "dffits", least_df=2)

    def dfbetas(self) -> pd.DataFrame:
        """How far each row moves each coefficient that is not aliased, in standard errors.

        >>> lm("medv ~ lstat", Boston).dfbetas().loc[[374]].round(3)
             (Intercept)  lstat
        374       -0.294  0.402
        """
        from linreg.diagnostics.influence import influence_measure

        names = self._fit.design.names[self._fit.solution.kept]
        return influence_measure(self._fit, "dfbetas", least_df=2, fill=0.0, layout=names)

    def dfbeta(self) -> pd.DataFrame:
        """The same in the coefficients' own units: each estimate minus that without the row.

        >>> lm("medv ~ lstat", Boston).dfbeta().loc[[374]].round(3)
             (Intercept)  lstat
        374       -0.165  0.015
        """
        from linreg.diagnostics.influence import influence_measure

        names = self._fit.design.names[self._fit.solution.kept]
        return influence_measure(self._fit, "dfbeta", least_df=1, fill=0.0, layout=names)

    def covratio(self) -> pd.Series:
        """The factor by which leaving out each row would change the determinant of `vcov`.

        >>> int(lm("medv ~ lstat", Boston).covratio().idxmin())
        371
        """
        from linreg.diagnostics.influence import influence_measure

        return influence_measure(self._fit, "covratio", least_df=2)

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

    # Choosing a model, and measuring how well it predicts

    def step(
        self, scope: Any = None, *, direction: str | None = None, k: float = 2, trace: bool = False
    ) -> Self:
        """Add and drop terms, one at a time, while AIC falls; and give the fit that is reached.

        scope: the largest model, such as "~ .^2", or {"lower": "~ x", "upper": "~ . + z"}.
        direction: "both", "backward" or "forward". The default is "backward" with no scope.
        k: the charge for a coefficient; `np.log(fit.nobs)` gives BIC.
        trace: print R's table at each step.

        Every step, and the result, uses the rows that are complete in the largest model.

        >>> lm("medv ~ lstat + age + rm", Boston).step().formula
        'medv ~ lstat + rm'
        """
        from linreg.inference.covariance.sandwich import as_robust_as
        from linreg.selection.stepwise import stepwise

        chosen = stepwise(self._fit, scope, direction, k, print if trace else None)
        return self._announced(as_robust_as(self._fit.refitted(chosen), self._fit))

    def cv(
        self, folds: Any = 10, *, seed: "Seed" = 0, cost: "Cost | None" = None
    ) -> "CrossValidation":
        """Cross-validate. The result has `error`, `adjusted`, `se`, `by_fold` and `unscored`.

        folds: a count, "loo", a column's name, a label for each row, or a scikit-learn splitter.
        seed: a whole number, or a stream from `set_seed` for the folds of R's `cv.glm`.
        cost: "mse" (the default), "mae", "deviance", "class", or a function of the held-out
            responses and their predicted means, which gives a cost for each row or their mean.
            Each row counts once, whatever its weight.

        >>> fit = glm("default ~ balance", Default, family="binomial")
        >>> round(fit.cv(5, cost="class").error, 2)
        0.03
        """
        from linreg.selection.validation.cross_validation import cross_validate

        return cross_validate(self._fit, folds, seed, cost)

    def boot(self, R: int = 1000, *, seed: "Seed" = 0, level: float = 0.95) -> Table:
        """Bootstrap the rows `R` times: each coefficient's bias, standard error and interval.

        A clustered fit resamples its clusters, and a Newey-West fit blocks of rows.
        With a stream from `set_seed` as `seed`, the resamples are those of R's `boot`.

        >>> lm("mpg ~ horsepower", Auto).boot(500)["std. error"].round(2).tolist()
        [0.83, 0.01]
        """
        from linreg.selection.validation.bootstrap import bootstrap

        return bootstrap(self._fit, R, seed, level)

    # broom's tables, and plots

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
        `adjust` is a method of R's `p.adjust`, such as "holm" or "BH", and adds `adj.p.value`.
        The intervals are then Bonferroni's, which hold for all the rows at once.

        >>> fit = glm("default ~ student", Default, family="binomial")
        >>> fit.tidy(conf_int=True, exponentiate=True).round(3)
                  term  estimate  std.error  statistic  p.value  conf.low  conf.high
        0  (Intercept)     0.030      0.071    -49.554      0.0     0.026      0.034
        1   studentYes     1.499      0.115      3.520      0.0     1.194      1.875
        """
        from linreg.diagnostics.tidying import tidy

        return tidy(self._fit, conf_int, level, exponentiate, adjust)

    def glance(self) -> Table:
        """The whole fit in one row.

        >>> lm("medv ~ lstat", Boston).glance()[["r.squared", "AIC", "nobs"]].round(3)
           r.squared       AIC  nobs
        0      0.544  3288.975   506
        """
        from linreg.diagnostics.tidying import glance

        return glance(self._fit, self._own_figures())

    def augment(self, newdata: Any = None) -> pd.DataFrame:
        """The model's variables, with each row's fitted value, residual and influence.

        For a glm, `.fitted` is the linear predictor and `.resid` the deviance residual.
        `newdata` keeps all its columns, and gains `.fitted` and, if it has the response, `.resid`.

        >>> lm("medv ~ lstat", Boston).augment().head(2).round(3)
           medv  lstat  .fitted  .resid   .hat  .sigma  .cooksd  .std.resid
        0  24.0   4.98   29.823  -5.823  0.004   6.216    0.002      -0.939
        1  21.6   9.14   25.870  -4.270  0.002   6.219    0.001      -0.688
        """
        from linreg.diagnostics.tidying import augment, augment_new

        return augment(self._fit) if newdata is None else augment_new(self._fit, newdata)

    def plot(
        self,
        which: str | int | Sequence[str | int] = (1, 2, 3, 5),
        terms: str | Sequence[str] | None = None,
        *,
        by: str | None = None,
        level: float = 0.95,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """A matplotlib Figure: R's four panels, or those in `which`. `ax` takes a single panel.

        R's plots, also by their numbers 1 to 5:
            "residuals", "qq", "scale-location", "cooks", "leverage"
        More of the residuals:
            "order", "acf", "studentized", "influence"
        For each column of the data named in `terms`:
            "predictor" (residuals against it), "component" (component plus residual),
            "fit" (the data, the curve and its bands, with a line for each level of `by`)
        For each term, or those in `terms`:
            "effects" (predicted means with bands; "a:b" or `by` gives a line for each level),
            "terms" (its centred part of the linear predictor, as R's `termplot`)
        For the coefficients named in `terms`:
            "added-variable", "coefficients", "ellipse" (of two), "correlation" (of their columns)

        >>> fit = lm("Sales ~ Price + ShelveLoc", Carseats)
        >>> [ax.get_title() for ax in fit.plot().axes]
        ['Residuals vs fitted', 'Normal Q-Q', 'Scale-location', 'Residuals vs leverage']
        >>> fit.plot("fit", "Price", by="ShelveLoc").axes[0].get_xlabel()
        'Price'
        """
        from linreg.plots.pictures import picture  # which imports matplotlib

        return picture(self._fit, which, terms, by, level, ax)


def tolerance(tol: float | None) -> float:
    is_default = tol is None or (isinstance(tol, Real) and tol == 0)
    return 0.0 if is_default else fraction("tol", tol)


def fits_of(models: Sequence[Any]) -> list[Fit]:
    for model in models:
        if (fit := fit_in(model)) is None or fit.as_regression() is None:
            raise LinregError(f"Expected a fit from lm() or glm(); got a {type(model).__name__}.")
    return [model._fit for model in models]
