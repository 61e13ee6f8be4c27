"""The table says what each fit's own summary says, in all four formats."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linreg import LinregError, LinregWarning, compare, glm, glm_nb, knnreg, lm, load_data, regtable
from linreg.inference.regtable.labels import TIMES
from linreg.inference.regtable.paper import number_text
from tests.html_page import Page

CARS = load_data("Carseats")
SMALL = lm("Sales ~ Price", CARS)
WIDE = lm("Sales ~ Price + Age + ShelveLoc + US", CARS)
LOGIT = glm("US ~ Price + Advertising", CARS, family="binomial")


def cells(table):
    """Each label's row, and under `label + '_'` the row beneath it."""
    lines = [line for line in table.to_markdown().splitlines() if line.startswith("| ")]
    rows, last = {}, "header"
    for line in lines:
        label, *rest = (cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1])
        last = label or (last + "_" if rows else last)
        rows[last] = rest
    return rows


def test_the_usual_table_has_the_figures_of_the_summaries():
    rows = cells(regtable(SMALL, WIDE))
    assert rows["header"] == ["SMALL", "WIDE"]
    assert rows["(Intercept)"][0] == "13.642***"
    assert rows["(Intercept)_"][0] == "(0.633)"
    assert rows["Age"] == ["", f"{WIDE.coef()['Age']:.3f}***"]
    assert rows["n"] == ["400", "400"]
    assert rows["R²"] == ["0.198", f"{WIDE.r_squared:.3f}"]
    assert rows["AIC"] == [f"{fit.aic:.1f}" for fit in (SMALL, WIDE)]
    assert "Covariance" not in rows
    assert "header_" not in rows
    assert "Deviance" not in rows


def test_decimal_points_stand_in_one_column():
    lines = repr(regtable(WIDE, gof=[])).splitlines()[3:15]
    assert len({line.index(".") for line in lines}) == 1


def test_fits_may_differ_in_rows_response_and_family():
    rows = cells(regtable(SMALL.update(subset="Urban == 'Yes'"), LOGIT))
    assert rows["header"] == ["Sales (1)", "US = Yes LOGIT"]
    assert rows["n"] == ["282", "400"]
    assert rows["Deviance"] == ["", f"{LOGIT.deviance:.1f}"]
    assert rows["R²"][1] == ""


def test_a_negative_binomial_fit_shows_its_theta():
    counts = glm_nb("Income ~ Price", CARS)
    assert cells(regtable(SMALL, counts))["Theta"] == ["", f"{counts.theta:.3f}"]


def test_a_robust_fit_shows_its_own_errors():
    robust = SMALL.robust("HC3")
    table = regtable({"plain": SMALL, "with HC3": robust})
    errors = robust.summary().coefficients["Std. Error"]
    assert table.standard_errors["with HC3"].tolist() == errors.tolist()
    assert cells(table)["(Intercept)_"] == ["(0.633)", f"({errors.iloc[0]:.3f})"]
    assert cells(table)["Covariance"] == ["classical", "HC3"]


@pytest.mark.parametrize(
    ("statistic", "under"), [("t", "(21.558)"), ("p", "(<0.001)"), ("ci", "[12.398, 14.886]")]
)
def test_other_statistics(statistic, under):
    assert cells(regtable(SMALL, statistic=statistic))["(Intercept)_"] == [under]


def test_stars_follow_the_cutoffs():
    fit = lm("Sales ~ Education + Population + Urban + CompPrice + Income", CARS)
    table = regtable(fit, stars=(0.1, 0.5, 0.01))
    for name, p in fit.summary().coefficients["Pr(>|t|)"].items():
        assert cells(table)[name.replace("Yes", " (Yes)")][0].count("*") == sum(
            p < c for c in (0.5, 0.1, 0.01)
        )
    assert "* p < 0.5, ** p < 0.1, *** p < 0.01" in repr(table)
    assert "*" not in repr(regtable(fit, stars=False))


