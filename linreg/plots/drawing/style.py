"""The one look that all panels share. It is set on each artist, never in rcParams."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.patheffects import AbstractPathEffect, withStroke

from linreg.plots.drawing.text import literal, shortened

PALE = "#9DBFDD"
POINT = "#5B8DB8"
DARK = "#12395B"
ACCENT = "#D55E00"
GREY = "#777777"

# Okabe and Ito's colours, which stay distinct under colour blindness. Yellow is too pale for lines.
_PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333")
_CAPTION = "linreg caption"
_DASHES = ("-", "--", "-.", ":")

GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": ":", "zorder": 2}
LIMIT: dict[str, Any] = GUIDE | {"linestyle": "--"}
TREND: dict[str, Any] = {"color": ACCENT, "linewidth": 1.6, "zorder": 3}
NOTE: dict[str, Any] = {"color": GREY, "fontsize": 8}


def varied(style: dict[str, Any], **changes: Any) -> dict[str, Any]:
    """One of the styles above, with some properties changed."""
    return style | changes


def level_color(position: int) -> str:
    """The colour of a factor's level."""
    return _PALETTE[position % len(_PALETTE)]


def level_dashes(position: int) -> str:
    """The line style of a factor's level, which changes when the colours run out."""
    return _DASHES[position // len(_PALETTE) % len(_DASHES)]


def frame(ax: Axes, title: str, xlabel: object = None, ylabel: object = None) -> None:
    """Give a panel its title, axis labels and spines."""
    ax.set_title(title, fontsize=11, **literal(title))
    for axis, label in ((ax.xaxis, xlabel), (ax.yaxis, ylabel)):
        text = "" if label is None else shortened(str(label), 48)
        axis.set_label_text(text, fontsize=10, **literal(text))
        axis.get_offset_text().set_fontsize(9)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(GREY)
    ax.tick_params(color=GREY, labelsize=9)


def note(ax: Axes, text: str) -> None:
    """Say how to read a panel, in a caption under its axis label that grows with each note."""
    for caption in ax.texts:
        if caption.get_label() == _CAPTION:
            caption.set_text(f"{caption.get_text()}; {text}")
            return
    place: dict[str, Any] = {
        "xycoords": ax.xaxis.label,
        "textcoords": "offset points",
        "ha": "center",
        "va": "top",
    }
    ax.annotate(text, (0.5, 0), (0, -3), label=_CAPTION, **place, **NOTE, **literal(text))


def halo(width: float) -> list[AbstractPathEffect]:
    """A white edge that sets a line of this width off from the points under it."""
    return [withStroke(linewidth=width + 1.2, foreground="white", alpha=0.8)]


def percent(level: float) -> str:
    """A confidence level as text."""
    return f"{100 * level:g}%"
