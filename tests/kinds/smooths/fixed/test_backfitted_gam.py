"""The book's terms in gam, against R's package gam (record.R) and against their definitions."""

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

from linreg import (
    LinregError,
    LinregWarning,
    anova,
    compare,
    gam,
    glm,
    lm,
    load,
    loess,
    regtable,
    smooth_spline,
)
from tests.storage.frozen import assert_file_opens

R = json.loads(Path(__file__).with_name("recorded.json").read_text())
D, NEW = pd.DataFrame(R["data"]), pd.DataFrame(R["new"])
FORMULAS = pytest.mark.parametrize(
    "formula", ["y ~ s(x, 4) + g", "y ~ g + lo(x) + s(z, 3)", "y ~ lo(x, z, span = 0.4) + g"]
)


@pytest.mark.parametrize("case", R["fits"], ids=lambda case: case["formula"])
def test_it_is_rs_fit(case):
    """R's search for each term's df stops a little early."""
    fit = gam(case["formula"], D, case["family"], weights="w" if case["weighted"] else None)
    summary = fit.summary()
    figures = [fit.deviance, fit.null_deviance, fit.df_residual, summary.dispersion]
    assert_allclose(figures, case["figures"], 3e-4)
    assert fit.coef().to_dict() == pytest.approx(case["coef"], 2e-3, 1e-4)
    assert_allclose(fit.fitted(), case["fitted"], 1e-3, 1e-3)
    assert_allclose(fit.residuals("pearson"), case["pearson"], atol=2e-3)
    assert_allclose(fit.predict(NEW), case["predict"], atol=1e-3)
    assert_allclose(summary.parametric_anova["Sum Sq"], case["squares"], 2e-3, 2e-3)
    assert_allclose(fit.anova().iloc[:, 1].dropna(), case["statistics"], 3e-3)
    if case["family"] != "quasipoisson":
        assert fit.aic == pytest.approx(case["aic"], 1e-4)


def test_the_errors_are_rs_for_one_smooth_and_allow_for_concurvity_among_several():
    one, several = (gam(case["formula"], D).predict(se_fit=True) for case in R["fits"][:2])
    assert_allclose(one["se_fit"], R["fits"][0]["se"], 2e-3)
    assert_allclose(several["se_fit"], R["fits"][1]["se"], 0.25)
    rows = D.assign(bend=np.sin(D.x) + D.w / 20)
    alone = lm("y ~ bend + x", rows).summary().coefficients.loc["bend", "Std. Error"]
    assert gam("y ~ bend + s(x, 6)", rows).vcov().loc["bend", "bend"] > (3 * alone) ** 2


def test_nested_fits_are_tested_as_in_r():
    small, large = gam("y ~ z + s(x, 5)", D), gam("y ~ s(z, 3) + s(x, 5)", D)
    assert_allclose(anova(small, large, test="F").iloc[1, :5], R["anova"][:5], 1e-3)
    by_deletion = large.Anova().loc["s(z, 3)"]
    assert by_deletion["F"] == pytest.approx(anova(large.update("~ s(x, 5)"), large).loc[2, "F"])
    assert gam("y ~ s(x, 4) + g * z", D).Anova(3)["Df"].tolist() == [4, 2, 1, 2]


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.floats(1.5, 12), st.floats(0.2, 1))
def test_one_term_alone_is_the_scatterplot_smoother(df, span):
    spline = smooth_spline("y ~ x", D, df=df + 1, weights="w")
    assert_allclose(gam(f"y ~ s(x, {df})", D, weights="w").predict(NEW), spline.predict(NEW), 1e-7)
    rows = D.drop_duplicates("x")
    fit, local = gam(f"y ~ lo(x, span = {span})", rows), loess("y ~ x", rows, span=span, degree=1)
    # Backfitting leaves no line in the residuals.
    line = lm("e ~ x", rows.assign(e=local.residuals()))
    assert_allclose(fit.predict(NEW), local.predict(NEW) + line.predict(NEW), atol=1e-8)
    assert fit.edf == pytest.approx(local.df)


