"""What the records of `lmer` and `glmer` share.

The fixed effects are the fit's `estimates`, so every verb of the core is about them. The random
terms come in by `effects`.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.fitting.estimates import Estimates, PointEstimates
from linreg.fitting.fit import Fit, RowValues
from linreg.fitting.generalized.families import prior_weights
from linreg.fitting.generalized.working import working_values
from linreg.fitting.likelihood import LikelihoodFit
from linreg.fitting.predictive import Predictor, Resampling
from linreg.kinds.mixed.effects import RandomEffects
from linreg.kinds.mixed.profile import Surface
from linreg.kinds.mixed.terms import RandomTerm, random_terms
from linreg.labels import told_apart
from linreg.storage.container import record, require
from linreg.storage.values import array, items, number

MIN_GROUPS = 5  # with fewer, their variance is barely known

# Errors of the estimates, as loadings on some independent standard normal variables, which are the
# first axis: those of the fixed effects, and for each term those of (column, group).
Loadings = tuple[Floats, Sequence[Floats]]


@dataclass(frozen=True, eq=False, kw_only=True)
class MixedFit(LikelihoodFit):
    has_residual_variance: ClassVar[bool]  # if so, its root is `estimates.scale`, and else 1 is

    data: ModelData
    estimates: Estimates
    effects: tuple[RandomEffects, ...]  # in the order of `random_terms`
    criterion: float  # -2 log L, which may be restricted or approximate
    REML: bool = False
    notes: tuple[str, ...] = ()
    saved_variances: Floats | None = field(default=None, repr=False)  # in a file, for no rows

    @abstractmethod
    def title(self, ddf: str | None = None) -> list[str]:
        """The lines of a printout that come before the formula. A summary of lmer has a `ddf`."""

    @property
    @abstractmethod
    def residual_variance(self) -> float:
        """On the scale of the linear predictor, for the ICC and the R-squareds."""

    @abstractmethod
    def loadings(self, with_fixed: bool) -> Iterator[Loadings]:
        """Independent parts of the errors in the modes: given the fixed effects, or with theirs."""

    @abstractmethod
    def surfaces(self) -> Callable[[int | None], Surface]:
        """The deviance around an ML fit, to profile coefficient j, or with None the variances."""

    @abstractmethod
    def draw(self, random: np.random.Generator, means: Floats, weights: Floats) -> Floats:
        """Responses with these means. A row with a weight of w is the average of w."""

    def by_maximum_likelihood(self) -> Self:
        return self

    def resampling(self) -> Resampling:
        """Folds hold out the largest groups of which there are enough, with all that they nest."""
        coarsest = min(self.terms, key=lambda term: (term.n_groups < MIN_GROUPS, term.n_groups))
        labels = ", ".join(coarsest.variables)
        groups = f"interaction({labels})" if len(coarsest.variables) > 1 else labels
        return Resampling(held_out_together=groups, simulate=self.simulated)

    def simulated(self, random: np.random.Generator) -> Floats:
        """Responses for the fitted rows, with new effects for all the groups."""
        matrix = self.data.in_memory("The bootstrap")
        drawn = [
            replace(own, modes=random.standard_normal(own.modes.shape) @ own.root.T)
            for own in self.effects
        ]
        means = conditional_means(replace(self.estimates, null_space=None), drawn, matrix)
        weights = prior_weights(matrix.frame)
        return self.draw(random, means, np.where(weights > 0, weights, 1.0))

    def loglik_without_effects(self) -> float:
        """Of the model with no random terms, by the same criterion."""
        from linreg.fitting.generalized.fit import fit_generalized

        return fit_generalized(self.data, self.family).loglik

    def may_contain(self, other: LikelihoodFit) -> bool:
        """Also an lm or a glm. The random terms are checked in comparisons.py."""
        mine, theirs = self.family, other.family
        is_comparable = other.kind == self.kind or isinstance(other, Fit)
        return is_comparable and (mine.name, mine.link.name) == (theirs.name, theirs.link.name)

    @property
    def terms(self) -> tuple[RandomTerm, ...]:
        return tuple(own.term for own in self.effects)

    @property
    def term_names(self) -> list[str]:
        """As in R's VarCorr, where the second term of `g` is `g.1`."""
        return told_apart([term.grouping for term in self.terms])

    @property
    def group_counts(self) -> dict[str, int]:
        return {term.grouping: term.n_groups for term in self.terms}

    @property
    def usual_residuals(self) -> str:
        return "response" if self.has_residual_variance else "deviance"

    @property
    def is_singular(self) -> bool:
        return any(own.rank(self.estimates.scale) < own.term.width for own in self.effects)

    @property
    def loglik(self) -> float:
        return -self.criterion / 2

    @property
    def n_parameters(self) -> int:
        variances = sum(term.n_parameters for term in self.terms)
        return self.rank + variances + self.has_residual_variance

    @property
    def df_residual(self) -> int:
        return self.nobs - self.n_parameters

    def predictor(self) -> Predictor:
        """With the groups' effects. That of a group with no fitted rows is 0."""
        return partial(conditional_means, self.point_estimates, self.effects)

    def link_predictor(self) -> Predictor:
        return partial(conditional_predictor, self.point_estimates, self.effects)

    def for_new_rows(self) -> tuple[ModelData, Predictor]:
        return self.data.needing(term.part for term in self.terms), self.predictor()

    def row_values(self) -> Callable[[ModelMatrix], RowValues]:
        return partial(_row_values, self.point_estimates, self.effects)

    def scaled_residuals(self, matrix: ModelMatrix) -> Floats:
        """Pearson's, over sigma."""
        frame, means = matrix.frame, self.predictor()(matrix)
        precisions = prior_weights(frame) / self.family.variance(means)
        return (frame.y - means) * np.sqrt(precisions) / self.estimates.scale

    def conditional_variances(self) -> list[Floats]:
        """For each term, the covariance of each group's effects given the data and the estimates.

        The groups are the first axis. These are lme4's `condVar`.
        """
        totals: list[Floats] = [
            np.zeros((term.n_groups, term.width, term.width)) for term in self.terms
        ]
        for _, by_term in self.loadings(with_fixed=False):
            for total, own in zip(totals, by_term, strict=True):
                total += np.einsum("rag,rbg->gab", own, own)
        return totals

    @cached_property
    def variances(self) -> Floats:
        """Of the fixed part over the rows, of the random part on average, and of the residual.

        These are the parts of the R-squareds of Nakagawa and Schielzeth (2013) and Johnson (2014).
        """
        if self.saved_variances is not None:
            return self.saved_variances
        coefficients, effects = self.estimates.coefficients, self.effects
        n_rows, total = self.data.reduce(partial(_count_and_sum, coefficients))
        squares = self.data.reduce(partial(_squares, coefficients, total / n_rows, effects))
        return np.array([*squares / [n_rows - 1, n_rows], self.residual_variance])

    @property
    def figures(self) -> dict[str, float]:
        sigma = {"sigma": self.estimates.scale} if self.has_residual_variance else {}
        return sigma | {"df.residual": self.df_residual}

    @property
    def foot(self) -> dict[str, float | bool | str]:
        rows: dict[str, float | bool | str] = {}
        for own in self.effects:
            grouping, names, covariance = own.term.grouping, own.term.names, own.covariance
            rows |= {f"Var: {grouping} {name}": covariance[j, j] for j, name in enumerate(names)}
            for i, j in own.pairs:
                rows[f"Cov: {grouping} {names[i]} {names[j]}"] = covariance[i, j]
        if self.has_residual_variance:
            rows["Var: Residual"] = self.residual_variance
        return rows | {f"Groups: {label}": count for label, count in self.group_counts.items()}

    def written(self) -> dict[str, Any]:
        return {
            "random": [own.written() for own in self.effects],
            "criterion": self.criterion,
            "variances": self.variances,
        }

    @staticmethod
    def shared_fields(fields: dict[str, Any], data: ModelData) -> dict[str, Any]:
        """The inverse of `written`, for a subclass's `read`."""
        terms, saved = random_terms(data), items(fields["random"])
        require(len(terms) == len(saved), "its random terms are not those of its formula")
        return {
            "effects": tuple(map(RandomEffects.read, terms, map(record, saved))),
            "criterion": number(fields["criterion"]),
            "saved_variances": array(fields, "variances", 3),
        }


def conditional_predictor(
    estimates: PointEstimates, effects: Iterable[RandomEffects], matrix: ModelMatrix
) -> Floats:
    return sum((own.on_rows(matrix) for own in effects), estimates.linear_predictor(matrix))


def conditional_means(
    estimates: PointEstimates, effects: Iterable[RandomEffects], matrix: ModelMatrix
) -> Floats:
    return estimates.means(conditional_predictor(estimates, effects, matrix))


def _row_values(
    estimates: PointEstimates, effects: Iterable[RandomEffects], matrix: ModelMatrix
) -> RowValues:
    eta = conditional_predictor(estimates, effects, matrix)
    return working_values(estimates.family, eta, estimates.means(eta), matrix)


def _count_and_sum(coefficients: Floats, matrix: ModelMatrix) -> Floats:
    fixed = matrix.counted().times(coefficients)
    return np.array([len(fixed), fixed.sum()])


def _squares(
    coefficients: Floats, mean: float, effects: Iterable[RandomEffects], matrix: ModelMatrix
) -> Floats:
    matrix = matrix.counted()
    random = sum(own.variances(matrix).sum() for own in effects)
    return np.array([np.square(matrix.times(coefficients) - mean).sum(), random])
