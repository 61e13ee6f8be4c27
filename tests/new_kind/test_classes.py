"""A kind with several linear predictors gets means and slopes of each class's probability."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from linreg import LinregError, lm
from linreg.fitting.estimates import Estimates
from linreg.fitting.fitted import Fitted
from linreg.models.estimated import EstimatedModel

RNG = np.random.default_rng(2)
ROWS = pd.DataFrame({"y": RNG.normal(size=30), "x": RNG.uniform(1, 3, 30)})
ROWS = ROWS.assign(g=np.resize(["a", "b"], 30), h=np.resize(["p", "q", "r"], 30))
B, ROOT = RNG.normal(size=12), RNG.normal(size=(12, 12)) / 20


class Softmax:
    label = "y"
    classes = ("low", "mid", "high")

    def by_class(self, eta):
        p = softmax(np.vstack([0 * eta[0], eta]), axis=0)
        return ((p[k], (p[k] * (np.eye(3)[k][:, None] - p))[1:]) for k in range(3))


@dataclass(frozen=True, eq=False)
class GivenFit(Fitted):
    function = "given"
    class_link = Softmax()

    data: object
    estimates: Estimates

    def refit(self, data):
        return self


@pytest.fixture(scope="module")
def fit():
    data = lm("y ~ log(x) * g + h", ROWS)._fit.data
    return EstimatedModel(GivenFit(data, Estimates(coefficients=B, root=ROOT, df=np.inf)))


def mean_probabilities(b, rows):
    x, is_b = np.log(rows.x), rows.g == "b"
    X = np.column_stack([x**0, x, is_b, rows.h == "q", rows.h == "r", x * is_b])
    return softmax(np.c_[0 * x, X @ b.reshape(2, 6).T], axis=1).mean(axis=0)


def check(table, function):
    gradient = np.array([function(B + step) - function(B - step) for step in 1e-4 * np.eye(12)])
    assert_allclose(table["estimate"], function(B), atol=1e-7)
    assert_allclose(table["SE"], np.linalg.norm(gradient.T @ ROOT / 2e-4, axis=1), 1e-5)


def test_average_predictions(fit):
    table = fit.avg_predictions(by="g")
    assert table["y"].tolist() == ["low", "mid", "high"] * 2
    check(table, lambda b: np.ravel([mean_probabilities(b, ROWS[ROWS.g == g]) for g in "ab"]))


def test_average_slopes(fit):
    def effects(b):
        def at(**columns):
            return mean_probabilities(b, ROWS.assign(**columns))

        return np.r_[(at(x=ROWS.x + 1e-4) - at(x=ROWS.x - 1e-4)) / 2e-4, at(g="b") - at(g="a")]

    check(fit.avg_slopes(["x", "g"]), effects)


def test_marginal_means_average_the_probabilities(fit):
    def means(b):
        grids = [pd.DataFrame({"x": ROWS.x.mean(), "g": g, "h": [*"pqr"]}) for g in "ab"]
        return np.array([mean_probabilities(b, grid) for grid in grids])

    check(fit.emmeans("g"), lambda b: means(b).T.ravel())
    check(fit.emmeans("g").pairs(), lambda b: means(b)[0] - means(b)[1])
    check(fit.emmeans("~ y | g"), lambda b: means(b).ravel())
    assert fit.emmeans("~ y | g").pairs()["contrast"][0] == "low - mid"
    with pytest.raises(LinregError, match="avg_slopes"):
        fit.emtrends("g", var="x")


def test_the_effect_plot_has_a_line_for_each_class(fit):
    panels = fit.plot("effects", "x", by="g").axes
    assert [len(panel.lines) for panel in panels] == [3, 3]
    assert_allclose(sum(line.get_ydata() for line in panels[0].lines), 1)


def test_a_link_makes_it_a_classifier(fit):
    assert fit._fit.predicts_classes
    with pytest.raises(LinregError, match="effects"):
        fit.plot("terms")
