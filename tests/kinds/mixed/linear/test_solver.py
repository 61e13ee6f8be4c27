"""The solver where rounding or a second minimum could mislead it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import lm, lmer
from linreg.errors import held_warnings


def growth(intercepts, slopes):
    """12 subjects by 8 items, with the same values of x for every subject."""
    random = np.random.default_rng(3)
    subject, item = np.indices((12, 8)).reshape(2, -1)
    x, (u, v) = item - 1.0, random.normal(size=(2, 12))
    y = intercepts * u[subject] + slopes * v[subject] * x + random.normal(size=len(x))
    return pd.DataFrame({"y": y, "x": x, "subject": subject, "item": item})


@pytest.mark.parametrize("ddf", ["Satterthwaite", "Kenward-Roger"])
@pytest.mark.parametrize("spreads", [(1e3, 1), (1e5, 1), (2, 1e3), (2, 1e5)])
def test_lopsided_effects_give_the_t_tests_of_each_subjects_own_line(spreads, ddf):
    rows = growth(*spreads)
    lines = pd.DataFrame(lm("y ~ x", own).coef() for _, own in rows.groupby("subject"))
    table = lmer("y ~ x + (x | subject)", rows).summary(ddf=ddf).coefficients
    assert_allclose(table["Std. Error"], lines.sem(), rtol=1e-4)
    assert_allclose(table["df"], 11, rtol=1e-3)


@pytest.mark.parametrize("other", ["(x | row)", "(x | half)"], ids=["crossed", "nested"])
def test_the_other_variances_settle_as_one_grows(other):
    def fitted(spread):
        rows = growth(spread, 1).assign(row=np.arange(96) % 23, half=np.arange(96) // 4)
        random, codes = np.random.default_rng(5), rows[other[5:-1]]
        u, v = 3 * random.normal(size=(2, 24))
        rows["y"] += u[codes] + v[codes] * rows.x
        with held_warnings() as notes:
            fit = lmer(f"y ~ x + (x | subject) + {other}", rows)
        assert all(note.startswith("Singular") for note in notes)
        return [fit.sigma, *fit.summary().coefficients["df"]]

    assert_allclose(fitted(1e4), fitted(1e3), rtol=2e-3)


@pytest.mark.parametrize("levels", ["pqr", "qrp", "rpq"])
def test_the_best_of_several_singular_minima_is_found_in_any_coding(levels):
    """lme4's best optimizer stops at the same criterion, and another minimum is 0.9 above it."""
    y = [518, 152, 1322, 1163, 394, 310, 676, 312, 425, 1300, 482, 201, 270, 387, 568]
    x = [-140, 20, 74, 158, 5, -36, -236, 3, -18, 26, -32, 49, 135, -55, -132]
    w = [74, 433, 26, 344, 405, 325, 32, 208, 412, 191, 434, 51, 413, 384, 161]
    rows = pd.DataFrame({"y": y, "x": x, "w": w}) / 100
    rows["g"] = list("012200000200000")
    rows["a"] = pd.Categorical(list("pqrrrqqprppprqq"), list(levels))
    with held_warnings():
        fit = lmer("y ~ x + (a | g)", rows, weights="w")
    assert_allclose(-2 * fit.loglik, 40.921094713, rtol=1e-7)
