"""Forward selection and backward elimination (Miller 2002, chapter 3), as one computation.

Forward search keeps the columns and y with the chosen columns projected out. Adding a candidate
lowers the RSS by the squared length of the projection of y on what is left of its columns.

Now let R be the triangle of a model and z its effects. Coefficient j is w_j'z, where w_j is row
j of the inverse of R. Setting it to zero raises the RSS by the squared length of the projection
of z on w_j, and the smaller model is what remains once w_j is projected out. So backward search
is forward search on the w's, taking the shortest projection where forward takes the longest.

With `nbest`, each size has the best few steps from the subset that the search was at.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import blas

from linreg.arrays import Floats, Integers, Mask
from linreg.kinds.subsets.solve.problem import ScoredSubset, SubsetProblem, inflated
from linreg.progress import progress, tracked
from linreg.solve.least_squares import Solution, least_squares
from linreg.threads import one_thread


def forward(problem: SubsetProblem, nvmax: int, nbest: int) -> list[ScoredSubset]:
    subset, left = problem.forced, _Remainders(problem.matrix, problem.owner, problem.noise)
    for candidate in np.flatnonzero(subset).tolist():
        left.project_out(candidate)
    found = [(left.rss, subset)]
    with progress("Forward search", nvmax) as advance, one_thread(left.matrix.size):
        for _ in range(subset.sum(), nvmax):
            gains = left.projections(problem)
            gains[subset] = np.nan
            if problem.has_hierarchy:
                gains[(problem.needs > subset).sum(axis=1) > 1] = np.nan
            steps = _steps(subset, -gains, nbest)
            if not steps:
                break
            (best, subset), *others = steps
            runners_up = [(left.rss_with(candidate), other) for candidate, other in others]
            left.project_out(best)
            found += [(left.rss, subset), *runners_up]
            advance(1)
    return found


def backward(problem: SubsetProblem, nvmax: int, nbest: int) -> list[ScoredSubset]:
    """It starts from the candidates that a fit of them all would not find wholly aliased."""
    redundant = problem.redundant(np.ones(problem.count, dtype=bool), problem.full)
    subset = problem.needs[:, redundant].sum(axis=1) == 0
    path = tracked(_eliminations(problem, subset, nbest), "Backward search", subset.sum() * nbest)
    return [(rss, smaller) for rss, smaller in path if smaller.sum() <= nvmax]


def _eliminations(problem: SubsetProblem, subset: Mask, nbest: int) -> Iterator[ScoredSubset]:
    """The subset, then the best `nbest` ways to drop a candidate at each step down from it."""
    fit = problem.fit(subset)
    rss, duals = fit.rss, None
    yield rss, subset
    while (subset > problem.forced).any():
        droppable = subset & ~problem.forced
        if problem.has_hierarchy:
            droppable &= problem.needs[subset].sum(axis=0) == 1
        owner = problem.owner[subset[problem.owner]]
        if duals is None and fit.rank < len(owner):  # an aliased column may take another's place
            costs = np.full(problem.count, np.nan)
            for candidate in np.flatnonzero(droppable).tolist():
                costs[candidate] = problem.fit(_toggled(subset, candidate)).rss - rss
        else:
            duals = duals or _Remainders(
                np.column_stack([fit.inverse.T, fit.effects]), owner, np.zeros(len(owner))
            )
            costs = np.where(droppable, duals.projections(problem), np.nan)
        steps = _steps(subset, costs, nbest)
        if not steps:
            return
        best, subset = steps[0]
        if duals and (problem.well_conditioned or not inflated(fit).any()):
            yield from ((rss + costs[candidate], other) for candidate, other in steps)
            duals.project_out(best)
            rss += costs[best]
        else:  # updating would carry this model's rounding errors into the smaller ones
            yield from ((problem.fit(other).rss, other) for _, other in steps)
            fit = problem.fit(subset)
            rss, duals = fit.rss, None


def _steps(subset: Mask, changes: Floats, nbest: int) -> list[tuple[int, Mask]]:
    """The candidates whose move changes the RSS most favourably. NaN marks a barred move."""
    # A stable sort gives a tie to the first. It is slow, so it takes only the leaders.
    leaders = np.flatnonzero(changes <= np.fmax.reduce(np.sort(changes)[:nbest]))
    best = leaders[changes[leaders].argsort(kind="stable")[:nbest]].tolist()
    return [(j, _toggled(subset, j)) for j in best if changes[j] < np.inf]


def _toggled(subset: Mask, candidate: int) -> Mask:
    other = subset.copy()
    other[candidate] = not subset[candidate]
    return other


class _Remainders:
    """What is left of each column, and of the last, as others are projected out."""

    def __init__(self, matrix: Floats, owner: Integers, noise: Floats) -> None:
        used = np.flatnonzero(matrix.any(axis=1)).max(initial=0) + 1  # few rows are, if p > n
        self.matrix = np.array(matrix[:used], order="F")
        self.x, self.y = self.matrix[:, :-1], self.matrix[:, -1]
        self.owner, self.floor = owner, noise * noise

    @property
    def rss(self) -> float:
        return blas.ddot(self.y, self.y)

    def rss_with(self, candidate: int) -> float:
        return self._fit(candidate).rss

    def projections(self, problem: SubsetProblem) -> Floats:
        """The squared length of y's projection on each candidate; NaN if nothing is left of it."""
        squares = np.einsum("ij,ij->j", self.x, self.x)
        squares[squares <= self.floor] = np.nan
        lengths = np.full(problem.count, np.nan)
        lengths[self.owner] = np.square(self._products(self.y)[:-1]) / squares
        if problem.grouped:
            for candidate in np.flatnonzero(problem.widths > 1).tolist():
                effects = self._fit(candidate).effects
                lengths[candidate] = effects @ effects if len(effects) else np.nan
        return lengths

    def project_out(self, candidate: int) -> None:
        for column in (self.owner == candidate).nonzero()[0].tolist():
            direction = self.x[:, column].copy()
            products = self._products(direction)
            if products[column] > self.floor[column]:
                slopes = products / products[column]
                blas.dger(-1.0, direction, slopes, a=self.matrix, overwrite_a=True)
                self.floor += np.square(slopes[:-1]) * self.floor[column]  # its noise comes along

    def _products(self, vector: Floats) -> Floats:
        # SciPy's BLAS, like the update: NumPy's has threads of its own that would fight these.
        return blas.dgemv(1.0, self.matrix, vector, trans=1)

    def _fit(self, candidate: int) -> Solution:
        columns = np.flatnonzero(self.owner == candidate)
        return least_squares(self.matrix[:, [*columns, -1]], np.sqrt(self.floor[columns]))
