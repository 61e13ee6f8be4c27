"""Models near a fit by maximum likelihood are found by BFGS, and must equal their refits."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import coxph, glm, multinom, polr
from linreg.fitting.bfgs import Descent

KINDS = [(multinom, "grade"), (polr, "grade"), (coxph, "Surv(time, status)")]


def frame(strength=1.0, origin=0.0, n=300):
    random = np.random.default_rng(5)
    x, z, g = random.standard_t(4, n), random.normal(size=n), random.integers(3, size=n)
    eta = strength * (x + (g == 1))
    columns = {
        "x": x + origin,
        "z": z,
        "g": pd.Categorical(g),
        "w": random.integers(4, size=n),
        "grade": pd.qcut(eta + random.logistic(size=n), 4, labels=False),
        "time": pd.Series(random.exponential(np.exp(-eta / 2))).rank() // 3 + 1,
        "status": random.random(n) < 0.7,
    }
    return pd.DataFrame(columns)


@pytest.mark.parametrize(("kind", "response"), KINDS)
@pytest.mark.parametrize(("strength", "origin"), [(0, 0), (1, 0), (5, 0), (1, 1e5)])
def test_each_dropped_term_costs_what_a_refit_does(kind, response, strength, origin):
    fit = kind(f"{response} ~ x + z * g", frame(strength, origin), weights="w")
    table = fit.drop1(test="Chisq").iloc[1:]
    refits = [fit.update(f"~ . - {term}") for term in table.index]
    assert_allclose(table["AIC"], [refit.aic for refit in refits], atol=1e-5, rtol=0)


@pytest.mark.parametrize(("kind", "response"), KINDS)
def test_step_drops_the_terms_that_refits_would(kind, response):
    best = fit = kind(f"{response} ~ x + z + g + w", frame())
    while True:
        smaller = [best.update(f"~ . - {term}") for term in best.drop1().index[1:]]
        if (candidate := min(smaller, key=lambda model: model.aic)).aic >= best.aic:
            break
        best = candidate
    assert fit.step().formula == best.formula != fit.formula


@pytest.mark.parametrize("seed", range(12))
def test_a_step_that_puts_thresholds_far_out_of_order_is_no_fall(seed):
    x, z, noise = np.random.default_rng(seed).logistic(size=(3, 90))
    fit = polr("y ~ x + z", {"x": x, "z": z, "y": np.digitize(5 * x + noise, [-3, 0, 4])})
    assert fit.drop1().loc["x", "AIC"] == pytest.approx(fit.update("~ z").aic)


def with_wild_value(seed, value, n=100):
    x, u, z, noise = np.random.default_rng(seed).logistic(size=(4, n))
    y = np.digitize(x + z / 2 + noise, [-1, 1])
    u[0] = value
    return {"x": x, "u": u, "z": z, "y": y}


@pytest.mark.parametrize("value", [1e4, 1e8])
@pytest.mark.parametrize(
    ("kind", "response"),
    [
        (multinom, "y"),
        (partial(polr, link="loglog"), "y"),
        (partial(glm, family="binomial"), "y > 0"),
    ],
)
@pytest.mark.filterwarnings("ignore::linreg.LinregWarning")
def test_a_wild_value_hides_nothing_from_the_smaller_models(kind, response, value):
    for seed in range(15):
        fit = kind(f"{response} ~ x + u + z", with_wild_value(seed, value))
        refits = [fit.update(f"~ . - {term}").aic for term in "xuz"]
        assert_allclose(fit.drop1()["AIC"].iloc[1:], refits, atol=1e-4, rtol=0)


@pytest.mark.filterwarnings("ignore::linreg.LinregWarning")
@pytest.mark.parametrize("seed", range(4))
def test_a_wild_value_leaves_the_other_profiles_their_bounds(seed):
    rows = with_wild_value(seed, 1e8)
    fit = polr("y ~ x + u + z", rows, link="cloglog")
    for bound in fit.confint().loc["x"]:
        held = polr("y ~ u + z", rows, link="cloglog", offset=bound * rows["x"])
        assert held.deviance - fit.deviance == pytest.approx(3.8415, abs=0.01)


def test_a_wild_start_is_not_taken_for_a_known_change():
    assert not Descent(np.zeros(1), np.eye(1), deviance=1e60, promised=1e7).knows_change_from(70.0)


def test_step_may_end_with_no_coefficients():
    assert coxph("Surv(time, status) ~ z + strata(g)", frame()).step(k=50).coef().empty
