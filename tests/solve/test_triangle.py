import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from linreg.solve.least_squares import column_noise, least_squares, null_space
from linreg.solve.triangle import Triangle, triangle_of, triangular
from linreg.threads import one_thread

quick = settings(derandomize=True, max_examples=40, deadline=None)
seeds = st.integers(0, 999)


def rows_and_weights(seed, n_rows=30):
    random = np.random.default_rng(seed)
    rows = np.column_stack([np.ones(n_rows), random.normal(5, 2, (n_rows, 4))])
    return rows, random.integers(1, 4, n_rows) * 1.0


def blocks_of(rows, size):
    parts = [slice(start, start + size) for start in range(0, len(rows), size)]
    return lambda: ((part, rows[part].copy(order="F")) for part in parts)


def assert_stands_for(triangle, rows, weights):
    np.testing.assert_array_equal(triangle.factor, np.triu(triangle.factor))
    products = rows.T @ (weights[:, None] * rows)
    np.testing.assert_allclose(triangle.factor.T @ triangle.factor, products, atol=1e-9)


@quick
@given(seeds, st.integers(1, 30))
def test_a_triangle_has_the_cross_products_of_its_rows(seed, block_size):
    rows, weights = rows_and_weights(seed)
    weights[:3] = 0
    assert_stands_for(triangle_of(blocks_of(rows, block_size), 5, weights), rows, weights)


@quick
@given(seeds, st.integers(1, 29))
def test_two_triangles_add_up_to_that_of_all_the_rows(seed, cut):
    rows, weights = rows_and_weights(seed)
    first, second = (
        triangle_of(blocks_of(rows[part], 7), 5, weights[part], len(rows[part]))
        for part in (slice(cut), slice(cut, None))
    )
    assert_stands_for(first + second, rows, weights)


@quick
@given(seeds, st.integers(1, 4))
def test_stairs_give_the_triangle_whichever_columns_are_called_full(seed, n_full):
    random = np.random.default_rng(seed)
    starts, full = random.integers(230, size=(250, 1)), random.permutation(230) < 10 * n_full
    rows = random.normal(size=(250, 230)) * ((np.arange(230) >= starts) | full)
    assert_stands_for(Triangle(triangular(rows, full)), rows, np.ones(250))


@quick
@given(seeds, st.integers(1, 4))
def test_the_rank_is_decided_across_panels(seed, log_rows):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(20 * 2**log_rows, 150))
    copies = np.flatnonzero(random.uniform(size=149) < 0.3)[2:]
    for j in copies:
        rows[:, j] = rows[:, random.integers(j, size=2)] @ random.uniform(1, 2, 2)
    kept = least_squares(rows, np.full(149, 1e-11)).kept
    assert kept.tolist() == np.delete(np.arange(149), copies)[: len(rows)].tolist()


@pytest.mark.parametrize("spread", [1e-2, 1e-4])
@pytest.mark.parametrize("lasting", [True, False])
def test_collinear_columns_in_many_blocks_keep_their_digits(spread, lasting):
    rows, weights = rows_and_weights(0, n_rows=2000)
    alike = slice(None if lasting else 200)  # or the first blocks mislead
    rows[alike, 2:] = rows[alike, 1:2] + spread * rows[alike, 2:]
    found = triangle_of(blocks_of(rows, 100), 5, weights).factor
    expected = triangular(np.sqrt(weights)[:, None] * rows)
    np.testing.assert_allclose(abs(found.diagonal()), abs(expected.diagonal()), rtol=1e-11)
    assert_stands_for(Triangle(found), rows, weights)


@quick
@given(seeds, st.floats(-100, 100))
def test_the_later_of_dependent_columns_is_aliased_at_any_scale(seed, log_scale):
    rows = rows_and_weights(seed)[0]
    rows = np.insert(rows, 3, (0.3 * rows[:, 1] - rows[:, 2] + 7) * 10**log_scale, axis=1)
    factor = triangle_of(blocks_of(rows, 30), 6).factor
    solution = least_squares(factor, column_noise(factor)[:-1])
    assert solution.kept.tolist() == [0, 1, 2, 4]
    expected = np.linalg.lstsq(rows[:, solution.kept], rows[:, -1], rcond=None)[0]
    np.testing.assert_allclose(solution.coefficients[solution.kept], expected, atol=1e-10)
    relation = null_space(factor[:, :-1], solution)[:, 0]
    np.testing.assert_allclose(rows[:, :-1] @ relation / 10**log_scale, 0, atol=1e-10)


def test_the_same_rows_give_the_same_bits_wherever_they_lie_in_memory():
    rows = rows_and_weights(0, n_rows=400)[0]
    weights, factors = np.random.default_rng(0).uniform(size=400), set()
    for gap in range(16):
        moved = np.append(np.zeros(gap), weights)[gap:]
        factors.add(triangle_of(blocks_of(rows, 400), 5, moved).factor.tobytes())
    assert len(factors) == 1


@pytest.mark.parametrize("spread", [1, 1e-3])
def test_wide_blocks_give_the_same_bits_on_any_number_of_threads(spread):
    random = np.random.default_rng(0)
    rows = random.normal(size=(3000, 1)) + spread * random.normal(size=(3000, 70))
    rows[:, 0], found = 1.0, []
    for n_threads in (1, 3):
        with threadpool_limits(n_threads), one_thread(*rows.shape):
            found.append(triangle_of(blocks_of(rows, 400), 70))
    np.testing.assert_array_equal(found[0].factor, found[1].factor)
    assert_stands_for(found[1], rows, np.ones(3000))


@pytest.mark.parametrize("n_rows", [4096, 5000])
def test_long_narrow_blocks_have_the_cross_products_of_their_rows(n_rows):
    rows, weights = rows_and_weights(0, 2 * n_rows)
    triangle = triangle_of(blocks_of(rows, n_rows), 5, weights)
    np.testing.assert_allclose(triangle.factor.T @ triangle.factor, weights * rows.T @ rows, 1e-13)


def test_a_few_long_rows_have_the_trapezoid_of_their_cross_products():
    rows = np.column_stack([np.ones(20), np.random.default_rng(0).normal(size=(20, 249))])
    rows[:, 3] = rows[:, 1]
    assert_stands_for(triangle_of(blocks_of(rows, 7), 250, n_rows=20), rows, np.ones(20))


@pytest.mark.parametrize("order", "CF")
def test_a_wide_triangle_is_inverted_and_solved(order):
    random = np.random.default_rng(0)
    factor = np.array(np.triu(random.normal(size=(1101, 1101))) / 30 + np.eye(1101), order=order)
    solution = least_squares(factor, np.full(1100, 1e-15))
    np.testing.assert_allclose(factor[:-1, :-1] @ solution.inverse, np.eye(1100), atol=1e-13)
    np.testing.assert_allclose(factor[:-1, :-1] @ solution.coefficients, factor[:-1, -1], 0, 1e-13)
