"""Formulas as statsmodels scripts write them give the model that R's spelling gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from linreg import lm, model_matrix

SAME_COLUMNS = {
    "I(x**2) + I(x // 7) + I(x % 7)": "I(x^2) + I(x %/% 7) + I(x %% 7)",
    "I(100 * x // k) + I(x / 2 % k)": "I((100 * x) %/% k) + I((x / 2) %% k)",
    "I(x // 7 * k) + I(3 * x % 7 // 2)": "I((x %/% 7) * k) + I(((3 * x) %% 7) %/% 2)",
    "I(k + 1 in [2, 3]) + I(k % 2 %in% 0)": "I((k + 1) %in% 2:3) + I((k %% 2) %in% 0)",
    "z * x // 7": "z * I(x %/% 7)",  # among terms, * is no product
    "(x + z + k)**2": "(x + z + k)^2",
    "I(x > 10 and not b or k in [1, 2])": "I(x > 10 & !b | k %in% c(1, 2))",
    "I(x / 1_000)": "I(x/1000)",
    "np.log(x) + np.power(z, 2) + pow(k, 3)": "log(x) + I(z^2) + I(k^3)",
    "np.where(b, x, 0) + np.maximum(x, 50)": "ifelse(b, x, 0) + pmax(x, 50)",
    "np.clip(x, None, 50) + np.round(z, decimals=1)": "pmin(x, 50) + round(z, 1)",
    "I((x - np.mean(x)) / np.std(x, ddof=1))": "scale(x)",
    "I(x > np.percentile(x, 25))": "I(x > quantile(x, 0.25))",
    "I(x > np.quantile(x, q=0.5))": "I(x > median(x))",
    "center(x)": "I(x - mean(x))",
    "standardize(x)": "I(scale(x) * sqrt(24/23))",
    "standardize(x, center=False, ddof=1)": "I(x/sd(x))",
    "C(k)": "factor(k)",
    "C(g, Treatment(reference='b'))": "relevel(g, 'b')",
    "C(g, Treatment(1))": "relevel(g, 2)",
    "C(k, Treatment(3))": "relevel(factor(k), '3')",
    "C(g, Sum) + C(k, Helmert())": "C(g, contr.sum) + C(k, contr.helmert(4))",
    "C(k, Poly)": "ordered(k)",
    "C(g, levels=['c', 'b', 'a'])": "factor(g, c('c', 'b', 'a'))",
    "Q('x')": "x",
    "bs(x, df=5, include_intercept=True)": "bs(x, 5, intercept = TRUE)",
    "bs(x, knots=(40,), lower_bound=0)": "bs(x, knots = 40, Boundary.knots = c(0, max(x)))",
    "I(t > '2020-03-01')": "I(t > as.Date('2020-03-01'))",
}


@pytest.mark.parametrize(("python", "r"), SAME_COLUMNS.items())
def test_both_spellings_give_the_same_columns(frame, python, r):
    assert_allclose(model_matrix(f"y ~ {python}", frame), model_matrix(f"y ~ {r}", frame))


def test_diff_coding_gives_the_steps_between_level_means(frame):
    means = frame.groupby("k").y.mean()
    assert_allclose(lm("y ~ C(k, Diff)", frame).coef(), [means.mean(), *np.diff(means)])


def test_the_label_of_in_keeps_its_right_side_whole(frame):
    name = lm("y ~ I(k in c(4, 5) %% 3)", frame).coef().index[1]
    assert name == "I(k %in% (c(4, 5)%%3))TRUE"
