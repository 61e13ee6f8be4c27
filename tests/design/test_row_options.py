"""subset, weights, contrasts and missing rows, in the forms that record.R cannot give."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import LinregError, LinregWarning, lm


@pytest.mark.parametrize(
    "subset",
    [range(10), np.arange(24) < 10, pd.Index(range(100, 110)), "1:10", "-(11:24)", "first"],
)
def test_every_form_of_subset_picks_the_same_rows(frame, subset):
    first = np.arange(10)  # noqa: F841
    fit = lm("y ~ x", frame.set_axis(range(100, 124)), subset=subset)
    assert list(fit.fitted().index) == list(range(100, 110))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"subset": [0, 1] * 12}, "zeros and ones"),
        ({"subset": [24]}, "from 0 to 23"),
        ({"subset": "0:3"}, "from 1 to 24"),
        ({"subset": "-k"}, "from 0 or from 1"),
        ({"subset": "g"}, "must be a condition"),
        ({"subset": [True, False]}, "2 values"),
        ({"subset": [[1], [1, 2]]}, "one column"),
        ({"weights": "-z"}, "negative"),
        ({"weights": pd.Series(1.0, range(5, 29))}, "does not match"),
        ({"contrasts": {"x": "sum"}}, r"factor\(x\)"),
        ({"contrasts": {"g": np.eye(2)}}, "2 rows"),
        ({"na_action": "drop"}, "'omit'"),
    ],
)
def test_a_wrong_option_is_refused(frame, options, words):
    with pytest.raises(LinregError, match=words):
        lm("y ~ x + g", frame, **options)


def test_a_series_is_matched_by_its_labels(frame):
    assert_allclose(
        lm("y ~ x", frame, weights=frame.z[::-1]).coef(), lm("y ~ x", frame, weights="z").coef()
    )


def test_a_contrast_vector_is_completed_but_a_matrix_is_not(frame):
    vector = lm("y ~ g", frame, contrasts={"g": [1, 0, -1]})
    assert_allclose(vector.fitted(), lm("y ~ g", frame).fitted())
    assert lm("y ~ g", frame, contrasts={"g": [[1], [0], [-1]]}).rank == 2


def test_a_row_that_a_transform_loses_is_reported(frame):
    with pytest.warns(LinregWarning, match=r"log\(k - 1.5\) is not defined \(NaN\) in 6 row"):
        fit = lm("y ~ log(k - 1.5)", frame, na_action="exclude")
    assert list(fit.dropped().index) == list(frame.index[frame.k == 1])
    assert fit.residuals().isna().equals(frame.k == 1)
