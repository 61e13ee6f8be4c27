"""lmer beside lmerTest, on unbalanced data with nested and crossed groups."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import ndtri

from linreg import lmer
from linreg.errors import held_warnings
from linreg.kinds.mixed.linear import problem, search, solution

RECORDED = json.loads(Path(__file__).with_name("recorded.json").read_text())
ROWS = pd.DataFrame(RECORDED["data"])
FITS = RECORDED["fits"]
each_fit = pytest.mark.parametrize(
    "r", FITS, ids=[f"{i} {r['formula']}" for i, r in enumerate(FITS)]
)


def fit_of(r):
    with held_warnings():  # one of them is singular
        return lmer(r["formula"], ROWS, REML=r["REML"], weights="w" if r["weighted"] else None)


def assert_table(found, expected, rtol=1e-4):
    assert_allclose(found.to_numpy(float), np.array(expected, float), rtol, atol=2e-6)


@each_fit
def test_estimates(r):
    fit = fit_of(r)
    assert_allclose(fit.loglik, r["loglik"], rtol=1e-9)
    assert_table(fit.summary().coefficients, r["coefficients"])
    assert_table(fit.var_corr()["sdcor"], r["sdcor"])
    assert list(fit.ranef()) == list(r["ranef"])
    for grouping, expected in r["ranef"].items():
        assert_allclose(fit.ranef()[grouping], expected, atol=1e-4)
    assert_table(fit.fitted().head(6), r["fitted"])


@each_fit
def test_errors_of_the_effects(r):
    fit = fit_of(r)
    assert_allclose(fit._fit.conditional_variances()[0][:, 0, 0], r["first_variances"], rtol=1e-4)
    assert_table(fit.predict(ROWS.head(6), se_fit=True)["se_fit"], r["se_fit"])


@each_fit
def test_fixed_terms(r):
    fit = fit_of(r)
    for kind, expected in enumerate(r["anova"], 1):
        if kind == 3 or not r["weighted"]:  # lmerTest leaves the weights out of its hypotheses
            assert_table(fit.anova(type=kind), expected)
    if "adjusted" in r:
        assert_table(fit.summary(ddf="Kenward-Roger").coefficients, r["adjusted"])
        assert_table(fit.anova(ddf="Kenward-Roger"), r["adjusted_anova"])


@each_fit
def test_random_terms(r):
    found, expected = fit_of(r).ranova(), np.array(r["ranova"]["values"], float)
    gains = found["logLik"].to_numpy() - expected[:, 1]
    assert gains.min() > -1e-6
    assert (gains > 1e-3).sum() <= 1  # one of R's refits may stop short, at a singular point
    assert_table(found[gains < 1e-3], expected[gains < 1e-3], rtol=1e-3)
    assert found.index.tolist() == r["ranova"]["rows"]


@pytest.mark.parametrize("r", FITS[5:7], ids=["slopes", "three groupings"])
def test_the_methods_for_many_crossed_groups_give_the_same(r, monkeypatch):
    monkeypatch.setattr(problem, "MIN_SPARSE_VALUES", 0)
    monkeypatch.setattr(problem, "MAX_DENSE_VALUES", 0)
    monkeypatch.setattr(problem, "SPARSE_SHARE", 2.0)
    monkeypatch.setattr(search, "MAX_EXACT_EFFECTS", 0)
    monkeypatch.setattr(solution, "MAX_PROBE_VALUES", 1)
    fit = fit_of(r)
    assert_allclose(fit.loglik, r["loglik"], rtol=1e-9)
    assert_table(fit.summary(ddf="Kenward-Roger").coefficients, r["adjusted"], rtol=2e-3)
    assert_table(fit.summary().coefficients, r["coefficients"], rtol=2e-3)


@pytest.mark.parametrize("by_reml", [True, False])
def test_the_method_for_many_crossed_intercepts_gives_the_same(by_reml, monkeypatch):
    def tables():
        fit = lmer("y ~ a + x + (1 | room) + (1 | item) + (0 + x | item)", ROWS, REML=by_reml)
        return fit.summary().coefficients, fit.emmeans("a")[["SE", "df"]]

    expected = tables()
    monkeypatch.setattr(problem, "MIN_SPARSE_VALUES", 0)
    monkeypatch.setattr(problem, "SPARSE_SHARE", 2.0)
    monkeypatch.setattr("linreg.kinds.mixed.blocks.STRIP", 3)
    for found, table in zip(tables(), expected, strict=True):
        assert_allclose(found, table, rtol=1e-6)


def hard(case):
    """The formula and the rows that record.R makes."""
    state = 1 + case * 7919

    def uniform(n):
        nonlocal state
        return np.array([state := state * 48271 % 2147483647 for _ in range(n)]) / 2147483647

    uniform(3)
    groups = 4 + case % 7
    n = groups * (4 + case % 3)
    g = np.r_[:groups, (groups * uniform(n - groups) ** 2).astype(int)]
    h, x, z = (4 * uniform(n)).astype(int), ndtri(uniform(n)), ndtri(uniform(n))
    sizes = 10 ** (2 * uniform(3) - 1.3)
    y = x + sizes[0] * ndtri(uniform(groups))[g] + sizes[1] * x * ndtri(uniform(groups))[g]
    y += sizes[2] * ndtri(uniform(4))[h] * (case % 5 > 2) + ndtri(uniform(n))
    terms = ["(x | g)", "(x | g)", "(x + z | g)", "(x | g) + (1 | h)", "(x || g) + (1 | g:h)"]
    return f"y ~ x + {terms[case % 5]}", pd.DataFrame({"y": y, "x": x, "z": z, "g": g, "h": h})


def test_it_is_never_worse_than_the_best_of_three_optimizers_in_any_units():
    worse = {}
    for case, best in enumerate(RECORDED["hard"]):
        formula, rows = hard(case)
        unit, by_reml = 10.0 ** (case % 11 - 5), case % 2 == 0
        rows["x"] = unit * (rows.x + (0 if "||" in formula else 10 ** (case % 4)))
        with held_warnings() as notes:
            fit = lmer(formula, rows, REML=by_reml)
        excess = -2 * fit.loglik - 2 * np.log(unit) * by_reml - best
        if excess > 1e-6 or any("converge" in note for note in notes):
            worse[case] = excess
    assert not worse
