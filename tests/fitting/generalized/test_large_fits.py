"""Large fits start from a sample, and refits from a fit. Both must end where R's steps do."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest

from linreg import LinregWarning, glm, glm_nb
from linreg.fitting.bfgs import Descent
from tests.sources.cases import Counted

N = 60_000
BY_RS_STEPS = {"epsilon": 1e-13, "maxit": 60}  # under which no short cut is taken


@cache
def table(n=N):
    random = np.random.default_rng(n)
    d = pd.DataFrame(random.normal(size=(n, 4)), columns=["x", "z", "u", "v"])
    d["g"] = pd.Categorical(random.choice(list("abc"), n), list("abcr"))
    d.loc[n - 12 :, "g"] = "r"
    d["many"] = pd.Categorical(random.integers(25, size=n))
    d["flag"] = 1.0 * (d.index % (n // 10) == 7)
    d["years"], d["w"] = (
        np.exp(random.normal(size=n)),
        np.ceil(random.pareto(1.5, n)) * (d.index % 20 > 0),
    )
    d["wild"] = random.standard_t(2, n)
    eta = d["x"] / 2 - d["z"] / 3 + (d["g"] == "b") / 2
    d["hit"] = 1.0 * (random.logistic(size=n) < eta)
    d["rare"] = 1.0 * (random.logistic(size=n) < eta - np.log(n / 30))
    d["count"] = random.poisson(d["years"] * np.exp(eta))
    d["size"] = np.exp(eta) * random.gamma(2, 0.5, n)
    d["spread"] = random.poisson(3 * d["size"])
    return d


CASES = {
    "plain": ("hit ~ x + z", "binomial", {}),
    "probit": ("hit ~ x + z", "binomial(probit)", {}),
    "rare level": ("hit ~ x + z + g", "binomial", {}),
    "rare dummy": ("hit ~ x + flag", "binomial", {}),
    "rare events": ("rare ~ x + z", "binomial", {}),
    "long tails": ("hit ~ x + wild", "binomial", {}),
    "many levels": ("hit ~ x * many + g", "binomial", {}),
    "weights": ("count ~ x + g", "poisson", {"weights": "w"}),
    "offset": ("count ~ x + z + offset(log(years))", "poisson", {}),
    "trials": ("cbind(count, spread) ~ x + z", "quasibinomial", {}),
    "aliased": ("hit ~ x + z + I(x - z) + u", "binomial", {}),
    "far from zero": ("hit ~ I(x + 1e6) + I(z / 1e6)", "binomial", {}),
    "no intercept": ("count ~ 0 + g + x", "poisson", {}),
    "gamma": ("size ~ x + z + g", "Gamma(log)", {}),
    "out of range": ("size ~ x + z", "Gamma", {}),
}


def assert_same_fit(got, best):
    estimates, errors = best.summary().coefficients.to_numpy()[:, :2].T
    found = got.summary().coefficients.to_numpy()
    assert np.abs((found[:, 0] - estimates) / errors).max() < 2e-3
    np.testing.assert_allclose(found[:, 1], errors, rtol=1e-3)
    assert got.deviance == pytest.approx(best.deviance, rel=1e-8)
    assert got.converged and got.rank == best.rank


@pytest.mark.parametrize("name", CASES)
def test_a_large_fit_reaches_the_optimum(name):
    formula, family, options = CASES[name]
    best = glm(formula, table(), family, **options, **BY_RS_STEPS)
    assert_same_fit(glm(formula, table(), family, **options), best)


@pytest.mark.parametrize("name", ["rare level", "weights", "offset"])
def test_sorted_chunks_reach_it_in_fewer_passes(name):
    formula, family, options = CASES[name]
    d = table().sort_values([formula.split()[0], "x"])
    quick, slow = (Counted([d[i : i + 11_000] for i in range(0, N, 11_000)]) for _ in range(2))
    got, best = (
        glm(formula, quick, family, **options),
        glm(formula, slow, family, **options, **BY_RS_STEPS),
    )
    assert quick.passes <= 5 < slow.passes
    assert_same_fit(got, best)


def test_a_large_negative_binomial_fit_reaches_the_optimum():
    got, best = (glm_nb("spread ~ x + z + g", table(), **how) for how in ({}, BY_RS_STEPS))
    assert_same_fit(got, best)
    assert (got.theta, got.theta_se) == pytest.approx((best.theta, best.theta_se), rel=1e-4)


@pytest.mark.parametrize(
    ("formula", "term"),
    [("I(hit * (g != 'r')) ~ x + g", "g"), ("I(hit * (1 - flag)) ~ x + flag", "flag")],
)
def test_separation_in_a_few_rows_of_many_is_found(formula, term):
    with pytest.warns(LinregWarning, match=f"separation by {term}:"):
        glm(formula, table(), "binomial")


def test_a_sample_that_is_separated_does_not_mislead():
    d = table().assign(hit=lambda d: 1.0 * ((d["x"] > 0) ^ (d.index % 20_000 == 1)))
    assert_same_fit(glm("hit ~ x", d, "binomial"), glm("hit ~ x", d, "binomial", **BY_RS_STEPS))


@pytest.mark.parametrize("name", [name for name in CASES if name != "many levels"])
def test_refits_from_the_fit_agree_with_refits_from_afresh(name):
    formula, family, options = CASES[name]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", LinregWarning)
        got, best = (
            glm(formula, table(900), family, **options, **how) for how in ({}, BY_RS_STEPS)
        )
        for verb in (
            lambda fit: fit.Anova().iloc[:, :2],
            lambda fit: fit.anova()["Resid. Dev"],
            lambda fit: fit.add1("~ . + v + many")["Deviance"],
            lambda fit: fit.confint(),
        ):
            np.testing.assert_allclose(verb(got), verb(best), rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("response", "family"), [("rare", "binomial"), ("count", "poisson")])
@pytest.mark.filterwarnings("ignore::linreg.LinregWarning")
def test_step_takes_the_moves_that_it_would_after_finishing_every_refit(seed, response, family):
    d = table(900).sample(300, random_state=seed)
    fit = glm(f"{response} ~ x + z + u + v + g + wild", d, family)
    assert fit.step("~ .^2").formula == fit.step("~ .^2", trace=True).formula


def test_cross_validation_from_the_fit_gives_the_same_error():
    got, best = (glm("count ~ x + z", table(900), "poisson", **how) for how in ({}, BY_RS_STEPS))
    assert got.cv(5).error == pytest.approx(best.cv(5).error, rel=1e-6)


def test_the_refits_of_a_table_share_their_passes():
    source = Counted([table(900)[:400], table(900)[400:]])
    fit = glm("hit ~ x + z + u + v + wild + years", source, "binomial")
    before = source.passes
    fit.Anova()
    assert source.passes - before <= 6


def test_a_descent_learns_a_curvature_that_it_was_given_wrong():
    curvature, best = np.diag([1.0, 1.8, 0.3]), np.array([1.0, 2.0, 3.0])
    descent = Descent(np.zeros(3), np.eye(3))
    for _ in range(12):
        gap = best - descent.coefficients
        descent.advance(gap @ curvature @ gap, curvature @ gap)
    np.testing.assert_allclose(descent.coefficients, best, rtol=1e-6)
