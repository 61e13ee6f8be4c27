"""The user's own words, drawn as they were written."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from linreg.labels import level_label
from linreg.plots.drawing.figures import is_own, make_room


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


def legend(ax: Axes, entries: Sequence[tuple[Artist, object]], title: object = None) -> None:
    """A legend of (handle, label) entries, beside the panel if there is room, else inside."""
    make_room(ax, width=6)
    # matplotlib skips labels that start with "_", so the real ones go in afterwards.
    box = ax.legend(
        [handle for handle, _ in entries],
        ["entry"] * len(entries),
        title=None if title is None else shortened(title),
        loc="upper left" if is_own(ax) else "best",
        bbox_to_anchor=(1, 1) if is_own(ax) else None,
        fontsize=8,
        title_fontsize=8,
        alignment="left",
        edgecolor="none",
    )
    for text, (_, label) in zip(box.get_texts(), entries, strict=True):
        text.set_text(shortened(label))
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
