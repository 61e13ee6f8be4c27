"""Which combinations of coefficients have a variance that the sandwich cannot see.

A sandwich learns the errors' variance from the residuals. If the model's columns can single out
a row or part of one cluster, the residuals sum to zero there whatever the errors are. An estimate
that rests on such a direction gets too small a variance, often 1e-32, so it is given none.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, qr, svdvals

from linreg.arrays import Floats, Mask, norms
from linreg.design.matrix import ModelMatrix
from linreg.fitting.fit import Fit

MOST_HIDDEN = 1e-6  # the share of an estimate's variance that may be out of sight
LEAST_SQUARE = 1e-10  # of a direction that counts, where the largest are near 1


@dataclass(frozen=True, eq=False)
class Sight:
    """Roots of three covariances, with a row of zeros for each aliased coefficient."""

    whole: Floats  # under independent errors of variance 1
    seen: Floats  # the part of that which the residuals can show
    robust: Floats  # the sandwich, in units of its floor

    @classmethod
    def of(cls, fit: Fit) -> "Sight | None":
        """None if all is seen."""
        if fit.sandwich is None or fit.sandwich.seen is None:
            return None
        whole = fit.solution.padded_inverse
        robust = fit.solution.padded(fit.root) / fit.sandwich.floor
        return cls(whole, whole @ fit.sandwich.seen, robust)

    def coefficients(self) -> Mask:
        return _in_sight(*(norms(root, axis=1) for root in vars(self).values()))

    def rows_of(self, matrix: ModelMatrix) -> Mask:
        return _in_sight(*(np.sqrt(matrix.squared_lengths(root)) for root in vars(self).values()))


def unseen_coefficients(fit: Fit) -> Mask:
    sight = Sight.of(fit)
    return np.zeros(len(fit.coefficients), bool) if sight is None else ~sight.coefficients()


def is_partly_blind(fit: Fit) -> bool:
    return bool(unseen_coefficients(fit).any())


def sees_jointly(fit: Fit, rows: Floats) -> bool:
    """Whether every combination of these combinations of the kept coefficients is seen."""
    if fit.sandwich is None or (seen := fit.sandwich.seen) is None or not len(rows):
        return True
    if len(rows) > seen.shape[1]:
        return False
    basis, factor = qr((rows @ fit.solution.inverse).T, mode="economic")
    whole, robust = norms(factor, axis=0), norms(rows @ fit.root, axis=1) / fit.sandwich.floor
    return bool(_in_sight(whole, svdvals(basis.T @ seen).min() * whole, robust).all())


def may_be_blind(half: Floats, n_rows: int) -> bool:
    """Whether the meat all but vanishes in some direction. Its eigenvalues are near 1 / n_rows."""
    meat = n_rows * half.T @ half
    return bool(meat.size and lapack.dpotrf(meat - 1e-4 * np.eye(len(meat)))[1])


def span(products: Floats) -> Floats:
    """An orthonormal basis for the vectors whose summed outer products these are."""
    if not products.diagonal().max() > LEAST_SQUARE:
        return products[:, :0]
    factor, order, rank, _ = lapack.dpstrf(products, tol=LEAST_SQUARE, lower=True)
    return qr(np.tril(factor[:, :rank])[np.argsort(order)], mode="economic")[0]


def common_span(first: Floats, second: Floats) -> Floats:
    directions, cosines, _ = np.linalg.svd(first.T @ second, full_matrices=False)
    return first @ directions[:, cosines**2 > 1 - MOST_HIDDEN]


def _in_sight(whole: Floats, seen: Floats, robust: Floats) -> Mask:
    return (seen >= np.sqrt(1 - MOST_HIDDEN) * whole) & (robust >= whole)