def test_an_aliased_coefficient_is_marked_and_a_missing_one_blank():
    aliased = lm("Sales ~ Price + twice", CARS.assign(twice=2 * CARS.Price))
    assert cells(regtable(SMALL, aliased))["twice"] == ["", "aliased"]


def test_keep_orders_and_a_dropped_factor_becomes_yes_and_no():
    rows = cells(regtable(SMALL, WIDE, keep=["Age", "Price", "USYes"], drop="US", gof=[]))
    assert list(rows) == ["header", "Age", "Age_", "Price", "Price_", "ShelveLoc", "US"]
    assert rows["ShelveLoc"] == ["No", "Yes"]


def test_other_terms_that_are_left_out_are_named():
    table = regtable(SMALL, WIDE, keep=["Price", "ShelveLocGood"])
    assert "Not shown: Age, ShelveLoc (Medium)." in repr(table)
    assert "Not shown" not in repr(regtable(WIDE, drop=["(Intercept)", "US"]))


def test_an_interaction_lines_up_in_either_order():
    first, second = lm("Sales ~ Price * US", CARS), lm("Sales ~ US * Price", CARS)
    for table in (regtable(first, second), compare(first, second, folds=None)):
        assert len(table.coefficients) == 4
        np.testing.assert_allclose(table.coefficients["first"], table.coefficients["second"])


def test_rename_reaches_levels_interactions_and_the_response():
    names = {"US": "In US", "Price": "Cost", "Sales": "Units", "ShelveLocGood": "Top shelf"}
    table = regtable(lm("Sales ~ Price * US + ShelveLoc", CARS), rename=names)
    assert {"In US (Yes)", f"Cost{TIMES}In US (Yes)", "Top shelf", "ShelveLoc (Medium)"} < set(
        cells(table)
    )
    assert "Response: Units." in repr(table)


def test_only_log_odds_and_log_rates_are_exponentiated_beside_a_linear_fit():
    table = regtable(SMALL, LOGIT, exponentiate=True)
    ratio, error = LOGIT.summary().coefficients.loc["Advertising"].iloc[:2]
    assert cells(table)["Advertising"][1] == f"{np.exp(ratio):.3f}***"
    assert cells(table)["Advertising_"][1] == f"({np.exp(ratio) * error:.3f})"
    assert cells(table)["Price"][0] == "-0.053***"
    assert "LOGIT: Estimates are exponentiated" in repr(table)


def test_a_changed_baseline_and_a_fits_own_notes_are_said():
    no_bad = WIDE.update(subset="ShelveLoc != 'Bad'")
    assert "baseline of ShelveLoc is not the same" in repr(regtable(WIDE, no_bad))
    assert "baseline" not in repr(regtable(WIDE, WIDE.update("~ . - Age")))
    with pytest.warns(LinregWarning):
        separated = glm("I(Price > 100) ~ Price", CARS, family="binomial")
    assert "separated: There is separation" in repr(regtable(SMALL, separated))


def test_users_text_stays_text():
    odd = r"<b>R&D_$1$ | \x 5%"
    fit = lm("Sales ~ g", CARS.assign(g=np.where(CARS.Price > 100, odd, "!")))
    table = regtable({odd: fit}, title=odd, notes=odd)
    page = Page(table.to_html())
    assert "b" not in page.tags
    assert page.text.count(odd) == repr(table).count(odd) == 4
    assert table.to_markdown().count(r"&lt;b>R&amp;D\_\$1\$ \| \\x 5%") == 4
    assert table.to_latex().count(r"R\&D\_\$1\$ \textbar{} \textbackslash{}x 5\%") == 4


def test_latex_has_booktabs_rules_and_goes_to_a_file(tmp_path):
    regtable(SMALL, WIDE, title="Sales").to_latex(tmp_path / "table.tex")
    latex = (tmp_path / "table.tex").read_text("utf-8")
    assert re.findall(r"\\(\w+)rule", latex) == ["top", "mid", "mid", "bottom"]
    assert "$13.642^{***}$" in latex
    assert r"\caption{Sales}" in latex


