"""Each refusal names the place or the term, and the way out."""

import pytest

from linreg import LinregError
from linreg.formula.formula import parse_formula


def refusal(text):
    with pytest.raises(LinregError) as caught:
        parse_formula(text)
    return str(caught.value)


def names(count, joint=" + "):
    return joint.join(f"x{i}" for i in range(count))


@pytest.mark.parametrize(
    ("before", "after", "problem"),
    [
        ("y ~ a + ", "* b", "expected a name or a number but found '*'"),
        ("y ~ a +", "", "found the end"),
        ("y ~ floor ", "area", "`backticks`"),
        ("y ~ log(a", "", "expected ',' or ')'"),
        ("y ~ (a + b", "", "expected ')'"),
        ("y ~ a", ") + b", "found ')'"),
        ("y ~ a + ", "`b c", "never closed"),
        ("y ~ a ", "? b", "unexpected '?'"),
        ("y ~ a ", "~ b", "found '~'"),
        ("y ~ I(1 < a ", "< 2)", "join them with &"),
        ("y ~ a[", "1]", "subset="),
        ("", "y = x", "needs a ~"),
    ],
)
def test_a_caret_stands_under_the_place(before, after, problem):
    message, shown, caret = refusal(before + after).split("\n")
    assert problem in message
    assert shown == f"    {before}{after}"
    assert caret == f"    {' ' * len(before)}^"


def test_the_caret_allows_for_wide_characters():
    assert refusal("价格 ~ ?").split("\n")[2] == "    " + " " * len("xxxx ~ ") + "^"


def test_a_long_formula_is_shown_on_one_line_around_the_place():
    _, shown, caret = refusal("y ~ " + names(500, " +\n") + " ? " + names(500)).split("\n")
    assert len(shown) < 110
    assert shown[caret.index("^")] == "?"


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("y ~ x + x^2", "Write I(x^2)"),
        ("y ~ x**2", "Write I(x^2)"),
        ("y ~ 1/x", "Write I(1/x)"),
        ("y ~ g*x/100", "only the arithmetic inside I()"),
        ("y ~ 2*x", "Write I(2 * x)"),
        ("y ~ (a + b)^0.5", "Write I((a + b)^0.5)"),
        ("y ~ x + 2", "inside I(...)"),
        ("y ~ 'a b'", "`a b`"),
        ("y ~ x + (1 | g)", "random effect"),
        ("y ~ .", "pass data="),
        (["y", "x"], "got a list"),
    ],
)
def test_a_likely_slip_is_told_the_way_out(text, advice):
    assert advice in refusal(text)


def test_ten_thousand_terms_are_allowed():
    assert len(parse_formula("y ~ " + names(10_000)).terms) == 10_000


@pytest.mark.parametrize(
    "right_side",
    [names(60, " * "), f"({names(60)})^60", f"({names(1000)})^2"],
    ids=["product", "high power", "square"],
)
def test_more_terms_are_refused(right_side):
    assert "more than 10,000 terms" in refusal(f"y ~ {right_side}")


def test_a_longer_sum_is_refused():
    assert "more than 70,000 terms" in refusal(f"y ~ {names(70_001)}")


@pytest.mark.parametrize("joint", [":", "/", " %in% "])
def test_a_term_of_too_many_variables_is_refused(joint):
    assert "more than 200 variables" in refusal("y ~ " + names(2000, joint))


@pytest.mark.parametrize("opening", ["(", "log(", "(a + "])
def test_two_hundred_levels_of_nesting_are_allowed_and_no_more(opening):
    def nested(depth):
        return "y ~ " + opening * depth + "x" + ")" * depth

    assert parse_formula(nested(200)).text == nested(200)
    assert "200 levels of nesting" in refusal(nested(201))


@pytest.mark.parametrize(
    "right_side",
    [
        "(" * 20_000,
        "-" * 5000 + "x",
        "I(" + "x^" * 5000 + "2)",
        "(a + b * c %in% d : -" * 190 + "x" + ")" * 190,
    ],
    ids=["parentheses", "signs", "powers", "operators"],
)
def test_no_nesting_overflows_the_stack(right_side):
    assert "200 levels of nesting" in refusal(f"y ~ {right_side}")
