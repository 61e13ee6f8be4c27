"""`pcr` and `plsr` take weights, offsets and costs as `lm` does."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

from linreg import LinregError, lm, load_data, pcr, plsr

SEATS = load_data("Carseats")[:120].assign(w=np.arange(120) % 4, fold=np.arange(120) % 5)
FORMULA = "Sales ~ Price + Age + ShelveLoc"
both = pytest.mark.parametrize("method", [pcr, plsr])


def absolute(y, predicted):
    return abs(y - predicted)


@both
@pytest.mark.parametrize("scale", [False, True])
def test_a_weight_repeats_its_row(method, scale):
    weighted = method(FORMULA, SEATS, weights="w", scale=scale)
    repeated = method(FORMULA, SEATS.loc[SEATS.index.repeat(SEATS["w"])], scale=scale)
    assert_allclose(weighted.coef(2), repeated.coef(2))
    assert_allclose(weighted.explained(), repeated.explained())


@both
@pytest.mark.parametrize("formula", [FORMULA, "Sales ~ ns(Age, 3) + Price"])
@pytest.mark.parametrize("folds", ["fold", "w"])  # one fold of the second has no weight
def test_all_the_components_validate_as_least_squares_does(method, formula, folds):
    options = {"weights": "w", "offset": "Income / 50"}
    fit, linear = method(formula, SEATS, **options), lm(formula, SEATS, **options)
    found, expected = fit.cv(folds), linear.cv(folds)
    assert_allclose(found.error.iloc[-1], expected.error)
    assert_allclose(found.adjusted.iloc[-1], expected.adjusted)
    found, expected = fit.cv(folds, cost=absolute), linear.cv(folds, cost=absolute)
    assert_allclose([found.error.iloc[-1], found.se.iloc[-1]], [expected.error, expected.se])
    assert_allclose(found.adjusted.iloc[-1], expected.adjusted)


@both
def test_a_cost_is_found_for_each_count_and_named_as_a_cost(method):
    fit = method(FORMULA, dd.from_pandas(SEATS, 2))
    result = fit.cv("fold", cost=lambda y, predicted: (y - predicted) ** 2)
    assert_allclose(result.error, fit.cv("fold").error)
    assert "RMSEP" not in repr(result)
    assert result.plot().axes[0].get_ylabel() == "Mean cost"
    pyplot.close("all")
    with pytest.raises(LinregError, match="cost must be one of"):
        fit.cv(cost="class")


@both
@pytest.mark.parametrize("scale", [False, True])
def test_wide_folds_give_the_errors_of_fits_to_the_other_rows(method, scale):
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(1000, size=(20, 30))).add_prefix("x")
    data = data.assign(y=data["x0"] + random.normal(size=20), constant=0.1, once=np.eye(20)[1])
    weights, folds = np.arange(20) % 3, np.arange(20) % 4
    errors = np.empty((3, 20))
    for fold in range(4):
        fit = method("y ~ .", data, scale=scale, weights=weights * (folds != fold))
        for count in range(3):
            errors[count, folds == fold] = (data["y"] - fit.predict(data, count))[folds == fold]
    found = method("y ~ .", data, scale=scale, weights=weights, ncomp=2).cv(folds)
    assert_allclose(found.error, np.square(errors[:, weights > 0]).mean(axis=1))
