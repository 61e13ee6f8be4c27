import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

RECORDED = json.loads(Path(__file__).with_name("recorded.json").read_text("utf-8"))


def pytest_generate_tests(metafunc):
    """A test that takes `plain_case`, say, runs on each record under "plain"."""
    for name in metafunc.fixturenames:
        if name.endswith("_case"):
            cases = RECORDED[name.removesuffix("_case")]
            metafunc.parametrize(name, cases, ids=lambda case: case["arguments"]["formula"])


@pytest.fixture
def d():
    """Twelve subjects in three groups, each measured at three levels of a and two of b."""
    return pd.DataFrame(RECORDED["d"]).set_axis(range(1, 73))


@pytest.fixture
def prints_as():
    """R's lines must come together. Notes of ours may follow, and the call is spelled our way."""

    def lines(text):
        text = text.strip("\n")
        body = text.partition("\n\n")[2] if text.startswith("Call:") else text
        return [line.rstrip() for line in body.splitlines()]

    def check(result, expected):
        assert lines(repr(result))[: len(lines(expected))] == lines(expected)

    return check


@pytest.fixture
def agrees():
    def check(table, expected, labelled=True, rtol=1e-8, atol=1e-10):
        values = np.array(expected["values"], dtype=float)
        ours = np.asarray(table, dtype=float).reshape(len(values), -1)
        np.testing.assert_allclose(ours[:, : values.shape[1]], values, rtol=rtol, atol=atol)
        assert not labelled or list(map(str, table.index)) == expected["rows"]

    return check
