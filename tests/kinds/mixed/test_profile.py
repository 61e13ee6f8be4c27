"""Profile intervals of small, singular fits, where a search has most ways to go wrong."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import glmer, lmer
from linreg.errors import held_warnings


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
