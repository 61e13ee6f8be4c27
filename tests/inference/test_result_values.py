"""Results are values of their own, and say what R leaves unsaid."""

import pickle

import numpy as np
import pandas as pd
import pytest

from linreg import LinregWarning, anova, glm, lm, summarize

FITS = [
    lambda d: lm("y ~ x + g", d, weights="w", offset="z"),
    lambda d: lm("y ~ x + g", d).robust(cluster=d["id"]),
    lambda d: glm("size ~ x + g", d, family="Gamma", link="log"),
    lambda d: glm("hit ~ x + g", d, family="binomial").robust("HAC"),
]


def results(fit):
    return [
        fit.coef(),
        fit.vcov(),
        fit.confint(parm="x"),
        fit.fitted(),
        fit.residuals("working"),
        fit.predict(se_fit=True),
        fit.model_matrix(),
        fit.summary().coefficients,
        fit.anova(),
    ]


@pytest.mark.parametrize("make", FITS)
def test_editing_a_result_changes_neither_the_fit_nor_the_frame(d, make):
    fit, original = make(d), d.copy(deep=True)
    before = list(map(repr, results(fit)))
    for result in results(fit):
        result.iloc[:] = 0.0
        for axis in result.axes:
            axis.name = "edited"
    assert list(map(repr, results(fit))) == before
    pd.testing.assert_frame_equal(d, original)


@pytest.mark.parametrize("make", FITS)
def test_a_fit_survives_pickling_and_edits_to_the_frame(d, make):
    fit = make(d)
    before = repr(fit.summary()), repr(fit.update("~ . - g").vcov())
    d.loc[:, ["x", "id"]] = 0
    for same in fit, pickle.loads(pickle.dumps(fit)):
        assert (repr(same.summary()), repr(same.update("~ . - g").vcov())) == before
    with pytest.raises(AttributeError):
        fit.rank = 1


def test_every_printout_says_that_a_fit_did_not_converge(d):
    with pytest.warns(LinregWarning, match="did not converge|separation"):
        fit = glm("I(x > 0) ~ x", d, family="binomial")
    with pytest.warns(LinregWarning, match="open on one side"):
        intervals = fit.confint()
    printouts = [fit, fit.summary(), fit.summary().coefficients, fit.coef(), fit.vcov(), intervals]
    printouts += [fit.anova(), fit.Anova(), fit.drop1(), fit.add1("z"), fit.linear_hypothesis("x")]
    printouts += [anova(fit, fit.update("~ 1"))]
    for printout in printouts:
        assert "did not converge" in repr(printout)
        assert "did not converge" in printout._repr_html_()
    with pytest.warns(LinregWarning, match="did not converge|separation"):
        summarize(fit)


def test_too_few_clusters_for_a_test_are_pointed_out(d):
    summary = lm("y ~ x + z", d).robust(cluster="id > 4").summary()
    assert np.isnan(summary.fstatistic.value)
    assert "too few to test more than 1 coefficient" in repr(summary)


@pytest.mark.parametrize("model", [lm, glm])
def test_a_row_that_the_fit_cannot_determine_is_nan_throughout(d, model):
    fit = model("y ~ x + twice", d.assign(twice=2 * d.x))
    with pytest.warns(LinregWarning, match="1 prediction.* not estimable"):
        table = fit.predict({"x": [1, 1], "twice": [2, 3]}, interval="confidence", se_fit=True)
    assert table.isna().sum(axis="columns").tolist() == [0, 4]


@pytest.mark.parametrize(
    ("formula", "family", "link", "end", "limit"),
    [("count ~ z", "poisson", "sqrt", "lwr", 0), ("size ~ z", "Gamma", "inverse", "upr", np.inf)],
)
def test_a_band_stops_at_the_limit_of_the_link(d, formula, family, link, end, limit):
    fit = glm(formula, d, family=family, link=link)
    far = 1000 * np.sign(fit.coef()["z"])
    assert fit.predict({"z": [far]}, type="response", interval="confidence").loc[0, end] == limit


def test_a_hypothesis_may_be_spelt_in_several_ways(d):
    fit = lm("y ~ poly(x, 2) + z", d)
    spellings = ["2 z = poly(x,2)1 + 1", "`z` - `poly(x, 2)1`/2 == .5", "-(1 - 2*z) - poly(x, 2)1"]
    expected = fit.linear_hypothesis([0, -1, 0, 2], rhs=1)
    for spelling in spellings:
        np.testing.assert_allclose(fit.linear_hypothesis(spelling), expected)
