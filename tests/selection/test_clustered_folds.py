"""A clustered fit is cross-validated by whole clusters, where it can predict new ones."""

import numpy as np
import pandas as pd
import pytest

from linreg import compare, feols, glm, lm, multinom, set_seed

random = np.random.default_rng(5)
FIRM, YEAR = np.divmod(np.arange(240), 20)
DATA = pd.DataFrame({"firm": FIRM, "year": YEAR, "half": FIRM % 2, "pair": FIRM // 2})
DATA["x"] = random.normal(size=12)[FIRM] + 0.1 * random.normal(size=240)
DATA["y"] = random.normal(size=12)[FIRM] + 0.3 * random.normal(size=240)
DATA["n"], DATA["kind"] = random.integers(1, 4, 240), random.choice(list("abc"), 240)
CHUNKS = [DATA.iloc[:130], DATA.iloc[130:]]


@pytest.mark.parametrize("cluster", ["firm", "half:pair", "firm + year", FIRM])
@pytest.mark.parametrize(
    "fit",
    [
        lambda: lm("y ~ poly(x, 3)", DATA),
        lambda: glm("y > 0 ~ x", DATA, family="binomial"),
        lambda: multinom("kind ~ x", DATA, weights="n"),
    ],
)
def test_as_many_folds_as_clusters_leave_each_one_out(fit, cluster):
    found, expected = fit().robust(cluster=cluster).cv(12), fit().cv("firm")
    assert sorted(found.by_fold) == pytest.approx(sorted(expected.by_fold))


@pytest.mark.parametrize("cluster", ["firm", "half:pair"])
def test_chunks(cluster):
    found = lm("y ~ x", lambda: iter(CHUNKS), subset="year > 1").robust(cluster=cluster).cv(12)
    assert found.error == pytest.approx(lm("y ~ x", DATA, subset="year > 1").cv("firm").error)
    assert "holding out whole groups" in repr(found)


@pytest.mark.parametrize("cluster", ["firm", "pair"])
def test_effects_within_the_clusters_leave_the_rows_to_be_dealt(cluster):
    dummies, slopes = lm("y ~ x + factor(firm)", DATA), lm("y ~ x:factor(firm)", DATA)
    for fit in dummies, slopes, feols("y ~ x | firm", DATA), feols("y ~ i(firm, x)", DATA):
        assert fit.robust(cluster=cluster).cv().error == fit.cv().error


@pytest.mark.parametrize(
    ("factor", "usual", "reordered"),
    [
        ("year", "i(year, x)", "i(var = x, factor_var = year)"),
        ("year", "i(year, ref = 3)", "i(ref = 3, year)"),
        ("firm", "i(firm, x)", "i(var = x, firm)"),
    ],
)
def test_the_factor_of_i_may_be_written_after_its_other_arguments(factor, usual, reordered):
    expected, found = (feols(f"y ~ {term}", DATA, cluster="firm") for term in (usual, reordered))
    assert found.cv().error == pytest.approx(expected.cv().error)
    means = [list(fit.emmeans(factor)["estimate"]) for fit in (found, expected)]
    assert means[0] == pytest.approx(means[1])


def test_of_two_groupings_it_takes_that_without_effects():
    fit = feols("y ~ x | firm", DATA, cluster="firm + year")
    assert fit.cv(20).error == pytest.approx(fit.cv("year").error)


def test_compare_gives_all_models_the_same_folds():
    line, clustered = lm("y ~ x", DATA), lm("y ~ poly(x, 2)", DATA).robust(cluster="firm")
    table = compare(line, clustered, folds=12)
    assert table["CV error"].iloc[0] == pytest.approx(line.cv("firm").error)
    assert "whole groups of firm" in table.footer
    within = lm("y ~ factor(firm)", DATA)
    assert compare(within, clustered)["CV error"].iloc[0] == pytest.approx(within.cv().error)


def test_the_folds_do_not_depend_on_how_the_clusters_are_labelled():
    rows = DATA.assign(name=[f"firm {7 * firm % 12}" for firm in FIRM], loo=-FIRM)
    rows["left half"] = np.where(rows["half"], "a", "a b")
    rows["right"] = np.where(rows["half"], "b ", "") + rows["pair"].astype(str)
    rows = rows.sample(frac=1, random_state=0)
    expected = lm("y ~ x", rows).robust(cluster="firm").cv(5).by_fold.tolist()
    for source in rows, lambda: [rows[:5], rows[5:]]:
        for cluster in "name", "loo", "pair:half", "`left half`:right":
            found = lm("y ~ x", source).robust(cluster=cluster).cv(5)
            assert found.by_fold.tolist() == pytest.approx(expected)
    found = lm("y ~ x", rows).robust(cluster=rows["name"]).cv(5)
    assert found.by_fold.tolist() == expected
    assert "holding out whole groups\n" in repr(found)


def test_a_stream_deals_as_many_folds_as_were_asked_for():
    assert len(lm("y ~ x", DATA).robust(cluster="firm").cv(5, seed=set_seed(1)).by_fold) == 5


def test_compare_takes_a_fit_whose_table_lacks_the_clusters():
    narrow, clustered = lm("y ~ .", DATA[["y", "x"]]), lm("y ~ x", DATA).robust(cluster="firm")
    errors = compare(narrow, clustered)["CV error"].tolist()
    assert errors == pytest.approx([clustered.cv().error] * 2)
