"""Any text gives a fit or a LinregError, and the error says what to do."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from linreg import LinregError, LinregWarning, lm
from linreg.expressions.functions.catalogue import FUNCTIONS

ATOMS = "x x z g k b t gaps . 0 1 2 3 0.5 -1 1e100 NA NULL TRUE Inf 'a' '' c() c(1,2) sum nothing"
KEYWORDS = "df degree knots levels labels ref raw center scale base sep ddof Boundary.knots"
OPERATORS = "+ - * / : ^ %in% %% > == & |"


def any_of(words):
    return st.sampled_from(words.split())


def larger(inner):
    arguments = st.lists(inner | st.builds("{}={}".format, any_of(KEYWORDS), inner), max_size=3)
    return (
        st.builds("{}({})".format, st.sampled_from(sorted(FUNCTIONS)), arguments.map(",".join))
        | st.builds("{} {} {}".format, inner, any_of(OPERATORS), inner)
        | st.builds(str.format, any_of("({}) I({}) !{} -{} {}[,1]"), inner)
    )


EXPRESSIONS = st.recursive(any_of(ATOMS), larger, max_leaves=5)


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=list(HealthCheck),
)
@given(response=st.just("y") | EXPRESSIONS, terms=EXPRESSIONS)
def test_any_formula_gives_a_fit_or_a_linreg_error(frame, response, terms):
    data = frame.assign(gaps=frame.z.mask(frame.b))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", LinregWarning)
        try:
            outcome = len(lm(f"{response} ~ {terms}", data).predict(data))
        except LinregError:
            outcome = "refused"
    assert outcome in (len(data), "refused")


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        ("I(x - x.mean())", "write mean(...)"),
        ("special.logit(z)", "import it by name"),
        ("I(max(x, 0))", "pmax"),
        ("I(1 if b else 0)", "ifelse("),
        ("I(g not in ['a'])", "!(x %in% y)"),
        ("I(~b)", "negation is written !"),
        ("x \N{MINUS SIGN} z", "Type - in its place"),
        ("x[1:5]", "subset="),
        ("I(g * 2)", "g must be numeric"),
        ("pmax(x, paste(g, 'its argument'))", 'paste(g, "its argument") must be numeric'),
        ("bs(x, knots = g)", "knots must be numeric"),
        ("pmax(NA, mean(t))", "is just NA, but it needs to be a column"),
        ("factor(pmin(NA, max(t)))", "must be a column; got NA"),
        ("relevel(g, pmax(NA, mean(t)))", "got NA"),
        ("log(x - x)", "inf"),
        ("poly(x, 2, raw = 'no')", "raw must be TRUE or FALSE"),
        ("poly(x, degree = 2, degree = 3)", "given twice"),
        ("poly(k, 4)", "distinct values"),
        ("bs(x, knots = 500)", "Boundary.knots"),
        ("bs(x, nots = 5)", "no argument 'nots'"),
        ("relevel(g, 'q')", "The levels are a, b, c"),
        ("ns(c(1, 2))", "one column of numbers"),
        ("C(g, base = 4)", "has 3 levels"),
        ("I(x * c(1, 2))", "2 values meets 24 rows"),
    ],
)
def test_a_refusal_names_the_way_out(frame, terms, words):
    with pytest.raises(LinregError, match=re.escape(words)):
        lm(f"y ~ {terms}", frame)


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        ("a * b * c", "10,648,000 columns"),
        ("interaction(a, b, c)", "combinations"),
        ("factor(id)", "50,000 levels"),
        ("poly(y, id, -id, degree = 60)", "10,000 columns"),
        pytest.param("+".join(f"x{i}" for i in range(200_000)), "70,000 terms", id="long sum"),
    ],
)
def test_a_model_past_the_limits_is_refused(terms, words):
    rows = np.arange(50_000)
    data = {"y": np.sin(rows), "id": rows} | dict.fromkeys("abc", pd.Categorical(rows % 220))
    with pytest.raises(LinregError, match=words):
        lm(f"y ~ {terms}", data)
