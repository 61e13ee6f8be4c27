from pathlib import Path
from types import SimpleNamespace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from linreg.plots.drawing import figures

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def draw():
    """Draw one panel, render it and give its axes."""

    def drawn(panel, *data, **options):
        figure = figures.figure([lambda ax: panel(ax, *data, **options)])
        figure.draw_without_rendering()
        return figure.axes[0]

    return drawn


@pytest.fixture(scope="session")
def auto():
    """The pieces of mpg ~ horsepower, on R's row numbers."""
    data = pd.read_csv(Path(__file__).parents[2] / "data" / "Auto.csv")
    data.index += 1
    basis, _ = np.linalg.qr(np.column_stack([np.ones(len(data)), data.horsepower]))
    fitted = basis @ (basis.T @ data.mpg.to_numpy())
    residuals, leverage = data.mpg - fitted, (basis**2).sum(axis=1)
    standardized = residuals / residuals.std(ddof=2) / np.sqrt(1 - leverage)
    return SimpleNamespace(
        data=data,
        fitted=fitted,
        residuals=residuals,
        leverage=leverage,
        standardized=standardized,
        cook=standardized**2 * leverage / (1 - leverage) / 2,
    )
