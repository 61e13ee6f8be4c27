"""RESET on a robust fit, whatever was asked of the fit before, and diagnose's check."""

import numpy as np
import pandas as pd
import pytest

from linreg import glm, lm


def test_predicting_first_changes_nothing(fit_of, small):
    fit, fresh = (fit_of("plain").robust() for _ in range(2))
    fit.predict(small)
    assert fit.reset_test().statistic == fresh.reset_test().statistic


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_diagnose_seldom_takes_clusters_for_a_curve(family):
    rng, plain, clustered = np.random.default_rng(0), 0, 0
    for _ in range(20):
        x, shock = rng.normal(size=(2, 100)).repeat(20, axis=1)
        rows = {"firm": np.arange(2000) // 20, "x": x, "y": rng.poisson(np.exp(2 + 0.5 * shock))}
        fit = glm("y ~ x", rows, family=family)
        plain += "non-linearity" in fit.diagnose().problems
        clustered += "non-linearity" in fit.robust(cluster="firm").diagnose().problems
    assert plain >= 5
    assert clustered <= plain / 3


def clustered(rng, n_clusters, curve=0.0, errors="normal"):
    ids = np.arange(n_clusters).repeat(30)
    x, shock = rng.normal(size=(2, n_clusters))[:, ids]
    y = x + curve * x * x + shock + 2 * getattr(rng, errors)(size=len(ids))
    return pd.DataFrame({"id": ids, "x": x, "y": y})


@pytest.mark.parametrize("n_clusters", [3, 8, 20])
def test_diagnose_holds_its_level_with_few_clusters(n_clusters):
    rng = np.random.default_rng(0)
    fits = (lm("y ~ x", clustered(rng, n_clusters)).robust(cluster="id") for _ in range(40))
    assert sum(bool(fit.diagnose().problems) for fit in fits) <= 2


@pytest.mark.parametrize("n_clusters", [8, 20])
def test_reset_holds_its_level_with_few_clusters(n_clusters):
    rng = np.random.default_rng(0)
    fits = (lm("y ~ x", clustered(rng, n_clusters)).robust(cluster="id") for _ in range(60))
    assert sum(fit.reset_test().p_value < 0.05 for fit in fits) <= 6


def test_reset_finds_a_real_curve_in_clusters():
    rows = clustered(np.random.default_rng(0), 60, curve=1)
    assert lm("y ~ x", rows).robust(cluster="id").reset_test().p_value < 0.05


@pytest.mark.parametrize(
    ("fault", "check"),
    [({"curve": 1}, "non-linearity"), ({"errors": "exponential"}, "non-normality")],
)
def test_diagnose_finds_real_faults_in_clusters_and_in_chunks(fault, check):
    rows = clustered(np.random.default_rng(0), 60, **fault).assign(w=lambda d: d.index % 7 > 0)
    whole, parts, kept = (
        lm("y ~ x", data, weights="1 * w").robust(cluster="id").diagnose()[check]
        for data in (rows, lambda: iter([rows[:700], rows[700:]]), rows[rows.w])
    )
    assert whole.verdict == "problem"
    assert [parts.p_value, kept.p_value] == pytest.approx([whole.p_value] * 2, rel=1e-6, abs=0)


def test_a_small_p_value_says_why_it_is_ok():
    x = np.random.default_rng(0).normal(size=(2, 20_000))
    finding = lm("y ~ x", {"x": x[0], "y": x[0] + 0.04 * x[0] ** 2 + x[1]}).diagnose()
    assert finding["non-linearity"].verdict == "ok"
    assert "(Bonferroni, for 2 tests)" in finding["non-linearity"].evidence
    assert "an alarm needs a cut of 1%" in finding["non-linearity"].evidence


def test_diagnose_gives_the_robust_test_of_a_real_curve():
    x, z, noise = np.random.default_rng(1).normal(size=(3, 300))
    rows = {"x": x, "z": z, "y": z + x * x + noise}
    finding = lm("y ~ z + x", rows).robust("HC3").diagnose()["non-linearity"]
    t = lm("y ~ z + x + I(x^2)", rows).robust("HC3").summary().coefficients["t value"].iloc[-1]
    assert finding.terms[0] == "x"
    assert finding.statistic == pytest.approx(t * t)


def test_diagnose_sees_a_real_curve_in_a_robust_glm():
    rng = np.random.default_rng(2)
    x = rng.normal(size=400)
    rows = {"x": x, "y": rng.poisson(np.exp(1 + 0.3 * x - 0.2 * x * x))}
    finding = glm("y ~ x", rows, family="poisson").robust().diagnose()["non-linearity"]
    wider = glm("y ~ x + I(x^2)", rows, family="poisson").robust()
    p = wider.summary().coefficients["Pr(>|z|)"].iloc[-1]
    assert finding.terms == ("x",)
    assert finding.p_value == pytest.approx(2 * p, rel=1e-3, abs=0)  # one of two tests


def test_reset_is_the_same_for_a_predictor_far_from_zero():
    random = np.random.default_rng(0)
    t = random.uniform(0, 30, 200)
    rows = {"t": t, "y": random.normal(size=200) + t**2 / 500}
    near, far = (lm(f"y ~ {x}", rows).robust().reset_test() for x in ("t", "I(t + 1e9)"))
    assert far.statistic == pytest.approx(near.statistic, rel=1e-4)
