"""The public calls against what record.R took from R."""

import numpy as np
import pytest

from linreg import Anova, anova, aov, lm, manova

SIZES = ["eta2", "eta2_partial", "omega2_partial", "cohens_f"]
# Many of these designs leave b out, and so have two rows in a cell.
pytestmark = pytest.mark.filterwarnings("ignore:.*several rows in one cell")


def test_aov_prints_as_r_does(plain_case, d, prints_as):
    fit = aov(data=d, **plain_case["arguments"])
    prints_as(fit, plain_case["print"])
    prints_as(fit.summary(), plain_case["summary"])


def check_sizes(sizes, expected, agrees):
    """effectsize finds its limits to about five digits."""
    values = np.array(expected["values"])
    agrees(sizes()[SIZES], {"values": values[:, :4]}, labelled=False)
    assert list(sizes().index.get_level_values(-1)) == expected["rows"]
    both = sizes(level=0.9, alternative="two.sided")
    np.testing.assert_allclose(both[["lower", "upper"]], values[:, 4:6], atol=2e-5)
    np.testing.assert_allclose(sizes()["lower"], values[:, 6], atol=2e-5)
    assert (sizes()["upper"] == 1).all()


def test_effect_sizes(plain_case, d, agrees):
    fit = lm(data=d, **plain_case["arguments"])
    for kind in (1, 2, 3):
        if expected := plain_case.get(f"sizes{kind}"):
            check_sizes(lambda k=kind, **given: fit.effect_sizes(k, **given), expected, agrees)
    assert fit.effect_sizes()["eta2"].sum() < 1


def test_strata(strata_case, d, agrees, prints_as):
    fit = aov(data=d, **strata_case["arguments"])
    table = fit.anova()
    assert list(table.index.unique("stratum")) == list(strata_case["tables"])
    for name, expected in strata_case["tables"].items():
        agrees(table.loc[name], expected)
    for name, expected in strata_case["coef"].items():
        agrees(fit.coef().loc[name], expected)
    prints_as(fit.summary(), strata_case["summary"])
    prints_as(fit, strata_case["print"])
    if "sizes" in strata_case:
        check_sizes(fit.effect_sizes, strata_case["sizes"], agrees)


def test_several_responses(several_case, d, agrees, prints_as):
    fit = lm(data=d, **several_case["arguments"])
    prints_as(fit, several_case["print"])
    agrees(fit.coef(), several_case["coef"])
    agrees(fit.predict(d.loc[[3, 20, 41]]), several_case["predict"])
    agrees(fit.residuals().head(4), several_case["residuals"])
    if "se" in several_case:
        expected = np.array(several_case["se"], dtype=float)
        np.testing.assert_allclose(fit.tidy()["std.error"], expected, rtol=1e-8)
        np.testing.assert_allclose(np.sqrt(np.diag(fit.vcov())), expected, rtol=1e-8)
        expected = np.array(several_case["covariances"], dtype=float)
        np.testing.assert_allclose(fit.vcov().iloc[0], expected, rtol=1e-8, atol=1e-12)


def test_multivariate_tests(several_case, d, agrees, prints_as):
    fit, wide = lm(data=d, **several_case["arguments"]), manova(data=d, **several_case["arguments"])
    for test, expected in several_case.get("anova", {}).items():
        agrees(anova(fit, test=test), expected, atol=0)
    printed = {
        "anova_text": fit.anova,
        "nested": lambda: anova(fit, fit.update(". ~ . + block")),
        "reversed": lambda: anova(fit.update(". ~ . + block"), fit, test="Wilks"),
        "manova": lambda: wide,
        "manova_summary": lambda: wide.summary(test="Roy"),
        "by_response": aov(data=d, **several_case["arguments"]).summary,
        "Anova2": lambda: Anova(fit),
        "Anova3": lambda: Anova(fit, type=3, test="Wilks"),
    }
    for name in printed.keys() & several_case.keys():
        prints_as(printed[name](), several_case[name])


def test_several_responses_in_strata(several_in_strata_case, d, prints_as):
    fit = manova(data=d, **several_in_strata_case["arguments"])
    prints_as(fit.summary(), several_in_strata_case["manova_summary"])


@pytest.mark.parametrize("center", ["median", "mean"])
def test_levene(levene_case, center, d, prints_as):
    fit = aov(data=d, **levene_case["arguments"])
    test = fit.levene_test(center=center)
    assert [test.df[0], test.statistic, test.p_value] == pytest.approx(levene_case[center])
    prints_as(fit.levene_test(), levene_case["text"])
