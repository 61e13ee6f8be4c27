"""Fits of many sets of terms on the same rows, for `step` and `bestglm`.

    pool = pool_of(largest, fit)           # reads the rows for y ~ a + b + c
    small = pool.fit([("a",), ("b",)])     # y ~ a + b
    pool.dropping(small, [1])              # what the loss of b does to the deviance and the rank
    pool.adding(small, [("c",)])           # and what c would do

A glm goes over the rows again. A linear model needs only some columns of one triangle.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import blas

from linreg.arrays import Floats, norms
from linreg.design.design import CodedTerm, Design
from linreg.design.model_data import ModelData
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import Specification
from linreg.fitting.fit import Fit, Score, solved
from linreg.fitting.linear import LinearFit, read_triangle
from linreg.formula.formula import Formula, Term
from linreg.inference.anova.types_2_and_3 import costs_of_dropping
from linreg.solve.triangle import triangular

CLEARLY_NEW = 1e-4  # the share of a column that a fit must leave unexplained

Change = tuple[float, int]  # in the deviance, and in the rank


def pool_of(largest: Specification, like: Fit) -> "Pool":
    """`largest` has every term, and `like` is a fit of the kind that is wanted."""
    return (_TrianglePool if like.has_normal_errors else Pool)(largest, like)


class Pool:
    """Each set of terms is fitted to the rows, which serves any kind of model."""

    def __init__(self, largest: Specification, like: Fit) -> None:
        self.like, self.data, self._triangle = like, like.data, like.triangle
        if largest is not like.spec:
            self._read(largest)
        self._spelling = {frozenset(term): term for term in self.data.design.plain_terms}

    def fit(self, terms: Iterable[Term], near: Fit | None = None) -> Fit:
        """The fit of a formula with these terms. A glm starts from the fit `near` it."""
        return self._fit(self._design(terms), near)

    def dropping(self, fit: Fit, terms: Sequence[int], score: Score | None = None) -> list[Change]:
        """From taking away each term's columns. Given a `score`, only the best need be exact."""
        designs = [fit.design.only(i for i in fit.all_terms if i != term) for term in terms]
        return self._changes(fit, designs, score)

    def adding(self, fit: Fit, terms: Sequence[Term], score: Score | None = None) -> list[Change]:
        """From each term alone. As in R, it is coded as in the model that has them all."""
        together = self._design(sorted([*fit.design.plain_terms, *terms], key=len))
        coding = dict(zip(map(frozenset, together.plain_terms), together.terms, strict=True))
        candidates = [coding[frozenset(term)] for term in terms]
        known, present = self._adding_at_once(fit, candidates), fit.design.terms
        others = [term for term in candidates if term not in known]
        designs = [replace(fit.design, terms=(*present, term)) for term in others]
        known |= zip(others, self._changes(fit, designs, score), strict=True)
        return [known[term] for term in candidates]

    def _design(self, terms: Iterable[Term]) -> Design:
        return self.data.design.with_terms(self._spelling[frozenset(term)] for term in terms)

    def _changes(self, fit: Fit, designs: Sequence[Design], score: Score | None) -> list[Change]:
        found = fit.rivals(designs, score)
        return [(deviance - fit.deviance, rank - fit.rank) for deviance, rank in found]

    def _read(self, data: Specification | ModelData) -> None:
        self.data, _ = read(data, lambda _: None)

    def _fit(self, design: Design, near: Fit | None) -> Fit:
        data = self.data.with_design(design)
        return self.like.solved_on(data, _warm_start(data, near) if near else None)

    def _adding_at_once(self, fit: Fit, terms: Sequence[CodedTerm]) -> dict[CodedTerm, Change]:
        """For those of the terms that need no fit of their own."""
        return {}


class _TrianglePool(Pool):
    """For least squares, where no fit needs a pass over the rows."""

    def dropping(self, fit: Fit, terms: Sequence[int], score: Score | None = None) -> list[Change]:
        return [(rise, -df) for rise, df in costs_of_dropping(fit, [frozenset([i]) for i in terms])]

    def _changes(self, fit: Fit, designs: Sequence[Design], score: Score | None) -> list[Change]:
        others = (self._fit(design, None) for design in designs)
        return [(other.deviance - fit.deviance, other.rank - fit.rank) for other in others]

    def _read(self, data: Specification | ModelData) -> None:
        self.data, triangle = read_triangle(data)
        self._triangle = triangle.factor

    def _fit(self, design: Design, near: Fit | None) -> Fit:
        data, tol = self.data.with_design(design), self.like.tol
        columns = self._having(design.terms).places_of(design.terms)
        triangle = triangular(self._triangle[:, [0, *columns, -1]])
        solution = solved(data, triangle, tol)
        return LinearFit(data=data, triangle=triangle, solution=solution, tol=tol)

    def _adding_at_once(self, fit: Fit, terms: Sequence[CodedTerm]) -> dict[CodedTerm, Change]:
        """For the terms of one column that are clearly not aliased."""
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


def _warm_start(data: ModelData, near: Fit) -> Floats | None:
    """The coefficients whose linear predictor is closest to that of the fit `near`."""
    terms, theirs = data.design.terms, near.design.terms
    if set(terms) <= set(theirs):
        columns = near.design.places_of(terms)
        return solved(data, near.triangle[:, [0, *columns, -1]], near.tol).coefficients
    if terms[: len(theirs)] == theirs:
        return np.pad(near.solution.coefficients, (0, data.design.width - near.design.width))
    return None
