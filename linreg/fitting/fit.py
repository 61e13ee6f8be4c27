"""What every fit is: its data, its triangle and the solution on it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from scipy.linalg import blas

from linreg.arrays import EPSILON, Floats, Integers, norms
from linreg.design.design import Design
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.specification import Specification
from linreg.errors import LinregError, listed
from linreg.fitting.generalized.families import GAUSSIAN, Family
from linreg.solve.least_squares import Solution, column_noise, least_squares, null_space

if TYPE_CHECKING:
    from linreg.fitting.linear import LinearFit

NO_RESIDUAL_DF = (
    "There are no residual degrees of freedom: {fit.rank} coefficient(s) fit {fit.nobs} row(s) "
    "exactly, so standard errors and tests are NaN. Use more rows or fewer terms."
)
PERFECT_FIT = "This is a perfect fit: the residuals are rounding error, so the tests mean nothing."


@dataclass(frozen=True, eq=False)
class RowValues:
    """A fit's values on the rows of one chunk."""

    predictor: Floats  # the linear predictor, with the offset
    mean: Floats
    residuals: Floats  # on the scale of the predictor: R's working residuals
    weights: Floats | None  # of the last least-squares solve

    @property
    def weighted_residuals(self) -> Floats:
        return self.residuals if self.weights is None else np.sqrt(self.weights) * self.residuals


