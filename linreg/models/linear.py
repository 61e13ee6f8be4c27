"""`lm` and the model it returns."""

from collections.abc import Mapping
from typing import Any

from linreg.design.specification import specify
from linreg.fitting.linear import LinearFit, fit_linear
from linreg.habits import OF_LM, hinting
from linreg.inference.summary import LinearSummary
from linreg.models.regression import Regression, tolerance


class LinearModel(Regression[LinearFit]):
    """A fitted linear model, from `lm`. It is immutable, and later edits to the data miss it.

    >>> round(lm("medv ~ lstat", Boston).r_squared, 4)
    0.5441
    """

    __slots__ = ()
    _HINTS = OF_LM

    @property
    def r_squared(self) -> float:
        """The share of variation explained: about the mean, or about zero with no intercept."""
        return self._fit.r_squared

    @property
    def adj_r_squared(self) -> float:
        """R-squared with a charge for each coefficient."""
        return self._fit.adj_r_squared

    def summary(self) -> LinearSummary:
        """R's summary. It has `coefficients`, `sigma`, `r_squared`, `fstatistic` and `p_value`.

        >>> lm("medv ~ lstat", Boston).summary()
        Call:
        lm(formula = medv ~ lstat, data = Boston)
        ...
                    Estimate Std. Error t value Pr(>|t|)
        (Intercept) 34.55384    0.56263   61.41   <2e-16 ***
        lstat       -0.95005    0.03873  -24.53   <2e-16 ***
        ...
        F-statistic: 601.6 on 1 and 504 DF,  p-value: < 2.2e-16
        """
        return LinearSummary(self._fit)


@hinting(family="glm(formula, data, family=)")
def lm(
    formula: str,
    data: Any = None,
    *,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Mapping[str, Any] | None = None,
    na_action: str = "omit",
    tol: float | None = None,
) -> LinearModel:
    """Fit a linear model by least squares.

    formula: R's formula, such as "log(y) ~ x * g + I(x^2)".
    data: a pandas, polars or pyarrow table, or a dict of columns. For large data, a Dask
        DataFrame, a polars LazyFrame, or a function that returns a fresh iterator of frames.
        Names that are not columns come from your own variables.
    weights, offset: text such as "1/x", an array, or a Series, which is matched by its index.
    subset: a condition such as "year > 2004", booleans, positions from 0, or a pd.Index of labels.
    contrasts: for each factor "treatment", "sum", "helmert", "poly" or a matrix.
    na_action: "omit" drops incomplete rows; "exclude" also gives them NaN in per-row results;
        "fail" refuses them.
    tol: alias a column if less than this share of it is new. R's is 1e-7. By default a column
        is aliased only if what is new in it is rounding error.

    >>> lm("medv ~ lstat + age", Boston)
    Call:
    lm(formula = medv ~ lstat + age, data = Boston)
    <BLANKLINE>
    Coefficients:
    (Intercept)        lstat          age
       33.22276     -1.03207      0.03454
    """
    spec = specify(
        formula,
        data,
        weights=weights,
        subset=subset,
        offset=offset,
        contrasts=contrasts,
        na_action=na_action,
    )
    return LinearModel._announced(fit_linear(spec, tolerance(tol)))
