"""What a gam does that mgcv has no figure for, and the input that it refuses."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot
from numpy.testing import assert_allclose
from scipy import stats

from linreg import LinregError, LinregWarning, anova, compare, gam, glm, lm, load, regtable
from linreg.kinds.smooths.automatic.significance import mixture_tails
from tests.storage.frozen import assert_file_opens

ROWS = pd.read_csv(Path(__file__).with_name("rows.csv"))
seeded = settings(derandomize=True, deadline=None, max_examples=15)


@pytest.fixture(scope="module")
def fit():
    return gam("y ~ s(x) + s(z) + g", ROWS)


@seeded
@given(st.sampled_from(["tp", "cr", "cc"]), st.integers(-9, 9), st.integers(-9, 9))
def test_units_do_not_matter(bs, of_x, of_y):
    formula = f"y ~ s(x, bs = '{bs}') + z"
    rows = ROWS.assign(x=(ROWS.x + 100) * 10.0**of_x, y=ROWS.y * 10.0**of_y)
    assert_allclose(gam(formula, rows).fitted() / 10.0**of_y, gam(formula, ROWS).fitted(), 0, 1e-4)


@seeded
@given(st.floats(1e-6, 300), st.integers(1, 40), st.sampled_from([1, 5, 300, np.inf]))
def test_equal_weights_give_the_f_tail(q, count, df):
    expected = stats.chi2.sf(q, count) if df == np.inf else stats.f.sf(q / count, count, df)
    assert_allclose(mixture_tails(np.array([q]), np.ones(count), df), expected, 1e-5)


def test_with_no_penalty_it_is_a_glm():
    fit = gam("count ~ s(x, k = 5, fx = TRUE)", ROWS, "poisson")
    plain = glm(
        "count ~ X", {"count": ROWS["count"], "X": fit.model_matrix().values[:, 1:]}, "poisson"
    )
    assert_allclose([fit.deviance, fit.aic, fit.edf], [plain.deviance, plain.aic, 5], 1e-7)


def test_rows_of_no_weight_do_not_count():
    formula, weights = "y ~ s(x)", 1.0 * (ROWS.index % 5 > 0)
    spoilt = gam(formula, ROWS.assign(y=ROWS.y + 99 * (weights == 0)), weights=weights)
    assert_allclose(spoilt.fitted(), gam(formula, ROWS, weights=weights).fitted(), 0, 1e-6)
    assert spoilt.nobs == weights.sum()


def test_many_rows_are_read_as_few_are():
    fit = gam("y ~ s(x, k = 20)", ROWS)
    x = np.r_[np.nan, ROWS.x, np.linspace(-1, 2, 20_000)]
    few = [fit.predict({"x": part}) for part in np.array_split(x, 5)]
    assert_allclose(fit.predict({"x": x}), np.concatenate(few), 1e-10)


def test_each_fold_has_its_own_bases_and_smoothness(fit):
    folds = ROWS.index % 3
    refits = (fit.update(data=ROWS[folds != k]) for k in range(3))
    errors = [ROWS.y[folds == k] - own.predict(ROWS[folds == k]) for k, own in enumerate(refits)]
    assert_allclose(fit.cv(np.array(folds)).error, np.mean(np.square(errors)))


def test_the_bootstrap_is_near_the_standard_errors(fit):
    assert_allclose(fit.boot(150)["std. error"][1:3], fit.tidy()["std.error"][1:], 0.25)


def test_average_slopes(fit):
    moved = fit.predict(ROWS.assign(x=ROWS.x + 1e-6)) - fit.predict()
    assert_allclose(fit.avg_slopes("x")["estimate"], moved.mean() / 1e-6, 1e-3)


def test_tables_show_a_smooth_by_its_edf(fit):
    table = repr(regtable(fit, line := lm("y ~ x + g", ROWS)))
    assert "edf of s(x)" in table
    assert "s(x).1" not in table
    assert_allclose(anova(line, fit), anova(gam("y ~ x + g", ROWS), fit))
    assert_allclose(fit.Anova(3), fit.anova(), 1e-6)


def test_an_aliased_column_and_a_repeated_line_change_nothing(fit):
    with pytest.warns(LinregWarning, match="straight part of s.x."):
        more = fit.update("~ . + x + I(2 * x)")
    assert np.isnan(more.coef()["I(2 * x)"])
    assert_allclose(more.predict(ROWS, se_fit=True), fit.predict(se_fit=True), 0, 1e-4)


def test_a_new_group_has_no_effect():
    fit = gam("y ~ s(site, bs = 're')", ROWS)
    with pytest.warns(LinregWarning, match="never saw"):
        assert_allclose(fit.predict({"site": ["new"]}), fit.coef().iloc[0])


@pytest.mark.parametrize("method", ["GCV", "REML"])
@pytest.mark.parametrize(
    ("formula", "family", "words"),
    [
        ("I(2 * x) ~ s(x)", "gaussian", "perfect"),
        ("I(event * (g != 'a')) ~ s(x) + g", "binomial", "separation"),
    ],
)
def test_a_degenerate_fit_says_so(formula, family, words, method):
    with pytest.warns(LinregWarning, match=words):
        gam(formula, ROWS, family, method=method)


def test_diagnose_leads_to_a_large_enough_basis():
    fit = gam("I(y + 2 * sin(40 * x)) ~ s(x) + s(z) + g", ROWS)
    assert fit.diagnose().problems == ["basis of s(x)"]
    assert eval(fit.diagnose()["basis of s(x)"].next_step).diagnose().problems == []
    assert gam("count ~ s(x)", ROWS, "poisson").diagnose().problems == ["dispersion"]


def test_the_plot_has_partial_residuals(fit):
    figure = fit.plot("terms")
    pyplot.close(figure)
    assert [ax.get_xlabel() for ax in figure.axes] == ["x", "z", "g"]
    _, points, _ = figure.axes[0].collections  # between the band and the rug
    partial = fit.predict(type="terms")["s(x)"] + fit.residuals()
    assert_allclose(np.sort(points.get_offsets()[:, 1]), np.sort(partial))


@pytest.mark.parametrize(("level", "asked", "shown"), [(0, None, 0), (0, True, 1), (4, None, 1)])
def test_partial_residuals_of_small_counts_are_drawn_only_if_asked(level, asked, shown):
    counts = np.random.default_rng(0).poisson(np.exp(level + ROWS.x / ROWS.x.max()))
    figure = gam("n ~ s(x)", ROWS.assign(n=counts), "poisson").plot(residuals=asked)
    pyplot.close(figure)
    assert len(figure.axes[0].collections) == 2 + shown


def test_the_qq_plot_has_deviance_residuals():
    fit = gam("exp(y / 4) ~ s(x)", ROWS, "Gamma", link="log")
    pyplot.close(figure := fit.plot("qq"))
    drawn = max((each.get_offsets() for each in figure.axes[0].collections), key=len)[:, 1]
    expected = fit.residuals() / np.sqrt(fit.deviance / fit.nobs)
    assert_allclose(np.unique(drawn), np.unique(expected))


def test_dates_are_smoothed_as_numbers(fit):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(ROWS.x * 1000, "D")
    dated = fit.update(data=ROWS.assign(x=days))
    assert_allclose(dated.fitted(), fit.fitted(), 0, 1e-4)
    pyplot.close(dated.plot("terms", "x"))


def test_a_pickle_can_be_refitted(fit):
    assert_allclose(pickle.loads(pickle.dumps(fit)).update().coef(), fit.coef())


def test_given_knots_keep_the_values_of_x_out_of_a_file(tmp_path):
    x = np.random.default_rng(0).gamma(3, size=500)
    rows = {"x": x, "y": np.sin(x) + np.random.default_rng(1).normal(size=500)}
    usual, private = (gam("y ~ s(x)", rows, knots=k) for k in (None, {"x": np.arange(0, 15, 0.5)}))
    for fit, n_held in ((usual, 500), (private, 0)):
        fit.save(tmp_path / "fit")
        held = (tmp_path / "fit").read_bytes()
        assert (
            sum(value.tobytes() in held or repr(float(value)).encode() in held for value in x)
            == n_held
        )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("formula", ["y ~ s(x, by = g)", "y ~ s(x) + s(g, bs = 're')"])
def test_a_level_of_unused_rows_does_not_stop_loading_with_the_data(formula, tmp_path):
    keep = ROWS.g != ROWS.g[0]
    rows = ROWS.assign(keep=keep)
    for data, subset in ((rows, "keep"), (rows.assign(y=rows.y.where(keep)), None)):
        (fit := gam(formula, data, subset=subset)).save(tmp_path / "fit")
        assert_allclose(load(tmp_path / "fit", data=data).residuals(), fit.residuals())


def test_a_new_level_of_by_is_refused_or_missing():
    fit = gam("y ~ s(x, by = g)", ROWS[ROWS.g != ROWS.g[0]])
    with pytest.raises(LinregError, match=r"by of s\(x, by = g\) has the level"):
        fit.predict(ROWS)
    assert fit.predict(ROWS, unseen="nan").isna().equals(ROWS.g == ROWS.g[0])


def test_a_saved_file_opens():
    formula = "count ~ s(x, k = 5) + s(z, bs = 'cr', k = 4, by = answer) + s(g, bs = 're') + answer"
    assert_file_opens(
        "gam",
        lambda rows: gam(formula, rows, "poisson", method="REML"),
        lambda fit, new: {
            "predict": fit.predict(new, se_fit=True),
            "smooths": fit.summary().smooths,
            "aic": fit.aic,
        },
    )


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ s(w)", {}, "only 4 distinct value.*k = 4"),
        ("y ~ s(g)", {}, "factor cannot be smoothed"),
        ("y ~ s(x, z)", {}, "two variables"),
        ("y ~ s(x, z, u)", {}, "two variables"),
        ("y ~ te(x, z)", {}, "tensor products"),
        ("y ~ s(x, bs = 'ps')", {}, "bs must be"),
        ("y ~ s(x, k = 2)", {}, "k must be"),
        ("y ~ s(w, bs = 're')", {}, "factor"),
        ("y ~ s(x):g", {}, "by itself"),
        ("y ~ s(x, k = 9000)", {}, "limits"),
        ("y ~ s(x) + s(z)", {"subset": "x < 0.05"}, "rows|distinct"),
        ("y ~ s(x)", {"method": "ML"}, "method must be"),
        ("y ~ s(x)", {"knots": {"z": [0, 1]}}, "has no s"),
        ("y ~ s(x, bs = 'cc')", {"knots": {"x": [0, 0.5]}}, "outside the cycle"),
        ("y ~ s(x)", {"family": "poisson"}, "zero or more"),
    ],
)
def test_bad_input_is_refused(formula, options, words):
    with pytest.raises(LinregError, match=words):
        gam(formula, ROWS, **options)


def test_other_refusals(fit):
    with pytest.raises(LinregError, match=r"gam\(\)"):
        lm("y ~ s(x)", ROWS)
    with pytest.raises(LinregError, match="chunks"):
        gam("y ~ s(x)", lambda: iter([ROWS]))
    with pytest.raises(LinregError, match="not nested"):
        anova(fit, gam("y ~ s(hour)", ROWS))


def test_fits_that_bend_in_different_variables_are_not_nested(fit):
    with pytest.raises(LinregError, match="not nested"):
        anova(gam("y ~ s(x) + z", ROWS), gam("y ~ x + s(z)", ROWS))
    assert anova(lm("y ~ poly(x, 2) + log(z + 9)", ROWS), fit).loc[2, "Df"] > 0
    assert len(anova(gam("y ~ s(w, k = 3)", ROWS), gam("y ~ factor(w) + s(x)", ROWS))) == 2
    assert len(anova(gam("y ~ lo(z)", ROWS), gam("y ~ lo(x, z)", ROWS))) == 2


def test_compare_counts_the_effective_degrees_of_freedom(fit):
    assert_allclose(compare(fit, lm("y ~ x", ROWS), folds=2)["df"], [fit.edf, 2])


def test_knots_find_a_variable_that_is_not_the_first_argument():
    fit = gam("y ~ s(k = 3, x = x, bs = 'cr')", ROWS, knots={"x": [0, 0.3, 1]})
    assert_allclose(fit.knots()["s(x)"], [0, 0.3, 1])


def test_the_terms_of_a_by_add_up():
    fit = gam("y ~ g + s(x, by = g)", ROWS)
    terms = fit.predict(type="terms")
    assert_allclose(terms.sum(axis=1) + terms.attrs["constant"], fit.predict())
    assert not terms["s(x):ga"][ROWS.g != "a"].any()


@pytest.mark.parametrize("term", ["s(x)", "s(x, 4)"])
def test_a_factor_can_stand_for_the_intercept_where_a_mean_of_zero_is_out_of_range(term):
    usual, coded = (
        gam(f"I(count + 1) ~ {start} + g + {term}", ROWS, "poisson", link="sqrt") for start in "10"
    )
    assert_allclose(coded.fitted(), usual.fitted(), 1e-4)


def test_the_null_deviance_of_counts_has_a_constant_as_in_mgcv():
    fit = gam("count ~ 0 + g + s(x)", ROWS, "poisson")
    assert_allclose(fit.null_deviance, glm("count ~ 1", ROWS, "poisson").deviance)


def test_an_uneven_spread_does_not_pass_for_a_small_basis():
    random, x = np.random.default_rng(0), np.linspace(0, 1, 200)
    responses = np.sin(5 * x) + np.exp(5 * x - 3) * random.normal(size=(40, len(x)))
    assert sum(bool(gam("y ~ s(x)", {"x": x, "y": y}).diagnose().problems) for y in responses) <= 1


def test_counts_are_overdispersed_from_the_same_size_as_in_a_glm():
    random = np.random.default_rng(0)
    x = random.random(2000)
    rows = {"x": x, "n": random.negative_binomial(15, 15 / (15 + np.exp(1 + x)))}
    finding = gam("n ~ s(x)", rows, "poisson").diagnose()
    assert finding.problems == ["dispersion"]
    assert glm("n ~ x", rows, "poisson").dispersion_test().statistic < 1.5
