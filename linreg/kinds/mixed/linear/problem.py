"""The rows of a linear mixed model, reduced to what its likelihood needs at any variances.

    y = X b + Z u + e,    Var(u) = sigma^2 Psi,    Var(y) = sigma^2 V,    V = I + Z Psi Z'

The grouping with the most effects, and those that it is nested in, are the `tiers`. Each is
eliminated in turn, in small blocks. They share one set of k columns, of which each term uses some.
All the other columns are dense: A = [crossed effects, X, y].

In each of the first tier's groups, the rows are rotated so that only k of them involve its effects.
The others add a constant, `within`, to A'V^-1 A. Nothing is then subtracted from it, so no digits
are lost when a tier's groups differ a million times as much as their rows do. Crossed groups may
differ a tenth as much. Every set of columns is whitened, so neither their units nor their centring
has any bearing on the search.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import accumulate
from typing import Any

import numpy as np
import scipy  # which loads scipy.sparse only when it is used
from scipy.linalg import lapack

from linreg.arrays import EPSILON, Floats, Integers, norms
from linreg.errors import LinregError, listed
from linreg.kinds.mixed.blocks import Membership, upper_triangle
from linreg.kinds.mixed.effects import whitening
from linreg.kinds.mixed.linear.rows import GroupedRows
from linreg.kinds.mixed.pairs import OuterProducts
from linreg.kinds.mixed.terms import RandomTerm, require_few_crossed

MAX_DENSE_VALUES = 2 * 10**7  # in A's coordinates in the first tier, if others are to follow it
SPARSE_SHARE = 0.1  # with fewer of those nonzero, a large matrix of them is kept sparse
MIN_SPARSE_VALUES = 10**5


@cache
def symmetric_basis(k: int) -> tuple[Integers, Integers, Floats]:
    """The rows and columns of a lower triangle, and for each entry the matrix with 1s there."""
    rows, columns = np.tril_indices(k)
    basis, each = np.zeros((len(rows), k, k)), np.arange(len(rows))
    basis[each, rows, columns] = basis[each, columns, rows] = 1.0
    return rows, columns, basis


@dataclass(frozen=True, eq=False)
class WhitenedTerm:
    """Its parameters are the lower triangle of Psi for the whitened columns, Z @ `inverse`."""

    term: RandomTerm
    spread: Floats  # R with R'R = Z'Z / n
    inverse: Floats  # with fewer columns than Z, if some of those are aliased
    place: Any  # in a tier, its columns as combinations of the shared ones; else a slice of A

    @property
    def width(self) -> int:
        return self.inverse.shape[1]

    @property
    def basis(self) -> Floats:
        return symmetric_basis(self.width)[2]


@dataclass(frozen=True, eq=False)
class Tier:
    terms: tuple[WhitenedTerm, ...]
    groups: Membership  # of the rows, or of the previous tier's groups

    @cached_property
    def basis(self) -> Floats:
        """The derivative of its Psi, on the shared columns, in each of its parameters."""
        return np.concatenate([own.place @ own.basis @ own.place.T for own in self.terms])


@dataclass(frozen=True, eq=False)
class Problem:
    tiers: tuple[Tier, ...]
    shared: Floats  # the stack of the shared columns' coordinates, in the first tier
    dense: Any  # the same for A, with each column laid flat as a row; it may be sparse
    within: Floats
    fixed: Floats  # the inverse of the triangle that whitened [X, y]
    n_rows: int
    log_weights: float
    start: float  # a rough standard deviation, relative to sigma
    crossed: tuple[WhitenedTerm, ...] = ()
    pairs: OuterProducts | None = None  # of a sparse `dense`, if the one tier has one column

    @cached_property
    def terms(self) -> tuple[WhitenedTerm, ...]:
        """In the order of the parameters."""
        return (*(own for tier in self.tiers for own in tier.terms), *self.crossed)

    @cached_property
    def places(self) -> list[slice]:
        """Of each term's parameters."""
        ends = list(accumulate((len(own.basis) for own in self.terms), initial=0))
        return list(map(slice, ends, ends[1:]))

    @cached_property
    def crossed_places(self) -> list[tuple[WhitenedTerm, slice]]:
        """Each crossed term, with the place of its parameters."""
        pairs = zip(self.terms, self.places, strict=True)
        return [(own, place) for own, place in pairs if own in self.crossed]

    @property
    def rows_per_effect(self) -> float:
        return self.n_rows / sum(own.width * own.term.n_groups for own in self.terms)

    @property
    def n_crossed(self) -> int:
        return len(self.within) - len(self.fixed)


