"""What a file leaves out, and what cannot be put in one."""

import pickle
import threading
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from linreg import LinregError, bestglm, glm, lasso, lm, load, regsubsets, ridge
from linreg.design.typical import rounded_inward
from tests.storage.saved import NEW, bent, table
from tests.storage.test_damaged_files import parts

DATA = table()


def test_the_extremes_of_a_predictor_are_not_in_the_file(tmp_path):
    data = DATA.assign(x=DATA["x"] + np.pi)
    lm("y ~ bent(x) + g + stamp", data).save(path := tmp_path / "fit")
    for value in (*data["x"], *pd.DatetimeIndex(data["stamp"]).asi8.tolist()):
        assert repr(value).encode() not in path.read_bytes()
    with pytest.raises(LinregError, match="other values"):
        load(path, functions={"bent": lambda x: bent(x + 1)})


@given(st.floats(-(2.0**100), 2.0**100, width=32), st.floats(-(2.0**100), 2.0**100, width=32))
def test_a_rough_range_lies_inside_the_range_and_stays_as_it_is(one, other):
    least, most = sorted([one, other])
    low, high = rounded_inward(least, most)
    assert least <= low <= high <= most and high - low >= (most - least) / 2
    assert rounded_inward(low, high) == (low, high)


@pytest.mark.parametrize("index", [DATA.index, pd.Index(777_000 + np.arange(120))])
def test_listed_residuals_and_their_labels_stay_out(tmp_path, index):
    fit = lm("y ~ x", DATA.set_axis(index)[:6])
    fit.save(path := tmp_path / "fit")
    assert parts(path)[0]["fit"]["residuals"] is None
    assert str(index[1]).encode() not in path.read_bytes()
    assert str(index[1]) in str(load(path, data=DATA.set_axis(index)[:6]).summary())


def test_quartiles_have_only_their_printed_digits(tmp_path):
    (fit := lm("y ~ x", DATA)).save(path := tmp_path / "fit")
    printed = str(fit.summary()).splitlines()[5].split()
    assert np.array(printed, float).tobytes() in path.read_bytes()


def test_an_old_file_opens_whole_and_is_saved_again_without_its_residuals(tmp_path):
    old = load(Path(__file__).with_name("version_1") / "few_df.linreg")
    assert "left out" not in str(old.summary())
    old.save(path := tmp_path / "fit")
    assert parts(path)[0]["fit"]["residuals"] is None


def with_cases(data, path):
    cases = list(data["patient"][:15])  # noqa: F841
    fit = glm("I(patient %in% cases) ~ x", data, "binomial", weights="1 + (patient %in% cases)")
    fit.save(path)
    assert load(path, data=data).residuals().equals(fit.residuals())
    assert load(path).update(data=data).coef().equals(fit.coef())
    return fit


@pytest.mark.parametrize("dtype", [str, "category"])
def test_ids_that_prediction_does_not_need_stay_out(tmp_path, dtype):
    data = DATA.assign(patient=np.tile(DATA["patient"][:30], 4)).astype({"patient": dtype})
    fit = with_cases(data, path := tmp_path / "fit")
    assert b"SECRET" not in path.read_bytes()
    assert load(path).predict(NEW).equals(fit.predict(NEW))
    with pytest.raises(LinregError, match="leaves out the list cases"):
        load(path, data=data)
    (fit := lm("y ~ x + I(patient == 'SECRET0')", data)).save(path)
    assert b"SECRET2" not in path.read_bytes()
    assert load(path).predict(NEW).equals(fit.predict(NEW))


def test_a_save_leaves_the_warnings_of_other_threads_alone(tmp_path):
    saving, seen = threading.Event(), []

    def rows():
        if saving.is_set():
            seen.append(list(warnings.filters))
        yield DATA

    fit = lm("y ~ x", rows)
    saving.set()
    fit.save(tmp_path / "fit")
    assert seen and all(filters == warnings.filters for filters in seen)


@pytest.mark.parametrize(
    "fit",
    [
        lambda: lasso("answer ~ x + z", DATA, family="binomial"),
        lambda: lasso("count ~ x + z", DATA, family="poisson"),
        lambda: ridge("y ~ site * x", DATA[:20]),
    ],
)
def test_a_path_without_its_rows_interpolates_at_any_lambda(tmp_path, fit):
    (fit := fit()).save(path := tmp_path / "fit")
    anywhere = [0, 0.0123, 1e9]
    found = load(path).predict(NEW, anywhere, exact=False)
    assert found.equals(fit.predict(NEW, anywhere, exact=False))
    with pytest.raises(LinregError, match=r"data=.*exact=False"):
        load(path).predict(NEW, 0.0123)


@pytest.mark.parametrize(
    ("result", "way_out"),
    [
        (lambda: lasso("y ~ x + z", DATA).cv(), "model"),
        (lambda: regsubsets("y ~ x + z", DATA), "search.model"),
        (lambda: bestglm("y ~ x + z", DATA), "best_model"),
        (lambda: lm("cbind(y, z) ~ x", DATA), r"Pick one, as in fit\['y'\]"),
    ],
)
def test_what_holds_several_fits_says_which_to_save(tmp_path, result, way_out):
    with pytest.raises(LinregError, match=way_out):
        result().save(tmp_path / "fit")


def wards(dtype):
    """Two of five wards lie outside the subset, one of them between two that are in it."""
    ward = pd.Series(np.resize(["a", "b", "c", "aSECRET", "zSECRET"], 120)).astype(dtype)
    x, y = np.random.default_rng(0).normal(size=(2, 120))
    return pd.DataFrame({"ward": ward, "x": x, "y": y, "keep": np.arange(120) % 5 < 3})


def place(ward):
    return ward.cat.codes


@pytest.mark.parametrize("dtype", [str, "category", pd.CategoricalDtype(ordered=True)])
@pytest.mark.parametrize(
    "term",
    [
        *["factor(ward)", "as.numeric(factor(ward))", "relevel(ward, 'b')", "ordered(ward)"],
        *["I(ordered(ward) > 'b')", "C(ward, sum)", "interaction(ward, x > 0)", "lump(ward)"],
        *["I(ward == 'b')", "droplevels(ward)", "x + offset(as.numeric(factor(ward)))"],
    ],
)
def test_a_level_outside_the_subset_is_not_named(tmp_path, term, dtype):
    rows = wards(dtype)
    (fit := lm(f"y ~ {term}", rows, subset="keep")).save(path := tmp_path / "fit")
    assert b"SECRET" not in path.read_bytes()
    assert load(path).predict(rows[rows.keep]).equals(fit.predict(rows[rows.keep]))
    for data in (rows, rows[rows.keep], lambda: (rows[:50], rows[50:])):
        assert_allclose(load(path, data=data).residuals(), fit.residuals())


@pytest.mark.parametrize("by_pickle", [False, True])
@pytest.mark.parametrize("term", ["as.numeric(ward)", "I(ordered(ward) > 'b')", "place(ward)"])
def test_the_rows_give_such_a_level_its_name_back(tmp_path, term, by_pickle):
    rows, functions = wards("category"), {"place": place}
    fit = lm(f"y ~ {term}", rows, subset="keep")
    (pickle.loads(pickle.dumps(fit)) if by_pickle else fit).save(path := tmp_path / "fit")
    with pytest.raises(LinregError, match=r"'aSECRET'.*load\(path, data=\)"):
        load(path, functions=functions).predict(rows)
    back = load(path, data=rows[::-1], functions=functions)
    assert_allclose(back.predict(rows), fit.predict(rows))
