"""The criterion against its definition, and its derivatives against differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.stats import norm, poisson

from linreg import glmer
from linreg.fitting.generalized.families import family_of
from linreg.kinds.mixed.generalized import precision
from linreg.kinds.mixed.generalized.laplace import Integrand, Laplace, RandomLayout
from linreg.kinds.mixed.generalized.quadrature import AdaptiveQuadrature
from linreg.kinds.mixed.generalized.responses import Responses

N = 120
RANDOM = np.random.default_rng(0)
X = np.array([np.ones(N), RANDOM.uniform(-1, 1, N)])
A, B = RANDOM.integers(18, size=N), RANDOM.integers(5, size=N)
DESIGNS = {
    "scalar": [(A, X[1:])],
    "slope": [(A, X)],
    "crossed": [(A, X[:1]), (B, X), (A, X[1:])],
    "nested": [(A // 6, X), (A, X[:1]), (A // 3, X)],
    "both": [(A, X), (np.arange(N), X[:1]), (B, X), (A // 4, X[:1])],
}
INTERCEPTS = {
    ("binomial", "logit"): 0.2,
    ("binomial", "probit"): 0.2,
    ("binomial", "cloglog"): 0.2,
    ("binomial", "cauchit"): 0.2,
    ("binomial", "log"): -4.0,
    ("poisson", "log"): 2.0,
    ("poisson", "sqrt"): 3.0,
    ("poisson", "identity"): 9.0,
}


def point_of(design, family="binomial", link="logit"):
    random, layout = np.random.default_rng(1), RandomLayout(DESIGNS[design])
    mean = family_of(family, link).link.inverse(np.full(N, INTERCEPTS[family, link]))
    y = 1.0 * (random.poisson(mean) if family == "poisson" else random.binomial(1, mean))
    responses = Responses(family_of(family, link), y, random.uniform(1, 2, N))
    theta = random.uniform(0.2, 0.5, len(layout.theta_rows))
    integrand = Integrand(layout, X[:, layout.order], 0.0, responses)
    return Laplace(integrand, np.array([INTERCEPTS[family, link], 0.1, *theta]))


def assert_derivatives(point):
    hessian, steps = point.hessian, 1e-5 * np.eye(len(point.parameters))
    pairs = [[point.moved(point.parameters + side * step) for side in (1, -1)] for step in steps]
    assert_allclose(point.gradient, [(a.value - b.value) / 2e-5 for a, b in pairs], 1e-4, 1e-4)
    assert_allclose(hessian, [(a.gradient - b.gradient) / 2e-5 for a, b in pairs], 1e-4, 1e-3)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(("family", "link"), INTERCEPTS)
def test_laplace(design, family, link):
    assert_derivatives(point_of(design, family, link))


@pytest.mark.parametrize(("family", "link"), INTERCEPTS)
def test_quadrature(family, link):
    centre = point_of("scalar", family, link)
    assert_derivatives(AdaptiveQuadrature(centre, 4))
    assert AdaptiveQuadrature(centre, 1).value == pytest.approx(centre.value, abs=1e-7)


@pytest.mark.parametrize("design", ["crossed", "both"])
@pytest.mark.parametrize("paired_density", [0, 2])
def test_sparse_products_in_blocks_or_by_pairs_give_the_same(design, paired_density, monkeypatch):
    dense = point_of(design).hessian
    monkeypatch.setattr(precision, "MAX_PAIRED_DENSITY", paired_density)
    monkeypatch.setattr(precision, "MIN_DENSITY", 2)
    monkeypatch.setattr(precision, "MAX_BLOCK", 50)
    assert_allclose(point_of(design).hessian, dense, atol=1e-9)


@pytest.mark.parametrize("design", DESIGNS)
def test_the_elimination_is_that_of_the_whole_matrix(design):
    point = point_of(design)
    layout, columns = point.layout, []
    for span, codes in zip(layout.spans, layout.codes, strict=True):
        indicators = np.equal.outer(np.unique(codes), layout.cells.each(codes))
        columns += [indicators * row for row in point.A[span]]
    whole = np.vstack(columns)
    H = np.eye(len(whole)) + whole * point.rows.expected @ whole.T
    assert point.factor.log_det == pytest.approx(np.linalg.slogdet(H)[1])
    leverages = sum(layout.spread(point.A, u) ** 2 for u in point.factor.loadings())
    assert_allclose(leverages, (whole * np.linalg.solve(H, whole)).sum(axis=0))


COUNTS = {"y": RANDOM.poisson(np.exp(X[1] + RANDOM.normal(size=18)[A])), "x": X[1], "g": A}


def test_many_nodes_give_the_integral():
    fit = glmer("y ~ x + (1 | g)", COUNTS, "poisson", nAGQ=40)
    eta, sd = fit.predict(re_form="~0").to_numpy(), fit.var_corr()["sdcor"][0]

    def likelihood(u, rows):
        return poisson.pmf(COUNTS["y"][rows], np.exp(eta[rows] + sd * u)).prod() * norm.pdf(u)

    integrals = [quad(likelihood, -7, 7, (g == A,), epsabs=0)[0] for g in np.unique(A)]
    assert fit.loglik == pytest.approx(np.log(integrals).sum(), abs=1e-6)


def test_holding_a_coefficient_at_an_end_of_its_interval_is_an_offset():
    fit = glmer("y ~ x + (1 | g)", COUNTS, "poisson")
    for end in fit.confint("x").to_numpy()[0]:
        held = glmer(f"y ~ offset({end} * x) + (1 | g)", COUNTS, "poisson")
        assert 2 * (fit.loglik - held.loglik) == pytest.approx(norm.ppf(0.975) ** 2, abs=1e-4)