@settings(derandomize=True, max_examples=200, database=None, deadline=None)
@given(st.floats(1, 10), st.integers(-300, 300), st.sampled_from([-1, 1]), st.integers(0, 6))
def test_no_number_loses_its_first_two_digits(mantissa, power, sign, digits):
    x = sign * mantissa * 10.0**power
    assert float(number_text(x, digits)) == pytest.approx(x, rel=0.0501, abs=0)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: regtable(), "at least one"),
        (lambda: regtable(knnreg("Sales ~ Price", CARS)), "no standard errors"),
        (lambda: regtable(SMALL, keep="Prize"), "Did you mean 'Price'"),
        (lambda: regtable(SMALL, digit=2), "Did you mean 'digits'"),
        (lambda: regtable(SMALL, statistic="sd"), "'se'"),
        (lambda: regtable(SMALL, stars=[5]), "between 0 and 1"),
        (lambda: regtable(SMALL, gof="rmse"), "'aic'"),
        (lambda: regtable(SMALL, exponentiate=[True, False]), "each of the 1"),
        (lambda: regtable(SMALL, rename={"Prize": "x"}), "Did you mean 'Price'"),
        (lambda: regtable(WIDE, rename={"Price": "x", "Age": "x"}), "two coefficients"),
    ],
)
def test_bad_arguments(call, words):
    with pytest.raises(LinregError, match=words):
        call()


@pytest.mark.parametrize(
    "response", ["log(y)", "log10(y)", "log2(y)", "log(y, 3)", "I(100 * log(y))", "I(-log(y))"]
)
def test_a_ratio_does_not_depend_on_the_base_of_the_logarithm(response):
    rows = CARS.assign(y=CARS.Sales + 1)
    natural, fit = lm("log(y) ~ US", rows), lm(f"{response} ~ US", rows)
    means = np.log(rows.y).groupby(rows.US, observed=True).mean()
    table = fit.tidy(conf_int=True, exponentiate=True)
    np.testing.assert_allclose(table["estimate"], np.exp([means["No"], means.diff()["Yes"]]))
    np.testing.assert_allclose(table[["conf.low", "conf.high"]], np.exp(natural.confint()))
    for statistic in ("se", "ci"):
        found = cells(regtable(natural, fit, exponentiate=True, statistic=statistic))
        assert len(set(found["US (Yes)"])) == len(set(found["US (Yes)_"])) == 1


def test_each_of_several_responses_has_its_own_base():
    rows = CARS.assign(y=CARS.Sales + 1)
    table = lm("cbind(log(y), log10(y)) ~ US", rows).tidy(exponentiate=True)
    np.testing.assert_allclose(table["estimate"][:2], table["estimate"][2:])


def test_two_codings_never_share_a_row():
    rows = CARS.assign(g=(CARS.Age % 3).astype("category"))
    usual, on_fewer = lm("Sales ~ g", rows), lm("Sales ~ g", rows, subset="Age %% 3 != 2")
    others = {
        "g1 [sum contrast]": usual.update(contrasts={"g": "sum"}),
        "g1 [helmert contrast]": usual.update(contrasts={"g": "helmert"}),
        "g2 [vs 1]": usual.update(subset="Age %% 3 != 0"),
        "g1 [no baseline]": usual.update("~ . - 1"),
    }
    for label, other in others.items():
        table = regtable(usual, other)
        assert table.coefficients.loc[label].isna().tolist() == [True, False]
        assert table.coefficients.filter(like="g", axis=0).notna().sum(axis=1).max() == 1
        assert f"g ({'contrast ' * ('contrast' in label)}{label[1]}){label[2:]}" in repr(table)
    assert regtable(usual, on_fewer).coefficients.loc["g1"].notna().all()
    sums = [fit.update(contrasts={"g": "sum"}) for fit in (usual, on_fewer)]
    assert "g1 [sum contrast (2)]" in regtable(*sums).coefficients.index


def test_rename_reaches_a_variable_inside_a_call():
    fit = lm("log(Sales + 1) ~ log(Price) + factor(Education) + poly(Age, 2)", CARS)
    table = regtable(fit, rename={"Price": "Cost", "Education": "Years", "Sales": "Units sold"})
    assert {"log(Cost)", "Years (11)", "poly(Age, 2)1"} < set(cells(table))
    assert "Response: log(Units sold + 1)." in repr(table)


