"""Absorbing is fitting a column for each level, so lm is the oracle. And what is refused."""

import pickle
from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from linreg import (
    LinregError,
    LinregWarning,
    anova,
    compare,
    feols,
    ivreg,
    lm,
    load,
    load_data,
    regtable,
)
from linreg.kinds.panels import absorbing
from tests.storage.frozen import assert_file_opens


def panel(seed=0, n_rows=200, n_units=25, n_firms=8, moving=0.3):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(random.normal(size=(n_rows, 4)), columns=["y", "x", "w", "z"])
    unit, firm = random.integers(n_units, size=n_rows), random.integers(n_firms, size=n_rows)
    firm = np.where(random.random(n_rows) < moving, firm, unit % n_firms)
    rows = rows.assign(id=3 * unit, firm=firm, year=random.integers(4, size=n_rows))
    rows = rows.assign(wt=random.uniform(0.2, 3, n_rows), g=random.choice(["a", "b"], n_rows))
    return rows.assign(x=rows.x + 2 * rows.z + unit / 10, y=rows.y + rows.z + np.sin(unit))


ROWS = panel()
LONELY = pd.concat([ROWS[:1].assign(id=1000), ROWS], ignore_index=True)


def iterating():
    return patch.multiple(absorbing, MAX_FACTORED=0, MAX_FACTORED_FOR_RANK=0)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 999),
    moving=st.sampled_from([0, 0.03, 0.3, 1]),
    factors=st.lists(st.sampled_from(["id", "firm", "year"]), min_size=1, unique=True),
    weights=st.sampled_from([None, "wt", "wt * (w < 1)"]),
    iterates=st.booleans(),
)
def test_it_is_lm_with_dummies(seed, moving, factors, weights, iterates):
    rows = panel(seed, moving=moving)
    with iterating() if iterates else patch.object(absorbing, "MAX_STEPS", 0):
        fit = feols(f"y ~ x + g | {' + '.join(factors)}", rows, weights=weights)
    dummies = " + ".join(f"factor({name})" for name in factors)
    expected = lm(f"y ~ x + g + {dummies}", rows, weights=weights)
    assert fit.df_residual == expected.df_residual
    assert_allclose(fit.confint(), expected.confint(["x", "gb"]), atol=1e-8)
    fitted = fit.fitted().dropna()
    assert len(fitted) >= fit.nobs
    assert_allclose(fitted, expected.fitted()[fitted.index], atol=1e-7)


@pytest.mark.parametrize("effects", ["id + firm", "year + firm + id"])
@pytest.mark.parametrize("iterates", [False, True])
def test_levels_that_no_rows_connect_have_no_prediction(effects, iterates):
    rows = panel(moving=0)
    with iterating() if iterates else patch.object(absorbing, "MAX_STEPS", 0):
        fit = feols(f"y ~ x | {effects}", rows)
    assert "can be told apart" in str(fit)
    with pytest.warns(LinregWarning, match="1 prediction"):
        found = fit.predict({"x": [0, 0], "id": [0, 0], "firm": [0, 1], "year": [0, 0]})
    assert found.isna().tolist() == [False, True]


@pytest.mark.parametrize("iterates", [False, True])
@pytest.mark.parametrize("column", ["1e6 + sin(id)", "sqrt(id) + year^2", "0 * x"])
def test_an_absorbed_predictor_is_aliased_and_named(column, iterates):
    with (
        iterating() if iterates else patch.object(absorbing, "MAX_STEPS", 0),
        pytest.warns(LinregWarning, match=r"Absorbed by the effects.*: I\("),
    ):
        fit = feols(f"y ~ I({column}) + x | id + year", ROWS, cluster="id")
    expected = feols("y ~ x | id + year", ROWS, cluster="id")
    assert_allclose(fit.confint(), np.r_[[[np.nan] * 2], expected.confint()])
    assert_allclose(fit.predict(ROWS), expected.fitted(), atol=1e-8)


def test_singletons_are_dropped_again_and_again():
    chain = ROWS[:3].assign(id=[1000, 1001, 1001], firm=[50, 50, 0])
    fit = feols("y ~ x | id + firm", pd.concat([chain, ROWS], ignore_index=True), cluster="id")
    assert "after dropping 3 singleton(s)" in str(fit.summary())
    assert fit.dropped().index.tolist() == [0, 1, 2]
    assert_allclose(fit.vcov(), feols("y ~ x | id + firm", ROWS, cluster="id").vcov())


