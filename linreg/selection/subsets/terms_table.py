"""Score the best set of terms of each size, and choose among the sizes."""

from typing import Any

import numpy as np
import pandas as pd

from linreg.errors import LinregError, whole_number
from linreg.fitting.fit import Fit
from linreg.progress import tracked
from linreg.report.table import Table
from linreg.selection.pool import on_same_rows, pool_of
from linreg.selection.subsets.best_terms import Terms, best_of_each_size
from linreg.selection.validation.cross_validation import cross_validate


def choose_terms(full: Fit, ic: str, nvmax: int | None, folds: Any, seed: int) -> tuple[Fit, Table]:
    """The best fit of all, and a row for the best of each size."""
    terms, pool = full.design.plain_terms, pool_of(full.spec, full)
    if not terms:
        raise LinregError("There are no predictors to choose among. Add some to the formula.")
    most = len(terms) if nvmax is None else min(whole_number("nvmax", nvmax), len(terms))
    charge = {"AIC": 2.0, "BIC": float(np.log(full.nobs))}.get(ic, 0.0)
    subsets = best_of_each_size(full, charge, most)
    fits = [pool.fit(terms[i] for i in subset) for subset in subsets]
    if ic in ("AIC", "BIC"):
        scores = [fit.aic if ic == "AIC" else fit.bic for fit in fits]
    else:
        scores = [
            cross_validate(_alone(full, subset), folds if ic == "CV" else "loo", seed, None).error
            for subset in tracked(subsets, "Sizes", len(subsets))
        ]
    rows = [
        [full.design.intercept, *(i in subset for i in range(len(terms))), fit.loglik, score]
        for subset, fit, score in zip(subsets, fits, scores, strict=True)
    ]
    sizes = pd.Index(map(len, subsets), name="size")
    table = pd.DataFrame(rows, sizes, ["(Intercept)", *full.design.labels, "logLik", ic])
    return _alone(full, subsets[_winner(fits, scores)]), Table.of(table)


def _alone(full: Fit, subset: Terms) -> Fit:
    """The ordinary fit of some of the terms, on the same rows."""
    formula = full.spec.formula.with_terms(full.design.plain_terms[i] for i in subset)
    return full.refitted(on_same_rows(full.data, formula))


def _winner(fits: list[Fit], scores: list[float]) -> int:
    """The scores of perfect fits differ by rounding alone, so the smallest of those wins."""
    for i, fit in enumerate(fits):
        if fit.has_normal_errors and fit.deviance <= fit.deviance_floor:
            return i
    return int(np.nan_to_num(scores, nan=np.inf).argmin())
