"""Models near a fit of multinom, polr or coxph are found by BFGS, and must equal their refits."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import coxph, multinom, polr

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
