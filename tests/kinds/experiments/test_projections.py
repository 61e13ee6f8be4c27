import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linreg import LinregError
from linreg.arrays import crossed
from linreg.kinds.experiments import projections
from linreg.kinds.experiments.projections import ErrorTerm, Projection
from linreg.kinds.experiments.trapezoid import Trapezoid

seeds = given(st.integers(0, 10**6))
quick = settings(max_examples=40, derandomize=True, deadline=None)


def written_out(grouping):
    members = np.eye(grouping.n_groups)[grouping.codes]
    if grouping.slopes is None:
        return members
    return np.hstack([members * slope[:, None] for slope in grouping.slopes.T])


@quick
@seeds
def test_a_projection_is_least_squares_on_the_indicators(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(3, 60)
    groupings = [
        ErrorTerm(
            crossed(rng.integers(rng.integers(1, 9), size=(rng.integers(3), n)), n)[0],
            rng.integers(4, size=(n, rng.integers(1, 3))) * 1.0 if rng.random() < 0.3 else None,
        )
        for _ in range(rng.integers(1, 5))
    ]
    columns, values = np.hstack([*map(written_out, groupings)]), rng.normal(size=(n, 2))
    projection = Projection(groupings)
    assert projection.rank == np.linalg.matrix_rank(columns)
    expected = columns @ np.linalg.lstsq(columns, values, rcond=1e-10)[0]
    np.testing.assert_allclose(projection.fitted(values), expected, atol=1e-11)


def test_slopes_on_a_date_lose_no_digits():
    codes, steps = np.arange(40) // 4, np.arange(40.0)[:, None] % 4
    values = np.random.default_rng(0).normal(size=(40, 1))
    near, far = (Projection([ErrorTerm(codes), ErrorTerm(codes, steps + c)]) for c in (0, 2.0**31))
    assert near.rank == far.rank == 20
    np.testing.assert_allclose(far.fitted(values), near.fitted(values), atol=1e-13)


def test_a_crossing_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(projections, "MAX_LINKED_GROUPS", 5)
    with pytest.raises(LinregError, match="crosses two terms"):
        Projection([ErrorTerm(np.arange(56) % 7), ErrorTerm(np.arange(56) % 8)])


@quick
@seeds
def test_trapezoids_add_up_to_least_squares_on_all_the_rows(seed):
    rng = np.random.default_rng(seed)
    columns, responses = np.c_[np.ones(12), rng.normal(size=(12, 3))], rng.normal(size=(12, 20))
    cut = [rng.integers(1, 12)]
    first, second = map(Trapezoid.of, np.split(columns.copy(), cut), np.split(responses + 0, cut))
    both = first + second
    coefficients, rss, *_ = np.linalg.lstsq(columns, responses, rcond=None)
    np.testing.assert_allclose(np.linalg.solve(both.factor, both.effects), coefficients, atol=1e-11)
    np.testing.assert_allclose(both.rest**2, rss)
