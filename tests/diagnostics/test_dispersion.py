"""The level and power of the dispersion test, by simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from linreg import LinregError, glm

X = np.random.default_rng(0).normal(size=300)


def poisson(y):
    return glm("y ~ x", {"x": X, "y": y}, family="poisson")


def binomial(y, trials):
    return glm("cbind(y, m - y) ~ x", {"x": X, "y": y, "m": trials + 0 * y}, family="binomial")


@pytest.mark.parametrize(
    "fit",
    [
        lambda rng: poisson(rng.poisson(0.15 * np.exp(X / 3))),
        lambda rng: poisson(rng.poisson(np.exp(X))),
        lambda rng: binomial(rng.binomial(2, expit(X)), 2),
        lambda rng: binomial(rng.binomial(20, expit(X - 4)), 20),
    ],
)
def test_p_values_of_sound_fits_are_uniform(fit):
    rng = np.random.default_rng(1)
    p_values = [fit(rng).dispersion_test("greater").p_value for _ in range(150)]
    assert stats.kstest(p_values, "uniform").pvalue > 0.01


def test_small_counts_show_a_dispersion_of_one_and_a_half():
    rng, mean = np.random.default_rng(1), 0.15 * np.exp(X / 3)
    fits = [poisson(rng.negative_binomial(2 * mean, 2 / 3)) for _ in range(40)]
    assert sum("dispersion" in fit.diagnose().problems for fit in fits) >= 24
    assert fits[0].diagnose()["dispersion"].p_value == fits[0].dispersion_test("greater").p_value


def test_large_counts_give_pearsons_test():
    fit = poisson(np.random.default_rng(1).poisson(1e6 * np.exp(X)))
    test, pearson = fit.dispersion_test("less"), np.square(fit.residuals("pearson")).sum()
    assert test.statistic == pytest.approx(pearson / 298)
    assert test.p_value == pytest.approx(stats.chi2.cdf(pearson, 298), abs=1e-3)


def test_underdispersion_in_chunks():
    rows = pd.DataFrame({"x": X, "y": np.random.default_rng(1).binomial(4, 0.6, 300)})
    test = glm("y ~ x", lambda: iter([rows[:90], rows[90:]]), family="poisson").dispersion_test()
    assert test.p_value < 1e-10
    assert test.p_value == pytest.approx(
        2 * poisson(rows.y).dispersion_test("less").p_value, abs=0, rel=1e-6
    )
    assert "true dispersion is not 1" in repr(test)


@pytest.mark.parametrize(
    ("y", "family", "message"),
    [
        (np.arange(300) % 2, "binomial", "two values"),
        (np.arange(300) % 5, "quasipoisson", "estimates the dispersion"),
        (2 * (np.arange(300) == 7), "poisson", "too small"),
    ],
)
def test_refusals(y, family, message):
    with pytest.raises(LinregError, match=message):
        glm("y ~ 1", {"y": y}, family=family).dispersion_test()
