"""What a table needs before it can be submitted, for every kind of fit."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import linreg
from linreg import LinregError, LinregWarning, feols, glm, lm, regtable
from linreg.inference.regtable.labels import TIMES
from tests.html_page import Page
from tests.inference.regtable.test_regtable import CARS, LOGIT, SMALL, WIDE, cells

ROWS = CARS.assign(store=np.arange(400) % 20, week=np.arange(400) // 20, pay=CARS.Income * 1e3)
TERMS = ["Price", "pay", "Urban", "Advertising", "Age"]
SLOPES = [" + ".join(TERMS[:k]) for k in range(1, 6)]
DUMMIES = [
    lm(f"Sales ~ {x} + factor(store) + factor(week)", ROWS).robust(cluster="store") for x in SLOPES
]
ABSORBED = [feols(f"Sales ~ {x} | store + week", ROWS, cluster="store") for x in SLOPES]
ODD = r"R&D_$1$ <b> 5%"


def every_kind():
    rng = np.random.default_rng(0)
    rows = ROWS.assign(g=np.where(ROWS.Age > 50, ODD, "A"), z=ROWS.Price + rng.normal(0, 9, 400))
    rows["y"] = rows.Sales + rng.normal(0, 2, 20)[rows.store]
    rows["grade"] = pd.qcut(rows.y, 3, ["low", "mid", "top"])
    return {
        "lm": lm("y ~ g", rows),
        "glm": glm("I(y > 7) ~ g", rows, "binomial"),
        "lmer": linreg.lmer("y ~ g + (1 | store)", rows),
        "glmer": linreg.glmer("I(y > 7) ~ g + (1 | store)", rows, "binomial"),
        "coxph": linreg.coxph("Surv(Price) ~ g", rows),
        "multinom": linreg.multinom("grade ~ g", rows),
        "polr": linreg.polr("grade ~ g", rows),
        "gam": linreg.gam("y ~ g + s(Price)", rows),
        "feols": feols("y ~ g | store", rows),
        "ivreg": linreg.ivreg("y ~ g + Price | g + z", rows),
    }


@pytest.mark.parametrize("layout", ["tall", "wide"])
def test_every_kind_shares_a_table_in_every_format(layout):
    fits = every_kind()
    table = regtable(fits, layout=layout, exponentiate=True)
    assert table.coefficients.filter(like=ODD, axis=0).notna().any().all()
    page = Page(table.to_html())
    assert "b" not in page.tags
    assert all(f"g ({ODD})" in text for text in (page.text, repr(table)))
    assert r"R\&D\_\$1\$" in table.to_latex()
    assert r"g (R&amp;D\_\$1\$ &lt;b> 5%)" in table.to_markdown()
    assert "grade (vs low)" in repr(table)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("points", [10, 11, 12])
def test_tables_fit_the_page_by_default(points, tmp_path):
    long_names = {f"with_all_of_the_controls_{k}": fit for k, fit in enumerate(ABSORBED)}
    tables = [
        regtable(DUMMIES, label="tab:a"),
        regtable(ABSORBED, rename={"pay": "Mean income of the community around the store"}),
        regtable(long_names, rename={"Price": "$p_{it}$"}, escape=False),
        regtable(Crude=LOGIT, Adjusted=LOGIT, layout="wide", exponentiate=True, statistic="z"),
    ]
    body = [table.to_latex() for table in tables]
    body.append(regtable(DUMMIES, keep=".", title="All").to_latex(longtable=True))
    opening = rf"\documentclass[{points}pt]{{article}}\usepackage{{booktabs,longtable}}"
    text = opening + r"\begin{document}" + "\n\\clearpage\n".join(body) + r"\end{document}"
    (tmp_path / "t.tex").write_text(text, "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "t.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "Overfull" not in log
    assert "too large" not in log


def test_fixed_effects_have_one_row_however_they_are_fitted():
    trend = lm("Sales ~ Price + week", ROWS)
    table = regtable(DUMMIES[0], ABSORBED[0], trend)
    assert cells(table)["store effects"] == cells(table)["week effects"] == ["Yes", "Yes", "No"]
    assert not {"store", "store (1)", "week (1)"} & set(cells(table))
    assert "factor(week)1" in table.coefficients.index
    assert "week (1)" in cells(regtable(DUMMIES[0], keep=["Price", "week"]))
    assert "week (1)" in cells(regtable(lm("Sales ~ Price + factor(week)", ROWS)))


def test_neighbours_with_one_response_have_one_heading():
    table = regtable(a=SMALL, b=WIDE, c=LOGIT)
    assert repr(table).count("Sales") == 1
    assert r"\multicolumn{2}{c}{Sales}" in table.to_latex()
    assert 'colspan="2"' in table.to_html()


@pytest.mark.parametrize(
    ("function", "formula", "word"),
    [
        ("coxph", "Surv(Age, rare == 0) ~ Price + rare", "infinite"),
        ("multinom", "US ~ Price + rare", "infinite"),
        ("feols", "Sales ~ Price + rare | Advertising", "Absorbed"),
    ],
)
def test_a_note_on_hidden_estimates_is_left_out_also_after_loading(
    function, formula, word, tmp_path
):
    with pytest.warns(LinregWarning):
        fit = getattr(linreg, function)(formula, ROWS.assign(rare=(ROWS.Advertising > 20) * 1))
    fit.save(tmp_path / "fit")
    for each in (fit, linreg.load(tmp_path / "fit")):
        assert word in repr(regtable(each))
        assert word not in repr(regtable(each, drop="rare"))


def test_units_are_given_for_the_response_and_the_terms_that_are_shown():
    spans = {name: pd.to_timedelta(ROWS[name], "D") for name in ("Sales", "Age", "Price")}
    fit = lm("Sales ~ Age + Price", ROWS.assign(**spans))
    assert "in seconds: Sales.\nCounted in days: Age.\n" in repr(regtable(fit, drop="Price"))


def test_no_level_passes_for_raw_text():
    marked = ROWS.assign(US=ROWS.US.map({"No": "a", "Yes": "\ufdd0<b>&\ufdd1"}))
    table = regtable(lm("Sales ~ US", marked))
    assert "<b>" not in table.to_html() + table.to_markdown() + table.to_latex()


def test_a_note_that_is_none_is_no_note():
    assert repr(regtable(SMALL, notes=[None, "Ours."])) == repr(regtable(SMALL, notes="Ours."))


def test_a_note_goes_with_the_terms_that_it_is_about():
    with pytest.warns(LinregWarning):
        fit = glm("US ~ Price + rare", ROWS.assign(rare=(ROWS.Advertising > 20) * 1), "binomial")
    assert repr(regtable(a=fit, b=fit)).count("separation") == 1
    assert "separation" not in repr(regtable(fit, drop="rare"))
    with pytest.warns(LinregWarning):
        exact = lm(
            "y ~ x + fit", {"x": [1, 2, 3, 4, 6], "fit": [1, 0, 0, 1, 3], "y": [1, 2, 3, 4, 6]}
        )
    assert "perfect" in repr(regtable(exact, drop="fit"))


def test_own_notes_can_replace_the_tables():
    assert repr(regtable(SMALL, notes=[False, "Mine."])).endswith("=\nMine.")


def test_labels_of_events_trends_and_contrasts():
    event = feols("Sales ~ i(week, Price, ref = 0) | store", ROWS[ROWS.week < 3])
    assert f"Week (2){TIMES}Price" in cells(regtable(event, rename={"week": "Week"}))
    fit = lm("Sales ~ ordered(ShelveLoc) + factor(week)", ROWS, contrasts={"factor(week)": "sum"})
    assert {"ShelveLoc (linear)", "week (contrast 1)"} < set(cells(regtable(fit)))


def test_every_key_of_rename_has_an_effect():
    names = {"n": "Stores", "Price:US": "Slope", "US (Yes)": "Home", "Intercept": "Constant"}
    rows = cells(regtable(lm("Sales ~ Price * US", CARS), rename=names))
    assert {"Stores", "Slope (Yes)", "Home", "Constant"} < set(rows)


def test_a_lone_star_is_a_wildcard():
    assert list(regtable(WIDE, keep="A*").coefficients.index) == ["Age"]
    with pytest.raises(LinregError, match="no term"):
        regtable(WIDE, drop="z*")


def test_a_wide_table_takes_a_statistic_and_stars():
    rows = cells(regtable(SMALL, layout="wide", statistic="se", stars=True))
    assert rows["header"] == ["Estimate (95% CI)", "SE", "p"]
    assert rows["(Intercept)"] == ["13.64*** (12.40, 14.89)", "0.63", "<0.001"]


def test_a_label_has_a_caption_to_refer_to():
    assert r"\caption{}\label{tab:a}" in regtable(SMALL, label="tab:a").to_latex()
    with pytest.raises(LinregError, match="label must be"):
        regtable(SMALL, label="50%")


def test_one_column_has_one_response():
    with pytest.raises(LinregError, match="differ in their response"):
        regtable(Crude=[SMALL, lm("Price ~ Age", CARS)])


def test_clusters_are_said_whatever_the_foot_has():
    assert "clustered by store" in repr(regtable(ABSORBED, gof="n"))
    rows = cells(regtable(SMALL.robust("HC1"), ABSORBED[0]))
    assert rows["Covariance"] == ["HC1", "clustered by store"]


def test_a_label_is_not_broken_within_a_word():
    latex = regtable(ABSORBED, rename={"pay": "African-American hospitalizations (%)"}).to_latex()
    assert "American" in latex
    assert "hospitalizations" in latex
