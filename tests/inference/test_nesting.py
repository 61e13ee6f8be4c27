"""Which fits `anova` will compare."""

import numpy as np
import pytest

from linreg import LinregError, anova, glm, lm


@pytest.mark.parametrize(
    ("small", "large"),
    [
        ("x + z", "poly(x, 2) + z"),
        ("I(x + z)", "x + z"),
        ("1", "0 + g"),
        ("0", "x"),
        ("I(g == 'a')", "g"),
        ("x + I(2*x)", "x + z"),
        ("year + I(year^2) + I(year^3) + I(year^4)", "poly(year, 5)"),
        ("poly(year, 3)", "year + I(year^2) + I(year^3) + I(year^4)"),
        ("poly(epoch, 2)", "epoch + I(epoch^2) + x"),
        ("I(x * 1e-100)", "I(x * 1e100) + z"),
        ("offset(x)", "x"),
        ("offset(log(w * size))", "z + offset(log(w)) + offset(log(size))"),
    ],
)
@pytest.mark.filterwarnings("ignore::linreg.LinregWarning")
def test_nested_fits_are_compared(d, small, large):
    fits = lm(f"y ~ {small}", d), lm(f"y ~ {large}", d)
    assert anova(*fits).loc[2, "Sum of Sq"] == pytest.approx(fits[0].deviance - fits[1].deviance)


@pytest.mark.parametrize(
    ("small", "large"),
    [
        ("x", "z + g"),
        ("x", "z"),
        ("1", "0 + epoch + x"),
        ("log(year)", "year + x"),
        ("I(x + 1e-5 * z)", "x + g"),
        ("I(1e9 + z)", "x + g"),
        ("year + I(year^2) + I(year^3) + I(year^4) + x", "poly(year, 5) + z"),
        ("offset(z)", "x"),
        ("x", "x + g + offset(z)"),
    ],
)
def test_other_fits_are_refused(d, small, large):
    with pytest.raises(LinregError, match="not nested"):
        anova(lm(f"y ~ {small}", d), lm(f"y ~ {large}", d))


@pytest.mark.filterwarnings("ignore::linreg.LinregWarning")
def test_separation_hides_no_column(d):
    d["hit"] = np.where(d.g == "c", 1, d.hit)
    small = glm("hit ~ g + I(x + 1e-4 * year)", d, family="binomial")
    with pytest.raises(LinregError, match="not nested"):
        anova(small, glm("hit ~ g + x + z", d, family="binomial"))


@pytest.mark.parametrize("dress", [lambda fit: fit, lambda fit: fit.robust(cluster="id")])
def test_reordered_rows_are_paired_by_their_labels(d, dress):
    small = dress(lm("y ~ x", d, weights="w"))
    expected = anova(small, lm("y ~ x + z", d, weights="w"))
    shuffled = d.sample(frac=1, random_state=1)
    np.testing.assert_allclose(anova(small, lm("y ~ x + z", shuffled, weights="w")), expected)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda d: lm("y ~ x + z", d.iloc[1:]), "different rows: 40 and 39"),
        (lambda d: lm("y ~ x + z", d[::-1].reset_index()), "different orders"),
        (lambda d: lm("I(2 * y) ~ x + z", d), "different responses"),
        (lambda d: lm("y ~ x + z", d, weights="w"), "different weights"),
        (lambda d: glm("size ~ x + z", d, family="Gamma"), "Gamma family"),
        (lambda d: lm("y ~ x + z", d.assign(x=d.z**2)), "not nested"),
    ],
)
def test_the_refusal_says_what_differs(d, other, message):
    with pytest.raises(LinregError, match=message):
        anova(lm("y ~ x", d), other(d))


def test_as_many_rows_are_not_the_same_rows(d):
    with pytest.raises(LinregError, match="different rows, though 39 each"):
        anova(lm("y ~ x", d.iloc[1:]), lm("y ~ x + z", d.iloc[:-1]))


@pytest.mark.parametrize("options", [{"type": "HC3"}, {"cluster": "id"}, {"lag": 2}])
def test_robust_add1_tests_each_term_in_the_model_that_has_it(d, options):
    fit = lm("y ~ x", d).robust(**options)
    table = fit.add1("~ . + z + g")
    for term in ("z", "g"):
        nested = anova(fit, fit.update(f"~ . + {term}"))
        assert table.loc[term, "Pr(>F)"] == pytest.approx(nested.loc[2, "Pr(>F)"], rel=1e-9)
