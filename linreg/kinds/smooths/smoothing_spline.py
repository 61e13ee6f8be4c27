"""The cubic smoothing spline on R's knots (Hastie and Tibshirani 1990, chapters 2 and 3).

Among the splines there is a basis (Demmler and Reinsch 1975) that is orthonormal on the data, and
in which the penalty is diagonal. A fit takes the response's coordinates in it, and shrinks each by
1 / (1 + lambda * roughness). The first two functions are a straight line, and are not shrunk.
So one decomposition serves for every lambda, and the degrees of freedom are the shrinkages' sum.
"""

from collections.abc import Callable
from functools import cached_property
from math import log, log2

import numpy as np
import scipy  # which loads its other parts only when they are used
from scipy.linalg import lapack, solve_triangular
from scipy.sparse import csr_array

from linreg.arrays import Floats, Integers
from linreg.kinds.smooths.splines import Splines
from linreg.solve.least_squares import svd

TIES = 1e-6  # R's: values of x that round alike in this share of the interquartile range are one
THIRD = 0.333  # R's value for 1/3 in the integral of the squared second derivative
MIN_SIZE = 1e-12  # of a singular value beside the largest; below it, the function is rounding
MAX_LEVERAGE = 1 - 1e-8  # above it, a residual over 1 - h is a ratio of two rounding errors
GRID_STEP = 0.5  # in log lambda, over which the degrees of freedom change by about an eighth


def distinct_values(x: Floats) -> tuple[Floats, Integers]:
    """In order, and each row's place among them."""
    values, place = np.unique(x, return_inverse=True)
    first, third = np.quantile(x, [0.25, 0.75])
    rounded = np.round((values - x.mean()) / (TIES * ((third - first) or np.ptp(values)) or 1.0))
    is_new = np.r_[True, rounded[1:] != rounded[:-1]]
    return values[is_new], (is_new.cumsum() - 1)[place]


def knot_count(n: int) -> int:
    """R's rule: every distinct value up to 49, then 100 knots for 200, and 200 for 3,200."""
    if n < 50 or n >= 3200:
        return n if n < 50 else int(200 + (n - 3200) ** 0.2)
    return int(2 ** np.interp(n, [50, 200, 800, 3200], [log2(k) for k in (50, 100, 140, 200)]))


