"""Name the most extreme rows, with labels that stay inside the axes and off each other."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Annotation, Text

from linreg.arrays import Floats
from linreg.plots.drawing.points import largest
from linreg.plots.drawing.style import DARK, GREY
from linreg.plots.drawing.text import literal, shortened

_DIRECTIONS = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))
_GAPS = (3, 12, 22, 34)  # in points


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
