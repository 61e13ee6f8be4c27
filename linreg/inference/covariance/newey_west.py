"""The Newey-West sum of products of scores with their neighbours', merged block by block."""

from dataclasses import dataclass

import numpy as np

from linreg.arrays import Floats


@dataclass(frozen=True, eq=False)
class Stretch:
    """Consecutive rows: their meat, and the scores at each end that the neighbours reach."""

    meat: Floats
    head: Floats
    tail: Floats
    lag: int

    @classmethod
    def of(cls, scores: Floats, lag: int) -> "Stretch":
        """Rows k apart share lag + 1 - k windows of lag + 1 rows, which gives Bartlett's weight."""
        running = np.pad(scores, ((lag + 1, lag), (0, 0))).cumsum(axis=0)
        windows = running[lag + 1 :] - running[: -lag - 1]
        return cls(windows.T @ windows / (lag + 1), scores[:lag], _last(scores, lag), lag)

    def __add__(self, later: "Stretch") -> "Stretch":
        gaps = np.arange(len(self.tail), 0, -1)[:, None] + np.arange(len(later.head))
        bartlett = (1 - gaps / (self.lag + 1)).clip(0)
        across = self.tail.T @ bartlett @ later.head
        head = np.vstack([self.head, later.head])[: self.lag]
        tail = _last(np.vstack([self.tail, later.tail]), self.lag)
        return Stretch(self.meat + later.meat + across + across.T, head, tail, self.lag)


def _last(rows: Floats, count: int) -> Floats:
    return rows[max(len(rows) - count, 0) :]
