"""The Durbin-Watson test for errors that are correlated along the rows.

With D the matrix that takes first differences, the statistic is |De|² / |e|². Under independent
normal errors it is sum(v z²) / sum(z²), for standard normal z and the eigenvalues v of A = D'D
within the space of the residuals. Few rows get that distribution exactly. More get the normal
one with its mean and variance, which need only differences of U, an orthonormal basis of X.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from math import pi, sqrt
from operator import add

import numpy as np
from scipy import special
from scipy.linalg import blas, qr, svdvals

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.diagnostics.results import HypothesisTest, require_linear
from linreg.errors import one_of
from linreg.fitting.fit import Fit
from linreg.inference.covariance.times import in_time_order

LEAST_ROWS_FOR_NORMAL = 100  # as in lmtest
ALTERNATIVES = {"greater": "greater than", "two.sided": "not", "less": "less than"}


def durbin_watson(fit: Fit, alternative: str) -> HypothesisTest:
    spelt = str(alternative).replace("_", ".").replace("-", ".")
    alternative = one_of("alternative", spelt, ALTERNATIVES)
    require_linear(fit, "The Durbin-Watson test", least_df=2)
    row_values, inverse = fit.row_values(), fit.solution.padded_inverse
    data, length = in_time_order(fit.data), fit.solution.residual_norm

    def blocks(matrix: ModelMatrix) -> Iterator[Floats]:
        """Of [U, e / |e|], weighted."""
        matrix = matrix.counted()
        values = row_values(matrix)
        yield np.empty((0, inverse.shape[1] + 1))
        for part, basis in matrix.products(inverse):
            block = np.vstack([basis.T, values.residuals[part] / length]).T
            yield block if values.weights is None else block * np.sqrt(values.weights[part, None])

    if fit.nobs < LEAST_ROWS_FOR_NORMAL:
        statistic, below, above = _exact(np.vstack(data.reduce(lambda m: list(blocks(m)))))
    else:
        run = data.reduce(lambda m: reduce(add, map(_Differences.of, blocks(m))))
        statistic, below, above = _approximate(run, fit.nobs)
    p_value = {"greater": below, "less": above, "two.sided": 2 * min(below, above)}[alternative]
    claim = f"true autocorrelation is {ALTERNATIVES[alternative]} 0"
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


def _approximate(run: "_Differences", n_rows: int) -> tuple[float, float, float]:
    statistic, within = run.steps[-1, -1], run.steps[:-1, :-1]  # the second is U'AU
    ends = np.vstack([np.diff(run.head, axis=0), np.diff(run.tail, axis=0)])[:, :-1]
    df = n_rows - len(within)
    # The sums of the eigenvalues and of their squares: those of A, less what X takes.
    total = 2 * (n_rows - 1) - within.trace()
    squares = 6 * n_rows - 8 - 2 * (run.bends + np.square(ends).sum()) + np.square(within).sum()
    z = (statistic - total / df) / sqrt(2 * (squares - total * total / df) / (df * (df + 2)))
    return statistic, special.ndtr(z), special.ndtr(-z)


@dataclass(frozen=True, eq=False)
class _Differences:
    """Consecutive rows of [U, e], with the two at each end that the neighbours reach."""

    steps: Floats  # the cross-products of the first differences
    bends: float  # the sum of the squared second differences of U
    head: Floats
    tail: Floats

    @classmethod
    def of(cls, rows: Floats) -> "_Differences":
        steps, width = np.diff(rows, axis=0), rows.shape[1]
        bends = np.diff(steps[:, :-1], axis=0)
        upper = blas.dsyrk(1.0, steps, trans=1) if len(steps) else np.zeros((width, width))
        products = upper + np.triu(upper, 1).T
        return cls(products, np.einsum("ij,ij", bends, bends), rows[:2].copy(), rows[-2:].copy())

    def __add__(self, later: "_Differences") -> "_Differences":
        # Only one step crosses the joint, and every bend among these four rows does.
        step = _Differences.of(np.vstack([self.tail[-1:], later.head[:1]])).steps
        bends = _Differences.of(np.vstack([self.tail, later.head])).bends
        return _Differences(
            self.steps + step + later.steps,
            self.bends + bends + later.bends,
            np.vstack([self.head, later.head])[:2],
            np.vstack([self.tail, later.tail])[-2:],
        )
