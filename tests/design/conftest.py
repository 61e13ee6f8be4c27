import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "y": random.normal(5, 1, 24),
            "x": random.integers(1, 100, 24).astype(float),
            "z": random.uniform(1, 3, 24),
            "g": list("abc") * 8,
            "k": [1, 2, 3, 4] * 6,
            "b": random.random(24) < 0.5,
            "t": pd.date_range("2020-01-01", periods=24, freq="7D"),
        }
    )
