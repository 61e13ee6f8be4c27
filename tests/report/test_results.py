"""Tables and vectors as values: they pickle, share nothing mutable and act as pandas does."""

import copy
import io
import pickle

import numpy as np
import pandas as pd
import pytest

from linreg import lm
from linreg.report.escaping import EscapingFrame, EscapingSeries
from linreg.report.printout import Printout
from linreg.report.table import Table, Vector


class Report(Printout):
    def __init__(self, parts):
        self.parts = parts

    def _parts(self):
        return self.parts


def table():
    data = {"Df": [1, 8], "Sum Sq": [2 / 3, 12.5], "Pr(>F)": [0.01, np.nan]}
    return Table.of(data, ["x", "Residuals"], heading="Top", footer="End", style="anova", digits=3)


def vector():
    return Vector.of(np.arange(150) / 7, [f"x{i}" for i in range(150)], digits=3, gap=2, whole=True)


@pytest.mark.parametrize("result", [table(), vector(), Report(["Call:", table(), vector()])])
def test_a_pickled_result_prints_the_same(result):
    restored = pickle.loads(pickle.dumps(result))
    assert type(restored) is type(result)
    assert (repr(restored), restored._repr_html_()) == (repr(result), result._repr_html_())


def test_a_pickled_table_keeps_its_heading_and_every_digit():
    restored = pickle.loads(pickle.dumps(table()))
    assert (restored.heading, restored.footer) == ("Top", "End")
    pd.testing.assert_frame_equal(restored, table(), check_exact=True)


def test_what_is_derived_prints_as_pandas_does():
    assert {type(x) for x in (table() * 2, table().T, copy.copy(table()))} == {EscapingFrame}
    assert {type(x) for x in (table()["Df"], vector() * 2, vector().iloc[:3])} == {EscapingSeries}


def test_the_values_are_not_copied():
    values = np.ones((2, 2))
    assert np.shares_memory(Table.of(values, ["a", "b"], ["c", "d"]).to_numpy(), values)
    assert np.shares_memory(Vector.of(values[0], ["a", "b"]).to_numpy(), values)


@pytest.mark.parametrize("labels", [["a", "b"], pd.Index(["a", "b"])])
def test_naming_one_axis_names_no_other(labels):
    Vector.of([1, 2], labels).index.name = "term"
    square = Table.of(np.eye(2), labels, labels)
    square.index.name = "row"
    assert square.columns.name is None
    assert Vector.of([1, 2], labels).index.name is None


def test_labels_that_are_equal_keep_their_own_types():
    kinds = [Vector.of([0.5], [label]).index.dtype.kind for label in (1, 1.0, True)]
    assert kinds == ["i", "f", "b"]


def test_a_long_result_shows_its_ends_but_exports_every_row():
    long_table, long_vector = Table.of({"x": range(1020)}), Vector.of(range(1020), None)
    assert repr(long_table).endswith("1019 1019\n[1,000 rows left out]")
    assert repr(long_vector).endswith("[1,000 values left out]")
    assert long_table.to_html().count("<tr>") == 1 + 1020


def test_an_export_goes_to_a_path_or_an_open_file(tmp_path):
    stream = io.StringIO()
    assert table().to_latex(stream) is table().to_latex(tmp_path / "table.tex") is None
    written = (tmp_path / "table.tex").read_text("utf-8")
    assert written == stream.getvalue() == table().to_latex() + "\n"


def test_an_uncentred_r_squared_adds_one_line_after_rs():
    rows = pd.DataFrame({"x": [1.0, 2, 3, 4], "y": [2.0, 5, 5, 9]})
    *_, last_of_rs, note = repr(lm("y ~ 0 + x", rows).summary()).split("\n")
    assert last_of_rs.startswith("F-statistic")
    assert note == "R-squared is uncentred because the model has no intercept."
