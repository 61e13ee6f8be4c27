"""Times count in a stated unit, and no column loses its meaning on the way through NumPy."""

import pickle
from datetime import date, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from linreg import LinregError, glm, lm

N = 60
DAY = np.arange(N) * 3.0
STAY = np.arange(N) % 7 + 1.0
EPOCH_DAY = 19_723  # R's as.numeric(as.Date("2024-01-01"))
BIG = 9_100_000_000_000_000


@pytest.fixture
def d():
    rng = np.random.default_rng(0)
    start = pd.Timestamp("2024-01-01") + pd.to_timedelta(DAY, "D")
    return pd.DataFrame(
        {
            "y": rng.normal(size=N),
            "x": rng.normal(size=N),
            "start": start,
            "end": start + pd.to_timedelta(STAY, "D"),
            "stamp": start + pd.to_timedelta(np.where(DAY > 100, 6, 0), "h"),
            "stay": pd.to_timedelta(STAY, "D"),
            "wait": pd.to_timedelta(STAY, "h"),
            "month": pd.PeriodIndex.from_ordinals(600 + DAY.astype(int), freq="M"),
        }
    )


def column(term, data, **options):
    return lm(f"y ~ {term}", data, **options).model_matrix().iloc[:, -1]


def in_chunks(data):
    return lambda: (data[i : i + 20] for i in range(0, N, 20))


SECONDS = (EPOCH_DAY + DAY) * 86_400 + np.where(DAY > 100, 21_600, 0)
TERMS = {
    "start": EPOCH_DAY + DAY,
    "stamp": SECONDS,
    "stay": STAY,
    "wait": STAY * 3600,
    "month": 600 + DAY,
    "as.numeric(month)": 600 + DAY,
    "I(month - min(month))": DAY,
    "I(end - start)": STAY,
    "I(start + stay)": EPOCH_DAY + DAY + STAY,
    "I(start + 30)": EPOCH_DAY + DAY + 30,
    "I((end - start) / 7)": STAY / 7,
    "I(stamp - start)": np.where(DAY > 100, 21_600, 0),
    "I(start - as.Date('2024-01-01'))": DAY,
    "I(stamp - as.Date('2024-01-01'))": SECONDS - SECONDS[0],
    "I(as.numeric(start) - as.numeric(as.Date('2024-01-01')))": DAY,
    "I(as.numeric(stamp) - as.numeric(min(stamp)))": SECONDS - SECONDS[0],
    "I(start - mean(start))": DAY - DAY.mean(),
    "I(start > median(start))": np.median(DAY) < DAY,
    "as.Date(stamp)": EPOCH_DAY + DAY,
    "difftime(end, start, units = 'weeks')": STAY / 7,
    "as.numeric(wait, units = 'hours')": STAY,
    "pmax(start - as.Date('2024-01-31'), 0)": np.maximum(DAY - 30, 0),
    "pmin(stamp, as.Date('2024-01-31'))": np.minimum(SECONDS, SECONDS[10]),
    "ifelse(x < 9, start, stamp)": (EPOCH_DAY + DAY) * 86_400,
    "I(start - '2024-01-01')": DAY,
    "I(month - mean(month))": DAY - DAY.mean(),
    "I(wait > 1.5 * mean(wait))": np.greater(STAY, 1.5 * STAY.mean()),
    "I(end - start > 3)": STAY > 3,
    "I(wait > '3 hours')": STAY > 3,
    "I(month >= '2021-01')": DAY >= 12,
    "I(start %in% as.Date(c('2024-01-04', '2024-01-07')))": np.isin(DAY, (3, 6)),
    "cut(start, as.Date(c('2024-01-01', '2024-01-31', '2025-01-01')))": DAY >= 30,
}


@pytest.mark.parametrize("term", TERMS)
def test_times_count_alike_in_memory_in_chunks_and_in_new_rows(d, term):
    fit = lm(f"y ~ {term}", d)
    assert_allclose(fit.model_matrix().iloc[:, 1], TERMS[term], rtol=1e-12)
    chunked = lm(f"y ~ {term}", in_chunks(d))
    assert_allclose(chunked.coef(), fit.coef(), rtol=1e-8)
    for model in (pickle.loads(pickle.dumps(fit)), chunked):  # these rows have no time of day
        assert_allclose(model.predict(d[:3]), fit.fitted()[:3], rtol=1e-7)


@pytest.mark.parametrize(
    "convert",
    [
        lambda d: d.assign(start=d.start.dt.date),
        lambda d: d.assign(start=d.start.dt.tz_localize("Europe/Paris")),
        lambda d: d.assign(start=d.start.dt.date.astype("date32[pyarrow]")),
        lambda d: pl.DataFrame({"y": d.y, "start": d.start}).cast({"start": pl.Date}),
        lambda d: pa.table({"y": d.y, "start": d.start.dt.date}),
        lambda d: {"y": d.y, "start": pl.Series(d.start.dt.date.tolist())},
    ],
)
def test_dates_of_any_type_are_days(d, convert):
    fit = lm("y ~ start", convert(d))
    assert_allclose(fit.model_matrix().start, EPOCH_DAY + DAY, rtol=0)
    noon = fit.predict({"start": [pd.Timestamp("2024-01-02 12:00")]})
    assert_allclose(noon, fit.fitted()[:2].mean())


