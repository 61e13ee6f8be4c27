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
