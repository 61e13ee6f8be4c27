"""The plot of the fitted rows on the linear discriminants."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes

from linreg.arrays import Floats
from linreg.errors import LinregError
from linreg.kinds.classes.boundary import class_legend
from linreg.plots.drawing.figures import Panel
from linreg.plots.drawing.points import scatter
from linreg.plots.drawing.style import level_color, note, set_titles
from linreg.plots.pictures.request import PlotRequest


def scores(request: PlotRequest) -> list[Panel]:
    """The first two against each other, or any two that are named. One alone gives histograms."""
    fit, matrix = request.fit, request.matrix
    shares = fit.separations**2 / (fit.separations**2).sum()
    names = fit.axes
    chosen = [names.index(name) for name in request.chosen("discriminant", names, names[:2])]
    if len(chosen) > 2:
        raise LinregError("Name one or two discriminants, as in plot('scores', ['LD1', 'LD3']).")
    labels = [names[j] + f" ({shares[j]:.1%} of the trace)" * (len(names) > 1) for j in chosen]
    draw = _histograms if len(chosen) == 1 else _plane
    return [partial(draw, request, fit.scorer()(matrix)[:, chosen], labels)]


def _histograms(request: PlotRequest, values: Floats, labels: list[str], ax: Axes) -> None:
    frame = request.matrix.frame
    edges = np.histogram_bin_edges(values, int(np.clip(np.sqrt(len(values)) * 2, 10, 50)))
    for code in np.unique(frame.y).astype(int):
        rows, color = frame.y == code, level_color(code)
        weights = None if frame.weights is None else frame.weights[rows]
        heights = np.histogram(values[rows, 0], edges, weights=weights, density=True)[0]
        ax.stairs(heights, edges, fill=True, color=color, alpha=0.25)
        ax.stairs(heights, edges, color=color, linewidth=1.2)
    set_titles(ax, "Discriminant scores", labels[0], "Density within the class")
    class_legend(ax, request)


def _plane(request: PlotRequest, values: Floats, labels: list[str], ax: Axes) -> None:
    frame = request.matrix.frame
    scatter(ax, values[:, 0], values[:, 1], frame.y)
    for code in np.unique(frame.y).astype(int):
        rows = frame.y == code
        centre = np.average(values[rows], 0, None if frame.weights is None else frame.weights[rows])
        ax.plot(*centre, "P", color=level_color(code), markersize=11, markeredgecolor="white")
    set_titles(ax, "Discriminant scores", *labels)
    note(ax, "+: the mean of a class")
    class_legend(ax, request)
