"""Profile intervals where R's fail: the deviance at each bound is found again by another route."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import chi2

from linreg import LinregWarning, glm

pytestmark = pytest.mark.filterwarnings("ignore::linreg.LinregWarning")


def rise_in_logit_deviance(fit, y, j, value):
    signed = fit.model_matrix().to_numpy() * (2 * y.to_numpy() - 1)[:, None]

    def deviance(free):
        return 2 * np.logaddexp(0, -signed @ np.insert(free, j, value)).sum()

    return minimize(deviance, np.zeros(fit.rank - 1)).fun - fit.deviance


@pytest.mark.parametrize(
    ("outcome", "name"),
    [(lambda d: (d.x > 0.2) * 1, "x"), (lambda d: np.where(d.g == "c", 1, d.hit), "gc")],
)
def test_separation_leaves_one_side_open(d, outcome, name):
    d["hit"] = outcome(d)
    fit = glm("hit ~ x + g", d, family="binomial")
    with pytest.warns(LinregWarning, match="open on one side"):
        lower, upper = fit.confint(parm=name).loc[name]
    rise = rise_in_logit_deviance(fit, d.hit, fit.coef().index.get_loc(name), lower)
    assert (rise, upper) == (pytest.approx(chi2.ppf(0.95, 1), abs=1e-2), np.inf)


def test_a_level_with_no_counts_has_no_lower_bound(d):
    lower, upper = glm("I(count * (g != 'c')) ~ g", d, family="poisson").confint().loc["gc"]
    assert lower == -np.inf
    assert -5 < upper < 0


def test_an_aliased_column_does_not_stand_in_for_the_profiled_one(d):
    intervals = glm("count ~ x + I(2*x)", d, family="poisson").confint()
    np.testing.assert_allclose(intervals[:2], glm("count ~ x", d, family="poisson").confint())
    assert intervals.iloc[2].isna().all()


def test_a_bound_beyond_the_familys_range_is_nan_and_explained(d):
    fit = glm("I(count * (g != 'c')) ~ 0 + g", d, family="poisson", link="sqrt")
    with pytest.warns(LinregWarning, match="likelihood of gc cannot be followed"):
        lower, upper = fit.confint().loc["gc"]
    assert np.isnan(lower)
    assert 2 * (d.g == "c").sum() * upper**2 == pytest.approx(chi2.ppf(0.95, 1), rel=1e-3)
