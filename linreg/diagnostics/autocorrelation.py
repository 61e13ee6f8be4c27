"""The Durbin-Watson test for errors that are correlated along the rows.

With D the matrix that takes first differences, the statistic is |De|² / |e|². Under independent
normal errors it is sum(v z²) / sum(z²), for standard normal z and the eigenvalues v of A = D'D
within the space of the residuals. Few rows get that distribution exactly. More get the normal
one with its mean and variance, which need only the products of neighbouring rows of U, an
orthonormal basis of X.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from math import pi, sqrt
from operator import add

import numpy as np
from scipy import special
from scipy.linalg import qr, svdvals

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.diagnostics.results import HypothesisTest, directed, require_linear
from linreg.fitting.fit import Fit
from linreg.inference.covariance.times import in_time_order
from linreg.solve.level_products import LevelProduct
from linreg.threads import one_thread_on_square

LEAST_ROWS_FOR_NORMAL = 100  # as in lmtest


def durbin_watson(fit: Fit, alternative: str) -> HypothesisTest:
    require_linear(fit, "The Durbin-Watson test", least_df=2)
    row_values, inverse = fit.row_values(), fit.solution.padded_inverse
    data, length = in_time_order(fit.data), fit.solution.residual_norm

    def scales_and_errors(matrix: ModelMatrix) -> tuple[Floats, Floats]:
        """The roots of the weights, and e / |e|."""
        values = row_values(matrix)
        weights = np.ones(len(matrix.frame)) if values.weights is None else values.weights
        return np.sqrt(weights), values.residuals / length

    def blocks(matrix: ModelMatrix) -> Iterator[Floats]:
        """Of [U, e / |e|], weighted."""
        scales, errors = scales_and_errors(matrix)
        for part, basis in matrix.products(inverse):
            yield np.vstack([basis.T, errors[part]]).T * scales[part, None]

    def runs(matrix: ModelMatrix) -> Iterator[_Run]:
        yield _Run.of(np.empty((0, inverse.shape[1] + 1)))  # a chunk may have no rows
        for piece in matrix.counted().pieces():
            if (product := piece.by_level(inverse)) is None:
                yield from map(_Run.of, blocks(piece))
            else:
                yield _Run.by_level(product, *scales_and_errors(piece))

    if fit.nobs < LEAST_ROWS_FOR_NORMAL:
        statistic, below, above = _exact(np.vstack(data.reduce(lambda m: [*blocks(m.counted())])))
    else:
        with one_thread_on_square(fit.rank):
            run = data.reduce(lambda m: reduce(add, runs(m)))
        statistic, below, above = _approximate(run, fit.nobs)
    data.require_one_order("A test of autocorrelation")
    p_value, relation = directed(alternative, greater=below, less=above)
    claim = f"true autocorrelation is {relation} 0"
    return HypothesisTest(fit, "Durbin-Watson test", "DW", statistic, p_value, alternative=claim)


def _exact(rows: Floats) -> tuple[float, float, float]:
    """The statistic, and the chances of a lower and a higher one."""
    statistic, rank = float(np.square(np.diff(rows[:, -1])).sum()), rows.shape[1] - 1
    residual_space = qr(rows)[0][:, rank:]
    roots = svdvals(np.diff(residual_space, axis=0))
    weights = np.pad(roots**2, (0, len(rows) - rank - len(roots))) - statistic
    return statistic, _chance_negative(weights), _chance_negative(-weights)


def _chance_negative(weights: Floats) -> float:
    """That sum(weights z²) < 0, by inverting its moment generating function M.

    The chance is the integral of M(-s) / s along any upright line in the strip where M exists.
    On the line through the saddle point nothing cancels, so a tiny chance keeps its digits.
    """
    from scipy.integrate import quad
    from scipy.optimize import minimize_scalar

    if weights.min() > -1e-12 or weights.max() < 1e-12:
        return float(weights.max() < 1e-12)
    weights = weights / -weights.min()  # now the strip is 0 < s < 1

    def log_term(s: complex) -> complex:
        return -np.log(1 + s * weights).sum() / 2 - np.log(s)

    saddle = minimize_scalar(log_term, bounds=(0, 1), method="bounded").x
    peak = log_term(saddle).real

    def height(u: float) -> float:
        """In the logarithm of the distance along the line, where the tails fall fast."""
        return np.exp(log_term(saddle + 1j * np.exp(u)) - peak + u).real

    return min(float(np.exp(peak)) * quad(height, -40, 60, points=(-5, 0, 5), limit=200)[0] / pi, 1)


def _approximate(run: "_Run", n_rows: int) -> tuple[float, float, float]:
    """A has 2 on its diagonal and -1 beside it, but 1 in its two corners."""
    rank = len(run.next_products)
    ends = np.vstack([run.head[0], run.tail[-1]])[:, :-1]
    beside = np.vstack([run.head[1], run.tail[-2]])[:, :-1]
    within = 2 * np.eye(rank) - run.next_products - run.next_products.T - ends.T @ ends  # U'AU
    bends = 6 * rank - 8 * run.next_products.trace() + 2 * run.next_but_one  # |AU|²
    bends += np.vdot(ends, 2 * beside - 4 * ends)
    # The sums of the eigenvalues and of their squares: those of A, less what X takes.
    df, total = n_rows - rank, 2 * (n_rows - 1) - within.trace()
    squares = 6 * n_rows - 8 - 2 * bends + np.square(within).sum()
    z = (run.statistic - total / df) / sqrt(2 * (squares - total * total / df) / (df * (df + 2)))
    return run.statistic, special.ndtr(z), special.ndtr(-z)


@dataclass(frozen=True, eq=False)
class _Run:
    """Consecutive rows of [U, e], with the two at each end that the neighbours reach."""

    statistic: float  # the sum of the squared differences of e
    next_products: Floats  # of each row of U with the next. Only the symmetric part matters
    next_but_one: float  # the inner products of each row of U with the next but one
    head: Floats
    tail: Floats

    @classmethod
    def of(cls, rows: Floats) -> "_Run":
        basis = rows[:, :-1]
        return cls(
            np.square(np.diff(rows[:, -1])).sum(),
            basis[:-1].T @ basis[1:],
            np.einsum("ij,ij", basis[:-2], basis[2:]),
            rows[:2].copy(),
            rows[-2:].copy(),
        )

    @classmethod
    def by_level(cls, product: LevelProduct, scales: Floats, errors: Floats) -> "_Run":
        """The same, where U = coordinates @ basis.T + Z @ outside is never written."""
        levels, basis, outside = product.levels, product.basis, product.outside
        rows = np.empty((len(errors), basis.shape[1] + 1), order="F")
        for part, block in product.coordinates():
            rows[part, :-1] = block
        rows[:, -1] = errors
        rows *= scales[:, None]
        inner, sparse = cls.of(rows), levels.rows(slice(None))
        sparse.data *= scales.repeat(len(levels.parts))
        mixed = np.array([sparse.T @ np.convolve(own, [1, 0, 1])[1:-1] for own in rows.T[:-1]])
        next_products = basis @ (inner.next_products @ basis.T + mixed @ outside)
        next_products += outside.T @ (levels.lagged(1, scales) @ outside)
        next_but_one = inner.next_but_one + np.vdot(levels.lagged(2, scales), outside @ outside.T)
        head, tail = (
            np.column_stack([rows[end, :-1] @ basis.T + sparse[end] @ outside, rows[end, -1]])
            for end in (slice(2), slice(-2, None))
        )
        return cls(inner.statistic, next_products, next_but_one, head, tail)

    def __add__(self, later: "_Run") -> "_Run":
        # One pair of neighbours crosses the joint, and so does every wider pair of these rows.
        near = _Run.of(np.vstack([self.tail[-1:], later.head[:1]]))
        far = _Run.of(np.vstack([self.tail, later.head]))
        return _Run(
            self.statistic + near.statistic + later.statistic,
            self.next_products + near.next_products + later.next_products,
            self.next_but_one + far.next_but_one + later.next_but_one,
            np.vstack([self.head, later.head])[:2],
            np.vstack([self.tail, later.tail])[-2:],
        )
