"""Where plot("fit") holds the other predictors, and what it says of its bands."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import LinregWarning, lm


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    columns = {name: random.normal(size=40) for name in "xyz"}
    return pd.DataFrame(columns).assign(g=["a"] * 25 + ["b"] * 8 + ["c"] * 7)


@pytest.mark.filterwarnings("ignore::linreg.LinregWarning")
@pytest.mark.parametrize("terms", ["x", ["x", "z", "g"]])
def test_unseen_variance_is_mentioned_once(data, terms):
    data.loc[0, "g"] = "alone"
    fit = lm("y ~ x + z + g", data).robust("HC1")
    with pytest.warns(LinregWarning, match="cannot see the variance") as caught:
        fit.plot("fit", terms)
    assert [warning.filename for warning in caught] == [__file__]


def test_a_held_number_takes_a_value_that_occurs(data):
    fit = lm("y ~ x + z + factor(round(z))", data.assign(z=data.z / 9 + [0, 10] * 20))
    assert np.isfinite(fit.plot("fit", "x").axes[0].lines[-1].get_ydata()).all()


@pytest.mark.filterwarnings("ignore::linreg.LinregWarning")
def test_rows_of_zero_weight_are_not_typical(data):
    fit = lm("y ~ x + z + g", data, weights=1.0 * (data.g != "a"))
    alone = lm("y ~ x + z + g", data[data.g != "a"])
    curves = [f.plot("fit", "x", by="z").axes[0].lines[-1].get_ydata() for f in (fit, alone)]
    assert_allclose(*curves)


@pytest.mark.filterwarnings("ignore::linreg.LinregWarning")
def test_the_curve_has_a_gap_where_a_term_is_not_defined(data):
    fit = lm("y ~ log(x^2 - 1)", data.assign(x=data.x + 1.1 * np.sign(data.x)))
    x, y = fit.plot("fit").axes[0].lines[-1].get_data()
    assert (np.isnan(y) == (np.abs(x) < 1)).all()
