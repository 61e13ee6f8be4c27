"""The triangle of [1, X] with any number of responses beside it.

It is the triangle of [1, X, Y] without the corner that is responses by responses. Of that corner
only the length of each column is kept, which is all that a test of one response needs.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from linreg.arrays import Floats, Integers, norms


@dataclass(frozen=True, eq=False)
class Trapezoid:
    factor: Floats  # square, with a column for each predictor
    effects: Floats  # the same rows, with a column for each response
    rest: Floats  # the length of each response beneath those rows

    @classmethod
    def cut_from(cls, triangle: Floats, width: int) -> "Trapezoid":
        """From a whole triangle whose first `width` columns are the predictors."""
        top, corner = triangle[:width], triangle[width:, width:]
        return cls(top[:, :width], top[:, width:], norms(corner, axis=0))

    @classmethod
    def of(cls, columns: Floats, responses: Floats) -> "Trapezoid":
        """Of rows whose first column is the root of their weights. Both arrays are overwritten."""
        width, n_responses = columns.shape[1], responses.shape[1]
        ones, total = columns[:, :1], columns[:, 0] @ columns[:, 0]
        column_means, response_means = ones.T @ columns / total, ones.T @ responses / total
        columns[:, 1:] -= ones * column_means[:, 1:]  # so that a large mean costs no digits
        responses -= ones * response_means
        factor, reflectors, scales, _ = lapack.dtpqrt(
            0, min(width, 16), np.zeros((width, width), order="F"), columns, overwrite_b=True
        )
        effects, beneath, _ = lapack.dtpmqrt(
            0,
            reflectors,
            scales,
            np.zeros((width, n_responses)),
            responses,
            trans="T",
            overwrite_b=True,
        )
        factor[0, 1:] += factor[0, 0] * column_means[0, 1:]
        effects[0] += factor[0, 0] * response_means[0]
        return cls(factor, effects, norms(beneath, axis=0))

    def __add__(self, other: "Trapezoid") -> "Trapezoid":
        """That of both sets of rows."""
        both = Trapezoid.of(
            np.vstack([self.factor, other.factor]), np.vstack([self.effects, other.effects])
        )
        rest = np.hypot(both.rest, np.hypot(self.rest, other.rest))
        return Trapezoid(both.factor, both.effects, rest)

    def only(self, columns: Integers) -> "Trapezoid":
        """With some of the predictors. What only the others explained joins the rest."""
        if (rank := len(columns)) == len(self.factor):
            return self
        rotation, factor = np.linalg.qr(self.factor[:, columns], mode="complete")
        effects = rotation.T @ self.effects
        rest = np.hypot(self.rest, norms(effects[rank:], axis=0))
        return Trapezoid(factor[:rank], effects[:rank], rest)

    def triangle(self, response: int) -> Floats:
        """Of the predictors and one response."""
        triangle = np.pad(self.factor, (0, 1))
        triangle[:, -1] = [*self.effects[:, response], self.rest[response]]
        return triangle
