"""`feols`, `ivreg` and the models that they return."""

from collections.abc import Sequence
from dataclasses import replace
from math import nan
from typing import TYPE_CHECKING, Any, Self

from linreg.choices import Covariance, NaAction, SeriesOrFrame, TestName
from linreg.design.specification import specify
from linreg.design.unseen import Unseen, new_rows
from linreg.errors import LinregError, UnavailableError, listed, warn
from linreg.expressions.caller import Caller
from linreg.habits import hinting, refuse_unknown
from linreg.models.estimated import PREDICT_KEYWORDS
from linreg.models.generics import as_function
from linreg.models.scored import ScoredModel
from linreg.report.printout import Part
from linreg.report.table import Table, Vector
from linreg.threads import one_thread

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from linreg.diagnostics.checks.findings import Diagnosis
    from linreg.kinds.panels.fit import TwoStageFit  # noqa: F401 (in a base class)
    from linreg.models.estimate_tables import EstimateTable


class TwoStageModel(ScoredModel["TwoStageFit"]):
    """What the fits of `feols` and `ivreg` share."""

    __slots__ = ()

    @classmethod
    def _announced(cls, fit: Any) -> Self:
        from linreg.kinds.panels.instruments import tested

        return super()._announced(tested(fit))

    def _parts(self) -> list[Part]:
        from linreg.kinds.panels.printouts import printout

        return printout(self._fit)

    @property
    def r_squared(self) -> float:
        """The share explained, by absorbed effects too. With instruments it can be negative."""
        return self._fit.figures["r.squared"]

    @property
    def adj_r_squared(self) -> float:
        """R-squared with a charge for each coefficient and absorbed effect."""
        return self._fit.figures["adj.r.squared"]

    @property
    def sigma(self) -> float:
        """The residual standard error."""
        return self._fit.estimates.scale

    @property
    def deviance(self) -> float:
        """The residual sum of squares."""
        return self._fit.residual_norm**2

    @property
    def df_residual(self) -> int:
        """The rows, less the coefficients and the absorbed effects."""
        return self._fit.df_residual

    def _of_likelihood(self, name: str) -> float:
        if self._fit.endogenous:
            raise UnavailableError(
                f"Two-stage least squares has no likelihood, and so no {name}. "
                "To test terms, use anova() or wald()."
            )
        return float(getattr(self._fit, name))

    @property
    def loglik(self) -> float:
        """That of `lm` with a column for each effect. A fit with instruments has none."""
        return self._of_likelihood("loglik")

    @property
    def aic(self) -> float:
        """Akaike's criterion. As in `lm`, sigma counts as a parameter."""
        return self._of_likelihood("aic")

    @property
    def bic(self) -> float:
        """The Bayesian criterion. As in `lm`, sigma counts as a parameter."""
        return self._of_likelihood("bic")

    def summary(self) -> Any:
        """The coefficients, the tests of any instruments, and the measures of fit.

        >>> feols("mpg ~ weight | year", Auto).summary().coefficients.shape
        (1, 4)
        """
        from linreg.kinds.panels.printouts import TwoStageSummary

        return TwoStageSummary(self._fit)

    def robust(self, type: Covariance | None = None, *, cluster: Any = None) -> Self:
        """The same fit with a sandwich covariance, which the tests of the instruments use too.

        `type` is "HC1" or "HC0". `cluster` is a column's name or a label for each row: "a + b" or
        a list clusters two ways, and "a^b" by the combinations.

        >>> feols("mpg ~ weight | year", Auto).robust(cluster="year").vcov().shape
        (1, 1)
        """
        from linreg.kinds.panels.instruments import tested

        fit = tested(replace(super().robust(type, cluster=cluster)._fit, known_mean_error=None))
        for note in {*fit.notes} - {*self._fit.notes}:
            warn(note)
        return self.__class__(fit)

    def diagnostics(self) -> Table:
        """The first stage's F, Wu and Hausman's test of exogeneity, and Sargan's of agreement.

        >>> ivreg("mpg ~ horsepower | weight + cylinders", Auto).diagnostics()["df1"].tolist()
        [2.0, 1.0, 1.0]
        """
        from linreg.kinds.panels.instruments import diagnostics_table

        return diagnostics_table(self._fit)

    def wald(self, keep: Any = None, *, drop: Any = None) -> Table:
        """Test that the coefficients whose names match `keep`, and not `drop`, are all zero.

        Each is a name, a regular expression, or a list of those.

        >>> fit = feols("mpg ~ i(year, weight, ref = 75) | year", Auto)
        >>> float(fit.wald("year::7[0-4]").loc[2, "Df"])
        5.0
        """
        from linreg.kinds.panels.comparisons import pattern_test

        return pattern_test(self._fit, keep, drop)

    def anova(self, *others: Any, test: TestName | None = None) -> Table:
        """F tests between nested fits, which may also differ in their absorbed factors.

        >>> pooled, panel = feols("mpg ~ weight", Auto), feols("mpg ~ weight | year", Auto)
        >>> anova(pooled, panel)["Df"].tolist()
        [nan, 12.0]
        """
        return self._compared([self, *others], test)

    def _compared(self, models: Sequence[Any], test: str | None) -> Table:
        from linreg.kinds.panels.comparisons import nested_table

        if len(models) < 2 or not all(isinstance(model, TwoStageModel) for model in models):
            raise LinregError(
                "anova compares two or more fits from feols() or ivreg(). feols with no bar fits "
                "what lm does. To test the terms of one fit, use Anova()."
            )
        if test not in (None, "F"):
            raise LinregError(f"These fits are compared by F tests; got test={test!r}.")
        return nested_table([model._fit for model in models])

    def diagnose(self) -> "Diagnosis":
        """Check that the standard errors allow for enough, and that any instruments are sound.

        >>> ivreg("mpg ~ horsepower | weight", Auto).diagnose()["weak instruments"].verdict
        'ok'
        """
        from linreg.kinds.panels.checks import diagnosis

        return diagnosis(self._fit, Caller().name_of(self, "fit"))

    def plot(
        self,
        which: str | Sequence[str] = "coefficients",
        terms: str | Sequence[str] | None = None,
        *,
        by: str | Sequence[str] | None = None,
        level: float = 0.95,
        exponentiate: bool = False,
        ax: Any = None,
    ) -> "Figure":
        """A matplotlib Figure. "event" draws each term of `i()` along its periods.

        The others are lm's "coefficients", "ellipse", "effects", "terms", "residuals", "qq",
        "scale-location", "order", "acf" and "predictor".

        >>> feols("mpg ~ i(year, ref = 75) | origin", Auto).plot("event").axes[0].get_xlabel()
        'year'
        """
        from linreg.kinds.panels.pictures import PLOTS  # which imports matplotlib
        from linreg.plots.pictures import picture

        return picture(PLOTS, self._fit, which, terms, by, level, ax, exponentiate)


