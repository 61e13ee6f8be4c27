"""Win back the digits that collinearity or cancellation cost, by iterative refinement.

The correction to b is (X'WX)^-1 X'W(y - Xb), and both products cancel almost completely, so
they need more than double precision. Each factor is split into a short high part and the rest.
The high parts are short enough for their products to sum with no rounding at all, and the rest
is so small that its rounding does not matter. All of it runs in BLAS, on every platform.

The refinement is that of Björck (1987), and the splitting that of Ozaki and others (2012).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import matmul
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.linalg import blas

from linreg.arrays import EPSILON, Floats, norms, power_of_two, times
from linreg.solve.least_squares import Solution
from linreg.solve.triangle import MAX_INFLATION, Blocks

if TYPE_CHECKING:
    from linreg.solve.levels import SparseLevels

TOLERATED_ERROR = 2e-13
MAX_STEPS = 3
FEW_ROWS = 10_000
_SMALLEST_RSS = 1e-290  # below it, the squares have underflowed
_DATA_BITS = 22  # of a high part; its partner gets what the sum leaves of the 53


@dataclass(frozen=True, eq=False)
class ExactSum:
    """A sum that carries its own rounding error."""

    high: Floats
    low: Floats

    def __add__(self, other: "ExactSum") -> "ExactSum":
        high = self.high + other.high
        part = high - self.high
        lost = (self.high - (high - part)) + (other.high - part)
        return ExactSum(high, self.low + other.low + lost)


@np.errstate(all="ignore")
def needs_refining(solution: Solution, centred: bool, n_rows: int) -> bool:
    """Could rounding have moved a coefficient by enough to matter, beside it and its error?

    Collinear columns of few rows are always refined, because it costs so little.
    """
    if not solution.rank:
        return False
    factor, estimates = solution.factor, np.abs(solution.coefficients[solution.kept])
    reach = norms(solution.inverse, axis=1)
    spread = norms(factor[int(centred) :, :-1], axis=0)
    size, collinearity = blas.dnrm2(factor[:, -1]), (reach * spread).max()
    if collinearity > MAX_INFLATION**0.5:  # then the rounding of X counts as well as that of y
        if n_rows <= FEW_ROWS:
            return True
        terms = blas.dnrm2(estimates * norms(factor[:, :-1], axis=0))
        size += terms + collinearity * solution.residual_norm
    excess = EPSILON / TOLERATED_ERROR * size - solution.residual_norm
    return excess > 0 and bool(np.count_nonzero(reach * excess > estimates))


def refined(solution: Solution, products: Callable[[Floats], tuple[ExactSum, float]]) -> Solution:
    """`products(b)` gives X'W(y - Xb) and the weighted sum of squares of y - Xb."""
    best, last_step = solution, np.inf
    with np.errstate(all="ignore"):
        for _ in range(MAX_STEPS):
            gradient, rss = products(best.coefficients)
            effects = (gradient.high + gradient.low)[solution.kept] @ solution.inverse
            step = blas.dnrm2(effects)
            in_range = _SMALLEST_RSS < rss < np.inf or rss == step == 0
            if not (in_range and step < last_step):
                break
            change = solution.padded(solution.inverse @ effects)
            residual_norm = max(rss - step * step, 0.0) ** 0.5
            best = replace(
                best, coefficients=best.coefficients + change, residual_norm=residual_norm
            )
            if (np.abs(change) <= 1e-8 * np.abs(best.coefficients)).all():
                break
            last_step = step
    return best


def residual_products(
    blocks: Blocks,
    weights: Floats | None,
    combination: Floats,
    levels: "SparseLevels | None" = None,
) -> tuple[ExactSum, float]:
    """B'W r and r'W r for r = B @ combination, over the blocks B.

    With `levels`, each block has the columns of their Z before its own.
    """
    total, rss = ExactSum(np.zeros(len(combination)), np.zeros(len(combination))), 0.0
    at = 0 if levels is None else levels.width
    for part, block in blocks():
        scale = power_of_two(np.maximum(block.max(axis=0), -block.min(axis=0)))
        block /= scale
        halves = [_halves(block)]
        residuals = _product(*halves[0], combination[at:] * scale)
        if levels is not None:
            high, low = levels.rows(part), levels.rows(part)
            high.data, low.data = _halves(low.data)
            halves.insert(0, (high, low))
            residuals += _product(high, low, combination[:at])
            scale = np.append(np.ones(at), scale)
        rounded = residuals.high + residuals.low
        remainder = residuals.low - (rounded - residuals.high)
        weight = 1.0 if weights is None else weights[part]
        sums = [_product(a.T, b.T, weight * rounded, weight * remainder) for a, b in halves]
        total += ExactSum(*np.hstack([(own.high, own.low) for own in sums]) * scale)
        rss += blas.ddot(rounded, weight * rounded)
    return total, rss


def _halves(values: Floats) -> tuple[Floats, Floats]:
    """The high parts of values that are not above 1, and the rest, which is written over them."""
    high = _leading_bits(values, 1.0, _DATA_BITS)
    values -= high
    return high, values


def _product(high: Any, low: Any, vector: Floats, remainder: Floats | float = 0.0) -> ExactSum:
    """(high + low) @ (vector + remainder), where the matrix has no entry above 1."""
    multiply = times if isinstance(high, np.ndarray) else matmul
    bits = 52 - _DATA_BITS - len(vector).bit_length()
    leading = _leading_bits(vector, power_of_two(np.abs(vector).max()), bits)
    small = multiply(high, vector - leading + remainder) + multiply(low, vector)
    return ExactSum(multiply(high, leading), small)


def _leading_bits(values: Floats, size: Floats | float, bits: int) -> Floats:
    """`values`, none above `size`, rounded to multiples of size / 2^bits."""
    large = size * 1.5 * 2.0 ** (52 - bits)
    leading = values + large
    leading -= large
    return leading
