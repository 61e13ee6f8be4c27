"""A pickle holds the columns that the model uses, and nothing else of the user's."""

import pickle
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import LinregError, glm, knnreg, lm, regsubsets


@pytest.fixture
def people():
    rng = np.random.default_rng(5)
    table = pd.DataFrame(rng.normal(size=(60, 4)), columns=["y", "x", "z", "income"])
    table["name"] = [None if i == 4 else f"private-{i}" for i in range(60)]
    table["firm"] = np.arange(60) % 10
    table.attrs["owner"] = "private-owner"
    return table


def is_clean(result, people):
    stored = pickle.dumps(result)
    return b"private-" not in stored and people.income[7].tobytes() not in stored


def loaded(result):
    return pickle.loads(pickle.dumps(result))


def _halves(table):
    return lambda: [table[:30], table[30:]]


SOURCES = {
    "pandas": lambda table: table,
    "dict": lambda table: dict(table.items()),
    "polars": lambda table: pytest.importorskip("polars").from_pandas(table),
    "lazy": lambda table: pytest.importorskip("polars").from_pandas(table).lazy(),
    "arrow": lambda table: pytest.importorskip("pyarrow").Table.from_pandas(table),
    "dask": lambda table: pytest.importorskip("dask.dataframe").from_pandas(table, 2),
    "chunks": _halves,
}


@pytest.mark.parametrize("kind", SOURCES)
@pytest.mark.parametrize("formula", ["y ~ x + firm", "y ~ . - name - income - z"])
def test_every_source_leaves_the_other_columns_behind(people, kind, formula):
    data = SOURCES[kind](people)
    fit = lm(formula, data)
    assert is_clean(fit, people)
    back = loaded(loaded(fit))
    assert_allclose(back.residuals(), lm(formula, people).residuals())
    assert_allclose(back.update().coef(), fit.coef())
    assert back.cv(3).error == pytest.approx(fit.cv(3).error)
    assert_allclose(back.drop1()["RSS"], fit.drop1()["RSS"])
    with pytest.raises(LinregError, match="data="):
        back.update("~ . + z")
    assert_allclose(back.update("~ . + z", data=data).coef(), fit.update("~ . + z").coef())


@pytest.mark.parametrize(
    "make",
    [
        lambda d: glm("I(y > 0) ~ x", d, family="binomial"),
        lambda d: knnreg("y ~ x", d),
        lambda d: regsubsets("y ~ . - name - income", d),
        lambda d: regsubsets("y ~ x + income", d.assign(y=d.x + d.z / 99)).model(1),
        lambda d: lm("y ~ x + income", d).update("~ . - income"),
        lambda d: lm("y ~ x + income", d.assign(y=d.x + d.z / 99)).step(k=50, trace=False),
        lambda d: lm("y ~ x", d).summary(),
        lambda d: lm("y ~ x", d).diagnose(),
        lambda d: lm("y ~ x", d).boot(20),
        lambda d: lm("y ~ x", d).robust(cluster="firm"),
    ],
)
def test_every_result_leaves_them_behind(people, make):
    assert is_clean(make(people), people)


def test_variables_that_an_update_dropped_are_left_behind(people):
    salary, label = people.income.to_numpy(), "private-9"  # noqa: F841
    fit = lm("y ~ x + salary + I(name == label)", people).update("~ x")
    assert is_clean(fit, people)


def test_a_left_out_column_is_not_taken_from_a_variable(people):
    back, z = loaded(lm("y ~ x", people)), np.arange(60.0)  # noqa: F841
    for verb in (back.add1, lambda name: back.robust(cluster=name), back.cv):
        with pytest.raises(LinregError, match="data="):
            verb("z")


def test_its_own_data_give_a_fit_back_its_vectors(people):
    fit = lm("y ~ x", people, weights=np.arange(1.0, 61), subset=np.arange(50))
    wider = loaded(fit).update("~ . + z", data=people)
    assert_allclose(wider.coef(), fit.update("~ . + z").coef())
    with pytest.raises(LinregError, match="old rows"):
        loaded(fit).update(data=people[::-1].reset_index(drop=True))


def test_a_copy_keeps_every_column(people):
    assert deepcopy(lm("y ~ x", people)).update("~ . + z").rank == 3


def test_rows_in_a_file_stay_there(tmp_path):
    path, x = tmp_path / "rows.csv", np.arange(30_000.0)
    pd.DataFrame({"x": x, "y": np.sin(x), "z": np.cos(x)}).to_csv(path)
    fit = lm("y ~ x", lambda: pd.read_csv(path, chunksize=15_000))
    assert len(pickle.dumps(fit)) < 30_000
    assert loaded(fit).update("~ . + z").rank == 3


@pytest.mark.parametrize("kind", ["pandas", "chunks"])
def test_a_clustered_fit_keeps_its_clusters(people, kind):
    fit = lm("y ~ x + z", SOURCES[kind](people)).robust(cluster="firm")
    assert_allclose(loaded(fit).update("~ x").vcov(), fit.update("~ x").vcov())
