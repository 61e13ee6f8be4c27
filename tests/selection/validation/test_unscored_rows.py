"""Rows that a fold cannot predict are left out and counted."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import RepeatedKFold

from linreg import (
    LinregWarning,
    bestglm,
    compare,
    glm,
    knnreg,
    lasso,
    lm,
    pcr,
    plsr,
    regsubsets,
    ridge,
)

N = 60
FOLDS = np.arange(N) % 5
RANDOM = np.random.default_rng(3)
ROWS = pd.DataFrame(
    {
        "x": RANDOM.normal(size=N),
        "g": ["alone", *RANDOM.choice(["p", "q"], N - 1)],  # the baseline has one row
        "two": np.where(np.arange(N) == 7, "rare", "usual"),
        "a": ["u", "v"] * (N // 2),
        "b": ["s", "s", "t", "t"] + ["s", "s", "t", "s"] * (N // 4 - 1),  # row 3 is alone in v, t
        "spike": np.where(np.isin(np.arange(N), [4, 9]), 2.5, 0.0),  # both are in one fold
        "fold": FOLDS,
    }
)
ROWS["y"] = RANDOM.poisson(np.exp(2 + ROWS.x / 3)).astype(float)
LOST = {
    "y ~ x + g": [0],
    "y ~ x + two": [7],
    "y ~ x + a * b": [3],
    "y ~ x + spike": [4, 9],
    "y ~ ns(x, 2) + relevel(factor(g), 'alone')": [0],
    "y ~ poly(x, 2) + C(g, sum) + two": [0, 7],
}
FITTERS = {"lm": lm, "glm": lambda formula, data: glm(formula, data, family="poisson")}


def in_chunks(rows):
    return lambda: (rows.iloc[start : start + 7] for start in range(0, len(rows), 7))


def by_hand(fitter, formula, lost, folds=FOLDS):
    """The residuals of the other rows. A column that a fold lacks is a column of zeros."""
    columns = lm(formula, ROWS).model_matrix().to_numpy()[:, 1:]
    table = pd.DataFrame(columns).add_prefix("c").assign(y=ROWS.y)
    residuals = []
    for fold in np.unique(folds):
        test = table[folds == fold].drop(lost, errors="ignore")
        if len(test):
            means = fitter("y ~ .", table[folds != fold]).predict(test)
            residuals.append(test.y - (means if fitter is lm else np.exp(means)))
    return pd.concat(residuals)


@pytest.mark.filterwarnings("ignore::linreg.LinregWarning")
@pytest.mark.parametrize("formula", [formula for formula in LOST if "ns(" not in formula])
@pytest.mark.parametrize("kind", FITTERS)
def test_the_other_rows_are_scored(kind, formula):
    fitter, lost = FITTERS[kind], LOST[formula]
    residuals = by_hand(fitter, formula, lost)
    for data in (ROWS, in_chunks(ROWS)):
        fit = fitter(formula, data)
        found = fit.cv("fold")
        assert found.unscored == len(lost)
        assert found.error == pytest.approx((residuals**2).mean(), rel=1e-5)
        assert fit.cv("fold", cost="mae").error == pytest.approx(residuals.abs().mean(), rel=1e-5)


@pytest.mark.parametrize("formula", LOST)
def test_they_are_counted_in_a_warning_and_the_printout(formula):
    note = f"leaves out {len(LOST[formula])} row"
    with pytest.warns(LinregWarning, match=note):
        found = lm(formula, ROWS).cv(FOLDS)
    assert note in repr(pickle.loads(pickle.dumps(found)))


@pytest.mark.filterwarnings("ignore::linreg.LinregWarning")
@pytest.mark.parametrize("kind", FITTERS)
@pytest.mark.parametrize("folds", ["loo", "fold"])
def test_a_level_of_one_row_is_as_if_the_row_were_absent(kind, folds):
    found, expected = (FITTERS[kind]("y ~ x + g", rows).cv(folds) for rows in (ROWS, ROWS[1:]))
    assert (found.unscored, expected.unscored) == (1, 0)
    for name in ("error", "se", "by_fold", "adjusted"):
        assert_allclose(getattr(found, name), getattr(expected, name), rtol=1e-5)


@pytest.mark.filterwarnings("ignore::linreg.LinregWarning")
def test_a_row_counts_once_however_many_splits_hold_it_out():
    splits = RepeatedKFold(n_splits=3, n_repeats=4, random_state=0)
    assert lm("y ~ x + g", ROWS).cv(splits).unscored == 1


def scaled(fitter, **options):
    return lambda formula, data: fitter(formula, data, scale=True, **options)


@pytest.mark.parametrize(
    "fitter", [lasso, ridge, regsubsets, scaled(pcr), scaled(plsr), scaled(knnreg)]
)
def test_other_kinds_predict_a_lost_level_whether_or_not_a_transform_relearns(fitter):
    plain, relearned = (
        fitter(f"y ~ {x} + a + two", ROWS).cv(FOLDS, cost="mae") for x in ("x", "scale(x)")
    )
    assert plain.unscored == relearned.unscored == 0
    assert np.isfinite(plain.error).all()
    assert_allclose(plain.error, relearned.error, rtol=1e-5)


@pytest.mark.filterwarnings("ignore::linreg.LinregWarning")
@pytest.mark.parametrize("fitter", [lm, lasso, pcr, regsubsets, knnreg])
@pytest.mark.parametrize("term", ["cut(z, 3)", "sqrt(z - min(z))"])
def test_a_row_that_a_relearned_transform_cannot_code_is_left_out(fitter, term):
    z = np.where(np.arange(N) % 2, 0.0, 9.0)
    z[11] = 4.5 if "cut" in term else -1.0
    found = fitter(f"y ~ x + {term}", ROWS.assign(z=z)).cv(FOLDS)
    assert found.unscored == 1
    assert np.isfinite(np.ravel(found.error)[0])


@pytest.mark.filterwarnings("ignore::linreg.LinregWarning")
@pytest.mark.parametrize("layout", ["memory", "same labels", "chunks", "loo"])
def test_compare_scores_every_model_on_the_same_rows(layout):
    data = {"same labels": ROWS.set_axis([0] * N), "chunks": in_chunks(ROWS)}.get(layout, ROWS)
    formulas = ["y ~ x", "y ~ x + g", "y ~ x + two"]
    fits = [*(lm(formula, data) for formula in formulas), FITTERS["glm"]("y ~ x", data)]
    table = compare(*fits, folds="loo" if layout == "loo" else "fold")
    folds = np.arange(N) if layout == "loo" else FOLDS
    cases = [*((lm, formula) for formula in formulas), (FITTERS["glm"], "y ~ x")]
    expected = [(by_hand(*case, [0, 7], folds) ** 2).mean() for case in cases]
    assert_allclose(table["CV error"], expected, rtol=1e-5)
    assert "the same 2 row(s)" in repr(table)


@pytest.mark.filterwarnings("ignore::linreg.LinregWarning")
def test_bestglm_scores_every_size_on_the_same_rows():
    found = bestglm("y ~ x + g", ROWS, ic="CV", folds=FOLDS).subsets["CV"]
    expected = [(by_hand(lm, formula, [0]) ** 2).mean() for formula in ("y ~ x", "y ~ x + g")]
    assert_allclose(found.iloc[1:], expected)


@pytest.mark.filterwarnings("ignore::linreg.LinregWarning")
def test_a_relabelled_factor_keeps_its_levels_while_a_spline_relearns():
    formula = "y ~ ns(x, 2) + factor(g, labels = c('A', 'P', 'Q'))"
    expected = lm("y ~ ns(x, 2) + g", ROWS).cv("fold").error
    for data in (ROWS, in_chunks(ROWS)):
        assert lm(formula, data).cv("fold").error == pytest.approx(expected)
