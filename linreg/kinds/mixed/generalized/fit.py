"""Fit a generalized linear mixed model, and the record of such a fit."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from math import exp, log1p, nan, pi
from typing import Any, Self

import numpy as np

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import Specification
from linreg.errors import LinregError, listed
from linreg.fitting.estimates import Estimates
from linreg.fitting.generalized.arguments import check_response, fractional_counts
from linreg.fitting.generalized.families import Family
from linreg.kinds.mixed.effects import RandomEffects, singular_notes
from linreg.kinds.mixed.fit import Loadings, MixedFit, conditional_means
from linreg.kinds.mixed.generalized import refusals
from linreg.kinds.mixed.generalized.problem import IntegratedLikelihood
from linreg.kinds.mixed.profile import Surface
from linreg.kinds.mixed.terms import checked_terms, require_random_terms
from linreg.storage.values import number
from linreg.threads import one_thread

MIN_INFORMATION = 1e-4  # about a whitened coefficient; with less, separation is looked for
FLAT = 1e-10  # of the largest curvature in the variances' roots
# Of the latent error that the link implies (Nakagawa, Johnson and Schielzeth 2017).
LINK_VARIANCES = {"logit": pi**2 / 3, "probit": 1.0, "cloglog": pi**2 / 6, "sqrt": 0.25}
MAX_VARIANCE_RATIO = 9  # of a term's variance to that, past which the fit has a note
SEPARATING_RATIO = 100  # and past which separation within its groups is looked for


@dataclass(frozen=True, eq=False, kw_only=True)
class GeneralizedMixedFit(MixedFit):
    function = "glmer"
    has_residual_variance = False

    nAGQ: int
    converged: bool = True

    def refit(
        self, data: Specification | ModelData, start: Self | None = None
    ) -> "GeneralizedMixedFit":
        return fit_glmer(data, self.family, self.nAGQ, start)

    def problem(self) -> tuple[IntegratedLikelihood, Floats]:
        """The criterion of these rows, and the parameters at its optimum."""
        problem = IntegratedLikelihood(self.data, self.terms, self.family, self.nAGQ)
        return problem, _parameters_near(self, self.data, problem, widening=0.0)

    def surfaces(self) -> Callable[[int | None], Surface]:
        problem, optimum = self.problem()
        last = problem.at(optimum)

        def deviance(x: Floats) -> tuple[float, Floats]:
            nonlocal last  # whose modes are the next start
            if (point := last.moved(x)).value == np.inf:
                return np.inf, np.zeros_like(x)
            last = point
            return 2 * point.value, 2 * point.gradient

        origin = np.zeros(len(self.names))
        whole = Surface(deviance, optimum, origin, problem.basis, problem.inverses)
        return lambda _: whole

    def draw(self, random: np.random.Generator, means: Floats, weights: Floats) -> Floats:
        if not self.family.is_binomial:
            return random.poisson(weights * means.clip(0)) / weights
        if not np.allclose(weights, trials := weights.round()):
            raise LinregError(
                "Binomial responses can be drawn only for whole numbers of trials, and these "
                "weights are not whole. Use confint(), which draws none."
            )
        return random.binomial(trials.astype(int), means.clip(0, 1)) / trials

    def title(self, ddf: str | None = None) -> list[str]:
        laplace, quadrature = "Laplace\n  Approximation", "Adaptive\n  Gauss-Hermite Quadrature"
        method = laplace if self.nAGQ == 1 else f"{quadrature}, nAGQ = {self.nAGQ}"
        return [
            f"Generalized linear mixed model fit by maximum likelihood ({method}) [glmerMod]",
            f" Family: {self.family.name}  ( {self.family.link.name} )",
        ]

    @property
    def kind(self) -> str:
        family = self.family
        return f"glmer with the {family.name} family, {family.link.name} link and nAGQ={self.nAGQ}"

    @property
    def description(self) -> str:
        family, nodes = self.family, f", nAGQ = {self.nAGQ}" * (self.nAGQ > 1)
        return f"{self.spec.formula.text} (glmer, {family.name}, {family.link.name}{nodes})"

    @property
    def doubts(self) -> tuple[str, ...]:
        return () if self.converged else self.notes

    @cached_property
    def variances(self) -> Floats:
        """As in performance, an effect for each row is overdispersion, and so is residual."""
        if self.saved_variances is not None:
            return self.saved_variances
        by_row = _mean_variance(own for own in self.effects if own.term.n_groups == self.nobs)
        return super().variances + by_row * np.array([0, -1, 1])

    @property
    def residual_variance(self) -> float:
        """That of performance. It is NaN for a link that implies none."""
        family, frame = self.family, self.data.in_memory("The ICC").counted().frame
        if family.is_binomial or family.link.name != "log":
            trials = 1.0 if frame.trials is None else float(frame.trials.mean())
            return LINK_VARIANCES.get(family.link.name, nan) / trials
        if not self.design.intercept:
            return log1p(1 / frame.y.mean())
        null = self.refit(self.data.only([-1]))
        between = _mean_variance(own for own in null.effects if own.term.n_groups < self.nobs)
        return log1p(exp(-null.coefficients[0] - between / 2))

    def loadings(self, with_fixed: bool) -> Iterator[Loadings]:
        problem, parameters = self.problem()
        with np.errstate(all="ignore"):
            centre = problem.at(parameters).centre
        pairs: Iterator[tuple[Floats, Floats]]
        pairs = ((np.zeros(len(self.names)), u) for u in centre.factor.loadings())
        if with_fixed:
            root = self.estimates.root
            shifts = self.data.in_memory("").counted().times(root)[centre.layout.order]
            pairs = chain(pairs, zip(root.T, map(centre.displaced, shifts.T), strict=True))
        for fixed, u in pairs:
            yield fixed[None], [own[None] for own in problem.by_group(centre, u)]
        for own, codes in zip(self.effects, centre.layout.codes, strict=True):
            if (has_no_rows := np.bincount(codes, minlength=own.term.n_groups) == 0).any():
                k = own.term.width
                by_term = [np.zeros((k, term.width, term.n_groups)) for term in self.terms]
                by_term[self.effects.index(own)] = own.root.T[..., None] * has_no_rows
                yield np.zeros((k, len(self.names))), by_term

    def written(self) -> dict[str, Any]:
        return super().written() | {"nAGQ": self.nAGQ, "converged": self.converged}

    @classmethod
    def read(cls, fields: dict[str, Any], **common: Any) -> Self:
        common |= cls.shared_fields(fields, common["data"])
        return cls(**common, nAGQ=int(number(fields["nAGQ"])), converged=bool(fields["converged"]))


def fit_glmer(
    data: Specification | ModelData,
    family: Family,
    n_nodes: int,
    start: GeneralizedMixedFit | None = None,
) -> GeneralizedMixedFit:
    """`start` is a fit to other responses or rows. One with other terms is not used."""
    if isinstance(data, Specification):
        require_random_terms(data, "glmer")
        data = replace(data, response_reader=family.response_reader)
    data, n_fractional = read(data, partial(_checked_responses, family))
    terms = checked_terms(data, has_residual_variance=False)
    refusals.require_one_effect(terms, n_nodes)
    refusals.require_varied_responses(data, terms, family)
    if start and not (start.names.equals(data.design.names) and start.terms == terms):
        start = None
    with np.errstate(all="ignore"), one_thread(data.tally.weighted, 10):
        problem = IntegratedLikelihood(data, terms, family, n_nodes)
        near = None if start is None else _parameters_near(start, data, problem)
        point, converged = problem.optimum(near)
        rank = problem.basis.shape[1]
        values, vectors = np.linalg.eigh(_information(point.hessian, rank))
    if not (converged and values.min(initial=np.inf) > MIN_INFORMATION):
        refusals.require_no_separation(data, family)
    estimates = Estimates(
        coefficients=problem.basis @ point.parameters[:rank],
        root=problem.basis @ (vectors / np.sqrt(np.where(values > 0, values, np.nan))),
        df=np.inf,
        family=family,
        null_space=problem.null_space,
    )
    effects = problem.effects(point.centre)
    for own in effects if family.is_binomial else ():
        if _mean_variance([own]) > SEPARATING_RATIO * LINK_VARIANCES.get(family.link.name, pi**2):
            matrix = data.in_memory("glmer").counted()
            means = conditional_means(estimates, effects, matrix)
            refusals.require_overlap_within(own.term, matrix, means, n_nodes)
    fit = GeneralizedMixedFit(
        data=data,
        estimates=estimates,
        effects=effects,
        criterion=problem.deviance(point),
        nAGQ=n_nodes,
        converged=converged,
    )
    notes = *_notes(fit, n_fractional), *singular_notes(data.design, effects, 1.0)
    return replace(fit, notes=notes)


def _mean_variance(effects: Iterable[RandomEffects]) -> float:
    """Of their part of the predictor, over the rows."""
    return sum(float(np.square(own.spread @ own.root).sum()) for own in effects)


def _checked_responses(family: Family, matrix: ModelMatrix) -> int:
    check_response(family, matrix := matrix.counted())
    return fractional_counts(family, matrix.frame)


def _parameters_near(
    fit: GeneralizedMixedFit, data: ModelData, problem: IntegratedLikelihood, widening: float = 0.1
) -> Floats:
    """A variance of zero is a stationary point, so a start is moved off it."""
    predictor = data.in_memory("glmer").counted().times(fit.estimates.coefficients)
    return problem.parameters(predictor, [own.root for own in fit.effects], widening)


def _information(hessian: Floats, rank: int) -> Floats:
    """About the coefficients, when the variances are estimated too."""
    hessian = np.nan_to_num(hessian, posinf=0, neginf=0)
    of_roots = np.linalg.pinv(hessian[rank:, rank:], FLAT, hermitian=True)
    return hessian[:rank, :rank] - hessian[:rank, rank:] @ of_roots @ hessian[rank:, :rank]


def _notes(fit: GeneralizedMixedFit, n_fractional: int) -> Iterator[str]:
    family = fit.family
    if family.is_binomial and fit.nAGQ == 1:
        limit = MAX_VARIANCE_RATIO * LINK_VARIANCES.get(family.link.name, np.inf)
        if large := [own.term.text for own in fit.effects if _mean_variance([own]) > limit]:
            is_scalar = fit.n_parameters == fit.rank + 1
            yield (
                f"The effects of {listed(large)} are so large that they nearly separate the "
                "outcomes, and Laplace's approximation is then poor. "
                f"Try {'nAGQ=25' if is_scalar else 'a single random intercept, with nAGQ=25'}."
            )
    if not fit.converged:
        remedy = "fewer random terms" if family.is_canonical else f"link={family.canonical_link!r}"
        yield f"The fit did not converge, so its estimates are unsure. Try {remedy}."
    if n_fractional:
        by_trials = " For proportions, give the numbers of trials as weights=." * family.is_binomial
        yield (
            f"In {n_fractional:,} row(s) the count is not a whole number, so likelihood and AIC "
            f"do not apply.{by_trials}"
        )
