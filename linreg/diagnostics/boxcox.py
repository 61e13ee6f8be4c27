"""Box and Cox's (1964) profile: how well each power of the response suits a linear model.

With y scaled to a geometric mean of 1, the log-likelihood of (y^lambda - 1) / lambda is
-n/2 log(RSS) and a constant. One pass over the rows gives the RSS of every power in a grid.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from linreg.arrays import Floats, norms
from linreg.design.matrix import ModelMatrix
from linreg.diagnostics.auxiliary import AuxiliaryRegression
from linreg.diagnostics.results import require_linear
from linreg.errors import LinregError
from linreg.fitting.fit import Fit
from linreg.inference.anova.tables import formula_text
from linreg.inference.distributions import critical_value
from linreg.report.escaping import EscapingSeries

MAX_LAMBDAS = 1_000
FINE_POINTS = 17
MAX_EXPONENT = 300  # of e, so that the square of a power is still a number


class Profile(NamedTuple):
    formula: str
    loglik: pd.Series  # by lambda
    best: float
    interval: tuple[float, float]
    level: float


def boxcox(fit: Fit, lambdas: Any, level: float) -> Profile:
    from scipy.interpolate import CubicSpline

    require_linear(fit, "The Box-Cox profile", least_df=2)
    grid = np.arange(-20, 21) / 10 if lambdas is None else _checked(lambdas)
    # Within the interval, the RSS is at most this many times its least.
    allowance = np.exp(critical_value(level, np.inf) ** 2 / fit.nobs)
    centre = fit.data.reduce(_sum_of_logs) / fit.nobs
    rss = _rss(fit, grid, centre)

    # A second, finer grid spans the interval, and a spline through it finds the points sought.
    inside = np.flatnonzero(rss <= allowance * rss.min())
    ends = grid[np.clip([inside[0] - 1, inside[-1] + 1], 0, len(grid) - 1)]
    fine_grid = np.linspace(ends[0], ends[1], FINE_POINTS)
    spline = CubicSpline(fine_grid, _rss(fit, fine_grid, centre), extrapolate=False)
    candidates = np.append(spline.derivative().roots(), fine_grid)
    best = float(candidates[np.nanargmin(spline(candidates))])
    crossings = spline.solve(allowance * spline(best))
    sides = crossings[crossings < best][:1], crossings[crossings > best][-1:]
    lower, upper = (float(side[0]) if len(side) else np.nan for side in sides)

    loglik = -fit.nobs * special.xlogy(0.5, rss)
    profile = EscapingSeries(loglik, pd.Index(grid, name="lambda"), name="loglik")
    return Profile(formula_text(fit), profile, best, (lower, upper), level)


def _checked(lambdas: Any) -> Floats:
    grid = np.ravel(list(lambdas) if isinstance(lambdas, range) else lambdas)
    if grid.dtype.kind in "fiu" and np.isfinite(grid).all():
        grid = np.unique(grid).astype(float)
        if 2 <= len(grid) <= MAX_LAMBDAS:
            return grid
    raise LinregError(
        f"lambdas must be 2 to {MAX_LAMBDAS:,} different numbers, such as np.linspace(-1, 1, 21)."
    )


def _sum_of_logs(matrix: ModelMatrix) -> float:
    frame = matrix.counted().frame
    if frame.offset is not None:
        raise LinregError(
            "The Box-Cox profile cannot keep an offset, which is on the scale of the response "
            "as it is. Subtract the offset from the response, or drop it."
        )
    if (frame.y <= 0).any():
        at = frame.y.argmin()
        raise LinregError(
            f"The Box-Cox profile needs a positive response, but row {frame.rows.index[at]} has "
            f"{frame.y[at]:g}. Add a constant to the response."
        )
    return float(np.log(frame.y).sum())


def _rss(fit: Fit, lambdas: Floats, centre: float) -> Floats:
    def powers(matrix: ModelMatrix) -> list[Floats]:
        logs = np.log(matrix.frame.y) - centre
        if np.abs(logs).max() * np.abs(lambdas).max() > MAX_EXPONENT:
            raise LinregError("Some powers of the response overflow. Pass lambdas= nearer to 0.")
        return [np.expm1(power * logs) / power if power else logs for power in lambdas]

    return np.square(norms(AuxiliaryRegression.of(fit, powers).residualized().factor, axis=0))
