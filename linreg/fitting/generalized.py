"""Fit a generalized linear model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import nan, sqrt

import numpy as np

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.reading import read
from linreg.design.specification import Specification
from linreg.design.variables import Factor
from linreg.errors import LinregError, listed
from linreg.fitting.families import Family, prior_weights
from linreg.fitting.fit import Fit, RowValues
from linreg.fitting.irls import (
    Iterated,
    Step,
    deviance_at,
    iterate,
    mean_response,
    means_at,
    step_at,
    working_values,
)
from linreg.fitting.linear import require_numeric
from linreg.fitting.separation import separating_terms


@dataclass(frozen=True, eq=False, kw_only=True)
class GeneralizedFit(Fit):
    family: Family
    result: Iterated
    separated: tuple[str, ...] = ()  # the terms along which the estimates run off

    @property
    def deviance(self) -> float:
        return self.result.deviance

    @cached_property
    def null_deviance(self) -> float:
        has_offset = self.spec.formula.offsets or "offset" in self.spec.options
        if has_offset or not self.design.intercept:
            return self.submodel([-1])[0]
        family, mean = self.family, mean_response(self.data)
        if mean in family.bounds:
            return 0.0
        return self.data.reduce(lambda m: deviance_at(family, np.full(len(m.frame), mean), m))

    @cached_property
    def loglik(self) -> float:
        family, coefficients = self.family, self.result.coefficients
        if (of_rows := family.loglik) is None:
            return nan
        count = self.nobs if family.name == "gaussian" else self.data.tally.total_weight
        dispersion = np.float64(self.deviance) / count

        def total(matrix: ModelMatrix) -> float:
            with np.errstate(all="ignore"):
                mu = means_at(family, coefficients, matrix)[1]
                return float(of_rows(matrix.frame, mu, dispersion).sum())

        return self.data.reduce(total)

    @property
    def bic(self) -> float:
        """R counts the rows of zero weight here, though not for a linear model."""
        n_rows = self.nobs if self.family.name == "gaussian" else self.data.tally.complete
        return float(np.log(n_rows)) * self.n_parameters - 2 * self.loglik

    @property
    def n_parameters(self) -> int:
        return self.rank + (self.estimates_dispersion and self.family.loglik is not None)

    @cached_property
    def pearson_dispersion(self) -> float:
        if not self.df_residual:
            return nan
        values = self.row_values()
        total = self.data.reduce(lambda m: np.square(values(m).weighted_residuals).sum())
        return float(total) / self.df_residual

    @property
    def dispersion(self) -> float:
        return self.pearson_dispersion if self.estimates_dispersion else 1.0

    @property
    def scale(self) -> float:
        return sqrt(self.dispersion)

    @property
    def estimates_dispersion(self) -> bool:
        return self.family.estimates_dispersion

    def row_values(self) -> Callable[[ModelMatrix], RowValues]:
        return partial(_row_values, self.family, self.result.coefficients, self.result.previous)

    def submodel(self, terms: Iterable[int]) -> tuple[float, int]:
        data, family = self.data.with_design(self.design.only(terms)), self.family
        if not len(data.design.assign):  # nothing to estimate: the offset is the predictor
            return data.reduce(partial(step_at, family, np.zeros(0)))[0], 0
        result = iterate(data, family, self.tol)
        return result.deviance, result.solution.rank

    def refitted(self, data: Specification | ModelData) -> "GeneralizedFit":
        return fit_generalized(data, self.family, self.tol)


def fit_generalized(
    data: Specification | ModelData, family: Family, tol: float = 0.0
) -> GeneralizedFit:
    data, (first, n_fractional) = read(data, partial(_first_pass, family))
    opening = None if first[1] is None else first[1].factor
    result = iterate(data, family, tol, first=first)
    assert opening is not None
    separated = separating_terms(data, family, result, opening)
    fit = GeneralizedFit(
        data=data,
        triangle=result.triangle,
        solution=replace(result.solution, coefficients=result.coefficients),
        tol=tol,
        family=family,
        result=result,
        separated=tuple(separated),
    )
    return replace(fit, notes=tuple(_notes(fit, n_fractional)))


def _first_pass(family: Family, matrix: ModelMatrix) -> tuple[Step, int]:
    """Check the response. Also count the rows whose counts are not whole."""
    response, frame = matrix.design.response, matrix.frame
    assert response is not None
    if not family.is_binomial:
        require_numeric(response, "For two classes, use family='binomial'.")
    elif isinstance(response, Factor) and len(response.levels) != 2:
        raise LinregError(
            f"A binomial response needs two levels, but {response.label} has "
            f"{len(response.levels)}: {listed(map(repr, response.levels))}. Name the event, as in "
            f"I({response.label} == {response.levels[-1]!r}) ~ ..."
        )
    elif frame.y.ndim > 1:
        raise LinregError(
            f"{response.label} must have two columns, the successes and the failures."
        )
    least, most = family.bounds
    outside = (frame.y < least) | (frame.y > most) if family.reaches_bounds else frame.y <= least
    if family.name == "gaussian" and family.link.name != "identity":
        outside = frame.y == 0 if family.link.name == "inverse" else frame.y <= 0
    if outside.any():
        wanted = (
            "between 0 and 1"
            if family.is_binomial
            else "zero or more"
            if family.reaches_bounds
            else "positive"
        )
        raise LinregError(
            f"For the {family.name} family with the {family.link.name} link, {response.label} must "
            f"be {wanted}, but row {frame.rows.index[outside.argmax()]} has "
            f"{frame.y[outside.argmax()]:g}. Recode it, or choose another family."
        )
    counts = frame.y * prior_weights(frame) if family.is_binomial else frame.y
    n_fractional = (
        0 if family.estimates_dispersion else (np.abs(counts - counts.round()) > 1e-3).sum()
    )
    return step_at(family, None, matrix), int(n_fractional)


def _row_values(
    family: Family, coefficients: Floats, previous: Floats | None, matrix: ModelMatrix
) -> RowValues:
    """As in R, the weights are those of the last solve, one step behind the estimates."""
    with np.errstate(all="ignore"):
        now, before = (
            working_values(family, *means_at(family, at, matrix), matrix)
            for at in (coefficients, previous)
        )
    return replace(now, weights=before.weights)


def _notes(fit: GeneralizedFit, n_fractional: int) -> Iterable[str]:
    if fit.separated:
        yield (
            f"There is separation by {listed(fit.separated)}: some rows are predicted exactly, so "
            "the best estimates are infinite and their standard errors mean nothing. Drop the term "
            "or merge levels, and test it by Anova()."
        )
    if not fit.result.converged:
        yield f"The fit did not converge in {fit.result.iterations} iterations."
    if fit.result.halved:
        yield "The fit stopped at the edge of the family's range. Its standard errors are unsure."
    if n_fractional:
        yield (
            f"In {n_fractional:,} row(s) the count is not a whole number, so likelihood and AIC "
            f"do not apply. Use family='quasi{fit.family.name}'"
            + (", or give the numbers of trials as weights=." if fit.family.is_binomial else ".")
        )
    if not fit.df_residual and fit.estimates_dispersion:
        yield "There are no residual degrees of freedom, so standard errors and tests are NaN."
