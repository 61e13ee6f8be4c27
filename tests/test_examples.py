"""Every script in examples/ runs and prints what it is there to show. So does the notebook."""

import runpy
import sys
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from nbclient import NotebookClient

EXAMPLES = Path(__file__).parents[1] / "examples"

# The figures are the book's, where it has them.
SHOWN = {
    "advertising": ["7. Do the media work better together?", "TV * radio"],
    "islp/chapter3": ["intercept  34.5538    0.563  61.415    0.0", "177.278785", "17.56567478"],
    "islp/chapter4": ["Lag1      -0.0731    0.050 -1.457  0.145", "73.5974", "December: 0.3706"],
    "islp/chapter5": [
        "Validation: 23.6166 18.7630 18.7969",
        "Another half: 20.7554 16.9451 16.9744",
        "10-fold: 24.2077 19.1853 19.2763 19.4785 19.1372",
        "mean 23.8022, spread 1.4218",
        "in X: 0.0912",
        "0.848807",
    ],
    "islp/chapter6": ["coefficients: 24.17", "coefficients: 160.42", "38.31424"],
    "islp/chapter7": ["143.593107", "116.6608", "22.3490", "[33.75, 42.  , 51.  ]"],
    "islr/chapter3": ["F-statistic: 601.6 on 1 and 504 DF", "most leverage: 374"],
    "islr/chapter4": ["AIC: 1741.6", "0.5216", "0.5595", "919", "in 9.6% of hours"],
    "islr/chapter5": [
        "seed 1: 23.26601 18.71646 18.79401",
        "seed 2: 25.72651 20.43036 20.38533",
        "adjusted: 24.23151 24.23114",
        "24.27207 19.26909 19.34805 19.29496 19.03198 18.89781 19.12061 19.14666 18.87013 20.95520",
        "0.5758321 0.5385326",
        "0.5758321 0.0007959475 0.08969074",
        "40.34045 -0.1634868",
        "0.0544513229 0.841289790",
        "3.511640e-02 2.0300222526",
    ],
    "islr/chapter6": [
        "{'adjr2': 11, 'cp': 10, 'bic': 6}",
        "Validation errors: 164377.3 144405.5 152175.7",
        "10-fold errors: 143439.8 126817.0 134214.2",
        "ridge: lambda 326.0828, test error 139856.6",
        "lasso: lambda 9.286955, test error 143571.8",  # glmnet's, once it has converged
        "CV             452    351.9    353.2    355.0",
        "adjCV          452    351.6    352.7    354.4",
        "pcr: ncomp 5, test error 142811.8",
        "plsr: ncomp 1, test error 151995.3",
    ],
    "islr/chapter7": ["447.06785", "143.5931", "114.6969", "24.053491", "[33.75, 42.  , 51.  ]"],
    "large_data": ["(Intercept)"],
    "linear_or_knn": ["predictors  linear     KNN"],
    "messy_data": ["na_values=['?']", "Rows lost: {'horsepower': 3}", "CV error"],
    "sampling_distribution": ["95% intervals that cover"],
}


def write_advertising(path):
    random = np.random.default_rng(0)
    budgets = pd.DataFrame(random.uniform(0, 100, (50, 3)), columns=["TV", "radio", "newspaper"])
    budgets.assign(sales=budgets @ [0.05, 0.2, 0] + random.normal(size=50)).to_csv(path)
    return str(path)


def test_every_script_is_listed():
    assert set(EXAMPLES.rglob("*.py")) == {EXAMPLES / f"{name}.py" for name in SHOWN}


@pytest.mark.filterwarnings("ignore:There is separation by MHKOOP")  # in the book's Caravan fit
@pytest.mark.parametrize("name", SHOWN)
def test_the_script_runs(name, tmp_path, monkeypatch, capsys):
    script = EXAMPLES / f"{name}.py"
    arguments = [write_advertising(tmp_path / "a.csv")] if script.stem == "advertising" else []
    monkeypatch.setattr(sys, "argv", [str(script), *arguments])
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    pyplot.close("all")
    printed = capsys.readouterr().out
    assert [text for text in SHOWN[name] if text not in printed] == []


def test_the_notebook_shows_html_and_each_picture_once(monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = NotebookClient(nbformat.read(EXAMPLES / "tour.ipynb", 4), timeout=300).execute()
    for cell in notebook.cells:
        if cell.cell_type == "code":
            (shown,) = (output for output in cell.outputs if "data" in output)
            assert ("image/png" if ".plot(" in cell.source else "text/html") in shown.data
