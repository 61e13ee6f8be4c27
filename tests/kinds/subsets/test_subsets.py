from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linreg.errors import LinregError
from linreg.kinds.subsets.solve import exhaustive, inverses, pairs, search, stepwise, triangles
from linreg.solve.triangle import triangular

METHODS = ["exhaustive", "forward", "backward"]
quick = settings(derandomize=True, deadline=None, max_examples=40, database=None)


@dataclass
class Case:
    """A problem, and the slow and obvious way to judge its subsets."""

    rows: np.ndarray
    groups: list
    forced: list
    requires: dict
    nvmax: int | None = None
    nbest: int = 1

    def search(self, method):
        options = {name: value for name, value in vars(self).items() if name != "rows"}
        return search(triangular(self.rows), method=method, **options)

    def basis(self, subset):
        x = self.rows[:, [column for j in subset for column in self.groups[j]]]
        x = x[:, x.any(axis=0)]
        u, singular, _ = np.linalg.svd(x / np.linalg.norm(x, axis=0), full_matrices=False)
        return u[:, singular > 1e-11]

    def rss(self, subset):
        basis, y = self.basis(subset), self.rows[:, -1]
        return np.sum((y - basis @ (basis.T @ y)) ** 2)

    def adds(self, j, others):
        return self.basis([*others, j]).shape[1] > self.basis(others).shape[1]

    def obeys(self, subset):
        needed = {*self.forced, *(k for j in subset for k in self.requires.get(j, ()))}
        return needed <= set(subset)

    def idle(self, subset):
        free = sorted(set(subset) - set(self.forced))
        return [j for i, j in enumerate(free) if not self.adds(j, self.forced + free[:i])]

    def best(self, subsets):
        return sorted((s for s in subsets if self.obeys(s)), key=self.rss)[: self.nbest]

    def check(self, found, expected):
        expected = [s for s in expected if 0 < len(s) <= (self.nvmax or len(s))]
        expected.sort(key=len)
        reported = [tuple(np.flatnonzero(row)) for row in found.which]
        assert list(found.size) == list(map(len, expected)) == list(map(len, reported))
        assert len(set(reported)) == len(reported)
        assert all(map(self.obeys, reported))
        for subsets in expected, reported:
            rss = list(map(self.rss, subsets))
            np.testing.assert_allclose(found.rss, rss, rtol=1e-8, atol=1e-16 * self.rss([]))


@st.composite
def cases(draw, flaws=("copy", "sum", "zero", "close", "short", "perfect")):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    count, flaws = rng.integers(1, 9), draw(st.sets(st.sampled_from(flaws), max_size=2))
    widths = rng.integers(1, 4 if draw(st.booleans()) else 2, count)
    width = widths.sum()
    n = rng.integers(1, width + 1) if "short" in flaws else width + rng.integers(1, 20)
    x = rng.normal(size=(n, width)) + rng.choice([0, 1, 5]) * rng.normal(size=(n, 1))
    for flaw in sorted(flaws):
        i, j, k = rng.integers(width, size=3)
        changed = {"copy": 3 * x[:, j], "sum": x[:, j] + x[:, k], "zero": 0}
        x[:, i] = (changed | {"close": x[:, j] + 1e-4 * x[:, i]}).get(flaw, x[:, i])
    y = x @ (rng.normal(size=width) * rng.integers(2, size=width))
    y += 0 if "perfect" in flaws else rng.normal(size=n)
    positions, edges = rng.permutation(width).tolist(), [0, *widths.cumsum()]
    groups = [positions[start:stop] for start, stop in pairwise(edges)]
    order = rng.permutation(count).tolist()
    forced = order[: draw(st.integers(0, 2))]
    requires = {}
    if draw(st.booleans()):
        requires = {j: [k for k in order[:i] if rng.random() < 0.25] for i, j in enumerate(order)}
    nvmax = draw(st.none() | st.integers(max(len(forced), 1), 8))
    rows = np.column_stack([x * 10.0 ** rng.integers(-3, 4, width), y])
    return Case(rows, groups, forced, requires, nvmax, draw(st.sampled_from([1, 2, 5])))


def brute_force(case):
    everything = range(len(case.groups))
    for size in range(len(everything) + 1):
        subsets = filter(case.obeys, combinations(everything, size))
        yield from case.best(s for s in subsets if not case.idle(s))


@quick
@given(cases())
def test_exhaustive_equals_brute_force(case):
    case.check(case.search("exhaustive"), brute_force(case))


@quick
@given(cases(flaws=("zero", "close", "short")))
def test_forward_equals_refitting(case):
    path, steps = [], [case.forced]
    while steps:
        path += steps
        now = steps[0]
        steps = case.best([*now, j] for j in range(len(case.groups)) if case.adds(j, now))
    case.check(case.search("forward"), path)


@quick
@given(cases(flaws=("zero", "close")))
def test_backward_equals_refitting(case):
    start = set(range(len(case.groups)))
    start -= set(case.idle(start))
    while not case.obeys(start):
        start = {j for j in start if start >= set(case.requires.get(j, ()))}
    path, steps = [], [start]
    while steps:
        path += steps
        steps = case.best(steps[0] - {j} for j in steps[0])
    case.check(case.search("backward"), path)


