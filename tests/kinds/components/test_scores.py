import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import linreg
from linreg import load, load_data, loadings, pcr, plsr, scores

CASES = json.loads(Path(__file__).with_name("recorded.json").read_text())
HITTERS = load_data("Hitters").dropna()
FORMULA = "Salary ~ Hits + Years + Walks + League"
both_methods = pytest.mark.parametrize("method", [pcr, plsr])


@pytest.mark.parametrize("case", CASES, ids=lambda c: f"{c['method']}-{c['scale']}-{c['rows']}")
def test_same_as_pls(case):
    data = HITTERS[[*case["columns"], "Salary"]].head(case["rows"])
    fit = getattr(linreg, case["method"])("Salary ~ .", data, scale=case["scale"], ncomp=4)
    signs = np.sign(np.sum(loadings(fit).to_numpy() * case["loadings"], axis=0))
    assert case["method"] == "pcr" or (signs == 1).all()
    assert_allclose(loadings(fit) * signs, case["loadings"], rtol=1e-7)
    assert_allclose(scores(fit).head() * signs, case["scores"], rtol=1e-7)
    assert_allclose(scores(fit, HITTERS.tail(2)) * signs, case["new_scores"], rtol=1e-7)
    assert scores(fit).index.equals(data.index)


@both_methods
@pytest.mark.parametrize("formula", [FORMULA, f"{FORMULA} + I(0 * Hits)", f"{FORMULA} - 1"])
def test_a_weighted_regression_on_the_scores_is_the_fit(method, formula):
    fit = method(formula, HITTERS, scale=True, ncomp=2, weights="Years")
    on_scores = linreg.lm("y ~ .", fit.scores().assign(y=HITTERS.Salary), weights=HITTERS.Years)
    assert_allclose(on_scores.fitted(), fit.fitted())
    assert np.isfinite(fit.loadings()).all(axis=None)


@both_methods
def test_chunks_and_files_give_the_same(method, tmp_path):
    fit = method(FORMULA, HITTERS, scale=True, ncomp=3)
    fit.save(tmp_path / "fit")
    chunked = method(FORMULA, lambda: iter([HITTERS[:99], HITTERS[99:]]), scale=True, ncomp=3)
    for other in chunked, load(tmp_path / "fit"):
        assert_allclose(other.loadings(), fit.loadings(), rtol=1e-8)
        assert_allclose(other.scores(HITTERS), fit.scores(), rtol=1e-8)


def test_a_wide_fit_saves_nothing_of_its_columns(tmp_path):
    fit = pcr(FORMULA, few := HITTERS.head(4))
    fit.save(tmp_path / "fit")
    with pytest.raises(linreg.LinregError, match=r"load\(path, data=\)"):
        load(tmp_path / "fit").loadings()
    assert_allclose(load(tmp_path / "fit", data=few).loadings(), fit.loadings())
