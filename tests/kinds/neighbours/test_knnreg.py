import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from linreg import knnreg


def brute_force(train, y, queries, k):
    """Whole numbers make every tie exact."""
    squares = np.square(queries[:, None] - train).sum(axis=2)
    inside = squares <= np.sort(squares)[:, [k - 1]]
    return inside @ y / inside.sum(axis=1)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    seed=st.integers(0, 1000),
    width=st.integers(1, 5),
    n_values=st.integers(1, 6),
    k=st.integers(1, 40),
    unit=st.sampled_from([1, 0.1, 1e-6, 7e9]),
    origin=st.sampled_from([0, 2000]),
)
def test_every_tie_counts_even_after_rounding(seed, width, n_values, k, unit, origin):
    random = np.random.default_rng(seed)
    train, queries = random.integers(n_values, size=(2, 40, width))
    y = random.normal(size=40)

    def table(rows):
        return pd.DataFrame((rows + origin) * unit).add_prefix("x")

    fit = knnreg("y ~ .", table(train).assign(y=y), k=k)
    assert_allclose(fit.predict(table(queries)), brute_force(train, y, queries, k), atol=1e-12)
    assert_allclose(fit.residuals(), y - brute_force(train, y, train, k), atol=1e-12)


@pytest.mark.parametrize("unit", [1, 1e200])
def test_scaling_divides_by_the_training_deviations(unit, made_up):
    by_hand = knnreg("y ~ scale(a) + scale(o)", made_up[:40]).predict(made_up[40:])
    data = made_up.assign(a=made_up.a * unit, constant=2.0)
    fit = knnreg("y ~ a + o + constant", data[:40], scale=True)
    assert_allclose(fit.predict(data[40:]), by_hand)


def test_a_missing_predictor_gives_nan_in_its_own_row(made_up):
    fit = pickle.loads(pickle.dumps(knnreg("y ~ gappy + f", made_up, na_action="exclude")))
    assert fit.nobs == 57
    assert fit.predict(made_up).isna().equals(made_up.gappy.isna())
    assert fit.fitted().equals(fit.predict(made_up))
