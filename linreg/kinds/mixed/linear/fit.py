"""Fit a linear mixed model."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Any, Self

import numpy as np

from linreg.arrays import EPSILON, Floats, norms
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import Specification
from linreg.errors import LinregError, one_of
from linreg.fitting.estimates import Estimates
from linreg.fitting.fit import null_space_of, solved
from linreg.fitting.fitted import Fitted
from linreg.fitting.linear import require_numeric
from linreg.fitting.shared_rounding import with_shared_rounding
from linreg.kinds.mixed.blocks import upper_triangle
from linreg.kinds.mixed.effects import RandomEffects, singular_notes
from linreg.kinds.mixed.fit import Loadings, MixedFit
from linreg.kinds.mixed.linear.degrees import (
    KenwardRoger,
    Satterthwaite,
    kenward_roger,
    satterthwaite,
)
from linreg.kinds.mixed.linear.problem import Problem, problem_of
from linreg.kinds.mixed.linear.rows import CellRows, GroupedRows
from linreg.kinds.mixed.linear.search import FLAT, Point, optimum, scaled_eigen
from linreg.kinds.mixed.linear.solution import ProfiledSolution
from linreg.kinds.mixed.linear.surface import surface_around
from linreg.kinds.mixed.profile import Surface
from linreg.kinds.mixed.terms import checked_terms, random_terms, require_random_terms
from linreg.sources.memory import Memory
from linreg.storage.values import array, flag
from linreg.threads import MIN_VALUES, one_thread

DDF = ("Satterthwaite", "Kenward-Roger")
NOT_CONVERGED = (
    "The search for the variances did not converge, so the estimates may be off. The residual "
    "variance may be 0: try fewer random terms."
)
UNIDENTIFIED = (
    "The data cannot tell some of the variances apart, so they are one of many equally good "
    "answers. A grouping may also be a fixed effect, or two terms may overlap, as those of "
    "(f || g) do for a factor f: drop one."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearMixedFit(MixedFit):
    function = "lmer"
    kind = "linear mixed model"
    has_residual_variance = True
    has_prediction_intervals = True

    ddf: str = "Satterthwaite"
    triangle: Floats  # of the weighted [1, X, y], as for lm
    found: Point | None = field(default=None, repr=False)  # a file does not hold it
    saved_adjustment: tuple[KenwardRoger, Floats] | None = field(default=None, repr=False)

    def refit(self, data: Specification | ModelData, start: Self | None = None) -> "LinearMixedFit":
        return fit_lmer(data, self.REML, start).with_ddf(self.ddf)

    @cached_property
    def point(self) -> Point:
        """The optimum. A loaded fit needs its rows for it."""
        if self.found is not None:
            return self.found
        problem = _read_problem(self.data)[2]
        return Point(ProfiledSolution(problem, self._relative_roots(problem), self.REML))

    def surfaces(self) -> Callable[[int | None], Surface]:
        return cache(partial(surface_around, self.point.solution, self.terms, self._placing.T))

    def draw(self, random: np.random.Generator, means: Floats, weights: Floats) -> Floats:
        return random.normal(means, self.estimates.scale / np.sqrt(weights))

    @property
    def _placing(self) -> Floats:
        """A row for each column that is not aliased, with a 1 at its place among all."""
        return np.delete(np.eye(len(self.names)), self.aliased, axis=0)

    def _relative_roots(self, problem: Problem) -> list[Floats]:
        roots = {own.term.part: own.root / self.estimates.scale for own in self.effects}
        whitened = (own.spread[: own.width] @ roots[own.term.part] for own in problem.terms)
        return [upper_triangle(root).T for root in whitened]  # square, even if a column is aliased

    def by_maximum_likelihood(self) -> "LinearMixedFit":
        return self._by_other_criterion if self.REML else self

    def comparable_with(self, fits: Iterable[Fitted]) -> "LinearMixedFit":
        """REML criteria compare only if the fixed effects have the very same columns."""
        for fit in fits:
            is_restricted = isinstance(fit, LinearMixedFit) and fit.REML
            if not (is_restricted and _columns(fit) == _columns(self)):
                return self.by_maximum_likelihood()
        return self

    @property
    def foot(self) -> dict[str, float | bool | str]:
        return super().foot | {"REML": self.REML}

    def loglik_without_effects(self) -> float:
        return -self.point.at([0 * root for root in self.point.solution.roots]).criterion / 2

    @cached_property
    def _by_other_criterion(self) -> "LinearMixedFit":
        problem = self.point.solution.problem
        return _fit_on(self.data, self.triangle, problem, not self.REML, self)

    @cached_property
    def adjustment(self) -> tuple[KenwardRoger, Floats]:
        """Kenward and Roger's rule and root. They are REML's, whatever the fit's criterion is."""
        if self.saved_adjustment is not None:
            return self.saved_adjustment
        fit = self if self.REML else self._by_other_criterion
        return kenward_roger(fit.point, fit.estimates.root)

    def with_ddf(self, ddf: str) -> "LinearMixedFit":
        """The fit, with its tests and intervals by that method."""
        if one_of("ddf", ddf, DDF) == "Satterthwaite":
            return self
        rule, root = self.adjustment
        return replace(self, estimates=replace(self.estimates, root=root, df=rule), ddf=DDF[1])

    def title(self, ddf: str | None = None) -> list[str]:
        criterion = "REML" if self.REML else "maximum likelihood"
        tests = f". t-tests use {ddf}'s method" if ddf else ""
        return [f"Linear mixed model fit by {criterion}{tests}"]

    @property
    def description(self) -> str:
        return f"{self.spec.formula.text} (lmer, {'REML' if self.REML else 'ML'})"

    @property
    def residual_variance(self) -> float:
        return self.estimates.scale**2

    def loadings(self, with_fixed: bool) -> Iterator[Loadings]:
        solution = self.point.solution
        order = [own.term for own in solution.problem.terms]
        for fixed, by_term in solution.loadings(with_fixed):
            yield fixed @ self._placing, [by_term[order.index(term)] for term in self.terms]

    def written(self) -> dict[str, Any]:
        rule, root = self.adjustment
        assert isinstance(self.estimates.df, Satterthwaite)
        return super().written() | {
            "REML": self.REML,
            "triangle": self.triangle,
            "satterthwaite": self.estimates.df.written(),
            "kenward_roger": rule.written() | {"adjusted_root": root},
        }

    @classmethod
    def read(cls, fields: dict[str, Any], **common: Any) -> Self:
        estimates, data = common.pop("estimates"), common["data"]
        shape, width, adjusted = estimates.root.shape, data.design.width, fields["kenward_roger"]
        rule = KenwardRoger.read(adjusted, *shape)
        return cls(
            estimates=replace(estimates, df=Satterthwaite.read(fields["satterthwaite"], *shape)),
            REML=flag(fields["REML"]),
            triangle=array(fields, "triangle", width, width),
            saved_adjustment=(rule, array(adjusted, "adjusted_root", *shape)),
            **cls.shared_fields(fields, data),
            **common,
        )


