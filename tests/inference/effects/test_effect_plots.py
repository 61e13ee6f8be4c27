import numpy as np
import pytest
from matplotlib import pyplot

from linreg import LinregError, glm, lm
from tests.sources.cases import TABLE, Counted, pieces


@pytest.fixture(autouse=True)
def closing():
    yield
    pyplot.close("all")


def test_a_panel_for_each_highest_term_and_a_line_for_each_level():
    fit = glm("answer ~ x * flag + z", TABLE, family="binomial")
    alone, crossed = fit.plot("effects").axes
    assert (alone.get_xlabel(), crossed.get_ylabel()) == ("z", "P(answer = yes)")
    for line, flag in zip(crossed.lines, (False, True), strict=True):
        new = {"x": line.get_xdata(), "flag": flag, "z": TABLE["z"].mean()}
        np.testing.assert_allclose(line.get_ydata(), fit.predict(new, type="response"))


def test_a_third_predictor_makes_panels_on_one_scale():
    left, right = lm("y ~ grade * flag * answer", TABLE).plot("effects").axes
    assert (left.get_title(), right.get_title()) == ("answer = no", "answer = yes")
    assert left.get_ylim() == right.get_ylim()


def test_a_transformed_response_is_drawn_in_its_own_units():
    fit = lm("log(k) ~ grade + x", TABLE)
    (ax,) = fit.plot("effects", "grade").axes
    expected = fit.emmeans("grade", type="response")["estimate"]
    np.testing.assert_allclose(ax.lines[0].get_ydata(), expected)
    assert ax.get_ylabel() == "k"


def test_long_names_go_down_the_page_whole():
    data = TABLE.assign(firm=TABLE["firm"].map("The $5 and $10 stores of district {:02}".format))
    (ax,) = lm("y ~ firm", data).plot("effects").axes
    assert [label.get_text() for label in ax.get_yticklabels()] == sorted(set(data["firm"]))


def test_terms_are_drawn_as_they_are_predicted_and_from_no_rows():
    source = Counted(pieces())
    fit = lm("y ~ poly(x, 3) + flag", source)
    fit.emmeans("flag")
    passes, curve = source.passes, fit.plot(["terms", "effects"]).axes[0].lines[-1]
    expected = fit.predict({"x": curve.get_xdata(), "flag": True}, type="terms")["poly(x, 3)"]
    np.testing.assert_allclose(curve.get_ydata(), expected)
    assert source.passes == passes


def test_an_average_with_no_keys_can_be_plotted():
    (ax,) = lm("y ~ x", TABLE).avg_predictions().plot().axes
    assert ax.lines[0].get_xdata() == pytest.approx([TABLE["y"].mean()])


@pytest.mark.parametrize(
    ("which", "terms", "message"),
    [("effects", "q", "They are x, g"), ("terms", "x:g", "not a term")],
)
def test_unknown_names_are_refused(which, terms, message):
    with pytest.raises(LinregError, match=message):
        lm("y ~ x + g", TABLE).plot(which, terms)