def problem_of(
    rows: GroupedRows, terms: Sequence[RandomTerm], kept: Integers, n_rows: int, log_weights: float
) -> Problem:
    """`kept` are the columns of X that are not aliased. The rows may be written over."""
    nest = _nest(rows.codes, terms)
    first = next(iter(nest.values()))
    nested = [term for term in terms if term.grouping in nest]
    places, others = rows.places, [term for term in terms if term.grouping not in nest]
    crossed, effects = _crossed_columns(rows, others, n_rows) if others else ((), None)

    # Split the tiers' columns, X and y into coordinates in each group and residuals within it.
    random = list(dict.fromkeys(j for term in nested for j in places.random[term.part]))
    of_fixed = [places.fixed[j] for j in [*kept, -1]]
    chosen, k = list(dict.fromkeys([*random, *of_fixed])), len(random)
    columns = rows.columns if chosen == list(range(len(rows.columns))) else rows.columns[chosen]
    coordinates = first.orthogonalize(columns[:, None], k).reshape(len(columns), -1)

    # Whiten [X, y]. Those of its columns that are also in Z have no residuals.
    selection = 1.0 * np.equal.outer(chosen, of_fixed)  # of [X, y] from the chosen columns
    coordinates = np.vstack([coordinates[:k], selection.T @ coordinates])
    ungrouped = rows.ungrouped @ np.equal.outer(range(places.n_random, len(rows.columns)), of_fixed)
    within = upper_triangle(np.vstack([upper_triangle(columns[k:]) @ selection[k:], ungrouped]).T)
    fixed, ratio = _whitened_fixed(within, coordinates, n_rows, nested[0])
    dense, within = fixed.T @ coordinates[k:], (within @ fixed).T @ (within @ fixed)

    # Whiten the shared columns, and write each term of each tier in them.
    spread, inverse = whitening(coordinates[:k], n_rows, nested[0])
    shared = (inverse.T @ coordinates[:k]).reshape(-1, k, len(first))
    in_shared = {
        t: spread[: len(shared), list(map(random.index, places.random[t.part]))] for t in nested
    }
    tiers = tuple(
        Tier(tuple(_in_tier(t, in_shared[t]) for t in nested if t.grouping == grouping), own)
        for grouping, own in nest.items()
    )
    start = np.sqrt(max((ratio - 1) * len(first) / n_rows / len(terms), 0.1))
    problem = Problem(tiers, shared, dense, within, fixed, n_rows, log_weights, start, crossed)
    if not crossed:
        return problem
    return _with_crossed(problem, effects, columns[:k], (selection[k:] @ fixed).T @ columns[k:])


def _nest(codes: dict[str, Integers], terms: Sequence[RandomTerm]) -> dict[str, Membership]:
    """The tiers' groupings, found from the data, since a nest is also written (1 | a) + (1 | b)."""
    counts = {term.grouping: term.n_groups for term in terms}
    sizes = {g: n * sum(t.width for t in terms if t.grouping == g) for g, n in counts.items()}
    of_rows = cache(lambda grouping: Membership(codes[grouping], counts[grouping]))
    largest = max(sizes, key=sizes.__getitem__)
    finer = (g for g in counts if counts[g] > counts[largest])
    first = last = next(
        (g for g in finer if of_rows(g).parents(codes[largest]) is not None), largest
    )
    nest = {first: of_rows(first)}
    for grouping in counts:
        if grouping not in nest and (outer := of_rows(last).parents(codes[grouping])) is not None:
            nest[grouping], last = Membership(outer, counts[grouping]), grouping
    if sum(sizes[g] for g in counts if g not in nest) * sizes[first] > MAX_DENSE_VALUES:
        nest = {first: nest[first]}
    crossed = [grouping for grouping in counts if grouping not in nest]
    require_few_crossed(sum(map(sizes.__getitem__, crossed)), listed(crossed))
    return nest


