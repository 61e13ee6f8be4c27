"""Fit a generalized linear model.

A small fit takes R's steps (`iterations`), and then checks where they stopped. A large one starts
from the fit of a sample (`guided`), and goes back to R's steps if that goes badly.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import inf, nan, sqrt
from typing import Any, Self

import numpy as np

from linreg.arrays import Floats, Integers, norms
from linreg.design.design import Design
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import Specification
from linreg.errors import LinregError, listed, warn
from linreg.fitting.conventions import GLM
from linreg.fitting.fit import NO_RESIDUAL_DF, PERFECT_FIT, Fit, RowValues, solved
from linreg.fitting.generalized.arguments import (
    check_response,
    checked_start,
    fractional_counts,
    require_positive_somewhere,
)
from linreg.fitting.generalized.families import Family, family_of
from linreg.fitting.generalized.guided import guided, guided_deviances
from linreg.fitting.generalized.iterations import (
    STILL,
    Control,
    Iterated,
    Step,
    descend,
    is_clearly_lower,
    iterate,
    moves_less_than,
    restarted,
    step_at,
)
from linreg.fitting.generalized.profile import Profiled, profile_bound
from linreg.fitting.generalized.separation import (
    leading_terms,
    may_be_separated,
    runs_into_bound,
    separating_direction,
)
from linreg.fitting.generalized.theta import alternate, with_theta
from linreg.fitting.generalized.working import (
    deviance_at,
    deviance_of,
    final_values,
    loglik_of,
    mean_response,
)
from linreg.fitting.leverage import has_extreme_row
from linreg.fitting.likelihood import Criterion
from linreg.fitting.sample import MAX_UNSAMPLED_ROWS, Sample, sample_of
from linreg.fitting.shared_rounding import with_shared_rounding
from linreg.progress import tracked
from linreg.sources.memory import Memory

ROWS_PER_LEVEL = 2_000  # with fewer, a sample says little, and levels make R's steps cheap
FOR_SAMPLE = 1e-4, 12  # epsilon and maxit for a sample, whose own error is larger
# R's standard errors come from the weights of the step before the last. They are kept unless that
# puts one off by more than this share.
MAX_LAG = 0.01


@dataclass(frozen=True, eq=False, kw_only=True)
class GeneralizedFit(Fit):
    conventions = GLM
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
    def function(self) -> str:  # type: ignore[override]
        return "glm_nb" if self.family.estimates_theta else "glm"

    @property
    def deviance(self) -> float:
        return self.result.deviance

    @property
    def doubts(self) -> tuple[str, ...]:
        return self.notes if self.separated or not self.result.converged else ()

    @cached_property
    def null_deviance(self) -> float:
        if self.has_offset or not self.design.intercept:
            return super().null_deviance
        family, mean = self.family, mean_response(self.data)[0]
        if mean in family.bounds:
            return 0.0
        mean = max(mean, family.least_mean)
        with np.errstate(all="ignore"):
            eta = family.link.of_mean(np.float64(mean))

        def of_chunk(matrix: ModelMatrix) -> float:
            n_rows = len(matrix.frame)
            return deviance_at(family, np.full(n_rows, eta), np.full(n_rows, mean), matrix)

        return self.data.reduce(of_chunk)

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

    def profile(self) -> Callable[[int, int, float], float] | None:
        """With nothing but rounding in the residuals, the deviance has no scale to rise on."""
        has_scale = not self.estimates_dispersion or (self.df_residual > 0 and not self.is_perfect)
        if not has_scale or self.sandwich is not None:
            return None
        result, scale, separated = self.result, self.scale, bool(self.separated)
        own = Profiled(
            self.data, self.family, self.control, result, scale, separated, self.can_guide
        )
        root = scale * result.solution.padded_inverse
        return partial(profile_bound, own.best_with, result.coefficients, root, separated)

    @cached_property
    def aic_constant(self) -> float:
        counted = self.rank + self.family.estimates_theta  # R's step makes no charge for theta
        return self.aic - 2 * counted - float(self.minus_2_loglik(np.array(self.deviance)))

    def working_weights(self) -> Callable[[ModelMatrix], Floats | None]:
        row_values = self.row_values()
        return lambda matrix: row_values(matrix).weights

    def row_values(self) -> Callable[[ModelMatrix], RowValues]:
        return partial(final_values, self.family, self.result.coefficients, self.result.previous)

    @cached_property
    def can_guide(self) -> bool:
        """It is at the one minimum, so nearby fits can start from its estimates and curvature."""
        is_sound = self.result.converged and not (self.result.halved or self.separated)
        return is_sound and self.family.has_one_minimum and self.control.is_usual

    def refit(self, data: Specification | ModelData, start: Self | None = None) -> "GeneralizedFit":
        if start is None or not start.can_guide:
            return fit_generalized(data, self.family, self.control, self.start)
        data, _ = read(data, lambda matrix: None)
        places = _places(data.design, start.design)
        if np.array_equal(places, range(len(start.design.assign))):
            share = start.data.tally.total_weight / data.tally.total_weight
            if fit := _guided_by(start, share, data):
                return fit
        result = iterate(data, start.family, self.control, start=_nearest(start, places))
        return _finished(data, start.family, self.control, result)

    def deviances(
        self, designs: Sequence[Design], criterion: Criterion | None = None
    ) -> list[tuple[float, int]]:
        """As in R, an estimated theta is held."""
        found: list[tuple[float, int] | None] = [None] * len(designs)
        if self.can_guide and not self._may_be_pinned:
            found = guided_deviances(
                self.data, self.family, self.control, self.result, designs, criterion
            )
        pairs = tracked(zip(found, designs, strict=True), "Terms", len(designs))
        return [known or self._deviance_afresh(design) for known, design in pairs]

    @cached_property
    def _may_be_pinned(self) -> bool:
        """Only where a mean can tend to a bound does a row's curvature vanish."""
        can_vanish = self.family.reaches_bounds and not self.family.link.ends
        return can_vanish and has_extreme_row(self.data, self.result.solution.padded_inverse)

    def _deviance_afresh(self, design: Design) -> tuple[float, int]:
        data = self.data.with_design(design)
        if not len(design.assign):  # nothing to estimate: the offset is the predictor
            return deviance_of(data, self.family, np.zeros(0)), 0
        result = iterate(data, self.family, self.control)
        if result.converged:
            result, _ = _concluded(data, self.family, self.control, result)
        if not result.converged and not self.notes:
            kept = " + ".join(design.labels) or "the intercept"
            warn(f"The fit with {kept} alone did not converge, so its deviance may be too high.")
        return result.deviance, result.solution.rank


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
    sampled_above = inf  # rows in a chunk
    if start is None and control.is_usual and family.has_one_minimum and not family.is_linear:
        source = (data if isinstance(data, Specification) else data.spec).source
        sampled_above = MAX_UNSAMPLED_ROWS if isinstance(source, Memory) else 0
    data, (first, sample, n_fractional) = read(data, partial(_first_pass, family, sampled_above))
    fit = None
    if sample is not None and data.tally.weighted > MAX_UNSAMPLED_ROWS:
        fit, first = _by_sample(data, family, control, sample), None
    fit = fit or _by_irls(data, family, control, start, first)
    return replace(fit, notes=notes) if (notes := tuple(_notes(fit, n_fractional))) else fit


