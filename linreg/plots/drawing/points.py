"""The scatter that every panel uses, for three rows or for millions, and its labelled rows.

Many rows are thinned on a grid whose cells are smaller than a marker. One real row is drawn for
each occupied cell, so every isolated point survives, and it is darker the more rows it stands for.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import to_rgb
from matplotlib.text import Annotation, Text

from linreg.arrays import Floats, Integers
from linreg.plots.drawing.style import (
    DARK,
    GREY,
    PALE,
    POINT,
    level_color,
    literal,
    note,
    shortened,
)

MAX_POINTS = 5_000
_CELLS = 160
_DIRECTIONS = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))
_GAPS = (3, 12, 22, 34)  # in points


def scatter(ax: Axes, x: Floats, y: Floats, groups: Floats | None = None) -> None:
    """Draw the rows that have no NaN. `groups` holds the position of each row's level."""
    rows = complete(x, y) if groups is None else complete(x, y, groups)
    total = len(rows)
    many = total > MAX_POINTS
    if many:
        kept, counts = _thin(x[rows], y[rows])
        rows = rows[kept]
        note(ax, "darker: more rows")

    if groups is None:
        pale, usual, dark = (np.array([to_rgb(color)]) for color in (PALE, POINT, DARK))
    else:
        levels = groups[rows].astype(int)
        full = np.array([to_rgb(level_color(i)) for i in range(levels.max(initial=0) + 1)])[levels]
        # All are paler than the lines of the same colours that go over them.
        pale, usual, dark = (1 - strength * (1 - full) for strength in (0.3, 0.7, 0.65))

    size = float(np.interp(total, [50, 500, MAX_POINTS], [24, 14, 9]))
    if many:
        depth = np.log(counts)[:, None] / np.log(max(counts.max(), 20))
        colors = pale + depth * (dark - pale)
        ax.scatter(x[rows], y[rows], s=size, c=colors, linewidths=0, rasterized=True)
    else:
        alpha = float(np.interp(total, [50, 500, MAX_POINTS], [0.85, 0.6, 0.35]))
        ax.scatter(x[rows], y[rows], s=size, c=usual, alpha=alpha, linewidths=0)


def complete(*columns: Floats) -> Integers:
    """The positions of the rows that are finite in every column."""
    return np.flatnonzero(np.logical_and.reduce([np.isfinite(column) for column in columns]))


def largest(values: Floats, count: int) -> Integers:
    """The positions of the `count` largest finite values, the largest first."""
    rows = complete(values)
    if len(rows) > count:
        rows = np.sort(rows[np.argpartition(-values[rows], count)[:count]])
    return rows[np.argsort(-values[rows], kind="stable")]


def jitter(count: int, width: float) -> Floats:
    """Offsets that spread tied points over `width`, the same ones every time."""
    return np.random.default_rng(0).uniform(-width / 2, width / 2, count)


def _thin(x: Floats, y: Floats) -> tuple[Integers, Integers]:
    """A row from each occupied cell and the count of that cell, the fullest cells last."""
    cells = _cell(x) * _CELLS + _cell(y)
    counts = np.bincount(cells, minlength=_CELLS**2)
    # A random row stands for its cell, or data sorted by group would show only the last group.
    random = np.random.default_rng(0)
    shuffled = random.permutation(len(cells))
    chosen = np.zeros(_CELLS**2, dtype=np.intp)
    chosen[cells[shuffled]] = shuffled
    rows = np.union1d(chosen[counts > 0], [x.argmin(), x.argmax(), y.argmin(), y.argmax()])
    rows = rows[np.argsort(counts[cells[rows]] + random.random(len(rows)))]
    return rows, counts[cells[rows]]


def _cell(values: Floats) -> Integers:
    share = (values - values.min()) / (np.ptp(values) or 1)
    return np.minimum(share * _CELLS, _CELLS - 1).astype(np.intp)


def label_extremes(
    ax: Axes, x: Floats, y: Floats, index: pd.Index, *scores: Floats, count: int = 3
) -> None:
    """Mark and label the `count` rows that are highest by each of the scores."""
    drawable = np.isfinite(x) & np.isfinite(y)
    highest = [largest(np.where(drawable, score, np.nan), count) for score in scores]
    rows = pd.unique(np.concatenate(highest))
    ax.scatter(x[rows], y[rows], s=16, color=DARK, linewidths=0, zorder=4)
    labels: list[Text] = []
    for row in rows:
        labels.append(_RowLabel(shortened(index[row]), (x[row], y[row]), tuple(labels)))
        ax.add_artist(labels[-1])


class _RowLabel(Annotation):
    """A label that picks its place as it is drawn, since only then is the layout known."""

    def __init__(self, text: str, point: tuple[float, float], earlier: Sequence[Text]) -> None:
        leader = {"arrowstyle": "-", "color": GREY, "linewidth": 0.5, "shrinkA": 0, "shrinkB": 2}
        super().__init__(text, point, (0, 0), textcoords="offset points", arrowprops=leader)
        self.set(fontsize=8, ha="center", va="center", zorder=5, in_layout=False, **literal(text))
        self.set_bbox(
            {"facecolor": rcParams["axes.facecolor"], "alpha": 0.6, "linewidth": 0, "pad": 0.5}
        )
        self._earlier = earlier

    def draw(self, renderer: RendererBase) -> None:
        if isinstance(self.axes, Axes):
            self._settle(self.axes, renderer)
        super().draw(renderer)

    def _settle(self, ax: Axes, renderer: RendererBase) -> None:
        """Move to the nearest place that is inside the axes and covers the least."""
        pixels = ax.figure.dpi / 72
        self.xyann = (0, 0)
        self.update_positions(renderer)
        centred = Text.get_window_extent(self, renderer).padded(pixels)
        taken = [Text.get_window_extent(label, renderer) for label in self._earlier]
        drawn = [np.asarray(collection.get_offsets()) for collection in ax.collections]
        points = ax.transData.transform(np.concatenate(drawn))
        marked = ax.transData.transform(
            [text.xy for text in ax.texts if isinstance(text, _RowLabel)]
        )

        def cost(place: tuple[int, Floats]) -> tuple[bool, int, float]:
            gap, offset = place
            box = centred.translated(*offset)
            inside = ax.bbox.contains(*box.min) and ax.bbox.contains(*box.max)
            collisions = box.count_overlaps(taken) + box.padded(2 * pixels).count_contains(marked)
            covered = box.padded(pixels).count_contains(points)
            return not inside, collisions, gap + 6 * np.log1p(covered)

        half = np.array(centred.size) / 2
        places = [
            (gap, np.array(direction) * (half + gap * pixels / np.hypot(*direction)))
            for gap in _GAPS
            for direction in _DIRECTIONS
        ]
        gap, offset = min(places, key=cost)
        self.xyann = tuple(offset / pixels)
        if self.arrow_patch is not None:
            self.arrow_patch.set_visible(gap > _GAPS[0])
