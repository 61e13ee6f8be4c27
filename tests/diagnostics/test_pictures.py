"""fit.plot() draws the fit's own numbers."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

from linreg import LinregError, glm, lm
from linreg.plots.pictures import OF_REGRESSIONS, OF_TERMS


def points(figure):
    """The scatter of the first panel."""
    return np.asarray(max((c.get_offsets() for c in figure.axes[0].collections), key=len))


@pytest.mark.parametrize("name", ["zero_weights", "excluded", "full_leverage", "trials"])
def test_every_kind_draws(name, fit_of):
    figure = fit_of(name).plot(list(OF_REGRESSIONS))
    assert len({ax.get_title() for ax in figure.axes} - {""}) == len(OF_REGRESSIONS)


def test_an_intercept_has_no_terms_to_plot(fit_of):
    fit = fit_of("intercept_only")
    assert len(fit.plot().axes) == 4
    for kind in OF_TERMS.keys() - {"coefficients"}:
        with pytest.raises(LinregError, match="needs"):
            fit.plot(kind)


def test_leverage_on_the_users_axes(fit_of):
    fit, (figure, ax) = fit_of("zero_weights"), pyplot.subplots()
    assert fit.plot(5, ax=ax) is figure
    assert_allclose(points(figure), np.column_stack([fit.hatvalues(), fit.rstandard()]))


def test_added_variable_shows_what_the_others_leave(small):
    left = [
        lm(f"{name} ~ z", small, weights="w").residuals("pearson").to_numpy() for name in ("x", "y")
    ]
    figure = lm("y ~ x + z", small, weights="w").plot("added-variable", "x")
    assert_allclose(points(figure), np.transpose(left))


def test_a_component_sums_the_terms_of_its_column(small):
    fit = lm("y ~ x + I(x^2) + z * g", small)
    figure = fit.plot("component")
    part = fit.coef()["x"] * small.x + fit.coef()["I(x^2)"] * small.x**2
    assert len(figure.axes) == 1
    assert_allclose(points(figure)[:, 1], part - part.mean() + fit.residuals())


def test_the_curves_are_predictions_for_each_level(small):
    fit = glm("k ~ log(x) + z + g + offset(o)", small, family="poisson")
    lines = fit.plot("fit").axes[0].lines
    typical = small[["z", "o"]].quantile(0.5, interpolation="lower").to_dict()
    for level, line in zip("abc", lines, strict=True):
        new = pd.DataFrame({"x": line.get_xdata(), "g": level, **typical})
        assert_allclose(line.get_ydata(), fit.predict(new, type="response"))


def test_columns_of_any_type_can_move_or_stay(small):
    data = small.assign(day=pd.date_range("2024-01-01", periods=18, tz="UTC"), big=small.z > 0)
    fit = lm("y ~ day + big + factor(b) + `a b`", data.assign(**{"a b": small.x}), offset=small.o)
    names = ["day", "big", "b", "a b"]
    assert [ax.get_xlabel() for ax in fit.plot(["fit", "predictor"], names).axes] == names * 2


def test_the_ellipse_is_where_the_joint_test_is_on_the_edge(fit_of):
    fit = fit_of("weighted").robust()
    x, z = fit.plot("ellipse", level=0.9).axes[0].patches[0].get_xy()[17]
    test = fit.linear_hypothesis([f"x = {x:.12f}", f"z = {z:.12f}"])
    assert_allclose(test["Pr(>F)"].iloc[-1], 0.1)


def test_chunks_have_the_plots_that_need_no_rows(small):
    fit = glm("k ~ x + z", lambda: iter([small[:9], small[9:]]), family="poisson")
    assert_allclose(fit.plot("correlation").axes[0].images[0].get_array(), small[["x", "z"]].corr())
    with pytest.raises(LinregError, match="in chunks"):
        fit.plot()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"which": "pie"}, "which must be one of"),
        ({"which": "qq", "terms": "x"}, "terms goes with"),
        ({"which": "qq", "by": "g"}, "by goes with"),
        ({"which": "predictor", "terms": "twise"}, "Did you mean 'twice'"),
        ({"which": "ellipse", "terms": "x"}, "two coefficients"),
        ({"which": "fit", "by": "k"}, "not a predictor"),
    ],
)
def test_refusals_name_the_cause(options, cause, fit_of):
    with pytest.raises(LinregError, match=cause):
        fit_of("plain").plot(**options)


def test_importing_linreg_leaves_the_slow_libraries_alone():
    code = (
        "import sys, linreg; sys.exit('matplotlib' in sys.modules or 'scipy.stats' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
