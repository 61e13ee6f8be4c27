"""Rounding and the order of the rows are no change in the data. Anything more is."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import LinregError, lm

N = 20_000
RNG = np.random.default_rng(0)
ROWS = pd.DataFrame(RNG.normal(size=(N, 3)), columns=["x", "y", "z"]).assign(
    g=RNG.choice(list("abc"), N), k=RNG.integers(0, 9, N), z=lambda d: d.z.mask(d.index == 3)
)
FORMULA = "y ~ x + z + g + k"


def recomputed(rows):
    """In another order, and with other last bits."""
    floats = rows.select_dtypes("floating")
    noise = np.random.default_rng(1).integers(-8, 9, floats.shape)
    noisy = (floats + noise * np.spacing(floats)).astype(floats.dtypes)
    return rows.assign(**noisy).sample(frac=1, random_state=0)


def second_pass(first, later):
    current = [first]
    fit = lm(FORMULA, lambda: (current[0].iloc[i : i + 7000] for i in range(0, N, 7000)))
    current[0] = later
    return fit.robust("HC1").vcov()


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_last_bits_and_order_may_differ(dtype):
    rows = ROWS.astype(dict.fromkeys("xyz", dtype))
    expected = lm(FORMULA, rows).robust("HC1").vcov()
    assert_allclose(second_pass(rows, recomputed(rows)), expected, atol=1e-10)


@pytest.mark.parametrize("rounding", [recomputed, pd.DataFrame.copy])
@pytest.mark.parametrize(
    "change",
    [
        {"y": lambda d: d.y + 1e-5 * (d.index == 5)},
        {"x": lambda d: d.x * (1 + 1e-9)},
        {"y": lambda d: d.y.to_numpy()[::-1]},
        {"g": lambda d: d.g.to_numpy()[::-1]},
        {"k": lambda d: d.k + (d.index == 5)},
        {"z": lambda d: d.z.fillna(0)},
    ],
)
def test_a_real_change_is_noticed(change, rounding):
    with pytest.raises(LinregError, match="changed between passes"):
        second_pass(ROWS, rounding(ROWS.assign(**change)))


def test_a_lazy_aggregate_is_fitted():
    pl = pytest.importorskip("polars")
    rng = np.random.default_rng(2)
    rows = pl.DataFrame(rng.normal(size=(400_000, 2)), ["x", "y"])
    means = rows.with_columns(id=rng.integers(0, 90, len(rows))).lazy().group_by("id").mean()
    lazy, eager = (lm("y ~ ns(x, 2)", d).robust("HC3").vcov() for d in (means, means.collect()))
    assert_allclose(lazy, eager, rtol=1e-6)
