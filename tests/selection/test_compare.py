import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from linreg import anova, compare, glm, knnreg, lm


def test_each_figure_is_the_fit_s_own(made_up):
    small, large = lm("y ~ a", made_up), lm("y ~ a + f", made_up)
    near = knnreg("y ~ a", made_up)
    table = pickle.loads(pickle.dumps(compare(small, large, knn=near, folds=5, seed=2)))
    assert list(table.index) == ["small", "large", "knn"]
    figures = [60, 4, large.adj_r_squared, large.sigma, large.aic, large.bic]
    test = anova(small, large).iloc[-1][["F", "Pr(>F)"]]
    assert_allclose(table.loc["large"], [*figures, large.cv(5, seed=2).error, *test])
    assert table.loc["knn"].dropna().to_dict() == {"n": 60, "CV error": near.cv(5, seed=2).error}
    assert_allclose(table.coefficients["small"], [*small.coef(), np.nan, np.nan])
    assert_allclose(table.standard_errors["large"], large.summary().coefficients["Std. Error"])


def test_only_nested_neighbours_are_tested(made_up):
    fits = [lm(f"y ~ {right}", made_up) for right in ("a + b", "a", "e + c", "poly(e, 2) + c")]
    table = compare(*fits, fits[2].update(weights="w"), folds=None)
    assert table["F"].notna().tolist() == [False, True, False, True, False]
    assert "CV error" not in table


@pytest.mark.parametrize("robust", [False, True])
def test_glms_get_the_test_that_anova_gives(robust, made_up):
    fits = [glm(f"yes ~ {right}", made_up, family="binomial") for right in ("a + f", "a")]
    fits = [fit.robust("HC0") if robust else fit for fit in fits]
    expected = anova(*fits).iloc[-1, -2:].abs()
    assert_allclose(compare(*fits, folds=None).iloc[-1][["Chisq", "Pr(>Chi)"]], expected)


def test_a_figure_that_cannot_be_had_is_explained(made_up):
    small, large = lm("y ~ a", made_up).robust("HC1"), lm("y ~ a + f", made_up).robust("HC3")
    table = compare(small, large, folds="f")
    assert table["CV error"].notna().tolist() == [True, False]
    assert "large has no CV error. No held-out row" in repr(table)
    assert "large has no test. The fits have different robust" in repr(table)


def test_exports_have_the_names_and_the_numbers(made_up):
    table = compare(lm("y ~ 1", made_up), my_fit=lm("y ~ I(a < 0)", made_up), folds=None)
    assert list(table.index) == ["Model 1", "my_fit"]
    for text in (repr(table), table.to_markdown(), table.to_latex(), table.to_html()):
        assert f"{table['AIC'].iloc[1]:.1f}" in text
    assert r"my\_fit" in table.to_latex()
    assert "I(a &lt; 0)TRUE" in table.coefficients.to_html()
