"""Every script in examples/ runs and prints what it is there to show. So does the notebook."""

import json
import runpy
import sys
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from nbclient import NotebookClient
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, ShuffleSplit, cross_val_score

from linreg import load_data

EXAMPLES = Path(__file__).parents[2] / "examples"
FROM_R = json.loads(Path(__file__).with_name("recorded.json").read_text())

SHOWN = {
    "advertising": ["7. Do the media work better together?", "TV * radio"],
    # Printed in the book.
    "islr/chapter5": ["seed 1: 23.26601 18.71646 18.79401", "10-fold errors: 24.27207"],
    "islr/chapter6": [
        "{'adjr2': 11, 'cp': 10, 'bic': 6}",
        *("lambda 326.0828", "lambda 9.286955", "test error 142811.8", "test error 151995.3"),
        *("test error 139856.6", "test error 143673.6"),
    ],
    "islr/chapter11": ["Chisq= 28.3 on 2", "Likelihood ratio test=102.8 on 5 df"],
    "islp/chapter11": ["Chisq= 20.3 on 2", "Chisq= 49.9 on 2"],
    "islr/chapter13": ["By permutation: 0.0416"],
    "islp/chapter13": ["The first p-value: 0.9307442", "By permutation: 0.0398"],
    "large_data": ["(Intercept)"],
    "linear_or_knn": ["predictors linear KNN"],
    "messy_data": ["na_values=['?']", "Rows lost: {'horsepower': 3}", "CV error"],
    "sampling_distribution": ["95% intervals that cover"],
}


def write_advertising(path):
    random = np.random.default_rng(0)
    budgets = pd.DataFrame(random.uniform(0, 100, (50, 3)), columns=["TV", "radio", "newspaper"])
    budgets.assign(sales=budgets @ [0.05, 0.2, 0] + random.normal(size=50)).to_csv(path)
    return str(path)


def printed_by(name, tmp_path, monkeypatch, capsys):
    """With each run of spaces as one."""
    script = EXAMPLES / f"{name}.py"
    arguments = [write_advertising(tmp_path / "a.csv")] if script.stem == "advertising" else []
    monkeypatch.setattr(sys, "argv", [str(script), *arguments])
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    pyplot.close("all")
    return " ".join(capsys.readouterr().out.split())


def test_every_script_is_listed():
    names = [*SHOWN, *FROM_R, "islp/chapter5"]
    assert set(EXAMPLES.rglob("*.py")) == {EXAMPLES / f"{name}.py" for name in names}


@pytest.mark.filterwarnings("ignore:There is separation by MHKOOP")  # in the book's Caravan fit
@pytest.mark.parametrize("name", SHOWN | FROM_R)
def test_the_script_runs(name, tmp_path, monkeypatch, capsys):
    printed = printed_by(name, tmp_path, monkeypatch, capsys)
    assert [
        text for text in SHOWN.get(name, []) + FROM_R.get(name, []) if text not in printed
    ] == []


def test_the_python_edition_resamples_as_scikit_learn_and_numpy_do(tmp_path, monkeypatch, capsys):
    x, y = load_data("Auto")[["horsepower", "mpg"]].to_numpy(float).T
    returns = load_data("Portfolio").to_numpy()

    def errors(degree, folds):
        powers, scoring = np.vander(x / 50 - 2, degree + 1), "neg_mean_squared_error"
        return -cross_val_score(LinearRegression(), powers, y, cv=folds, scoring=scoring)

    def by_degree(folds):
        return " ".join(f"{errors(degree, folds).mean():.4f}" for degree in range(1, 6))

    def spread(statistic, n, seed):
        random = np.random.default_rng(seed)
        return np.std([statistic(random.choice(n, n)) for _ in range(1000)])

    def share(rows):
        v = np.cov(returns[rows].T)
        return (v[1, 1] - v[0, 1]) / (v[0, 0] + v[1, 1] - 2 * v[0, 1])

    halves = errors(1, ShuffleSplit(10, test_size=196, random_state=0))
    expected = [
        f"Validation: {by_degree(ShuffleSplit(1, test_size=196, random_state=0))}",
        f"Another half: {by_degree(ShuffleSplit(1, test_size=196, random_state=3))}",
        f"10-fold: {by_degree(KFold(10, shuffle=True, random_state=0))}",
        f"mean {halves.mean():.4f}, spread {halves.std():.4f}",
        f"in X: {spread(share, 100, 0):.4f}",
        f"(Intercept) {spread(lambda rows: np.polyfit(x[rows], y[rows], 1)[1], 392, 10):.6f}",
    ]
    printed = printed_by("islp/chapter5", tmp_path, monkeypatch, capsys)
    assert [text for text in expected if text not in printed] == []


def test_the_notebook_shows_html_and_each_picture_once(monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = NotebookClient(nbformat.read(EXAMPLES / "tour.ipynb", 4), timeout=300).execute()
    for cell in notebook.cells:
        if cell.cell_type == "code":
            (shown,) = (output for output in cell.outputs if "data" in output)
            assert ("image/png" if ".plot(" in cell.source else "text/html") in shown.data
