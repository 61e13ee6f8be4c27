"""Several responses give what each would give by itself."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import LinregError, LinregWarning, anova, aov, compare, lm, manova, vif

BOTH = "cbind(y, u) ~ x + group"


def with_responses(d, count):
    values = 1e6 + np.random.default_rng(count).normal(size=(len(d), count))
    names = [f"r{j}" for j in range(count)]
    return d.join(pd.DataFrame(values, d.index, names)), f"cbind({', '.join(names)})"


@pytest.mark.parametrize("in_chunks", [False, True])
@pytest.mark.parametrize("count", [3, 66])
@pytest.mark.parametrize(
    ("right", "options"),
    [
        ("x + twice + group", {}),
        ("0 + a + gappy + offset(x)", {"weights": "w - 1"}),
        ("I(x + 1e6)", {"subset": "number > 2"}),
    ],
)
def test_each_response_is_fitted_as_if_alone(d, in_chunks, count, right, options):
    data, left = with_responses(d, count)
    source = (lambda: (data[i : i + 25] for i in (0, 25, 50))) if in_chunks else data
    fit, alone = lm(f"{left} ~ {right}", source, **options), lm(f"r1 ~ {right}", data, **options)
    table = fit.tidy(conf_int=True).query("response == 'r1'")
    assert_allclose(table.iloc[:, 2:], alone.tidy(conf_int=True).iloc[:, 1:], rtol=1e-6)
    assert_allclose(fit.residuals("pearson")["r1"], alone.residuals("pearson"), atol=1e-7)
    assert_allclose(fit.predict(data)["r1"], alone.predict(data))
    assert_allclose(fit.summary_aov().loc["r1"], alone.anova(), rtol=1e-6)
    assert_allclose([fit.sigma["r1"], fit.r_squared["r1"]], [alone.sigma, alone.r_squared], 1e-6)
    assert_allclose(fit["r1"].cooks_distance(), alone.cooks_distance(), atol=1e-7)


def test_many_responses_have_the_same_multivariate_test_in_any_basis(d):
    data, left = with_responses(d, 66)
    Y = data.iloc[:, -66:].cumsum(axis="columns")
    assert len(Y) == 72
    assert_allclose(manova("Y ~ a", d).summary(), manova(f"{left} ~ a", data).summary(), 1e-5)


def test_nothing_is_responses_by_responses(d):
    Y = np.random.default_rng(0).normal(size=(72, 3000))
    tracemalloc.start()
    fit = lm("Y ~ x + group", d)
    shown = [fit, fit.tidy(), fit.confint(), fit.coef(), fit.summary_aov(), fit["Y9"].summary()]
    longest = max(len(repr(result)) for result in shown)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * Y.nbytes
    assert longest < 10_000


def test_one_response_keeps_the_rows_that_all_share(d):
    fit = lm("cbind(gappy, log(v)) ~ x", d)
    assert fit.responses == ["gappy", "log(v)"]
    one = pickle.loads(pickle.dumps(fit))["log(v)"]
    assert (one.formula, one.nobs, one.update(". ~ 1").nobs) == ("log(v) ~ x", 66, 66)
    assert repr(one.summary()) in repr(fit.summary())


def test_a_frame_of_responses_names_them(d):
    Y = d[["y", "u"]].set_axis(["a b", "<i>"], axis="columns")
    fit = lm("Y ~ x", d)
    assert list(fit.coef()) == list(Y)
    assert_allclose(fit["<i>"].update(". ~ . + a").coef(), lm("u ~ x + a", d).coef())
    for result in fit, fit.summary(), fit.summary_aov(), fit.tidy(), aov("Y ~ x", d):
        assert "<i>" not in result._repr_html_()


def test_update_changes_the_number_of_responses(d):
    assert lm("y ~ x", d).update("cbind(., u) ~ .").responses == ["y", "u"]
    assert lm(BOTH, d).update("u ~ .").formula == "u ~ x + group"


@pytest.mark.parametrize("count", [3, 66])
def test_a_constant_response_gets_no_tests(d, count):
    data, left = with_responses(d, count)
    with pytest.warns(LinregWarning, match="mean nothing: r1"):
        table = lm(f"{left} ~ x", data.assign(r1=0.1)).tidy()
    assert table.index[table["p.value"].isna()].tolist() == [3]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: vif(lm(BOTH, d)), r"fit\['y'\]"),
        (lambda d: lm(BOTH, d).plot(), r"fit\['y'\]"),
        (lambda d: lm(BOTH, d).aic, r"fit\['y'\]"),
        (lambda d: lm(BOTH, d).predict(d, interval="confidence"), r"fit\['y'\]"),
        (lambda d: compare(lm(BOTH, d), lm("y ~ x", d)), r"fit\['y'\]"),
        (lambda d: lm(BOTH, d)["z"], "They are y, u"),
        (lambda d: lm("cbind(y, u, v) ~ x", d[:4]).anova(), "3 responses .* has 2"),
        (lambda d: manova("cbind(y, u, v) ~ x + Error(block)", d).summary(), "stratum block"),
        (lambda d: lm("cbind(y, u, y - u) ~ x", d).Anova(), "Leave out y - u"),
        (lambda d: lm(BOTH, d).anova(test="F"), "'Pillai', 'Wilks'"),
        (lambda d: anova(lm(BOTH, d), lm("cbind(y, u) ~ a", d)), "not nested"),
        (lambda d: anova(lm(BOTH, d), lm("cbind(y, v) ~ x", d)), "different responses"),
        (lambda d: anova(lm(BOTH, d), lm("cbind(y, u, v) ~ x", d)), "different responses"),
        (lambda d: manova("y ~ a", d), "several responses"),
        (lambda d: manova(BOTH, d, test="Wilks"), r"summary\(test=\)"),
        (lambda d: lm("cbind(y, group) ~ x", d), "must be numeric"),
    ],
)
def test_refusals(d, call, message):
    with pytest.raises(LinregError, match=message):
        call(d)
