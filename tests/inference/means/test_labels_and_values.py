"""Levels mean what they say: their labels place weights, and their values space trends."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import LinregError, lm


def means_of(levels, centres):
    rows = {"g": np.repeat(levels, 2), "y": np.repeat(centres, 2) + [-0.1, 0.1] * len(levels)}
    return lm("y ~ factor(g)", rows).emmeans("g")


@pytest.mark.parametrize("labelled", [dict, pd.Series])
def test_labelled_weights_go_by_label(labelled):
    means = means_of(["control", "high", "low"], [1, 9, 3])
    assert_allclose(means.contrast({"c": labelled({"low": -1, "high": 1})})["estimate"], 6)
    doses = means_of([0, 1, 2], [1, 9, 3])
    assert_allclose(doses.contrast({"c": labelled({2: 1, 0: -1, 1: 0})})["estimate"], 2)
    with pytest.raises(LinregError, match="labelled lo, high, but the means are control"):
        means.contrast({"c": labelled({"lo": -1, "high": 1})})


def test_weights_in_a_frame_a_plain_series_or_by_cell(d):
    means = means_of([1, 2, 3], [1, 9, 3])
    assert_allclose(means.contrast({"c": pd.Series([0, 1, -1])})["estimate"], 6)
    assert_allclose(means.contrast(pd.DataFrame({"c": [1, -1]}, [3, 1]))["estimate"], 2)
    cells = lm("y ~ a * b", d).emmeans(["a", "b"])
    found = cells.contrast({"c": {("top", "q"): 1, "low p": -1}})
    assert_allclose(found["estimate"], cells["estimate"][5] - cells["estimate"][0])


@pytest.mark.parametrize("levels", [[0, 1, 2, 10], ["3", "6", "9", "12"], [0.1, 0.2, 0.3, 0.4]])
def test_a_straight_line_in_the_levels_has_no_curve(levels):
    trends = means_of(levels, np.array(levels, float)).contrast("poly")
    assert trends["estimate"][0] > 0
    assert_allclose(trends["estimate"][1:], 0, atol=1e-12)


def test_a_trend_over_text_states_its_order_and_takes_scores():
    weeks = {"week 3": 3, "week 6": 6, "week 9": 9, "week 12": 12}
    means = means_of(list(weeks), [1, 2, 3, 4])
    assert "in the order week 12, week 3, week 6" in str(means.contrast("poly"))
    assert_allclose(means.contrast("poly", scores=weeks)["estimate"], [10, 0, 0], atol=1e-12)
    for bad in ({"week 3": 3}, [1, 1, 1, 1], [1, 2]):
        with pytest.raises(LinregError, match="scores"):
            means.contrast("poly", scores=bad)


@pytest.mark.parametrize("levels", [[2, 4, 8], ["02", "04", "08"]])
def test_a_number_that_is_a_level_names_that_control(levels):
    found = means_of(levels, [1, 2, 4]).contrast("trt.vs.ctrl", ref=2)
    assert_allclose(found["estimate"], [1, 3])


@pytest.mark.parametrize("response", ["log(y / hours)", "100 * log10(y / hours)"])
def test_the_log_of_a_ratio_is_undone(d, response):
    fit = lm(f"{response} ~ a", d)
    geometric = np.exp(np.log(d.y / d.hours).groupby(d.a).mean()).to_numpy()
    means = fit.emmeans("a", type="response")
    assert_allclose(means["estimate"], geometric)
    assert_allclose(means.pairs()["estimate"][0], geometric[0] / geometric[1])
    assert_allclose(fit.predict({"a": ["low"]}, back_transform=True), geometric[0])


def test_arithmetic_on_several_columns_is_a_quantity_of_its_own(d):
    means = lm("I((y + x) / 2) ~ a", d).emmeans("a", type="response")
    assert_allclose(means["estimate"], ((d.y + d.x) / 2).groupby(d.a).mean())


@pytest.mark.parametrize("jump", ["dose > 0.5", "dose < 10", "dose == 2", "dose > 1"])
def test_a_slope_leaves_out_a_jump_wherever_it_is(d, jump):
    fit = lm(f"y ~ dose + ifelse({jump}, 1, 0)", d)
    assert_allclose(fit.avg_slopes("dose")["estimate"], fit.coef()["dose"])
    trends = fit.emtrends("dose", var="dose", at={"dose": [0.5, 1, 2, 10]})
    assert_allclose(trends["estimate"], fit.coef()["dose"])
