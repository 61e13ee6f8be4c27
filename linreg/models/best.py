"""`bestglm` and its result."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from linreg.design.specification import specify
from linreg.errors import LinregError, one_of, whole_number
from linreg.fitting.families import family_of
from linreg.fitting.fit import Fit
from linreg.fitting.generalized import fit_generalized
from linreg.fitting.linear import fit_linear
from linreg.models.generalized import GeneralizedModel
from linreg.models.linear import LinearModel
from linreg.progress import tracked
from linreg.report.printout import Exportable, Part
from linreg.report.table import Table
from linreg.selection.best_terms import best_generalized, best_linear
from linreg.selection.cross_validation import cross_validate
from linreg.selection.pool import Pool, on_same_rows


@dataclass(frozen=True, eq=False, repr=False)
class BestModel(Exportable):
    """`best_model` is an ordinary fit. `subsets` has the best of each size, with its criterion.

    >>> bestglm("medv ~ lstat + indus + rm", Boston).subsets["BIC"].round().tolist()
    [3692.0, 3302.0, 3190.0, 3194.0]
    """

    best_model: LinearModel | GeneralizedModel
    subsets: Table

    def _parts(self) -> list[Part]:
        return [self.subsets, "", f"Best by {self.subsets.columns[-1]}: {self.best_model.formula}"]


def bestglm(
    formula: str,
    data: Any = None,
    *,
    family: str = "gaussian",
    ic: str = "BIC",
    nvmax: int | None = None,
    link: str | None = None,
    weights: Any = None,
    subset: Any = None,
    folds: Any = 10,
    seed: int = 0,
) -> BestModel:
    """Search all subsets of whole terms, keeping main effects under their interactions.

    `ic` is "AIC", "BIC", "CV" or "LOOCV". The first two are minimized exactly. The last two
    choose among the subsets that have the least deviance for their size; "CV" uses `folds` and
    `seed`. `nvmax` is the most terms to allow. A Gaussian model comes back as an `lm` fit.

    >>> bestglm("default ~ .", Default, family="binomial").best_model.formula
    'default ~ student + balance'
    """
    ic, chosen = one_of("ic", ic, ("AIC", "BIC", "CV", "LOOCV")), family_of(family, link)
    if chosen.loglik is None and ic in ("AIC", "BIC"):
        raise LinregError(f"The {chosen.name} family has no likelihood, so no {ic}. Use ic='CV'.")
    is_linear = chosen.is_linear
    spec = specify(formula, data, weights=weights, subset=subset)
    full: Fit = fit_linear(spec) if is_linear else fit_generalized(spec, chosen)
    terms, pool = full.design.plain_terms, Pool(spec, full)
    if not terms:
        raise LinregError("There are no predictors to choose among.")
    most = len(terms) if nvmax is None else min(whole_number("nvmax", nvmax), len(terms))
    charge = {"AIC": 2.0, "BIC": float(np.log(full.nobs))}.get(ic, 0.0)
    subsets = (best_linear if is_linear else best_generalized)(full, charge, most)
    rows = []
    for members in tracked(subsets, "Sizes", len(subsets)):
        fit = pool.fit(pool.design(terms[i] for i in members))
        if charge:
            score = fit.aic if ic == "AIC" else fit.bic
        else:
            alone = full.refitted(on_same_rows(full.data, fit.design.plain_terms))
            score = cross_validate(alone, folds if ic == "CV" else "loo", seed, None).error
        rows.append(
            [full.design.intercept, *(i in members for i in range(len(terms))), fit.loglik, score]
        )
    sizes = pd.Index(map(len, subsets), name="size")
    table = pd.DataFrame(rows, sizes, ["(Intercept)", *full.design.labels, "logLik", ic])
    winner = subsets[int(np.nan_to_num(table.iloc[:, -1], nan=np.inf).argmin())]
    best = full.refitted(on_same_rows(full.data, (terms[i] for i in winner)))
    return BestModel(
        (LinearModel if is_linear else GeneralizedModel)._announced(best), Table.of(table)
    )
