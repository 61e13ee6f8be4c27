"""`exponentiate` gives ratios, whatever the base and the argument of the response's logarithm."""

import numpy as np
import pandas as pd
import pytest

from linreg import lm, load, regtable

ROWS = pd.DataFrame(np.random.default_rng(0).uniform(1, 9, (30, 3)), columns=["a", "b", "x"])
ROWS["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(ROWS.a.round(), "D")
ROWS["start"] = pd.Timestamp("2019-12-01")


@pytest.mark.parametrize(
    ("response", "base"),
    [
        ("log(a / b)", np.e),
        ("log10(a / b)", 10),
        ("log1p(a)", np.e),
        ("log10(a + 1)", 10),
        ("log2(abs(a))", 2),
        ("log10(a^2)", 10),
        ("log10(as.numeric(day))", 10),
        ("I(day - start)", np.e),
        ("I(day - as.Date('2019-12-01'))", np.e),
        ("sqrt(a)", np.e),
    ],
)
def test_the_base_is_the_logarithms(response, base, tmp_path):
    fit = lm(f"{response} ~ x", ROWS)
    fit.save(tmp_path / "fit")
    ratio = base ** fit.coef()["x"]
    for model in (fit, load(tmp_path / "fit")):
        assert model.tidy(exponentiate=True)["estimate"][1] == pytest.approx(ratio)
        assert f"{ratio:.5f}" in repr(regtable(model, exponentiate=True, digits=5))