def _by_irls(
    data: ModelData, family: Family, control: Control, start: Any, first: Step | None
) -> GeneralizedFit:
    first = first or data.reduce(partial(step_at, family, None))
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
    return _finished(data, family, control, result)


def _finished(
    data: ModelData, family: Family, control: Control, result: Iterated
) -> GeneralizedFit:
    """From where R's rule stopped the steps: look for separation, and estimate theta."""
    result, direction = _concluded(data, family, control, result)
    if family.estimates_theta:
        family, result = alternate(data, family, control, result)
    fit = GeneralizedFit.of(data, family, control, result)
    if direction is None:
        return fit
    opening = data.reduce(partial(step_at, family, None))[1]
    spreads = fit.prior_triangle if opening is None else opening.factor
    return replace(fit, separated=tuple(leading_terms(data.design, direction, spreads)))


def _concluded(
    data: ModelData, family: Family, control: Control, result: Iterated
) -> tuple[Iterated, Floats | None]:
    """The final result, and the direction of separation if there is one.

    R's rule looks at the whole deviance, so it can stop while a few rows are still on their way:
    those of a rare level, or one whose predictor is extreme.
    """
    is_moving = may_be_separated(data, family, result)
    direction = separating_direction(data, family, result) if is_moving else None
    if direction is not None or control.cuts_short:
        return result, direction
    if not result.converged:
        return restarted(data, family, control, result), None
    is_large = data.tally.weighted > MAX_UNSAMPLED_ROWS
    if is_large and not (is_moving or family.is_linear):
        is_moving = not moves_less_than(STILL, data, family, result)
    if is_moving and not result.halved:
        with suppress(LinregError):  # no further step stays in range
            further = descend(data, family, control, result.coefficients)
            if further.converged and (is_large or _differ(result, further)):
                return replace(further, iterations=result.iterations + further.iterations), None
    return result, None


def _differ(result: Iterated, further: Iterated) -> bool:
    errors, better = (norms(each.solution.padded_inverse, axis=1) for each in (result, further))
    lags = not np.allclose(errors, better, rtol=MAX_LAG, atol=0)
    return lags or is_clearly_lower(further.deviance, result.deviance)


def _places(design: Design, among: Design) -> Integers:
    """Of each column among those of another design; -1 if it is not there."""
    is_alike = design.variables is among.variables and design.intercept and among.intercept
    if is_alike and {*design.terms} <= {*among.terms}:  # as in step(), which needs no names
        return np.array([0, *among.places_of(design.terms)])
    return among.names.get_indexer(design.names)


