"""Fit a generalized linear model."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import inf, nan, sqrt
from typing import Any

import numpy as np

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import Specification
from linreg.errors import LinregError, listed, warn
from linreg.fitting.fit import NO_RESIDUAL_DF, PERFECT_FIT, Fit, RowValues
from linreg.fitting.generalized.families import Family
from linreg.fitting.generalized.iterations import (
    Control,
    Iterated,
    Step,
    iterate,
    restarted,
    step_at,
)
from linreg.fitting.generalized.profile import profile_bound
from linreg.fitting.generalized.responses import (
    check_response,
    fractional_counts,
    require_positive_somewhere,
)
from linreg.fitting.generalized.separation import runs_into_bound, separating_terms
from linreg.fitting.generalized.starts import checked_start
from linreg.fitting.generalized.theta import alternate, with_theta
from linreg.fitting.generalized.working import (
    deviance_at,
    deviance_of,
    final_values,
    loglik_of,
    mean_response,
)
from linreg.fitting.linear import LinearFit
from linreg.fitting.shared_rounding import with_shared_rounding


@dataclass(frozen=True, eq=False, kw_only=True)
class GeneralizedFit(Fit):
    function = "glm"
    has_normal_errors = False

    result: Iterated
    control: Control
    start: Any = None  # set only by `update`, for its own refit

    @classmethod
    def of(
        cls, data: ModelData, family: Family, control: Control, result: Iterated
    ) -> "GeneralizedFit":
        """Where the iterations ended, with no checks."""
        return cls(
            data=data,
            triangle=result.triangle,
            solution=replace(result.solution, coefficients=result.coefficients),
            tol=control.tol,
            control=control,
            family=family,
            result=result,
        )

    @property
    def deviance(self) -> float:
        return self.result.deviance

    @property
    def doubts(self) -> tuple[str, ...]:
        return self.notes if self.separated or not self.result.converged else ()

    @cached_property
    def null_deviance(self) -> float:
        if self.has_offset or not self.design.intercept:
            return self.submodel([-1])[0]
        family, mean = self.family, mean_response(self.data)[0]
        if mean in family.bounds:
            return 0.0
        mean = max(mean, family.least_mean)
        return self.data.reduce(lambda m: deviance_at(family, np.full(len(m.frame), mean), m))

    @cached_property
    def loglik(self) -> float:
        count = self.nobs if self.family.name == "gaussian" else self.data.tally.total_weight
        dispersion = np.float64(self.deviance) / count
        return loglik_of(self.data, self.family, self.result.coefficients, dispersion)

    @cached_property
    def pearson_dispersion(self) -> float:
        if not self.df_residual:
            return nan
        values = self.row_values()
        total = self.data.reduce(lambda m: np.square(values(m.counted()).weighted_residuals).sum())
        return float(total) / self.df_residual

    @property
    def dispersion(self) -> float:
        return self.pearson_dispersion if self.estimates_dispersion else 1.0

    @property
    def kind(self) -> str:
        family = self.family
        if family.estimates_theta:
            return f"glm_nb with the {family.link.name} link"
        given = f"({', '.join(family.arguments)})" if family.arguments else ""
        return f"glm with the {family.name}{given} family and {family.link.name} link"

    @property
    def residual_norm(self) -> float:
        return sqrt(max(self.deviance, 0))

    @cached_property
    def prior_triangle(self) -> Floats:
        return _prior_triangle(self.data)

    def as_linear(self) -> LinearFit | None:
        if not self.family.is_linear:
            return None
        return LinearFit(
            data=self.data, triangle=self.triangle, solution=self.solution, tol=self.tol
        )

    def profile(self) -> Callable[[int, int, float], float] | None:
        """With nothing but rounding in the residuals, the deviance has no scale to rise on."""
        has_scale = not self.estimates_dispersion or (self.df_residual > 0 and not self.is_perfect)
        return partial(profile_bound, self) if has_scale and self.sandwich is None else None

    @property
    def misfit_constant(self) -> float:
        counted = self.rank + self.family.estimates_theta  # R's step makes no charge for theta
        return self.aic - 2 * counted - float(self.misfit(np.array(self.deviance)))

    def is_separated(self, spreads: Floats) -> bool:
        return bool(separating_terms(self.data, self.family, self.result, spreads))

    def working_weights(self) -> Callable[[ModelMatrix], Floats | None]:
        row_values = self.row_values()
        return lambda matrix: row_values(matrix).weights

    def deviance_columns(self, deviances: Floats, changes: Floats) -> dict[str, Floats]:
        return {"Deviance": deviances}

    def solved_on(self, data: ModelData, start: Floats | None = None) -> "GeneralizedFit":
        """A start that leads nowhere gives way to R's usual one."""
        family, result = self.family, None
        if start is not None:
            with suppress(LinregError):  # it is outside the family's range
                result = iterate(data, family, self.control, start=start)
        if result is None or not result.converged:
            result = iterate(data, family, self.control)
        if family.estimates_theta:
            family, result = alternate(data, family, self.control, result)
        return GeneralizedFit.of(data, family, self.control, result)

    def rival_on(self, data: ModelData) -> "GeneralizedFit":
        result = iterate(data, self.family, self.control)
        if not result.converged and not self.notes:
            kept = " + ".join(data.design.labels) or "the intercept"
            warn(f"The fit with {kept} alone did not converge, so its deviance may be too high.")
        return GeneralizedFit.of(data, self.family, self.control, result)

    def row_values(self) -> Callable[[ModelMatrix], RowValues]:
        return partial(final_values, self.family, self.result.coefficients, self.result.previous)

    def submodel(self, terms: Iterable[int]) -> tuple[float, int]:
        data, family = self.data.with_design(self.design.only(terms)), self.family
        if not len(data.design.assign):  # nothing to estimate: the offset is the predictor
            return deviance_of(data, family, np.zeros(0)), 0
        rival = self.rival_on(data)
        return rival.deviance, rival.rank

    def refitted(self, data: Specification | ModelData) -> "GeneralizedFit":
        return fit_generalized(data, self.family, self.control, self.start)


