"""Every way to search finds the neighbours that all the distances show, with their ties."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from linreg.kinds.neighbours.scan import Scan
from linreg.kinds.neighbours.search import pooled

NORMAL = np.random.default_rng(1).normal(size=(2100, 12))
CLOUDS = {
    "normal": NORMAL,
    "tied": np.sign(NORMAL),
    "unequal scales": NORMAL * 10.0 ** -np.arange(12),
    "far cluster": NORMAL + 1e7 * (np.arange(2100) % 3 == 0)[:, None],
    "outlier": np.r_[NORMAL, np.full((1, 12), 1e30)],
}


@pytest.mark.parametrize("n_points", [1, 6, 120])
@pytest.mark.parametrize("cloud", CLOUDS)
def test_a_scan_finds_the_nearest(cloud, n_points):
    points = CLOUDS[cloud]
    queries = np.r_[points[:140], NORMAL[:5] * 1e3, NORMAL[:5] * 1e60]
    distances, found = Scan.of(points).nearest(queries, n_points)
    exact = cdist(queries, points)
    np.testing.assert_allclose(distances, np.sort(exact)[:, :n_points], rtol=1e-14)
    np.testing.assert_allclose(distances, np.take_along_axis(exact, found, 1), rtol=1e-14)


@pytest.mark.parametrize("n_held", [0, 3, 10, 12])
@pytest.mark.parametrize("cloud", ["normal", "tied", "unequal scales"])
def test_queries_that_agree_in_some_columns_keep_their_ties(cloud, n_held):
    points, _ = pooled(CLOUDS[cloud])
    queries = CLOUDS[cloud][:1000].copy()
    queries[:, 12 - n_held :] = queries[0, 12 - n_held :]
    found = np.zeros((len(queries), len(points.counts)), bool)
    for near in points.neighbourhoods(queries, 3, ties=1e-4):
        found[near.rows[:, None], near.points] = near.inside
    third = np.partition(cdist(queries, CLOUDS[cloud], "sqeuclidean"), 2)[:, [2]]
    expected = cdist(queries, points.coordinates, "sqeuclidean") <= third * (1 + 1e-4)
    assert np.array_equal(found, expected)
