"""Profile intervals of small, singular fits, where a search has most ways to go wrong."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from linreg import glmer, lmer
from linreg.errors import held_warnings
from linreg.kinds.mixed import intervals


def small_study(seed):
    random = np.random.default_rng(seed)
    n_groups, size = random.integers(4, 15), random.integers(3, 8)
    g, x = np.repeat(np.arange(n_groups), size), random.normal(size=n_groups * size)
    eta = x + random.choice([0, 0.3, 1, 3]) * random.normal(size=n_groups)[g]
    eta += random.choice([0, 0.3, 1]) * random.normal(size=n_groups)[g] * x
    y, count = eta + random.normal(size=len(g)), random.poisson(np.exp(eta / 2 + 1))
    return pd.DataFrame({"g": g, "x": x, "y": y, "count": count})


@pytest.mark.parametrize(("seed", "y"), [(9, "y"), (12, "y"), (11, "count"), (33, "count")])
def test_the_intervals_are_finite_and_follow_the_units_and_sign_of_a_slope(seed, y):
    def ends(rows):
        with held_warnings():
            formula = f"{y} ~ x + (x | g)"
            fit = lmer(formula, rows) if y == "y" else glmer(formula, rows, "poisson")
        assert fit.is_singular
        return fit.confint()

    rows = small_study(seed)
    found, other = ends(rows), ends(rows.assign(x=-1000 * rows["x"]))
    for name, factor in {"sd_x|g": 1000, "cor_x.(Intercept)|g": -1, "x": -1000}.items():
        other.loc[name] = np.sort(factor * other.loc[name].to_numpy())
    assert np.isfinite(found.to_numpy()).all()
    assert_allclose(found, other, atol=1e-3)


def test_at_each_end_a_dense_likelihood_has_fallen_by_the_critical_value():
    rows = small_study(41)
    with held_warnings():
        fit = lmer("y ~ x + (x | g)", rows, REML=False)
    X, same = np.c_[np.ones(len(rows)), rows.x], np.equal.outer(*[rows.g.to_numpy()] * 2)

    def deviance(parameters):
        a, b, correlation, sigma, *beta = parameters
        psi = np.outer([a, b], [a, b]) * [[1, correlation], [correlation, 1]]
        V, e = same * (X @ psi @ X.T) + sigma**2 * np.eye(len(X)), rows.y.to_numpy() - X @ beta
        return np.linalg.slogdet(2 * np.pi * V)[1] + e @ np.linalg.solve(V, e)

    ends = fit.confint().to_numpy()
    for j in (0, 1, 3, 4, 5):
        bounds = [(0, 50), (0, 50), (-1, 1), (0.05, 50), (-50, 50), (-50, 50)]
        bounds[j] = (ends[j, 1],) * 2
        starts = (np.r_[ends[:2].mean(1), sign, ends[3:].mean(1)] for sign in (-0.8, 0.8))
        least = min(minimize(deviance, start, bounds=bounds).fun for start in starts)
        assert_allclose(least + 2 * fit.loglik, 3.8415, atol=1e-3)


def test_progress_is_reported_before_the_first_interval_is_done(monkeypatch):
    amounts = []
    monkeypatch.setattr(intervals, "progress", lambda *_: nullcontext(amounts.append))
    with held_warnings():
        glmer("count ~ x + (1 | g)", small_study(40), "poisson").confint()
    assert amounts[0] == 0
    assert sum(amounts) == 3
