"""Wald statistics: how far the estimates lie from a hypothesis, by their own covariance."""

from collections.abc import Collection

import numpy as np
from scipy.linalg import blas, solve_triangular

from linreg.arrays import Floats, Integers, Mask, norms
from linreg.errors import LinregError
from linreg.fitting.fit import Fit
from linreg.inference.covariance.unseen import is_partly_blind, sees_jointly
from linreg.solve.least_squares import least_squares
from linreg.solve.triangle import triangular


def wald(root: Floats, departures: Floats) -> float:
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


def wald_within(fit: Fit, root: Floats, span: Floats, shift: Floats | float = 0.0) -> float:
    """For the hypothesis that `estimates - shift` is a combination of the columns of `span`."""
    factor = fit.solution.factor[:-1, :-1]  # its coordinates are orthonormal, whatever the units
    restrictions = np.linalg.qr(factor @ span, mode="complete").Q[:, span.shape[1] :].T @ factor
    return wald_of(fit, root, restrictions, restrictions @ (fit.estimates - shift))


def wald_for_dropping(fit: Fit, root: Floats, terms: Collection[int]) -> tuple[float, int]:
    """For the hypothesis that these terms are not needed: the statistic, and its df."""
    columns = fit.design.columns_of(terms)
    if len(fit.aliased):
        is_dropped = np.zeros(len(fit.solution.coefficients), bool)
        is_dropped[columns] = True
        columns = np.flatnonzero(is_dropped[fit.solution.kept])
        mixtures = _beyond_stand_ins(fit, columns, ~is_dropped[fit.aliased])
        if mixtures is not None:
            rows = mixtures @ _picking(columns, fit.rank)
            return wald_of(fit, root, rows, rows @ fit.estimates) if len(rows) else 0.0, len(rows)
    if _may_be_blind(fit, root) and not sees_jointly(fit, _picking(columns, fit.rank)):
        return np.nan, len(columns)
    return wald(root[columns], fit.estimates[columns]), len(columns)


def _beyond_stand_ins(fit: Fit, dropped: Integers, staying: Mask) -> Floats | None:
    """Aliased columns that stay may stand in for some kept columns that are dropped.

    These are the combinations of the dropped coefficients that must be zero all the same; None if
    nothing stands in. It takes no refit, so a table of all the terms costs little more for it.
    """
    relations, slack = fit.relations
    parts, noise = relations[fit.solution.kept[dropped]][:, staying], slack[staying]
    inverse = fit.solution.inverse[dropped]
    if not (np.abs(parts) > norms(inverse, axis=1)[:, None] * noise).any():
        return None
    if len(dropped) == 1:
        return np.empty((0, 1))
    # In these coordinates, a length is what the other kept columns leave unexplained.
    factor = triangular(inverse.T)
    left = solve_triangular(factor, parts, trans="T")
    standing_in = least_squares(np.pad(left, ((0, 0), (0, 1))), noise).kept
    free = np.linalg.qr(left[:, standing_in], mode="complete").Q[:, len(standing_in) :]
    return solve_triangular(factor, free).T


def _picking(columns: Integers, width: int) -> Floats:
    return 1.0 * (columns[:, None] == np.arange(width))


def wald_of(fit: Fit, root: Floats, rows: Floats, departures: Floats) -> float:
    """NaN if the root is the fit's sandwich, and it cannot see the variance of these rows."""
    if _may_be_blind(fit, root) and not sees_jointly(fit, rows):
        return np.nan
    return wald(rows @ root, departures)


def _may_be_blind(fit: Fit, root: Floats) -> bool:
    return fit.sandwich is not None and root is fit.sandwich.root and fit.sandwich.seen is not None


def in_kept_columns(fit: Fit, columns: Floats, triangle: Floats | None = None) -> Floats:
    """The coefficients that give each of some columns of a triangle from the fit's kept columns."""
    kept = (fit.triangle if triangle is None else triangle)[:, fit.design.first + fit.solution.kept]
    factor = triangular(np.hstack([kept, columns]))[: fit.rank]
    return solve_triangular(factor[:, : fit.rank], factor[:, fit.rank :])


def require_testable(statistic: float, fit: Fit) -> float:
    """What a sandwich cannot see stays NaN, and the table's footer says why."""
    if np.isnan(statistic) and fit.sandwich is not None and not is_partly_blind(fit):
        raise LinregError(
            f"The robust covariance ({fit.sandwich.description}) is singular for this hypothesis, "
            "as when there are more restrictions than clusters. Test fewer coefficients at once."
        )
    return statistic
