"""Fits of many sets of terms on the same rows. A linear one costs no pass over the rows."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from linreg.arrays import Floats, norms
from linreg.design.coding import CodedTerm
from linreg.design.design import Design
from linreg.design.model_data import ModelData
from linreg.design.reading import read
from linreg.design.specification import Specification
from linreg.errors import LinregError
from linreg.fitting.fit import Fit, solved
from linreg.fitting.generalized import GeneralizedFit
from linreg.fitting.irls import iterate
from linreg.fitting.linear import LinearFit, triangle_of_target
from linreg.formula.formula import Term
from linreg.solve.triangle import triangular


class Pool:
    """`largest` has every variable, and `like` is a fit of the kind that is wanted."""

    def __init__(self, largest: Specification, like: Fit) -> None:
        self.like, self.is_linear = like, not isinstance(like, GeneralizedFit)
        if largest is like.spec:
            self.data, self.triangle = like.data, like.triangle
        else:
            self._read(largest)
        self._index()

    def design(self, terms: Iterable[Term]) -> Design:
        return self.data.design.with_terms(terms)

    def fit(self, design: Design, near: Fit | None = None) -> Fit:
        """A glm starts from the predictor that is closest to that of the fit `near` it."""
        data, tol = self.data.with_design(design), self.like.tol
        if not isinstance(self.like, GeneralizedFit):
            triangle = triangular(self._columns(design.terms))
            return LinearFit(
                data=data, triangle=triangle, solution=solved(data, triangle, tol), tol=tol
            )
        family = self.like.family
        try:
            result = iterate(data, family, tol, start=_warm_start(data, near))
        except LinregError:  # that start was outside the family's range
            result = None
        if result is None or not result.converged:
            result = iterate(data, family, tol)
        solution = replace(result.solution, coefficients=result.coefficients)
        return GeneralizedFit(
            data=data,
            triangle=result.triangle,
            solution=solution,
            tol=tol,
            family=family,
            result=result,
        )

    def gains(self, fit: Fit, candidates: Sequence[CodedTerm]) -> list[tuple[float, int]]:
        """The drop in deviance and the rise in rank from adding each candidate to the fit."""
        plain = self._single_column_gains(fit, candidates) if self.is_linear else {}

        def gain(term: CodedTerm) -> tuple[float, int]:
            wider = self.fit(replace(fit.design, terms=(*fit.design.terms, term)), near=fit)
            return fit.deviance - wider.deviance, wider.rank - fit.rank

        return [(plain[term], 1) if term in plain else gain(term) for term in candidates]

    def _single_column_gains(
        self, fit: Fit, candidates: Sequence[CodedTerm]
    ) -> dict[CodedTerm, float]:
        """All at once, for the single columns that are clearly not aliased."""
        columns = self._columns([*fit.design.terms, *candidates])
        places = replace(fit.design, terms=(*fit.design.terms, *candidates)).places[
            len(fit.design.terms) :
        ]
        singles = {
            term: p.start
            for term, p in zip(candidates, places, strict=True)
            if p.stop - p.start == 1
        }
        kept, new = (
            columns[:, fit.design.first + fit.solution.kept],
            columns[:, [*singles.values(), -1]],
        )
        unexplained = triangular(np.hstack([kept, new]))[fit.rank :, fit.rank :]
        lengths = norms(unexplained[:, :-1], axis=0)
        clear = lengths > np.maximum(1e-4, fit.tol) * norms(new[:, :-1], axis=0)
        gains = np.square(unexplained[:, -1] @ unexplained[:, :-1] / np.where(clear, lengths, 1))
        return {
            term: gain
            for term, gain, ok in zip(singles, gains, clear, strict=True)
            if ok and fit.df_residual
        }

    def _columns(self, terms: Sequence[CodedTerm]) -> Floats:
        """[1, these terms, y] from the pool's triangle, which grows if a coding is new to it."""
        if new := tuple(term for term in terms if term not in self.positions):
            design = self.data.design
            self._read(self.data.with_design(replace(design, terms=design.terms + new)))
            self._index()
        return self.triangle[:, [0, *(j for term in terms for j in self.positions[term]), -1]]

    def _read(self, data: Specification | ModelData) -> None:
        self.data, triangle = read(data, triangle_of_target if self.is_linear else lambda m: None)
        self.triangle = self.like.triangle if triangle is None else triangle.factor

    def _index(self) -> None:
        design = self.data.design
        self.positions = {
            t: range(p.start, p.stop) for t, p in zip(design.terms, design.places, strict=True)
        }


def on_same_rows(
    data: ModelData, terms: Iterable[Term], spec: Specification | None = None
) -> Specification:
    """A model of other terms that drops the rows which these data dropped."""
    spec, options = spec or data.spec, ("(weights)", "(offset)", "(subset)")
    costly = tuple(spec.variables[label] for label in data.tally.missing if label not in options)
    return spec.with_formula(spec.formula.with_terms(terms), costly)


def _warm_start(data: ModelData, near: Fit | None) -> Floats | None:
    if near is None:
        return None
    known = dict(zip(near.design.terms, near.design.places, strict=True))
    if all(
        term in known for term in data.design.terms
    ):  # a submodel: solve it on the same triangle
        columns = [
            j for term in data.design.terms for j in range(known[term].start, known[term].stop)
        ]
        return solved(data, near.triangle[:, [0, *columns, -1]], near.tol).coefficients
    if data.design.terms[: len(known)] == near.design.terms:
        return np.pad(
            near.solution.coefficients, (0, len(data.design.assign) - len(near.design.assign))
        )
    return None
