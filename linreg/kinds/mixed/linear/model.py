"""`lmer` and the model it returns."""

from typing import TYPE_CHECKING, Any

from linreg.errors import LinregError, one_of, true_or_false
from linreg.kinds.mixed.model import MixedModel
from linreg.models.estimated import EstimatedModel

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

    def summary(self, ddf: str = "Satterthwaite") -> Any:
        """The criterion, the variances and the t tests. `ddf` can also be "Kenward-Roger".

        >>> fit = lmer("mpg ~ weight + (1 | year)", Auto)
        >>> fit.summary().coefficients["df"].round().tolist()
        [28.0, 380.0]
        """
        from linreg.kinds.mixed.printouts import MixedSummary

        return MixedSummary(*self._tested_by(ddf))

    def emmeans(self, specs: Any, *, ddf: str = "Kenward-Roger", **options: Any) -> "Means":
        """The mean at each level of `specs`, with the groups' effects at 0. See lm's `emmeans`.

        `ddf` can also be "Satterthwaite".

        >>> lmer("mpg ~ factor(origin) + (1 | year)", Auto).emmeans("origin").shape[0]
        3
        """
        return EstimatedModel(self._fit.with_ddf(ddf)).emmeans(specs, **options)

    def emtrends(
        self, specs: Any = "~ 1", *, ddf: str = "Kenward-Roger", **options: Any
    ) -> "Means":
        """The slope in `var` at each level of `specs`. See `emmeans`."""
        return EstimatedModel(self._fit.with_ddf(ddf)).emtrends(specs, **options)


def lmer(
    formula: str,
    data: Any = None,
    *,
    REML: bool = True,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Any = None,
    na_action: str = "omit",
) -> LinearMixedModel:
    """Fit a linear mixed model, by REML or else by maximum likelihood.

    The random terms are lme4's: `(1 | g)`, `(x | g)`, `(0 + x | g)`, `(x || g)`, `(1 | a/b)` and
    `(1 | a:b)`, nested or crossed. The other arguments are those of `lm`, and so are the kinds of
    data, such as chunks and Dask frames.

    >>> fit = lmer("mpg ~ weight + (1 | year)", Auto)
    >>> round(fit.sigma, 2), round(fit.icc, 2)
    (3.17, 0.5)
    """
    from linreg.kinds.mixed.linear.fit import fit_lmer
    from linreg.kinds.mixed.terms import specify_mixed

    options = {"weights": weights, "subset": subset, "offset": offset, "contrasts": contrasts}
    spec = specify_mixed(formula, data, na_action=na_action, **options)
    return LinearMixedModel._announced(fit_lmer(spec, true_or_false("REML", REML)))
