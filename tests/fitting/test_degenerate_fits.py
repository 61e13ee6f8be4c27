"""Perfect fits, constant responses and fits with no room for error."""

import numpy as np
import pandas as pd
import pytest

from linreg import LinregWarning, glm, lm

x, z = np.random.default_rng(0).normal(size=(2, 40))
D = pd.DataFrame({"x": x, "z": z, "g": np.resize(list("abc"), 40), "t": 1.7e9 + np.arange(40)})


@pytest.mark.parametrize(
    "formula",
    [
        "I(0.7 + 3*x) ~ x",
        "I(1e-150 * (1 + x)) ~ x",
        "I(1e150 * (1 + x)) ~ x",
        "I(1e9 + x) ~ x",
        "I((t - 1.7e9) / 7) ~ I(t / 7)",
        "I(1e6*z + x) ~ x + offset(1e6*z)",
    ],
)
def test_a_perfect_fit_is_noticed(formula):
    with pytest.warns(LinregWarning, match="perfect fit"):
        assert "perfect fit" in repr(lm(formula, D).anova())


@pytest.mark.parametrize(
    "formula", ["I(x + 1e-12*z) ~ x", "I(1e9 + x + 1e-5*z) ~ x", "I(1e-150 * (x + z)) ~ x"]
)
def test_a_very_good_fit_is_not_called_perfect(formula):
    assert "perfect" not in repr(lm(formula, D).summary())


@pytest.mark.parametrize(("family", "link"), [("gaussian", "log"), ("Gamma", "log")])
def test_a_perfect_glm_is_noticed(family, link):
    with pytest.warns(LinregWarning, match="perfect fit"):
        fit = glm("exp(2 + x) ~ x", D, family=family, link=link)
    assert fit.converged
    np.testing.assert_allclose(fit.confint(), [[2, 2], [1, 1]])
    assert list(fit.drop1().index) == ["<none>", "x"]


@pytest.mark.parametrize("value", [0, 0.7, 1e9 / 7])
def test_a_constant_response_has_no_r_squared_or_f(value):
    with pytest.warns(LinregWarning, match="y is constant"):
        fit = lm("y ~ x + g", D.assign(y=value), weights="1 + x^2")
    assert np.isnan([fit.r_squared, fit.summary().fstatistic.value]).all()
    for table in fit.anova(), fit.Anova(), fit.drop1():
        assert table[["F value", "Pr(>F)"]].isna().all(axis=None)


@pytest.mark.parametrize("model", [lm, glm])
@pytest.mark.parametrize("n", [1, 2])
def test_no_residual_df_gives_nans(model, n):
    with pytest.warns(LinregWarning, match="no residual degrees of freedom"):
        fit = model("z ~ x", D.head(n))
    np.testing.assert_allclose(fit.fitted(), z[:n])
    assert np.isnan(fit.sigma)
    assert fit.confint().isna().all(axis=None)
    assert fit.predict(interval="confidence")["lwr"].isna().all()
    assert "NaN" in repr(fit.summary())


def test_sums_of_squares_too_large_to_hold_raise_no_numpy_warning():
    fit = lm("I(1e200 * z) ~ x * g", D)
    for table in fit.anova(), fit.Anova(), fit.drop1():
        assert "Inf" in repr(table)
