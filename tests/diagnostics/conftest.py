import json
from pathlib import Path

import matplotlib
import pandas as pd
import pytest
from matplotlib import pyplot

from linreg import glm, lm, load_data

matplotlib.use("agg")

RECORDED = json.loads((Path(__file__).parent / "recorded.json").read_text())


def pytest_generate_tests(metafunc):
    """A test that takes `awkward` runs on every recorded fit."""
    if "awkward" in metafunc.fixturenames:
        metafunc.parametrize("awkward", RECORDED["cases"])


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def recorded():
    return RECORDED


@pytest.fixture
def small():
    return pd.DataFrame(RECORDED["small"])


@pytest.fixture
def fit_of(small):
    """Fit a recorded case, perhaps to its data in another form."""

    def fit(name, reshaped=lambda data: data):
        case = RECORDED["cases"][name]
        data = small if case["data"] == "small" else load_data(case["data"])
        options = dict(case["options"])
        return (glm if "family" in options else lm)(case["formula"], reshaped(data), **options)

    return fit
