import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from linreg import LinregError, load_data, t_test

CASES = json.loads(Path(__file__).with_name("recorded.json").read_text())
SMALL = pd.DataFrame({"y": [1.0, 4, 2, 8, 5, 7], "g": list("bbbaaa"), "h": list("uvwuvw")})


def words(text):
    return [line.split() for line in text.splitlines() if line and "missingness" not in line]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["given"]["formula"])
def test_same_as_r(case):
    options = dict(case["given"])
    test = t_test(options.pop("formula"), load_data(options.pop("data")), **options)
    assert_allclose([test.statistic, test.df, test.p_value, test.se], case["figures"], rtol=1e-9)
    assert_allclose(test.estimate, case["estimate"], rtol=1e-11)
    assert_allclose(test.confint(0.9), np.array(case["interval"], float), rtol=1e-9)
    assert words(repr(test)) == words("\n".join(case["printed"]))


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(2, 30), st.integers(2, 30), st.booleans(), st.sampled_from([1e-160, 1, 1e160]))
def test_same_as_scipy_in_any_units(m, n, pooled, unit):
    y = np.random.default_rng([m, n]).normal(size=m + n)
    test = t_test("y ~ g", {"y": y * unit, "g": ["a"] * m + ["b"] * n}, var_equal=pooled)
    theirs = stats.ttest_ind(y[:m], y[m:], equal_var=pooled)
    assert_allclose([test.statistic, test.p_value, test.df], [*theirs, theirs.df], rtol=1e-9)


@pytest.mark.parametrize("formula", ["y ~ 1", "y ~ g", "y ~ as.numeric(g == 'a')"])
def test_chunks_that_each_lack_a_group(formula):
    assert repr(t_test(formula, lambda: iter([SMALL[:3], SMALL[3:]]))) == repr(
        t_test(formula, SMALL)
    )


def test_missing_rows_are_counted():
    assert "59 observations deleted" in repr(t_test("Salary ~ League", load_data("Hitters")))


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        (SMALL.y, {}, r"t_test\('x ~ 1', \{'x': x\}\)"),
        ("y ~ h", {}, "two groups, and h has 3"),
        ("y ~ g", {"subset": "g == 'a'"}, "g has"),
        ("y ~ g + h", {}, "use lm"),
        ("y ~ offset(y)", {}, "use lm"),
        ("cbind(y, y^2) ~ g", {}, "use lm"),
        ("g ~ y", {}, "groups go on the right"),
        ("I(0 * y + 0.1) ~ 1", {}, "is constant"),
        ("I(0.1 * (g == 'a')) ~ g", {}, "constant in each group"),
        ("y ~ g", {"subset": [0, 1, 3]}, "too few rows"),
        ("y ~ 1", {"subset": [0]}, "too few rows"),
        ("I(1 / (y - 1)) ~ 1", {}, "[Ii]nf"),
        ("y ~ 1", {"mu": np.nan}, "mu must be"),
        ("y ~ 1", {"alternative": "both"}, "alternative must be"),
        ("y ~ g", {"var_equal": "no"}, "var_equal must be"),
        ("y ~ g", {"paired": True}, r"I\(a - b\) ~ 1"),
    ],
)
def test_bad_input(formula, options, message):
    with pytest.raises(LinregError, match=message):
        t_test(formula, SMALL, **options)


def test_the_pooled_title_and_the_answer_to_pair():
    rows = {"a": [1, 2, 4, 8], "b": [0, 0, 1, 1]}
    assert "\tTwo Sample t-test" in str(t_test("a ~ b", rows, var_equal=True))
    with pytest.raises(LinregError, match=r"I\(a - b\) ~ 1"):
        t_test("Pair(a, b) ~ 1", rows)
