"""lda, qda, naive_bayes and knn, against R and against their definitions."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from linreg import LinregError, LinregWarning, knn, lda, load, naive_bayes, qda, set_seed
from tests.storage.frozen import assert_file_opens

R = json.loads(Path(__file__).with_name("recorded.json").read_text())
d = pd.DataFrame(R["data"])
BAYES = [lda, qda, naive_bayes]
FORMULA = "y ~ x + log(z) + g"


def test_posteriors_and_scores_are_rs():
    linear = lda(FORMULA, d, prior={"c": 0.5, "a": 0.2, "b": 0.3})
    assert_allclose(linear.fitted(), R["lda"], rtol=1e-9)
    assert_allclose(linear.predict(type="x").abs(), np.abs(R["scores"]), rtol=1e-9)
    assert_allclose(qda(FORMULA, d).fitted(), R["qda"], rtol=1e-9)
    assert_allclose(naive_bayes("y ~ x + z + g", d, laplace=1).fitted(), R["naive_bayes"])
    assert repr(qda("y ~ x + g", d)).splitlines() == R["printout"]


def test_collinear_columns_are_warned_of():
    with pytest.warns(LinregWarning, match="collinear: x, z, I"):
        assert_allclose(lda("y ~ x + z + I(x + z)", d).coef().abs(), np.abs(R["collinear"]))
    with pytest.warns(LinregWarning, match=r"Not used.*I\(2 \* x\)"):
        fit = qda("y ~ x + I(2 * x) + z", d)
    assert_allclose(fit.fitted(), qda("y ~ x + z", d).fitted())
    assert_allclose(fit.covariances()["a"], fit.model_matrix()[d.y == "a"].iloc[:, 1:].cov())


def test_tied_votes_are_drawn_as_in_r():
    r, grid = set_seed(3), d.round()
    for k, votes in zip([1, 4, 7], R["votes"], strict=True):
        assert knn("y ~ x + z", grid[:60], k=k, seed=r).predict(grid[60:]).tolist() == votes
    assert_allclose(r.runif(1), R["next_draw"])


def test_a_tied_vote_goes_to_the_nearer_class():
    fit, new = knn("y ~ x", {"x": [0, 1], "y": ["a", "b"]}, k=2), {"x": [0.4, 0.6], "y": ["a", "b"]}
    assert fit.predict(new).tolist() == ["a", "b"]
    assert fit.confusion(new).accuracy == 1


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(0, 99), st.sampled_from([2, 12]), st.integers(1, 6), st.sampled_from([1, 1e7]))
def test_the_search_finds_every_neighbour(seed, width, k, stretch):
    random = np.random.default_rng(seed)
    x, y = (
        random.integers(3, size=(700, width)) * np.r_[stretch, np.ones(width - 1)],
        np.arange(700) % 2,
    )
    rows = pd.DataFrame(x).add_prefix("x").assign(y=y)
    squares = cdist(x[600:], x[:600], "sqeuclidean")
    inside = squares <= np.sort(squares)[:, [k - 1]] * (1 + 1e-4)
    shares = knn("y ~ .", rows[:600], k=k).predict(rows[600:], type="prob")["1"]
    assert_allclose(shares, inside @ y[:600] / inside.sum(axis=1))


@pytest.mark.parametrize("function", [*BAYES, knn])
def test_leaving_one_out_is_refitting(function):
    fit = function(FORMULA, d[:60])
    cost = "mse" if function is knn else "deviance"
    assert fit.cv("loo", cost=cost).error == pytest.approx(fit.cv(np.arange(60), cost=cost).error)


@pytest.mark.parametrize("options", [{}, {"laplace": 0.5, "ddof": 0}])
@pytest.mark.parametrize("cost", ["deviance", None])
def test_naive_bayes_leaves_out_the_rows_of_rare_levels(options, cost):
    rows = d[:60].assign(kind=["alone", "pair", "pair", *"uvwxyz" * 9, "u", "u", "u"])
    fit = naive_bayes("y ~ x + z + kind", rows, **options)
    quick, refitted = fit.cv("loo", cost=cost), fit.cv(np.arange(60), cost=cost)
    assert quick.error == pytest.approx(refitted.error)


@pytest.mark.parametrize("function", [lda, qda])
def test_a_factor_of_many_levels_may_come_last(function):
    random, n = np.random.default_rng(0), 12_000
    rows = pd.DataFrame({"x": random.normal(size=n), "g": pd.Categorical(np.arange(n) % 70)})
    rows["y"] = rows.x + random.normal(size=n) > 0
    assert_allclose(function("y ~ x + g", rows).fitted(), function("y ~ g + x", rows).fitted())
    assert_allclose(
        function("y ~ g", rows).means(), function("y ~ x + g", rows).means().iloc[:, 1:]
    )


@pytest.mark.parametrize("function", BAYES)
def test_chunks_weights_units_and_files_change_nothing(function, tmp_path):
    expected, rows = function(FORMULA, d).fitted(), d.sort_values("y")
    chunked = function(FORMULA, lambda: (rows[i : i + 7] for i in range(0, 90, 7)))
    chunked.save(tmp_path / "fit")
    for fit in (chunked, load(tmp_path / "fit")):
        assert_allclose(fit.predict(d, type="prob"), expected, rtol=1e-8)
    assert_allclose(function(FORMULA, d.assign(x=1e-9 * (d.x + 1e4))).fitted(), expected, rtol=1e-7)
    w = np.arange(90) % 3
    repeated = function(FORMULA, d.loc[d.index.repeat(w)]).predict(d, type="prob")
    assert_allclose(function(FORMULA, d, weights=w).predict(d, type="prob"), repeated, rtol=1e-8)
    assert_file_opens(function.__name__, lambda rows: function("site ~ x + y", rows))


@pytest.mark.parametrize("function", [*BAYES, knn])
def test_an_ordinary_citizen(function):
    fit = function("y ~ x", d.assign(y=d.y.map({"a": 1, "b": 2, "c": 10}))).update("~ . + z")
    predicted = pickle.loads(pickle.dumps(fit)).predict({"x": [-9, None], "z": [0.1, 1]})
    assert predicted.isna().tolist() == [False, True]
    assert predicted.cat.categories.tolist() == [1, 2, 10]
    assert function("y ~ x + z", d).cv(d.y).error == 1  # each fold is a class that the rest lack
    figure = fit.plot("boundary")
    assert (figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()) == ("x", "z")
    pyplot.close(figure)


def test_a_row_that_every_class_rules_out_still_gets_a_class():
    rows = {"y": list("aaab"), "g": list("pppq"), "h": list("uuuv")}
    chances = naive_bayes("y ~ g + h", rows).predict({"g": ["p"] * 2, "h": ["u", "v"]}, type="prob")
    assert_allclose(chances, [[1, 0], [0.75, 0.25]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: qda(FORMULA, d[(d.y != "c") | (d.groupby("y").cumcount() < 4)]), "c has too few"),
        (lambda: qda("y ~ z + x", d.assign(x=d.x.where(d.y != "b", 0.1))), "class b, x is const"),
        (lambda: naive_bayes("y ~ x", d.assign(x=d.x.where(d.y != "b", 0.1))), "the class b"),
        (lambda: lda("y ~ z + x", d.assign(x=0.1 * (d.y == "b"))), "x is constant within every"),
        (lambda: lda("y ~ x", d, subset="y == 'a'"), "two or more classes"),
        (lambda: lda("y ~ x", d, prior=[0.5, 0.5]), "prior needs"),
        (lambda: lda("y ~ 1", d), "at least one predictor"),
        (lambda: naive_bayes("y ~ 1", d), "at least one predictor"),
        (lambda: lda("x ~ z", d), "is a measurement"),
        (lambda: qda("y ~ x + offset(z)", d), "offset"),
        (lambda: lda("y ~ x", d).confusion(d.assign(y="new")), "level 'new'"),
        (lambda: naive_bayes("y ~ g", d).predict({"g": ["new"]}), "level 'new'"),
        (lambda: naive_bayes("y ~ x * g", d), "x:g"),
        (lambda: naive_bayes("y ~ g", d, laplace=-1), "laplace"),
        (lambda: knn("y ~ x", d, k=91), "at most"),
        (lambda: knn("y ~ x + g", d).plot(), "two numeric predictors"),
        (lambda: lda("y ~ x", d.assign(y=["rare", *d.y[1:]])).save("unwritten"), "give away"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(LinregError, match=message):
        call()
