"""What formulaic gives: its Formula objects, `cr` and `cc`. A plain fit does not import it."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from formulaic import Formula, model_matrix

from linreg import LinregError, lm


@pytest.fixture
def d():
    random = np.random.default_rng(1)
    x = random.uniform(0, 12, 90).round(1)
    columns = {"x": x, "a b": random.normal(size=90), "g": np.tile(list("pqr"), 30)}
    return pd.DataFrame(columns | {"y": np.sin(x / 2) + random.normal(size=90)})


def test_a_plain_fit_does_not_import_formulaic():
    code = (
        "import sys, linreg;"
        "d = {'y': [1, 3, 2, 5, 4, 7], 'x': [1, 2, 4, 3, 6, 5], 'g': list('ababab')};"
        "fit = linreg.lm('y ~ x * g', d); str(fit.summary()); fit.predict(d);"
        "assert 'formulaic' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("y ~ x * g - 1", "y ~ x * g - 1"),
        ("y ~ `a b` + {x**2} + C(g, contr.sum)", "y ~ `a b` + I(x^2) + C(g, contr.sum)"),
        ("{y + x} ~ np.abs(`a b`)", "I(y + x) ~ np.abs(`a b`)"),
        ("y ~ 1", "y ~ 1"),
    ],
)
def test_a_formula_object_is_fitted_like_its_text(d, theirs, ours):
    pd.testing.assert_series_equal(lm(Formula(theirs), d).coef(), lm(ours, d).coef())


@pytest.mark.parametrize(
    ("formula", "message"),
    [("y + x ~ g", "several responses"), ("y ~ x | g", "several parts"), ("x", "needs a response")],
)
def test_formula_objects_that_are_no_single_regression(d, formula, message):
    with pytest.raises(LinregError, match=message):
        lm(Formula(formula), d)


@pytest.mark.parametrize("in_chunks", [False, True])
@pytest.mark.parametrize(
    "term",
    [
        "cr(x, df=5)",
        "cr(x, df=3)",
        "cr(x, df=4, constraints='center')",
        "cr(x, knots=[3, 7], lower_bound=1)",
        "cc(x, df=4)",
        "cc(x, df=3, lower_bound=0, upper_bound=12, constraints='center')",
    ],
)
def test_cubic_splines_keep_their_knots_for_new_rows(d, term, in_chunks):
    fit = lm(f"y ~ {term} - 1", (lambda: iter([d[:25], d[25:]])) if in_chunks else d)
    matrix = model_matrix(f"{term} - 1", d)
    coefficients = np.linalg.lstsq(matrix, d.y, rcond=None)[0]
    np.testing.assert_allclose(fit.coef(), coefficients)
    new = pd.DataFrame({"x": [-3, 5.55, 20, np.nan]})
    expected = matrix.model_spec.get_model_matrix(new[:3]) @ coefficients
    np.testing.assert_allclose(fit.predict(new), [*expected, np.nan])
    assert fit.predict(new[:0]).empty


def test_cr_spans_the_natural_splines(d):
    new = {"x": [-3, 5.55, 20]}
    cr = lm("y ~ cr(x, knots=c(3, 7), constraints='center')", d)
    np.testing.assert_allclose(cr.predict(new), lm("y ~ ns(x, knots=c(3, 7))", d).predict(new))


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("cr(x)", "either df or knots"),
        ("cr(x, 4, constraints='sum')", "only be 'center'"),
        ("cc(x, 1)", "too few knots"),
        ("cr(x, 2)", "too few knots"),
        ("cr(x, knots=c(3, 70))", "must lie between"),
        ("cr(g, 4)", "must be numeric"),
    ],
)
def test_cubic_splines_refuse(d, term, message):
    with pytest.raises(LinregError, match=message):
        lm(f"y ~ {term}", d)
