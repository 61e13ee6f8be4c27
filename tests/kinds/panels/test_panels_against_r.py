"""feols against fixest, and ivreg against AER and sandwich."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import feols, fixef, ivreg, wald

RECORDED = json.loads(Path(__file__).with_name("recorded.json").read_text("utf-8"))
ROWS = pd.DataFrame(RECORDED["data"])
pytestmark = pytest.mark.filterwarnings("ignore:The instruments are weak")


@pytest.mark.parametrize("case", RECORDED["feols"], ids=lambda case: case["formula"])
def test_feols(case):
    fit = feols(case["formula"], ROWS, weights=case["weights"])
    assert (fit.coef().index.tolist(), fit.nobs) == (case["names"], case["nobs"])
    assert_allclose(fit.coef(), case["coef"], rtol=1e-7)
    assert_allclose(fit.residuals()[:5], case["residuals"], rtol=1e-6)
    for kind, expected in case["se"].items():
        own = fit if kind == "iid" else fit.robust(cluster=None if kind == "HC1" else kind)
        assert_allclose(np.sqrt(np.diag(own.vcov())), expected, rtol=1e-6, err_msg=kind)


@pytest.mark.parametrize("data", [ROWS, lambda: iter([ROWS[:50], ROWS[50:]])])
@pytest.mark.parametrize("case", RECORDED["ivreg"], ids=lambda case: case["formula"])
def test_ivreg(case, data):
    fit = ivreg(case["formula"], data, weights=case["weights"])
    assert_allclose(fit.coef(), case["coef"])
    assert_allclose(fit.r_squared, case["r_squared"])
    assert_allclose(fit.vcov(), case["vcov"])
    assert_allclose(fit.robust().vcov(), case["HC1"])
    assert_allclose(fit.robust(cluster="id").vcov(), case["clustered"])
    for each, expected in (fit, case["tests"]), (fit.robust(), case["robust_tests"]):
        assert_allclose(each.diagnostics()["statistic"], np.array(expected, float), rtol=1e-6)


def test_an_event_study():
    expected = RECORDED["event"]
    fit = feols("y ~ w + i(year, treated, ref = 4) | id + year", ROWS, cluster="id")
    for name, effects in expected["fixef"].items():
        assert_allclose(fixef(fit)[name], effects, atol=1e-7)
    leads = wald(fit, "year::[1-3]").loc[2, ["F", "Pr(>F)"]]
    assert_allclose(leads, list(expected["leads"].values()))
    assert_allclose([fit.r_squared, fit.adj_r_squared, fit.r_squared_within], expected["r_squared"])
    assert_allclose(fit.loglik, expected["loglik"])
    ax = fit.plot("event").axes[0]
    drawn = [line.get_xydata() for line in ax.lines if line.get_marker() == "o"]
    assert_allclose(drawn[0], np.c_[[1, 2, 3, 5, 6], fit.coef()[1:]])
    assert (drawn[1].tolist(), ax.get_xlabel()) == ([[4, 0]], "year")
