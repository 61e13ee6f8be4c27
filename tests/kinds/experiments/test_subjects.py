"""What is said of the subjects of `Error()`, their sphericity, and means on their errors."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from linreg import LinregError, LinregWarning, TukeyHSD, aov, lm, load

FULL = "y ~ group * a * b + Error(subject / (a * b))"


def test_the_layout_is_printed(d):
    fit = aov(FULL, d)
    for shown in fit, fit.summary():
        assert "Between the 12 levels of subject: group. Within each: a, b." in repr(shown)


def test_subjects_numbered_afresh_are_pointed_out(d):
    text = repr(aov(FULL, d.assign(subject=d["block"])).summary())
    assert "subject: nothing. Within each: group, a, b.\nIf subject is numbered afresh" in text


@pytest.mark.parametrize(
    ("model", "error", "advice"),
    [
        ("a", "subject", "subject / a"),
        ("group * a", "subject", "subject / a"),
        ("a + x", "subject", "subject / a"),
        ("time", "subject", "subject / time"),
        ("factor(time)", "subject", "subject / factor(time)"),
        ("a * b", "block / a", "block / (a * b)"),
        ("a * b", "block / (a + b)", "block / (a * b)"),
        ("a", "subject + item", "subject / a + item / a"),
    ],
)
def test_several_rows_in_a_cell_need_the_factor_in_error(d, model, error, advice):
    with pytest.warns(LinregWarning, match="several rows in one cell") as caught:
        fit = aov(f"y ~ {model} + Error({error})", d)
    assert str(caught[0].message).endswith(f"Write Error({advice}).")
    assert advice in repr(fit.summary())
    assert "several rows" not in repr(aov(f"y ~ {model} + Error({advice})", d).summary())


def test_the_advice_gives_the_test_of_the_cell_means(d):
    means = d.groupby(["subject", "a"], as_index=False)["y"].mean()
    expected = lm("y ~ subject + a", means).anova().loc["a", "Pr(>F)"]
    found = aov("y ~ a + Error(subject / a)", d).anova().loc[("subject:a", "a"), "Pr(>F)"]
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    "right",
    [
        "a * b + Error(subject)",
        "group + x + Error(subject)",
        "time * b + Error(subject)",
        "a + Error(subject / factor(time))",
        "group + Error(block / subject)",
    ],
)
def test_no_false_alarm(d, right):
    assert "several rows" not in repr(aov(f"y ~ {right}", d))


@pytest.mark.parametrize("kind", [1, 2, 3])
def test_effect_sizes_are_the_same_in_cell_means(d, kind):
    expected = lm("y ~ x + group * a", d).effect_sizes(kind)
    assert_allclose(lm("y ~ 0 + x + group * a", d).effect_sizes(kind), expected)


def test_effect_sizes_of_strata_in_cell_means_and_through_the_origin(d):
    cell_means = aov(FULL.replace("~", "~ 0 +"), d)
    assert_allclose(cell_means.effect_sizes(), aov(FULL, d).effect_sizes())
    assert "about zero" in repr(lm("y ~ 0 + x", d).effect_sizes())


def test_sphericity_agrees_with_afex(sphericity_case, d, agrees):
    fit = aov(data=d, **sphericity_case["arguments"])
    table = fit.sphericity()
    expected = sphericity_case["table"]
    rows = [expected["rows"].index(term) for term in table.index]
    assert len(rows) == len(expected["rows"]) or "b" not in fit.formula.partition("+")[0]
    agrees(table, {"values": np.array(expected["values"])[rows]}, labelled=False, rtol=1e-7)
    assert f"  a: p = {table.loc['a', 'p_GG']:.3g}" in repr(fit.summary())


def test_sphericity_of_five_contrasts(six_cells_case, d, agrees):
    fit = aov(data=d.assign(cell=d["a"] + d["b"]), **six_cells_case["arguments"])
    agrees(fit.sphericity(), six_cells_case, rtol=1e-7)


def test_sphericity_does_not_depend_on_the_order_of_rows_or_the_units(d):
    other = d.sample(frac=1, random_state=0).assign(y=lambda d: 1e-9 * d["y"] + 1e-3)
    assert_allclose(aov(FULL, other).sphericity(), aov(FULL, d).sphericity(), 1e-5)


def test_means_agree_with_emmeans(means_case, d, agrees):
    fit, columns = aov(data=d, **means_case["arguments"]), ["estimate", "SE", "df"]
    cells = fit.emmeans(["group", "a"])
    tables = {"cells": cells, "all_pairs": cells.pairs("none")}
    tables["pairs"] = fit.emmeans("a", by="group").pairs()
    for name in tables.keys() & means_case.keys():
        agrees(tables[name][columns], means_case[name], labelled=False)


def test_two_conditions_give_the_paired_t_test(d):
    wide = d.pivot_table("y", "subject", "b")
    found = TukeyHSD(aov("y ~ b + Error(subject / b)", d))
    assert found["p adj"].item() == pytest.approx(stats.ttest_rel(wide["b1"], wide["b2"]).pvalue)


def test_means_of_unequal_groups_are_those_of_the_subjects_means(d):
    rows = d[d["number"] > 2]
    means = rows.groupby(["subject", "group"], as_index=False)["y"].mean()
    found, expected = (fit.emmeans("group") for fit in (aov(FULL, rows), lm("y ~ group", means)))
    pd.testing.assert_frame_equal(found.copy(), expected.copy(), check_dtype=False)


def test_a_file_and_a_pickle_keep_all_of_it(d, tmp_path):
    fit = aov(FULL, d)
    fit.save(tmp_path / "fit.linreg")
    loaded, means = load(tmp_path / "fit.linreg"), fit.emmeans("a")
    assert repr(loaded.summary()) == repr(fit.summary())
    for again in loaded.emmeans("a"), pickle.loads(pickle.dumps(means)):
        assert repr(again.pairs()) == repr(means.pairs())


@pytest.mark.parametrize(
    ("formula", "verb", "message"),
    [
        ("gappy ~ a + Error(subject / a)", "emmeans", "lie in several"),
        ("y ~ group + Error(subject + a / group)", "emmeans", "Groups that cross"),
        ("y ~ block + a + Error(block / a)", "emmeans", "block has no residuals"),
        ("cbind(y,u) ~ a + Error(subject / a)", "emmeans", "one response"),
        ("gappy ~ a + Error(subject / a)", "sphericity", "equally often"),
        ("y ~ a * b + Error(subject)", "sphericity", "stratum of its own"),
        ("y ~ b + Error(subject / b)", "sphericity", "two levels"),
    ],
)
def test_refusals(d, formula, verb, message):
    with pytest.raises(LinregError, match=message):
        getattr(aov(formula, d), verb)(*[formula.split()[2]] * (verb == "emmeans"))