def fit_lmer(
    data: Specification | ModelData, REML: bool, start: LinearMixedFit | None = None
) -> LinearMixedFit:
    return _fit_on(*_read_problem(data), REML, start)


def _read_problem(given: Specification | ModelData) -> tuple[ModelData, Floats, Problem]:
    spec = given if isinstance(given, Specification) else given.spec
    require_random_terms(spec, "lmer")
    is_held = bool(given.held) if isinstance(given, ModelData) else isinstance(spec.source, Memory)
    work = partial(_triangle_and_rows, GroupedRows.of if is_held else CellRows.of)
    data, (found, rows) = read(given, work, by_own_groups=True)
    terms = checked_terms(data, has_residual_variance=True)
    data, triangle = with_shared_rounding(data, found.rows), found.factor
    ordinary, tally = solved(data, triangle, 0.0), data.tally
    if ordinary.residual_norm <= 16 * EPSILON * norms(triangle, axis=0)[-1]:
        raise LinregError(
            f"The fixed effects fit {spec.formula.response} exactly, so there is no variance to "
            "divide among the groups. Check whether it is constant, or is among the predictors."
        )
    rows = rows if is_held else rows.grouped(data.design)
    with one_thread(MIN_VALUES):
        problem = problem_of(rows, terms, ordinary.kept, tally.weighted, tally.log_weights)
    return data, triangle, problem


def _triangle_and_rows(rows_of: Callable[[ModelMatrix], Any], matrix: ModelMatrix) -> Any:
    require_numeric(matrix.design.response, "For two classes, use glmer(family='binomial').")
    return matrix.triangle(matrix.frame.target, weights=matrix.frame.weights), rows_of(matrix)


def _fit_on(
    data: ModelData, triangle: Floats, problem: Problem, REML: bool, start: LinearMixedFit | None
) -> LinearMixedFit:
    ordinary, terms = solved(data, triangle, 0.0), random_terms(data)
    roots = None
    if start and {(t.part, t.names) for t in start.terms} == {(t.part, t.names) for t in terms}:
        roots = start._relative_roots(problem)
    with one_thread(problem.dense.shape[1] * len(problem.within)):
        point, converged = optimum(problem, REML, roots)
        solution, sigma = point.solution, point.solution.sigma
        root = ordinary.padded(sigma * solution.inverse)
        rule, modes = satterthwaite(point, root), solution.modes()
    effects = {}
    for own, relative, own_modes in zip(solution.problem.terms, solution.roots, modes, strict=True):
        square = sigma * own.inverse @ relative @ np.eye(own.width, own.term.width)
        effects[own.term] = RandomEffects(own.term, square, own_modes, own.spread)
    estimates = Estimates(
        coefficients=ordinary.padded(solution.coefficients),
        null_space=null_space_of(data.design, triangle, ordinary),
        root=root,
        df=rule,
        scale=sigma,
    )
    in_order = tuple(effects[term] for term in terms)
    notes = [NOT_CONVERGED] * (not converged) + [UNIDENTIFIED] * _is_unidentified(point)
    return LinearMixedFit(
        data=data,
        estimates=estimates,
        effects=in_order,
        criterion=solution.criterion,
        notes=(*notes, *singular_notes(data.design, in_order, sigma)),
        REML=REML,
        triangle=triangle,
        found=point,
    )


def _columns(fit: Fitted) -> tuple[set[str], dict[str, Any]]:
    return set(fit.names), {label: f.contrast.scheme for label, f in fit.design.factors.items()}


def _is_unidentified(point: Point) -> bool:
    """The expected information is singular, or REML has removed all that a term could explain."""
    information = point.slopes.expected
    largest = max(sizes[0] for _, sizes in point.axes)
    is_absorbed = information.diagonal().min() * (1 + largest**4) < FLAT
    return bool(is_absorbed or scaled_eigen(information)[0][0] < FLAT)
