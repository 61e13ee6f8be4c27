"""The predicted class is the first of those with the largest probability."""

import numpy as np
import pandas as pd
import pytest

from linreg import lda, load_data, multinom


@pytest.mark.parametrize("classifier", [lda, multinom])
@pytest.mark.parametrize("terms", ["Sales + Price + US", "0 + Sales + Price"])
def test_classes_follow_the_probabilities(classifier, terms):
    seats = load_data("Carseats")
    fit = classifier(f"ShelveLoc ~ {terms}", seats)
    assert fit.predict().tolist() == fit.fitted().idxmax(axis=1).tolist()
    gap = fit.predict(seats.assign(Sales=seats["Sales"].mask(seats.index == 3)))
    assert gap.isna().tolist() == (seats.index == 3).tolist()
    assert gap.dropna().tolist() == fit.predict().drop(3).tolist()


@pytest.mark.parametrize("classifier", [lda, multinom])
def test_rounding_breaks_no_tie_that_the_probabilities_show(classifier):
    fit = classifier("y ~ x", pd.DataFrame({"x": [-2, -1, 1, -1, 1, 2], "y": list("aaabbb")}))
    new = {"x": np.linspace(-1e-15, 1e-15, 201)}
    assert fit.predict(new).tolist() == fit.predict(new, "prob").idxmax(axis=1).tolist()
