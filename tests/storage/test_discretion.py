"""What a file leaves out, and what cannot be put in one."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linreg import LinregError, bestglm, lasso, lm, load, regsubsets, ridge
from linreg.design.typical import rounded_inward
from tests.storage.saved import NEW, bent, table

DATA = table()


def test_the_extremes_of_a_predictor_are_not_in_the_file(tmp_path):
    data = DATA.assign(x=DATA["x"] + np.pi)
    lm("y ~ bent(x) + g + stamp", data).save(path := tmp_path / "fit")
    for value in (*data["x"], *pd.DatetimeIndex(data["stamp"]).asi8.tolist()):
        assert repr(value).encode() not in path.read_bytes()
    with pytest.raises(LinregError, match="other values"):
        load(path, functions={"bent": lambda x: bent(x + 1)})


@given(st.floats(-(2.0**100), 2.0**100, width=32), st.floats(-(2.0**100), 2.0**100, width=32))
def test_a_rough_range_lies_inside_the_range_and_stays_as_it_is(one, other):
    least, most = sorted([one, other])
    low, high = rounded_inward(least, most)
    assert least <= low <= high <= most and high - low >= (most - least) / 2
    assert rounded_inward(low, high) == (low, high)


@pytest.mark.parametrize("index", [DATA.index, pd.Index(777_000 + np.arange(120), name="patient")])
def test_listed_residuals_lose_labels_that_may_identify(tmp_path, index):
    fit = lm("y ~ x", DATA.set_axis(index)[:6])
    fit.save(path := tmp_path / "fit")
    assert str(index[1]).encode() not in path.read_bytes()
    assert str(index[1]) in str(load(path, data=DATA.set_axis(index)[:6]).summary())


@pytest.mark.parametrize(
    "fit",
    [
        lambda: lasso("answer ~ x + z", DATA, family="binomial"),
        lambda: lasso("count ~ x + z", DATA, family="poisson"),
        lambda: ridge("y ~ site * x", DATA[:20]),
    ],
)
def test_a_path_without_its_rows_interpolates_at_any_lambda(tmp_path, fit):
    (fit := fit()).save(path := tmp_path / "fit")
    anywhere = [0, 0.0123, 1e9]
    found = load(path).predict(NEW, anywhere, exact=False)
    assert found.equals(fit.predict(NEW, anywhere, exact=False))
    with pytest.raises(LinregError, match=r"data=.*exact=False"):
        load(path).predict(NEW, 0.0123)


@pytest.mark.parametrize(
    ("result", "way_out"),
    [
        (lambda: lasso("y ~ x + z", DATA).cv(), "lambda_1se"),
        (lambda: regsubsets("y ~ x + z", DATA), "search.model"),
        (lambda: bestglm("y ~ x + z", DATA), "best_model"),
        (lambda: lm("cbind(y, z) ~ x", DATA), r"fit\['y'\].save"),
    ],
)
def test_what_holds_several_fits_says_which_to_save(tmp_path, result, way_out):
    with pytest.raises(LinregError, match=way_out):
        result().save(tmp_path / "fit")
