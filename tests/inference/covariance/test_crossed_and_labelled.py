"""Crossed clusters beside many levels, and times that are categories or text."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import lm


@pytest.fixture(scope="module")
def panel():
    rng, n = np.random.default_rng(0), 6000
    counts = {"shop": 120, "firm": 300, "day": 200}
    rows = pd.DataFrame({name: rng.integers(0, count, n) for name, count in counts.items()})
    return rows.assign(x=rng.normal(size=n), y=rng.normal(size=n), w=rng.integers(0, 4, n))


@pytest.mark.parametrize(
    "terms",
    ["x + factor(shop)", "0 + x * factor(shop)", "x + C(factor(shop), sum)", "I(x + 1e6)", "x"],
)
def test_crossed_clusters_in_memory_are_those_of_chunks(panel, terms):
    whole, chunked = (
        lm(f"y ~ {terms}", data, weights="w").robust(cluster="firm + day").vcov().to_numpy()
        for data in (panel, lambda: [panel[:2500], panel[2500:]])
    )
    assert_allclose(whole, chunked, rtol=1e-6, atol=1e-10)


QUARTERS = pd.period_range("1990Q1", periods=80, freq="Q")


@pytest.mark.parametrize(
    "index",
    [
        pd.CategoricalIndex(QUARTERS.to_timestamp()),
        pd.CategoricalIndex(range(1940, 2020), name="year"),
        QUARTERS.astype(str),
        QUARTERS.strftime("%Y-Q%q"),
        QUARTERS.strftime("%YM%m"),
    ],
)
def test_newey_west_follows_such_times(panel, index):
    rows = panel[:80]
    shuffled = rows.set_axis(index).sample(frac=1, random_state=0)
    assert_allclose(*(lm("y ~ x", d).robust("HAC", lag=3).vcov() for d in (shuffled, rows)))
