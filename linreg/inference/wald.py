"""Wald statistics: how far the estimates lie from a hypothesis, by their own covariance."""

from collections.abc import Collection

import numpy as np
from scipy.linalg import blas, solve_triangular

from linreg.arrays import Floats, norms
from linreg.errors import LinregError
from linreg.fitting.fit import Fit, solved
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
    return wald(restrictions @ root, restrictions @ (fit.estimates - shift))


def wald_for_dropping(fit: Fit, root: Floats, terms: Collection[int]) -> tuple[float, int]:
    """For the hypothesis that these terms are not needed: the statistic, and its df."""
    if not len(fit.aliased):
        columns = fit.design.columns_of(terms)
        return wald(root[columns], fit.estimates[columns]), len(columns)
    columns = fit.design.columns_of(term for term in fit.all_terms if term not in terms)
    columns = columns[solved(fit.data, fit.triangle, fit.tol, columns).kept]
    span = in_kept_columns(fit, fit.triangle[:, fit.design.first + columns])
    return wald_within(fit, root, span), fit.rank - len(columns)


def in_kept_columns(fit: Fit, columns: Floats, triangle: Floats | None = None) -> Floats:
    """The coefficients that give each of some columns of a triangle from the fit's kept columns."""
    kept = (fit.triangle if triangle is None else triangle)[:, fit.design.first + fit.solution.kept]
    factor = triangular(np.hstack([kept, columns]))[: fit.rank]
    return solve_triangular(factor[:, : fit.rank], factor[:, fit.rank :])


def require_testable(statistic: float, fit: Fit) -> float:
    if np.isnan(statistic) and fit.sandwich is not None:
        raise LinregError(
            f"The robust covariance ({fit.sandwich.description}) is singular for this hypothesis, "
            "as when there are more restrictions than clusters. Test fewer coefficients at once."
        )
    return statistic
