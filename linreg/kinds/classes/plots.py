"""The class predicted over the plane of two predictors, and the rows on the discriminants."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from linreg.arrays import Floats
from linreg.errors import LinregError, listed
from linreg.kinds.classes.responses import class_names, classes_of, response_name
from linreg.plots.drawing.figures import Panel
from linreg.plots.drawing.points import scatter
from linreg.plots.drawing.style import DARK, legend, level_color, note, set_titles, shortened
from linreg.plots.pictures.request import PlotRequest

GRID_SIDE = 200


def boundary(request: PlotRequest) -> list[Panel]:
    """For any fit that `predicts_classes`. Other predictors are held at their typical values."""
    numeric = [
        name
        for name, typical in request.typical.items()
        if isinstance(typical.mean, float) and not typical.is_factor and name in request.predictors
    ]
    names = request.chosen("numeric predictor", numeric, numeric[:2])
    if len(set(names)) != 2 or len(names) != 2:
        raise LinregError(
            f"A boundary is drawn over two numeric predictors, and the model has {listed(numeric)}."
            " Name two, as in plot('boundary', ['x1', 'x2'])."
        )
    return [partial(_boundary_panel, request, names)]


def _class_legend(ax: Axes, request: PlotRequest) -> None:
    levels = classes_of(request.fit.design).levels
    marks = [Line2D([], [], ls="", marker="o", color=level_color(j)) for j in range(len(levels))]
    legend(ax, list(zip(marks, levels, strict=True)), response_name(request.fit.data))


def _boundary_panel(request: PlotRequest, names: list[str], ax: Axes) -> None:
    fit = replace(request.fit, seed=None) if hasattr(request.fit, "seed") else request.fit
    x, y = (request.column(name).to_numpy(float) for name in names)
    across, up = np.meshgrid(_spanning(x), _spanning(y))
    held = {name: usual.value for name, usual in request.typical.items() if name not in names}
    grid: dict[str, Any] = {name: [value] * across.size for name, value in held.items()}
    grid |= {names[0]: across.ravel(), names[1]: up.ravel()}
    classes = list(class_names(fit.design))
    chances = fit.data.predicted(grid, fit.predictor(), classes).to_numpy()
    for code in np.unique(chances.argmax(axis=1)):
        lead = chances[:, code] - np.delete(chances, code, axis=1).max(axis=1)
        lead = lead.reshape(across.shape)
        ax.contourf(across, up, lead, [0, 2], colors=level_color(code), alpha=0.13)
        if np.nanmin(lead) < 0:
            ax.contour(across, up, lead, [0], colors=DARK, linewidths=0.9, zorder=3)
    truth = request.matrix.frame.y  # of a row of counts, the commonest class is shown
    scatter(ax, x, y, truth if truth.ndim == 1 else truth.argmax(axis=1))
    for collection in ax.collections[-1:]:
        collection.set_clip_on(False)  # the outermost rows lie on the frame
    set_titles(ax, "Decision boundary", *names)
    note(ax, "shade: the class predicted")
    if held:
        note(ax, f"at typical values of {shortened(listed(held, 3), 40)}")
    _class_legend(ax, request)


def _spanning(values: Floats) -> Floats:
    """No further than the data, beyond which a transform may not be defined."""
    return np.linspace(values.min(), values.max(), GRID_SIDE)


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
    _class_legend(ax, request)


def _plane(request: PlotRequest, values: Floats, labels: list[str], ax: Axes) -> None:
    frame = request.matrix.frame
    scatter(ax, values[:, 0], values[:, 1], frame.y)
    for code in np.unique(frame.y).astype(int):
        rows = frame.y == code
        centre = np.average(values[rows], 0, None if frame.weights is None else frame.weights[rows])
        ax.plot(*centre, "P", color=level_color(code), markersize=11, markeredgecolor="white")
    set_titles(ax, "Discriminant scores", *labels)
    note(ax, "+: the mean of a class")
    _class_legend(ax, request)
