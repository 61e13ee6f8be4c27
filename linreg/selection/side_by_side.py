"""Several fits in one table."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from linreg.errors import LinregError
from linreg.fitting.fit import Fit
from linreg.fitting.generalized import GeneralizedFit
from linreg.fitting.linear import LinearFit
from linreg.fitting.neighbours import NeighbourFit
from linreg.inference.coefficients import standard_errors
from linreg.inference.comparison import comparison_table
from linreg.inference.nesting import is_nested, kind_of, require_same_rows
from linreg.report.table import Table
from linreg.selection.cross_validation import Cost, cross_validate
from linreg.selection.folds import folds_of, is_leave_one_out

AnyFit = Fit | NeighbourFit
_TEST_COLUMNS = {
    "F": "F",
    "Chisq": "Chisq",
    "Pr(>F)": "Pr(>F)",
    "Pr(>Chi)": "Pr(>Chi)",
    "Pr(>Chisq)": "Pr(>Chi)",
}


class Comparison(Table):
    """A row for each model. `coefficients` and `standard_errors` have a column for each.

    >>> small, large = lm("medv ~ lstat", Boston), lm("medv ~ lstat + age", Boston)
    >>> compare(small, large).coefficients
                  small    large
    (Intercept) 34.5538 33.22276
    lstat       -0.9500 -1.03207
    age                  0.03454
    """

    _metadata = [*Table._metadata, "coefficients", "standard_errors"]  # noqa: RUF012
    coefficients: Table
    standard_errors: Table


def side_by_side(fits: Mapping[str, AnyFit], folds: Any, seed: int, cost: Cost | None) -> Table:
    same_weights = require_same_rows([fit.data for fit in fits.values()])
    rows, notes = {name: _figures(fit) for name, fit in fits.items()}, []
    if folds is not None and not is_leave_one_out(folds):
        folds_of(next(iter(fits.values())).data, folds, seed)  # bad folds are no model's fault
    for name, fit in fits.items() if folds is not None else ():
        try:
            rows[name]["CV error"] = cross_validate(fit, folds, seed, cost).error
        except LinregError as error:
            rows[name]["CV error"] = np.nan
            notes.append(f"{name} has no CV error. {error}")
    for ((_, before), (name, fit)), comparable in zip(
        pairwise(fits.items()), same_weights, strict=True
    ):
        rows[name] |= _test(before, fit) if comparable else {}
    order = [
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
    ]
    values = pd.DataFrame(rows.values(), list(rows), dtype=float)
    values = values[[column for column in order if column in values]]
    if values.columns.str.startswith("Pr(").any():
        notes.insert(0, "A test compares a model with the one above it, where the two are nested.")
    if len({_is_discrete(fit) for fit in fits.values() if isinstance(fit, Fit)}) > 1:
        notes.append("AIC and BIC do not compare a model of counts with a continuous one.")
    notes += [f"{name}: {note}" for name, fit in fits.items() for note in getattr(fit, "notes", ())]
    heading = "\n".join(f"{name}: {_described(fit)}" for name, fit in fits.items())
    table = Comparison.of(
        values, heading=heading + "\n", footer="\n".join(notes), style="sparse", digits=4
    )
    regressions = {name: fit for name, fit in fits.items() if isinstance(fit, Fit)}
    vars(table)["coefficients"] = _by_coefficient(regressions, lambda fit: fit.coefficients)
    vars(table)["standard_errors"] = _by_coefficient(regressions, standard_errors)
    return table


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
    last = comparison_table([before, fit]).iloc[-1]
    test = {_TEST_COLUMNS[name]: value for name, value in last.items() if name in _TEST_COLUMNS}
    return test if len(test) == 2 else test | {"Chisq": abs(last["Deviance"])}


def _is_discrete(fit: Fit) -> bool:
    return isinstance(fit, GeneralizedFit) and fit.family.reaches_bounds


def _described(fit: AnyFit) -> str:
    spec = fit.data.spec
    if isinstance(fit, NeighbourFit):
        return f"{spec.formula.text} (KNN, k = {fit.k})"
    remarks = [kind_of(fit)] * isinstance(fit, GeneralizedFit)
    remarks += [f"weights = {spec.shown['weights']}"] if "weights" in spec.shown else []
    remarks += [fit.sandwich.description] if fit.sandwich else []
    return spec.formula.text + (f" ({', '.join(remarks)})" if remarks else "")


def _by_coefficient(fits: Mapping[str, Fit], values_of: Any) -> Table:
    columns = {
        name: dict(zip(fit.design.names, values_of(fit), strict=True)) for name, fit in fits.items()
    }
    names = list({coefficient: None for column in columns.values() for coefficient in column})
    return Table.of(pd.DataFrame(columns, names, dtype=float), style="sparse", digits=4)
