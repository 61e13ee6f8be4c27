"""Several fits in one table: `compare`, `AIC` and `BIC` to choose, and `regtable` to report."""

from collections.abc import Callable, Iterator, Mapping, Sequence, ValuesView
from itertools import chain
from math import inf
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

from linreg.errors import LinregError, warn
from linreg.expressions.caller import Caller
from linreg.fitting.fitted import REFITTED, Fitted
from linreg.habits import refuse_unknown
from linreg.models.base import fit_in
from linreg.models.estimated import fits_of
from linreg.report.table import Table

if TYPE_CHECKING:
    from linreg.fitting.losses import Cost
    from linreg.inference.regtable.table import RegressionTable
    from linreg.random_stream import Seed


def compare(
    *fits: Any,
    folds: Any = 10,
    seed: "Seed" = 0,
    cost: "Cost | None" = None,
    newdata: Any = None,
    **named: Any,
) -> Table:
    """A row for each fit: n, df, adjusted R-squared, sigma, AIC, BIC and cross-validated error.

    `df` counts the coefficients. Where a fit and the one before it are nested, they are tested.
    All share their folds, which are given as to `cv`; `folds=None` leaves cross-validation out.
    With `newdata`, the error on those rows takes its place. All are scored by one `cost`, on the
    rows that every one of them can predict.
    Fits given by keyword go by that name. The result's `coefficients` has the estimates side by
    side, and both have `to_markdown()`, `to_latex()` and `to_html()`.

    >>> line, curve = lm("mpg ~ horsepower", Auto), lm("mpg ~ poly(horsepower, 2)", Auto)
    >>> compare(line, curve, folds="loo")
    line: mpg ~ horsepower
    curve: mpg ~ poly(horsepower, 2)
    <BLANKLINE>
            n df Adj. R2 sigma  AIC  BIC CV error     F Pr(>F)
    line  392  2  0.6049 4.906 2363 2375    24.23
    curve 392  3  0.6860 4.374 2274 2290    19.25 101.6 <2e-16
    A test compares a model with the one above it, where the two are nested.
    """
    from linreg.selection.compare import side_by_side

    others = (name for name, value in named.items() if fit_in(value) is None)
    refuse_unknown("compare", others, compare.__kwdefaults__ or ())
    given = [*fits, *named.values()]
    strangers = [model for model in given if fit_in(model) is None]
    if strangers or not given:
        got = f"a {type(strangers[0]).__name__}" if strangers else "none"
        raise LinregError(
            f"compare takes fits, such as those of lm or lasso, as in compare(m0, m1); got {got}."
        )
    models = _by_name(fits, named, "Model {}")
    records = {name: model._fit for name, model in models.items()}
    return side_by_side(records, folds, seed, cost, newdata)


def AIC(fit: Any, *others: Any, k: float = 2) -> Any:
    """`fit.aic`, with a charge of `k` for each parameter. Several fits give a table.

    >>> line, curve = lm("mpg ~ horsepower", Auto), lm("mpg ~ poly(horsepower, 2)", Auto)
    >>> AIC(line, curve)
          df      AIC
    line   3 2363.324
    curve  4 2274.354
    """
    if not (isinstance(k, Real) and 0 <= float(k) < inf):
        raise LinregError(f"k must be a number of at least 0; got {k!r}.")
    return _criterion("AIC", (fit, *others), lambda one, df: one.aic + (k - 2) * df)


def BIC(fit: Any, *others: Any) -> Any:
    """`fit.bic`. Several fits give a table, as in `AIC`.

    >>> round(BIC(lm("mpg ~ horsepower", Auto)), 1)
    2375.2
    """
    return _criterion("BIC", (fit, *others), lambda one, df: one.bic)


def _criterion(name: str, models: tuple[Any, ...], of: Callable[[Fitted, float], float]) -> Any:
    given = fits_of(models)
    fits = [fit.comparable_with(given) for fit in given]
    df = [fit.n_parameters for fit in fits]
    values = list(map(of, fits, df))
    if len(fits) == 1:
        return float(values[0])
    note = "" if fits == given else REFITTED
    if len({(fit.nobs, fit.spec.formula.response) for fit in fits}) > 1:
        note = f"These fits differ in their rows or response, so {name} cannot be compared."
        warn(note)
    names = list(_by_name(models, {}, "Model {}"))
    return Table.of({"df": df, name: values}, names, footer=note, style="frame")


