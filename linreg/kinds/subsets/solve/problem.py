"""What every search is given: the columns, the candidates and the rules for a subset.

A candidate is what goes in or out as one: a column, or all the columns of a term.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, qr, svdvals

from linreg.arrays import Floats, Integers, Mask, norms
from linreg.solve.least_squares import ARITHMETIC_NOISE, Solution, least_squares
from linreg.solve.triangle import triangular

MAX_INFLATION = 1e6  # of a variance, for updates of an inverse to keep 10 digits

Requirements = Mapping[int, Collection[int]] | Sequence[Collection[int]]
ScoredSubset = tuple[float, Mask]  # an RSS and its subset of the candidates


class RankPenalty(NamedTuple):
    """Subsets of one size are ranked by log(RSS) + rate * rank, as AIC and BIC rank them."""

    rate: float
    most_rank: int  # a subset above it would use up the rows


@dataclass(frozen=True, eq=False)
class SubsetProblem:
    """The columns have unit length, and those of the forced candidates come first."""

    matrix: Floats  # [X y]
    noise: Floats  # for each column of X
    owner: Integers  # the candidate that each column of X belongs to
    forced: Mask
    needs: Mask  # needs[j, k]: k is in whenever j is, as is j itself
    scale: float  # the length that y had
    penalty: RankPenalty | None = None

    @property
    def count(self) -> int:
        return len(self.forced)

    @cached_property
    def widths(self) -> Integers:
        return np.bincount(self.owner, minlength=self.count)

    @cached_property
    def grouped(self) -> bool:
        return bool((self.widths != 1).any())

    @cached_property
    def has_hierarchy(self) -> bool:
        """Whether a candidate needs another, as an interaction needs its main effects."""
        return bool(np.count_nonzero(self.needs) > self.count)

    @cached_property
    def has_linked_columns(self) -> bool:
        """Whether taking or dropping one column can force the same of another."""
        return self.grouped or self.has_hierarchy

    @cached_property
    def usable(self) -> Mask:
        """The candidates that have a column longer than its noise, which a constant has not."""
        return np.bincount(self.owner, self.noise < 1, self.count) > 0

    @cached_property
    def full(self) -> Solution:
        return least_squares(self.matrix, self.noise)

    @property
    def rank(self) -> int:
        return self.full.rank

    @cached_property
    def well_conditioned(self) -> bool:
        """If all the columns are far from dependent, so are those of every subset."""
        return self.rank == len(self.owner) and not inflated(self.full).any()

    @cached_property
    def least_widths(self) -> Integers:
        """The least that each candidate adds to the rank of a subset in which none is redundant."""
        return self.widths if self.rank == len(self.owner) else np.ones(self.count, int)

    @cached_property
    def least_eigenvalue(self) -> float:
        return float(svdvals(self.matrix[:, :-1])[-1]) ** 2

    def orthonormal(self) -> "SubsetProblem":
        """The same well-conditioned problem, with each candidate's own columns orthonormal."""
        matrix = self.matrix.copy()
        for candidate in np.flatnonzero(self.widths > 1):
            columns = np.flatnonzero(self.owner == candidate)
            matrix[:, columns] = qr(matrix[:, columns], mode="economic")[0]
        return replace(self, matrix=matrix, noise=np.full(len(self.owner), ARITHMETIC_NOISE))

    def halves(self, smallest: Mask, largest: Mask, candidate: Integers) -> tuple[Mask, Mask]:
        """Ranges of subsets, one to a column, with each one's `candidate` in and then out."""
        needed, needing = self.needs.take(candidate, 0).T, self.needs.take(candidate, 1)
        return (
            np.concatenate([smallest | needed, smallest], axis=1),
            np.concatenate([largest, largest > needing], axis=1),
        )

    def columns(self, subset: Mask) -> Floats:
        """The subset's columns, then y."""
        return self.matrix.compress(np.concatenate((subset[self.owner], [True])), axis=1)

    def fit(self, subset: Mask) -> Solution:
        return least_squares(self.columns(subset), self.noise[subset[self.owner]])

    def rank_of(self, subset: Mask) -> int:
        return int(self.widths[subset].sum()) if self.well_conditioned else self.fit(subset).rank

    def redundant(self, subset: Mask, fit: Solution) -> Mask:
        """The unforced candidates of a subset that add nothing to those before them."""
        redundant = subset & ~self.forced
        redundant[self.owner[subset[self.owner]][fit.kept]] = False
        return redundant

    def rss(self, subset: Mask) -> float:
        """By a fresh fit; infinite if the subset breaks a rule or has a redundant candidate."""
        if self.has_hierarchy and (self.needs[subset] > subset).any():
            return np.inf
        if self.well_conditioned:  # there is no rank to decide
            factor = lapack.dgeqrf(self.columns(subset))[0]
            last = factor.shape[1] - 1
            return float(factor[last, last]) ** 2 if last < len(factor) else 0.0
        fit = self.fit(subset)
        return np.inf if self.redundant(subset, fit).any() else fit.rss


def inflated(fit: Solution) -> Mask:
    """The kept columns whose variance inflation factors are too large."""
    return np.square(fit.inverse).sum(axis=1) >= MAX_INFLATION


def subset_problem(
    matrix: Floats,
    groups: Sequence[Sequence[int]] | None,
    forced: Sequence[int],
    requires: Requirements | None,
    noise: Floats | None,
) -> SubsetProblem:
    """The problem for the arguments of `search`. What a forced candidate needs is forced too."""
    if groups is None:
        groups = [[column] for column in range(matrix.shape[1] - 1)]
    needs = _closure(len(groups), requires or {})
    always = np.logical_or.reduce(needs[list(forced)])
    order = np.argsort(~always, kind="stable").tolist()
    owner = np.array([j for j in order for _ in groups[j]], dtype=int)
    positions = [column for j in order for column in groups[j]]

    matrix = np.asarray(matrix, dtype=float)[:, [*positions, -1]]
    lengths = norms(matrix, axis=0)
    noise = ARITHMETIC_NOISE * lengths[:-1] if noise is None else noise[positions]
    noise = np.where(lengths[:-1] > 0, noise, 1.0)  # a column of zeros is all noise
    lengths[lengths == 0] = 1.0
    matrix /= lengths
    if len(matrix) > matrix.shape[1]:
        matrix = triangular(matrix)
    return SubsetProblem(matrix, noise / lengths[:-1], owner, always, needs, float(lengths[-1]))


def _closure(count: int, requires: Requirements) -> Mask:
    """What each candidate needs, directly or through others."""
    needs = np.eye(count, dtype=bool)
    for j, others in requires.items() if isinstance(requires, Mapping) else enumerate(requires):
        if len(others):
            needs[needs[:, j]] |= needs[list(others)].any(axis=0)
    return needs
