"""What must hold on any data, bad input, plots and saved files."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot
from numpy.testing import assert_allclose

from linreg import (
    LinregError,
    LinregWarning,
    compare,
    coxph,
    glm,
    lm,
    load,
    load_data,
    survdiff,
    survfit,
)
from linreg.kinds.survival.concordance import concordance
from linreg.kinds.survival.risk_sets import RiskSets
from tests.storage.frozen import assert_file_opens

FORMULA = "Surv(time, status) ~ x + z"


def seeded(test):
    return settings(max_examples=20, deadline=None, derandomize=True)(
        given(st.integers(0, 10**6))(test)
    )


def follow_up(seed, n=60):
    random = np.random.default_rng(seed)
    x, z = random.normal(size=(2, n))
    time = np.ceil(8 * random.exponential(np.exp(-x / 2)))
    rows = pd.DataFrame({"x": x, "z": z, "time": time, "status": random.random(n) < 0.7})
    start, groups = np.floor(time * random.random(n)), random.integers(3, size=(2, n))
    return rows.assign(start=start, g=groups[0], count=groups[1])


@pytest.fixture(autouse=True)
def closed():
    yield
    pyplot.close("all")


@seeded
def test_splitting_each_row_in_time_changes_nothing(seed):
    rows = follow_up(seed)
    halves = [
        rows.assign(start=0, time=rows.time / 2, status=False),
        rows.assign(start=rows.time / 2),
    ]
    whole, split = (
        coxph(FORMULA, rows),
        coxph("Surv(start, time, status) ~ x + z", pd.concat(halves)),
    )
    assert_allclose(split.confint(), whole.confint(), atol=1e-7)
    assert split.concordance == pytest.approx(whole.concordance)
    assert_allclose(split.cox_zph(), whole.cox_zph(), atol=1e-6)


@pytest.mark.filterwarnings("ignore:time has .* in several rows")  # copies of a long time
@seeded
def test_under_breslow_a_weight_is_a_count_of_rows(seed):
    rows = follow_up(seed)
    copies = rows.loc[rows.index.repeat(rows["count"])]
    weighted = coxph(FORMULA, rows, weights="count", ties="breslow")
    repeated = coxph(FORMULA, copies, ties="breslow")
    assert_allclose(weighted.confint(), repeated.confint(), atol=1e-6)
    assert_allclose(
        weighted.survfit(rows[:1]).summary(), repeated.survfit(rows[:1]).summary(), 1e-5
    )
    curves = survfit("Surv(time, status) ~ g", rows, weights="count").summary().iloc[:, 1:]
    assert_allclose(curves, survfit("Surv(time, status) ~ g", copies).summary().iloc[:, 1:])


@seeded
def test_only_the_order_of_times_and_the_differences_in_a_stratum_matter(seed):
    rows, formula = follow_up(seed), f"{FORMULA} + strata(g)"
    moved = rows.assign(time=1e9 + rows.time**2, x=rows.x + 1e6 * rows.g)[::-1]
    assert_allclose(coxph(formula, moved).confint(), coxph(formula, rows).confint(), atol=1e-6)


@seeded
def test_the_concordance_is_that_of_all_the_pairs(seed):
    rows = follow_up(seed)
    y = rows[["time", "status", "start", "g"]].to_numpy(float)
    (time, status, start, g), eta, w = (
        y.T[:, :, None],
        rows.x.round().to_numpy(),
        rows.z.abs().values,
    )
    outlives = (time < time.T) | ((time == time.T) & (status.T == 0))
    pairs = status * (g == g.T) * (time > start.T) * outlives * np.outer(w, w)
    expected = np.average(np.sign(eta[:, None] - eta) + 1, weights=pairs) / 2
    assert concordance(RiskSets.of(y), eta, w)[0] == pytest.approx(expected)


def test_late_entries_of_huge_risk_cost_no_digits():
    early = follow_up(1)
    late = early.assign(start=early.start + 1000, time=early.time + 1000, x=early.x + 150)
    formula, both = "Surv(start, time, status) ~ x + z", pd.concat([early, late])
    assert_allclose(coxph(formula, both).coef(), coxph(formula, early).coef(), 1e-7)


def test_times_that_differ_by_rounding_are_tied_and_no_others(d):
    expected = coxph(FORMULA, d).coef()
    assert_allclose(coxph(FORMULA, d.assign(time=d.time / 10 + d.w - d.w)).coef(), expected)
    assert_allclose(coxph(FORMULA, d.replace({"time": {d.time.max(): 10**14}})).coef(), expected)
    assert_allclose(coxph(FORMULA, d.assign(time=pd.to_timedelta(d.time, "D"))).coef(), expected)


@pytest.mark.parametrize(
    "values", [(1, 2), (False, True), (0, 2), ("survived", "died"), ("1", "2")]
)
def test_the_printouts_say_which_status_is_the_event(d, values):
    rows = d.assign(status=np.take(values, d.status))
    assert_allclose(coxph(FORMULA, rows).coef(), coxph(FORMULA, d).coef())
    for function in (coxph, survfit, survdiff):
        printed = str(function("Surv(time, status) ~ z", rows)).lower()
        assert f"the event is status = {values[1]}; {values[0]} is censored".lower() in printed


@pytest.mark.parametrize("function", [coxph, survfit, survdiff])
@pytest.mark.parametrize(
    ("response", "message"),
    [
        ("Surv(time, status + z)", "values 0, 1, 2.*status == 2"),
        ("Surv(time, ifelse(status == 1, 'relapse', 'well'))", "plainly the event"),
        ("Surv(time - 2, status)", "negative time in .* first in row"),
        ("Surv(time, start, status)", "stops before it starts"),
        ("Surv(start, time, type = 'interval2')", "only on the right"),
        ("time", r"Surv\(time, status\)"),
    ],
)
def test_a_bad_response_is_refused(d, function, response, message):
    with pytest.raises(LinregError, match=message):
        function(f"{response} ~ z", d)


def test_the_ways_out_work(d):
    assert coxph("Surv(time - 2, status) ~ x", d, subset="time >= 2").nobs == (d.time >= 2).sum()
    with pytest.warns(LinregWarning, match="dropped"):
        assert coxph("Surv(start, pmax(start, time - 1), status) ~ x", d).nobs < len(d)
    with pytest.raises(LinregError, match="coxph"):
        lm(FORMULA, d)
    with pytest.raises(LinregError, match="coxph"):
        glm("status ~ x + strata(g)", d, "binomial")


def test_no_events(d):
    for function in (coxph, survdiff):
        with pytest.raises(LinregError, match="Every time is censored"):
            function("Surv(time, status) ~ z", d, subset="status == 0")
    assert survfit("Surv(time, 0 * status) ~ 1", d).summary(5)["survival"].tolist() == [1]


@pytest.mark.parametrize("n", [60, 20_000])
@pytest.mark.parametrize("column", ["!status & g == 0", "time < 3", "-time"])
def test_an_infinite_coefficient_is_named(n, column):
    with pytest.warns(LinregWarning, match=r"coefficient of I\([^,]* is infinite"):
        fit = coxph(f"Surv(start, time, status) ~ x + I({column})", follow_up(0, n))
    assert fit.diagnose().problems == ["estimates"]


def test_columns_that_the_strata_absorb_are_aliased(d):
    fit = coxph("Surv(time, status) ~ I(s / 10) + x + I(2 * x) + strata(s) - 1", d)
    plain = coxph("Surv(time, status) ~ x + strata(s)", d)
    assert_allclose(fit.coef(), [np.nan, plain.coef()["x"], np.nan])
    assert_allclose(fit.predict(d), plain.predict(d), atol=1e-9)
    assert_allclose(fit.robust().vcov().iloc[1, 1], plain.robust().vcov().iloc[0, 0])
    assert_allclose(fit.cox_zph(), plain.cox_zph())


def test_an_empty_cell_is_not_estimable(d):
    fit = coxph("Surv(time, status) ~ g * factor(z)", d, subset="g != 'c' | z == 0")
    assert fit.emmeans(["g", "z"])["estimate"].isna().tolist() == [False] * 5 + [True]
    with pytest.raises(LinregError, match="no curve"):
        fit.survfit({"g": ["c"], "z": [1]})


def test_missing_values_odd_names_and_clusters(d):
    rows = d.assign(id=d.id.mask(d.index == 3)).rename(columns={"x": "dose $a$"})
    fit = coxph("Surv(time, status) ~ `dose $a$`", rows, cluster="id", na_action="exclude")
    assert fit.residuals().isna().tolist() == (d.index == 3).tolist()
    written = fit.update("~ . + cluster(id)", cluster=None)
    assert_allclose(written.vcov(), fit.vcov())
    assert "robust se" not in written.update("~ . - cluster(id)").summary().coefficients
    assert str(pickle.loads(pickle.dumps(fit)).summary()) == str(fit.summary())


def test_terms_are_tested_by_likelihood_ratio(d):
    small, large = coxph("Surv(time, status) ~ x", d), coxph(FORMULA, d)
    found = [large.anova()["Chisq"], small.anova(large)["Chisq"], large.drop1()["LRT"]]
    assert_allclose([each.iloc[-1] for each in found], 2 * (large.loglik - small.loglik))
    assert_allclose(large.avg_slopes()["estimate"], large.coef())
    ratio = large.emmeans("z", type="response").pairs(reverse=True)["estimate"]
    assert_allclose(ratio, large.tidy(exponentiate=True)["estimate"][1:])
    for verb in (type(large).anova, compare):
        with pytest.raises(LinregError, match="different strata"):
            verb(small, large.update("~ . + strata(s)"))


def test_cv_compares_the_held_out_rows_within_their_strata(d):
    fit, folds = coxph(f"{FORMULA} + strata(s)", d), d.index % 2
    total = 0
    for fold in (0, 1):
        held_out = d[folds == fold]
        eta = fit.update(data=d[folds != fold]).predict(held_out)
        total += coxph("Surv(time, status) ~ strata(s)", held_out, offset=eta).loglik
    assert fit.cv(folds).error == pytest.approx(-2 * total / len(d))
    with pytest.raises(LinregError, match="fewer folds"):
        fit.cv("loo")


def test_diagnose_finds_hazards_that_cross():
    random, z = np.random.default_rng(0), np.arange(400) % 2
    rows = pd.DataFrame({"z": z, "x": random.normal(size=400), "time": random.weibull(1 + 2 * z)})
    finding = coxph("Surv(time) ~ x + z", rows).diagnose()["proportional hazards"]
    assert (finding.verdict, finding.terms[0]) == ("problem", "z")
    assert coxph("Surv(time) ~ x + strata(z)", rows).diagnose().problems == []


def test_the_curves_have_bands_marks_and_numbers_at_risk(d):
    (ax,) = survfit("Surv(time, status) ~ z", d).plot(times=[0, 10]).axes
    counts = [str((d.time[d.z == z] >= time).sum()) for z in (0, 1) for time in (0, 10)]
    assert [text.get_text() for text in ax.texts if text.get_text().isdigit()] == counts
    assert set(ax.lines[1].get_xdata()) == set(d.time[(d.z == 0) & (d.status == 0)])
    assert len(ax.collections) == 2
    assert len(coxph("Surv(time, status) ~ x + g", d).cox_zph().plot("g").axes) == 2


def test_the_forest_plot_has_the_ratios_of_tidy(d):
    fits = {"Hazard ratio": coxph(FORMULA, d), "Odds ratio": glm("status ~ x + z", d, "binomial")}
    for name, fit in (fits | {"Ratio": lm("log10(time) ~ x + z", d)}).items():
        (ax,) = fit.plot("coefficients", exponentiate=True).axes
        assert (ax.get_xscale(), ax.get_xlabel()) == ("log", f"{name} and 95% interval")
        assert_allclose(ax.lines[-1].get_xdata(), fit.tidy(exponentiate=True)["estimate"][-2:])
    with pytest.raises(LinregError, match="coefficients"):
        fit.plot("effects", exponentiate=True)


def test_a_saved_fit_has_its_summary_and_no_times(d, tmp_path):
    fit = coxph(f"{FORMULA} + strata(s)", d, cluster="id")
    fit.save(path := tmp_path / "fit.linreg")
    assert str(load(path).summary()) == str(fit.summary())
    assert_allclose(load(path).predict(d), fit.predict(d))
    assert str(load(path, data=d).survfit(d[:2])) == str(fit.survfit(d[:2]))
    with pytest.raises(LinregError, match="data="):
        load(path).survfit()


def test_a_saved_file_opens():
    assert_file_opens("coxph", lambda rows: coxph("Surv(w, answer) ~ x + g + strata(flag)", rows))


def test_a_scope_cannot_add_strata():
    fit = coxph("Surv(time, status) ~ sex + strata(stereo)", load_data("BrainCancer"))
    assert list(fit.add1("~ . + ki").index) == ["<none>", "ki"]
    for search in (fit.add1, fit.step):
        with pytest.raises(LinregError, match="only ordinary terms"):
            search("~ . + ki + strata(loc)")


@pytest.mark.parametrize(("time", "status", "x"), [(0.5, 1, 1e5), (5, 0, -1e6), (999, 1, -1e6)])
def test_a_far_row_that_the_fit_explains_changes_nothing(time, status, x):
    """Its risk, or that of all the others, is past the largest float."""
    rows = follow_up(3)
    far = pd.concat([rows, rows[:1].assign(time=time, status=bool(status), x=x)], ignore_index=True)
    fit, plain = coxph(FORMULA, far), coxph(FORMULA, rows)
    assert_allclose(fit.confint(), plain.confint(), 1e-4)
    assert_allclose(fit.robust().vcov(), plain.robust().vcov(), 1e-4)
    assert_allclose(fit.residuals(), [*plain.residuals(), 0], atol=1e-6)
    found, expected = (each.survfit(rows[:1]).summary(6) for each in (fit, plain))
    assert_allclose(found[["survival", "SE"]], expected[["survival", "SE"]], 1e-4)
    assert fit.concordance >= plain.concordance


@seeded
def test_a_predictor_that_orders_the_times_is_never_passed_as_finite(seed):
    rows = follow_up(seed)
    for time in (rows.time, rows.time + rows.z.abs()):
        with pytest.warns(LinregWarning, match="early is infinite"):
            coxph("Surv(time, status) ~ x + early", rows.assign(time=time, early=-time))


@pytest.mark.parametrize("strata", ["", " + strata(site)"])
@pytest.mark.parametrize("size", [400, 4000])
def test_the_log_rank_test_of_many_groups_is_the_score_test(size, strata):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"time": random.permutation(size), "site": random.integers(3, size=size)})
    rows["g"] = pd.Categorical(np.arange(size) % 40)
    expected = coxph("Surv(time) ~ g" + strata, rows).summary().sctest
    found = survdiff("Surv(time) ~ g" + strata, rows)
    assert (found.statistic, found.df) == pytest.approx(expected[:2])


def test_matched_sets_are_resampled_whole_and_their_copies_kept_apart():
    rows = follow_up(0, 300).assign(pair=np.arange(300) // 2, time=lambda d: d.time + d.z / 100)
    fit = coxph("Surv(time, status) ~ x + strata(pair)", rows)
    drawn = np.random.default_rng(0).integers(150, size=150)
    resample = pd.concat([rows[rows.pair == pair].assign(pair=k) for k, pair in enumerate(drawn)])
    table = fit.boot(3, seed=0)
    assert "Cluster bootstrap by pair" in str(table)
    assert_allclose(table.replicates.iloc[0], fit.update(data=resample).coef(), 1e-6)
    assert fit.cv(5).error == pytest.approx(fit.robust(cluster="pair").cv(5).error)
    crossed = fit.update("~ x + strata(pair %/% 10, pair %% 10)")
    assert compare(crossed, fit)["CV error"].tolist() == pytest.approx([fit.cv().error] * 2)


def test_strata_have_no_hazard_ratio(d):
    fit = coxph("Surv(time, status) ~ x * strata(s) + z", d)
    assert fit.avg_slopes()["term"].tolist() == ["x", "z"]
    assert len(fit.avg_slopes("x", by="s")) == d.s.nunique()
    assert "only at one s" in str(fit.emmeans("z", by="s"))
    for verb in (fit.emmeans, fit.avg_slopes):
        with pytest.raises(LinregError, match="s has no hazard ratio"):
            verb("s")
    assert len(coxph("Surv(time, status) ~ x + strata(x > 0)", d).avg_slopes("x")) == 1


def test_a_weighted_curve_counts_its_records_and_its_weights():
    counts = {"time": [1, 2, 3], "status": [1, 1, 0], "n": [10, 20, 5]}
    table = survfit("Surv(time, status) ~ 1", counts, weights="n").median()
    assert table[["records", "n", "events"]].to_numpy().tolist() == [[3, 35, 30]]


def test_a_time_in_place_of_the_status_is_told_apart():
    with pytest.raises(LinregError, match="It comes last"):
        coxph("Surv(status, time) ~ sex", load_data("BrainCancer"))


def test_exact_ties_are_refused_with_the_ways_out():
    with pytest.raises(LinregError, match=r"no exact ties.*ties='efron'.*glm\("):
        coxph("Surv(time, status) ~ sex", load_data("BrainCancer"), ties="exact")
