"""R's way of calling: a function of the fit. Also the two layouts of the book's Python edition."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

import pandas as pd

from linreg.design.reading.fitted_rows import read
from linreg.design.specification import specify
from linreg.errors import LinregError, warn
from linreg.fitting.fit import Fit
from linreg.habits import hinting
from linreg.inference.coefficients import coefficient_table
from linreg.inference.summary import Summary
from linreg.models.base import Model, matrix_of
from linreg.models.estimate_tables import Means
from linreg.models.estimated import fits_of
from linreg.models.generalized import GeneralizedModel
from linreg.models.linear import LinearModel
from linreg.report import islp
from linreg.report.table import Table
from linreg.selection.validation.result import CrossValidation

# R's generics also take these other things.
_NOT_A_FIT = {
    "anova": "For a list of fits, write anova(*fits).",
    "pairs": "For a frame, use pd.plotting.scatter_matrix.",
    "plot": "Try fit.plot('studentized') or fit.plot('fit'); for any x and y, pyplot.scatter.",
    "summary": "For a column or a frame, use pandas' describe().",
}


def _own(fit: Any, attribute: str, function: str) -> Any:
    """An attribute that linreg defines. A column of residuals has a `plot` too, but pandas'."""
    if isinstance(fit, Model):
        return getattr(fit, attribute)
    owners = (kind for kind in type(fit).__mro__ if attribute in vars(kind))
    if not any(owner.__module__.startswith("linreg.") for owner in owners):
        wanted = "what emmeans()" if function in ("pairs", "contrast") else "a fit such as lm()"
        cause = f"{function}() is for {wanted} gives, not a {type(fit).__name__}."
        raise LinregError(f"{cause} {_NOT_A_FIT.get(function, '')}".strip())
    return getattr(fit, attribute)


def as_function(name: str, owner: type = LinearModel) -> Callable[..., Any]:
    """`name(fit, ...)` for `fit.name(...)`, with the signature and docstring of `owner`'s.

    A kind does the same for its own verbs: `summary_lm = as_function("summary_lm", AovModel)`.
    """

    @wraps(getattr(owner, name), assigned=("__name__", "__doc__"), updated=())
    def function(fit: Any, *arguments: Any, **options: Any) -> Any:
        return _own(fit, name, name)(*arguments, **options)

    function.__qualname__ = name  # by which pickle finds it
    return function


Anova: Callable[..., Table] = as_function("Anova")
add1: Callable[..., Table] = as_function("add1")
alias = as_function("alias")
anova: Callable[..., Table] = as_function("anova")
augment = as_function("augment")
avg_predictions = as_function("avg_predictions")
avg_slopes = as_function("avg_slopes")
bgtest = as_function("bgtest")
boxcox = as_function("boxcox")
bptest = as_function("bptest")
confint: Callable[..., Table] = as_function("confint")
confusion = as_function("confusion")
cooks_distance = as_function("cooks_distance")
covratio = as_function("covratio")
cv: Callable[..., CrossValidation[Any]] = as_function("cv")
delta_method = as_function("delta_method")
dfbeta = as_function("dfbeta")
dfbetas = as_function("dfbetas")
dffits = as_function("dffits")
diagnose = as_function("diagnose")
dispersion_test = as_function("dispersion_test", GeneralizedModel)
drop1: Callable[..., Table] = as_function("drop1")
dropped = as_function("dropped")
dwtest = as_function("dwtest")
effect_sizes = as_function("effect_sizes")
emmeans: Callable[..., Means] = as_function("emmeans")
emtrends = as_function("emtrends")
fitted = as_function("fitted")
glance: Callable[..., Table] = as_function("glance")
hatvalues = as_function("hatvalues")
influence_measures = as_function("influence_measures")
knots = as_function("knots")
levene_test = as_function("levene_test")
linear_hypothesis: Callable[..., Table] = as_function("linear_hypothesis")
ncv_test = as_function("ncv_test")
outlier_test = as_function("outlier_test")
plot = as_function("plot")
predict: Callable[..., pd.Series | pd.DataFrame] = as_function("predict")
reset_test = as_function("reset_test")
residuals = as_function("residuals")
robust = as_function("robust")
roc = as_function("roc")
rstandard = as_function("rstandard")
rstudent = as_function("rstudent")
save = as_function("save")
score = as_function("score")
shapiro_test = as_function("shapiro_test")
step = as_function("step")
summary = as_function("summary")
tidy: Callable[..., Table] = as_function("tidy")
update = as_function("update")
vcov = as_function("vcov")
vif = as_function("vif")
resid = as_function("residuals")
resid.__name__ = resid.__qualname__ = "resid"
contrast = as_function("contrast", Means)
pairs = as_function("pairs", Means)


def deviance(fit: Any) -> Any:
    """The same as `fit.deviance`.

    >>> round(deviance(lm("medv ~ lstat", Boston)))
    19472
    """
    value = _own(fit, "deviance", "deviance")  # several responses have one each
    return value if isinstance(value, pd.Series) else float(value)


def logLik(fit: Any) -> float:
    """The same as `fit.loglik`.

    >>> round(logLik(lm("medv ~ lstat", Boston)), 1)
    -1641.5
    """
    return float(_own(fit, "loglik", "logLik"))


def nobs(fit: Any) -> int:
    """The same as `fit.nobs`.

    >>> nobs(lm("Salary ~ Hits", Hitters))
    263
    """
    return int(_own(fit, "nobs", "nobs"))


def coef(fit: Any, *arguments: Any, **options: Any) -> Any:
    """The same as `fit.coef(...)`. Of a summary, as in R, it is the table of coefficients.

    >>> coef(lm("medv ~ lstat", Boston)).round(2).tolist()
    [34.55, -0.95]
    """
    if isinstance(fit, Summary):
        return fit.coefficients
    return as_function("coef")(fit, *arguments, **options)


def summarize(fit: Any) -> pd.DataFrame:
    """The rounded table of coefficients that the ISLP book prints.

    >>> summarize(lm("medv ~ lstat", Boston))
                  coef  std err       t  P>|t|
    intercept  34.5538    0.563  61.415    0.0
    lstat      -0.9500    0.039 -24.528    0.0
    """
    (record,) = fits_of([fit], Fit)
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
    for record in fits_of([fit, *others], Fit):
        record.require_normal_errors("anova_lm() is for linear models. For a glm, use anova().")
    table = anova(fit, *others)
    if others:
        return islp.comparison_layout(table)
    return islp.sequential_layout(table.rename(columns={"F": "F value"}))  # a robust fit's name


def model_matrix(
    formula: str | Model, data: Any = None, *, contrasts: Mapping[str, Any] | None = None
) -> pd.DataFrame:
    """The columns that a formula makes, on the complete rows. It need not have a response.

    Of a fit, it is `fit.model_matrix()`.

    >>> model_matrix("~ ShelveLoc", Carseats).head(2)
       (Intercept)  ShelveLocGood  ShelveLocMedium
    0          1.0            0.0              0.0
    1          1.0            1.0              0.0
    """
    if isinstance(formula, Model):
        if data is not None or contrasts is not None:
            raise LinregError("A fit has its own data and contrasts. For others, pass fit.formula.")
        return formula.model_matrix()
    spec = specify(formula, data, response=False, contrasts=contrasts)
    return matrix_of(read(spec, lambda matrix: None)[0])
