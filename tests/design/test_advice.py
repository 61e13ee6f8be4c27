"""A refusal gives only advice that leads to the model that was meant."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from linreg import LinregError, lm, model_matrix


def refusal(formula, frame):
    with pytest.raises(LinregError) as caught:
        lm(formula, frame)
    return str(caught.value)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ x + (1 | g)",
        "y ~ x + (x || g)",
        "y ~ x | z",
        "y ~ x | g | k ~ z",
        "Surv(y, b) ~ x",
        "survival::Surv(y, b) ~ x",
        "y ~ x + strata(g)",
        "y ~ s(x)",
        "y ~ te(x, z)",
    ],
    ids=str,
)
def test_another_kind_of_model_is_offered_no_stand_in(frame, formula):
    message = refusal(formula, frame)
    assert "linreg does not" in message or "belongs in" in message
    assert not any(word in message for word in ("factor(", "Error(", "ns(", "ompute", "you mean"))


@pytest.mark.parametrize("term", ["re(g)", "random(g)"])
def test_a_random_effect_in_another_notation_is_sent_to_lmer(frame, term):
    assert "lmer() and glmer(), written (1 | g)" in refusal(f"y ~ x + {term}", frame)


@pytest.mark.parametrize(
    ("term", "advice"),
    [("logit(x)", "qlogis"), ("expit(x)", "plogis"), ("i(k)", "factor"), ("cluster(g)", "robust")],
)
def test_a_function_is_not_mistaken_for_one_spelt_alike(frame, term, advice):
    assert advice in refusal(f"y ~ {term}", frame)


@pytest.mark.parametrize(
    ("verb", "arguments"),
    [
        ("update", {"formula": "~ . + added"}),
        ("update", {"weights": "added"}),
        ("robust", {"cluster": "added"}),
    ],
)
def test_a_column_added_after_the_fit(frame, verb, arguments):
    rows = frame.copy()
    fit = lm("y ~ x", rows)
    rows["added"] = 1 + np.arange(len(rows)) % 5
    with pytest.raises(LinregError, match=r"update\(data="):
        getattr(fit, verb)(**arguments)
    found, expected = (
        getattr(each, verb)(**arguments) for each in (fit.update(data=rows), lm("y ~ x", rows))
    )
    assert_allclose(found.vcov(), expected.vcov())


@pytest.mark.parametrize(
    ("term", "words"),
    [
        ("log()", "missing a required argument"),
        ("log(x, 2, 3)", "too many"),
        ("I(c(1, 2) + c(1, 2, 3))", "2 and 3 values"),
        ("I(cbind(x, z) * poly(x, 3))", "2 and 3 columns"),
        ("scale(x, z)", "one number for each column"),
        ("np.std(x, ddof = g)", "one finite number"),
        ("np.gcd(k, 2)", "floats"),
        ("relevel(g, k)", "not a column"),
        ("C(g, Treatment(k))", "not a column"),
        ("I(t > 'soon')", "cannot be read as a date"),
        ("as.Date(g, 3)", "format must be text"),
        ("cr(x, knots = c(40, max(x)))", "must differ"),
        ("C(g, contr.treatment('z'))", "The levels are a, b, c"),
        ("C(g, contr.treatment(2))", "The levels are a, b, c"),
        ("C(g, contr.treatment(c('c', 'b', 'a')))", "another order"),
        ("C(g, Sum('b'))", "another order"),
        ("C(k, Poly([1, 2, 5, 10]))", "contr.poly takes"),
    ],
)
def test_a_slip_in_an_expression_is_a_refusal(frame, term, words):
    assert words in refusal(f"y ~ {term}", frame)


@pytest.mark.parametrize(
    "coding",
    [
        "contr.treatment('b')",
        "contr.treatment(base = 'b')",
        "contr.treatment(c('a', 'b', 'c'), base = 2)",
    ],
)
def test_the_baseline_given_to_contr_treatment(frame, coding):
    found = lm(f"y ~ C(g, {coding})", frame).coef()
    assert_allclose(found, lm("y ~ relevel(g, 'b')", frame).coef())
    assert [name[-1] for name in found.index[1:]] == ["a", "c"]


def test_matrices_of_any_widths_can_be_bound(frame):
    assert model_matrix("~ 0 + cbind(poly(x, 2), poly(z, 3))", frame).shape[1] == 5


def test_a_hash_inside_a_name_is_no_comment(frame):
    rows = frame.rename(columns={"x": "Q4#1_1", "k": "Q4"})
    matrix = model_matrix("y ~ Q4#1_1 + z # + Q4", rows)
    assert list(matrix) == ["(Intercept)", "`Q4#1_1`", "z"]
