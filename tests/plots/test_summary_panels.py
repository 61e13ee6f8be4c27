import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from numpy.testing import assert_allclose

from linreg import LinregError
from linreg.kinds.subsets import drawing as subset_panels
from linreg.plots.drawing import curves as curve_panels
from linreg.plots.drawing import estimates as estimate_panels


def words(texts):
    return [text.get_text() for text in texts]


def test_curves_have_bands_and_the_colour_of_their_level(draw):
    x, groups = pd.Series([0, 1, 0, 1], name="x"), pd.Series(list("aabb"), name="g")
    curves = [
        curve_panels.Curve([0, 1], [2, 3], ([1, 2], [3, 4]), ([0, 1], [4, 5]), group="b"),
        curve_panels.Curve([0, 1], [0, 1], group="a"),
    ]
    ax = draw(curve_panels.fitted_curves, x, x, curves, groups, level=0.9)
    assert words(ax.get_legend().get_texts()) == ["b", "a", "90% confidence", "90% prediction"]
    points, prediction, confidence = ax.collections
    assert set(prediction.get_paths()[0].vertices[:, 1]) == {0, 1, 4, 5}
    assert set(confidence.get_paths()[0].vertices[:, 1]) == {1, 2, 3, 4}
    tint_of_a = 1 - points.get_facecolor()[0, :3]
    assert_allclose(tint_of_a, 0.7 * (1 - np.array(to_rgb(ax.lines[-1].get_color()))))


def test_means_stand_at_their_levels(draw):
    x = pd.Series(pd.Categorical(["low", "high"], ["low", "unused", "high"]))
    curve = curve_panels.Curve(["high", "low"], [5, 1], ([4, 0], [6, 2]))
    ax = draw(curve_panels.fitted_means, x, pd.Series([1, 5]), [curve])
    assert words(ax.get_xticklabels()) == ["low", "high"]
    assert_allclose(ax.lines[0].get_xydata(), [[1, 5], [0, 1]])
    assert_allclose(ax.collections[1].get_segments()[0], [[1, 4], [1, 6]])


def test_coefficients_read_from_the_top(draw):
    estimates = pd.Series({"a": 1, "b": np.nan})
    ax = draw(estimate_panels.coefficient_intervals, estimates, [[0.5, 2], [np.nan, np.nan]])
    assert words(ax.get_yticklabels()) == ["a", "b"]
    assert ax.yaxis_inverted()
    assert_allclose(ax.collections[0].get_segments()[0], [[0.5, 0], [2, 0]])
    assert words(ax.texts) == ["not estimable"]


def test_ellipse_lies_at_the_radius(draw):
    centre, covariance = pd.Series({"a": 1, "b": -2}), np.array([[4e6, -1.5], [-1.5, 1e-6]])
    ax = draw(estimate_panels.confidence_ellipse, centre, covariance, 2.5, [[0, 2], [-3, -1]])
    away = ax.patches[0].get_xy() - centre.to_numpy()
    assert_allclose((away @ np.linalg.inv(covariance) * away).sum(axis=1), 2.5**2)
    with pytest.raises(LinregError, match="a, b"):
        draw(
            estimate_panels.confidence_ellipse, centre, covariance * np.nan, 2.5, [[0, 2], [-3, -1]]
        )


def test_boxcox_states_its_interval(draw):
    ax = draw(estimate_panels.boxcox_profile, [-1, 0, 1], [-3, 0, -2], 0.1, (-0.25, 0.5))
    assert words(ax.texts) == ["λ = 0.1, 95% interval -0.25 to 0.5"]


@pytest.mark.parametrize(("count", "numbers"), [(2, 4), (13, 169), (100, 0)])
def test_correlations_name_every_column(draw, count, numbers):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(9, count))).add_prefix("column ")
    ax = draw(estimate_panels.correlation_matrix, table.corr())
    assert words(ax.get_xticklabels()) == words(ax.get_yticklabels()) == list(table)
    assert len(ax.texts) == numbers


def test_criterion_marks_the_best(draw):
    ax = draw(subset_panels.criterion_by_size, pd.Series({1: 9, 2: 4, 3: 5}), "CV", 2, [1, 2, 1])
    assert_allclose(ax.lines[1].get_xydata(), [[2, 4]])
    assert_allclose(ax.collections[0].get_segments()[1], [[2, 2], [2, 6]])


@pytest.mark.parametrize(("larger", "order"), [(False, [1, 0]), (True, [0, 1])])
def test_chosen_variables_put_the_best_on_top(draw, larger, order):
    which = pd.DataFrame({"a": [True, True], "b": [False, True]})
    ax = draw(subset_panels.chosen_variables, which, [30, 10], "score", larger_is_better=larger)
    assert words(ax.get_yticklabels()) == [["30.0", "10.0"][row] for row in order]
    assert (~ax.collections[0].get_array().mask == which.to_numpy()[order]).all()
