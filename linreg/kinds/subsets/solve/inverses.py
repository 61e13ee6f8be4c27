"""Split by the inverse of X'X: the quick way, for branches whose columns are well conditioned.

A branch holds the fit of its largest subset, as far as it concerns the undecided columns:

    [ -RSS  b' ]      b: their coefficients
    [   b   C  ]      C: their block of the inverse of X'X

Keeping column j for good strikes out its row and column. Dropping it is a sweep on C_jj
(Goodnight 1979), which adds its cost b_j^2 / C_jj to the RSS. Each branch splits on its own
costliest column, so the half that drops it is likely to be pruned at once.

A subset with d fewer candidates than the largest has dropped d columns or more, and dropping
several costs at least as much as dropping any one of them. So its RSS is higher by at least the
d-th smallest cost, which gives a bound for each size. That is weak for candidates of several
columns. But dropping any columns also costs at least the sum of their b^2 times the least
eigenvalue of X'X, which is near 1 for factors that are nearly independent.
"""

from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.kinds.subsets.solve.incumbents import Incumbents
from linreg.kinds.subsets.solve.problem import MAX_INFLATION

# Bounds cost more than they save at the foot of the tree, and dismiss next to nothing at the top.
FEW_SUBSETS = 4_000
OPENING_SPLITS = 8


class Inverses(NamedTuple):
    """A batch of branches. They run along the last axis, so that NumPy's loops are long."""

    matrix: Floats
    owner: Integers  # the candidate of each undecided column
    smallest: Mask  # the candidates that are in for good
    largest: Mask  # those not yet has_hierarchy out

    def split(self, incumbents: Incumbents) -> list["Inverses"]:
        """The halves that may still hold an incumbent. The batch itself is used up."""
        undecided, count = self.owner.shape
        if not incumbents.problem.has_linked_columns:
            if count << undecided <= FEW_SUBSETS:
                return [self._doubled(incumbents, undecided)]
            if count == 1:
                return [self._doubled(incumbents, min(OPENING_SPLITS, undecided))]
        return [self._halved(incumbents)]

    def _halved(self, incumbents: Incumbents) -> "Inverses":
        matrix, owner, smallest, largest = self
        problem, count = incumbents.problem, owner.shape[1]
        each = np.arange(count)
        variances = matrix.diagonal().T[1:]
        costs = np.square(matrix[0, 1:]) / variances
        if problem.has_linked_columns:  # a column that another has forced in or out goes first
            costs[smallest[owner, each] == largest[owner, each]] = np.inf
        pivot = costs.argmax(axis=0)
        smallest, largest = problem.halves(smallest, largest, owner[pivot, each])

        # The pivot's row is set aside, and the last column takes its place.
        owner[pivot, each] = owner[-1]
        pivot += 1
        row = matrix[:, pivot, each]
        row /= np.sqrt(row[pivot, each])
        row[pivot, each] = row[-1]
        matrix[:, pivot, each] = matrix[:, -1]
        matrix[pivot, :, each] = matrix[-1].T
        owner, row, variances = owner[:-1], row[:-1], variances[:-1]

        # Most halves can be dismissed by their first row and diagonal alone.
        first = matrix[0, :-1]
        first = np.concatenate([first, first - row[0] * row], axis=1)
        variances = np.concatenate([variances, variances - np.square(row[1:])], axis=1)
        promising = _promising(incumbents, first, variances, owner, smallest, largest)

        parents, keeping = promising % count, promising.searchsorted(count)
        matrix, row = matrix[:-1, :-1].take(parents, 2), row.take(parents[keeping:], 1)
        matrix[:, :, keeping:] -= row[:, None] * row
        smallest, largest = smallest.take(promising, 1), largest.take(promising, 1)
        return Inverses(matrix, owner.take(parents, 1), smallest, largest)

    def _doubled(self, incumbents: Incumbents, times: int) -> "Inverses":
        """Both halves on each of the last few columns, with no time spent on choices or bounds."""
        matrix, owner, smallest, largest = self
        for _ in range(times):
            keeping, row = matrix[:-1, :-1], matrix[-1]
            dropping = keeping - row[:-1, None] * (row[:-1] / row[-1])
            matrix = np.concatenate([keeping, dropping], axis=2)
            smallest, largest = incumbents.problem.halves(smallest, largest, owner[-1])
            owner = np.concatenate([owner[:-1], owner[:-1]], axis=1)
        incumbents.propose(largest.T, -matrix[0, 0])
        return Inverses(matrix, owner, smallest, largest)


