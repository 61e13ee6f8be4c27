"""The conditions for a minimum, checked from the raw rows on awkward designs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from linreg.errors import LinregError
from linreg.kinds.penalized.solve.gaussian import Gaussian
from linreg.kinds.penalized.solve.generalized import Generalized
from linreg.kinds.penalized.solve.path import path_of, solved_at
from linreg.kinds.penalized.solve.scaling import Penalty
from linreg.solve.triangle import triangular

MEANS = {"gaussian": lambda eta: eta, "binomial": expit, "poisson": np.exp}


def columns(kind, random):
    if kind == "wide":
        return random.normal(size=(25, 300)) + random.normal(size=(25, 1))
    if kind == "genotypes":
        return random.binomial(2, 0.1, size=(16, 400)).astype(float)
    if kind == "tall":
        return random.normal(size=(1500, 40)) + 0.5 * random.normal(size=(1500, 1))
    if kind == "larger wide":
        return random.normal(size=(130, 900)) + random.normal(size=(130, 1))
    if kind == "larger genotypes":
        return random.binomial(2, 0.02, size=(110, 900)).astype(float)
    if kind == "dummies":
        return np.hstack([np.eye(k)[random.integers(k, size=60)] for k in (2, 3, 7)])
    if kind == "powers":
        return random.uniform(1, 3, size=(80, 1)) ** np.arange(1, 8)
    x = random.normal(size=(70, 6)) * np.logspace(-2, 2, 6) + 50
    return np.c_[x, np.full(70, 0.1), -x[:, 1], x[:, 2] + x[:, 3]]


def problem_of(x, y, weights, family, penalty):
    if family != "gaussian":
        return Generalized.of_rows(x.copy(), y, weights, None, family, penalty)
    if x.shape[1] > len(x):
        return Gaussian.of_rows(np.c_[x, y], weights, penalty)
    rows = np.c_[np.ones(len(y)), x, y] * np.sqrt(weights)[:, None]
    return Gaussian.of_triangle(triangular(rows), len(y), penalty)


def worst_violation(kind, family, alpha, standardize, seed):
    """As a share of the largest slope of the null model, for columns of variance 1."""
    random = np.random.default_rng(seed)
    x = columns(kind, random)
    signal = (x[:, :3] - x[:, :3].mean(axis=0)).sum(axis=1)
    signal /= signal.std() or 1
    y = {
        "gaussian": 5 * signal + random.normal(size=len(x)),
        "binomial": np.r_[0, 1, random.binomial(1, expit(2 * signal[2:]))],
        "poisson": random.poisson(np.exp(1 + signal)),
    }[family].astype(float)
    weights = random.uniform(0.5, 2, len(y))
    shares = weights / weights.sum()
    problem = problem_of(x, y, weights, family, Penalty(alpha, standardize))
    path = path_of(problem)
    extra = path.lambdas[0] * np.array([3e-5, 0.5, 2e-3])
    lambdas = np.r_[path.lambdas[1:], extra]
    b = np.vstack([path.coefficients[1:], solved_at(problem, extra)])

    deviations = x - shares @ x
    spread = np.sqrt(shares @ deviations**2)
    varies = spread > 1e-12
    assert not b[:, 1:][:, ~varies].any()
    unit = spread[varies] if standardize else 1.0
    y_spread = np.sqrt(shares @ (y - shares @ y) ** 2)
    residuals = shares * (y - MEANS[family](b[:, :1] + b[:, 1:] @ x.T))
    slopes, pull = b[:, 1:][:, varies] * unit, residuals @ deviations[:, varies] / unit
    l1 = alpha * lambdas[:, None]
    pull -= (lambdas[:, None] - l1) * slopes / (y_spread if family == "gaussian" else 1)
    excess = np.where(slopes, np.abs(pull - l1 * np.sign(slopes)), np.abs(pull) - l1)
    return max((excess * unit / spread[varies]).max(), np.abs(residuals.sum(1)).max()) / y_spread


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("alpha", [1, 0.3, 0])
@pytest.mark.parametrize("family", MEANS)
@pytest.mark.parametrize("kind", ["wide", "genotypes", "dummies", "powers", "dependent"])
def test_every_solution_is_a_minimum(kind, family, alpha, standardize):
    tolerance = 1e-9 if family == "gaussian" else 1e-5
    assert worst_violation(kind, family, alpha, standardize, seed=0) < tolerance


def sample():
    random = np.random.default_rng(1)
    x = random.normal(size=(50, 4))
    return x, x[:, 0] + random.normal(size=50), np.ones(50)


@pytest.mark.parametrize("alpha", [1, 0])
def test_no_penalty_gives_least_squares(alpha):
    x, y, weights = sample()
    found = solved_at(problem_of(x, y, weights, "gaussian", Penalty(alpha)), np.zeros(1))
    assert_allclose(found[0], np.linalg.lstsq(np.c_[weights, x], y, rcond=None)[0], rtol=1e-12)


def test_the_lasso_gives_equal_columns_to_the_first():
    x, y, weights = sample()
    plain = path_of(problem_of(x, y, weights, "gaussian", Penalty()))
    doubled = path_of(problem_of(np.c_[x, 3 - 2 * x], y, weights, "gaussian", Penalty()))
    assert_allclose(doubled.coefficients[:, :5], plain.coefficients, atol=1e-12)
    assert not doubled.coefficients[:, 5:].any()


@pytest.mark.parametrize("unit", [1e-170, 1e170])
def test_units_do_not_matter(unit):
    x, y, weights = sample()
    plain, scaled = (
        path_of(problem_of(x * u, y * u, weights, "gaussian", Penalty(0.5))) for u in (1, unit)
    )
    assert_allclose(scaled.lambdas, plain.lambdas * unit)
    assert_allclose(scaled.coefficients[:, 1:], plain.coefficients[:, 1:], atol=1e-12)


@pytest.mark.parametrize("alpha", [1, 0])
@pytest.mark.parametrize("family", MEANS)
def test_constant_columns_leave_the_mean(family, alpha):
    x, y, weights = sample()
    problem = problem_of(0 * x + 3, 1.0 * (y > 0), weights, family, Penalty(alpha))
    for b in path_of(problem).coefficients, solved_at(problem, np.array([1.0, 0.0])):
        assert_allclose(MEANS[family](b[:, 0]), np.mean(y > 0))
        assert not b[:, 1:].any()


def test_separation_needs_a_penalty():
    x, _, weights = sample()
    problem = problem_of(x, 1.0 * (x[:, 0] > 0), weights, "binomial", Penalty())
    assert np.isfinite(solved_at(problem, np.array([1e-8]))).all()
    with pytest.raises(LinregError, match="separate"):
        solved_at(problem, np.zeros(1))


@pytest.mark.parametrize("outcome", [0, 1])
def test_a_level_with_one_outcome_needs_a_penalty(outcome):
    x, y, _ = sample()
    flag = np.arange(50) < 5
    problem = problem_of(
        np.c_[x, flag], np.where(flag, outcome, y > 0), None, "binomial", Penalty()
    )
    with pytest.raises(LinregError, match="separate"):
        solved_at(problem, np.zeros(1))


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize("far", [1e9, 3e11, 1e13])
def test_a_far_row_costs_the_others_no_digits(far, side):
    x, y, _ = sample()
    x[7, 0], y[7] = side * far, side
    found, without = (
        solved_at(problem_of(a, 1.0 * (b > 0), None, "binomial", Penalty(0, False)), np.zeros(1))
        for a, b in [(x, y), (np.delete(x, 7, axis=0), np.delete(y, 7))]
    )
    assert_allclose(found, without, atol=1e-8)


@pytest.mark.parametrize("alpha", [1, 0.5])
@pytest.mark.parametrize("family", MEANS)
@pytest.mark.parametrize("kind", ["tall", "larger wide", "larger genotypes"])
def test_working_sets_and_updated_factors_lose_nothing(kind, family, alpha):
    tolerance = 1e-9 if family == "gaussian" else 1e-5
    assert worst_violation(kind, family, alpha, True, seed=1) < tolerance


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("alpha", [1, 0.3])
@pytest.mark.parametrize("spacing", ["even", "uneven"])
def test_extrapolated_solutions_are_those_found_one_at_a_time(family, alpha, spacing):
    random = np.random.default_rng(2)
    x = random.normal(size=(300, 12)) + random.normal(size=(300, 1))
    y = 1.0 * (x[:, 0] - x[:, 1] > random.logistic(size=300))
    problem = problem_of(x, y, None, family, Penalty(alpha))
    steps = np.full(40, 0.12) if spacing == "even" else random.choice([0, 1e-9, 0.1, 0.3], 40)
    path = path_of(problem, problem.largest_lambda * np.exp(-steps.cumsum()))
    for k in range(4, 40, 5):
        alone = path_of(problem, path.lambdas[[k, k, k]])
        assert_allclose(path.coefficients[k], alone.coefficients[-1], atol=2e-6)
        assert_allclose(path.explained[k], alone.explained[-1], atol=1e-6)
