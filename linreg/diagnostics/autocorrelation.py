"""Test for errors that are correlated along the rows.

Both tests read the weighted rows of [U, e] in order of time, where U is an orthonormal basis of X
and e is the residuals at unit length.
"""

from collections.abc import Iterator
from functools import partial, reduce
from math import pi, sqrt

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special
from scipy.linalg import pinvh, qr, svdvals, toeplitz

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.diagnostics.results import HypothesisTest, directed, require_linear
from linreg.errors import LinregError, one_of, whole_number
from linreg.fitting.fit import Fit
from linreg.inference.covariance.scores import RegressionScores
from linreg.inference.covariance.times import LaggedSum, in_time_order
from linreg.inference.distributions import chi_squared_tail, f_tail, ratio
from linreg.solve.level_products import LevelProduct
from linreg.sources.source import merged
from linreg.threads import one_thread_on_square

MIN_ROWS_FOR_NORMAL = 100  # as in lmtest
MAX_ORDER = 1_000


def breusch_godfrey(fit: Fit, order: int, type: str) -> HypothesisTest:
    """Breusch (1978) and Godfrey (1978): do earlier residuals explain a residual, beyond X?

    With Z the lags of e, zero before the first row, they explain e'Z (Z'Z - Z'U U'Z)^-1 Z'e of it.
    One pass gives [U, e]'Z, and Z'Z follows from e'Z and the last few residuals.
    """
    order, type = whole_number("order", order), one_of("type", type, ("Chisq", "F"))
    if order > MAX_ORDER:
        raise LinregError(f"order can be at most {MAX_ORDER:,}; got {order:,}.")
    require_linear(fit, f"The Breusch-Godfrey test of order {order}", least_df=order + 1)
    scores = RegressionScores.of(fit)
    summed = partial(LaggedSum.of, partial(_products_with_lags, order), order)
    sums = in_time_order(fit.data).reduce(
        lambda matrix: reduce(merged, map(summed, _blocks(scores, matrix.counted())), None)
    )
    fit.data.require_one_order("A test of autocorrelation")
    assert sums is not None  # some row has weight
    on_basis, on_errors = sums.total[:-1], sums.total[-1]
    past_the_end = _lags(np.pad(sums.tail[:, -1], (0, order)), order)[order:]
    gram = toeplitz(np.r_[1, on_errors[:-1]]) - past_the_end.T @ past_the_end
    share = min(on_errors @ pinvh(gram - on_basis.T @ on_basis, atol=1e-12) @ on_errors, 1.0)
    title = f"Breusch-Godfrey test for serial correlation of order up to {order}"
    if type == "F":
        df = order, fit.df_residual - order
        f = ratio(share / df[0], (1 - share) / df[1])
        return HypothesisTest(fit, title, "LM test", f, f_tail(f, *df), df)
    score = fit.nobs * share
    return HypothesisTest(fit, title, "LM test", score, chi_squared_tail(score, order), (order,))


def durbin_watson(fit: Fit, alternative: str) -> HypothesisTest:
    """Durbin and Watson (1950, 1971). With D taking first differences, the statistic is |De|².

    Under independent normal errors it is sum(v z²) / sum(z²), for standard normal z and the
    eigenvalues v of A = D'D within the space of the residuals. Few rows get that distribution
    exactly. More get the normal one with its mean and variance.
    """
    require_linear(fit, "The Durbin-Watson test", least_df=2)
    scores, data = RegressionScores.of(fit), in_time_order(fit.data)

    def sums(matrix: ModelMatrix) -> Iterator[LaggedSum]:
        for piece in matrix.counted().pieces():
            if (product := piece.by_level(scores.bread_root)) is None:
                yield from (LaggedSum.of(_neighbours, 2, rows) for rows in _blocks(scores, piece))
            else:
                yield _neighbours_by_level(product, *_scales_and_errors(scores, piece))

    if fit.nobs < MIN_ROWS_FOR_NORMAL:
        rows = np.vstack(data.reduce(lambda matrix: [*_blocks(scores, matrix.counted())]))
        statistic, below, above = _exact(rows)
    else:
        with one_thread_on_square(fit.rank):
            total = data.reduce(lambda matrix: reduce(merged, sums(matrix), None))
        assert total is not None  # some row has weight
        statistic, below, above = _approximate(total, fit.nobs, fit.rank)
    data.require_one_order("A test of autocorrelation")
    p_value, relation = directed(alternative, greater=below, less=above)
    claim = f"true autocorrelation is {relation} 0"
    return HypothesisTest(fit, "Durbin-Watson test", "DW", statistic, p_value, alternative=claim)