def panel_fits():
    rows = CARS.assign(store=np.arange(400) % 40, Income=CARS.Income * 1000)
    terms = ["Price", "Income", "Urban", "Advertising", "Age"]
    formulas = [f"Sales ~ {' + '.join(terms[:k])} + factor(store)" for k in range(1, 6)]
    return [lm(formula, rows).robust(cluster="store") for formula in formulas]


def test_what_all_columns_share_is_said_once_and_nothing_of_what_is_hidden():
    fits = panel_fits()
    text = repr(regtable(*fits, drop="^factor"))
    assert text.split("=\n")[-1].splitlines() == [
        "Response: Sales.",
        "Standard errors in parentheses.",
        "Covariance: clustered by store, 40 clusters, HC1.",
        "* p < 0.05, ** p < 0.01, *** p < 0.001",
    ]
    assert repr(regtable(*fits, keep=".")).count("cannot see") == 1
    assert cells(regtable(SMALL, SMALL.robust("HC3")))["Covariance"] == ["classical", "HC3"]
    assert repr(regtable(*fits, notes=False)).endswith("=")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("statistic", ["se", "t"])
def test_five_columns_fit_an_article_page(statistic, tmp_path):
    names = {"Income": "Mean income of the community around the store, in dollars"}
    table = regtable(*panel_fits(), drop="store", rename=names, statistic=statistic)
    opening = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "t.tex").write_text(opening + table.to_latex() + r"\end{document}")
    command = ["pdflatex", "-interaction=nonstopmode", "t.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "Overfull" not in log


def test_patterns_pick_rows_and_an_unknown_name_is_refused():
    shown = regtable(WIDE, keep=["Good$|Medium$", "^A"]).coefficients.index.tolist()
    assert shown == ["ShelveLocGood", "ShelveLocMedium", "Age"]
    with pytest.raises(LinregError, match="Did you mean 'Price'"):
        regtable(WIDE, rename={"Age": "Years", "Prise": "Cost"})


def test_own_rows_a_label_and_raw_latex_leave_the_datas_names_escaped():
    fit = lm("Sales ~ Price * g", CARS.assign(g=np.where(CARS.Age > 50, "R&D", "A")))
    own = {"rename": {"Price": "$p_t$"}, "rows": {"$N_g$": [12], "Trend": [False]}, "label": "t:1"}
    latex = regtable(fit, **own, notes=r"\emph{Source}", escape=False).to_latex()
    assert all(
        part in latex for part in (rf"$p_t${TIMES}g (R\&D)", r"\emph{Source}", r"\label{t:1}")
    )
    assert "$p_t$" not in regtable(fit, **own).to_latex()
    assert cells(regtable(fit, **own))["Trend"] == ["No"]
    with pytest.raises(LinregError, match="one for each column"):
        regtable(fit, rows={"Trend": [1, 2]})


def test_crude_odds_ratios_stand_beside_adjusted_ones():
    crude = [glm(f"US ~ {term}", CARS, "binomial") for term in ("Advertising", "Urban")]
    full = glm("US ~ Advertising + Urban", CARS, "binomial")
    options = {"layout": "wide", "exponentiate": True, "intervals": "profile"}
    rows = cells(regtable(Crude=crude, Adjusted=full, **options))
    for place, fit in ((0, crude[1]), (2, full)):
        own = fit.tidy(conf_int=True, exponentiate=True).iloc[-1]
        interval = f"{own['estimate']:.2f} ({own['conf.low']:.2f}, {own['conf.high']:.2f})"
        assert rows["Urban (Yes)"][place : place + 2] == [interval, f"{own['p.value']:.3f}"]
    assert rows["Urban (No)"] == ["reference", "", "reference", ""]
    assert "(Intercept)" not in rows
    with pytest.raises(LinregError, match="Several fits in the column Crude have Urban"):
        regtable(Crude=[crude[1], full])
