"""`lmer` and the model it returns."""

from typing import TYPE_CHECKING, Any

from linreg.choices import Ddf, NaAction, TestName
from linreg.errors import LinregError, one_of, true_or_false
from linreg.habits import hinting
from linreg.kinds.mixed.model import MixedModel
from linreg.models.estimated import EstimatedModel
from linreg.report.table import Table

if TYPE_CHECKING:
    from linreg.kinds.mixed.linear.fit import LinearMixedFit
    from linreg.models.estimate_tables import Means


class LinearMixedModel(MixedModel["LinearMixedFit"]):
    """A linear mixed model, from `lmer`."""

    __slots__ = ()
    _RECORD = "linreg.kinds.mixed.linear.fit:LinearMixedFit"
    _ARGUMENTS = ("REML",)

    def _tested_by(self, ddf: str) -> tuple["LinearMixedFit", str]:
        ddf = one_of("ddf", ddf, ("Satterthwaite", "Kenward-Roger"))
        if ddf == "Kenward-Roger" and not self._fit.REML:
            raise LinregError("Kenward-Roger's tests are for REML. Use fit.update(REML=True).")
        return self._fit.with_ddf(ddf), ddf

    def summary(self, ddf: Ddf = "Satterthwaite") -> Any:
        """The criterion, the variances and the t tests. `ddf` can also be "Kenward-Roger".

        >>> fit = lmer("mpg ~ weight + (1 | year)", Auto)
        >>> fit.summary().coefficients["df"].round().tolist()
        [23.0, 381.0]
        """
        from linreg.kinds.mixed.printouts import MixedSummary

        return MixedSummary(*self._tested_by(ddf))

    def anova(
        self,
        *others: Any,
        type: int | str = 3,
        ddf: Ddf = "Satterthwaite",
        test: TestName | None = None,
    ) -> Table:
        """F tests of the fixed terms; or, given other fits, likelihood ratio tests between them.

        `type` is 1, 2 or 3, and `ddf` can also be "Kenward-Roger". Fits that are compared must be
        nested, and one may be an lm. Those by REML are refitted by maximum likelihood.

        >>> fit = lmer("mpg ~ weight + (1 | year)", Auto)
        >>> list(fit.anova())
        ['Sum Sq', 'Mean Sq', 'NumDF', 'DenDF', 'F value', 'Pr(>F)']
        >>> fit.anova(fit.update("~ . + horsepower"))["Df"].tolist()
        [nan, 1.0]
        """
        from linreg.kinds.mixed.linear.tables import term_table

        if others or one_of("test", test or "F", ("F", "Chisq", "LRT", "LR")) != "F":
            return super().anova(*others, test=test)
        fit, method = self._tested_by(ddf)
        return term_table(fit, type, method)

    def Anova(self, type: int | str = 2, *, test: TestName | None = None) -> Table:
        """car's table, of Wald's chi-squared tests. `test` can also be "F" or "LR".

        As in car, F tests are Kenward-Roger's. Type 3 is tested under sum-to-zero coding.
        """
        from linreg.inference.anova.wald_tests import marginal_wald_table

        if test in ("F", "f"):
            return marginal_wald_table(self._tested_by("Kenward-Roger")[0], type, "F")
        return super().Anova(type, test=test)

    def _changed(self, changes: dict[str, Any]) -> Any:
        true_or_false("REML", changes.get("REML", True))
        return super()._changed(changes)

    def emmeans(self, specs: Any, *, ddf: Ddf = "Kenward-Roger", **options: Any) -> "Means":
        """The mean at each level of `specs`, with the groups' effects at 0. See lm's `emmeans`.

        `ddf` can also be "Satterthwaite".

        >>> lmer("mpg ~ factor(origin) + (1 | year)", Auto).emmeans("origin").shape[0]
        3
        """
        return EstimatedModel(self._fit.with_ddf(ddf)).emmeans(specs, **options)

    def emtrends(
        self, specs: Any = "~ 1", *, ddf: Ddf = "Kenward-Roger", **options: Any
    ) -> "Means":
        """The slope in `var` at each level of `specs`. See `emmeans`."""
        return EstimatedModel(self._fit.with_ddf(ddf)).emtrends(specs, **options)


@hinting(
    family="glmer() for a binomial or Poisson response",
    control="it without: the search needs no tuning",
    groups="a random term in the formula, as in y ~ x + (1 | g)",
)
def lmer(
    formula: str,
    data: Any = None,
    *,
    REML: bool = True,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Any = None,
    na_action: NaAction = "omit",
) -> LinearMixedModel:
    """Fit a linear mixed model, by REML or else by maximum likelihood.

    The random terms are lme4's: `(1 | g)`, `(x | g)`, `(0 + x | g)`, `(x || g)`, `(1 | a/b)` and
    `(1 | a:b)`, nested or crossed. The other arguments are those of `lm`, and so are the kinds of
    data, such as chunks and Dask frames.

    >>> fit = lmer("mpg ~ weight + (1 | year)", Auto)
    >>> round(fit.sigma, 2), round(fit.icc, 2)
    (3.16, 0.53)
    """
    from linreg.kinds.mixed.linear.fit import fit_lmer
    from linreg.kinds.mixed.terms import specify_mixed

    options = {"weights": weights, "subset": subset, "offset": offset, "contrasts": contrasts}
    spec = specify_mixed(formula, data, na_action=na_action, **options)
    return LinearMixedModel._announced(fit_lmer(spec, true_or_false("REML", REML)))