def regtable(
    *fits: Any,
    statistic: Literal["auto", "se", "t", "z", "p", "ci"] | None = "auto",
    stars: bool | Sequence[float] | None = None,
    digits: int | None = None,
    keep: str | Sequence[str] | None = None,
    drop: str | Sequence[str] | None = None,
    rename: Mapping[str, str] | None = None,
    exponentiate: bool | Sequence[bool] = False,
    gof: str | Sequence[str] | None = None,
    rows: Mapping[str, Sequence[Any]] | None = None,
    title: str | None = None,
    label: str | None = None,
    notes: str | Sequence[str | bool] | bool | None = None,
    layout: Literal["tall", "wide"] = "tall",
    level: float = 0.95,
    intervals: Literal["wald", "profile"] = "wald",
    escape: bool = True,
    **named: Any,
) -> "RegressionTable":
    """The table for a paper, with a column for each fit. Give fits alone, by keyword or in a dict.

    A list of fits under one name shares a column, as crude odds ratios do.

    statistic: what stands under each estimate: "se", "t", "p", "ci" (at `level`) or None.
        In a wide table, "se" or "t" adds a column.
    stars: False for none, or the p-values that earn one more, such as (0.1, 0.05, 0.01).
        A wide table has none unless you ask.
    digits: the decimals, 3 or in a wide table 2. A very small number gets more.
    keep, drop: names of terms or coefficients, or patterns such as "educ*" and "^educ". `keep` also
        gives the order. A factor that is left out becomes a row of Yes and No, as a clustered
        fit's fixed effects are unless `keep` names them.
    rename: new labels for variables, coefficients, responses and the rows at the foot.
    exponentiate: odds ratios and rate ratios; or True or False for each column.
    gof: the rows at the foot, from "n", "r2", "adj_r2", "sigma", "deviance", "loglik", "aic",
        "bic" and "covariance".
    rows: your own, as a dict from a label to a value for each column.
    title, label, notes: the caption; LaTeX's label; more notes, or False for none at all.
    layout: "wide" puts each estimate, its interval and its p-value on one line.
    intervals: "profile" gives those of `tidy` and `confint` for a glm.
    escape: False exports the labels, rows, title and notes that you give as they are written.

    >>> line, wider = lm("medv ~ lstat", Boston), lm("medv ~ lstat + age", Boston)
    >>> regtable(line, robust=wider.robust("HC3"))
    =================================
                   line      robust
    ---------------------------------
    (Intercept)  34.554***  33.223***
                 (0.563)    (0.736)
    lstat        -0.950***  -1.032***
                 (0.039)    (0.079)
    age                      0.035*
                            (0.017)
    ---------------------------------
    n               506        506
    R²             0.544      0.551
    AIC           3289.0     3283.0
    Covariance   classical     HC3
    =================================
    Response: medv.
    Standard errors in parentheses.
    * p < 0.05, ** p < 0.01, *** p < 0.001
    """
    from linreg.inference.regtable.cells import Layout
    from linreg.inference.regtable.table import regression_table

    match fits:
        case (Mapping() as given,):
            fits, named = (), {str(name): fit for name, fit in given.items()} | named
        case (list() | tuple() | Iterator() | ValuesView() as given,):
            fits = tuple(given)
    for model in chain.from_iterable(map(_members, (*fits, *named.values()))):
        fit = fit_in(getattr(model, "fit", model))  # a path's cross-validation holds the path
        if fit is not None and not isinstance(fit, Fitted):
            raise LinregError(
                f"There is no column for {fit.description}. Penalized, component and nearest-"
                "neighbour fits have no standard errors or p-values, and those of a refit would "
                "ignore how it was chosen. To set such fits beside others, use compare(m0, m1)."
            )
    others = (name for name, value in named.items() if fit_in(_members(value)[0]) is None)
    refuse_unknown("regtable", others, regtable.__kwdefaults__ or ())
    if not (models := _by_name(fits, named, "({})")):
        raise LinregError("regtable needs at least one fit, as in regtable(m0, m1).")
    return regression_table(
        {name: fits_of(_members(given)) for name, given in models.items()},
        Layout.of(layout, statistic, stars, digits, level, intervals, escape),
        keep=keep,
        drop=drop,
        rename=rename,
        exponentiate=exponentiate,
        gof=gof,
        rows=rows,
        title=title,
        label=label,
        notes=notes,
    )


def _members(column: Any) -> list[Any]:
    return list(column) if isinstance(column, list | tuple) and column else [column]


def _by_name(fits: Sequence[Any], named: dict[str, Any], numbering: str) -> dict[str, Any]:
    """Each fit goes by its keyword, or by the caller's variable, or else by its number."""
    caller = Caller()
    numbered = [numbering.format(number) for number in range(1, len(fits) + 1)]
    names = [caller.name_of(fit, number) for fit, number in zip(fits, numbered, strict=True)]
    if len({*names, *named}) < len(fits) + len(named):
        names = numbered
    return dict(zip(names, fits, strict=True)) | named
