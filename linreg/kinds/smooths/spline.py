"""The cubic smoothing spline on R's knots (Hastie and Tibshirani 1990, chapters 2 and 3).

Among the splines there is a basis (Demmler and Reinsch 1975) that is orthonormal on the data, and
in which the penalty is diagonal. A fit takes the response's coordinates in it, and shrinks each by
1 / (1 + lambda * roughness). The first two functions are a straight line, and are not shrunk.
So one decomposition serves for every lambda, and the degrees of freedom are the shrinkages' sum.

A curve is held as `pieces`: the coefficients of 1, t, t^2 and t^3 in each interval between knots,
where t runs from 0 to 1. They may have a last axis for several curves.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import log, log2

import numpy as np
import scipy  # which loads scipy.optimize only when it is used
from scipy.linalg import lapack, solve_triangular, svd

from linreg.arrays import Floats, Integers

TIES = 1e-6  # R's: values of x that round alike in this share of the interquartile range are one
THIRD = 0.333  # R's value for 1/3 in the integral of the squared second derivative
LEAST_SIZE = 1e-12  # of a singular value beside the largest; below it, the function is rounding
GRID_STEP = 0.5  # in log lambda, over which the degrees of freedom change by about an eighth


@dataclass(frozen=True, eq=False)
class Distinct:
    """The distinct values of x in order, and the rows at each."""

    values: Floats
    order: Integers  # of the rows
    starts: Integers  # of each value's rows, in that order

    @classmethod
    def of(cls, x: Floats) -> "Distinct":
        order = np.argsort(x)
        x = x[order]
        ranks = (len(x) - 1) * np.array([0.25, 0.75])
        below, above = x[np.floor(ranks).astype(int)], x[np.ceil(ranks).astype(int)]
        first, third = below + (above - below) * (ranks % 1)
        rounded = np.round((x - x.mean()) / (TIES * ((third - first) or x[-1] - x[0]) or 1.0))
        starts = np.flatnonzero(np.r_[True, rounded[1:] != rounded[:-1]])
        return cls(x[starts], order, starts)

    def sums(self, by_row: Floats) -> Floats:
        return np.add.reduceat(by_row[self.order], self.starts)

    def spread(self, by_value: Floats) -> Floats:
        by_row = np.empty((len(self.order), *by_value.shape[1:]))
        by_row[self.order] = by_value.repeat(np.diff(self.starts, append=len(by_row)), axis=0)
        return by_row


def knot_count(n: int) -> int:
    """R's rule: every distinct value up to 49, then 100 knots for 200, and 200 for 3,200."""
    if n < 50 or n >= 3200:
        return n if n < 50 else int(200 + (n - 3200) ** 0.2)
    return int(2 ** np.interp(n, [50, 200, 800, 3200], [log2(k) for k in (50, 100, 140, 200)]))


def curve_at(knots: Floats, pieces: Floats, x: Floats) -> Floats:
    """Beyond the outer knots it goes on as a straight line."""
    inside = x.clip(knots[0], knots[-1])
    place = (knots.searchsorted(inside, "right") - 1).clip(max=len(knots) - 2)
    widths, shape = np.diff(knots)[place], (-1,) + (1,) * (pieces.ndim - 2)
    t = ((inside - knots[place]) / widths).reshape(shape)
    values = _horner(pieces, place, t)
    if len(beyond := np.flatnonzero(x != inside)):
        slopes = _horner((pieces[1:].T * [1, 2, 3]).T, place[beyond], t[beyond])
        values[beyond] += slopes * ((x - inside) / widths)[beyond].reshape(shape)
    return values


def _horner(pieces: Floats, place: Integers, t: Floats) -> Floats:
    values = pieces[-1].take(place, axis=0)
    for coefficients in pieces[-2::-1]:
        values *= t
        values += coefficients.take(place, axis=0)
    return values


