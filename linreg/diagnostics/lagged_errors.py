"""The Breusch-Godfrey test: do earlier residuals explain a residual, beyond what X does?

With e the residuals at unit length, Z their lags (zero before the first row) and U an orthonormal
basis of X, the share explained is e'Z (Z'Z - Z'U U'Z)^-1 Z'e. One pass gives [U, e]'Z, and Z'Z
follows from e'Z and the last few residuals.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import pinvh, toeplitz

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.diagnostics.results import HypothesisTest, require_linear
from linreg.errors import LinregError, one_of, whole_number
from linreg.fitting.fit import Fit
from linreg.inference.covariance.times import in_time_order
from linreg.inference.distributions import chi_squared_tail, f_tail, ratio
from linreg.sources.source import merged

MOST_LAGS = 1_000


def breusch_godfrey(fit: Fit, order: int, type: str) -> HypothesisTest:
    order, type = whole_number("order", order), one_of("type", type, ("Chisq", "F"))
    if order > MOST_LAGS:
        raise LinregError(f"order can be at most {MOST_LAGS:,}; got {order:,}.")
    require_linear(fit, f"The Breusch-Godfrey test of order {order}", least_df=order + 1)
    row_values, inverse = fit.row_values(), fit.solution.padded_inverse
    length = fit.solution.residual_norm

    def of_chunk(matrix: ModelMatrix) -> _Lagged | None:
        values = row_values(matrix := matrix.counted())
        errors = values.residuals / length
        roots = np.ones(len(errors)) if values.weights is None else np.sqrt(values.weights)
        blocks = (
            np.c_[u, errors[part]] * roots[part, None] for part, u in matrix.products(inverse)
        )
        return reduce(merged, (_Lagged.of(block, order) for block in blocks if len(block)), None)

    run = in_time_order(fit.data).reduce(of_chunk)
    fit.data.require_one_order("A test of autocorrelation")
    assert run is not None  # some row has weight
    on_basis, on_errors = run.products[:-1], run.products[-1]
    past_the_end = _lags(run.last, np.zeros(order), order)
    gram = toeplitz(np.r_[1, on_errors[:-1]]) - past_the_end.T @ past_the_end
    share = min(on_errors @ pinvh(gram - on_basis.T @ on_basis, atol=1e-12) @ on_errors, 1.0)
    title = f"Breusch-Godfrey test for serial correlation of order up to {order}"
    if type == "F":
        df = order, fit.df_residual - order
        f = ratio(share / df[0], (1 - share) / df[1])
        return HypothesisTest(fit, title, "LM test", f, f_tail(f, *df), df)
    score = fit.nobs * share
    return HypothesisTest(fit, title, "LM test", score, chi_squared_tail(score, order), (order,))


@dataclass(frozen=True, eq=False)
class _Lagged:
    """Consecutive rows of [U, e]. Two runs add up to one, with the products across the joint."""

    products: Floats  # with the lags of e that lie within the run
    first: Floats  # as many rows as there are lags
    last: Floats  # as many values of e

    @classmethod
    def of(cls, rows: Floats, order: int) -> "_Lagged":
        errors = rows[:, -1]
        products = rows.T @ _lags(errors[:0], errors, order)
        return cls(products, rows[:order].copy(), errors[-order:].copy())

    def __add__(self, later: "_Lagged") -> "_Lagged":
        order = self.products.shape[1]
        across = later.first.T @ _lags(self.last, np.zeros(len(later.first)), order)
        first, last = np.r_[self.first, later.first], np.r_[self.last, later.last]
        return _Lagged(self.products + later.products + across, first[:order], last[-order:])


def _lags(before: Floats, values: Floats, order: int) -> Floats:
    """For each of `values`, those 1 to `order` places earlier."""
    series = np.r_[np.zeros(order - len(before)), before, values[:-1]]
    return np.ascontiguousarray(sliding_window_view(series, order)[:, ::-1])
