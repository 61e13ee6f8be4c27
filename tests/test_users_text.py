"""A user's column names and levels stay text, from the data to every export and every plot."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.text import Text
from wcwidth import wcswidth

from linreg import anova, bestglm, compare, glm, lm, regsubsets
from linreg.plots.pictures import OF_REGRESSIONS
from tests.html_page import Page

# Drawn as mathtext, "$_$" would be an error; taken as HTML, <q> would be a tag.
MARK = "<q>|%$_$价"
MARKDOWN = r"&lt;q>\|%\$\_\$价"
LATEX = r"\textless{}q\textgreater{}\textbar{}\%\$\_\$价"
Y, X, Z, G = (letter + MARK for letter in "yxzg")


def marked_data(n=40):
    rng = np.random.default_rng(0)
    x, z, noise = rng.normal(size=(3, n))
    y = 9 + x + x**2 + noise / 2 + 9 * (np.arange(n) == 5)
    columns = {Y: y, X: x, Z: z, G: np.resize([f"a{MARK}", f"b{MARK}", "c"], n)}
    return pd.DataFrame(columns, [f"{i}{MARK}" for i in range(n)])


DATA = marked_data()
FORMULA = f"`{Y}` ~ `{X}` + `{Z}` + `{G}`"
FIT, SMALL = lm(FORMULA, DATA), lm(f"`{Y}` ~ `{X}`", DATA)
SEARCH = regsubsets(FORMULA, DATA)

TABLES = {
    "coefficients": lambda: FIT.summary().coefficients,
    "confint": FIT.confint,
    "anova": FIT.anova,
    "Anova": FIT.Anova,
    "drop1": FIT.drop1,
    "add1": lambda: SMALL.add1(FORMULA),
    "vif": FIT.vif,
    "tidy": FIT.tidy,
    "outlier_test": FIT.outlier_test,
    "boot": lambda: FIT.boot(20),
    "side by side": lambda: compare(SMALL, FIT).coefficients,
    "compare": lambda: compare(**{X: SMALL, Z: FIT}),
}
RESULTS = TABLES | {
    "coef": FIT.coef,
    "vcov": FIT.vcov,
    "summary": FIT.summary,
    "glm summary": lambda: glm(f"`{G}` ~ `{X}`", DATA[DATA[G] != "c"], family="binomial").summary(),
    "clustered": lambda: FIT.robust(cluster=f"`{G}`").confint(),
    "anova of two": lambda: anova(SMALL, FIT),
    "linear_hypothesis": lambda: FIT.linear_hypothesis(f"`{X}` = `{Z}`"),
    "diagnose": FIT.diagnose,
    "regsubsets": SEARCH.summary,
    "regsubsets coef": lambda: SEARCH.coef(2),
    "bestglm": lambda: bestglm(FORMULA, DATA),
}


def assert_each_is_spelt(text, spelling):
    """The Chinese character is never escaped, so it counts the places where the mark is shown."""
    assert text.count(spelling) == text.count("价") > 0


def assert_html_is_text(html):
    page = Page(html)
    assert "q" not in page.tags
    assert not re.search(r"\$[^<]*\$", html)  # a notebook would typeset it
    assert_each_is_spelt(page.text, MARK)


@pytest.mark.parametrize("name", RESULTS)
def test_every_export(name):
    result = RESULTS[name]()
    assert_each_is_spelt(repr(result), MARK)
    assert_each_is_spelt(result.to_markdown(), MARKDOWN)
    assert_each_is_spelt(result.to_latex(), LATEX)
    assert_html_is_text(result.to_html())
    assert_html_is_text(result._repr_html_())


@pytest.mark.parametrize("result", [FIT, SEARCH, FIT.bptest(), FIT.boxcox()], ids=type)
def test_what_a_notebook_shows(result):
    assert_html_is_text(result._repr_html_())


@pytest.mark.parametrize("name", TABLES)
def test_text_tables_stay_aligned(name):
    table = TABLES[name]()
    with_no_notes = repr(table).removeprefix(table.heading).removesuffix(table.footer)
    lines = with_no_notes.split("\n---")[0].strip("\n").splitlines()[: len(table) + 1]
    assert len(lines) == len(table) + 1
    assert len(set(map(wcswidth, lines))) == 1
    rows = [line for line in table.to_markdown().splitlines() if line.startswith("|")]
    assert len({(wcswidth(row), len(re.findall(r"(?<!\\)\|", row))) for row in rows}) == 1


COEFFICIENTS = list(FIT.coef().index[1:3])
OPTIONS = {
    "fit": {"terms": X, "by": G},
    "predictor": {"terms": [X, G]},
    "component": {"terms": [X, G]},
    "added-variable": {"terms": COEFFICIENTS[0]},
    "ellipse": {"terms": COEFFICIENTS},
}
PLOTS = {kind: lambda kind=kind: FIT.plot(kind, **OPTIONS.get(kind, {})) for kind in OF_REGRESSIONS}
PLOTS["variables"] = lambda: SEARCH.plot("variables")
del PLOTS["acf"]  # which shows no name


@pytest.mark.filterwarnings("ignore:Glyph")  # a machine need not have a Chinese font
@pytest.mark.parametrize("kind", PLOTS)
def test_every_plot(kind):
    figure = PLOTS[kind]()
    figure.draw_without_rendering()
    pyplot.close(figure)
    texts = [text for text in figure.findobj(Text) if "$_$" in text.get_text()]
    assert any(MARK in text.get_text() for text in texts)
    assert not any(text.get_parse_math() or text.get_usetex() for text in texts)
