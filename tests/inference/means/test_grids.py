import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import LinregError, TukeyHSD, glm, lm


def test_cut_has_a_mean_for_each_interval_and_they_count_equally(d):
    fit = lm("y ~ cut(x, 3) * b", d)
    new = pd.DataFrame({"x": [1.1, 2.5, 3.9] * 2, "b": np.repeat(["p", "q"], 3)})
    cells = fit.predict(new).to_numpy().reshape(2, 3)
    assert fit.emmeans("x")["x"].str.startswith("(").all()
    assert_allclose(fit.emmeans("x")["estimate"], cells.mean(axis=0))
    assert_allclose(fit.emmeans("b")["estimate"], cells.mean(axis=1))
    assert_allclose(fit.emmeans("b", at={"x": 2.5})["estimate"], cells[:, 1])
    weighted = fit.emmeans("b", weights="cells")["estimate"]
    assert_allclose(weighted, d.groupby("b")["y"].mean())


def test_a_combination_that_interaction_never_saw_is_nan(d):
    table = lm("y ~ interaction(a, cell)", d).emmeans(["a", "cell"])
    assert table["estimate"].isna().tolist() == [False] * 5 + [True]


def test_the_coding_of_a_factor_changes_nothing(d):
    usual = lm("y ~ a * b", d).emmeans("a").pairs()
    for fit in (
        lm("y ~ a * b", d, contrasts={"a": "contr.sum"}),
        lm("y ~ 0 + a:b", d),
        lm("y ~ factor(a) * ordered(b)", d),
    ):
        assert_allclose(fit.emmeans("a").pairs().iloc[:, 1:], usual.iloc[:, 1:])


def test_a_trend_is_the_exact_derivative(d):
    fit = lm("y ~ log(x) + I(x^3)", d)
    x, (_, of_log, of_cube) = np.array([1e-3, 2, 40]), fit.coef()
    slopes = fit.emtrends("x", var="x", at={"x": x})["estimate"]
    assert_allclose(slopes, of_log / x + 3 * of_cube * x**2, rtol=1e-8)


def test_what_the_model_makes_equal_is_not_tested(d):
    table = lm("y ~ a + poly(x, 2)", d).emtrends("a", var="x").contrast("eff", adjust="mvt")
    assert (table["estimate"] == 0).all() and table["p_value"].isna().all()


@pytest.mark.parametrize(
    "response", ["1/y", "100 * log(y)", "log(y / 10, 2)", "-sqrt(y + 3)", "(y^0.3 - 1) / 0.3"]
)
def test_transforms_are_undone(response):
    data = {"g": list("aabb"), "y": [2, 2 + 1e-7, 5, 5 + 1e-7]}
    table = lm(f"{response} ~ g", data).emmeans("g", type="response")
    assert_allclose(table["estimate"], [2, 5], rtol=1e-6)
    assert ((table["lower"] < table["estimate"]) & (table["estimate"] < table["upper"])).all()


def test_a_transform_that_cannot_be_undone_is_named(d):
    assert "means of abs(z)" in repr(lm("abs(z) ~ a", d).emmeans("a", type="response"))


def test_dates_logicals_and_matrices_are_predictors(d):
    days = pd.Timestamp("2024-01-01", tz="CET") + pd.to_timedelta(d["hours"], "D")
    data = {"y": d["y"], "day": days, "on": d["two"] > 0, "m": d[["x", "z"]].to_numpy()}
    plain = lm("y ~ hours + two + x + z", d)
    fit = lm("y ~ day + on + m", data)
    assert_allclose(fit.emmeans("on")["estimate"], plain.emmeans("two")["estimate"])
    at_date = fit.emmeans("day", at={"day": "2024-01-11"})["estimate"]
    assert_allclose(at_date, plain.emmeans("hours", at={"hours": 10})["estimate"])
    slope = fit.emtrends(var="day")["estimate"]
    assert_allclose(slope, plain.coef()["hours"])


def test_levels_are_in_the_models_order(d):
    means = lm("y ~ relevel(factor(a), 'top')", d).emmeans("a")
    assert means["a"].tolist() == ["top", "low", "mid-way"]


def test_factors_that_do_not_interact_are_not_crossed():
    rng = np.random.default_rng(0)
    data = {name: rng.integers(20, size=2000).astype(str) for name in "abcdefgh"}
    fit = lm("y ~ .", data | {"y": rng.normal(size=2000)})
    fit.emmeans("a")
    tracemalloc.start()
    table = fit.emmeans("a")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(table) == 20 and peak < 5e6
    with pytest.raises(LinregError, match="3,200,000 cells"):
        fit.emmeans(list("abcde"))
    with pytest.raises(LinregError, match="31,996,000 pairs"):
        fit.emmeans(list("abc")).pairs()


def test_a_robust_fit_gives_its_own_errors(d):
    fit = lm("y ~ b + x", d).robust(cluster="unit")
    pair = fit.emmeans("b").pairs(reverse=True)
    row = fit.tidy().iloc[1]
    assert pair.loc[0, ["SE", "p_value"]].tolist() == pytest.approx(row.iloc[[-3, -1]].tolist())
    assert "Robust covariance" in repr(pair)


