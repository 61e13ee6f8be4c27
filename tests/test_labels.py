"""Labels as R's as.character() spells them, in the order of its sort() in an English locale."""

from datetime import datetime

import numpy as np
import pytest

from linreg.labels import english_order, level_label


@pytest.mark.parametrize(
    ("value", "label"),
    [
        (4.0, "4"),
        (-0.0, "0"),
        (0.1 + 0.2, "0.3"),
        (1 / 3, "0.333333333333333"),
        (10000.0, "10000"),
        (100000.0, "1e+05"),
        (123456.0, "123456"),
        (0.001, "0.001"),
        (0.0001, "1e-04"),
        (-np.inf, "-Inf"),
        (np.nan, "NaN"),
        (np.int64(123456), "123456"),
        (np.float32(0.1), "0.1"),
        (np.True_, "TRUE"),
        (False, "FALSE"),
        (" 4.0", " 4.0"),
        (datetime(2020, 1, 2), "2020-01-02"),
        (datetime(2020, 1, 2, 3, 4, 5), "2020-01-02 03:04:05"),
    ],
)
def test_a_level_is_spelled_as_in_r(value, label):
    assert level_label(value) == label


@pytest.mark.parametrize(
    "ordered",
    [
        ["apple", "Apple", "Banana", "cherry"],
        ["_a", "-a", "(a", "<a", "1", "10", "2", "a"],
        ["cote", "Cote", "coté", "côte", "cotes"],
        ["a b", "a_b", "a.b", "a1", "ab"],
        ["Oslo", "Østfold", "Paris"],
    ],
)
def test_levels_sort_as_in_english(ordered):
    backwards = ordered[::-1]  # so that a tie would show
    assert sorted(backwards, key=english_order) == ordered
