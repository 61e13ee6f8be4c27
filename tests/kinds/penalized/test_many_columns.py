"""More columns than a square matrix could be made for, as in a table of genes."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import LinregError, lasso, lm, load, pcr, plsr, ridge

N_ROWS, N_GENES = 24, 10_500
X = np.random.default_rng(0).normal(size=(N_ROWS, N_GENES))
X = (X - X.mean(axis=0)) / X.std(axis=0)
Y = 3 * X[:, -1] + X[:, 0]
GENES = pd.DataFrame(X).add_prefix("g").assign(y=Y)
MATRIX = {"X": X, "y": Y}


def test_the_lasso_of_a_table_is_optimal_and_can_be_saved(tmp_path):
    fit = lasso("y ~ .", GENES)
    pulls = X.T @ (Y - fit.predict(GENES, 0.5)) / N_ROWS
    assert_allclose([np.abs(pulls).max(), pulls[-1]], 0.5)
    assert_allclose(fit.cv(3).error, lasso("y ~ X", MATRIX).cv(3).error)
    fit.save(tmp_path / "fit")
    assert_allclose(load(tmp_path / "fit").predict(GENES), fit.predict(GENES))


@pytest.mark.parametrize("function", [pcr, plsr])
def test_all_the_components_give_the_shortest_solution(function):
    fit = function("y ~ X", MATRIX)
    assert_allclose(fit.coef(ncomp=N_ROWS - 1)[-N_GENES:], np.linalg.pinv(X, 1e-10) @ Y, atol=1e-12)


def test_uneven_ridge_tends_to_the_shortest_solution_without_a_square_matrix():
    factors = np.linspace(0.5, 2, N_GENES)
    tracemalloc.start()
    try:
        found = ridge("y ~ X", MATRIX, penalty_factor=factors).coef(0)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    roots = np.sqrt(factors)
    assert_allclose(found[1:], np.linalg.pinv(X / roots, 1e-10) @ Y / roots, atol=1e-9)
    assert peak < N_GENES**2  # an eighth of that matrix


def test_other_fits_name_those_that_take_so_many():
    with pytest.raises(LinregError, match=r"limit is 10,000.*lasso\(\)"):
        lm("y ~ X + group", MATRIX | {"group": list("abc") * 8})


def test_the_rows_must_be_in_memory():
    with pytest.raises(LinregError, match="5,000 rows in memory"):
        lasso("y ~ .", lambda: iter([GENES[:12], GENES[12:]]))
