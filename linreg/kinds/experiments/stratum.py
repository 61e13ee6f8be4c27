"""A part of the data's degrees of freedom, and its analysis into the terms of a model.

With ten subjects measured three times, `Error(subject)` divides the 30 degrees of freedom into
three strata: 1 for the grand mean, 9 for the subjects' means about it, and 20 for the rows about
their subject's mean. Every column is divided likewise, and each stratum is a regression of its
own, held as a triangle (Nelder, 1965). A model without `Error()` has a single stratum.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from linreg.arrays import Floats, Integers
from linreg.solve.least_squares import least_squares
from linreg.solve.triangle import triangular
from linreg.threads import one_thread


@dataclass(frozen=True, eq=False)
class Decomposition:
    """The responses' sequential sums of squares on some columns of X, as R's `effects`."""

    kept: Integers  # the columns that are neither aliased nor absent from the stratum
    terms: Integers  # the term of each; -1 is the intercept
    factor: Floats  # their triangle
    effects: Floats  # a row for each, with the signed root of what it explains of each response
    residual: Floats  # the triangle of the responses' residuals, or just one row of their lengths
    df_residual: int

    @cached_property
    def coefficients(self) -> Floats:
        with one_thread(self.effects.size, len(self.kept)):
            return solve_triangular(self.factor, self.effects) if len(self.kept) else self.effects

    def by_term(self, intercept: bool = False) -> dict[int, Floats]:
        """The effects of each term that has any. Their cross-products are its sums of squares."""
        terms = dict.fromkeys(self.terms.tolist())
        return {term: self.effects[self.terms == term] for term in terms if intercept or term >= 0}


@dataclass(frozen=True, eq=False)
class Stratum:
    triangle: Floats  # of the stratum's part of [X, Y]
    df: int
    terms: Integers  # the term of each column of X
    noise: Floats  # how far rounding may have moved each column of [X, Y]
    tol: float = 0.0

    def decomposed(self, order: Sequence[int]) -> Decomposition:
        """Among the terms in `order`."""
        columns = np.nonzero(np.array(order)[:, None] == self.terms)[1]
        regression = self.triangle[:, [*columns, -1]]
        solution = least_squares(regression, self.noise[columns], self.tol, max_rank=self.df)
        kept, responses = columns[solution.kept], range(len(self.terms), len(self.noise))
        triangle, rank = solution.factor, len(kept)
        if len(responses) > 1:
            triangle = triangular(self.triangle[:, [*kept, *responses]])
        parts = triangle[:rank, :rank], triangle[:rank, rank:], triangle[rank:, rank:]
        return Decomposition(kept, self.terms[kept], *parts, self.df - rank)

    @cached_property
    def sequential(self) -> Decomposition:
        return self.decomposed(np.unique(self.terms).tolist())

    def effects_after(self, term: int, others: Sequence[int]) -> Floats:
        decomposition = self.decomposed([*(other for other in others if other != term), term])
        return decomposition.effects[decomposition.terms == term]