def _scales_and_errors(scores: RegressionScores, matrix: ModelMatrix) -> tuple[Floats, Floats]:
    """The roots of the weights, and e before it is weighted."""
    values = scores.row_values(matrix)
    weights = np.ones(len(matrix.frame)) if values.weights is None else values.weights
    return np.sqrt(weights), values.residuals / scores.unit


def _blocks(scores: RegressionScores, matrix: ModelMatrix) -> Iterator[Floats]:
    scales, errors = _scales_and_errors(scores, matrix)
    for part, basis in matrix.products(scores.bread_root):
        columns = np.vstack([basis.T, errors[part]])
        columns *= scales[part]
        yield columns.T


def _products_with_lags(order: int, rows: Floats) -> Floats:
    return rows.T @ _lags(rows[:, -1], order)


def _lags(values: Floats, order: int) -> Floats:
    """For each value, those 1 to `order` places earlier, or zeros."""
    shifted = sliding_window_view(np.append(np.zeros(order), values), len(values))
    return np.ascontiguousarray(shifted[order - 1 :: -1]).T


def _exact(rows: Floats) -> tuple[float, float, float]:
    """The statistic, and the chances of a lower and a higher one."""
    statistic, rank = float(np.square(np.diff(rows[:, -1])).sum()), rows.shape[1] - 1
    residual_space = qr(rows)[0][:, rank:]
    roots = svdvals(np.diff(residual_space, axis=0))
    weights = np.pad(roots**2, (0, len(rows) - rank - len(roots))) - statistic
    return statistic, _chance_negative(weights), _chance_negative(-weights)


def _chance_negative(weights: Floats) -> float:
    """That sum(weights z²) < 0, by inverting its moment generating function M.

    The chance is the integral of M(-s) / s along any vertical line in the strip where M exists.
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


def _approximate(sums: LaggedSum, n_rows: int, rank: int) -> tuple[float, float, float]:
    """A has 2 on its diagonal and -1 beside it, but 1 in its two corners."""
    (statistic, lag_2), lag_1 = sums.total[:2], sums.total[2:].reshape(rank, rank)
    ends = np.vstack([sums.head[0], sums.tail[-1]])[:, :-1]
    beside = np.vstack([sums.head[1], sums.tail[-2]])[:, :-1]
    within = 2 * np.eye(rank) - lag_1 - lag_1.T - ends.T @ ends  # U'AU
    length = 6 * rank - 8 * lag_1.trace() + 2 * lag_2  # |AU|²
    length += np.vdot(ends, 2 * beside - 4 * ends)
    # The sums of the eigenvalues and of their squares: those of A, less what X takes.
    df, total = n_rows - rank, 2 * (n_rows - 1) - within.trace()
    squares = 6 * n_rows - 8 - 2 * length + np.square(within).sum()
    z = (statistic - total / df) / sqrt(2 * (squares - total * total / df) / (df * (df + 2)))
    return statistic, special.ndtr(z), special.ndtr(-z)


def _neighbours(rows: Floats) -> Floats:
    """|De|², the sum of the inner products of U's rows at lag 2, and of the outer ones at lag 1.

    They are laid end to end. Only the symmetric part of the last matters.
    """
    basis, statistic = rows[:, :-1], np.square(np.diff(rows[:, -1])).sum()
    lag_2 = np.einsum("ij,ij", basis[:-2], basis[2:])
    return np.append([statistic, lag_2], basis[:-1].T @ basis[1:])


def _neighbours_by_level(product: LevelProduct, scales: Floats, errors: Floats) -> LaggedSum:
    """The same for many levels, where U = coordinates @ basis.T + Z @ outside is never written."""
    levels, basis, outside = product.levels, product.basis, product.outside
    width = basis.shape[1]
    rows = np.empty((len(errors), width + 1), order="F")
    for part, block in product.coordinates():
        rows[part, :-1] = block
    rows[:, -1] = errors
    rows *= scales[:, None]
    dense, sparse = _neighbours(rows), levels.rows(slice(None))
    sparse.data *= scales.repeat(len(levels.parts))
    mixed = np.array([sparse.T @ np.convolve(own, [1, 0, 1])[1:-1] for own in rows.T[:-1]])
    lag_1 = basis @ (dense[2:].reshape(width, width) @ basis.T + mixed @ outside)
    lag_1 += outside.T @ (levels.lagged(1, scales) @ outside)
    lag_2 = dense[1] + np.vdot(levels.lagged(2, scales), outside @ outside.T)
    head, tail = (
        np.column_stack([rows[end, :-1] @ basis.T + sparse[end] @ outside, rows[end, -1]])
        for end in (slice(2), slice(-2, None))
    )
    return LaggedSum(_neighbours, 2, np.append([dense[0], lag_2], lag_1), head, tail)
