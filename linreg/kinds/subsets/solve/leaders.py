"""The best subsets met so far, and the RSS that another must beat to join them."""

from bisect import insort
from functools import cached_property

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.kinds.subsets.solve.problem import Problem, Scored

# Ties are not worth a search: every superset of a perfect fit would be one.
TIE = 1e-12
PERFECT_FIT = 1e-27  # an RSS, where y has unit length


class Leaders:
    """Searches only propose subsets. Each is fitted afresh, so rounding never piles up here.

    Under a charge, what must be beaten is the RSS times its `surcharge`, which is never below 1.
    """

    def __init__(self, problem: Problem, nvmax: int, nbest: int) -> None:
        self.problem, self.nvmax, self.nbest = problem, nvmax, nbest
        self.by_size: list[list[tuple[float, bytes, float]]] = [[] for _ in range(nvmax + 1)]
        self.admitted: set[bytes] = set()
        # One for each size; minus infinity where none is wanted.
        self.to_beat = np.full(problem.count + 1, -np.inf)
        self.to_beat[problem.forced.sum() : nvmax + 1] = np.inf

    def surcharge(self, ranks: Integers, sizes: Integers) -> Floats:
        """For a rank above the least that a subset of its size could have."""
        assert self.problem.charge
        return np.exp(
            self.problem.charge.rate * (ranks - self._least_ranks.take(sizes, mode="clip"))
        )

    @cached_property
    def _least_ranks(self) -> Integers:
        return np.append(0, np.sort(self.problem.sure_widths).cumsum())

    def propose(self, subsets: Mask, bounds: Floats) -> None:
        """Consider each row of `subsets`, whose RSS is no less than its bound."""
        sizes = subsets.sum(axis=1)
        if self.problem.charge:
            bounds = bounds * self.surcharge(subsets @ self.problem.sure_widths, sizes)
        hopeful = (bounds < self.to_beat[sizes]).nonzero()[0]
        for i in hopeful[bounds[hopeful].argsort()].tolist():
            if bounds[i] < self.to_beat[sizes[i]]:
                self.enter(subsets[i])

    def enter(self, subset: Mask, rss: float | None = None) -> None:
        """Consider one subset. Its RSS is given only if it comes from a fit as good as ours."""
        size, key = np.count_nonzero(subset), subset.tobytes()
        if key in self.admitted:
            return
        score = rss = self.problem.rss(subset) if rss is None else rss
        if charge := self.problem.charge:
            rank = np.array(self.problem.rank_of(subset))
            score = (
                float(rss * self.surcharge(rank, np.array(size)))
                if rank <= charge.most_rank
                else np.inf
            )
        if score < self.to_beat[size]:
            self.admitted.add(key)
            rivals = self.by_size[size]
            insort(rivals, (score, key, rss))
            del rivals[self.nbest :]
            if len(rivals) == self.nbest:
                self.to_beat[size] = rivals[-1][0] * (1 - TIE) - PERFECT_FIT

    def found(self) -> list[Scored]:
        return [(rss, np.frombuffer(key, bool)) for each in self.by_size for _, key, rss in each]