@pytest.mark.parametrize(
    ("term", "line"),
    [
        ("start", "Counted in days since 1970-01-01: start."),
        ("poly(stamp, 2)", "Counted in seconds since 1970-01-01: stamp."),
        ("as.numeric(end - start)", "Counted in days: end - start."),
        ("x + offset(log(wait))", "Counted in seconds: wait."),
        ("month", "Counted in months since 1970-01: month."),
    ],
)
def test_the_printout_gives_the_unit(d, term, line):
    counts = glm(f"I(y > 0) ~ {term}", d, family="binomial")
    for shown in (lm(f"y ~ {term}", in_chunks(d)), counts.summary()):
        assert line in str(shown)


def test_no_unit_is_given_where_none_applies(d):
    assert "Counted" not in str(
        lm("y ~ I(start > '2024-02-01') + as.numeric(wait, units='mins')", d)
    )


def test_knots_and_limits_may_be_times(d):
    knot, limit, first = date(2024, 3, 1), timedelta(hours=3), pd.Period("2021-01")  # noqa: F841
    plain = lm(f"y ~ ns(s, knots = {SECONDS[20]})", d.assign(s=SECONDS))
    assert_allclose(lm("y ~ ns(stamp, knots = knot)", d).fitted(), plain.fitted())
    assert (
        lm("y ~ x", d, subset="wait > limit & month >= first").nobs
        == ((STAY > 3) & (DAY >= 12)).sum()
    )


def test_times_from_a_users_function_keep_their_unit(d):
    def hourly(t):
        return t.dt.floor("h")

    for data in (d, in_chunks(d)):
        assert_allclose(
            lm("y ~ hourly(stamp)", data).predict(d[:2]), lm("y ~ stamp", d).fitted()[:2]
        )


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("start >= 2024", "bare number"),
        ("start >= 2024-02-01", "bare number"),
        ("start %in% c(2024)", "bare number"),
        ("month > 2021", "bare number"),
        ("pmax(start, 2024) > start", "bare number"),
        ("wait > 2", "unit"),
        ("start > '01/02/2024'", "day or month first"),
        ("start > stay", "cannot be compared"),
        ("start + end > 0", "no meaning"),
        ("named >= '2024-02-01'", "not a date"),
        ("named == '2024-01-04'", "not a date"),
        ("named >= as.Date('2024-02-01')", "not a date"),
        ("slashed < '01/03/2024'", "not a date"),
    ],
)
def test_comparisons_that_mean_nothing_are_refused(d, condition, words):
    d = d.assign(named=d.start.dt.strftime("%b %d, %Y"), slashed=d.start.dt.strftime("%d/%m/%Y"))
    with pytest.raises(LinregError, match=words):
        lm("y ~ x", d, subset=condition)


@pytest.mark.parametrize(
    "condition",
    [
        "iso >= '2024-01-31'",
        "iso >= as.Date('2024-01-31')",
        "as.Date(own, '%d/%m/%Y') >= '2024-01-31'",
    ],
)
def test_text_that_can_be_read_in_one_way_is_compared_as_dates(d, condition):
    d = d.assign(iso=d.start.astype(str), own=d.start.dt.strftime("%d/%m/%Y"))
    assert lm("y ~ x", d, subset=condition).nobs == N - 10


@pytest.mark.parametrize("term", ["wait", "log(wait)", "stay", "month", "start"])
def test_a_bare_number_is_no_time_in_new_rows(d, term):
    with pytest.raises(LinregError, match="in the training data"):
        lm(f"y ~ {term}", d).predict({name: [2] for name in d})


@pytest.mark.parametrize("name", ["start", "stay", "wait", "month"])
@pytest.mark.parametrize("kind", ["fit", "predictor"])
def test_times_are_drawn_along_an_axis(d, name, kind):
    figure = lm(f"y ~ {name} + x", d).plot(kind)
    assert 2 <= len(figure.axes[0].get_xticks()) <= 12


@pytest.mark.parametrize(
    ("term", "suffix"),
    [
        ("band", "]"),
        ("factor(band)", "]"),
        ("pair", "yes"),
        ("factor(pair)", "yes"),
        ("ordered(pair)", ".L"),
        ("ordered(band)", ".Q"),
        ("cut(x, 2, ordered_result = TRUE)", ".L"),
        ("grade", ".Q"),
    ],
)
def test_only_a_chosen_order_gets_trends(d, term, suffix):
    d["band"] = pd.qcut(d.x, 3)
    d["pair"] = pd.Categorical(np.where(d.x > 0, "yes", "no"), ordered=True)
    d["grade"] = pd.Categorical(np.resize(["lo", "mid", "hi"], N), ["lo", "mid", "hi"], True)
    for data in (d, in_chunks(d)):
        fit = lm(f"y ~ {term}", data)
        assert fit.coef().index[-1].endswith(suffix)
        assert ("linear, quadratic" in str(fit.summary())) == suffix.startswith(".")