@dataclass(frozen=True, eq=False)
class Sandwich:
    root: Floats  # the covariance of the kept coefficients is root @ root.T
    df: float
    description: str
    recipe: Callable[["Fit"], "Sandwich"]  # the same kind of covariance for another fit
    caveat: str = ""  # printed after the description
    seen: Floats | None = None  # if the meat is singular, the directions in which it need not be
    floor: float = 1.0  # with `seen`: an error below this multiple of the unscaled one is no error


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit(ABC):
    function: ClassVar[str]  # R's name for it, "lm" or "glm", which decides words and layouts
    has_normal_errors: ClassVar[bool]  # so that sums of squares, t and F are exact, as in lm

    data: ModelData
    triangle: Floats  # of the weighted [1, X, y]
    solution: Solution
    tol: float
    family: Family = GAUSSIAN
    separated: tuple[str, ...] = ()  # the terms along which the estimates run off to infinity
    sandwich: Sandwich | None = None
    notes: tuple[str, ...] = ()  # what every printout must say

    @property
    @abstractmethod
    def deviance(self) -> float: ...

    @property
    @abstractmethod
    def null_deviance(self) -> float: ...

    @property
    @abstractmethod
    def loglik(self) -> float: ...

    @property
    @abstractmethod
    def dispersion(self) -> float: ...

    @property
    @abstractmethod
    def scale(self) -> float:
        """The root of the dispersion."""

    @property
    @abstractmethod
    def kind(self) -> str:
        """In words. Fits of different kinds are never nested."""

    @property
    @abstractmethod
    def residual_norm(self) -> float:
        """The root of the deviance."""

    @property
    @abstractmethod
    def prior_triangle(self) -> Floats:
        """Of [1, X, y] under the user's weights, where `triangle` has the working weights."""

    @abstractmethod
    def working_weights(self) -> Callable[[ModelMatrix], Floats | None]:
        """A function that gives a chunk's weights in the last least-squares solve."""

    @abstractmethod
    def deviance_columns(self, deviances: Floats, changes: Floats) -> dict[str, Floats]:
        """How R's `drop1` and `step` show the deviances of models near this one."""

    @abstractmethod
    def solved_on(self, data: ModelData, start: Floats | None = None) -> Self:
        """As `refitted`, but bare: with no checks and no notes. Iterations begin at `start`."""

    @abstractmethod
    def row_values(self) -> Callable[[ModelMatrix], RowValues]:
        """A function of a chunk, small enough to send to a worker."""

    @abstractmethod
    def submodel(self, terms: Iterable[int]) -> tuple[float, int]:
        """The deviance and rank with the columns of these terms alone; -1 is the intercept."""

    @abstractmethod
    def refitted(self, data: Specification | ModelData) -> Self:
        """The same kind of model on other data or columns, with no warnings and no sandwich."""

    def as_linear(self) -> "LinearFit | None":
        """The same fit as one of least squares, if it is one: an lm, or a plain gaussian glm."""
        return None

    def reference_df(self, df: float) -> float:
        """For a robust or studentized statistic: t on `df` if errors are normal, and else z."""
        return df if self.has_normal_errors else np.inf

    @property
    def estimates_dispersion(self) -> bool:
        return self.family.estimates_dispersion

    @property
    def deviance_floor(self) -> float:
        """Deviances below this are rounding, and count as equal when models are ranked."""
        return 0.0

    @property
    def variance_explained(self) -> dict[str, float]:
        """R-squared, its adjusted form and sigma, by broom's names, if the model has them."""
        return {}

    @property
    def spec(self) -> Specification:
        return self.data.spec

    @property
    def design(self) -> Design:
        return self.data.design

    @property
    def all_terms(self) -> list[int]:
        return list(range(-1, len(self.design.terms)))

    @property
    def doubts(self) -> tuple[str, ...]:
        """The notes, if they concern the estimates themselves and not only their tests."""
        return ()

    @property
    def has_offset(self) -> bool:
        return bool(self.spec.formula.offsets) or "offset" in self.spec.options

    @property
    def nobs(self) -> int:
        return self.data.tally.weighted

    @property
    def n_missing(self) -> int:
        return self.data.tally.selected - self.data.tally.complete

    @property
    def rank(self) -> int:
        return self.solution.rank

    @property
    def df_residual(self) -> int:
        return self.nobs - self.rank

    @property
    def test_df(self) -> float:
        """Of the t and F tests; infinite where they are z and chi-squared tests."""
        if self.sandwich is not None:
            return self.sandwich.df
        return self.df_residual if self.estimates_dispersion else np.inf

    @property
    def n_parameters(self) -> int:
        return self.rank + self.estimates_dispersion

    @property
    def aic(self) -> float:
        return 2 * (self.n_parameters - self.loglik)

    @property
    def bic(self) -> float:
        return float(np.log(self.nobs)) * self.n_parameters - 2 * self.loglik

    @cached_property
    def estimates(self) -> Floats:
        """The coefficients that are not aliased."""
        return self.solution.coefficients[self.solution.kept]

    @property
    def coefficients(self) -> Floats:
        return self.solution.reported

    @cached_property
    def root(self) -> Floats:
        """The covariance of `estimates` is root @ root.T."""
        return self.scale * self.solution.inverse if self.sandwich is None else self.sandwich.root

    @cached_property
    def aliased(self) -> Integers:
        return np.delete(np.arange(len(self.solution.coefficients)), self.solution.kept)

    @cached_property
    def relations(self) -> tuple[Floats, Floats]:
        """For each aliased column, the combination of columns that vanishes, and how nearly."""
        columns = slice(self.design.first, -1)
        matrix = self.triangle[:, columns]
        relations = null_space(matrix, self.solution)
        noise = column_noise(self.triangle, self.design.precision)[columns]
        return relations, noise @ np.abs(relations) + norms(matrix @ relations, axis=0)

    @cached_property
    def response_norm(self) -> float:
        """The size of the weighted response, to which its rounding is proportional."""
        return blas.dnrm2(self.triangle[:, -1])

    @property
    def is_constant(self) -> bool:
        """A linear model has nothing to explain, up to rounding."""
        return False

    @property
    def is_perfect(self) -> bool:
        """Rounding of the response and of the terms could account for the residuals."""
        columns = np.abs(self.triangle[:, self.design.first : -1])
        terms_norm = blas.dnrm2(columns @ np.abs(self.solution.coefficients))
        return self.solution.residual_norm <= EPSILON * (4 * self.response_norm + terms_norm)

    def require_full_rank(self, purpose: str) -> None:
        if len(self.aliased):
            terms = dict.fromkeys(self.design.labels[i] for i in self.design.assign[self.aliased])
            raise LinregError(
                f"{purpose} is not defined, because {listed(terms)} has aliased coefficients "
                f"({listed(self.design.names[self.aliased])}). Drop or simplify the term."
            )

    def require_residual_df(self, purpose: str, least: int = 1) -> None:
        if self.df_residual < least:
            raise LinregError(
                f"{purpose} needs at least {least} residual degree(s) of freedom, and this fit "
                f"has {self.df_residual}. Use more rows or fewer terms."
            )


def solved(
    data: ModelData, triangle: Floats, tol: float, columns: Integers | None = None
) -> Solution:
    """Regress the last column of a triangle of [1, X, y] on all or some coefficients' columns."""
    design = data.design
    noise = column_noise(triangle, design.precision)[design.first : -1]
    matrix = triangle[:, design.first :]
    if columns is not None:
        matrix, noise = matrix[:, [*columns, -1]], noise[columns]
    return least_squares(matrix, noise, tol, most=data.tally.weighted)
