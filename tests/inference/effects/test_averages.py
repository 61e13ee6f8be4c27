import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linreg import LinregError, glm, lm
from tests.sources.cases import TABLE, Counted, as_dask, pieces

FORMULA = "answer ~ x * g + log(k) + gappy + flag + offset(z / 4)"


def numbers(table):
    return table[["estimate", "SE"]].to_numpy()


@pytest.mark.parametrize("source", [Counted, as_dask])
@pytest.mark.parametrize(
    "verb",
    [
        lambda fit: fit.avg_slopes(),
        lambda fit: fit.avg_slopes("x", by=["grade", "z > 0"], weights="w"),
        lambda fit: fit.avg_predictions(["x", "flag"], by="g"),
        lambda fit: fit.predict(TABLE, type="terms", se_fit=True),
        lambda fit: fit.confusion(),
        lambda fit: fit.roc(),
    ],
)
def test_chunks_give_what_memory_gives(source, verb):
    whole, parts = (glm(FORMULA, d, family="binomial") for d in (TABLE, source(pieces())))
    pd.testing.assert_frame_equal(pd.DataFrame(verb(parts)), pd.DataFrame(verb(whole)), rtol=1e-6)


def test_new_rows_may_come_in_chunks():
    fit = glm(FORMULA, TABLE, family="binomial")
    found = fit.avg_slopes(by="g", newdata=as_dask(pieces()))
    np.testing.assert_allclose(numbers(found), numbers(fit.avg_slopes(by="g")))


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.floats(-8, 8), st.floats(-1e4, 1e4))
def test_a_slope_follows_the_units_of_its_column(power, shift):
    unit = 10.0**power
    plain, moved = (
        numbers(glm("answer ~ poly(x, 3) * flag", d, family="binomial").avg_slopes("x"))
        for d in (TABLE, TABLE.assign(x=(TABLE["x"] + shift) * unit))
    )
    np.testing.assert_allclose(moved * unit, plain, rtol=1e-5)


def test_the_fits_weights_count_as_repeated_rows():
    repeated = TABLE.loc[TABLE.index.repeat(TABLE["k"])]
    weighted = glm("answer ~ x + flag", TABLE, family="binomial", weights="k")
    expected = glm("answer ~ x + flag", repeated, family="binomial").avg_slopes()
    np.testing.assert_allclose(numbers(weighted.avg_slopes(weights=True)), numbers(expected), 1e-4)
    assert "each counted once" in weighted.avg_slopes().footer


def test_a_jump_is_no_slope():
    fit = lm("y ~ I(k * (k > 2))", TABLE)
    expected = fit.coef().iloc[1] * (TABLE["k"] > 2).mean()
    assert fit.avg_slopes().loc[0, "estimate"] == pytest.approx(expected)
    assert np.isnan(lm("y ~ sqrt(k - 1)", TABLE).avg_slopes().loc[0, "estimate"])


def test_intervals_of_a_number_are_compared_as_levels():
    fit = lm("y ~ cut(x, 3)", TABLE)
    np.testing.assert_allclose(fit.avg_slopes()["estimate"], fit.coef().iloc[1:])


def test_a_date_has_a_slope_per_day():
    dated = TABLE.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta(TABLE["firm"], "D"))
    found = lm("y ~ poly(day, 2)", dated).avg_slopes()
    expected = lm("y ~ poly(firm, 2)", dated).avg_slopes()
    np.testing.assert_allclose(numbers(found), numbers(expected), rtol=1e-4)
    assert "day is counted in days" in found.footer


def test_aliased_columns_hide_only_what_they_leave_open():
    redundant = lm("y ~ x + z + I(x - 2 * z) + log(k) + log(k^2)", TABLE).avg_slopes()
    expected = lm("y ~ x + z + log(k)", TABLE).avg_slopes()
    np.testing.assert_allclose(numbers(redundant), numbers(expected), rtol=1e-6)
    copied = lm("y ~ x + twin + z", TABLE.assign(twin=TABLE["x"]))
    assert copied.avg_slopes()["estimate"].isna().tolist() == [True, True, False]
    found = copied.delta_method(["x", "twin^2", "exp(x + twin)"])["estimate"]
    assert found.isna().tolist() == [True, True, False]


def test_groups_are_in_order_with_the_missing_last():
    data = TABLE.assign(grade=TABLE["grade"].where(TABLE["k"] > 1))
    fit = lm("y ~ x", data)
    expected = fit.fitted().groupby(data["grade"], dropna=False, observed=True).mean()
    np.testing.assert_allclose(fit.avg_predictions(by="grade")["estimate"], expected)


def test_an_interval_of_a_probability_stays_within_its_range():
    table = glm("answer ~ x", TABLE, family="binomial").avg_predictions({"x": [-6, 6]})
    assert (table["lower"].min(), table["upper"].max()) == (0, 1)


