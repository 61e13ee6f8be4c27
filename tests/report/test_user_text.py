"""Whatever a user called a column or a level stays text, in every format."""

import re

import pandas as pd
import pytest
from wcwidth import wcswidth

from linreg.report.grid import labels_of
from linreg.report.printout import Exportable
from linreg.report.table import Table, Vector
from tests.html_page import Page

# Each text, with its Markdown and its LaTeX.
SPELLINGS = {
    "<b>x</b>": ("&lt;b>x&lt;/b>", r"\textless{}b\textgreater{}x\textless{}/b\textgreater{}"),
    "a|b": (r"a\|b", r"a\textbar{}b"),
    "5%": ("5%", r"5\%"),
    "_x_": (r"\_x\_", r"\_x\_"),
    "$1$": (r"\$1\$", r"\$1\$"),
    "a\\b": (r"a\\b", r"a\textbackslash{}b"),
    "a&lt;": ("a&amp;lt;", r"a\&lt;"),
    "[a](b)": (r"\[a\](b)", "{[}a{]}(b)"),
    "价格": ("价格", "价格"),
    "cafe\u0301": ("cafe\u0301", "caf\u00e9"),
}
TEXTS = list(SPELLINGS)


class Report(Exportable):
    def __init__(self, *parts):
        self.parts = parts

    def _parts(self):
        return self.parts


def table_of(text):
    data = {text: [1.5, 22.5], "level": [text, "z"]}
    return Table.of(data, [text, "other"], heading=text, footer=text, style="frame")


def holders(text):
    """Each kind of result, with the number of times that it shows the text."""
    vector = Vector.of([1.5, 2.5], [text, "other"])
    return [(table_of(text), 5), (vector, 1), (Report(text, table_of(text), vector), 7)]


@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.parametrize("method", ["to_html", "_repr_html_"])
def test_html_shows_the_text_itself(text, method):
    for result, times in holders(text):
        html = getattr(result, method)()
        page = Page(html)
        assert page.text.count(text) == times
        assert page.tags <= {"table", "caption", "thead", "tbody", "tr", "th", "td", "pre", "span"}
        assert not re.search(r"\$[^<]*\$", html)  # a notebook would typeset it


@pytest.mark.parametrize("text", TEXTS)
def test_markdown_and_latex_escape_it(text):
    markdown, latex = SPELLINGS[text]
    for result, times in holders(text):
        assert result.to_markdown().count(markdown) == times
        assert result.to_latex().count(latex) == times


@pytest.mark.parametrize("text", [*TEXTS, "a\nb", "a\r\tb", "\x1b[31m", "a\u2028b"])
def test_rows_stay_whole_and_aligned(text):
    table = Table.of({text: [1.5, 22.5], "level": [text, "z"]}, [text, "other"], style="frame")
    vector = Vector.of([1.5, 22.5], [text, "other"])
    for shown, count in [(repr(table), 3), (repr(vector), 2), (table.to_markdown(), 4)]:
        lines = shown.splitlines()
        assert len(lines) == count
        assert len(set(map(wcswidth, lines))) == 1


def test_a_newline_in_a_label_is_spelled_out():
    vector = Vector.of([1.5], ["a\nb"])
    assert r"a\nb" in repr(vector)
    assert r"a\nb" in vector.to_html()
    assert r"a\\nb" in vector.to_markdown()
    assert r"a\textbackslash{}nb" in vector.to_latex()


def test_a_line_of_text_starts_no_markdown_block():
    markdown = Report("# a", "- b", "1. c", "> d").to_markdown()
    assert markdown.split("  \n") == [r"\# a", r"\- b", r"1\. c", r"\> d"]


def test_whole_numbers_that_label_rows_stay_whole_beside_a_missing_label():
    assert labels_of(pd.CategoricalIndex([None, 1, 2])) == ["nan", "1", "2"]
