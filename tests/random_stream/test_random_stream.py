import json
import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from linreg.errors import LinregError
from linreg.random_stream import set_seed

RECORDED = Path(os.environ.get("RECORDED_DRAWS", Path(__file__).with_name("recorded.json")))


@pytest.mark.parametrize(
    "case", json.loads(RECORDED.read_text()), ids=lambda case: f"{case['verb']}{case['arguments']}"
)
def test_draws_are_those_of_r(case):
    stream, arguments = set_seed(case["seed"]), dict(case["arguments"])
    if arguments.get("prob") is not None:
        arguments["prob"] = np.resize(arguments["prob"], arguments["x"])
    drawn = getattr(stream, case["verb"])(**arguments)
    ends, expected = np.r_[drawn[:8], drawn[-8:]], case["first"] + case["last"]
    if case["verb"] == "sample":
        assert (ends + 1).tolist() == expected
    else:
        assert_allclose(ends, expected, rtol=1e-13)
    assert stream.runif(1)[0] == case["following"]


def test_values_keep_their_kind_and_labels():
    positions = set_seed(3).sample(4)
    series = pd.Series(list("abcd"), index=[9, 7, 5, 3], dtype="category")
    pd.testing.assert_series_equal(set_seed(3).sample(series), series.iloc[positions])
    assert_array_equal(set_seed(3).sample(range(10, 14)), positions + 10)
    assert set_seed(3).sample([7]).tolist() == [7]
    assert set_seed(3).sample([]).size == 0


def test_streams_are_independent_and_can_be_pickled():
    stream = set_seed(5)
    stream.rnorm(3)
    copy = pickle.loads(pickle.dumps(stream))
    set_seed(6).runif(10)
    assert_array_equal(stream.sample(20), copy.sample(20))


def test_weights_of_very_different_sizes_give_no_repeats():
    for seed in range(20):
        drawn = set_seed(seed).sample(6, 5, prob=[1, 1e-20, 0, 0.3, 1e-30, 1e-20])
        assert sorted(drawn) == [0, 1, 3, 4, 5]
        assert sorted(set_seed(seed).sample(4, 3, prob=[1, 5e-324, 5e-324, 0])) == [0, 1, 2]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: set_seed(1.5), "whole number"),
        (lambda r: set_seed(2**31), "at most"),
        (lambda r: r.sample(5, 6), "replace=True"),
        (lambda r: r.sample(3, 3, prob=[1, 0, 1]), "only 2"),
        (lambda r: r.sample(3, prob=[1, 1]), "each of 3"),
        (lambda r: r.sample(2, prob=[1, -1]), "negative"),
        (lambda r: r.sample(2, prob=[1, np.nan]), "finite"),
        (lambda r: r.sample(2, 2, [0.5, 0.5]), "True or False"),
        (lambda r: r.sample([], 1, replace=True), "no values"),
        (lambda r: r.sample(10**16, 1), "at most"),
        (lambda r: r.sample(pd.DataFrame({"a": [1, 2]})), "iloc"),
        (lambda r: r.runif(2, 1, 0), "above max"),
        (lambda r: r.rnorm(-1), "whole number"),
        (lambda r: r.rnorm(2, sd=-1), "negative"),
        (lambda r: r.rnorm(2, mean="a"), "finite numbers"),
        (lambda r: r.rnorm(2, mean=[]), "no values"),
    ],
)
def test_bad_input_is_refused_and_draws_nothing(call, message):
    stream = set_seed(1)
    with pytest.raises(LinregError, match=message):
        call(stream)
    assert stream.runif(1) == set_seed(1).runif(1)
