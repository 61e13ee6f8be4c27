"""Every kind of model takes the same costs."""

from copy import deepcopy

import numpy as np
import pytest
from numpy.testing import assert_allclose

from linreg import (
    LinregError,
    compare,
    glm,
    knnreg,
    lasso,
    lm,
    load_data,
    plsr,
    regsubsets,
    set_seed,
)

SEATS = load_data("Carseats")[:120].assign(high=lambda d: 1.0 * (d.Sales > 8))
LOSSES = {
    "mse": lambda y, p: (y - p) ** 2,
    "mae": lambda y, p: abs(y - p),
    "class": lambda y, p: abs(y - p) > 0.5,
    "deviance": lambda y, p: -2 * np.log(np.where(y, p, 1 - p)),
}


@pytest.mark.parametrize("fitter", [lm, lasso, plsr, regsubsets, knnreg])
@pytest.mark.parametrize("name", ["mse", "mae"])
def test_a_named_cost_is_its_function(fitter, name):
    fit = fitter("Sales ~ Price + ShelveLoc", SEATS)
    named, written = fit.cv(4, cost=name), fit.cv(4, cost=LOSSES[name])
    assert_allclose([named.error, named.se], [written.error, written.se])


@pytest.mark.parametrize("name", LOSSES)
def test_a_binomial_fit_takes_them_all(name):
    fit = glm("high ~ Price", SEATS, family="binomial")
    assert fit.cv(4, cost=name).error == pytest.approx(fit.cv(4, cost=LOSSES[name]).error)


def test_compare_puts_different_families_on_one_scale():
    fits = [
        lm("high ~ Price", SEATS),
        glm("high ~ Price", SEATS, family="binomial"),
        lasso("high ~ Price + Age", SEATS, family="binomial", lambdas=0.01),
    ]
    for name in ("mae", "class"):
        named, written = (compare(*fits, folds=3, cost=cost) for cost in (name, LOSSES[name]))
        assert_allclose(named["CV error"], written["CV error"])
    with pytest.raises(LinregError, match="own deviance"):
        compare(*fits, cost="deviance")


@pytest.mark.parametrize(
    ("cost", "delta"),
    [
        (lambda y, p: np.sqrt(np.mean((y - p) ** 2)), [4.90536118753, 4.90337621000]),
        (lambda y, p: np.median(abs(y - p)), [2.96721432095, 2.98645955778]),
    ],
)
def test_a_cost_that_is_not_a_mean_is_adjusted_on_all_the_rows_at_once(cost, delta):
    """R: set.seed(1); cv.glm(Auto, glm(mpg ~ horsepower, data = Auto), cost, 8)$delta."""
    found = lm("mpg ~ horsepower", load_data("Auto")).cv(8, seed=set_seed(1), cost=cost)
    assert [found.error, deepcopy(found).adjusted] == pytest.approx(delta, rel=1e-10)


def test_a_function_is_given_the_whole_fold_of_a_path(monkeypatch):
    monkeypatch.setattr("linreg.kinds.penalized.validation.PIECE_ROWS", 50)
    fit, sizes = lasso("US ~ Price + Age", load_data("Carseats"), family="binomial"), set()
    fit.cv(2, cost=lambda y, p: sizes.add(len(y)) or np.median(abs(y - p)))
    assert sizes == {200}
