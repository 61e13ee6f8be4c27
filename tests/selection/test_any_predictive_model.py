"""`cv`, `compare` and `boot` need nothing of a model but its record."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from linreg import LinregError, boot, compare, glm, lm, set_seed
from linreg.design.model_data import ModelData
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import specify
from linreg.fitting.estimates import Estimates
from linreg.fitting.fitted import Fitted
from linreg.fitting.losses import Loss
from linreg.fitting.predictive import Predictive, Resampling
from linreg.models.base import Model
from linreg.models.estimated import EstimatedModel
from linreg.selection.compare import side_by_side
from linreg.selection.validation.cross_validation import cross_validate

ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["x", "y"])


@dataclass(frozen=True, eq=False)
class MeanFit(Predictive):
    data: ModelData
    mean: float

    description = "the mean"

    @classmethod
    def refit(cls, spec):
        return cls(*read(spec, lambda matrix: matrix.frame.y.mean()))

    def predictor(self):
        return lambda matrix: np.full(len(matrix.frame), self.mean)


@pytest.mark.parametrize("folds", [5, "loo"])
def test_a_new_kind_of_model_is_cross_validated(folds):
    found = cross_validate(MeanFit.refit(specify("y ~ x", ROWS)), folds, 0, None)
    assert found.error == pytest.approx(lm("y ~ 1", ROWS).cv(folds).error)


def test_a_new_kind_of_model_is_compared():
    fits = {"mean": MeanFit.refit(specify("y ~ x", ROWS)), "line": lm("y ~ x", ROWS)._fit}
    table = side_by_side(fits, 5, 0, None, None)
    assert table.heading == "mean: the mean\nline: y ~ x\n"
    assert table.loc["mean"].dropna().to_dict() == pytest.approx(
        {"n": 30, "CV error": lm("y ~ 1", ROWS).cv(5).error}
    )
    assert list(table.coefficients) == ["line"]


def test_weights_are_matched_by_label_when_the_responses_cannot_tell_the_order():
    rows = ROWS.assign(y=np.repeat([0.0, 1.0], 15))
    swapped, weights = rows.iloc[[1, 0, *range(2, 30)]], np.arange(1.0, 31)
    small = lm("y ~ 1", rows, weights=weights)
    assert "F" not in compare(small, lm("y ~ x", swapped, weights=weights), folds=None)
    assert "F" in compare(small, lm("y ~ x", rows, weights=weights), folds=None)


CLASSES = ROWS.assign(two=np.where(ROWS.x + ROWS.y > 0, "yes", "no"))
CLASSES["three"] = pd.cut(ROWS.x + ROWS.y, 3, labels=["low", "middle", "high"])
FOLDS = np.arange(30) % 3


@dataclass(frozen=True, eq=False)
class CentroidFit(Predictive):
    function = "centroids"
    predicts_classes = True

    data: ModelData
    centres: np.ndarray

    @classmethod
    def refit(cls, spec):
        def centres(matrix):
            codes = matrix.frame.y.astype(int)
            return np.bincount(codes, matrix.whole()[:, 1]) / np.bincount(codes)

        return cls(*read(spec, centres))

    def predictor(self):
        return lambda matrix: softmax(-((matrix.whole()[:, [1]] - self.centres) ** 2), axis=1)


def centroids(response):
    return Model(CentroidFit.refit(specify(f"{response} ~ x", CLASSES)))


def held_out_probabilities(response):
    codes, x = pd.Categorical(CLASSES[response]).codes, CLASSES.x.to_numpy()
    centres = [pd.Series(x[k != FOLDS]).groupby(codes[k != FOLDS]).mean() for k in FOLDS]
    return codes, softmax(-((x[:, None] - np.array(centres)) ** 2), axis=1)


@pytest.mark.parametrize("response", ["two", "three"])
def test_a_classifier_is_scored_by_the_share_that_is_wrong(response):
    fit, (codes, p) = centroids(response), held_out_probabilities(response)
    truth = p[np.arange(30), codes]
    assert fit.cv(FOLDS).error == pytest.approx(np.mean(p.argmax(axis=1) != codes))
    assert fit.cv(FOLDS, cost="mae").error == pytest.approx(np.mean(1 - truth))
    assert fit.cv(FOLDS, cost="deviance").error == pytest.approx(-2 * np.log(truth).mean())
    assert 0 < fit.cv("loo").adjusted < 1


def test_a_function_is_given_every_class_or_the_second_of_two():
    _, p = held_out_probabilities("three")
    found = centroids("three").cv(FOLDS, cost=lambda y, p: p[:, 2])
    assert found.error == pytest.approx(p[:, 2].mean())
    squared = centroids("two").cv(FOLDS, cost=lambda y, p: (y - p) ** 2)
    assert squared.error == pytest.approx(centroids("two").cv(FOLDS, cost="mse").error)


@pytest.mark.parametrize("cost", [None, "mse", "deviance"])
def test_a_classifier_is_compared_with_a_logistic_regression(cost):
    fits = glm("two ~ x", CLASSES, family="binomial"), centroids("two")
    table = compare(*fits, folds=FOLDS, cost=cost)
    assert_allclose(table["CV error"], [fit.cv(FOLDS, cost=cost or "class").error for fit in fits])
    assert ("is the misclassification error" in str(table)) == (cost is None)


class OwnLossFit(MeanFit):
    @property
    def losses(self):
        return {"range": Loss("Range", lambda y, p: np.ptp(y - p), needs_whole_fold=True)}


def test_a_kind_brings_its_own_loss():
    fit = Model(OwnLossFit.refit(specify("y ~ x", ROWS)))
    assert_allclose(fit.cv(FOLDS).by_fold, ROWS.y.groupby(FOLDS).agg(np.ptp))
    with pytest.raises(LinregError, match="one of 'range'"):
        fit.cv(cost="mae")
    with pytest.raises(LinregError, match="no cost in common"):
        compare(fit, lm("y ~ x", ROWS))


GROUPED = ROWS.assign(g=np.repeat(list("abcdef"), 5))


@dataclass(frozen=True, eq=False)
class GroupedFit(Fitted):
    """Least squares, by a kind that says how to resample."""

    function = "grouped"

    data: ModelData
    estimates: Estimates
    scheme: Resampling

    def refit(self, data):
        data, b = read(data, lambda m: np.linalg.lstsq(m.whole(), m.frame.y, rcond=None)[0])
        return replace(self, data=data, estimates=replace(self.estimates, coefficients=b))

    def resampling(self):
        return self.scheme


def grouped(**scheme):
    estimates = Estimates(coefficients=np.zeros(2), root=np.eye(2), df=28)
    blank = GroupedFit(None, estimates, Resampling(**scheme))
    return EstimatedModel(blank.refit(specify("y ~ x", GROUPED, subset="x > -1")))


@pytest.mark.parametrize("seed", [int, set_seed])
def test_folds_keep_groups_whole(seed):
    fit, plain = grouped(held_out_together="g"), lm("y ~ x", GROUPED, subset="x > -1")
    by_group = plain.cv("g")
    assert_allclose(sorted(fit.cv(10, seed=seed(1)).by_fold), sorted(by_group.by_fold))
    assert_allclose(compare(plain, fit, seed=seed(1))["CV error"], by_group.error)
    seen = []
    fit.cv(2, seed=seed(1), cost=lambda y, p: seen.append(set(GROUPED.g[GROUPED.y.isin(y)])) or 0)
    assert list(map(len, seen)) == [3, 3]
    assert seen[0].isdisjoint(seen[1])


def test_the_bootstrap_draws_rows_or_whole_groups():
    plain = lm("y ~ x", GROUPED, subset="x > -1")
    assert_allclose(boot(grouped(), 20).replicates, plain.boot(20).replicates)
    found = grouped(groupings=(("g",),)).boot(20)
    assert_allclose(found.replicates, plain.robust(cluster="g").boot(20).replicates)
    assert "Cluster bootstrap by g" in str(found)


def test_a_kind_supplies_a_parametric_bootstrap():
    x = GROUPED.x[GROUPED.x > -1].to_numpy()
    fit, random = grouped(simulate=lambda random: random.normal(x)), np.random.default_rng(4)
    expected = [np.polyfit(x, random.normal(x), 1)[::-1] for _ in range(5)]
    assert_allclose(fit.boot(5, seed=4).replicates, expected)
    assert "Parametric bootstrap" in str(fit.boot(5, seed=set_seed(1)))
