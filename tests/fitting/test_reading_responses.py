"""What a response means is for the family to say."""

import pickle

import pytest
from numpy.testing import assert_allclose

from linreg import LinregError, glm, lm

ROWS = {
    "x": [1, 2, 3, 4, 5, 6],
    "z": [1, 0, 0, 1, 1, 0],
    "won": [1, 2, 0, 4, 6, 7],
    "lost": [6, 5, 0, 3, 1, 2],
}


def test_lm_does_not_take_two_columns_for_successes_and_failures():
    both = lm("cbind(won, -lost) ~ x", ROWS)
    assert both.nobs == 6
    assert_allclose(both.coef()["-lost"], -lm("lost ~ x", ROWS).coef())


def test_a_binomial_fit_keeps_its_way_of_reading():
    direct = glm("cbind(won, lost) ~ x + z", ROWS, family="binomial")
    small = pickle.loads(pickle.dumps(direct)).update(". ~ . - z")
    assert small.nobs == 5  # a row has no trials
    assert_allclose(small.add1("~ . + z").loc["z", "Deviance"], direct.deviance)


def test_another_family_reads_the_response_afresh():
    with pytest.raises(LinregError, match="several columns"):
        glm("cbind(won, lost) ~ x", ROWS, family="binomial").update(family="poisson")
