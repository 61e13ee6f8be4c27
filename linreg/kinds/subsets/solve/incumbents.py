"""The incumbents of branch and bound: the best subsets so far, and the RSS to beat."""

from bisect import insort
from functools import cached_property

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.kinds.subsets.solve.problem import ScoredSubset, SubsetProblem

# Ties are not worth a search: every superset of a perfect fit would be one.
TIE = 1e-12
PERFECT_FIT = 1e-27  # an RSS, where y has unit length


class Incumbents:
    """Searches only propose subsets. Each is fitted afresh, so rounding never piles up here.

    Under a rank penalty, the score is the RSS times its `penalty_factor`, which is at least 1.
    """

    def __init__(self, problem: SubsetProblem, nvmax: int, nbest: int) -> None:
        self.problem, self.nvmax, self.nbest = problem, nvmax, nbest
        self.by_size: list[list[tuple[float, bytes, float]]] = [[] for _ in range(nvmax + 1)]
        self.admitted: set[bytes] = set()
        # One for each size; minus infinity where none is wanted.
        self.to_beat = np.full(problem.count + 1, -np.inf)
        self.to_beat[problem.forced.sum() : nvmax + 1] = np.inf

    def penalty_factor(self, ranks: Integers, sizes: Integers) -> Floats:
        """For a rank above the least that a subset of its size could have."""
        assert self.problem.penalty
        return np.exp(
            self.problem.penalty.rate * (ranks - self._least_ranks.take(sizes, mode="clip"))
        )

    @cached_property
    def _least_ranks(self) -> Integers:
        return np.append(0, np.sort(self.problem.least_widths).cumsum())

    def propose(self, subsets: Mask, bounds: Floats) -> None:
        """Consider each row of `subsets`, whose RSS is no less than its bound."""
        sizes = subsets.sum(axis=1)
        if self.problem.penalty:
            bounds = bounds * self.penalty_factor(subsets @ self.problem.least_widths, sizes)
        promising = (bounds < self.to_beat[sizes]).nonzero()[0]
        for i in promising[bounds[promising].argsort()].tolist():
            if bounds[i] < self.to_beat[sizes[i]]:
                self.enter(subsets[i])

    def enter(self, subset: Mask, rss: float | None = None) -> None:
        """Consider one subset. Its RSS is given only if it comes from a fit as good as ours."""
        size, key = np.count_nonzero(subset), subset.tobytes()
        if key in self.admitted:
            return
        score = rss = self.problem.rss(subset) if rss is None else rss
        if penalty := self.problem.penalty:
            rank = np.array(self.problem.rank_of(subset))
            score = (
                float(rss * self.penalty_factor(rank, np.array(size)))
                if rank <= penalty.most_rank
                else np.inf
            )
        if score < self.to_beat[size]:
            self.admitted.add(key)
            rivals = self.by_size[size]
            insort(rivals, (score, key, rss))
            del rivals[self.nbest :]
            if len(rivals) == self.nbest:
                self.to_beat[size] = rivals[-1][0] * (1 - TIE) - PERFECT_FIT

    def found(self) -> list[ScoredSubset]:
        return [(rss, np.frombuffer(key, bool)) for each in self.by_size for _, key, rss in each]
