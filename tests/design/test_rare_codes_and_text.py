"""Codes that a sample would miss, text given to as.numeric, and float32 inside a call."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from linreg import LinregError, LinregWarning, lm

pytestmark = pytest.mark.filterwarnings("error")


def ages(n_rows, code=None, repeats=3):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"age": rng.integers(20, 80, n_rows), "y": rng.normal(size=n_rows)})
    if code is not None:
        rows.loc[11 + 37 * np.arange(repeats), "age"] = code
    return rows


@pytest.mark.parametrize("dtype", ["int64", "float64", "float32"])
@pytest.mark.parametrize("door", [pd.DataFrame, pl.from_pandas, lambda d: lambda: [d[:9], d[9:]]])
@pytest.mark.parametrize(("term", "code"), [("age", -999), ("age", -99), ("log(age)", 9999)])
def test_a_code_in_three_rows_of_many_is_found(term, code, door, dtype):
    with pytest.warns(LinregWarning, match=f"age has {code} "):
        lm(f"y ~ {term}", door(ages(20_000, code).astype({"age": dtype})))


def test_a_rare_code_is_found_beside_gaps_and_not_outside_the_subset():
    rows = ages(20_000, -999).assign(age=lambda d: d.age.mask(d.index == 5))
    with pytest.warns(LinregWarning, match="age has -999 "):
        assert lm("y ~ age", rows).nobs == 19_999
    assert lm("y ~ age", rows, subset="age > 0").nobs == 19_996


@pytest.mark.parametrize("row", [0, 19, 20, 21, 19_999])
def test_one_far_value_is_no_code_whether_sampled_or_not(row):
    rows = ages(20_000)
    rows.loc[row, "age"] = -999
    assert lm("y ~ age", rows).nobs == 20_000


def test_a_long_tail_that_ends_in_nines_is_quiet():
    rows = ages(50_000)
    rows.loc[1:15, "age"] = [*range(100, 999, 70), 999, 999]
    assert lm("y ~ age", rows).nobs == 50_000


@pytest.mark.parametrize(
    ("formula", "subset"),
    [("y ~ x200", None), ("y ~ x200", "y < 200"), ("y ~ I(x200 / 2000)", None)],
)
def test_the_digits_of_a_code_elsewhere_do_not_silence_it(formula, subset):
    with pytest.warns(LinregWarning, match="x200 has -200 "):
        lm(formula, ages(200, -200).rename(columns={"age": "x200"}), subset=subset)


def test_a_term_for_the_code_silences_it():
    assert lm("y ~ age + I(age == -200)", ages(200, -200)).rank == 3


@pytest.mark.parametrize(
    ("written", "advice"),
    [("{} CC", "to_numeric"), ("{:,}", "thousands="), ("${}", "to_numeric"), ("3/1/{}", "dates")],
)
def test_as_numeric_does_not_drop_numbers_that_it_cannot_read(written, advice):
    rows = ages(60).assign(size=[written.format(500 + 10 * i) for i in range(60)])
    with pytest.raises(LinregError, match=advice):
        lm("y ~ as.numeric(size)", rows)


def test_as_numeric_still_takes_a_mark_for_missing():
    rows = ages(60).assign(size=["?", "-", *map(str, range(58))])
    with pytest.warns(LinregWarning, match="2 row"):
        assert lm("y ~ as.numeric(size)", rows).nobs == 58


@pytest.mark.parametrize(
    "subset",
    ["abs(v) <= 0.3", "-v >= -0.3", "pmax(v, 0) <= 0.3", "ifelse(y > 0, v, abs(v)) <= 0.3"],
)
def test_float32_meets_a_threshold_inside_a_call(subset):
    rows = ages(120).assign(v=np.resize(np.float32([0.1, 0.2, 0.3, 0.4]), 120))
    assert lm("y ~ age", rows, subset=subset).nobs == 90
