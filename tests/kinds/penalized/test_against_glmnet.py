import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from linreg import glmnet, load_data, set_seed

CASES = json.loads(Path(__file__).with_name("recorded.json").read_text())


@pytest.fixture(scope="module", params=range(len(CASES)))
def results(request):
    case = CASES[request.param]
    given = dict(case["given"])
    folds, cost, rows = (given.pop(name) for name in ("folds", "cost", "rows"))
    data = load_data(given.pop("data")).dropna().head(rows)
    if given["penalty_factor"]:
        given["penalty_factor"] = np.array(given["penalty_factor"], float)  # Inf is text in JSON
    fit = glmnet(given.pop("formula"), data, **given)
    return case, fit, fit.cv(folds, seed=set_seed(1), cost=cost)


def test_the_path(results):
    case, fit, _ = results
    at = np.array(case["at"])
    assert len(fit.lambdas) == case["count"]
    assert_allclose(fit.lambdas[at], case["lambdas"], rtol=1e-7)
    assert_allclose(fit.summary()["%Dev"].iloc[at] / 100, case["explained"], atol=1e-6)
    close = {"rtol": 1e-4, "atol": 1e-8}
    assert_allclose(fit.coef(fit.lambdas[at[[1, -2]]]).T, case["coefficients"], **close)
    assert_allclose(fit.coef(case["s"], exact=False).T, case["interpolated"], **close)


def test_cross_validation(results):
    case, _, cv = results
    assert_allclose(cv.error.iloc[case["at"]], case["error"], rtol=1e-5)
    assert_allclose(cv.se.iloc[case["at"]], case["se"], rtol=1e-4)
    assert_allclose([cv.lambda_min, cv.lambda_1se], case["chosen"], rtol=1e-7)


def test_the_printouts(results):
    case, fit, cv = results
    lines = repr(fit).split("\n\n", 1)[1].splitlines()
    assert [lines[0], *(lines[row + 1] for row in case["at"])] == case["printed"]
    assert repr(cv).split("\n\n", 1)[1].splitlines() == case["printed_cv"]