@pytest.mark.parametrize(
    "labels", [ROWS.id * 1.0, ROWS.id / 7, ROWS.id * 10**9, "u" + ROWS.id.map(str)]
)
def test_any_labels_and_any_frame(labels):
    rows = pl.DataFrame(ROWS.assign(**{"unit id": labels}).to_dict("list"))
    fit = feols("y ~ x + offset(w) | `unit id`", rows, cluster="unit id", subset="z < 1")
    expected = feols("I(y - w) ~ x | id", ROWS[ROWS.z < 1], cluster="id")
    assert_allclose(fit.confint(), expected.confint())


def test_the_verbs_agree_with_lm():
    fit, full = feols("y ~ x * g | id", ROWS), lm("y ~ x * g + factor(id)", ROWS)
    for verb in (
        lambda m: m.emmeans("g", weights="proportional")[["estimate", "SE"]],
        lambda m: m.avg_slopes(["x", "g"])[["estimate", "SE"]],
        lambda m: m.Anova().loc[["x", "g", "x:g"], "Pr(>F)"],
        lambda m: [m.aic, m.bic, m.r_squared, m.adj_r_squared, m.sigma],
        lambda m: m.predict(ROWS[:9].assign(x=5)),
    ):
        assert_allclose(verb(fit), verb(full))
    for small in "y ~ x | id", "y ~ x * g":
        as_lm = lm(small.replace("| id", "+ factor(id)"), ROWS)
        assert_allclose(anova(feols(small, ROWS), fit)["F"], anova(as_lm, full)["F"])
    rows = panel(n_units=8)
    errors = compare(feols("y ~ x | id", rows), lm("y ~ x + factor(id)", rows))["CV error"]
    assert_allclose(*errors)
    resampled = (m.robust(cluster="id").boot(10) for m in (fit, fit.update(data=ROWS)))
    assert_allclose(*resampled)


def test_the_three_ways_to_write_instruments_agree():
    fits = [ivreg("y ~ x + w | z + w", ROWS), ivreg("y ~ w | x | z", ROWS)]
    fits += [feols("y ~ w | x ~ z", ROWS), feols("y ~ 1 | x ~ g + z", ROWS).update("~ w | . ~ z")]
    for fit in fits[1:]:
        assert_allclose(fit.vcov(), fits[0].vcov())
        assert_allclose(fit.diagnostics(), fits[0].diagnostics())
    within = feols("y ~ w | id | x ~ z", ROWS).diagnostics()
    assert_allclose(within, ivreg("y ~ w + factor(id) | x | z", ROWS).diagnostics())


def test_weak_instruments_are_warned_of():
    with pytest.warns(LinregWarning, match="weak"):
        assert ivreg("y ~ x | w", ROWS).diagnose().problems == ["weak instruments"]
    rows = ROWS.assign(twin=ROWS.x + panel(1).y)
    with pytest.warns(LinregWarning, match="all at once"):  # each alone is strong
        ivreg("y ~ x + twin | z + w", rows)


def test_the_note_on_weak_instruments_follows_the_covariance(tmp_path):
    with pytest.warns(LinregWarning):
        fit = feols("y ~ I(2 * id) | id | x ~ w", ROWS)
    fit.save(path := tmp_path / "fit.linreg")
    for each in fit, load(path, data=ROWS):
        with pytest.warns(LinregWarning, match="weak"):
            robust = each.robust(cluster="firm")
        text, f = str(robust), robust.diagnostics()["statistic"].iloc[0]
        assert (
            text.count("are weak") == text.count(f"is {f:.3g},") == text.count("Absorbed by") == 1
        )


def test_regtable_shows_the_effects():
    table = regtable(lm("y ~ x", ROWS), feols("y ~ 1 | id + year^g | x ~ z", ROWS))
    lines = [line.split() for line in repr(table).splitlines()]
    assert ["year^g", "effects", "No", "Yes"] in lines
    assert any(line[:2] == ["Within", "R²"] for line in lines)
    assert table.coefficients.loc["x"].notna().all()


