"""glmer against the fits that record.R takes from lme4."""

import json
import pickle
import re
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import LinregWarning, anova, glm, glmer, load

HERE = Path(__file__).parent
RECORDED = json.loads((HERE / "recorded.json").read_text())
ROWS = pd.read_csv(HERE / "rows.csv")
VERBS = RECORDED["verbs"]
NEW = {"x": [-1, 2], "f": ["a", "c"], "g": [3, 20]}
DIFFERENCED = 2e-3  # lme4 takes its Hessian by differences; test_derivatives.py checks ours
each_fit = pytest.mark.parametrize("i", range(len(RECORDED["fits"])))


def quietly(*arguments, **options):
    with warnings.catch_warnings(action="ignore", category=LinregWarning):
        return glmer(*arguments, **options)


@cache
def case(i):
    return quietly(**RECORDED["fits"][i]["call"], data=ROWS), RECORDED["fits"][i]["results"]


@each_fit
def test_estimates_and_exact_standard_errors(i):
    fit, expected = case(i)
    assert fit.converged
    assert fit.loglik == pytest.approx(expected["loglik"], abs=2e-5)
    assert fit.deviance == pytest.approx(expected["deviance"], 1e-4)
    estimates, errors = np.transpose(expected["coefficients"])
    assert_allclose(fit.fixef(), estimates, 1e-4, 1e-5)
    assert_allclose(fit.tidy()["std.error"], errors, DIFFERENCED)
    assert_allclose(fit.var_corr()["sdcor"], expected["sdcor"], 1e-3, 1e-4)
    assert_allclose(fit.Anova()["Chisq"], expected["Anova"], 2 * DIFFERENCED)
    assert_allclose(fit.emmeans("f")[["estimate", "SE"]], expected["emmeans"], DIFFERENCED, 1e-5)


@each_fit
def test_effects_and_residuals(i):
    fit, expected = case(i)
    modes = next(iter(fit.ranef().values()))
    assert_allclose(modes.iloc[:9, 0], expected["modes"], 1e-3, 1e-4)
    variances = fit._fit.conditional_variances()[0]
    assert_allclose(np.sqrt(variances[:9, 0, 0]), expected["mode_errors"], 1e-3, 1e-4)
    found = [fit.residuals(kind)[:4] for kind in ("deviance", "pearson", "working", "response")]
    assert_allclose(np.transpose(found), expected["residuals"], 1e-3, 1e-4)


@each_fit
def test_the_icc_and_r_squareds_are_those_of_performance(i):
    fit, expected = case(i)
    if fit.link == "cauchit":  # which implies no residual variance
        assert np.isnan(fit.icc)
        return
    fixed, random, residual = expected["variances"]
    if "||" in fit.formula:  # performance leaves out the slope
        random += fit.var_corr().set_index("var1").loc["x", "vcov"] * (ROWS["x"] ** 2).mean()
    if fit.family == "poisson" and "(x |" in fit.formula:  # and those of its null model
        assert fit._fit.variances[2] < residual
        residual = fit._fit.variances[2]
    found = fit.icc, fit.r_squared_marginal, fit.r_squared_conditional
    total = fixed + random + residual
    assert_allclose(found, [random / (total - fixed), fixed / total, 1 - residual / total], 2e-3)


@each_fit
def test_a_file_and_a_pickle_give_the_same_fit(i, tmp_path):
    fit = case(i)[0]
    fit.save(tmp_path / "fit.linreg")
    for copy in (load(tmp_path / "fit.linreg"), pickle.loads(pickle.dumps(fit))):
        assert str(copy) == str(fit)
        assert_allclose(copy.glance(), fit.glance())
        assert_allclose(copy.predict(ROWS, type="response"), fit.predict(ROWS, type="response"))
    with warnings.catch_warnings(action="ignore", category=LinregWarning):
        assert load(tmp_path / "fit.linreg", data=ROWS).update().loglik == pytest.approx(fit.loglik)


def test_printouts_are_rs():
    def lines(text):
        # lme4's Hessian is by differences, which leave the sixth digit of a p-value in doubt.
        text = (re.sub(r"( 0\.\d{5})\d$", r"\1", line.rstrip()) for line in text)
        return [line.replace("ROWS", "d") for line in text if "Control:" not in line]

    fit = glmer("yes ~ x + f + (1 | g)", ROWS, "binomial")
    assert lines(str(fit).splitlines()) == lines(VERBS["print"])
    assert lines(str(fit.summary()).splitlines()) == lines(VERBS["summary"])
    assert str(fit.update(nAGQ=7)).splitlines()[:3] == VERBS["summary_of_quadrature"]


def test_likelihood_ratios():
    fit = case(0)[0]
    assert_allclose(fit.drop1()[["AIC", "LRT"]][1:], np.array(VERBS["drop1"])[:, :2], 1e-5)
    plain = glm("yes ~ x + f", ROWS, "binomial")
    for other, name in ((plain, "against_glm"), (fit.update("~ . - f"), "against_smaller")):
        assert_allclose(anova(other, fit)[["Chisq", "Df"]].iloc[1], VERBS[name], 1e-5)


def test_predictions_have_the_errors_of_both_kinds_of_effect():
    assert_allclose(case(0)[0].predict(NEW, se_fit=True), VERBS["predict"], 0.02)


def test_average_slopes_are_those_of_the_fixed_effects():
    found = case(0)[0].avg_slopes(["f", "x"])[["estimate", "SE"]]
    assert_allclose(found, VERBS["slopes"], 1e-3)


@pytest.mark.parametrize("i", range(len(RECORDED["hard"])))
def test_a_hard_fit_is_no_worse_than_lme4s_best_in_any_units(i):
    hard = RECORDED["hard"][i]
    rows = pd.DataFrame(hard["data"])
    moved = rows.assign(x=1e6 * (rows["x"] + 2000), z=rows["z"] / 1e5)
    fits = [quietly(hard["formula"], data, hard["family"]) for data in (rows, moved)]
    assert all(fit.converged for fit in fits)
    assert fits[0].loglik >= hard["loglik"] - 1e-6
    assert fits[1].loglik == pytest.approx(fits[0].loglik, abs=1e-6)
