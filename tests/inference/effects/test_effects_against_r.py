import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from linreg import glm, lm
from linreg.labels import level_label

RECORDED = json.loads(Path(__file__).with_name("recorded.json").read_text())
DATA = pd.DataFrame(RECORDED["data"])


def fitted(formula, cluster=None, **options):
    fit = (glm if "family" in options else lm)(formula, DATA, **options)
    return fit.robust("HC1", cluster=cluster) if cluster else fit


@pytest.mark.parametrize("case", RECORDED["cases"], ids=lambda c: c["verb"] + c["fit"]["formula"])
def test_as_in_r(case):
    fit = fitted(**case["fit"])
    if case["verb"] == "terms":
        table = fit.predict(DATA[3:6], type="terms", se_fit=True)
        found = np.c_[table["fit"], table["se_fit"], [table.attrs["constant"]] * 3]
        np.testing.assert_allclose(found, case["values"], rtol=1e-6, atol=1e-12)
        return
    table = pd.DataFrame(getattr(fit, case["verb"])(**dict(case["options"])))
    if case["keys"]:
        keys = table.loc[:, :"estimate"].iloc[:, :-1].itertuples(index=False)
        table.index = [" ".join(map(level_label, key)) for key in keys]
        assert sorted(table.index) == sorted(case["keys"])
        table = table.loc[case["keys"]]
    # R takes a slope over a ten-thousandth of the range.
    rtol = 1e-4 if case["verb"] == "avg_slopes" else 1e-6
    np.testing.assert_allclose(table[["estimate", "SE"]], case["values"], rtol=rtol)
