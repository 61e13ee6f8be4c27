"""Every printout, character for character, against the text that record.R took from R."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from linreg.inference import summary
from linreg.report.layouts import htest_parts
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


def printout(kind, given, monkeypatch):
    """Of a stand-in for a fit, which has R's own numbers."""
    table, fstatistic = given["coefficients"], given.get("fstatistic")
    for name, result in {
        "call_text": given["call"],
        "glm_call": given["call"],
        "df_null_of": given.get("df_null"),
        "combine": SimpleNamespace(tests=lambda: dict(table.astype(float).items())),
        "shown_residuals": (given.get("residuals"), given.get("weighted")),
        "remarks": [],
    }.items():
        monkeypatch.setattr(summary, name, lambda *_, result=result, **__: result)
    own = {
        "names": table.index,
        "estimates": None,
        "coefficients": table.to_numpy(float),
        "rank": len(table.dropna(how="all")),
        "design": SimpleNamespace(intercept=True),
        "family": SimpleNamespace(title=given.get("family"), estimates_theta=False),
        "data": SimpleNamespace(tally=SimpleNamespace(n_missing=given.get("n_missing"))),
    }
    fit = SimpleNamespace(**given | own)
    if "summary" not in kind:
        return (summary.printout if kind == "lm_parts" else summary.glm_printout)(fit)
    is_linear = kind == "lm_summary_parts"
    shown = (summary.LinearSummary if is_linear else summary.GeneralizedSummary)(fit)
    vars(shown).update(given, fstatistic=(0, 0, 0) if fstatistic is None else fstatistic)
    return shown._parts()


def ours(kind, arguments, monkeypatch):
    match kind:
        case "column":
            return format_column(**arguments)
        case "p_values":
            return format_p_values(**arguments)
        case "vector":
            return repr(Vector.of(arguments["values"], arguments["values"].index))
        case "table":
            return repr(Table.of(**arguments))
        case "htest_parts":
            return "\n".join(htest_parts(**arguments))
    return "\n".join(map(str, printout(kind, arguments, monkeypatch)))


CASES = json.loads(RECORDED.read_text("utf-8"), object_hook=decoded)


@pytest.mark.parametrize("case", CASES, ids=[case["kind"] for case in CASES])
def test_text_is_rs(case, monkeypatch):
    assert ours(case["kind"], case["arguments"], monkeypatch) == case["text"]
