"""`regsubsets` and `bestglm`, and their results. A search is not a model, but hands them out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from linreg.choices import FamilyName, LinkName, SeriesOrFrame
from linreg.design.specification import specify
from linreg.errors import LinregError, one_of
from linreg.fitting.linear import fit_linear
from linreg.habits import hinting
from linreg.models.base import HidingUndefined, Undefined
from linreg.models.generalized import GeneralizedModel, fit_of, model_of
from linreg.models.linear import LinearModel
from linreg.report.printout import Exportable, Part, Printout
from linreg.report.table import Table, Vector

if TYPE_CHECKING:
    from linreg.fitting.losses import Cost
    from linreg.kinds.subsets.criteria import SubsetsSummary
    from linreg.kinds.subsets.search import Search
    from linreg.random_stream import Seed
    from linreg.selection.validation.result import CrossValidation


class SubsetSearch(HidingUndefined, Printout):
    """The best subsets of each size, from `regsubsets`.

    >>> search = regsubsets("Salary ~ .", Hitters)
    >>> search.model(search.best("bic")).formula
    'Salary ~ AtBat + Hits + Walks + CRBI + Division + PutOuts'
    """

    __slots__ = ("_search",)
    score = Undefined("A search has many fits. Pick one, as in search.model(3).score(new).")
    save = Undefined(
        "A file holds one fit, and a search has many. Pick one, as in "
        "search.model(search.best('bic')).save(path)."
    )

    def __init__(self, search: "Search") -> None:
        self._search = search

    def _parts(self) -> list[Part]:
        from linreg.kinds.subsets.criteria import search_parts

        return search_parts(self._search)

    def summary(self) -> "SubsetsSummary":
        """leaps' table of stars. It has `which`, `rss`, `rsq`, `adjr2`, `cp` and `bic`.

        >>> regsubsets("medv ~ lstat + age + rm", Boston).summary()
        Subset selection object
        ...
                 lstat age rm
        1  ( 1 ) "*"   " " " "
        2  ( 1 ) "*"   " " "*"
        3  ( 1 ) "*"   "*" "*"
        """
        from linreg.kinds.subsets.criteria import SubsetsSummary

        return SubsetsSummary(self._search)

    def criteria(self) -> Table:
        """The textbook's Cp and BIC, beside the AIC and BIC that each subset's `lm` fit has.

        >>> regsubsets("medv ~ lstat + age + rm", Boston).criteria().round(1).T
        size                    1        2        3
        RSS               19472.4  15439.3  15419.1
        Adj. R2               0.5      0.6      0.6
        Cp (textbook)        38.6     30.8     30.8
        BIC (textbook)       38.9     31.3     31.6
        AIC (likelihood)   3289.0   3173.5   3174.9
        BIC (likelihood)   3301.7   3190.4   3196.0
        """
        from linreg.kinds.subsets.criteria import Criteria

        return Criteria(self._search).table()

    def best(self, criterion: Literal["rss", "rsq", "adjr2", "cp", "aic", "bic"] = "bic") -> int:
        """The size that is best by "cp", "aic", "bic" or "adjr2".

        >>> regsubsets("Salary ~ .", Hitters).best("cp")
        10
        """
        from linreg.kinds.subsets.criteria import TITLES, Criteria

        return Criteria(self._search).best_size(one_of("criterion", criterion, TITLES))

    @hinting(id="the size, as in coef(6)")
    def coef(self, size: int, rank: int = 1) -> Vector:
        """The coefficients of the best subset of a size; with `rank=2`, of the second best.

        >>> regsubsets("Salary ~ .", Hitters).coef(2)
        (Intercept)        Hits        CRBI
        -47.9559022   3.3008446   0.6898994
        """
        search = self._search
        row = search.row_of(size, rank)
        estimates = search.solution(row).reported
        return Vector.of(estimates, search.data.design.names[search.columns(row)])

    def model(self, size: int, rank: int = 1) -> LinearModel:
        """That subset as an ordinary fit, on the same rows.

        >>> regsubsets("Sales ~ .", Carseats).model(2).formula
        'Sales ~ Price + ShelveLocGood'
        """
        from linreg.kinds.subsets.chosen_columns import model_of_columns

        columns = self._search.columns(self._search.row_of(size, rank))
        return LinearModel._announced(fit_linear(model_of_columns(self._search.data, columns)))

    @hinting(id="the size, as in predict(new, 6)")
    def predict(self, newdata: Any, size: int, **options: Any) -> SeriesOrFrame:
        """The predictions of the best subset of a size. The options are those of an `lm` fit.

        >>> regsubsets("Salary ~ .", Hitters).predict({"Hits": [100], "CRBI": [300]}, 2).round()
        0    489.0
        dtype: float64
        """
        return self.model(size).predict(newdata, **options)

    def cv(
        self, folds: Any = 10, *, seed: "Seed" = 0, cost: "Cost | None" = None
    ) -> "CrossValidation[pd.Series]":
        """The cross-validated error of each size, with the search redone inside each fold.

        `folds` and `cost` are as for `lm`.

        >>> int(regsubsets("medv ~ lstat + age + rm", Boston).cv("loo").error.idxmin())
        2
        """
        from linreg.kinds.subsets.search import cross_validate_search

        return cross_validate_search(self._search, folds, seed, cost)

    def plot(self, which: str | None = None, *, scale: str = "bic", ax: Any = None) -> Any:
        """A Figure of RSS, adjusted R², Cp and BIC by size, or of the one named in `which`.

        `which="cv"` draws the cross-validated error. `which="variables"` shows what each subset
        has, ranked by the criterion `scale`.

        >>> len(regsubsets("Salary ~ .", Hitters).plot().axes)
        4
        """
        from linreg.kinds.subsets.drawing import picture  # matplotlib is slow to import

        return picture(self._search, which, scale, ax)


def regsubsets(
    formula: str,
    data: Any = None,
    *,
    method: Literal["exhaustive", "forward", "backward"] = "exhaustive",
    nvmax: int | None = None,
    nbest: int = 1,
    force_in: str | Sequence[str] | None = None,
    force_out: str | Sequence[str] | None = None,
    weights: Any = None,
    subset: Any = None,
    by: Literal["column", "term"] = "column",
) -> SubsetSearch:
    """Find the `nbest` subsets of each size, up to `nvmax`, that have the least RSS.

    method: "exhaustive", which is exact, "forward" or "backward".
    force_in, force_out: the names of columns or terms. Those forced in count toward the size.
    by: "column", as in leaps; or "term", which keeps a factor's columns together and keeps
        main effects under their interactions.

    >>> search = regsubsets("Salary ~ .", Hitters, method="forward", nvmax=8)
    >>> search.coef(3).index.tolist()
    ['(Intercept)', 'Hits', 'CRBI', 'PutOuts']
    """
    from linreg.kinds.subsets.search import Rules, search_subsets

    rules = Rules(
        method=one_of("method", method, ("exhaustive", "forward", "backward")),
        nvmax=nvmax,
        nbest=nbest,
        force_in=_names(force_in),
        force_out=_names(force_out),
        by_term=one_of("by", by, ("column", "term")) == "term",
    )
    spec = specify(formula, data, weights=weights, subset=subset)
    return SubsetSearch(search_subsets(spec, rules))


def _names(given: Any) -> tuple[str, ...]:
    if given is None:
        return ()
    return tuple(given) if pd.api.types.is_list_like(given) else (given,)


@dataclass(frozen=True, eq=False, repr=False)
class BestModel(HidingUndefined, Exportable):
    """`best_model` is an ordinary fit. `subsets` has the best of each size, with its criterion.

    >>> bestglm("medv ~ lstat + indus + rm", Boston).subsets["BIC"].round().tolist()
    [3693.0, 3302.0, 3190.0, 3195.0]
    """

    best_model: LinearModel | GeneralizedModel
    subsets: Table

    save = Undefined("A file holds one fit, and a search has many. Use best_model.save(path).")

    def _parts(self) -> list[Part]:
        return [self.subsets, "", f"Best by {self.subsets.columns[-1]}: {self.best_model.formula}"]


def bestglm(
    formula: str,
    data: Any = None,
    *,
    family: FamilyName = "gaussian",
    ic: Literal["AIC", "BIC", "CV", "LOOCV"] = "BIC",
    nvmax: int | None = None,
    link: LinkName | None = None,
    weights: Any = None,
    subset: Any = None,
    folds: Any = 10,
    seed: "Seed" = 0,
) -> BestModel:
    """Search all subsets of whole terms, keeping main effects under their interactions.

    `ic` is "AIC", "BIC", "CV" or "LOOCV". The first two are minimized exactly. The last two
    choose among the subsets that have the least deviance for their size; "CV" uses `folds` and
    `seed`. `nvmax` is the most terms to allow. A Gaussian model comes back as an `lm` fit.

    >>> bestglm("default ~ .", Default, family="binomial").best_model.formula
    'default ~ student + balance'
    """
    from linreg.fitting.generalized.arguments import family_as_typed
    from linreg.kinds.subsets.best_terms import choose_terms

    ic, chosen = one_of("ic", ic, ("AIC", "BIC", "CV", "LOOCV")), family_as_typed(family, link)
    if chosen.loglik is None and ic in ("AIC", "BIC"):
        raise LinregError(f"The {chosen.name} family has no likelihood, so no {ic}. Use ic='CV'.")
    spec = specify(formula, data, weights=weights, subset=subset)
    best, subsets = choose_terms(fit_of(spec, chosen), ic, nvmax, folds, seed)
    return BestModel(model_of(best), subsets)
