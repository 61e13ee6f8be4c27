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
    "classification": ["Right on 56.0% of the days", "AIC: 1741.6", "in 9.6% of hours"],
    "islp_chapter3": ["intercept  34.5538    0.563  61.415    0.0", "177.278785", "17.56567478"],
    "islr_chapter3": ["F-statistic: 601.6 on 1 and 504 DF", "most leverage: 374"],
    "large_data": ["(Intercept)"],
    "linear_or_knn": ["predictors  linear     KNN"],
    "messy_data": ["na_values=['?']", "Rows lost: {'horsepower': 3}", "CV error"],
    "nonlinear": ["143.5931", "natural spline"],
    "resampling": ["24.23", "19.25", "Case bootstrap"],
    "sampling_distribution": ["95% intervals that cover"],
    "shrinkage": ["asso"],
    "subset_selection": ["{'cp': 10, 'bic': 6, 'adjr2': 11}"],
}


def write_advertising(path):
    random = np.random.default_rng(0)
    budgets = pd.DataFrame(random.uniform(0, 100, (50, 3)), columns=["TV", "radio", "newspaper"])
    budgets.assign(sales=budgets @ [0.05, 0.2, 0] + random.normal(size=50)).to_csv(path)
    return str(path)


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_the_script_runs(script, tmp_path, monkeypatch, capsys):
    arguments = [write_advertising(tmp_path / "a.csv")] if script.stem == "advertising" else []
    monkeypatch.setattr(sys, "argv", [str(script), *arguments])
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    pyplot.close("all")
    printed = capsys.readouterr().out
    assert [text for text in SHOWN[script.stem] if text not in printed] == []


def test_the_notebook_shows_html_and_each_picture_once(monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = NotebookClient(nbformat.read(EXAMPLES / "tour.ipynb", 4), timeout=300).execute()
    for cell in notebook.cells:
        if cell.cell_type == "code":
            (shown,) = (output for output in cell.outputs if "data" in output)
            assert ("image/png" if ".plot(" in cell.source else "text/html") in shown.data
