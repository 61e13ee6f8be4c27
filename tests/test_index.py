"""docs/index.md lists every public name, and nothing else."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

import linreg
import linreg.sklearn
from linreg import aov, glm, lm

PAGE = Path(__file__).parents[1] / "docs" / "index.md"
CONSTRUCTORS = {"of", "of_fit", "of_grid", "showing"}  # by which linreg builds its tables


def read_index():
    """The names, as written, under each heading; in the last table, under each row's label."""
    index = defaultdict(set)
    for line in PAGE.read_text("utf-8").splitlines():
        if line.startswith("#"):
            heading = line.lstrip("# ")
        elif line.startswith("| ") and "`" in line:
            first, second = line.split(" | ")[:2]
            key, cell = (first[2:], second) if heading == "Others" else (heading, first)
            index[key] |= set(re.findall(r"`([^`]+)`", cell))
    return dict(index)


INDEX = read_index()


def written(owner, name):
    member = getattr(type(owner), name, None) or getattr(owner, name)
    return f"{name}()" if callable(member) and not isinstance(member, type) else name


def public_names(value):
    names = set(dir(value))
    if isinstance(value, pd.DataFrame | pd.Series):
        ours = [kind for kind in type(value).__mro__ if kind.__module__.startswith("linreg.")]
        names = {name for owner in [value, *ours] for name in vars(owner)}
    return {written(value, name) for name in names - CONSTRUCTORS if not name.startswith("_")}


