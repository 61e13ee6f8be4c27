"""A likelihood that is written here, maximized by the shared iterations and checked by glm."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from linreg import glm
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import specify
from linreg.fitting.generalized.families import prior_weights
from linreg.fitting.newton import maximize, newton


def table(n):
    random = np.random.default_rng(n)
    d = pd.DataFrame({"x": random.normal(size=n), "g": random.choice(list("abc"), n)})
    d["w"], d["flag"] = random.integers(3, size=n), 1.0 * (d.index % (n // 8) == 5)
    return d.assign(y=1.0 * (random.logistic(size=n) < d.x - (d.g == "b")))


def logistic(formula, rows, **options):
    """The maximum, and the number of rows whose information was made."""
    data, informed = read(specify(formula, rows, **options), lambda matrix: None)[0], []

    def derivatives(b, with_information, matrix):
        X, y, w = matrix.whole(), matrix.frame.y, prior_weights(matrix.frame)
        eta = X @ b
        p = expit(eta)
        informed.append(with_information * len(y))
        information = X.T * (w * p * expit(-eta)) @ X if with_information else 0.0
        return np.sum(w * (y * eta - np.logaddexp(0, eta))), X.T @ (w * (y - p)), information

    start = np.zeros(len(data.design.names))
    return maximize(data, derivatives, start, has_classes=True), sum(informed)


@pytest.mark.parametrize("in_chunks", [False, True])
@pytest.mark.parametrize("formula", ["y ~ x + g", "y ~ x + flag"])
@pytest.mark.parametrize("n", [400, 100_000])
def test_it_reaches_the_maximum(n, formula, in_chunks):
    d = table(n)
    rows = (lambda: (d[i : i + n // 4] for i in range(0, n, n // 4))) if in_chunks else d
    found, informed = logistic(formula, rows, weights="w")
    best = glm(formula, d, "binomial", weights="w", epsilon=1e-14)
    assert found.converged and found.diverging is None and not found.is_singular
    assert_allclose(found.coefficients, best.coef(), atol=1e-6)
    assert_allclose(np.square(found.root).sum(axis=1), np.diag(best.vcov()), rtol=1e-3)
    assert found.loglik == pytest.approx(best.loglik, rel=1e-10)
    if n > 50_000 and "flag" not in formula:
        assert informed < 1.5 * np.count_nonzero(d.w)  # the sample's steps, and one on all rows


@pytest.mark.parametrize("n", [400, 60_000])
def test_separation_shows_as_a_direction(n):
    found, _ = logistic("I(y * (1 - flag)) ~ x + flag", table(n))
    assert_allclose(found.diverging, [0, 0, -1], atol=1e-3)


def test_an_extreme_row_is_not_separation():
    d = table(400)
    far = pd.concat([d, pd.DataFrame({"x": [-1e9], "y": [0.0]})])
    found, _ = logistic("y ~ x", far)
    assert found.diverging is None
    assert_allclose(found.coefficients, glm("y ~ x", d, "binomial").coef(), rtol=1e-6)


def test_an_aliased_column_is_reported():
    assert logistic("y ~ x + I(2 * x)", table(400))[0].is_singular


def test_a_coefficient_that_is_not_free_is_held():
    def of_sum(b):
        return -((b.sum() - 3) ** 2) / 2, np.full(2, 3 - b.sum()), np.ones((2, 2))

    held = newton(of_sum, np.array([0.0, 1.0]), free=np.array([0]))
    assert held.coefficients == pytest.approx([2, 1]) and not held.is_singular


def test_a_step_out_of_range_is_halved():
    def of_rate(b):
        return np.log(b[0]) - 4 * b[0], 1 / b - 4, np.diag(b**-2)

    assert newton(of_rate, np.array([50.0])).coefficients == pytest.approx(0.25)
