"""A model with a likelihood, and the verbs that test its terms by refitting."""

from collections.abc import Sequence
from typing import Any, Literal, Self, TypeVar

from linreg.choices import TestName
from linreg.errors import one_of
from linreg.expressions.caller import Caller
from linreg.fitting.likelihood import LikelihoodFit
from linreg.models.estimated import EstimatedModel, fits_of
from linreg.report.table import Table

SomeFit = TypeVar("SomeFit", bound=LikelihoodFit, covariant=True)


class LikelihoodModel(EstimatedModel[SomeFit]):
    __slots__ = ()

    def anova(self, *others: Any, test: TestName | None = None) -> Table:
        """Test each term after those before it; or, given other fits, each against the last.

        The fits must be nested, and share their rows and response. `test` is "Chisq" (also "LRT"
        or "LR"), "F" or, for a glm, "Rao"; by default, F where the dispersion is estimated.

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

        for other in others:
            if hasattr(type(other), "_compared"):  # a kind that has its own test against this one
                return other._compared([self, *others], test)
        fits = fits_of([self, *others], LikelihoodFit)
        chosen = named_test(test, fits)
        return comparison_table(fits, chosen) if others else self._sequential_anova(chosen)

    def _sequential_anova(self, test: str | None) -> Table:
        from linreg.inference.anova.sequential import deviance_table

        return deviance_table(self._fit, test)

    def Anova(self, type: int | str = 2, *, test: TestName | None = None) -> Table:
        """car's table. Type 2 tests a term after all that do not contain it; type 3 after all.

        Type 3 is always tested under sum-to-zero coding, so it does not depend on a baseline.
        `test` is "LR", the default, or one of Wald's: "Wald", "Chisq" or "F".

        >>> glm("default ~ balance + student", Default, "binomial").Anova()["Df"].tolist()
        [1.0, 1.0]
        """
        from linreg.inference.anova.types_2_and_3 import marginal_table

        if test is None or one_of("test", test, ("LR", "Wald", "Chisq", "F")) == "LR":
            return marginal_table(self._fit, type, test)
        return super().Anova(type, test=test)

    def drop1(
        self,
        scope: str | Sequence[str] | None = None,
        *,
        k: float = 2,
        test: TestName | None = None,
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

    def add1(
        self, scope: str | Sequence[str], *, k: float = 2, test: TestName | None = None
    ) -> Table:
        """Test adding each term in `scope` whose lower-order terms are already in the model.

        `k` and `test` are as in `drop1`.

        >>> lm("medv ~ lstat", Boston).add1("~ . + age + rm")["F value"].round(1).tolist()
        [nan, 8.0, 131.4]
        """
        from linreg.inference.anova.single_terms import add_one
        from linreg.inference.anova.tables import named_test

        return add_one(self._fit, scope, k, named_test(test, [self._fit]), Caller())

    def step(
        self,
        scope: Any = None,
        *,
        direction: Literal["both", "backward", "forward"] | None = None,
        k: float = 2,
        trace: bool = False,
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
        return self._announced(as_robust_as(self._fit.refit(chosen), self._fit))
