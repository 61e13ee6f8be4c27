"""The one look that all panels share, with the user's own words drawn as they were written.

It is set on each artist, never in rcParams.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patheffects import AbstractPathEffect, withStroke

from linreg.labels import level_label
from linreg.plots.drawing.figures import is_own, make_room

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


def set_titles(ax: Axes, title: str, xlabel: object = None, ylabel: object = None) -> None:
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
    caption = ax.annotate(text, (0.5, 0), (0, -3), ax.xaxis.label, "offset points")
    caption.set(label=_CAPTION, ha="center", va="top", **NOTE, **literal(text))


def halo(width: float) -> list[AbstractPathEffect]:
    """A white edge that sets a line of this width off from the points under it."""
    return [withStroke(linewidth=width + 1.2, foreground="white", alpha=0.8)]


def percent(level: float) -> str:
    """A confidence level as text."""
    return f"{100 * level:g}%"


def literal(text: str) -> dict[str, Any]:
    """Text properties under which `text` is neither mathtext nor TeX, and has its glyphs."""
    families = list(rcParams["font.family"])
    if not text.isascii():
        usual = font_manager.findfont(font_manager.FontProperties())
        families += _fallback_families(_lacking(usual, frozenset(filter(str.isprintable, text))))
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def shortened(label: object, most: int = 28) -> str:
    """A label of at most `most` characters. Both ends stay, since either may tell names apart."""
    text = ", ".join(map(level_label, label)) if isinstance(label, tuple) else level_label(label)
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def legend(
    ax: Axes, entries: Sequence[tuple[Artist, object]], title: object = None, longest: int = 28
) -> None:
    """A legend of (handle, label) entries, beside the panel if there is room, else inside."""
    make_room(ax, width=6)
    # matplotlib skips labels that start with "_", so the real ones go in afterwards.
    box = ax.legend(
        [handle for handle, _ in entries],
        ["entry"] * len(entries),
        title=None if title is None else shortened(title, longest),
        loc="upper left" if is_own(ax) else "best",
        bbox_to_anchor=(1, 1) if is_own(ax) else None,
        fontsize=8,
        title_fontsize=8,
        alignment="left",
        edgecolor="none",
    )
    for text, (_, label) in zip(box.get_texts(), entries, strict=True):
        text.set_text(shortened(label, longest))
    for text in (*box.get_texts(), box.get_title()):
        text.set(**literal(text.get_text()))


def _lacking(path: str, characters: frozenset[str]) -> frozenset[str]:
    font = font_manager.get_font(path)
    return frozenset(c for c in characters if not font.get_char_index(ord(c)))


@lru_cache
def _fallback_families(missing: frozenset[str]) -> tuple[str, ...]:
    """Installed font families that have the characters that the usual font has not."""
    families = []
    fonts = font_manager.fontManager.ttflist
    for font in sorted(fonts, key=lambda font: ("Sans" not in font.name, font.name)):
        if not missing:
            break
        # A last-resort font claims every character and draws a box for it.
        if font.style != "normal" or "lastresort" in font.name.replace(" ", "").lower():
            continue
        try:
            still_missing = _lacking(font.fname, missing)
        except (OSError, RuntimeError):  # matplotlib's cache can list fonts that are gone
            continue
        if still_missing != missing:
            families.append(font.name)
            missing = still_missing
    return tuple(families)