class SplineSmoother:
    """For two or more distinct values of x in order, each with its total weight."""

    def __init__(self, x: Floats, weights: Floats) -> None:
        self.weights = weights
        at = np.linspace(1, len(x), knot_count(len(x))).astype(int) - 1
        self.knots, self._starts = x[at], at[:-1]
        self._place = np.arange(len(at) - 1).repeat(np.diff(self._starts, append=len(x)))
        self._t = (x - self.knots[self._place]) / np.diff(self.knots)[self._place]
        self._widths = np.diff(self.knots) / (x[-1] - x[0])  # lambda is for x scaled to [0, 1]
        self._splines = _b_splines(self._widths)
        by_interval = self._moments(weights, 7)[np.add.outer(range(4), range(4))]
        flat = self._splines.reshape(-1, len(at) + 2)
        self._gram = flat.T @ np.einsum("abi,bik->aik", by_interval, self._splines).reshape(
            flat.shape
        )
        coefficients, self.roughness = _demmler_reinsch(self._gram, self._widths, len(x))
        self.basis = (flat @ coefficients).reshape(4, len(at) - 1, -1)

    def _moments(self, values: Floats, count: int) -> Floats:
        """The sums of values * t^k in each interval."""
        moments, values = np.empty((count, len(self._starts))), values.copy()
        for k in range(count):
            moments[k] = np.add.reduceat(values, self._starts)
            values *= self._t
        return moments

    def coordinates(self, sums: Floats) -> Floats:
        """Of a response in the basis, from its weighted sum at each x."""
        return np.tensordot(self._moments(sums, 4), self.basis, 2)

    def at_values(self, pieces: Floats) -> Floats:
        return _horner(pieces, self._place, self._t)

    def shrinkage(self, penalty: float) -> Floats:
        return 1 / (1 + penalty * self.roughness)

    def leverages(self, penalty: float) -> Floats:
        return self.weights * self.at_values(self._squares @ self.shrinkage(penalty))

    @cached_property
    def _squares(self) -> Floats:
        squares = np.zeros((7, *self.basis.shape[1:]))
        for power, coefficients in enumerate(self.basis):
            squares[power : power + 4] += coefficients * self.basis
        return squares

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
        widths, (_, _, square, cube) = self._widths[:, None], self._splines
        start, rise = 2 * square, 6 * cube  # the second derivative is linear in each interval
        penalties = ((start**2 + start * rise + THIRD * rise**2) / widths**3).sum(axis=0)
        ratio = self._gram.diagonal()[2:-3].sum() / penalties[2:-3].sum()
        return (log(penalty / ratio, 256) + 1) / 3


def _b_splines(widths: Floats) -> Floats:
    """As pieces, by the recurrence of Cox and de Boor on the four that are not zero in each."""
    n, knots = len(widths), _knot_sequence(widths)
    local, start = np.zeros((1, 4, n)), knots[3 : n + 3]
    local[0, 0] = 1
    for degree in (1, 2, 3):
        raised = np.zeros((degree + 1, 4, n))
        for j, spline in enumerate(local):
            left, right = knots[4 - degree + j :][:n], knots[4 + j :][:n]
            rising = spline * (start - left) + np.roll(spline, 1, axis=0) * widths
            raised[j] += spline - rising / (right - left)
            raised[j + 1] += rising / (right - left)
        local = raised
    pieces = np.zeros((4, n, n + 3))
    for j, spline in enumerate(local):
        pieces[:, range(n), range(j, n + j)] = spline
    return pieces


def _knot_sequence(widths: Floats) -> Floats:
    return np.r_[np.zeros(4), widths, np.zeros(3)].cumsum()


def _demmler_reinsch(gram: Floats, widths: Floats, n_values: int) -> tuple[Floats, Floats]:
    """The basis as coefficients of the B-splines, and each function's roughness.

    A spline is a line plus the double integral of its second derivative. In those terms the smooth
    functions have the largest singular values, so they stay exact however uneven the knots are.
    """
    size, knots = len(gram), _knot_sequence(widths)
    penalty = np.diag(THIRD * (np.r_[widths, 0] + np.r_[0, widths]))
    penalty += np.diag((0.5 - THIRD) * widths, -1)
    curves = solve_triangular(np.linalg.cholesky(penalty), np.eye(size - 2), lower=True).T
    for order in (2, 3):  # each integral adds a constant, and sums the coefficients (de Boor 1978)
        spans = (knots[4 : len(curves) + 4] - knots[4 - order :][: len(curves)]) / order
        sums = np.r_[np.zeros((1, curves.shape[1])), (spans[:, None] * curves).cumsum(axis=0)]
        curves = np.c_[np.ones(len(sums)), sums]
    factor, pivots, rank, _ = lapack.dpstrf(gram, tol=0.0)
    root = np.triu(factor)[: min(rank, n_values), np.argsort(pivots)]
    line = curves[:, :2] @ np.linalg.inv(np.linalg.qr(root @ curves[:, :2], mode="r"))
    bends = curves[:, 2:] - line @ ((root @ line).T @ root @ curves[:, 2:])
    _, sizes, directions = svd(root @ bends, full_matrices=False, check_finite=False)
    kept = slice(min(len(root) - 2, np.count_nonzero(sizes > LEAST_SIZE * sizes[0])))
    return np.c_[line, bends @ directions[kept].T / sizes[kept]], np.r_[0, 0, sizes[kept] ** -2]
