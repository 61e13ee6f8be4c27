"""Chunks that disagree on their levels and dtypes, or that have nothing in them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linreg import LinregError, lm
from tests.sources.cases import FITS, TABLE, Counted, as_dask, assert_same, assert_same_fit, pieces

either_engine = pytest.mark.parametrize("source", [Counted, as_dask])


def with_column(*columns):
    """A chunk for each of the columns, which is named v."""
    rng = np.random.default_rng(0)
    return [pd.DataFrame({"v": column, "y": rng.normal(size=len(column))}) for column in columns]


def joined(chunks, column):
    return pd.concat([chunk[["y"]] for chunk in chunks]).assign(v=column)


@settings(derandomize=True, max_examples=30, deadline=None, database=None)
@given(st.lists(st.integers(0, len(TABLE)), max_size=6), st.sampled_from(list(FITS)))
def test_any_cutting_gives_the_same_fit(cuts, name):
    chunks = pieces(cuts=[0, *sorted(cuts), len(TABLE)])
    assert_same_fit(FITS[name](Counted(chunks)), FITS[name](TABLE))


@either_engine
@pytest.mark.parametrize(
    ("formula", "first", "second"),
    [
        ("y ~ v", [1, 2, 3], [0.5, np.nan, 4.0]),
        ("y ~ factor(v)", [1, 2, 1], [2.0, np.nan, 10.0, 1.0]),
        ("y ~ v", [True, False, True], [None, False, True]),
        ("y ~ v", np.float32([0.5, 1.25, 3]), [0.1, 0.2, 0.7]),
        ("y ~ v", ["b", "b"], ["c", "a", "a", "c"]),
    ],
)
def test_dtypes_may_change(source, formula, first, second):
    chunks = with_column(first, second)
    whole = joined(chunks, np.array([*first, *second], dtype=object))
    assert_same_fit(lm(formula, source(chunks)), lm(formula, whole))


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("first", "message"),
    [
        ([1.5, 2.5, 4.0], r"v is numeric in some chunks.*'\?'"),
        ([True, False], "v holds .*booleans"),
    ],
)
def test_text_among_numbers_or_booleans_is_refused(first, message, order):
    chunks = with_column(first, ["3", "?", "4"])[::order]
    with pytest.raises(LinregError, match=message):
        lm("y ~ v", Counted(chunks))


@either_engine
@pytest.mark.parametrize(
    "attempt",
    [
        lambda data: lm("y ~ factor(v)", data),
        lambda data: lm("y ~ I(v == '007')", data),
        lambda data: lm("y ~ 1", data).robust(cluster="v"),
    ],
)
def test_codes_that_some_chunks_read_as_numbers_are_refused(source, attempt):
    with pytest.raises(LinregError, match="v holds numbers in some chunks and text in others"):
        attempt(source(with_column([7, 8, 7], ["007", "008", "A1"])))


def test_a_relation_that_holds_to_float32_in_some_chunks_is_aliased():
    table = TABLE[["y", "x", "z"]].assign(total=TABLE["x"] + TABLE["z"])
    chunks = [table[:60], table[60:].astype("float32")]
    assert lm("y ~ x + z + total", Counted(chunks)).rank == 3


@pytest.mark.parametrize(
    ("categories", "ordered", "expected"),
    [
        ([["b", "c"], ["a", "b"]], False, ["a", "b", "c"]),
        ([["B", "c"], ["a", "c"]], False, ["B", "a", "c"]),  # as pandas would sort them
        ([[10, 20], [2, 10]], False, [2, 10, 20]),
        ([["low", "high"], ["low", "mid", "high"]], True, ["low", "mid", "high"]),
        ([["mid", "high"], ["low", "mid"]], True, ["low", "mid", "high"]),
        ([["low", "mid"], ["mid", "high"]], True, ["low", "mid", "high"]),
        ([["low"], ["high"], ["mid", "high"], ["low", "mid"]], True, ["low", "mid", "high"]),
    ],
)
def test_categories_are_merged(categories, ordered, expected):
    chunks = with_column(*(pd.Categorical(own * 2, own, ordered) for own in categories))
    values = [level for own in categories for level in own * 2]
    whole = joined(chunks, pd.Categorical(values, expected, ordered))
    assert_same_fit(lm("y ~ v", Counted(chunks)), lm("y ~ v", whole))


@pytest.mark.parametrize("orders", [("abc", "cba"), ("ca", "cb")])
def test_orders_that_conflict_or_leave_a_doubt_are_refused(orders):
    chunks = with_column(*(pd.Categorical(list(own * 2), list(own), True) for own in orders))
    with pytest.raises(LinregError, match="order"):
        lm("y ~ v", Counted(chunks))
    assert lm("y ~ ordered(v, levels=c('c', 'b', 'a'))", Counted(chunks)).rank == 3


def test_dasks_unknown_categories():
    frame = as_dask(pieces()).astype({"g": "category"})
    assert not frame["g"].cat.known
    assert_same_fit(lm("y ~ g", frame), lm("y ~ g", TABLE.astype({"g": "category"})))


@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    "formula",
    [
        "y ~ x + g + flag + day",
        "y ~ poly(x, 2) + relevel(g, 'cherry') + cut(z, 3) + bs(gappy, df=4)",
        "y ~ I(g == 'apple') + I(g > 'c') + I(day > '2020-02-01') + I(g %in% c('Banana')):x",
        "y ~ ifelse(flag, x, 0) + interaction(flag, k > 2) + as.numeric(factor(g))",
    ],
)
def test_empty_and_all_missing_chunks(formula, library, place):
    table = TABLE.drop(columns="grade").assign(day=pd.date_range("2020", periods=len(TABLE)))
    chunks = pieces(table, (0, 60, 120))
    if library is pl.DataFrame:
        chunks = list(map(pl.from_pandas, chunks))
    chunks[place:place] = [library(), library({name: [None] * 3 for name in table})]
    fit, expected = lm(formula, Counted(chunks)), lm(formula, table)
    assert_same_fit(fit, expected)
    assert_same(fit.predict(Counted(chunks)).dropna().to_numpy(), expected.fitted().to_numpy())


@pytest.mark.parametrize("blank", [0, 1])
def test_text_may_be_missing_from_a_whole_chunk_while_the_rest_is_learned_from(blank):
    chunks = pieces(cuts=(0, 20, 40, 120))
    chunks[blank] = chunks[blank].assign(g=np.nan)
    formula = "y ~ scale(x) + g"
    assert_same_fit(lm(formula, Counted(chunks)), lm(formula, pd.concat(chunks)))


def test_new_rows_are_given_the_types_that_the_chunks_had():
    times = pd.date_range("2020", periods=len(TABLE), freq="h", tz="Asia/Tokyo")
    table = TABLE.assign(time=times)
    formula = "y ~ as.numeric(grade) + I(grade > 'low') + time"
    fit = lm(formula, Counted([pd.DataFrame({name: [None] for name in table}), table]))
    new = {"grade": ["high", "low"], "time": times[:2].tz_localize(None)}
    assert_same(fit.predict(new), lm(formula, table).predict(new))


def test_rows_that_a_learned_subset_drops_are_not_checked():
    options = {"subset": "x > mean(x) + 0.5", "weights": "x"}
    assert_same_fit(lm("y ~ z", Counted(pieces()), **options), lm("y ~ z", TABLE, **options))


def test_dropped_lists_the_variables_in_the_formulas_order():
    table = TABLE.assign(y=TABLE["y"].where(TABLE.index < 119))
    assert list(lm("y ~ gappy", Counted(pieces(table))).dropped()) == ["y", "gappy"]
