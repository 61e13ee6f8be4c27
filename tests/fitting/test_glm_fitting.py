"""The responses that glm takes, and the fits on which R's iterations go wrong."""

import numpy as np
import pandas as pd
import pytest

from linreg import LinregError, LinregWarning, glm, lm

rng = np.random.default_rng(0)
D = pd.DataFrame(
    {"x": rng.normal(size=40), "g": np.resize(list("abc"), 40), "k": np.arange(40) % 5}
)
D["size"] = np.exp((D.x + rng.normal(size=40)) / 3)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("g ~ x", {"family": "binomial"}, "g has 3: 'a', 'b', 'c'"),
        ("k ~ x", {"family": "binomial"}, "k must be between 0 and 1, but row 2 has 2"),
        ("cbind(k, k, k) ~ x", {"family": "binomial"}, "two columns"),
        ("I(k - 1) ~ x", {"family": "poisson"}, "zero or more, but row 0 has -1"),
        ("k ~ x", {"family": "Gamma"}, "k must be positive"),
        ("g ~ x", {"family": "poisson"}, "must be numeric"),
        ("cbind(k, k) ~ x", {}, "several columns"),
        ("k ~ x", {"family": "normal"}, "'gaussian'"),
        ("k ~ x", {"family": "poisson", "link": "logit"}, "'log', 'identity', 'sqrt'"),
        ("size ~ 0 + x", {"family": "Gamma"}, "try another link"),
    ],
)
def test_refusals(formula, options, message):
    with pytest.raises(LinregError, match=message):
        glm(formula, D, **options)


def test_a_text_response_models_its_second_level():
    fit = glm("y ~ x", D.assign(y=np.where(D.k > 2, "yes", "no")), family="BINOMIAL")
    np.testing.assert_allclose(fit.coef(), glm("I(k > 2) ~ x", D, family="binomial").coef())
    assert "The event modelled is y = yes, against no." in repr(fit)


def test_counts_that_are_not_whole():
    with pytest.warns(LinregWarning, match="quasipoisson"):
        assert glm("size ~ x", D, family="poisson").aic == np.inf


@pytest.mark.parametrize(
    ("family", "unit"), [("gaussian", 1e-9), ("Gamma", 1e-20), ("inverse.gaussian", 1e12)]
)
def test_the_unit_of_the_response_does_not_stop_the_iterations(family, unit):
    plain = glm("size ~ x", D, family=family, link="log")
    scaled = plain.update(data=D.assign(size=D["size"] * unit))
    np.testing.assert_allclose(scaled.coef(), plain.coef() + np.log([unit, 1]), atol=1e-4)


def test_a_gaussian_fit_with_zero_weights_has_the_likelihood_of_lm():
    fits = [model("size ~ x", D, weights="k") for model in (lm, glm)]
    np.testing.assert_allclose(*([fit.loglik, fit.aic, fit.bic] for fit in fits))


def test_update_changes_the_family_and_takes_its_usual_link():
    fit = glm("k ~ x", D, family="poisson", link="sqrt")
    assert fit.update("~ . + g").link == "sqrt"
    assert fit.update(family="quasipoisson").link == "log"


@pytest.mark.filterwarnings("ignore::linreg.LinregWarning")
@pytest.mark.parametrize("link", ["probit", "cloglog", "cauchit"])
def test_steps_that_go_astray_do_not_end_above_the_null_deviance(link):
    for seed in range(15):
        rng = np.random.default_rng(seed)
        x, z = rng.standard_cauchy((2, 15))
        y = x + rng.logistic(size=15) > 0
        fit = glm("y ~ x + z", {"x": x, "z": z, "y": y}, family="binomial", link=link)
        assert fit.deviance <= fit.null_deviance, seed
