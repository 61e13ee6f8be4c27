"""The verbs of lm and glm as functions, and the few functions that are no method of a fit."""

from collections.abc import Callable, Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any

import pandas as pd

from linreg.arrays import Integers
from linreg.choices import SeriesOrFrame
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import specify
from linreg.errors import LinregError, warn
from linreg.fitting.fit import Fit
from linreg.habits import hinting
from linreg.inference.coefficients import coefficient_table
from linreg.inference.summary import Summary
from linreg.kind_table import model_class
from linreg.models.base import Model, matrix_of
from linreg.models.estimate_tables import Means
from linreg.models.estimated import fits_of
from linreg.models.generalized import GeneralizedModel
from linreg.models.generics import (
    Comparing,
    MakingRobust,
    Predicting,
    Refitting,
    Summarizing,
    as_function,
    member_of,
)
from linreg.models.linear import LinearModel
from linreg.report import islp
from linreg.report.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from linreg.models.classification import Confusion
    from linreg.random_stream import Seed
    from linreg.selection.validation.result import CrossValidation

    class LoadedModel(LinearModel, GeneralizedModel, Any):  # type: ignore[misc]
        """For editors, which offer lm's and glm's verbs. It passes for a model of any kind."""


# A verb whose arguments or result differ between the kinds has a looser type than lm's method.
_retyped: Callable[[Any], Any] = as_function
Anova = as_function(LinearModel.Anova)
add1 = as_function(LinearModel.add1)
alias = as_function(LinearModel.alias)
anova: Comparing = _retyped(LinearModel.anova)
augment = as_function(LinearModel.augment)
avg_predictions = as_function(LinearModel.avg_predictions)
avg_slopes = as_function(LinearModel.avg_slopes)
bgtest = as_function(LinearModel.bgtest)
boxcox = as_function(LinearModel.boxcox)
bptest = as_function(LinearModel.bptest)
confint: Callable[..., Table] = as_function(LinearModel.confint)
confusion: Callable[..., "Confusion"] = as_function(LinearModel.confusion)
cooks_distance = as_function(LinearModel.cooks_distance)
covratio = as_function(LinearModel.covratio)
cv: Callable[..., "CrossValidation[Any]"] = as_function(LinearModel.cv)
delta_method = as_function(LinearModel.delta_method)
dfbeta = as_function(LinearModel.dfbeta)
dfbetas = as_function(LinearModel.dfbetas)
dffits = as_function(LinearModel.dffits)
diagnose = as_function(LinearModel.diagnose)
dispersion_test = as_function(GeneralizedModel.dispersion_test)
drop1 = as_function(LinearModel.drop1)
dropped = as_function(LinearModel.dropped)
dwtest = as_function(LinearModel.dwtest)
effect_sizes = as_function(LinearModel.effect_sizes)
emmeans: Callable[..., Means] = as_function(LinearModel.emmeans)
emtrends: Callable[..., Means] = as_function(LinearModel.emtrends)
fitted: Callable[..., SeriesOrFrame] = as_function(LinearModel.fitted)
glance = as_function(LinearModel.glance)
hatvalues = as_function(LinearModel.hatvalues)
influence_measures = as_function(LinearModel.influence_measures)
knots = as_function(LinearModel.knots)
levene_test = as_function(LinearModel.levene_test)
linear_hypothesis = as_function(LinearModel.linear_hypothesis)
ncv_test = as_function(LinearModel.ncv_test)
outlier_test = as_function(LinearModel.outlier_test)
plot: Callable[..., "Figure"] = as_function(LinearModel.plot)
predict: Predicting = _retyped(LinearModel.predict)
reset_test = as_function(LinearModel.reset_test)
residuals: Callable[..., SeriesOrFrame] = as_function(LinearModel.residuals)
robust: MakingRobust = _retyped(LinearModel.robust)
roc = as_function(LinearModel.roc)
rstandard = as_function(LinearModel.rstandard)
rstudent = as_function(LinearModel.rstudent)
save = as_function(LinearModel.save)
score: Callable[..., Any] = as_function(LinearModel.score)
shapiro_test = as_function(LinearModel.shapiro_test)
step: Refitting = _retyped(LinearModel.step)
summary: Summarizing = _retyped(LinearModel.summary)
tidy: Callable[..., Table] = as_function(LinearModel.tidy)
update: Refitting = _retyped(LinearModel.update)
vcov = as_function(LinearModel.vcov)
vif = as_function(LinearModel.vif)
resid: Callable[..., SeriesOrFrame] = as_function(LinearModel.residuals)
resid.__name__ = resid.__qualname__ = "resid"
contrast = as_function(Means.contrast)
pairs = as_function(Means.pairs)