def test_one_df_is_a_glm():
    fit, line = gam("count ~ s(x, 1) + g", D, "poisson"), glm("count ~ x + g", D, "poisson")
    assert_allclose(
        fit.summary().coefficients.iloc[:, :2], line.summary().coefficients.iloc[:, :2], 1e-4
    )
    assert fit.aic == pytest.approx(line.aic)


@FORMULAS
def test_the_verbs_see_the_curves(formula):
    fit = gam(formula, D)
    terms = fit.predict(NEW, type="terms")
    assert_allclose(terms.sum(axis=1) + terms.attrs["constant"], fit.predict(NEW))
    assert_allclose(fit.predict(D), fit.fitted())
    assert np.square(fit.residuals()).sum() == pytest.approx(fit.deviance)
    typical = fit.predict(NEW.assign(x=D.x.mean(), z=D.z.mean()), se_fit=True)
    assert_allclose(fit.emmeans("g")[["estimate", "SE"]], typical)
    slope = (fit.predict(D.assign(x=D.x + 1e-6)) - fit.predict(D.assign(x=D.x - 1e-6))) / 2e-6
    assert fit.avg_slopes("x").loc[0, "estimate"] == pytest.approx(slope.mean(), abs=5e-3)
    assert fit.tidy()["term"].tolist() == fit.model_matrix().columns.tolist()
    assert fit.boot(5).index.equals(fit.confint().index)
    assert "g (b)" in repr(regtable(fit))
    assert len(compare(fit, lm("y ~ x", D), folds=2)) == 2
    assert repr(pickle.loads(pickle.dumps(fit.summary()))) == repr(fit.summary())
    assert_allclose(pickle.loads(pickle.dumps(fit)).predict(NEW), fit.predict(NEW))
    assert len(fit.plot("terms").axes) == len(terms.columns)
    pyplot.close("all")


@FORMULAS
def test_cv_refits_without_each_fold(formula):
    fit, folds = gam(formula, D), np.arange(len(D)) % 3
    errors = [
        D.y[folds == k] - fit.update(data=D[folds != k]).predict(D[folds == k]) for k in range(3)
    ]
    assert fit.cv(folds).error == pytest.approx(np.square(pd.concat(errors)).mean())


@FORMULAS
def test_missing_values_zero_weights_and_subsets_leave_out_the_same_rows(formula):
    kept = D.z > 20
    expected = gam(formula, D[kept]).predict(NEW, se_fit=True)
    padded = gam(formula, D.assign(x=D.x.where(kept)), na_action="exclude")
    subset = gam(formula, pl.DataFrame(R["data"]), subset="z > 20")
    for fit in (padded, subset, gam(formula, D, weights=1.0 * kept)):
        assert_allclose(fit.predict(NEW, se_fit=True), expected, 1e-7)
    assert padded.residuals().isna().equals(~kept)
    assert padded.predict(NEW.assign(x=[1, np.nan, 2])).isna().tolist() == [False, True, False]


def test_a_repeated_line_is_aliased():
    fit = gam("y ~ x + s(x, 4) + g", D)
    assert fit.coef().isna().tolist() == [False, False, True, False, False]
    expected = gam("y ~ s(x, 4) + g", D).predict(NEW, se_fit=True)
    assert_allclose(fit.predict(NEW, se_fit=True), expected, 1e-7)


def test_the_arguments_may_come_in_any_order():
    assert gam("y ~ s(df = 3, x)", D).deviance == gam("y ~ s(x, 3)", D).deviance


def test_the_errors_of_lo_are_those_of_loess():
    rows = D.drop_duplicates("x")
    ours = gam("y ~ lo(x, span = 0.2)", rows).predict(se_fit=True)["se_fit"]
    ratios = ours / loess("y ~ x", rows, span=0.2, degree=1).predict(se_fit=True)["se_fit"]
    assert_allclose(ratios, 1, 0.05)


