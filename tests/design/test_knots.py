"""Splines of degree 0, and the knots that a fit reports."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from linreg import LinregError, lm, load_data

WAGE = load_data("Wage")


def test_degree_0_is_a_step_function_that_goes_on_past_the_ends():
    steps = lm("wage ~ bs(age, df = 3, degree = 0)", WAGE)
    cut = lm("wage ~ cut(age, c(-Inf, 33.75, 42, 51, Inf), right = FALSE)", WAGE)
    new = {"age": [5, 18, 42, 80, 99, np.nan]}
    assert_allclose(steps.coef(), cut.coef())
    assert_allclose(steps.predict(new), cut.predict(new))
    with pytest.raises(LinregError, match="need df or knots"):
        lm("wage ~ bs(age, degree = 0)", WAGE)


@pytest.mark.parametrize("data", [WAGE, lambda: iter([WAGE[:900], WAGE[900:]])])
@pytest.mark.parametrize(
    ("spline", "knots"),
    [
        ("ns(age, 4)", [33.75, 42, 51]),
        ("bs(age)", []),
        ("bs(age, knots = c(60, 25))", [25, 60]),
        ("bs(age, Boundary.knots = c(0, 90))", []),
        ("ns(age, NULL, 30, Boundary.knots = c(0, 90))", [30]),
        ("ns(age, knots = median(age), Boundary.knots = c(0, 90))", [42]),
    ],
)
def test_knots(data, spline, knots):
    found = lm(f"wage ~ jobclass * {spline} + poly(year, 2)", data).knots()
    assert {label: list(values) for label, values in found.items()} == {spline: knots}
