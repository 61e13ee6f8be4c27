"""Split branches by updating their QR factors, which dependent columns do not upset.

A branch holds the triangle of its undecided columns and y, with the columns that it has kept
projected out. Keeping the first column strikes out its row and column. Dropping it strikes out
the column, and rotations make the rest triangular again:

    a b c y                          b c y
    . b c y      keep a:  b c y      b c y      b c y
    . . c y               . c y      . c y  ->  . c y   :drop a
    . . . y               . . y      . . y      . . y

The square of the last entry bounds the RSS of every subset in the branch. Branches leave as soon
as there is a quicker way: by their inverses once they are well conditioned, or by trying every
pair once they have room for no more than two candidates. Those between get a sharper bound.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from linreg.arrays import Floats, Integers, Mask
from linreg.kinds.subsets.solve.incumbents import Incumbents
from linreg.kinds.subsets.solve.inverses import Inverses, inverted
from linreg.kinds.subsets.solve.pairs import cross_products, may_improve, try_pairs

# Inverses reach a small subset only by dropping all the other columns, which is the long way
# round unless there is room for this share of the undecided candidates.
INVERSE_SHARE = 0.1
MAX_PADDING = 2  # to try pairs, each candidate is padded with blanks to the width of the widest


class Triangles(NamedTuple):
    """A batch of branches along the last axis. All decide their columns in the same order."""

    matrix: Floats
    columns: Integers  # the undecided ones, by their positions in the problem
    smallest: Mask  # the candidates that are in for good
    largest: Mask  # those not yet has_hierarchy out

    def split(self, incumbents: Incumbents) -> list["Triangles | Inverses"]:
        """The branches that remain to be explored once each has taken one step."""
        problem, columns = incumbents.problem, self.columns[:, 0]
        owner, noise = problem.owner[columns], problem.noise[columns]
        kept = self.smallest.copy()
        kept[owner] = False  # an undecided candidate may be in because another needs it
        size, count = kept.sum(axis=0), len(set(owner.tolist()))

        even = problem.widths[owner].max() * count <= MAX_PADDING * len(owner)
        leaving = even & (incumbents.nvmax - size <= 2)
        if leaving.any():
            some = self.matrix[..., leaving]
            rss = np.square(some[-1, -1])
            try_pairs(incumbents, cross_products(some, noise), owner, kept[:, leaving], rss)
        for_inverses = ~leaving & (incumbents.nvmax - size >= INVERSE_SHARE * count)
        if (tight := ~leaving & ~for_inverses).any():
            products = cross_products(self.matrix[..., tight], noise)
            leaving[tight] = ~may_improve(incumbents, products, owner, size[tight])

        chosen, matrix = inverted(self.matrix, noise, for_inverses)
        smallest, largest = self.smallest[:, chosen], self.largest[:, chosen]
        inverses = Inverses(matrix, problem.owner[self.columns[::-1, chosen]], smallest, largest)
        incumbents.propose(largest.T, -matrix[0, 0])
        leaving[chosen] = True
        return [inverses] if leaving.all() else [inverses, self._only(~leaving)._halved(incumbents)]

    def _halved(self, incumbents: Incumbents) -> "Triangles":
        """The halves, with and without the first candidate, that may still hold an incumbent."""
        problem = incumbents.problem
        candidate = problem.owner[self.columns[0]]
        width = problem.widths[candidate[0]]
        keeping = dropping = self.matrix
        redundant = np.ones(len(candidate), dtype=bool)
        for noise in problem.noise[self.columns[:width, 0]]:
            aliased = np.abs(keeping[0, 0]) <= noise
            redundant &= aliased
            keeping, dropping = _keep_first(keeping, aliased), _drop_first(dropping)
        matrix = np.concatenate([keeping, dropping], axis=2)
        smallest, largest = problem.halves(self.smallest, self.largest, candidate)

        bounds = np.square(matrix[-1, -1])
        bounds[(smallest > largest).any(axis=0)] = np.inf
        bounds[np.flatnonzero(redundant)] = np.inf
        if len(matrix) == 1:
            incumbents.propose(smallest.T, bounds)
        sizes = np.arange(incumbents.nvmax + 1)[:, None]
        within = (smallest.sum(axis=0) <= sizes) & (sizes <= largest.sum(axis=0))
        promising = (within & (bounds < incumbents.to_beat[sizes])).any(axis=0)
        return Triangles(matrix, np.tile(self.columns[width:], 2), smallest, largest)._only(
            promising
        )

    def _only(self, chosen: Mask) -> "Triangles":
        return Triangles(*(part.compress(chosen, axis=-1) for part in self))


def _keep_first(factors: Floats, aliased: Mask) -> Floats:
    """An aliased column has no direction to project out, so keeping it is dropping it."""
    rest = factors[1:, 1:].copy()
    if aliased.any():
        rest[..., aliased] = _drop_first(factors[..., aliased])
    return rest


def _drop_first(factors: Floats) -> Floats:
    """Givens rotations fold the first row into each of the others in turn."""
    width, _, count = factors.shape
    if 0 < count < width:  # the shorter loop is the one to run in Python
        folded = [lapack.dtpqrt(0, 1, f[1:, 1:], f[:1, 1:])[0] for f in factors.transpose(2, 0, 1)]
        return np.stack(folded, axis=2)
    spare, rest = factors[0, 1:].copy(), factors[1:, 1:].copy()
    for k in range(len(rest)):
        upper, lower = spare[k:], rest[k, k:]
        angle = np.arctan2(upper[0], lower[0])
        cos, sin = np.cos(angle), np.sin(angle)
        upper[:], lower[:] = cos * upper - sin * lower, cos * lower + sin * upper
    return rest
