"""Numbers and periods keep their meaning as text or categories, as do subtotals and indexes."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose

from linreg import LinregError, LinregWarning, aov, glm, lm

N = 120
Y, X = np.random.default_rng(1).normal(size=(2, N))
AGES = np.resize(np.arange(18, 41), N)
SOURCES = {
    "memory": lambda d: d,
    "chunks": lambda d: lambda: (d[i : i + 17] for i in range(0, len(d), 17)),
}


def advised(message, df):
    call = re.search(r"convert it with (.*?\))(, or read|\. (To|If) |\.$)", str(message))[1]
    return df.assign(v=eval(call, {"pd": pd, "df": df}))


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
@pytest.mark.parametrize("values", [AGES, AGES / 4, 500 * AGES, AGES + 130, -AGES])
def test_many_numbers_are_refused_as_text_and_warned_of_as_categories(values, source):
    clean = pd.DataFrame({"y": Y, "v": values})
    text, categories = clean.astype({"v": str}), clean.astype({"v": "category"})
    with pytest.raises(LinregError) as refusal:
        lm("y ~ v", source(text))
    with pytest.warns(LinregWarning) as caught:
        lm("y ~ v", source(categories))
    assert len(caught) == 1
    for message, df in ((refusal.value, text), (caught[0].message, categories)):
        assert_allclose(lm("y ~ v", advised(message, df)).coef(), lm("y ~ v", clean).coef())
        assert lm("y ~ factor(v)", df).rank == 23


def test_a_value_label_among_the_numbers():
    df = pd.DataFrame({"y": Y, "v": pd.Categorical(["Refused", *(1.0 * AGES[1:])])})
    with pytest.warns(LinregWarning, match="convert_categoricals") as caught:
        lm("y ~ v", df)
    assert_allclose(advised(caught[0].message, df).v, [np.nan, *AGES[1:]])


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m",
        "%m/%Y",
        "%YM%m",
        "%YQ%q",
        "%Y-Q%q",
        "Q%q %Y",
        "%Y:%m",
        "%b %Y",
        "%B-%Y",
        "%Y %b",
        "%Y:0%q",
    ],
)
def test_months_and_quarters(form):
    periods = pd.period_range("2016-01", periods=20, freq="Q" if "%q" in form else "M").repeat(6)
    df = pd.DataFrame({"y": Y, "v": pd.Series(periods.strftime(form)).mask(Y > 2)})
    expected = lm("y ~ v", df.assign(v=pd.Series(periods).mask(Y > 2))).coef()
    with pytest.raises(LinregError) as refusal:
        lm("y ~ v", df)
    assert_allclose(lm("y ~ v", advised(refusal.value, df)).coef(), expected)
    df = df.astype({"v": "category"})
    with pytest.warns(LinregWarning) as caught:
        lm("y ~ v", df)
    assert_allclose(lm("y ~ v", advised(caught[0].message, df)).coef(), expected)


@pytest.mark.parametrize(
    ("name", "ids"),
    [("v", range(1, 41)), ("v", range(1001, 1041)), ("v", range(24)), ("subject", range(20, 60))],
)
def test_identifiers_as_categories_are_quiet(name, ids):
    assert lm(f"y ~ {name}", {"y": Y, name: pd.Categorical(np.resize(ids, N))}).rank == len(ids)


@pytest.mark.parametrize("dtype", [str, "category"])
def test_grouping_variables_are_exempt(dtype):
    df = pd.DataFrame({"y": Y, "t": np.resize(["a", "b", "c"], N), "v": 20 + np.arange(N) // 3})
    other = df.astype({"v": dtype})
    assert str(aov("y ~ t + Error(v)", other).summary()) == str(
        aov("y ~ t + Error(v)", df.assign(v=df.v.map("s{}".format))).summary()
    )
    assert_allclose(*(lm("y ~ t", d).robust(cluster="v").vcov() for d in (df, other)))


def test_a_rating_held_as_text():
    df = pd.DataFrame({"v": np.resize(list("12345"), N), "x": X})
    with pytest.raises(LinregError) as refusal:
        lm("v ~ x", df)
    assert advised(refusal.value, df).v.sum() == 3 * N


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
@pytest.mark.parametrize("call", ["as.numeric", "as.integer"])
@pytest.mark.parametrize("dtype", [float, str])
def test_as_numeric_of_categories_asks_which_is_meant(call, dtype, source):
    clean = pd.DataFrame({"y": Y, "v": np.resize([1, 5, 10, 50], N), "k": np.arange(N) % 4 + 1})
    data = source(clean.astype({"v": dtype}).astype({"v": "category", "k": "category"}))
    with pytest.raises(LinregError, match=r"\(v\).*as.character.*unclass"):
        lm(f"y ~ {call}(v)", data)
    values, positions = (lm(f"y ~ {name}", clean).coef() for name in "vk")
    assert_allclose(lm("y ~ as.numeric(as.character(v))", data).coef(), values)
    for term in ["as.numeric(k)", *["unclass(v)", "as.numeric(factor(v))"] * (dtype is float)]:
        assert_allclose(lm(f"y ~ {term}", data).coef(), positions)


def with_subtotals(sizes, above=False, grand=True):
    rng = np.random.default_rng(len(sizes))
    parts = [pd.DataFrame({"x": rng.integers(5, 90, n), "y": rng.gamma(2, 9, n)}) for n in sizes]
    rows = [row for part in parts for row in (part, part.sum().to_frame().T)]
    rows += [pd.concat(parts).sum().to_frame().T] * grand
    return pd.concat(rows)[:: -1 if above else 1].reset_index(drop=True).round(1)


@pytest.mark.parametrize("sizes", [[6, 9], [2] * 8, [1, 7, 2, 5, 12], [40] * 60])
@pytest.mark.parametrize("above", [False, True])
@pytest.mark.parametrize("grand", [False, True])
def test_subtotals_are_refused(sizes, above, grand):
    with pytest.raises(LinregError, match="subtotals"):
        lm("y ~ x", with_subtotals(sizes, above, grand))


@pytest.mark.parametrize("above", [False, True])
def test_subtotals_in_chunks_that_cut_the_groups(above):
    df = with_subtotals([12] * 30, above)
    with pytest.raises(LinregError, match="subtotals"):
        lm("y ~ x", lambda: (df[i : i + 100] for i in range(0, len(df), 100)))


def test_the_subtotals_are_named_unless_they_are_left_out():
    df = with_subtotals([5, 6, 7], grand=False)
    with pytest.raises(LinregError, match="rows 5, 12, 20 are"):
        lm("y ~ x", df)
    assert lm("y ~ x", df, subset="TRUE").nobs == 21
    assert lm("y ~ x + z", df.assign(z=pd.Series(X).drop([5, 12, 20]))).nobs == 18


@pytest.mark.parametrize(
    "doses", [[1, 2, 3, 6], [1, 2, 3, 10, 20, 30, 100, 200, 300], [1, 2, 3, 6, 10, 20, 30, 60]]
)
def test_a_repeated_design_has_no_subtotals(doses):
    assert lm("y ~ x", {"y": Y, "x": np.resize(doses, N)}).nobs == N


def test_small_counts_add_up_by_chance():
    for y, x in np.random.default_rng(0).geometric(0.4, (300, 2, 15)):
        assert lm("y ~ x", {"y": y, "x": x}).nobs == 15


@pytest.mark.parametrize(
    "door",
    [
        lambda table: table,
        lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
        lambda table: {name: table[name] for name in table.column_names},
        lambda table: lambda: table.to_batches(17),
    ],
)
@pytest.mark.parametrize(
    "rows", [range(N), range(1, N), np.argsort(X), np.argsort(-X), X.argsort()[9:]]
)
def test_the_order_of_first_appearance_does_not_choose_the_event(rows, door):
    outcome = np.r_[["Yes", "No"], np.where(X + Y > 0, "Yes", "No")[2:]]
    table = pa.table({"x": X, "v": pa.array(outcome).dictionary_encode()}).take(list(rows))
    text = {"x": X[rows], "v": outcome[rows]}
    assert_allclose(*(glm("v ~ x", d, "binomial").coef() for d in (door(table), text)))
    assert list(lm("x ~ v", door(table)).coef().index) == ["(Intercept)", "vYes"]


def test_a_table_from_pandas_keeps_the_order_of_its_categories():
    levels = ["low", "mid", "high"]
    df = pd.DataFrame({"y": Y, "v": pd.Categorical(np.resize(levels, N), levels)})
    assert list(lm("y ~ v", pa.Table.from_pandas(df)).coef().index[1:]) == ["vmid", "vhigh"]


@pytest.mark.parametrize(
    ("read", "name"),
    [(pl.read_parquet, None), (pl.scan_parquet, None), (pq.read_table, None), (pq.read_table, "i")],
)
def test_the_dot_leaves_out_a_stored_index(read, name, tmp_path):
    df = pd.DataFrame({"y": Y, "x": X}).sort_values("y").rename_axis(name)
    df.to_parquet(path := tmp_path / "d.parquet")
    assert_allclose(lm("y ~ .", read(path)).coef(), lm("y ~ .", df).coef())
    assert lm(f"y ~ `{name or '__index_level_0__'}`", read(path)).rank == 2
