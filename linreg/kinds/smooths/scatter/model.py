"""`smooth_spline`, `loess` and the models that they return."""

from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.choices import NaAction, SeriesOrFrame
from linreg.design.matrix import ModelMatrix
from linreg.design.specification import specify
from linreg.design.unseen import Unseen, new_rows
from linreg.errors import LinregError, fraction, one_of, true_or_false
from linreg.expressions.caller import Caller
from linreg.habits import hinting, refuse_unknown
from linreg.inference.summary import call_text
from linreg.models.base import Model, Undefined
from linreg.report.layouts import missingness
from linreg.report.numbers import format_number, significant
from linreg.report.printout import Part

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from linreg.kinds.smooths.scatter.fit import LoessFit, SplineFit

KEEPS_ROWS = (
    "This model cannot be saved: loess predicts from its training rows, and a file holds no rows. "
    "Keep the data and fit it again, or use a spline."
)


class ScatterModel(Model):
    """What a smoothing spline and a loess fit have in common."""

    __slots__ = ()

    _of: ClassVar[Any]  # fits a specification, given the `_arguments`

    def _arguments(self) -> dict[str, Any]:
        """Those that set the smoothness."""
        raise NotImplementedError

    def _call(self) -> list[Part]:
        given = {name: value for name, value in self._arguments().items() if value is not None}
        shown = {k: "TRUE" if v is True else f"{v:g}" for k, v in given.items() if v is not False}
        return ["Call:", call_text(self._fit, **shown), ""]

    def summary(self) -> Self:
        """The model itself, whose printout has all its figures.

        >>> round(loess("wage ~ age", Wage).summary().sigma, 2)
        39.9
        """
        return self

    def fitted(self) -> pd.Series:
        """The smooth at the fitted rows.

        >>> smooth_spline("wage ~ age", Wage, df=5).fitted().head(2).round(1).tolist()
        [64.3, 84.3]
        """
        return self._data.per_row(self._fit.predictor())

    def residuals(self) -> pd.Series:
        """The responses minus `fitted()`.

        >>> loess("wage ~ age", Wage).residuals().head(2).round(1).tolist()
        [17.7, -13.0]
        """
        predict = self._fit.predictor()
        return self._data.per_row(lambda matrix: matrix.frame.y - predict(matrix))

    def update(self, formula: str | None = None, **changes: Any) -> Self:
        """Refit with a changed formula, or with other arguments.

        >>> round(loess("wage ~ age", Wage).update(span=0.2).enp, 1)
        16.6
        """
        own = {name: changes.pop(name, old) for name, old in self._arguments().items()}
        refuse_unknown("update", changes, [*own, "data", "weights", "subset", "na_action"])
        return self._of(self._fit.spec.updated(formula, changes, Caller()), **own)

    def plot(self, *, level: float = 0.95, ax: "Axes | None" = None) -> "Figure":
        """The data under the curve, with a confidence band for loess; or a surface's contours.

        >>> smooth_spline("wage ~ age", Wage, df=16).plot().axes[0].get_xlabel()
        'age'
        """
        from linreg.kinds.smooths.scatter.plot import data_and_smooth

        return data_and_smooth(self, fraction("level", level), ax)


class SplineModel(ScatterModel):
    """A smoothing spline, from `smooth_spline`.

    >>> smooth_spline("wage ~ age", Wage, cv=True)
    Call:
    smooth_spline(formula = wage ~ age, cv = TRUE, data = Wage)
    <BLANKLINE>
    Smoothing Parameter  spar= 0.6989...  lambda= 0.0279...
    Equivalent Degrees of Freedom (Df): 6.79359...
    Penalized Criterion (RSS): 7521...
    PRESS(l.o.o. CV): 1593.38...
    """

    __slots__ = ()
    _fit: "SplineFit"
    _RECORD = "linreg.kinds.smooths.scatter.fit:SplineFit"

    @classmethod
    def _of(cls, spec: Any, df: Any, cv: Any) -> Self:
        from linreg.kinds.smooths.scatter.fit import fit_spline

        return cls(fit_spline(spec, df, true_or_false("cv", cv)))

    def _arguments(self) -> dict[str, Any]:
        return {"df": self._fit.wanted_df, "cv": self._fit.leaves_out}

    def _parts(self) -> list[Part]:
        fit = self._fit
        spar, penalty, df, rss = map(format_number, (fit.spar, fit.penalty, fit.df, fit.rss))
        return [
            *self._call(),
            f"Smoothing Parameter  spar= {spar}  lambda= {penalty}",
            f"Equivalent Degrees of Freedom (Df): {df}",
            f"Penalized Criterion ({'weighted ' * ('weights' in fit.spec.options)}RSS): {rss}",
            f"{'PRESS(l.o.o. CV)' if fit.leaves_out else 'GCV'}: {format_number(fit.score)}",
            *missingness(fit.data.tally.n_missing),
        ]

    @property
    def df(self) -> float:
        """The equivalent degrees of freedom: the trace of the smoother matrix."""
        return self._fit.df

    @property
    def spar(self) -> float:
        """R's smoothing parameter, which is linear in the logarithm of `lambda_`."""
        return self._fit.spar

    @property
    def lambda_(self) -> float:
        """The weight of the penalty, with the predictor scaled to run from 0 to 1."""
        return self._fit.penalty

    @property
    def cv_crit(self) -> float:
        """The GCV score; or with `cv=True`, the mean squared error of leaving out a row."""
        return self._fit.score

    def knots(self) -> dict[str, Floats]:
        """The interior knots, under the predictor's label.

        >>> len(smooth_spline("wage ~ age", Wage).knots()["age"])
        50
        """
        return {self._fit.design.labels[0]: self._fit.curve.knots[1:-1].copy()}

    @hinting(se_fit="gam() or loess(), which have standard errors")
    def predict(self, newdata: Any = None, *, unseen: Unseen = "error") -> pd.Series:
        """The curve at each row. Beyond the range of the data it is a straight line.

        >>> smooth_spline("wage ~ age", Wage, df=16).predict({"age": [20, 42]}).round(2).tolist()
        [66.19, 118.85]
        """
        return self._data.predicted(new_rows(newdata, unseen), self._fit.predictor())


