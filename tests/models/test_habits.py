"""A call from R, statsmodels or scikit-learn works, or its error names the call that does."""

import inspect
import re

import pytest

import linreg
from linreg import Anova, LinregError, anova, anova_lm, coef, glm, lm, load_data, plot, summary
from linreg.habits import OF_GLM, OF_LM

Auto = load_data("Auto")
LINE = lm("mpg ~ weight", Auto)
COUNTS = glm("cylinders ~ weight", Auto, family="poisson")


@pytest.mark.parametrize(("fit", "habits"), [(LINE, OF_LM), (COUNTS, OF_GLM)])
def test_a_foreign_attribute_names_a_call_that_runs(fit, habits):
    names = {"fit": fit, "new": Auto[:2], "factor": "weight"}
    for habit, call in habits.items():
        with pytest.raises(AttributeError, match=re.escape(call)):
            getattr(fit, habit)
        assert habit not in dir(fit)
    for call in set(habits.values()) - {habits["fit"], habits["abline"]}:
        code = re.sub(",? or ", ", ", re.sub(r" \(of .*?\)", "", call))
        assert eval(code.replace("a = b", "weight").replace("'id'", "'year'"), names) is not None


def test_the_scale_of_a_glm_is_its_dispersion():
    assert eval(OF_GLM["scale"], {"fit": COUNTS}) == 1


def test_any_other_attribute_gets_pythons_error():
    with pytest.raises(AttributeError, match="object has no attribute 'colour'"):
        _ = LINE.colour


@pytest.mark.parametrize("fit", [LINE, COUNTS])
def test_the_coefficients_of_a_summary(fit):
    assert coef(summary(fit)).equals(fit.summary().coefficients)
    with pytest.raises(AttributeError, match=r"\.coefficients"):
        _ = fit.summary().coef


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda: LINE.predict(Auto, se=True), "se_fit=True"),
        (lambda: linreg.predict(LINE, data=Auto), "newdata="),
        (lambda: LINE.confint(alpha=0.1), "level="),
        (lambda: LINE.confint("weight", "year"), "confint(['a', 'b'])"),
        (lambda: LINE.robust(cov_type="HC3"), "robust('HC3')"),
        (lambda: lm("mpg ~ weight", Auto, family="poisson"), "glm("),
        (lambda: Anova(LINE, typ=3), "type="),
        (lambda: anova_lm(LINE, typ=2), "Anova(fit, type=2)"),
        (lambda: anova([LINE, LINE]), "anova(*fits)"),
        (lambda: plot(LINE.predict(), LINE.rstudent()), "fit.plot('studentized')"),
        (lambda: COUNTS.update(family="logistic"), "family='binomial', link='logit'"),
        (lambda: COUNTS.update(family="poisson(log)", link="sqrt"), "given twice"),
        (lambda: summary(Auto), "describe()"),
        (lambda: anova(COUNTS, test="F"), "test='Chisq'"),
        (lambda: COUNTS.drop1(test="Cp"), "'LRT'"),
        (lambda: LINE.robust().drop1(test="Chisq"), "Leave test= out"),
        (lambda: COUNTS.robust().anova(test="LRT"), "Wald tests"),
    ],
)
def test_a_slip_is_told_the_right_call(call, advice):
    with pytest.raises(LinregError, match=re.escape(advice)):
        call()


@pytest.mark.parametrize(
    ("fit", "test"),
    [(LINE, "F"), (LINE.robust(), "F"), (COUNTS, "LRT"), (COUNTS.robust(), "Chisq")],
)
def test_naming_the_default_test_changes_nothing(fit, test):
    wider = fit.update("~ . + year")
    assert anova(wider, test=test).equals(anova(wider))
    assert anova(fit, wider, test=test).equals(anova(fit, wider))
    assert wider.drop1(test=test).equals(wider.drop1())
    assert fit.add1("year", test=test).equals(fit.add1("year"))


def test_a_sequential_chi_squared_test_is_that_of_the_nested_fits():
    small, large = lm("mpg ~ weight", Auto), lm("mpg ~ weight + acceleration", Auto)
    nested = anova(small, large, test="Chisq").loc[2, "Pr(>Chi)"]
    assert anova(large, test="Chi").loc["acceleration", "Pr(>Chi)"] == pytest.approx(nested)


@pytest.mark.parametrize("family", ["poisson(sqrt)", 'poisson(link = "sqrt")', "Poisson('sqrt')"])
def test_a_family_may_hold_its_link(family):
    fit = glm("cylinders ~ weight", Auto, family=family)
    assert (fit.family, fit.link) == ("poisson", "sqrt")


def test_a_constant_response_has_no_chi_squared_test():
    with pytest.warns(linreg.LinregWarning):
        fit = lm("I(0 * mpg + 0.1) ~ weight", Auto)
    assert fit.anova(test="Chisq")["Pr(>Chi)"].isna().all()


def test_completion_and_help_show_only_what_can_be_used():
    assert [name for name in dir(linreg) if name[0] != "_"] == sorted(linreg.__all__)
    assert "se_fit" in inspect.signature(LINE.predict).parameters