def _in_tier(term: RandomTerm, in_shared: Floats) -> WhitenedTerm:
    spread, inverse = whitening(in_shared.T, 1, term)
    return WhitenedTerm(term, spread, inverse, in_shared @ inverse)


def _whitened_fixed(
    within: Floats, coordinates: Floats, n_rows: int, term: RandomTerm
) -> tuple[Floats, float]:
    """What whitens [X, y] under a rough V, and the ratio of mean squares that gives that V.

    The ratio is that of y's residuals, between the groups and within them.
    """
    k = len(coordinates) - len(within)
    between, n_between = upper_triangle(coordinates[k:]), np.count_nonzero(coordinates[:k].any(0))
    whole = upper_triangle(np.vstack([within, between]).T)
    ratio, left = 1.0, abs(within[-1, -1])
    if n_rows - n_between >= len(within):
        if left <= 16 * EPSILON * norms(whole, axis=0)[-1]:
            raise LinregError(
                f"The model fits the response exactly within the groups of {term.grouping}, so "
                "there is no residual variance. Use lm() on one row for each group."
            )
        ratio = max(((whole[-1, -1] / left) ** 2 - 1) * (n_rows - n_between) / n_between, 1.0)
    triangle = upper_triangle(np.vstack([within, between / np.sqrt(ratio)]).T)
    return lapack.dtrtri(triangle * np.sign(triangle.diagonal())[:, None])[0], ratio


def _crossed_columns(
    rows: GroupedRows, terms: Sequence[RandomTerm], n_rows: int
) -> tuple[tuple[WhitenedTerm, ...], Any]:
    """The terms, and their sparse Z."""
    whitened, values, places, end = [], [], [], 0
    for term in terms:
        columns = rows.columns[rows.places.random[term.part]]
        spread, inverse = whitening(columns, n_rows, term)
        start, end = end, end + inverse.shape[1] * term.n_groups
        whitened.append(WhitenedTerm(term, spread, inverse, slice(start, end)))
        values.append(inverse.T @ columns)
        places.append(np.arange(start, end, term.n_groups)[:, None] + rows.codes[term.grouping])
    effects = _sparse(np.vstack(values), np.vstack(places), end)
    return tuple(whitened), effects


def _sparse(values: Floats, places: Integers, width: int) -> Any:
    """The matrix whose row i has values[:, i] in the columns places[:, i]."""
    starts = np.arange(0, values.size + 1, len(values), dtype=np.int32)
    entries = values.T.ravel(), places.T.astype(np.int32).ravel(), starts
    return scipy.sparse.csr_array(entries, (values.shape[1], width))


def _with_crossed(problem: Problem, effects: Any, basis: Floats, residuals: Floats) -> Problem:
    """Put the crossed Z before [X, y] in A. Its part of `within` is found by subtraction.

    `basis` is the first tier's, and `residuals` are what that leaves of [X, y].
    """
    first, width, n_crossed = problem.tiers[0].groups, problem.dense.shape[1], effects.shape[1]
    places = np.arange(0, width, len(first))[:, None] + first.codes
    parts = [effects.T @ _sparse(basis, places, width), scipy.sparse.csc_array(problem.dense)]
    dense, pairs = scipy.sparse.vstack(parts, format="csc"), None
    size = np.prod(dense.shape)
    if len(problem.tiers) > 1 or size < MIN_SPARSE_VALUES or dense.nnz > SPARSE_SHARE * size:
        dense = dense.toarray(order="C")
    elif len(basis) == 1:
        pairs = OuterProducts.of(dense)
    within = -gram(dense) if pairs is None else pairs.gram(-np.ones(len(first)))
    whole, with_fixed = (effects.T @ effects).tocoo(), residuals @ effects
    within[whole.row, whole.col] += whole.data
    within[n_crossed:] = np.hstack([with_fixed, problem.within])
    within[:n_crossed, n_crossed:] = with_fixed.T
    return replace(problem, dense=dense, within=within, pairs=pairs)


def gram(rows: Any) -> Floats:
    products = rows @ rows.T
    return products if isinstance(products, np.ndarray) else products.toarray()
