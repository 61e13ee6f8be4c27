import json
import pickle
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from linreg import LinregError, LinregWarning, anova, glm, lm, load

R = json.loads(Path(__file__).with_name("recorded.json").read_text())
D = pd.DataFrame(R["data"])
DAYS = pd.date_range("2020-01-01", periods=len(D))


def in_chunks(frame):
    return lambda: (frame.iloc[i : i + 25] for i in range(0, len(frame), 25))


SOURCES = {
    "pandas": lambda frame: frame,
    "polars": lambda frame: pl.DataFrame(frame.to_dict("list")),
    "chunks": in_chunks,
    "dask": lambda frame: dd.from_pandas(frame, npartitions=2),
}


@pytest.fixture(params=SOURCES)
def data(request):
    return SOURCES[request.param](D)


def errors(fit):
    return fit.summary().coefficients["Std. Error"]


def test_several_ways_agree_with_r(data):
    line = lm("y ~ x", data)
    found = {
        "two_way": line.robust(cluster="firm + year"),
        "three_way": line.robust(cluster=["firm", "year + shop"]),
        "combination": line.robust(cluster="shop:year"),
        "weighted": lm("y ~ x + z", data, weights="w").robust(cluster="~ firm + shop"),
        "poisson": glm("count ~ x", data, family="poisson").robust(cluster="firm + year"),
        "indefinite": lm("y ~ x + z + u + shop", data).robust(cluster="firm + year"),
    }
    for name, fit in found.items():
        assert_allclose(fit.vcov(), R[name], rtol=1e-7, atol=1e-11, err_msg=name)
    assert "negative eigenvalues" in repr(found["indefinite"].summary())
    assert "negative eigenvalues" not in repr(found["two_way"].summary())
    assert found["two_way"].summary().fstatistic.dendf == 7


@pytest.mark.parametrize(
    "cluster",
    [
        ("firm", "year"),
        "(year + firm) + firm",
        D[["firm", "year"]],
        D[["firm", "year"]].to_numpy(),
        pl.DataFrame(D[["firm", "year"]].to_dict("list")),
        [D.firm, "year"],
        [D.firm.tolist(), D.year.to_numpy()],
    ],
)
def test_ways_to_write_two_groupings(cluster):
    fit = pickle.loads(pickle.dumps(lm("y ~ x", D).robust(cluster=cluster)))
    assert_allclose(fit.vcov(), R["two_way"])


@pytest.mark.parametrize(
    ("cluster", "message"),
    [
        ("firm * year", "inside I"),
        ("firm - 1", "inside I"),
        ("firm^2", "inside I"),
        ([], "from 1 to"),
        ("firm + I(year > 0)", "one cluster of I"),
        (D.shop.mask(D.index == 3, " "), "blank, and so missing, in row 3"),
        (D.firm + 2.0**54, "too long"),
    ],
)
def test_what_is_no_grouping_is_refused(cluster, message):
    with pytest.raises(LinregError, match=message):
        lm("y ~ x", D).robust(cluster=cluster)


@pytest.mark.parametrize("start", [9_100_000_000_000_000, 4e15])
def test_long_identifiers_stay_apart(start):
    frame = D.assign(id=D.firm + start)
    for rows in (frame, in_chunks(frame)):
        assert_allclose(lm("y ~ x", rows).robust(cluster="id + year").vcov(), R["two_way"])


@pytest.mark.parametrize(("cluster", "name"), [("firm", "firm"), ("firm + year", "two_way")])
def test_fixed_effects_lose_their_errors_and_the_slope_keeps_its(data, cluster, name):
    fit = lm("y ~ x + factor(firm)", data).robust(cluster=cluster)
    assert errors(fit).dropna().to_dict() == {"x": pytest.approx(R["nested"][name] ** 0.5)}
    assert "absorbs" in repr(fit.summary())
    assert "too few" not in repr(fit.summary())


@pytest.mark.parametrize(
    ("name", "terms", "cluster"),
    [
        ("firm", "0 + x + factor(firm)", "firm"),
        ("firm", "state + x + factor(firm)", "firm"),
        ("state", "x + factor(firm)", "state"),
        ("coarser", "x + factor(state)", "firm"),
        ("years", "0 + x + factor(year) + factor(firm)", "firm"),
        ("cells", "x + factor(firm) * late", "firm"),
        ("cells", "x + factor(firm):late", "firm:I(firm > 2)"),
        ("overlapping", "x + factor(firm) + factor(state):late", "state"),
        ("both", "x + factor(year) + factor(firm)", "firm + year"),
        ("slopes", "x + factor(firm) * z", "firm"),
    ],
)
def test_nested_effects_are_counted_as_in_fixest(data, name, terms, cluster):
    fit = lm(f"y ~ {terms}", data).robust(cluster=cluster)
    assert fit.vcov().loc["x", "x"] == pytest.approx(R["nested"][name])


