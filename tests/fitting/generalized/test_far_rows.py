"""Rows far out in a link's tail, against likelihoods that are written here in logarithms."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize, minimize_scalar
from scipy.special import gammaln, log_ndtr

from linreg import LinregWarning, glm, glm_nb, lasso, ridge

pytestmark = pytest.mark.filterwarnings("ignore:.*code")


def log_cloglog(eta):
    return np.where(eta < -30, eta, np.log(-np.expm1(-np.exp(eta))))


# Each row's log-likelihood; Gamma's is up to a constant and a scale.
LOGLIKS = {
    "binomial(logit)": lambda y, eta: -np.logaddexp(0, (1 - 2 * y) * eta),
    "binomial(probit)": lambda y, eta: log_ndtr((2 * y - 1) * eta),
    "binomial(cloglog)": lambda y, eta: np.where(y, log_cloglog(eta), -np.exp(eta)),
    "poisson": lambda y, eta: y * eta - np.exp(eta) - gammaln(y + 1),
    "negative.binomial(2)": lambda y, eta: (
        np.log(4 * (y + 1)) + y * eta - (y + 2) * np.logaddexp(eta, np.log(2))
    ),
    "Gamma(log)": lambda y, eta: -y * np.exp(-eta) - eta,
}
AT_BOUNDS = list(LOGLIKS)[:-1]


def drawn(family, x, eta, random):
    if family.startswith("binomial"):
        y = random.normal(size=len(x)) < eta
    else:
        y = random.gamma(2, np.exp(1 + eta) / 2)
        y = y if family.startswith("Gamma") else random.poisson(y)
    return pd.DataFrame({"x": x, "y": 1.0 * y, "z": random.normal(size=len(x))})


def with_far_row(family, x, y, n=3000):
    random = np.random.default_rng(0)
    values = random.normal(size=n)
    d = drawn(family, values, values, random)
    d.loc[7, ["x", "y"]] = x, y
    return d


def loglik(family, d, b):
    with np.errstate(all="ignore"):
        return LOGLIKS[family](d["y"].to_numpy(), b[0] + b[1] * d["x"].to_numpy())


def assert_at_maximum(fit, family, d):
    b, errors = fit.coef().to_numpy(), np.sqrt(np.diag(fit.vcov()))
    simplex = {"initial_simplex": [[0, 0], [1, 0], [0, 1]], "xatol": 1e-3}
    found = minimize(
        lambda u: -loglik(family, d, b + u * errors).sum(),
        [0, 0],
        method="Nelder-Mead",
        options=simplex,
    )
    assert fit.converged
    assert -found.fun - loglik(family, d, b).sum() < 1e-4


@pytest.mark.parametrize("family", AT_BOUNDS)
def test_a_row_on_the_wrong_side_keeps_its_pull(family):
    d = with_far_row(family, -60, 1)
    fit = glm("y ~ x", d, family)
    assert_at_maximum(fit, family, d)
    assert fit.loglik == pytest.approx(loglik(family, d, fit.coef().to_numpy()).sum(), rel=1e-10)
    assert np.square(fit.residuals()).sum() == pytest.approx(fit.deviance, rel=1e-10)
    chunks = glm("y ~ x", lambda: (d[i : i + 700] for i in range(0, len(d), 700)), family)
    np.testing.assert_allclose(chunks.coef(), fit.coef(), rtol=1e-4)


@pytest.mark.parametrize("family", AT_BOUNDS[:-1])
def test_its_profile_and_sandwich_are_those_of_the_exact_likelihood(family):
    d = with_far_row(family, -60, 1)
    fit = glm("y ~ x", d, family)
    for bound in fit.confint().loc["x"]:
        held = minimize_scalar(lambda a, b=bound: -loglik(family, d, [a, b]).sum(), (-1, 1))
        assert 2 * (fit.loglik + held.fun) == pytest.approx(3.841459, abs=1e-3)
    b, nudge = fit.coef().to_numpy(), np.array([1e-6, 0])
    scores = (loglik(family, d, b + nudge) - loglik(family, d, b - nudge)) / 2e-6
    far = np.array([1, d["x"][7]])
    pull = far @ fit.vcov().to_numpy() @ far * scores[7] ** 2
    assert fit.cooks_distance()[7] == pytest.approx(pull / 2, rel=1e-2)
    effects = (np.c_[np.ones(len(d)), d["x"]] * scores[:, None]) @ fit.vcov().to_numpy()
    np.testing.assert_allclose(
        np.diag(fit.robust("HC0").vcov()), np.square(effects).sum(axis=0), rtol=5e-3
    )


@pytest.mark.parametrize("x", [-1e9, -1e13])
@pytest.mark.parametrize("family", AT_BOUNDS)
def test_an_extreme_row_on_the_right_side_counts_for_nothing(family, x):
    d = with_far_row(family, x, 0, n=500)
    fit, without = (glm("y ~ x + z", rows, family) for rows in (d, d.drop(7)))
    np.testing.assert_allclose(fit.coef(), without.coef(), atol=1e-4)
    np.testing.assert_allclose(np.diag(fit.vcov()), np.diag(without.vcov()), rtol=5e-3)
    np.testing.assert_allclose(fit.drop1()["Deviance"], without.drop1()["Deviance"], rtol=1e-2)
    grown = [m.update("~ z").add1("~ x + z")["Deviance"].iloc[-1] for m in (fit, without)]
    assert grown[0] == pytest.approx(grown[1], rel=1e-6)
    assert "x" in fit.update("~ 1").step(scope="~ x + z").coef().index


@pytest.mark.parametrize("n", [2000, 52_000])
@pytest.mark.parametrize("family", LOGLIKS)
def test_a_skewed_predictor_gives_the_maximum_and_no_warning(family, n):
    random = np.random.default_rng(1)
    x = random.pareto(0.8, n)
    d = drawn(family, x, 0.3 * np.log1p(x), random)
    assert_at_maximum(glm("y ~ x", d, family), family, d)


def test_theta_is_estimated_beside_a_mean_that_overflows():
    random = np.random.default_rng(1)
    x = random.pareto(0.8, 5000)
    d = drawn("poisson", x, 0.3 * np.log1p(x), random)
    fit = glm_nb("y ~ x", d)
    for factor in (0.97, 1.03):
        assert glm("y ~ x", d, f"negative.binomial({fit.theta * factor})").loglik < fit.loglik


def test_separation_is_still_found_beside_an_extreme_row():
    d = with_far_row("binomial", -1e9, 0, n=500).assign(flag=lambda d: 1.0 * (d.index > 490))
    with pytest.warns(LinregWarning, match="separation by flag:"):
        glm("I(y * (1 - flag)) ~ x + flag", d, "binomial")


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_penalized_fit_has_the_same_limit(family):
    d = with_far_row(family, -60, 1)
    found = ridge("y ~ x + z", d, family=family, lambdas=[0.0]).coef()
    np.testing.assert_allclose(np.ravel(found), glm("y ~ x + z", d, family).coef(), atol=1e-5)


@pytest.mark.parametrize("x", [-1e7, -1e12])
@pytest.mark.parametrize("value", [0.0, 0.01])
@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_an_extreme_row_neither_stalls_nor_stops_a_penalized_fit(family, value, x):
    d = with_far_row(family, x, 0, n=500)
    found, without = (
        ridge("y ~ x + z", rows, family=family, lambdas=[value], standardize=False).coef()
        for rows in (d, d.drop(7))
    )
    np.testing.assert_allclose(np.ravel(found), np.ravel(without), atol=1e-3)


@pytest.mark.parametrize("far", [-1e6, -1e8, -1e9, -1e10])
def test_nor_does_it_stall_the_lasso(far):
    d = with_far_row("binomial", far, 0, n=500)
    found = lasso("y ~ x + z", d, family="binomial", lambdas=[0.01], standardize=False).coef()
    assert np.ravel(found)[1] == pytest.approx(1.6186216, rel=1e-5)  # as with the row at -1e4


def test_advice_of_another_family_keeps_the_link():
    d = with_far_row("binomial", 0, 0.5, n=100)
    with pytest.warns(LinregWarning, match="family='quasibinomial', link='probit'"):
        glm("y ~ x", d, "binomial(probit)")


@pytest.mark.parametrize("how", ["memory", "chunks", "many levels"])
@pytest.mark.parametrize("n", [50_000, 50_001])
def test_a_rare_flag_has_its_error_at_any_size(n, how):
    random = np.random.default_rng(3)
    d = pd.DataFrame({"x": random.normal(size=n), "g": random.integers(40, size=n)})
    d["flag"] = 1.0 * (d.index % 6500 == 11)
    d["y"] = random.poisson(30 * np.exp(0.3 * d["x"] - 3 * d["flag"]) * random.gamma(1, 1, n))
    formula = "y ~ x + flag" + " + factor(g)" * (how == "many levels")
    rows = (lambda: (d[i : i + 9000] for i in range(0, n, 9000))) if how == "chunks" else d
    got, best = glm(formula, rows, "poisson"), glm(formula, d, "poisson", epsilon=1e-14)
    np.testing.assert_allclose(np.diag(got.vcov()), np.diag(best.vcov()), rtol=1e-3)
