from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from linreg import lm
from linreg.inference.means.contrasts import orthogonal_polynomials
from linreg.inference.means.largest_t import HEIGHTS, LargestT, correlated_tails, range_tails
from linreg.inference.means.letters import compact_letters


@pytest.mark.parametrize("df", [1, 2.5, 30, 1e7, np.inf])
def test_the_range_of_two_means_is_a_t_test_far_into_the_tail(df):
    t, largest = np.array([0, 0.5, 3, 12, 30]), LargestT(range_tails(2), 1, df)
    assert_allclose(largest.tail(t), 2 * stats.t.sf(t, df), rtol=1e-7)
    assert largest.critical_value(0.99) == pytest.approx(stats.t.isf(0.005, df))


@pytest.mark.parametrize(("means", "df"), [(3, 1), (500, 2), (500, 40)])
def test_the_range_at_few_degrees_of_freedom_and_many_means(means, df):
    cutoff = LargestT(range_tails(means), means * (means - 1) // 2, df).critical_value(0.95)
    assert stats.studentized_range.sf(cutoff * 2**0.5, means, df) == pytest.approx(0.05, abs=1e-7)


def test_many_treatments_against_a_control_are_exact():
    sizes = np.r_[60, np.resize([2, 5, 9], 30)]
    weights = np.c_[-np.ones(30), np.eye(30)]
    tails, error = correlated_tails(weights, weights / np.sqrt(sizes))
    z, spacing = np.linspace(-8, 8, 801, retstep=True)
    reach = HEIGHTS[60] * np.sqrt(1 + sizes[1:] / 60)[:, None]
    shift = z * np.sqrt(sizes[1:] / 60)[:, None]
    inside = (stats.norm.cdf(shift + reach) - stats.norm.cdf(shift - reach)).prod(axis=0)
    assert (tails[60], error) == pytest.approx(
        (1 - spacing * inside @ stats.norm.pdf(z), 0), abs=1e-9
    )


def test_singular_correlations_without_a_twin(d):
    """Pairs given by hand, one of them twice, are still Tukey's family."""
    means = lm("y ~ g", {"y": d["y"][:40], "g": list("abcd") * 10}).emmeans("g")
    rows = [np.eye(4)[i] - np.eye(4)[j] for i, j in [*combinations(range(4), 2), (0, 1)]]
    table = means.contrast(dict(enumerate(rows)), adjust="mvt")
    assert_allclose(table["p_value"][:6], means.pairs()["p_value"], atol=5e-5)
    assert_allclose(table["upper"][:6], means.pairs()["upper"], atol=2e-3)


@pytest.mark.parametrize("count", [2, 3, 8, 20, 41])
def test_polynomial_weights_are_orthogonal_whole_numbers(count):
    weights = orthogonal_polynomials(np.arange(count))
    products = weights @ weights.T
    assert len(weights) == min(count - 1, 6)
    assert (products == np.diag(products.diagonal())).all()
    assert (weights.sum(axis=1) == 0).all() and (weights[:, -1] > 0).all()
    assert (np.gcd.reduce(weights.astype(int), axis=1) == 1).all()


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(1, 10), st.floats(0, 1), st.integers(0, 1000))
def test_means_share_a_letter_exactly_when_they_do_not_differ(count, share, seed):
    differ = np.triu(np.random.default_rng(seed).random((count, count)) < share, 1)
    letters = compact_letters(differ | differ.T)
    assert all(letters)
    for i, j in combinations(range(count), 2):
        assert set(letters[i]).isdisjoint(letters[j]) == differ[i, j]


def test_letters_run_in_order_and_do_not_run_out():
    steps = np.arange(5)
    assert compact_letters(abs(steps - steps[:, None]) > 2) == ["a", "ab", "abc", "bc", "c"]
    assert len(set(compact_letters(~np.eye(120, dtype=bool)))) == 120


@pytest.mark.parametrize(("means", "df"), [(3, 2), (5, 245), (20, 30), (1000, 5), (500, 2000)])
def test_the_range_is_right_to_eight_decimals(means, df):
    """R's ptukey is less exact than this, so SciPy's adaptive quadrature is the reference."""
    t = np.array([0.3, 0.8, 1.5, 2.2, 4, 6])
    ours = LargestT(range_tails(means), means * (means - 1) // 2, df).tail(t)
    assert_allclose(ours, stats.studentized_range.sf(t * 2**0.5, means, df), rtol=0, atol=1e-9)
