"""`gam` and the model that it returns."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from linreg.arrays import Floats
from linreg.choices import (
    Adjustment,
    DataOrFamily,
    FamilyName,
    LinkName,
    NaAction,
    SeriesOrFrame,
    TestName,
)
from linreg.design.specification import specify
from linreg.design.unseen import Unseen, new_rows
from linreg.expressions.caller import Caller
from linreg.habits import hinting
from linreg.kinds.smooths.additive import AdditiveModel, fitted_gam
from linreg.models.generalized import data_and_family_in
from linreg.report.printout import Part
from linreg.report.table import Table

if TYPE_CHECKING:
    from linreg.diagnostics.checks.findings import Diagnosis
    from linreg.kinds.smooths.automatic.fit import GamFit
    from linreg.kinds.smooths.automatic.printouts import GamSummary


class GamModel(AdditiveModel):
    """A fitted additive model, from `gam`. Its intervals are Bayesian, as mgcv's are.

    >>> gam("mpg ~ s(weight) + s(year)", Auto)
    Family: gaussian
    ...
    Estimated degrees of freedom:
    ...
    """

    __slots__ = ()
    _RECORD = "linreg.kinds.smooths.automatic.fit:GamFit"
    _fit: "GamFit"

    @property
    def criterion(self) -> float:
        """What the smoothness minimizes: GCV, UBRE, or minus the restricted log-likelihood."""
        return self._fit.criterion

    def _parts(self) -> list[Part]:
        from linreg.kinds.smooths.automatic.printouts import gam_printout

        return gam_printout(self._fit)

    def summary(self) -> "GamSummary":
        """mgcv's summary. `coefficients` has the parametric terms, and `smooths` the others.

        >>> gam("mpg ~ s(weight) + year", Auto).summary().smooths.columns.tolist()
        ['edf', 'Ref.df', 'F', 'p-value']
        """
        from linreg.kinds.smooths.automatic.printouts import GamSummary

        return GamSummary(self._fit)

    def anova(self, *others: Any, test: TestName | None = None) -> Table:
        """Test each term after all the others; or, given nested fits, each against the last.

        Those may be from `lm` or `glm` too. `test` is "F" or "Chisq". The tests are approximate.

        >>> curve = gam("mpg ~ s(weight)", Auto)
        >>> bool(anova(lm("mpg ~ weight", Auto), curve).loc[2, "Pr(>F)"] < 0.001)
        True
        """
        from linreg.kinds.smooths.automatic.tables import term_table

        return self._compared([self, *others], test) if others else term_table(self._fit, None)

    def Anova(self, type: int | str = 2) -> Table:  # type: ignore[override]
        """The table of `anova`, with car's tests of Type 2 or 3 for the parametric terms.

        >>> gam("wage ~ s(age) + jobclass * health", Wage).Anova()["edf"].tolist()[:3]
        [1.0, 1.0, 1.0]
        """
        from linreg.kinds.smooths.automatic.tables import term_table

        return term_table(self._fit, type)

    def diagnose(self) -> "Diagnosis":
        """Check that each smooth's `k` is large enough, and the dispersion of counts.

        >>> gam("nox ~ s(dis, k = 3)", Boston).diagnose().problems
        ['basis of s(dis)']
        """
        from linreg.kinds.smooths.automatic.checks import diagnosis

        return diagnosis(self._fit, Caller().name_of(self, "fit"))

    def predict(
        self, newdata: Any = None, *, unseen: Unseen = "error", **options: Any
    ) -> SeriesOrFrame:
        """As for `glm`, with `type`, `se_fit`, `interval`, `level` and `back_transform`.

        Beyond the fitted values a smooth goes on as a straight line, or repeats if it is cyclic.
        `type="terms"` has a column for each parametric term and each smooth.

        >>> gam("mpg ~ s(weight) + year", Auto).predict(type="terms").columns.tolist()
        ['year', 's(weight)']
        """
        newdata = new_rows(newdata, unseen)
        others = options.keys() - {"type", "interval", "level", "se_fit"}
        if options.get("type") != "terms" or others:
            return super().predict(newdata, **options)
        from linreg.kinds.smooths.automatic.tables import term_predictions

        del options["type"]
        return term_predictions(self._fit, newdata, **options)

    def model_matrix(self) -> pd.DataFrame:
        """The parametric columns and then the smooths' bases, on the fitted rows.

        >>> gam("mpg ~ s(weight, k = 3)", Auto).model_matrix().columns.tolist()
        ['(Intercept)', 's(weight).1', 's(weight).2']
        """
        return super().model_matrix().set_axis(self._fit.names, axis=1)

    def knots(self) -> dict[str, Floats]:
        """Those of each smooth, with its ends, and the interior ones of any other spline.

        >>> gam("wage ~ s(age, bs = 'cr', k = 3)", Wage).knots()
        {'s(age)': array([18., 48., 80.])}
        """
        curves = zip(self._fit.labels, (s.basis.splines for s in self._fit.smooths), strict=True)
        return super().knots() | {label: own.knots.copy() for label, own in curves if own}

    def tidy(
        self,
        conf_int: bool = False,
        level: float = 0.95,
        *,
        parametric: bool = True,
        exponentiate: bool = False,
        adjust: Adjustment | None = None,
    ) -> Table:
        """A row for each parametric coefficient, as for `glm`; or else for each smooth.

        >>> gam("mpg ~ s(weight)", Auto).tidy(parametric=False).columns.tolist()
        ['term', 'edf', 'ref.df', 'statistic', 'p.value']
        """
        from linreg.kinds.smooths.automatic.tables import tidy

        return tidy(self._fit, parametric, conf_int, level, exponentiate, adjust)


@hinting(
    select="it without, and judge the terms by summary()",
    gamma="method='REML', which is less prone to overfit",
)
def gam(
    formula: str,
    *data_and_family: DataOrFamily,
    data: Any = None,
    family: FamilyName | None = None,
    link: LinkName | None = None,
    method: Literal["GCV", "GCV.Cp", "REML"] = "GCV",
    knots: Mapping[str, Any] | None = None,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Mapping[str, Any] | None = None,
    na_action: NaAction = "omit",
) -> GamModel:
    """Fit a generalized additive model: a glm in which some terms are smooth curves.

    `s(x)` chooses its own smoothness, as in mgcv. It takes
        k: the size of the basis, 10 by default, which limits how much the curve can bend.
        bs: "tp" (thin plate), "cr" (cubic), "cc" (cyclic cubic) or "re" (a random effect).
        by: a factor, for a curve in each level; or a number, which multiplies the curve.
        fx: TRUE for no penalty.
    `s(x, 4)` and `lo(x, span = 0.5)` are the book's terms, whose smoothness is given.

    method: "GCV", which is UBRE where the dispersion is 1, or "REML".
    knots: by variable. Two for a cyclic smooth are the ends of its cycle. Without them the knots
        are values of the variable, up to 2,000 of them, which `save` writes to its file.
    The other arguments are those of `glm`.

    >>> fit = gam("wage ~ s(age) + education", Wage, method="REML")
    >>> fit.summary().smooths["edf"].round(1).tolist()
    [5.0]
    """
    from linreg.fitting.generalized.arguments import family_as_typed
    from linreg.kinds.smooths.dialect import GAM

    data, typed = data_and_family_in("gam", data_and_family, data, family)
    spec = specify(formula, data, weights, subset, offset, contrasts, na_action, dialect=GAM)
    return fitted_gam(spec, family_as_typed(typed, link), method, knots)
