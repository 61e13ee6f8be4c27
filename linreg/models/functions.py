"""R's way of calling: a function of the fit. Also the two layouts of the book's Python edition."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

import pandas as pd

from linreg.design.reading.fitted_rows import read
from linreg.design.specification import specify
from linreg.errors import LinregError, warn
from linreg.habits import hinting
from linreg.inference.coefficients import coefficient_table
from linreg.inference.summary import GeneralizedSummary, LinearSummary
from linreg.models.base import matrix_of
from linreg.models.linear import LinearModel
from linreg.models.regression import fits_of
from linreg.report import islp

# R's generics also take these other things.
_NOT_A_FIT = {
    "anova": "For a list of fits, write anova(*fits).",
    "plot": "Try fit.plot('studentized') or fit.plot('fit'); for any x and y, pyplot.scatter.",
    "summary": "For a column or a frame, use pandas' describe().",
}


def as_function(name: str, owner: type = LinearModel) -> Callable[..., Any]:
    """`name(fit, ...)` for `fit.name(...)`, with the signature and docstring of `owner`'s."""

    @wraps(getattr(owner, name), assigned=("__name__", "__doc__"))
    def function(fit: Any, *arguments: Any, **options: Any) -> Any:
        method = getattr(type(fit), name, None)  # a column of residuals has pandas' plot
        if not getattr(method, "__module__", "").startswith("linreg."):
            cause = f"{name}() is for a fit such as lm() gives, not a {type(fit).__name__}."
            raise LinregError(f"{cause} {_NOT_A_FIT.get(name, '')}".strip())
        return getattr(fit, name)(*arguments, **options)

    function.__qualname__ = name  # by which pickle finds it
    return function


Anova = as_function("Anova")
anova = as_function("anova")
confint = as_function("confint")
plot = as_function("plot")
predict = as_function("predict")
summary = as_function("summary")
vif = as_function("vif")


def coef(fit: Any, *arguments: Any, **options: Any) -> Any:
    """The same as `fit.coef(...)`. Of a summary, as in R, it is the table of coefficients.

    >>> coef(lm("medv ~ lstat", Boston)).round(2).tolist()
    [34.55, -0.95]
    """
    if isinstance(fit, LinearSummary | GeneralizedSummary):
        return fit.coefficients
    return as_function("coef")(fit, *arguments, **options)


def summarize(fit: Any) -> pd.DataFrame:
    """The rounded table of coefficients that the ISLP book prints.

    >>> summarize(lm("medv ~ lstat", Boston))
                  coef  std err       t  P>|t|
    intercept  34.5538    0.563  61.415    0.0
    lstat      -0.9500    0.039 -24.528    0.0
    """
    (record,) = fits_of([fit])
    for doubt in record.doubts:  # a plain DataFrame has no place to say it
        warn(doubt)
    table = coefficient_table(record, with_aliased=True)
    return islp.coefficient_layout(table, record.design.bracketed_names)


@hinting(typ="Anova(fit, type=2) or Anova(fit, type=3)", test="anova(m0, m1, test=)")
def anova_lm(fit: Any, *others: Any) -> pd.DataFrame:
    """`anova` of linear models, in the layout that the ISLP book prints.

    >>> anova_lm(lm("medv ~ lstat", Boston), lm("medv ~ lstat + age", Boston))
       df_resid           ssr  df_diff    ss_diff         F    Pr(>F)
    0     504.0  19472.381418      0.0        NaN       NaN       NaN
    1     503.0  19168.128609      1.0  304.25281  7.984043  0.004907
    """
    for record in fits_of([fit, *others]):
        record.require_normal_errors("anova_lm() is for linear models. For a glm, use anova().")
    table = anova(fit, *others)
    if others:
        return islp.comparison_layout(table)
    return islp.sequential_layout(table.rename(columns={"F": "F value"}))  # a robust fit's name


def model_matrix(
    formula: str, data: Any = None, *, contrasts: Mapping[str, Any] | None = None
) -> pd.DataFrame:
    """The columns that a formula makes, on the complete rows. It need not have a response.

    >>> model_matrix("~ ShelveLoc", Carseats).head(2)
       (Intercept)  ShelveLocGood  ShelveLocMedium
    0          1.0            0.0              0.0
    1          1.0            1.0              0.0
    """
    spec = specify(formula, data, response=False, contrasts=contrasts)
    return matrix_of(read(spec, lambda matrix: None)[0])