def test_letters_sort_each_group_and_skip_what_is_not_estimable(d):
    table = lm("y ~ a * cell", d).emmeans("a", by="cell").letters()
    assert table["group"].tolist() == ["a", "a", "b", "a", "a", ""]
    assert table["estimate"][:3].is_monotonic_increasing
    named = lm("y ~ group", d.assign(group=d["a"])).emmeans("group").letters()
    assert named[".group"].tolist() == ["a", "a", "b"]


def test_means_without_errors_get_no_letters(d):
    assert set(lm("y ~ a", d).robust(cluster="a").emmeans("a").letters()["group"]) == {""}


def test_the_control_is_a_position_as_in_r_or_else_a_level(d):
    means = lm("y ~ factor(dose)", d).emmeans("dose")
    for ref, label in [
        (2, "dose2"),
        (3, "dose2"),
        ("2", "dose2"),
        (10, "dose10"),
        ("dose1", "dose1"),
        (0.5, "dose0.5"),
    ]:
        assert means.contrast("trt.vs.ctrl", ref=ref)["contrast"].str.endswith(label).all()


def test_tukey_hsd_compares_adjusted_means(d):
    fit = lm("y ~ x + b + a", d)
    assert_allclose(TukeyHSD(fit, "a")["diff"][:2], fit.coef().iloc[3:])


def test_notes(d):
    text = repr(lm("log(y) ~ a * b + x", d).emmeans("a"))
    for note in ("levels of: b", "x = 2.", "interactions: a:b", "log(y) (not the response)"):
        assert note in text
    assert "p_value" not in text
    assert "misleading" not in repr(lm("y ~ a * b + x", d).emmeans("a", by="b"))
    assert "offset" in repr(glm("count ~ a", d, family="poisson", offset="log(hours)").emmeans("a"))


def test_pairwise_shows_both_tables_and_survives_pickling(d):
    both = pickle.loads(pickle.dumps(lm("y ~ a * b", d).emmeans("pairwise ~ a | b")))
    assert repr(both) == f"{both.emmeans!r}\n\n{both.pairs()!r}"
    assert both.contrasts.equals(both.pairs())
    assert both.to_html().count("<table") == 2


def test_names_are_kept_apart_from_the_tables_columns_and_stay_text(d):
    data = d.assign(df=d["a"].replace("top", "<b>$x$"), contrast=d["b"])
    means = lm("y ~ df * contrast", data).emmeans("df", by="contrast")
    assert means.columns[:2].tolist() == ["df_", "contrast"]
    assert means.pairs().columns[:2].tolist() == ["contrast", "contrast_"]
    assert "<b>" not in means._repr_html_()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.emmeans("nothing"), "They are a, b, x, dose"),
        (lambda fit: fit.emmeans("a", by="Dose"), "Did you mean 'dose'"),
        (lambda fit: fit.emmeans(3), "name"),
        (lambda fit: fit.emmeans("a", at={"b": "r"}), "levels are p, q"),
        (lambda fit: fit.emmeans("a", at={"dose": 3}), "levels are 0.5, 1, 2, 10"),
        (lambda fit: fit.emmeans("a", at={"x": "high"}), "values like 2"),
        (lambda fit: fit.emmeans("a", at={"x": []}), "list of values"),
        (lambda fit: fit.emmeans("a", at=[1]), "dict"),
        (lambda fit: fit.emmeans("a", weights="n"), "'proportional'"),
        (lambda fit: fit.emmeans("a", level=95), "between 0 and 1"),
        (lambda fit: fit.emmeans("all ~ a"), "'pairwise'"),
        (lambda fit: fit.emmeans("x").pairs(), "only one mean"),
        (lambda fit: fit.emmeans("a").pairs(adjust="lsd"), "'tukey'"),
        (lambda fit: fit.emmeans("a").contrast({"c": [1, -1]}), "needs 3 numbers"),
        (lambda fit: fit.emmeans("a").contrast([1, 0, -1]), "dict of weights"),
        (lambda fit: fit.emmeans("a").contrast("trt.vs.ctrl", ref="no"), "'low'"),
        (lambda fit: fit.emmeans("a").contrast("consec", ref=1), "trt.vs.ctrl"),
        (lambda fit: fit.emtrends("a", var="dose"), "no slope"),
        (lambda fit: TukeyHSD(fit, "x"), "They are"),
        (lambda fit: TukeyHSD(fit.update("~ x")), r"factor\(x\)"),
    ],
)
def test_refusals(d, call, message):
    with pytest.raises(LinregError, match=message):
        call(lm("y ~ a * b + x + factor(dose)", d))


@pytest.mark.parametrize("response", ["sqrt(y + 1)", "qlogis(share)", "asin(sqrt(share))"])
def test_pickled_means_keep_their_scale_and_hold_no_rows(d, response):
    means = lm(f"{response} ~ a + x", d).robust().emmeans("a", type="response")
    pickled = pickle.dumps(means)
    assert d.x.to_numpy()[7:9].tobytes() not in pickled
    assert str(pickle.loads(pickled).letters()) == str(means.letters())
