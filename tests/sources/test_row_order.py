"""A source that shuffles its rows on each pass can be fitted, but its rows have no positions."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import LinregError, glm, lm

N = 300
ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(N, 2)), columns=["x", "y"]).assign(
    g=list("abc") * 100, site=np.arange(N) // 10
)
FORMULA = "y ~ x + g"


def function_of(rows):
    def chunks():
        table = rows().reset_index(drop=True)
        return (table[start : start + 70] for start in range(0, N, 70))

    return chunks


def shuffling():
    random = np.random.default_rng(1)
    return function_of(lambda: ROWS.sample(frac=1, random_state=random))


@pytest.mark.parametrize(
    "verb",
    [
        lambda fit: fit.fitted(),
        lambda fit: fit.residuals(),
        lambda fit: fit.hatvalues(),
        lambda fit: fit.model_matrix(),
        lambda fit: fit.robust("HAC"),
        lambda fit: fit.outlier_test(),
        lambda fit: fit.update("~ bs(x, 5)").cv(5),
        lambda fit: glm("I(y > 0) ~ x", shuffling(), "binomial").cv(5),
        lambda fit: fit.dwtest(),
        lambda fit: fit.bgtest(),
        lambda fit: lm(FORMULA, ROWS).predict(shuffling()),
    ],
)
def test_what_goes_by_position_is_refused(verb):
    fit = lm(FORMULA, shuffling())
    with pytest.raises(LinregError, match="another order each time"):
        verb(fit)


@pytest.mark.parametrize(
    "result",
    [
        lambda data: lm(FORMULA, data).robust(cluster="site").vcov(),
        lambda data: lm(FORMULA, data).cv("site").error,
        lambda data: lm(FORMULA, data).predict(ROWS),
        lambda data: glm("I(y > 0) ~ poly(x, 2)", data, "binomial").coef(),
    ],
)
def test_the_rest_is_as_in_memory(result):
    assert_allclose(result(shuffling()), result(ROWS), rtol=1e-7)


def test_folds_that_are_dealt_in_one_pass_need_no_order():
    assert_allclose(lm(FORMULA, shuffling()).cv(5).error, lm(FORMULA, ROWS).cv(5).error, rtol=0.1)


def test_diagnose_leaves_out_only_what_needs_an_order():
    assert "linear" in str(lm(FORMULA, shuffling()).diagnose()).lower()


def test_sorting_is_the_way_out():
    fit = lm(FORMULA, function_of(lambda: pd.concat(shuffling()()).sort_values("x")))
    assert_allclose(fit.residuals(), lm(FORMULA, ROWS.sort_values("x")).residuals())


def test_one_swap_of_neighbours_is_noticed():
    order = np.arange(N)
    fit = lm(FORMULA, function_of(lambda: ROWS.iloc[order]))
    order[[69, 70]] = 70, 69
    with pytest.raises(LinregError, match="another order"):
        fit.residuals()


def test_other_cuts_and_last_bits_are_no_other_order():
    random = np.random.default_rng(2)

    def chunks():
        rows, cut = ROWS.assign(x=ROWS.x * (1 + 1e-14 * random.normal(size=N))), random.integers(N)
        return iter([rows[:cut], rows[cut:]])

    assert_allclose(lm(FORMULA, chunks).residuals(), lm(FORMULA, ROWS).residuals())


def test_a_lazy_result_notices_a_shuffled_partition():
    parts = dd.from_pandas(ROWS, npartitions=3)
    fit = lm("y ~ x", parts.map_partitions(lambda part: part.sample(frac=1), meta=parts._meta))
    with pytest.raises(LinregError, match="another order"):
        fit.residuals().compute()
