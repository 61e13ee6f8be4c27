"""`augment` treats a level that the fit never saw as `predict` does."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import LinregError, glm, lm, load_data

Carseats = load_data("Carseats")
NEW = Carseats.head(4).set_axis(list("abbc")).assign(ShelveLoc=["Bad", "Top", "Good", "Top"])


@pytest.mark.parametrize("fitter", [lm, glm])
@pytest.mark.parametrize("new", [NEW, lambda: [NEW[:2], NEW[2:3], NEW[3:]]])
def test_an_unseen_level_is_refused_or_gets_nan(fitter, new):
    fit = fitter("Sales ~ Price + ShelveLoc", Carseats)
    with pytest.raises(LinregError, match=r"the level 'Top'.*unseen='nan'"):
        fit.augment(new)
    found, expected = fit.augment(new, unseen="nan"), fit.predict(NEW, unseen="nan")
    assert pd.isna(expected).tolist() == [False, True, False, True]
    assert_allclose(found[".fitted"], expected)
    assert_allclose(found[".resid"], NEW["Sales"] - expected)
    assert found["ShelveLoc"].tolist() == NEW["ShelveLoc"].tolist()


def test_another_word_is_refused():
    with pytest.raises(LinregError, match="unseen must be one of"):
        lm("Sales ~ Price", Carseats).augment(unseen="drop")
