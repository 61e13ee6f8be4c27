"""Negative binomial and quasi fits, and the Rao, Wald and F tests, beside what R recorded."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from linreg import glm, glm_nb

RECORDED = json.loads(Path(__file__).with_name("recorded.json").read_text())
NAMES = {"d": pd.DataFrame(RECORDED["data"]), "glm": glm, "glm_nb": glm_nb}


@cache
def fitted(call):
    return eval(call, NAMES)


@pytest.mark.parametrize(
    ("call", "verb"), [(call, verb) for call, verbs in RECORDED["fits"].items() for verb in verbs]
)
def test_a_verb_gives_rs_numbers(call, verb):
    expected, got = RECORDED["fits"][call][verb], eval(verb, {"m": fitted(call)})
    if expected["columns"]:
        assert list(got.columns) == expected["columns"]
    # R interpolates its profiles, and stops short of the best fit under a link that is slow.
    tolerance = 2e-3 if verb == "m.confint()" else 2e-4
    want = np.array(expected["values"], float)
    np.testing.assert_allclose(np.array(got, float), want, rtol=tolerance, atol=tolerance / 4)


@pytest.mark.filterwarnings("ignore:The fit did not converge")
@pytest.mark.parametrize("options", RECORDED["steered"])
def test_start_maxit_and_epsilon_give_rs_iterates(options):
    fit = fitted(f"glm('count ~ x', d, 'poisson(sqrt)', {options})")
    expected = RECORDED["steered"][options]
    np.testing.assert_allclose(fit.coef(), expected["coef"], rtol=1e-8)
    assert fit.summary().iterations == expected["iterations"]
    assert fit.converged == expected["converged"]


@pytest.mark.parametrize("call", RECORDED["text"])
def test_a_printout_is_rs(call):
    lines = [line.rstrip() for line in repr(eval(call, NAMES)).splitlines()]
    assert "\n".join(RECORDED["text"][call]) in "\n".join(lines)
