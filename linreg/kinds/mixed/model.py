"""What the models from `lmer` and `glmer` share, and their verbs as functions."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, TypeVar

import pandas as pd

from linreg.choices import Interval, ScaleName, SeriesOrFrame, TestName
from linreg.design.unseen import Unseen, new_rows
from linreg.errors import held_warnings, one_of, true_or_false
from linreg.expressions.caller import Caller
from linreg.fitting.likelihood import LikelihoodFit
from linreg.habits import hinting
from linreg.models.estimated import EstimatedModel, fits_of, level_and_parm
from linreg.models.generics import as_function
from linreg.models.likelihood import LikelihoodModel
from linreg.report.printout import Part
from linreg.report.table import Table, Vector

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from linreg.diagnostics.checks.findings import Diagnosis
    from linreg.kinds.mixed.fit import MixedFit
    from linreg.random_stream import Seed

SomeFit = TypeVar("SomeFit", bound="MixedFit", covariant=True)


class MixedModel(LikelihoodModel[SomeFit]):
    """A verb that does not name the random effects is about the fixed ones."""

    __slots__ = ()
    _HINTS: ClassVar[Mapping[str, str]] = {
        "r_squared": "r_squared_marginal or r_squared_conditional",
        "params": "fixef()",
        "fe_params": "fixef()",
        "random_effects": "ranef()",
        "cov_re": "var_corr()",
    }

    def _parts(self) -> list[Part]:
        from linreg.kinds.mixed.printouts import printout

        return list(printout(self._fit))

    def _own_figures(self) -> dict[str, float]:
        return {
            "icc": self.icc,
            "r.squared.marginal": self.r_squared_marginal,
            "r.squared.conditional": self.r_squared_conditional,
        }

    @property
    def sigma(self) -> float:
        """The residual standard deviation. As in R, it is 1 in a family that has none."""
        return float(self._fit.estimates.scale)

    @property
    def df_residual(self) -> int:
        """As in lme4, the rows less the parameters. No test uses it."""
        return self._fit.df_residual

    @property
    def is_singular(self) -> bool:
        """Whether a variance is 0, or a covariance matrix is otherwise not of full rank."""
        return self._fit.is_singular

    @property
    def icc(self) -> float:
        """The groups' share of the variance that the fixed effects leave."""
        _, random, residual = self._fit.variances
        return float(random / (random + residual))

    @property
    def r_squared_marginal(self) -> float:
        """The share of variance that the fixed effects explain (Nakagawa and Schielzeth 2013)."""
        return float(self._fit.variances[0] / self._fit.variances.sum())

    @property
    def r_squared_conditional(self) -> float:
        """The share that the fixed and the random effects explain together."""
        return float(self._fit.variances[:2].sum() / self._fit.variances.sum())

    def residuals(self, type: str | None = None) -> pd.Series:
        """Given the groups' effects: "response", "deviance", "pearson" or "working".

        As in R, the default is the first for lmer, and the second for glmer.

        >>> len(lmer("mpg ~ weight + (1 | year)", Auto).residuals("pearson"))
        392
        """
        from linreg.fitting.residuals import residuals_of

        return self._data.per_row(residuals_of(self._fit, type or self._fit.usual_residuals))

    def summary(self) -> Any:
        """The criterion, the variances and the table of fixed effects. It has `coefficients`."""
        from linreg.kinds.mixed.printouts import MixedSummary

        return MixedSummary(self._fit)

    def fixef(self) -> Vector:
        """The fixed effects; NaN where aliased.

        >>> lmer("mpg ~ weight + (1 | year)", Auto).fixef().round(3).tolist()
        [42.628, -0.006]
        """
        return super().coef()

    def ranef(self) -> Mapping[str, Table]:
        """For each grouping, a table of its groups' effects: their conditional modes.

        >>> lmer("mpg ~ weight + (1 | year)", Auto).ranef()["year"].shape
        (13, 1)
        """
        from linreg.kinds.mixed.printouts import effect_tables

        return effect_tables(self._fit)

    def coef(self) -> Mapping[str, Table]:  # type: ignore[override]
        """For each grouping, each group's own coefficients: the fixed effects plus its `ranef`.

        >>> list(lmer("mpg ~ weight + (1 | year)", Auto).coef()["year"])
        ['(Intercept)', 'weight']
        """
        from linreg.kinds.mixed.printouts import coefficient_tables

        return coefficient_tables(self._fit)

    def var_corr(self) -> Table:
        """R's `VarCorr`, with the columns `grp`, `var1`, `var2`, `vcov` and `sdcor`.

        >>> lmer("mpg ~ weight + (1 | year)", Auto).var_corr()["grp"].tolist()
        ['year', 'Residual']
        """
        from linreg.kinds.mixed.printouts import variance_table

        return variance_table(self._fit)

    @hinting(signames="it without")
    def confint(
        self,
        *parm_or_level: str | Sequence[str] | float,
        level: float = 0.95,
        parm: str | Sequence[str] | None = None,
        method: Literal["profile", "wald", "Wald", "boot"] = "profile",
        nsim: int = 500,
        seed: "Seed" = 0,
    ) -> Table:
        """Intervals for the standard deviations, the correlations and the fixed effects.

        parm: some of their names; "beta_" is the fixed effects, and "theta_" the others.
        method: "profile", of the likelihood; "boot", the percentiles of `nsim` refits to responses
            drawn from the model; or "wald", by the normal distribution, for fixed effects only.

        >>> lmer("mpg ~ weight + (1 | year)", Auto).confint("theta_").round(2)
                             2.5 %  97.5 %
        sd_(Intercept)|year   2.22    5.00
        sigma                 2.94    3.39
        """
        from linreg.kinds.mixed.intervals import mixed_intervals

        level, parm = level_and_parm(parm_or_level, level, parm)
        return mixed_intervals(self._fit, level, parm, method, nsim, seed)

    def predict(  # type: ignore[override]
        self,
        newdata: Any = None,
        *,
        re_form: str | None = None,
        allow_new_levels: bool = False,
        interval: Interval | None = None,
        level: float = 0.95,
        se_fit: bool = False,
        weights: Any = None,
        type: ScaleName = "link",
        unseen: Unseen = "error",
    ) -> SeriesOrFrame:
        """One prediction for each row of `newdata`, or each fitted row, with its groups' effects.

        re_form: "~0" leaves those out, and "~ (1 | g)" keeps only the terms that it names.
        allow_new_levels: give a group that the fit did not see an effect of 0.
        interval: "confidence" for the mean, or "prediction" for a new response with the given
            `weights`, which varies with the effects that are left out too.
        type: "response" gives means, such as probabilities, in place of the linear predictor.

        >>> fit = lmer("mpg ~ weight + (1 | year)", Auto)
        >>> fit.predict({"weight": [3000]}, re_form="~0").round(1).tolist()
        [23.4]
        """
        from linreg.kinds.mixed.prediction import mixed_predictions

        allow_new = true_or_false("allow_new_levels", allow_new_levels)
        options = interval, level, se_fit, weights, type
        return mixed_predictions(self._fit, new_rows(newdata, unseen), re_form, allow_new, *options)

    def augment(
        self,
        newdata: Any = None,
        *,
        type_predict: ScaleName = "link",
        allow_new_levels: bool = False,
        unseen: Unseen = "error",
    ) -> pd.DataFrame:
        """The model's variables, with `.fitted` and `.resid`; `.fixed` is the fixed effects' part.

        `newdata` keeps all its columns, and gains `.fitted` and, if it has the response, `.resid`.
        The options are those of `predict`.

        >>> lmer("mpg ~ weight + (1 | year)", Auto).augment().columns.tolist()
        ['mpg', 'weight', 'year', '.fitted', '.resid', '.fixed']
        """
        from linreg.kinds.mixed.prediction import augmented

        as_means = one_of("type_predict", type_predict, ("link", "response")) == "response"
        allow_new = true_or_false("allow_new_levels", allow_new_levels)
        return augmented(self._fit, newdata, as_means, allow_new, unseen)

    def vif(self) -> Vector | Table:
        """Variance inflation factors of the fixed terms, from their estimates' covariance.

        >>> lmer("mpg ~ weight + horsepower + (1 | year)", Auto).vif().round(1).tolist()
        [4.0, 4.0]
        """
        from linreg.diagnostics.collinearity import variance_inflation

        return variance_inflation(self._fit)

    def anova(self, *others: Any, test: TestName | None = None) -> Table:
        """Likelihood ratio tests of nested fits, which may include an lm or a glm.

        With no others, it tests each fixed term after those before it.
        """
        if others:
            return self._compared([self, *others], test)
        return self._by_likelihood().anova(test=test)

    def _compared(self, models: Sequence[Any], test: str | None) -> Table:
        from linreg.kinds.mixed.comparisons import likelihood_ratio_table

        one_of("test", test or "Chisq", ("Chisq", "LRT", "LR"))
        return likelihood_ratio_table(fits_of(models, LikelihoodFit))

    def _by_likelihood(self) -> LikelihoodModel[Any]:
        return LikelihoodModel(self._fit.by_maximum_likelihood())

    def ranova(self) -> Table:
        """Likelihood ratio tests of the random terms: of each slope, or of a term with none.

        >>> lmer("mpg ~ weight + (1 | year)", Auto).ranova().index.tolist()
        ['<none>', '(1 | year)']
        """
        from linreg.kinds.mixed.comparisons import random_terms_table

        return random_terms_table(self._fit)

    def drop1(self, scope: Any = None, **options: Any) -> Table:
        """Test dropping each fixed term, by maximum likelihood. See lm's `drop1`."""
        return self._by_likelihood().drop1(scope, **options)

    def add1(self, scope: Any, **options: Any) -> Table:
        """Test adding each fixed term in `scope`, by maximum likelihood. See lm's `add1`."""
        return self._by_likelihood().add1(scope, **options)

    def step(self, scope: Any = None, **options: Any) -> Self:
        """Choose the fixed terms by the AIC of maximum likelihood. See lm's `step`."""
        with held_warnings():
            chosen = self._by_likelihood().step(scope, **options)
        return self._announced(self._fit.refit(chosen._data))

    def Anova(self, type: int | str = 2, *, test: TestName | None = None) -> Table:
        """car's table. Type 2 tests a term after all that do not contain it; type 3 after all.

        Type 3 is always tested under sum-to-zero coding, so it does not depend on a baseline.
        `test` is Wald's "Chisq", the default, or "LR", which refits by maximum likelihood.

        >>> list(lmer("mpg ~ weight + (1 | year)", Auto).Anova())
        ['Chisq', 'Df', 'Pr(>Chisq)']
        """
        if test and one_of("test", test, ("LR", "Wald", "Chisq", "F")) == "LR":
            return self._by_likelihood().Anova(type, test=test)
        return EstimatedModel.Anova(self, type, test="F" if test in ("F", "f") else "Chisq")

    def diagnose(self) -> "Diagnosis":
        """Check the variances, the random slopes, the residuals and the groups; say what to do.

        >>> lmer("mpg ~ weight + (1 | year)", Auto).diagnose()["non-linearity"].next_step
        'fit.update("~ . + I(weight^2)")'
        """
        from linreg.kinds.mixed.checks import diagnosis

        return diagnosis(self._fit, Caller().name_of(self, "fit"))

    def plot(
        self,
        which: str | Sequence[str] = ("residuals", "qq", "scale-location"),
        terms: str | Sequence[str] | None = None,
        *,
        by: str | Sequence[str] | None = None,
        level: float = 0.95,
        exponentiate: bool = False,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """A matplotlib Figure of the residuals given the groups' effects, or of those in `which`.

        "ranef": each group's effects with their intervals, for the groupings in `terms`.
        "fit": the data along the predictors in `terms`, with a line for each group. `by` names
            the grouping, or a factor to colour them by.
        As for lm: "order", "acf", "predictor", "effects", "terms", "coefficients", "ellipse".

        >>> lmer("mpg ~ weight + (1 | year)", Auto).plot("ranef").axes[0].get_title()
        '(Intercept) | year'
        """
        from linreg.kinds.mixed.pictures import OF_MIXED  # which imports matplotlib
        from linreg.plots.pictures import picture

        return picture(OF_MIXED, self._fit, which, terms, by, level, ax, exponentiate)


fixef: Callable[[Any], Any] = as_function(MixedModel.fixef)
ranef = as_function(MixedModel.ranef)
ranova = as_function(MixedModel.ranova)
var_corr = as_function(MixedModel.var_corr)
