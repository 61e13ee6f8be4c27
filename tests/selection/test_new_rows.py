"""Scoring messy rows: `lump`, `unseen=`, `score`, `compare(newdata=)` and a tuned lasso."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import linreg
from linreg import LinregError, LinregWarning, compare, glm, lasso, lm, load
from linreg.errors import held_warnings

RANDOM = np.random.default_rng(3)
N = 300
ROWS = pd.DataFrame(
    {
        "x": RANDOM.normal(size=N),
        "noise": RANDOM.normal(size=N),
        "g": RANDOM.choice(list("abcdef"), N),
        "town": [*RANDOM.choice(["big", "huge"], N - 30), *(f"hamlet{i // 2}" for i in range(30))],
    }
)
ROWS["y"] = np.exp(1 + ROWS.x / 2 + (ROWS.g == "b") + RANDOM.normal(size=N) / 4)
ROWS["grade"] = pd.Categorical(ROWS.g, ordered=True)
NEW = ROWS.head(6).set_axis(list("uvwwyz")).astype({"grade": str})
NEW.iloc[0, 0] = np.nan
NEW.iloc[[1, 4], [2, 5]] = "never"
IS_LOST = [True, True, False, False, True, False]

FITS = {
    "lm": lambda: lm("y ~ x + g", ROWS),
    "ordered": lambda: lm("y ~ x + I(grade > 'b')", ROWS),
    "positions": lambda: lm("y ~ x + unclass(factor(g))", ROWS),
    "glm": lambda: glm("I(y > 3) ~ x + g", ROWS, "binomial"),
    "ridge": lambda: linreg.ridge("y ~ x + g", ROWS, lambdas=1),
    "pcr": lambda: linreg.pcr("y ~ x + g", ROWS),
    "knnreg": lambda: linreg.knnreg("y ~ x + g", ROWS),
    "lda": lambda: linreg.lda("I(y > 3) ~ x + g", ROWS),
    "multinom": lambda: linreg.multinom("I(y > 3) ~ x + g", ROWS),
    "gam": lambda: linreg.gam("y ~ s(x) + g", ROWS),
    "lmer": lambda: linreg.lmer("y ~ x + (1 | g)", ROWS),
    "feols": lambda: linreg.feols("y ~ x | g", ROWS),
    "i": lambda: linreg.feols("y ~ x + i(g, ref = 'a')", ROWS),
    "ivreg": lambda: linreg.ivreg("y ~ x + g | I(x^3) + g", ROWS),
    "coxph": lambda: linreg.coxph("Surv(y) ~ x + strata(g)", ROWS),
}


def fit_of(kind):
    with held_warnings():
        return FITS[kind]()


@pytest.mark.parametrize("kind", FITS)
def test_an_unseen_level_costs_only_its_row(kind):
    fit = fit_of(kind)
    with pytest.raises(LinregError, match=r"2 row\(s\) have such a level: v, y\. .*unseen='nan'"):
        fit.predict(NEW)
    found = fit.predict(NEW, unseen="nan")
    assert found.isna().tolist() == IS_LOST
    pd.testing.assert_series_equal(found.dropna(), fit.predict(NEW[~np.array(IS_LOST)]))
    assert fit.predict(NEW.loc[["v"]], unseen="nan").isna().all()


def test_unseen_levels_in_several_columns_with_intervals_and_from_polars():
    new = NEW.assign(town=["big", "big", "nowhere", "big", "big", "huge"])
    fit = lm("y ~ x + g + town", ROWS)
    found = fit.predict(pl.DataFrame(new.to_dict("list")), interval="prediction", unseen="nan")
    assert found["upr"].notna().tolist() == [False, False, False, True, False, True]


@pytest.mark.parametrize("kind", [kind for kind in FITS if kind != "lmer"])
def test_score_leaves_out_the_rows_that_cannot_be_predicted(kind):
    fit, messy = fit_of(kind), pd.concat([NEW.iloc[[0, 1]], ROWS[:50].astype({"grade": str})])
    with pytest.warns(LinregWarning, match="leaves out 2 new row"):
        assert_allclose(fit.score(messy), fit.score(ROWS[:50]))


def test_score_is_the_cost_of_the_predictions():
    train, test = ROWS[:200], ROWS[200:]
    for fit in (lm("y ~ x + g", train), linreg.lmer("y ~ x + (1 | g)", train)):
        errors = test.y - fit.predict(test)
        assert_allclose(fit.score(test), np.mean(errors**2))
        assert_allclose(fit.score(lambda: iter([test[:30], test[30:]]), "mae"), abs(errors).mean())
        assert_allclose(fit.score(test, lambda y, p: np.median(y - p)), np.median(errors))
    classes = linreg.lda("I(y > 3) ~ x", train)
    assert_allclose(classes.score(test), 1 - classes.confusion(test).accuracy)
    with pytest.raises(LinregError, match="needs the response"):
        classes.score(test.drop(columns="y"))


def test_compare_scores_the_same_new_rows():
    small, large = lm("y ~ x", ROWS), lm("y ~ x + g", ROWS)
    table, usable = compare(small, large, newdata=NEW), NEW[~np.array(IS_LOST)]
    assert_allclose(table["Test error"], [small.score(usable), large.score(usable)])
    assert "leaves out 3 new row" in table.footer


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(3, 100), st.integers(20, 200))
def test_lump_is_the_factor_made_by_hand_also_in_chunks(least, size):
    counts = ROWS.town.map(ROWS.town.value_counts())
    by_hand = lm("y ~ x * own", ROWS.assign(own=ROWS.town.where(counts >= least, "Other")))
    formula = f"y ~ x * lump(town, min = {least})"
    chunks = lm(formula, lambda: (ROWS[i : i + size] for i in range(0, N, size)))
    for fit in (lm(formula, ROWS), chunks):
        assert_allclose(fit.predict(ROWS), by_hand.fitted())


@pytest.mark.parametrize("dtype", [str, "category"])
def test_a_saved_lump_takes_new_levels_and_names_no_rare_one(dtype, tmp_path):
    lm("y ~ lump(town)", ROWS.astype({"town": dtype})).save(path := tmp_path / "fit.linreg")
    fit = load(path)
    assert_allclose(fit.predict({"town": ["nowhere", "hamlet1"]}), ROWS.y[-30:].mean())
    assert fit.emmeans("town")["town"].tolist() == ["big", "huge", "Other"]
    assert "hamlet" not in repr(fit._data.remembered.document)


def test_lump_of_numbers_and_of_a_level_outside_the_subset():
    rows = ROWS.assign(zip=ROWS.town.factorize()[0] + 1000)
    fit = lm("y ~ lump(zip)", rows, subset="zip != 1001")
    assert_allclose(fit.predict({"zip": [1001, 5]}), ROWS.y[-30:].mean())


def test_each_fold_lumps_its_own_rows():
    formula, folds = "y ~ lump(g, min = 38)", np.arange(N) % 4
    costs = [lm(formula, ROWS[folds != k]).score(ROWS[folds == k]) for k in range(4)]
    assert_allclose(lm(formula, ROWS).cv(folds).by_fold, costs)


def test_lump_says_when_min_suits_no_level():
    with pytest.raises(LinregError, match="Lower min"):
        lm("y ~ lump(g, min = 500)", ROWS)
    with pytest.raises(LinregError, match="raise min"):
        lm("y ~ lump(g)", ROWS).predict(NEW)


def test_a_tuned_lasso_is_one_fit_that_needs_only_what_it_kept(tmp_path):
    tuned = lasso("log(y) ~ noise + town + x + g", ROWS).cv()
    tuned.model().save(path := tmp_path / "fit.linreg")
    expected = tuned.fit.predict(ROWS, [tuned.lambda_1se]).iloc[:, 0]
    for fit in (tuned.model(), load(path)):
        assert_allclose(fit.coef(), tuned.coef())
        assert_allclose(fit.predict(ROWS[["x", "g"]], back_transform=True), np.exp(expected))
        assert_allclose(fit.score(ROWS[["x", "g", "y"]]), np.mean((np.log(ROWS.y) - expected) ** 2))
    smearing = np.mean(ROWS.y / np.exp(expected))
    assert_allclose(tuned.predict(ROWS, back_transform="mean"), smearing * np.exp(expected))
    assert_allclose(tuned.model("min").coef(), tuned.coef("lambda.min"))
    assert_allclose(tuned.model(100).predict(ROWS[["y"]]), np.log(ROWS.y).mean())


def test_a_lasso_keeps_the_coding_of_an_interaction_whose_margin_it_drops():
    rows = ROWS.assign(y=ROWS.x * (ROWS.g == "b") + ROWS.noise / 100)
    path = lasso("y ~ x * g", rows)
    assert not path.coef(0.05)[1:7].any()
    assert_allclose(path.predict(rows, 0.05), path.fitted(0.05))


def test_a_table_of_counts_is_resampled_by_its_cases():
    cases = ROWS.assign(high=ROWS.y > 3, up=ROWS.x > 0)
    counts = cases.groupby(["high", "up", "g"]).size().reset_index(name="n")
    fit = linreg.multinom("high ~ up", counts, weights="n")
    assert_allclose(fit.boot(300)["std. error"], np.diag(fit.vcov()) ** 0.5, rtol=0.2)
    assert_allclose(fit.score(counts), fit.score(cases))
    assert_allclose(fit.cv("g").error, linreg.multinom("high ~ up", cases).cv("g").error)
