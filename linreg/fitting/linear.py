"""Fit a linear model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import frexp, inf, log, nan, pi, sqrt
from operator import methodcaller
from typing import Self

from scipy.linalg import blas

from linreg.arrays import EPSILON, Floats
from linreg.design.design import Design
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import Specification
from linreg.design.variables import Factor, Variable
from linreg.errors import LinregError, listed
from linreg.fitting.conventions import LM
from linreg.fitting.estimates import linear_predictor
from linreg.fitting.fit import NO_RESIDUAL_DF, PERFECT_FIT, Fit, RowValues, solved
from linreg.fitting.likelihood import Criterion
from linreg.fitting.predictive import Predictive
from linreg.fitting.shared_rounding import with_shared_rounding
from linreg.solve.least_squares import Solution, column_noise
from linreg.solve.refine import needs_refining, refined
from linreg.solve.triangle import Triangle
from linreg.sources.misread.quantities import as_numbers_problem

MAX_BINARY_EXPONENT = 1000  # of a coefficient; a double ends at 1024


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearFit(Fit):
    function = "lm"
    conventions = LM
    has_prediction_intervals = True
    kind = "linear model"
    has_normal_errors = True

    @classmethod
    def of(cls, data: ModelData, triangle: Floats, tol: float) -> Self:
        """On the triangle of [1, X, y], with no refinement and no notes."""
        return cls(data=data, triangle=triangle, solution=solved(data, triangle, tol), tol=tol)

    @property
    def residual_norm(self) -> float:
        return self.solution.residual_norm

    @property
    def prior_triangle(self) -> Floats:
        return self.triangle

    @property
    def deviance_floor(self) -> float:
        return rounding_rss(self.triangle)

    @property
    def deviance(self) -> float:
        return self.solution.rss if self.df_residual else 0.0

    @cached_property
    def null_norm(self) -> float:
        """The root of the total sum of squares, about the mean if there is an intercept."""
        return blas.dnrm2(self.triangle[int(self.design.intercept) :, -1])

    @property
    def null_deviance(self) -> float:
        return self.null_norm * self.null_norm

    @property
    def loglik(self) -> float:
        if not (self.df_residual and self.solution.residual_norm):
            return inf
        log_variance = 2 * log(self.solution.residual_norm) - log(self.nobs)
        return (self.data.tally.log_weights - self.nobs * (log(2 * pi) + 1 + log_variance)) / 2

    @property
    def scale(self) -> float:
        return self.solution.residual_norm / sqrt(self.df_residual or nan)

    @property
    def dispersion(self) -> float:
        return self.scale * self.scale

    @cached_property
    def response_norm(self) -> float:
        norm, tally = super().response_norm, self.data.tally
        if not self.has_offset:
            return norm
        mean_size = tally.total_response / tally.complete  # before the offset was taken out
        return max(norm, mean_size * abs(self.triangle[0, 0]))

    @property
    def is_constant(self) -> bool:
        return self.null_norm <= 2 * EPSILON * self.response_norm

    @property
    def r_squared(self) -> float:
        explained = self.solution.effects[int(self.design.intercept) :]
        if self.is_constant:
            return nan
        return min((blas.dnrm2(explained) / self.null_norm) ** 2, 1.0) if len(explained) else 0.0

    @property
    def adj_r_squared(self) -> float:
        if not self.df_residual:
            return nan
        return 1 - (1 - self.r_squared) * (self.nobs - self.design.intercept) / self.df_residual

    @property
    def figures(self) -> dict[str, float]:
        return {
            "r.squared": self.r_squared,
            "adj.r.squared": self.adj_r_squared,
            "sigma": self.scale,
            **super().figures,
        }

    @property
    def aic_constant(self) -> float:
        return 0.0

    def working_weights(self) -> Callable[[ModelMatrix], Floats | None]:
        return lambda matrix: matrix.frame.weights

    def row_values(self) -> Callable[[ModelMatrix], RowValues]:
        return partial(_row_values, self.solution.coefficients)

    def refit(self, data: Specification | ModelData, start: Self | None = None) -> "LinearFit":
        if start is None or isinstance(data, Specification):
            return fit_linear(data, self.tol)
        return LinearFit.of(data, data.triangle(triangle_of_target), self.tol)

    def deviances(
        self, designs: Sequence[Design], criterion: Criterion | None = None
    ) -> list[tuple[float, int]]:
        """A smaller model needs only some columns of the triangle."""
        own = self.design
        if not all({*design.terms} <= {*own.terms} for design in designs):
            return super().deviances(designs)
        places = ([0, *own.places_of(design.terms), -1] for design in designs)
        solutions = (
            solved(self.data.with_design(design), self.triangle[:, some], self.tol)
            for design, some in zip(designs, places, strict=True)
        )
        return [(solution.rss, solution.rank) for solution in solutions]


def as_linear(fit: Predictive) -> LinearFit | None:
    """The same fit as an lm, if it is one of least squares."""
    if isinstance(fit, LinearFit):
        return fit
    if not (isinstance(fit, Fit) and fit.is_least_squares):
        return None
    return LinearFit(data=fit.data, triangle=fit.triangle, solution=fit.solution, tol=fit.tol)


def fit_linear(data: Specification | ModelData, tol: float = 0.0) -> LinearFit:
    data, found = read_triangle(data)
    return fit_on_triangle(data, found, tol)


def fit_on_triangle(data: ModelData, triangle: Triangle, tol: float) -> LinearFit:
    solution = solved(data, triangle.rows, tol)
    _require_representable(data.design, solution)
    if needs_refining(solution, data.design.intercept, data.tally.weighted):
        solution = refined(solution, lambda b: data.reduce(methodcaller("residual_products", b)))
    fit = LinearFit(data=data, triangle=triangle.factor, solution=solution, tol=tol)
    return replace(fit, notes=(note,)) if (note := _degeneracy(fit)) else fit


def read_triangle(data: Specification | ModelData) -> tuple[ModelData, Triangle]:
    """The data, ready for rank decisions, and the triangle of their weighted [1, X, y]."""
    data, triangle = read(data, triangle_of_target)
    assert triangle is not None  # some row has weight
    return with_shared_rounding(data, triangle.rows), triangle


def rounding_rss(triangle: Floats) -> float:
    """The RSS below which fits are perfect. Counting them as equal lets the smallest one win."""
    noise = float(column_noise(triangle[:, -1:])[0])
    return noise * noise


def triangle_of_target(matrix: ModelMatrix) -> Triangle | None:
    require_numeric(
        matrix.design.response,
        "For two classes, use glm(family='binomial'). For more, use multinom().",
    )
    return matrix.triangle(matrix.frame.target, weights=matrix.frame.weights)


def require_numeric(response: Variable | None, way_out: str) -> None:
    assert response is not None
    if isinstance(response, Factor):
        is_boolean = response.levels[0] is False and response.levels[-1] is True
        if not is_boolean:
            if problem := as_numbers_problem(list(map(str, response.levels)), response.label):
                raise LinregError(
                    f"The response {response.label} must be numeric. It is text, {problem}."
                )
            raise LinregError(
                f"The response {response.label} must be numeric, but it has the levels "
                f"{listed(map(repr, response.levels))}. {way_out}"
            )
    elif len(response.suffixes) > 1:
        raise LinregError(
            f"The response {response.label} has several columns. Fit them one at a time, or "
            "together with lm(). For successes and failures, use glm(family='binomial')."
        )


def _row_values(coefficients: Floats, matrix: ModelMatrix) -> RowValues:
    fitted = linear_predictor(matrix, coefficients)
    return RowValues(fitted, fitted, matrix.frame.y - fitted, matrix.frame.weights)


def _require_representable(design: Design, solution: Solution) -> None:
    """A coefficient is in units of the response over those of its column."""
    response = frexp(blas.dnrm2(solution.factor[:, -1]))[1]
    lengths = solution.factor.diagonal().tolist()[:-1]
    beyond = [abs(response - frexp(length)[1]) > MAX_BINARY_EXPONENT for length in lengths]
    if any(beyond):
        raise LinregError(
            f"The coefficient of {listed(design.names[solution.kept[beyond]])} is beyond the range "
            "of a double. Rescale that column or the response."
        )


def _degeneracy(fit: LinearFit) -> str:
    if not fit.df_residual:
        return NO_RESIDUAL_DF.format(fit=fit)
    if fit.is_constant:
        return f"The response {fit.spec.formula.response} is constant, so R-squared and F are NaN."
    return PERFECT_FIT if fit.is_perfect else ""
