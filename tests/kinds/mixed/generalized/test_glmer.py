"""glmer's arguments, notes and refusals."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from linreg import LinregError, LinregWarning, glm, glmer

ROWS = pd.read_csv(Path(__file__).with_name("rows.csv"))
FORMULA = "yes ~ x + f + (1 | g)"


def assert_same(fit, other):
    assert_allclose(fit.fixef().dropna(), other.fixef().dropna(), 1e-4, 1e-5)
    assert_allclose(fit.tidy()["std.error"].dropna(), other.tidy()["std.error"].dropna(), 1e-4)
    assert_allclose(fit.var_corr()["vcov"], other.var_corr()["vcov"], 1e-3, 1e-5)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from(["logit", "probit"]))
def test_counts_are_their_trials_in_any_order(seed, link):
    trials = ROWS.loc[ROWS.index.repeat(ROWS["size"])]
    trials = trials.assign(y=trials.groupby("row").cumcount() < trials["k"])
    right = "~ x + (x | g) + (1 | h)"
    assert_same(
        glmer(f"cbind(k, size - k) {right}", ROWS, "binomial", link=link),
        glmer(f"y {right}", trials.sample(frac=1, random_state=seed), "binomial", link=link),
    )


def test_nesting_is_found_however_it_is_written():
    rows = ROWS.assign(inner=ROWS["g"] % 3)
    assert_same(
        glmer("count ~ x + (1 | top / inner)", rows, "poisson"),
        glmer("count ~ x + (1 | top) + (1 | g)", rows, "poisson"),
    )


def test_rows_of_no_weight_are_left_out_and_their_group_is_unknown():
    fit = glmer(FORMULA, ROWS, "binomial", weights="1 * (g != 3)")
    other = glmer(FORMULA, ROWS, "binomial", subset="g != 3")
    assert_same(fit, other)
    assert (fit.nobs, fit.loglik) == (other.nobs, pytest.approx(other.loglik))
    new = ROWS[25:35]
    expected = other.predict(new, se_fit=True, allow_new_levels=True)
    assert_allclose(fit.predict(new, se_fit=True), expected, 1e-4)


def test_an_aliased_column_is_left_out():
    fit = glmer("yes ~ x + I(2 * x) + f + (1 | g)", ROWS, "binomial")
    assert np.isnan(fit.fixef()["I(2 * x)"])
    assert_same(fit, glmer(FORMULA, ROWS, "binomial"))


def test_an_aliased_random_column_adds_nothing():
    with pytest.warns(LinregWarning, match="Singular"):
        fit = glmer("yes ~ x + (x + I(2 * x) | g)", ROWS, "binomial")
    other = glmer("yes ~ x + (x | g)", ROWS, "binomial")
    assert_allclose(fit.predict(se_fit=True), other.predict(se_fit=True), 1e-4, 1e-5)


def test_a_refit_to_another_response_reaches_its_optimum():
    start, cold = (glmer(f"{y} ~ x + (x | g)", ROWS, "binomial")._fit for y in ("yes", "I(k > 2)"))
    assert start.refit(cold.data, start).loglik == pytest.approx(cold.loglik)


def test_the_icc_does_not_depend_on_the_centring_of_a_slope():
    fits = [glmer("count ~ x + (x | g)", ROWS.assign(x=ROWS["x"] + c), "poisson") for c in (0, 50)]
    assert fits[0].icc == pytest.approx(fits[1].icc, 1e-4)


def test_missing_rows_can_keep_their_places():
    fit = glmer("yes ~ gappy + (1 | g)", ROWS, "binomial", na_action="exclude")
    assert fit.residuals().isna().tolist() == ROWS["gappy"].isna().tolist()


def test_a_factor_is_a_response_and_polars_is_data():
    polars = pytest.importorskip("polars")
    rows = polars.DataFrame(ROWS.assign(yes=np.where(ROWS["yes"], "y", "n")).to_dict("list"))
    assert_same(glmer(FORMULA, "binomial", rows), glmer(FORMULA, ROWS, "binomial"))


def test_update_changes_the_family_link_and_nodes():
    fit = glmer(FORMULA, ROWS, "binomial", link="probit")
    assert_same(fit.update(nAGQ=5), glmer(FORMULA, ROWS, "binomial('probit')", nAGQ=5))
    assert fit.update(link="cloglog").link == "cloglog"
    assert fit.update("count ~ .", family="poisson").link == "log"


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
@pytest.mark.parametrize("side", [0, 1])
def test_a_row_far_out_on_its_own_side_changes_nothing(link, side):
    far = ROWS[:1].assign(x=1e4 * (2 * side - 1), yes=side)
    fit = glmer(FORMULA, pd.concat([ROWS, far]), "binomial", link=link)
    assert_same(fit, glmer(FORMULA, ROWS, "binomial", link=link))


def test_huge_counts_keep_their_digits():
    rows = ROWS.assign(y=(1e10 * np.exp(ROWS["x"] / 2 + np.sin(ROWS["g"]))).round())
    fit = glmer("y ~ x + (1 | g)", rows, "poisson")
    spread = np.sin(np.arange(1, 25)).std()
    assert fit.converged
    assert fit.var_corr()["sdcor"][0] == pytest.approx(spread, 1e-3)
    assert np.sqrt(fit.vcov().iloc[0, 0]) == pytest.approx(spread / np.sqrt(24), 1e-3)


@pytest.mark.parametrize("nodes", [1, 5])
def test_a_variance_of_zero_gives_the_glm(nodes):
    rows = pd.concat([ROWS[:40].assign(g=g) for g in range(4)])
    with pytest.warns(LinregWarning, match=r"in \(1 \| g\), the variance is 0"):
        fit = glmer(FORMULA, rows, "binomial", nAGQ=nodes)
    plain = glm("yes ~ x + f", rows, "binomial", epsilon=1e-14)
    assert fit.is_singular
    assert fit.var_corr()["vcov"][0] == 0
    assert_allclose(fit.summary().coefficients, plain.summary().coefficients, 1e-3, 1e-6)


def test_nearly_pure_groups_get_advice_that_works():
    rows = ROWS.assign(yes=(ROWS["g"] % 4 == 0) ^ (ROWS["row"] == 1))
    with pytest.warns(LinregWarning, match="Laplace's approximation is then poor. Try nAGQ=25"):
        fit = glmer("yes ~ (1 | g)", rows, "binomial")
    assert fit.update(nAGQ=25).converged


def test_proportions_without_their_trials_get_a_note():
    with pytest.warns(LinregWarning) as caught:
        glmer("k / size ~ x + (1 | g)", ROWS, "binomial")
    assert "give the numbers of trials as weights=" in str(caught[0].message)


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("I(x > 0) ~ x + (1 | g)", {}, "separation by x"),
        ("I(yes * (f != 'c')) ~ x + f + (x | g) + (1 | h)", {}, "separation by f"),
        ("I(yes * (f != 'c')) ~ x + f + (1 | g)", {"nAGQ": 5}, "separation by f"),
        ("I(count * (f != 'c')) ~ x + f + (1 | g)", {"family": "poisson"}, "separation by f"),
        ("I(g > 9) ~ x + (1 | g)", {}, "separation by g: no group has both"),
        ("I(0 * yes) ~ x + (1 | g)", {}, "same bound in every row"),
        ("yes ~ x", {}, r"no random term.*glm\(\)"),
        ("count ~ x + (1 | g)", {}, "must be between 0 and 1"),
        ("x ~ f + (1 | g)", {"family": "poisson"}, "must be zero or more"),
        ("yes ~ x + (0 + I(0 * x) | g)", {}, "0 in every row"),
        ("yes ~ x + (x | row)", {}, "720 random effects for 360 rows"),
        (FORMULA, {"subset": "g == 1"}, "only one group"),
        (FORMULA, {"family": "gaussian"}, r"use lmer\(\)"),
        (FORMULA, {"family": "quasibinomial"}, "For overdispersion"),
        (FORMULA, {"nAGQ": 0}, "at least 1"),
        (FORMULA, {"nAGQ": 101}, "at most 100"),
        ("yes ~ x + (x | g)", {"nAGQ": 3}, "needs a single random effect"),
        (FORMULA, {"data": lambda: [ROWS[:99], ROWS[99:]]}, "all the rows at once"),
    ],
)
def test_refusals(formula, options, words):
    with pytest.raises(LinregError, match=words):
        glmer(formula, **{"data": ROWS, "family": "binomial"} | options)


def test_too_many_crossed_effects_are_refused():
    row = np.arange(30_000)
    rows = {"y": row % 3, "a": row % 5003, "b": row % 5009}
    with pytest.raises(LinregError, match="the limit is 5,000"):
        glmer("y ~ (1 | a) + (1 | b)", rows, "poisson")


@pytest.mark.parametrize(
    ("term", "nodes"), [("(1 | g)", 1), ("(1 | g)", 25), ("(x | g)", 1)], ids=str
)
def test_a_threshold_in_each_group_is_separation(term, nodes):
    random, g = np.random.default_rng(1), np.arange(300) % 20
    x, threshold = random.normal(size=300), random.normal(size=20)[g]
    rows = pd.DataFrame({"y": x + threshold > 0, "x": x, "g": g})
    with pytest.raises(LinregError, match="separation within the groups of g"):
        glmer(f"y ~ x + {term}", rows, "binomial", nAGQ=nodes)
