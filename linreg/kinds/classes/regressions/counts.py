"""A response of counts, with a column for each class, as in `cbind(low, medium, high) ~ x`.

As in a binomial glm, the counts become shares, and their total goes into the row's weight.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from linreg.arrays import Floats, Mask
from linreg.design.frame import Frame, ResponseReader
from linreg.design.matrix import ModelMatrix
from linreg.errors import LinregError
from linreg.fitting.generalized.families import prior_weights
from linreg.sources.columns import Column, Matrix


@dataclass(frozen=True)
class CountsReader(ResponseReader):
    def read(self, frame: Frame, label: str) -> Frame:
        if frame.y.ndim == 1:
            return frame
        if (frame.y < 0).any():
            raise LinregError(
                f"{label} is taken as the counts of the classes, which cannot be negative; got "
                f"{frame.y.min():g}."
            )
        totals = frame.y.sum(axis=1)
        return replace(frame.weighted(totals), y=frame.y / np.where(totals, totals, 1)[:, None])

    def observed(self, response: Column | None) -> Mask | None:
        return response.values.sum(axis=1) != 0 if isinstance(response, Matrix) else None


def melted(matrix: ModelMatrix) -> ModelMatrix:
    """With a row for each count, whose response is the class and whose weight is the count."""
    frame = matrix.frame
    if frame.y.ndim == 1:
        return matrix
    rows, codes = frame.y.nonzero()
    counts = prior_weights(frame)[rows] * frame.y[rows, codes]
    return replace(matrix, frame=replace(frame[rows], y=1.0 * codes, weights=counts))


def mean_cost(cost: Callable[[Floats, Floats], Floats], shares: Floats, chances: Floats) -> Floats:
    """Over each row's cases."""
    rows, codes = shares.nonzero()
    costs = np.zeros(shares.shape)
    costs[rows, codes] = cost(codes.astype(float), chances[rows])
    return (shares * costs).sum(axis=1)
