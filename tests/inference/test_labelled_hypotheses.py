import numpy as np
import pandas as pd
import polars as pl
import pytest

from linreg import LinregError, lm

MATRIX = pd.DataFrame({"z": [-1, 0], "gb": [0, 1], "x": [1, 0]}, ["slopes", "level"])


def statistic(fit, *arguments):
    return pytest.approx(fit.linear_hypothesis(*arguments).loc[2, "F"])


@pytest.mark.parametrize(
    ("hypothesis", "rhs"),
    [
        (MATRIX, [1, 2]),
        (MATRIX, pd.Series({"level": 2, "slopes": 1})),
        (MATRIX, pd.Series([1, 2])),
        (MATRIX.reset_index(drop=True), pd.Series([2, 1], [1, 0])),
        (pl.DataFrame(MATRIX.to_dict("list")), [1, 2]),
        ([MATRIX.loc["slopes"], MATRIX.loc["level"]], {"level": 2, "slopes": 1}),
        ([{"z": -1, "x": 1}, {"gb": 1}], [1, 2]),
        (pd.DataFrame([[0, 1, -1, 0, 0], [0, 0, 0, 1, 0]]), [1, 2]),
        (["x - z", "gb"], pd.Series({"gb": 2, "x - z": 1})),
        (pd.Series({"a": "x - z", "b": "gb"}), pd.Series({"b": 2, "a": 1})),
    ],
)
def test_labels_count(d, hypothesis, rhs):
    fit = lm("y ~ x + z + g", d)
    assert fit.linear_hypothesis(["x - z = 1", "gb = 2"]).loc[2, "F"] == statistic(
        fit, hypothesis, rhs
    )


def test_a_series_is_one_restriction(d):
    fit = lm("y ~ x + z + g", d)
    assert fit.linear_hypothesis("x = z").loc[2, "F"] == statistic(fit, MATRIX.loc["slopes"])


@pytest.mark.parametrize(
    ("hypothesis", "rhs", "message"),
    [
        (MATRIX.rename(columns={"gb": "gbb"}), None, "Did you mean 'gb'"),
        (MATRIX.rename(columns={"gb": "x"}), None, "two columns"),
        (pd.Series([1, 1], ["x", "x"]), None, "twice"),
        ({"x": "2*gb"}, None, "list of equations"),
        (MATRIX, pd.Series({"slopes": 1, "other": 2}), "same labels"),
        (MATRIX.replace(0, np.nan), None, "finite"),
    ],
)
def test_labels_that_do_not_match_are_refused(d, hypothesis, rhs, message):
    with pytest.raises(LinregError, match=message):
        lm("y ~ x + z + g", d).linear_hypothesis(hypothesis, rhs)


@pytest.mark.parametrize(
    ("equation", "multipliers"),
    [
        ("gB - gB- = 0", {"gB": 1, "gB-": -1}),
        ("gB-gB-=0", {"gB": 1, "gB-": -1}),
        ("gB- - gB+", {"gB-": 1, "gB+": -1}),
        ("gB+gB+ = 2 gB-", {"gB": 1, "gB+": 1, "gB-": -2}),
        ("gB + 2*x", {"gB": 1, "x": 2}),
        ("gB - -x", {"gB": 1, "x": 1}),
        ("`gB-` = g>=5", {"gB-": 1, "g>=5": -1}),
        ("gC** = gC*", {"gC**": 1, "gC*": -1}),
        ("gD E = gDE", {"gD E": 1, "gDE": -1}),
        ("I(x ** 2) = x", {"I(x^2)": 1, "x": -1}),
    ],
)
def test_names_that_hold_operators(d, equation, multipliers):
    levels = ["A", "B", "B+", "B-", ">=5", "C*", "C**", "D E", "DE"]
    fit = lm("y ~ g + x + I(x^2)", d.assign(g=pd.Categorical(np.resize(levels, len(d)), levels)))
    assert fit.linear_hypothesis(equation).loc[2, "F"] == statistic(fit, multipliers)
