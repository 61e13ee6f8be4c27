"""`m$fitted.values`, Cook's distances and `C(f, , 1)` in a formula."""

import numpy as np
import pytest

from linreg import LinregError, glm, lm, load
from tests.storage.saved import in_chunks, table

DATA = table()
m = lm("y ~ x", DATA)
g = glm("count ~ x", DATA, family="poisson")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("m$residuals^2 ~ m$fitted.values", "residuals(m)^2 ~ fitted(m)"),
        ("abs(m$res) ~ m$fit", "abs(residuals(m)) ~ fitted(m)"),
        ("g$residuals ~ g$fitted", "residuals(g, type = 'working') ~ fitted(g)"),
    ],
)
def test_components(typed, meant):
    assert lm(typed).coef().tolist() == lm(meant).coef().tolist()


def test_components_are_matched_by_label():
    found = lm("y ~ x", DATA[::-1], weights="1 / m$fitted.values").coef()
    np.testing.assert_allclose(found, lm("y ~ x", DATA, weights=1 / m.fitted()).coef())


def test_cooks_distance():
    fit = lm("y ~ x", DATA, subset="cooks.distance(m) < max(cooks.distance(m))")
    assert set(DATA.index) - set(fit.residuals().index) == {m.cooks_distance().idxmax()}


@pytest.mark.parametrize("formula", ["y ~ m", "y ~ m$rank"])
def test_anything_else_of_a_fit_is_explained(formula):
    with pytest.raises(LinregError, match="m is a fit"):
        lm(formula, DATA)


@pytest.mark.parametrize(
    ("few", "whole", "suffixes"),
    [
        ("C(h, , 1)", "h", [".L"]),
        ("C(g, how.many = 1)", "g", ["b"]),
        ("C(site, helmert, 2)", "C(site, helmert)", ["1", "2"]),
        ("C(h, poly, 9)", "h", [".L", ".Q"]),
    ],
)
def test_the_first_few_contrasts(tmp_path, few, whole, suffixes):
    fit = lm(f"y ~ {few}", DATA)
    assert list(fit.coef().index[1:]) == [few + suffix for suffix in suffixes]
    expected = lm(f"y ~ {whole}", DATA).model_matrix().iloc[:, : 1 + len(suffixes)]
    np.testing.assert_array_equal(fit.model_matrix(), expected)
    np.testing.assert_allclose(lm(f"y ~ {few}", in_chunks(DATA)).coef(), fit.coef())
    np.testing.assert_allclose(fit.Anova(3)["Sum Sq"][1:], fit.anova()["Sum Sq"])
    fit.save(tmp_path / "fit")
    np.testing.assert_allclose(load(tmp_path / "fit").predict(DATA[:2]), fit.fitted()[:2])


def test_type_3_keeps_a_contrast_matrix_of_few_columns():
    trend, options = [[1], [2], [3]], {"flag": "sum"}
    found = lm("y ~ g * flag", DATA, contrasts={"g": trend}).Anova(3)
    scored = DATA.assign(g=DATA["g"].map({"a": -1, "b": 0, "ç": 1}))
    np.testing.assert_allclose(found, lm("y ~ g * flag", scored, contrasts=options).Anova(3))


def test_fits_to_other_tables_are_not_joined_by_chance_labels():
    other = table(50, seed=2).reset_index(drop=True)
    one, two = lm("y ~ x", DATA.reset_index(drop=True)), lm("w ~ z", other)  # noqa: F841
    with pytest.raises(LinregError, match="do not match"):
        lm("residuals(one) ~ fitted(two)")
    with pytest.raises(LinregError, match="only some of its labels"):
        lm("residuals(one) ~ z", other[["z"]].set_axis(range(100, 150)))


def test_two_fits_to_one_table_may_drop_different_rows():
    gappy = lm("y ~ gappy", DATA)
    assert lm("residuals(gappy) ~ fitted(m)").nobs == gappy.nobs
    assert lm("residuals(m) ~ fitted(gappy)").nobs == gappy.nobs


def test_load_says_how_to_give_another_fit_s_values_back(tmp_path):
    fit = lm("y ~ x", DATA, weights="1 / fitted(m)")
    fit.save(path := tmp_path / "fit")
    with pytest.raises(LinregError, match=r"^fitted\(m\) came .*assign\(\*\*{'fitted\(m\)': ...}"):
        load(path, data=DATA)
    loaded = load(path, data=DATA.assign(**{"fitted(m)": m.fitted()}))
    assert loaded.residuals().equals(fit.residuals())