def inverted(factors: Floats, noise: Floats, wanted: Mask) -> tuple[Integers, Floats]:
    """Which of the wanted triangles are well conditioned, and the matrices of those.

    The columns are reversed, since a triangle splits on its first and a matrix on its last.
    """
    chosen = np.flatnonzero(wanted)
    x = factors[:-1, :-1].transpose(2, 0, 1)[chosen]
    floor = np.maximum(np.einsum("nij,nij->nj", x, x) / MAX_INFLATION, noise * noise)
    regular = (np.square(x.diagonal(axis1=1, axis2=2)) > floor).all(axis=1)
    chosen, floor = chosen[regular], floor[regular]
    with np.errstate(all="ignore"):
        inverse = np.linalg.inv(x[regular])
        well_conditioned = (np.square(inverse).sum(axis=2) * floor < 1).all(axis=1)
    chosen = chosen[well_conditioned]
    rows = np.concatenate(
        [factors[:-1, -1].T[chosen, None], inverse[well_conditioned, ::-1]], axis=1
    )
    matrix = rows @ rows.transpose(0, 2, 1)
    matrix[:, 0, 0] = -np.square(factors[-1, -1, chosen])
    return chosen, matrix.transpose(1, 2, 0)


def _promising(
    incumbents: Incumbents,
    first: Floats,
    variances: Floats,
    owner: Integers,
    smallest: Mask,
    largest: Mask,
) -> Integers:
    """Propose the largest subset of each half, and find the halves that may have more to offer."""
    rss, squares = -first[0], np.square(first[1:])
    most, has_linked_columns = largest.sum(axis=0), incumbents.problem.has_linked_columns
    leading = rss < incumbents.to_beat[most]
    waiting = False
    if has_linked_columns:  # columns that are has_hierarchy out may yet have to be dropped
        owner = np.tile(owner, 2)
        waiting = leading & ~np.take_along_axis(largest, owner, 0).all(axis=0)
        leading ^= waiting
    if np.count_nonzero(leading):
        incumbents.propose(largest.T[leading], rss[leading])

    costs = squares / variances
    costs.sort(axis=0)
    if incumbents.problem.grouped and incumbents.problem.well_conditioned:
        summed = _least_sums(squares, owner, largest > smallest)[: len(costs)]
        costs = np.maximum(costs[: len(summed)], incumbents.problem.least_eigenvalue * summed)
    sizes = most - np.arange(1, len(costs) + 1)[:, None]
    bounds = rss + costs
    if incumbents.problem.penalty:  # the rank is least if it is the widest that are dropped
        widths = incumbents.problem.least_widths
        dropped = np.sort((largest > smallest) * -widths[:, None], axis=0)[: len(costs)]
        ranks = widths @ largest + dropped.cumsum(axis=0)
        bounds, sizes = bounds[: len(ranks)], sizes[: len(ranks)]
        bounds *= incumbents.penalty_factor(ranks, sizes)
    beats = bounds < incumbents.to_beat.take(sizes, mode="clip")
    if not has_linked_columns:
        return beats.any(axis=0).nonzero()[0]
    beats &= sizes >= smallest.sum(axis=0)
    return np.flatnonzero((beats.any(axis=0) | waiting) & (smallest <= largest).all(axis=0))


def _least_sums(squares: Floats, owner: Integers, free: Mask) -> Floats:
    """The least sum of the squared coefficients of one free candidate, of two, and so on."""
    places = owner * free.shape[1] + np.arange(free.shape[1])
    totals = np.bincount(places.ravel(), squares.ravel(), free.size).reshape(free.shape)
    return np.sort(np.where(free, totals, np.inf), axis=0).cumsum(axis=0)
