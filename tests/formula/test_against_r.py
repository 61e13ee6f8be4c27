"""Random formulas and updates against what record.R took from R's terms() and update()."""

import json
from pathlib import Path

import pytest

from linreg.formula.formula import parse_formula
from linreg.formula.syntax import wrapped

CASES = json.loads(Path(__file__).with_name("recorded.json").read_text("utf-8"))
COLUMNS = ["y", "a", "b", "c.d", "e f"]

pytestmark = pytest.mark.filterwarnings("ignore:offset.*as it stands:linreg.LinregWarning")


def check(formula, recorded):
    assert formula.text == recorded["text"]
    assert [":".join(term) for term in formula.terms] == recorded["terms"]
    assert formula.intercept == recorded["intercept"]
    assert [offset.text for offset in formula.offsets] == recorded["offsets"]
    assert recorded["heading"] in (None, wrapped(formula.text))


@pytest.mark.parametrize("case", CASES)
def test_terms_and_update_are_rs(case):
    formula = parse_formula(case["formula"], COLUMNS)
    check(formula, case["parsed"])
    check(formula.updated(case["change"]), case["updated"])
