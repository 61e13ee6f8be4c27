"""What `Error()` must do on designs and inputs that R was not asked about."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from linreg import LinregError, LinregWarning, TukeyHSD, aov, glm, lm, model_matrix

MIXED = "y ~ group * a + Error(subject / a)"
ORDER = "depend on the order"
# Many of these designs leave b out, and so have two rows in a cell.
pytestmark = pytest.mark.filterwarnings("ignore:.*several rows in one cell")


def by_dense_projection(data, fixed, error):
    """The degrees of freedom and sums of squares of each stratum, from n by n matrices."""

    def onto(columns):
        vectors, sizes, _ = np.linalg.svd(columns, full_matrices=False)
        return vectors[:, sizes > 1e-8] @ vectors[:, sizes > 1e-8].T

    def spans(terms):
        formulas = (" + ".join(["~ 1", *terms[:k]]) for k in range(len(terms) + 1))
        return [model_matrix(formula, data).to_numpy() for formula in formulas]

    rows, y = [], data["y"].to_numpy()
    for stratum in np.diff([*map(onto, spans(error)), np.eye(len(y))], axis=0):
        steps = [*(onto(stratum @ columns) for columns in spans(fixed)), stratum]
        rows += [(step.trace(), y @ step @ y) for step in np.diff(steps, axis=0)]
    return [row for row in rows if row[0] > 0.5]


@settings(max_examples=20, derandomize=True, deadline=None)
@given(
    st.integers(0, 10**6), st.sampled_from(["s", "s + t", "s + s:a + s:b", "s + s:x", "t + s:a"])
)
def test_any_design_agrees_with_dense_projections(seed, error):
    rng = np.random.default_rng(seed)
    sizes = {"s": 6, "t": 4, "a": 3, "b": 2}
    factors = pd.DataFrame(
        {name: rng.integers(k, size=40).astype(str) for name, k in sizes.items()}
    )
    data = factors.astype("category").assign(x=rng.normal(size=40), y=rng.normal(size=40))
    table = aov(f"y ~ a + x + b + Error({error})", data).anova()
    expected = by_dense_projection(data, ["a", "x", "b"], error.split(" + "))
    assert_allclose(table[["Df", "Sum Sq"]], expected, atol=1e-8)


def test_more_subjects_than_a_model_has_columns():
    subject, time = np.divmod(np.arange(24_000), 2)
    y = np.random.default_rng(0).normal(size=24_000)
    table = aov("y ~ factor(time) + Error(subject)").anova()
    changes = y[1::2] - y[::2]
    paired_t = changes.mean() / changes.std(ddof=1) * 12_000**0.5
    assert table["Df"].tolist() == [subject.max(), time.max(), 11_999]
    assert table.loc[("Within", "factor(time)"), "F value"] == pytest.approx(paired_t**2)


@pytest.mark.parametrize("dtype", [int, float, "Int64"])
def test_numbered_subjects_are_groups(d, dtype):
    numbered = aov(MIXED, d.assign(subject=d["number"].astype(dtype))).summary()
    assert_allclose(numbered, aov(MIXED, d).summary())
    assert "the numbers in subject are taken as labels" in repr(numbered)


def test_long_numbers_dates_and_booleans_name_groups(d):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(d["number"], "D")
    for subject in d["number"] + 2**60, days:
        assert_allclose(aov(MIXED, d.assign(subject=subject)).anova(), aov(MIXED, d).anova())
    halves = aov("y ~ a + Error(late / a)", d.assign(late=d["number"] > 6))
    assert halves.anova()["Df"].tolist() == [1, 2, 2, 66]


def test_a_measurement_in_error_is_a_slope(d):
    with pytest.warns(LinregWarning, match=r"factor\(age\)"):
        assert aov("y ~ a + Error(age)", d).anova().loc["age", "Df"].sum() == 1
    assert aov("y ~ a + Error(I(number))", d).anova().loc["I(number)", "Df"].sum() == 1


def test_units_and_origin_change_no_test(d):
    formula = "y ~ x + a + Error(subject)"
    moved = d.assign(x=d["x"] * 1e-9, y=d["y"] + 1e7)
    assert_allclose(
        aov(formula, moved).anova()["F value"], aov(formula, d).anova()["F value"], 1e-6
    )


def test_an_offset_is_subtracted(d):
    expected = aov("I(y - x) ~ a + Error(subject)", d).anova()
    assert_allclose(aov("y ~ a + offset(x) + Error(subject)", d).anova(), expected)


def test_a_stratum_in_which_the_response_is_constant_has_no_test(d):
    assert aov("age ~ a + Error(subject)", d).anova().loc["Within", "F value"].isna().all()


def test_rows_with_no_subject_are_dropped_and_counted(d):
    fit = aov(MIXED, d.assign(subject=d["subject"].mask(d["number"] == 1)))
    assert_allclose(fit.anova(), aov(MIXED, d[d["number"] > 1]).anova())
    assert "6 observations deleted" in repr(fit.summary())


@pytest.mark.parametrize(
    ("formula", "depends"),
    [
        ("y ~ group * a * b", False),
        ("gappy ~ group", False),
        (MIXED, False),
        ("gappy ~ group * a", True),
        ("y ~ x + group", True),
        ("gappy ~ a * b + Error(subject)", True),
    ],
)
def test_the_note_on_order(d, formula, depends):
    assert (ORDER in repr(aov(formula, d).summary())) == depends


def test_update_and_pickle_keep_the_strata(d):
    fit = aov("y ~ group + a", d).update(". ~ . + Error(subject / a)")
    again = pickle.loads(pickle.dumps(fit)).update(". ~ . + group:a")
    assert repr(pickle.loads(pickle.dumps(again.summary()))) == repr(aov(MIXED, d).summary())
    assert fit.update(". ~ . - Error(subject / a)").df_residual == 67


def test_a_dot_leaves_out_the_subjects_and_their_contrasts_do_not_matter(d):
    few = d[["y", "subject", "a", "group"]]
    fit = aov("y ~ . + Error(subject / a)", few, contrasts={"subject": "sum"})
    assert fit.formula == "y ~ a + group + Error(subject/a)"


def test_an_aov_stays_one_and_is_a_linear_fit(d):
    fit, plain = aov("y ~ x + group", d), lm("y ~ x + group", d)
    assert_allclose(fit.predict(d), plain.predict(d))
    assert_allclose(fit.summary_lm().coefficients, plain.summary().coefficients)
    assert_allclose(fit.update(". ~ . - x").summary(), lm("y ~ group", d).anova())
    assert_allclose(fit.robust().update(subset="x < 9").summary(), plain.robust().anova())
    assert "Fit: aov(" in repr(TukeyHSD(fit))


def test_levene_removes_a_covariate_and_takes_fewer_factors(d):
    fit = lm("y ~ x + group", d)
    residuals = lm("r ~ group", d.assign(r=fit.residuals()))
    assert fit.levene_test().statistic == pytest.approx(residuals.levene_test().statistic)
    assert lm("y ~ subject + a + b", d).levene_test(by="a").df == (2, 69)


def test_the_limits_of_a_huge_effect_enclose_it(d):
    sizes = lm("I(1e5 * time + x) ~ a", d).effect_sizes(alternative="two.sided").iloc[0]
    assert 0.999 < sizes["lower"] < sizes["eta2_partial"] < sizes["upper"] < 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: aov("y ~ a + Error(subjet)", d), "Did you mean 'subject'"),
        (lambda d: aov("y ~ a * Error(subject)", d), "part of an interaction"),
        (lambda d: aov("y ~ Error(a) + Error(b)", d), "one Error"),
        (lambda d: aov("y ~ a + Error()", d), "one Error"),
        (lambda d: aov(MIXED, d, weights="w"), "no weights"),
        (lambda d: aov(MIXED, lambda: iter([d])), "all the rows at once"),
        (lambda d: aov("y ~ Error(subject)", d[:1]), "only one row"),
        (lambda d: aov("group ~ a + Error(subject)", d), "must be numeric"),
        (lambda d: lm(MIXED, d), r"belongs in aov\(\)"),
        (lambda d: glm(MIXED, d), r"belongs in aov\(\)"),
        (lambda d: aov(MIXED, d).residuals(), "one in each stratum"),
        (lambda d: aov(MIXED, d).levene_test(), "independent rows"),
        (lambda d: aov(MIXED, d).effect_sizes(3), "type is 1 or 2"),
        (lambda d: lm("y ~ a", d).effect_sizes(4), "1, 2 or 3"),
        (lambda d: lm("y ~ a", d).effect_sizes(level=95), "between 0 and 1"),
        (lambda d: lm("y ~ x", d).levene_test(), r"factor\(x\)"),
        (lambda d: lm("y ~ subject + a", d).levene_test(), "by='a'"),
        (lambda d: lm("y ~ group", d).levene_test("grup"), "Did you mean 'group'"),
    ],
)
def test_refusals(d, call, message):
    with pytest.raises(LinregError, match=message):
        call(d)


@pytest.mark.parametrize("formula", [MIXED, "cbind(y, u) ~ x"])
def test_a_fit_lists_only_the_names_that_it_has(d, formula):
    fit = aov(formula, d)
    assert all(hasattr(fit, name) for name in dir(fit))
    for name in ("vif", "aic", "robust", "levene_test"):
        assert name not in dir(fit)
        with pytest.raises(LinregError, match=f"{name} (is for one|needs independent)"):
            getattr(fit, name)
