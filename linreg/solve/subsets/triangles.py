"""The careful way down the tree, which dependent columns do not upset.

A branch holds the triangle of its undecided columns and y, with the columns that are in for good
projected out. Keeping the first column strikes out its row and column. Dropping it strikes out
the column, and the rest is made triangular again. The last diagonal entry bounds the root of the
RSS of the largest subset, and the length of the last column is that of the smallest.

Branches leave as soon as there is a quicker way: through their inverses once they are well
conditioned, or by trying every pair once there is room for no more than two candidates.
"""

from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.solve.subsets.inverses import Inverses
from linreg.solve.subsets.leaders import Leaders
from linreg.solve.subsets.problem import MAX_INFLATION

INVERSE_ROOM = 3  # inverses reach a small subset only by dropping all the other columns


class Triangles(NamedTuple):
    """A batch of branches, along the last axis. All have the same undecided columns."""

    matrix: Floats
    columns: Integers
    smallest: Mask
    largest: Mask

    def split(self, leaders: Leaders) -> list["Triangles | Inverses"]:
        problem, columns = leaders.problem, self.columns[:, 0]
        factors, smallest, largest = self.matrix.transpose(2, 0, 1), self.smallest.T, self.largest.T
        owner, noise = problem.owner[columns], problem.noise[columns]
        room = leaders.nvmax - smallest.sum(axis=1)

        paired = (room <= 2) & (problem.widths[owner] == 1).all()
        if paired.any():
            _try_pairs(leaders, factors[paired], owner, noise, smallest[paired])
        quick, matrix = _inverted(factors, noise, room > INVERSE_ROOM)
        owners = np.repeat(owner[:, None], len(quick), axis=1)
        inverses = Inverses(matrix, owners, smallest[quick].T, largest[quick].T)
        if len(quick):
            leaders.propose(largest[quick], -matrix[0, 0])
        rest = ~paired
        rest[quick] = False
        if not rest.any():
            return [inverses]
        factors, smallest, largest = factors[rest], smallest[rest], largest[rest]

        candidate, width = owner[0], problem.widths[owner[0]]
        kept, adds = _keeping(factors, noise[:width])
        factors = np.concatenate([kept, _dropping(factors, width)])
        allowed = np.concatenate([adds, np.ones_like(adds)])
        smallest = np.concatenate([smallest | problem.needs[candidate], smallest])
        largest = np.concatenate([largest, largest > problem.needs[:, candidate]])
        allowed &= (smallest <= largest).all(axis=1)
        settled = allowed & ~smallest[:, owner[width:]].any(axis=1)
        leaders.propose(smallest[settled], np.square(factors[settled, :, -1]).sum(axis=1))

        sizes = np.arange(problem.count + 1)
        within = (smallest.sum(axis=1)[:, None] + settled[:, None] <= sizes) & (
            sizes <= largest.sum(axis=1)[:, None]
        )
        hopeful = allowed & (within & (np.square(factors[:, -1, -1:]) < leaders.to_beat)).any(
            axis=1
        )
        return [
            inverses,
            batch(factors[hopeful], columns[width:], smallest[hopeful], largest[hopeful]),
        ]


def batch(factors: Floats, columns: Integers, smallest: Mask, largest: Mask) -> Triangles:
    repeated = np.repeat(columns[:, None], len(factors), axis=1)
    return Triangles(factors.transpose(1, 2, 0), repeated, smallest.T, largest.T)


def _dropping(factors: Floats, width: int) -> Floats:
    return np.linalg.qr(factors[:, :, width:], mode="r")


def _keeping(factors: Floats, noise: Floats) -> tuple[Floats, Mask]:
    """The triangles with their first columns projected out, and whether those added anything."""
    adds = np.zeros(len(factors), dtype=bool)
    for level in noise:
        aliased = np.abs(factors[:, 0, 0]) <= level
        rest = factors[:, 1:, 1:].copy()
        if aliased.any():
            rest[aliased] = _dropping(factors[aliased], 1)
        factors, adds = rest, adds | ~aliased
    return factors, adds


def _inverted(factors: Floats, noise: Floats, wanted: Mask) -> tuple[Integers, Floats]:
    """Which of the wanted triangles are well conditioned, and their matrices as `Inverses`."""
    x = factors[:, :-1, :-1]
    floor = np.maximum(np.einsum("nij,nij->nj", x, x) / MAX_INFLATION, noise * noise)
    chosen = np.flatnonzero(wanted & (np.square(x.diagonal(0, 1, 2)) > floor).all(axis=1))
    with np.errstate(all="ignore"):
        inverse = np.linalg.inv(x[chosen])
        sound = (np.square(inverse).sum(axis=2) * floor[chosen] < 1).all(axis=1)
    chosen = chosen[sound]
    rows = np.concatenate([factors[chosen, None, :-1, -1], inverse[sound]], axis=1)
    matrix = rows @ rows.transpose(0, 2, 1)
    matrix[:, 0, 0] = -np.square(factors[chosen, -1, -1])
    return chosen, matrix.transpose(1, 2, 0)


def _try_pairs(
    leaders: Leaders, factors: Floats, owner: Integers, noise: Floats, smallest: Mask
) -> None:
    """Propose each way to add one column or two, from the correlations of what is left of them."""
    x, y = factors[:, :, :-1], factors[:, :, -1]
    lengths = np.sqrt(np.einsum("nij,nij->nj", x, x))
    x = x / np.where(lengths > noise, lengths, np.nan)[:, None]
    effects = np.einsum("ni,nij->nj", y, x)
    total = np.square(y).sum(axis=1)[:, None]
    singles = total - np.square(effects)
    correlations = x.transpose(0, 2, 1) @ x
    apart = np.maximum(1 - np.square(correlations), 1e-30)
    second = effects[:, None, :] - correlations * effects[:, :, None]
    # These are differences, so room is left for rounding, the more so for a close pair.
    pairs = singles[:, :, None] - (np.square(second) + 1e-13 * total[:, :, None]) / apart
    each = np.arange(len(owner))
    pairs[:, each, each] = singles - 1e-13 * total
    pairs = np.maximum(pairs, np.square(y[:, -1:, None]))
    sizes = smallest.sum(axis=1)[:, None, None] + 2 - np.eye(len(owner), dtype=int)
    beats = (pairs < leaders.to_beat.take(sizes, mode="clip")) & (each[:, None] <= each)
    branch, i, j = beats.nonzero()
    subsets, rows = smallest[branch], np.arange(len(branch))
    subsets[rows, owner[i]] = subsets[rows, owner[j]] = True
    leaders.propose(subsets, pairs[branch, i, j])
