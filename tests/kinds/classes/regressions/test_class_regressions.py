import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from linreg import LinregError, LinregWarning, compare, glm, lda, load, multinom, polr, regtable
from linreg.kinds.classes.regressions.latent import LATENTS, Latent
from tests.storage.frozen import assert_file_opens

R = json.loads(Path(__file__).with_name("recorded.json").read_text())
d = pd.DataFrame(R["data"])
both = pytest.mark.parametrize("function", [multinom, polr])


def test_multinom_is_nnets():
    fit = multinom("y ~ x + g", d, weights="w")
    assert_allclose(fit.coef(), R["coef"], atol=1e-5)
    assert_allclose(fit.tidy()["std.error"], np.ravel(R["errors"]), rtol=1e-5)
    assert_allclose(fit.fitted()[:5], R["fitted"], atol=1e-6)
    assert_allclose(fit.bic, R["bic"])
    assert_allclose(fit.anova(fit.update("~ x")).iloc[1, [1, 2, 4, 5]].tolist(), R["nested"], 1e-6)
    means = multinom("y ~ x + g", d).emmeans("~ g | y")
    assert_allclose(means[["estimate", "SE"]], R["means"], atol=1e-5)
    assert "Std. Errors:" in repr(fit.summary())


@pytest.mark.parametrize("link", R["ordinal"])
def test_polr_is_ordinals(link):
    fit, theirs = polr("y ~ x + g + offset(o)", d, weights="w", link=link), R["ordinal"][link]
    assert_allclose(fit.summary().coefficients.iloc[:, :2], theirs["table"], atol=1e-5)
    assert_allclose(fit.confint(), theirs["confint"], atol=3e-4)
    assert_allclose(fit.bic, theirs["bic"])
    assert "Intercepts:\n    Estimate Std. Error z value\n1|2" in repr(fit.summary())


def test_slopes_sandwich_and_brants_test():
    fit = polr("y ~ x + g", d)
    assert_allclose(fit.avg_slopes("x")[["estimate", "SE"]], R["slopes"], atol=1e-4)
    assert_allclose(fit.robust("HC0", cluster="site").tidy()["std.error"], R["clustered"], 1e-4)
    assert_allclose(fit.brant_test().loc["Omnibus", "Chisq"], R["brant"], 1e-6)


def test_the_means_of_the_latent_variable_are_emmeans():
    means = polr("y ~ x + g", d).emmeans("g", type="link")
    assert_allclose(means[["estimate", "SE"]], R["latent"], atol=1e-5)
    assert "latent scale" in repr(means)


def test_brants_test_keeps_its_size_where_the_regressions_cross():
    random, tables = np.random.default_rng(1), []
    for _ in range(20):
        x = pd.DataFrame(random.standard_t(3, (300, 6)), columns=list("abcdef"))
        y = np.digitize(x.a / 2 + random.logistic(size=300), [-1, -0.8, 0, 0.15, 1])
        tables.append(polr("y ~ .", x.assign(y=y)).brant_test())
    statistics, df, _ = np.transpose([table.iloc[0] for table in tables])
    assert statistics.min() > 0
    assert statistics.mean() == pytest.approx(df[0], rel=0.2)
    assert "regressions cross" in repr(tables[0])


def test_the_score_test_of_proportional_odds():
    table = polr("y ~ x + g + offset(o)", d, weights="w").brant_test()
    assert_allclose(table.loc["Omnibus (score test)", ["Chisq", "Df"]], [*R["score"], 6], 1e-6)


def test_a_cloglog_slope_is_not_called_a_hazard_ratio():
    figure = polr("y ~ x", d, link="cloglog").plot("coefficients", exponentiate=True)
    assert figure.axes[0].get_xlabel().startswith("Exponentiated")


