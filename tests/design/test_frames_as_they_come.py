"""The storage type, the library and the labels of a frame do not change the model."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from linreg import LinregError, lm

FORMULA = "y ~ x + I(x * x) + g + b"
DTYPES = {
    "x": ["int8", "uint8", "float16", "float32", ">f8", "Sparse[float]", "object"],
    "g": ["object", "string", "category", "string[pyarrow]"],
    "b": ["object", "boolean", "bool[pyarrow]"],
}
WITH_GAPS = {
    "x": ["Int8", "Float32", "int64[pyarrow]", "double[pyarrow]", "object"],
    "g": DTYPES["g"],
    "b": DTYPES["b"],
}


def pairs(dtypes):
    return [(name, dtype) for name, some in dtypes.items() for dtype in some]


@pytest.mark.parametrize(("name", "dtype"), pairs(DTYPES))
def test_any_dtype_fits_and_predicts(frame, name, dtype):
    plain, stored = lm(FORMULA, frame), frame.astype({name: dtype})
    assert_allclose(lm(FORMULA, stored).coef(), plain.coef())
    assert_allclose(lm(FORMULA, stored).predict(frame), plain.fitted())
    assert_allclose(plain.predict(stored), plain.fitted())


@pytest.mark.parametrize(("name", "dtype"), pairs(WITH_GAPS))
def test_a_missing_value_of_any_dtype_costs_its_row(frame, name, dtype):
    gappy = frame.assign(**{name: frame[name].astype(dtype).mask(frame.k == 1)})
    fit = lm(FORMULA, gappy)
    assert_allclose(fit.coef(), lm(FORMULA, frame[frame.k != 1]).coef())
    assert fit.predict(gappy).isna().equals(frame.k == 1)


@pytest.mark.parametrize("kind", [Decimal, Fraction, int, str])
def test_numbers_of_mixed_types_are_numbers(frame, kind):
    mixed = frame.assign(x=pd.Series([kind(int(frame.x[0])), *frame.x[1:-1], pd.NaT], dtype=object))
    assert_allclose(lm("y ~ x", mixed).coef(), lm("y ~ x", frame[:-1]).coef())


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        pa.Table.from_pandas,
        lambda frame: pl.from_pandas(frame).cast({"g": pl.Categorical, "x": pl.Int128}),
        lambda frame: {name: list(frame[name]) for name in frame},
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.set_axis([7] * len(frame)),
        lambda frame: frame.set_index(["k", "z"]),
    ],
)
def test_any_table_fits_and_predicts(frame, convert):
    formula = f"{FORMULA} + t"
    fit = lm(formula, convert(frame))
    assert_allclose(fit.coef(), lm(formula, frame).coef())
    assert_allclose(fit.predict(convert(frame)), fit.fitted())


def test_columns_named_by_numbers_go_in_backticks(frame):
    fit = lm("`0` ~ .", pd.DataFrame(frame[["y", "x"]].to_numpy()))
    assert_allclose(fit.coef()["`1`"], lm("y ~ x", frame).coef()["x"])


@pytest.mark.parametrize(
    "convert",
    [
        lambda t: t.astype(object),
        lambda t: t.astype("datetime64[s]"),
        lambda t: t.astype("timestamp[ms][pyarrow]"),
        lambda t: t.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
        lambda t: t - pd.Timestamp(0),
    ],
)
def test_times_of_day_are_seconds_since_1970(frame, convert):
    times = convert(frame.t + np.timedelta64(1, "m"))
    seconds = lm("y ~ t", frame.assign(t=times)).model_matrix().t
    assert_allclose(seconds, 1_577_836_860 + 604_800 * np.arange(24), rtol=1e-15)


@pytest.mark.parametrize(
    ("terms", "aliased"),
    [
        ("a + b + total", ["total"]),
        ("(a + b + total) * g", ["total", "total:gv"]),
        ("scale(a) + scale(b) + scale(total)", ["scale(total)"]),
        ("log(a) + log(inches)", ["log(inches)"]),
        ("a * b + I(a^2) + I(a^3)", []),
    ],
)
def test_in_float32_only_true_dependencies_are_aliased(terms, aliased):
    values = np.random.default_rng(0).normal(50, 10, (200, 3)).astype("float32")
    data = pd.DataFrame(values, columns=["a", "b", "y"])
    data = data.assign(total=data.a + data.b, inches=data.a / 2.54, g=["u", "v"] * 100)
    coef = lm(f"y ~ {terms}", data).coef()
    assert list(coef.index[coef.isna()]) == aliased


@pytest.mark.parametrize(
    ("term", "levels"),
    [
        ("as.numeric(v)", ["low", "mid", "high"]),
        ("unclass(v)", [10, 30, 20]),
        ("I(v >= 'mid')", ["low", "mid", "high"]),
        ("factor(v)", [10, 30, 20]),
        ("relevel(factor(v, ordered = FALSE), 2)", ["low", "mid", "high"]),
    ],
)
def test_plain_new_values_mean_what_the_training_categories_meant(frame, term, levels):
    fit = lm(f"y ~ {term}", frame.assign(v=pd.Categorical(levels * 8, levels, ordered=True)))
    assert_allclose(fit.predict({"v": levels[:0:-1]}), fit.fitted()[[2, 1]])


def test_new_categories_of_numbers_are_the_numbers(frame):
    fit = lm("y ~ as.numeric(k)", frame)
    assert_allclose(fit.predict({"k": pd.Categorical([3, 4])}), fit.fitted()[[2, 3]])


def test_new_times_with_no_zone_are_on_the_training_clock(frame):
    fit = lm("y ~ t", frame.assign(t=frame.t.dt.tz_localize("Asia/Tokyo")))
    assert_allclose(fit.predict(frame), fit.fitted(), rtol=1e-12)


@pytest.mark.parametrize(
    ("term", "new", "words"),
    [
        ("x", {"x": ["1"]}, "x must be numeric"),
        ("poly(t, 2)", {"t": [5]}, "t held dates"),
        ("log(x)", {"x": pd.to_datetime(["2020"])}, "x held numbers"),
        ("I(o > 'a')", {"o": ["q"]}, "'q' was not in the training data, so it has no place"),
        ("g", {"g": ["q"]}, "'q', which the fitted rows did not have"),
    ],
)
def test_new_values_that_mean_nothing_are_refused(frame, term, new, words):
    fit = lm(f"y ~ {term}", frame.assign(o=pd.Categorical(frame.g, ordered=True)))
    with pytest.raises(LinregError, match=words):
        fit.predict(new)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (pd.DataFrame([[1, 2, 3]], columns=["y", "x", "x"]), "duplicated"),
        (pa.table([[1], [2], [3]], names=["y", "x", "x"]), "duplicated"),
        (pl.DataFrame({"y": [1], "x": [{"a": 1}]}), "x is a struct"),
        (pl.DataFrame({"y": [1], "x": pl.Series([None], dtype=pl.String)}), "x are missing"),
        ({"y": [1, 2], "x": [1j, 2j]}, "real numbers"),
        ({"y": [1, 2], "x": [[1], [2]]}, "x holds values such as"),
        ({"y": [1, 2], "x": pd.Series([1, 10**400], dtype=object)}, "too large"),
        ({"y": [1, 2], "x": [1, 2, 3]}, "same length"),
        ({"y": [1, 2], "x": np.ones((3, 2))}, "same length"),
        (np.ones((3, 2)), "pd.DataFrame"),
        ("data.csv", "read_csv"),
    ],
)
def test_a_table_that_cannot_be_used_is_refused(data, words):
    with pytest.raises(LinregError, match=words):
        lm("y ~ x", data)


@pytest.mark.parametrize("table", [pl.DataFrame, pa.table, dict])
def test_edits_to_the_arrays_under_a_table_do_not_reach_the_fit(table):
    x, y = np.arange(8.0), np.arange(8.0) ** 2
    fit = lm("y ~ x", table({"x": x, "y": y}))
    residuals, estimates = fit.residuals(), fit.coef()
    x[0], y[:] = 100, 0
    assert_allclose(fit.residuals(), residuals)
    assert_allclose(fit.update().coef(), estimates)


@pytest.mark.parametrize(
    "vector", [pl.Series, lambda a: pa.chunked_array([a]), pd.Series, np.ravel]
)
def test_edits_to_the_array_under_a_vector_do_not_reach_the_fit(vector):
    x, w = np.arange(8.0), np.arange(1.0, 9)
    z = vector(x)  # noqa: F841
    fit = lm("y ~ z", {"y": x**2}, weights=vector(w))
    leverages = fit.hatvalues()
    x[0], w[:] = 100, 1
    assert_allclose(fit.hatvalues(), leverages)


@pytest.mark.parametrize(
    ("formula", "message"),
    [("y ~ poly(x * 1e200, 2)", "overflow"), ("y ~ s(x, 4)", "belongs in gam")],
)
def test_the_way_out_of_a_curve_that_cannot_be_made(frame, formula, message):
    with pytest.raises(LinregError, match=message):
        lm(formula, frame)


def test_swapped_arguments_are_recognised(frame):
    with pytest.raises(LinregError, match="formula comes first"):
        lm(frame, "y ~ x")


@pytest.mark.parametrize("dtype", [str, "category", pd.CategoricalDtype(list("abc"), True)])
@pytest.mark.parametrize(
    "term",
    [
        *["ordered(g) > 'b'", "as.ordered(g) <= 'b'", "factor(g, ordered = TRUE) > 'b'"],
        *["ordered(relevel(g, 'b')) > 'b'", "ordered(droplevels(g)) > 'b'", "code(ordered(g))"],
    ],
)
def test_a_new_level_has_no_place_in_an_order(frame, term, dtype):
    def code(g):
        return g.cat.codes

    fit = lm(f"y ~ I({term})", frame.astype({"g": dtype}))
    new = {"g": ["c", "new", "a"]}
    with pytest.raises(LinregError, match="'new' was not in the training data"):
        fit.predict(new)
    assert_allclose(fit.predict(new, unseen="nan"), [fit.fitted()[2], np.nan, fit.fitted()[0]])


def test_levels_give_a_new_level_its_place(frame):
    formula = "y ~ I(ordered(g, levels = c('new', 'a', 'b', 'c')) > 'b')"
    fit = lm(formula, frame.astype({"g": "category"}))
    assert_allclose(fit.predict({"g": ["new"]}), fit.fitted()[0])
