from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linreg.errors import LinregError
from linreg.solve.subsets import exhaustive, pairs, search, stepwise, triangles
from linreg.solve.triangle import triangular

METHODS = ["exhaustive", "forward", "backward"]
quick = settings(derandomize=True, deadline=None, max_examples=150, database=None)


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
    for flaw in sorted(flaws, reverse=True):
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
def test_every_way_down_the_tree_is_exact_without_good_first_leaders(case, share, numbers):
    def first_step(problem, nvmax, nbest):
        return stepwise.forward(problem, min(nvmax, problem.forced.sum() + 1), nbest)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(exhaustive, "forward", first_step)
        patch.setattr(exhaustive, "BATCH_NUMBERS", numbers)
        patch.setattr(pairs, "CHUNK_NUMBERS", numbers)
        patch.setattr(triangles, "INVERSE_SHARE", share)
        case.check(case.search("exhaustive"), brute_force(case))
