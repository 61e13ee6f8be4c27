"""One fit inside another's formula, weights or subset."""

import pickle

import numpy as np
import pandas as pd
import pytest

import linreg
from linreg import LinregError, glm, lm
from tests.habits.cases import DATA, RECORDED, assert_close

m = lm("y ~ x + z", DATA)
g = glm("k ~ x + z", DATA, "poisson", epsilon=1e-14)


@pytest.mark.parametrize("formula", RECORDED["formulas"])
def test_against_r(formula):
    found, expected = lm(formula, DATA).coef(), RECORDED["formulas"][formula]
    assert list(found.index) == list(expected)
    assert_close(found, list(expected.values()), 1e-6)


def test_in_weights_and_subset():
    fit = lm("y ~ x", DATA, weights="1 / fitted(m)^2", subset="abs(rstudent(m)) < 1.5")
    assert_close(fit.coef(), RECORDED["reweighted"])
    assert fit.predict({"x": [2]}).notna().all()


def test_with_no_data_and_with_the_function_imported():
    predict = linreg.predict
    expected = lm("y ~ p", {"y": m.residuals(), "p": predict(m)}).coef()
    assert_close(lm("residuals(m) ~ predict(m)").coef(), expected)


def test_rows_are_matched_by_label():
    gappy = lm("y ~ x + gappy", DATA)
    expected = lm("r ~ w", DATA.assign(r=gappy.residuals())).coef()
    assert_close(lm("residuals(gappy) ~ w", DATA[::-1]).coef(), expected)
    assert lm("residuals(gappy) ~ w", DATA[:8]).nobs == 6
    assert lm("residuals(gappy) ~ w", DATA.assign(x=np.log(DATA["x"]))).nobs == 14


def test_the_columns_may_have_been_transformed_since():
    logs = DATA.assign(y=np.log(DATA["y"]), x=-DATA["x"], z=DATA["z"] / 10)
    expected = lm("y ~ f", logs.assign(f=m.fitted())).coef()
    assert_close(lm("y ~ fitted(m)", logs).coef(), expected)


def test_a_later_stretch_of_a_trend_is_other_rows():
    series = pd.DataFrame({"t": np.arange(20.0), "y": np.arange(20.0) ** 1.5})
    line = lm("y ~ t", series)  # noqa: F841
    with pytest.raises(LinregError, match="has other values"):
        lm("y ~ fitted(line)", series[5:].reset_index())


def test_labels_may_repeat_in_the_same_frame():
    stacked = DATA.set_axis([*range(8)] * 2)
    gappy, plain = lm("y ~ gappy", stacked), lm("y ~ gappy", DATA)  # noqa: F841
    assert_close(lm("resid(gappy) ~ w", stacked).coef(), lm("resid(plain) ~ w", DATA).coef())


def test_update_keeps_the_values_for_some_of_the_same_rows():
    fit = lm("y ~ x", DATA, weights="1 / fitted(m)^2")
    expected = lm("y ~ x", DATA[5:], weights=1 / m.fitted() ** 2).coef()
    assert_close(fit.update(data=DATA[5:]).coef(), expected)
    with pytest.raises(LinregError, match="written again"):
        fit.update(data=DATA[5:].reset_index())
    assert fit.update(data=DATA[5:].reset_index(), weights=None).nobs == 11


def test_a_second_stage_on_other_rows():
    first, rest = lm("y ~ x", DATA[:8]), DATA[8:]
    expected = lm("y ~ p", rest.assign(p=first.predict(rest))).coef()
    assert_close(lm("y ~ predict(first, rest)", rest).coef(), expected)


def test_a_fit_may_share_its_name_with_a_column():
    assert_close(lm("y ~ fitted(m)", DATA.assign(m=1.5)).coef(), [0, 1])


def test_a_function_of_ones_own_keeps_its_meaning():
    def fitted(x):
        return 2 * x

    own = lm("y ~ fitted(x)", DATA)
    assert_close(own.predict({"x": [3]}), lm("y ~ x", DATA).predict({"x": [3]}))


def test_each_round_of_reweighting_reads_the_latest_fit():
    fit = by_hand = m
    for _ in range(3):
        fit = fit.update(weights="1 / fitted(fit)^2")
        by_hand = by_hand.update(weights=1 / by_hand.fitted() ** 2)
    assert_close(fit.coef(), by_hand.coef())


def test_later_verbs_treat_it_as_a_column(tmp_path):
    fit = lm("w ~ region + fitted(m)", DATA, weights="1 / hatvalues(m)")
    plain = lm("w ~ region + f", DATA.assign(f=m.fitted()), weights=1 / m.hatvalues())
    fit.save(tmp_path / "fit.linreg")
    new = {"region": ["south"], "fitted(m)": [3], "f": [3]}
    for copy in (fit, pickle.loads(pickle.dumps(fit)), linreg.load(tmp_path / "fit.linreg")):
        assert_close(copy.predict(new), plain.predict(new))
        assert_close(copy.emmeans("region")["estimate"], plain.emmeans("region")["estimate"])
    assert_close(fit.cv(4).error, plain.cv(4).error)
    assert_close(fit.update("~ . + z").coef(), plain.update("~ . + z").coef())
    assert_close(
        fit.avg_slopes()["estimate"].abs().sum(), plain.avg_slopes()["estimate"].abs().sum()
    )


@pytest.mark.parametrize(
    ("formula", "data", "words"),
    [
        ("w ~ fitted(m)", DATA.sort_values("w", ignore_index=True), "has other values"),
        ("w ~ fitted(m)", DATA[8:].reset_index(), "has other values"),
        ("w ~ fitted(m)", DATA[["w"]][:9], "16 rows, not 9"),
        ("w ~ fitted(m)", DATA.set_index("day"), "are not the data's"),
        ("w ~ fitted(m)", pd.concat([DATA, DATA]), "labels repeat"),
        ("w ~ fitted(m)", lambda: iter([DATA]), "in chunks"),
        ("w ~ fitted(nothing)", DATA, "needs a fit"),
        ("w ~ fitted(x)", DATA, "needs a fit"),
        ("w ~ fitted()", DATA, "needs a fit"),
        ("w ~ residuals(m, type = 'odd')", DATA, "In residuals"),
        ("w ~ hatvalues(m, 2)", DATA, "In hatvalues"),
    ],
)
def test_bad_input(formula, data, words):
    with pytest.raises(LinregError, match=words):
        lm(formula, data)
