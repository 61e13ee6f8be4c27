"""What the figures for a paper show."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

from linreg import LinregError, glm, lasso, lm, load_data

CARS = load_data("Carseats")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def dots(ax):
    return np.sort(next(line for line in ax.lines if line.get_marker() == ".").get_xdata())


def test_means_keep_the_levels_order_and_have_their_letters_and_points():
    fit = lm("log(Price) ~ ShelveLoc * US", CARS)
    table = fit.emmeans("ShelveLoc", by="US", type="response").letters(reverse=True)
    assert table["estimate"][:3].is_monotonic_decreasing
    assert table["group"][0].startswith("a")
    for ax, level in zip(table.plot().axes, ["No", "Yes"], strict=True):
        assert ticks(ax.yaxis) == ["Bad", "Good", "Medium"]
        assert_allclose(dots(ax), np.sort(CARS.Price[CARS["US"] == level]))
    copy = pickle.loads(pickle.dumps(table))
    assert len(copy.plot().axes) == 2
    with pytest.raises(LinregError, match="no rows to draw"):
        copy.plot(points=True)


def test_points_are_refused_on_the_scale_of_a_link():
    fit = glm("Advertising ~ US", CARS, "poisson")
    with pytest.raises(LinregError, match="type='response'"):
        fit.emmeans("US").plot(points=True)
    assert len(dots(fit.emmeans("US", type="response").plot(points=True).axes[0])) == 400


def test_coefficients_by_term_say_their_scale():
    (ax,) = glm("US ~ Price + ShelveLoc", CARS, "binomial").plot("coefficients", "ShelveLoc").axes
    assert ticks(ax.yaxis) == ["ShelveLocGood", "ShelveLocMedium"]
    assert ax.get_xlabel().startswith("Log-odds")


@pytest.mark.parametrize("name", ["Price", "log(Price)"])
def test_a_component_runs_along_its_transform(name):
    (ax,) = lm("Sales ~ log(Price) + Age", CARS).plot("component", name).axes
    assert ax.get_xlabel() == "log(Price)"
    assert ax.get_xlim()[1] < 6


def test_only_normal_errors_get_an_envelope():
    for fit, count in ((lm("Sales ~ Price", CARS), 1), (glm("US ~ Price", CARS, "binomial"), 0)):
        notes = [text.get_text() for text in fit.plot("qq").axes[0].texts]
        assert notes.count("95% pointwise envelope") == count


def test_a_fit_has_a_line_for_each_cell_and_may_lack_its_prediction_band():
    fit = lm("Sales ~ Price + US * Urban", CARS)
    (ax,) = fit.plot("fit", "Price", by=["US", "Urban"], interval="confidence").axes
    entries = [text.get_text() for text in ax.get_legend().get_texts()]
    assert entries == ["No, No", "No, Yes", "Yes, No", "Yes, Yes", "95% confidence"]


def test_a_balanced_design_shows_residuals_by_level():
    rows = pd.DataFrame({"a": list("pq") * 12, "b": list("xxyyzz") * 4, "y": np.sin(range(24))})
    assert ticks(lm("y ~ a * b", rows).plot(5).axes[0].xaxis)[:2] == ["p, x", "p, y"]
    assert lm("y ~ a * b", rows[1:]).plot(5).axes[0].get_title() == "Residuals vs leverage"


def test_a_lasso_path_names_the_first_to_enter():
    legend = lasso("Salary ~ .", load_data("Hitters")).plot().axes[0].get_legend()
    assert [text.get_text() for text in legend.get_texts()][:3] == ["CRBI", "CRuns", "Hits"]
