"""Regression on principal components (Massy 1965) and partial least squares (Wold et al. 1984).

Both work on a factor of [1, X, y] whose first row is sqrt(n) times the means, and whose other
rows have the cross-products of the centred columns. A triangle is one. For wide data, the centred
rows themselves can stand beneath that first row, and no triangle is made.

With the centred X = U D V', the response matters only through U'y. A method picks orthonormal
scores in those coordinates, and the rest is the same for both.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas

from linreg.arrays import EPSILON, Floats, norms
from linreg.solve.least_squares import column_noise, principal_axes, svd

# From the singular values, U'y and a count, to a column of scores for each component.
Method = Callable[[Floats, Floats, int], Floats]


@dataclass(frozen=True, eq=False)
class Components:
    coefficients: Floats  # in the data's units, intercept first; column k uses k components
    projection: Floats  # the centred X, in the data's units, times this gives scores of length 1
    x_explained: Floats  # the cumulative share of X's variance, from one component up
    y_explained: Floats
    rank: int  # of the centred X, which is the most components that there can be

    def up_to(self, count: int) -> Floats:
        """The coefficients for 0 to `count` components. Those past the rank add nothing."""
        if count <= len(self.x_explained):
            return self.coefficients[:, : count + 1]
        return self.coefficients[:, np.minimum(np.arange(count + 1), len(self.x_explained))]


def factor_of(rows: Floats, weights: Floats) -> Floats:
    """From [1, X, y], which is overwritten, by the first reflection of Householder's QR."""
    roots, means = np.sqrt(weights), weights / weights.sum() @ rows
    length = blas.dnrm2(roots)
    rows -= means
    rows *= roots[:, None]
    remainder = roots @ rows / length  # what rounding left of the means
    reflected = (rows[0] + remainder) / (roots[0] + length)
    rows = blas.dger(-1.0, reflected, roots, a=rows.T, overwrite_a=True).T
    rows[0] = length * means + remainder
    return rows


def components(factor: Floats, method: Method, scale: bool, most: int | None = None) -> Components:
    """The first `most` components, or as many as the rank allows. A constant column gets 0."""
    means, noise = factor[0, 1:] / factor[0, 0], column_noise(factor)[1:]
    spread = norms(factor[1:, 1:], axis=0)
    varies = spread > noise
    unit = spread[:-1] if scale else spread[:-1].max(initial=0.0, where=varies[:-1])
    shrink = np.divide(1.0, unit, out=np.zeros(len(spread) - 1), where=varies[:-1])
    x, y = factor[1:, 1:-1] * shrink, factor[1:, -1] * varies[-1]

    left, singular, right = principal_axes(x, noise[:-1] * shrink)
    effects, rank = y @ left, len(singular)

    scores = method(singular, effects, rank if most is None else min(most, rank))
    projection = ((scores.T / singular) @ right).T  # in Fortran's order, as BLAS will want
    projection *= shrink[:, None]
    gains = effects @ scores
    coefficients = np.zeros((len(means), len(gains) + 1), order="F")
    for k, gain in enumerate(gains):
        coefficients[1:, k + 1] = coefficients[1:, k] + gain * projection[:, k]
    coefficients[0] = means[-1] - means[:-1] @ coefficients[1:]
    return Components(
        coefficients=coefficients,
        projection=projection,
        x_explained=np.cumsum(singular**2 @ scores**2) / np.sum(singular**2),
        y_explained=np.cumsum((gains / (spread[-1] if varies[-1] else np.nan)) ** 2),
        rank=rank,
    )


def by_variance(singular: Floats, effects: Floats, count: int) -> Floats:
    """The directions in which X varies most."""
    return np.eye(len(singular), count)


def by_covariance(singular: Floats, effects: Floats, count: int) -> Floats:
    """PLS1: each score is X X' times the residual of y, made orthogonal to the earlier scores."""
    scores = np.zeros((len(singular), count), order="F")
    residual, negligible = effects, EPSILON * norms(effects, axis=0)
    for k in range(count):
        earlier = scores[:, :k]
        if blas.dnrm2(residual) <= negligible:
            # The least squares fit is reached, so the rest describe X alone.
            rest = np.linalg.qr(earlier, mode="complete")[0][:, k:]
            scores[:, k:] = rest @ svd(rest.T * singular, full_matrices=True)[0][:, : count - k]
            break
        score = _orthogonal(singular**2 * (residual / blas.dnrm2(residual)), earlier)
        scores[:, k] = score / blas.dnrm2(score)
        residual = _orthogonal(residual, scores[:, : k + 1])
    return scores


def _orthogonal(vector: Floats, basis: Floats) -> Floats:
    """The second pass removes what rounding left in the first."""
    for _ in range(2):
        vector = vector - basis @ (vector @ basis)
    return vector
