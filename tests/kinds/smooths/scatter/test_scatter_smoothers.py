"""smooth_spline and loess, against R (record.R) and against their definitions."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot
from numpy.testing import assert_allclose
from scipy.interpolate import make_smoothing_spline

from linreg import LinregError, compare, lm, load, loess, smooth_spline
from tests.storage.frozen import assert_file_opens

R = json.loads(Path(__file__).with_name("recorded.json").read_text())
D, NEW = pd.DataFrame(R["data"]), pd.DataFrame(R["new"])
BOTH = pytest.mark.parametrize("fitter", [smooth_spline, loess])


@pytest.mark.parametrize("case", R["splines"])
def test_a_spline_is_rs(case):
    weights = "w" if case["weighted"] else None
    fit = smooth_spline(f"y ~ {case['x']}", D, weights=weights, **case["options"])
    assert_allclose([fit.df, fit.spar, fit.lambda_, fit.cv_crit], case["figures"], 1e-4)
    assert_allclose(fit.predict(NEW), case["predict"], 1e-4, 1e-5)
    for ours, theirs in zip(repr(fit).splitlines()[-3:], case["printed"][-3:], strict=True):
        assert ours.split(":")[0] == theirs.split(":")[0]
        assert float(ours.split()[-1]) == pytest.approx(float(theirs.split()[-1]), 1e-4)


@pytest.mark.parametrize("case", R["locals"])
def test_loess_is_rs_direct_fit(case):
    fit = loess(case["formula"], D, weights="w" if case["weighted"] else None, **case["options"])
    found = fit.predict(NEW, se_fit=True)
    assert_allclose(found["fit"], case["predict"], 1e-8)
    assert_allclose(fit.fitted(), case["fitted"], 1e-8, 1e-10)
    assert_allclose(found["se_fit"] / fit.sigma, np.array(case["se"]) / case["figures"][2], 1e-7)
    if not case["weighted"]:  # R's deltas take no account of weights
        assert_allclose([fit.df, fit.enp, fit.sigma, fit.df_residual], case["figures"], 1e-8)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from([0.05, 0.3, 1.0]), st.integers(0, 2), st.booleans())
def test_running_sums_give_the_weighted_regression(seed, span, degree, is_skewed):
    random = np.random.default_rng(seed)
    x = 1e4 + (random.lognormal(0, 2, 3000) if is_skewed else random.random(3000))
    y = random.normal(size=3000)
    fit = loess("y ~ x", {"x": x, "y": y}, span=span, degree=degree)
    found = fit.predict(se_fit=True).to_numpy()
    for row in (0, 1, x.argmin(), x.argmax()):
        u = (x - x[row]) / np.sort(abs(x - x[row]))[int(3000 * span) - 1]
        root = (1 - abs(u) ** 3).clip(0) ** 1.5
        hat = np.linalg.pinv(np.vander(u, degree + 1) * root[:, None])[-1] * root
        assert_allclose(found[row], [hat @ y, fit.sigma * np.linalg.norm(hat)], 1e-6, 1e-8)


@pytest.mark.parametrize("centres", [[0, 1e4], [0, 1e3, 2e3], [0, 1e5, 2.7e5, 5e5]])
@pytest.mark.parametrize("degree", [1, 2])
def test_far_apart_clumps_give_the_weighted_regression_without_a_solve_for_each(centres, degree):
    random = np.random.default_rng(0)
    x, y = random.choice(centres, 1000) + random.normal(size=1000), random.normal(size=1000)
    fit = loess("y ~ x", {"x": x, "y": y}, degree=degree)
    u = (x - x[:, None]) / np.sort(abs(x - x[:, None]))[:, [749]]
    root = (1 - abs(u) ** 3).clip(0) ** 1.5
    q, r = np.linalg.qr(u[..., None] ** np.arange(degree + 1) * root[..., None])
    hat = np.linalg.solve(r, q.swapaxes(1, 2))[:, 0] * root
    assert_allclose(fit.fitted(), hat @ y, atol=1e-8)
    assert_allclose([fit.df, fit.enp], [hat.trace(), np.square(hat).sum()], 1e-8)
    assert sum(len(alone) for *_, alone in fit._fit._own._solved) < 20


def test_with_a_knot_at_every_value_it_is_the_natural_smoothing_spline():
    rows = D.drop_duplicates("x").head(40).sort_values("x")
    fit, x = smooth_spline("y ~ x", rows, df=6), (rows.x - rows.x.min()) / np.ptp(rows.x)
    assert_allclose(fit.fitted(), make_smoothing_spline(x, rows.y, lam=fit.lambda_)(x), atol=2e-3)


def test_the_smoothness_does_not_depend_on_the_units():
    expected = smooth_spline("y ~ x", D).df
    assert smooth_spline("I(1e170 * y) ~ I(x / 1e50)", D).df == pytest.approx(expected, 1e-5)


def test_the_df_are_met_however_skewed_x_is():
    x = np.random.default_rng(0).lognormal(0, 3, 2000)
    rows = {"x": x, "y": np.log(x)}
    assert smooth_spline("y ~ x", rows, df=4).df == pytest.approx(4)
    assert_allclose(smooth_spline("y ~ x", rows, df=2).fitted(), lm("y ~ x", rows).fitted(), 1e-6)


@BOTH
def test_a_line_is_reproduced_and_continued(fitter):
    assert_allclose(fitter("I(3 - 2 * x) ~ x", D).predict(NEW), 3 - 2 * NEW.x, atol=1e-8)
    assert_allclose(fitter("I(0 * x + 3) ~ x", D).predict(NEW), 3)


@BOTH
def test_missing_values_zero_weights_and_subsets_leave_out_the_same_rows(fitter):
    kept = D.z > 42
    expected = fitter("y ~ log(x)", D[kept]).predict(NEW[1:])
    padded = fitter("y ~ log(x)", D.assign(x=D.x.where(kept)), na_action="exclude")
    weighted = fitter("y ~ log(x)", D, weights=1.0 * kept)
    subset = fitter("y ~ log(x)", pl.DataFrame(R["data"]), subset="z > 42")
    for fit in (padded, weighted, subset, pickle.loads(pickle.dumps(subset))):
        assert_allclose(fit.predict(NEW[1:]), expected)
    assert padded.residuals().isna().equals(~kept)
    assert weighted.fitted().notna().sum() == len(D)
    assert padded.predict({"x": [np.nan]}).isna().all()


@BOTH
def test_cv_refits_without_each_fold(fitter):
    fit, folds = fitter("y ~ x", D), np.arange(len(D)) % 3
    errors = [
        D.y[folds == k] - fit.update(data=D[folds != k]).predict(D[folds == k]) for k in range(3)
    ]
    assert fit.cv(folds).error == pytest.approx(np.square(pd.concat(errors)).mean())
    assert len(compare(fit, lm("y ~ x", D), folds=3)) == 2


def test_between_few_distinct_values_the_degree_falls():
    rows = pd.DataFrame({"x": np.arange(200) % 10}).eval("y = 100 + x")
    fit = loess("y ~ x", rows, span=0.15)
    assert_allclose(fit.predict({"x": [3, 3.5]}), [103, 103.5])


def test_a_spline_is_saved_and_loess_says_why_it_is_not(tmp_path):
    assert_file_opens("smooth_spline", lambda rows: smooth_spline("y ~ x", rows, df=5))
    (fit := smooth_spline("y ~ x", D, cv=True)).save(tmp_path / "fit")
    assert repr(load(tmp_path / "fit")) == repr(fit)
    with pytest.raises(LinregError, match="training rows"):
        loess("y ~ x", D).save(tmp_path / "other")


def test_the_plots_show_the_fit():
    fit = smooth_spline("y ~ log(x)", D)
    x, y = fit.plot().axes[0].lines[0].get_data()
    assert_allclose(y, fit.predict({"x": x}))
    assert len(loess("y ~ x", D).plot().axes[0].collections) == 2  # the rows and a band
    assert loess("y ~ x + z", D).plot().axes[0].get_ylabel() == "z"
    pyplot.close("all")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: smooth_spline("y ~ x + z", D), "one predictor"),
        (lambda: smooth_spline("y ~ factor(z)", D), "is a factor"),
        (lambda: smooth_spline("y ~ sign(x - 2)", D), "needs 4 distinct"),
        (lambda: smooth_spline("y ~ z", D, df=99), "df must be a number from 2"),
        (lambda: smooth_spline("y ~ z", D, df="4"), "df must be a number from 2"),
        (lambda: smooth_spline("y ~ z + offset(x)", D), "no offset"),
        (lambda: loess("y ~ x + z + w", D), "one or two predictors"),
        (lambda: loess("y ~ 1", D), "one or two predictors"),
        (lambda: loess("y ~ x", D, span=0.01), "too small.* for degree 2. Use span=0.02 "),
        (lambda: loess("y ~ z", D, span=0.03), "too small.* the ties"),
        (lambda: loess("y ~ x", D, span=0), "positive number"),
        (lambda: loess("y ~ x", D, degree=3), "0, 1 or 2"),
        (lambda: loess("y ~ x + I(0 * z)", D), "is constant"),
        (lambda: loess("y ~ x", D).update(df=3), "has no df="),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(LinregError, match=message):
        call()


def test_leaving_one_out_survives_a_far_value_of_x():
    x = np.linspace(0, 1, 300)
    y = np.sin(6 * x) + np.random.default_rng(0).normal(0, 0.3, len(x))
    near = smooth_spline("y ~ x", {"x": x[:-1], "y": y[:-1]}, cv=True)
    far = smooth_spline("y ~ x", {"x": np.r_[x[:-1], 1e6], "y": y}, cv=True)
    assert_allclose(far.cv_crit, near.cv_crit, 0.02)
