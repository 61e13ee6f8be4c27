"""A fit that `predicts_classes` has a confusion matrix and, with two classes, an ROC curve."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu

from linreg import LinregError
from linreg.design.specification import specify
from linreg.models.classification import Confusion, Roc
from tests.selection.test_any_predictive_model import CentroidFit

ROWS = pd.DataFrame({"x": np.random.default_rng(0).normal(size=90) + np.arange(90) % 3})
ROWS = ROWS.assign(three=np.resize(["a", "b", "c"], 90), two=np.resize(["no", "no", "yes"], 90))


def classifier(response):
    return CentroidFit.refit(specify(f"{response} ~ x", ROWS))


def test_three_classes():
    fit, new, centres = classifier("three"), ROWS[ROWS.three != "a"], ROWS.groupby("three").x.mean()
    nearest = np.array([(centres - x).abs().idxmin() for x in new.x])
    table = Confusion.of_fit(fit, new)
    assert table[["b", "c"]].values.tolist() == pd.crosstab(nearest, new.three).values.tolist()
    assert table.accuracy == pytest.approx((nearest == new.three).mean())
    assert not hasattr(table, "sensitivity")
    with pytest.raises(LinregError, match="two classes"):
        Roc.of_fit(fit, None)
    with pytest.raises(LinregError, match="two classes"):
        Confusion.of_fit(fit, None, 0.3)


def test_two_classes():
    fit, is_event = classifier("two"), ROWS.two == "yes"
    area = mannwhitneyu(ROWS.x[is_event], ROWS.x[~is_event]).statistic / (30 * 60)
    assert Roc.of_fit(fit, None).auc == pytest.approx(area)
    assert Confusion.of_fit(fit, None).equals(Confusion.of_fit(fit, None, 0.5))
