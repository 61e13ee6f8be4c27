"""lmer as an ordinary model: its arguments, its verbs, its sources and its refusals."""

import json
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from linreg import AIC, LinregError, LinregWarning, anova, aov, compare, lm, lmer, load, regtable
from linreg.errors import held_warnings
from tests.storage.frozen import assert_file_opens

ROWS = pd.DataFrame(json.loads(Path(__file__).with_name("recorded.json").read_text())["data"])
FORMULA = "y ~ a + x + (x | room) + (1 | item)"
FIT = lmer(FORMULA, ROWS)


def assert_same(fit, other, rtol=1e-6):
    assert_allclose(fit.loglik, other.loglik, rtol=1e-10)
    assert_allclose(fit.summary().coefficients, other.summary().coefficients, rtol, 1e-9)
    assert_allclose(fit.var_corr()["vcov"], other.var_corr()["vcov"], rtol)
    for grouping, effects in fit.ranef().items():
        assert_allclose(effects, other.ranef()[grouping].loc[effects.index], rtol, 1e-7)


def balanced(spread, n_groups=12, size=5):
    random = np.random.default_rng(1)
    g, x = np.repeat(np.arange(n_groups), size), np.resize(np.arange(size), n_groups * size)
    y = spread * random.normal(size=n_groups)[g] + x + random.normal(size=len(g))
    return pd.DataFrame({"y": y, "x": x, "g": g})


@pytest.mark.parametrize("spread", [1, 1e3, 1e6, 1e9])
def test_balanced_data_give_the_analysis_of_variance_however_much_the_groups_differ(spread):
    rows = balanced(spread)
    means = rows.groupby("g").y.transform("mean")
    within = np.square(lm("I(y - m) ~ x", rows.assign(m=means)).residuals()).sum() / 47
    fit = lmer("y ~ x + (1 | g)", rows)
    between = means[::5].var() - within / 5
    assert_allclose(fit.var_corr()["vcov"], [between, within], rtol=1e-5)
    assert_allclose(fit.summary().coefficients.loc["x", "df"], 47, rtol=1e-5)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(-9, 9), st.integers(-9, 9), st.sampled_from([0, 1e3, 1e7]))
def test_units_and_centring_change_no_test(x_power, y_power, centre):
    rows = ROWS.assign(x=(ROWS.x + centre) * 10.0**x_power, y=ROWS.y * 10.0**y_power)
    found, expected = (
        fit.summary().coefficients.iloc[1:, 2:4] for fit in (lmer(FORMULA, rows), FIT)
    )
    assert_allclose(found, expected, rtol=1e-5)


