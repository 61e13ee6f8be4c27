"""The methods that choose a model and measure how well it predicts."""

from typing import Any, Self

from linreg.inference.covariance.sandwich import as_robust_as
from linreg.models.regression import Regression, SomeFit
from linreg.report.table import Table
from linreg.selection.stepwise import stepwise
from linreg.selection.validation.bootstrap import bootstrap
from linreg.selection.validation.costs import Cost
from linreg.selection.validation.cross_validation import CrossValidation, cross_validate


class Choosing(Regression[SomeFit]):
    __slots__ = ()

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
        chosen = stepwise(self._fit, scope, direction, k, print if trace else None)
        return self._announced(as_robust_as(self._fit.refitted(chosen), self._fit))

    def cv(self, folds: Any = 10, *, seed: int = 0, cost: Cost | None = None) -> CrossValidation:
        """Cross-validate. The result has `error`, `se` and `by_fold`.

        folds: a count, "loo", a column's name, or a label for each row.
        cost: a function of the held-out responses and their predicted means, which gives a cost
            for each row or their mean. The default is squared error. Each row counts once,
            whatever its weight.

        >>> fit = glm("default ~ balance", Default, family="binomial")
        >>> round(fit.cv(5, cost=lambda y, p: abs(y - p) > 0.5).error, 2)
        0.03
        """
        return cross_validate(self._fit, folds, seed, cost)

    def boot(self, R: int = 1000, *, seed: int = 0, level: float = 0.95) -> Table:
        """Bootstrap the rows `R` times: each coefficient's bias, standard error and interval.

        A clustered fit resamples its clusters, and a Newey-West fit blocks of rows.

        >>> lm("mpg ~ horsepower", Auto).boot(500)["std. error"].round(2).tolist()
        [0.83, 0.01]
        """
        return bootstrap(self._fit, R, seed, level)
