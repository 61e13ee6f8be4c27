"""coxph, survfit and survdiff beside the package survival; see record.R."""

import numpy as np
import pytest

from linreg import coxph, survdiff, survfit
from tests.kinds.survival.conftest import RECORDED

TIMES = [2, 5, 12]


def cases(name):
    return pytest.mark.parametrize("case", RECORDED[name], ids=lambda case: case["formula"])


def fitted(function, case, d):
    options = {name.replace(".", "_"): value for name, value in dict(case["options"]).items()}
    return function(case["formula"], d, **options)


def assert_agree(found, case):
    assert found.keys() == case["expected"].keys()
    differing = {
        name: (np.ravel(found[name]), expected)
        for name, expected in case["expected"].items()
        if np.ravel(found[name])
        != pytest.approx(np.ravel(np.array(expected, float)), 2e-6, 1e-7, nan_ok=True)
    }
    assert not differing


@cases("cox")
def test_coxph(case, d):
    fit = fitted(coxph, case, d)
    summary = fit.summary()
    tests = [summary.logtest, summary.waldtest, summary.sctest, summary.robscore]
    kinds = ("martingale", "deviance", "score", "schoenfeld", "dfbeta")
    found = {
        "coefficients": summary.coefficients,
        "loglik": fit.loglik,
        "bic": fit.bic,
        "tests": [test.statistic for test in tests if not np.isnan(test.statistic)],
        "concordance": [fit.concordance, summary.concordance_se],
        **{transform: fit.cox_zph(transform) for transform in ("km", "rank", "log")},
        "lp": fit.predict(d[:4], se_fit=True),
        "sample": fit.predict(d[:4], reference="sample"),
        "curve": fit.survfit(d[1:2]).summary(TIMES).loc[:, "survival":],
        **{kind: fit.residuals(kind).head(8) for kind in kinds},
    }
    assert_agree(found, case)


@cases("km")
def test_survfit(case, d):
    curves = fitted(survfit, case, d)
    found = {
        "curves": curves.summary(TIMES).loc[:, "survival":],
        "events": curves.summary(TIMES)["n_event"],
        "at_risk": curves.summary()["n_risk"],
        "median": curves.median().loc[:, "median":],
    }
    assert_agree(found, case)


@cases("log_rank")
def test_survdiff(case, d):
    test = fitted(survdiff, case, d)
    found = {"statistic": test.statistic, "p_value": test.p_value, "expected": test["Expected"]}
    assert_agree(found, case)


def test_the_summary_prints_as_in_r(d):
    lines = str(coxph("Surv(time, status) ~ x + g", d, cluster="id").summary()).splitlines()
    expected = [line.rstrip() for line in RECORDED["printed"]]
    assert [line.rstrip() for line in lines[3 : 3 + len(expected)]] == expected
