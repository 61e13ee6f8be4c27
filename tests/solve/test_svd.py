"""Whether divide and conquer fails on a matrix depends on the machine, so its failure is staged."""

import numpy as np
import scipy.linalg
from numpy.testing import assert_allclose

from linreg import load_data, ridge


def test_ridge_does_without_divide_and_conquer(monkeypatch):
    rows, original, drivers = load_data("Carseats"), scipy.linalg.svd, []
    expected = ridge("Sales ~ .", rows).coef(1.0)

    def failing(x, full_matrices, lapack_driver="gesdd"):
        drivers.append(lapack_driver)
        if lapack_driver == "gesdd":
            raise np.linalg.LinAlgError("SVD did not converge")
        return original(x, full_matrices, lapack_driver=lapack_driver)

    monkeypatch.setattr(scipy.linalg, "svd", failing)
    assert_allclose(ridge("Sales ~ .", rows).coef(1.0), expected, rtol=1e-10)
    assert "gesvd" in drivers
