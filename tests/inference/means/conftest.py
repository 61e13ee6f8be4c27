import json
from pathlib import Path

import pandas as pd
import pytest

RECORDED = json.loads(Path(__file__).with_name("recorded.json").read_text())


@pytest.fixture
def d():
    return pd.DataFrame(RECORDED["data"])


@pytest.fixture
def recorded():
    return RECORDED


def pytest_generate_tests(metafunc):
    if "case" in metafunc.fixturenames:
        names = [f"{i} {case['fit']['formula']}" for i, case in enumerate(RECORDED["cases"])]
        metafunc.parametrize("case", RECORDED["cases"], ids=names)
