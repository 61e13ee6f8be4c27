"""Separation is found and named under every link, and only where it exists."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

from linreg import LinregWarning, glm

LINKS = ["logit", "probit", "cloglog", "cauchit"]


def sample(n, seed=0):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, n))
    return pd.DataFrame({"x": x, "z": z, "g": np.resize(list("ab"), n), "y": rng.integers(0, 2, n)})


def named_terms(d, formula="y ~ x + z + g", family="binomial", **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        glm(formula, d, family=family, **options)
    assert {warning.category.__name__ for warning in caught} <= {"LinregWarning"}
    notes = [str(warning.message) for warning in caught]
    found = [note for note in notes if note.startswith("There is separation by ")]
    return set(found[0].split(" by ")[1].split(": ")[0].split(", ")) if found else set()


def by_a_number(d):
    return d.assign(y=d.x > 0.2), {"x"}


def by_a_number_with_ties(d):
    x = d.x.round()
    return d.assign(x=x, y=np.where(x == 0, d.y, x > 0)), {"x"}


def by_a_rare_level(d):
    return d.assign(g=d.g.mask(d.index < 2, "c"), y=d.y.mask(d.index < 2, 1)), {"g"}


def by_a_combination(d):
    return d.assign(y=d.x + d.z > 0), {"x", "z"}


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("n", [80, 2000])
@pytest.mark.parametrize(
    "separate", [by_a_number, by_a_number_with_ties, by_a_rare_level, by_a_combination]
)
def test_the_terms_are_named(separate, n, link):
    d, terms = separate(sample(n))
    assert named_terms(d, link=link) == terms


@pytest.mark.parametrize("link", LINKS)
def test_small_samples_agree_with_a_linear_program(link):
    verdicts = set()
    for seed in range(12):
        d = sample(8, seed)
        signed = np.c_[np.ones(8), d.x, d.z, d.g == "b"] * (2 * d[["y"]].to_numpy() - 1)
        best = linprog(-signed.sum(axis=0), -signed, np.zeros(8), bounds=(-1, 1))
        verdicts.add(is_separated := bool(-best.fun > 1e-6))
        assert bool(named_terms(d, link=link)) == is_separated, seed
    assert verdicts == {True, False}


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("extreme", [50, 1e4, 999_999])
def test_an_extreme_row_is_no_separation(link, extreme):
    d = sample(100)
    d["y"] = (d.x + np.random.default_rng(1).logistic(size=100) > 0) * 1
    d.loc[0, ["x", "y"]] = extreme, 1
    assert named_terms(d, link=link) == set()


@pytest.mark.parametrize("link", LINKS)
def test_the_least_overlap_is_no_separation(link):
    y = np.arange(200) >= 100
    y[[99, 100]] = True, False
    assert named_terms({"x": np.arange(200), "y": y}, "y ~ x", link=link) == set()


@pytest.mark.parametrize("family", ["poisson", "quasipoisson", "binomial"])
def test_a_level_of_zeros_under_the_log_link(family):
    d = sample(40)
    assert named_terms(d.assign(y=d.y * (d.g == "a")), "y ~ g", family, link="log") == {"g"}


def test_a_response_of_one_value():
    assert named_terms(sample(20).assign(y=1)) == {"(Intercept)"}


def test_a_row_without_weight_does_not_undo_separation():
    d, terms = by_a_number(sample(80))
    d.loc[d.x.idxmax(), "y"] = False
    assert named_terms(d, weights=(d.x < d.x.max()) * 1.0) == terms


@pytest.mark.parametrize("link", ["sqrt", "identity"])
def test_a_level_of_zero_counts_is_at_the_edge_of_the_range(link):
    """Whether its mean lands on zero, or a rounding error to either side of it."""
    for first, last in np.random.default_rng(0).integers(1, 9, (40, 2, 3)):
        data = {"g": list("aaabbbccc"), "y": [*first, 0, 0, 0, *last]}
        with pytest.warns(LinregWarning, match="edge of the family's range"):
            glm("y ~ g", data, family="poisson", link=link)
