"""A pickle holds the columns that the model uses, and nothing else of the user's."""

import pickle
from copy import deepcopy
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import (
    LinregError,
    TukeyHSD,
    aov,
    compare,
    glm,
    knnreg,
    lasso,
    lm,
    load,
    pcr,
    regsubsets,
    regtable,
)
from linreg.sklearn import FormulaRegressor, FormulaTransformer
from tests.storage import saved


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
    fit = lm("y ~ x", people, weights=np.arange(1.0, 61))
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


ROWS = saved.table().assign(x=lambda d: d.x + np.pi, y=lambda d: d.y * np.e, z=lambda d: d.z / 7)


def holds_any(result, rows):
    stored = pickle.dumps(result)
    numbers = [value.tobytes() for value in rows[["x", "y"]].to_numpy().ravel() if value]
    labels = [pickle.dumps(text)[11:-2] for text in (*rows.index, *rows["patient"])]
    return [part for part in numbers + labels if part in stored]


RESULTS = {
    "summary": lambda d: lm("y ~ x + g", d).robust(cluster=d["patient"]).summary(),
    "glm summary": lambda d: glm("y ~ x + g", d, "Gamma").summary(),
    "summaries": lambda d: lm("cbind(y, z) ~ x", d).summary(),
    "subsets": lambda d: regsubsets("y ~ x + z + g", d).summary(),
    "components": lambda d: pcr("y ~ x + z", d).summary(),
    "strata": lambda d: aov("y ~ flag + Error(site / flag)", d).summary(),
    "means": lambda d: lm("y ~ x + g", d).emmeans("g"),
    "pairwise": lambda d: glm("y ~ x + g", d, "Gamma").emmeans("pairwise ~ g"),
    "trends": lambda d: lm("y ~ x * g", d).emtrends("g", var="x"),
    "slopes": lambda d: lm("y ~ x * g", d).avg_slopes("x"),
    "Tukey": lambda d: TukeyHSD(aov("y ~ g", d)),
    "anova": lambda d: lm("y ~ x + g", d).anova(),
    "regtable": lambda d: regtable(lm("y ~ x + g", d)),
    "compare": lambda d: compare(lm("y ~ x + g", d), lm("y ~ x", d)),
    "cv": lambda d: lm("y ~ x + g", d).cv(3),
    "boot": lambda d: lm("y ~ x + g", d).boot(5),
    "boxcox": lambda d: lm("y ~ x + g", d).boxcox(),
    "test": lambda d: lm("y ~ x + g", d).bptest(),
    "regressor": lambda d: FormulaRegressor("~ x + I(patient < 'SECRET3_')").fit(d, d["y"]),
    "transformer": lambda d: FormulaTransformer("~ x + I(patient < 'SECRET3_')").fit(d),
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_summary_a_table_or_an_estimator_holds_no_rows(name):
    result = RESULTS[name](ROWS)
    assert not holds_any(result, ROWS)
    assert str(loaded(loaded(result))) == str(result)


def test_they_still_answer():
    means, summary = RESULTS["means"](ROWS), RESULTS["summary"](ROWS)
    assert loaded(means).pairs().equals(means.pairs())
    assert loaded(summary).fstatistic == summary.fstatistic
    assert not holds_any(lm("y ~ x", ROWS[:5]).summary(), ROWS)
    regressor = RESULTS["regressor"](ROWS)
    assert_allclose(loaded(regressor).predict(ROWS), regressor.predict(ROWS))
    assert len(deepcopy(regressor).model_.residuals()) == len(ROWS)
    with pytest.raises(LinregError, match="again"):
        loaded(regressor).model_.residuals()
    refitted = loaded(regressor).fit(ROWS, ROWS["y"]).model_
    assert_allclose(refitted.residuals(), regressor.model_.residuals())


def test_an_estimator_pickles_with_levels_that_no_file_could_hold():
    rows = ROWS.assign(g=pd.Categorical([UUID(int=i % 3) for i in range(len(ROWS))]))
    regressor = FormulaRegressor("~ g").fit(rows, rows["y"])
    assert_allclose(loaded(regressor).predict(rows), regressor.predict(rows))


def subset_fits(d):
    chosen, bent = (d["z"] > 0).to_numpy(), saved.bent  # noqa: F841
    others = list(d["patient"][~chosen])  # noqa: F841
    yield lm("y ~ poly(x, 2) + gappy + g", d, subset="z > 0", na_action="exclude")
    yield lm("y ~ bent(x) + g", d, subset=np.flatnonzero(chosen))
    yield lm("y ~ x + g", d, subset="!(patient %in% others)").robust(cluster="patient")
    yield lm("y ~ x + g", d, subset=chosen, weights=d["x"]).robust(cluster=d["patient"])
    yield lm("y ~ x + g", d.set_index("patient", append=True), subset="z > 0")
    yield glm("y ~ x + g", saved.in_chunks(d), "Gamma", subset="z > 0")
    yield aov("y ~ x + g + Error(site)", d, subset="z > 0")
    yield lasso("y ~ x + g", d, subset="z > 0")
    yield pcr("y ~ x + g", d, subset="z > 0")


@pytest.mark.filterwarnings("ignore::linreg.LinregWarning")
def test_a_fit_holds_no_row_that_its_subset_left_out():
    outside = ROWS[(ROWS["z"] <= 0) & ~ROWS["x"].duplicated(False) & ~ROWS["y"].duplicated(False)]
    for number, fit in enumerate(subset_fits(ROWS)):
        assert not holds_any(fit, outside), number
        back = loaded(loaded(fit))
        for name, verb in saved.verbs_of(fit, saved.WITHOUT_ROWS | saved.WITH_ROWS).items():
            found, expected = (saved.answer(verb, each) for each in (back, fit))
            saved.assert_same(found, expected, (number, name))


def test_a_row_whose_condition_is_missing_is_counted_but_not_held():
    def is_low(values):
        return values.where(values.isna(), values < 9).astype("boolean")

    fit = lm("y ~ x", ROWS, subset="is_low(gappy)")
    assert ROWS["y"][ROWS["gappy"].isna()].iloc[0].tobytes() not in pickle.dumps(fit)
    for changes in ({}, {"data": ROWS}):
        assert str(loaded(fit).update(**changes).summary()) == str(fit.summary())


def test_what_needs_the_other_rows_asks_for_them(tmp_path):
    fit = lm("y ~ poly(x, 2) + w", ROWS, subset="z > mean(z)")
    back = loaded(fit)
    for change in ({"subset": None}, {"subset": "x > 5"}, {"formula": "~ . + ns(w, 2)"}):
        formula = [change.pop("formula")] if "formula" in change else []
        with pytest.raises(LinregError, match="outside subset"):
            back.update(*formula, **change)
        found = back.update(*formula, data=ROWS, **change)
        assert found.coef().equals(fit.update(*formula, **change).coef())
    assert back.update("~ . - w").anova(fit).equals(fit.update("~ . - w").anova(fit))
    back.save(tmp_path / "fit")
    assert load(tmp_path / "fit", data=ROWS).residuals().equals(fit.residuals())


@pytest.mark.filterwarnings("ignore::linreg.LinregWarning")
@pytest.mark.parametrize("chunks", [False, True])
@pytest.mark.parametrize(
    "term",
    [
        "I(patient == 'SECRET0')",
        "I(patient %in% c('SECRET0', 'SECRET1'))",
        "factor(patient)",
        "I(ordered(patient) > 'SECRET3')",
    ],
)
def test_a_call_keeps_no_category_that_the_subset_left_out(term, chunks):
    rows = ROWS.assign(patient=pd.Categorical(ROWS["patient"]), keep=np.arange(len(ROWS)) < 50)
    fit = lm(f"y ~ {term}", saved.in_chunks(rows) if chunks else rows, subset="keep")
    assert b"SECRET77" not in pickle.dumps(fit)
    back = loaded(loaded(fit))
    assert_allclose(back.predict(rows[:9]), fit.predict(rows[:9]))
    assert_allclose(back.update().coef(), fit.coef())


@pytest.mark.filterwarnings("ignore::linreg.LinregWarning")
@pytest.mark.parametrize("dtype", [str, "category", pd.CategoricalDtype(ordered=True)])
@pytest.mark.parametrize(
    "term",
    [
        "as.numeric(factor(patient))",
        "as.numeric(factor(paste(patient, 'a')))",
        "as.numeric(interaction(patient, g))",
        "relevel(patient, 'SECRET1')",
        "I(ordered(patient) > 'SECRET3')",
    ],
)
def test_a_level_that_was_left_out_keeps_its_place_but_not_its_name(term, dtype):
    rows = ROWS.assign(patient=ROWS["patient"].astype(dtype), keep=np.arange(len(ROWS)) < 50)
    fit = lm(f"y ~ {term}", rows, subset="keep")
    back = loaded(loaded(fit))
    assert b"SECRET77" not in pickle.dumps(fit)
    assert_allclose(back.predict(rows[:50]), fit.predict(rows[:50]))
    assert_allclose(back.update().coef(), fit.coef())
    assert back.update(data=rows).coef().equals(fit.coef())
    with pytest.raises(LinregError, match="SECRET100"):
        back.predict(rows.iloc[[100]])


@pytest.mark.parametrize("chunks", [False, True])
def test_the_positions_of_categories_outlast_their_names(chunks):
    rows = ROWS.assign(patient=pd.Categorical(ROWS["patient"]), keep=np.arange(len(ROWS)) < 50)
    fit = lm("y ~ as.numeric(patient)", saved.in_chunks(rows) if chunks else rows, subset="keep")
    assert b"SECRET77" not in pickle.dumps(fit)
    assert_allclose(loaded(loaded(fit)).residuals(), fit.residuals())


@pytest.mark.parametrize(
    "term",
    [
        "h",
        "as.numeric(h)",
        "I(h > 'mid')",
        "I(h > 'lo'):x",
        "I(h == 'lo'):x",
        "relevel(g, 'b')",
        "as.numeric(factor(g))",
    ],
)
def test_a_call_that_counts_categories_gives_the_same_values(term):
    rows = ROWS.assign(g=pd.Categorical(ROWS["g"]))
    fit = lm(f"y ~ {term}", rows, subset="h != 'lo' & g != 'a'")
    back, new = loaded(loaded(fit)), rows[rows["g"] != "a"]
    assert_allclose(back.update().coef(), fit.coef())
    for verb in (lambda each: each.predict(new), lambda each: each.cv(3).error):
        saved.assert_same(saved.answer(verb, back), saved.answer(verb, fit), term)


@pytest.mark.parametrize("na_action", ["omit", "exclude"])
@pytest.mark.parametrize(
    "index",
    [
        ROWS.index,
        pd.CategoricalIndex(ROWS.index),
        pd.MultiIndex.from_arrays([ROWS["g"], ROWS.index]),
        pd.Index(777_000_000 + np.arange(len(ROWS))),
    ],
)
def test_a_row_whose_condition_is_missing_loses_its_label(index, na_action):
    def is_low(values):
        return values.where(values.isna(), values < 9).astype("boolean")

    fit = lm("y ~ x", ROWS.set_axis(index), subset="is_low(gappy)", na_action=na_action)
    back, stored = loaded(loaded(fit)), pickle.dumps(fit)
    assert np.isnan(ROWS["gappy"].iloc[105])
    assert b"HIDDEN105" not in stored and (777_000_105).to_bytes(4, "little") not in stored
    for each in (back, back.update()):
        assert_allclose(each.residuals(), fit.residuals())
        assert list(each.residuals().dropna().index) == list(fit.residuals().dropna().index)
        assert str(each.summary()) == str(fit.summary())
    assert back.update("~ 1").anova(fit).equals(fit.update("~ 1").anova(fit))