def test_a_file_and_a_pickle_keep_it(tmp_path):
    fit = feols("y ~ i(g) | id + year | x ~ z", LONELY, cluster="id")
    fit.save(path := tmp_path / "fit.linreg")
    for each in load(path), load(path, data=LONELY), pickle.loads(pickle.dumps(fit)):
        assert str(each.summary()) == str(fit.summary())
        assert_allclose(each.predict(ROWS), fit.predict(ROWS))
    assert_allclose(load(path, data=LONELY).robust().vcov(), fit.robust().vcov())
    assert str(load(path).update(data=LONELY)).count("1 singleton") == 1


@pytest.mark.filterwarnings("ignore:The instruments are weak")
def test_saved_files_open():
    assert_file_opens("feols", lambda rows: feols("y ~ x | site", rows, cluster="site"))
    assert_file_opens("ivreg", lambda rows: ivreg("y ~ x | I(x^3)", rows).robust())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ivreg("y ~ x + w | z", ROWS), "2 endogenous .* only 1 instrument"),
        (lambda: feols("y ~ 1 | id | x + w ~ z", ROWS), "2 endogenous .* only 1 instrument"),
        (lambda: feols("y ~ w | id | x ~ sin(id)", ROWS), r"instrument sin\(id\) is absorbed"),
        (
            lambda: ivreg("y ~ x + w | I(2 * w) + z + w", ROWS),
            r"I\(2 \* w\) is constant, or a comb",
        ),
        (lambda: feols("y ~ x | x ~ z", ROWS), "x is endogenous, so it cannot also"),
        (lambda: feols("y ~ x | id | year", ROWS), "after one bar"),
        (lambda: ivreg("y ~ w | id | x ~ z", ROWS), "use feols"),
        (lambda: feols("y ~ x | id", ROWS, cluster=ROWS.firm.where(ROWS.z < 1)), "is missing in"),
        (lambda: feols("y ~ x | g", ROWS.replace("a", " "), cluster="g"), "blank"),
        (lambda: feols("y ~ x | id", ROWS).predict(LONELY), "id has a level .* such a level: 0"),
        (lambda: feols("y ~ x | id", ROWS).predict(se_fit=True), "no standard errors"),
        (lambda: feols("y ~ x | z", ROWS), "Every row is alone"),
        (lambda: feols("g ~ x | id", ROWS), "must be numeric"),
        (lambda: feols("y ~ x | id", lambda: iter([ROWS])), "all the rows at once"),
        (lambda: feols("y ~ i(year, w, ref = 9)", ROWS), "levels 0, 1, 2, 3"),
        (lambda: feols("y ~ i(year, w, ref = 0)", ROWS, subset="z > 9"), "leaves no rows"),
        (lambda: feols("y ~ x | id", ROWS).plot("event"), "needs a term such as"),
        (lambda: feols("y ~ x | id", ROWS).wald("lead"), "No coefficient matches"),
        (lambda: anova(feols("y ~ x | id", ROWS), feols("y ~ x | firm", ROWS)), "special case"),
        (lambda: ivreg("y ~ x | z", ROWS).aic, "no likelihood"),
        (lambda: lm("y ~ x | id", ROWS), r"feols\(\) and ivreg\(\)"),
        (lambda: lm("y ~ factor(z)", panel(n_rows=10_001)), r"feols\(\)"),
        (lambda: lm("y ~ lag(x)", ROWS), r"groupby.*shift\(1\)"),
        (lambda: lm("y ~ x.shift(1)", ROWS), r"groupby.*shift\(1\)"),
        (lambda: feols("y ~ diff(x) | id", ROWS), r"groupby.*diff\(\)"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(LinregError, match=message):
        call()


def test_iterations_that_do_not_converge():
    with iterating(), patch.object(absorbing, "MAX_STEPS", 2):  # noqa: SIM117
        with pytest.raises(LinregError, match="did not converge"):
            feols("y ~ x | id + firm", ROWS)


@pytest.mark.parametrize("times", [ROWS.year, pd.to_datetime(ROWS.year, unit="D")])
def test_the_periods_of_an_event_study_are_levels(times, tmp_path):
    fit = feols("y ~ i(year, x) + i(year, g, ref2 = 'a') | id", ROWS.assign(year=times))
    fit.save(path := tmp_path / "fit.linreg")
    for each in fit, load(path):
        assert_allclose(each.emtrends("year", var="x")["estimate"], fit.coef()[:4])
        assert "Counted in" not in str(each)
    assert len(fit.plot("event").axes) == 2


def test_a_fit_that_iterated_can_be_pickled():
    with iterating():
        fit = feols("y ~ x | id + firm + year", panel(moving=1), cluster="id")
    assert_allclose(pickle.loads(pickle.dumps(fit)).robust().vcov(), fit.robust().vcov())


def test_absorbed_factors_keep_the_order_and_names_that_were_typed():
    Auto = load_data("Auto").assign(heavy=lambda rows: rows.weight > 3000)
    fit = feols("mpg ~ weight | origin^year + heavy^year + cylinders", Auto)
    assert list(fit.fixef()) == ["origin^year", "heavy^year", "cylinders"]


@pytest.mark.parametrize("weights", [None, "wt * (w < 1)"])
def test_the_effects_of_a_gravity_model_are_counted_without_factoring(weights):
    rows = panel(n_rows=2000, n_units=6, n_firms=5, moving=1)
    formula = "y ~ x | id^firm + id^year + firm^year"
    with iterating():
        fit = feols(formula, rows, weights=weights)
    assert fit.nobs - fit.df_residual == 1 + (30 + 24 + 20) - (6 + 5 + 4 - 1)


@pytest.mark.parametrize("effects", ["id", "year"])
@pytest.mark.parametrize("weights", [None, "wt"])
def test_a_level_allows_for_the_clusters(effects, weights, tmp_path):
    fit = feols(f"y ~ x | {effects}", ROWS, weights=weights, cluster="id")
    at = {"x": [np.average(ROWS.x, weights=ROWS.get(weights))]}
    rest = ROWS.assign(y=ROWS.y - fit.coef()["x"] * ROWS.x)
    expected = lm("y ~ 1", rest, weights=weights).robust(cluster="id").vcov().iloc[0, 0] ** 0.5
    fit.save(path := tmp_path / "fit.linreg")
    for each in fit, load(path):
        assert_allclose(each.emmeans("x", at=at)["SE"], expected)
    assert_allclose(fit.avg_predictions(weights=weights and True)["SE"], expected)
    rest = ROWS.assign(y=fit.residuals())
    white = lm("y ~ 1", rest, weights=weights).robust("HC0").vcov().iloc[0, 0]
    found = load(path, data=ROWS).robust().emmeans("x", at=at)["SE"]
    assert_allclose(found**2, white * fit.nobs / fit.df_residual)


def test_averages_of_some_effects_have_no_errors():
    fit, full = feols("y ~ x + g | id", ROWS), lm("y ~ x + g + factor(id)", ROWS)
    assert_allclose(*(m.avg_predictions("g")[["estimate", "SE"]] for m in (fit, full)))
    with pytest.warns(LinregWarning, match="errors are NaN"):
        found = fit.avg_predictions("g", by="year")
    assert found["SE"].isna().all()
    assert_allclose(found["estimate"], full.avg_predictions("g", by="year")["estimate"])
    assert compare(fit, full)["df"].nunique() == 1
    fit, full = fit.update(weights="wt"), full.update(weights="wt")
    assert_allclose(*(m.avg_predictions("g", weights=True)["SE"] for m in (fit, full)))
    with pytest.warns(LinregWarning, match="weights=True"):
        assert fit.avg_predictions("g")["SE"].isna().all()


def test_habits_from_fixest():
    assert_allclose(*(feols("y ~ x | id", ROWS, weights=w).coef() for w in ("~wt", "wt")))
    assert feols("y ~ 1 | id + year", ROWS, cluster="id").coef().empty
    with pytest.raises(TypeError, match="cluster=, or robust"):
        feols("y ~ x | id", ROWS, vcov="hetero")


@pytest.mark.filterwarnings("ignore::linreg.LinregWarning")
@pytest.mark.parametrize("terms", ["x | id", "g + x | id + year", "g | id | x ~ z"])
def test_the_effects_hold_a_constant_that_the_formula_takes_out(terms, tmp_path):
    fit, usual = (feols(f"y ~ {start} + {terms}", ROWS, cluster="id") for start in "01")
    fit.save(path := tmp_path / "fit.linreg")
    for each in fit, load(path), load(path, data=ROWS).robust(cluster="id"):
        assert_allclose(*(m.emmeans("x")[["estimate", "SE"]] for m in (each, usual)))
        assert_allclose(each.predict(ROWS), usual.fitted())


def test_age_year_and_cohort_are_found_related_beside_a_factor_too_large_to_factor():
    random, (worker, year) = np.random.default_rng(2), np.divmod(np.arange(1200), 8)
    rows = pd.DataFrame({"worker": worker, "year": year, "age": year + worker % 5})
    rows["firm"] = random.integers(60, size=1200)
    rows["x"], rows["y"] = random.normal(size=(2, 1200))
    with patch.multiple(absorbing, MAX_FACTORED=30, MAX_FACTORED_FOR_RANK=30):
        fit = feols("y ~ x | worker + firm + year + age", rows)
    dummies = lm("y ~ x + factor(worker) + factor(firm) + factor(year) + factor(age)", rows)
    assert fit.df_residual == dummies.df_residual


@pytest.mark.filterwarnings("ignore::linreg.LinregWarning")
@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 999),
    n_rows=st.sampled_from([70, 200]),
    moving=st.sampled_from([0, 0.05, 1]),
    others=st.sampled_from(["firm + year", "year + age", "age + firm + year", "firm + year + g"]),
    weights=st.sampled_from([None, "wt^4", "wt * (w < 1)"]),
    few_steps=st.sampled_from([1, absorbing.FEW_STEPS]),
)
def test_middling_factors_are_counted_exactly(seed, n_rows, moving, others, weights, few_steps):
    rows = panel(seed, n_rows, moving=moving).eval("age = year + id % 4")
    formula = f"y ~ x | id + {others}"
    with patch.multiple(absorbing, MAX_FACTORED=0, FEW_STEPS=few_steps):
        fit = feols(formula, rows, weights=weights)
    factored = feols(formula, rows, weights=weights)
    assert fit.df_residual == factored.df_residual
    assert_allclose(fit.confint(), factored.confint(), atol=1e-7)
    moved = rows.assign(firm=rows.firm[::-1].to_numpy())
    assert_allclose(fit.predict(moved), factored.predict(moved), atol=1e-6)


