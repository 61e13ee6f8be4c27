"""Every fit and every verb gives on chunks what it gives in memory."""

from functools import cache

import dask
import numpy as np
import pandas as pd
import pytest

from linreg import bestglm, model_matrix, regsubsets
from tests.sources.cases import (
    FITS,
    SOURCES,
    TABLE,
    VERBS,
    assert_same,
    assert_same_fit,
    outcome,
    whole,
)

GLMS = ("text response", "cbind", "quasi")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    with dask.config.set(scheduler="synchronous"):
        yield cache(lambda name: SOURCES[name](tmp_path_factory.mktemp(name)))


def verbs_for(fit_name, source_name):
    """The verbs are dealt round the fits, so that each meets every source.

    Off the quickest source, a glm gets only those that do not refit it again and again.
    """
    verbs = [verb for verb in VERBS if verb != "compare"]
    if source_name == "pandas":
        return verbs[list(FITS).index(fit_name) % 5 :: 5]
    if fit_name in GLMS:
        return ["residuals"]
    lms = [name for name in FITS if name not in GLMS]
    return verbs[(lms.index(fit_name) + list(SOURCES).index(source_name)) % len(lms) :: len(lms)]


@pytest.mark.parametrize("source_name", SOURCES)
@pytest.mark.parametrize("fit_name", FITS)
def test_fits_and_verbs(fit_name, source_name, source):
    data, table = source(source_name), whole(source_name)
    fit, expected = FITS[fit_name](data), FITS[fit_name](table)
    assert_same_fit(fit, expected)
    for verb in verbs_for(fit_name, source_name):
        assert_same(outcome(verb, fit, data), outcome(verb, expected, table))


@pytest.mark.parametrize(
    ("formula", "options", "source_name"),
    [
        ("y ~ x + z + gappy + g", {"weights": "w"}, "dask"),
        ("y ~ poly(x, 2) + z * flag", {"method": "forward", "by": "term"}, "lazy"),
        ("y ~ poly(x, 2) + z", {}, "pandas"),
    ],
)
def test_regsubsets(formula, options, source_name, source):
    search, expected = (
        regsubsets(formula, data, **options) for data in (source(source_name), TABLE)
    )
    assert_same(search.summary().which, expected.summary().which)
    assert_same(search.criteria(), expected.criteria())
    assert_same(search.cv(3).error, expected.cv(3).error)
    assert_same(search.predict(TABLE, 2), expected.predict(TABLE, 2))
    assert_same_fit(search.model(2), expected.model(2))


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + z + gappy + g", {}),
        ("y ~ x + z + flag", {"ic": "CV"}),
        ("answer ~ x + flag", {"family": "binomial", "ic": "AIC"}),
    ],
)
def test_bestglm(formula, options, source):
    best, expected = (bestglm(formula, data, **options) for data in (source("pandas"), TABLE))
    assert_same(best.subsets, expected.subsets)
    assert_same_fit(best.best_model, expected.best_model)


@pytest.mark.parametrize("source_name", SOURCES)
def test_compare(source_name, source):
    """On one fit, since it refits the others for each of ten folds."""
    found, expected = (
        outcome("compare", FITS["plain"](data), data) for data in (source(source_name), TABLE)
    )
    assert_same(found, expected)


def test_model_matrix(source):
    formula = "~ scale(x) * g"
    assert_same(model_matrix(formula, source("csv")), model_matrix(formula, TABLE))


def test_a_summary_says_what_it_left_out(source):
    lines, expected = (
        repr(FITS["plain"](d).summary()).splitlines() for d in (source("csv"), TABLE)
    )
    assert lines[-12:] == expected[-12:]
    assert any("left out" in line for line in lines)


def test_a_factor_with_many_levels_of_which_each_chunk_has_few():
    table = TABLE.assign(site=[f"site {i // 3}" for i in range(len(TABLE))])
    fit = FITS["plain"](lambda: (table[i : i + 10] for i in range(0, len(table), 10)))
    expected = FITS["plain"](table).update("~ . + site")
    assert_same_fit(fit.update("~ . + site"), expected)


def test_rows_keep_their_labels():
    table = TABLE.set_axis(pd.Index(np.arange(len(TABLE))[::-1] * 10, name="id"))
    fit = FITS["excluded"](lambda: [table[:50], table[50:]])
    assert_same(fit.residuals(), FITS["excluded"](table).residuals())
