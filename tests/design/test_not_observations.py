"""Rows of totals are refused and codes for missing values are named; sound numbers pass."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from linreg import LinregError, LinregWarning, glm, lm, regsubsets

SOURCES = {
    "pandas": lambda d: d,
    "polars": lambda d: pl.DataFrame(d.to_dict("list")),
    "dict": lambda d: d.to_dict("list"),
    "chunks": lambda d: lambda: (d[i : i + len(d) // 4] for i in range(0, len(d), len(d) // 4)),
}


def shops(n=12):
    rng = np.random.default_rng(n)
    return pd.DataFrame(
        {
            "staff": rng.integers(2, 30, n),
            "change": rng.normal(size=n),
            "growth": rng.normal(size=n),
            "sales": rng.integers(100, 900, n),
            "rent": rng.uniform(10, 60, n),
        }
    )


def with_total(frame, first=False):
    parts = [frame, frame.sum().to_frame().T]
    return pd.concat(parts[::-1] if first else parts, ignore_index=True)


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
@pytest.mark.parametrize("n", [7, 300, 20_000])
@pytest.mark.parametrize("first", [False, True])
def test_a_row_of_totals_is_refused(source, n, first):
    with pytest.raises(LinregError, match=f"{'first' if first else 'last'} row.*staff, sales"):
        lm("sales ~ staff", source(with_total(shops(n), first)))


@pytest.mark.parametrize(
    "formula", ["log(sales) ~ log(staff)", "change ~ growth", "rent ~ 1", "sales ~ poly(staff, 2)"]
)
def test_whatever_the_formula(formula):
    with pytest.raises(LinregError, match="total"):
        lm(formula, with_total(shops()))


def test_whatever_the_model():
    with pytest.raises(LinregError, match="total"):
        glm("sales ~ staff", with_total(shops()), family="poisson")
    with pytest.raises(LinregError, match="total"):
        regsubsets("sales ~ .", with_total(shops()))


def test_totals_of_rounded_figures_with_gaps_and_a_footnote():
    frame = shops(30).assign(staff=lambda d: d.staff.mask(d.index == 3))
    frame = with_total(frame).round(1).reindex(range(32))
    with pytest.raises(LinregError, match=r"drop\(index=\[30\]\)"):
        lm("rent ~ staff", frame)
    assert lm("rent ~ staff", frame.drop(index=30)).nobs == 29


def test_a_short_table_with_a_mean_beside_its_total():
    with pytest.raises(LinregError, match="total of the others in sales"):
        lm("sales ~ price", {"price": [3, 5, 2, 4, 3, 3.4], "sales": [41, 48, 44, 50, 33, 216]})


def test_choosing_the_rows_overrides_it():
    frame = with_total(shops())
    assert lm("sales ~ staff", frame, subset="TRUE").nobs == 13
    assert lm("sales ~ staff", frame, weights=[1] * 12 + [0]).nobs == 12


@pytest.mark.parametrize(
    "x",
    [
        2.0 ** np.arange(12),
        [1, 1, 2, 4, 8, 16, 32],
        [0, 1, 0, 0, 0, 0, 1],
        [-2, -1, 1, 2, 3, -3, 0],
    ],
)
def test_a_coincidence_is_no_total(x):
    assert lm("y ~ x", {"x": x, "y": np.sin(np.arange(len(x)))}).nobs == len(x)


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
@pytest.mark.parametrize("n", [60, 20_000])
@pytest.mark.parametrize("code", [-200, -999, 9999, 999.9, -99, -450, 99])
def test_a_code_is_named(source, n, code):
    frame = shops(n).assign(rent=lambda d: d.rent.mask(d.index % 9 == 0, code))
    for formula in ("sales ~ rent", "rent ~ staff", "sales ~ I(rent^2)"):
        with pytest.warns(LinregWarning, match=f"rent has {code} in"):
            lm(formula, source(frame))


def test_codes_at_both_ends_and_the_call_that_mends_them():
    frame = shops(90).assign(rent=lambda d: d.rent.round())
    frame.loc[:5, "rent"] = [-999, -999, -998, 9999, 9999, -998]
    with pytest.warns(LinregWarning, match="-999, -998, 9999") as caught:
        lm("sales ~ rent", frame)
    mended = eval(str(caught[0].message).rpartition("or use ")[2][:-1], {"df": frame})
    assert_allclose(*(lm("sales ~ rent", d).coef() for d in (frame.assign(rent=mended), frame[6:])))


def test_a_negative_code_need_not_be_far_from_values_that_spread_widely():
    frame = shops(200).assign(sales=lambda d: (100 * d.sales).mask(d.index % 7 == 0, -200))
    with pytest.warns(LinregWarning, match="sales has -200"):
        lm("rent ~ sales", frame)


def test_a_rare_code_among_many_rows():
    frame = shops(100_000)
    frame.loc[[5, 7, 11], "change"] = -999
    with pytest.warns(LinregWarning, match="change has -999"):
        lm("rent ~ change", frame)


def test_a_code_that_was_dealt_with_is_not_named():
    frame = shops(60).assign(staff=lambda d: d.staff.mask(d.index % 6 == 0, 999))
    assert lm("sales ~ staff", frame, subset="staff < 100").nobs == 50
    assert lm("sales ~ staff + I(staff == 999)", frame).nobs == 60
    assert lm("sales ~ factor(staff)", frame).nobs == 60


@pytest.mark.parametrize(
    "x",
    [
        [0, 0, 480, 500, 510, 520],
        [1, 10, 100, 1000],
        [-1, 0, 1],
        [-100, 0, 50],
        range(-10, 100, 10),
        range(18, 100),
        [199, 299, 399, 999],
        [0, 99],
    ],
)
def test_zeros_doses_caps_and_prices_are_quiet(x):
    assert lm("rent ~ x", shops(240).assign(x=np.resize(x, 240))).rank == 2
