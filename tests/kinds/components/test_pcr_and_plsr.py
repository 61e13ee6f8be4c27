"""`pcr` and `plsr` against the R package pls, and as models like any other."""

import json
import pickle
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from sklearn.model_selection import ShuffleSplit

import linreg
from linreg import LinregError, compare, lm, load_data, pcr, plsr, set_seed

RECORDED = json.loads(
    (Path(__file__).parents[2] / "selection/validation/recorded.json").read_text()
)
SEATS = load_data("Carseats")
both = pytest.mark.parametrize("method", [pcr, plsr])


@pytest.mark.parametrize("case", RECORDED["pls"], ids=lambda case: str(case["rows"]))
def test_same_as_pls(case):
    method, r = getattr(linreg, case["method"]), set_seed(case["rows"])
    fit = method(case["formula"], SEATS[: case["rows"]], ncomp=3, scale=case["scale"])
    result = fit.cv(case["folds"], seed=r)
    assert_allclose([result.error, result.adjusted], [case["error"], case["adjusted"]], rtol=1e-8)
    assert_allclose(r.runif(1), case["next_draw"])
    assert_allclose(fit.predict(SEATS.tail(3), 2), case["predicted"], rtol=1e-8)
    assert repr(fit.summary(result)).splitlines() == case["summary"]


@both
@pytest.mark.parametrize(
    "formula",
    ["Sales ~ .", "Sales ~ 0 + ShelveLoc + Price", "Sales ~ ns(Age, 3) + offset(-Price / 20)"],
)
def test_all_the_components_are_least_squares_and_none_is_the_mean(method, formula):
    data = SEATS.assign(Age=SEATS["Age"].mask(SEATS.index % 50 == 0))
    fit, plain = method(formula, data, na_action="exclude"), lm(formula, data, na_action="exclude")
    assert_allclose(fit.residuals(), plain.residuals(), atol=1e-9)
    assert_allclose(fit.predict(data), plain.predict(data))
    assert_allclose(fit.cv(4).adjusted.iloc[-1], plain.cv(4).adjusted)
    assert (fit.coef(0).iloc[1:] == 0).all()


@both
@pytest.mark.parametrize("folds", [4, "ShelveLoc", ShuffleSplit(2, random_state=0)])
def test_compare_refits_to_the_same_error(method, folds):
    fit = method("Sales ~ Price + Age + Income + US", SEATS, scale=True, ncomp=2)
    errors = compare(fit, mean=lm("Sales ~ 1", SEATS), folds=folds)["CV error"]
    assert_allclose(errors, fit.cv(folds).error[[2, 0]])


@both
@pytest.mark.parametrize("rows", [400, 9])
def test_chunks_and_dask_give_the_same(method, rows):
    data = SEATS[:rows]
    expected = method("Sales ~ .", data, scale=True)
    for source in (lambda: iter([data[:4], data[4:]]), dd.from_pandas(data, npartitions=2)):
        fit = method("Sales ~ .", source, scale=True)
        assert_allclose(fit.coef(3), expected.coef(3))
        assert_allclose(*(each.cv(3, seed=set_seed(1)).error for each in (fit, expected)))


@both
def test_constant_and_repeated_columns(method):
    data = SEATS.assign(one=0.1, again=SEATS["Price"])
    fit = method("Sales ~ Price + one + Age + again", data, scale=True)
    assert (fit.ncomp, fit.coef()["one"]) == (2, 0)
    assert_allclose(fit.fitted(), lm("Sales ~ Price + Age", data).fitted())
    flat = method("one ~ Price + Age", data)
    assert_allclose(flat.fitted(), 0.1)
    assert flat.explained().loc["one"].isna().all()


def test_a_pickle_and_the_users_text():
    data = pd.DataFrame({"R&D $x$": SEATS["Sales"], "<b>": SEATS["Price"], "z": SEATS["Age"]})
    fit = pickle.loads(pickle.dumps(plsr("`R&D $x$` ~ .", data)))
    summary = pickle.loads(pickle.dumps(fit.summary(fit.cv())))
    assert "adjCV" in repr(summary)
    assert "R&amp;D" in summary.to_html()
    assert r"R\&D" in summary.to_latex()
    assert "<b>" not in fit.coef().to_html()


def test_the_validation_plot_shows_the_errors():
    fit = pcr("Sales ~ .", SEATS, scale=True)
    (ax,) = fit.plot(folds=5, seed=3).axes
    assert_allclose(ax.lines[0].get_ydata(), fit.cv(5, seed=3).error)
    pyplot.close("all")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pcr("Sales ~ Price + I(2 * Price)", SEATS, ncomp=2), "rank 1"),
        (lambda: pcr("Sales ~ Price", SEATS, ncomp=0), "at least 1"),
        (lambda: pcr("Sales ~ Price", SEATS, scale="yes"), "True or False"),
        (lambda: pcr("Sales ~ 1", SEATS), "predictor that varies"),
        (lambda: pcr("Sales ~ Price", SEATS[:1]), "predictor that varies"),
        (lambda: plsr("US ~ Price", SEATS), "must be numeric"),
        (lambda: plsr("Sales ~ Price", SEATS.assign(Price=np.inf)), "(?i)inf"),
        (lambda: pcr("Sales ~ Price", SEATS, validation="CV"), r"fit\.cv"),
        (lambda: pcr("Sales ~ Price", SEATS).coef(2), "has 1 component"),
        (lambda: pcr("Sales ~ Price", SEATS).predict(SEATS, -1), "at least 0"),
        (lambda: pcr("Sales ~ Price", SEATS).summary(10), "result of cv"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(LinregError, match=message):
        call()