def test_nested_effects_with_weights_and_in_a_glm(data):
    fits = {
        "weighted": lm("y ~ x + factor(firm)", data, weights="some"),
        "poisson": glm("count ~ x + factor(firm)", data, family="poisson", epsilon=1e-12),
    }
    for name, fit in fits.items():
        found = fit.robust(cluster="firm").vcov().loc["x", "x"]
        assert found == pytest.approx(R["nested"][name], 1e-5)


def test_effects_that_are_nested_only_within_each_chunk_are_counted():
    frame = D.assign(chunk=D.index // 25)
    fit = lm("y ~ x + shop", in_chunks(frame))
    found, plain = (fit.robust(kind, cluster="chunk").vcov() for kind in ("HC1", "HC0"))
    assert_allclose(found, plain * (fit.nobs - 1) / fit.df_residual)


@pytest.mark.parametrize(("ways", "cluster"), [(1, "firm"), (2, "firm + year")])
def test_a_file_that_counted_nested_effects_takes_its_rows_back(ways, cluster):
    path = Path(__file__).with_name(f"counted_{ways}.linreg")  # saved by version 0.2.0
    fit = load(path, data=D)
    assert fit.vcov().loc["x", "x"] == pytest.approx(R["dummies"][ways - 1])
    again = fit.robust(cluster=cluster).vcov().loc["x", "x"]
    assert again == pytest.approx(R["nested"]["firm" if ways == 1 else "two_way"])


def test_a_row_of_leverage_one(data):
    fit = lm("y ~ x + event", data)
    assert_allclose(fit.robust("HC1").vcov().iloc[:2, :2], R["event"])
    assert_allclose(fit.robust("HC3").vcov().iloc[:2, :2], R["without_event"])
    counts = glm("count ~ x + event", data, family="poisson")
    for robust in (fit.robust("HC0"), fit.robust("HAC"), counts.robust()):
        assert errors(robust).isna().tolist() == [False, False, True]
        assert "leverage 1" in repr(robust.summary())


@pytest.mark.parametrize("options", [{"type": "HC1"}, {"cluster": "firm"}, {"lag": 2}])
@pytest.mark.parametrize("formula", ["y ~ x + z + event", "y ~ x + z + event + I(2*z)"])
def test_no_verb_tests_what_is_unseen(formula, options):
    fit = lm(formula, D).robust(**options)
    for table in (fit.confint(), fit.vcov()["x"], fit.Anova()["F"], fit.drop1()["F"]):
        assert np.isnan(table.loc["event"]).all()
        assert np.isfinite(table.loc["x"]).all()
    assert np.isnan(fit.tidy().set_index("term").loc["event", "p.value"])
    assert np.isnan(fit.summary().p_value)
    assert np.isnan(fit.linear_hypothesis("x = event").loc[2, "F"])
    assert np.isnan(anova(fit.update("~ . - event"), fit).loc[2, "F"])
    with pytest.warns(LinregWarning, match="cannot see"):
        bands = fit.predict(D.head(2), interval="confidence")
    assert bands.isna().to_numpy().tolist() == [[False, True, True], [False] * 3]


def test_a_combination_of_unseen_coefficients_may_be_seen():
    frame = D.assign(g=D.shop.mask(D.index == 0, "_"))  # the baseline has one row
    fit = lm("y ~ g", frame).robust("HC0")
    assert errors(fit).isna().all()
    plain = lm("y ~ g", frame[1:]).robust("HC0").linear_hypothesis("gb")
    assert fit.linear_hypothesis("gb = ga").loc[2, "F"] == pytest.approx(plain.loc[2, "F"])


def test_a_group_whose_response_is_constant_gets_no_stars():
    fit = lm("y ~ shop", D.assign(y=D.y.mask(D.shop == "a", 0.3))).robust("HC1")
    assert errors(fit).isna().tolist() == [True] + [False] * 6


def test_a_negative_variance_that_is_set_to_zero_gets_no_stars():
    frame = D.assign(e=1e-9 * (D.shop == "e"), rest=D.shop.replace("e", "a"))
    fit = lm("y ~ x + z + u + e + rest", frame)
    parts = [fit.robust(cluster=by).vcov().loc["e", "e"] for by in ("w", "firm", "w:firm")]
    assert parts[0] + parts[1] < parts[2]
    assert np.isnan(errors(fit.robust(cluster="w + firm"))["e"])


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(2, 9), st.integers(2, 30))
def test_unseen_is_what_a_vector_within_one_cluster_decides(seed, n_clusters, n_levels):
    rng = np.random.default_rng(seed)
    frame = D.assign(id=rng.integers(n_clusters, size=len(D)))
    frame["g"] = (frame.id * n_levels // n_clusters + rng.binomial(3, 0.2, len(D))).astype(str)
    fit = lm("y ~ x + factor(g)", frame, weights="w")
    x = fit.model_matrix().to_numpy() * np.sqrt(D[["w"]].to_numpy())
    q, hidden = np.linalg.qr(x).Q, 0
    for rows in frame.groupby("id").indices.values():
        vectors, values, _ = np.linalg.svd(q[rows], full_matrices=False)
        hidden += np.square(np.linalg.pinv(x)[:, rows] @ vectors[:, values > 1 - 1e-10]).sum(axis=1)
    expected = hidden > 1e-6 * np.square(np.linalg.pinv(x)).sum(axis=1)
    assert errors(fit.robust(cluster="id")).isna().tolist() == expected.tolist()


@pytest.mark.parametrize(
    "index",
    [
        DAYS,
        DAYS.to_period("D"),
        pd.Index(DAYS.date),
        DAYS.strftime("%Y-%m-%d"),
        pd.Index(range(1900, 1996), name="Year"),
        pd.MultiIndex.from_arrays([D.shop, DAYS]),
    ],
)
def test_newey_west_follows_the_times(index):
    rows = D.assign(x=D.x.mask(D.index == 7))
    plain = lm("y ~ x", rows, weights="w")
    shuffled = lm("y ~ x", rows.set_index(index).sample(frac=1, random_state=0), weights="w")
    assert_allclose(shuffled.robust(lag=3).vcov(), plain.robust(lag=3).vcov())
    assert shuffled.dwtest().statistic == pytest.approx(plain.dwtest().statistic)


def test_newey_west_refuses_times_that_it_cannot_sort():
    dated = D.set_index(DAYS)
    swapped = pd.concat([dated[25:50], dated[:25], dated[50:]])
    for rows in (D.set_index(DAYS[D.year]), in_chunks(swapped)):
        with pytest.raises(LinregError, match="sort"):
            lm("y ~ x", rows).robust("HAC")
    expected = lm("y ~ x", D).robust("HAC").vcov()
    for rows in (in_chunks(dated), D.set_index(["firm", DAYS[D.year]])):
        assert_allclose(lm("y ~ x", rows).robust("HAC").vcov(), expected)


def test_reset_uses_the_sandwich(data):
    fit = lm("y ~ x + z", data, weights="w")
    for name, options in {"HC3": {}, "cluster": {"cluster": "firm"}, "HAC": {"lag": 3}}.items():
        assert fit.robust(**options).reset_test().statistic == pytest.approx(R["reset"][name])
    df, test_df = fit.robust(cluster="firm").reset_test().df
    assert df == 2
    assert 1 < test_df < 11  # Satterthwaite's, from 12 clusters
    assert lm("y ~ shop", data).robust().reset_test().p_value == 1


def test_terms_among_aliased_columns_agree_with_r():
    table = lm("y ~ x + z + shop + twin + u + factor(firm) + I(firm > 6)", D).drop1()[1:]
    assert table["Df"].tolist() == R["aliased"]["df"]
    assert_allclose(table["RSS"], R["aliased"]["rss"])


@pytest.mark.parametrize("options", [{"cluster": "id"}, {"lag": 30}])
def test_the_bootstrap_keeps_correlated_rows_together(options):
    fit = lm("y ~ x", D.loc[D.index.repeat(8)].reset_index(names="id")).robust(**options)
    assert_allclose(fit.boot(200)["std. error"], errors(fit), rtol=0.25)


@pytest.mark.parametrize("cluster", ["firm", "firm + year"])
def test_the_bootstrap_of_fixed_effects_gives_the_slope(cluster):
    table = lm("y ~ x + factor(firm)", D).robust(cluster=cluster).boot(100)
    assert table["std. error"].dropna().index.tolist() == ["x"]
    assert 0.7 < table.loc["x", "std. error"] / R["nested"]["firm"] ** 0.5 < 3
    assert f"Cluster bootstrap by {cluster}, 100 resamples" in repr(table)
