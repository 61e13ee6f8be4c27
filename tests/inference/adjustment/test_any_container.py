"""`p_adjust` as users call it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import LinregError, p_adjust


def test_labels_are_kept_and_the_input_is_not_changed():
    p = pd.Series([0.04, None, 0.01], list("abc"), "Float64", "p")
    assert p_adjust(p).dropna().to_dict() == {"a": 0.04, "c": 0.02}
    assert p["c"] == 0.01
    table = pd.DataFrame({"x": [0.01, 0.2], "y": [0.1, np.nan]}, ["a", "b"])
    assert_allclose(p_adjust(table, "bonferroni").loc["a"], [0.03, 0.3])
    assert p_adjust([]).size == 0


@pytest.mark.parametrize("p", [[0.1, 1.2], [-0.1], ["<0.001"], [np.inf]])
def test_what_is_no_probability_is_refused(p):
    with pytest.raises(LinregError, match="between 0 and 1"):
        p_adjust(p)
