from itertools import combinations
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from linreg import bestglm, glm, lm, model_matrix, regsubsets
from linreg.formula.formula import parse_formula
from linreg.selection.pool import Pool

quick = settings(derandomize=True, deadline=None, max_examples=10, database=None)

seeds = st.integers(0, 10_000)
sizes = st.none() | st.integers(1, 4)
right_sides = st.sampled_from(
    [
        "a + b + two + three + five",
        "a * three + b + five",
        "a * b + two * three",
        "poly(a, 3) + b + c + three",
        "a + b + twin + three",
        "(a + b + two)^2",
        "a * two + b + c",
    ]
)
recoded_right_sides = st.sampled_from(["0 + a + two + three + five", "a:two + a:three + b"])


def random_data(seed, family="gaussian", n=150):
    random = np.random.default_rng(seed)
    numbers = random.normal(size=(n, 3)) + random.normal(size=(n, 1))
    data = pd.DataFrame(numbers, columns=["a", "b", "c"]).eval("twin = a + b")
    signal = numbers @ random.normal(0, 0.15, 3)
    for name, count in {"two": 2, "three": 3, "five": 5}.items():
        codes = random.permutation(n) % count
        data[name] = pd.Categorical(codes)
        signal += random.normal(0, 0.25, count)[codes]
    responses = {
        "gaussian": random.normal(signal),
        "binomial": random.binomial(1, 1 / (1 + np.exp(-signal))),
        "poisson": random.poisson(np.exp(signal)),
    }
    return data.assign(y=responses[family])


def hierarchical_fits(right_side, data, family, nvmax):
    """Each size's fits, from every set of terms that has the parts of its interactions."""
    fitter = lm if family == "gaussian" else lambda *given: glm(*given, family=family)
    terms = {":".join(term): set(term) for term in parse_formula(f"~ {right_side}").terms}
    intercept = "0" if right_side.startswith("0") else "1"
    return {
        size: [
            fitter(f"y ~ {' + '.join([intercept, *some])}", data)
            for some in combinations(terms, size)
            if all(part in some for term in some for part in terms if terms[part] < terms[term])
        ]
        for size in range(min(nvmax or len(terms), len(terms)) + 1)
    }


@quick
@given(seeds, right_sides, sizes, st.integers(1, 2))
def test_regsubsets_by_column(seed, right_side, nvmax, nbest):
    data = random_data(seed)
    x = model_matrix(f"~ {right_side}", data).to_numpy()
    found = regsubsets(f"y ~ {right_side}", data, nvmax=nvmax, nbest=nbest).summary().rss
    assert found.index.max() == min(nvmax or np.inf, np.linalg.matrix_rank(x) - 1)
    for size in found.index.unique():
        subsets = combinations(range(1, x.shape[1]), size)
        # lstsq gives no RSS for dependent columns, which the search leaves out too.
        every = [np.linalg.lstsq(x[:, [0, *some]], data.y, rcond=1e-10)[1] for some in subsets]
        assert_allclose(found[[size]], np.sort(np.concatenate(every))[:nbest])


@quick
@given(seeds, right_sides, sizes)
def test_regsubsets_by_term(seed, right_side, nvmax):
    data = random_data(seed)
    search = regsubsets(f"y ~ {right_side}", data, nvmax=nvmax, by="term")
    fits = hierarchical_fits(right_side, data, "gaussian", nvmax)
    for size, rss in search.summary().rss.items():
        assert rss == pytest.approx(min(fit.deviance for fit in fits[size]))
        assert search.model(size).bic == pytest.approx(search.criteria()["BIC (likelihood)"][size])


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
@quick
@given(seeds, right_sides | recoded_right_sides, sizes, st.sampled_from(["AIC", "BIC"]))
def test_bestglm(family, seed, right_side, nvmax, ic):
    data = random_data(seed, family)
    found = bestglm(f"y ~ {right_side}", data, family=family, ic=ic, nvmax=nvmax)
    least = {
        size: min(getattr(fit, ic.lower()) for fit in fits)
        for size, fits in hierarchical_fits(right_side, data, family, nvmax).items()
    }
    assert getattr(found.best_model, ic.lower()) == pytest.approx(min(least.values()))
    if "twin" not in right_side:  # a subset with an idle term may be passed over
        assert found.subsets[ic].to_dict() == pytest.approx(least)


@quick
@given(seeds, right_sides, sizes)
def test_bestglm_s_way_for_many_terms_allows_for_their_widths(seed, right_side, nvmax):
    formula, data = f"y ~ {right_side}", random_data(seed)
    expected = bestglm(formula, data, nvmax=nvmax).best_model.bic
    with patch("linreg.kinds.subsets.best_terms.MANY_TERMS", 0):
        assert bestglm(formula, data, nvmax=nvmax).best_model.bic == pytest.approx(expected)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize(("ic", "folds"), [("CV", 10), ("LOOCV", "loo")])
def test_bestglm_cross_validates_the_least_deviance_of_each_size(family, ic, folds):
    data = random_data(1, family, n=30)
    fits = hierarchical_fits("a + b + two", data, family, None).values()
    errors = [min(rivals, key=lambda fit: fit.deviance).cv(folds).error for rivals in fits]
    found = bestglm("y ~ a + b + two", data, family=family, ic=ic)
    assert_allclose(found.subsets[ic], errors, rtol=1e-6)
    assert found.best_model.cv(folds).error == pytest.approx(min(errors))


def test_bestglm_fits_few_of_the_subsets(monkeypatch):
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(300, 14))).add_prefix("x")
    data["y"] = data.x0 + data.x1 - data.x2 + random.logistic(size=300) > 0
    fits, fit = [], Pool.fit
    monkeypatch.setattr(Pool, "fit", lambda *given, **near: fits.append(1) or fit(*given, **near))
    assert bestglm("y ~ .", data, family="binomial").best_model.formula == "y ~ x0 + x1 + x2"
    assert len(fits) < 2**14 / 30
