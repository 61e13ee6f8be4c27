"""A fit must not depend on pandas' private shortcut to a column."""

import numpy as np
import pandas as pd

from linreg import lm
from linreg.sources import memory


def test_the_public_way_to_a_column_gives_the_same_fit(monkeypatch):
    random = np.random.default_rng(0)
    data = pd.DataFrame(
        {
            "y": random.normal(size=60),
            "single": random.normal(size=60).astype("float32"),
            "gaps": pd.array([None, *random.integers(9, size=59)], "Int64"),
            "text": random.choice(["a", "b"], 60),
            "factor": pd.Categorical(random.choice(["lo", "hi"], 60), ["lo", "hi"]),
            "flag": random.random(60) < 0.5,
            "day": pd.date_range("2020-01-01", periods=60),
        }
    )
    usual = lm("y ~ .", data).coef()
    monkeypatch.setattr(memory, "_column_at", memory._series_at)
    pd.testing.assert_series_equal(lm("y ~ .", data).coef(), usual, check_exact=True)
