"""A schema and estimates answer questions with no rows and no fit."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from linreg import glm, lm
from linreg.fitting.estimates import Estimates
from linreg.fitting.generalized.families import GAUSSIAN
from linreg.inference.combinations import combine
from linreg.inference.prediction import MeansWithErrors
from linreg.inference.wald import wald

NEW = pd.DataFrame({"x": [-1, 0.5, np.nan], "g": ["b", "c", "a"], "hours": [1.0, 2.0, 3.0]})


def rows(count=3000):
    random = np.random.default_rng(4)
    x, hours = random.normal(size=count), random.uniform(1, 3, count)
    g = random.choice(["a", "b", "c"], count)
    k = random.poisson(hours * np.exp(x / 3))
    return pd.DataFrame({"x": x, "g": g, "hours": hours, "k": k, "y": k + x * x})


@pytest.mark.parametrize(
    ("fitted", "interval"),
    [
        (lambda d: lm("y ~ poly(x, 2) * g", d), "prediction"),
        (lambda d: lm("y ~ x + I(2 * x) + g", d).robust("HC1"), "confidence"),
        (
            lambda d: glm("k ~ ns(x, 3) + g + offset(log(hours))", d, family="quasipoisson"),
            "confidence",
        ),
    ],
)
def test_the_two_records_predict_without_the_data(fitted, interval):
    model = fitted(rows())
    options = {"type": "response"} if interval == "confidence" else {}
    expected = model.predict(NEW, interval=interval, se_fit=True, **options)
    stored = pickle.dumps((model._fit.data.schema, model._fit.estimates))
    del model
    assert len(stored) < 8 * 3000 / 2  # too short for even one column
    schema, estimates = pickle.loads(stored)
    predict = MeansWithErrors(estimates, on_response=True, interval=interval, se_fit=True)
    assert_frame_equal(schema.per_row(NEW, predict, predict.layout), expected)


def test_estimates_written_by_hand():
    root = np.array([[3.0, 0.0], [0.0, 4.0]])
    estimates = Estimates(coefficients=np.array([12.0, 2.0]), root=root, df=np.inf, family=GAUSSIAN)
    difference = combine(estimates, np.array([[1.0, -1.0]]))
    assert list(difference.tests()) == ["Estimate", "Std. Error", "z value", "Pr(>|z|)"]
    assert_allclose(np.ravel(list(difference.tests().values())), [10, 5, 2, 0.04550026], 1e-6)
    assert_allclose(difference.intervals(0.95), [[10 - 9.79982, 10 + 9.79982]], atol=1e-6)
    assert_allclose(wald(estimates, np.eye(2)), 16 + 0.25)


def test_what_is_not_estimable_is_nan():
    data = rows(50)
    estimates = lm("y ~ x + I(2 * x)", data)._fit.estimates
    table = np.array(list(combine(estimates, np.array([[0, 1, 2], [0, 1, 0]])).tests().values()))
    assert_allclose(table[:, 0], lm("y ~ x", data).summary().coefficients.loc["x"])
    assert np.isnan(table[:, 1]).all()


def test_what_a_sandwich_cannot_see_has_a_value_and_no_error():
    data = rows(50).assign(event=np.arange(50) == 0)
    found = combine(lm("y ~ x + event", data).robust("HC1")._fit.estimates, np.eye(3))
    assert np.isfinite(found.values).all()
    assert np.isnan(found.errors).tolist() == [False, False, True]


def test_the_coefficients_need_no_identity_matrix():
    width = 2000
    estimates = Estimates(
        coefficients=np.ones(width), root=np.ones((width, 4)), df=10, family=GAUSSIAN
    )
    tracemalloc.start()
    errors = combine(estimates).tests()["Std. Error"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(errors, 2)
    assert peak < width * width