@quick
@given(cases(), st.sampled_from([0, 0.5, 9]), st.sampled_from([30, 10**5]))
def test_every_way_down_the_tree_is_exact_without_good_first_incumbents(case, share, numbers):
    def first_step(problem, nvmax, nbest):
        return stepwise.forward(problem, min(nvmax, problem.forced.sum() + 1), nbest)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(exhaustive, "forward", first_step)
        patch.setattr(exhaustive, "BATCH_NUMBERS", numbers)
        patch.setattr(inverses, "FEW_SUBSETS", 4)
        patch.setattr(inverses, "OPENING_SPLITS", 1)
        patch.setattr(pairs, "CHUNK_NUMBERS", numbers)
        patch.setattr(triangles, "INVERSE_SHARE", share)
        case.check(case.search("exhaustive"), brute_force(case))


def plain(x, y, **options):
    return Case(np.column_stack([x, y]), [[j] for j in range(x.shape[1])], [], {}, **options)


def correlated(n, p, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p)) + 2 * rng.normal(size=(n, 1))
    return x, x[:, ::3] @ rng.normal(size=len(range(0, p, 3))) + 3 * rng.normal(size=n)


def test_exhaustive_equals_brute_force_on_a_tree_deep_enough_for_bounds():
    case = plain(*correlated(30, 14), nbest=3)
    subsets = (case.best(combinations(range(14), size)) for size in range(1, 15))
    case.check(case.search("exhaustive"), [s for best in subsets for s in best])


def test_raw_powers_are_searched_exactly():
    t = np.linspace(1, 2, 40)
    case = plain(t[:, None] ** np.arange(1, 9), np.random.default_rng(0).normal(size=40))
    case.check(case.search("exhaustive"), brute_force(case))


@pytest.mark.parametrize("method", METHODS)
def test_sizes_stop_at_the_rank(method):
    x, y = correlated(20, 6)
    x[:, 1], x[:, 4] = 0, x[:, 0] - x[:, 2]
    case = plain(x, y)
    found = case.search(method)
    assert list(found.size) == [1, 2, 3, 4]
    case.check(found, [np.flatnonzero(row) for row in found.which])


@pytest.mark.parametrize("method", METHODS)
def test_a_difference_of_noisy_columns_is_dependent(method):
    x, y = correlated(20, 3)
    x[:, 2] = x[:, 0] - x[:, 1]
    x[:, 0] += 1e-7 * np.cos(np.arange(20))
    noise = np.array([1e-6, 1e-6, 1e-12])
    assert search(np.column_stack([x, y]), method=method, nvmax=None, noise=noise).size.max() == 2


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("matrix", "sizes"), [([[1]], []), ([[0, 0]], []), ([[1, 0]], [1])])
def test_nothing_to_choose_or_nothing_to_explain(method, matrix, sizes):
    assert list(search(np.array(matrix), method=method, nvmax=None).size) == sizes


def test_forward_takes_far_more_columns_than_rows():
    found = search(np.column_stack(correlated(25, 1000)), method="forward", nvmax=None)
    assert list(found.size) == list(range(1, 26))


def test_a_perfect_fit_does_not_send_the_search_through_all_its_ties():
    x, _ = correlated(100, 50)
    found = plain(x, x[:, 3] - x[:, 7]).search("exhaustive")
    assert len(found.size) == 50
    assert found.which[1:, [3, 7]].all()


def test_many_predictors_are_allowed_with_a_small_nvmax():
    x, y = correlated(250, 200)
    found = plain(x, 0.01 * y + x[:, 5] - x[:, 90] + x[:, 199], nvmax=3).search("exhaustive")
    assert list(np.flatnonzero(found.which[-1])) == [5, 90, 199]


@pytest.mark.parametrize(("n", "p", "nvmax"), [(100, 61, None), (250, 200, 5), (25, 50, None)])
def test_a_search_past_the_limit_is_refused(n, p, nvmax):
    with pytest.raises(LinregError, match=r'nvmax.*method="forward"'):
        plain(*correlated(n, p), nvmax=nvmax).search("exhaustive")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "sideways"}, "method must be one of"),
        ({"nvmax": 0}, "nvmax must be"),
        ({"nbest": 0}, "nbest must be"),
        ({"nvmax": 1, "forced": [0, 1]}, "2 predictors are forced in"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(LinregError, match=message):
        search(np.eye(4), **{"method": "forward", "nvmax": None} | options)


@pytest.mark.parametrize("seed", range(4))
def test_the_bound_for_near_orthogonal_columns_loses_no_leader(seed, monkeypatch):
    """Two columns that are worthless apart explain much together, so forward search misses them."""
    monkeypatch.setattr(triangles, "INVERSE_SHARE", 9)
    rows = np.random.default_rng(seed).normal(size=(300, 23))
    rows[:, -1] += 0.1 * seed * rows[:, 20]
    rows[:, 20] = rows[:, 21] + 0.2 * rows[:, 20]
    products, expected = rows.T @ rows, []
    for size in range(1, 5):
        subsets = np.array([(*subset, 22) for subset in combinations(range(22), size)])
        factors = np.linalg.cholesky(products[subsets[:, :, None], subsets[:, None]])
        expected += sorted(factors[:, -1, -1] ** 2)[:3]
    assert search(rows, method="exhaustive", nvmax=4, nbest=3).rss == pytest.approx(expected)
