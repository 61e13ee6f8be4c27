"""The best subsets met so far, and the RSS that another must beat to join them."""

from bisect import insort

import numpy as np

from linreg.arrays import Floats, Mask
from linreg.solve.subsets.problem import Problem, Scored

# Ties are not worth a search: every superset of a perfect fit would be one.
TIE = 1e-12
PERFECT_FIT = 1e-27  # an RSS, where y has unit length


class Leaders:
    """Searches only propose subsets. Each is fitted afresh, so rounding never piles up here."""

    def __init__(self, problem: Problem, nvmax: int, nbest: int) -> None:
        self.problem, self.nvmax, self.nbest = problem, nvmax, nbest
        self.by_size: list[list[tuple[float, bytes]]] = [[] for _ in range(nvmax + 1)]
        self.admitted: set[bytes] = set()
        # One for each size; minus infinity where none is wanted.
        self.to_beat = np.full(problem.count + 1, -np.inf)
        self.to_beat[problem.forced.sum() : nvmax + 1] = np.inf

    def propose(self, subsets: Mask, bounds: Floats) -> None:
        """Consider each row of `subsets`, whose RSS is no less than its bound."""
        sizes = subsets.sum(axis=1)
        hopeful = (bounds < self.to_beat[sizes]).nonzero()[0]
        for i in hopeful[bounds[hopeful].argsort()].tolist():
            if bounds[i] < self.to_beat[sizes[i]]:
                self.enter(subsets[i])

    def enter(self, subset: Mask, rss: float | None = None) -> None:
        """Consider one subset. Its RSS is given only if it comes from a fit as good as ours."""
        size, key = np.count_nonzero(subset), subset.tobytes()
        if key in self.admitted:
            return
        rss = self.problem.rss(subset) if rss is None else rss
        if rss < self.to_beat[size]:
            self.admitted.add(key)
            rivals = self.by_size[size]
            insort(rivals, (rss, key))
            del rivals[self.nbest :]
            if len(rivals) == self.nbest:
                self.to_beat[size] = rivals[-1][0] * (1 - TIE) - PERFECT_FIT

    def found(self) -> list[Scored]:
        return [(rss, np.frombuffer(key, bool)) for rivals in self.by_size for rss, key in rivals]
