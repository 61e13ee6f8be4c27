"""Text stays text in pandas' layouts too."""

import shutil
import subprocess

import pandas as pd
import pytest

from linreg.report.latex import GREEK, SYMBOLS, latex_escaped
from linreg.report.table import Table, Vector
from tests.html_page import Page

TEXT, LATEX = "R&D_|<i>≥$1$", r"R\&D\_\textbar{}\textless{}i\textgreater{}\ensuremath{\geq}\$1\$"
MARKDOWN = r"R&amp;D\_\|&lt;i>≥\$1\$"
TABLE = Table.of({TEXT: [1.5, 2.5], "level": [TEXT, "z"]}, [TEXT, "other"], style="frame")
VECTOR = Vector.of([1.5, 2.5], [TEXT, "other"])


@pytest.mark.parametrize(
    ("derived", "times"),
    [
        (TABLE.round(1).head(), 3),
        (TABLE.T, 3),
        (TABLE.astype({"level": "category"}), 3),
        (TABLE.set_index("level", append=True), 3),
        (TABLE.rename_axis(TEXT), 4),
        (TABLE[TEXT], 2),
        (VECTOR.round(1), 1),
        (pd.concat([VECTOR, VECTOR * 2], axis=1), 1),
    ],
)
def test_what_is_derived_escapes_it(derived, times):
    assert derived.to_latex().count(LATEX) == times
    assert derived.to_markdown().count(MARKDOWN) == times
    assert Page(derived.to_html()).text.count(TEXT) == times
    assert "$1$" not in derived.to_html()


def test_keywords_name_columns_as_the_user_does():
    latex = TABLE.to_latex(columns=[TEXT], formatters={TEXT: "{:.3f}!".format}, escape=True)
    assert latex.count(LATEX) == 2
    assert "1.500!" in latex
    assert TEXT in TABLE.to_latex(escape=False)
    assert MARKDOWN in VECTOR.to_markdown(floatfmt=".1f")
    assert TEXT in TABLE.to_markdown(tablefmt="grid")


@pytest.mark.parametrize(
    ("caption", "written"), [("R&D, 5%", r"R\&D, 5\%"), ("$R^2$", "$R^2$"), (r"5\%", r"5\%")]
)
def test_a_caption_is_text_unless_it_was_written_as_latex(caption, written):
    assert rf"\caption{{{written}}}" in VECTOR.to_latex(caption=caption)


def test_a_level_that_looks_like_a_number_is_not_reformatted():
    markdown = Vector.of([1.5, 2.5], ["007", "1e3"]).round().to_markdown()
    assert "007" in markdown
    assert "1e3" in markdown


def test_greek_and_signs_become_commands():
    assert latex_escaped("β≤é₂") == r"\ensuremath{\beta}\ensuremath{\leq}é\textsubscript{2}"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_pdflatex_compiles_it(tmp_path):
    levels = ["".join(GREEK), "".join(SYMBOLS), "Αθήνα ΐ Ώ", "[5 µg/m³ ± 2 °C] CO₂ x⁴ Ⅳ ℃ €", TEXT]
    table = Table.of({"Pr(>|t|)": range(5)}, levels, heading=TEXT)
    body = "\n\n".join([table.to_latex(), table.head().to_latex(caption=TEXT.replace("$", ""))])
    source = r"\documentclass{article}\usepackage{booktabs}\begin{document}%s\end{document}"
    (tmp_path / "table.tex").write_text(source % body, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "table.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout[-600:]
