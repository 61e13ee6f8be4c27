"""A glm ends at its best fit, and so does each smaller model behind its tables."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import minimize

from linreg import LinregError, LinregWarning, glm


def skewed(seed, n=14):
    rng = np.random.default_rng(seed)
    x, z, t = rng.normal(size=(3, n))
    return pd.DataFrame({"x": x, "z": z, "t": t, "y": np.exp(2 * x + t + rng.normal(size=n))})


def in_chunks(data):
    return lambda: iter([data[:3], data[3:]])


def test_a_fit_that_gives_up_on_rows_says_so():
    with pytest.warns(LinregWarning, match="gives up on 12 row"):
        glm("y ~ x", skewed(4), family="inverse.gaussian", link="log")


@pytest.mark.filterwarnings("ignore:The best fit gives up")
@pytest.mark.parametrize("formula", ["y ~ x", "y ~ x + z + offset(t)"])
@pytest.mark.parametrize("seed", range(8))
def test_no_fit_ends_above_its_null_deviance(seed, formula):
    fit = glm(formula, skewed(seed), family="inverse.gaussian", link="log")
    assert fit.converged
    assert fit.deviance < fit.null_deviance


@pytest.mark.parametrize("seed", range(8))
def test_the_models_behind_the_tables_reach_their_minimum(seed):
    data = skewed(seed)

    def least(*names):
        columns = np.column_stack([np.ones(len(data)), data[list(names)]])

        def deviance(b):
            logs = np.log(data.y.to_numpy()) - data.t.to_numpy() - columns @ b
            return 2 * (np.expm1(logs) - logs).sum()

        return minimize(deviance, np.ones(columns.shape[1])).fun

    fit = glm("y ~ z + x + offset(t)", data, family="Gamma", link="log")
    both = least("x", "z")
    np.testing.assert_allclose(fit.anova()["Resid. Dev"], [least(), least("z"), both], 1e-6)
    np.testing.assert_allclose(fit.drop1()["Deviance"], [both, least("x"), least("z")], 1e-6)


@pytest.mark.parametrize("size", [1e9, 1e12, 1e15])
def test_huge_counts(size):
    x, rng = np.linspace(-1, 1, 25), np.random.default_rng(5)
    mean = size * np.exp(2 * x)
    y = np.round(rng.normal(mean, mean**0.5))
    fit = glm("y ~ x", {"x": x, "y": y}, family="poisson")
    mu = fit.fitted().to_numpy()
    assert fit.deviance == pytest.approx(np.sum((y - mu) ** 2 / mu), 1e-3)
    assert fit.loglik == pytest.approx(stats.norm.logpdf(y, mu, mu**0.5).sum(), 1e-5)
    np.testing.assert_allclose(
        np.diff(fit.confint()).ravel(), 3.92 * np.diag(fit.vcov()) ** 0.5, 1e-2
    )
    shares = glm("cbind(y, n - y) ~ x", {"x": x, "y": y, "n": y + size}, family="binomial")
    np.testing.assert_allclose(shares.coef(), [0, 2], atol=1e-4)


@pytest.mark.parametrize("source", [lambda data: data, in_chunks])
@pytest.mark.parametrize(
    ("link", "inverse"), [("log", np.exp), ("sqrt", np.square), ("inverse", np.reciprocal)]
)
def test_a_gaussian_link_limits_the_means_and_not_the_responses(link, inverse, source):
    x = np.linspace(0, 1, 12)
    y = np.array([1.9, 0, -0.2, 2.2, 1.4, 2.5, 2.1, 3.3, 3.1, 4.4, 4.9, 6.2])
    fit = glm("y ~ x", source(pd.DataFrame({"x": x, "y": y})), link=link)
    best = minimize(
        lambda b: np.sum((y - inverse(b[0] + b[1] * x)) ** 2), [0.6, -0.1], method="Nelder-Mead"
    )
    np.testing.assert_allclose(fit.coef(), best.x, atol=1e-3)


@pytest.mark.parametrize("low", [[0, 0, 0], [-1, 0.5, -2]])
def test_a_group_with_no_positive_mean_is_at_the_edge(low):
    with pytest.warns(LinregWarning, match="edge"):
        fit = glm("y ~ g", {"g": list("aaabbb"), "y": [3.0, 4, 5, *low]}, link="log")
    np.testing.assert_allclose(fit.fitted(), [4, 4, 4, 0, 0, 0], atol=1e-2)


def test_a_log_link_needs_some_positive_response():
    with pytest.raises(LinregError, match="positive"):
        glm("y ~ x", {"x": [1.0, 2, 3, 4], "y": [0.0, 0, 0, 0]}, link="log")


@pytest.mark.parametrize("source", [lambda data: data, in_chunks])
@pytest.mark.parametrize("link", ["logit", "log", "identity"])
@pytest.mark.parametrize("family", ["binomial", "quasibinomial"])
def test_a_row_of_no_trials_changes_nothing(family, link, source):
    data = pd.DataFrame(
        {"x": [1.0, 2, 90, 4, 5, 6], "a": [2, 4, 0, 5, 9, 8], "b": [18, 15, 0, 14, 12, 13]}
    )
    fit, without = (
        glm("cbind(a, b) ~ x", source(rows), family=family, link=link)
        for rows in (data, data.drop(2))
    )
    for verb in ("glance", "anova", "drop1", "confint", "vcov", "cooks_distance"):
        np.testing.assert_allclose(getattr(fit, verb)(), getattr(without, verb)(), 1e-6)
    np.testing.assert_allclose(fit.robust("HC1").vcov(), without.robust("HC1").vcov(), 1e-6)
