"""Splitting the same rows again adds no information, so the standard error must not shrink."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold, RepeatedKFold, ShuffleSplit, TimeSeriesSplit

from linreg import glm, knnreg, lasso, lm, pcr, regsubsets

ROWS = pd.DataFrame(np.random.default_rng(1).normal(size=(100, 3)), columns=["x", "z", "e"])
ROWS["y"] = np.exp(1 + ROWS.x / 3 + ROWS.e / 4)


class Listed:
    def __init__(self, pairs):
        self.pairs = pairs

    def split(self, x, y):
        return self.pairs

    def get_n_splits(self):
        return len(self.pairs)


@pytest.mark.parametrize(
    "fitter", [lm, lambda *given: glm(*given, family="Gamma"), lasso, pcr, regsubsets, knnreg]
)
def test_the_same_folds_three_times_give_what_they_give_once(fitter):
    fit, pairs = fitter("y ~ x + z", ROWS), list(KFold(4).split(ROWS))
    once, thrice = fit.cv(Listed(pairs)), fit.cv(Listed(pairs * 3))
    assert_allclose([thrice.error, thrice.se], [once.error, once.se], rtol=1e-6)
    if fitter is lasso:
        assert thrice.lambda_1se == once.lambda_1se


@pytest.mark.parametrize(
    "splits",
    [
        RepeatedKFold(n_splits=5, n_repeats=40, random_state=0),
        ShuffleSplit(200, test_size=0.1, random_state=0),
        ShuffleSplit(200, test_size=0.3, random_state=0),
    ],
)
def test_many_splits_give_the_standard_error_of_a_mean_over_the_rows(splits):
    fit = lm("e ~ x", ROWS)
    assert fit.cv(splits).se == pytest.approx(fit.cv("loo").se, rel=0.15)


def test_splits_that_share_no_held_out_rows_count_in_full():
    found = lm("y ~ x", ROWS).cv(TimeSeriesSplit(4))
    assert found.se == pytest.approx(found.by_fold.sem())


def test_one_split_takes_its_standard_error_from_the_rows():
    fit, split = lm("y ~ x", ROWS), Listed([(np.arange(70), np.arange(70, 100))])
    costs = (ROWS.y[70:] - lm("y ~ x", ROWS[:70]).predict(ROWS[70:])) ** 2
    assert fit.cv(split).se == pytest.approx(costs.sem())
    assert np.isnan(fit.cv(split, cost=lambda y, p: np.median(abs(y - p))).se)
