"""Find the directions in which a sandwich can see a variance; `Sight` says why it may not."""

import numpy as np
from scipy.linalg import lapack, qr

from linreg.arrays import Floats, Mask
from linreg.fitting.estimates import MOST_HIDDEN
from linreg.fitting.fit import Fit

LEAST_SQUARE = 1e-10  # of a direction that counts, where the largest are near 1


def unseen_coefficients(fit: Fit) -> Mask:
    return ~fit.estimates.sees()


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
