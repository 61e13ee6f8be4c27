"""What random formulas seldom reach: Python's spellings, the dot, offsets and the response."""

import pickle

import pytest

from linreg import LinregWarning
from linreg.formula.formula import parse_formula


@pytest.mark.parametrize(
    ("written", "label"),
    [
        ("I(x**2)", "I(x^2)"),
        ("poly(x, 2L, raw=True)", "poly(x, 2, raw = TRUE)"),
        ("bs(x, knots=[25, 40.0])", "bs(x, knots = c(25, 40))"),
        ("bs(x, knots=(25, 40))", "bs(x, knots = c(25, 40))"),
        ("I(a and not b or c)", "I(a & !b | c)"),
        ("I(x // 2 % 3)", "I(x%/%2%%3)"),
        ("I(g in ['a', 'b'])", 'I(g %in% c("a", "b"))'),
        ("Q('a b')", "`a b`"),
        ("`x`", "x"),
        ("lambda", "lambda"),
        ("I(not or a)", "I(not | a)"),
        ("价格", "价格"),
        ("x  # a comment", "x"),
    ],
)
def test_a_label_is_in_rs_spelling(written, label):
    assert parse_formula(f"y ~ {written}").terms == ((label,),)


@pytest.mark.parametrize(
    ("right_side", "text"),
    [(". + x", "a + b + x"), ("x + .", "x + (a + b)"), (". - a", "(a + b) - a")],
)
def test_the_dot_is_written_out_as_r_writes_it(right_side, text):
    formula = parse_formula(f"y ~ {right_side}", ["a", "y", "b"])
    assert (formula.text, formula.written) == (f"y ~ {text}", f"y ~ {right_side}")
    assert formula.swept == {"a", "b"}


@pytest.mark.parametrize(("text", "intercept"), [("y ~ 0 + .", False), ("y ~ 1 - .", True)])
def test_a_dot_with_no_columns_leaves_the_intercept_alone(text, intercept):
    formula = parse_formula(text, ["y"])
    assert (formula.terms, formula.intercept) == ((), intercept)
    assert parse_formula(formula.text).intercept == intercept


def test_a_removed_variable_is_read_but_is_no_predictor():
    formula = parse_formula("y ~ a + b - b")
    assert (list(formula.variables), list(formula.predictors)) == (["a", "b"], ["a"])


def test_the_response_is_no_term():
    formula = parse_formula("y ~ x + y")
    assert (formula.terms, formula.repeats_response) == ((("x",),), True)


def test_crossing_the_dot_leaves_an_offset_as_it_is():
    formula = parse_formula("y ~ a + b + offset(z)").updated("~ .^2")
    assert formula.text == "y ~ a + b + a:b + offset(z)"


def test_a_subtracted_offset_stays_as_in_r_but_with_a_warning():
    with pytest.warns(LinregWarning, match=r"offset\(z\) is added"):
        formula = parse_formula("y ~ a + offset(z)").updated("~ . - offset(z)")
    assert formula.text == "y ~ a + offset(z)"
    assert formula.updated("~ a").offsets == ()


@pytest.mark.parametrize("text", ["y ~ a - offset(z)", "y ~ a + b:offset(z)"] * 2)
def test_a_stray_offset_warns_every_time(text):
    with pytest.warns(LinregWarning, match="cannot be subtracted or be part of an interaction"):
        formula = parse_formula(text)
    assert (formula.terms, formula.offsets[0].text) == ((("a",),), "offset(z)")


def test_a_formula_pickles():
    formula = parse_formula("log(y) ~ a * poly(b, 2) + offset(z) - 1")
    assert vars(pickle.loads(pickle.dumps(formula))) == vars(formula)
