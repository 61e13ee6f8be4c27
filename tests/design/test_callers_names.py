"""What a formula takes from the code that called it."""

import pickle
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pytest
from numpy.testing import assert_allclose

from linreg import LinregError, lm


def test_with_no_data_every_name_is_a_variable(frame):
    height, dose, group = frame.y.to_numpy(), frame.x.tolist(), frame.g  # noqa: F841
    assert_allclose(lm("height ~ dose + group").coef(), lm("y ~ x + g", frame).coef())


@pytest.mark.parametrize("formula", ["frame$y ~ frame$x", "frame['y'] ~ frame[['x']]"])
def test_a_column_can_be_picked_from_a_frame(frame, formula):
    assert_allclose(lm(formula).coef(), lm("y ~ x", frame).coef())


def test_a_matrix_is_one_variable_in_fitting_and_predicting(frame):
    both = frame[["x", "z"]].to_numpy()
    fit = lm("y ~ both", frame)
    assert list(fit.coef().index) == ["(Intercept)", "both1", "both2"]
    assert_allclose(fit.predict({"both": both[:2]}), lm("y ~ x + z", frame).fitted()[:2])


def test_a_column_comes_before_a_variable(frame):
    x = np.arange(24.0)  # noqa: F841
    assert_allclose(lm("y ~ x", frame).model_matrix().x, frame.x)


def test_each_fit_keeps_the_value_that_its_loop_had(frame):
    fits = [lm("y ~ poly(x, degree)", frame) for degree in (1, 2, 3)]
    assert [fit.rank for fit in fits] == [2, 3, 4]
    assert [fit.update("~ . + z").rank for fit in fits] == [3, 4, 5]


def test_update_reads_afresh_only_the_names_that_it_mentions(frame):
    degree = 2
    fit = lm("y ~ poly(x, degree)", frame)
    degree = 3  # noqa: F841

    def halved(values):
        return values / 2

    assert fit.update("~ . + x:z").rank == 4
    assert fit.update("~ poly(x, degree)").rank == 4
    assert_allclose(fit.update("halved(.) ~ .").coef(), fit.coef() / 2)


def test_a_lambda_sees_the_variables_around_it(frame):
    degree = 2  # noqa: F841
    fit_to = lambda data: lm("y ~ poly(x, degree)", data)  # noqa: E731
    assert fit_to(frame).rank == 3


def test_later_edits_miss_the_fit_and_its_pickle(frame):
    knots, power, weights = [40.0], [2], frame.z.to_numpy(copy=True)

    def raised(values):
        return values ** power[0]

    new = frame.head().copy()
    fit = lm("y ~ bs(x, knots = knots) + raised(z)", frame, weights=weights)
    before = fit.predict(new)
    knots[0], power[0], weights[:] = 60.0, 3, 1.0
    frame.loc[:, "y"] = 0.0
    for later in (fit, fit.update(), pickle.loads(pickle.dumps(fit))):
        assert_allclose(later.predict(new), before)


@pytest.mark.parametrize(
    "limit", ["2020-03-01", date(2020, 3, 1), datetime(2020, 3, 1), np.datetime64("2020-03-01")]
)
def test_a_date_is_compared_on_the_columns_clock(frame, limit):
    frame["t"] = (frame.t - np.timedelta64(66, "h")).dt.tz_localize("Asia/Tokyo")
    after = lm("y ~ I(t > limit)", frame).model_matrix().iloc[:, 1]
    assert_allclose(after, frame.t > "2020-03-01")


@pytest.mark.parametrize("power", [2, np.int8(2), np.array(2.0), Decimal(2)])
def test_any_kind_of_number_is_a_constant(frame, power):
    assert_allclose(lm("y ~ I(x^power)", frame).coef(), lm("y ~ I(x^2)", frame).coef())


def test_a_function_that_looks_across_rows_fits_but_does_not_predict(frame):
    def standardized(values):
        return (values - values.mean()) / values.std()

    fit = lm("y ~ standardized(x)", frame)
    assert_allclose(fit.coef(), lm("y ~ scale(x)", frame).coef())
    with pytest.raises(LinregError, match="depends on the other rows"):
        fit.predict({"x": [1, 2]})


def test_a_listed_function_comes_before_the_callers(frame):
    def log(values):
        return values

    assert_allclose(lm("y ~ log(x)", frame).model_matrix().iloc[:, 1], np.log(frame.x))


def test_an_attribute_is_refused_with_rs_spelling(frame):
    with pytest.raises(LinregError, match=r"write frame\$x"):
        lm("y ~ frame.x", frame)
