"""What a student types from the book's labs works, or the error names what to write."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import ElasticNet

import linreg
from linreg import LinregError, glmnet, lm, p_adjust, pcr, regsubsets, ridge, t_test

HITTERS = linreg.load_data("Hitters").dropna()[["Salary", "Hits", "Years", "Walks"]]
X, Y, TRAIN = HITTERS.drop(columns="Salary"), HITTERS.Salary, np.arange(0, 263, 2)
FORMULA = "Salary ~ ."


@pytest.fixture(scope="module")
def fits():
    methods = {"line": lm, "search": regsubsets, "path": ridge, "components": pcr}
    return SimpleNamespace(**{name: fit(FORMULA, HITTERS) for name, fit in methods.items()})


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        (lambda f: lm(FORMULA, HITTERS, subset=-TRAIN), "np.delete(np.arange(len(data)), train)"),
        (lambda f: lm(FORMULA, HITTERS, subset=~TRAIN), "np.delete("),
        (lambda f: lm(FORMULA, HITTERS, subset="-TRAIN"), "np.delete("),
        (lambda f: glmnet(X, Y), "('y ~ .', x.assign(y=y))"),
        (lambda f: glmnet(x=X, y=Y), "x.assign(y=y)"),
        (lambda f: pcr(X.to_numpy(), Y), "('y ~ x', {'x': x, 'y': y})"),
        (lambda f: pcr(FORMULA, HITTERS, n_components=2), "ncomp="),
        (lambda f: ridge(FORMULA, HITTERS, alpha=0.1), "y.std(ddof=0)"),
        (lambda f: ridge(FORMULA, HITTERS, alphas=[0.1]), "y.std(ddof=0)"),
        (lambda f: f.line.cv(K=10), "cv(10)"),
        (lambda f: f.search.cv(K=10), "cv(10)"),
        (lambda f: f.path.cv(nfolds=10), "cv(10)"),
        (lambda f: f.components.cv(cv=10), "cv(10)"),
        (lambda f: f.line.boot(B=10), "R="),
        (lambda f: f.search.coef(id=2), "coef(6)"),
        (lambda f: f.search.predict(HITTERS, id=2), "predict(new, 6)"),
        (lambda f: f.path.predict(s=4, newx=X), "newdata="),
        (lambda f: f.path.predict(X, s=0, exact=True, x=X, y=Y), "without x and y"),
        (lambda f: p_adjust([0.1], alpha=0.05), "<= alpha"),
        (lambda f: t_test(X.Hits, X.Walks), "for two samples"),
    ],
)
def test_a_call_names_what_to_write(fits, typed, advice):
    with pytest.raises(LinregError, match=re.escape(advice)):
        typed(fits)


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        (lambda f: f.line.cv().delta, "error and adjusted"),
        (lambda f: f.path.lambda_, "fit.lambdas"),
        (lambda f: f.path.cv().cvm, "Use error"),
        (lambda f: t_test("Salary ~ 1", HITTERS).pvalue, "p_value"),
    ],
)
def test_an_attribute_names_what_to_write(fits, typed, advice):
    with pytest.raises(AttributeError, match=advice):
        typed(fits)


def test_the_advice_on_x_and_y_gives_the_same_fit(fits):
    for other in ridge("y ~ .", X.assign(y=Y)), ridge("y ~ x", {"x": X.to_numpy(), "y": Y}):
        assert_allclose(other.coef(), fits.path.coef())


@pytest.mark.parametrize(("alpha", "unit"), [(0, Y.std(ddof=0)), (1, 1)])
@pytest.mark.filterwarnings("ignore::UserWarning")  # ElasticNet would rather not do ridge
def test_the_advice_on_the_scale_of_lambda_gives_scikit_learns_fit(alpha, unit):
    z = (X - X.mean()) / X.std(ddof=0)
    theirs = ElasticNet(2, l1_ratio=alpha, tol=1e-12).fit(z, Y).predict(z)
    assert_allclose(glmnet(FORMULA, HITTERS, alpha=alpha).fitted(2 * unit), theirs, rtol=1e-8)


@pytest.mark.parametrize(("theirs", "ours"), [("fdr_bh", "BH"), ("bonf", "bonferroni")])
def test_statsmodels_names_of_adjustments(theirs, ours):
    assert_allclose(p_adjust([0.01, 0.02, 0.3], theirs), p_adjust([0.01, 0.02, 0.3], ours))
