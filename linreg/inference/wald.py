"""Wald statistics: how far the estimates lie from a hypothesis, by their own covariance."""

from collections.abc import Collection

import numpy as np
from scipy.linalg import blas, solve_triangular

from linreg.arrays import Floats, Integers, norms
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
    if not len(fit.aliased) and fit.sandwich is None:
        return wald(root[columns], fit.estimates[columns]), len(columns)
    rows = _restrictions_for_dropping(fit, columns)
    return wald_of(fit, root, rows, rows @ fit.estimates), len(rows)


def _restrictions_for_dropping(fit: Fit, columns: Integers) -> Floats:
    """The coefficients are zero, except so far as aliased columns that stay can stand in."""
    dropped = np.flatnonzero(np.isin(fit.solution.kept, columns))
    rows = np.zeros((len(dropped), fit.rank))
    rows[np.arange(len(dropped)), dropped] = 1.0
    if not len(dropped) or not (staying := ~np.isin(fit.aliased, columns)).any():
        return rows
    relations, slack = fit.relations
    # In these coordinates, a length is what the other kept columns leave unexplained.
    factor = triangular(fit.solution.inverse[dropped].T)
    left = solve_triangular(factor, relations[fit.solution.kept[dropped]][:, staying], trans="T")
    floor = fit.tol * norms(fit.triangle[:, fit.design.first + fit.aliased], axis=0)
    no_response = np.pad(left, ((0, 0), (0, 1)))
    revived = least_squares(no_response, np.maximum(slack, floor)[staying]).kept
    free = np.linalg.qr(left[:, revived], mode="complete").Q[:, len(revived) :]
    return solve_triangular(factor, free).T @ rows


def wald_of(fit: Fit, root: Floats, rows: Floats, departures: Floats) -> float:
    """NaN if the root is the fit's sandwich, and it cannot see the variance of these rows."""
    if root is fit.root and not sees_jointly(fit, rows):
        return np.nan
    return wald(rows @ root, departures)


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
