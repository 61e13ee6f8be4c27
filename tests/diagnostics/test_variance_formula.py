"""Variance formulas, pseudo-R-squared, and means that are subset or contrasted twice, beside R."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from linreg import LinregError, glm, lm, load_data

RECORDED = json.loads(Path(__file__).with_name("recorded_variance.json").read_text())
CARS = load_data("Carseats")


@pytest.mark.parametrize("r", RECORDED["tests"], ids=lambda r: r["formula"])
@pytest.mark.parametrize("data", [CARS, lambda: iter([CARS[:150], CARS[150:]])])
def test_a_variance_formula(r, data):
    fit = lm("Sales ~ Price + ShelveLoc", data)
    assert_allclose(fit.bptest(r["formula"]).statistic, r["bptest"])
    assert_allclose(fit.ncv_test(r["formula"]).statistic, r["ncv_test"])


def test_a_variance_formula_keeps_to_the_fitted_rows():
    rows = CARS.assign(Price=CARS.Price.where(CARS.Age > 30), gap=CARS.Age.where(CARS.Age < 70))
    fit, complete = lm("Sales ~ Price", rows), lm("Sales ~ Price", rows.dropna(subset="Price"))
    assert_allclose(fit.bptest("~ Income").statistic, complete.bptest("~ Income").statistic)
    with pytest.raises(LinregError, match="is missing in"):
        fit.bptest("~ gap")


def test_a_glms_pseudo_r_squared_and_augmented_means():
    fit = glm("US ~ Advertising + Price", CARS, "binomial")
    found = fit.glance()[["pseudo.r.squared", "nagelkerke.r.squared"]]
    assert_allclose(np.ravel(found), RECORDED["pseudo"])
    for rows in (None, CARS):
        assert_allclose(fit.augment(rows, type_predict="response")[".fitted"], fit.fitted())


def test_means_are_subset_and_contrasts_contrasted():
    means = lm("log(Price) ~ ShelveLoc * US", CARS).emmeans("ShelveLoc", by="US", type="response")
    figures = ["estimate", "SE", "p_value"]
    assert_allclose(means[means.ShelveLoc != "Good"].pairs()[figures], RECORDED["of_subset"])
    assert_allclose(means.pairs().pairs(by="contrast")[figures], RECORDED["of_contrasts"])


@pytest.mark.parametrize("size", [1, 0.3])
def test_residuals_of_one_size_show_no_change_in_variance(size):
    x = np.repeat([1.0, 2, 3], 2)
    fit = lm("y ~ x", {"x": x, "y": 2 * x + np.tile([size, -size], 3)})
    assert fit.bptest("~ x").p_value == 1


def test_nagelkerkes_figure_is_left_out_where_a_row_is_not_one_case():
    rows = CARS.assign(share=CARS.Advertising / 30)
    for formula, weights in [
        ("cbind(Advertising, 30 - Advertising)", None),
        ("share", "0 * Age + 30"),
    ]:
        found = glm(f"{formula} ~ US", rows, "binomial", weights=weights).glance()
        assert "nagelkerke.r.squared" not in found
        assert 0 < found.loc[0, "pseudo.r.squared"] < 1


def test_weights_offsets_and_rs_other_spellings():
    weighted = lm("Sales ~ Price", CARS, weights="Education")
    assert_allclose(weighted.ncv_test("~ Age + US").statistic, RECORDED["weighted_ncv"])
    counts = glm("Advertising ~ US + offset(log(Price))", CARS, "poisson")
    assert_allclose(counts.glance()["nagelkerke.r.squared"], RECORDED["nagelkerke_of_counts"])
    fit = glm("US ~ Advertising + Price", CARS, "binomial")
    assert_allclose(fit.drop1(test="LR")["LRT"][1:], RECORDED["drop1"], rtol=1e-6)
    assert_allclose(fit.augment(type_predict="response")[".fitted"][:6], RECORDED["augmented"])
