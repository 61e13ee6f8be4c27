"""Every refusal of a verb is a LinregError that names the cause."""

import pytest

from linreg import Anova, LinregError, anova, anova_lm, glm, lm, summary

NEW = {"x": [0.0], "g": ["a"]}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.confint(95), "level must lie between 0 and 1"),
        (lambda m: m.confint(parm="gd"), "no coefficient named 'gd'"),
        (lambda m: m.confint(parm=1), "no coefficient named 1"),
        (lambda m: m.residuals("partial"), "'pearson'"),
        (lambda m: m.predict(NEW, interval="pred"), "'prediction'"),
        (lambda m: m.predict(NEW, interval="prediction", weights=0), "must be positive"),
        (lambda m: m.predict(interval="prediction", weights="w"), "pass newdata"),
        (lambda m: m.drop1("z"), "z is not a term"),
        (lambda m: m.drop1(k="2"), "k must be"),
        (lambda m: m.add1("x"), "no term that can be added"),
        (lambda m: m.add1(3), "A scope is text"),
        (lambda m: Anova(m, type=1), r"use anova\(\)"),
        (lambda m: Anova(m.update("~ . + I(2*x)"), type=3), "aliased"),
        (lambda m: anova(m, "F"), "Expected a fit"),
        (lambda m: anova(m.robust("HC0"), m.robust("HC1")), "different robust covariances"),
        (lambda m: summary(m.coef()), "is for a fit"),
        (lambda m: m.linear_hypothesis("xx = 0"), "Did you mean 'x'"),
        (lambda m: m.linear_hypothesis("x * gb = 0"), "not a linear equation"),
        (lambda m: m.linear_hypothesis("x = gb = 0"), "more than one ="),
        (lambda m: m.linear_hypothesis(["x = 0", "x = 1"]), "repeat or contradict"),
        (lambda m: m.linear_hypothesis([[1, 0]]), "4 columns"),
        (lambda m: m.linear_hypothesis("1e200 * 1e200 * x = 0"), "finite"),
        (lambda m: m.update("~ 0").linear_hypothesis("x = 0"), "no coefficients"),
        (lambda m: m.update("~ . + I(2*x)").linear_hypothesis("x = 0"), "not estimable"),
        (lambda m: m.robust("HC9"), "'HC3'"),
        (lambda m: m.robust("HC3", lag=2), "Newey-West"),
        (lambda m: m.robust("HAC", lag=40), "at most 39"),
        (lambda m: m.robust("HC3", cluster="id"), "'HC1' or 'HC0'"),
        (lambda m: m.robust(cluster="I(0 * id)"), "one cluster"),
        (lambda m: m.robust(cluster="id > 4").linear_hypothesis(["gb", "gc"]), "singular"),
        (lambda m: m.update(family="poisson"), "has no family="),
        (lambda m: m.update(tol=[1, 2]), "tol must lie"),
    ],
)
def test_linear_fit(d, call, message):
    with pytest.raises(LinregError, match=message):
        call(lm("y ~ x + g", d))


def test_verbs_that_a_glm_lacks(d):
    fit = glm("count ~ x", d, family="poisson")
    with pytest.raises(LinregError, match="no prediction interval"):
        fit.predict(NEW, interval="prediction")
    with pytest.raises(LinregError, match=r"use anova\(\)"):
        anova_lm(fit)
