"""Every release opens the files in version_1/, and gets the values that the saved fits gave.

Nothing in that folder is ever rewritten. The values came from the fits before they were saved.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from linreg import load
from tests.storage.saved import FUNCTIONS

pytestmark = pytest.mark.filterwarnings("ignore::linreg.LinregWarning")

FOLDER = Path(__file__).with_name("version_1")
VALUES = {
    "coef": lambda fit, new: fit.coef(),
    "predict": lambda fit, new: fit.predict(new),
    "interval": lambda fit, new: fit.predict(new, interval="confidence", type="response"),
    "errors": lambda fit, new: fit.tidy()["std.error"],
    "figures": lambda fit, new: [fit.nobs, fit.deviance, fit.null_deviance, fit.sigma, fit.aic],
    "emmeans": lambda fit, new: fit.emmeans("g")[["estimate", "SE"]],
    "anova": lambda fit, new: fit.anova()["F value"],
    "type 3": lambda fit, new: fit.Anova(3)["Sum Sq"],
    "at a lambda": lambda fit, new: fit.coef(fit.lambdas[3]),
    "explained": lambda fit, new: fit.explained(),
}


def fitted_rows():
    rows = pd.read_csv(FOLDER / "rows.csv", index_col=0, parse_dates=["day", "wave"])
    return rows.assign(
        h=pd.Categorical(rows["h"], ["lo", "mid", "hi"], ordered=True),
        wait=pd.to_timedelta(rows["wait"]),
        quarter=pd.PeriodIndex(rows["quarter"], freq="Q"),
        stamp=pd.to_datetime(rows["stamp"], utc=True).dt.tz_convert("Europe/Paris"),
        band=pd.cut(rows["z"], [-9, -0.5, 0.5, 9]),
    )


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.linreg")), ids=lambda path: path.stem)
def test_it_opens_and_gives_the_same_values(path):
    expected = json.loads((FOLDER / "values.json").read_text("utf-8"))[path.stem]
    fit, rows = load(path, functions=FUNCTIONS), fitted_rows()
    assert np.array_equal(
        np.ravel(fit.coef()), np.array(expected["coef"], float), equal_nan=True
    ) or (
        path.stem == "aov_strata"  # whose coefficients are solved from its triangles
    )
    for name, values in expected.items():
        found = np.ravel(VALUES[name](fit, rows[:3])).astype(float)
        np.testing.assert_allclose(found, np.array(values, float), 1e-8, 1e-12, err_msg=name)
    assert str(fit.summary())
    assert len(load(path, data=rows, functions=FUNCTIONS).model_matrix()) >= fit.nobs


def test_no_file_is_missing():
    names = json.loads((FOLDER / "values.json").read_text("utf-8"))
    assert {path.stem for path in FOLDER.glob("*.linreg")} == set(names)
