"""The data and the results that record.R wrote."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

RECORDED = json.loads(Path(__file__).with_name("recorded.json").read_text())
DATA = pd.DataFrame(RECORDED["data"]).drop(columns="_row", errors="ignore")


def assert_close(found, expected, rtol=1e-8):
    np.testing.assert_allclose(np.array(found, float), np.array(expected, float), rtol, 1e-10)
