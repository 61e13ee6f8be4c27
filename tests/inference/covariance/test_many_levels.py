"""Sandwiches beside a large factor, against their definitions on the whole model matrix."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from linreg import lm


def panel(n_rows=4000, n_levels=60):
    random = np.random.default_rng(0)
    sizes = {"g": n_levels, "h": 25, "small": n_rows // 3, "large": 300}
    data = pd.DataFrame({name: random.integers(size, size=n_rows) for name, size in sizes.items()})
    data["year"] = 2000 + random.integers(20, size=n_rows)
    data["w"] = random.integers(3, size=n_rows) * 1.0
    shocks = sum(random.normal(size=sizes[name])[data[name]] for name in ("small", "large"))
    return data.assign(y=shocks + random.normal(size=n_rows))


def clustered(fit, data, weights, *columns):
    x = fit.model_matrix().to_numpy()[:, fit.coef().notna()]
    moves = np.linalg.pinv(x * np.sqrt(weights)[:, None]).T
    moves *= (np.sqrt(weights) * fit.residuals().to_numpy())[:, None]
    used = weights > 0
    sums = pd.DataFrame(moves[used]).groupby([data[c].to_numpy()[used] for c in columns]).sum()
    return (sums.T @ sums).to_numpy() * len(sums) / (len(sums) - 1)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "formula",
    ["y ~ year + factor(g) + factor(h)", "y ~ year * factor(g)", "y ~ 0 + factor(g) + g + year"],
)
@pytest.mark.parametrize("cluster", ["small", "large", "small + large", "h + small"])
def test_clusters_of_any_size(formula, cluster, weighted):
    data, ways = panel(), cluster.split(" + ")
    weights = data["w"].to_numpy() if weighted else np.ones(len(data))
    fit = lm(formula, data, weights=weights if weighted else None)
    expected = sum(clustered(fit, data, weights, way) for way in ways)
    if ways[1:]:
        expected -= clustered(fit, data, weights, *ways)
        if "h" in ways and "factor(h)" in formula:  # its effects are projected out
            x, root = fit.model_matrix().to_numpy(), np.sqrt(weights)[:, None]
            dummies = pd.get_dummies(data["h"]).to_numpy() * root
            means = np.linalg.pinv(x * root) @ dummies @ (np.linalg.pinv(dummies) @ (x * root))
            within = np.identity(len(means)) - means
            expected = within @ expected @ within.T
        values, vectors = np.linalg.eigh(expected)
        expected = (vectors * values.clip(0)) @ vectors.T
    found = fit.robust("HC0", cluster=cluster).vcov().to_numpy().diagonal()[fit.coef().notna()]
    seen = ~np.isnan(found)
    assert seen.all() or "h" in ways
    np.testing.assert_allclose(found[seen], expected.diagonal()[seen], rtol=1e-6)


def test_small_clusters_are_not_written_out():
    fit = lm("y ~ year + factor(g)", panel(60_000, 300))
    tracemalloc.start()
    fit.robust(cluster="small")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 300 * 8 / 2
