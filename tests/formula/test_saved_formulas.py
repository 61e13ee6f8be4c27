"""A file holds its formula as text, which must keep the meaning that it had when it was saved.

Version 0.2.0 wrote version_1.linreg, as `lm(WRITTEN, ROWS, weights="1 + 2 * a % 3").save(path)`.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from linreg import lm, load

STEPS = np.arange(30)
ROWS = pd.DataFrame(
    {"y": np.sin(STEPS), "a": STEPS + 11, "b": STEPS % 4 + 5, "g": list("abc") * 10}
)
WRITTEN = "y ~ I(100 * a // b) + I(a + b in [5]) + C(g, contr.treatment('b')) + b#note"
MEANT = "y ~ I(100 * (a // b)) + I(a + (b in [5])) + g + b"


def test_a_version_1_file_keeps_its_meaning():
    path = Path(__file__).with_name("version_1.linreg")
    expected = lm(MEANT, ROWS, weights="1 + 2 * (a % 3)")
    assert_allclose(load(path).predict(ROWS), expected.fitted())
    for fit in (load(path), load(path, data=ROWS).update(), load(path).update(data=ROWS)):
        assert_allclose(fit.coef(), expected.coef())


def test_a_new_file_keeps_the_new_meaning(tmp_path):
    fit = lm(WRITTEN.removesuffix("#note"), ROWS, weights="1 + 2 * a % 3")
    fit.save(path := tmp_path / "fit.linreg")
    assert_allclose(load(path).update(data=ROWS).coef(), fit.coef())
