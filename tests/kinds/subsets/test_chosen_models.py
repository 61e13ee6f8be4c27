"""What regsubsets and bestglm give back, also from awkward data."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import Anova, LinregWarning, anova, bestglm, lm, model_matrix, regsubsets


@pytest.fixture(scope="module")
def wide():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(12, 16))).add_prefix("x")
    return data.assign(y=3 * data.x5 + random.normal(size=12))


@pytest.mark.parametrize("right_side", ["poly(a, 3) + f * b + gappy", "0 + f * g + ns(a, 2):g"])
def test_each_size_is_an_ordinary_fit(right_side, made_up):
    formula = f"y ~ {right_side}"
    search, x = regsubsets(formula, made_up, weights="w"), model_matrix(formula, made_up)
    for size, rss in search.summary().rss.items():
        fit, estimates = pickle.loads(pickle.dumps(search.model(size))), search.coef(size)
        expected = x[estimates.index] @ estimates
        assert fit.deviance == pytest.approx(rss)
        assert_allclose(fit.fitted(), expected)
        assert_allclose(fit.predict(made_up.head(2)), expected.head(2))
        assert_allclose(search.predict(made_up.tail(1), size), expected.tail(1))
        assert anova(fit, fit.update("~ . + c", data=made_up))["RSS"].iloc[0] == pytest.approx(rss)
        assert Anova(fit)["Sum Sq"].iloc[-1] == pytest.approx(rss)
        assert fit.update(data=made_up[:50]).rank == fit.rank
        assert fit.step().aic <= fit.aic + 1e-9


def test_a_chosen_column_does_not_take_the_name_of_another(made_up):
    search = regsubsets("y ~ a + f", made_up.assign(fq=0.0))
    assert search.model(2).formula == "y ~ a + fq."
    assert search.model(2).deviance == pytest.approx(search.summary().rss[2])


def test_the_criteria_follow_their_definitions(made_up):
    search, variance = regsubsets("y ~ a + b + f", made_up), lm("y ~ a + b + f", made_up).sigma ** 2
    fit = search.model(2)
    expected = [(fit.deviance + charge * 2 * variance) / 60 for charge in (2, np.log(60))]
    assert_allclose(
        search.criteria().loc[2], [fit.deviance, fit.adj_r_squared, *expected, fit.aic, fit.bic]
    )


def test_forcing_an_interaction_in_or_its_part_out(made_up):
    forced_in = regsubsets("y ~ e * g + a", made_up, by="term", force_in="e:g")
    assert forced_in.model(3).formula == "y ~ e + g + e:g"
    forced_out = regsubsets("y ~ a * g + b", made_up, by="term", force_out="a").summary().which
    assert not forced_out[["a", "a:g"]].any(axis=None)


@pytest.mark.parametrize("method", ["exhaustive", "forward"])
def test_more_predictors_than_rows(method, wide):
    search = regsubsets("y ~ .", wide, method=method)
    assert search.model(1).formula == "y ~ x5"
    assert search.summary().cp.isna().tolist() == [True] * 11
    assert "no residual degrees of freedom" in repr(search.criteria())
    with pytest.warns(LinregWarning, match=r"Use cv\(\)"):
        search.best("bic")
    assert search.cv(3).error.notna().tolist() == [True] * 7 + [False] * 4
    assert "cannot estimate" in repr(search.cv(3))


def test_no_search_uses_up_the_rows(wide):
    assert bestglm("y ~ .", wide).best_model.df_residual == 1
    assert bestglm("y ~ x0 + x1 + poly(x2, 4) + poly(x3, 6)", wide).best_model.df_residual > 0
    assert lm("y ~ 1", wide).step(list(wide.columns[:-1]), k=0).df_residual == 1


@pytest.mark.filterwarnings("ignore:This is a perfect fit")
def test_the_smallest_perfect_fit_wins(made_up):
    data, every = made_up.eval("y = a + 2 * c"), "y ~ a + b + c + e"
    assert [regsubsets(every, data).best(name) for name in ("cp", "bic", "adjr2")] == [2, 2, 2]
    assert bestglm(f"{every} + f", data).best_model.formula == "y ~ a + c"
    assert bestglm(every, data).best_model.formula == "y ~ a + c"
    assert lm(every, data).step().formula == "y ~ a + c"
    assert lm("y ~ a", data).step(every).formula == "y ~ a + c"


def test_searches_keep_to_the_rows_of_the_largest_model(made_up):
    chosen = [
        lm("y ~ a + gappy", made_up).step(k=30),
        lm("y ~ a", made_up).step("~ . + gappy", k=30),
        regsubsets("y ~ a + gappy", made_up).model(1),
        bestglm("y ~ a + gappy", made_up, nvmax=1).best_model,
    ]
    assert [(fit.formula, fit.nobs) for fit in chosen] == [("y ~ a", 57)] * 4


@pytest.mark.parametrize(("which", "count"), [(None, 4), ("aic", 1), ("cv", 1), ("variables", 1)])
def test_a_search_draws_its_panels(which, count, made_up):
    assert len(regsubsets("y ~ a + b + f", made_up, nbest=2).plot(which).axes) == count


@pytest.mark.parametrize("right_side", ["a + f", "poly(a, 3) + f"])
def test_a_chosen_column_is_plotted_against_the_data_it_comes_from(right_side, made_up):
    fit = regsubsets(f"y ~ {right_side}", made_up).model(2)
    for kind in ("predictor", "component"):
        assert {ax.get_xlabel() for ax in fit.plot(kind).axes} - {""} == {"a", "f"}
    assert fit.plot("fit").axes[0].get_xlabel() == "a"


def test_chosen_powers_of_one_variable_may_overlap(made_up):
    data = made_up.assign(a=made_up.a + 20)
    chosen = regsubsets("y ~ poly(a, 3, raw = TRUE)", data).model(2)
    assert chosen.vif().min() > 100
    assert chosen.diagnose()["collinearity"].verdict == "ok"
