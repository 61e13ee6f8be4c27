"""The models with several responses."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.choices import Adjustment, MultivariateTest, ScaleName, TestName
from linreg.design.unseen import Unseen, new_rows
from linreg.errors import LinregError, one_of
from linreg.fitting.generalized.families import prior_weights
from linreg.habits import OF_LM, refuse_unknown
from linreg.inference.distributions import ratio
from linreg.inference.summary import LinearSummary
from linreg.kind_table import model_class
from linreg.models.base import Model, Undefined
from linreg.models.estimated import PREDICT_KEYWORDS
from linreg.models.linear import LinearModel
from linreg.report.escaping import EscapingFrame
from linreg.report.grid import label
from linreg.report.printout import Exportable, Part
from linreg.report.table import Table, Vector

if TYPE_CHECKING:
    from linreg.kinds.experiments import responses_estimates
    from linreg.kinds.experiments.responses_fit import MultivariateFit


class Summaries(Exportable, Mapping[str, LinearSummary]):
    """The summary of each response, by its name. Each is made when it is asked for."""

    __slots__ = ("_names", "_summary_of")

    def __init__(self, names: Sequence[str], summary_of: Callable[[str], LinearSummary]) -> None:
        self._names, self._summary_of = names, summary_of

    def __getitem__(self, name: str) -> LinearSummary:
        return self._summary_of(str(name))

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the summaries, and not the fit with its rows."""
        return Summaries, (self._names, dict(self).__getitem__)

    def _parts(self) -> Iterable[Part]:
        from linreg.kinds.experiments.printouts import MAX_RESPONSES

        for number, name in enumerate(self._names[:MAX_RESPONSES]):
            yield from [*["", ""] * bool(number), f"Response {label(name)} :", ""]
            yield from self[name]._parts()
        if len(self) > MAX_RESPONSES:
            yield from ["", f"[{len(self) - MAX_RESPONSES:,} responses left out; see tidy()]"]