class SplineSmoother:
    """For two or more distinct values of x in order, each with its total weight."""

    def __init__(self, x: Floats, weights: Floats) -> None:
        self.weights = weights
        self.knots = knots = x[np.linspace(1, len(x), knot_count(len(x))).astype(int) - 1]
        b_splines = scipy.interpolate.BSpline(np.pad(knots, 3, "edge"), np.eye(len(knots) + 2), 3)
        splines = Splines.of(knots, b_splines(knots), b_splines(knots, 1))
        # Lambda is for x scaled to run from 0 to 1.
        self._widths = np.diff(knots) / np.ptp(x)
        self._second = b_splines(knots, 2) * np.ptp(x) ** 2
        self._hermite = splines.hermite_weights(x)
        products = (self._hermite.T @ (self._hermite * weights[:, None]).tocsr()).toarray()
        self._gram = splines.table.T @ products @ splines.table
        coefficients, self.roughness = _demmler_reinsch(self._gram, self._widths, len(x))
        self.basis = splines.table @ coefficients  # as the table of some `Splines`

    def coordinates(self, sums: Floats) -> Floats:
        """Of a response in the basis, from its weighted sum at each x."""
        return sums @ self._hermite @ self.basis

    def at_values(self, table: Floats) -> Floats:
        return self._hermite @ table

    def shrinkage(self, penalty: float) -> Floats:
        return 1 / (1 + penalty * self.roughness)

    def leverages(self, penalty: float) -> Floats:
        form = self.basis * self.shrinkage(penalty) @ self.basis.T
        return (self.weights * (self._outer_products @ form.ravel())).clip(max=MAX_LEVERAGE)

    @cached_property
    def _outer_products(self) -> csr_array:
        """Of each x's four Hermite weights with themselves, flattened."""
        hermite, size = self._hermite, len(self.basis)
        weights, places = hermite.data.reshape(-1, 1, 4), hermite.indices.reshape(-1, 1, 4)
        products = weights.swapaxes(1, 2) * weights
        flat = places.swapaxes(1, 2) * size + places
        return csr_array((products.ravel(), flat.ravel(), 4 * hermite.indptr), (len(flat), size**2))

    def penalty_for(self, df: float) -> float:
        """The lambda at which the trace is `df`, or as near to it as there is."""

        def excess(log_penalty: float) -> float:
            return self.shrinkage(np.exp(log_penalty)).sum() - df

        low, high = self._log_range(1e12)
        if excess(low) * excess(high) >= 0:
            return np.exp(low if excess(low) <= 0 else high)
        return np.exp(scipy.optimize.brentq(excess, low, high))

    def best_penalty(self, score: Callable[[float], float]) -> float:
        """The lowest of the score's minima.

        With few rows, a score may fall again as the curve comes to pass through every point.
        That end is taken only if there is no other minimum.
        """
        low, high = self._log_range(1e6)
        grid = np.arange(high, low + log(1e3), -GRID_STEP)
        scores = np.array([score(penalty) for penalty in np.exp(grid)])
        is_dip = (scores <= np.r_[np.inf, scores[:-1]]) & (scores < np.r_[scores[1:], -np.inf])
        best = grid[np.where(is_dip | ~is_dip.any(), scores, np.inf).argmin()]
        bounds, options = (best - GRID_STEP, best + GRID_STEP), {"xatol": 1e-7}
        return np.exp(
            scipy.optimize.minimize_scalar(
                lambda v: score(np.exp(v)), bounds=bounds, options=options
            ).x
        )

    def _log_range(self, margin: float) -> tuple[float, float]:
        return -log(self.roughness[-1] * margin), log(margin / self.roughness[2])

    def spar(self, penalty: float) -> float:
        """R's scale: lambda is 256^(3 spar - 1) times a ratio of the two matrices' traces."""
        start, rise = self._second[:-1], np.diff(self._second, axis=0)
        penalties = self._widths @ (start**2 + start * rise + THIRD * rise**2)
        ratio = self._gram.diagonal()[2:-3].sum() / penalties[2:-3].sum()
        return (log(penalty / ratio, 256) + 1) / 3


def _demmler_reinsch(gram: Floats, widths: Floats, n_values: int) -> tuple[Floats, Floats]:
    """The basis as coefficients of the B-splines, and each function's roughness.

    A spline is a line plus the double integral of its second derivative. In those terms the smooth
    functions have the largest singular values, so they stay exact however uneven the knots are.
    """
    size, knots = len(gram), np.r_[np.zeros(4), widths, np.zeros(3)].cumsum()
    penalty = np.diag(THIRD * (np.r_[widths, 0] + np.r_[0, widths]))
    penalty += np.diag((0.5 - THIRD) * widths, -1)
    curves = solve_triangular(np.linalg.cholesky(penalty), np.eye(size - 2), lower=True).T
    for order in (2, 3):  # each integral adds a constant, and sums the coefficients (de Boor 1978)
        spans = (knots[4 : len(curves) + 4] - knots[4 - order :][: len(curves)]) / order
        sums = np.r_[np.zeros((1, curves.shape[1])), (spans[:, None] * curves).cumsum(axis=0)]
        curves = np.c_[np.ones(len(sums)), sums]
    # With root' root = gram, the length of root @ b is that of the spline b on the data.
    factor, pivots, rank, _ = lapack.dpstrf(gram, tol=0.0)
    root = np.triu(factor)[: min(rank, n_values), np.argsort(pivots)]
    line = curves[:, :2] @ np.linalg.inv(np.linalg.qr(root @ curves[:, :2], mode="r"))
    bends = curves[:, 2:] - line @ ((root @ line).T @ root @ curves[:, 2:])
    _, sizes, directions = svd(root @ bends)
    kept = slice(min(len(root) - 2, np.count_nonzero(sizes > MIN_SIZE * sizes[0])))
    return np.c_[line, bends @ directions[kept].T / sizes[kept]], np.r_[0, 0, sizes[kept] ** -2]
