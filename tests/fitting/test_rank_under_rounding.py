"""A relation that holds up to rounding is aliased, and a column that is merely collinear is not."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import LinregError, glm, lm, load, regsubsets

N = 300


def aliased(fit):
    return fit.coef().index[fit.coef().isna()].tolist()


def with_total(values):
    rng = np.random.default_rng(1)
    data = pd.DataFrame(values, columns=["a", "b"])
    return data.assign(
        total=data.a + data.b,
        cm=data.a * 2.54,
        z=rng.normal(3, 1, len(data)),
        y=rng.poisson(3, len(data)),
    )


@pytest.mark.parametrize("mean", [50, 10_000])
@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ("poly(a, 2) + poly(cm, 2)", ["poly(cm, 2)1", "poly(cm, 2)2"]),
        ("ns(a, 2) + ns(cm, 2)", ["ns(cm, 2)1", "ns(cm, 2)2"]),
        ("sqrt(a) + sqrt(cm)", ["sqrt(cm)"]),
        ("a + I(a^2) + cm + I(cm^2)", ["cm", "I(cm^2)"]),
        ("I(a/10) + I(b/10) + I(total/10)", ["I(total/10)"]),
        ("I(a - mean(a)) + I(b - mean(b)) + center(total)", ["center(total)"]),
        ("(a + b + total) * z", ["total", "total:z"]),
        ("a + I(a^2) + I(a^3) + b + total", ["total"]),
        ("a * b * z", []),
    ],
)
def test_float32_rounding_carries_through_transforms(terms, expected, mean):
    data = with_total(np.random.default_rng(0).normal(mean, 10, (N, 2)).astype("float32"))
    assert aliased(lm(f"y ~ {terms}", data)) == expected


@pytest.mark.parametrize("kind", ["half precision", "large whole numbers", "mostly zeros"])
def test_a_rounded_total_is_aliased(kind):
    values = np.random.default_rng(0).normal(50, 10, (3000, 2))
    stored = {
        "half precision": values.astype("float16"),
        "large whole numbers": (values * 1e6).round().astype("float32"),
        "mostly zeros": (values * (np.arange(3000) > 2000)[:, None]).astype("float32"),
    }
    assert aliased(lm("y ~ a + b + total", with_total(stored[kind]))) == ["total"]


@pytest.mark.parametrize("term", ["scale(clock)", "I(clock - 1e9)", "poly(clock, 1)"])
def test_centring_does_not_hide_the_rounding_of_a_large_mean(term):
    elapsed, y = np.random.default_rng(0).normal(size=(2, N))
    fit = lm(f"y ~ elapsed + {term}", {"elapsed": elapsed, "clock": 1e9 + elapsed, "y": y})
    assert fit.coef().isna().tolist() == [False, False, True]


@pytest.mark.parametrize("family", [None, "poisson"])
@pytest.mark.parametrize("terms", ["x + I(x^2) + I(x^3)", "g * (x + I(x^2))"])
def test_powers_of_a_float32_year_are_estimated(terms, family):
    year = np.linspace(2018, 2022, N, dtype="float32")
    data = pd.DataFrame({"x": year, "g": np.resize(["p", "q"], N)})
    data["y"] = np.random.default_rng(0).poisson(3, N)
    centred = data.assign(x=year.astype(float) - 2020)
    fit, expected = (
        glm(f"y ~ {terms}", d, family=family) if family else lm(f"y ~ {terms}", d)
        for d in (data, centred)
    )
    assert aliased(fit) == []
    assert_allclose(fit.predict(se_fit=True), expected.predict(se_fit=True), rtol=1e-4)


@pytest.mark.parametrize("unit", [1, 10**9])
@pytest.mark.parametrize("terms", ["t * g", "t * z"])
def test_leverages_in_an_interaction_with_a_minute_of_epoch_time(terms, unit):
    rng = np.random.default_rng(0)
    seconds = rng.integers(0, 60, 24)
    data = pd.DataFrame({"g": np.resize(["p", "q"], 24), "z": rng.normal(size=24)})
    data["y"] = rng.normal(size=24)
    fit = lm(f"y ~ {terms}", data.assign(t=(1_700_000_000 + seconds) * unit))
    expected = lm(f"y ~ {terms}", data.assign(t=seconds))
    assert_allclose(fit.hatvalues(), expected.hatvalues(), rtol=1e-5)


@pytest.mark.parametrize(
    "formula",
    [
        "I(y * 1e200) ~ I(x * 1e-200)",
        "I(y * 1e-200) ~ I(x * 1e200)",
        "y ~ scale(x * 1e200)",
        "y ~ scale(x * 1e-200)",
    ],
)
def test_a_result_that_no_double_can_hold_is_refused(formula):
    with pytest.raises(LinregError, match="beyond the range of a double"):
        lm(formula, {"x": [1, 2, 3, 4], "y": [2.3, 2.9, 4.2, 5.9]})


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_dividing_by_a_column_that_is_constant_but_for_rounding_aliases_nothing(dtype):
    parts = np.random.default_rng(0).dirichlet([1, 1, 1], N).astype(dtype)
    data = {"a": parts[:, 0], "total": parts.sum(axis=1), "y": 2 * parts[:, 0] + parts[:, 1]}
    assert_allclose(lm("y ~ I(a/total)", data).coef(), lm("y ~ a", data).coef(), rtol=1e-5)


def test_sorted_chunks_do_not_overstate_the_rounding():
    t = (1.7e9 + 128 * np.arange(200)).astype("float32")
    data = pd.DataFrame({"t": t, "y": np.random.default_rng(0).normal(size=200)})
    chunked = lm("y ~ scale(t)", lambda: (data[i : i + 3] for i in range(0, 200, 3)))
    assert_allclose(chunked.coef(), lm("y ~ scale(t)", data).coef())


def test_the_searches_keep_a_float32_year_cubed():
    year = np.linspace(1990, 2020, 120).astype("float32")
    data = pd.DataFrame({"x": year, "y": ((year - 2005.0) / 8) ** 3 + np.sin(np.arange(120)) / 10})
    formula = "y ~ x + I(x^2) + I(x^3)"
    expected = lm(formula, data.astype(float)).deviance
    assert regsubsets(formula, data).summary().rss[3] == pytest.approx(expected, rel=1e-5)
    forward = lm("y ~ x + I(x^2)", data).step(formula, direction="forward")
    assert forward.deviance == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("in_chunks", [False, True])
@pytest.mark.parametrize("mean", [0, 50, 10_000])
@pytest.mark.parametrize(
    "terms",
    [
        *["cbind(a, b, total)", "cbind(k, a, b, total)", "cbind(z, a, b, total)", "X", "Mixed"],
        *["scale(X)", "scale(Mixed)", "I(Mixed / 10)", "scale(cbind(z, k, a, b, total))"],
        *["cbind(z, X)", "cbind(z, a / 3, b / 3, total / 3)", "Mixed:z", "z:scale(Mixed)"],
        *["Mixed[, 2:4]", "scale(Mixed[, -1])", "Mixed[, c('b', 'z', 'a', 'total')]"],
        *["X[, 1] + X[, 2] + X[, 3]", "Mixed[, 'a'] + Mixed[, 'b'] + Mixed[, 'total']"],
    ],
)
def test_a_float32_total_inside_a_matrix_is_aliased(terms, mean, in_chunks):
    def columns(d):
        parts = ["a", "b", "total"]
        return {"X": d[parts].to_numpy(), "Mixed": d[["z", *parts]], "k": d.index % 7, **d}

    data = with_total(np.random.default_rng(0).normal(mean, 1, (N, 2)).astype("float32"))
    source = (lambda: map(columns, (data[:70], data[70:]))) if in_chunks else columns(data)
    fit = lm(f"y ~ {terms}", source)
    assert aliased(fit) == [fit.coef().index[-1]]


def test_a_saved_matrix_keeps_the_precision_of_each_column(tmp_path):
    data = with_total(np.random.default_rng(0).normal(50, 1, (N, 2)).astype("float32"))
    columns = {"X": data[["z", "a", "b", "total"]], "y": data.y}
    (fit := lm("y ~ scale(X)", columns)).save(tmp_path / "fit")
    assert_allclose(load(tmp_path / "fit").predict(columns), fit.fitted())
    assert aliased(load(tmp_path / "fit", data=columns).update()) == aliased(fit)


@pytest.mark.parametrize("terms", ["X + I(X^2) + I(X^3)", "scale(cbind(x, x^2, x^3, z))"])
def test_powers_of_a_float32_year_in_a_matrix_are_estimated(terms):
    year = np.linspace(1990, 2020, N, dtype="float32")
    z, y = np.random.default_rng(0).normal(size=(2, N))
    assert not aliased(lm(f"y ~ {terms}", {"X": np.c_[year, z], "x": year, "z": z, "y": y}))


def test_shares_read_from_a_file_are_aliased_in_a_matrix_too():
    shares = np.random.default_rng(0).dirichlet([1, 1, 1], N).round(9)
    assert aliased(lm("y ~ X", {"X": shares, "y": np.sin(np.arange(N))})) == ["X3"]


@pytest.mark.parametrize("pair", ["people, seconds", "people, later", "single, seconds"])
def test_a_matrix_keeps_the_columns_that_are_kept_one_by_one(pair):
    rng = np.random.default_rng(0)
    people = rng.integers(3e6, 9e6, N)  # these use the last bits of a float32, but are exact
    data = {
        "people": people,
        "later": people + rng.integers(0, 2, N),
        "seconds": 1.7e9 + rng.uniform(0, 200, N),
        "single": rng.normal(size=N).astype("float32"),
        "y": rng.normal(size=N),
    }
    apart, joined = (lm(f"y ~ {x}", data) for x in (pair.replace(",", " +"), f"cbind({pair})"))
    assert not aliased(joined)
    assert_allclose(joined.coef(), apart.coef())
