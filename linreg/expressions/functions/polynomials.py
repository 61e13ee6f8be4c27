"""Orthogonal polynomials, R's `poly`.

The polynomials that are orthonormal over the training values obey a recurrence,

    scale[k] p[k+1] = (x - centre[k]) p[k] - scale[k-1] p[k-1],

and its constants, found by the Stieltjes procedure (Gautschi 2004, section 2.2.3), are all that has
to be learned. They depend on the values only through their first moments. A Gauss quadrature with a
few nodes (Golub and Welsch 1969) has those same moments, so it can stand for a whole chunk.
"""

from dataclasses import dataclass
from functools import reduce
from itertools import combinations_with_replacement
from math import comb

import numpy as np
from scipy.linalg import eigh_tridiagonal

from linreg.arrays import Array, Floats
from linreg.errors import LinregError, whole_number
from linreg.expressions.learning import Learn, non_missing
from linreg.expressions.values import Value, is_column, numbers, vector
from linreg.sources.columns import Matrix

MAX_DEGREE = 100
MAX_PRODUCTS = 10_000


@dataclass(frozen=True, eq=False)
class Recurrence:
    n: float
    centres: Floats
    scales: Floats

    def columns(self, x: Floats) -> Floats:
        """One row for each degree from 0 up. All but the first have length 1 in training."""
        rows = np.ones((len(self.scales) + 1, len(x)))
        for k, scale in enumerate(self.scales):
            before = self.scales[k - 1] * rows[k - 1] if k else 0.0
            rows[k + 1] = ((x - self.centres[k]) * rows[k] - before) / scale
        rows[1:] /= np.sqrt(self.n)
        return rows


@dataclass(frozen=True, eq=False)
class Quadrature:
    nodes: Floats
    weights: Array
    degree: int

    def __add__(self, other: "Quadrature") -> "Quadrature":
        nodes, weights = np.append(self.nodes, other.nodes), np.append(self.weights, other.weights)
        return Quadrature(nodes, weights, self.degree).compressed()

    @classmethod
    def of(cls, x: Floats, degree: int) -> "Quadrature":
        values = non_missing(x)
        return cls(values, np.ones(len(values)), degree).compressed()

    def compressed(self) -> "Quadrature":
        if len(np.unique(self.nodes[:1000])) <= self.degree + 1:
            nodes, place = np.unique(self.nodes, return_inverse=True)
            if len(nodes) <= self.degree + 1:
                return Quadrature(nodes, np.bincount(place, self.weights), self.degree)
        recurrence = self.recurrence()
        if not np.isfinite(recurrence.centres).all():
            raise LinregError("values of this size overflow. Rescale them.")
        nodes, vectors = eigh_tridiagonal(recurrence.centres, recurrence.scales)
        return Quadrature(nodes, recurrence.n * vectors[0] ** 2, self.degree)

    def recurrence(self) -> Recurrence:
        if len(self.nodes) <= self.degree:
            raise LinregError(
                f"The degree of poly, {self.degree}, must be less than the number of distinct "
                f"values that are not missing, {len(self.nodes)}."
            )
        n = self.weights.sum()
        mean = self.weights @ self.nodes / n
        x, before, current = self.nodes - mean, 0.0, np.sqrt(self.weights / n)
        centres, scales = [], [0.0]
        for _ in range(self.degree):
            following = x * current - scales[-1] * before
            centres.append(following @ current)
            following -= centres[-1] * current
            scales.append(float(np.linalg.norm(following)))
            before, current = current, following / scales[-1]
        centres.append((x * current) @ current)
        return Recurrence(n, mean + np.array(centres), np.array(scales[1:]))


def poly(
    learn: Learn, x: Value, *more: Value, degree: Value = 1, raw: bool = False, simple: bool = False
) -> Matrix:
    """`simple` only strips the attributes from R's result."""
    if more and not is_column(more[-1]):
        more, degree = more[:-1], more[-1]
    if not all(map(is_column, (x, *more))):
        raise LinregError("it takes columns and then one degree, as in poly(x, 2, raw=TRUE).")
    degree = whole_number("the degree", degree)
    columns = list(numbers(x).T) if isinstance(x, Matrix) else [vector(x)]
    columns += map(vector, more)
    if degree > MAX_DEGREE or comb(degree + len(columns), degree) > MAX_PRODUCTS:
        raise LinregError(
            f"the degree is too high. The limits are {MAX_DEGREE}, and {MAX_PRODUCTS:,} columns."
        )
    if raw:
        bases = [column ** np.arange(degree + 1.0)[:, None] for column in columns]
    else:
        recurrences = learn(
            lambda: tuple(Quadrature.of(column, degree) for column in columns),
            lambda quadratures: [quadrature.recurrence() for quadrature in quadratures],
        )
        bases = list(map(Recurrence.columns, recurrences, columns))
    return Matrix.numbered(bases[0][1:].T) if len(bases) == 1 else _products(bases, degree)


def _products(bases: list[Floats], degree: int) -> Matrix:
    """Every product of up to that total degree, the first variable's power varying fastest."""
    picks = combinations_with_replacement(range(len(bases) + 1), degree)  # 0 picks no variable
    counts = (np.bincount(pick, minlength=len(bases) + 1)[1:].tolist() for pick in picks)
    powers = sorted(filter(any, counts), key=lambda power: power[::-1])
    products = [reduce(np.multiply, map(np.ndarray.__getitem__, bases, p)) for p in powers]
    return Matrix(np.array(products).T, tuple(".".join(map(str, p)) for p in powers))
