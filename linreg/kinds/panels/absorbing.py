"""Take any number of factors out of some columns, with no column for any level.

The factor with the most levels, say the workers, is taken out exactly, by its means. With F for
its indicators and D for those of the others, say the firms, their effects c then solve

    S c = D'W v,    S = D'WD - C' (F'WF)^-1 C,    C = F'WD

where v is a column less the workers' means. A worker who never moves adds nothing to either side,
so only the movers' rows are read. A small S is factored, which shows its rank. A large one is a
sparse Laplacian, and is solved by conjugate gradients (Abowd, Creecy and Kramarz 2002).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve, lapack
from scipy.sparse.csgraph import connected_components

from linreg.arrays import Floats, Integers
from linreg.errors import LinregError

BLOCK_ROWS = 2**15
MAX_FACTORED = 500  # levels of the other factors
MAX_FACTORED_FOR_RANK = 3000  # which counts the relations that take three factors or more
MAX_BORDER = 50  # levels
MAX_STEPS = 20_000
FEW_STEPS = 300  # after which it is quicker to factor
CONVERGED = 1e-10  # the share of a column that the effects may still explain
ROUNDING = 1e-13  # the same, of the column before any means were taken out
UNEXPLAINED = 1e-7  # of random effects of about 1
NO_PIVOT = 1e-11  # as a share of a level's weight


class NotConverged(LinregError):
    """Conjugate gradients ran out of steps."""


@dataclass(frozen=True, eq=False)
class Absorbed:
    """What was taken out of some columns. Each array has a row for each column."""

    effects: list[Floats]  # by factor, with a column for each level
    means: Floats
    spreads: Floats  # the length of the column about its mean
    within: Floats  # and about the means of the largest factor


class Absorber:
    def __init__(
        self, factors: Sequence[Integers], sizes: Sequence[int], weights: Floats | None
    ) -> None:
        self.factors, self.sizes, self.weights = factors, sizes, weights
        self.totals = [
            1.0 * np.bincount(f, weights, n) for f, n in zip(factors, sizes, strict=True)
        ]
        self.largest = int(np.argmax(sizes))
        self.units, self.inverse = factors[self.largest], _reciprocal(self.totals[self.largest])
        self.others = [k for k in range(len(factors)) if k != self.largest]
        self._by_size = sorted(self.others, key=sizes.__getitem__)
        self.starts = np.cumsum([0, *(sizes[k] for k in self.others)])

    def take_out(self, columns: Floats) -> Absorbed:
        """The columns are the rows of the array, and are overwritten by their residuals."""
        totals, weights = self.totals[self.largest], self.weights
        own, squares = np.empty((len(columns), len(totals))), np.empty(len(columns))
        for j, column in enumerate(columns):
            own[j] = self.inverse * np.bincount(self.units, _times(weights, column), len(totals))
            _add(column, [(-own[j], self.units)])
            squares[j] = column @ _times(weights, column)
        means = own @ totals / totals.sum()
        spreads = np.sqrt(squares + np.square(own - means[:, None]) @ totals)
        if not np.isfinite(spreads).all():
            raise LinregError("Values this large overflow. Divide them by a constant.")
        rest: Floats = np.empty((len(columns), 0))
        if self.others:
            lengths = np.hypot(spreads, means * np.sqrt(totals.sum()))
            rest = self._solved(self._sums(columns), CONVERGED * squares**0.5 + ROUNDING * lengths)
            rows, units, others, _ = self._movers
            backs = self._unit_means(rest)
            for column, effects, back in zip(columns, rest, backs, strict=True):
                column[rows] = _add(column[rows], [(back, units), *((-effects, c) for c in others)])
            own -= backs
        return Absorbed(self._by_factor(own, rest), means, spreads, np.sqrt(squares))

    @cached_property
    def rank(self) -> int:
        """The number of effects that can be told apart.

        It is exact for as many of the smaller factors as could be factored. Each larger one shares
        the effects of the groups into which any one other factor connects its levels. That would
        miss a relation that takes three factors, as age = year - cohort does.
        """
        if not self.others or self._is_factored:
            n_units = int(np.count_nonzero(self.totals[self.largest]))
            return n_units + (len(self._cholesky[1]) if self.others else 0)
        rest = [self.largest, *self._by_size[:-1]]
        without = Absorber(
            [self.factors[j] for j in rest], [self.sizes[j] for j in rest], self.weights
        )
        return without.rank + len(self._shared.units) - self._shared.rank

    @cached_property
    def _shared(self) -> "Absorber":
        """A row for each level of the second factor, and its group under each other factor."""
        *smaller, k = self._by_size
        used = self.totals[k] > 0
        groups = [self._components[k], *(self._linked(k, j) for j in smaller)]
        return Absorber([g[used] for g in groups], [g.max() + 1 for g in groups], None)

    def _relations_are_pairwise(self) -> bool:
        """Whether those groups explain some random effects that cancel, and so all that do."""
        try:
            rest = self._cancelling_by_iteration
        except NotConverged:
            return False
        place = self.others.index(k := self._by_size[-1])
        left = np.hsplit(rest, self.starts[1:])[place][:, self.totals[k] > 0]
        self._shared.take_out(left)
        return bool(np.abs(left).max() < UNEXPLAINED)

    def _linked(self, k: int, j: int) -> Integers:
        """The group of each level of factor k: those that levels of j connect share one."""
        shape = self.sizes[j], self.sizes[k]
        return _groups(_table(self.factors[j], self.factors[k], self.weights, shape))

    def arbitrary(self) -> list[Floats]:
        """Random effects of about 1 that cancel in each row, and in no row beyond their span."""
        rest = np.zeros((1, self.starts[-1]))
        if len(self.others) == 1:
            by_group = np.random.default_rng(0).normal(size=rest.size)
            rest[0] = by_group[self._components[self.others[0]]]
        elif self.others and self._is_factored:
            rest = self._cancelling(self._solved)
        elif self.others:
            rest = self._cancelling_by_iteration
        return self._by_factor(-self._unit_means(rest), rest)

    def _cancelling(self, solved: Callable[[Floats, Floats], Floats]) -> Floats:
        """A random vector of the null space of S."""
        rest = np.random.default_rng(0).normal(size=(1, self.starts[-1]))
        goal = CONVERGED * np.sqrt(self.totals[0].sum(keepdims=True)) / 100
        return rest - solved(self._product(rest[0])[None], goal)

    @cached_property
    def _cancelling_by_iteration(self) -> Floats:
        steps = FEW_STEPS if self.starts[-1] <= MAX_FACTORED_FOR_RANK else MAX_STEPS
        return self._cancelling(partial(self._iterated, steps))

    def normalized(self, effects: list[Floats]) -> list[Floats]:
        """Each factor but the first has a zero at the first level of each connected group.

        A level that has no weight has no effect.
        """
        effects, big = [each.copy() for each in effects], self.largest
        for k in reversed(self.others):
            groups = {k: self._components[k], big: self._components[k][self._met[k]]}
            zeroed, other = (k, big) if k else (big, k)
            used = np.flatnonzero(self.totals[zeroed])[::-1]
            first = np.zeros(self.sizes[k], np.intp)
            first[groups[zeroed][used]] = used
            shifts = effects[zeroed][:, first]
            effects[zeroed] -= shifts[:, groups[zeroed]]
            effects[other] += shifts[:, groups[other]]
        return [np.where(t > 0, each, np.nan) for each, t in zip(effects, self.totals, strict=True)]

    def _by_factor(self, own: Floats, rest: Floats) -> list[Floats]:
        effects = np.hsplit(rest, self.starts[1:])[:-1]
        return [*effects[: self.largest], own, *effects[self.largest :]]

    @cached_property
    def _met(self) -> dict[int, Integers]:
        """For each other factor, one of its levels that each unit has been in."""
        used = slice(None) if self.weights is None else self.weights > 0
        met: dict[int, Integers] = {k: np.zeros(len(self.inverse), np.intp) for k in self.others}
        for k, levels in met.items():
            levels[self.units[used]] = self.factors[k][used]
        return met

    @cached_property
    def _movers(self) -> tuple[Any, Integers, list[Integers], Floats | None]:
        """Their rows, units, places among the other levels, and weights."""
        rows: Any = slice(None)
        # Where the first rows show that most move, as among years, all are read.
        if self._are_elsewhere(slice(BLOCK_ROWS)).mean() <= 0.5:
            moves = np.zeros(len(self.inverse), bool)
            moves[self.units[self._are_elsewhere(rows)]] = True
            rows = rows if moves.mean() > 0.5 else np.flatnonzero(moves.take(self.units))
        pairs = zip(self.others, self.starts, strict=False)
        others = [self.factors[k][rows] + s if s else self.factors[k][rows] for k, s in pairs]
        return rows, self.units[rows], others, None if self.weights is None else self.weights[rows]

    def _are_elsewhere(self, rows: slice) -> Any:
        differ = (self._met[k].take(self.units[rows]) != self.factors[k][rows] for k in self.others)
        return reduce(np.logical_or, differ)

    def _sums(self, columns: Floats) -> Floats:
        rows, _, others, weights = self._movers
        weighted = (_times(weights, column[rows]) for column in columns)
        return np.array([sum(np.bincount(c, v, self.starts[-1]) for c in others) for v in weighted])

    def _unit_means(self, rest: Floats) -> Floats:
        """Of the other factors' effects. A unit that stays has just those of its levels."""
        if not self.others:
            return np.zeros((len(rest), len(self.inverse)))
        means, staying = np.multiply(rest @ self._crossed.T, self.inverse, order="C"), self._staying
        for k, start in zip(self.others, self.starts, strict=False):
            means[:, staying] += rest[:, self._met[k][staying] + start]
        return means

    @cached_property
    def _staying(self) -> Integers:
        return np.flatnonzero(self._crossed @ np.ones(self.starts[-1]) == 0)

    @cached_property
    def _crossed(self) -> Any:
        """C, on the movers' rows."""
        _, units, others, weights = self._movers
        shape = len(self.inverse), int(self.starts[-1])
        return _added([_table(units, codes, weights, shape) for codes in others])

    @cached_property
    def _gram(self) -> Any:
        """D'WD, on the movers' rows."""
        _, _, others, weights = self._movers
        shape = (int(self.starts[-1]),) * 2
        totals = sum(np.bincount(codes, weights, shape[0]) for codes in others)
        # With the larger factor down the side, each row of a sparse table is quick to sort.
        descending = [others[self.others.index(k)] for k in reversed(self._by_size)]
        pairs = [_table(a, b, weights, shape) for a, b in combinations(descending, 2)]
        diagonal = sparse.diags_array(1.0 * totals)
        return sparse.csr_array(_added([diagonal, *pairs, *(pair.T for pair in pairs)]))

    @cached_property
    def _product(self) -> Callable[[Floats], Floats]:
        """By S, which is written out only as far as that leaves it about as sparse as C."""
        gram, crossed = self._with_border()
        back = crossed.T
        if np.square(np.diff(crossed.indptr), dtype=float).sum() <= 4 * crossed.nnz:
            return sparse.csr_array(_schur(gram, crossed, self.inverse)).__matmul__
        return lambda c: gram @ c - back @ (self.inverse * (crossed @ c))

    def _with_border(self) -> tuple[Any, Any]:
        """A few levels that many units have been in, as years are, make a dense border of S.

        Their part of it is moved into D'WD, which leaves C much sparser.
        """
        gram, crossed = self._gram, sparse.csr_array(self._crossed)
        is_common = np.bincount(crossed.indices, minlength=gram.shape[0]) > len(self.inverse) / 4
        if not 0 < is_common.sum() <= MAX_BORDER:
            return gram, crossed
        border = crossed.T @ (crossed[:, is_common].toarray() * self.inverse[:, None])
        border[is_common] /= 2  # the corner is on both sides
        border = sparse.csr_array(border) @ sparse.eye_array(len(border), format="csr")[is_common]
        (crossed := sparse.csr_array(crossed * ~is_common)).eliminate_zeros()
        return gram - border - border.T, crossed

    @cached_property
    def _components(self) -> dict[int, Integers]:
        """For each other factor, the group of each level: those that units connect share one."""
        found = {}
        for k, start in zip(self.others, self.starts, strict=False):
            links = self._crossed[:, start : start + self.sizes[k]]
            if not sparse.issparse(links):  # units that have met the same level are pooled
                marks = np.ones(len(links)), self._met[k], np.arange(len(links) + 1)
                links = sparse.csr_array(marks, links.shape).T @ links
            found[k] = _groups(links)
        return found

    @cached_property
    def _is_factored(self) -> bool:
        """Where S is of middling size, only if nothing quicker gives its rank."""
        if len(self.others) > 1 and MAX_FACTORED < self.starts[-1] <= MAX_FACTORED_FOR_RANK:
            return not self._relations_are_pairwise()
        return bool(self.starts[-1] <= MAX_FACTORED)

    @cached_property
    def _cholesky(self) -> tuple[Floats, Integers, Floats]:
        """The factor of S on the levels that can be told apart, those levels, and their scales."""
        scales = np.sqrt(_reciprocal(self._gram.diagonal()))
        schur = _schur(self._gram, self._crossed, self.inverse)
        schur = (schur.toarray() if sparse.issparse(schur) else schur) * np.outer(scales, scales)
        factor, order, rank, _ = lapack.dpstrf(schur, tol=NO_PIVOT)
        kept = order[: rank if schur.diagonal().max() > NO_PIVOT else 0] - 1
        return factor[: len(kept), : len(kept)], kept, scales[kept]

    def _solved(self, sums: Floats, goals: Floats) -> Floats:
        if self._is_factored:
            (factor, kept, scales), effects = self._cholesky, np.zeros_like(sums)
            if len(kept):
                effects[:, kept] = cho_solve((factor, False), (sums[:, kept] * scales).T).T * scales
            return effects
        return self._iterated(MAX_STEPS, sums, goals)

    def _iterated(self, steps: int, sums: Floats, goals: Floats) -> Floats:
        solve = partial(_conjugate_gradients, self._product, self._scales, steps)
        return np.array([*map(solve, sums, goals)])

    @cached_property
    def _scales(self) -> Floats:
        totals = self._gram.diagonal()
        diagonal = totals - (self._crossed * self._crossed).T @ self.inverse
        return _reciprocal(diagonal * (diagonal > NO_PIVOT * totals))


