import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def d():
    """Forty rows with a response of every kind."""
    rng, n = np.random.default_rng(0), 40
    x, z = rng.normal(size=(2, n))
    y = x + rng.normal(size=n)
    columns = {
        "x": x,
        "z": z,
        "g": np.resize(list("abc"), n),
        "w": rng.integers(1, 4, n),
        "id": np.arange(n) // 4,
        "year": np.arange(1981.0, 2021),
        "epoch": 1.7e9 + 60.0 * np.arange(n),
        "y": y,
        "hit": (y > 0) * 1,
        "count": rng.poisson(3, n),
        "size": np.exp(y / 3),
    }
    return pd.DataFrame(columns)
