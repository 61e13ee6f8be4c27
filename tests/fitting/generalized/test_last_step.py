"""The last step of a long fit, whose weights are found as X is written."""

import numpy as np
import pytest

from linreg import LinregWarning, glm
from linreg.design.matrix import PIECE_ROWS
from tests.fitting.generalized.test_large_fits import BY_RS_STEPS, CASES, table

N = 3 * PIECE_ROWS
NAMES = ["plain", "probit", "rare level", "weights", "offset", "aliased", "no intercept", "gamma"]
MODELS = {name: CASES[name] for name in NAMES} | {
    "collinear": ("count ~ x + I(x + z / 1000) + offset(log(years))", "poisson", {})
}


@pytest.mark.parametrize("name", MODELS)
def test_it_ends_at_the_optimum(name):
    formula, family, options = MODELS[name]
    got, best = (glm(formula, table(N), family, **options, **how) for how in ({}, BY_RS_STEPS))
    found, wanted = (fit.summary().coefficients.to_numpy() for fit in (got, best))
    assert np.abs((found[:, 0] - wanted[:, 0]) / wanted[:, 1]).max() < 1e-5
    np.testing.assert_allclose(found[:, 1], wanted[:, 1], rtol=1e-4)
    assert got.deviance == pytest.approx(best.deviance, rel=1e-12)


def test_separation_in_a_few_rows_is_found():
    with pytest.warns(LinregWarning, match="separation by g:"):
        glm("I(hit * (g != 'r')) ~ x + g", table(N), "binomial")
