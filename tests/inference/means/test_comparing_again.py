"""Some of the means are compared, and contrasts are contrasted."""

import json
import pickle
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import LinregError, glm, lm, pairs

RECORDED = json.loads(Path(__file__).with_name("recorded_again.json").read_text())
ROWS = pd.DataFrame(RECORDED["data"]).astype({"tension": pd.CategoricalDtype(list("LMH"))})
FORMULA = "breaks ~ wool * tension"


@pytest.fixture
def means():
    return lm(FORMULA, ROWS).emmeans("tension", by="wool")


def assert_as_in_r(table, name):
    assert_allclose(table[["estimate", "SE", "p_value"]], RECORDED[name], rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize(
    "pick",
    [
        lambda m: m[m["tension"] != "M"],
        lambda m: m.query("tension != 'M'").reset_index(drop=True),
        lambda m: m.loc[[0, 2, 3, 5], ["tension", "wool"]],
        lambda m: m.drop([1, 4]).round(1),
        lambda m: m.assign(wool=m["wool"].str.lower()).iloc[[0, 2, 3, 5]],
        lambda m: pickle.loads(pickle.dumps(m.iloc[[0, 2, 3, 5]])),
    ],
)
def test_any_way_to_pick_rows(means, pick):
    assert_as_in_r(pairs(pick(means)), "some")


def test_other_groups(means):
    assert_as_in_r(means.iloc[[5, 0, 1]].pairs(by=None), "picked")
    assert_as_in_r(means.pairs(by="tension"), "regrouped")


def test_contrasts_of_contrasts(means):
    assert_as_in_r(means.pairs().pairs(by="contrast"), "interaction")
    assert_as_in_r(means.contrast("poly").pairs(by="contrast"), "trends")
    assert_as_in_r(means.pairs().iloc[[0, 3, 4]].pairs(by=None), "some_contrasts")
    assert_as_in_r(means.pairs().contrast({"sum": [1, 1, 0]}), "own")
    rates = glm(FORMULA, ROWS, "poisson").emmeans("tension", by="wool", type="response")
    assert_as_in_r(rates.pairs().pairs(by="contrast"), "ratios")


def test_letters_of_some_means(means):
    table = means.query("wool == 'A'").letters(reverse=True)
    assert table[["tension", "group"]].to_numpy().tolist() == [["L", "a"], ["H", "b"], ["M", "b"]]


def test_rows_that_are_no_subset_are_refused(means):
    for rows in (means.iloc[[0, 0, 1]], means.iloc[:0], means[["SE"]]):
        with pytest.raises(LinregError, match="rows of one table"):
            rows.pairs()


def test_a_pickle_holds_no_rows():
    sizes = [
        len(pickle.dumps(lm(FORMULA, pd.concat([ROWS] * k)).emmeans("wool").letters().head(2)))
        for k in (1, 100)
    ]
    assert sizes[1] < sizes[0] + 100


@pytest.mark.parametrize("names", [["b", "c", "a"], ["low", "middle", "high"]])
def test_renamed_levels_are_compared_under_their_new_names(names):
    rows = {"g": list("aabbcc"), "y": [0.0, 2, 10, 12, 100, 102]}
    means = lm("y ~ g", rows).emmeans("g").assign(g=names)
    pair = means.iloc[:2].pairs()
    assert pair["contrast"].tolist() == [f"{names[0]} - {names[1]}"]
    assert pair["estimate"].tolist() == pytest.approx([-10])
    assert means.letters()["g"].tolist() == names
