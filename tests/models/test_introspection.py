"""Python's own tools work on every model and result."""

import copy
import inspect

import pytest

import linreg
from linreg import LinregError, aov, glm, lasso, lm, load_data, pcr, regsubsets

DATA = load_data("Carseats").head(60).assign(block=list("abcdef") * 10)
LINE = lm("Sales ~ Price + ShelveLoc", DATA)
LOGIT = glm("US ~ Price", DATA, family="binomial")
SEVERAL = lm("cbind(Sales, Income) ~ Price", DATA)
WIDE = "Sales ~ Price + Income + Age"
RESULTS = {
    "lm": lambda: LINE,
    "glm": lambda: LOGIT,
    "responses": lambda: SEVERAL,
    "strata": lambda: aov("Sales ~ US + Error(block / US)", DATA),
    "path": lambda: lasso(WIDE, DATA),
    "path cv": lambda: lasso(WIDE, DATA).cv(),
    "subsets": lambda: regsubsets(WIDE, DATA),
    "components": lambda: pcr(WIDE, DATA).summary(),
    "summary": LINE.summary,
    "summaries": SEVERAL.summary,
    "coef": LINE.coef,
    "anova": LINE.anova,
    "means": lambda: LINE.emmeans("pairwise ~ ShelveLoc"),
    "roc": LOGIT.roc,
    "tukey": lambda: linreg.TukeyHSD(aov("Sales ~ ShelveLoc", DATA)),
    "regtable": lambda: linreg.regtable(LINE),
}


@pytest.mark.parametrize("name", RESULTS)
def test_members_can_be_listed_and_a_copy_prints_the_same(name):
    result = RESULTS[name]()
    assert inspect.getmembers(result)
    duplicate = copy.deepcopy(result)
    assert (type(duplicate), repr(duplicate)) == (type(result), repr(result))


def test_a_copy_of_a_table_has_its_own_values():
    table = LINE.anova()
    duplicate = copy.deepcopy(table)
    duplicate.iloc[0, 0] = 99
    assert table.iloc[0, 0] == 1


def test_a_figure_that_a_model_lacks_is_absent_and_names_the_way_out():
    assert not hasattr(SEVERAL, "aic")
    with pytest.raises(LinregError, match="Pick one"):
        _ = SEVERAL.aic


@pytest.mark.parametrize("fit", [LINE, LOGIT])
def test_figures_are_plain_numbers(fit):
    assert {type(x) for x in (fit.nobs, fit.rank, fit.df_residual)} == {int}
    assert {type(x) for x in (fit.aic, fit.bic, fit.loglik, fit.deviance, fit.sigma)} == {float}