class LoessModel(ScatterModel):
    """A local regression, from `loess`.

    >>> loess("wage ~ age", Wage, span=0.5)
    Call:
    loess(formula = wage ~ age, span = 0.5, degree = 2, data = Wage)
    <BLANKLINE>
    Number of Observations: 3000
    Equivalent Number of Parameters: 7.17
    Residual Standard Error: 39.89
    """

    __slots__ = ()
    _fit: "LoessFit"
    save: Any = Undefined(KEEPS_ROWS)

    @classmethod
    def _of(cls, spec: Any, span: Any, degree: Any) -> Self:
        from linreg.kinds.smooths.scatter.fit import fit_loess

        if not (isinstance(span, Real) and 0 < float(span) < np.inf):
            raise LinregError(f"span must be a positive number, such as 0.5; got {span!r}.")
        if not (isinstance(degree, Real) and degree in (0, 1, 2)):
            raise LinregError(f"degree must be 0, 1 or 2; got {degree!r}.")
        return cls(fit_loess(spec, float(span), int(float(degree))))

    def _arguments(self) -> dict[str, Any]:
        return {"span": self._fit.near.span, "degree": self._fit.near.degree}

    def _parts(self) -> list[Part]:
        return [
            *self._call(),
            f"Number of Observations: {self.nobs}",
            f"Equivalent Number of Parameters: {format_number(round(self.enp, 2))}",
            f"Residual Standard Error: {format_number(significant(self.sigma, 4))}",
            *missingness(self._data.tally.n_missing),
        ]

    @property
    def df(self) -> float:
        """The trace of the smoother matrix, as for a smoothing spline."""
        return self._fit.trace

    @property
    def enp(self) -> float:
        """R's equivalent number of parameters."""
        return self._fit.enp

    @property
    def sigma(self) -> float:
        """The residual standard error."""
        return self._fit.sigma

    @property
    def df_residual(self) -> float:
        """The degrees of freedom of the t intervals."""
        return float(self._fit.df_residual)

    def predict(
        self,
        newdata: Any = None,
        *,
        se_fit: bool = False,
        interval: Literal["none", "confidence"] | None = None,
        level: float = 0.95,
        unseen: Unseen = "error",
    ) -> SeriesOrFrame:
        """The local fit at each row, also beyond the data. `interval` may be "confidence".

        >>> loess("wage ~ age", Wage, span=0.5).predict({"age": [42]}, se_fit=True).round(2)
              fit  se_fit
        0  119.76    1.64
        """
        from linreg.inference.distributions import critical_value

        fit, level, newdata = self._fit, fraction("level", level), new_rows(newdata, unseen)
        has_band = one_of("interval", interval or "none", ("none", "confidence")) != "none"
        if not (se_fit or has_band):
            return self._data.predicted(newdata, fit.predictor())

        def columns(matrix: ModelMatrix) -> Floats:
            fits, errors = fit.predictions(matrix, with_errors=True).T
            margins = errors * critical_value(level, fit.df_residual) if has_band else 0.0
            band = [fits - margins, fits + margins] * has_band
            return np.column_stack([fits, *band, *[errors] * bool(se_fit)])

        layout = ["fit", *["lwr", "upr"] * has_band, *["se_fit"] * bool(se_fit)]
        return self._data.predicted(newdata, columns, layout)


@hinting(spar="df=", lam="df=")
def smooth_spline(
    formula: str,
    data: Any = None,
    *,
    df: float | None = None,
    cv: bool = False,
    weights: Any = None,
    subset: Any = None,
    na_action: NaAction = "omit",
) -> SplineModel:
    """Fit a cubic smoothing spline to "y ~ x", as R's `smooth.spline` does.

    `df` is the trace of the smoother matrix. Without it the smoothness is chosen by generalized
    cross-validation, or with `cv=True` by leaving out each distinct value of x.

    >>> round(smooth_spline("wage ~ age", Wage, cv=True).df, 2)
    6.79
    """
    spec = specify(formula, data, weights=weights, subset=subset, na_action=na_action)
    return SplineModel._of(spec, df, cv)


@hinting(surface="it without: the fit is always direct")
def loess(
    formula: str,
    data: Any = None,
    *,
    span: float = 0.75,
    degree: int = 2,
    weights: Any = None,
    subset: Any = None,
    na_action: NaAction = "omit",
) -> LoessModel:
    """Fit a polynomial of this `degree` about each point, to the nearest share `span` of the rows.

    There are one or two predictors. Two are each divided by a trimmed standard deviation.
    It is R's `loess` with `surface = "direct"`: nothing is interpolated.

    >>> loess("wage ~ age", Wage, span=0.2).predict({"age": [20, 42]}).round(2).tolist()
    [66.2, 119.56]
    """
    spec = specify(formula, data, weights=weights, subset=subset, na_action=na_action)
    return LoessModel._of(spec, span, degree)
