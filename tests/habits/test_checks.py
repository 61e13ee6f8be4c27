"""`dfbeta`, `covratio`, `influence_measures`, `alias`, `ncv_test` and `bgtest`."""

import numpy as np
import pandas as pd
import pytest

from linreg import LinregError, glm, lm
from linreg.labels import abbreviated
from tests.habits.cases import DATA, RECORDED, assert_close

pytestmark = pytest.mark.filterwarnings("ignore::linreg.LinregWarning")

FITS = {
    "plain": lambda d: lm("y ~ log(x) + z + region", d),
    "weighted": lambda d: lm("y ~ x + z", d, weights="w"),
    "zero_weights": lambda d: lm("y ~ x + z", d, weights="w0"),
    "aliased": lambda d: lm("y ~ x + z + mix + I(x^2) + I(2 * x)", d),
    "no_intercept": lambda d: lm("y ~ 0 + x + z", d),
    "excluded": lambda d: lm("y ~ x + gappy", d, na_action="exclude"),
    "poisson": lambda d: glm("k ~ x + z", d, "poisson", epsilon=1e-14),
    "gamma": lambda d: glm("y ~ x + z", d, "Gamma", link="log", weights="w", epsilon=1e-14),
}
SOURCES = pytest.mark.parametrize(
    "data",
    [DATA, lambda: (DATA[a:b] for a, b in [(0, 2), (2, 3), (3, 3), (3, 11), (11, 16)])],
    ids=["frame", "chunks"],
)


@SOURCES
@pytest.mark.parametrize("name", FITS)
def test_influence(name, data):
    fit, expected = FITS[name](data), RECORDED["checks"][name]
    table = fit.influence_measures()
    assert list(table) == [*expected["names"], "inf"]
    assert table["inf"].tolist() == expected["inf"]
    assert_close(table.iloc[:, :-1], expected["measures"], 1e-5)
    assert_close(fit.dfbeta(), expected["dfbeta"], 1e-5)
    assert_close(fit.covratio(), expected["covratio"], 1e-5)


def test_influence_stays_lazy_on_dask():
    frames = pytest.importorskip("dask.dataframe")
    table = FITS["weighted"](frames.from_pandas(DATA, npartitions=3)).influence_measures()
    assert table.compute()["inf"].tolist() == RECORDED["checks"]["weighted"]["inf"]


def test_flagged_rows_print_an_asterisk():
    table = FITS["weighted"](DATA).influence_measures()
    assert repr(table).count("*") == table["inf"].sum() > 0


def test_names_are_shortened_as_in_r():
    assert abbreviated([*RECORDED["abbreviated"]]) == [*RECORDED["abbreviated"].values()]


@SOURCES
@pytest.mark.parametrize("name", RECORDED["serial"])
def test_bgtest(name, data):
    fit = FITS[name](data)
    found = [[test.statistic, test.p_value] for test in (fit.bgtest(), fit.bgtest(3, type="F"))]
    assert_close(found, RECORDED["serial"][name])


def test_bgtest_uses_the_weighted_rows():
    rows = DATA.query("w0 > 0")
    scaled = rows[["y", "x", "z"]].assign(one=1).mul(np.sqrt(rows["w0"]), axis=0)
    expected = lm("y ~ 0 + one + x + z", scaled).bgtest(2).statistic
    assert_close(FITS["zero_weights"](DATA).bgtest(2).statistic, expected)


def test_bgtest_follows_a_time_index():
    shuffled = DATA.set_index(pd.to_datetime(DATA["day"])).sample(frac=1, random_state=0)
    assert_close(FITS["plain"](shuffled).bgtest().statistic, RECORDED["serial"]["plain"][0][0])


@SOURCES
@pytest.mark.parametrize("name", RECORDED["spread"])
def test_ncv_test(name, data):
    test = FITS[name](data).ncv_test()
    assert_close([test.statistic, test.p_value], RECORDED["spread"][name])


def test_ncv_test_leaves_out_rows_of_zero_weight():
    whole, counted = (FITS["zero_weights"](d).ncv_test() for d in (DATA, DATA.query("w0 > 0")))
    assert_close(whole.statistic, counted.statistic)


@SOURCES
def test_alias(data):
    table = FITS["aliased"](data).alias()
    assert list(table.index) == ["mix", "I(2 * x)"]
    assert_close(table, RECORDED["alias"])
    assert (table["I(x^2)"] == 0).all()


def test_alias_keeps_a_small_multiple():
    table = lm("y ~ I(1e12 * x) + z + I(x + z)", DATA).alias()
    np.testing.assert_allclose(table.iloc[0], [0, 1e-12, 1])


def test_alias_of_a_full_rank_fit_is_empty():
    table = FITS["poisson"](DATA).alias()
    assert table.empty
    assert "No column is aliased" in repr(table)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: FITS["plain"](DATA).bgtest(0), "at least 1"),
        (lambda: FITS["plain"](DATA).bgtest(10), "11 residual degree"),
        (lambda: FITS["plain"](DATA).bgtest(10**6), "at most 1,000"),
        (lambda: FITS["plain"](DATA).bgtest(type="t"), "'Chisq', 'F'"),
        (lambda: FITS["poisson"](DATA).bgtest(), "is for lm"),
        (lambda: FITS["poisson"](DATA).ncv_test(), "is for lm"),
        (lambda: lm("y ~ 1", DATA).ncv_test(), "Add a predictor"),
        (lambda: lm("y ~ x", DATA[:3]).influence_measures(), "2 residual degree"),
    ],
)
def test_bad_input(call, words):
    with pytest.raises(LinregError, match=words):
        call()


def test_confint_takes_names_or_a_level_by_position():
    fit = FITS["poisson"](DATA)
    expected = fit.confint(level=0.9).loc[["x"]]
    assert fit.confint("x", 0.9).equals(expected)
    assert fit.confint(["x"], level=0.9).equals(expected)
    assert fit.confint(0.9, parm="x").equals(expected)
