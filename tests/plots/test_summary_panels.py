import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from numpy.testing import assert_allclose
from scipy import stats

from linreg import LinregError, lm
from linreg.kinds.subsets import drawing as subset_panels
from linreg.plots.drawing import curves as curve_panels
from linreg.plots.drawing.curves import criterion_by_size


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


def test_coefficients_read_from_the_top(auto):
    fit = lm("mpg ~ weight + I(2 * weight)", auto.data)
    (ax,) = fit.plot("coefficients").axes
    assert words(ax.get_yticklabels()) == ["weight", "I(2 * weight)"]
    assert ax.yaxis_inverted()
    assert_allclose(ax.collections[0].get_segments()[0][:, 0], fit.confint().loc["weight"])
    assert words(ax.texts) == ["not estimable"]
    with pytest.raises(LinregError, match="needs finite estimates"):
        fit.plot("ellipse")


def test_ellipse_lies_at_the_radius(auto):
    fit = lm("mpg ~ I(1e3 * weight) + I(horsepower / 1e3)", auto.data)
    away = fit.plot("ellipse").axes[0].patches[0].get_xy() - fit.coef().to_numpy()[1:]
    precision = np.linalg.inv(fit.vcov().to_numpy()[1:, 1:])
    square = 2 * stats.f.ppf(0.95, 2, len(auto.data) - 3)
    assert_allclose((away @ precision * away).sum(axis=1), square)


def test_boxcox_states_its_interval(auto):
    fit = lm("mpg ~ weight", auto.data)
    profile = fit.boxcox()
    lower, upper = profile.interval
    expected = f"λ = {profile.best:.3g}, 95% interval {lower:.3g} to {upper:.3g}"
    assert words(profile.plot().axes[0].texts) == [expected]


@pytest.mark.parametrize(("count", "numbers"), [(2, 4), (13, 169), (100, 0)])
def test_correlations_name_every_column(count, numbers):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(120, count))).add_prefix("column")
    ax = lm("y ~ .", table.assign(y=np.arange(120.0))).plot("correlation").axes[0]
    assert words(ax.get_xticklabels()) == words(ax.get_yticklabels()) == list(table)
    assert len(ax.texts) == numbers


def test_criterion_marks_the_best(draw):
    ax = draw(criterion_by_size, pd.Series({1: 9, 2: 4, 3: 5}), "CV", 2, [1, 2, 1])
    assert_allclose(ax.lines[1].get_xydata(), [[2, 4]])
    assert_allclose(ax.collections[0].get_segments()[1], [[2, 2], [2, 6]])


@pytest.mark.parametrize(("larger", "order"), [(False, [1, 0]), (True, [0, 1])])
def test_chosen_variables_put_the_best_on_top(draw, larger, order):
    which = pd.DataFrame({"a": [True, True], "b": [False, True]})
    ax = draw(subset_panels.chosen_variables, which, [30, 10], "score", larger_is_better=larger)
    assert words(ax.get_yticklabels()) == [["30.0", "10.0"][row] for row in order]
    assert (~ax.collections[0].get_array().mask == which.to_numpy()[order]).all()
