"""What a type checker and a slip of the keyboard get."""

import os
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import linreg
from linreg import LinregError, lm, load_data
from linreg.errors import suggestion

AUTO = load_data("Auto")
FIT = lm("mpg ~ horsepower", AUTO)
MIXED = linreg.lmer("mpg ~ year + (1 | cylinders)", AUTO)
ROOT = Path(__file__).parents[2]

START = """\
from linreg import *
from linreg.kinds.survival.model import CoxModel
fit, mixed = lm("y ~ x", {}), lmer("y ~ (1 | g)", {})
"""
RIGHT = """\
fit.robust("HC3").predict({}, interval="prediction")
glm("y ~ x", {}, "binomial"), glm("y ~ x", "poisson", {}), glm("y ~ x", {}, family="Gamma")
anova(mixed, ddf="Kenward-Roger"), confint(mixed, method="boot"), drop1(fit, test="LR")
predict(lasso("y ~ .", {}), {}, s=1), robust(glm("y ~ x", {}), "HC0").dispersion_test()
load("f").theta, load("f").ranef(), fixef(feols("y ~ x | g", {}))["g"]
cox: CoxModel = load("f")
"""
WRONG = """\
fit.robust("HC9")
robust(fit, "HC9")
fit.predict({}, interval="predicton")
predict(fit, {}, interval="predicton")
mixed.predict({}, interval="predicton")
glm("y ~ x", {}, "binomal")
glm("y ~ x", {}, family="binomal")
glmer("y ~ (1 | g)", "binomal", {})
anova(mixed, ddf="Kenward")
coxph("Surv(t) ~ x", {}, ties="effron")
polr("y ~ x", {}, link="log")
gam("y ~ s(x)", {}, method="RELM")
lm("y ~ x", {}, na_action="drop")
dwtest(fit, "greter")
bptest(fit, formula="~ x")
"""
TYPES = {
    "fit.cv().error": "float",
    "anova(fit, fit)": "Table",
    "load('f').confint()": "Table",
    "summary(fit)": "LinearSummary",
    "update(mixed, '~ . + x')": "LinearMixedModel",
    "bptest(fit)": "HypothesisTest",
    "aov('y ~ g', {}).summary()": "Table",
    "aov('y ~ g + Error(s)', {}).sphericity()": "Table",
}


def test_a_type_checker_knows_the_results_and_the_choices(tmp_path):
    pytest.importorskip("mypy")
    program = START + RIGHT + WRONG + "".join(f"reveal_type({code})\n" for code in TYPES)
    (tmp_path / "program.py").write_text(program)
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "program.py"]
    env = os.environ | {"MYPYPATH": str(ROOT)}
    output = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True).stdout
    numbers = dict.fromkeys(re.findall(r"program.py:(\d+): error", output))
    assert [program.splitlines()[int(n) - 1] for n in numbers] == WRONG.splitlines()
    assert re.findall(r'Revealed type is "(?:\w+\.)*(\w+)"', output) == list(TYPES.values())


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("fit.predict({})", "quantile"),
        ("predict(fit, {})", "quantile"),
        ("mixed.predict({})", "quantile"),
        ("load('f')", "confint"),
        ("fit.anova()", "to_latex"),
        ("anova(fit, fit)", "to_latex"),
        ("fit.cv().error", "is_integer"),
        ("bptest(fit)", "p_value"),
        ("fit.summary()", "r_squared"),
        ("robust(fit)", "confint"),
        ("gam('y ~ s(x)', {})", "predict"),
    ],
)
def test_an_editor_completes_the_result(code, name):
    jedi = pytest.importorskip("jedi")
    script = jedi.Script(f"{START}{code}.{name[:4]}", project=jedi.Project(ROOT))
    assert name in [completion.name for completion in script.complete()]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: lm("mpg ~ year", AUTO, weight="year"), "Did you mean 'weights'"),
        (lambda: FIT.predict(AUTO, intervall="confidence"), "Did you mean 'interval'"),
        (lambda: linreg.confint(FIT, levle=0.9), "Did you mean 'level'"),
        (lambda: linreg.lasso("mpg ~ year", AUTO, standardise=False), "mean 'standardize'"),
        (lambda: linreg.lmer("mpg ~ (1 | year)", AUTO, **{"na.action": "omit"}), "'na_action'"),
        (lambda: linreg.p_adjust([0.1], n=3), "ones added"),
        (lambda: linreg.TukeyHSD(x=FIT), "Use fit="),
        (lambda: linreg.predict(object=FIT), "Use fit="),
        (lambda: FIT.predict(data=AUTO), "Use newdata="),
        (lambda: FIT.confint(**{"conf.level": 0.9}), "Use level="),
        (lambda: FIT.update(weight="year"), "Did you mean 'weights'"),
        (lambda: linreg.compare(FIT, K=5), "Use folds="),
        (lambda: linreg.regtable(FIT).to_latex(captoin="A"), "Did you mean 'caption'"),
        (lambda: linreg.set_seed(1).sample(5, 2, replce=True), "Did you mean 'replace'"),
        (lambda: linreg.ridge("mpg ~ year", AUTO, nfolds=5), r"^ridge\(\) has no nfolds=. Use fit"),
        (lambda: MIXED.emmeans("year", lmer_df="satterthwaite"), "Use ddf="),
        (lambda: linreg.emmeans(MIXED, "year", adjst="none"), "Did you mean 'adjust'"),
        (lambda: linreg.predict(MIXED, reform="~0"), "Did you mean 're_form'"),
        (lambda: linreg.feols("mpg ~ weight | year", AUTO).predict(se=True), "Use se_fit=True"),
        (lambda: FIT.emmeans("horsepower").pairs(adjsut="none"), "Did you mean 'adjust'"),
    ],
)
def test_an_unknown_keyword_gets_the_nearest(call, words):
    with pytest.raises(LinregError, match=words) as caught:
        call()
    assert isinstance(caught.value, TypeError)


def test_a_type_error_from_deeper_down_stays_as_it_is():
    with pytest.raises(TypeError) as caught:
        FIT.cv(cost=lambda y, p: sorted(y, cost=p))
    assert not isinstance(caught.value, LinregError)


@pytest.mark.parametrize("given", [{}, {"level": 0.9}])
@pytest.mark.parametrize("call", [FIT.confint, partial(linreg.confint, FIT)])
def test_our_own_wrong_keyword_is_not_blamed_on_the_user(monkeypatch, call, given):
    bug = {"__name__": "linreg.bug", "fit": FIT}
    exec("def intervals(*arguments): return fit.vcov(level=0.9)", bug)
    monkeypatch.setattr("linreg.models.estimated.confidence_intervals", bug["intervals"])
    with pytest.raises(TypeError, match="unexpected keyword") as caught:
        call(**given)
    assert not isinstance(caught.value, LinregError)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("lsat", "lstat"), ("LSTAT", "lstat"), ("lgo", "log"), ("xx", "x"), ("horse", "horsepower")]
    + [(name, None) for name in ("d", "lag", "z", "income2021")],
)
def test_only_a_slip_gets_a_suggestion(typed, meant):
    known = ["sd", "log", "x", "lstat", "horsepower", "income2020"]
    assert suggestion(typed, known) == (f" Did you mean {meant!r}?" if meant else "")


def test_a_hint_is_given_only_for_a_likely_slip():
    with pytest.raises(LinregError) as caught:
        lm("mpg ~ d(year)", AUTO)
    assert "'sd'" not in str(caught.value)
    with pytest.raises(LinregError, match="'log'"):
        lm("mpg ~ lgo(year)", AUTO)