@both
def test_two_classes_are_a_logistic_regression(function):
    two = d.assign(y=1 * (d.y > 2))
    fit, logistic = function("y ~ x + g", two), glm("y ~ x + g", two, "binomial", epsilon=1e-14)
    assert_allclose(fit.robust().Anova()["Chisq"], logistic.robust("HC1").Anova()["Chisq"], 1e-5)
    assert fit.roc().auc == pytest.approx(logistic.roc().auc)
    errors = compare(fit, logistic, folds=3, cost="deviance")["CV error"]
    assert errors.iloc[0] == pytest.approx(errors.iloc[1])


@both
@settings(max_examples=5, deadline=None, derandomize=True)
@given(shift=st.floats(-1e6, 1e6), power=st.integers(-9, 9), size=st.integers(20, 90))
def test_chunks_weights_and_units_change_nothing(function, shift, power, size):
    moved = d.assign(x=(d.x + shift) * 10.0**power).sort_values("y")
    fit = function(
        "y ~ x + g", lambda: (moved[i : i + size] for i in range(0, 150, size)), weights="w"
    )
    repeated = function("y ~ x + g", d.loc[d.index.repeat(d.w)])
    assert_allclose(fit.predict(moved, "prob").sort_index(), repeated.predict(d, "prob"), atol=1e-6)
    assert (fit.nobs, fit.bic) == pytest.approx((repeated.nobs, repeated.bic))


table = d.groupby(["g", "site", "y"]).w.sum().reset_index()
cases = table.loc[table.index.repeat(table.w)]


@pytest.mark.parametrize("function", [multinom, polr, lda])
def test_a_table_of_counts_is_cross_validated_by_case(function):
    def error(data, **options):
        return function("y ~ g", data, **options).cv(3, cost="deviance").error

    assert error(table, weights="w") == pytest.approx(error(cases))
    assert error(lambda: [table[:9], table[9:]], weights="w") == pytest.approx(error(cases))
    fit = function("y ~ g", table, weights="w * 1e9")
    assert fit.cv(2, cost="deviance").error == pytest.approx(
        fit.score(table, cost="deviance"), 1e-3
    )


