"""A wild value has a leverage just short of 1, and its measures are those of a refit without it."""

from operator import methodcaller

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from linreg import lm

pytestmark = pytest.mark.filterwarnings("ignore::linreg.LinregWarning")


def with_wild(value):
    rng = np.random.default_rng(4)
    data = pd.DataFrame({"x": rng.normal(size=50), "w": rng.uniform(1, 3, 50)})
    data["y"] = data.x + rng.normal(size=50)
    return data.assign(x=data.x.mask(data.index == 3, value), lone=1.0 * (data.index == 9))


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("value", [1e5, 1e7, -1e10])
def test_the_measures_are_those_of_a_refit(value, weights):
    data = with_wild(value)
    fit, rest = (lm("y ~ x + lone", rows, weights=weights) for rows in (data, data.drop(3)))
    shift = fit.coef() - rest.coef()
    cooks = (((fit.fitted() - rest.predict(data)) ** 2) * (data.w if weights else 1)).sum()
    assert fit.cooks_distance()[3] == pytest.approx(cooks / 3 / fit.sigma**2, 1e-3)
    error = fit.vcov().loc["x", "x"] ** 0.5 * rest.sigma / fit.sigma
    assert fit.dfbetas().loc[3, "x"] == pytest.approx(shift["x"] / error, 1e-3)
    t = shift["x"] / rest.vcov().loc["x", "x"] ** 0.5
    assert abs(fit.rstudent()[3]) == pytest.approx(abs(t), 1e-3)
    assert fit.outlier_test().index[0] == fit.dffits().abs().idxmax() == 3
    assert fit.rstandard().isna().to_numpy().nonzero()[0].tolist() == [9]


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("value", [1e6, 1e9])
@pytest.mark.parametrize("source", ["chunks", "alone in its chunk", "dask"])
def test_in_chunks(source, value, weights):
    data = with_wild(value)
    rows = {
        "chunks": lambda: iter([data[:20], data[20:]]),
        "alone in its chunk": lambda: iter([data[:3], data[3:4], data[4:]]),
        "dask": dd.from_pandas(data, npartitions=3),
    }[source]
    whole, parts = (lm("y ~ x + lone", each, weights=weights) for each in (data, rows))
    for measure in (methodcaller("rstudent"), methodcaller("cooks_distance"), hc3):
        np.testing.assert_allclose(measure(parts), measure(whole), 1e-3)


def hc3(fit):
    return fit.robust("HC3").vcov()


def test_lone_rows_among_collinear_columns_have_leverage_one():
    rng = np.random.default_rng(0)
    groups = np.append(np.arange(30), rng.integers(30, 40, 170))
    data = {"g": groups, "year": rng.uniform(1990, 2020, 200), "y": rng.normal(size=200)}
    fit = lm("y ~ year + I(year^2) + I(year^3) + factor(g)", data)
    assert fit.cooks_distance().isna().tolist() == [True] * 30 + [False] * 170


def test_leaving_one_out_predicts_the_wild_row():
    data = with_wild(1e7)
    misses = np.array([data.y[i] - lm("y ~ x", data.drop(i)).predict(data)[i] for i in data.index])
    assert lm("y ~ x", data).cv("loo").error == pytest.approx(np.mean(misses**2), 1e-4)


@pytest.mark.parametrize("which", ["leverage", "cooks", "influence"])
def test_the_plots_name_the_wild_row(which):
    figure = lm("y ~ x", with_wild(1e10)).plot(which)
    assert "3" in [text.get_text() for text in figure.axes[0].texts]
