"""A keyword of an export changes what it names, and nothing else."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from linreg import LinregError, TukeyHSD, aov, lm, regtable
from linreg.report.latex import latex_authored
from linreg.report.markup import markdown_escaped
from tests.html_page import Page

RNG = np.random.default_rng(0)
DATA = pd.DataFrame({"x": 1e7 * RNG.normal(size=36), "g": ["R&D", "Wąż", "Þórð"] * 12})
DATA["y"] = 1e-7 * DATA.x + RNG.normal(size=36)
FIT = lm("y ~ x + g", DATA)
ANOVA, PAIRS = FIT.anova(), FIT.emmeans("g").pairs()
TABLES = {
    "coefficients": FIT.summary().coefficients,
    "coef": FIT.coef(),
    "residuals": FIT.residuals(),
    "anova": ANOVA,
    "means": FIT.emmeans("g"),
    "pairs": PAIRS,
    "both": FIT.emmeans("pairwise ~ g"),
    "tukey": TukeyHSD(aov("y ~ g", DATA)),
    "aov": aov("y ~ g + x", DATA).summary(),
}
RESULTS = TABLES | {"summary": FIT.summary()}
EXPORTS = ["to_latex", "to_html", "to_markdown"]
CAPTION = "Pay of $10k-$50k, 95% intervals"


def numbers(text):
    return re.findall(r"\d+\.\d+(?:e[-+]\d+)?", text)


@pytest.mark.parametrize("method", EXPORTS)
@pytest.mark.parametrize("name", RESULTS)
def test_a_caption_is_added_to_the_same_export(name, method):
    export = getattr(RESULTS[name], method)
    assert export() in export(caption=CAPTION)
    assert "intervals" in export(caption=CAPTION)
    assert export(header=True, index=True, escape=True, caption=None) == export()


@pytest.mark.parametrize("method", EXPORTS)
@pytest.mark.parametrize("name", TABLES)
def test_digits_and_notes_stay(name, method):
    table = TABLES[name]
    export = getattr(table, method)
    aliases = [f"R&D {'i' * j}" for j in range(table.shape[1] if table.ndim == 2 else 1)]
    for options in ({"header": aliases}, {"header": False}, {"index": False}):
        text = export(**options)
        assert numbers(text) == numbers(export())
        assert text.count("tukey") == export().count("tukey")
        assert "R&D" not in text


def test_the_keywords_of_cells():
    lines = ANOVA.to_markdown(columns=["F value", "Df"], header=["F", "df"], na_rep="none")
    assert re.search(r"\| +F \| +df \|", lines)
    assert re.search(r"Residuals +\| +none \| +32 \|", lines)
    assert "Signif" not in lines
    assert "Signif" in ANOVA.to_markdown(columns=["Pr(>F)"])
    f = ANOVA.loc["x", "F value"]
    assert f" {f:.1f} ".replace(".", ",") in ANOVA.to_latex(float_format="%.1f", decimal=",")
    assert f" {f:.1f} " in ANOVA.to_markdown(floatfmt=".1f")
    assert f" {f:.1f} " in ANOVA.to_markdown(floatfmt=["", ".0f", ".2f", ".2f", ".1f"])
    assert rf"{100 * f:.0f}\%" in ANOVA.to_latex(formatters={"F value": "{:.0%}".format})
    assert "p_value" in TABLES["means"].to_html(columns=["g", "p_value"])


def test_the_keywords_of_html():
    html = PAIRS.to_html(classes=["wide"], table_id="pairs")
    assert html.replace(' wide" id="pairs"', '"') == PAIRS.to_html()
    for options in ({"justify": "left"}, {"col_space": 9}, {"bold_rows": True}):
        shown = (Page(page).text for page in (PAIRS.to_html(**options), PAIRS.to_html()))
        assert len({"".join(text.split()) for text in shown}) == 1


@pytest.mark.parametrize("method", EXPORTS)
def test_the_caption_of_a_regtable_is_its_title(method):
    titled, plain = regtable(FIT, title=CAPTION), regtable(FIT)
    assert getattr(plain, method)(caption=CAPTION) == getattr(titled, method)()
    assert r"\label{tab:pay}" in titled.to_latex(label="tab:pay")


def test_a_wrong_keyword_is_named():
    with pytest.raises(LinregError, match="Did you mean 'Df'"):
        ANOVA.to_latex(columns=["df"])
    with pytest.raises(LinregError, match="an entry for each of Df, Sum Sq"):
        ANOVA.to_latex(header=["one"])
    with pytest.raises(TypeError, match="Did you mean 'caption'"):
        ANOVA.to_latex(captoin="Fit")


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        (CAPTION, r"Pay of \$10k-\$50k, 95\% intervals"),
        ("Cost ($) and pay ($)", r"Cost (\$) and pay (\$)"),
        (r"$\beta_1$ at 5%", r"$\beta_1$ at 5\%"),
        (r"\textbf{Fit} of a_b", r"\textbf{Fit} of a\_b"),
        (r"C:\data", r"C:\textbackslash{}data"),
    ],
)
def test_a_caption_keeps_only_its_mathematics_and_commands(text, latex):
    assert latex_authored(text) == latex


def test_a_derived_table_keeps_small_numbers_and_escapes_its_header():
    derived = TABLES["coefficients"].iloc[:, :2]
    latex = derived.to_latex(header=["5% {b}", "$s_b$"])
    assert r"5\% \{b\} & $s_b$" in latex
    assert np.allclose(list(map(float, numbers(latex))), derived.abs().values.ravel(), atol=0)


def test_an_interaction_is_no_emoji():
    assert markdown_escaped("a:b:c:x_1:d") == r"a:b\:c\:x\_1\:d"
    assert markdown_escaped("a:b") == "a:b"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_pdflatex_compiles_every_export(tmp_path):
    letters = "".join(c for c in map(chr, range(0xA1, 0x17F)) if c not in "ĸŉ") + "șțȘȚǫ„“”\u2013…"
    exports = [PAIRS.to_latex(caption=" ".join(letters))]
    for result in [*RESULTS.values(), FIT.tidy(), FIT.coef().round(2)]:
        exports += [
            result.to_latex(caption=(CAPTION, "[Pay]"), label="tab:a_b", position="h"),
            result.to_latex(caption=CAPTION, longtable=True, bold_rows=True),
        ]
    exports += [ANOVA.to_latex(column_format=columns) for columns in ("lccccc", "lcccccl")]
    body = "\n\n\\clearpage\n".join(exports)
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    (tmp_path / "all.tex").write_text(preamble + body + r"\end{document}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout[-600:]
