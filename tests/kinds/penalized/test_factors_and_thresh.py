from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from linreg import LinregError, LinregWarning, glmnet, lasso, lm, load, load_data, ridge, set_seed

SEATS, HITTERS = load_data("Carseats"), load_data("Hitters").dropna()
FORMULA = "Sales ~ Price + ShelveLoc + Age"


@pytest.mark.parametrize(
    "factors",
    [
        {"ShelveLoc": 0, "Age": 2},
        {"ShelveLocGood": 0, "ShelveLocMedium": 0, "Age": 2},
        pd.Series({"Age": 2, "ShelveLoc": 0}),
        np.array([10, 0, 0, 20]),
    ],
)
def test_factors_go_by_term_column_or_position_and_only_their_ratios_count(factors):
    expected = lasso(FORMULA, SEATS, penalty_factor=[1, 0, 0, 2])
    assert_allclose(lasso(FORMULA, SEATS, penalty_factor=factors).coef(), expected.coef())


def test_a_path_starts_from_least_squares_on_the_unpenalized_columns():
    first = lasso(FORMULA, SEATS, penalty_factor={"ShelveLoc": 0}).coef().iloc[:, 0]
    assert_allclose(first[first != 0], lm("Sales ~ ShelveLoc", SEATS).coef())


@settings(derandomize=True, max_examples=30, deadline=None)
@given(
    st.integers(0, 1000),
    st.sampled_from([5, 60]),
    st.sampled_from([0, 0.5, 1]),
    st.sampled_from(["gaussian", "poisson"]),
)
def test_every_solution_is_a_minimum_even_with_repeated_columns(seed, width, alpha, family):
    random = np.random.default_rng(seed)
    x = random.normal(size=(30, width))
    x[:, 3] = x[:, random.integers(3)]
    x, y = (x - x.mean(axis=0)) / x.std(axis=0), random.poisson(np.exp(1 + x[:, 1] / 2))
    factors = np.r_[0, random.uniform(0.1, 3, width - 1)]
    fit = glmnet("y ~ x", {"x": x, "y": y}, alpha=alpha, family=family, penalty_factor=factors)
    s = fit.lambdas[len(fit.lambdas) // 2]
    b, sizes = fit.coef(s).to_numpy()[1:], s * factors / factors.mean()
    unit = y.std() if family == "gaussian" else 1
    pull = fit.residuals(s).to_numpy() @ x / 30 - (1 - alpha) * sizes * b / unit
    excess = np.where(b, np.abs(pull - alpha * sizes * np.sign(b)), np.abs(pull) - alpha * sizes)
    assert excess.max() < 1e-6


@pytest.mark.parametrize("options", [{"penalty_factor": [0, 1, np.inf, 2]}, {"thresh": 1e-3}])
def test_files_and_chunks_keep_the_options(options, tmp_path):
    fit = lasso(FORMULA, SEATS, **options)
    fit.save(tmp_path / "fit")
    chunked = lasso(FORMULA, lambda: iter([SEATS[:150], SEATS[150:]]), **options)
    for other in load(tmp_path / "fit"), chunked:
        assert_allclose(other.coef(0.123), fit.coef(0.123))
    assert repr(load(tmp_path / "fit")) == repr(fit)


def test_thresh_gives_the_books_figures():
    train, grid = set_seed(1).sample(263, 131), 10 ** np.linspace(10, -2, 100)
    test = HITTERS.drop(HITTERS.index[train])

    def error(method, thresh, s, exact):
        fit = method("Salary ~ .", HITTERS, subset=train, lambdas=grid, thresh=thresh)
        return round(((test.Salary - fit.predict(test, s, exact=exact)) ** 2).mean(), 1)

    assert error(ridge, 1e-12, 4, exact=False) == 142199.2
    assert error(ridge, 1e-12, 0, exact=True) == 168588.6
    assert error(lasso, 1e-7, 9.286955, exact=False) == 143673.6


@pytest.mark.parametrize(
    "factors",
    [[1, 1], [0] * 4, [np.inf] * 4, [1, -1, 1, 1], [1, np.nan, 1, 1], "Age", 2, [1, [1, 2], 1, 1]],
)
def test_bad_factors(factors):
    with pytest.raises(LinregError, match="each of the 4 columns"):
        lasso(FORMULA, SEATS, penalty_factor=factors)


def test_a_factor_for_no_column():
    with pytest.raises(LinregError, match=r"names .?age.*the model has"):
        lasso(FORMULA, SEATS, penalty_factor={"age": 0})


@pytest.mark.parametrize("thresh", [0, -1, np.nan, "small"])
def test_bad_thresh(thresh):
    with pytest.raises(LinregError, match="thresh"):
        lasso(FORMULA, SEATS, thresh=thresh)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_thresh_says_that_other_families_converge(family):
    fit = partial(lasso, "I(1 * (Sales > 8)) ~ Price + Age", SEATS, family=family)
    with pytest.warns(LinregWarning, match=f"no effect: a {family} path"):
        assert fit(thresh=0.1).coef().equals(fit().coef())


def test_the_adaptive_lasso_takes_coefficients_as_they_come():
    factors = 1 / lm(FORMULA, SEATS).coef().abs()
    by_name, by_place = (
        lasso(FORMULA, SEATS, penalty_factor=given) for given in (factors, factors.tolist()[1:])
    )
    assert_allclose(by_name.coef(), by_place.coef())


@pytest.mark.parametrize("column", ["Sales", "I(Sales > 12)"])
def test_separation_by_an_unpenalized_column(column):
    fit = partial(lasso, f"I(Sales > 8) ~ {column} + Price", SEATS, family="binomial")
    with pytest.raises(LinregError, match="penalty_factor is 0 separate"):
        fit(penalty_factor=[0, 1])
    assert np.isfinite(fit(penalty_factor=[0.01, 1]).coef(0.01)).all()
