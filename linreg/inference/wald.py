"""Wald (1943) statistics: how far the estimates lie from a hypothesis, by their own covariance.

For the hypothesis L b = t, the statistic is d' (L V L')^-1 d with d = L b - t. With one row, it is
the square of that row's t value. With V = (X'WX)^-1, it is the rise in a linear model's RSS.
"""

from collections.abc import Collection

import numpy as np
from scipy.linalg import blas, solve_triangular

from linreg.arrays import Floats, Integers, Mask, norms
from linreg.errors import LinregError
from linreg.fitting.estimates import Estimates, NullSpace
from linreg.fitting.fitted import Fitted
from linreg.solve.least_squares import least_squares
from linreg.solve.triangle import triangular


def wald(estimates: Estimates, rows: Floats, targets: Floats | float = 0.0) -> float:
    """For the hypothesis L b = targets. NaN if the variance of L b is not identified."""
    if estimates.identified is not None and not estimates.identified.includes_jointly(rows):
        return np.nan
    return _quadratic_form(rows @ estimates.root, rows @ estimates.coefficients - targets)


def _quadratic_form(root: Floats, departures: Floats) -> float:
    """d' V^-1 d, where the departures d have the covariance V = root @ root.T."""
    if not len(departures):
        return 0.0
    if len(departures) == 1:
        statistic = float(departures[0]) / (blas.dnrm2(root[0]) or np.nan) if root.size else np.nan
        return statistic * statistic
    if not np.isfinite(root).all() or not root.any():
        return np.nan
    factor = triangular(root.T)
    if (np.abs(factor.diagonal()) <= 1e-10 * norms(root, axis=1)).any():
        return np.nan  # as when there are more restrictions than clusters
    with np.errstate(over="ignore"):
        return float(np.square(solve_triangular(factor, departures, trans="T")).sum())


def wald_for_terms(
    fit: Fitted, terms: Collection[int], estimates: Estimates | None = None
) -> tuple[float, int]:
    """For the hypothesis that these terms are not needed: the statistic, and its df."""
    estimates, (columns, mixtures) = estimates or fit.estimates, _restricted(fit, terms)
    if mixtures is None and estimates.identified is None:  # the usual case needs no matrix L
        statistic = _quadratic_form(estimates.root[columns], estimates.coefficients[columns])
        return statistic, len(columns)
    rows = term_rows(fit, terms)
    return wald(estimates, rows), len(rows)


def term_rows(fit: Fitted, terms: Collection[int]) -> Floats:
    """The L of that hypothesis."""
    columns, mixtures = _restricted(fit, terms)
    rows = 1.0 * (columns[:, None] == np.arange(len(fit.assign)))
    return rows if mixtures is None else mixtures @ rows


def _restricted(fit: Fitted, terms: Collection[int]) -> tuple[Integers, Floats | None]:
    """The terms' coefficients that are not aliased, and the mixtures of them that are tested."""
    columns = fit.positions_of(terms)
    if not len(fit.aliased):
        return columns, None
    null_space = fit.estimates.null_space
    assert null_space is not None
    kept, staying = np.setdiff1d(columns, fit.aliased), ~np.isin(fit.aliased, columns)
    return kept, _still_restricted(null_space, kept, staying)


def _still_restricted(null_space: NullSpace, dropped: Integers, staying: Mask) -> Floats | None:
    """The combinations of the dropped coefficients that leaving their terms out sets to zero.

    If x3 = x1 + x2 is aliased, dropping x1 restricts nothing, since x3 then takes its place. This
    is None if no aliased column takes the place of any. It needs no refit.
    """
    parts, noise = null_space.relations[dropped][:, staying], null_space.slack[staying]
    inverse = null_space.inverse[dropped]
    if not (np.abs(parts) > norms(inverse, axis=1)[:, None] * noise).any():
        return None
    if len(dropped) == 1:
        return np.empty((0, 1))
    # In these coordinates, a length is what the other kept columns leave unexplained.
    factor = triangular(inverse.T)
    left = solve_triangular(factor, parts, trans="T")
    replacing = least_squares(np.pad(left, ((0, 0), (0, 1))), noise).kept
    free = np.linalg.qr(left[:, replacing], mode="complete").Q[:, len(replacing) :]
    return solve_triangular(factor, free).T


def require_testable(statistic: float, fit: Fitted) -> float:
    """One whose variance is unidentified stays NaN, and the table's footer says why."""
    if np.isnan(statistic) and fit.sandwich is not None and fit.estimates.has_variance().all():
        raise LinregError(
            f"The robust covariance ({fit.sandwich.description}) is singular for this hypothesis, "
            "as when there are more restrictions than clusters. Test fewer coefficients at once."
        )
    return statistic
