"""diagnose() finds what was planted, and each next step runs as it is printed."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from linreg import LinregError, LinregWarning, glm, lm, load_data

X = 'it\'s a "rate"'  # a name that needs backticks in a formula, and escapes in Python
FORMULA = f"y ~ `{X}` + z"


def simulated(n=400):
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(n, 3)), columns=[X, "z", "e"])
    return data.assign(y=20 + data[X] + data.z + data.e)


def pasted(finding, fit):
    return eval(finding.next_step, {"fit": fit})


FAULTS = {
    "non-linearity": lambda d: d.assign(y=d.y + d[X] ** 2),
    "correlated errors": lambda d: d.assign(y=d.y - d.e + lfilter([1], [1, -0.6], d.e)),
    "non-constant variance": lambda d: d.assign(y=d.y + d.e * np.exp(d.z / 2)),
    "outliers": lambda d: d.assign(y=d.y + 9 * (d.index == 7)),
    "high leverage": lambda d: d.assign(z=d.z.mask(d.index == 7, 20)),
    "collinearity": lambda d: d.assign(z=d[X] + d.z / 10),
    "non-normality": lambda d: d.assign(y=d.y + np.exp(d.e)),
}


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("check", FAULTS)
def test_a_planted_fault_is_found_and_its_step_runs(check, chunked):
    data = FAULTS[check](simulated())
    fit = lm(FORMULA, (lambda: iter([data[:100], data[100:]])) if chunked else data)
    diagnosis = fit.diagnose()
    assert check in diagnosis.problems
    for problem in diagnosis.problems:
        assert pasted(diagnosis[problem], fit) is not None
    if check in ("outliers", "high leverage"):
        assert diagnosis[check].rows == (7,)


@pytest.mark.parametrize("check", ["non-linearity", "correlated errors", "non-constant variance"])
def test_the_step_mends_the_fault(check):
    fit = lm(FORMULA, FAULTS[check](simulated()))
    assert check not in pasted(fit.diagnose()[check], fit).diagnose().problems


def test_the_books_examples():
    curved = lm("mpg ~ horsepower", load_data("Auto"))
    assert curved.diagnose()["non-linearity"].next_step == 'curved.update("~ . + I(horsepower^2)")'
    credit = lm("Balance ~ Age + Limit + Rating", load_data("Credit"))
    assert set(credit.diagnose()["collinearity"].terms) == {"Limit", "Rating"}


def test_sound_models_raise_no_alarm():
    assert lm(FORMULA, simulated(30)).diagnose().problems == []
    assert lm(FORMULA, simulated()).diagnose().problems == []


def test_a_slight_curve_in_many_rows_is_significant_but_no_problem():
    data = simulated(100_000)
    fit = lm(FORMULA, data.assign(y=data.y + 0.02 * data.z**2))
    diagnosis = fit.diagnose()
    assert diagnosis["non-linearity"].p_value < 1e-6
    assert diagnosis.problems == []
    with pytest.raises(LinregError, match="5,000 rows"):
        fit.shapiro_test()


def test_a_missing_interaction_shows_in_the_fitted_values():
    data = simulated()
    finding = lm(FORMULA, data.assign(y=data.y + 0.4 * data[X] * data.z)).diagnose()[
        "non-linearity"
    ]
    assert (finding.verdict, finding.terms) == ("problem", ())


@pytest.mark.parametrize("formula", ["e ~ y + I(y^2)", "e ~ 0 + y + I(z + 100)"])
def test_overlap_that_centring_would_remove_is_no_problem(formula):
    assert lm(formula, simulated()).diagnose()["collinearity"].verdict == "ok"


def test_an_aliased_term_is_named(fit_of):
    fit = fit_of("aliased")
    finding = fit.diagnose()["collinearity"]
    assert finding.terms == ("twice",)
    assert np.isnan(pasted(finding, fit)["twice"])


def test_a_curve_in_time_can_be_added():
    data = simulated().assign(day=pd.date_range("2024-01-01", periods=400))
    fit = lm("y ~ day", data.assign(y=data.y + (data.index / 100) ** 2))
    assert pasted(fit.diagnose()["non-linearity"], fit).rank == 3


def test_overdispersion():
    data, rng = simulated(), np.random.default_rng(2)
    mean = np.exp(1 + data.z / 2)
    assert (
        glm(FORMULA, data.assign(y=rng.poisson(mean)), family="poisson").diagnose().problems == []
    )
    fit = glm(FORMULA, data.assign(y=rng.negative_binomial(mean, 0.4)), family="poisson")
    assert fit.diagnose().problems == ["dispersion"]
    assert pasted(fit.diagnose()["dispersion"], fit).family == "quasipoisson"


def test_an_influential_count():
    data = simulated().assign(y=np.random.default_rng(2).poisson(3, 400))
    data.loc[7, ["z", "y"]] = 6, 40
    fit = glm(FORMULA, data, family="poisson")
    finding = fit.diagnose()["influence"]
    assert finding.rows == (7,)
    assert pasted(finding, fit).index[0] == 7


def test_separation():
    data = simulated(60)
    with pytest.warns(LinregWarning, match="separation|converge"):
        fit = glm(FORMULA, data.assign(y=data.z > 0), family="binomial")
    finding = fit.diagnose()["separation"]
    assert finding.terms == ("z",)
    assert pasted(finding, fit).loc["z", "Pr(>Chi)"] < 1e-6


@pytest.mark.parametrize(("family", "check"), [(None, "outliers"), ("poisson", "influence")])
def test_no_row_is_named_if_the_rows_come_in_another_order_each_time(family, check):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=200), "y": np.r_[90, rng.poisson(3, 199)]})

    def shuffled():
        yield rows.sample(frac=1, random_state=rng).reset_index(drop=True)

    fit = glm("y ~ x", shuffled, family=family) if family else lm("y ~ x", shuffled)
    assert fit.diagnose()[check].verdict == "not checked"
