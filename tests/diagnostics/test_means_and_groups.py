"""Checks that follow the fitted mean, advice on overlap, and what `by` and `adjust` show."""

import numpy as np
import pandas as pd
import pytest

from linreg import glm, lm, load_data
from linreg.diagnostics.spread_and_shape import variance_trend


def normals(n, names="xz"):
    rng = np.random.default_rng(6)
    return rng, pd.DataFrame(rng.normal(size=(n, len(names))), columns=list(names))


RESPONSES = {
    "binomial": lambda rng, eta: eta + rng.logistic(size=len(eta)) > 0,
    "poisson": lambda rng, eta: rng.poisson(np.exp(eta)),
    "Gamma": lambda rng, eta: rng.gamma(4, np.exp(eta) / 4),
}


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("family", RESPONSES)
def test_a_curve_in_a_glm_is_found_and_mended(family, chunked):
    rng, data = normals(1500)
    data["y"] = RESPONSES[family](rng, 1 + data.z / 2 - 0.4 * data.x**2)
    source = (lambda: iter([data[:700], data[700:]])) if chunked else data
    fit = glm("y ~ x + z", source, family=family, link="log" if family == "Gamma" else None)
    finding = fit.diagnose()["non-linearity"]
    assert finding.terms[0] == "x"
    assert eval(finding.next_step).diagnose()["non-linearity"].verdict == "ok"


def test_the_score_test_is_half_the_explained_sum_of_squares():
    rng, data = normals(60)
    data = data.assign(y=data.x + rng.normal(0, np.exp(data.x / 2)), w=rng.uniform(1, 4, 60))
    fit = lm("y ~ x + z", data, weights="w")
    squares = data.w * fit.residuals() ** 2
    trend = lm("u ~ mean_y", {"u": squares / squares.mean(), "mean_y": fit.fitted()})
    expected = trend.anova()["Sum Sq"].iloc[0] / 2
    assert variance_trend(fit._fit).test.statistic == pytest.approx(expected)


def test_a_variance_that_grows_with_the_mean_is_seen_among_many_terms():
    rng, seen, by_terms = np.random.default_rng(6), 0, 0
    for _ in range(20):
        data = pd.DataFrame(rng.normal(size=(150, 20))).add_prefix("x")
        mean = data.sum(axis=1)
        fit = lm("y ~ .", data.assign(y=mean + rng.normal(0, np.exp(mean / 12))))
        seen += "non-constant variance" in fit.diagnose().problems
        by_terms += fit.bptest().p_value < 0.005
    assert seen >= 16 > 10 >= by_terms


@pytest.mark.parametrize("noise", [0, 0.05])
def test_no_advice_drops_the_treatment(noise):
    _, data = normals(100, "yz")
    data["treated"] = np.arange(100) % 2
    fit = lm("y ~ severity + treated", data.assign(severity=data.treated + noise * data.z))
    finding = fit.diagnose()["collinearity"]
    assert "treated" in finding.terms
    assert "treated" in eval(finding.next_step).index
    assert "update" not in finding.next_step


@pytest.mark.parametrize("method", ["bonferroni", "holm", "BH"])
def test_adjusted_p_values_come_with_simultaneous_intervals(method):
    fit = lm("y ~ x + z + I(2 * z)", normals(30, "xyz")[1])
    table = fit.tidy(conf_int=True, adjust=method)
    np.testing.assert_allclose(table[["conf.low", "conf.high"]], fit.confint(1 - 0.05 / 3))
    assert "all 3 at once (Bonferroni)" in repr(table)


def legend(figure):
    return [text.get_text() for text in figure.axes[0].get_legend().get_texts()][:-2]


def test_a_numeric_by_is_shown_at_three_quantiles():
    fit = lm("Sales ~ Price * Age", load_data("Carseats"))
    assert legend(fit.plot("fit", "Price", by="Age")) == ["30", "55", "76"]


@pytest.mark.parametrize("term", ["dose", "factor(g, levels = c('low', 'mid', 'high'))"])
def test_by_keeps_the_order_of_a_factor(term):
    data = normals(30, "xy")[1].assign(g=["mid", "high", "low"] * 10)
    data["dose"] = pd.Categorical(data.g, ["low", "mid", "high"])
    figure = lm(f"y ~ x + {term}", data).plot("fit", "x", by=term if term in data else "g")
    assert legend(figure) == ["low", "mid", "high"]
