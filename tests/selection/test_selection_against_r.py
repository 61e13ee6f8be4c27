"""Compare with what record.R recorded."""

import json
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import LinregWarning, glm, lm, regsubsets

RECORDED = json.loads(Path(__file__).with_name("recorded.json").read_text("utf-8"))


def cases(kind):
    return pytest.mark.parametrize(
        "case", RECORDED[kind], ids=lambda case: case.get("model", case)["formula"]
    )


def fitted(model, data):
    return (glm if "family" in model else lm)(data=data, **model)


def lines(text):
    return [line.rstrip() for line in text.strip().splitlines()]


def assert_same_coefficients(found, recorded):
    expected = pd.Series(recorded, dtype=float)
    assert list(found.index) == list(expected.index)
    assert_allclose(found, expected, rtol=1e-7)


@cases("steps")
def test_step_takes_and_prints_the_path_that_r_does(case, made_up, capsys):
    chosen = fitted(case["model"], made_up).step(trace=True, **dict(case["options"]))
    assert lines(capsys.readouterr().out) == lines(case["trace"])
    assert_same_coefficients(chosen.coef(), case["coef"])


def test_a_forward_step_with_no_scope_stays_put_as_in_r(made_up):
    with pytest.warns(LinregWarning, match="scope="):
        assert lm("y ~ e * c", made_up).step(direction="forward").formula == "y ~ e * c"


@cases("searches")
def test_regsubsets_agrees_with_leaps(case, made_up):
    search = regsubsets(case["formula"], made_up, **dict(case["options"]))
    summary = search.summary()
    for figure in ("rss", "rsq", "adjr2", "cp", "bic"):
        assert_allclose(getattr(summary, figure), case[figure], rtol=1e-8, err_msg=figure)
    stars = slice(-len(case["rss"]) - 3, None)
    assert lines(repr(summary))[stars] == lines(case["text"])[stars]
    assert_same_coefficients(
        search.coef(summary.rss.index[-1]).sort_index(), dict(sorted(case["coef"].items()))
    )


def test_the_whole_printout_is_that_of_leaps_but_for_the_call(made_up):
    case = RECORDED["searches"][0]
    first, call, *rest = lines(repr(regsubsets(case["formula"], made_up).summary()))
    assert [first, *rest] == lines(case["text"])
    assert call == f"Call: regsubsets({case['formula']}, data = made_up)"


@cases("validations")
def test_cv_agrees_with_refitting_in_r(case, made_up):
    fit = fitted(case["model"], made_up)
    assert_allclose(fit.cv("fold").by_fold, case["by_fold"], rtol=1e-7)
    assert fit.cv("loo").error == pytest.approx(case["loo"], rel=1e-7)
