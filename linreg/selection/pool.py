"""Fits of many sets of terms on the same rows, for `step` and `bestglm`.

    pool = pool_of(largest, fit)           # reads the rows for y ~ a + b + c
    small = pool.fit([("a",), ("b",)])     # y ~ a + b
    pool.dropping(small, [1])              # what the loss of b does to the deviance and the rank
    pool.adding(small, [("c",)])           # and what c would do

A glm goes over the rows again. A linear model needs only some columns of one triangle.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Generic, TypeVar

import numpy as np
from scipy.linalg import blas

from linreg.arrays import norms
from linreg.design.design import CodedTerm, Design
from linreg.design.model_data import ModelData
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import Specification
from linreg.fitting.likelihood import Criterion, LikelihoodFit
from linreg.fitting.linear import LinearFit, read_triangle
from linreg.formula.formula import Formula, Term
from linreg.inference.anova.types_2_and_3 import costs_of_dropping
from linreg.solve.triangle import triangular

CLEARLY_NEW = 1e-4  # the share of a column that a fit must leave unexplained

SomeFit = TypeVar("SomeFit", bound=LikelihoodFit)
Change = tuple[float, int]  # in the deviance, and in the rank


def pool_of(largest: Specification, like: SomeFit) -> "Pool[SomeFit]":
    """`largest` has every term, and `like` is a fit of the kind that is wanted."""
    return _TrianglePool(largest, like) if isinstance(like, LinearFit) else Pool(largest, like)


class Pool(Generic[SomeFit]):
    """Each set of terms is fitted to the rows, which serves any kind of model."""

    def __init__(self, largest: Specification, like: SomeFit) -> None:
        self.like, self.data = like, like.data
        if largest is not like.spec:
            self._read(largest)
        self._spelling = {frozenset(term): term for term in self.data.design.plain_terms}

    def fit(self, terms: Iterable[Term], near: SomeFit | None = None) -> SomeFit:
        """The fit of a formula with these terms, which may start from a fit `near` it."""
        return self.like.refit(self.data.with_design(self._design(terms)), start=near)

    def dropping(
        self, fit: LikelihoodFit, terms: Sequence[int], criterion: Criterion | None = None
    ) -> list[Change]:
        """From taking away each term's columns. Given a `criterion`, only the best is exact."""
        costs = costs_of_dropping(fit, [frozenset([i]) for i in terms], criterion)
        return [(rise, -df) for rise, df in costs]

    def adding(
        self, fit: LikelihoodFit, terms: Sequence[Term], criterion: Criterion | None = None
    ) -> list[Change]:
        """From each term alone. As in R, it is coded as in the model that has them all."""
        together = self._design(sorted([*fit.design.plain_terms, *terms], key=len))
        coding = dict(zip(map(frozenset, together.plain_terms), together.terms, strict=True))
        return self._gains(fit, [coding[frozenset(term)] for term in terms], criterion)

    def _design(self, terms: Iterable[Term]) -> Design:
        return self.data.design.with_terms(self._spelling[frozenset(term)] for term in terms)

    def _read(self, data: Specification | ModelData) -> None:
        self.data, _ = read(data, lambda _: None)

    def _gains(
        self, fit: LikelihoodFit, terms: Sequence[CodedTerm], criterion: Criterion | None
    ) -> list[Change]:
        found = fit.deviances([_with_term(fit.design, term) for term in terms], criterion)
        return [(deviance - fit.deviance, rank - fit.rank) for deviance, rank in found]


class _TrianglePool(Pool[Any]):
    """For least squares, where no fit needs a pass over the rows."""

    def __init__(self, largest: Specification, like: LinearFit) -> None:
        self._triangle, self._tol = like.triangle, like.tol
        super().__init__(largest, like)

    def fit(self, terms: Iterable[Term], near: LikelihoodFit | None = None) -> LinearFit:
        return self._solved(self._design(terms))

    def dropping(
        self, fit: LikelihoodFit, terms: Sequence[int], criterion: Criterion | None = None
    ) -> list[Change]:
        """Without one column, the sum of squares rises by b² / (X'X)⁻¹ of that column."""
        assert isinstance(fit, LinearFit)
        if len(fit.aliased):
            return super().dropping(fit, terms)
        rises = np.square(fit.coefficients / norms(fit.solution.inverse, axis=1)).tolist()
        places, first = fit.design.places, fit.design.first
        wide = [i for i in terms if places[i].stop - places[i].start != 1]
        joint = dict(zip(wide, super().dropping(fit, wide), strict=True))
        return [joint.get(i) or (rises[places[i].start - first], -1) for i in terms]

    def _read(self, data: Specification | ModelData) -> None:
        self.data, triangle = read_triangle(data)
        self._triangle = triangle.factor

    def _solved(self, design: Design) -> LinearFit:
        columns = self._having(design.terms).places_of(design.terms)
        triangle = triangular(self._triangle[:, [0, *columns, -1]])
        return LinearFit.of(self.data.with_design(design), triangle, self._tol)

    def _gains(
        self, fit: LikelihoodFit, terms: Sequence[CodedTerm], criterion: Criterion | None
    ) -> list[Change]:
        assert isinstance(fit, LinearFit)
        changes = self._gains_of_columns(fit, terms)
        for term in terms:
            if term not in changes:
                wider = self._solved(_with_term(fit.design, term))
                changes[term] = wider.deviance - fit.deviance, wider.rank - fit.rank
        return [changes[term] for term in terms]

    def _gains_of_columns(
        self, fit: LinearFit, terms: Sequence[CodedTerm]
    ) -> dict[CodedTerm, Change]:
        """All at once, for the terms of one column that are clearly not aliased."""
        design = self._having([*fit.design.terms, *terms])
        places = dict(zip(design.terms, design.places, strict=True))
        singles = [term for term in terms if places[term].stop - places[term].start == 1]
        present = [0] * design.intercept + design.places_of(fit.design.terms)
        kept, new = [present[j] for j in fit.solution.kept], design.places_of(singles)
        if not new:
            return {}
        unexplained = triangular(self._triangle[:, [*kept, *new, -1]])[fit.rank :, fit.rank :]
        lengths = norms(unexplained[:, :-1], axis=0)
        is_new = lengths > max(CLEARLY_NEW, fit.tol) * norms(self._triangle[:, new], axis=0)
        products = blas.dgemv(1.0, unexplained[:, :-1], unexplained[:, -1], trans=1)
        return {singles[j]: (-((products[j] / lengths[j]) ** 2), 1) for j in np.flatnonzero(is_new)}

    def _having(self, terms: Sequence[CodedTerm]) -> Design:
        """The design of the pool's triangle, which grows if a term's coding is new to it."""
        design, known = self.data.design, set(self.data.design.terms)
        if new := [term for term in terms if term not in known]:
            self._read(self.data.with_design(replace(design, terms=(*design.terms, *new))))
        return self.data.design


def on_same_rows(data: ModelData, formula: Formula) -> Specification:
    """Another model that drops the rows which these data dropped."""
    spec, options = data.spec, ("(weights)", "(offset)", "(subset)")
    costly = tuple(spec.variables[label] for label in data.tally.missing if label not in options)
    return spec.with_formula(formula, costly)


def _with_term(design: Design, term: CodedTerm) -> Design:
    return replace(design, terms=(*design.terms, term))
