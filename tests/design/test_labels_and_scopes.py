"""Labels count, enclosing functions come before globals, and a row's value is its own."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import LinregError, lm, summarize
from linreg.labels import told_apart

degree = 1  # which an enclosing function's variable must hide


@pytest.fixture
def rows():
    rng = np.random.default_rng(3)
    return pd.DataFrame(rng.normal(size=(90, 3)), columns=["y", "x", "z"]).assign(
        g=np.resize(["a", "b", "c"], 90)
    )


def test_a_lambda_that_a_library_calls_sees_its_function(rows):
    degree = 3  # noqa: F841

    def apply(function):
        return function(rows)

    assert apply(lambda d: lm("y ~ poly(x, degree)", d).rank) == 4
    assert set(
        rows.groupby("g")[["x", "y"]].apply(lambda d: lm("y ~ poly(x, degree)", d).rank)
    ) == {4}
    assert apply(lambda d: list(lm("y ~ poly(x, degree)", d).rank for _ in "a")) == [4]  # noqa: C400


def _returning(degree):
    return lambda d: lm("y ~ poly(x, degree)", d)


@cache
def _decorated(degree):
    return lambda d: lm("y ~ x", d).update("~ poly(x, degree)")


class _Maker:
    def make(self, degree):
        return lambda d: next(lm("y ~ poly(x, degree)", d) for _ in "a")


@pytest.mark.parametrize("make", [_returning, _decorated, _Maker().make])
def test_a_variable_of_a_function_that_has_returned_is_refused(rows, make):
    with pytest.raises(LinregError, match="degree=degree"):
        make(3)(rows)


def test_so_is_one_in_another_thread(rows):
    degree = 3
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda degree=degree: lm("y ~ poly(x, degree)", rows).rank).result() == 4
        with pytest.raises(LinregError, match="degree=degree"):
            pool.submit(lambda: lm("y ~ poly(x, degree)", rows)).result()


def _without_degree(x):
    return lambda d: lm("y ~ poly(x, degree)", d).update("~ . + x:z")


def test_a_global_or_a_column_that_nothing_hides_is_used(rows):
    assert _without_degree(0)(rows).rank == 3


@pytest.mark.parametrize("levels", [["x"], ["g", "x"]])
@pytest.mark.parametrize("kind", ["pandas", "chunks"])
def test_the_index_comes_before_a_variable(rows, levels, kind):
    x, indexed = np.arange(90.0), rows.set_index(levels)  # noqa: F841
    fit = lm(
        "y ~ x + g", indexed if kind == "pandas" else lambda: [indexed.iloc[:40], indexed.iloc[40:]]
    )
    plain = lm("y ~ x + g", rows)
    assert_allclose(fit.coef(), plain.coef())
    assert_allclose(fit.predict(indexed), plain.predict(rows))
    assert_allclose(plain.predict(indexed), fit.predict(rows))
    assert fit.cv(3).error == pytest.approx(plain.cv(3).error)


def test_dasks_index_is_read_too(rows):
    indexed = pytest.importorskip("dask.dataframe").from_pandas(rows.set_index("x"), 2)
    assert_allclose(lm("y ~ x", indexed).coef(), lm("y ~ x", rows).coef())


def test_a_dot_leaves_the_index_out(rows):
    assert lm("y ~ .", rows.set_index(["x", "g"])).formula == "y ~ z"


def test_a_frame_as_a_variable_is_matched_by_its_labels(rows):
    both = rows[["x", "z"]]
    fit = lm("y ~ both", {"y": rows.y, "both": both[::-1]})
    assert_allclose(fit.coef(), lm("y ~ x + z", rows).coef())
    for new in (both[["z", "x"]], rows[["z", "y", "x"]], both.to_numpy()):
        assert_allclose(fit.predict({"both": new}), fit.fitted())
    assert fit.predict({"both": both[5:7]}).index.tolist() == [5, 6]
    with pytest.raises(LinregError, match="same columns"):
        fit.predict({"both": rows[["x", "y"]]})


def test_two_coefficients_never_share_a_name(rows):
    fit = lm("y ~ g + gb + intercept", rows.assign(gb=rows.x, intercept=rows.z))
    assert list(fit.coef().index) == ["(Intercept)", "g[b]", "gc", "gb", "intercept"]
    assert fit.coef()["gb"] == pytest.approx(lm("y ~ g + x + z", rows).coef()["x"])
    assert summarize(fit).index.is_unique
    assert told_apart(["a", "a", "a.1", "a"]) == ["a", "a.2", "a.1", "a.3"]


def test_two_combinations_never_share_a_name(rows):
    rows = rows.assign(a=np.resize([1, 1.5], 90), b=np.resize([5.5, 5, 5, 5.5], 90))
    fit = lm("y ~ 0 + interaction(a, b)", rows)
    assert_allclose(fit.coef(), rows.groupby(["b", "a"]).y.mean())
    assert fit.coef().index[1] == "interaction(a, b)(1.5).(5)"
    assert_allclose(fit.predict(rows[1:2]), fit.fitted()[1])


def filled(x):
    return x.fillna(x.mean())


def test_filling_is_refused_only_where_it_touches_new_rows(rows):
    for gap in (33, -1):
        fit = lm("y ~ filled(x)", rows.assign(x=rows.x.mask(rows.index == gap)))
        assert_allclose(fit.predict(rows[:3]), fit.fitted()[:3])
        for x in ([np.nan], [np.nan, 50.0]):
            with pytest.raises(LinregError, match="other rows"):
                fit.predict({"x": x})


@pytest.mark.parametrize(
    "across",
    [
        lambda x: x.clip(upper=x.quantile(0.99)),
        lambda x: x / x.max(),
        lambda x: x.rank(),
        lambda x: x.shift(fill_value=0),
        lambda x: x.cumsum(),
        lambda x: x > x.median(),
    ],
)
@pytest.mark.parametrize("new", [[50.0], [50.0, 60.0]])
def test_a_function_across_rows_does_not_predict(rows, across, new):
    with pytest.raises(LinregError, match="other rows"):
        lm("y ~ across(x)", rows).predict({"x": new})


def test_folds_and_chunks_do_not_take_filling_for_row_wise(rows):
    rows.loc[33, "x"] = np.nan
    with pytest.raises(LinregError, match="other rows"):
        lm("y ~ filled(x)", rows).cv(5)
    with pytest.raises(LinregError, match="other rows"):
        lm("y ~ filled(x)", lambda: [rows[:45], rows[45:]])


@pytest.mark.parametrize(
    "each",
    [
        lambda x, g: x.fillna(0),
        lambda x, g: g.str.upper(),
        lambda x, g: g.map({"a": 1, "b": 5, "c": 2}) * x,
        lambda x, g: pd.cut(x, [-9, 0, 9]),
        lambda x, g: np.where(x > 0, "up", "down"),
        lambda x, g: np.column_stack([x, x**2]),
        lambda x, g: (g == "a") & (x > 0),
    ],
)
def test_a_row_wise_function_passes_everywhere(rows, each):
    rows.loc[33, "x"], rows.loc[40, "g"] = np.nan, None
    fit = lm("y ~ each(x, g)", rows)
    assert_allclose(fit.predict(rows).dropna(), fit.fitted())
    assert_allclose(fit.predict(rows[:1]), fit.fitted()[:1])
    assert_allclose(lm("y ~ each(x, g)", lambda: [rows[:45], rows[45:]]).coef(), fit.coef())
    assert fit.cv(3).error > 0


def test_a_polars_frame_is_matched_by_its_names_too(rows):
    both = pytest.importorskip("polars").from_pandas(rows[["x", "z"]])
    fit = lm("y ~ both", rows)
    assert_allclose(fit.predict({"both": both.select("z", "x")}), fit.fitted())
