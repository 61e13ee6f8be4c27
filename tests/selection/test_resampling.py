"""Cross-validation and the bootstrap, against plain loops that refit."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import LinregWarning, glm, knnreg, lm, regsubsets


def by_refitting(fitter, data, response, cost):
    """The cost of each fitted row, by its fold."""
    used = data.loc[fitter(data).fitted().index]
    costs = {}
    for fold, test in used.groupby("fold"):
        fit = fitter(used[used.fold != fold])
        predicted = fit.predict(test, **({} if hasattr(fit, "k") else {"type": "response"}))
        costs[fold] = cost(test[response], predicted)
    return pd.concat(costs)


FITTERS = {
    "missing rows": lambda d: lm("y ~ a + gappy", d),
    "subset": lambda d: lm("y ~ ns(a, 3) + f", d, subset="c > -1"),
    "aliased": lambda d: lm("y ~ a + b + twin", d),
    "weights and offset": lambda d: lm("y ~ bs(a, 4)", d, weights="w", offset="o"),
    "cut": lambda d: lm("y ~ cut(a, c(-9, 0, 1, 9))", d),
    "scale with no margin": lambda d: lm("y ~ scale(a):b", d),
    "a learned threshold": lambda d: lm("y ~ I(a > median(a))", d),
    "gaussian glm": lambda d: glm("y ~ poly(a, 2)", d, weights="w"),
    "binomial": lambda d: glm("yes ~ a + gappy", d, family="binomial"),
    "knn": lambda d: knnreg("y ~ a + f + gappy", d, k=3),
    "scaled knn": lambda d: knnreg("y ~ a + o", d, scale=True),
    "knn on scale()": lambda d: knnreg("y ~ scale(a) + o", d),
}


@pytest.mark.parametrize("name", FITTERS)
@pytest.mark.parametrize("cost", [None, lambda y, p: abs(y - p)], ids=["squared", "absolute"])
def test_cv_is_refitting_without_each_fold(name, cost, made_up):
    fit = FITTERS[name](made_up)
    response = fit.formula.split()[0]
    costs = by_refitting(FITTERS[name], made_up, response, cost or (lambda y, p: (y - p) ** 2))
    found = fit.cv("fold", cost=cost)
    assert found.error == pytest.approx(costs.mean())
    assert_allclose(found.by_fold, costs.groupby(level=0).mean(), rtol=1e-6)


@pytest.mark.parametrize("name", ["missing rows", "aliased", "gaussian glm", "knn"])
def test_the_shortcut_for_leave_one_out_is_exact(name, made_up):
    fit, mean_cost = FITTERS[name](made_up), lambda y, p: np.mean(abs(y - p))
    by_row = fit.cv(np.arange(fit.nobs), cost=mean_cost).by_fold
    found = fit.cv("loo", cost=mean_cost).by_fold
    assert_allclose(found, by_row)
    assert found.index.equals(fit.fitted().index)


def test_even_breaks_are_learned_in_each_fold_and_open_at_the_ends(made_up):
    errors = []
    for fold, test in made_up.groupby("fold"):
        train = made_up[made_up.fold != fold]
        inner = np.linspace(train.a.min(), train.a.max(), 4)[1:-1]
        means = train.y.groupby(inner.searchsorted(train.a)).mean().to_numpy()
        errors.append(np.mean((test.y - means[inner.searchsorted(test.a)]) ** 2))
    found = lm("y ~ cut(a, 3)", made_up).cv("fold")
    assert_allclose(found.by_fold, errors)
    assert found.se == pytest.approx(np.std(errors, ddof=1) / 2)


@pytest.mark.parametrize("folds", ["fold", "loo"])
@pytest.mark.parametrize(
    "formula", ["y ~ a + f", "y ~ ns(a, knots = 0, Boundary.knots = c(-3, 3))"]
)
def test_rows_of_zero_weight_do_not_count(formula, folds, made_up):
    weighted = lm(formula, made_up, weights="w * (c > -1)")
    fewer = lm(formula, made_up[made_up.c > -1], weights="w")
    assert weighted.cv(folds).error == pytest.approx(fewer.cv(folds).error)


def test_labels_may_be_given_for_all_rows_or_for_the_fitted_ones(made_up):
    fit, labels = lm("y ~ gappy", made_up), made_up.fold
    forms = [labels[::-1], labels.to_numpy(), labels[made_up.gappy.notna()].tolist()]
    assert [fit.cv(form).error for form in forms] == [fit.cv("fold").error] * 3


@pytest.mark.parametrize("right_side", ["a + b + c + f", "ns(a, 2) + poly(b, 2) + e"])
@pytest.mark.parametrize("options", [{}, {"method": "forward", "by": "term", "weights": "w"}])
def test_a_search_is_redone_in_each_fold(right_side, options, made_up):
    def search(data):
        return regsubsets(f"y ~ {right_side}", data, **options)

    for size, error in search(made_up).cv("fold").error.items():
        costs = by_refitting(lambda d, size=size: search(d).model(size), made_up, "y", np.subtract)
        assert error == pytest.approx(np.mean(costs**2))


def test_a_seed_repeats_and_another_differs(made_up):
    fit = lm("y ~ a", made_up)
    assert fit.cv(seed=3).error == fit.cv(seed=3).error != fit.cv(seed=4).error
    assert fit.boot(20, seed=3).equals(fit.boot(20, seed=3))
    assert not fit.boot(20, seed=3).equals(fit.boot(20, seed=4))


@pytest.mark.parametrize("name", ["missing rows", "aliased", "binomial"])
def test_boot_is_refitting_on_resampled_rows(name, made_up):
    fit, random = FITTERS[name](made_up), np.random.default_rng(5)
    used = made_up.loc[fit.fitted().index]
    draws = [random.integers(fit.nobs, size=fit.nobs) for _ in range(20)]
    expected = pd.DataFrame([FITTERS[name](used.iloc[rows]).coef() for rows in draws])
    found = pickle.loads(pickle.dumps(fit.boot(20, seed=5, level=0.9)))
    assert_allclose(found.replicates, expected, atol=1e-6)
    assert_allclose(found["bias"], expected.mean() - fit.coef(), atol=1e-6)
    assert_allclose(found["std. error"], expected.std(), atol=1e-6)
    assert_allclose(found[["5 %", "95 %"]].T, expected.quantile([0.05, 0.95]), atol=1e-6)


def test_boot_leaves_out_resamples_that_lose_a_level(made_up):
    fit = lm("y ~ g", made_up.assign(g=["rare", *made_up.g[1:]]))
    with pytest.warns(LinregWarning, match="left out"):
        replicates = fit.boot(50).replicates
    assert len(replicates) < 50
    assert replicates.notna().all(axis=None)


def test_boot_warns_of_separation_in_resamples(made_up):
    with pytest.warns(LinregWarning, match="separation in"):
        glm("yes ~ a * f + g", made_up, family="binomial").boot(20)
