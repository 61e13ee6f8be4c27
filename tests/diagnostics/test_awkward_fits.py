"""Every verb on every awkward fit, in memory and in chunks."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from linreg import LinregError, LinregWarning, glm, lm

MEASURES = ["hatvalues", "rstandard", "rstudent", "cooks_distance", "dffits", "dfbetas", "augment"]
TESTS = ["bptest", "dwtest", "shapiro_test", "reset_test"]


def in_chunks(data):
    """With an empty chunk, and chunks too short to hold a second difference."""
    ends = [0, 1, 1, 3, 4, 11, len(data)]
    return lambda: (data.iloc[ends[i] : ends[i + 1]] for i in range(len(ends) - 1))


def test_chunks_give_the_same_diagnosis(awkward, fit_of):
    whole, chunked = fit_of(awkward), fit_of(awkward, in_chunks)
    ours, theirs = (fit.diagnose().table.drop(columns="next_step") for fit in (chunked, whole))
    assert_frame_equal(ours, theirs, rtol=1e-6)
    assert_frame_equal(chunked.augment(), whole.augment())


def test_chunks_give_the_same_tests(fit_of):
    whole, chunked = fit_of("carseats"), fit_of("carseats", in_chunks)
    for method in TESTS:
        assert repr(getattr(chunked, method)()) == repr(getattr(whole, method)())
    assert_frame_equal(chunked.outlier_test(), whole.outlier_test())
    assert repr(fit_of("auto", in_chunks).boxcox()) == repr(fit_of("auto").boxcox())


def test_dask_keeps_rows_lazy(fit_of):
    whole, lazy = fit_of("plain"), fit_of("plain", lambda data: dd.from_pandas(data, npartitions=2))
    assert isinstance(lazy.rstudent(), dd.Series)
    assert_allclose(lazy.dfbetas().compute(), whole.dfbetas())
    assert lazy.augment().dtypes["g"] == "category"
    assert_allclose(lazy.augment().compute()[".cooksd"], whole.cooks_distance())
    assert repr(lazy.diagnose()["outliers"]) == repr(whole.diagnose()["outliers"])


def test_polars_lazy_frame(fit_of):
    lazy = fit_of("plain", lambda data: pl.from_pandas(data).lazy())
    assert_allclose(lazy.cooks_distance(), fit_of("plain").cooks_distance())


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(["p", "q"] * 9),
        pd.MultiIndex.from_product([["p", "q"], range(9)], names=["u", "v"]),
    ],
)
def test_rows_keep_their_labels(index, small):
    small.loc[12, "y"] = 100
    fit = lm("y ~ x + gappy", small.set_axis(index), na_action="exclude")
    for method in MEASURES:
        assert getattr(fit, method)().index.equals(index)
    assert fit.outlier_test().index.tolist() == [index[12]]
    assert fit.diagnose()["outliers"].rows == (index[12],)


def test_augment_keeps_zero_weights_and_spreads_a_basis(small):
    table = lm("y ~ poly(x, 2) + g", small, weights="w0").augment()
    assert table.columns[:5].tolist() == ["y", "poly(x, 2)1", "poly(x, 2)2", "g", "(weights)"]
    assert table.loc[1, [".hat", ".cooksd"]].tolist() == [0, 0]
    assert np.isnan(table.loc[1, ".std.resid"])


def test_a_robust_fit_has_the_same_influence_and_its_own_tests(fit_of):
    fit = fit_of("plain")
    robust = fit.robust()
    assert robust.cooks_distance().equals(fit.cooks_distance())
    assert_allclose(robust.tidy()["std.error"], robust.summary().coefficients["Std. Error"])
    assert "robust covariance: HC3" in repr(robust.reset_test())


def test_the_one_row_off_an_exact_line_is_an_outlier():
    x = np.arange(10.0)
    assert lm("y ~ x", {"x": x, "y": 2 * x + (x == 4)}).outlier_test().index.tolist() == [4]


def test_cell_means_leave_reset_nothing_to_add(small):
    test = lm("y ~ g", small).reset_test()
    assert (test.statistic, test.df, test.p_value) == (0, (0, 15), 1)


def test_results_pickle(fit_of):
    fit = fit_of("plain")
    for result in (fit.diagnose(), fit.bptest(), fit.boxcox(), fit.outlier_test(), fit.tidy()):
        assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_no_residual_degrees_of_freedom(small):
    with pytest.warns(LinregWarning):
        fit = lm("y ~ x + z", small[:3])
    assert fit.hatvalues().tolist() == [1, 1, 1]
    assert fit.augment()[".std.resid"].isna().all()
    for method in [*MEASURES[1:-1], *TESTS, "outlier_test", "boxcox", "diagnose", "plot"]:
        with pytest.raises(LinregError, match="residual degree"):
            getattr(fit, method)()


def test_a_perfect_fit_has_no_errors_to_test(small):
    with pytest.warns(LinregWarning):
        fit = lm("twice ~ x", small)
    for method in [*TESTS, "outlier_test", "boxcox", "diagnose"]:
        with pytest.raises(LinregError, match="perfect fit"):
            getattr(fit, method)()


@pytest.mark.parametrize("method", [*TESTS, "boxcox"])
def test_a_glm_refuses_the_tests_of_normal_errors(method, small):
    with pytest.raises(LinregError, match="is for lm"):
        getattr(glm("k ~ x", small, family="poisson"), method)()


@pytest.mark.parametrize(
    ("formula", "call", "cause"),
    [
        ("y ~ 1", lambda fit: fit.bptest(), "needs a predictor"),
        ("z ~ x", lambda fit: fit.boxcox(), "positive response, but row"),
        ("y ~ x + offset(o)", lambda fit: fit.boxcox(), "offset"),
        ("y ~ x", lambda fit: fit.boxcox(["a", "b"]), "lambdas must be"),
        ("y ~ x", lambda fit: fit.boxcox([0, 1e4]), "overflow"),
        ("y ~ x", lambda fit: fit.dwtest("up"), "alternative must be"),
        ("y ~ x", lambda fit: fit.tidy(adjust="tukey"), "adjust must be"),
        ("y ~ x", lambda fit: fit.tidy(level=95), "level must"),
        ("y ~ x", lambda fit: fit.outlier_test(n_max=0), "n_max must"),
        ("y ~ x", lambda fit: fit.diagnose()["linear"], "non-linearity"),
    ],
)
def test_refusals_name_the_cause(formula, call, cause, small):
    with pytest.raises(LinregError, match=cause):
        call(lm(formula, small))


def test_boxcox_says_when_its_range_is_too_narrow(fit_of):
    found = fit_of("auto").boxcox([0.5, 1, 2])
    assert found.best == 0.5
    assert np.isnan(found.interval[0])
    assert "wider range" in repr(found)


@pytest.mark.parametrize("n_clusters", [2, 3, 4])
def test_reset_says_why_few_clusters_cannot_test_a_curve(n_clusters):
    random, g = np.random.default_rng(0), np.arange(80) % n_clusters
    x = random.normal(size=80) if n_clusters == 2 else random.normal(size=n_clusters)[g]
    fit = lm("y ~ x", {"y": random.normal(size=80), "x": x, "g": g}).robust(cluster="g")
    with pytest.raises(LinregError, match="too few clusters"):
        fit.reset_test()