@pytest.mark.parametrize("base", [BIG, 1_234_567_890_123_450])
@pytest.mark.parametrize(
    "convert",
    [
        list,
        lambda ids: pd.array(ids, "Int64"),
        lambda ids: pd.array(ids, "int64[pyarrow]"),
        lambda ids: [i and Decimal(i) for i in ids],
        lambda ids: np.ma.masked_equal([i or 0 for i in ids], 0),
        lambda ids: pl.Series(ids, dtype=pl.Int128),
        pl.Series,
        pa.array,
    ],
)
def test_long_integers_with_a_gap_stay_apart(d, convert, base):
    data = {"y": d.y, "id": convert([None] + [base + i % 5 for i in range(1, N)])}
    fit, wanted = lm("y ~ factor(id)", data), base + 1  # noqa: F841
    assert (fit.rank, fit.nobs) == (5, N - 1)
    assert_allclose(fit.predict({"id": [base + 1, None]}), [fit.fitted()[1], np.nan])
    assert_allclose(
        lm("y ~ I(id - wanted)", data).model_matrix().iloc[:, 1], np.arange(1, N) % 5 - 1
    )
    assert lm("y ~ 1", data, subset="id == wanted").nobs == 12
    assert lm("y ~ 1", data, subset=f"id == '{base + 1}'").nobs == 12
    assert_allclose(column("0 + id", data), base)


def test_a_number_too_long_to_be_typed_is_not_matched_roughly(d):
    with pytest.raises(LinregError, match="quotes"):
        lm("y ~ x", d.assign(id=BIG + np.arange(N)), subset=f"id == {BIG + 1}")


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float16"])
def test_a_decimal_meets_a_short_float_as_it_was_stored(d, dtype):
    d["dose"] = pd.Series(np.resize([0.1, 0.3, 0.7, 0.9], N)).astype(dtype)
    counts = {"dose <= 0.3": 30, "0.7 <= dose": 30, "dose == 0.1": 15, "dose %in% c(0.1, 0.7)": 30}
    assert {c: lm("y ~ x", d, subset=c).nobs for c in counts} == counts
    assert column("cut(dose, c(0.1, 0.3, 0.9), include.lowest = TRUE)", d).sum() == 30


def test_vectors_of_other_libraries_keep_their_nulls_and_their_order(d):
    labels = [None, *np.resize(["a", "b", "c"], N - 1).tolist()]
    enum, coded = (
        pl.Series(labels, dtype=pl.Enum(["c", "a", "b"])),
        pa.array(labels).dictionary_encode(),
    )
    for g, names in ((enum, ["ga", "gb"]), (coded, ["gb", "gc"])):
        for data in ({"y": d.y, "g": g}, d):  # in a dict, and as the caller's variable
            fit = lm("y ~ g", data)
            assert (fit.nobs, list(fit.coef().index[1:])) == (N - 1, names)
        assert fit.predict({"g": g}).isna().sum() == 1


@pytest.mark.parametrize("nulls", ["mask", "encode"])
def test_a_dictionary_is_sorted_unless_its_order_was_chosen(d, nulls):
    labels = ["c", None, "a", "b"] * 15
    encoded = pa.array(labels).dictionary_encode(null_encoding=nulls)
    fit = lm("y ~ g", {"y": d.y, "g": encoded})
    assert_allclose(fit.coef(), lm("y ~ g", d.assign(g=labels)).coef())
    assert_allclose(lm("y ~ g", pa.table({"y": d.y, "g": encoded})).fitted(), fit.fitted())
    chosen = pa.array(pd.Categorical(labels, ["b", "c", "a"]))
    assert list(lm("y ~ g", {"y": d.y, "g": chosen}).coef().index[1:]) == ["gc", "ga"]


@pytest.mark.parametrize("table", [pl.DataFrame, pa.table])
def test_a_table_as_one_variable_is_matched_by_name(d, table):
    fit = lm("y ~ X", {"y": d.y, "X": table({"u": d.x, "v": DAY})})
    assert_allclose(fit.predict({"X": table({"v": DAY, "u": d.x})}), fit.fitted())


def test_what_is_masked_is_missing(d):
    matrix = np.ma.masked_greater(np.c_[d.x, d.x**2], 1.0)
    complete = (~matrix.mask.any(axis=1)).sum()
    assert lm("y ~ X", {"y": d.y, "X": matrix}).nobs == complete
    assert lm("y ~ v", {"y": d.y, "v": matrix[:, 1]}).nobs == complete
    assert lm("y ~ x", d, weights=matrix[:, 1]).nobs == complete


@pytest.mark.parametrize("table", [dict, pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("value", [[1, 2], {"a": 1}, b"ab", time(3, 4)])
def test_a_column_that_cannot_be_used_is_refused_by_name(d, table, value):
    data = table({"y": d.y.to_numpy(), "x": d.x.to_numpy(), "odd": [value] * N})
    with pytest.raises(LinregError, match="odd"):
        lm("y ~ odd", data)
