"""A model with coefficients, and the verbs that follow from its `Fitted` record.

Each verb is a signature, a docstring and a call downward.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Generic,
    Literal,
    Self,
    TypedDict,
    TypeVar,
    Unpack,
    overload,
)

import pandas as pd

from linreg.choices import Adjustment, Interval, MeansAdjustment, ScaleName, TestName, WeightingName
from linreg.design.specification import OPTIONS, Specification
from linreg.design.unseen import Unseen, new_rows
from linreg.errors import LinregError, one_of
from linreg.expressions.caller import Caller
from linreg.fitting.fitted import Fitted
from linreg.habits import hinting, refuse_unknown
from linreg.inference.coefficients import confidence_intervals, covariance
from linreg.inference.summary import Summary, printout
from linreg.models.base import Model, fit_in
from linreg.report.printout import Part
from linreg.report.table import Table, Vector

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from linreg.models.estimate_tables import EstimateTable, Means
    from linreg.random_stream import Seed

SomeFit = TypeVar("SomeFit", bound=Fitted, covariant=True)

WANTED = {
    "Fitted": "with coefficients",
    "LikelihoodFit": "with a likelihood, as from lm()",
}


class PredictOptions(TypedDict, total=False):
    """Those that do not decide whether `predict` gives a Series or a DataFrame."""

    level: float
    weights: Any
    back_transform: bool | Literal["mean"]
    unseen: Unseen


PREDICT_KEYWORDS = ("newdata", "type", "interval", "se_fit", *PredictOptions.__annotations__)


class EstimatedModel(Model, Generic[SomeFit]):
    """It is immutable, and later edits to the data do not reach it."""

    __slots__ = ()
    _fit: SomeFit
    # The fields of the record that are arguments of the fitting function, which `update` takes.
    _ARGUMENTS: ClassVar[tuple[str, ...]] = ()

    def _parts(self) -> list[Part]:
        return printout(self._fit)

    def _own_figures(self) -> dict[str, float]:
        """Those that only `glance` shows, because they take work."""
        return {}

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

    def summary(self) -> Any:
        """The call, the table of coefficients and the measures of fit. It has `coefficients`.

        >>> lm("medv ~ lstat", Boston).summary().coefficients["Estimate"].round(2).tolist()
        [34.55, -0.95]
        """
        return Summary(self._fit)

    def coef(self) -> Vector:
        """The coefficients; NaN where aliased.

        >>> lm("medv ~ lstat", Boston).coef()
        (Intercept)       lstat
         34.5538409  -0.9500494
        """
        fit = self._fit
        return Vector.of(fit.coefficients, fit.names, footer="\n".join(fit.doubts))

    def vcov(self) -> Table:
        """The covariance matrix of the coefficients.

        >>> lm("medv ~ lstat", Boston).vcov()
                    (Intercept)        lstat
        (Intercept)  0.31654954 -0.018983106
        lstat       -0.01898311  0.001500278
        """
        return covariance(self._fit)

    def confint(
        self,
        *parm_or_level: str | Sequence[str] | float,
        level: float = 0.95,
        parm: str | Sequence[str] | None = None,
        method: Literal["profile", "wald", "Wald"] = "profile",
    ) -> Table:
        """Intervals for all coefficients, or those named in `parm`. A glm's are profile intervals.

        Both can go by position: `confint("x")`, `confint(0.9)`, `confint("x", 0.9)`.
        `method="wald"` gives the estimate plus or minus a multiple of its standard error.

        >>> lm("medv ~ lstat", Boston).confint()
                        2.5 %     97.5 %
        (Intercept) 33.448457 35.6592247
        lstat       -1.026148 -0.8739505
        """
        return confidence_intervals(self._fit, *level_and_parm(parm_or_level, level, parm), method)

    def fitted(self) -> pd.Series:
        """The fitted means, under the data's own row labels.

        >>> lm("medv ~ lstat", Boston).fitted().head(2)
        0    29.822595
        1    25.870390
        dtype: float64
        """
        return self._data.per_row(self._fit.fitted_values())

    def residuals(self, type: str | None = None) -> pd.Series:
        """The responses minus `fitted()`.

        >>> lm("medv ~ lstat", Boston).residuals().head(2).round(2).tolist()
        [-5.82, -4.27]
        """
        one_of("type", type or "response", ["response"])
        means = self._fit.fitted_values()
        return self._data.per_row(lambda matrix: matrix.frame.y - means(matrix))

    @overload
    def predict(
        self,
        newdata: Any = None,
        *,
        type: Literal["link", "response"] = ...,
        **options: Unpack[PredictOptions],
    ) -> pd.Series: ...
    @overload
    def predict(
        self,
        newdata: Any = None,
        *,
        interval: Interval | None = None,
        se_fit: bool = False,
        type: Literal["link", "response", "terms"] = ...,
        **options: Unpack[PredictOptions],
    ) -> pd.DataFrame: ...
    def predict(
        self,
        newdata: Any = None,
        *,
        interval: Interval | None = None,
        level: float = 0.95,
        se_fit: bool = False,
        weights: Any = None,
        type: str = "link",
        back_transform: bool | str = False,
        unseen: Unseen = "error",
    ) -> Any:
        """One prediction for each row of `newdata`, or of the fitted rows; NaN where missing.

        `newdata` is a table or a dict of columns. A level that the fit did not see is refused, or
        with `unseen="nan"` gets NaN.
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
            new_rows(newdata, unseen),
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
        refuse_unknown("update", changes, [*OPTIONS, *self._ARGUMENTS])
        return self._refitted(fit.spec.updated(formula, changes, Caller()), fit)

    def _refitted(self, spec: Specification, like: Any) -> Self:
        from linreg.inference.covariance.sandwich import as_robust_as

        return self._announced(as_robust_as(like.refit(spec), like))

    def _changed(self, changes: dict[str, Any]) -> Any:
        """The fit with those of the changes that are not about the data, which are taken out."""
        fit: Any = self._fit
        own = {name: changes.pop(name) for name in self._ARGUMENTS if name in changes}
        return replace(fit, **own) if own else fit

    # Tests

    def Anova(self, type: int | str = 2, *, test: TestName | None = None) -> Table:
        """car's table. Type 2 tests a term after all that do not contain it; type 3 after all.

        Type 3 is always tested under sum-to-zero coding, so it does not depend on a baseline.
        These are Wald tests: `test` is "Chisq" or, where the coefficients have t tests, "F".

        >>> lm("Sales ~ Price + ShelveLoc", Carseats).Anova()["Df"].tolist()[:2]
        [1.0, 2.0]
        """
        from linreg.inference.anova.wald_tests import marginal_wald_table

        return marginal_wald_table(self._fit, type, test)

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

    # Means and effects

    @hinting(infer="the table as it is, which holds both the intervals and the tests")
    def emmeans(
        self,
        specs: str | Sequence[str],
        *,
        by: str | Sequence[str] | None = None,
        at: Mapping[str, Any] | None = None,
        type: ScaleName = "link",
        weights: WeightingName = "equal",
        level: float = 0.95,
        adjust: MeansAdjustment | None = None,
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
        weights: WeightingName = "equal",
        level: float = 0.95,
        adjust: MeansAdjustment | None = None,
    ) -> "Means":
        """The slope of the linear predictor in `var`, at each level of `specs`; see `emmeans`.

        >>> slopes = lm("Sales ~ Price * US", Carseats).emtrends("US", var="Price")
        >>> slopes["estimate"].round(3).tolist()
        [-0.054, -0.055]
        """
        from linreg.models.estimate_tables import means_table

        options = {"at": at, "slope_in": var, "weights": weights, "level": level}
        return means_table(self._fit, specs, by, adjust, **options)

    @hinting(vcov="fit.robust().avg_slopes()")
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

    @hinting(vcov="fit.robust().avg_predictions()")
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
        adjust: Adjustment | None = None,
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
        from linreg.inference.tidy import tidy

        return tidy(self._fit, conf_int, level, exponentiate, adjust)

    def glance(self) -> Table:
        """The whole fit in one row.

        >>> lm("medv ~ lstat", Boston).glance()[["r.squared", "AIC", "nobs"]].round(3)
           r.squared       AIC  nobs
        0      0.544  3288.975   506
        """
        from linreg.inference.tidy import glance

        return glance(self._fit, self._own_figures())

    def plot(
        self,
        which: str | Sequence[str] = "coefficients",
        terms: str | Sequence[str] | None = None,
        *,
        by: str | Sequence[str] | None = None,
        level: float = 0.95,
        exponentiate: bool = False,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """A matplotlib Figure with the panels in `which`. `ax` takes a single panel.

        For each term, or those in `terms`:
            "effects" (predicted means with bands; "a:b" or `by` gives a line for each level),
            "terms" (its centred part of the linear predictor, as R's `termplot`)
        For the coefficients named in `terms`:
            "coefficients", "ellipse" (of two)
        With `exponentiate`, "coefficients" is a forest plot of ratios, such as odds ratios.

        >>> lm("Sales ~ Price", Carseats).plot("effects").axes[0].get_xlabel()
        'Price'
        """
        from linreg.plots.pictures import OF_ESTIMATES, picture  # which imports matplotlib

        return picture(OF_ESTIMATES, self._fit, which, terms, by, level, ax, exponentiate)


def level_and_parm(by_position: Sequence[Any], level: float, parm: Any) -> tuple[Any, Any]:
    levels: Any = [value for value in by_position if isinstance(value, Real)] or [level]
    names = [value for value in by_position if not isinstance(value, Real)] or [parm]
    if len(levels) + len(names) > 2:
        raise LinregError("confint takes one level, and one name or a list: confint(['a', 'b']).")
    return levels[0], names[0]


def fits_of(models: Sequence[Any], record: Any = Fitted) -> list[Any]:
    """The fits that the models hold, if each is such a record."""
    fits = [fit for model in models if isinstance(fit := fit_in(model), record)]
    if len(fits) < len(models):
        stranger = next(model for model in models if not isinstance(fit_in(model), record))
        wanted = WANTED.get(record.__name__, "from lm() or glm()")
        raise LinregError(f"Expected a fit {wanted}; got a {type(stranger).__name__}.")
    return fits