def test_factors_that_are_related_only_in_pairs_are_not_factored():
    random = np.random.default_rng(0)
    sizes = [900, 700, 12]
    absorber = absorbing.Absorber([random.integers(n, size=20_000) for n in sizes], sizes, None)
    assert absorber.rank == sum(sizes) - 2
    assert not absorber._is_factored


@pytest.mark.parametrize(
    ("term", "name"), [("i(g, x, ref = 'a')", "g::b:x"), ("i(g, ref = 'b')", "g::a")]
)
def test_a_single_indicator_is_named_by_its_level(term, name, tmp_path):
    fit = feols(f"y ~ {term} | id", ROWS)
    fit.save(path := tmp_path / "fit.linreg")
    for each in fit, load(path):
        assert list(each.coef().index) == [name]
        assert_allclose(each.predict(ROWS), fit.fitted())
        with pytest.raises(LinregError, match="no level 'c'"):
            each.predict(ROWS.assign(g="c"))


@pytest.mark.parametrize(
    "term", ["i(site, x)", "i(site, ref = 'a')", "i(year, site, ref = 0, ref2 = 'a')"]
)
def test_only_the_levels_of_the_rows_used_get_indicators(term, tmp_path):
    rows = ROWS.assign(site=ROWS.g.where(ROWS.z < 1, "secret"))
    formula, used = f"y ~ {term} | id", rows[rows.z < 1]
    expected = feols(formula, used)
    fit = feols(formula, rows, subset="z < 1")
    fit.save(path := tmp_path / "fit.linreg")
    assert b"secret" not in path.read_bytes() + pickle.dumps(fit)
    for each in fit, load(path, data=rows), feols(formula, rows.assign(y=used.y)):
        assert list(each.coef().index) == list(expected.coef().index)
        assert_allclose(each.robust().confint(), expected.robust().confint())
        assert_allclose(each.predict(rows, unseen="nan"), expected.fitted().reindex(rows.index))


def test_a_new_level_is_refused_inside_another_call():
    with pytest.raises(LinregError, match="no level 'c'"):
        feols("y ~ I(2 * i(g, x)) | id", ROWS).predict(ROWS.assign(g="c"))


def test_levels_are_lumped_by_the_rows_used_inside_i():
    formula = "y ~ i(lump(firm, 20), x) | id"
    expected = feols(formula, ROWS[ROWS.z < 0.8]).coef()
    pd.testing.assert_series_equal(feols(formula, ROWS, subset="z < 0.8").coef(), expected)