@both
@pytest.mark.parametrize("cluster", [None, "site"])
def test_a_table_of_counts_has_the_sandwich_of_its_cases(function, cluster):
    fits = function("y ~ g", table, weights="w"), function("y ~ g", cases)
    assert_allclose(*(fit.robust(cluster=cluster).vcov() for fit in fits), atol=1e-8)
    assert_allclose(
        compare(fits[0], fits[0].update("~ 1"), folds=3)["CV error"].iloc[0], fits[1].cv(3).error
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_tie_goes_to_the_first_class_whatever_the_rounding(seed):
    counts = np.random.default_rng(seed).integers(1, 9, (8, 4))
    counts[:, 1] = counts[:, 3] = counts.max(axis=1) + 1
    rows = {"g": np.repeat(list("ABCDEFGH"), 4), "y": list("abcd") * 8, "w": counts.ravel()}
    assert set(multinom("y ~ g", rows, weights="w").predict(rows)) == {"b"}


def test_columns_of_counts_are_their_cases(tmp_path):
    wide = pd.crosstab([cases.g.to_numpy(), cases.site.to_numpy()], cases.y.to_numpy())
    wide = wide.set_axis(list("abcd"), axis=1).rename_axis(["g", "site"]).reset_index()
    fit, long = multinom("cbind(a, b, c, d) ~ g", wide), multinom("y ~ g", cases)
    assert_allclose(fit.vcov(), long.vcov(), atol=1e-8)
    assert_allclose(*(m.robust("HC0", cluster="site").vcov() for m in (fit, long)), atol=1e-8)
    assert fit.cv("site").error == pytest.approx(long.cv("site").error)
    fit.save(tmp_path / "counts.linreg")
    opened = load(tmp_path / "counts.linreg")
    assert (opened.nobs, opened.bic) == pytest.approx((long.nobs, long.bic))
    assert_allclose(opened.confusion(wide), long.confusion())
    assert multinom("cbind(a, b + c, d) ~ g", wide).coef().index.tolist() == ["2", "d"]


@both
def test_a_large_fit_reaches_the_maximum(function):
    large = function("y ~ x + g", d.loc[d.index.repeat(400)]).tidy()
    small = function("y ~ x + g", d).tidy()
    assert_allclose(large["estimate"], small["estimate"], atol=1e-6)
    assert_allclose(large["std.error"] * 20, small["std.error"], rtol=1e-3)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(eta=st.floats(-250, 250), width=st.floats(1e-3, 30))
def test_the_logits_closed_form_is_the_general_one(eta, width):
    rows = np.array([-np.inf, 0, width, np.inf]), np.arange(3), np.full(3, eta)
    own, general = LATENTS["logit"].of_rows(*rows), Latent.of_rows(LATENTS["logit"], *rows)
    assert_allclose(own[:3], general[:3], rtol=1e-9, atol=1e-14)
    assert_allclose(own.curvatures(), general.curvatures(), rtol=1e-6, atol=1e-6)


def test_a_row_far_in_the_tail_keeps_its_likelihood():
    rows = pd.concat([d.assign(w=1e5, y=d.y > 2), d[:1].assign(w=1.0, x=-200, y=True)])
    theirs = glm("y ~ x", rows, "binomial", link="probit", weights="w", epsilon=1e-14).coef()["x"]
    assert polr("y ~ x", rows, link="probit", weights="w").coef()["x"] == pytest.approx(theirs)


@both
def test_an_ordinary_citizen(function):
    fit, small = function("y ~ x + z + g", d.assign(z=2 * d.x)), function("y ~ x", d)
    new = {"x": [1, 1, None], "z": [2, 3, 1], "g": ["p"] * 3}
    assert pickle.loads(pickle.dumps(fit)).predict(new).isna().tolist() == [False, True, True]
    full = function("y ~ x + g", d)
    assert_allclose(fit.avg_slopes("g")["SE"], full.avg_slopes("g")["SE"], rtol=1e-6)
    wald = small.robust().anova(full.robust())["Chisq"].iloc[1]
    assert wald == pytest.approx(full.robust().Anova().loc["g", "Chisq"])
    assert compare(small, full, folds=2)["Chisq"].iloc[1] == pytest.approx(
        small.deviance - full.deviance
    )
    assert small.cv(d.y).error == 1  # each fold is a class that the rest lack
    assert len(small.boot(3)) == len(small.vcov())
    assert len(small.plot().axes[0].lines) == 4
    assert "logit" in repr(regtable(small, glm("o ~ x", d)))
    assert_file_opens(function.__name__, lambda rows: function("ordered(h) ~ x + g", rows).robust())


@both
def test_separation_is_named(function):
    with pytest.warns(LinregWarning, match="Separation: top can"):
        fit = function("y ~ x + top", d.assign(top=1 * ((d.y == 4) & (d.o > 0.5))))
    assert "Separation" in repr(fit)


def test_polr_needs_an_order():
    names = ["none", "some", "many", "all"]
    text = d.assign(y=np.array(names)[d.y - 1])
    for rows in (text, text.astype({"y": "category"})):
        with pytest.raises(LinregError, match="only the alphabet's"):
            polr("y ~ x", rows)
    given = text.assign(y=pd.Categorical(text.y, names, ordered=True))
    for fit in (
        polr(f"ordered(y, levels = c{tuple(names)}) ~ x", text),
        polr("y ~ x", text.assign(y=pd.Categorical(text.y, names))),
        polr("y ~ x", text.assign(y=d.y.astype(str) + ". " + text.y)),
        polr("y ~ 0 + x", given),
    ):
        assert_allclose(fit.zeta(), polr("y ~ x", d).zeta())
    assert (fit.predict() == given.y).mean() == pytest.approx(fit.confusion().accuracy)


@pytest.mark.parametrize("response", ["ordered(y)", "as.ordered(y)", "factor(y, ordered = TRUE)"])
def test_calling_text_ordered_gives_it_no_order(response):
    text = d.assign(y=np.array(list("ABCD"))[d.y - 1])
    with pytest.raises(LinregError, match=r"alphabet's.*ordered\(y, levels"):
        polr(f"{response} ~ x", text)
    given = text.assign(y=pd.Categorical(text.y, list("ABCD"), ordered=True))
    for fit in (polr(f"{response} ~ x", given), polr("ordered(y, c('A','B','C','D')) ~ x", text)):
        assert_allclose(fit.zeta(), polr("y ~ x", d).zeta())


def test_an_enum_has_an_order_even_if_it_is_the_alphabets():
    pl = pytest.importorskip("polars")
    text = pl.DataFrame({"x": d.x.to_numpy(), "y": ["ABCD"[k - 1] for k in d.y]})
    given = text.cast({"y": pl.Enum(list("ABCD"))})
    for rows in (given, given.lazy()):
        assert_allclose(polr("y ~ x", rows).zeta(), polr("y ~ x", d).zeta())
    with pytest.raises(LinregError, match="only the alphabet's"):
        polr("y ~ x", text.cast({"y": pl.Categorical}))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: multinom("x ~ g", d), "a measurement"),
        (lambda: polr("cbind(y, w) ~ g", d), "melt"),
        (lambda: multinom("cbind(y, -w) ~ g", d), "cannot be negative"),
        (lambda: multinom("y ~ x + offset(o)", d), "One offset"),
        (lambda: multinom("y ~ x", d, subset="y == 1"), "two or more classes"),
        (lambda: multinom("y ~ x", {"y": range(3000), "x": range(3000)}), "the limit is"),
        (lambda: polr("y ~ x", d, method="probit"), "link="),
        (lambda: polr("y ~ x", d, link="probit").brant_test(), "logit link"),
        (lambda: polr("y ~ x", d).predict(se_fit=True), "emmeans"),
        (lambda: multinom("y ~ g", d).emmeans("g", type="link"), "are probabilities"),
        (lambda: glm("g ~ x", d, "binomial"), "multinom"),
        (lambda: glm("y ~ x", d, "binomial"), "multinom"),
        (lambda: lda("g ~ x", d, CV=True), "loo"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(LinregError, match=message):
        call()


def test_a_class_with_no_weight_has_no_means():
    assert lda("g ~ x", d, weights="1 * (g != 'q')").means()["x"].isna().tolist() == [0, 1, 0]


@pytest.mark.parametrize("empty", [0, 1, 3])
def test_brants_test_names_a_class_with_no_weight(empty):
    rows = d.assign(y=np.arange(len(d)) % 4)
    with pytest.warns(LinregWarning, match="no weight"):
        fit = polr("y ~ x", rows, weights=1.0 * (rows["y"] != empty))
    with pytest.raises(LinregError, match=f"{empty} has no weight"):
        fit.brant_test()


def test_an_empty_column_of_counts_is_to_be_left_out_of_cbind():
    table = pd.DataFrame({"x": [0, 1, 2], "a": [3, 2, 1], "b": [1, 2, 4], "c": 0})
    with pytest.warns(LinregWarning, match=r"class c .* out of cbind"):
        multinom("cbind(a, b, c) ~ x", table)


def test_a_large_polr_with_an_aliased_column_and_a_rare_level_reaches_the_maximum():
    random = np.random.default_rng(3)
    cells = pd.DataFrame({"x": random.integers(5, size=60_000), "g": random.random(60_000) < 0.01})
    cells["y"] = np.searchsorted([0, 1, 2], cells["x"] / 2 + random.logistic(size=60_000))
    table = cells.value_counts().reset_index()
    large = polr("y ~ x + I(2 * x) + g", cells).tidy()
    small = polr("y ~ x + I(2 * x) + g", table, weights="count").tidy()
    assert_allclose(large[["estimate", "std.error"]], small[["estimate", "std.error"]], rtol=1e-5)
