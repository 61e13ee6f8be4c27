"""`gam` beside the results of mgcv that record.R wrote."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import anova, gam

HERE = Path(__file__).parent
R = json.loads((HERE / "recorded.json").read_text("utf-8"))
ROWS, NEW = pd.read_csv(HERE / "rows.csv"), pd.DataFrame(R["new"])


def assert_close(found, expected):
    assert_allclose(np.array(found, float), np.array(expected, float), rtol=3e-4, atol=2e-5)


@pytest.mark.parametrize("case", R["cases"], ids=lambda c: f"{c['formula']} {c['options']}")
def test_a_fit_has_mgcvs_numbers(case):
    fit = gam(case["formula"], ROWS, **case["options"])
    summary, terms = fit.summary(), fit.predict(NEW, type="terms", se_fit=True)
    assert fit.coef().index.tolist() == case["names"]
    assert terms["fit"].columns.tolist() == case["term_names"]
    figures = [summary.adj_r_squared, summary.deviance_explained, summary.dispersion]
    found = {"coefficients": summary.coefficients, "smooths": summary.smooths, "terms": terms}
    found |= {"criterion": fit.criterion, "edf": fit.edf, "deviance": fit.deviance}
    found |= {"figures": figures, "predicted": fit.predict(NEW, se_fit=True)}
    for name, value in (found | {"residuals": fit.residuals()[:6]}).items():
        assert_close(value, case[name])
    if fit.family != "inverse.gaussian":  # for which R's formula holds only at the maximum
        assert_close(fit.loglik, case["loglik"])
    if not fit.family.startswith("quasi"):
        assert_close(fit.aic / 2 + fit.loglik, case["n_parameters"])


@pytest.mark.parametrize("case", R["comparisons"])
def test_nested_fits(case):
    fits = [gam(formula, ROWS, **case["options"]) for formula in case["formulas"]]
    assert_close(anova(*fits), case["table"])


def test_printouts_and_means():
    fit = gam("y ~ s(x) + s(u) + g", ROWS)
    for name, shown in {"fit": fit, "summary": fit.summary(), "anova": fit.anova()}.items():
        expected = "\n".join(line.rstrip() for line in R["printed"][name]).strip()
        assert "\n".join(map(str.rstrip, repr(shown).splitlines())) == expected
    assert_close(fit.emmeans("g")[["estimate", "SE", "df"]], R["means"])


def test_gcv_is_never_worse_than_mgcvs_and_sometimes_better():
    fits = (gam("y ~ s(x) + s(z) + s(hour)", ROWS.iloc[case["rows"]]) for case in R["small"])
    ratios = [fit.criterion / case["criterion"] for fit, case in zip(fits, R["small"], strict=True)]
    assert max(ratios) < 1 + 1e-6
    assert min(ratios) < 0.98


def test_many_distinct_values_give_mgcvs_knots():
    i = np.arange(1.0, 3001)
    x = i * 0.6180339887 % 1
    fit = gam("y ~ s(x)", {"x": x, "y": np.sin(7 * x) + np.sin(i * i)}, method="REML")
    assert_allclose([fit.edf, fit.criterion, fit.deviance], R["many"], 1e-5)