def fit_generalized(
    data: Specification | ModelData,
    family: Family,
    control: Control = Control(),  # noqa: B008 (it is frozen)
    start: Any = None,
) -> GeneralizedFit:
    if family.estimates_theta:
        family = with_theta(family.link.name)
    if isinstance(data, Specification) and data.response_reader != family.response_reader:
        data = replace(data, response_reader=family.response_reader)
    data, (first, n_fractional) = read(data, partial(_first_pass, family))
    if first[0] < np.inf and first[1] is not None:
        opening = first[1].factor
    else:  # R's starting values do not serve
        require_positive_somewhere(family, data)
        opening = _prior_triangle(data)
    data = with_shared_rounding(data, opening)
    if start is not None:
        start, first = checked_start(data, family, start)
    result = iterate(data, family, control, start=start, first=first, patient=False)
    if not len(result.coefficients):
        result = replace(result, iterations=0)  # as R counts
    separated = tuple(separating_terms(data, family, result, opening))
    if not (result.converged or separated or control.cuts_short):
        result = restarted(data, family, control, result)
    if family.estimates_theta:
        family, result = alternate(data, family, control, result)
    fit = replace(GeneralizedFit.of(data, family, control, result), separated=separated)
    return replace(fit, notes=tuple(_notes(fit, n_fractional)))


def _prior_triangle(data: ModelData) -> Floats:
    triangle = data.reduce(lambda m: m.triangle(m.frame.y, weights=m.frame.weights))
    assert triangle is not None  # some row has weight
    return triangle.factor


def _first_pass(family: Family, matrix: ModelMatrix) -> tuple[Step, int]:
    matrix = matrix.counted()
    check_response(family, matrix)
    return step_at(family, None, matrix), fractional_counts(family, matrix.frame)


def _given_up(fit: GeneralizedFit) -> int:
    """An inverse gaussian row's deviance levels off as its mean grows."""
    if (fit.family.name, fit.family.link.name) != ("inverse.gaussian", "log"):
        return 0
    values = fit.row_values()
    return fit.data.reduce(
        lambda m: int((values(m.counted()).mean > 1e6 * m.counted().frame.y).sum())
    )


def _notes(fit: GeneralizedFit, n_fractional: int) -> Iterable[str]:
    if fit.separated:
        yield (
            f"There is separation by {listed(fit.separated)}: some rows are predicted exactly, so "
            "the best estimates are infinite and their standard errors mean nothing. Drop the term "
            "or merge levels, and test it by Anova()."
        )
    if not fit.result.converged:
        remedy = "raise maxit=" if fit.control.cuts_short else "try another link"
        way_out = "" if fit.separated else f" Its estimates are unsure: {remedy}."
        yield f"The fit did not converge in {fit.result.iterations} iterations.{way_out}"
    if fit.family.estimates_theta and fit.family.parameters["theta"] == inf:
        yield (
            "There is no overdispersion: the counts vary no more than Poisson counts, so theta is "
            "infinite and these are the Poisson estimates. Use glm(family='poisson')."
        )
    stalled = fit.result.stalled and not (fit.separated or fit.control.cuts_short or fit.is_perfect)
    stuck = fit.result.halved or stalled
    if stuck or runs_into_bound(fit.data, fit.family, fit.result):
        yield "The fit stopped at the edge of the family's range. Its standard errors are unsure."
    if n_fractional:
        by_trials = ", or give the numbers of trials as weights=" if fit.family.is_binomial else ""
        quasi = "quasibinomial" if fit.family.is_binomial else "quasipoisson"
        yield (
            f"In {n_fractional:,} row(s) the count is not a whole number, so likelihood and AIC "
            f"do not apply. Use family='{quasi}'{by_trials}."
        )
    if fit.estimates_dispersion and not fit.df_residual:
        yield NO_RESIDUAL_DF.format(fit=fit)
    elif n_lost := _given_up(fit):
        yield (
            f"The best fit gives up on {n_lost:,} row(s), whose means are over a million times "
            "their responses: this family charges little for that. Try family='Gamma'."
        )
    elif fit.estimates_dispersion and not fit.separated and fit.is_perfect:
        yield PERFECT_FIT
