"""`lm` and the model it returns."""

from collections.abc import Mapping, Sequence
from math import nan
from typing import TYPE_CHECKING, Any, Literal

from linreg.choices import NaAction
from linreg.design.specification import Specification, specify
from linreg.fitting.fit import Fit
from linreg.fitting.linear import LinearFit
from linreg.habits import OF_LM, hinting
from linreg.inference.summary import LinearSummary
from linreg.kind_table import from_kind
from linreg.models.regression import Regression, tolerance
from linreg.report.table import Table

if TYPE_CHECKING:
    from linreg.diagnostics.checks.findings import Diagnosis
    from linreg.diagnostics.results import HypothesisTest


class LinearModel(Regression[LinearFit]):
    """A fitted linear model, from `lm`. It is immutable, and later edits to the data miss it.

    >>> round(lm("medv ~ lstat", Boston).r_squared, 4)
    0.5441
    """

    __slots__ = ()
    _HINTS = OF_LM
    _RECORD = "linreg.storage.regressions:LinearFile"

    @property
    def r_squared(self) -> float:
        """The share of variation explained: about the mean, or about zero with no intercept."""
        return float(self._fit.r_squared)

    @property
    def adj_r_squared(self) -> float:
        """R-squared with a charge for each coefficient."""
        return float(self._fit.adj_r_squared)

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

    def effect_sizes(
        self,
        type: int | str = 2,
        *,
        level: float = 0.95,
        alternative: Literal["greater", "two.sided"] = "greater",
    ) -> Table:
        """Each term's eta squared, partial eta and omega squared, and Cohen's f.

        `type` is that of the sums of squares: 1 as in `anova`, 2 or 3 as in `Anova`. The interval
        is for `eta2_partial`. It is one-sided as the F test is, unless `alternative="two.sided"`.

        >>> lm("Sales ~ ShelveLoc + Price", Carseats).effect_sizes()["eta2_partial"].round(2)
        ShelveLoc    0.43
        Price        0.33
        Name: eta2_partial, dtype: float64
        """
        return from_kind("effect_sizes")(self._fit, type, level, alternative)

    def levene_test(
        self, by: str | Sequence[str] | None = None, *, center: Literal["median", "mean"] = "median"
    ) -> "HypothesisTest":
        """Is the spread the same in every cell of the model's factors, or of those in `by`?

        `center` is "median" (Brown and Forsythe's form) or "mean" (Levene's own).

        >>> lm("Sales ~ ShelveLoc", Carseats).levene_test().df
        (2, 397)
        """
        from linreg.diagnostics.spread_and_shape import levene_test

        return levene_test(self._fit, by, center)

    def _sequential_anova(self, test: str | None) -> Table:
        from linreg.inference.anova.sequential import variance_table

        return variance_table(self._fit, test)

    def _diagnosis(self, name: str) -> "Diagnosis":
        from linreg.diagnostics.checks.diagnose import lm_checks

        return lm_checks(self._fit, name)

    def _own_figures(self) -> dict[str, float]:
        summary = LinearSummary(self._fit)
        f = summary.fstatistic
        test = {"statistic": f.value, "p.value": summary.p_value, "df": f.numdf or nan}
        return self._fit.figures | test

    def _refitted(self, spec: Specification, like: Fit) -> Any:
        """The change may bring in or take away `cbind()` or `Error()`, and so change the class."""
        from linreg.inference.covariance.sandwich import as_robust_as

        model = from_kind("model_for")(spec, like.tol)
        return model if like.sandwich is None else type(model)(as_robust_as(model._fit, like))


@hinting(family="glm(formula, data, family=)")
def lm(
    formula: str,
    data: Any = None,
    *,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Mapping[str, Any] | None = None,
    na_action: NaAction = "omit",
    tol: float | None = None,
) -> LinearModel:
    """Fit a linear model by least squares.

    formula: R's formula, such as "log(y) ~ x * g + I(x^2)". With "cbind(a, b) ~ x" or a matrix
        on the left, the result is a `MultivariateModel`.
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
    spec = specify(formula, data, weights, subset, offset, contrasts, na_action)
    return from_kind("model_for")(spec, tolerance(tol))
