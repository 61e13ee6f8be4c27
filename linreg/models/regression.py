"""The estimates, fitted values and predictions that lm and glm share."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Generic, Self, TypeVar

import pandas as pd

from linreg.design.model_data import ModelData
from linreg.design.specification import OPTIONS
from linreg.errors import LinregError, fraction, listed, warn
from linreg.expressions.caller import Caller
from linreg.fitting.fit import Fit
from linreg.fitting.residuals import residuals_of
from linreg.inference.coefficients import covariance
from linreg.inference.covariance.sandwich import as_robust_as, robust
from linreg.inference.intervals import confidence_intervals
from linreg.inference.prediction import predictions
from linreg.inference.summary import brief_parts
from linreg.models.base import Model
from linreg.report.hints import Hinting, hinting
from linreg.report.printout import Part
from linreg.report.table import Table
from linreg.report.vector import Vector

SomeFit = TypeVar("SomeFit", bound=Fit, covariant=True)


class Regression(Model, Hinting, Generic[SomeFit]):
    __slots__ = ("_fit",)
    _DEFAULT_RESIDUALS = "response"

    def __init__(self, fit: SomeFit) -> None:
        self._fit = fit

    @classmethod
    def _announced(cls, fit: Any) -> Self:
        """A new model, with a warning for each thing that is wrong with it."""
        for note in fit.notes:
            warn(note)
        return cls(fit)

    @property
    def _data(self) -> ModelData:
        return self._fit.data

    def _parts(self) -> list[Part]:
        return list(brief_parts(self._fit))

    @property
    def rank(self) -> int:
        """The number of coefficients that are not aliased."""
        return self._fit.rank

    @property
    def df_residual(self) -> int:
        """`nobs` minus `rank`."""
        return self._fit.df_residual

    @property
    def deviance(self) -> float:
        """The residual deviance; for lm, the residual sum of squares."""
        return self._fit.deviance

    @property
    def null_deviance(self) -> float:
        """The deviance with the intercept and the offset alone."""
        return self._fit.null_deviance

    @property
    def sigma(self) -> float:
        """The residual standard error; for a glm, the root of the dispersion."""
        return self._fit.scale

    @property
    def loglik(self) -> float:
        """The maximized log-likelihood."""
        return self._fit.loglik

    @property
    def aic(self) -> float:
        """Akaike's criterion. As in R, an estimated sigma counts as a parameter."""
        return self._fit.aic

    @property
    def bic(self) -> float:
        """The Bayesian criterion. As in R, an estimated sigma counts as a parameter."""
        return self._fit.bic

    def coef(self) -> Vector:
        """The coefficients; NaN where aliased.

        >>> lm("medv ~ lstat", Boston).coef()
        (Intercept)       lstat
         34.5538409  -0.9500494
        """
        fit = self._fit
        return Vector.of(fit.coefficients, fit.design.names, footer="\n".join(fit.doubts))

    def vcov(self) -> Table:
        """The covariance matrix of the coefficients.

        >>> lm("medv ~ lstat", Boston).vcov()
                    (Intercept)        lstat
        (Intercept)  0.31654954 -0.018983106
        lstat       -0.01898311  0.001500278
        """
        return covariance(self._fit)

    @hinting(alpha="level=, which is 1 - alpha")
    def confint(self, level: float = 0.95, *, parm: str | Sequence[str] | None = None) -> Table:
        """Intervals for all coefficients, or those named in `parm`. A glm's are profile intervals.

        >>> lm("medv ~ lstat", Boston).confint()
                        2.5 %     97.5 %
        (Intercept) 33.448457 35.6592247
        lstat       -1.026148 -0.8739505
        """
        return confidence_intervals(self._fit, level, parm)

    def fitted(self) -> pd.Series:
        """The fitted means, under the data's own row labels.

        >>> lm("medv ~ lstat", Boston).fitted().head(2)
        0    29.822595
        1    25.870390
        dtype: float64
        """
        row_values = self._fit.row_values()
        return self._data.per_row(lambda matrix: row_values(matrix).mean)

    def residuals(self, type: str | None = None) -> pd.Series:
        """Of `type` "response" (lm's default), "deviance" (glm's), "pearson" or "working".

        >>> lm("medv ~ lstat", Boston).residuals().head(2)
        0   -5.822595
        1   -4.270390
        dtype: float64
        """
        return self._data.per_row(residuals_of(self._fit, type or self._DEFAULT_RESIDUALS))

    @hinting(se="se_fit=True", alpha="level=, which is 1 - alpha", data="newdata=")
    def predict(
        self,
        newdata: Any = None,
        *,
        interval: str | None = None,
        level: float = 0.95,
        se_fit: bool = False,
        weights: Any = None,
        type: str = "link",
    ) -> Any:
        """One prediction for each row of `newdata`, or of the fitted rows; NaN where missing.

        `newdata` is a table or a dict of columns.
        `interval` is "confidence" for the mean, or "prediction" for a new response with the given
        `weights`. With it or `se_fit`, the result is a DataFrame. For a glm, `type="response"`
        gives means, such as probabilities, in place of the linear predictor.

        >>> lm("medv ~ lstat", Boston).predict({"lstat": [5, 10]}, interval="prediction")
                 fit        lwr        upr
        0  29.803594  17.565675  42.041513
        1  25.053347  12.827626  37.279068
        """
        return predictions(
            self._fit,
            newdata,
            interval=interval,
            level=level,
            se_fit=se_fit,
            weights=weights,
            scale=type,
        )

    def update(self, formula: str | None = None, **changes: Any) -> Self:
        """Refit with a changed formula, where a dot is what was there, or with other arguments.

        A robust fit stays robust. An argument set to None is taken away.

        >>> lm("medv ~ lstat + age", Boston).update("log(.) ~ . - age", subset="chas == 1").formula
        'log(medv) ~ lstat'
        """
        fit = self._changed(changes)
        if unknown := changes.keys() - set(OPTIONS):
            raise LinregError(
                f"update cannot change {listed(unknown)}. It takes {listed(OPTIONS)} and tol, "
                "and for a glm, family and link."
            )
        spec = fit.spec.updated(formula, changes, Caller())
        return self._announced(as_robust_as(fit.refitted(spec), fit))

    def _changed(self, changes: dict[str, Any]) -> Fit:
        """The fit with those of the changes that are not about the data, which are taken out."""
        return replace(self._fit, tol=tolerance(changes.pop("tol", self._fit.tol)))

    @hinting(cov_type="robust('HC3'), robust('HAC') or robust(cluster=)")
    def robust(
        self, type: str | None = None, *, cluster: Any = None, lag: int | None = None
    ) -> Self:
        """The same fit with a sandwich covariance, which every test and interval then uses.

        `type` is "HC0" to "HC3" (the default) for unequal variances, or "HAC" with a `lag` for
        errors that are correlated in time. `cluster`, a column's name or a label for each row,
        allows any correlation within clusters: "a + b" or a list clusters two ways, and "a:b" by
        the combinations. An error that the sandwich cannot see is NaN.

        >>> lm("medv ~ lstat", Boston).robust("HC3").confint()
                       2.5 %     97.5 %
        (Intercept) 33.06350 36.0441800
        lstat       -1.04844 -0.8516583
        Robust covariance: HC3
        """
        return self.__class__(robust(self._fit, type, cluster, lag))


def tolerance(tol: float | None) -> float:
    is_default = tol is None or (isinstance(tol, Real) and tol == 0)
    return 0.0 if is_default else fraction("tol", tol)


def fits_of(models: Sequence[Any]) -> list[Fit]:
    for model in models:
        if not isinstance(model, Regression):
            raise LinregError(f"Expected a fit from lm() or glm(); got a {type(model).__name__}.")
    return [model._fit for model in models]
