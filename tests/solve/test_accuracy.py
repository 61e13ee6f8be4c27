"""The solver against exact rational arithmetic, on both sides of each hand-over."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linreg import lm
from linreg.solve import triangle


def exact_fit(x, y):
    """The coefficients, standard errors and sigma, by elimination on the normal equations."""
    rows = np.vectorize(Fraction, otypes=[object])(np.column_stack([np.ones(len(y)), x, y]))
    swept, p = rows.T @ rows, x.shape[1] + 1
    for k in range(p):
        pivot, row, column = swept[k, k], swept[k].copy(), swept[:, k].copy()
        swept = swept - np.outer(column, row) / pivot
        swept[k], swept[:, k], swept[k, k] = row / pivot, -column / pivot, 1 / pivot
    variance = swept[p, p] / (len(y) - p)
    errors = np.sqrt((swept.diagonal()[:p] * variance).astype(float))
    return swept[:p, p].astype(float), errors, float(variance) ** 0.5


def fit_of(x, y):
    return lm("y ~ .", pd.DataFrame(x).add_prefix("x").assign(y=y))


def problem(seed, log_condition, log_noise):
    random = np.random.default_rng(seed)
    turn = np.linalg.qr(random.normal(size=(4, 4))).Q
    x = random.normal(size=(40, 4)) * np.logspace(0, -log_condition, 4) @ turn + 3
    return x, 1 + x @ [1.0, -2.0, 3.0, 0.5] + 10**log_noise * random.normal(size=40)


@settings(derandomize=True, max_examples=120, deadline=None)
@given(st.integers(0, 999), st.floats(0, 5), st.floats(-7, 2))
def test_no_digits_are_lost_where_the_fast_path_hands_over(seed, log_condition, log_noise):
    x, y = problem(seed, log_condition, log_noise)
    (estimates, errors, sigma), fit = exact_fit(x, y), fit_of(x, y)
    assert (abs(fit.coef() - estimates) <= 2e-12 * (abs(estimates) + errors)).all()
    # No method in double precision does better than these two terms, Householder's included.
    allowed = 1e-12 + 1e-14 * 10**-log_noise + 1e-14 * 10**log_condition
    assert fit.sigma == pytest.approx(sigma, rel=allowed, abs=0)
    np.testing.assert_allclose(fit.summary().coefficients["Std. Error"], errors, rtol=allowed)


def test_the_sweep_crosses_the_hand_over(monkeypatch):
    stacked, calls = triangle.stacked, []
    monkeypatch.setattr(triangle, "stacked", lambda *rows: calls.append(1) or stacked(*rows))
    fit_of(*problem(0, 0.5, 0))
    assert not calls
    fit_of(*problem(0, 4, 0))
    assert calls


@pytest.mark.parametrize("noise", [1e2, 1e5, 1e7])
def test_a_quintic_keeps_its_digits_however_large_the_residuals(noise):
    x = np.vander(np.arange(21.0), 6, increasing=True)[:, 1:]
    y = 1 + x.sum(axis=1) + np.round(noise * np.random.default_rng(1).normal(size=21))
    np.testing.assert_allclose(fit_of(x, y).coef(), exact_fit(x, y)[0], rtol=1e-12)


def test_a_polynomial_of_degree_ten_is_estimated_where_r_gives_na():
    t = np.linspace(-8.8, -3.1, 60)
    x, y = np.vander(t, 11, increasing=True)[:, 1:], np.sin(t) + 0.01 * np.cos(40 * t)
    np.testing.assert_allclose(fit_of(x, y).coef(), exact_fit(x, y)[0], rtol=1e-8)


def test_a_large_mean_costs_no_digits():
    random = np.random.default_rng(2)
    x = 1.7e9 + random.integers(1000, size=(50, 1))
    y = 1e6 + 0.01 * (x[:, 0] - 1.7e9) + random.normal(size=50)
    np.testing.assert_allclose(fit_of(x, y).coef(), exact_fit(x, y)[0], rtol=1e-12)