@pytest.mark.parametrize(
    "formula", [FORMULA, "y ~ b + (1 | town/school/room)", "y ~ x + (1 | room) + (x || school)"]
)
def test_chunks_give_the_same_fit_in_one_pass(formula):
    rows, passes = (
        ROWS.assign(y=ROWS.y.mask(ROWS.index // 40 == 2), room="r" + ROWS.room.map(str)),
        [],
    )

    def chunks():
        yield from (rows[first : first + 40] for first in range(0, len(rows), 40))
        passes.append(1)

    fit = lmer(formula, chunks, weights="w")
    assert len(passes) == 1
    assert_same(fit, whole := lmer(formula, rows, weights="w"))
    assert_allclose(fit.anova(ddf="Kenward-Roger"), whole.anova(ddf="Kenward-Roger"), 1e-6)
    assert_allclose(fit.r_squared_marginal, whole.r_squared_marginal)


def test_levels_that_come_late_in_chunks():
    rows = ROWS.sort_values("a")
    assert_same(lmer(FORMULA, lambda: iter([rows[:100], rows[100:]])), FIT)


def test_dask_and_polars():
    dd, pl = pytest.importorskip("dask.dataframe"), pytest.importorskip("polars")
    assert_same(lmer(FORMULA, dd.from_pandas(ROWS, npartitions=3)), FIT)
    assert_same(lmer(FORMULA, pl.DataFrame(ROWS.to_dict("list"))), FIT)


def test_memory_does_not_grow_with_the_rows():
    def peak(n_chunks):
        tracemalloc.start()
        lmer("y ~ x + (1 | g)", lambda: (balanced(1, 500, 20) for _ in range(n_chunks)))
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(40) < 1.5 * peak(4)


def test_offsets_subsets_and_zero_weights():
    assert_same(lmer(FORMULA, ROWS.assign(y=ROWS.y + ROWS.w), offset="w"), FIT)
    fewer = lmer(FORMULA, ROWS, subset="room > 3")
    assert_same(fewer, lmer(FORMULA, ROWS, weights=1.0 * (ROWS.room > 3)))


def test_an_aliased_column_changes_nothing():
    fit = lmer("y ~ a + x + I(2 * x) + (x | room) + (1 | item)", ROWS)
    assert_same(fit, FIT)
    assert np.isnan(fit.fixef()["I(2 * x)"])
    assert_allclose(fit.anova()[:1], FIT.anova()[:1], 1e-6)
    assert_allclose(fit.predict(ROWS, se_fit=True), FIT.predict(ROWS, se_fit=True), 1e-6)


def test_type_3_does_not_depend_on_the_contrasts():
    formula = "y ~ a * b + (1 | room)"
    by_sums = lmer(formula, ROWS, contrasts={"a": "sum", "b": "sum"})
    assert_allclose(by_sums.anova(), lmer(formula, ROWS).anova(), 1e-6)


def test_columns_of_one_name_in_two_codings_stay_apart():
    formula = "y ~ a + (0 + a | item) + (a | town)"
    with held_warnings():
        numbered = ROWS.assign(a=ROWS.a.map({"p": "1", "q": "2", "r": "3"}))
        fits = [lmer(formula, rows, contrasts={"a": "sum"}) for rows in (ROWS, numbered)]
    assert_allclose(fits[0].loglik, fits[1].loglik)


def test_a_split_plot_has_the_exact_tests():
    rows = balanced(2).assign(t=lambda d: d.x.map(str), arm=lambda d: (d.g % 3).map(str))
    fit, strata = lmer("y ~ arm * t + (1 | g)", rows), aov("y ~ arm * t + Error(factor(g))", rows)
    for ddf in ("Satterthwaite", "Kenward-Roger"):
        assert_allclose(fit.anova(ddf=ddf)["DenDF"], [9, 36, 36])
        found, expected = (m.pairs() for m in (fit.emmeans("arm", ddf=ddf), strata.emmeans("arm")))
        assert_allclose(found["p_value"], expected["p_value"], 1e-6)


def test_predictions_with_some_of_the_effects():
    new = pd.DataFrame({"a": "p", "x": [1.0, 2, 3], "room": [1, 99, None], "item": 2})
    fixed = FIT.predict(new[["a", "x"]], re_form="~0")
    assert_allclose(fixed, FIT.fixef()["(Intercept)"] + FIT.fixef()["x"] * new.x)
    by_item = FIT.predict(new, re_form="~ (1 | item)")
    assert_allclose(by_item - fixed, FIT.ranef()["item"].loc["2", "(Intercept)"])
    assert_allclose(FIT.predict(new, allow_new_levels=True)[1:], [by_item[1], np.nan])
    with pytest.raises(LinregError, match="allow_new_levels"):
        FIT.predict(new)
    with pytest.raises(LinregError, match="re_form must be"):
        FIT.predict(new, re_form="~ (1 | town)")


def test_a_new_response_in_a_new_group_has_all_the_variances():
    fit, new = lmer("y ~ x + (1 | room)", ROWS), pd.DataFrame({"x": [2.0], "room": 99})
    mean = fit.predict(new[["x"]], re_form="~0", interval="confidence", se_fit=True).iloc[0]
    spread = np.sqrt(mean.se_fit**2 + fit.var_corr()["vcov"].sum())
    for rows, options in [(new[["x"]], {"re_form": "~0"}), (new, {"allow_new_levels": True})]:
        found = fit.predict(rows, interval="prediction", **options).iloc[0]
        assert_allclose((found.upr - found.fit) / spread, (mean.upr - mean.fit) / mean.se_fit)


def test_nested_fits_are_compared_by_maximum_likelihood():
    small, plain = FIT.update("~ . - a"), lm("y ~ x", ROWS)
    table, logliks = anova(FIT, plain, small), [m.update(REML=False).loglik for m in (small, FIT)]
    assert table.index.tolist() == [2, 3, 1]
    assert_allclose(table["logLik"], [plain.loglik, *logliks])
    assert "Refitted" in repr(table)
    assert "boundary" in repr(anova(plain, small))
    assert "boundary" not in repr(anova(small, FIT))
    assert_allclose(FIT.drop1().loc["a", "LRT"], table.loc[1, "Chisq"], 1e-6)
    assert_allclose(FIT.Anova(test="LR").iloc[0, 0], table.loc[1, "Chisq"], 1e-6)
    assert_same(FIT.update("~ . + w").step(k=9), FIT)


def test_restricted_criteria_stand_side_by_side_only_with_the_same_fixed_effects():
    fewer_fixed, fewer_random = FIT.update("~ . - a"), FIT.update("~ . - (1 | item)")
    assert AIC(FIT, fewer_random)["AIC"].tolist() == [FIT.aic, fewer_random.aic]
    for table in (AIC(FIT, fewer_fixed), compare(FIT, fewer_fixed, folds=None)):
        assert_allclose(table["AIC"], [m.update(REML=False).aic for m in (FIT, fewer_fixed)])
        assert "Refitted" in repr(table)


def test_nesting_goes_by_the_columns_and_the_groups():
    with held_warnings():
        cells, slopes = (lmer(f"y ~ a + {t}", ROWS) for t in ("(1 | item/a)", "(a | item)"))
        assert anova(cells, slopes)["Df"].iloc[1] == 4
        assert anova(lmer("y ~ x + (scale(x) || room)", ROWS), FIT)["Df"].iloc[1] == 4
        for other in ("x + (1 | school)", "x + (0 + w | room)", "w + (1 | room)"):
            with pytest.raises(LinregError, match="not nested"):
                anova(lmer(f"y ~ {other}", ROWS), FIT)
    with pytest.raises(LinregError, match="different rows"):
        anova(lmer("y ~ x + (1 | room)", ROWS[1:]), FIT)


def test_singular_fits_say_what_is_at_its_bound():
    rows = balanced(0).assign(y=lambda d: d.y - d.groupby("g").y.transform("mean"))
    with pytest.warns(LinregWarning, match=r"in \(1 \| g\), the variance is 0"):
        fit = lmer("y ~ x + (1 | g)", rows)
    assert fit.is_singular
    assert fit.var_corr()["vcov"][0] == 0
    assert_allclose(fit.vcov(), lm("y ~ x", rows).vcov())
    with pytest.warns(
        LinregWarning, match=r"correlation of \(Intercept\) and x is 1.*\(x \|\| g\)"
    ):
        lmer("y ~ x + (x | g)", rows.assign(y=rows.y + rows.g * (1 + rows.x)))


@pytest.mark.parametrize("terms", ["factor(item) + (1 | item)", "(1 | room) + (1 | school:room)"])
def test_variances_that_cannot_be_told_apart_are_noted(terms):
    with held_warnings() as notes:
        lmer(f"y ~ {terms}", ROWS)
    assert any("cannot tell" in note for note in notes)


def test_the_other_verbs():
    table = FIT.summary().coefficients
    assert_allclose(FIT.tidy()["df"], table["df"])
    assert_allclose(FIT.avg_slopes("x")[["estimate", "SE", "df"]].iloc[0], table.loc["x"][:3], 1e-5)
    assert_allclose(FIT.residuals(), ROWS.y - FIT.predict(ROWS))
    assert_allclose(FIT.Anova(test="F")["F"], FIT.anova(type=2, ddf="Kenward-Roger")["F value"])
    assert_allclose(FIT.coef()["room"]["x"], FIT.ranef()["room"]["x"] + FIT.fixef()["x"])
    assert FIT.glance()["icc"][0] == FIT.icc
    assert all(row in repr(regtable(FIT)) for row in ("Var: room x", "Groups: item"))
    assert len(lmer("y ~ 0 + (1 | room)", ROWS).summary("Kenward-Roger").coefficients) == 0


def test_copies(tmp_path):
    FIT.save(path := tmp_path / "fit.linreg")
    for copy in (pickle.loads(pickle.dumps(FIT)), load(path), load(path, data=ROWS)):
        assert_same(copy, FIT)
        assert_allclose(copy.predict(ROWS), FIT.predict(ROWS))
        assert_allclose(copy.emmeans("a")["upper"], FIT.emmeans("a")["upper"])
        assert (repr(copy), copy.icc) == (repr(FIT), FIT.icc)
    assert_allclose(copy.predict(se_fit=True), FIT.predict(se_fit=True))
    assert_allclose(copy.ranova(), FIT.ranova(), 1e-6)


def test_the_saved_fixture_opens():
    def values(fit, new):
        tables = {ddf: fit.summary(ddf).coefficients for ddf in ("Satterthwaite", "Kenward-Roger")}
        return tables | {"vcov": fit.var_corr()["vcov"], "icc": fit.icc, "new": fit.predict(new)}

    with held_warnings():
        assert_file_opens("lmer", lambda rows: lmer("y ~ x + (1 | site)", rows), values)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ x", "no random term"),
        ("y ~ x + (1 | one)", "only one group"),
        ("y ~ x + (1 | row)", "260 groups for 260 rows"),
        ("y ~ x + (x | pair)", "260 random effects for 260 rows"),
        ("y ~ x + (1 | blank)", "blank in some rows"),
        ("y ~ x + (1 | absent)", "absent"),
        ("y ~ x + (1 | 1)", "names no groups"),
        ("y ~ x + (0 | room)", "has no effects"),
        ("a ~ x + (1 | room)", "must be numeric"),
        ("one ~ x + (1 | room)", "exactly"),
        ("school ~ x + (1 | room)", "exactly within the groups"),
    ],
)
def test_bad_input(formula, words):
    rows = ROWS.assign(one=1, row=ROWS.index, pair=ROWS.index // 2, blank=ROWS.a.replace("p", " "))
    with pytest.raises(LinregError, match=words):
        lmer(formula, rows)


def test_rows_with_no_group_are_dropped_and_counted():
    rows = ROWS.assign(room=ROWS.room.mask(ROWS.index < 3))
    fit = lmer(FORMULA, rows)
    assert "3 observations deleted" in repr(fit)
    assert_same(fit, lmer(FORMULA, ROWS[3:]))
    with pytest.raises(LinregError, match="room"):
        lmer(FORMULA, rows, na_action="fail")


def test_too_many_crossed_groups_are_refused():
    row = np.arange(60_000)
    rows = pd.DataFrame({"y": np.sin(row), "a": row % 20_000, "b": row // 3})
    with pytest.raises(LinregError, match="limit is 10,000"):
        lmer("y ~ (1 | a) + (1 | b)", rows)
