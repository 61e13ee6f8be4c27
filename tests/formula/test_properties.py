"""What holds of every formula, on text that Hypothesis makes up."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linreg import LinregError
from linreg.formula.formula import parse_formula
from linreg.formula.parser import parse_expression

pytestmark = pytest.mark.filterwarnings("ignore:.*as it stands:linreg.LinregWarning")
quick = settings(derandomize=True, database=None, deadline=None, max_examples=200)

NAMES = ["a", "b", "c.d", "`e f`", "价", "not", "in", ".", "d$x", "offset(w)", "Q('u')"]
CONSTANTS = ["0", "1", "2", "1e999", "0.1", "3L", "True", "NA", "NULL", "'\\n'", '"\\u0001"']
ALGEBRA = ["+", "-", ":", "*", "/", "%in%"]
ARITHMETIC = [*ALGEBRA, "^", "**", "%", "//", "&", "or", "and"]
MARKS = [*"~()[],=<!$`'\\#", "I(", "Q("]
DAMAGE = ["({}", "{})", "{} +", "* {}", "{} b", "{}, b", "{} + * b", "{} ]", "{} + `b", "{} ~ b"]


def trees(leaves, operators, wrappers):
    def branches(inner):
        binary = st.tuples(inner, st.sampled_from(operators), inner).map(" ".join)
        return binary | st.builds(str.format, st.sampled_from(wrappers), inner)

    return st.recursive(leaves, branches, max_leaves=6)


expressions = trees(
    st.sampled_from(NAMES + CONSTANTS),
    ARITHMETIC,
    ["({})", "-{}", "!{}", "f({})", "f(a, k={})", "[{}, 1]", "(({}) > 2)", "m[, {}]"],
)
right_sides = trees(
    st.sampled_from(NAMES) | expressions.map("I({})".format),
    ALGEBRA,
    ["({})", "-{}", "(a + {})^2", "(({}) - 1 + a)"],
)
pieces = st.lists(st.sampled_from(NAMES + CONSTANTS + ARITHMETIC + MARKS), max_size=8).map(" ".join)


def meaning(formula):
    return formula.text, formula.terms, formula.intercept, formula.offsets


def names_written(text):
    """Found without the lexer."""
    return re.findall(r"\b(?:a|b|c\.d|价)\b", text)


@quick
@given(st.sampled_from(["", "y ~ "]), st.text() | pieces | expressions)
def test_any_text_is_refused_or_read_in_full(start, rest):
    try:
        formula = parse_formula(start + rest, ["y", "u", "v"])
    except LinregError as error:
        assert str(error).endswith((".", "^"))  # a sentence, or the caret under the place
    else:
        assert meaning(parse_formula(formula.text)) == meaning(formula)
        assert "#" in rest or names_written(formula.written) == names_written(rest)


@quick
@given(right_sides)
def test_a_sound_formula_is_read_in_full(right_side):
    written = parse_formula(f"y ~ {right_side}", ["y", "u", "v"]).written
    assert names_written(written) == names_written(right_side)


@quick
@given(right_sides, st.sampled_from(DAMAGE))
def test_a_damaged_formula_is_refused(right_side, damage):
    with pytest.raises(LinregError):
        parse_formula("y ~ " + damage.format(right_side), ["y", "u", "v"])


@quick
@given(right_sides)
def test_a_formulas_text_parses_back_to_it(right_side):
    formula = parse_formula(f"y ~ {right_side}", ["y", "a", "b"])
    assert meaning(parse_formula(formula.text)) == meaning(formula)


@quick
@given(right_sides)
def test_an_update_that_changes_nothing_keeps_the_model(right_side):
    formula = parse_formula(f"y ~ {right_side}", ["y", "a", "b"])
    same = formula.updated(". ~ .")
    assert list(map(set, same.terms)) == list(map(set, formula.terms))
    assert (same.intercept, same.offsets) == (formula.intercept, formula.offsets)


@quick
@given(st.text(min_size=1).filter(lambda name: name not in ("y", ".")))
def test_any_column_name_survives_the_dot(name):
    written_out = parse_formula("y ~ .", ["y", name]).text
    assert [node.name for node in parse_formula(written_out).predictors.values()] == [name]


@quick
@given(st.floats(min_value=0, allow_infinity=False))
def test_a_number_keeps_every_bit_in_its_label(number):
    assert parse_expression(parse_expression(repr(number)).text).value == number
