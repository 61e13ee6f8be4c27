import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

from linreg import TukeyHSD, lm


@pytest.fixture(autouse=True)
def closed():
    yield
    pyplot.close("all")


def drawn(table):
    figure = table.plot()
    figure.canvas.draw()
    return figure.axes


def test_points_and_intervals_are_the_tables(d):
    table = lm("log(y) ~ a * b", d).emmeans("a", by="b", type="response")
    (ax,) = drawn(table)
    assert_allclose(np.concatenate([line.get_xdata() for line in ax.lines]), table["estimate"])
    ends = np.concatenate([each.get_segments() for each in ax.collections])[..., 0]
    assert_allclose(ends, table[["lower", "upper"]])
    assert ax.get_xlabel() == "y"
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["p", "q"]


def test_ratios_have_a_log_axis_and_whole_labels(d):
    table = lm("log(y) ~ g", d.assign(g=d["a"] + " with a long name")).emmeans("g", type="response")
    (ax,) = drawn(table.pairs())
    assert ax.get_xscale() == "log"
    assert [t.get_text() for t in ax.get_yticklabels()] == table.pairs()["contrast"].tolist()


def test_letters_get_a_panel_for_each_group(d):
    first, second = drawn(lm("y ~ a * cell", d).emmeans("a", by="cell").letters())
    assert first.get_xlim() == second.get_xlim()
    assert {"a", "b"} <= {text.get_text() for text in first.texts}
    assert "not estimable" in {text.get_text() for text in second.texts}


def test_many_values_of_a_number_make_a_curve(d):
    table = lm("y ~ ns(x, 3)", d).emmeans("x", at={"x": np.linspace(1, 4, 20)})
    assert_allclose(drawn(table)[0].lines[0].get_xydata(), table[["x", "estimate"]])


def test_a_factor_of_many_numbers_is_no_curve(d):
    (ax,) = drawn(lm("y ~ factor(hours)", d.assign(hours=d["hours"] % 12)).emmeans("hours"))
    assert len(ax.get_yticklabels()) == 12


def test_tukey_hsd_has_a_panel_for_each_term(d):
    assert [ax.get_title() for ax in drawn(TukeyHSD(lm("y ~ a * b", d)))] == ["a", "b", "a:b"]
