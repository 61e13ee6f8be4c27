"""The tables and figures of chapter 3 of An Introduction to Statistical Learning."""

import numpy as np
import pytest

from linreg import anova_lm, lm, load_data, summarize

BOSTON = load_data("Boston")
TABLES = {
    "medv ~ lstat": """
              coef  std err       t  P>|t|
intercept  34.5538    0.563  61.415    0.0
lstat      -0.9500    0.039 -24.528    0.0""",
    "medv ~ lstat + age": """
              coef  std err       t  P>|t|
intercept  33.2228    0.731  45.458  0.000
lstat      -1.0321    0.048 -21.416  0.000
age         0.0345    0.012   2.826  0.005""",
    "medv ~ lstat * age": """
              coef  std err       t  P>|t|
intercept  36.0885    1.470  24.553  0.000
lstat      -1.3921    0.167  -8.313  0.000
age        -0.0007    0.020  -0.036  0.971
lstat:age   0.0042    0.002   2.244  0.025""",
    "medv ~ poly(lstat, degree=2) + age": """
                              coef  std err       t  P>|t|
intercept                  17.7151    0.781  22.681    0.0
poly(lstat, degree=2)[0] -179.2279    6.733 -26.620    0.0
poly(lstat, degree=2)[1]   72.9908    5.482  13.315    0.0
age                         0.0703    0.011   6.471    0.0""",
}
COMPARISON = """
   df_resid           ssr  df_diff      ss_diff           F        Pr(>F)
0     503.0  19168.128609      0.0          NaN         NaN           NaN
1     502.0  14165.613251      1.0  5002.515357  177.278785  7.468491e-35"""


@pytest.mark.parametrize("formula", TABLES)
def test_summarize(formula):
    assert "\n" + repr(summarize(lm(formula, BOSTON))) == TABLES[formula]


def test_anova_lm_of_two_fits():
    small, large = lm("medv ~ lstat + age", BOSTON), lm("medv ~ poly(lstat, 2) + age", BOSTON)
    assert "\n" + repr(anova_lm(small, large)) == COMPARISON


def test_anova_lm_of_one_fit():
    table = anova_lm(lm("medv ~ lstat", BOSTON))
    assert list(table) == ["df", "sum_sq", "mean_sq", "F", "PR(>F)"]
    assert list(table.index) == ["lstat", "Residual"]


def test_intervals():
    fit, new = lm("medv ~ lstat", BOSTON), {"lstat": [5, 10, 15]}
    expected = [[17.56567478, 42.04151344], [12.82762635, 37.27906833], [8.0777421, 32.52845905]]
    np.testing.assert_allclose(fit.predict(new, interval="prediction")[["lwr", "upr"]], expected)
    assert fit.predict(new, interval="confidence").loc[1].round(2).tolist() == [25.05, 24.47, 25.63]


def test_ethnicity_explains_nothing_of_balance():
    summary = lm("Balance ~ Ethnicity", load_data("Credit")).summary()
    assert (round(summary.fstatistic.value, 4), round(summary.p_value, 4)) == (0.0434, 0.9575)