class MultivariateModel(Model):
    """A linear model of several responses, from `lm("cbind(a, b) ~ x")` or a matrix response.

    `fit["a"]` is the ordinary fit of one response, on the rows that are complete in all of them.

    >>> fit = lm("cbind(mpg, weight) ~ horsepower", Auto)
    >>> fit.responses, round(fit["mpg"].r_squared, 4)
    (['mpg', 'weight'], 0.6059)
    """

    __slots__ = ()
    __iter__ = None  # or Python would try fit[0], fit[1] and so on
    _HINTS = OF_LM
    _fit: "MultivariateFit"
    cv: Any = Undefined()
    score: Any = Undefined()
    save: Any = Undefined()

    def __getitem__(self, name: str) -> Any:
        fit = self._fit.only(str(name))
        return model_class(fit.spec.called or "lm")._announced(fit)

    def _why_not(self, verb: str) -> str:
        return (
            f"{verb} is for one response, and the fit has {len(self.responses):,}. "
            f"Pick one, as in fit[{self.responses[0]!r}]."
        )

    def _parts(self) -> list[Part]:
        from linreg.kinds.experiments.printouts import coefficients_lines

        return list(coefficients_lines(self._fit))

    def _by_response(self, values: Floats) -> Any:
        return Vector.of(values, self.responses)

    @property
    def responses(self) -> list[str]:
        """The names of the responses."""
        return list(self._fit.responses)

    @property
    def rank(self) -> int:
        """The number of coefficients of each response that are not aliased."""
        return self._fit.first.rank

    @property
    def df_residual(self) -> int:
        """`nobs` minus `rank`."""
        return self._fit.first.df_residual

    @property
    def deviance(self) -> Any:
        """Each response's residual sum of squares."""
        return self._by_response(np.square(self._fit.residual_norms))

    @property
    def sigma(self) -> Any:
        """Each response's residual standard error."""
        return self._by_response(self._fit.scales)

    @property
    def r_squared(self) -> Any:
        """The share of each response's variation that is explained."""
        decomposition = self._fit.decomposition
        explained = np.hypot.reduce(
            decomposition.effects[decomposition.terms >= 0], axis=0, initial=0.0
        )
        return self._by_response(
            ratio(explained, np.hypot(explained, decomposition.residual[0])) ** 2
        )

    def coef(self) -> Any:
        """The coefficients, with a column for each response; NaN where aliased.

        >>> lm("cbind(mpg, weight) ~ horsepower", Auto).coef()
                           mpg    weight
        (Intercept) 39.9358610 984.50033
        horsepower  -0.1578447  19.07816
        """
        from linreg.kinds.experiments.printouts import MAX_RESPONSES

        table = Table.of if len(self.responses) <= MAX_RESPONSES else EscapingFrame
        return table(self._fit.reported, self._fit.first.design.names, self.responses)

    def update(self, formula: str | None = None, **changes: Any) -> Any:
        """Refit with a changed formula, where a dot is what was there, or with other arguments.

        >>> lm("cbind(mpg, weight) ~ horsepower", Auto).update("~ . + year").rank
        3
        """
        return LinearModel(self._fit.first).update(formula, **changes)

    def vcov(self) -> Table:
        """The covariance of all the coefficients, which are named as "response:term".

        >>> lm("cbind(mpg, weight) ~ 1", Auto).vcov().index.tolist()
        ['mpg:(Intercept)', 'weight:(Intercept)']
        """
        from linreg.kinds.experiments import responses_estimates

        return responses_estimates.covariance(self._fit)

    def confint(self, level: Any = 0.95, *parm: Any, **options: Any) -> Table:
        """An interval for each coefficient of each response.

        >>> lm("cbind(mpg, weight) ~ 1", Auto).confint().round(1)
                             2.5 %  97.5 %
        mpg:(Intercept)       22.7    24.2
        weight:(Intercept)  2893.2  3061.9
        """
        from linreg.kinds.experiments import responses_estimates

        refuse_unknown("confint", options, ["level", "parm"])
        if parm or options or isinstance(level, str | list):
            raise LinregError(self._why_not("confint with a choice of coefficients"))
        return responses_estimates.intervals(self._fit, level)

    def fitted(self) -> Any:
        """The fitted means, with a column for each response.

        >>> lm("cbind(mpg, weight) ~ horsepower", Auto).fitted().shape
        (392, 2)
        """
        return self.predict()

    def residuals(self, type: str | None = None) -> Any:
        """A column for each response. Those of `type` "pearson" or "deviance" are weighted.

        >>> lm("cbind(mpg, weight) ~ horsepower", Auto).residuals().head(1).round(1)
           mpg  weight
        0 -1.4    39.3
        """
        kind = one_of("type", type or "response", ("response", "working", "pearson", "deviance"))
        means, power = self._means(), 0.5 * (kind in ("pearson", "deviance"))
        return self._data.per_row(
            lambda m: (means.residuals(m).T * prior_weights(m.frame) ** power).T, self.responses
        )

    def predict(
        self,
        newdata: Any = None,
        *,
        type: ScaleName = "response",
        unseen: Unseen = "error",
        **options: Any,
    ) -> pd.DataFrame:
        """A column for each response. For intervals, pick one: `fit["a"].predict(...)`.

        >>> lm("cbind(mpg, weight) ~ horsepower", Auto).predict({"horsepower": [98]}).round(1)
            mpg  weight
        0  24.5  2854.2
        """
        refuse_unknown("predict", options, PREDICT_KEYWORDS)
        if any(options.values()) or type not in ("response", "link"):
            raise LinregError(self._why_not("predict with intervals, errors or terms"))
        return self._data.predicted(new_rows(newdata, unseen), self._means(), self.responses)

    def _means(self) -> "responses_estimates.ResponseMeans":
        from linreg.kinds.experiments import responses_estimates

        return responses_estimates.ResponseMeans(
            self._fit.first.point_estimates, self._fit.coefficients
        )

    def summary(self) -> Any:
        """R's summary of each response in turn. `summary()["a"]` is that of one.

        >>> round(lm("cbind(mpg, weight) ~ horsepower", Auto).summary()["mpg"].sigma, 3)
        4.906
        """
        fit = self._fit
        return Summaries(fit.responses, lambda name: LinearSummary(fit.only(name)))

    def summary_aov(self) -> Table:
        """Each response's own analysis of variance, in one table indexed by response and term.

        >>> tables = lm("cbind(mpg, weight) ~ horsepower", Auto).summary_aov()
        >>> tables.xs("horsepower", level="term")["F value"].round(1).to_dict()
        {'mpg': 599.7, 'weight': 1154.1}
        """
        from linreg.kinds.experiments.variance_tables import response_tables

        return response_tables(self._fit)

    def tidy(
        self,
        conf_int: bool = False,
        level: float = 0.95,
        *,
        exponentiate: bool = False,
        adjust: Adjustment | None = None,
    ) -> Table:
        """A row for each coefficient of each response. `adjust` takes all the rows as one family.

        >>> lm("cbind(mpg, weight) ~ 1", Auto).tidy().iloc[:, :3].round(1)
          response         term  estimate
        0      mpg  (Intercept)      23.4
        1   weight  (Intercept)    2977.6
        """
        from linreg.inference.tidy import ratio_rate, tidied
        from linreg.kinds.experiments import responses_estimates

        combined, keys = (
            responses_estimates.combined(self._fit),
            responses_estimates.keys(self._fit),
        )
        rates = None
        if exponentiate:
            fits = [self._fit.only(name) for name in self._fit.responses]
            rates = np.repeat([ratio_rate(fit) or 1.0 for fit in fits], len(fits[0].names))
        options = conf_int, level, rates, adjust
        return tidied(keys, combined, combined.intervals, *options, self._fit.notes)

    def anova(self, *others: Any, test: TestName | None = None) -> Table:
        """Test each term after those before it, or each fit against the last, on all the responses.

        `test` is "Pillai" (the default), "Wilks", "Hotelling-Lawley" or "Roy".

        >>> lm("cbind(mpg, weight) ~ factor(origin)", Auto).anova(test="Wilks")["Wilks"].round(4)
        (Intercept)       0.0077
        factor(origin)    0.6136
        Residuals            NaN
        Name: Wilks, dtype: float64
        """
        from linreg.kinds.experiments import multivariate_tests

        if not others:
            heading = "Analysis of Variance Table\n"
            return multivariate_tests.sequential_tests(self._fit, test or "Pillai", True, heading)
        if not all(isinstance(other, MultivariateModel) for other in others):
            raise LinregError("anova compares a fit of several responses with others of the same.")
        return multivariate_tests.nested_tests([m._fit for m in (self, *others)], test or "Pillai")

    def Anova(self, type: int | str = 2, *, test: TestName | None = None) -> Table:
        """car's multivariate tests, of type 2 or 3. `test` is as in `anova`.

        >>> lm("cbind(mpg, weight) ~ factor(origin) + year", Auto).Anova()
        Type II MANOVA Tests: Pillai test statistic
        ...
        """
        from linreg.kinds.experiments import multivariate_tests

        return multivariate_tests.marginal_tests(self._fit, type, test or "Pillai")


class MultivariateAov(MultivariateModel):
    """What `aov` gives for several responses."""

    __slots__ = ()

    def _parts(self) -> list[Part]:
        from linreg.kinds.experiments.printouts import aov_lines

        return list(aov_lines(self._fit.first, self._fit.decomposition, self._fit.notes))

    def summary(self) -> Any:
        """The same as `summary_aov()`.

        >>> aov("cbind(mpg, weight) ~ horsepower", Auto).summary().index.names
        FrozenList(['response', 'term'])
        """
        return self.summary_aov()


class Manova(MultivariateAov):
    """What `manova` gives."""

    __slots__ = ()

    def summary(self, test: MultivariateTest = "Pillai", *, intercept: bool = False) -> Any:
        """Test each term after those before it. `test` is as in `anova`.

        >>> manova("cbind(mpg, weight) ~ horsepower", Auto).summary("Roy").columns[1]
        'Roy'
        """
        from linreg.kinds.experiments import multivariate_tests

        return multivariate_tests.sequential_tests(self._fit, test, intercept)
