"""A glm may have both a link and a transformed response. As in emmeans, both are undone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from linreg import LinregError, glm, load_data

WAGE = load_data("Wage")[:300]
BOUNDS = ["estimate", "lower", "upper"]


def fits(response, values, family):
    """With the transform in the formula, and made beforehand."""
    data = WAGE.assign(made=values)
    return (glm(f"{y} ~ education + age", data, family=family) for y in (response, "made"))


def test_a_root_under_a_log_link_has_ratios_of_the_response():
    both = fits("sqrt(wage)", np.sqrt(WAGE["wage"]), "Gamma(link = 'log')")
    found, roots = (fit.emmeans("education", type="response") for fit in both)
    assert_allclose(found[BOUNDS], roots[BOUNDS] ** 2)
    assert_allclose(found["SE"], 2 * roots["estimate"] * roots["SE"])
    assert_allclose(found.pairs()[BOUNDS], roots.pairs()[BOUNDS] ** 2)
    assert "from the log(sqrt(wage)) scale" in repr(found)


def test_a_log_under_the_inverse_link():
    fit, logs = fits("log(wage)", np.log(WAGE["wage"]), "Gamma")
    found, expected = (each.emmeans("education", type="response") for each in (fit, logs))
    assert_allclose(found[BOUNDS], np.exp(expected[BOUNDS]))
    assert_allclose(found.pairs()[BOUNDS], expected.pairs()[BOUNDS])
    expected = np.exp(logs.predict(WAGE[:3], type="response", interval="confidence"))
    assert_allclose(fit.predict(WAGE[:3], interval="confidence", back_transform=True), expected)
    with pytest.raises(LinregError, match="needs the identity link"):
        fit.predict(back_transform="mean")


def test_a_shift_under_a_log_link_keeps_its_ratios():
    both = fits("I(wage + 1)", WAGE["wage"] + 1, "Gamma(link = 'log')")
    found, expected = (fit.emmeans("education", type="response").pairs() for fit in both)
    assert found.equals(expected)