def _schur(gram: Any, crossed: Any, inverse: Floats) -> Any:
    return gram - crossed.T @ (crossed * inverse[:, None])


def _conjugate_gradients(
    product: Callable[[Floats], Floats], scales: Floats, steps: int, sums: Floats, goal: float
) -> Floats:
    """With the diagonal as preconditioner, whose reciprocal is `scales`."""
    solution, left, direction = np.zeros_like(sums), sums.copy(), scales * sums
    size = left @ direction
    for _ in range(steps):
        if size <= goal * goal:
            return solution
        image = product(direction)
        step = size / (direction @ image)
        solution += step * direction
        left -= step * image
        scaled = scales * left
        before, size = size, left @ scaled
        direction = scaled + size / before * direction
    raise NotConverged(
        f"The absorbed effects did not converge in {steps:,} steps, because too few rows "
        "connect their levels, or the weights differ too much. Absorb fewer or coarser factors."
    )


def _add(column: Floats, effects: list[tuple[Floats, Integers]]) -> Floats:
    """Each row's effects, in place, by blocks that stay in the cache."""
    for first in range(0, len(column), BLOCK_ROWS):
        rows = slice(first, first + BLOCK_ROWS)
        for by_level, codes in effects:
            column[rows] += by_level.take(codes[rows], mode="clip")
    return column


def _table(rows: Integers, columns: Integers, weights: Floats | None, shape: Any) -> Any:
    """The weight in each cell of two factors. It is sparse if most cells must be empty."""
    values = np.ones(len(rows)) if weights is None else weights
    if (size := shape[0] * shape[1]) <= 4 * len(rows):
        cells = rows * shape[1]
        cells += columns
        return np.bincount(cells, values, size).reshape(shape)
    return sparse.csr_array((values, (rows, columns)), shape)


def _groups(table: Any) -> Integers:
    """Of a table's columns: those that have weight in one row are in one group."""
    (table := sparse.csr_array(table)).eliminate_zeros()
    width, size = table.shape[1], sum(table.shape)
    edges = table.data, table.indices, np.pad(table.indptr, (width, 0))
    graph = sparse.csr_array(edges, (size, size))  # its nodes are the columns, and then the rows
    return connected_components(graph, directed=False)[1][:width].astype(np.intp)


def _added(tables: list[Any]) -> Any:
    return sum(tables[1:], tables[0])


def _times(weights: Floats | None, values: Floats) -> Floats:
    return values if weights is None else weights * values


def _reciprocal(values: Floats) -> Floats:
    return np.divide(1.0, values, out=np.zeros(len(values)), where=values > 0)