@pytest.mark.parametrize("degree", [1, 2])
def test_interpolating_among_dense_rows_hardly_moves_the_errors_of_lo(degree, monkeypatch):
    random = np.random.default_rng(0)
    x, new = random.gamma(2, size=1500), {"x": np.linspace(-1, 15, 400)}
    fit = gam(f"y ~ lo(x, degree = {degree})", {"x": x, "y": np.sin(x) + random.normal(size=1500)})
    monkeypatch.setattr("linreg.kinds.smooths.fixed.terms.MANY_ROWS", 400)
    found = fit.predict(new, se_fit=True)
    monkeypatch.setattr("linreg.kinds.smooths.fixed.terms.DENSE_GAP", 0.0)
    exact = fit.predict(new, se_fit=True)
    assert_allclose(found["fit"], exact["fit"], atol=1e-8)
    assert_allclose(found["se_fit"], exact["se_fit"], 1e-3)


def test_the_slope_of_lo_at_a_point_has_its_exact_error(monkeypatch):
    random = np.random.default_rng(0)
    x, at = random.uniform(0, 10, 1500), {"x": np.linspace(1, 9, 30)}
    fit = gam("y ~ lo(x)", {"x": x, "y": np.sin(x) + random.normal(size=1500)})
    found = fit.emtrends("x", var="x", at=at)["SE"]
    monkeypatch.setattr("linreg.kinds.smooths.fixed.terms.DENSE_GAP", 0.0)
    assert_allclose(found, fit.emtrends("x", var="x", at=at)["SE"])


def test_a_narrow_lo_has_an_average_slope_for_all_its_corners():
    random = np.random.default_rng(0)
    x = np.r_[random.uniform(10, 11, 2000), 20.0]
    fit = gam("y ~ lo(x, span = 0.05)", {"x": x, "y": 2 * x + random.normal(size=len(x))})
    slope = fit.avg_slopes().iloc[0]
    assert abs(slope["estimate"] - 2) < 2 * slope["SE"] < 1


def test_the_errors_of_a_surface_stay_moderate_in_an_empty_corner():
    rows = D.assign(a=D.x / D.x.std(), b=D.x / D.x.std() + D.z / D.z.std() / 2)
    corner = {"a": [rows.a.min()], "b": [rows.b.max()]}
    ours = gam("y ~ lo(a, b)", rows).predict(corner, se_fit=True)["se_fit"]
    theirs = loess("y ~ a + b", rows, span=0.5, degree=1).predict(corner, se_fit=True)["se_fit"]
    assert_allclose(ours, theirs, 0.3)


def test_separation_is_reported():
    with pytest.warns(LinregWarning, match="separation by g"):
        gam("I(y > 0.5 & g != 'c') ~ s(x, 3) + g", D, "binomial")


def test_splines_are_saved_and_lo_says_why_it_is_not(tmp_path):
    assert_file_opens("gam_fixed", lambda rows: gam("count ~ s(x, 3) + g", rows, "poisson"))
    (fit := gam("y ~ s(x, 4) + s(z, 3) + g", D)).save(tmp_path / "fit")
    assert repr(load(tmp_path / "fit").summary()) == repr(fit.summary())
    assert_allclose(load(tmp_path / "fit", data=D).residuals(), fit.residuals())
    with pytest.raises(LinregError, match="training rows"):
        gam("y ~ lo(x)", D).save(tmp_path / "other")


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("s(g, 4)", "factor cannot be smoothed"),
        ("lo(x, g)", "factor cannot be smoothed"),
        ("s(w, 4)", "4 distinct values allow at most 3"),
        ("s(x, 0.5)", "at least 1"),
        ("s(x, 4, by = g)", "takes nothing else"),
        ("s(x, 4) + s(z)", "terms of one sort"),
        ("s(x, 4):g", "term by itself"),
        ("lo(x, 0.3)", "span must be named"),
        ("lo(x, z, w)", "one or two variables"),
        ("lo(z, span = 0.1)", "too small.* distinct values"),
        ("lo(0 * z)", "is constant"),
    ],
)
def test_bad_input_is_explained(right, message):
    with pytest.raises(LinregError, match=message):
        gam(f"y ~ {right}", D)


def test_a_given_smoothness_has_knots_and_no_k_to_diagnose():
    fit = gam("y ~ s(x, 4)", D)
    assert_allclose(fit.knots()["s(x, 4)"][[0, -1]], [D.x.min(), D.x.max()])
    with pytest.raises(LinregError, match="no k to check"):
        fit.diagnose()