class IvregModel(TwoStageModel):
    """A fit by two-stage least squares, from `ivreg`."""

    __slots__ = ()
    _RECORD = "linreg.kinds.panels.fit:IvregFit"


class FeolsModel(TwoStageModel):
    """A linear model with absorbed effects or instruments, from `feols`."""

    __slots__ = ()
    _RECORD = "linreg.kinds.panels.fit:FeolsFit"

    @property
    def r_squared_within(self) -> float:
        """The share explained of what the absorbed effects leave; NaN if there are none."""
        return self._fit.figures.get("within.r.squared", nan)

    def fixef(self) -> dict[str, Vector]:
        """Each absorbed factor's effects. Those after the first factor start from zero.

        >>> feols("mpg ~ weight | year + origin", Auto).fixef()["origin"].round(2).tolist()
        [0.0, 1.96, 1.92]
        """
        if self._fit.effects is None:
            raise LinregError("This fit absorbs no factor. For its coefficients, use coef().")
        return self._fit.effects.tables(self._fit.design)

    def update(self, formula: str | None = None, **changes: Any) -> Self:
        """Refit with other arguments, or a formula in which a dot is what stood in that part.

        >>> feols("mpg ~ weight | year", Auto).update("~ . | . + origin", cluster="year").formula
        'mpg ~ weight | year + origin'
        """
        if "cluster" not in changes:
            return super().update(formula, **changes)
        cluster = changes.pop("cluster")
        fit = FeolsModel(replace(self._fit, sandwich=None)).update(formula, **changes)._fit
        return (
            self.__class__(fit) if cluster is None else self.__class__(fit).robust(cluster=cluster)
        )

    def predict(
        self, newdata: Any = None, *, unseen: Unseen = "error", **options: Any
    ) -> SeriesOrFrame:
        """As for `lm`, with each row's absorbed effects. Those have no errors, so no interval.

        >>> feols("mpg ~ weight | year", Auto).predict({"weight": [3000], "year": [80]}).round(1)
        0    30.3
        dtype: float64
        """
        from linreg.inference.effects.back_transform import back_transformed

        refuse_unknown("predict", options, PREDICT_KEYWORDS)
        fit, how, newdata = self._fit, options.get("back_transform"), new_rows(newdata, unseen)
        if fit.effects is None or options.get("type") == "terms":
            return super().predict(newdata, **options)
        usual = ("None", "False", "none", "link", "response")
        asked = {name for name, value in options.items() if str(value) not in usual}
        if unusable := asked - {"back_transform", "level"}:
            raise LinregError(
                f"predict takes no {listed(sorted(unusable))} here, because absorbed effects have "
                "no standard errors. Use emmeans(), or lm() with factor() for each absorbed factor."
            )
        data, predict = fit.for_new_rows()
        return data.predicted(newdata, back_transformed(fit, predict, how) if how else predict)

    def avg_slopes(self, variables: Any = None, **options: Any) -> "EstimateTable":
        """As for `lm`. A variable that is absorbed is held as it is.

        >>> feols("mpg ~ i(year, weight) | year", Auto).avg_slopes()["term"].tolist()
        ['weight']
        """
        from linreg.kinds.panels.effects import free_variables

        return super().avg_slopes(free_variables(self._fit.spec, variables, every=True), **options)

    def avg_predictions(self, variables: Any = None, **options: Any) -> "EstimateTable":
        """As for `lm`, over the fitted rows, each with its absorbed effects.

        >>> feols("mpg ~ weight | year", Auto).avg_predictions()["estimate"].round(1).tolist()
        [23.4]
        """
        from linreg.kinds.panels.effects import free_variables

        fit = self._fit
        if fit.effects is not None and options.get("newdata") is not None:
            raise LinregError("With absorbed effects, take the mean of predict(newdata).")
        variables = free_variables(fit.spec, variables, every=False)
        is_weighted_alike = options.get("weights") is (
            True if "weights" in fit.spec.options else None
        )
        if fit.effects is not None and (options.get("by") is not None or not is_weighted_alike):
            warn(
                "The errors are NaN: absorbed effects have one only for their mean over all the "
                "rows, weighted as in the fit (weights=True). For differences, use avg_slopes()."
            )
            fit = replace(fit, estimates=replace(fit.estimates, root=fit.estimates.root * nan))
        return ScoredModel(fit.with_effects_as_offset()).avg_predictions(variables, **options)


