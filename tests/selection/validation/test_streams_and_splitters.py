"""Folds and resamples from R's stream and from scikit-learn, and the bootstrap of any statistic."""

import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import model_selection as splitters

from linreg import (
    LinregError,
    LinregWarning,
    bestglm,
    boot,
    compare,
    glm,
    knnreg,
    lm,
    load_data,
    regsubsets,
    set_seed,
)

RECORDED = json.loads(Path(__file__).with_name("recorded.json").read_text())
SEATS = load_data("Carseats")
LINE = lm("Sales ~ Price", SEATS)


@pytest.mark.parametrize("case", RECORDED["cv_glm"], ids=lambda case: str(case["rows"]))
def test_same_as_cv_glm(case):
    fit = glm(case["formula"], SEATS[: case["rows"]], family=case["family"])
    cost = (lambda y, p: abs(y - p)) if case["absolute"] else None
    for folds in [case["folds"], *["loo"] * (case["folds"] == case["rows"])]:
        r = set_seed(case["rows"])
        with warnings.catch_warnings(action="ignore", category=LinregWarning):
            result = fit.cv(folds, seed=r, cost=cost)
        assert_allclose([result.error, result.adjusted], case["delta"], rtol=1e-8)
        assert_allclose(r.runif(1), case["next_draw"])


def test_a_count_that_cv_glm_changes_is_reported():
    with pytest.warns(LinregWarning, match="12 folds, not 10"):
        lm("Sales ~ Price", SEATS[:25]).cv(10, seed=set_seed(1))


def test_chunks_get_the_same_folds():
    streamed = lm("Sales ~ Price", lambda: iter([SEATS[:77], SEATS[77:]]))
    found, expected = (fit.cv(10, seed=set_seed(3)) for fit in (streamed, LINE))
    assert_allclose([found.error, found.adjusted], [expected.error, expected.adjusted])


@pytest.mark.parametrize("folds", [5, "loo"])
def test_the_shortcuts_adjust_as_refitting_does(folds):
    data = SEATS[:30].assign(w=np.arange(30) % 4)
    data.loc[3, "Price"] = np.nan
    for fit in (lm("Sales ~ Price", data), lm("Sales ~ Price", data, weights="w")):
        by_refitting = fit.cv(folds, cost=lambda y, p: (y - p) ** 2)
        assert_allclose(fit.cv(folds).adjusted, by_refitting.adjusted)


@pytest.mark.parametrize("formula", ["Sales ~ Price + Age", "Sales ~ ns(Price, 2)"])
def test_the_largest_subset_is_adjusted_as_its_fit_is(formula):
    search, fit = (f(formula, SEATS, weights="Income") for f in (regsubsets, lm))
    assert_allclose(search.cv(5).adjusted[2], fit.cv(5).adjusted)


def test_a_pickle_holds_no_rows_and_refits_nothing():
    result = LINE.cv("loo")
    assert pickle.loads(pickle.dumps(result)).adjusted == result.adjusted
    result = knnreg("Sales ~ Price", SEATS).cv(5)
    with pytest.raises(LinregError, match="before pickling"):
        _ = pickle.loads(pickle.dumps(result)).adjusted
    expected = result.adjusted
    assert len(stored := pickle.dumps(result)) < 2000
    assert pickle.loads(stored).adjusted == expected


def test_half_of_an_odd_number_of_rows_is_rounded_down():
    assert list(set_seed(1).sample(263, 263 / 2)) == list(set_seed(1).sample(263, 131))


@pytest.mark.parametrize(
    "options", [lambda: {"seed": set_seed(1)}, lambda: {"folds": splitters.KFold(5, shuffle=True)}]
)
def test_models_share_folds_that_would_be_drawn_anew(options):
    errors = compare(a=LINE, b=lm("Sales ~ I(2 * Price)", SEATS), **options())["CV error"]
    assert_allclose(errors["a"], errors["b"])


