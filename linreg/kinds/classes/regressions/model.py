"""`multinom` and `polr`, and the models they return."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from linreg.choices import NaAction, ScaleName, TestName
from linreg.design.specification import specify
from linreg.errors import LinregError
from linreg.habits import hinting
from linreg.kinds.classes.model import ClassifierModel
from linreg.kinds.classes.responses import class_names
from linreg.models.base import Undefined
from linreg.models.estimated import EstimatedModel, fits_of
from linreg.models.generics import as_function
from linreg.models.likelihood import LikelihoodModel
from linreg.models.scored import ScoredModel
from linreg.report.printout import Part
from linreg.report.table import Table, Vector

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from linreg.kinds.classes.regressions.printouts import ClassSummary
    from linreg.models.estimate_tables import Means

_FOLDER = "linreg.kinds.classes.regressions"


class ClassRegressionModel(ClassifierModel, LikelihoodModel[Any], ScoredModel[Any]):  # type: ignore[misc]
    __slots__ = ()
    emtrends: Any = Undefined("For the slope of each class's probability, use avg_slopes().")

    def _parts(self) -> list[Part]:
        from linreg.kinds.classes.regressions.printouts import printout

        return list(printout(self._fit))

    @property
    def nobs(self) -> int:
        """The number of cases: the rows used, each counted by its weight."""
        return round(self._fit.n_cases)

    @property
    def deviance(self) -> float:
        """Minus twice the log-likelihood."""
        return float(self._fit.deviance)

    @property
    def df_residual(self) -> int:
        """As in R's table of nested fits."""
        return int(self._fit.df_residual)

    def summary(self) -> "ClassSummary":
        """R's printout. Its `coefficients` has a row for each estimate, with z and p.

        >>> multinom("ShelveLoc ~ Sales", Carseats).summary().coefficients.shape
        (4, 4)
        """
        from linreg.kinds.classes.regressions.printouts import ClassSummary

        return ClassSummary(self._fit)

    def residuals(self) -> pd.DataFrame:  # type: ignore[override]
        """For each class, 1 if the row is in it and else 0, less its probability.

        >>> multinom("ShelveLoc ~ Sales", Carseats).residuals().shape
        (400, 3)
        """
        from linreg.kinds.classes.regressions.multinomial import class_residuals

        chances, names = self._fit.predictor(), class_names(self._data.design)
        return self._data.per_row(lambda matrix: class_residuals(chances, matrix), names)

    def anova(self, *others: Any, test: TestName | None = None) -> Table:
        """Test each term after those before it; or nested fits, from the smallest up.

        >>> small = multinom("ShelveLoc ~ Sales", Carseats)
        >>> small.anova(small.update("~ . + Price"))["Df"].tolist()
        [nan, 2.0]
        """
        from linreg.kinds.classes.regressions.printouts import likelihood_ratios

        checked, fits = super().anova(*others, test=test), fits_of([self, *others])
        is_plain = others and all(fit.sandwich is None for fit in fits)
        return likelihood_ratios(fits) if is_plain else checked

    def emmeans(
        self, specs: str | Sequence[str], *, type: ScaleName = "response", **options: Any
    ) -> "Means":
        """The probability of each class at each level of `specs`. The options are lm's.

        For `polr`, `type="link"` gives the means of the latent variable instead. Under the logit
        link, their `pairs()` are the logarithms of odds ratios.

        >>> fit = polr("education ~ age + jobclass", Wage)
        >>> fit.emmeans("jobclass", type="link").pairs()["estimate"].round(2).tolist()
        [-1.11]
        """
        from linreg.kinds.classes.regressions.ordinal import LatentFit, OrdinalFit

        if type != "link":
            return super().emmeans(specs, type=type, **options)
        if not isinstance(self._fit, OrdinalFit):
            raise LinregError(
                "The means of multinom are probabilities, so leave out type='link'. For log-odds "
                "against the first class, use coef() or linear_hypothesis()."
            )
        table = EstimatedModel(LatentFit.of(self._fit)).emmeans(specs, **options)
        table.footer += "\nResults are on the latent scale, about the mean of the thresholds."
        return table

    def plot(
        self,
        which: str | Sequence[str] = "effects",
        terms: str | Sequence[str] | None = None,
        *,
        by: str | Sequence[str] | None = None,
        level: float = 0.95,
        exponentiate: bool = False,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """Draw it. "effects" has each class's probability along each term, or those in `terms`.

        "coefficients" and "ellipse" are as for `lm`, and "boundary" as for `lda`.

        >>> multinom("ShelveLoc ~ Sales", Carseats).plot().axes[0].get_xlabel()
        'Sales'
        """
        from linreg.kinds.classes.plots import boundary
        from linreg.plots.pictures import OF_ESTIMATES, picture

        known = {name: plot for name, plot in OF_ESTIMATES.items() if name != "terms"}
        return picture(
            known | {"boundary": boundary}, self._fit, which, terms, by, level, ax, exponentiate
        )


class MultinomialModel(ClassRegressionModel):
    """A multinomial logistic regression, from `multinom`.

    >>> multinom("ShelveLoc ~ Sales", Carseats).nobs
    400
    """

    __slots__ = ()
    _RECORD = f"{_FOLDER}.multinomial:MultinomialFit"

    def coef(self) -> Table:
        """A row for each class but the first: its log-odds against that. NaN where aliased.

        Other verbs name a coefficient by its class and column, as in "Good:Sales".

        >>> multinom("ShelveLoc ~ Sales", Carseats).coef().index.tolist()
        ['Good', 'Medium']
        """
        from linreg.kinds.classes.regressions.printouts import by_class

        return by_class(self._fit, self._fit.coefficients, "\n".join(self._fit.notes))


class OrdinalModel(ClassRegressionModel):
    """A regression of ordered classes, from `polr`.

    >>> polr("education ~ age", Wage).nobs
    3000
    """

    __slots__ = ()
    _RECORD = f"{_FOLDER}.ordinal:OrdinalFit"
    _ARGUMENTS = ("link",)

    def _changed(self, changes: dict[str, Any]) -> Any:
        return replace(self._fit, method=changes.pop("link", self._fit.method))

    def _part(self, which: slice) -> Vector:
        fit = self._fit
        return Vector.of(fit.coefficients[which], fit.names[which], footer="\n".join(fit.notes))

    def coef(self) -> Vector:
        """The slopes. A positive one favours the higher classes. NaN where aliased.

        >>> polr("education ~ age", Wage).coef().index.tolist()
        ['age']
        """
        return self._part(slice(self._fit.n_slopes))

    def zeta(self) -> Vector:
        """The thresholds between neighbouring classes.

        >>> polr("education ~ age", Wage).zeta().index[0]
        '1. < HS Grad|2. HS Grad'
        """
        return self._part(slice(self._fit.n_slopes, None))

    def confint(self, *parm_or_level: Any, parm: Any = None, **options: Any) -> Table:
        """Profile intervals of the slopes, or of the slopes and thresholds named in `parm`.

        It takes `level`, and `method="wald"`.

        >>> polr("education ~ age", Wage).confint().shape
        (1, 2)
        """
        if parm is None and all(isinstance(value, Real) for value in parm_or_level):
            parm = self.coef().index
        return super().confint(*parm_or_level, parm=parm, **options)

    def brant_test(self) -> Table:
        """Brant's test that the slopes are the same at every threshold: all of them, and each.

        The last row tests all of them again by the score, which is safer if a class is small.

        >>> polr("education ~ age + jobclass", Wage).brant_test()["Df"].tolist()
        [6.0, 3.0, 3.0, 6.0]
        """
        from linreg.kinds.classes.regressions.brant import brant_table

        return brant_table(self._fit)


def multinom(
    formula: str,
    data: Any = None,
    *,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Any = None,
    na_action: NaAction = "omit",
) -> MultinomialModel:
    """Multinomial logistic regression: the log-odds of each class against the first are linear.

    For another baseline, write `relevel(y, ref = 'b') ~ x`. `weights` count each row that many
    times, and `cbind(a, b, c) ~ x` takes a column of counts for each class. An `offset`
    needs a response of two classes.

    >>> fit = multinom("ShelveLoc ~ Sales + Price", Carseats)
    >>> fit.predict({"Sales": [2, 12], "Price": [100, 130]}).tolist()
    ['Bad', 'Good']
    """
    from linreg.kinds.classes.regressions.multinomial import fit_multinom

    spec = specify(formula, data, weights, subset, offset, contrasts, na_action)
    return MultinomialModel._announced(fit_multinom(spec))


@hinting(method="link=", Hess="nothing: the standard errors are always there")
def polr(
    formula: str,
    data: Any = None,
    *,
    link: Literal["logit", "probit", "cloglog", "loglog"] = "logit",
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Any = None,
    na_action: NaAction = "omit",
) -> OrdinalModel:
    """Regression of ordered classes: P(y <= k) = F(zeta_k - x'b).

    The response is whole numbers, or a factor with an order: text is refused, because the
    alphabet's order is seldom the one meant. `link` is "logit", for proportional odds, "probit",
    "cloglog" or "loglog". `weights` count each row that many times.

    >>> fit = polr("ordered(ShelveLoc, levels = c('Bad', 'Medium', 'Good')) ~ Sales", Carseats)
    >>> fit.zeta().index.tolist()
    ['Bad|Medium', 'Medium|Good']
    """
    from linreg.kinds.classes.regressions.ordinal import fit_polr

    spec = specify(formula, data, weights, subset, offset, contrasts, na_action)
    return OrdinalModel._announced(fit_polr(spec, link))


brant_test = as_function(OrdinalModel.brant_test)
zeta = as_function(OrdinalModel.zeta)