@cache
def examples():
    """For each entry, the other entries whose names it shares, and values that it describes."""
    Carseats = linreg.load_data("Carseats").assign(store=list("abcd") * 100)
    formula = "Sales ~ Price + Age"
    fit = lm("Sales ~ Price + ShelveLoc", Carseats)
    logistic = glm("US ~ Advertising", Carseats, family="binomial")
    one_way = aov("Sales ~ ShelveLoc", Carseats)
    strata = aov("Sales ~ US + Error(store / US)", Carseats)
    several = [fitter("cbind(Sales, Age) ~ US", Carseats) for fitter in (lm, aov, linreg.manova)]
    path, components = linreg.lasso(formula, Carseats), linreg.pcr(formula, Carseats)
    search, means = linreg.regsubsets(formula, Carseats), fit.emmeans("ShelveLoc")
    cox = linreg.coxph("Surv(Sales) ~ Price", Carseats)
    regression = ["Every fit", "lm and glm"]
    linear = [*regression, "lm, also"]
    return {
        "lm, also": (regression, fit),
        "glm, also": (regression, logistic, linreg.glm_nb("Advertising ~ Price", Carseats)),
        "aov": (linear, one_way),
        "lm and glm": (linear, fit),
        "aov with Error()": ([], strata),
        "Several responses": ([], *several),
        "glmnet, ridge and lasso": (["Every fit"], path),
        "pcr and plsr": (["Every fit"], components),
        "gam": (["Every fit"], additive := linreg.gam("Sales ~ s(Price)", Carseats)),
        "gam's summary": ([], additive.summary()),
        "lmer and glmer": (["Every fit"], linreg.lmer("Sales ~ Price + (1 | ShelveLoc)", Carseats)),
        "glmer, also": (
            ["Every fit", "lmer and glmer"],
            linreg.glmer("I(Sales > 8) ~ Price + (1 | ShelveLoc)", Carseats, "binomial"),
        ),
        "coxph": (["Every fit"], cox),
        "coxph's summary": ([], cox.summary()),
        "cox_zph": ([], cox.cox_zph()),
        "survfit": ([], cox.survfit(), linreg.survfit("Surv(Sales) ~ US", Carseats)),
        "survdiff": ([], linreg.survdiff("Surv(Sales) ~ US", Carseats)),
        "feols and ivreg": (["Every fit"], linreg.ivreg("Sales ~ Price | CompPrice", Carseats)),
        "feols, also": (
            ["Every fit", "feols and ivreg"],
            panel := linreg.feols("Sales ~ Price | store", Carseats),
        ),
        "feols's and ivreg's summary": ([], panel.summary()),
        "multinom and polr": (["Every fit"], linreg.multinom("ShelveLoc ~ Age", Carseats)),
        "polr, also": (["Every fit", "multinom and polr"], linreg.polr("US ~ Age", Carseats)),
        "knnreg": ([], linreg.knnreg(formula, Carseats)),
        "smooth_spline": ([], linreg.smooth_spline("Sales ~ Price", Carseats)),
        "loess": ([], linreg.loess("Sales ~ Price", Carseats)),
        (rules := "knn, lda, qda and naive_bayes"): (
            ["knn, also"],
            linreg.knn("US ~ Age", Carseats),
        ),
        **{
            f"{name}, also": ([rules], getattr(linreg, name)("US ~ Age", Carseats))
            for name in ("knn", "lda", "qda", "naive_bayes")
        },
        "Tables": ([], fit.anova(), fit.influence_measures(), fit.outlier_test(), strata.summary()),
        "lm's summary": ([], fit.summary()),
        "glm's summary": ([], logistic.summary()),
        "several responses' summary": ([], several[0].summary()),
        "a test such as bptest": ([], fit.bptest(), fit.dwtest(), fit.ncv_test()),
        "t_test": ([], linreg.t_test("mpg ~ 1", linreg.load_data("Auto"))),
        "diagnose": ([], fit.diagnose()),
        "one finding": ([], fit.diagnose()["outliers"]),
        "boxcox": ([], lm("Price ~ Age", Carseats).boxcox()),
        "emmeans, emtrends, contrasts": (
            [],
            means,
            means.pairs(),
            fit.emtrends("ShelveLoc", var="Price"),
        ),
        'emmeans of "pairwise ~ a"': ([], fit.emmeans("pairwise ~ ShelveLoc")),
        "averages, TukeyHSD": (
            [],
            fit.avg_slopes(),
            linreg.TukeyHSD(one_way),
        ),
        "confusion": ([], logistic.confusion()),
        "roc": ([], logistic.roc()),
        "compare, regtable": ([], linreg.compare(fit, one_way), linreg.regtable(fit)),
        "boot": ([], fit.boot(20)),
        "cv": ([], fit.cv(3), search.cv(3)),
        "cv of a path": ([], path.cv(3)),
        "cv of components, also": (["cv"], components.cv(3)),
        "components' summary": ([], components.summary()),
        "regsubsets": ([], search),
        "regsubsets' summary": ([], search.summary()),
        "bestglm": ([], linreg.bestglm(formula, Carseats)),
        "set_seed": ([], linreg.set_seed(1)),
    }


@pytest.mark.parametrize(
    "entry", sorted(INDEX.keys() - {"The package", "linreg.sklearn", "Every fit"})
)
def test_a_fit_or_result_has_just_the_names_listed(entry):
    shared, *values = examples()[entry]
    listed = INDEX[entry].union(*(INDEX[other] for other in shared))
    for value in values:
        assert listed <= public_names(value)
        assert public_names(value) <= listed | INDEX["Tables"]


def test_no_entry_is_missing():
    assert examples().keys() <= INDEX.keys()


def test_the_package_has_the_names_listed_and_a_function_for_each_verb():
    entries = ["Every fit", "lm and glm", "lm, also", "glm, also", "aov", "Several responses"]
    entries.append("aov with Error()")
    verbs = {name for entry in entries for name in INDEX[entry] if name.endswith("()")}
    listed = INDEX["The package"] | verbs | {"pairs()", "contrast()"}
    assert {written(linreg, name) for name in linreg.__all__} == listed


def test_the_estimators_are_listed():
    module = linreg.sklearn
    own = {n for n, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__}
    assert {name for name in own if not name.startswith("_")} == INDEX["linreg.sklearn"]