def _nearest(fit: GeneralizedFit, places: Integers) -> Floats:
    """Coefficients for the columns at these places, whose predictor is close to the fit's."""
    if (places >= 0).all():
        return solved(fit.data, fit.triangle, fit.tol, places).coefficients
    return np.where(places < 0, 0.0, np.append(fit.solution.coefficients, 0.0)[places])


def _by_sample(
    data: ModelData, family: Family, control: Control, sample: Sample
) -> GeneralizedFit | None:
    """None if the sample is no guide."""
    n_levels = sum(len(factor.levels) for factor in data.design.factors.values())
    if data.held is not None and data.tally.weighted < ROWS_PER_LEVEL * n_levels:
        return None
    if (sampled := sample.of(data)) is None:
        return None
    (some, rate), rough = sampled, Control(control.tol, *FOR_SAMPLE)
    try:
        result = iterate(some, family, rough)
        if family.estimates_theta:
            family, result = alternate(some, family, rough, result)
    except LinregError:  # if all the rows are at fault too, R's steps will say so
        return None
    guide = GeneralizedFit.of(some, family, control, result)
    return _guided_by(guide, rate, data, some) if guide.can_guide else None


def _guided_by(
    guide: GeneralizedFit, share: float, data: ModelData, sample: ModelData | None = None
) -> GeneralizedFit | None:
    """None leaves to R's steps whatever needs care: separation, an edge, or a doubtful rank."""
    family, control = guide.family, guide.control
    result = guided(data, family, control, guide.result, share, sample)
    if result is None:
        return None
    data = with_shared_rounding(data, result.triangle)
    if not np.array_equal(solved(data, result.triangle, control.tol).kept, result.solution.kept):
        return None
    if family.estimates_theta:
        family, result = alternate(data, family, control, result)
    return GeneralizedFit.of(data, family, control, result)


def _prior_triangle(data: ModelData) -> Floats:
    return data.triangle(lambda m: m.triangle(m.frame.y, weights=m.frame.weights))


def _first_pass(
    family: Family, sampled_above: float, matrix: ModelMatrix
) -> tuple[Step | None, Sample | None, int]:
    """A chunk may be too small to tell which is needed: R's first step, or a sample."""
    matrix = matrix.counted()
    check_response(family, matrix)
    sample = None
    if len(matrix.frame) > sampled_above:
        sample = sample_of(matrix, matrix.frame.y > 0 if family.reaches_bounds else None)
    is_large = sample is not None and len(matrix.frame) > MAX_UNSAMPLED_ROWS
    first = None if is_large else step_at(family, None, matrix)
    return first, sample, fractional_counts(family, matrix.frame)


def _n_abandoned_rows(fit: GeneralizedFit) -> int:
    """An inverse gaussian row's deviance levels off as its mean grows."""
    if (fit.family.name, fit.family.link.name) != ("inverse.gaussian", "log"):
        return 0
    values = fit.row_values()
    return fit.data.reduce(
        lambda m: int((values(m.counted()).mean > 1e6 * m.counted().frame.y).sum())
    )


def _advised(name: str, fit: GeneralizedFit) -> str:
    """The arguments for another family under the fit's link, so that the coefficients compare."""
    link = fit.family.link.name
    return f"family={name!r}" + ("" if link == family_of(name).link.name else f", link={link!r}")


def _notes(fit: GeneralizedFit, n_fractional: int) -> Iterable[str]:
    if fit.separated:
        yield (
            f"There is separation by {listed(fit.separated)}: some rows are predicted exactly, so "
            "the best estimates are infinite and their standard errors mean nothing. Keep the "
            "term: Anova() tests it and confint() bounds it. For finite estimates, use ridge()."
        )
    if not fit.result.converged:
        remedy = "raise maxit=" if fit.control.cuts_short else "try another link"
        way_out = "" if fit.separated else f" Its estimates are unsure: {remedy}."
        yield f"The fit did not converge in {fit.result.iterations} iterations.{way_out}"
    if fit.family.estimates_theta and fit.family.parameters["theta"] == inf:
        yield (
            "There is no overdispersion: the counts vary no more than Poisson counts, so theta is "
            f"infinite and these are the Poisson estimates. Use glm({_advised('poisson', fit)})."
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
            f"do not apply. Use {_advised(quasi, fit)}{by_trials}."
        )
    if fit.estimates_dispersion and not fit.df_residual:
        yield NO_RESIDUAL_DF.format(fit=fit)
    elif n_lost := _n_abandoned_rows(fit):
        yield (
            f"The best fit gives up on {n_lost:,} row(s), whose means are over a million times "
            f"their responses: this family charges little for that. Try {_advised('Gamma', fit)}."
        )
    elif fit.estimates_dispersion and not fit.separated and fit.is_perfect:
        yield PERFECT_FIT