def test_bestglm_draws_its_folds_once():
    table = bestglm("Sales ~ Price + Age", SEATS, ic="CV", seed=set_seed(1)).subsets
    assert_allclose(table["CV"][1], LINE.cv(10, seed=set_seed(1)).error)


@pytest.mark.parametrize("formula", ["Sales ~ Price", "Sales ~ ns(Price, 3)"])
@pytest.mark.parametrize(
    "splitter",
    [
        splitters.KFold(4, shuffle=True, random_state=0),
        splitters.ShuffleSplit(3, train_size=20, test_size=9, random_state=0),
        splitters.TimeSeriesSplit(3),
        splitters.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
        splitters.LeaveOneOut(),
    ],
    ids=lambda splitter: type(splitter).__name__,
)
def test_a_splitter_trains_and_tests_on_the_rows_that_it_names(splitter, formula):
    data = SEATS[:40].assign(Price=SEATS["Price"].mask(SEATS.index == 5))
    rows = data.dropna()
    expected = [
        ((rows["Sales"] - lm(formula, rows.iloc[train]).predict(rows.iloc[test])) ** 2).mean()
        for train, test in splitter.split(rows)
    ]
    assert_allclose(lm(formula, data).cv(splitter).by_fold, expected)
    assert_allclose(regsubsets(formula, data).cv(splitter).by_fold.iloc[:, -1], expected)


def test_a_splitter_can_stratify():
    fit = glm("US ~ Price", SEATS, family="binomial")
    shares = fit.cv(splitters.StratifiedKFold(2), cost=lambda y, p: y).by_fold
    assert shares.tolist() == [0.645, 0.645]


def test_same_resamples_as_boot():
    def line(data, rows):
        return lm("Sales ~ Price", data.iloc[rows]).coef()

    for result in (LINE.boot(6, seed=set_seed(5)), boot(SEATS, line, 6, seed=set_seed(5))):
        assert_allclose(result.replicates, RECORDED["boot"], rtol=1e-9)
        assert list(result.index) == ["(Intercept)", "Price"]
    assert_allclose(boot(SEATS, line, 6, seed=2), LINE.boot(6, seed=2))


def test_named_figures_are_matched_by_name():
    labels = pd.Series(["a", "b"] * 20)
    counts = boot(labels, lambda x, rows: x.iloc[rows].value_counts(), 30).replicates
    assert_allclose(counts["b"], boot(labels, lambda x, rows: sum(rows % 2), 30).replicates["t1*"])


def test_a_resample_with_no_statistic_is_left_out_with_a_warning():
    with pytest.warns(LinregWarning, match="are left out"):
        result = boot(range(9), lambda x, rows: rows.mean() if 0 in rows else np.nan, 50)
    assert 25 <= len(result.replicates) < 50
    assert result.notna().all(axis=None)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: LINE.cv(splitters.GroupKFold(3)), "column's name as folds"),
        (lambda: LINE.cv(splitters.KFold(500)), "cannot split the 400"),
        (lambda: LINE.cv(splitters.KFold), "cannot split"),
        (lambda: LINE.cv(splitters.ShuffleSplit(2)).adjusted, "hold each row out once"),
        (lambda: LINE.cv(401, seed=set_seed(1)), "at most the number of rows"),
        (lambda: LINE.cv(seed=np.random.default_rng(0)), "pass set_seed"),
        (lambda: LINE.boot(10**7, seed=set_seed(1)), "Lower R"),
        (lambda: boot(LINE, max), "for its coefficients"),
        (lambda: boot([1], lambda x, rows: 0), "two rows"),
        (lambda: boot(SEATS, lambda d: 0), "positions"),
        (lambda: boot(SEATS, lambda d, rows: None), "must give a number"),
        (lambda: boot(SEATS, lambda d, rows: np.nan), "NaN on the data"),
        (lambda: boot(SEATS, lambda d, rows: np.unique(rows)), "as many"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(LinregError, match=message):
        call()
