"""The quick way down the tree, for branches whose undecided columns are far from dependent.

A branch holds the fit of its largest subset, as far as it concerns the undecided columns:

    [ -RSS  b' ]      b: their coefficients
    [   b   C  ]      C: their block of the inverse of X'X

Keeping column j for good strikes out its row and column. Dropping it is one step of Gaussian
elimination on C_jj, which adds its cost b_j^2 / C_jj to the RSS. Each branch splits on its own
dearest column, so the half that drops it is likely to be hopeless at once.

A subset with d fewer candidates than the largest has dropped d columns or more, and dropping
several costs at least as much as dropping any one of them. So its RSS is higher by at least the
d-th smallest cost, which gives a bound for each size.
"""

from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.solve.subsets.leaders import Leaders


class Inverses(NamedTuple):
    """A batch of branches. They run along the last axis, where NumPy's loops are long."""

    matrix: Floats
    owner: Integers  # the candidate of each undecided column
    smallest: Mask  # the candidates that are in for good
    largest: Mask  # those not yet ruled out

    def split(self, leaders: Leaders) -> list["Inverses"]:
        matrix, owner, smallest, largest = self
        problem, each = leaders.problem, np.arange(matrix.shape[-1])
        tied = problem.grouped or problem.ruled  # one column's fate can settle another's
        variances = matrix.diagonal().T[1:]
        costs = np.square(matrix[0, 1:]) / variances
        if tied:
            costs[~largest[owner, each]] = np.inf
        pivot = costs.argmax(axis=0)
        candidate = owner[pivot, each]

        # The last column takes the place of the pivot, whose row is set aside.
        owner[pivot, each] = owner[-1]
        pivot += 1
        row = matrix[:, pivot, each]
        row /= np.sqrt(row[pivot, each])
        row[pivot, each] = row[-1]
        matrix[:, pivot, each] = matrix[:, -1]
        matrix[pivot, :, each] = matrix[-1].T
        matrix, owner, row = matrix[:-1, :-1], owner[:-1], row[:-1]

        # Both halves are judged by their first row and diagonal, before the rest is worked out.
        first = np.concatenate([matrix[0], matrix[0] - row[0] * row], axis=1)
        variances = np.concatenate([variances[:-1], variances[:-1] - np.square(row[1:])], axis=1)
        smallest = np.concatenate([smallest | problem.needs.T[:, candidate], smallest], axis=1)
        largest = np.concatenate([largest, largest > problem.needs[:, candidate]], axis=1)
        rss = -first[0]
        if tied:
            rss[(smallest > largest).any(axis=0)] = np.inf
        costs = np.square(first[1:]) / variances
        hopeful = _hopeful(leaders, rss, costs, smallest, largest, owner if tied else None)

        parents, kept = hopeful % len(each), hopeful.searchsorted(len(each))
        matrix, row = matrix[:, :, parents], row.take(parents[kept:], axis=1)
        matrix = np.ascontiguousarray(matrix)
        matrix[:, :, kept:] -= row[:, None] * row
        return [
            Inverses(
                matrix, owner.take(parents, 1), smallest.take(hopeful, 1), largest.take(hopeful, 1)
            )
        ]


def _hopeful(leaders, rss, costs, smallest, largest, owner):
    most = largest.sum(axis=0)
    if owner is None:
        done = (rss < leaders.to_beat[most]).nonzero()[0]
        pending = False
    else:
        pending = ~np.take_along_axis(largest, np.tile(owner, 2), 0).all(axis=0)
        done = ((rss < leaders.to_beat[most]) & ~pending).nonzero()[0]
    if len(done):
        leaders.propose(largest.T[done], rss[done])
    costs.sort(axis=0)
    sizes = most - np.arange(1, len(costs) + 1)[:, None]
    beats = rss + costs < leaders.to_beat.take(sizes, mode="clip")
    if owner is None:
        return beats.any(axis=0).nonzero()[0]
    beats &= sizes >= smallest.sum(axis=0)
    return (beats.any(axis=0) | pending & (rss < leaders.to_beat[most])).nonzero()[0]
