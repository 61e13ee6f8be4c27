"""A regression: the data, their triangle and the solution on it.

For y ~ x, the triangle is the 3 x 3 factor R of [1, x, y] = QR. Its last column holds what each
of the others explains of y, and at the bottom the length of the residuals. So the coefficients,
every sum of squares and every smaller model come from it, with no pass over the rows.

What differs between lm and glm is a field of the family or of the `conventions`, or a method that
`LinearFit` and `GeneralizedFit` each answer.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from math import sqrt
from typing import ClassVar

import numpy as np
from scipy.linalg import blas

from linreg.arrays import EPSILON, Floats, Integers, norms
from linreg.design.design import Design
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.errors import LinregError
from linreg.fitting.estimates import Estimates, NullSpace, PointEstimates
from linreg.fitting.fitted import Sandwich
from linreg.fitting.generalized.families import GAUSSIAN, Family
from linreg.fitting.leverage import Leverage, leverage, other_rows
from linreg.fitting.likelihood import LikelihoodFit
from linreg.fitting.predictive import Predictor
from linreg.solve.least_squares import Solution, column_noise, least_squares, null_space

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


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit(LikelihoodFit):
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
    def scale(self) -> float:
        return sqrt(self.dispersion)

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
    def row_values(self) -> Callable[[ModelMatrix], RowValues]:
        """A function of a chunk, small enough to send to a worker."""

    @property
    def is_least_squares(self) -> bool:
        return self.family.is_linear

    @property
    def description(self) -> str:
        shown = self.spec.shown
        remarks = [] if self.has_normal_errors else [self.kind]
        remarks += [f"{name} = {shown[name]}" for name in shown if name in ("weights", "offset")]
        if self.sandwich is not None:
            remarks.append(self.sandwich.description)
        return self.spec.formula.text + (f" ({', '.join(remarks)})" if remarks else "")

    def minus_2_loglik(self, deviances: Floats) -> Floats:
        with np.errstate(all="ignore"):
            if self.family.name != "gaussian":
                return np.divide(deviances, self.dispersion)
            n_rows = self.data.tally.complete  # R counts the rows of zero weight
            return n_rows * np.log(deviances / n_rows)

    @property
    def estimates_dispersion(self) -> bool:
        return self.family.estimates_dispersion

    @property
    def deviance_floor(self) -> float:
        return 0.0

    @property
    def figures(self) -> dict[str, float]:
        criteria = {"logLik": self.loglik, "AIC": self.aic, "BIC": self.bic}  # NaN if quasi
        return criteria | {"deviance": self.deviance, "df.residual": self.df_residual}

    def fitted_values(self) -> Predictor:
        row_values = self.row_values()
        return lambda matrix: row_values(matrix).mean

    @property
    def rank(self) -> int:
        return self.solution.rank

    @property
    def test_df(self) -> float:
        """Of the t and F tests; infinite where they are z and chi-squared tests."""
        if self.sandwich is not None:
            return self.sandwich.df
        return self.df_residual if self.estimates_dispersion else np.inf

    @property
    def bic(self) -> float:
        """R counts rows of zero weight, unless the family is gaussian or binomial."""
        as_lm = self.family.name == "gaussian" or self.family.is_binomial
        n_rows = self.nobs if as_lm else self.data.tally.complete
        return float(np.log(n_rows)) * self.n_parameters - 2 * self.loglik

    @property
    def coefficients(self) -> Floats:
        """As R gives them: NaN where aliased."""
        return self.solution.reported

    @cached_property
    def point_estimates(self) -> PointEstimates:
        return PointEstimates(
            coefficients=self.solution.coefficients, family=self.family, null_space=self.null_space
        )

    @cached_property
    def estimates(self) -> Estimates:  # type: ignore[override]
        solution, sandwich, scale = self.solution, self.sandwich, self.scale
        return Estimates(
            coefficients=solution.coefficients,
            family=self.family,
            null_space=self.null_space,
            root=solution.padded(scale * solution.inverse) if sandwich is None else sandwich.root,
            df=self.test_df,
            scale=scale,
            identified=None if sandwich is None else sandwich.identified,
        )

    @cached_property
    def unscaled_estimates(self) -> Estimates:
        """With the covariance (X'WX)^-1, by which a Wald statistic is a sum of squares."""
        return Estimates(**vars(self.point_estimates), root=self.solution.padded_inverse, df=np.inf)

    @cached_property
    def leverage(self) -> Callable[[ModelMatrix, Floats | None], Leverage]:
        """A function of a chunk and its working weights. Making it reads data in chunks."""
        inverse = self.solution.padded_inverse
        return partial(leverage, inverse, other_rows(self.data, inverse, self.working_weights()))

    @cached_property
    def aliased(self) -> Integers:
        return np.flatnonzero(self.solution.padded(np.zeros(self.rank), 1.0))

    @cached_property
    def null_space(self) -> NullSpace | None:
        return null_space_of(self.design, self.triangle, self.solution)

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
        lengths = norms(self.triangle[:, self.design.first : -1], axis=0)
        terms = float(lengths @ np.abs(self.solution.coefficients))
        return self.solution.residual_norm <= EPSILON * (4 * self.response_norm + terms)

    def require_residual_df(self, purpose: str, least: int = 1) -> None:
        if self.df_residual < least:
            raise LinregError(
                f"{purpose} needs at least {least} residual degree(s) of freedom, and this fit "
                f"has {self.df_residual}. Use more rows or fewer terms."
            )

    def require_errors(self, purpose: str, least_df: int = 1) -> None:
        """The residuals must be more than rounding error."""
        self.require_residual_df(purpose, least_df)
        if self.has_normal_errors and self.is_perfect:
            raise LinregError(
                f"{purpose} has nothing to go on: this is a perfect fit, whose residuals are "
                "rounding error. Check whether a predictor was made from the response."
            )

    def require_normal_errors(self, refusal: str) -> None:
        if not self.has_normal_errors:
            raise LinregError(refusal)


def solved(
    data: ModelData, triangle: Floats, tol: float, columns: Integers | None = None
) -> Solution:
    """Regress the last column of a triangle of [1, X, y] on all or some coefficients' columns."""
    design = data.design
    noise = column_noise(triangle, design.precision)[design.first : -1]
    matrix = triangle[:, design.first :]
    if columns is not None:
        matrix, noise = matrix[:, [*columns, -1]], noise[columns]
    return least_squares(matrix, noise, tol, max_rank=data.tally.weighted)


def null_space_of(design: Design, triangle: Floats, solution: Solution) -> NullSpace | None:
    """Of the columns that `solved` found aliased on this triangle; None at full rank."""
    if len(solution.kept) == len(solution.coefficients):
        return None
    columns = slice(design.first, -1)
    matrix = triangle[:, columns]
    relations = null_space(matrix, solution)
    noise = column_noise(triangle, design.precision)[columns]
    slack = noise @ np.abs(relations) + norms(matrix @ relations, axis=0)
    aliased = np.delete(np.arange(len(solution.coefficients)), solution.kept)
    return NullSpace(aliased, relations, slack, solution.padded_inverse)
