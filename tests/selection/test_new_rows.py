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
from linreg.sklearn import FormulaRegressor, FormulaTransformer
from tests.storage.frozen import assert_file_opens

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


def lumped_by_hand(rows, least=10):
    counts = rows.town.map(rows.town.value_counts())
    return rows.assign(town=rows.town.where(counts >= least, "Other"))


def test_lump_counts_only_the_rows_that_are_fitted():
    rows = ROWS.assign(x=ROWS.x.mask((ROWS.town == "big") & (ROWS.index > 8)))
    expected = lm("y ~ poly(x, 2) + town", lumped_by_hand(rows.dropna())).fitted()
    for data in (rows, lambda: iter([rows[:100], rows[100:]])):
        fit = lm("y ~ poly(x, 2) + lump(town)", data)
        assert len(fit.coef()) == 4
        assert_allclose(fit.predict(rows).dropna(), expected)
    assert len(lm("y ~ lump(town)", ROWS, subset="town != 'big' | x > 2").coef()) == 2


@pytest.mark.parametrize("term", ["lump(town)", "C(lump(town), Sum)", "lump(factor(town))"])
@pytest.mark.parametrize("weights", ["equal", "proportional", "cells"])
def test_means_take_the_rare_levels_as_one(term, weights):
    expected = lm("y ~ town + g", lumped_by_hand(ROWS)).emmeans("g", weights=weights)
    found = lm(f"y ~ {term} + g", ROWS).emmeans("g", weights=weights)
    assert_allclose(found[["estimate", "SE"]], expected[["estimate", "SE"]])


def test_lump_takes_a_new_level_of_an_ordered_column_and_joins_one_called_other():
    fit = lm("y ~ lump(town)", ROWS.assign(town=pd.Categorical(ROWS.town, ordered=True)))
    assert_allclose(fit.predict({"town": ["nowhere"]}), ROWS.y[-30:].mean())
    assert_allclose(fit.emmeans("town")["estimate"].iloc[-1], ROWS.y[-30:].mean())
    fit = lm("y ~ lump(town)", ROWS.replace({"town": {"big": "Other"}}))
    assert_allclose(fit.predict({"town": ["nowhere"]}), ROWS.y[ROWS.town != "huge"].mean())


def test_a_plot_has_the_points_of_the_rare_levels():
    axes = lm("y ~ x + lump(town)", ROWS).plot("fit").axes[0]
    by_hand = lm("y ~ x + town", lumped_by_hand(ROWS)).plot("fit").axes[0]
    sizes = [sorted(len(c.get_offsets()) for c in each.collections) for each in (axes, by_hand)]
    assert sizes[0] == sizes[1]


def test_the_refusal_names_the_rows_of_every_variable():
    new = NEW.assign(town=["big", "big", "big", "big", "big", "nowhere"])
    with pytest.raises(LinregError, match=r"level: v, y, z\. .*unseen='nan'.*lump\(g\)"):
        lm("y ~ g + town", ROWS).predict(new)
    with pytest.raises(LinregError, match=r"^g has the level 'never'"):
        linreg.regsubsets("y ~ x + g", ROWS).predict(NEW, 2)


def test_the_estimators_take_unseen():
    predicted = FormulaRegressor("y ~ x + g", unseen="nan").fit(ROWS).predict(NEW)
    columns = FormulaTransformer("~ x + g", unseen="nan").fit(ROWS).transform(NEW)
    assert np.isnan(predicted).tolist() == np.isnan(columns).all(axis=1).tolist() == IS_LOST


def test_score_refuses_a_class_that_the_fit_lacks():
    with pytest.raises(LinregError, match="The response g has the level 'never'"):
        linreg.lda("g ~ x", ROWS).score(NEW)


def test_score_needs_no_weight_but_skips_a_weight_of_zero():
    fit = lm("y ~ x", ROWS.assign(w=np.arange(N) + 1), weights="w")
    new = ROWS[:4].assign(w=[np.nan, 0, 1, 5])
    assert_allclose(fit.score(new), np.mean((new.y - fit.predict(new))[[0, 2, 3]] ** 2))


@pytest.mark.parametrize("how", [True, "mean"])
@pytest.mark.parametrize(
    ("fitter", "choice"), [(lm, {}), (lasso, {"s": 0.1}), (linreg.pcr, {"ncomp": 2})]
)
def test_score_takes_what_predict_does(fitter, choice, how):
    fit, new = fitter("log(y) ~ x + g", ROWS[:200]), ROWS[200:]
    smearing = np.exp(np.log(ROWS.y) - fit.predict(ROWS, **choice))[:200].mean()
    means = np.exp(fit.predict(new, **choice)) * (smearing if how == "mean" else 1)
    assert_allclose(fit.score(new, back_transform=how, **choice), np.mean((new.y - means) ** 2))


def test_compare_takes_other_scales_other_rows_and_loaded_fits(tmp_path):
    logs, plain, new = lm("log(y) ~ x", ROWS[:200]), lm("y ~ x", ROWS[:150]), ROWS[200:]
    logs.save(path := tmp_path / "fit.linreg")
    table = compare(logs, plain, load(path), newdata=new)
    in_units = np.mean((new.y - np.exp(logs.predict(new))) ** 2)
    assert_allclose(table["Test error"], [in_units, plain.score(new), in_units])
    assert list(table) == ["n", "Test error"]
    with pytest.raises(LinregError, match="different responses"):
        compare(logs, lm("noise ~ x", ROWS), newdata=new)


def test_a_file_gives_the_mean_of_a_logged_response(tmp_path):
    path, formula = tmp_path / "fit.linreg", "log(y) ~ x + g"
    for fit in (lm(formula, ROWS), lasso(formula, ROWS).cv().model()):
        fit.save(path)
        load(path).save(path)
        expected = fit.predict(ROWS, back_transform="mean")
        assert_allclose(load(path).predict(ROWS, back_transform="mean"), expected)
    with pytest.raises(LinregError, match="needs the rows"):
        load(path).predict(ROWS, s=0.01, back_transform="mean")


def test_a_saved_tuned_lasso_opens():
    def values(fit, new):
        means = fit.predict(new.assign(count=999), back_transform="mean")
        return {"coef": fit.coef(), "predict": fit.predict(new), "mean": means}

    def fitted(rows):
        return lasso("log(y) ~ x + z + lump(count, min = 6)", rows).cv().model(0.001)

    assert_file_opens("glmnet_at_one_lambda", fitted, values)