@hinting(**dict.fromkeys(["vcov", "se"], "cluster=, or robust() on the fit"))
def feols(
    formula: str,
    data: Any = None,
    *,
    cluster: Any = None,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Any = None,
    na_action: NaAction = "omit",
) -> FeolsModel:
    """Least squares with absorbed factors, of any number of levels, and with instruments.

    The formula is fixest's: `y ~ x | firm + year`, `firm^year` for the combinations,
    `y ~ w | firm | x ~ z` to instrument x by z, and `i(year, treated, ref = 2004)` for an event
    study. The errors are classical unless `cluster` is given, as to `robust`. Rows that are alone
    in a level are dropped. The other arguments are those of `lm`.

    >>> fit = feols("mpg ~ weight | year + origin", Auto, cluster="year")
    >>> round(fit.r_squared_within, 2)
    0.59
    """
    from linreg.inference.covariance.sandwich import robust
    from linreg.kinds.panels.fit import FeolsFit
    from linreg.kinds.panels.terms import FEOLS

    weights = weights.removeprefix("~") if isinstance(weights, str) else weights  # as in fixest
    options = {"weights": weights, "subset": subset, "offset": offset, "contrasts": contrasts}
    fit = FeolsFit.refit(specify(formula, data, dialect=FEOLS, na_action=na_action, **options))
    with one_thread(fit.nobs, fit.rank):
        if cluster is not None and fit.rank:
            fit = robust(fit, None, cluster, None)
        return FeolsModel._announced(fit)


def ivreg(
    formula: str,
    data: Any = None,
    *,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Any = None,
    na_action: NaAction = "omit",
) -> IvregModel:
    """Two-stage least squares. In `y ~ x + w | z + w`, x is endogenous and z is its instrument.

    `y ~ w | x | z` says the same. The other arguments are those of `lm`, and so are the kinds of
    data, such as chunks and Dask frames.

    >>> ivreg("mpg ~ horsepower + year | weight + year", Auto).coef().round(2).tolist()
    [8.24, -0.18, 0.45]
    """
    from linreg.kinds.panels.fit import IvregFit
    from linreg.kinds.panels.terms import IVREG

    spec = specify(formula, data, weights, subset, offset, contrasts, na_action, dialect=IVREG)
    return IvregModel._announced(IvregFit.refit(spec))


wald = as_function(TwoStageModel.wald)
