import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from linreg.inference.adjustment import ADJUSTMENTS, p_adjust

CASES = json.loads(Path(__file__).with_name("recorded.json").read_text())


@pytest.mark.parametrize("case", CASES)
def test_every_method_of_r(case):
    assert list(case) == list(ADJUSTMENTS)
    for method, expected in case.items():
        assert_allclose(p_adjust(np.array(case["none"], float), method), np.array(expected, float))


@pytest.mark.parametrize("method", ADJUSTMENTS)
def test_no_tests_at_all(method):
    assert np.isnan(p_adjust(np.full(2, np.nan), method)).all()
