"""A pytest plugin that gives the docstrings' examples the public names and the book's data."""

import matplotlib
import pytest
from matplotlib import pyplot

import linreg

DATA_SETS = ["Auto", "Boston", "BrainCancer", "Carseats", "Credit", "Default", "Hitters", "Wage"]


@pytest.fixture(autouse=True, scope="session")
def _doctest_names(doctest_namespace):
    matplotlib.use("Agg")
    doctest_namespace.update({name: getattr(linreg, name) for name in linreg.__all__})
    doctest_namespace.update({name: linreg.load_data(name) for name in DATA_SETS})


def pytest_runtest_teardown(item):
    """No test leaves a figure to the next. pyplot warns once twenty are open."""
    pyplot.close("all")
