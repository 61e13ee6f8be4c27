"""The short cuts equal what they stand for."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from linreg import lm
from linreg.diagnostics.autocorrelation import _chance_negative

quick = settings(max_examples=15, derandomize=True, deadline=None)
FORMULA = "y ~ x + z"


@st.composite
def frames(draw, least=7, most=40):
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    data = pd.DataFrame(rng.normal(size=(draw(st.integers(least, most)), 3)), columns=list("xyz"))
    return data.assign(w=rng.uniform(0.2, 5, len(data)))


@quick
@given(frames())
def test_influence_equals_refitting_without_the_row(data):
    fit, without = lm(FORMULA, data, weights="w"), lm(FORMULA, data[1:], weights="w")
    guess = without.predict(data[:1], se_fit=True).iloc[0]
    error = np.hypot(guess["se_fit"], without.sigma / np.sqrt(data.w[0]))
    assert_allclose(fit.rstudent()[0], (data.y[0] - guess["fit"]) / error)
    move, covariance = fit.coef() - without.coef(), fit.vcov().to_numpy()
    assert_allclose(fit.cooks_distance()[0], move @ np.linalg.solve(covariance, move) / 3)
    errors = np.sqrt(covariance.diagonal()) * without.sigma / fit.sigma
    assert_allclose(fit.dfbetas().loc[0], move / errors)


@quick
@given(frames(most=130), st.sampled_from([1e-60, 1e60]))
def test_units_do_not_matter(data, unit):
    fit = lm(FORMULA, data, weights="w")
    other = lm(FORMULA, data.assign(y=data.y * unit, x=data.x + 1e4, w=data.w * 1e3), weights="w")
    columns = ["statistic", "p_value"]
    assert_allclose(other.diagnose().table[columns], fit.diagnose().table[columns], rtol=1e-5)


@quick
@given(st.integers(1, 50), st.integers(1, 50), st.floats(0.01, 100))
def test_the_exact_distribution_gives_the_f_distribution(numdf, dendf, f):
    from scipy.special import fdtr

    weights = np.repeat([1 / numdf, -f / dendf], [numdf, dendf])
    assert_allclose(_chance_negative(weights), fdtr(numdf, dendf, f), rtol=1e-6)


def test_long_data_are_read_in_pieces_without_a_seam():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(70_000, 3)), columns=list("xyz"))
    fit = lm(FORMULA, data)
    e = fit.residuals()
    assert_allclose(fit.dwtest().statistic, (e.diff() ** 2).sum() / (e**2).sum())
    assert_allclose(fit.bptest().statistic, len(e) * lm(FORMULA, data.assign(y=e**2)).r_squared)
