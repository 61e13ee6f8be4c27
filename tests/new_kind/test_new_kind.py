"""A kind that supplies only the `Fitted` record gets every verb, with the right numbers."""

import pickle
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import linreg
from linreg import LinregError, compare, lm, load, regtable
from tests.new_kind import lad as module
from tests.new_kind.lad import LadModel, lad

RNG = np.random.default_rng(5)
ROWS = pd.DataFrame({"x": RNG.normal(size=45), "g": np.resize(["a", "b", "c"], 45)})
ROWS["y"] = 1 + 2 * ROWS.x + (ROWS.g == "c") + RNG.standard_t(2, 45)
NAMES, DF = ["(Intercept)", "x", "gb", "gc"], 41


@pytest.fixture(scope="module")
def fit():
    return lad("y ~ x + g", ROWS)


@pytest.fixture
def quick(monkeypatch):
    """For the verbs that refit, and do not use each refit's covariance."""
    monkeypatch.setattr(module, "RESAMPLES", 2)


def estimate_and_error(fit, row):
    return row @ fit.coef().to_numpy(), np.sqrt(row @ fit.vcov().to_numpy() @ row)


def test_the_kind_takes_under_100_lines():
    assert len(Path(module.__file__).read_text("utf-8").splitlines()) < 100


def test_it_fits_medians():
    assert_allclose(lad("y ~ 0 + g", ROWS).coef(), ROWS.groupby("g").y.median())


def test_summary_confint_and_tidy(fit):
    errors = np.sqrt(np.diag(fit.vcov()))
    table = fit.summary().coefficients
    assert list(table.index) == NAMES
    assert_allclose(table["Pr(>|t|)"], 2 * stats.t.sf(np.abs(fit.coef() / errors), DF))
    assert_allclose(fit.confint().iloc[:, 1], fit.coef() + stats.t.ppf(0.975, DF) * errors)
    assert_allclose(fit.tidy(conf_int=True)[["conf.low", "conf.high"]], fit.confint())
    assert "lad(formula = y ~ x + g, " in str(fit.summary())
    assert "MAE" in str(fit.summary())
    assert list(fit.glance()) == ["MAE", "logLik", "AIC", "BIC", "nobs"]
    assert fit.aic == pytest.approx(10 - 2 * fit.loglik) == linreg.AIC(fit)


def test_predict(fit):
    found = fit.predict({"x": [2], "g": ["c"]}, se_fit=True).iloc[0]
    assert_allclose(found, estimate_and_error(fit, np.array([1, 2, 0, 1])))
    assert_allclose(fit.fitted() + fit.residuals(), ROWS.y)
    with pytest.raises(LinregError, match="no prediction interval"):
        fit.predict(ROWS, interval="prediction")


def test_terms_and_hypotheses(fit):
    b, V = fit.coef().to_numpy()[2:], fit.vcov().to_numpy()[2:, 2:]
    f = b @ np.linalg.solve(V, b) / 2
    expected = [f, 2, DF, stats.f.sf(f, 2, DF)]
    assert_allclose(fit.Anova(test="F").loc["g"], expected)
    assert_allclose(fit.linear_hypothesis(["gb = 0", "gc = 0"]).iloc[1], expected)
    assert_allclose(fit.Anova(3, test="F").loc["g"], expected)


def ratio_test(small, large, df):
    statistic = 2 * (lad(large, ROWS).loglik - lad(small, ROWS).loglik)
    return [statistic, df, stats.chi2.sf(statistic, df)]


def test_terms_are_tested_by_likelihood_ratio(fit, quick):
    small, of_g = fit.update("~ . - g"), ratio_test("y ~ x", "y ~ x + g", 2)
    assert_allclose(linreg.anova(small, fit).loc[2, ["Chisq", "Df", "Pr(>Chisq)"]], of_g)
    assert_allclose(linreg.anova(fit, small).loc[2, "Pr(>Chisq)"], of_g[2])
    assert_allclose(fit.anova().loc["g", ["Deviance", "Df", "Pr(>Chi)"]], of_g)
    assert_allclose(fit.anova().loc["x", "Deviance"], ratio_test("y ~ 1", "y ~ x", 1)[0])
    assert_allclose(fit.update("~ x * g").Anova().loc["g"], of_g)
    assert_allclose(fit.Anova(3).loc["g"], of_g)
    for table in fit.drop1(test="LR"), small.add1("~ . + g"):
        assert_allclose(table.loc["g", ["LRT", "Df", "Pr(>Chi)"]], of_g)
        assert_allclose(sorted(table.loc[["<none>", "g"], "AIC"]), sorted([fit.aic, small.aic]))
    with pytest.raises(LinregError, match="tested by likelihood ratio"):
        fit.drop1(test="F")


def test_a_deviance_may_be_negative(fit, quick):
    tiny = fit.update("I(y / 1000) ~ .")
    assert tiny.loglik > 0
    assert_allclose(tiny.drop1()["LRT"], fit.drop1()["LRT"])
    assert tiny.step().formula == tiny.formula


def test_fits_must_be_nested_and_share_their_rows(fit, quick):
    assert fit.anova(lad("y ~ poly(x, 2) + g", ROWS)).loc[2, "Df"] == 1
    for other, fault in [
        (lad("y ~ I(x^2) + I(x^3) + g", ROWS), "not nested"),
        (lm("y ~ x", ROWS), "not nested"),
        (lad("y ~ x", ROWS[1:]), "different rows"),
    ]:
        with pytest.raises(LinregError, match=fault):
            fit.anova(other)


