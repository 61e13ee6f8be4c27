"""Expected numbers are R's, for lm(mpg ~ horsepower, Auto) unless the data is given."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose

from linreg.plots.drawing import curves as curve_panels
from linreg.plots.drawing import figures
from linreg.plots.drawing import residuals as residual_panels
from linreg.plots.drawing.curves import criterion_by_size
from linreg.plots.drawing.points import scatter
from linreg.plots.drawing.trends import lowess


def row_labels(ax):
    return [text for text in ax.texts if getattr(text, "xycoords", None) == "data"]


def labelled(ax):
    return [text.get_text() for text in row_labels(ax)]


def test_smoother_is_lowess():
    _, smooth = lowess(np.arange(1.0, 11), np.array([2.0, 4, 3, 7, 30, 8, 9, 13, 12, 15]))
    assert_allclose(smooth[[0, 4, 9]], [2.064949, 7.102240, 14.715724], atol=1e-3)


def test_smoother_on_bins_resists_a_far_point():
    x = np.append(np.linspace(0, 1, 20_000), 1e4) + 1e9
    knots, smooth = lowess(x, 3 * (x - 1e9))
    assert len(knots) > 50
    assert_allclose(smooth, 3 * (knots - 1e9), rtol=1e-6, atol=1e-6)


def test_residuals_against_fitted(draw, auto):
    ax = draw(residual_panels.residuals_against_fitted, auto.fitted, auto.residuals)
    assert labelled(ax) == ["321", "328", "331"]
    smooth = np.interp([5, 10, 15, 20, 25, 30], *ax.lines[0].get_data())
    assert_allclose(smooth, [6.4738, 3.0673, -0.1844, -2.0033, -2.0401, 3.7873], atol=0.03)


def test_factor_gets_medians_in_english_order(draw):
    levels = pd.Series(["Banana", "apple", "apple", "apple", None], name="fruit")
    ax = draw(residual_panels.residuals_against_predictor, levels, pd.Series([5.0, 1, 2, 9, 100]))
    assert [label.get_text() for label in ax.get_xticklabels()] == ["apple", "Banana"]
    assert [segment[0, 1] for segment in ax.collections[0].get_segments()] == [2, 5]
    assert labelled(ax) == ["3", "0", "2"]


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_dates_stay_dates(draw, zone):
    days = pd.Series(pd.date_range("2001-01-01", periods=9, freq="YS", tz=zone))
    ax = draw(
        residual_panels.residuals_against_predictor,
        days.where(days.index != 3),
        pd.Series(range(9)),
    )
    assert "2004" in [label.get_text() for label in ax.get_xticklabels()]


def test_autocorrelation(draw, auto):
    stems, _, lower, upper = draw(residual_panels.autocorrelation, auto.residuals).lines
    assert list(stems.get_xdata()) == list(range(1, 26))
    assert_allclose(stems.get_ydata()[:3], [0.5392680, 0.4601140, 0.3779437], rtol=1e-6)
    assert_allclose([-lower.get_ydata()[0], upper.get_ydata()[0]], 1.959964 / 392**0.5)


def test_qq_positions_and_line(draw, auto):
    ax = draw(residual_panels.normal_qq, pd.Series([3, 1, np.nan, 2, 5, 4]))
    positions = ax.collections[0].get_offsets()[:, 0]
    assert_allclose(positions, [0, -1.1797611, -0.4972006, 1.1797611, 0.4972006], atol=1e-7)
    assert_allclose(np.interp([-0.6744898, 0.6744898], *ax.lines[0].get_data()), [2, 4])
    positions = (
        draw(residual_panels.normal_qq, auto.standardized).collections[0].get_offsets()[:, 0]
    )
    assert positions.max() == pytest.approx(3.017223)


def test_scale_location(draw, auto):
    points = draw(residual_panels.scale_location, auto.fitted, auto.standardized).collections[0]
    assert_allclose(points.get_offsets()[:, 1] ** 2, auto.standardized.abs())


def test_influential_rows(draw, auto):
    leverage = draw(residual_panels.residuals_against_leverage, auto.leverage, auto.standardized, 2)
    assert labelled(leverage) == labelled(draw(residual_panels.cooks_distance, auto.cook))
    assert labelled(leverage) == ["116", "9", "14"]
    bubbles = draw(residual_panels.influence_bubbles, auto.leverage, auto.standardized, auto.cook)
    areas = bubbles.collections[0].get_sizes()
    assert areas[8] / areas[115] == pytest.approx(auto.cook[9] / auto.cook[116])


def test_cook_contours_leave_the_view_alone(draw):
    ax = draw(
        residual_panels.residuals_against_leverage, [0.1, 0.2, 0.7], pd.Series([0, 1, 2.0]), 3
    )
    contours = [line.get_data() for line in ax.lines if line.get_linestyle() == "--"]
    for (leverage, residual), distance in zip(contours, [0.5, 1], strict=True):
        assert_allclose(residual**2 * leverage / (1 - leverage) / 3, distance)
    assert ax.get_ylim()[1] < 2.5


def test_studentized_cutoff(draw):
    ax = draw(residual_panels.studentized_residuals, [1, 2, 3], pd.Series([0, -4, 2.6]), 2.5)
    assert sorted(line.get_ydata()[0] for line in ax.lines) == [-2.5, 0, 2.5]
    assert "2 beyond ±2.5" in [text.get_text() for text in ax.texts]


def test_partial_panels(draw, auto):
    x = auto.data.horsepower
    ax = draw(residual_panels.added_variable, x - x.mean(), auto.data.mpg, -0.16)
    assert ax.get_xlabel() == "horsepower | others"
    assert_allclose(ax.lines[0].get_ydata(), -0.16 * ax.lines[0].get_xdata())
    ax = draw(residual_panels.component_plus_residual, x, auto.fitted, auto.residuals)
    assert_allclose(ax.collections[0].get_offsets()[:, 1], auto.data.mpg)


@pytest.mark.parametrize("corner", [(0, -9), (0, 9), (9, -9), (9, 9)])
def test_labels_of_one_spot_stay_apart_and_inside(draw, corner):
    names = [f"a rather long name, {number}" for number in range(5)]
    residuals = pd.Series([corner[1]] * 3 + [0, 1], index=names)
    ax = draw(residual_panels.residuals_against_fitted, [corner[0]] * 3 + [4, 5], residuals)
    boxes = [Text.get_window_extent(label) for label in row_labels(ax)]
    assert len(boxes) == 3
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert all(ax.bbox.count_contains(box.corners()) == 4 for box in boxes)


def test_many_rows_are_thinned_and_the_tails_kept(draw):
    x, y = np.random.default_rng(0).normal(size=(2, 100_000))
    x[:3], y[:3] = [6, -6, 0], [6, 5, -8]
    points = draw(scatter, x, y).collections[0]
    drawn = set(map(tuple, points.get_offsets()))
    assert len(drawn) < 10_000
    assert {(6, 6), (-6, 5), (0, -8)} <= drawn <= set(zip(x, y, strict=True))
    lightness = points.get_facecolor()[:, :3].sum(axis=1)
    assert lightness[0] > lightness[-1]


def test_many_stems_keep_the_tallest(draw):
    distances = pd.Series(np.random.default_rng(0).exponential(size=20_000))
    stems = draw(residual_panels.cooks_distance, distances).collections[0].get_segments()
    assert len(stems) <= 1000
    assert max(stem[1, 1] for stem in stems) == distances.max()


AWKWARD = {
    "none": ([], []),
    "one": ([0.5], [0]),
    "two": ([0.1, 1], [1, -1]),
    "constant x": ([0.2] * 6, [1, 2, 3, -4, 5, 6]),
    "constant y": ([0, 0, 0, 0, 0, 0.5], [0] * 6),
    "not finite": ([np.nan, np.inf, 0.1, 0.2, 0.3, 0.4], [1, 2, -np.inf, np.nan, 1, 2]),
    "all missing": ([np.nan] * 5, [np.nan] * 5),
    "many, all alike": ([0.5] * 6000, [1] * 6000),
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_rows_draw_quietly(case):
    x, y = (pd.Series(values, dtype=float) for values in AWKWARD[case])
    levels, curves = x.astype("category"), [curve_panels.Curve(x[:6], y[:6], (y[:6], y[:6]))]
    figures.figure(
        [
            lambda ax: residual_panels.residuals_against_fitted(ax, x, y),
            lambda ax: residual_panels.residuals_against_order(ax, y),
            lambda ax: residual_panels.residuals_against_predictor(ax, levels, y),
            lambda ax: residual_panels.autocorrelation(ax, y),
            lambda ax: residual_panels.normal_qq(ax, y),
            lambda ax: residual_panels.scale_location(ax, x, y),
            lambda ax: residual_panels.residuals_against_leverage(ax, x, y, 2),
            lambda ax: residual_panels.studentized_residuals(ax, x, y, np.nan),
            lambda ax: residual_panels.cooks_distance(ax, y.abs()),
            lambda ax: residual_panels.influence_bubbles(ax, x, y, y.abs()),
            lambda ax: residual_panels.added_variable(ax, x, y, 1),
            lambda ax: residual_panels.component_plus_residual(ax, x, y, y),
            lambda ax: curve_panels.fitted_curves(ax, x, y, curves, levels),
            lambda ax: curve_panels.fitted_means(ax, levels, y, curves, levels),
            lambda ax: criterion_by_size(ax, y[:6], "Cp", None, x[:6]),
        ]
    ).draw_without_rendering()
