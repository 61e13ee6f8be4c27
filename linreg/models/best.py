"""`bestglm` and its result."""

from dataclasses import dataclass
from typing import Any

from linreg.design.specification import specify
from linreg.errors import LinregError, one_of
from linreg.models.generalized import GeneralizedModel, family_as_typed, fit_of, model_of
from linreg.models.linear import LinearModel
from linreg.report.printout import Exportable, Part
from linreg.report.table import Table
from linreg.selection.subsets.best_terms import choose_terms


@dataclass(frozen=True, eq=False, repr=False)
class BestModel(Exportable):
    """`best_model` is an ordinary fit. `subsets` has the best of each size, with its criterion.

    >>> bestglm("medv ~ lstat + indus + rm", Boston).subsets["BIC"].round().tolist()
    [3693.0, 3302.0, 3190.0, 3195.0]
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
    ic, chosen = one_of("ic", ic, ("AIC", "BIC", "CV", "LOOCV")), family_as_typed(family, link)
    if chosen.loglik is None and ic in ("AIC", "BIC"):
        raise LinregError(f"The {chosen.name} family has no likelihood, so no {ic}. Use ic='CV'.")
    spec = specify(formula, data, weights=weights, subset=subset)
    best, subsets = choose_terms(fit_of(spec, chosen), ic, nvmax, folds, seed)
    return BestModel(model_of(best), subsets)
