"""A dependency that holds up to a file's decimals is aliased, where R's tolerance finds it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import glm, lm


def shares(n=80):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.dirichlet([2, 3, 4], n), columns=list("abc"))
    return frame.assign(y=rng.poisson(5, n), z=rng.normal(size=n))


@pytest.mark.parametrize("form", [".8f", ".9f", ".10f", ".11f", ".12f", ".13f", ".8g", ".10g"])
@pytest.mark.parametrize("whole", [1, 100])
def test_shares_that_sum_to_a_whole(form, whole):
    frame = shares()
    frame[list("abc")] = (whole * frame[list("abc")]).map(lambda v: float(format(v, form)))
    wanted = np.insert(lm("y ~ a + b + z", frame).coef().to_numpy(), 3, np.nan)
    assert_allclose(lm("y ~ a + b + c + z", frame).coef(), wanted)
    assert_allclose(lm("y ~ a + b + c + z", lambda: iter([frame[:30], frame[30:]])).coef(), wanted)
    assert glm("y ~ a + b + c + z", frame, family="poisson").rank == 4


@pytest.mark.parametrize(
    ("formula", "rank"),
    [("y ~ (a + b + c) * z", 6), ("y ~ I(100 * a) + scale(b) + c", 3), ("y ~ 0 + a + b + c", 3)],
)
def test_through_transforms(formula, rank):
    assert lm(formula, shares().round(9)).rank == rank


def test_coarse_decimals_are_estimated_as_in_r():
    assert lm("y ~ a + b + c", shares().round(4)).rank == 4


def test_a_small_difference_that_the_decimals_can_hold_is_estimated():
    frame = shares().assign(c=lambda d: d.a + 1e-8 * d.z).round(12)
    assert lm("y ~ a + c", frame).rank == 3


@pytest.mark.parametrize("decimals", [0, 2, 6, 9])
def test_a_cubic_in_a_year_with_decimals(decimals):
    frame = shares().assign(t=(2011 + np.arange(80) / 12).round(decimals))
    assert lm("y ~ t + I(t^2) + I(t^3)", frame).rank == 4
    assert lm("y ~ poly(t, 3, raw=TRUE)", frame).rank == 4
