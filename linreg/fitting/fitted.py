"""What a kind of model supplies, in return for every verb that is about its coefficients.

A kind gives its `data`, its `estimates`, a `refit`, its `figures` and what to save. From those come
`summary`, `confint`, `predict`, `tidy`, `Anova`, `linear_hypothesis`, `emmeans`, `avg_slopes`,
`delta_method`, `regtable`, `compare`, `cv`, `boot`, `save` and the effect plots. Everything else
here has a default, which a kind overrides where it knows better.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from math import isnan, log, nan
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.specification import Specification
from linreg.errors import LinregError, listed
from linreg.fitting.estimates import Estimates, IdentifiedVariances, PointEstimates
from linreg.fitting.generalized.families import Family
from linreg.fitting.predictive import Predictive, Predictor

# broom's names for the figures that tables know.
USUAL_FIGURES = (
    "r.squared",
    "adj.r.squared",
    "sigma",
    "logLik",
    "AIC",
    "BIC",
    "deviance",
    "df.residual",
)

REFITTED = "Refitted by maximum likelihood, since REML criteria of different models do not compare."

ProfileBound = Callable[[int, int, float], float]  # of a coefficient, a side (-1 or 1) and a z


@dataclass(frozen=True, eq=False)
class Sandwich:
    root: Floats  # the coefficients' covariance is root @ root.T
    df: float
    description: str
    recipe: Callable[[Any], "Sandwich"]  # the same kind of covariance for another fit
    caveat: str = ""  # printed after the description
    identified: IdentifiedVariances | None = None  # None if every variance is identified


class ClassLink(Protocol):
    """From several linear predictors to a probability for each class, as in multinom and polr.

    Each predictor is the model matrix times coefficients of its own, plus the offset. The fit's
    `column_estimates` has them all, one predictor after another. With a link, a fit
    `predicts_classes`, and its means, slopes and effects are those of the probabilities.
    """

    @property
    def name(self) -> str:
        """As `regtable` shows a family and link."""

    @property
    def label(self) -> str:
        """Of the key column for the classes."""

    @property
    def classes(self) -> tuple[Any, ...]: ...

    def by_class(self, eta: Floats) -> Iterator[tuple[Floats, Floats]]:
        """Its probability, and the derivative in each predictor. `eta` has a row for each."""


class Fitted(Predictive):
    estimates: Estimates
    sandwich: Sandwich | None = None  # if the covariance of `estimates` is a robust one
    depends_on_scale = False
    # Whether a new response is its mean plus normal noise, of the estimates' `scale`.
    has_prediction_intervals: ClassVar[bool] = False
    ratio_name: ClassVar[str] = ""  # of exp(b), where the link does not tell it

    @abstractmethod
    def refit(self, data: Specification | ModelData) -> Self:
        """The same kind of model on other rows or columns, with no warnings and no sandwich."""

    @property
    def class_link(self) -> ClassLink | None:
        return None

    @property
    def predicts_classes(self) -> bool:
        return self.class_link is not None

    def predictor(self) -> Predictor:
        return partial(_means, self.point_estimates)

    def link_predictor(self) -> Predictor:
        """The same on the scale of the link."""
        return self.point_estimates.linear_predictor

    def fitted_values(self) -> Predictor:
        """The same for the fitted rows, of which a kind may know more."""
        return self.predictor()

    # The coefficients. By default they are those of the model matrix's columns.

    @property
    def names(self) -> pd.Index:
        return self.design.names

    @property
    def keys(self) -> dict[str, pd.Index]:
        """The columns that name the rows of `tidy`: "term", after the class if there is one."""
        return {"term": self.names}

    @property
    def table_keys(self) -> dict[str, pd.Index]:
        """Those by which it is lined up with other fits, where a name has a mark of its own."""
        return self.keys

    @property
    def assign(self) -> Integers:
        """The term of each coefficient; -1 for an intercept, a threshold or the like."""
        return self.design.assign

    @property
    def n_tabulated(self) -> int:
        """Tables of several fits, and plots, leave out the rest, such as a penalized basis."""
        return len(self.assign)

    @property
    def column_estimates(self) -> Estimates:
        """The estimates as coefficients of the model matrix's columns, by which it predicts."""
        return self.estimates

    @property
    def point_estimates(self) -> PointEstimates:
        """The same without their covariance, for a kind in which that is costly."""
        return self.column_estimates

    @property
    def family(self) -> Family:
        """For the link, and the range of the mean. A gaussian family need not be least squares."""
        return self.point_estimates.family

    @property
    def aliased(self) -> Integers:
        null_space = self.estimates.null_space
        return np.empty(0, int) if null_space is None else null_space.aliased

    @property
    def coefficients(self) -> Floats:
        """As R gives them: NaN where aliased."""
        coefficients = self.estimates.coefficients.copy()
        coefficients[self.aliased] = np.nan
        return coefficients

    @property
    def rank(self) -> int:
        return len(self.assign) - len(self.aliased)

    def positions_of(self, terms: Iterable[int]) -> Integers:
        """Of the coefficients of some terms."""
        wanted = np.zeros(len(self.design.terms) + 1, dtype=bool)
        wanted[list(terms)] = True
        return wanted[self.assign].nonzero()[0]

    @property
    def doubts(self) -> tuple[str, ...]:
        """The notes, if they concern the estimates themselves and not only their tests."""
        return ()

    def require_full_rank(self, purpose: str) -> None:
        if len(self.aliased):
            terms = dict.fromkeys(self.design.labels[i] for i in self.assign[self.aliased])
            raise LinregError(
                f"{purpose} is not defined, because {listed(terms)} has aliased coefficients "
                f"({listed(self.names[self.aliased])}). Drop or simplify the term."
            )

    # The likelihood, if there is one.

    @property
    def loglik(self) -> float:
        return nan

    @property
    def n_parameters(self) -> float:
        """All that the likelihood is maximized over."""
        return self.rank + self.family.n_parameters

    @property
    def aic(self) -> float:
        return 2 * (self.n_parameters - self.loglik)

    @property
    def bic(self) -> float:
        return log(self.nobs) * self.n_parameters - 2 * self.loglik

    def comparable_with(self, fits: Iterable["Fitted"]) -> "Fitted":
        """The fit whose AIC can stand beside theirs, which for REML may be a refit."""
        return self

    @property
    def statistics(self) -> dict[str, float]:
        """Its `figures` with those that follow from them and from the likelihood."""
        criteria = {"logLik": self.loglik, "AIC": self.aic, "BIC": self.bic}
        return self.figures | ({} if isnan(self.loglik) else criteria) | {"nobs": self.nobs}

    @property
    def foot(self) -> dict[str, float | bool | str]:
        """Its own rows at the foot of `regtable`, such as a variance. A bool is Yes or No."""
        return {name: value for name, value in self.figures.items() if name not in USUAL_FIGURES}

    def profile(self) -> ProfileBound | None:
        """The ends of profile-likelihood intervals, or None if Wald's are the ones to give."""
        return None


def _means(estimates: PointEstimates, matrix: ModelMatrix) -> Floats:
    """NaN in a row that is not estimable."""
    return estimates.means(estimates.linear_predictor(matrix))
