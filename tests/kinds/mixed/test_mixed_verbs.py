"""The verbs that lmer and glmer share: intervals, resampling, checks and plots."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose

from linreg import LinregError, glmer, lmer, load, regtable
from linreg.errors import held_warnings
from tests.storage.frozen import assert_file_opens

RECORDED = json.loads(Path(__file__).with_name("recorded.json").read_text())
ROWS = pd.DataFrame(RECORDED["data"])


def fit_of(formula, rows=ROWS):
    if formula.startswith("y"):
        return lmer(formula, rows)
    return glmer(formula, rows, "poisson" if formula.startswith("count") else "binomial")


@pytest.mark.parametrize("r", RECORDED["profiles"], ids=lambda r: r["formula"])
def test_profile_intervals_are_lme4s(r):
    found = fit_of(r["formula"]).confint()
    assert found.index.tolist() == r["names"]
    assert_allclose(found, r["ends"], atol=2e-4)


@pytest.mark.parametrize("r", RECORDED["rows"], ids=lambda r: r["formula"])
def test_vif_is_cars_and_augment_has_lme4s_values(r):
    fit = fit_of(r["formula"])
    assert_allclose(fit.vif(), r["vif"], rtol=1e-4)
    assert_allclose(fit.augment()[[".fitted", ".resid", ".fixed"]][:10], r["augment"], atol=1e-4)
    assert_allclose(fit.augment(ROWS[:10]).iloc[:, -2:], np.array(r["augment"])[:, :2], atol=1e-4)


def test_the_correlations_of_like_names_are_told_apart_as_in_r():
    arms = np.array(["control", "low dose", "low doses"])[ROWS.h % 3]
    rows = ROWS.assign(treatment=arms, visit_number=ROWS.x, visit_numbers=ROWS["count"])
    fit = fit_of("y ~ treatment + visit_number + visit_numbers + (1 | g)", rows)
    r = RECORDED["short"]
    assert fit.fixef().index.tolist() == r["long"]
    header, *lines = str(fit.summary()).splitlines()[-5:]
    assert header.split() == r["columns"]
    assert [line.split()[0] for line in lines] == r["rows"]


def test_augment_has_the_variables_of_the_random_terms_and_pads_missing_rows():
    rows = ROWS.assign(y=ROWS.y.mask(ROWS.index == 3))
    found = lmer("y ~ 1 + (x | g) + (1 | h:g)", rows, na_action="exclude").augment()
    assert found.loc[3].isna().all()
    names = ["y", "x", "g", "h"]
    assert_allclose(found[names].drop(3).astype(float), rows[names].drop(3))


def test_augment_treats_a_new_group_as_predict_does():
    fit, new = fit_of("y ~ x + (1 | g)"), pd.DataFrame({"x": 1, "g": [1, 99], "y": 3.0})
    with pytest.raises(LinregError, match="allow_new_levels=True"):
        fit.augment(new)
    assert fit.augment(new, unseen="nan").isna().sum(axis=1).tolist() == [0, 2]
    found = fit.augment(new, allow_new_levels=True)
    assert_allclose(found[".resid"], 3 - fit.predict(new, allow_new_levels=True))


def test_bootstrap_intervals_are_near_the_profile_and_repeat():
    fit = fit_of("y ~ x + (1 | g)")
    found, profiled = fit.confint(method="boot", nsim=200), fit.confint()
    widths = np.diff(profiled.to_numpy())
    assert (np.abs(found - profiled).to_numpy() < widths / 4).all()
    assert found.equals(fit.confint(method="boot", nsim=200))


def test_wald_intervals_are_for_the_fixed_effects_and_need_no_rows(tmp_path):
    fit = fit_of("y ~ x + (1 | g)")
    fit.save(tmp_path / "fit.linreg")
    loaded = load(tmp_path / "fit.linreg")
    with pytest.raises(LinregError, match="method='wald'"):
        loaded.confint()
    found = loaded.confint(method="wald")
    assert found.iloc[:2].isna().all(axis=None)
    assert_allclose(np.diff(found.iloc[2:]).ravel(), 2 * 1.959964 * np.diag(fit.vcov()) ** 0.5)


def test_cv_predicts_groups_that_it_has_not_seen():
    squares = [
        (own.y - fit_of("y ~ x + (1 | g)", ROWS[ROWS.g != g]).predict(own, re_form="~0")) ** 2
        for g, own in ROWS.groupby("g")
    ]
    assert_allclose(fit_of("y ~ x + (1 | g)").cv(25).error, np.mean(squares), rtol=1e-6)


def test_the_slope_that_diagnose_advises_ends_its_alarm():
    fit = fit_of("y ~ x + (1 | g)")
    advised = eval(fit.diagnose()["random slopes"].next_step)
    assert_allclose(advised.loglik, fit_of("y ~ x + (x | g)").loglik)
    assert advised.diagnose()["random slopes"].verdict == "ok"


@pytest.mark.parametrize("response", ["y", "count"])
def test_among_many_predictors_the_curved_one_gets_its_likelihood_ratio_test(response):
    random = np.random.default_rng(0)
    X = 3 + random.normal(size=(7, 600)) / 2 + random.normal(size=600)
    X[0] = X[0] > 3  # whose square adds nothing
    rows = pd.DataFrame({f"x{j}": x for j, x in enumerate(X)}).assign(g=np.arange(600) % 30)
    eta = (X[4] - 3) ** 2 / 5 + random.normal(size=30)[rows.g] / 2
    rows = rows.assign(y=random.normal(eta), count=random.poisson(np.exp(eta)))
    fit = fit_of(f"{response} ~ {' + '.join(rows.columns[:7])} + (1 | g)", rows)
    found = fit.diagnose()["non-linearity"]
    assert found.next_step == 'fit.update("~ . + I(x4^2)")'
    assert "for 6 tests" in found.evidence
    assert found.statistic == pytest.approx(fit.anova(eval(found.next_step))["Chisq"].iloc[1])


def test_dispersion_is_checked_only_where_it_can_show():
    def verdict(formula, rows=ROWS):
        return fit_of(formula, rows).diagnose()["dispersion"].verdict

    assert verdict("count ~ x + (1 | g)") == "ok"
    assert verdict("count ~ x + (1 | g)", ROWS.assign(count=4 * ROWS["count"])) == "problem"
    assert verdict("I(count > 2) ~ x + (1 | g)") == "not checked"


@pytest.mark.parametrize("formula", ["y ~ x + (x | g)", "I(count > 2) ~ x + (1 | g)"])
def test_the_plots_show_each_group(formula):
    fit = fit_of(formula)
    dots = fit.plot("ranef").axes[0].lines[-1].get_xdata()
    assert_allclose(np.sort(dots), np.sort(fit.ranef()["g"]["(Intercept)"]))
    assert sum(line.get_linewidth() < 1 for line in fit.plot("fit").axes[0].lines) == 25
    assert len(fit.plot().axes) == 3


def test_the_plot_of_lines_says_that_an_offset_is_held():
    ax = fit_of("count ~ x + offset(log(h)) + (1 | g)").plot("fit").axes[0]
    assert any("at typical h" in text.get_text() for text in ax.findobj(Text))


def test_the_lines_run_along_a_predictor_that_varies_within_groups():
    fit = fit_of("y ~ age + x + (1 | g)", ROWS.assign(age=30 + ROWS.g % 7))
    assert fit.plot("fit").axes[0].get_xlabel() == "x"


def test_a_table_for_a_paper_has_the_variances_and_groups():
    text = str(regtable(fit_of("y ~ x + (1 | g)"), fit_of("count ~ x + (1 | g)")))
    assert all(row in text for row in ("Var: g (Intercept)", "Var: Residual", "Groups: g"))


def test_a_table_says_when_its_criteria_are_those_of_refits():
    small, large = fit_of("y ~ 1 + (1 | g)"), fit_of("y ~ x + (1 | g)")
    text = str(regtable(small, large))
    assert f"{large.update(REML=False).aic:.1f}" in text
    assert "AIC: by maximum likelihood" in text
    assert "likelihood" not in str(regtable(small, large, gof=["n"]))
    assert "likelihood" not in str(regtable(large, fit_of("y ~ x + (x | g)")))


def test_the_saved_glmer_opens():
    def values(fit, new):
        return {"vcov": fit.vcov(), "variances": fit.var_corr()["vcov"], "new": fit.predict(new)}

    with held_warnings():
        formula = "I(y > median(y)) ~ x + (1 | site)"
        assert_file_opens("glmer", lambda rows: glmer(formula, rows, "binomial"), values)


def test_cv_names_the_grouping_only_if_it_deals_the_groups():
    fit = fit_of("y ~ x + (1 | g)")
    assert "5 folds, holding out whole groups of g\n" in str(fit.cv(5))
    assert "groups" not in str(fit.cv(np.arange(len(ROWS)) % 5))


def test_confusion_and_roc_count_the_groups_effects_and_none_for_a_new_group():
    rows = ROWS.assign(high=ROWS.y > ROWS.y.median())
    fit, new = fit_of("high ~ x + (1 | g)", rows), rows.assign(g=rows.g.where(rows.x > 0, "new"))
    for given in (None, new):
        chances = fit.predict(given, type="response", allow_new_levels=True)
        assert_allclose(fit.confusion(given, threshold=0.4), pd.crosstab(chances > 0.4, rows.high))
        logits = fit.predict(given, allow_new_levels=True).to_numpy().round(10)  # ties stay tied
        gaps = np.subtract.outer(logits[rows.high], logits[~rows.high])
        assert_allclose(fit.roc(given).auc, (np.sign(gaps).mean() + 1) / 2)


def test_ranova_on_chunks_keeps_out_the_rows_that_a_dropped_term_lost():
    random = np.random.default_rng(0)
    h, w = random.integers(6, size=len(ROWS)), random.normal(size=len(ROWS))
    rows = ROWS.assign(y=ROWS.y + h + w * (h % 2), h=1.0 * h, w=w)
    rows.loc[:4, "h"] = rows.loc[10:14, "w"] = np.nan
    formula = "y ~ x + (1 | g) + (0 + w | h)"
    found = lmer(formula, lambda: (rows[i : i + 40] for i in range(0, len(rows), 40))).ranova()
    assert_allclose(found, lmer(formula, rows.dropna()).ranova(), rtol=1e-6)
