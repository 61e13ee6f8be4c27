"""What `glm_nb` and the families with parameters do where R is no guide."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

from linreg import LinregError, LinregWarning, anova, compare, glm, glm_nb, lm
from linreg.fitting.generalized.families import family_of


def counts(seed=0, n=200, theta=2.0, level=1.0):
    random = np.random.default_rng(seed)
    d = pd.DataFrame(random.normal(size=(n, 2)), columns=["x", "z"])
    means = np.exp(level + d["x"] / 2) * random.gamma(theta, 1 / theta, n)
    return d.assign(y=random.poisson(means), g=random.choice(list("abc"), n))


D = counts()


def best_loglik(y, means):
    def misfit(log_theta):
        theta = np.exp(log_theta)
        return -stats.nbinom.logpmf(y, theta, theta / (theta + means)).sum()

    return -optimize.minimize_scalar(misfit, bounds=(-8, 12), method="bounded").fun


@pytest.mark.filterwarnings("ignore:There is no overdispersion")
@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from([0.1, 1, 30, 1e4]), st.sampled_from([0, 3, 12]))
def test_no_theta_has_a_higher_likelihood(seed, theta, level):
    d = counts(seed, 60, theta, level)
    fit = glm_nb("y ~ x", d)
    assert fit.converged
    assert fit.loglik > best_loglik(d["y"], fit.fitted()) - 1e-5


def test_with_no_overdispersion_it_is_the_poisson_fit_and_says_so():
    d = D.assign(y=np.random.default_rng(1).binomial(6, 0.5, len(D)))
    with pytest.warns(LinregWarning, match="no overdispersion.*family='poisson'"):
        fit = glm_nb("y ~ x", d)
    poisson = glm("y ~ x", d, "poisson")
    assert fit.theta == np.inf and np.isnan(fit.theta_se)
    assert fit.loglik == pytest.approx(poisson.loglik)
    np.testing.assert_allclose(fit.confint(), poisson.confint(), rtol=1e-6)
    assert "Theta:  Inf" in repr(fit.summary())


def test_one_huge_count_that_is_fitted_exactly_does_not_hide_the_overdispersion():
    d = pd.concat([D, pd.DataFrame({"y": [10**6], "x": 0.0, "g": "alone"})], ignore_index=True)
    assert glm_nb("y ~ x + g", d).theta == pytest.approx(glm_nb("y ~ x + g", D).theta, rel=0.05)


def test_a_level_of_zeros_is_separation():
    with pytest.warns(LinregWarning, match="separation by g") as caught:
        fit = glm_nb("y ~ x + g", D.assign(y=D["y"].where(D["g"] != "c", 0)))
    assert len(caught) == 1
    assert fit.theta == pytest.approx(glm_nb("y ~ x + g", D.query("g != 'c'")).theta, rel=1e-4)


def test_counts_that_are_all_zero_are_separation():
    with pytest.warns(LinregWarning) as caught:
        glm_nb("y ~ x", D.assign(y=0))
    assert "separation" in str(caught[0].message)


def test_maxit_also_limits_the_rounds_for_theta():
    with pytest.warns(LinregWarning, match="raise maxit="):
        assert not glm_nb("y ~ x", D, maxit=1).converged


def test_chunks_give_the_same_fit():
    whole = glm_nb("y ~ x + g", D)
    parts = glm_nb("y ~ x + g", lambda: (D[i : i + 70] for i in range(0, len(D), 70)))
    assert (parts.theta, parts.aic) == pytest.approx((whole.theta, whole.aic))
    np.testing.assert_allclose(parts.anova(test="Rao"), whole.anova(test="Rao"), rtol=1e-6)


def test_a_refit_estimates_theta_again():
    fit, small = glm_nb("y ~ x + z", D), glm_nb("y ~ x", D)
    assert fit.update("~ . - z").theta == fit.step().theta == small.theta != fit.theta
    assert fit.update(link="sqrt").theta == glm_nb("y ~ x + z", D, link="sqrt").theta
    assert anova(fit, small)["LR stat."][2] == pytest.approx(2 * (fit.loglik - small.loglik))


@pytest.mark.parametrize(
    "fit",
    [
        lambda: glm_nb("y ~ x", D),
        lambda: glm("y ~ x", D, "negative.binomial(2, sqrt)"),
        lambda: glm("y ~ x", D, "quasi(power(1/3), mu)"),
    ],
)
def test_a_family_is_built_again_from_plain_data(fit):
    fit = fit()
    family, means = fit._fit.family, np.array([0.5, 3.0])
    name, link, parameters = json.loads(json.dumps([fit.family, fit.link, family.parameters]))
    again = family_of(name, link, **parameters)
    assert (again.variance(means) == family.variance(means)).all()
    assert (again.link.inverse(means) == family.link.inverse(means)).all()
    assert repr(pickle.loads(pickle.dumps(fit)).summary()) == repr(fit.summary())


def test_a_variance_of_mu_squared_takes_zeros_and_solves_its_equations():
    fit = glm("y ~ x", counts(level=0), "quasi(log, mu^2)", epsilon=1e-14)
    relative = fit.residuals("response") / fit.fitted()
    assert [relative.sum(), relative @ D["x"]] == pytest.approx([0, 0], abs=1e-4)


def test_diagnose_offers_glm_nb_and_is_content_with_it():
    assert "glm_nb" in glm("y ~ x", D, "poisson").diagnose()["dispersion"].evidence
    assert glm_nb("y ~ x", D).diagnose()["dispersion"].verdict == "ok"


def test_poisson_and_negative_binomial_fits_are_compared_by_aic():
    poisson, fit = glm("y ~ x", D, "poisson"), glm_nb("y ~ x", D)
    assert compare(poisson, fit)["AIC"].tolist() == [poisson.aic, fit.aic]
    with pytest.raises(LinregError, match="compare"):
        anova(glm("y ~ 1", D, "negative.binomial(1)"), glm("y ~ x", D, "negative.binomial(2)"))


def test_the_data_and_the_family_come_in_either_order():
    expected = repr(glm("y ~ x", data=D, family="poisson"))
    assert repr(glm("y ~ x", D, "poisson")) == repr(glm("y ~ x", "poisson", D)) == expected
    assert repr(glm("y ~ x", "poisson", data=D)) == expected


def test_a_start_may_be_the_coefficients_of_a_smaller_fit():
    small = glm("y ~ x", D, "poisson")
    large = small.update("~ z + x", start=small.coef(), epsilon=1e-12)
    np.testing.assert_allclose(large.coef(), glm("y ~ z + x", D, "poisson").coef(), rtol=1e-6)
    assert len(large.update("~ . + g").coef()) == 5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: glm("y ~ x", D, "poisson", start=[1]), r"1 value.*2.*\(Intercept\), x"),
        (lambda: glm("y ~ x", D, "poisson", start={"w": 1}), "start names w"),
        (lambda: glm("y ~ x", D, "poisson", start="zero"), "must be numbers"),
        (lambda: glm("y ~ x", D, "poisson(identity)", start=[-1, 0]), "start gives"),
        (lambda: glm("y ~ x", D, maxit=0), "maxit must be"),
        (lambda: glm("y ~ x", D, epsilon=-1), "epsilon must"),
        (lambda: glm("y ~ x", D, "negative.binomial"), "glm_nb"),
        (lambda: glm("y ~ x", D, "negative.binomial(-2)"), "positive theta"),
        (lambda: glm("y ~ x", D, "quasi(log, mu^4)"), "variance must be one of"),
        (lambda: glm("y ~ x", D, "quasi(power(-1), mu)"), "positive power"),
        (lambda: glm("y ~ x", D, "poisson(theta = 2)"), "takes link"),
        (lambda: glm("y ~ x", D, "poisson", family="poisson"), "each once"),
        (lambda: glm("y ~ x", "poisson", D, D["z"]), "each once"),
        (lambda: glm("y ~ x", "counts.csv"), "read_csv"),
        (lambda: glm("y ~ x", D, control={"maxit": 50}), "maxit="),
        (lambda: glm_nb("x ~ z", D), "zero or more"),
        (lambda: glm_nb("y ~ x", D, link="logit"), "link must be one of"),
        (lambda: glm_nb("y ~ x", D).confint(method="exact"), "method must be"),
        (lambda: glm_nb("y ~ x", D).Anova(test="Rao"), "test must be"),
        (lambda: glm_nb("y ~ x", D).robust().Anova(test="LR"), "Wald"),
        (lambda: lm("y ~ x", D).anova(test="Rao"), "for a glm"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(LinregError, match=message):
        call()


def test_only_a_negative_binomial_fit_has_theta():
    with pytest.raises(AttributeError, match="glm_nb"):
        _ = glm("y ~ x", D, "poisson").theta
