import json
from pathlib import Path

import pandas as pd
import pytest

RECORDED = json.loads(Path(__file__).with_name("recorded.json").read_text("utf-8"))


@pytest.fixture
def d():
    return pd.DataFrame(RECORDED["data"])