def test_the_model_matrix_is_never_held():
    x = np.random.default_rng(0).normal(size=(40_000, 40))
    data = pd.DataFrame(x).add_prefix("x").assign(y=np.arange(len(x)) % 2)
    fit = glm("y ~ .", data, family="binomial")
    fit.avg_slopes("x0")  # for the imports
    tracemalloc.start()
    fit.avg_slopes()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 2


def test_the_delta_method_reads_every_kind_of_name():
    fit = lm("y ~ x * flag + log(k)", TABLE)
    intercept, x, _, log_k, both = fit.coef()
    found = fit.delta_method({"a": "Intercept / x", "b": "pmax(log(k), x:flagTRUE) + (Intercept)"})
    assert found["term"].tolist() == ["a", "b"]
    np.testing.assert_allclose(found["estimate"], [intercept / x, max(log_k, both) + intercept])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.avg_slopes("xx"), "Did you mean 'x'"),
        (lambda fit: fit.avg_slopes({"x": 1}), "takes names"),
        (lambda fit: fit.avg_slopes(by="nothing"), "They are y, x"),
        (lambda fit: fit.avg_slopes(by=TABLE["g"]), "names of columns"),
        (lambda fit: fit.avg_slopes(newdata=TABLE[:0]), "no row"),
        (lambda fit: fit.avg_slopes(newdata={"x": 1}), "no column 'z'"),
        (lambda fit: fit.avg_slopes(weights="gappy"), "finite"),
        (lambda fit: fit.avg_slopes(level=95), "between 0 and 1"),
        (lambda fit: fit.update("~ 1").avg_slopes(), "no predictors"),
        (lambda fit: fit.avg_predictions({"g": "pear"}), "Its levels are apple"),
        (lambda fit: fit.avg_predictions({"x": range(2000), "z": range(2000)}), "limit"),
        (lambda fit: fit.delta_method("x / q"), "no coefficient named 'q'"),
        (lambda fit: fit.delta_method("expp(x)"), "Did you mean 'exp'"),
        (lambda fit: fit.delta_method("x > 1"), "not one number"),
        (lambda fit: fit.delta_method("log(-x^2)"), "at the estimates"),
        (lambda fit: fit.delta_method(3), "takes an expression"),
        (lambda fit: fit.predict(type="terms", interval="prediction"), "no prediction interval"),
        (lambda fit: fit.predict(type="terms", back_transform=True), "model's scale"),
        (lambda fit: fit.predict(back_transform="median"), "True, False or 'mean'"),
        (lambda fit: fit.update("I(y^2) ~ .").predict(back_transform=True), "cannot undo"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(LinregError, match=message):
        call(lm("y ~ x + z + g", TABLE))


def test_how_a_curve_is_written_does_not_change_its_slope():
    learned, plain = (
        glm(f"answer ~ {terms}", TABLE, family="binomial").avg_slopes()
        for terms in ("poly(x, 2) + scale(z)", "x + I(x^2) + z")
    )
    np.testing.assert_allclose(numbers(learned), numbers(plain), rtol=1e-6)


@pytest.mark.parametrize(
    ("term", "x", "derivative"),
    [
        ("log(x)", np.exp(9 * TABLE["x"]), lambda x: 1 / x),
        ("log(-x)", -np.exp(9 * TABLE["x"]), lambda x: 1 / x),
        ("I(x + 1)", np.exp(9 * TABLE["x"]), lambda x: 1 + 0 * x),
        ("I(1 / x)", TABLE["x"], lambda x: -1 / x**2),
        ("log(x)", np.exp(TABLE["x"]).astype("float32"), lambda x: 1 / x),
        ("I(x^2)", TABLE["firm"].astype("uint8"), lambda x: 2 * x),
        ("I(x + 9 * (x > 0.500015))", np.r_[0.5, np.linspace(0, 1, 119)], lambda x: 1 + 0 * x),
    ],
)
def test_the_step_suits_each_row(term, x, derivative):
    fit = lm(f"y ~ {term}", TABLE.assign(x=x))
    expected = fit.coef().iloc[1] * derivative(np.asarray(x, float)).mean()
    assert fit.avg_slopes().loc[0, "estimate"] == pytest.approx(expected, rel=1e-6, abs=0)


@pytest.mark.parametrize("terms", ["x + factor(g)", "x * factor(g)", "factor(g) + I(x * g)"])
def test_many_levels_average_the_predictions_of_the_changed_rows(terms):
    random = np.random.default_rng(0)
    x, y, o = random.normal(size=(3, 1600))
    data = pd.DataFrame({"x": x, "y": y, "o": o, "g": np.arange(1600) % 400, "side": x > 0})
    fit = lm(f"y ~ {terms} + offset(o)", data)
    found = fit.avg_predictions(variables={"g": [0, 7]}, by="side")
    means = [fit.predict(data.assign(g=g)).groupby(data["side"]).mean() for g in (0, 7)]
    np.testing.assert_allclose(found["estimate"], np.concatenate(means))
    if terms == "x + factor(g)":
        table = fit.summary().coefficients.to_numpy()[1:, :2]
        np.testing.assert_allclose(fit.avg_slopes(["x", "g"])[["estimate", "SE"]], table)
