import json
from pathlib import Path

import pandas as pd
import pytest


@pytest.fixture(scope="package")
def made_up():
    """The 60 rows that record.R makes. `twin` is a + b, and `gappy` lacks three values."""
    recorded = json.loads(Path(__file__).with_name("recorded.json").read_text("utf-8"))
    return pd.DataFrame(recorded["data"])
