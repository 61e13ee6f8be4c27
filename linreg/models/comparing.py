"""`compare`."""

from typing import Any

from linreg.errors import LinregError
from linreg.expressions.caller import Caller
from linreg.models.base import fit_in
from linreg.report.table import Table
from linreg.selection.compare import side_by_side
from linreg.selection.validation.cross_validation import Cost


def compare(
    *fits: Any, folds: Any = 10, seed: int = 0, cost: Cost | None = None, **named: Any
) -> Table:
    """A row for each fit: n, df, adjusted R-squared, sigma, AIC, BIC and cross-validated error.

    `df` counts the coefficients. Where a fit and the one before it are nested, they are tested.
    All share their folds, which are given as to `cv`; `folds=None` leaves cross-validation out.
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
    given = [*fits, *named.values()]
    strangers = [model for model in given if fit_in(model) is None]
    if strangers or not given:
        got = f"a {type(strangers[0]).__name__}" if strangers else "none"
        raise LinregError(
            f"compare takes fits from lm, glm or knnreg, as in compare(m0, m1); got {got}."
        )
    caller = Caller()
    numbered = [f"Model {number}" for number in range(1, len(fits) + 1)]
    names = [caller.name_of(fit, number) for fit, number in zip(fits, numbered, strict=True)]
    if len({*names, *named}) < len(given):
        names = numbered
    models = dict(zip(names, fits, strict=True)) | named
    return side_by_side({name: model._fit for name, model in models.items()}, folds, seed, cost)
