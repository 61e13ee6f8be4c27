"""`cv` and `compare` need nothing of a model but the `Predictive` interface."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from linreg import compare, lm
from linreg.design.model_data import ModelData
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import specify
from linreg.fitting.predictive import Predictive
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
    table = side_by_side(fits, 5, 0, None)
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
