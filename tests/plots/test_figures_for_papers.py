"""What the figures for a paper show."""

import html
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.collections import PathCollection
from numpy.testing import assert_allclose

from linreg import LinregError, glm, lasso, lm, lmer, load_data

CARS = load_data("Carseats")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def dots(ax):
    """The places and heights of the raw points of an upright plot."""
    found = [each.get_offsets() for each in ax.collections if isinstance(each, PathCollection)]
    return np.concatenate([np.empty((0, 2)), *found])


def test_means_keep_the_levels_order_and_have_their_letters_and_points():
    fit = lm("log(Price) ~ ShelveLoc * US", CARS)
    table = fit.emmeans("ShelveLoc", by="US", type="response").letters(reverse=True)
    assert table["estimate"][:3].is_monotonic_decreasing
    assert table["group"][0].startswith("a")
    for ax, level in zip(table.plot().axes, ["No", "Yes"], strict=True):
        assert ticks(ax.xaxis) == ["Bad", "Good", "Medium"]
        rows, own = CARS[CARS["US"] == level], table[table["US"] == level].sort_values("ShelveLoc")
        assert_allclose(dots(ax)[:, 1], rows.Price)
        assert [ticks(ax.xaxis)[round(x)] for x in dots(ax)[:, 0]] == list(rows.ShelveLoc)
        assert [text.get_text() for text in ax.texts[1:]] == list(own["group"])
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


def test_a_component_may_be_made_of_several_columns():
    fit = lm("Sales ~ log(Price / CompPrice) + Age + I(Age^2)", CARS)
    first, second = fit.plot("component").axes
    assert (first.get_xlabel(), second.get_xlabel()) == ("log(Price/CompPrice)", "Age")
    assert_allclose(dots(first)[:400, 0], np.log(CARS.Price / CARS.CompPrice))


def test_a_column_stands_for_its_coefficients():
    (ax,) = lm("Sales ~ Age + poly(Price, 2)", CARS).plot("coefficients", "Price").axes
    assert ticks(ax.yaxis) == ["poly(Price, 2)1", "poly(Price, 2)2"]


def share_in_envelope(fit, **options):
    (ax,) = fit.plot("qq", **options).axes
    (band,) = (each for each in ax.collections if not isinstance(each, PathCollection))
    outline = pd.DataFrame(band.get_paths()[0].vertices).groupby(0)[1].agg(["min", "max"])
    x, y = dots(ax).T
    lower, upper = (np.interp(x, outline.index, outline[end]) for end in outline)
    return np.mean((lower <= y) & (y <= upper))


def test_an_envelope_holds_a_true_model_and_not_a_false_one():
    random = np.random.default_rng(1)
    x, errors = random.normal(size=(2, 300))
    rows = pd.DataFrame({"x": x, "y": x + errors, "skewed": x + np.exp(errors)})
    rows["few"] = random.poisson(np.exp(x / 2 - 1))
    rows["wild"] = random.poisson(np.exp(x / 2 + 2 + errors / 2))
    rows["wins"] = random.binomial(4, 1 / (1 + np.exp(-x)))
    assert share_in_envelope(lm("y ~ x", rows)) > 0.9 > share_in_envelope(lm("skewed ~ x", rows))
    assert share_in_envelope(lm("y ~ x", rows), level=0.2) < 0.7
    assert share_in_envelope(glm("few ~ x", rows, "poisson")) > 0.9
    assert share_in_envelope(glm("cbind(wins, 4 - wins) ~ x", rows, "binomial")) > 0.9
    assert share_in_envelope(glm("wild ~ x", rows, "poisson")) < 0.3
    assert not glm("wild ~ x", rows, "quasipoisson").plot("qq").axes[0].texts[3:]


def test_points_are_the_rows_that_the_means_are_about():
    means = lm("Sales ~ ShelveLoc * US", CARS).emmeans("ShelveLoc", at={"US": "No"})
    (ax,) = means.query("ShelveLoc != 'Good'").plot(points=True).axes
    assert_allclose(dots(ax)[:, 1], CARS.query("US == 'No' and ShelveLoc != 'Good'").Sales)
    with pytest.raises(LinregError, match="not with contrasts"):
        means.pairs().plot(points=True)


def test_points_that_would_mislead_are_left_out():
    rates = glm("Advertising ~ US + offset(log(Population))", CARS, "poisson")
    risks = glm("Urban ~ US", CARS, "binomial")
    tables = [fit.emmeans("US", type="response").letters() for fit in (rates, risks)]
    thousands = lm("Sales ~ US", CARS).emmeans("US").letters()
    thousands[["estimate", "lower", "upper"]] *= 1000
    for table in (*tables, thousands):
        assert not len(dots(table.plot().axes[0]))


def test_long_names_go_down_the_page():
    rows = CARS.assign(shelf=CARS.ShelveLoc.astype(str) + " place on the shelves of the store")
    (ax,) = lm("Sales ~ shelf", rows).emmeans("shelf").letters().plot().axes
    assert ticks(ax.yaxis) == sorted(set(rows.shelf))


def test_blocks_of_single_plots_make_no_box_of_one_row():
    rows = pd.DataFrame({"a": list("pqrs") * 5, "b": np.repeat(list("vwxyz"), 4)})
    (ax,) = lm("y ~ a + b", rows.assign(y=np.sin(np.arange(20) ** 2))).plot(5).axes
    assert ticks(ax.xaxis) == list("pqrs")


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


def test_rows_of_means_keep_pandas_plots():
    rows = lm("Sales ~ ShelveLoc", CARS).emmeans("ShelveLoc").head(2)
    assert rows.plot().axes[0].get_xlabel() == "Sales"
    assert len(rows.plot.bar(x="ShelveLoc", y="estimate").patches) == 2
    assert len(rows.plot(y="estimate").lines) == 1


def test_a_mixed_fit_drops_no_factor_of_by():
    fit = lmer("Sales ~ Price + US + Urban + (1 | ShelveLoc)", CARS)
    with pytest.raises(LinregError, match="one factor"):
        fit.plot("fit", "Price", by=["US", "Urban"])


def test_in_a_notebook_only_problems_are_marked_and_sentences_are_whole():
    for finding in lm("mpg ~ horsepower", load_data("Auto")).diagnose():
        page = finding._repr_html_()
        assert ("#d55e00" in page) == (finding.verdict == "problem")
        assert finding.evidence in html.unescape(page)


def test_a_forest_plot_has_the_labels_of_the_table():
    fit = glm("US ~ lump(ShelveLoc, min = 90) + Price", CARS, "binomial")
    (ax,) = fit.plot("coefficients", exponentiate=True).axes
    assert ticks(ax.yaxis) == ["ShelveLoc (Medium)", "ShelveLoc (Other)", "Price"]
