"""Put panels on a Figure that behaves well in notebooks, in scripts and without a screen."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from matplotlib import get_backend, pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from linreg.errors import LinregError

Panel = Callable[[Axes], None]

MAX_PANELS = 64
_OWN_AXES = "linreg panel"


def figure(panels: Sequence[Panel], ax: Axes | None = None) -> Figure:
    """A grid of the panels, or the Figure of `ax` with the single panel drawn there."""
    if not 1 <= len(panels) <= MAX_PANELS:
        raise LinregError(
            f"A figure holds 1 to {MAX_PANELS} panels; this one would have {len(panels)}. "
            "Name the plots or terms to draw."
        )
    result = _grid(panels) if ax is None else _on_axes(panels, ax)
    # Set on the instance, since the user's own Figure needs it too.
    vars(result)["_repr_mimebundle_"] = partial(_show_once, result)
    return result


def is_own(ax: Axes) -> bool:
    """Whether `figure` made these axes, and so may arrange the space around them."""
    return ax.get_label() == _OWN_AXES


def make_room(ax: Axes, width: float = 0, height: float = 0) -> tuple[float, float]:
    """Ask for a panel of at least so many inches, and learn the size of its axes.

    A figure that the user made keeps its size.
    """
    root, place = _figure_of(ax), ax.get_subplotspec()
    if is_own(ax) and place is not None:
        rows, columns = place.get_gridspec().get_geometry()
        root.set_figwidth(max(root.get_figwidth(), columns * width))
        root.set_figheight(max(root.get_figheight(), rows * height))
    return ax.bbox.width / root.dpi, ax.bbox.height / root.dpi


def _grid(panels: Sequence[Panel]) -> Figure:
    count = len(panels)
    columns = count if count <= 3 else math.ceil(math.sqrt(count))
    rows = math.ceil(count / columns)
    width, height = (6.4, 4.4) if count == 1 else (4.8, 3.7) if count <= 4 else (4.2, 3.3)
    layout = ConstrainedLayoutEngine(w_pad=0.08, h_pad=0.08)
    result = pyplot.figure(figsize=(columns * width, rows * height), layout=layout)
    try:
        for position, panel in enumerate(panels, start=1):
            panel(result.add_subplot(rows, columns, position, label=_OWN_AXES))
    except BaseException:
        pyplot.close(result)  # or the next `show` would bring up half a figure
        raise
    return result


def _on_axes(panels: Sequence[Panel], ax: Axes) -> Figure:
    if not isinstance(ax, Axes):
        raise LinregError(f"ax must be one matplotlib Axes; got {type(ax).__name__}.")
    if len(panels) > 1:
        raise LinregError(
            f"ax= holds one panel, but this plot has {len(panels)}. Choose one, or leave out ax=."
        )
    panels[0](ax)
    return _figure_of(ax)


def _figure_of(ax: Axes) -> Figure:
    return ax.figure.figure  # the second step leads out of a subfigure


def _show_once(shown: Figure, **_: Any) -> None:
    """IPython calls this as it displays a value.

    A notebook also displays every open figure when the cell ends, so close this one now.
    """
    if "inline" in get_backend():
        pyplot.close(shown)
