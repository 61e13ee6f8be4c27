"""Every verb on plain and awkward fits, against what record.R stored."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from linreg import Anova, anova, glm, lm

pytestmark = pytest.mark.filterwarnings("ignore::linreg.LinregWarning")

RECORDED = json.loads(Path(__file__).with_name("recorded.json").read_text())
DATA, NEW = (
    pd.DataFrame({k: [np.nan if x == "NA" else x for x in v] for k, v in RECORDED[name].items()})
    for name in ("data", "new")
)
DATA.index += 1


def is_glm(fit):
    return hasattr(fit, "family")


def wider(fit):
    return fit.update("~ . + u")


def errors(fit):
    return fit.summary().coefficients["Std. Error"]


def figures(fit):
    if is_glm(fit):
        return [fit.null_deviance, fit.dispersion, fit.summary().iterations]
    return [fit.r_squared, fit.adj_r_squared]


def residuals(fit):
    kinds = ("deviance", "pearson", "working", "response")
    return np.column_stack([fit.residuals(kind).head(4) for kind in kinds])


VERBS = {
    "print": lambda m: m,
    "summary": lambda m: m.summary(),
    "coef": lambda m: m.coef(),
    "vcov": lambda m: m.vcov(),
    "confint": lambda m: m.confint(),
    "numbers": lambda m: [
        m.nobs,
        m.rank,
        m.df_residual,
        m.deviance,
        m.sigma,
        m.loglik,
        m.aic,
        m.bic,
    ],
    "figures": figures,
    "fitted": lambda m: m.fitted().head(4),
    "residuals": residuals,
    "predict": lambda m: m.predict(NEW, se_fit=True, type="response"),
    "intervals": lambda m: m.predict(NEW, interval="prediction", weights=2, level=0.9),
    "anova": anova,
    "nested": lambda m: anova(m, wider(m)),
    "reversed": lambda m: anova(wider(m), m),
    "Anova2": Anova,
    "Anova3": lambda m: Anova(m, type=3),
    "drop1": lambda m: m.drop1(),
    "add1": lambda m: m.add1("~ . + u + I(u^2)"),
    "nested_chisq": lambda m: anova(m, wider(m), test="Chisq"),
    "drop1_other": lambda m: m.drop1(test="F" if is_glm(m) else "Chisq"),
    "add1_other": lambda m: m.add1("~ . + u", test="F" if is_glm(m) else "Chisq"),
    "hypothesis": lambda m: wider(m).linear_hypothesis(["x = 1", "2*u = x"]),
    "HC0": lambda m: errors(m.robust("HC0")),
    "HC1": lambda m: errors(m.robust("HC1")),
    "HC2": lambda m: errors(m.robust("HC2")),
    "HC3": lambda m: m.robust("HC3").summary().coefficients,
    "cluster": lambda m: errors(m.robust(cluster="id")),
    "HAC": lambda m: errors(m.robust("HAC", lag=3)),
    "robust_confint": lambda m: m.robust().confint().dropna(),
    "robust_nested": lambda m: anova(m.robust(), wider(m.robust())),
    "robust_Anova": lambda m: Anova(m.robust()),
    "robust_hypothesis": lambda m: m.robust().linear_hypothesis("x = 1"),
}


def numbers_of(verb, result):
    shown = result.coef() if verb == "print" else getattr(result, "coefficients", result)
    return np.asarray(shown, float).ravel()


def stripped(text):
    return "\n".join(line.rstrip() for line in text.strip("\n").splitlines())


@pytest.mark.parametrize("case", RECORDED["fits"], ids=lambda c: " ".join(c["arguments"].values()))
def test_each_verb_gives_rs_numbers_and_text(case):
    d, arguments = DATA, case["arguments"]
    fit = (glm if "family" in arguments else lm)(data=d, **arguments)
    assert len(case["verbs"]) >= 5
    for verb, recorded in case["verbs"].items():
        result = VERBS[verb](fit)
        expected = np.array([np.nan if x == "NA" else float(x) for x in recorded["values"]])
        slack = 0
        if verb == "confint" and is_glm(fit):  # R interpolates its profiles
            slack = 1e-3 * np.abs(np.nan_to_num(expected)).max(initial=0)
        np.testing.assert_allclose(numbers_of(verb, result), expected, 1e-6, slack, err_msg=verb)
        if "text" in recorded:  # linreg may add remarks at the end
            assert stripped(repr(result)).startswith(stripped(recorded["text"])), verb


@pytest.mark.parametrize("case", RECORDED["halving"])
def test_halved_steps_end_where_rs_do(case):
    fit = glm("y ~ x", {"x": case["x"], "y": case["y"]}, family="Gamma", link="identity")
    found = [fit.summary().iterations, fit.deviance, *fit.coef()]
    np.testing.assert_allclose(found, case["values"], rtol=1e-6)
