"""Several fits in one table."""

from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from math import nan
from typing import Any

import pandas as pd

from linreg.arrays import Floats
from linreg.errors import LinregError
from linreg.fitting.fit import Fit
from linreg.fitting.generalized.fit import GeneralizedFit
from linreg.fitting.knn import NeighbourFit
from linreg.fitting.linear import LinearFit
from linreg.inference.anova.nested_fits import require_same_weights, table_of_nested
from linreg.inference.anova.nesting import is_nested, kind_of
from linreg.inference.anova.same_rows import require_same_rows
from linreg.inference.coefficients import standard_errors
from linreg.report.table import Table
from linreg.selection.validation.costs import Cost, check_cost
from linreg.selection.validation.cross_validation import cross_validate
from linreg.selection.validation.folds import folds_of, is_leave_one_out

AnyFit = Fit | NeighbourFit

_ORDER = (
    "n",
    "df",
    "Adj. R2",
    "sigma",
    "AIC",
    "BIC",
    "CV error",
    "F",
    "Pr(>F)",
    "Chisq",
    "Pr(>Chi)",
)


class Comparison(Table):
    """A row for each model. `coefficients` and `standard_errors` have a column for each.

    >>> small, large = lm("medv ~ lstat", Boston), lm("medv ~ lstat + age", Boston)
    >>> compare(small, large).coefficients
                  small    large
    (Intercept)   34.55 33.22276
    lstat         -0.95 -1.03207
    age                  0.03454
    """

    _metadata = [*Table._metadata, "coefficients", "standard_errors"]  # noqa: RUF012
    coefficients: Table
    standard_errors: Table


def side_by_side(fits: Mapping[str, AnyFit], folds: Any, seed: int, cost: Cost | None) -> Table:
    same_weights = require_same_rows([fit.data for fit in fits.values()])
    rows = {name: _figures(fit) for name, fit in fits.items()}
    gaps = []  # a figure that one model cannot have is no reason to refuse the table

    def add(name: str, what: str, figures: Callable[..., dict[str, float]], *given: Any) -> None:
        try:
            rows[name] |= figures(*given)
        except LinregError as error:
            gaps.append(f"{name} has no {what}. {error}")

    if folds is not None:
        check_cost(cost)
        if not is_leave_one_out(folds):
            folds_of(next(iter(fits.values())).data, folds, seed)  # bad folds are no model's fault
        for name, fit in fits.items():
            rows[name]["CV error"] = nan
            add(name, "CV error", _cv_error, fit, folds, seed, cost)
    for (above, name), comparable in zip(pairwise(fits), same_weights, strict=True):
        if comparable:
            add(name, "test", _test, fits[above], fits[name])
    return _table(fits, pd.DataFrame(rows.values(), list(rows), dtype=float), gaps)


def _table(fits: Mapping[str, AnyFit], values: pd.DataFrame, gaps: list[str]) -> Table:
    regressions = {name: fit for name, fit in fits.items() if isinstance(fit, Fit)}
    table = Comparison.of(
        values[[column for column in _ORDER if column in values]],
        heading="".join(f"{name}: {_described(fit)}\n" for name, fit in fits.items()),
        footer="\n".join([*_remarks(regressions, values), *gaps]),
        style="sparse",
        digits=4,
    )
    table.__dict__["coefficients"] = _by_coefficient(regressions, lambda fit: fit.coefficients)
    table.__dict__["standard_errors"] = _by_coefficient(regressions, standard_errors)
    return table


def _remarks(fits: Mapping[str, Fit], values: pd.DataFrame) -> Iterator[str]:
    if "F" in values or "Chisq" in values:
        yield "A test compares a model with the one above it, where the two are nested."
    if len(set(map(_is_discrete, fits.values()))) > 1:
        yield "AIC and BIC do not compare a model of counts with a continuous one."
    for name, fit in fits.items():
        yield from (f"{name}: {note}" for note in fit.notes)


def _cv_error(fit: AnyFit, folds: Any, seed: int, cost: Cost | None) -> dict[str, float]:
    return {"CV error": cross_validate(fit, folds, seed, cost).error}


def _figures(fit: AnyFit) -> dict[str, float]:
    figures: dict[str, float] = {"n": fit.data.tally.weighted}
    if isinstance(fit, LinearFit):
        figures |= {"Adj. R2": fit.adj_r_squared, "sigma": fit.scale}
    if isinstance(fit, Fit):
        figures |= {"df": fit.rank, "AIC": fit.aic, "BIC": fit.bic}
    return figures


def _test(before: AnyFit, fit: AnyFit) -> dict[str, float]:
    if not (isinstance(before, Fit) and isinstance(fit, Fit)) or before.rank == fit.rank:
        return {}
    if not is_nested(*sorted((before, fit), key=lambda model: model.rank)):
        return {}
    require_same_weights([before, fit])
    last = table_of_nested([before, fit]).iloc[-1]
    if "F" in last:
        return {"F": last["F"], "Pr(>F)": last["Pr(>F)"]}
    statistic = last["Chisq"] if "Chisq" in last else abs(last["Deviance"])  # Wald's, or the ratio
    return {"Chisq": statistic, "Pr(>Chi)": last.iloc[-1]}


def _is_discrete(fit: Fit) -> bool:
    return isinstance(fit, GeneralizedFit) and fit.family.reaches_bounds


def _described(fit: AnyFit) -> str:
    spec = fit.data.spec
    if isinstance(fit, NeighbourFit):
        return f"{spec.formula.text} (KNN, k = {fit.k})"
    remarks = [kind_of(fit)] if isinstance(fit, GeneralizedFit) else []
    remarks += [
        f"{name} = {text}" for name, text in spec.shown.items() if name in ("weights", "offset")
    ]
    if fit.sandwich is not None:
        remarks.append(fit.sandwich.description)
    return spec.formula.text + (f" ({', '.join(remarks)})" if remarks else "")


def _by_coefficient(fits: Mapping[str, Fit], values_of: Callable[[Fit], Floats]) -> Table:
    columns = {
        name: dict(zip(fit.design.names, values_of(fit), strict=True)) for name, fit in fits.items()
    }
    names = list({coefficient: None for column in columns.values() for coefficient in column})
    return Table.of(pd.DataFrame(columns, names, dtype=float), style="sparse", digits=4)