def deviance(fit: Any) -> Any:
    """The same as `fit.deviance`.

    >>> round(deviance(lm("medv ~ lstat", Boston)))
    19472
    """
    value = member_of(fit, "deviance", "deviance")  # several responses have one each
    return value if isinstance(value, pd.Series) else float(value)


def logLik(fit: Any) -> float:
    """The same as `fit.loglik`.

    >>> round(logLik(lm("medv ~ lstat", Boston)), 1)
    -1641.5
    """
    return float(member_of(fit, "loglik", "logLik"))


def nobs(fit: Any) -> int:
    """The same as `fit.nobs`.

    >>> nobs(lm("Salary ~ Hits", Hitters))
    263
    """
    return int(member_of(fit, "nobs", "nobs"))


def coef(fit: Any, *arguments: Any, **options: Any) -> Any:
    """The same as `fit.coef(...)`. Of a summary, as in R, it is the table of coefficients.

    >>> coef(lm("medv ~ lstat", Boston)).round(2).tolist()
    [34.55, -0.95]
    """
    if isinstance(fit, Summary):
        return fit.coefficients
    return as_function(LinearModel.coef)(fit, *arguments, **options)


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


def boot(
    data: Any,
    statistic: Callable[[Any, Integers], Any] | int | None = None,
    R: int = 1000,
    *,
    seed: "Seed" = 0,
    level: float = 0.95,
) -> Table:
    """Bootstrap `statistic(data, rows)`, where `rows` are positions: its bias, error and interval.

    The statistic gives a number or several; a Series or a dict names them. With a stream from
    `set_seed` as `seed`, the resamples are those of R's `boot`. The result has `replicates`.
    `boot(fit, R)` is `fit.boot(R)`.

    >>> boot(Boston["medv"], lambda y, rows: y.iloc[rows].median(), seed=set_seed(1)).iloc[0, :3]
    original      21.200000
    bias           0.022950
    std. error     0.377808
    Name: t1*, dtype: float64
    """
    from linreg.selection.validation.bootstrap import bootstrap_statistic
    from linreg.selection.validation.scoring import takes_two

    if isinstance(data, Model):
        if callable(statistic):
            raise LinregError("boot(fit) is for its coefficients. For a statistic, pass the data.")
        model: Any = data  # one with no standard errors says that it has no boot
        return model.boot(R if statistic is None else statistic, seed=seed, level=level)
    shape: Any = getattr(data, "shape", ())  # a lazy table does not know its own
    is_held = bool(shape) and isinstance(shape[0], int)
    if not (is_held or isinstance(data, list | tuple | range)):
        raise LinregError(
            f"boot takes a table in memory, an array or a list, not a {type(data).__name__}. "
            "For a fit's coefficients, pass the fit."
        )
    if len(data) < 2:
        raise LinregError("The bootstrap needs at least two rows.")
    if not (callable(statistic) and takes_two(statistic)):
        raise LinregError(
            "statistic must be a function of the data and the positions of a resample's rows, "
            f"such as lambda d, rows: d.iloc[rows].mean(); got {statistic!r:.60}."
        )
    return bootstrap_statistic(data, statistic, R, seed, level)


def load(
    path: str | PathLike[str],
    *,
    data: Any = None,
    functions: Mapping[str, Callable[..., Any]] | None = None,
) -> "LoadedModel":
    """Open a fit that `fit.save(path)` wrote, in this or any earlier version. It runs no code.

    data: the rows that were fitted, for the verbs that need them, such as `residuals` and `plot`.
        Other rows are refused. `summary`, `predict`, `emmeans` and the like need none.
    functions: your own functions that the formula calls, by name.

    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     lm("medv ~ lstat", Boston).save(f"{folder}/fit.linreg")
    ...     fit = load(f"{folder}/fit.linreg", data=Boston)
    >>> fit.residuals().head(2).round(3).tolist()
    [-5.823, -4.27]
    """
    from linreg.storage import files

    kind, fit = files.load(path, data, functions)
    return model_class(kind)(fit)