def test_step_reaches_the_lowest_aic(quick):
    rivals = [lad(f"y ~ {terms}", ROWS) for terms in ("1", "x", "g", "x + g", "x * g")]
    best = min(rival.aic for rival in rivals)
    assert rivals[0].step("~ x * g").aic == pytest.approx(best) == rivals[-1].step().aic


def test_type_2_wald_tests_are_those_of_least_squares():
    linear = lm("y ~ x * g", ROWS)
    record = module.LadFit(data=linear._data, estimates=linear._fit.estimates, mean_deviation=1)
    assert_allclose(LadModel(record).Anova(test="F")["F"], linear.Anova()["F value"].iloc[:-1])


def test_means_slopes_and_the_delta_method(fit):
    mean_of_c = estimate_and_error(fit, np.array([1, ROWS.x.mean(), 0, 1]))
    assert_allclose(fit.emmeans("g").loc[2, ["estimate", "SE"]].astype(float), mean_of_c)
    assert_allclose(fit.emmeans("g").pairs()["estimate"][:2], -fit.coef().iloc[2:])
    slope = estimate_and_error(fit, np.array([0, 1, 0, 0]))
    assert_allclose(fit.avg_slopes("x")[["estimate", "SE"]].iloc[0], slope, 1e-6)
    assert_allclose(fit.delta_method("2 * x")[["estimate", "SE"]].iloc[0] / 2, slope, 1e-6)


@dataclass(frozen=True)
class ByLength:
    """Degrees of freedom that differ from one combination to the next."""

    def of_each(self, rows):
        return 3 + np.abs(rows).sum(axis=1)

    def of_joint(self, rows):
        return 7.0, 0.5


def test_each_combination_has_its_own_degrees_of_freedom(fit):
    own = LadModel(replace(fit._fit, estimates=replace(fit._fit.estimates, df=ByLength())))
    assert_allclose(own.summary().coefficients["df"], 4)
    assert_allclose(own.tidy()["p.value"], own.summary().coefficients["Pr(>|t|)"])
    pairs = own.emmeans("g").pairs(adjust="none")
    assert_allclose(pairs["df"], [4, 4, 5])
    assert_allclose(pairs["p_value"], 2 * stats.t.sf(pairs["statistic"].abs(), [4, 4, 5]))
    tukey = stats.studentized_range.sf(np.sqrt(2) * pairs["statistic"].abs(), 3, [4, 4, 5])
    assert_allclose(own.emmeans("g").pairs()["p_value"], tukey, 1e-5)
    assert_allclose(own.avg_slopes("x")["df"], 4)
    assert_allclose(own.delta_method("2 * x")["df"], 5)
    band = own.predict({"x": [2], "g": ["c"]}, interval="confidence", se_fit=True).iloc[0]
    assert band["upr"] == pytest.approx(band["fit"] + stats.t.ppf(0.975, 7) * band["se_fit"])
    assert_allclose(
        own.Anova(test="F").loc["g", ["F", "Df.res"]], [fit.Anova(test="F").loc["g", "F"] / 2, 7]
    )
    assert_allclose(regtable(own).coefficients.iloc[:, 0], fit.coef())


def test_regtable_and_compare(fit, quick):
    linear = lm("y ~ x + g", ROWS)
    table = regtable(lad=fit, lm=linear)
    assert_allclose(table.standard_errors["lad"], np.sqrt(np.diag(fit.vcov())))
    assert "MAE" in str(table)
    found = compare(lad=fit, lm=linear, folds=3)
    assert_allclose(found["AIC"], [fit.aic, linear.aic])
    assert found.loc["lad", "CV error"] == pytest.approx(fit.cv(3).error)


def test_update_cv_and_boot(fit, quick):
    assert_allclose(fit.update("~ . - g").coef(), lad("y ~ x", ROWS).coef())
    folds = np.arange(45) // 15
    errors = [
        (lad("y ~ x + g", ROWS[folds != k]).predict(ROWS) - ROWS.y)[folds == k] for k in range(3)
    ]
    assert fit.cv(folds, cost="mae").error == pytest.approx(pd.concat(errors).abs().mean())
    slope = linreg.boot(ROWS, lambda d, rows: lad("y ~ x + g", d.iloc[rows]).coef()["x"], 12)
    assert_allclose(fit.boot(12).replicates["x"], slope.replicates.iloc[:, 0])


def test_save_and_pickle(fit, tmp_path):
    fit.save(tmp_path / "lad.linreg")
    loaded = load(tmp_path / "lad.linreg")
    assert type(loaded) is LadModel
    assert str(loaded.summary()) == str(fit.summary())
    assert_allclose(loaded.predict(ROWS, se_fit=True), fit.predict(ROWS, se_fit=True))
    assert_allclose(loaded.emmeans("g")["SE"], fit.emmeans("g")["SE"])
    assert_allclose(load(tmp_path / "lad.linreg", data=ROWS).residuals(), fit.residuals())
    means = pickle.dumps(fit.emmeans("g"))
    assert ROWS.y.to_numpy()[7:9].tobytes() not in means
    assert str(pickle.loads(means).pairs()) == str(fit.emmeans("g").pairs())


def test_plots(fit):
    line = fit.plot("effects", "x").axes[0].lines[0]
    assert np.polyfit(*line.get_data(), 1)[0] == pytest.approx(fit.coef()["x"])
    assert len(fit.plot("terms").axes) == 2
    assert [label.get_text() for label in fit.plot().axes[0].get_yticklabels()] == NAMES[1:]


def test_it_has_only_the_verbs_that_it_can_do(fit):
    assert not hasattr(fit, "hatvalues")
    assert "hatvalues" not in dir(fit)
    with pytest.raises(LinregError, match=r"hatvalues is not defined for a fit from lad\(\)"):
        linreg.hatvalues(fit)
