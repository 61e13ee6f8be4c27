import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import hadamard

from linreg import load_data
from linreg.kinds.components.solve import by_covariance, by_variance, components
from linreg.solve.triangle import triangular

CASES = json.loads(Path(__file__).with_name("recorded.json").read_text())
both_methods = pytest.mark.parametrize("method", [by_variance, by_covariance])


def triangle(x, y):
    return triangular(np.c_[np.ones(len(y)), x, y])


def centred_rows(x, y):
    rows = np.c_[np.ones(len(y)), x, y]
    return np.vstack([len(y) ** 0.5 * rows.mean(axis=0), rows - rows.mean(axis=0)])


def sample(n=40, p=5):
    random = np.random.default_rng(0)
    x = random.normal(size=(n, p)) @ random.normal(size=(p, p)) + 3
    return x, x[:, 0] + random.normal(size=n)


@pytest.mark.parametrize("factor", [triangle, centred_rows])
@pytest.mark.parametrize("case", CASES, ids=lambda c: f"{c['method']}-{c['scale']}-{c['rows']}")
def test_same_as_pls(case, factor):
    data = load_data("Hitters").dropna().head(case["rows"])
    method = {"pcr": by_variance, "plsr": by_covariance}[case["method"]]
    found = components(factor(data[case["columns"]], data.Salary), method, case["scale"])
    assert_allclose(found.coefficients[:, 1:], case["coefficients"], rtol=1e-7)
    assert_allclose(found.coefficients[:, 0], [data.Salary.mean()] + [0] * 9)
    assert_allclose(found.x_explained, case["x_explained"], rtol=1e-9)
    assert_allclose(found.y_explained, case["y_explained"], rtol=1e-9)


@both_methods
@pytest.mark.parametrize("scale", [False, True])
def test_all_components_give_least_squares(method, scale):
    x, y = sample(400, 60)
    x *= np.logspace(-3, 3, 60)
    found = components(triangle(x, y), method, scale)
    design = np.c_[np.ones(len(y)), x]
    basis = np.linalg.qr(design)[0]
    assert_allclose(design @ found.coefficients[:, -1], basis @ (y @ basis), atol=1e-6)
    scores = (x - x.mean(axis=0)) @ found.projection
    assert_allclose(scores.T @ scores, np.eye(60), atol=1e-6)


@both_methods
@pytest.mark.parametrize("scale", [False, True])
def test_constant_and_repeated_columns_add_no_component(method, scale):
    x, y = sample()
    found = components(triangle(np.c_[x, np.full(len(y), 0.1), x[:, 0]], y), method, scale)
    assert found.rank == 5
    assert not found.coefficients[6].any()
    assert_allclose(found.coefficients[1], found.coefficients[7])
    assert_allclose(found.up_to(7)[:, -1], found.coefficients[:, 5])


@both_methods
def test_nothing_varies(method):
    x, y = sample()
    assert_allclose(components(triangle(0 * x + 2, y), method, True).up_to(1)[0], y.mean())
    assert not components(triangle(x, 0 * y + 0.1), method, True).coefficients[1:].any()


def test_one_partial_component_fits_an_orthogonal_design():
    x, y = hadamard(8)[:, 1:5], np.arange(8.0) ** 2
    found = components(triangle(x, y), by_covariance, False)
    assert_allclose(found.coefficients[1:, 1:].T, [y @ x / 8] * 4)
    assert_allclose(found.x_explained, [0.25, 0.5, 0.75, 1])


@both_methods
@pytest.mark.parametrize("unit", [1e-170, 1e170])
def test_units_do_not_matter(method, unit):
    x, y = sample()
    plain, scaled = (components(triangle(x * u, y * u), method, False, 3) for u in (1, unit))
    assert_allclose(scaled.coefficients[1:], plain.coefficients[1:], rtol=1e-9)
