"""Every printout, character for character, against the text that record.R took from R."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from linreg.report import layouts as summaries
from linreg.report.numbers import format_column, format_p_values
from linreg.report.table import Table, Vector

RECORDED = Path(__file__).with_name("recorded.json")


def decoded(record):
    if "number" in record:
        return float(record["number"][0])
    if "doubles" in record:
        return np.array(record["doubles"], dtype=float)
    if "series" in record:
        return pd.Series(np.array(record["series"], dtype=float), record["index"] or None)
    if "frame" in record:
        columns = dict(zip(record["columns"], record["frame"], strict=True))
        return pd.DataFrame(columns, record["index"])
    return record


def ours(kind, arguments):
    match kind:
        case "column":
            return format_column(**arguments)
        case "p_values":
            return format_p_values(**arguments)
        case "vector":
            return repr(Vector.of(arguments["values"], arguments["values"].index))
        case "table":
            return repr(Table.of(**arguments))
    return "\n".join(map(str, getattr(summaries, kind)(**arguments)))


CASES = json.loads(RECORDED.read_text("utf-8"), object_hook=decoded)


@pytest.mark.parametrize("case", CASES, ids=[case["kind"] for case in CASES])
def test_text_is_rs(case):
    assert ours(case["kind"], case["arguments"]) == case["text"]
