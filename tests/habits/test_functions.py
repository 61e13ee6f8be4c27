"""Each verb is also a function."""

import builtins
import inspect
import keyword
import pickle

import pytest

import linreg
from linreg import AIC, BIC, LinregError, LinregWarning, boot, glm, lm, logLik, nobs
from linreg.kinds.experiments.model import AovModel
from tests.habits.cases import DATA, RECORDED, assert_close

CLASSES = linreg.LinearModel, linreg.GeneralizedModel, linreg.MultivariateModel, AovModel
VERBS = {name for c in CLASSES for name, _ in inspect.getmembers(c, inspect.isfunction)}

m, wide = lm("y ~ x + z", DATA), lm("y ~ log(x) + z + region", DATA)


@pytest.mark.parametrize("verb", sorted(name for name in VERBS if not name.startswith("_")))
def test_every_verb_has_its_function(verb):
    assert verb in linreg.__all__
    assert verb in dir(linreg)
    function = getattr(linreg, verb)
    assert function.__name__ == verb
    assert ">>>" in function.__doc__
    assert pickle.loads(pickle.dumps(function)) is function


def test_a_star_import_hides_nothing_of_pythons():
    assert not set(linreg.__all__) & {*dir(builtins), *keyword.kwlist}


def test_a_function_gives_what_its_method_gives():
    assert linreg.resid(m, "pearson").equals(m.residuals("pearson"))
    assert linreg.model_matrix(m).equals(m.model_matrix())
    assert boot(m, 30, seed=2).equals(m.boot(30, seed=2))
    assert boot(m, R=30, level=0.9).equals(m.boot(30, level=0.9))
    assert linreg.pairs(linreg.emmeans(wide, "region")).equals(wide.emmeans("region").pairs())


def test_a_function_sees_the_callers_variables():
    power = 2  # noqa: F841
    assert linreg.update(m, "~ . + I(x^power)").rank == 4


def test_the_figures_of_one_fit():
    found = [AIC(m), BIC(m), logLik(m), nobs(m), linreg.deviance(m)]
    assert found == [m.aic, m.bic, m.loglik, 16, m.deviance]
    assert [type(value) for value in found] == [float, float, float, int, float]
    assert_close(AIC(m, k=3), m.aic + 4)


@pytest.mark.parametrize("criterion", [AIC, BIC])
def test_the_table_of_several_fits(criterion):
    table = criterion(m, wide)
    assert (list(table.index), list(table)) == (["m", "wide"], ["df", criterion.__name__])
    assert_close(table, RECORDED["criteria"][criterion.__name__])


@pytest.mark.parametrize("formula", ["y ~ gappy", "log(y) ~ x"])
def test_criteria_that_do_not_compare_say_so(formula):
    with pytest.warns(LinregWarning, match="cannot be compared"):
        assert "cannot be compared" in repr(AIC(m, lm(formula, DATA)))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: linreg.hatvalues(DATA), "not a DataFrame"),
        (
            lambda: linreg.effect_sizes(glm("k ~ x", DATA, "poisson")),
            "not defined for a fit from glm",
        ),
        (lambda: nobs(DATA), "not a DataFrame"),
        (lambda: logLik(linreg.knnreg("y ~ x", DATA)), "not defined for a fit from knnreg"),
        (lambda: AIC(m, 3), "got a int"),
        (lambda: AIC(m, k="2"), "k must be"),
        (lambda: boot(m, lambda d, rows: 0), "its coefficients"),
        (lambda: boot(DATA), "statistic must be"),
        (lambda: linreg.pairs(DATA), "scatter_matrix"),
    ],
)
def test_bad_input(call, words):
    with pytest.raises(LinregError, match=words):
        call()
