"""Model matrices, coefficients and predictions, against those that record.R took from R."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from linreg import lm

RECORDED = json.loads(Path(__file__).with_name("recorded.json").read_text("utf-8"))
OPTIONS = ("weights", "subset", "offset", "contrasts")


def frame_of(columns):
    frame = pd.DataFrame(columns)
    return frame.assign(
        f=pd.Categorical(frame.f, ["u", "unused", "t", "s"]),
        o=pd.Categorical(frame.o, ["low", "mid", "high"], ordered=True),
    )


TRAIN, NEW = frame_of(RECORDED["train"]), frame_of(RECORDED["new"])


def assert_close(ours, theirs):
    theirs = np.array(theirs, dtype=float)
    size = np.abs(np.nan_to_num(theirs)).max()
    np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-9 * size)


@pytest.mark.filterwarnings("ignore::linreg.LinregWarning")
@pytest.mark.parametrize("case", RECORDED["cases"], ids=lambda case: case["formula"])
def test_the_model_is_rs(case):
    fit = lm(case["formula"], TRAIN, **{name: case[name] for name in OPTIONS if name in case})
    matrix = fit.model_matrix()
    assert list(matrix.columns) == case["names"]
    assert len(matrix) == case["rows"]
    assert_close((2 + np.sin(np.arange(1, len(matrix) + 1))) @ matrix.to_numpy(), case["sums"])
    assert_close(fit.coef(), case["coef"])
    if "predicted" in case:
        assert_close(fit.predict(NEW), case["predicted"])
