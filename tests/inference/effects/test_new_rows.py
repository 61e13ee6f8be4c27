import numpy as np
import pandas as pd
import pytest

from linreg import LinregWarning, glm, lm
from tests.sources.cases import TABLE, Counted, as_dask, pieces

DATA = TABLE.assign(size=20 + TABLE["y"])
INVERSES = {
    "log(size)": np.exp,
    "log10(size + 1)": lambda value: 10**value - 1,
    "sqrt(size)": np.square,
    "I(1 / size)": np.reciprocal,
    "size": lambda value: value,
}


@pytest.mark.parametrize("response", INVERSES)
def test_back_transformed_medians_and_means(response):
    fit, inverse = lm(f"{response} ~ x + g", DATA), INVERSES[response]
    plain = fit.predict(DATA, interval="prediction")
    bounds = np.sort(inverse(plain[["lwr", "upr"]].to_numpy()))
    smeared = inverse(np.add.outer(plain["fit"].to_numpy(), fit.residuals().to_numpy())).mean(1)
    for how, expected in ((True, inverse(plain["fit"])), ("mean", smeared)):
        found = fit.predict(DATA, interval="prediction", back_transform=how)
        np.testing.assert_allclose(found, np.c_[expected, bounds], rtol=1e-9)
    in_chunks = fit.update(data=as_dask(pieces(DATA))).predict(back_transform="mean")
    np.testing.assert_allclose(in_chunks.compute(), smeared, rtol=1e-9)


def test_a_glm_is_back_transformed_by_its_link():
    fit = glm("wins ~ x", DATA, family="poisson")
    np.testing.assert_allclose(fit.predict(back_transform="mean"), fit.fitted())


@pytest.mark.parametrize("formula", ["y ~ x * g + offset(z)", "y ~ x + I(2 * x)", "y ~ 0 + g + x"])
def test_terms_add_up_to_the_prediction(formula):
    fit = lm(formula, DATA, weights="w")
    terms, offset = fit.predict(type="terms"), DATA["z"] * ("offset" in formula)
    np.testing.assert_allclose(terms.sum(axis=1) + terms.attrs["constant"] + offset, fit.predict())


def test_robust_errors_reach_the_terms():
    fit = lm("y ~ x", DATA).robust(cluster="firm")
    expected = (DATA["x"] - DATA["x"].mean()).abs() * np.sqrt(fit.vcov().loc["x", "x"])
    np.testing.assert_allclose(fit.predict(type="terms", se_fit=True)["se_fit", "x"], expected)


def test_a_described_fit_reads_no_rows():
    source = Counted(pieces(DATA))
    fit = glm("answer ~ x * g", source, family="binomial")
    fit.summary(), fit.emmeans("g")
    passes = source.passes
    fit.predict(DATA, type="terms", se_fit=True), fit.delta_method("1 / x"), fit.augment(DATA)
    fit.avg_slopes(newdata=DATA), fit.avg_predictions("g", newdata=DATA), fit.roc(DATA)
    assert source.passes == passes


@pytest.mark.parametrize(
    "fit",
    [
        lm("log(size) ~ x + g", DATA, weights="k"),
        glm("answer ~ x", DATA, family="binomial"),
        glm("cbind(wins, k) ~ x", DATA, family="binomial"),
        glm("wins ~ x", DATA, family="poisson", weights="k", offset="z"),
    ],
)
def test_augmenting_the_fitted_rows_again(fit):
    before, added = DATA.copy(), [".fitted", ".resid"]
    found = fit.augment(DATA)
    assert found.columns.tolist() == [*DATA, *added]
    np.testing.assert_allclose(found[added], fit.augment()[added])
    np.testing.assert_allclose(fit.augment(as_dask(pieces(DATA))).compute()[added], found[added])
    pd.testing.assert_frame_equal(DATA, before)


def test_augmenting_rows_that_have_no_response():
    fit = lm("log(size) ~ x", DATA)
    assert fit.augment({"x": [1, 2]}).columns.tolist() == ["x", ".fitted"]
    found = fit.augment({"x": [1, 2, np.nan], "size": [3, np.nan, 3]})
    assert found[[".fitted", ".resid"]].count().tolist() == [2, 1]
    with pytest.warns(LinregWarning, match="cannot be read"):
        assert fit.augment({"x": 1, "size": 0})[".fitted"].notna().all()
