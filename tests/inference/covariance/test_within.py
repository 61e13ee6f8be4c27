"""Leaving out a nested factor's directions gives what the sandwich of all the columns gives."""

import numpy as np
import pandas as pd
import pytest

import linreg
from linreg.inference.covariance import sandwich

pytestmark = pytest.mark.filterwarnings("ignore")


def panel(n_years=5, share=0.75):
    random = np.random.default_rng(n_years)
    unit, year = np.nonzero(random.random((70, n_years)) < share)
    x, z, e, w = random.normal(size=(4, len(unit)))
    columns = {"g": [f"u{u:02}" for u in unit], "year": year, "state": unit // 4, "x": x, "z": z}
    fixed = {"size": np.sqrt(unit), "w": np.exp(w) * (w > -1.5), "count": random.poisson(9, len(x))}
    return pd.DataFrame(columns | fixed | {"y": x + np.sin(unit) + e})


def assert_same_without_the_shortcut(monkeypatch, fit, cluster, is_taken=True):
    found, within_scores = [], sandwich.within_scores
    monkeypatch.setattr(
        sandwich, "within_scores", lambda *given: found.append(within_scores(*given)) or found[-1]
    )
    quick = fit.robust(cluster=cluster)
    assert (found[0] is not None) == is_taken
    monkeypatch.setattr(sandwich, "within_scores", lambda *given: None)
    whole = fit.robust(cluster=cluster)
    np.testing.assert_allclose(quick.vcov(), whole.vcov(), rtol=1e-7)
    pd.testing.assert_frame_equal(quick.summary().coefficients, whole.summary().coefficients)
    assert str(quick.summary()) == str(whole.summary())
    return quick


@pytest.mark.parametrize("cluster", ["g", "state", "g + year", "year + state"])
@pytest.mark.parametrize(
    "terms",
    [
        "x + z + g",
        "0 + g + x + I(1e6 * z)",
        "size + x + g + factor(year)",
        "x + I(year == 2) + g",
        "z + x:factor(year) + g",
        "x + z:I(state == 3) + year + C(g, sum)",
    ],
)
def test_formulas(monkeypatch, terms, cluster):
    assert_same_without_the_shortcut(monkeypatch, linreg.lm(f"y ~ {terms}", panel()), cluster)


@pytest.mark.parametrize("cluster", ["g", "g + year"])
@pytest.mark.parametrize("shape", [(2, 1.0), (3, 0.7), (12, 0.5)])
def test_weights_and_short_panels(monkeypatch, shape, cluster):
    fit = linreg.lm("y ~ x + z + g + factor(year)", panel(*shape), weights="w")
    assert_same_without_the_shortcut(monkeypatch, fit, cluster)


@pytest.mark.parametrize("cluster", ["g", "g + year"])
def test_glm(monkeypatch, cluster):
    fit = linreg.glm("count ~ x + z + g", panel(), family="poisson")
    assert_same_without_the_shortcut(monkeypatch, fit, cluster)


@pytest.mark.parametrize("unit", [1, 1e7])
def test_negative_eigenvalues(monkeypatch, unit):
    data = panel(3, 0.9).assign(z=lambda data: unit * data["z"])
    fit = linreg.lm("y ~ poly(x, 5) + z * w + g", data)
    robust = assert_same_without_the_shortcut(monkeypatch, fit, "state + year")
    assert "negative eigenvalues" in str(robust.summary())


def test_chunks():
    data = panel()
    whole, chunked = (
        linreg.lm("y ~ x + z + g", rows).robust(cluster="state").vcov()
        for rows in (data, lambda: (data.iloc[i::3] for i in range(3)))
    )
    np.testing.assert_allclose(chunked, whole)


def test_levels_that_the_columns_do_not_span(monkeypatch):
    fit = linreg.lm("y ~ x + C(g, helmert, 50)", panel())
    assert_same_without_the_shortcut(monkeypatch, fit, "g", is_taken=False)


def test_saved(tmp_path):
    fit = linreg.lm("y ~ x + z + g", data := panel()).robust(cluster="g")
    fit.save(tmp_path / "fit.linreg")
    np.testing.assert_allclose(linreg.load(tmp_path / "fit.linreg", data=data).vcov(), fit.vcov())
